//! Reads the headers of the fat binaries in an ELF section: which GPUs each has machine code or PTX for.
//!
//! The section is a sequence of fat binaries, one for each compiled source file. Each is a header followed by
//! entries, and each entry is a header followed by one image of the code. The vendor does not document the
//! format, so a test holds this reader against the vendor's own tool.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem;

use crate::base::error::{Context, Error, Result};
use crate::model::release::Release;

const MAGIC: u64 = 0xBA55_ED50;
const HEADER_BYTES: u64 = 16;
/// The part of an entry's header that is read. The headers of old compilers end before the unpacked size.
const ENTRY_BYTES: u64 = 64;
const SHORTEST_ENTRY_BYTES: u64 = 48;
const KIND_PTX: u64 = 1;
const KIND_MACHINE_CODE: u64 = 2;
const FLAG_LZ4: u64 = 1 << 13;
const FLAG_ZSTD: u64 = 1 << 15;
const FLAG_EXACT: u64 = 1 << 20;
const FLAG_FAMILY: u64 = 1 << 21;
/// Machine code is itself an ELF file. One with a kernel has a section of this name, and more than
/// `MOST_EMPTY_BYTES`. One without a kernel has less than `MOST_SEARCHED_BYTES`.
const KERNEL_SECTION: &[u8] = b".text.";
const MOST_EMPTY_BYTES: u64 = 1600;
const MOST_SEARCHED_BYTES: u64 = 4096;
/// The largest real libraries have a hundredth of these.
const MOST_HEADERS: usize = 2_000_000;
const MOST_IMAGES: usize = 100_000;

/// The distinct images of one fat binary. The driver picks one of them.
pub type Fatbin = BTreeSet<Image>;

#[derive(Default)]
pub struct GpuCode {
    /// The distinct fat binaries that hold kernels. The compiler adds one without kernels when it links.
    pub fatbins: BTreeSet<Fatbin>,
    /// The images of all fat binaries.
    pub images: BTreeSet<Image>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Image {
    pub architecture: Architecture,
    /// The PTX version, or `None` for machine code.
    pub ptx: Option<Release>,
    pub is_zstd: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    /// The compute capability.
    pub gpu: Release,
    pub reach: Reach,
}

/// Which later GPUs the code was built to run on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Ordinary,
    /// The suffix `f`: only those of the same major.
    Family,
    /// The suffix `a`: none.
    Exact,
}

impl Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.reach {
            Reach::Ordinary => "",
            Reach::Family => "f",
            Reach::Exact => "a",
        };
        write!(formatter, "sm_{}{}{suffix}", self.gpu.major, self.gpu.minor)
    }
}

/// Reads the fat binaries in `section`, which must lie inside `file`.
pub fn read(file: impl Read + Seek, section: Range<u64>) -> Result<GpuCode> {
    let mut headers = Headers { file: BufReader::with_capacity(256, file), count: 0 };
    let (mut code, mut images, mut at) = (GpuCode::default(), 0, section.start);
    while section.end.saturating_sub(at) >= HEADER_BYTES {
        let header = headers.bytes(at, HEADER_BYTES)?;
        // The linker pads with zeros, to a multiple of eight bytes.
        if number(&header, 0..8) == 0 {
            at += 8;
            continue;
        }
        let start = at + number(&header, 6..8);
        let end = start.saturating_add(number(&header, 8..16));
        if number(&header, 0..4) != MAGIC || start < at + HEADER_BYTES || end > section.end {
            return Err(damaged(at));
        }
        let (fatbin, has_kernels) = headers.entries(start..end)?;
        code.images.extend(&fatbin);
        let count = fatbin.len();
        if has_kernels && count > 0 && code.fatbins.insert(fatbin) {
            images += count;
        }
        if images.max(code.images.len()) > MOST_IMAGES {
            return Err(too_many());
        }
        at = end;
    }
    Ok(code)
}

struct Headers<R> {
    file: BufReader<R>,
    count: usize,
}

impl<R: Read + Seek> Headers<R> {
    fn bytes(&mut self, at: u64, length: u64) -> Result<Vec<u8>> {
        self.count += 1;
        if self.count > MOST_HEADERS {
            return Err(too_many());
        }
        let mut bytes = vec![0; length as usize];
        let read = self.file.seek(SeekFrom::Start(at)).and_then(|_| self.file.read_exact(&mut bytes));
        read.context(|| "cannot read its GPU code").map(|()| bytes)
    }

    /// The images in `payload`, and whether they hold any kernel.
    fn entries(&mut self, payload: Range<u64>) -> Result<(Fatbin, bool)> {
        let (mut fatbin, mut has_kernels, mut at) = (Fatbin::new(), true, payload.start);
        while payload.end - at >= SHORTEST_ENTRY_BYTES {
            let header = self.bytes(at, ENTRY_BYTES.min(payload.end - at))?;
            let (start, size) = (at + number(&header, 4..8), number(&header, 8..16));
            if start < at + SHORTEST_ENTRY_BYTES || start.saturating_add(size) > payload.end {
                return Err(damaged(at));
            }
            let image = image(&header);
            if image.is_some_and(|image| image.ptx.is_none()) {
                has_kernels &= match number(&header, 40..48) & (FLAG_LZ4 | FLAG_ZSTD) {
                    0 if size > MOST_SEARCHED_BYTES => true,
                    0 => {
                        let code = self.bytes(start, size)?;
                        !code.starts_with(super::elf::MAGIC) || memmem::find(&code, KERNEL_SECTION).is_some()
                    }
                    _ => !(1..=MOST_EMPTY_BYTES).contains(&number(&header, 56..64)),
                };
            }
            fatbin.extend(image);
            at = start + size;
        }
        Ok((fatbin, has_kernels))
    }
}

/// `None` for the other kinds of entry, which only linkers read.
fn image(header: &[u8]) -> Option<Image> {
    let release = |major: u64, minor: u64| Release { major: major as u32, minor: minor as u32, patch: None };
    let ptx = match number(header, 0..2) {
        KIND_PTX => Some(release(number(header, 26..28), number(header, 24..26))),
        KIND_MACHINE_CODE => None,
        _ => return None,
    };
    let (gpu, flags) = (number(header, 28..32), number(header, 40..48));
    let reach = match flags {
        _ if flags & FLAG_EXACT != 0 => Reach::Exact,
        _ if flags & FLAG_FAMILY != 0 => Reach::Family,
        _ => Reach::Ordinary,
    };
    let architecture = Architecture { gpu: release(gpu / 10, gpu % 10), reach };
    Some(Image { architecture, ptx, is_zstd: flags & FLAG_ZSTD != 0 })
}

/// The little-endian number in `range`, or 0 if the header ends before it.
fn number(header: &[u8], range: Range<usize>) -> u64 {
    header.get(range).unwrap_or_default().iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

fn damaged(at: u64) -> Error {
    Error::new(format!("no sound header is at byte {at}"))
}

fn too_many() -> Error {
    Error::new("it has more headers than any real library")
}
