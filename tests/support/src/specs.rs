//! Reads the repository's specs, lock and snapshots as their docs say, without the generator's code.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use crate::repository;

pub struct Spec {
    pub name: String,
    pub table: toml::Table,
    /// The releases that have a module, oldest first.
    pub releases: Vec<String>,
}

/// Every library, by name.
pub static SPECS: LazyLock<Vec<Spec>> = LazyLock::new(|| {
    let files = fs::read_dir(repository().join("specs")).unwrap().map(|file| file.unwrap().file_name());
    let mut names =
        Vec::from_iter(files.filter_map(|file| Some(file.to_str()?.strip_suffix(".toml")?.to_owned())));
    names.sort();
    names.into_iter().filter(|name| name != "project").map(Spec::read).collect()
});

pub fn spec(name: &str) -> &'static Spec {
    SPECS.iter().find(|spec| spec.name == name).unwrap_or_else(|| panic!("there is no spec of {name}"))
}

impl Spec {
    fn read(name: String) -> Self {
        let (heads, _) = snapshot(&repository().join("generated"), &name);
        let versions = heads.iter().map(|head| head["version"].as_str().unwrap().to_owned());
        // A version of three parts is a patch that has no module.
        let releases = versions.filter(|version| numbers(version).len() == 2).collect();
        Self { table: table(&format!("{name}.toml")), name, releases }
    }

    /// A key of `[library]`.
    pub fn key(&self, key: &str) -> Option<&toml::Value> {
        self.table["library"].get(key)
    }

    /// A key of `[library]` that holds strings.
    pub fn list(&self, key: &str) -> Vec<&str> {
        let values = self.key(key).and_then(toml::Value::as_array).into_iter().flatten();
        values.map(|value| value.as_str().unwrap()).collect()
    }

    /// The libraries that it uses, directly or not.
    pub fn used(&self) -> Vec<&'static Spec> {
        let direct = self.list("uses").into_iter().map(spec);
        direct.flat_map(|used| used.used().into_iter().chain([used])).collect()
    }

    pub fn has_own_series(&self) -> bool {
        self.key("series").is_some()
    }

    /// Whether a plain `fetch` gives its wheels.
    pub fn is_fetched_by_default(&self) -> bool {
        let packages = self.key("package").unwrap().as_array().unwrap();
        !self.has_own_series() && packages.iter().any(|package| package.get("on_request").is_none())
    }

    pub fn newest(&self) -> &str {
        self.releases.last().unwrap()
    }

    /// The features that switch on all that `release` declares.
    pub fn features(&self, release: &str) -> Vec<String> {
        let series = if self.has_own_series() { &self.name } else { "ctk" };
        let further =
            self.key("features").and_then(toml::Value::as_table).into_iter().flat_map(|it| it.keys());
        let own = [self.name.clone(), format!("{series}-{}", release.replace('.', "-"))];
        own.into_iter().chain(further.cloned()).collect()
    }

    /// The name of its file on Linux.
    pub fn soname(&self, release: &str) -> String {
        let mut files = self.key("file").unwrap().as_array().unwrap().iter();
        let name = files.find(|file| covers(file, release)).unwrap()["linux"].as_str().unwrap();
        name.replace("{major}", &numbers(release)[0].to_string())
    }

    /// The version of its first wheel, as the lock has it.
    pub fn wheel_version(&self, release: &str) -> String {
        let (wheels, major) = (&self.pins()[release]["wheels"], numbers(release)[0]);
        let packages = self.key("package").unwrap().as_array().unwrap().iter();
        let mut names = packages.filter(|it| covers(it, release)).map(|it| it["name"].as_str().unwrap());
        let wheel = names.find_map(|name| wheels.get(name).or(wheels.get(format!("{name}-cu{major}"))));
        wheel.unwrap()["version"].as_str().unwrap().to_owned()
    }

    fn pins(&self) -> &'static toml::Value {
        static LOCK: LazyLock<toml::Table> = LazyLock::new(|| table("ctk.lock"));
        if self.has_own_series() { &LOCK["library"][&self.name] } else { &LOCK["release"] }
    }

    /// Whether the lock says of any release that its library does not export `symbol`.
    pub fn lacks_symbol(&self, symbol: &str) -> bool {
        let pins = self.pins().as_table().unwrap().values();
        let missing = pins.filter_map(|pin| pin.get("exports")?.get(&self.name)?.get("missing")?.as_array());
        missing.flatten().any(|missing| missing.as_str() == Some(symbol))
    }

    /// Whether it gives a reason to leave this `function`, `struct` or `constant` out of the crate.
    pub fn skips(&self, kind: &str, name: &str, release: &str) -> bool {
        let mut matching: Vec<(&String, &toml::Value)> = Vec::new();
        for (key, entries) in self.table.get(kind).and_then(toml::Value::as_table).into_iter().flatten() {
            if fast_glob::glob_match(key, name) {
                let entries = entries.as_array().map_or(std::slice::from_ref(entries), Vec::as_slice);
                matching
                    .extend(entries.iter().filter(|entry| covers(entry, release)).map(|entry| (key, entry)));
            }
        }
        // An entry of its own exempts it from the rules.
        let has_own = matching.iter().any(|(key, _)| *key == name);
        matching.iter().any(|(key, entry)| (*key == name || !has_own) && entry.get("skip").is_some())
    }
}

/// The newest release whose functions the specs are known to cover in full. A later one arrives without
/// entries, so tests that need them name this one.
pub const PORTABLE_BASE: &str = "13.5";

/// The lock as it was before any toolkit release after `last` was pinned.
pub fn lock_until(last: &str) -> String {
    let lock = fs::read_to_string(repository().join("specs/ctk.lock")).unwrap();
    let is_later = |table: &&str| {
        let release = table.strip_prefix("release.\"").and_then(|rest| rest.split('"').next());
        release.is_some_and(|release| numbers(release) > numbers(last))
    };
    Vec::from_iter(lock.split("\n[").filter(|table| !is_later(table))).join("\n[")
}

/// The leading numbers of a version.
pub fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}

fn covers(entry: &toml::Value, release: &str) -> bool {
    let bound = |key: &str| entry.get(key).map(|bound| numbers(bound.as_str().unwrap()));
    bound("since").is_none_or(|since| since <= numbers(release))
        && bound("until").is_none_or(|until| numbers(release) <= until)
}

fn table(file: &str) -> toml::Table {
    fs::read_to_string(repository().join("specs").join(file)).unwrap().parse().unwrap()
}

/// The head of each version, and the lines of the items that they share.
fn snapshot(generated: &Path, library: &str) -> (Vec<Value>, Vec<String>) {
    let text = fs::read_to_string(generated.join(format!("abi/{library}.jsonl"))).unwrap();
    let (heads, items): (Vec<String>, Vec<String>) =
        text.lines().skip(1).map(str::to_owned).partition(|line| line.starts_with("{\"version\""));
    (heads.iter().map(|head| serde_json::from_str(head).unwrap()).collect(), items)
}

/// The items of a snapshot below `generated`. `None` if the library has no such version.
pub fn items(generated: &Path, library: &str, version: &str) -> Option<Vec<Value>> {
    let (heads, items) = snapshot(generated, library);
    let head = heads.into_iter().find(|head| head["version"] == version)?;
    let numbers = head["items"].as_str().unwrap().split_whitespace().flat_map(|run| {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        first.parse::<usize>().unwrap()..=last.parse().unwrap()
    });
    Some(numbers.map(|number| serde_json::from_str(&items[number]).unwrap()).collect())
}
