//! Releases of each library: their snapshots, and what gcc says of their real headers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::specs::{self, SPECS, Spec};
use crate::{repository, run, wheels, write};

/// A compiler, and how to start what it builds.
#[derive(Clone, Copy)]
pub struct Gcc {
    pub command: &'static str,
    pub flags: &'static [&'static str],
    pub run: fn(&Path) -> Command,
}

impl Gcc {
    pub const HOST: Self = Self { command: "gcc", flags: &[], run: |program| Command::new(program) };
}

pub struct Library {
    pub release: &'static str,
    pub name: &'static str,
    pub spec: &'static Spec,
    /// Where its headers are looked for.
    includes: Vec<PathBuf>,
    pub items: Vec<Value>,
}

impl Library {
    pub fn releases(spec: &'static Spec, releases: &[&'static str]) -> Vec<Self> {
        let library = |(&release, includes)| {
            let items = specs::items(&repository().join("generated"), &spec.name, release).unwrap();
            Self { release, name: &spec.name, spec, includes, items }
        };
        releases.iter().zip(wheels::headers(&spec.name, releases)).map(library).collect()
    }

    /// The name and the details of each item of one kind.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.items.iter().filter_map(move |item| Some((item["name"].as_str()?, item.get(kind)?)))
    }

    /// The functions that the crate must have: all but those that the spec skips or that no library exports.
    pub fn bound_functions(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.of_kind("function").filter(|(name, function)| {
            !self.spec.skips("function", name, self.release)
                && !self.spec.lacks_symbol(function["symbol"].as_str().unwrap())
        })
    }

    /// Its module in the crate.
    pub fn module(&self) -> String {
        let (name, version) = (self.name, self.release.replace('.', "_"));
        if self.spec.has_own_series() { format!("{name}::v{version}") } else { format!("v{version}::{name}") }
    }

    /// Runs gcc on the library's headers followed by `code`, and returns what it prints.
    pub fn gcc(&self, code: &str, flags: &[&str]) -> String {
        self.gcc_on(Gcc::HOST, self.spec, code, flags)
    }

    /// The same with any gcc, and the headers of `spec`, which is its own or one that it uses.
    pub fn gcc_on(&self, gcc: Gcc, spec: &Spec, code: &str, flags: &[&str]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let (mut gcc, own_flags) = (Command::new(gcc.command), gcc.flags);
        gcc.args(own_flags).args(["-std=gnu11", "-w", "-ftrack-macro-expansion=0", "-I"]).arg(folder.path());
        let mut headers: Vec<&str> = spec.list("headers");
        // Stand-ins give what C or the wheels lack. A test of the generator compares the half types with C++'s.
        let tables =
            spec.used().into_iter().chain([spec]).filter_map(|spec| spec.key("stand_ins")?.as_table());
        for (header, template) in tables.flatten() {
            let template = repository().join("templates").join(template.as_str().unwrap());
            write(folder.path().join(header), format!("#pragma once\n#include {template:?}\n"));
            headers.push(header);
        }
        // Some releases' headers were only ever compiled as C++.
        for name in ["stddef", "stdint"] {
            write(folder.path().join(format!("c{name}")), format!("#include <{name}.h>\n"));
        }
        if self.name == "cusparselt" {
            gcc.args(["-include", "stdalign.h", "-include", "stdbool.h"]);
        }
        gcc.args(self.includes.iter().flat_map(|include| [Path::new("-I"), include]));
        gcc.args(spec.list("defines").into_iter().flat_map(|define| ["-D", define]));
        let includes = String::from_iter(headers.iter().map(|header| format!("#include <{header}>\n")));
        write(folder.path().join("probe.c"), includes + code);
        run(gcc.arg(folder.path().join("probe.c")).args(flags)).expect(0).stdout
    }

    /// The name of each header that it reaches, by its path, but for the system's and other libraries'.
    pub fn own_headers(&self) -> BTreeMap<String, String> {
        let reached = |spec: &Spec| {
            let paths = self.gcc_on(Gcc::HOST, spec, "", &["-M"]);
            let named = paths.split_whitespace().filter_map(|path| {
                let name =
                    self.includes.iter().find_map(|include| Path::new(path).strip_prefix(include).ok())?;
                Some((path.to_owned(), name.to_str()?.to_owned()))
            });
            BTreeMap::from_iter(named)
        };
        let others = SPECS.iter().filter(|other| other.name != self.name);
        let mut foreign =
            BTreeSet::from_iter(others.flat_map(|other| other.list("headers")).map(str::to_owned));
        foreign.extend(
            self.spec.list("uses").into_iter().flat_map(|used| reached(specs::spec(used)).into_values()),
        );
        let mut own = reached(self.spec);
        // One that uses others may reach more of their wheels than they do.
        let is_in_own_wheel =
            |path: &str| self.spec.used().is_empty() || Path::new(path).starts_with(&self.includes[0]);
        own.retain(|path, name| !foreign.contains(name) && is_in_own_wheel(path));
        own
    }

    /// The header of each `extern` function, by its symbol.
    pub fn declared_functions(&self) -> BTreeMap<String, String> {
        self.declared_with(&[])
    }

    /// The symbols that the headers declare only under the spec's `legacy` macro.
    pub fn legacy_functions(&self) -> BTreeSet<String> {
        let Some(define) = self.spec.key("older_symbols_macro") else { return BTreeSet::new() };
        let (plain, all) = (self.declared_functions(), self.declared_with(&["-D", define.as_str().unwrap()]));
        all.into_keys().filter(|symbol| !plain.contains_key(symbol)).collect()
    }

    /// The header's wrong value of a constant that the spec corrects, and the right one.
    pub fn correction(&self, constant: &str) -> Option<(i64, i64)> {
        let corrected = self.spec.table.get("constant")?.get(constant)?.get("corrected")?;
        Some((corrected["from"].as_integer()?, corrected["to"].as_integer()?))
    }

    /// The same as `declared_functions`, with further flags for gcc.
    pub fn declared_with(&self, flags: &[&str]) -> BTreeMap<String, String> {
        let (list, own) = (tempfile::NamedTempFile::new().unwrap(), self.own_headers());
        self.gcc("", &[&["-fsyntax-only", "-aux-info", list.path().to_str().unwrap()], flags].concat());
        // Lines read `/* include/cuda.h:12:NC */ extern CUresult cuInit (unsigned int);`.
        let read = |line: &str| {
            let (place, prototype) = line.strip_prefix("/* ")?.split_once(" */ extern ")?;
            let symbol = prototype.split_once(" (")?.0.rsplit([' ', '*']).next()?;
            Some((symbol.to_owned(), own.get(place.rsplitn(3, ':').last()?)?.clone()))
        };
        fs::read_to_string(list).unwrap().lines().filter_map(read).collect()
    }

    /// The macros that the library's headers leave defined, but for the reserved names that suit a compiler.
    pub fn own_macros(&self) -> BTreeSet<String> {
        let (mut macros, mut is_own, own) = (BTreeSet::new(), false, self.own_headers());
        for line in self.gcc("", &["-E", "-dN"]).lines() {
            match line.split_once(' ') {
                Some(("#", marker)) => {
                    is_own = marker.split('"').nth(1).is_some_and(|path| own.contains_key(path))
                }
                Some(("#define", name)) if is_own && !name.starts_with("__") => {
                    _ = macros.insert(name.to_owned())
                }
                Some(("#undef", name)) => _ = macros.remove(name),
                _ => {}
            }
        }
        // A small header may have only its guard.
        assert!(!macros.is_empty() || self.items.len() < 100, "gcc lists no macro of {self}");
        macros
    }
}

impl Display for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.release)
    }
}
