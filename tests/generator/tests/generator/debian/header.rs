//! One header: its snapshot, and what gcc says of it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use test_support::{Run, run};

pub struct Header {
    /// As `#include` has it.
    pub name: String,
    pub library: String,
    pub path: PathBuf,
    pub items: Vec<Value>,
    /// Those of its package. The C library's and the kernel's are many libraries, so there only itself.
    own_files: BTreeSet<PathBuf>,
    scratch: TempDir,
}

impl Header {
    /// `line` has its package and its name.
    pub fn new(line: &str) -> Self {
        let (package, name) = line.split_once(' ').unwrap();
        let mut paths =
            ["/usr/include", "/usr/include/x86_64-linux-gnu"].map(|it| Path::new(it).join(name)).into_iter();
        let path = paths.find(|path| path.is_file()).unwrap_or_else(|| panic!("install {package}"));
        let files = run(Command::new("dpkg-query").args(["--listfiles", package])).expect(0).stdout;
        let is_one_library = !["libc6-dev", "linux-libc-dev"].contains(&package);
        let own_files =
            files.lines().map(PathBuf::from).filter(|file| is_one_library || *file == path).collect();
        let stem = name.trim_end_matches(".h").to_lowercase();
        let library = format!("c_{}", stem.replace(|letter: char| !letter.is_alphanumeric(), "_"));
        Self {
            name: name.to_owned(),
            library,
            path,
            items: Vec::new(),
            own_files,
            scratch: TempDir::new().unwrap(),
        }
    }

    /// The name and the details of each item of one kind.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&str, &Value)> {
        self.items.iter().filter_map(move |item| Some((item["name"].as_str()?, item.get(kind)?)))
    }

    /// The enumerators and the constants that are no structs, each with whether it is a string.
    pub fn constants(&self) -> Vec<(&str, bool)> {
        let own = self.items.iter().filter(|item| item.get("foreign").is_none());
        let enumerators = own.flat_map(|item| item["enum"]["enumerators"].as_array()).flatten();
        let plain = self.of_kind("constant").filter(|(_, it)| it["value"].get("members").is_none());
        let macros = plain.map(|(name, it)| (name, it["value"].get("text").is_some()));
        enumerators.map(|it| (it["name"].as_str().unwrap(), false)).chain(macros).collect()
    }

    fn gcc(&self, code: &str, flags: &[&str]) -> Run {
        fs::write(self.scratch.path().join("probe.c"), format!("#include <{}>\n{code}", self.name)).unwrap();
        let mut gcc = Command::new("gcc");
        gcc.args(["-w", "-ftrack-macro-expansion=0", "-fno-diagnostics-show-caret", "probe.c"]);
        run(gcc.args(flags).current_dir(&self.scratch))
    }

    /// Those of the C expressions `claims` that are false.
    pub fn denied(&self, claims: &[String]) -> Vec<String> {
        let check = |(number, claim): (usize, &String)| {
            format!("if (!({claim})) __builtin_printf(\"{number}\\n\");\n")
        };
        let checks: String = claims.iter().enumerate().map(check).collect();
        // The model has no `volatile` or `restrict`, which change no layout and no call.
        let flags = ["-o", "probe", "-Dvolatile=", "-Drestrict=", "-D__restrict=", "-D__restrict__="];
        let built = self.gcc(&format!("int main(void) {{\n{checks}}}\n"), &flags);
        if built.code != Some(0) {
            return vec![built.stderr];
        }
        let printed = run(&mut Command::new(self.scratch.path().join("probe"))).expect(0).stdout;
        printed
            .lines()
            .map(|number| format!("gcc denies {}", claims[number.parse::<usize>().unwrap()]))
            .collect()
    }

    /// The names that bind another symbol than in C, and the functions that only gcc sees.
    pub fn other_functions(&self) -> Vec<String> {
        let functions = Vec::from_iter(self.of_kind("function"));
        let addresses: String = functions.iter().map(|(name, _)| format!("{name},\n")).collect();
        let flags = ["-S", "-o", "-", "-aux-info", "functions"];
        let assembly =
            self.gcc(&format!("void *cybind_addresses[] = {{\n{addresses}}};\n"), &flags).expect(0).stdout;
        let table = assembly.split_once("cybind_addresses:").unwrap().1;
        let symbols = Vec::from_iter(table.lines().filter_map(|line| line.strip_prefix("\t.quad\t")));
        assert!(symbols.len() >= functions.len(), "{table}");
        let wrong =
            functions.iter().zip(symbols).filter(|((_, function), symbol)| function["symbol"] != *symbol);
        let mut faults =
            Vec::from_iter(wrong.map(|((name, _), symbol)| format!("{name} binds {symbol} in C")));

        let mut known = BTreeSet::from_iter(
            functions.iter().flat_map(|(name, it)| [*name, it["symbol"].as_str().unwrap()]),
        );
        known.extend(
            functions.iter().flat_map(|(_, it)| it["aliases"].as_array()).flatten().flat_map(Value::as_str),
        );
        known
            .extend(self.of_kind("unbound").filter(|(_, it)| it["what"] == "function").map(|(name, _)| name));
        // Lines read `/* /usr/include/poll.h:54:NC */ extern int poll (struct pollfd *, nfds_t, int);`.
        for line in fs::read_to_string(self.scratch.path().join("functions")).unwrap().lines() {
            let Some((place, prototype)) = line.split_once("C */ extern ") else { continue };
            let mut words = prototype.split([' ', '*', '(', ')', ';']);
            if self.is_own(place[3..].split(':').next().unwrap()) && !words.any(|word| known.contains(word)) {
                faults.push(format!("{prototype} is not bound"));
            }
        }
        faults
    }

    fn is_own(&self, file: &str) -> bool {
        self.own_files.contains(Path::new(file))
    }

    /// The macros that the snapshot lacks, and the numbers that it does not take for constants.
    pub fn missed_macros(&self) -> Vec<String> {
        let (mut macros, mut is_own) = (BTreeSet::new(), false);
        let listing = self.gcc("", &["-E", "-dN"]).expect(0).stdout;
        for line in listing.lines() {
            match line.split_once(' ') {
                Some(("#", marker)) => {
                    is_own = marker.split('"').nth(1).is_some_and(|file| self.is_own(file))
                }
                Some(("#define", name)) if is_own => _ = macros.insert(name),
                Some(("#undef", name)) => _ = macros.remove(name),
                _ => {}
            }
        }
        let constants = BTreeSet::from_iter(self.constants().into_iter().map(|(name, _)| name));
        let mut known = BTreeSet::from_iter(self.items.iter().filter_map(|item| item["name"].as_str()));
        known.extend(&constants);
        for (_, function) in self.of_kind("function") {
            known.extend(function["aliases"].as_array().into_iter().flatten().flat_map(Value::as_str));
            known.extend(function["symbol"].as_str());
        }
        let mut faults =
            Vec::from_iter(macros.difference(&known).map(|name| format!("{name} is not listed")));

        // Most of these are errors. An assertion fails only for a number of a type that Rust has.
        let unbound = self
            .of_kind("unbound")
            .filter(|(name, it)| it["what"] == "macro" && macros.contains(name) && !constants.contains(name));
        let probe = |(name, _): (&str, &Value)| {
            format!(
                "_Static_assert(!(__builtin_constant_p({name}) && sizeof({name}) <= 8 && \
                 (1 << __builtin_classify_type({name}) & 0x11E)), \"{name} is a constant\");\n"
            )
        };
        let errors = self
            .gcc(&format!("#undef __LINE__\n{}", String::from_iter(unbound.map(probe))), &["-fsyntax-only"])
            .stderr;
        let failed = errors.lines().filter_map(|line| line.split_once("static assertion failed: "));
        faults.extend(failed.map(|(_, message)| message.to_owned()));
        faults
    }
}
