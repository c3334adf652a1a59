//! What one ELF file shows of the libraries: by its imports, by its records, or by names for `dlsym`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};

use super::elf::{self, Elf, Import};
use super::reader::{Reader, file_name};
use super::records;
use super::text::{self, Found};
use crate::audit::inventory::{Call, Installed, Use};
use crate::audit::known::{Known, has_prefix, split_file_name};
use crate::audit::outcome::{Evidence, quoted};
use crate::base::error::Result;
use crate::spec;

/// The C library's functions that look up a symbol by name.
const LOOKUPS: [&str; 2] = ["dlsym", "dlvsym"];

/// The binary that is being read.
#[derive(Clone, Copy)]
struct Binary<'b, 'a> {
    path: &'b str,
    owner: usize,
    /// Set if the binary is itself one of the project's libraries.
    library: Option<&'a Known<'a>>,
}

impl<'a> Reader<'a> {
    /// Adds the ELF file at `path` to the component at position `owner`.
    pub fn add_binary(&mut self, owner: usize, path: &str, file: &mut (impl Read + Seek)) -> Result<()> {
        let (knowledge, name) = (self.knowledge, file_name(path));
        let is_vendor = knowledge.is_vendor_file(name);
        let is_installed = is_vendor || self.is_in_vendor_package(name);
        let mut elf = elf::read(file, is_installed)?;
        let binary = Binary { path, owner, library: knowledge.library_in_file(name)? };
        if !elf.has_sections {
            self.doubt(format!("{} has no section headers, so its imports are not known.", quoted(path)));
        }
        self.add_imports(binary, &elf)?;
        // The vendor's libraries hold the names of whole APIs, to trace or to forward them.
        if !is_vendor && !self.inventory.components[owner].is_vendor {
            let lookups = &knowledge.specs.project.audit.lookups;
            let is_lookup =
                |name: &str| LOOKUPS.contains(&name) || lookups.iter().any(|it| spec::matches(it, name));
            let looks_up = elf.imports.iter().any(|import| is_lookup(&import.symbol));
            let found = text::scan(knowledge, file, &elf.text, looks_up)?;
            if !self.add_records(binary, &found.records)? {
                self.add_names(binary, &elf, found)?;
            }
        }
        // A bare `libNAME.so` is for the linker, and may be a stub.
        let is_bare = name.ends_with(".so") && elf.soname.as_ref().is_some_and(|soname| soname != name);
        let is_loadable =
            |known: &Known<'_>| known.spec.about.loading.other_names.iter().any(|it| it == name);
        if is_installed && (!is_bare || binary.library.is_some_and(is_loadable)) {
            self.keep(elf.exports.weight())?;
            self.inventory.installed.push(Installed {
                path: path.to_owned(),
                soname: elf.soname.take().unwrap_or_else(|| name.to_owned()),
                owner,
                library: binary.library,
                exports: elf.exports,
            });
        }
        Ok(())
    }

    fn is_in_vendor_package(&self, file: &str) -> bool {
        file.contains(".so") && self.vendor_files.contains(split_file_name(file).0)
    }

    fn add_imports(&mut self, binary: Binary<'_, 'a>, elf: &Elf) -> Result<()> {
        let mut needed: BTreeMap<&str, &'a Known<'a>> = BTreeMap::new();
        for file in &elf.needed {
            if let Some(library) = self.knowledge.library_in_file(file)? {
                self.keep(1)?;
                self.imports_of(binary, library, Some(file));
                needed.insert(file, library);
            }
        }
        for import in &elf.imports {
            let Import { symbol, version, is_weak } = import;
            let Some((library, file)) = self.source_of(import, &needed, &elf.needed)? else {
                let file =
                    version.as_ref().map(|(file, _)| file).filter(|file| self.is_in_vendor_package(file));
                self.add_link(binary, import, file.map(String::as_str))?;
                continue;
            };
            let name = library.name(symbol);
            // Without a symbol version or a declaration, nothing shows that the symbol is expected in this
            // file.
            self.add_link(binary, import, file.filter(|_| version.is_some() || name.is_some()))?;
            if binary.library.is_some_and(|own| own.is(library)) {
                continue;
            }
            self.keep(1)?;
            let usage = self.imports_of(binary, library, file);
            match name {
                Some(name) => {
                    let (symbol, function) = (symbol.clone(), name.function.to_owned());
                    usage.calls.insert(Call { symbol, function, is_optional: *is_weak, record: None });
                }
                // Compilers add calls of their own to what the headers offer.
                None if symbol.starts_with('_') => {}
                None => _ = usage.undeclared.insert(symbol.clone()),
            }
        }
        Ok(())
    }

    fn imports_of(
        &mut self,
        binary: Binary<'_, 'a>,
        library: &'a Known<'a>,
        file: Option<&str>,
    ) -> &mut Use<'a> {
        let file = file.map(split_file_name).map(|(stem, rest)| format!("{stem}{rest}"));
        self.inventory.components[binary.owner].use_of(binary.path, library, Evidence::Imports, file)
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

    fn add_link(&mut self, binary: Binary<'_, 'a>, import: &Import, file: Option<&str>) -> Result<()> {
        let Some(file) = file.filter(|_| !import.is_weak) else { return Ok(()) };
        let links = self.inventory.components[binary.owner].links.entry(file.to_owned()).or_default();
        links.binaries.insert(binary.path.to_owned());
        let is_new = links.symbols.insert((import.symbol.clone(), import.version.clone().map(|(_, it)| it)));
        self.keep(usize::from(is_new))
    }

    /// Returns whether any record is about one of the project's libraries.
    fn add_records(&mut self, binary: Binary<'_, 'a>, texts: &BTreeSet<String>) -> Result<bool> {
        if let Some(format) = records::later_format(texts) {
            let path = quoted(binary.path);
            self.doubt(format!("{path} has records of format {format}, which needs a newer cybind."));
        }
        let calls = records::calls(texts);
        // A portable module passes on the functions that need no guard, with their ordinary records.
        let portable =
            BTreeSet::from_iter(calls.iter().filter(|it| it.call.is_portable).map(|it| it.library));
        let mut has_ours = false;
        for record in &calls {
            let Some(library) = self.knowledge.library(record.library)? else {
                let (path, krate) = (quoted(binary.path), quoted(record.krate));
                self.doubt(format!(
                    "{path} calls {} of the crate {krate}, which is not known here. Name its project with `--project`.",
                    quoted(record.library)
                ));
                continue;
            };
            let loads_any_file = record.call.is_portable
                || portable.contains(record.library) && library.spec.only_file().is_some();
            let file = record.call.revision.filter(|_| !loads_any_file).and_then(|it| library.spec.file(it));
            self.keep(1)?;
            let component = &mut self.inventory.components[binary.owner];
            let usage = component.use_of(binary.path, library, Evidence::Records, file.map(|it| it.linux));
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

    fn add_names(&mut self, binary: Binary<'_, 'a>, elf: &Elf, mut found: Found<'a>) -> Result<()> {
        for name in &found.linked_in {
            let Some((library, names)) = found.names.get(name) else { continue };
            // A program may quote the library's message. Only a copy of the library holds half of its names
            // too.
            if names.len() * 2 < library.fewest_functions() {
                continue;
            }
            let (library, versions) =
                (*library, library.by_exported_names(&library.in_file(None), |it| names.contains_key(it)));
            let component = &mut self.inventory.components[binary.owner];
            component.use_of(binary.path, library, Evidence::LinkedIn, None).linked_in.extend(versions);
            // These names belong to the linked-in library, which also looks up those of the libraries that it
            // loads.
            found.names.remove(name);
            for loaded in &library.spec.about.loading.loads {
                found.names.remove(loaded.get_ref().as_str());
            }
        }
        // A program's error messages name the functions that it imports, so those names are no sign of
        // `dlsym`.
        let mut imported = BTreeSet::new();
        for import in &elf.imports {
            let names = found.names.values().filter_map(|(library, _)| library.name(&import.symbol));
            imported.extend(names.map(|name| name.function));
        }
        for (library, names) in found.names.into_values() {
            for name in names.values().filter(|name| !imported.contains(name.function)) {
                let (symbol, function) = (name.text.to_owned(), name.function.to_owned());
                let component = &mut self.inventory.components[binary.owner];
                let usage = component.use_of(binary.path, library, Evidence::Dlsym, None);
                let is_new = usage.calls.insert(Call { symbol, function, is_optional: false, record: None });
                self.keep(usize::from(is_new))?;
            }
        }
        Ok(())
    }
}
