//! Compiling CUDA C++ with NVRTC.

mod cache;
mod headers;
mod includes;
mod link;
mod standard_headers;
mod wheels;
#[cfg(windows)]
mod windows_paths;

use std::env;
use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::sync::Arc;

use cybind_cuda::nvrtc::{self, Program};

use self::cache::{Cache, Key};
use crate::symbols::named_globals;
use crate::{ComputeCapability, Context, Error, ErrorKind, Image, ImageFormat, Module, Result, c_string};

const ARCHITECTURE_OPTIONS: [&str; 2] = ["-arch", "--gpu-architecture"];

/// Compiles CUDA C++, and links. It needs NVRTC, but no GPU and no driver.
///
/// NVIDIA's headers, such as `cuda_fp16.h` or `curand_kernel.h`, are found in the toolkit that NVRTC came from and
/// in the wheels of NVRTC's CUDA major. `<stdint.h>` and `<cstdint>` are built in.
///
/// Results are cached in the folder `kernels` of `CYBIND_CACHE`, by default
/// `~/.cache/cybind`, [up to a limit](Compiler::cache_limit). An entry is used only if it is undamaged, and the
/// source, every file that it includes, the options and NVRTC are all the same.
///
/// ```no_run
/// use cybind_gpu::{Compiler, Context};
///
/// let gpu = Context::new(0)?;
/// let compiler = Compiler::new().option("--use_fast_math").header("gain.h", "#define GAIN 2.0f");
/// let source = r#"
///     #include "gain.h"
///     extern "C" __global__ void amplify(float *x) { x[threadIdx.x] *= GAIN; }"#;
/// let image = compiler.compile(source, gpu.device().compute_capability()?)?;
/// let amplify = gpu.load(&image)?.kernel("amplify")?;
/// # Ok::<(), cybind_gpu::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Compiler {
    options: Vec<String>,
    /// Names and texts.
    headers: Vec<(String, String)>,
    folders: Vec<PathBuf>,
    /// NVRTC's name expressions.
    instances: Vec<String>,
    cache: Cache,
}

/// What an image was compiled from, so that it can be compiled again with another instance of a template.
pub(crate) struct Source {
    compiler: Compiler,
    text: String,
    target: ComputeCapability,
}

impl Source {
    pub fn with_instance(&self, name: &str) -> Result<Image> {
        self.compiler.clone().instantiate(name).compile(&self.text, self.target)
    }
}

/// Reads the code out of a program that has compiled.
type Output = fn(&Program) -> Result<(ImageFormat, Vec<u8>)>;

impl Context {
    /// Compiles CUDA C++ for this GPU, and loads it. For options and headers, see [`Compiler`].
    pub fn compile(&self, source: &str) -> Result<Module> {
        self.load(&Compiler::new().compile(source, self.device().compute_capability()?)?)
    }
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

impl Compiler {
    /// A compiler with NVRTC's default options, and the default cache.
    pub fn new() -> Self {
        let named = env::var_os("CYBIND_CACHE").filter(|path| !path.is_empty()).map(Into::into);
        let root = named.or_else(|| Some(dirs::cache_dir()?.join("cybind")));
        let cache = Cache { folder: root.map(|root| root.join("kernels")), limit: cache::DEFAULT_LIMIT };
        Self { options: Vec::new(), headers: Vec::new(), folders: Vec::new(), instances: Vec::new(), cache }
    }

    /// Adds one of NVRTC's options, such as `-DN=4`. An `-arch` takes the target's place. One that names
    /// files, such as `-I`, turns the cache off: [`Compiler::include_folder`] does not.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Adds a header that is in no file, for `#include "name"`.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.headers.push((name.into(), text.into()));
        self
    }

    /// Adds a folder to look for headers in.
    pub fn include_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Compiles the kernel with this C++ name, such as `norm<float>` or `model::step`, so that [`Module::kernel`] finds it
    /// by the same text. For [`Module::global`], give a variable's address: `&model::table`.
    pub fn instantiate(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        if !self.instances.contains(&name) {
            self.instances.push(name);
        }
        self
    }

    /// Caches results in `folder`, which only trusted users may write. If it cannot be written, nothing is cached.
    pub fn cache_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache.folder = Some(folder.into());
        self
    }

    /// Keeps the cache under `bytes`, by removing the entries that were used least recently. The default is
    /// 256 MiB. Each entry counts as 32 KiB or more, which also bounds their number.
    pub fn cache_limit(mut self, bytes: u64) -> Self {
        self.cache.limit = bytes;
        self
    }

    /// Neither reads nor writes a cache.
    pub fn without_cache(mut self) -> Self {
        self.cache.folder = None;
        self
    }

    /// Compiles `source` to a cubin, which unlike PTX also loads on a driver that is older than NVRTC. For a
    /// `target` that is newer than NVRTC it gives PTX. The error has the compiler's messages.
    pub fn compile(&self, source: &str, target: ComputeCapability) -> Result<Image> {
        self.build(source, target, None, |program| {
            Ok(match program.cubin_size()? {
                0 => (ImageFormat::Ptx, program.ptx()?.into_bytes()),
                _ => (ImageFormat::Cubin, program.cubin()?),
            })
        })
    }

    /// Compiles `source` for [`Compiler::link`], which can then inline across sources. It needs CUDA 12.
    pub fn compile_lto(&self, source: &str, target: ComputeCapability) -> Result<Image> {
        self.build(source, target, Some("-dlto"), |program| Ok((ImageFormat::LtoIr, program.ltoir()?)))
    }

    fn build(
        &self,
        source: &str,
        target: ComputeCapability,
        mode: Option<&str>,
        output: Output,
    ) -> Result<Image> {
        let library = nvrtc::loaded_path()?;
        let toolkit = headers::folders(&library, nvrtc::version()?.0);
        let mut options = self.options.clone();
        options.extend(mode.map(str::to_owned));
        if !self.has_option(&ARCHITECTURE_OPTIONS) {
            options.push(architecture(target)?);
        }
        for folder in self.folders.iter().chain(&toolkit) {
            let unusable = || Error::invalid(format!("the folder {} is not UTF-8", folder.display()));
            options.push(format!("-I{}", folder.to_str().ok_or_else(unusable)?));
        }

        let built_in = standard_headers::missing_from(self);
        let key = || {
            let mut key = Key::new(&library)?;
            key.add(format!("{:?}", (source, mode, &options, &self.headers, &built_in, &self.instances)));
            includes::add_to_key(&mut key, self, source, &toolkit)?;
            Some(key)
        };
        let make = || self.run(source, &options, &built_in, output);
        let mut image = self.cache.get_or_make(key, make)?;
        image.source = Some(Arc::new(Source { compiler: self.clone(), text: source.to_owned(), target }));
        Ok(image)
    }

    fn has_option(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.iter().any(|name| option.trim_start().starts_with(name)))
    }

    /// The values of the options with one of these `names`.
    fn option_values<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter_map(|option| {
            let value = names.iter().find_map(|name| option.trim().strip_prefix(name))?;
            Some(value.trim_start_matches(['=', ' ']))
        })
    }

    fn run(
        &self,
        source: &str,
        options: &[String],
        built_in: &[(String, String)],
        output: Output,
    ) -> Result<Image> {
        let (options, unreadable) = native_options(options)?;
        let names = c_strings("a header's name", self.headers.iter().chain(built_in).map(|(name, _)| name))?;
        let texts = c_strings("a header", self.headers.iter().chain(built_in).map(|(_, text)| text))?;
        let instances = c_strings("a name to instantiate", self.instances.iter())?;
        let source = c_string("the source", source)?;
        let mut program = Program::new(&source, Some(c"source.cu"), &borrowed(&texts), &borrowed(&names))?;

        instances.iter().try_for_each(|name| program.add_name_expression(name))?;
        let (compiled, log) = (program.compile(&borrowed(&options)), program.log()?);
        let log = log.to_string_lossy().trim_end().to_owned();
        compiled.map_err(|error| Error::from(error).with_compiler_log(&refusal(&log, &unreadable), &log))?;
        let (format, code) = output(&program)?;
        if code.is_empty() {
            return Err(Error::invalid(
                "with these options NVRTC makes no code; for `-dlto`, call `compile_lto`",
            ));
        }
        let mut image = Image::new(format, &code).with_log(log);
        let ptx = (format != ImageFormat::LtoIr).then(|| program.ptx().ok()).flatten();
        image.named_globals = ptx.filter(|ptx| !ptx.is_empty()).and_then(|ptx| named_globals(ptx.as_bytes()));
        for (name, c_name) in self.instances.iter().zip(&instances) {
            let symbol = program.lowered_name(c_name)?;
            image.symbols.push((name.clone(), symbol.to_string_lossy().into_owned()));
        }
        Ok(image)
    }
}

/// The option for `target` or, if NVRTC does not know it, for PTX that it can run.
fn architecture(target: ComputeCapability) -> Result<String> {
    let wanted = i64::from(target.major) * 10 + i64::from(target.minor);
    let known = nvrtc::get_supported_archs()?.into_iter().map(i64::from);
    match known.filter(|number| *number <= wanted).max() {
        Some(number) if number == wanted => Ok(format!("-arch=sm_{number}")),
        Some(number) => Ok(format!("-arch=compute_{number}")),
        None => {
            let (major, minor) = nvrtc::version()?;
            let message = format!(
                "NVRTC {major}.{minor} no longer compiles for compute capability {target}: use an older CUDA's"
            );
            Err(Error::new(ErrorKind::Unavailable, message))
        }
    }
}

/// The options as NVRTC reads them, and the folders among them that it cannot be told of.
fn native_options(options: &[String]) -> Result<(Vec<CString>, Vec<String>)> {
    let options = c_strings("an option", options.iter())?;
    #[cfg(windows)]
    return Ok(windows_paths::respell(options));
    #[cfg(not(windows))]
    Ok((options, Vec::new()))
}

fn refusal(log: &str, unreadable: &[String]) -> String {
    let missing = log.split_once("open source file \"").and_then(|(_, rest)| Some(rest.split_once('"')?.0));
    if let (Some(_), Some(folder)) = (missing, unreadable.first()) {
        return format!(
            "the source does not compile. NVRTC cannot look in {folder}, whose name has letters that Windows' code \
             page lacks: rename the folder, or move the headers"
        );
    }
    let hint = missing.zip(nvrtc::version().ok()).and_then(|(header, (major, _))| {
        Some(format!(". For `{header}`: pip install {}", wheels::with_header(header, major)?))
    });
    format!("the source does not compile{}", hint.unwrap_or_default())
}

fn c_strings<'a>(what: &str, texts: impl Iterator<Item = &'a String>) -> Result<Vec<CString>> {
    texts.map(|text| c_string(what, text)).collect()
}

fn borrowed(texts: &[CString]) -> Vec<&CStr> {
    texts.iter().map(CString::as_c_str).collect()
}
