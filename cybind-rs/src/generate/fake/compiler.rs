//! Runs the user's C compiler in a scratch folder, and moves the finished libraries to their place.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use tempfile::{NamedTempFile, TempDir};

use crate::base::assets::Templates;
use crate::base::error::{Context, Error, Result};
use crate::model::FAKE_SECTION;
use crate::spec::LibrarySpec;

const COMMON: &str = "fake/common/";
/// Unoptimised code builds three times as fast, and calls `memcpy` where a sanitizer can check it.
const COMPILE: [&str; 7] = ["-std=gnu11", "-O0", "-w", "-fPIC", "-fvisibility=hidden", "-pipe", "-c"];
/// A fake's tables must hold its own functions. Its counts of calls must outlast a `dlclose`.
const LINK: [&str; 5] = ["-shared", "-pthread", "-Wl,-Bsymbolic-functions", "-Wl,-z,nodelete", "-ldl"];

/// The source of one fake.
pub struct Unit<'a> {
    pub spec: &'a LibrarySpec,
    pub soname: String,
    pub source: String,
}

pub struct Compiler {
    /// The program and its first arguments, as in `ccache gcc`.
    command: String,
    scratch: TempDir,
    common_sources: Vec<String>,
}

impl Compiler {
    pub fn new(templates: &Templates) -> Result<Self> {
        let command =
            env::var("CC").ok().filter(|it| !it.trim().is_empty()).unwrap_or_else(|| "cc".to_owned());
        let scratch = tempfile::tempdir().context(|| "cannot create a temporary folder")?;
        let mut compiler = Self { command, scratch, common_sources: Vec::new() };
        for (name, text) in templates.below(COMMON) {
            compiler.write(name, text)?;
            compiler.common_sources.extend(name.ends_with(".c").then(|| name.to_owned()));
        }
        Ok(compiler)
    }

    pub fn compile_common(&self) -> Result<()> {
        let sources = self.common_sources.iter().map(|name| self.path(name));
        self.run("the code that all fakes share", self.command()?.args(COMPILE).args(sources))
    }

    pub fn compile(&self, unit: &Unit<'_>) -> Result<()> {
        let source = self.write(&format!("{}.library.c", unit.spec.name), &unit.source)?;
        self.run(&unit.soname, self.command()?.args(COMPILE).arg(source))
    }

    pub fn link(&self, Unit { spec, soname, .. }: &Unit<'_>) -> Result<()> {
        let mut command = self.command()?;
        command.arg(format!("{}.library.o", spec.name));
        command.args(self.common_sources.iter().map(|name| Path::new(name).with_extension("o")));
        command
            .args(LINK)
            .args(["-Xlinker", "-soname", "-Xlinker", soname, "-o"])
            .arg(format!("{}.so", spec.name));
        if spec.fake.versioned_symbols {
            let script =
                self.write(&format!("{}.map", spec.name), &format!("{soname} {{ global: *; }};\n"))?;
            command.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(script);
        }
        self.run(soname, &mut command)
    }

    /// Each library also gets the name without a number, for the linker and for programs that open that name.
    pub fn install(&self, units: &[Unit<'_>], folder: &Path) -> Result<()> {
        let mut files = Vec::new();
        for Unit { spec, soname, .. } in units {
            if Path::new(soname).file_name().is_none_or(|name| *name != **soname) {
                return Err(Error::new(format!("`{soname}` is not the name of a file"))
                    .help(format!("give `[[library.file]]` in {} the library's soname", spec.source.path)));
            }
            let bare = soname.split_once(".so.").map(|(stem, _)| folder.join(format!("{stem}.so")));
            let path = folder.join(soname);
            [&path].into_iter().chain(&bare).try_for_each(|path| check_replaceable(path))?;
            files.push((self.path(&format!("{}.so", spec.name)), path, bare));
        }
        fs::create_dir_all(folder).context(|| format!("cannot create {}", folder.display()))?;
        for (built, path, bare) in files {
            // A program may be running on the old file, so the new one takes its place in one step.
            let replace = || {
                let copy = NamedTempFile::new_in(folder)?;
                fs::copy(&built, copy.path())?;
                copy.into_temp_path().persist(&path)?;
                bare.iter().try_for_each(|bare| link_beside(&path, bare))
            };
            replace().context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.path(name);
        fs::write(&path, text).context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    fn command(&self) -> Result<Command> {
        let words = match Path::new(&self.command).is_file() {
            true => vec![self.command.as_str()],
            false => self.command.split_whitespace().collect(),
        };
        // The compiler runs in the scratch folder, where a relative path would mean something else.
        let program = match words[0].contains('/') {
            true => std::path::absolute(words[0]).context(|| format!("cannot find {}", words[0]))?,
            false => words[0].into(),
        };
        let mut command = Command::new(program);
        command.args(&words[1..]).current_dir(self.scratch.path());
        Ok(command)
    }

    fn run(&self, what: &str, command: &mut Command) -> Result<()> {
        let compiler = &self.command;
        let output = command.output().context(|| format!("cannot run the C compiler `{compiler}`"));
        let output =
            output.map_err(|error| error.help("install gcc or clang, or name a compiler in `CC`"))?;
        if output.status.success() {
            return Ok(());
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        let messages = Vec::from_iter(messages.lines().take(20)).join("\n");
        Err(Error::new(format!("`{compiler}` could not build {what} ({}):\n{messages}", output.status)).help(
            "a fake needs gcc or clang for Linux, with the headers of the C library. `CC` names the compiler",
        ))
    }
}

/// Only a fake may be replaced, since `--out` could name a folder of real libraries.
fn check_replaceable(path: &Path) -> Result<()> {
    match fs::read(path) {
        Ok(bytes) if memchr::memmem::find(&bytes, FAKE_SECTION.as_bytes()).is_some() => Ok(()),
        Ok(_) => Err(Error::new(format!("{} is not a fake, so it is not replaced", path.display()))
            .help("name another folder with --out")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error).context(|| format!("cannot read {}", path.display())),
    }
}

#[cfg(unix)]
fn link_beside(file: &Path, link: &Path) -> io::Result<()> {
    let (name, folder) = (file.file_name().unwrap_or_default(), link.parent().unwrap_or(link));
    let made = tempfile::Builder::new().make_in(folder, |path| std::os::unix::fs::symlink(name, path))?;
    Ok(made.into_temp_path().persist(link)?)
}

#[cfg(not(unix))]
fn link_beside(file: &Path, link: &Path) -> io::Result<()> {
    fs::copy(file, link).map(drop)
}
