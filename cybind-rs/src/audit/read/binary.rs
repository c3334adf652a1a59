//! What one ELF file shows of the libraries: by its imports, by its records, or by names for `dlsym`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};
use std::path::Path;

use super::elf::{self, Elf, Import};
use super::reader::{Reader, file_name};
use super::{fatbin, names, records, text};
use crate::audit::inventory::{Binary, Call, Installed, Place};
use crate::audit::known::{Known, has_prefix, split_file_name};
use crate::audit::outcome::{Evidence, quoted};
use crate::base::error::Result;
use crate::spec;

/// The C library's functions that look up a symbol by name.
const LOOKUPS: [&str; 2] = ["dlsym", "dlvsym"];

impl<'a> Reader<'a> {
    /// Adds an ELF file to the owner at position `owner`. `path` is shown, and `real` is where search paths find it.
    pub fn add_binary(
        &mut self,
        owner: usize,
        path: &str,
        real: &Path,
        file: &mut (impl Read + Seek),
    ) -> Result<()> {
        let (knowledge, name) = (self.knowledge, file_name(path));
        let (is_vendor_file, library) = (knowledge.is_vendor_file(name), knowledge.library_in_file(name)?);
        let is_installed = is_vendor_file || self.is_in_vendor_package(name);
        let mut elf = elf::read(file, is_installed, knowledge.machine().map(|it| it.section.as_str()))?;
        let mut binary = Binary { path: path.to_owned(), owner, is_vendor_file, ..Binary::default() };
        self.processor = self.processor.or(elf.processor);
        if !elf.has_sections {
            self.doubt(format!("{} has no section headers, so its imports are not known.", quoted(path)));
        }
        self.inventory.fakes.extend(elf.is_fake.then(|| (path.to_owned(), owner)));
        self.add_imports(&mut binary, library, &elf)?;
        // The vendor's libraries hold the names of whole APIs, to trace or to forward them.
        if !is_vendor_file && !self.inventory.owners[owner].is_vendor {
            let lookups = &knowledge.specs.project.audit.lookups;
            let is_lookup =
                |name: &str| LOOKUPS.contains(&name) || lookups.iter().any(|it| spec::matches(it, name));
            let looks_up = elf.imports.iter().any(|import| is_lookup(&import.symbol));
            let found = text::scan(knowledge, file, &elf, looks_up)?;
            if !self.add_records(&mut binary, &found.records)? {
                names::add(&mut binary, &elf, found);
            }
        }
        match fatbin::read(&mut *file, elf.gpu_code.clone()) {
            Ok(code) => binary.gpu_code = code,
            Err(error) => {
                self.doubt(format!("the GPU code of {} is left out: {}.", quoted(path), error.message()))
            }
        }

        // A bare `libNAME.so` is for the linker, and may be a stub.
        let is_bare = name.ends_with(".so") && elf.soname.as_ref().is_some_and(|soname| soname != name);
        let is_loadable =
            |known: &Known<'_>| known.spec.about.loading.other_names.iter().any(|it| it == name);
        let is_installed = is_installed && (!is_bare || library.is_some_and(is_loadable));
        if is_installed {
            self.keep(elf.exports.weight())?;
            let is_stub = elf.is_stub();
            let soname = elf.soname.take().unwrap_or_else(|| name.to_owned());
            let (path, exports) = (path.to_owned(), std::mem::take(&mut elf.exports));
            self.installed_at.insert(real.to_owned(), Some(self.inventory.installed.len()));
            self.inventory.installed.push(Installed {
                path,
                soname,
                owner,
                library,
                exports,
                is_stub,
                place: Place::Target,
            });
        }
        if is_installed
            || !binary.uses.is_empty()
            || !binary.needed.is_empty()
            || !binary.gpu_code.images.is_empty()
        {
            // The loader ignores `DT_RPATH` where there is a `DT_RUNPATH`.
            binary.early_folders = if elf.runpath.is_empty() { elf.rpath } else { Vec::new() };
            binary.late_folders = elf.runpath;
            self.keep(weight(&binary))?;
            self.inventory.binaries.push(binary);
        }
        Ok(())
    }

    /// `own` is set if the binary is itself one of the project's libraries.
    fn add_imports(&mut self, binary: &mut Binary<'a>, own: Option<&Known<'_>>, elf: &Elf) -> Result<()> {
        let mut needed: BTreeMap<&str, &'a Known<'a>> = BTreeMap::new();
        for file in &elf.needed {
            if self.knowledge.is_vendor_file(file) || self.is_in_vendor_package(file) {
                binary.needed.entry(file.clone()).or_default();
            }
            if let Some(library) = self.knowledge.library_in_file(file)? {
                binary.use_of(library, Evidence::Imports, Some(library.plain_file(file)));
                needed.insert(file, library);
            }
        }
        for import in &elf.imports {
            let Import { symbol, version, is_weak } = import;
            let Some((library, file)) = self.source_of(import, &needed, &elf.needed)? else {
                add_link(binary, import, version.as_ref().map(|(file, _)| file.as_str()));
                continue;
            };
            let name = library.name(symbol);
            // Without a symbol version or a declaration, nothing shows that the symbol is expected in this
            // file.
            add_link(binary, import, file.filter(|_| version.is_some() || name.is_some()));
            if own.is_some_and(|own| own.is(library)) {
                continue;
            }
            let usage = binary.use_of(library, Evidence::Imports, file.map(|file| library.plain_file(file)));
            match name {
                Some(name) => _ = usage.calls.insert(Call { is_optional: *is_weak, ..Call::by_name(name) }),
                // Compilers add calls of their own to what the headers offer.
                None if symbol.starts_with('_') => {}
                None => _ = usage.undeclared.insert(symbol.clone()),
            }
        }
        Ok(())
    }

    /// The library that `import` is from, and the name of its file if the binary gives one.
    fn source_of<'e>(
        &self,
        import: &'e Import,
        needed: &BTreeMap<&'e str, &'a Known<'a>>,
        all_needed: &[String],
    ) -> Result<Option<(&'a Known<'a>, Option<&'e str>)>> {
        let symbol = import.symbol.as_str();
        if let Some((file, _)) = &import.version {
            return Ok(needed.get(file.as_str()).map(|library| (*library, Some(file.as_str()))));
        }
        if let Some((file, library)) = needed.iter().find(|(_, library)| library.name(symbol).is_some()) {
            return Ok(Some((library, Some(file))));
        }
        // An extension may count on its host to have loaded the library.
        if let Some((library, _)) = self.knowledge.declaring(symbol)? {
            return Ok(Some((library, None)));
        }
        let continues_a_word = |library: &Known<'_>| {
            let mut rests =
                library.spec.about.prefixes.iter().filter_map(|it| symbol.strip_prefix(it.as_str()));
            rests.any(|rest| rest.starts_with(char::is_lowercase))
        };
        let has_a_sibling = |file: &str| {
            all_needed.iter().any(|other| {
                !needed.contains_key(other.as_str()) && other.starts_with(split_file_name(file).0)
            })
        };
        let by_prefix = needed.iter().find(|(file, library)| {
            has_prefix(library.spec, symbol) && !continues_a_word(library) && !has_a_sibling(file)
        });
        Ok(by_prefix.map(|(file, library)| (*library, Some(*file))))
    }

    /// Returns whether any record is about one of the project's libraries.
    fn add_records(&mut self, binary: &mut Binary<'a>, texts: &BTreeSet<String>) -> Result<bool> {
        if let Some(format) = records::later_format(texts) {
            let path = quoted(&binary.path);
            self.doubt(format!("{path} has records of format {format}, which needs a newer cybind."));
        }
        let calls = records::calls(texts);
        // A portable module passes on the functions that need no guard, with their ordinary records.
        let portable =
            BTreeSet::from_iter(calls.iter().filter(|it| it.call.is_portable).map(|it| it.library));
        let mut has_ours = false;
        for record in &calls {
            let Some(library) = self.knowledge.library(record.library)? else {
                let (path, krate) = (quoted(&binary.path), quoted(record.krate));
                self.doubt(format!(
                    "{path} calls {} of the crate {krate}, which is not known here. Name its project with `--project`.",
                    quoted(record.library)
                ));
                continue;
            };
            let loads_any_file = record.call.is_portable
                || portable.contains(record.library) && library.spec.only_file().is_some();
            let file = record.call.revision.filter(|_| !loads_any_file).and_then(|it| library.spec.file(it));
            let usage = binary.use_of(library, Evidence::Records, file.map(|it| it.linux));
            let (symbol, function) = (record.symbol.to_owned(), record.function.to_owned());
            usage.calls.insert(Call {
                symbol,
                function,
                is_optional: record.is_optional,
                record: Some(record.call),
            });
            has_ours = true;
        }
        Ok(has_ours)
    }
}

fn add_link(binary: &mut Binary<'_>, import: &Import, file: Option<&str>) {
    if let Some(needed) = file.filter(|_| !import.is_weak).and_then(|file| binary.needed.get_mut(file)) {
        needed.symbols.insert((import.symbol.clone(), import.version.clone().map(|(_, version)| version)));
    }
}

/// The memory that a binary takes, as a number of names for `Reader::keep`.
fn weight(binary: &Binary<'_>) -> usize {
    let uses = binary.uses.iter().map(|usage| 1 + usage.calls.len() + usage.undeclared.len());
    let links = binary.needed.values().map(|needed| 1 + needed.symbols.len());
    let images = binary.gpu_code.fatbins.iter().chain([&binary.gpu_code.images]).map(|it| it.len() / 8);
    let folders = binary.early_folders.iter().chain(&binary.late_folders).map(|it| it.len() / 256);
    uses.chain(links).chain(images).chain(folders).sum()
}
