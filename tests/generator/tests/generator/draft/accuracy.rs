//! Takes entries out of the real specs, and scores what `draft` makes of their functions.

use std::collections::{BTreeMap, BTreeSet};

use test_support::specs::{SPECS, items, numbers, spec};
use test_support::{copy_tree, repository};
use toml::{Table, Value};

use crate::tiny::Tiny;

/// The release that is drafted. The figures are about it, so it does not follow the newest.
const RELEASE: &str = "13.5";

#[derive(Debug, Default, Clone, Copy)]
struct Score {
    /// Entries that gave roles or a handwritten wrapper. Without any other, a function keeps its wrapper.
    entries: usize,
    /// Those for which every role is drafted as it was.
    restored: usize,
    roles: usize,
    wrong: usize,
}

impl Score {
    fn plus(self, other: &Self) -> Self {
        Self {
            entries: self.entries + other.entries,
            restored: self.restored + other.restored,
            roles: self.roles + other.roles,
            wrong: self.wrong + other.wrong,
        }
    }
}

/// The functions of `RELEASE` that no release before `first` has. `None` if the library is in no toolkit.
fn added_since(library: &str, first: &str) -> Option<BTreeSet<String>> {
    let generated = repository().join("generated");
    let functions = |version: &str| {
        let functions =
            items(&generated, library, version)?.into_iter().filter(|item| item["function"].is_object());
        Some(BTreeSet::from_iter(functions.map(|item| item["name"].as_str().unwrap().to_owned())))
    };
    let mut added = functions(RELEASE)?;
    // Functions hardly ever come back, so the last release before `first` stands for all.
    let before = spec(library).releases.iter().rfind(|release| numbers(release) < numbers(first));
    for name in before.and_then(|release| functions(release)).into_iter().flatten() {
        added.remove(&name);
    }
    Some(added)
}

/// Tables are cut out of the text, because the order of the rules matters.
fn without(spec: &str, functions: &BTreeSet<String>) -> String {
    let mut is_cut = false;
    let kept = spec.split_inclusive('\n').filter(|line| {
        if line.starts_with('[') {
            let name = line
                .trim_start_matches('[')
                .strip_prefix("function.")
                .and_then(|it| it.split([']', '.']).next());
            is_cut = name.is_some_and(|name| functions.contains(name));
        }
        !is_cut
    });
    kept.collect()
}

/// The table of `function` that covers `RELEASE`.
fn entry<'a>(spec: &'a Table, function: &str) -> Option<&'a Value> {
    let covers = |entry: &&Value| {
        let bound = |key: &str| entry.get(key).map(|bound| numbers(bound.as_str().unwrap()));
        bound("since").is_none_or(|it| it <= numbers(RELEASE))
            && bound("until").is_none_or(|it| it >= numbers(RELEASE))
    };
    match spec.get("function")?.get(function)? {
        Value::Array(entries) => entries.iter().find(covers),
        entry => Some(entry),
    }
}

fn score(function: &str, reference: &Value, drafted: Option<&Value>, is_open: bool) -> Score {
    let roles = |entry: Option<&Value>| {
        entry.and_then(|it| it.get("params")?.as_table().cloned()).unwrap_or_default()
    };
    let (expected, drafted) = (roles(Some(reference)), roles(drafted));
    if expected.is_empty() {
        // There is no role to compare with, and a handwritten wrapper cannot be restored.
        let entries = usize::from(reference.get("handwritten").or(reference.get("types")).is_some());
        return Score { entries, ..Score::default() };
    }
    let role_of = |param: &str| {
        expected
            .get(param)
            .or_else(|| expected.iter().find(|(key, _)| fast_glob::glob_match(key, param)).map(|it| it.1))
    };
    let wrong = Vec::from_iter(drafted.iter().filter(|(param, role)| role_of(param) != Some(role)));
    for (param, role) in &wrong {
        println!("wrong: {param} of {function} is {role}, not {:?}", role_of(param).and_then(Value::as_str));
    }
    let is_whole =
        !is_open && expected.keys().all(|key| drafted.keys().any(|it| fast_glob::glob_match(key, it)));
    if !is_whole {
        println!("not whole: {function}");
    }
    Score {
        entries: 1,
        restored: usize::from(is_whole && wrong.is_empty()),
        roles: drafted.len(),
        wrong: wrong.len(),
    }
}

/// Each library's score, without the entries of the functions that `first` and later releases added.
fn scores(first: &str, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, Score> {
    let project = Tiny::empty("project");
    copy_tree(&repository().join("specs"), &project.path("specs"));
    copy_tree(&repository().join("generated/abi"), &project.path("generated/abi"));
    let mut removed = BTreeMap::new();
    for library in SPECS.iter().map(|spec| spec.name.clone()) {
        let Some(added) = is_wanted(&library).then(|| added_since(&library, first)).flatten() else {
            continue;
        };
        let path = format!("specs/{library}.toml");
        let spec = project.read(&path);
        project.write(&path, without(&spec, &added));
        removed.insert(library, (spec.parse::<Table>().unwrap(), added));
    }
    let libraries = Vec::from_iter(removed.keys().cloned()).join(",");
    let text = project.run(&["draft", "--ctk", RELEASE, "--library", &libraries]).expect(0).stdout;
    let drafts: Table = text.parse().unwrap();
    let is_open = |function: &str| {
        text.split("\n\n")
            .any(|block| block.contains(&format!("[function.{function}]")) && block.contains(" = ?"))
    };
    let total = |(spec, added): &(Table, BTreeSet<String>)| {
        let scores =
            added.iter().filter_map(|it| Some(score(it, entry(spec, it)?, entry(&drafts, it), is_open(it))));
        scores.fold(Score::default(), |total, score| total.plus(&score))
    };
    removed.iter().map(|(library, removed)| (library.clone(), total(removed))).collect()
}

#[test]
#[ignore = "is slow"]
fn it_restores_the_entries_of_three_releases() {
    let scores = scores("13.3", |_| true);
    let all = scores.values().fold(Score::default(), Score::plus);
    println!("{scores:?}\nall: {all:?}");
    assert!(all.entries >= 40 && all.restored * 100 >= all.entries * 80, "{all:?}");
    assert!(all.wrong * 100 <= all.roles * 2, "{all:?}");
}

#[test]
#[ignore = "is slow"]
fn it_drafts_years_of_nvml() {
    let score = scores("12.0", |library| library == "nvml")["nvml"];
    println!("since 12.0: {score:?}");
    assert!(score.restored >= 91 && score.wrong <= 4, "{score:?}");
}
