//! Finds a libclang, or puts one in the cache.

use std::env::{self, consts};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::cache::{Cache, Writer};
use super::pin::Wheel;
use super::{archive, pip};
use crate::base::console;
use crate::base::error::{Context, Error, Result};

const WHEEL_VERSION: &str = "18.1.1";
/// Rust's name for the system and processor, the wheel's platform tag, and its SHA-256.
#[rustfmt::skip]
const WHEELS: [(&str, &str, &str, &str); 6] = [
    ("linux", "x86_64", "manylinux2010_x86_64", "c533091d8a3bbf7460a00cb6c1a71da93bffe148f172c7d03b1c31fbf8aa2a0b"),
    ("linux", "aarch64", "manylinux2014_aarch64", "54dda940a4a0491a9d1532bf071ea3ef26e6dbaf03b5000ed94dd7174e8f9592"),
    ("macos", "x86_64", "macosx_10_9_x86_64", "6f14c3f194704e5d09769108f03185fce7acaf1d1ae4bbb2f30a72c2400cb7c5"),
    ("macos", "aarch64", "macosx_11_0_arm64", "0b2e143f0fac830156feb56f9231ff8338c20aecfe72b4ffe96f19e5a1dbb69a"),
    ("windows", "x86_64", "win_amd64", "4dd2d3b82fab35e2bf9ca717d7b63ac990a3519c7e312f19fa8e86dcc712f7fb"),
    ("windows", "aarch64", "win_arm64", "3f0e1f49f04d3cd198985fea0511576b0aee16f9ff0e0f0cad7f9c57ec3c20e8"),
];
const CONDA_CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];
const INSTALL_ONE: &str =
    "install libclang 14 or newer (`apt install libclang-dev`), or name one in CYBIND_LIBCLANG";

#[derive(Clone, Copy)]
enum Provider {
    Conda,
    Wheel,
}

/// Tries `load` on each libclang in turn. With `None`, `load` should look for an installed one.
pub fn with_libclang<T>(offline: bool, load: impl Fn(Option<&Path>) -> Result<T>) -> Result<T> {
    let choice = env::var_os("CYBIND_LIBCLANG").unwrap_or_default();
    let provided = |provider: Provider| load(Some(&provider.provide(&Cache::locate(offline)?)?));
    match choice.to_str() {
        Some("") => {}
        Some("installed") => return load(None),
        Some("conda") => return provided(Provider::Conda),
        Some("wheel") => return provided(Provider::Wheel),
        _ if Path::new(&choice).exists() => return load(Some(Path::new(&choice))),
        _ => {
            let error =
                Error::new(format!("CYBIND_LIBCLANG names {}, which does not exist", choice.display()));
            return Err(error.help("set it to `installed`, `conda`, `wheel` or the path of a libclang"));
        }
    }
    let none_installed = match load(None) {
        Ok(loaded) => return Ok(loaded),
        Err(error) => error,
    };
    let cache = Cache::locate(offline)?;
    let mut cached =
        [Provider::Conda, Provider::Wheel].into_iter().filter_map(|provider| provider.cached(&cache));
    if let Some(loaded) = cached.find_map(|library| load(Some(&library)).ok()) {
        return Ok(loaded);
    }
    if !offline && conda_client().is_some() {
        match provided(Provider::Conda) {
            Ok(loaded) => return Ok(loaded),
            Err(_) => console::warning(
                "conda-forge gave no usable libclang (CYBIND_LIBCLANG=conda shows why); trying the wheel",
            ),
        }
    }
    provided(Provider::Wheel)
        .map_err(|error| Error::check_all([none_installed, error.clone()]).err().unwrap_or(error))
}

impl Provider {
    fn folder(self, cache: &Cache) -> PathBuf {
        cache.root.join("libclang").join(match self {
            Self::Conda => "conda-forge".to_owned(),
            Self::Wheel => format!("wheel-{WHEEL_VERSION}"),
        })
    }

    /// The file that is written last. It holds the library's size, because loading a truncated library would
    /// crash.
    fn receipt(self, cache: &Cache) -> PathBuf {
        self.folder(cache).join("complete")
    }

    fn cached(self, cache: &Cache) -> Option<PathBuf> {
        let library = library_in(&self.folder(cache))?;
        let size = fs::metadata(&library).ok()?.len();
        (fs::read_to_string(self.receipt(cache)).ok()? == size.to_string()).then_some(library)
    }

    fn provide(self, cache: &Cache) -> Result<PathBuf> {
        if let Some(library) = self.cached(cache) {
            return Ok(library);
        }
        let writer = cache.writer()?;
        // Another process may have got it while this one waited.
        if let Some(library) = self.cached(cache) {
            return Ok(library);
        }
        let folder = self.folder(cache);
        if folder.exists() {
            cache.explain(fs::remove_dir_all(&folder))?;
        }
        match self {
            Self::Conda => install_from_conda(cache, &folder)?,
            Self::Wheel => install_wheel(&writer, &folder)?,
        }
        let library = library_in(&folder).ok_or_else(|| {
            Error::new(format!("no libclang arrived in {}", folder.display())).help(INSTALL_ONE)
        })?;
        let size = cache.explain(fs::metadata(&library))?.len();
        cache.explain(fs::write(self.receipt(cache), size.to_string()))?;
        Ok(library)
    }
}

fn install_wheel(writer: &Writer<'_>, folder: &Path) -> Result<()> {
    let Some((.., platform, sha256)) =
        WHEELS.iter().find(|wheel| (wheel.0, wheel.1) == (consts::OS, consts::ARCH))
    else {
        return Err(Error::new(format!("there is no libclang wheel for {} on {}", consts::OS, consts::ARCH))
            .help(INSTALL_ONE));
    };
    let wheel = Wheel { version: WHEEL_VERSION.to_owned(), sha256: sha256.to_string() };
    let name = "libclang".to_owned();
    writer.provide(&format!("{name} {WHEEL_VERSION}"), [(&name, &wheel)], &[platform.to_string()])?;
    let place = |entry: &Path| is_libclang(entry).then_some(Path::new("lib").join(entry.file_name()?));
    archive::unpack(archive::file(&writer.cache.wheel(sha256))?, folder, place).map(drop)
}

/// A conda environment cannot be moved, so it is made in place.
fn install_from_conda(cache: &Cache, folder: &Path) -> Result<()> {
    if cache.is_offline() {
        return Err(Error::new("the cache lacks conda-forge's libclang").help("run once without --offline"));
    }
    let client = conda_client().ok_or_else(|| {
        Error::new(format!("none of {} is on PATH", CONDA_CLIENTS.join(", ")))
            .help("install one, or unset CYBIND_LIBCLANG")
    })?;
    console::status("Downloading", format_args!("libclang from conda-forge, with {}", client.display()));
    // The package is named for the C interface's version, whatever clang's own is.
    let output = Command::new(&client)
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(folder)
        .arg("libclang13")
        .stdin(Stdio::null())
        .output()
        .context(|| format!("cannot run {}", client.display()))?;
    if output.status.success() {
        return Ok(());
    }
    let complaint = pip::ending(&String::from_utf8_lossy(&output.stderr));
    Err(Error::new(format!("{} cannot install libclang:\n{complaint}", client.display())).help(INSTALL_ONE))
}

fn conda_client() -> Option<OsString> {
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH")?).collect();
    let on_path = |client: &&str| {
        folders.iter().any(|folder| folder.join(format!("{client}{}", consts::EXE_SUFFIX)).is_file())
    };
    CONDA_CLIENTS.into_iter().find(on_path).map(OsString::from)
}

fn library_in(folder: &Path) -> Option<PathBuf> {
    let listings =
        ["lib", "Library/bin"].into_iter().filter_map(|below| fs::read_dir(folder.join(below)).ok());
    listings.flatten().flatten().map(|entry| entry.path()).filter(|path| is_libclang(path)).min()
}

/// `libclang.so.13`, `libclang.13.dylib` or `libclang-13.dll`, but not `libclang-cpp.so`.
fn is_libclang(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with("libclang") && name.contains(consts::DLL_SUFFIX) && !name.contains("cpp")
}
