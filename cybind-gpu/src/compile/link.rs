//! Linking with nvJitLink.

use std::ffi::CStr;

use cybind_cuda::nvjitlink::{self, sys};

use super::Compiler;
use super::cache::Key;
use crate::large_stack::on_large_stack;
use crate::{ComputeCapability, Error, Image, ImageFormat, Result, c_string};

impl Compiler {
    /// Links images into a cubin, optimising across those from [`Compiler::compile_lto`]. It needs nvJitLink,
    /// of CUDA 12 or later. Of this compiler's settings, only the cache applies.
    pub fn link(&self, images: &[&Image], target: ComputeCapability) -> Result<Image> {
        if images.is_empty() {
            return Err(Error::invalid("there are no images to link"));
        }
        let library = nvjitlink::loaded_path()?;
        let key = || {
            let mut key = Key::new(&library)?;
            key.add(target.to_string());
            images.iter().for_each(|image| key.add(image.as_bytes()));
            Some(key)
        };
        self.cache.get_or_make(key, || on_large_stack(|| link(images, target)))
    }
}

struct Linker(sys::nvJitLinkHandle);

fn link(images: &[&Image], target: ComputeCapability) -> Result<Image> {
    let architecture = c_string("the target", &format!("-arch=sm_{}{}", target.major, target.minor))?;
    let mut options: Vec<&CStr> = vec![&architecture];
    if images.iter().any(|image| image.format() == ImageFormat::LtoIr) {
        options.push(c"-lto");
    }
    let created: Result<sys::nvJitLinkHandle> = nvjitlink::create(&options).map_err(Error::from);
    let linker = Linker(
        created.map_err(|error| error.during(format_args!("linking for compute capability {target}")))?,
    );

    // SAFETY: the linker is alive and this thread's alone, and an image is whole.
    unsafe {
        let added = images.iter().try_for_each(|image| {
            let (kind, bytes) = match image.format() {
                ImageFormat::Ptx => (sys::NVJITLINK_INPUT_PTX, image.terminated()),
                ImageFormat::Cubin => (sys::NVJITLINK_INPUT_CUBIN, image.as_bytes()),
                ImageFormat::Fatbin => (sys::NVJITLINK_INPUT_FATBIN, image.as_bytes()),
                ImageFormat::LtoIr => (sys::NVJITLINK_INPUT_LTOIR, image.as_bytes()),
            };
            nvjitlink::add_data(linker.0, kind, bytes, Some(c"image"))
        });
        let cubin = added
            .and_then(|()| nvjitlink::complete(linker.0))
            .and_then(|()| nvjitlink::get_linked_cubin(linker.0));
        let log: String =
            nvjitlink::get_error_log(linker.0).unwrap_or_default().to_string_lossy().into_owned();
        let cubin =
            cubin.map_err(|error| Error::from(error).with_compiler_log("the images do not link", &log))?;
        Ok(Image::new(ImageFormat::Cubin, &cubin).with_log(log))
    }
}

impl Drop for Linker {
    fn drop(&mut self) {
        // SAFETY: this is the last use.
        let _ = unsafe { nvjitlink::destroy(&mut self.0) };
    }
}
