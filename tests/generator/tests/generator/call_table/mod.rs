//! Every call on every version of a library gives right values or an error, as the reports and `audit` say.
//!
//! gcc builds each version of a random history. `CYBIND_TEST_SEED` picks another history.

mod history;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use test_support::{run, write};

use self::history::{Family, RELEASES};
use crate::skew::build;
use crate::tiny::Tiny;

const FAMILIES: usize = 14;
/// The release whose API the portable module has.
const BASE: usize = 2;

const PRELUDE: &str = "typedef enum { FINE, UNKNOWN, FAILED } status;\nint toy_version(void);\n";

const SPEC: &str = r#"
[status]
type = "status"
success = "FINE"
failure = "FAILED"

[function."*_{sum,choose,echo}"]
params.in = "in"
[function."*_get"]
params.out = "out"
[function."*_list"]
params.all = "out[count]"
[function."*_{tell,echo}"]
params.mode = "out"
[function."*_sum"]
params.total = "out"
[function."*_{run,choose,double}"]
params.number = "out"
"#;

const PROGRAM: &str = r#"
#![allow(unused)]
fn show(call: &str, result: toy::Result<bool>) {
    let outcome = match &result {
        Ok(true) => "right",
        Ok(false) => "wrong",
        Err(toy::Error::Load(_)) => "refused",
        Err(_) => "failed",
    };
    println!("{call} {outcome}");
}
fn main() {
    let arguments: Vec<usize> = std::env::args().skip(1).map(|number| number.parse().unwrap()).collect();
    unsafe { CALLERS[arguments[0]](arguments[1]) }
}
"#;

/// A project with one library. The callers are the releases' modules and then the portable one.
struct Project {
    tiny: Tiny,
    families: Vec<Family>,
    program: PathBuf,
    /// Whether the loader can tell each release from all others.
    tells_releases: bool,
}

/// How the calls of one function ended: those that pass only what the library has, and the others.
#[derive(Debug, Default)]
struct Outcomes {
    known: BTreeSet<String>,
    others: BTreeSet<String>,
}

impl Project {
    fn new(name: &str, seed: u64, library_keys: &str) -> Self {
        let seed =
            std::env::var("CYBIND_TEST_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap() * 3) + seed;
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        let families = Vec::from_iter(
            (b'a'..).take(FAMILIES).map(|letter| Family::random(format!("k{}", letter as char), &mut runner)),
        );
        let tiny = Tiny::empty(name);
        let mut project = format!(
            "format = 2\nportable = '1.{BASE}'\nstandard_headers = 'built-in'\n[crate]\nname = 'toy'\nversion = '0.1.0'\ndescription = 'Toy'\n\
             product = 'Toy'\nfeature_prefix = 'v'\n"
        );
        let (mut program, mut callers) = (PROGRAM.to_owned(), String::new());
        for release in 0..RELEASES {
            let folder = tiny.path(&format!("v1.{release}"));
            let (header, code): (String, String) =
                families.iter().map(|family| family.c_code(release)).unzip();
            write(folder.join("toy.h"), format!("#define TOY_VERSION {}\n{PRELUDE}{header}", 100 + release));
            let code = format!(
                "#include <string.h>\n#include \"toy.h\"\nint toy_version(void) {{ return TOY_VERSION; }}\n{code}"
            );
            write(folder.join("toy.c"), code);
            run(Command::new("gcc")
                .args(["-shared", "-fPIC", "-o", "libtoy.so.1", "toy.c"])
                .current_dir(folder))
            .expect(0);
            project += &format!("[release.'1.{release}']\ninclude = 'v1.{release}'\n");
        }
        for caller in 0..=RELEASES {
            let (module, own) =
                if caller == RELEASES { (String::new(), BASE) } else { (format!("v1_{caller}::"), caller) };
            let calls = String::from_iter(families.iter().map(|family| family.rust_code(own)));
            program += &format!(
                "unsafe fn caller_{caller}(loaded: usize) {{ use toy::{module}forest as api; unsafe {{\n{calls}}} }}\n"
            );
            callers += &format!("caller_{caller}, ");
        }
        program += &format!("const CALLERS: &[unsafe fn(usize)] = &[{callers}];\n");
        tiny.write("specs/project.toml", project);
        let library =
            "format = 2\n[library]\ntitle = 'Toy'\nheaders = ['toy.h']\nfile = [{ linux = 'libtoy.so.1' }]";
        tiny.write("specs/forest.toml", format!("{library}\n{library_keys}\n{SPEC}"));
        tiny.run(&["regenerate"]).expect(0);
        let features = String::from_iter((0..RELEASES).map(|release| format!("'v1-{release}', ")))
            + "'portable', 'forest'";
        let program = build(&tiny.root, name, "toy", &features, &program);
        Self { tiny, families, program, tells_releases: !library_keys.contains("builds") }
    }

    /// By function. No call may give a wrong value.
    fn call(&self, caller: usize, loaded: usize) -> BTreeMap<String, Outcomes> {
        let mut command = Command::new(&self.program);
        command.args([caller, loaded].map(|number| number.to_string()));
        let output =
            run(command.env("CYBIND_FOREST_PATH", self.tiny.path(&format!("v1.{loaded}/libtoy.so.1"))))
                .expect(0)
                .stdout;
        let mut functions: BTreeMap<String, Outcomes> = BTreeMap::new();
        for line in output.lines() {
            let [function, case, outcome] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            assert!(
                outcome != "wrong" && (case, outcome) != ("known", "failed"),
                "{line}: caller {caller} on 1.{loaded}\n{}",
                self.headers(function)
            );
            let outcomes = functions.entry(function.to_owned()).or_default();
            // Where 1.0 and 1.1 look alike, a field of only one of them may be refused on both.
            let may_be_disputed = !self.tells_releases && loaded < 2 && function.ends_with("_sum");
            if case == "known" && !may_be_disputed { &mut outcomes.known } else { &mut outcomes.others }
                .insert(outcome.to_owned());
        }
        functions
    }

    fn family(&self, function: &str) -> &Family {
        &self.families[usize::from(function.as_bytes()[1] - b'a')]
    }

    fn headers(&self, function: &str) -> String {
        String::from_iter((0..RELEASES).map(|release| {
            let header = self.family(function).c_code(release).0;
            format!("1.{release}: {}\n", Vec::from_iter(header.lines().take(2)).join(" "))
        }))
    }

    fn json(&self, arguments: &[&str]) -> Vec<Value> {
        let output = self.tiny.run(&[arguments, &["--format", "json"]].concat()).expect(0).stdout;
        serde_json::from_str::<Value>(&output).unwrap()["findings"].as_array().unwrap().clone()
    }

    /// Holds `diff` and the matrix against one release's calls. Gives the numbers of findings that are translated, and of functions in those that are refused.
    fn check_release(&self, own: usize, loaded: usize) -> [usize; 2] {
        let sides = [own.min(loaded), own.max(loaded)].map(|release| format!("1.{release}"));
        let findings = self.json(&["diff", &sides[0], &sides[1]]);
        let matrix = self.tiny.read("generated/reports/matrix-forest.md");
        let row = matrix.lines().find(|line| line.starts_with(&format!("| **1.{own}**"))).unwrap();
        let cell = row.split('|').nth(2 + loaded).unwrap();
        assert!(!cell.contains("unguarded"), "{row}");
        let (calls, direction) = (self.call(own, loaded), if own < loaded { "old_code" } else { "new_code" });
        let is_refused = |function: &str| calls.get(function).is_some_and(|it| it.known.contains("refused"));
        let (mut adapted, mut said_refused) = (0, BTreeSet::new());
        for finding in &findings {
            let functions = Vec::from_iter(
                finding["functions"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()),
            );
            let context =
                || format!("1.{own} on 1.{loaded}: {finding:#}\n{calls:?}\n{}", self.headers(functions[0]));
            match finding["bindings"][direction].as_str() {
                Some("translate") => {
                    assert!(!functions.iter().any(|function| is_refused(function)), "{}", context());
                    adapted += 1;
                }
                Some("refuse") => {
                    let refuses =
                        |function: &&str| is_refused(function) || calls[*function].others.contains("refused");
                    assert!(functions.iter().any(refuses), "{}", context());
                    said_refused.extend(functions);
                }
                _ => {}
            }
        }
        for (function, outcomes) in &calls {
            let context = format!(
                "{function} of 1.{own} on 1.{loaded}: {cell}, {outcomes:?}\n{}",
                self.headers(function)
            );
            if !self.family(function).declares(function, loaded) {
                assert!(is_refused(function), "{context}");
            } else if is_refused(function) {
                // A refusal for the sake of a third release shows only in the matrix.
                assert!(
                    cell.contains("refuse") && (said_refused.contains(&**function) || !self.tells_releases),
                    "{context}"
                );
            }
        }
        [adapted, said_refused.len()]
    }

    fn check_portable(&self, loaded: usize) {
        let report = self.tiny.read("generated/reports/portable.md");
        for (function, outcomes) in self.call(RELEASES, loaded) {
            let is_listed = |line: &&str| {
                let cells = Vec::from_iter(line.split('|').map(str::trim));
                let [_, name, releases, what, ..] = cells[..] else { return false };
                let (first, last) = releases.split_once(" to ").unwrap_or((releases, releases));
                name == format!("`{function}`")
                    && what.starts_with("Refused")
                    && (first..=last).contains(&&*format!("1.{loaded}"))
            };
            let is_refused = report.lines().any(|line| is_listed(&line))
                || !self.family(&function).declares(&function, loaded);
            let expected = if is_refused { "refused" } else { "right" };
            assert!(
                outcomes.known.iter().all(|outcome| outcome == expected),
                "{function} on 1.{loaded}: {outcomes:?}\n{}",
                self.headers(&function)
            );
        }
    }

    /// `audit` finds no harm in the program, and what it calls translated works for a caller of that revision.
    fn check_audit(&self, loaded: usize) -> usize {
        let findings =
            self.json(&["audit", self.program.to_str().unwrap(), "--against", &format!("1.{loaded}")]);
        let calls = Vec::from_iter((0..=RELEASES).map(|caller| self.call(caller, loaded)));
        let breaks = Vec::from_iter(findings.iter().filter(|finding| finding["id"] != "symbol-missing"));
        for finding in &breaks {
            assert_eq!(finding["status"], "handled", "{finding:#}");
            for function in finding["functions"].as_array().unwrap().iter().map(|name| name.as_str().unwrap())
            {
                let mut outcomes = calls.iter().filter_map(|calls| calls.get(function));
                let is_seen = match finding["handling"].as_str().unwrap() {
                    "translate" => {
                        outcomes.any(|it| it.known.contains("right") || it.others.contains("right"))
                    }
                    _ => outcomes.any(|it| it.known.contains("refused") || it.others.contains("refused")),
                };
                assert!(is_seen, "{function} on 1.{loaded}: {finding:#}");
            }
        }
        breaks.len()
    }

    fn check(&self) {
        let (mut adapted, mut refused, mut audited) = (0, 0, 0);
        for loaded in 0..RELEASES {
            for own in 0..RELEASES {
                let counts = self.check_release(own, loaded);
                (adapted, refused) = (adapted + counts[0], refused + counts[1]);
            }
            self.check_portable(loaded);
            audited += self.check_audit(loaded);
        }
        println!("{adapted} functions adapted, {refused} refused, {audited} findings of audit");
        assert!(adapted > 20 && refused > 5 && audited > 5, "the history is too dull to show anything");
    }
}

const VERSION: &str = "version = { function = 'toy_version', constant = 'TOY_VERSION', scale = [100, 1] }";

#[test]
#[ignore = "is slow"]
fn a_stable_library_does_what_is_reported() {
    Project::new("stable-history", 0, VERSION).check();
}

#[test]
fn a_per_release_library_does_what_is_reported() {
    Project::new("per-release-history", 1, &format!("{VERSION}\nabi = 'per-release'")).check();
}

/// Nothing tells 1.0 from 1.1, so what those two dispute is refused on both.
#[test]
#[ignore = "is slow"]
fn a_library_of_builds_does_what_is_reported() {
    let exception = |minor: usize| {
        format!("{{ releases = ['1.{minor}'], linux = {{ since = '10{minor}', until = '10{minor}' }} }}, ")
    };
    let builds = format!(
        "builds = {{ function = 'toy_version', exception = [{}] }}",
        String::from_iter((2..RELEASES).map(exception))
    );
    Project::new("builds-history", 2, &builds).check();
}
