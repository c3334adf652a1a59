//! Linking with nvJitLink.

use std::ffi::CStr;

use cybind_cuda::nvjitlink::{self, Input, sys};

use super::cache::Key;
use super::{ARCHITECTURE_OPTIONS, Compiler};
use crate::{ComputeCapability, Error, Image, ImageFormat, Result, c_string};

impl Compiler {
    /// Links images into a cubin, optimising across those from [`Compiler::compile_lto`]. It needs nvJitLink,
    /// of CUDA 12 or later.
    ///
    /// If an image was compiled for a variant of `target`, such as `sm_90a`, the result is for that variant. This compiler's
    /// `-arch` option can name one too. Of its other settings, only the cache applies.
    pub fn link(&self, images: &[&Image], target: ComputeCapability) -> Result<Image> {
        if images.is_empty() {
            return Err(Error::invalid("there are no images to link"));
        }
        let library = nvjitlink::loaded_path()?;
        let architecture = self.architecture_to_link(images, target);
        let key = || {
            let mut key = Key::new(&library)?;
            key.add(&architecture);
            images.iter().for_each(|image| key.add(image.as_bytes()));
            Some(key)
        };
        let mut linked = self.cache.get_or_make(key, || link(images, &architecture, target))?;
        linked.symbols = images.iter().flat_map(|image| image.symbols.clone()).collect();
        Ok(linked)
    }

    /// A name such as `sm_90` or `sm_90a`.
    fn architecture_to_link(&self, images: &[&Image], target: ComputeCapability) -> String {
        let number = format!("{}{}", target.major, target.minor);
        let compilers =
            images.iter().filter_map(|image| Some(&image.source.as_ref()?.compiler)).chain([self]);
        let from_options = compilers.flat_map(|compiler| compiler.option_values(&ARCHITECTURE_OPTIONS));
        let texts = images.iter().filter(|image| image.format() == ImageFormat::Ptx);
        let from_ptx = texts.filter_map(|image| {
            let mut lines = str::from_utf8(image.as_bytes()).ok()?.lines();
            lines.find_map(|line| line.trim().strip_prefix(".target"))?.split(',').next()
        });
        let variants = from_options
            .chain(from_ptx)
            .filter_map(|name| name.trim().split_once('_')?.1.strip_prefix(&number));
        // `a`, for one architecture, includes `f`, for its family.
        let variant = variants.filter(|variant| ["a", "f"].contains(variant)).min();
        format!("sm_{number}{}", variant.unwrap_or_default())
    }
}

fn link(images: &[&Image], architecture: &str, target: ComputeCapability) -> Result<Image> {
    let architecture = c_string("the target", &format!("-arch={architecture}"))?;
    let mut options: Vec<&CStr> = vec![&architecture];
    if images.iter().any(|image| image.format() == ImageFormat::LtoIr) {
        options.push(c"-lto");
    }
    let input = |image: &&Image| {
        let (kind, bytes) = match image.format() {
            ImageFormat::Ptx => (sys::NVJITLINK_INPUT_PTX, image.terminated()),
            ImageFormat::Cubin => (sys::NVJITLINK_INPUT_CUBIN, image.as_bytes()),
            ImageFormat::Fatbin => (sys::NVJITLINK_INPUT_FATBIN, image.as_bytes()),
            ImageFormat::LtoIr => (sys::NVJITLINK_INPUT_LTOIR, image.as_bytes()),
        };
        // SAFETY: an image is whole.
        unsafe { Input::from_bytes(kind, bytes) }.named(c"image")
    };
    let linked =
        nvjitlink::link(&options, &Vec::from_iter(images.iter().map(input))).map_err(|mut error| {
            match &mut error {
                nvjitlink::Error::Status { function, log, .. } if *function != "nvJitLinkCreate" => {
                    let log = log.take().unwrap_or_default();
                    Error::from(error).with_compiler_log("the images do not link", &log)
                }
                _ => Error::from(error).during(format_args!("linking for compute capability {target}")),
            }
        })?;
    Ok(Image::new(ImageFormat::Cubin, &linked.code).with_log(linked.log))
}
