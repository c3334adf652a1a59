//! GPU code that is not loaded yet.

use std::fmt;
use std::sync::Arc;

use crate::compile::Source;
use crate::{Error, Result};

/// GPU code, for [`Context::load`](crate::Context::load) or [`Compiler::link`](crate::Compiler::link).
///
/// The driver trusts the sizes inside a binary, so an image is text, or comes from a
/// [`Compiler`](crate::Compiler), or is vouched for with [`Image::from_bytes`].
#[derive(Clone)]
pub struct Image {
    format: ImageFormat,
    /// The code and at least one zero byte, aligned as the driver needs.
    words: Vec<u64>,
    len: usize,
    log: String,
    /// Each name that was [instantiated](crate::Compiler::instantiate), with its symbol.
    pub(crate) symbols: Vec<(String, String)>,
    /// The globals that the code uses, if the compiler has told.
    pub(crate) named_globals: Option<Vec<String>>,
    /// What NVRTC made the image from.
    pub(crate) source: Option<Arc<Source>>,
}

/// What an [`Image`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ImageFormat {
    /// Assembly text, which the driver compiles for its GPU.
    Ptx,
    /// Machine code for one architecture.
    Cubin,
    /// A bundle of the others, from which the driver picks.
    Fatbin,
    /// Code for link-time optimisation, which must be linked before it is loaded.
    LtoIr,
}

impl Image {
    /// An image of PTX text. The text is checked when it is loaded or linked.
    pub fn from_ptx(text: &str) -> Result<Self> {
        let text: &str = text.trim_end_matches('\0');
        // The driver goes by the first bytes, and would take a string that starts as ELF does for a binary.
        if !text.trim_start().starts_with(['.', '/', '#']) || text.contains('\0') {
            return Err(Error::invalid(
                "this is not PTX, which is text that starts with `.version` or a comment",
            ));
        }
        Ok(Self::new(ImageFormat::Ptx, text.as_bytes()))
    }

    /// An image of a cubin, a fatbin, LTO IR or PTX, as told by the first bytes.
    ///
    /// # Safety
    ///
    /// A binary is whole and undamaged, as NVIDIA's tools wrote it.
    pub unsafe fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let format: ImageFormat = match bytes {
            [0x7f, b'E', b'L', b'F', ..] => ImageFormat::Cubin,
            [0x50, 0xed, 0x55, 0xba, ..] => ImageFormat::Fatbin,
            [0xed, 0x43, 0x4e, 0x7f, ..] => ImageFormat::LtoIr,
            _ => {
                let ptx: Option<Self> = str::from_utf8(bytes).ok().and_then(|text| Self::from_ptx(text).ok());
                return ptx.ok_or_else(|| Error::invalid("these bytes are no cubin, fatbin, LTO IR or PTX"));
            }
        };
        Ok(Self::new(format, bytes))
    }

    pub(crate) fn new(format: ImageFormat, bytes: &[u8]) -> Self {
        let mut words: Vec<u64> = vec![0; bytes.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Self {
            format,
            words,
            len: bytes.len(),
            log: String::new(),
            symbols: Vec::new(),
            named_globals: None,
            source: None,
        }
    }

    pub(crate) fn with_log(self, log: String) -> Self {
        Self { log, ..self }
    }

    /// What the image holds.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// The code, as a file would hold it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.terminated()[..self.len]
    }

    /// The compiler's warnings. It is empty if there were none.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The code and a zero byte.
    pub(crate) fn terminated(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..=self.len]
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Image").field("format", &self.format).field("len", &self.len).finish()
    }
}
