//! Each library of each release: its snapshot, and what gcc says of its real headers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use test_support::{repository, run, toolkit, tree};

pub struct Library {
    pub release: String,
    pub name: String,
    pub headers: Vec<String>,
    spec: toml::Table,
    pub toolkit: PathBuf,
    pub items: Vec<Value>,
}

pub static LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let mut libraries: Vec<Library> = Vec::new();
    for (file, snapshot) in tree(&repository().join("generated/abi")) {
        let release = file.file_stem().unwrap().to_str().unwrap();
        let toolkit = toolkit(release);
        for line in String::from_utf8(snapshot).unwrap().lines().skip(1) {
            let line: Value = serde_json::from_str(line).unwrap();
            match line["library"].as_str() {
                Some(name) => libraries.push(Library {
                    release: release.to_owned(),
                    name: name.to_owned(),
                    headers: spec_of(name)["library"]["headers"].clone().try_into().unwrap(),
                    spec: spec_of(name),
                    toolkit: toolkit.clone(),
                    items: Vec::new(),
                }),
                None => libraries.last_mut().unwrap().items.push(line),
            }
        }
    }
    libraries
});

fn spec_of(library: &str) -> toml::Table {
    fs::read_to_string(repository().join(format!("specs/{library}.toml"))).unwrap().parse().unwrap()
}

impl Library {
    /// The name and the details of each item of one kind.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.items.iter().filter_map(move |item| Some((item["name"].as_str()?, item.get(kind)?)))
    }

    /// Runs gcc on the library's headers followed by `code`, and returns what it prints.
    pub fn gcc(&self, code: &str, flags: &[&str]) -> String {
        let includes: String = self.headers.iter().map(|header| format!("#include <{header}>\n")).collect();
        let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        fs::write(&source, includes + code).unwrap();
        let mut gcc = Command::new("gcc");
        gcc.args(["-std=gnu11", "-w", "-ftrack-macro-expansion=0", "-I"]).arg(self.toolkit.join("include"));
        // C has no half types. A test of the generator compares these with the C++ classes.
        for stand_in in ["cuda_fp16.h", "cuda_bf16.h"] {
            gcc.arg("-include").arg(repository().join("templates/include").join(stand_in));
        }
        run(gcc.arg(source.path()).args(flags)).expect(0).stdout
    }

    /// The header's name, unless it is the system's, or the driver's seen from another library.
    fn own_header<'p>(&self, path: &'p str) -> Option<&'p str> {
        let header = Path::new(path).strip_prefix(self.toolkit.join("include")).ok()?.to_str()?;
        (header != "cuda.h" || self.name == "driver").then_some(header)
    }

    /// The header of each `extern` function, by its symbol.
    pub fn declared_functions(&self) -> BTreeMap<String, String> {
        self.declared_with(&[])
    }

    /// The symbols that the headers declare only under the spec's `legacy` macro.
    pub fn legacy_functions(&self) -> BTreeSet<String> {
        let Some(define) = self.spec["library"].get("legacy") else { return BTreeSet::new() };
        let (plain, all) = (self.declared_functions(), self.declared_with(&["-D", define.as_str().unwrap()]));
        all.into_keys().filter(|symbol| !plain.contains_key(symbol)).collect()
    }

    /// The header's wrong value of a constant that the spec corrects, and the right one.
    pub fn correction(&self, constant: &str) -> Option<(i64, i64)> {
        let corrected = self.spec.get("constant")?.get(constant)?.get("corrected")?;
        Some((corrected["from"].as_integer()?, corrected["to"].as_integer()?))
    }

    fn declared_with(&self, flags: &[&str]) -> BTreeMap<String, String> {
        let list = tempfile::NamedTempFile::new().unwrap();
        self.gcc("", &[&["-fsyntax-only", "-aux-info", list.path().to_str().unwrap()], flags].concat());
        // Lines read `/* include/cuda.h:12:NC */ extern CUresult cuInit (unsigned int);`.
        let read = |line: &str| {
            let (place, prototype) = line.strip_prefix("/* ")?.split_once(" */ extern ")?;
            let symbol = prototype.split_once(" (")?.0.rsplit([' ', '*']).next()?;
            Some((symbol.to_owned(), self.own_header(place.rsplitn(3, ':').last()?)?.to_owned()))
        };
        fs::read_to_string(list).unwrap().lines().filter_map(read).collect()
    }

    /// The macros that the library's headers leave defined, but for the reserved names that suit a compiler.
    pub fn own_macros(&self) -> BTreeSet<String> {
        let (mut macros, mut is_own) = (BTreeSet::new(), false);
        for line in self.gcc("", &["-E", "-dN"]).lines() {
            match line.split_once(' ') {
                Some(("#", marker)) => {
                    is_own = marker.split('"').nth(1).and_then(|path| self.own_header(path)).is_some()
                }
                Some(("#define", name)) if is_own && !name.starts_with("__") => {
                    _ = macros.insert(name.to_owned())
                }
                Some(("#undef", name)) => _ = macros.remove(name),
                _ => {}
            }
        }
        assert!(!macros.is_empty(), "gcc lists no macro of {self}");
        macros
    }
}

impl Display for Library {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.name, self.release)
    }
}
