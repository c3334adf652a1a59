//! One run of libclang over a library's headers, for one target.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::clang::{Cursor, Diagnostic, Form, Libclang, MemoryFiles, Unit};
use super::expansions::{Expansions, Probes};
use super::files::{Files, Place, RealPaths};
use super::request::{Request, STAND_INS};
use super::standard::{self, Dialect, System};
use super::worker::Budget;
use super::{limits, ownership};
use crate::base::error::{Error, Result};
use crate::base::files::decode_text;

const HELP_TO_PARSE: &str = "a header must be C, with each header that it needs listed before it in the spec's \
                             `headers`, and each macro that it needs in `defines`. `stand_ins` can replace a header";
/// The built-in header that holds one set of `standard::KEYWORDS`, or nothing.
const KEYWORDS_FILE: &str = "keywords";

/// How to read the headers this time.
pub struct Pass<'a> {
    pub dialect: Dialect,
    /// One more macro to define.
    pub variant: Option<&'a str>,
    /// The names to expand after the headers.
    pub macros: &'a [&'a str],
}

/// The result of a run that found no error.
pub struct Source {
    pub unit: Unit,
    pub files: Files,
    pub expansions: Expansions,
    /// An error for each reserved name that an `#if` took for 0. There is none with the system's headers,
    /// where the real compiler does the same.
    pub undefined_names: Vec<(String, Error)>,
    own: FxHashSet<u32>,
}

impl Source {
    pub fn read(
        libclang: &Libclang,
        request: &Request,
        pass: &Pass<'_>,
        real_paths: &RealPaths,
    ) -> Result<Self> {
        let mut invocation = Invocation::new(request, pass);
        let (mut keywords, mut failures) = (standard::KEYWORDS.into_iter(), Vec::new());
        loop {
            let unit = invocation.run(libclang)?;
            let folders = Vec::from_iter(request.folders().chain([Path::new(STAND_INS)]).map(Path::to_owned));
            let files =
                Files::of(&unit, &invocation.memory, &folders, &invocation.system_folders, real_paths)?;
            let includes = includes(&unit, &files);
            let is_in_probes = |each: &Diagnostic| invocation.probes.contain(files.place(each.location));
            let (in_probes, in_headers): (Vec<_>, Vec<_>) =
                unit.diagnostics().into_iter().partition(is_in_probes);
            if let Some(error) = in_headers.iter().find(|diagnostic| diagnostic.is_error) {
                if invocation.decode_utf16(&includes) {
                    continue;
                }
                let place = files.place(error.location);
                let progress = (place.file == 0, files.order(place));
                failures.push((Reverse(progress), invocation.explain(error, &includes, &files)));
                if let Some(keywords) = keywords.next().filter(|_| pass.dialect != Dialect::CPlusPlus) {
                    invocation.memory.insert(standard::built_in_path(KEYWORDS_FILE), keywords.into());
                    continue;
                }
                // The run that got furthest shows the fault that no keyword mends.
                failures.sort_by(|(one, _), (other, _)| one.cmp(other));
                return Err(failures.swap_remove(0).1.lasting());
            }
            let edges = Vec::from_iter(
                includes
                    .iter()
                    .filter_map(|include| Some((include.place.file, files.find(include.path.as_deref()?)?))),
            );
            return Ok(Self {
                own: ownership::own_files(&files, &edges, request),
                expansions: invocation.probes.answers(&unit, &in_probes),
                undefined_names: undefined_names(&in_headers, request, &files),
                files,
                unit,
            });
        }
    }

    pub fn place(&self, cursor: Cursor<'_>) -> Place {
        self.files.place(cursor.location())
    }

    pub fn is_foreign(&self, place: Place) -> bool {
        !self.own.contains(&place.file)
    }
}

/// An `#include` that was obeyed, even if a guard then skipped its file.
struct Include {
    place: Place,
    written: String,
    /// `None` if it was not found.
    path: Option<PathBuf>,
}

fn includes(unit: &Unit, files: &Files) -> Vec<Include> {
    let directives = unit.top_level().into_iter().filter(|cursor| cursor.form() == Form::Include);
    let include = |directive: Cursor<'_>| Include {
        place: files.place(directive.location()),
        written: directive.name(),
        path: directive.included_file().map(|file| unit.path(file)),
    };
    directives.map(include).collect()
}

fn undefined_names(diagnostics: &[Diagnostic], request: &Request, files: &Files) -> Vec<(String, Error)> {
    let report = |diagnostic: &Diagnostic| {
        let name = diagnostic.undefined_name()?;
        let is_listed = request.undefined.iter().any(|listed| listed == name);
        (request.system.is_none() && !is_listed && standard::is_reserved_for_system(name)).then(|| {
            let message =
                format!("`#if` takes `{name}` for 0, but a real compiler or C library may define it");
            let help = format!(
                "if none does, add it to `undefined` under `[library]` in the spec. Else add \
                 `\"{name}=VALUE\"` to `defines`, or set `standard_headers = \"system\"` in project.toml"
            );
            (name.to_owned(), files.error(files.place(diagnostic.location), message).help(help))
        })
    };
    diagnostics.iter().filter_map(report).collect()
}

/// What libclang is given.
struct Invocation<'a> {
    request: &'a Request,
    system: Option<&'a System>,
    system_folders: Vec<PathBuf>,
    arguments: Vec<OsString>,
    memory: MemoryFiles,
    main: PathBuf,
    probes: Probes<'a>,
}

impl<'a> Invocation<'a> {
    fn new(request: &'a Request, pass: &Pass<'a>) -> Self {
        // The system's compiler has no Microsoft headers, so Windows always gets the built-in ones.
        let system = request.system.as_ref().filter(|_| pass.dialect != Dialect::Windows);
        let standard::Setting { mut memory, arguments, system_folders, predefined } =
            standard::setting(pass.dialect, system, request);
        let define = |define: &str| {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            format!("#define {name} {}\n", value.replace('\n', " "))
        };
        let defines = standard::built_in_path("defines");
        let lines = request.defines.iter().map(String::as_str).chain(pass.variant).map(define);
        memory.insert(defines.clone(), lines.collect::<String>().into());

        let keywords = standard::built_in_path(KEYWORDS_FILE);
        memory.insert(keywords.clone(), "\n".into());

        let mut text = String::new();
        for path in [&predefined, &keywords, &defines] {
            text += &format!("#include \"{}\"\n", path.display());
        }
        for header in request.headers.iter().chain(request.stand_ins.keys()) {
            text += &format!("#include \"{header}\"\n");
        }
        let probes = Probes::append(&mut text, pass.macros);
        // The main file lies beside the headers, so that they win over standard headers of the same name.
        let main = request.folders().next().unwrap_or(Path::new("")).join("headers of the spec.c");
        memory.insert(main.clone(), text.into());
        Self { request, system, system_folders, arguments, memory, main, probes }
    }

    fn run(&self, libclang: &Libclang) -> Result<Unit> {
        let _budget = Budget::start(self.request.subject());
        libclang.parse(&self.main, &self.arguments, &self.memory)
    }

    /// libclang refuses UTF-16, so it gets such files as UTF-8. Returns whether any further file was
    /// converted.
    fn decode_utf16(&mut self, includes: &[Include]) -> bool {
        let before = self.memory.len();
        for path in includes.iter().filter_map(|include| include.path.as_ref()) {
            let mut mark = [0; 2];
            if !self.memory.contains_key(path)
                && path.is_file()
                && File::open(path).and_then(|mut file| file.read_exact(&mut mark)).is_ok()
                && matches!(mark, [0xFF, 0xFE] | [0xFE, 0xFF])
                && limits::check_file_size(path).is_ok()
                && let Ok(bytes) = fs::read(path)
            {
                self.memory.insert(path.clone(), decode_text(&bytes).into());
            }
        }
        self.memory.len() > before
    }

    fn explain(&self, error: &Diagnostic, includes: &[Include], files: &Files) -> Error {
        let mut place = files.place(error.location);
        let is_here =
            |include: &&Include| (include.place.file, include.place.line) == (place.file, place.line);
        if let Some(missing) = includes.iter().filter(is_here).find(|include| include.path.is_none()) {
            let first = match self.system {
                Some(_) => "install the package that has it",
                None => "add the `[[library.package]]` that has it to the spec",
            };
            let help = format!("{first}, name its library in `uses`, or replace it with one of `stand_ins`");
            return files.error(place, format!("cannot find <{}>", missing.written)).help(help);
        }
        // libclang notices an unclosed bracket or comment only after the header's end, so the error is moved
        // to its last line.
        if place.file == 0
            && let Some(last) =
                includes.iter().rfind(|include| self.request.headers.contains(&include.written))
            && let Some(file) = last.path.as_deref().and_then(|path| files.find(path))
        {
            place = Place { file, line: files.text(file).trim_end().lines().count() as u32, offset: 0 };
        }
        files.error(place, format!("the header does not parse: {}", error.message)).help(HELP_TO_PARSE)
    }
}
