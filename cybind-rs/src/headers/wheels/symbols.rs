//! Reads which symbols a library's real file exports.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use object::elf::{self, FileHeader64};
use object::read::elf::{Dyn, FileHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, ReadCache};
use serde::{Deserialize, Serialize};

use super::client::Wheels;
use super::needs::PinnedWheel;
use super::{archive, pip};
use crate::base::digest;
use crate::base::error::{Context, Error, Result};

/// Where the files of one version of a library are.
#[derive(Clone, Copy)]
pub enum LibraryFiles<'a> {
    /// The text names the version in messages.
    Wheels(&'a [PinnedWheel], &'a str),
    Folder(&'a Path),
}

/// What one file's dynamic tables say.
#[derive(Serialize, Deserialize)]
struct Dynamic {
    needed: Vec<String>,
    symbols: BTreeSet<String>,
}

/// The symbols that a program finds through the file `name`. `None` if there is no such file.
///
/// A look-up also finds the symbols of the files that this one links to. Those can be large, so they are read only
/// while one of the `expected` symbols is missing.
pub fn exported_symbols(
    wheels: &Wheels,
    files: LibraryFiles<'_>,
    name: &str,
    expected: &BTreeSet<&str>,
) -> Result<Option<BTreeSet<String>>> {
    let read = |name: &str| match files {
        LibraryFiles::Wheels(own, title) => {
            own.iter().find_map(|wheel| wheels.dynamic_tables(wheel, name, title).transpose()).transpose()
        }
        LibraryFiles::Folder(folder) => in_folder(folder, name)
            .map(|file| dynamic_tables(&file).map_err(|error| error.context(file.display())))
            .transpose(),
    };
    let Some(Dynamic { mut needed, mut symbols }) = read(name)? else { return Ok(None) };
    let mut seen = BTreeSet::from([name.to_owned()]);
    while let Some(next) = needed.pop().filter(|_| !expected.iter().all(|symbol| symbols.contains(*symbol))) {
        if seen.insert(next.clone())
            && let Some(linked) = read(&next)?
        {
            needed.extend(linked.needed);
            symbols.extend(linked.symbols);
        }
    }
    Ok(Some(symbols))
}

/// Whether `file` is the one that programs load as `name`. A wheel cannot hold a link, so it may have only
/// `libx.so` or `libx.so.4.1` where programs load `libx.so.4`. A stub has the name, but is not the library.
fn may_be(file: &Path, name: &str) -> bool {
    let found = file.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let extends =
        |long: &str, short: &str| long.strip_prefix(short).is_some_and(|rest| rest.starts_with('.'));
    !file.iter().any(|part| part == "stubs")
        && (found == name || extends(found, name) || found.contains(".so") && extends(name, found))
}

/// Of several files that may be `name`, the one of that very name, or else the one with the most numbers.
fn best<'p>(files: impl Iterator<Item = &'p Path>, name: &str) -> Option<PathBuf> {
    let files = files.filter(|file| may_be(file, name));
    files.max_by_key(|file| (file.ends_with(name), file.file_name().map(OsStr::len))).map(Path::to_owned)
}

fn in_folder(folder: &Path, name: &str) -> Option<PathBuf> {
    let listings = ["", "lib", "lib64"].into_iter().filter_map(|below| fs::read_dir(folder.join(below)).ok());
    let files = Vec::from_iter(listings.flatten().flatten().map(|entry| entry.path()));
    best(files.iter().map(PathBuf::as_path), name)
}

impl Wheels<'_> {
    /// The tables of every file that was asked for stay in the cache. A large wheel does not.
    fn dynamic_tables(&self, pinned: &PinnedWheel, name: &str, title: &str) -> Result<Option<Dynamic>> {
        let (sha256, folder) = (&pinned.wheel.sha256, self.cache.root.join("symbols"));
        let remembered = |name: &str| folder.join(format!("{sha256}-{}.json", digest::short(name)));
        if let Some(known) =
            fs::read(remembered(name)).ok().and_then(|json| serde_json::from_slice(&json).ok())
        {
            return Ok(known);
        }
        let (writer, wheel) = (self.cache.writer()?, self.cache.wheel(sha256));
        let downloaded = (!wheel.exists()).then(|| wheel.clone());
        writer.provide(title, [(&pinned.name, &pinned.wheel)], &pip::header_platforms())?;
        let explain = |error: Error| error.context(format!("cannot read {name} in {pinned}"));
        let entries = archive::entries(archive::file(&wheel)?).map_err(explain)?;
        let entry_of = |name: &str| best(entries.iter().map(PathBuf::as_path), name);
        let scratch = writer.scratch()?;
        let read = |entry: PathBuf| {
            let place = |other: &Path| (other == entry).then(|| PathBuf::from("library"));
            archive::unpack(archive::file(&wheel)?, scratch.path(), place)?;
            dynamic_tables(&scratch.path().join("library"))
        };
        let tables = entry_of(name).map(read).transpose().map_err(explain)?;
        // Noting which linked files the wheel lacks spares a second download.
        let absent = tables.iter().flat_map(|it| &it.needed).filter(|needed| entry_of(needed).is_none());
        for (name, tables) in absent.map(|needed| (needed.as_str(), None)).chain([(name, tables.as_ref())]) {
            self.cache.explain(fs::write(remembered(name), serde_json::json!(tables).to_string()))?;
        }
        self.drop_large(downloaded)?;
        Ok(tables)
    }
}

fn dynamic_tables(path: &Path) -> Result<Dynamic> {
    let file = ReadCache::new(File::open(path).context(|| format!("cannot read {}", path.display()))?);
    let tables = parse(&file).context(|| "it is no 64-bit little-endian ELF library")?;
    if tables.symbols.is_empty() {
        return Err(Error::new("the file has no table of dynamic symbols"));
    }
    Ok(tables)
}

fn parse(file: &ReadCache<File>) -> object::Result<Dynamic> {
    let sections = FileHeader64::<LE>::parse(file)?.sections(LE, file)?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut tables = Dynamic { needed: Vec::new(), symbols: BTreeSet::new() };
    if let Some((entries, strings)) = sections.dynamic(LE, file)? {
        let strings = sections.strings(LE, file, strings)?;
        for entry in entries.iter().filter(|entry| entry.d_tag(LE) == elf::DT_NEEDED) {
            tables.needed.push(text(entry.string(LE, strings)?));
        }
    }
    let symbols = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
    if !symbols.is_empty() {
        // One read of all names is far quicker than one for each.
        let names = sections.section(symbols.string_section())?.data(LE, file)?;
        let names: object::StringTable = object::StringTable::new(names);
        for symbol in symbols.iter().filter(|symbol| !symbol.is_undefined(LE) && !symbol.is_local()) {
            tables.symbols.insert(text(symbol.name(LE, names)?));
        }
    }
    Ok(tables)
}
