//! `specs/ctk.lock`: the pins of every series.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};

use itertools::Itertools;
use serde::Deserialize;
use toml::Value;
use toml::de::{DeTable, Deserializer, ValueDeserializer};

use super::pin::{Compared, Header, Pin, RecordedExports, Wheel};
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};

pub const LOCK_FILE: &str = "ctk.lock";
/// Format 1 is a subset of this one. It has one series, no other patches, and headers without their wheel.
const FORMAT: u32 = 2;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lock {
    /// The releases in these keys have no patch number.
    pub pins: BTreeMap<(Series, Release), Pin>,
    /// The releases that `regenerate --drop` removed.
    pub dropped: BTreeSet<(Series, Release)>,
    /// The published patches whose headers cannot be read, each with the cause. They are no news again.
    pub unreadable: BTreeMap<(Series, Release), String>,
    /// For each library, the entries of its spec that are known to match only releases which are not pinned.
    pub unmatched: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    release: BTreeMap<Release, Pin>,
    #[serde(default)]
    library: BTreeMap<String, BTreeMap<Release, Pin>>,
    #[serde(default)]
    dropped: BySeries<BTreeSet<Release>>,
    #[serde(default)]
    unreadable: BySeries<BTreeMap<Release, String>>,
    #[serde(default)]
    unmatched: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct BySeries<T: Default> {
    release: T,
    library: BTreeMap<String, T>,
}

impl<T: Default + IntoIterator> BySeries<T> {
    fn entries(self) -> impl Iterator<Item = (Series, T::Item)> {
        let own = self.library.into_iter().map(|(name, entries)| (Series::Own(name), entries));
        let all = own.chain([(Series::Toolkit, self.release)]);
        all.flat_map(|(series, entries)| entries.into_iter().map(move |entry| (series.clone(), entry)))
    }
}

impl Lock {
    pub fn decode(text: &str) -> Result<Self> {
        let file = format!("specs/{LOCK_FILE}");
        let restore = "restore the lock from git, or delete the release's entries and pin it again";
        let explain = |error: toml::de::Error| {
            Error::new(error.message()).at(&file, text, error.span().unwrap_or_default()).help(restore)
        };
        let table = DeTable::parse(text).map_err(explain)?;
        // The format comes first, so that a newer file is not blamed for its unknown keys.
        if let Some(value) = table.get_ref().get("format") {
            let format = u32::deserialize(ValueDeserializer::from(value.clone())).map_err(explain)?;
            if !(1..=FORMAT).contains(&format) {
                let message = format!("{file} has format {format}, and this cybind reads 1 to {FORMAT}");
                return Err(Error::new(message).help(if format > FORMAT {
                    "install a newer cybind"
                } else {
                    restore
                }));
            }
        }
        let LockFile { release, library, dropped, unreadable, unmatched, .. } =
            LockFile::deserialize(Deserializer::from(table)).map_err(explain)?;
        let unreadable =
            unreadable.entries().map(|(series, (patch, cause))| ((series, patch), cause)).collect();
        let mut lock =
            Self { pins: BTreeMap::new(), dropped: dropped.entries().collect(), unreadable, unmatched };
        for (series, (release, pin)) in (BySeries { release, library }).entries() {
            if let Some(flaw) = pin.flaw(release) {
                let table = table_name(&series, release);
                return Err(Error::new(format!("{file}, `{table}`: {flaw}")).help(restore));
            }
            lock.pins.insert((series, release), pin);
        }
        // A git merge can bring back the pin of a dropped release. The pin then wins.
        lock.dropped.retain(|key| !lock.pins.contains_key(key));
        Ok(lock)
    }

    pub fn encode(&self) -> String {
        let mut text =
            format!("# Written by `regenerate`, which pins each release it is given.\nformat = {FORMAT}\n");
        for ((series, release), pin) in &self.pins {
            write_pin(&mut text, &table_name(series, *release), pin);
        }
        if !self.dropped.is_empty() {
            text += "\n[dropped]\n";
        }
        for series in BTreeSet::from_iter(self.dropped.iter().map(|(series, _)| series)) {
            let releases = self.dropped.iter().filter(|(own, _)| own == series).map(|(_, release)| release);
            text.extend(list(&series_key(series), &releases.collect()).map(|line| line + "\n"));
        }
        if !self.unreadable.is_empty() {
            text += "\n[unreadable]\n";
        }
        for ((series, patch), cause) in &self.unreadable {
            _ = writeln!(text, "{} = {}", table_name(series, *patch), Value::from(cause.replace('\n', " ")));
        }
        if !self.unmatched.is_empty() {
            text += "\n[unmatched]\n";
        }
        for (library, entries) in &self.unmatched {
            let lines = entries.iter().map(|entry| format!("    {},\n", Value::from(entry.as_str())));
            _ = writeln!(text, "{library} = [\n{}]", String::from_iter(lines));
        }
        text
    }

    pub fn pin(&self, series: &Series, release: Release) -> Option<&Pin> {
        self.pins.get(&(series.clone(), release))
    }

    /// Oldest first.
    pub fn pins_of<'a>(&'a self, series: &Series) -> impl DoubleEndedIterator<Item = (Release, &'a Pin)> {
        self.pins.iter().filter(move |((own, _), _)| own == series).map(|((_, release), pin)| (*release, pin))
    }
}

fn table_name(series: &Series, release: Release) -> String {
    format!("{}.\"{release}\"", series_key(series))
}

fn series_key(series: &Series) -> String {
    series.library().map_or("release".to_owned(), |library| format!("library.{library}"))
}

/// The TOML is written by hand, so that each wheel and each header is one line of a diff.
fn write_pin(text: &mut String, table: &str, pin: &Pin) {
    _ = writeln!(text, "\n[{table}]\npatch = \"{}\"", pin.patch);
    for line in list("lacks", &pin.lacks).into_iter().chain(list("against", &pin.against)) {
        _ = writeln!(text, "{line}");
    }
    for (library, requirement) in &pin.unavailable {
        _ = writeln!(text, "unavailable.{library} = {}", Value::from(requirement.as_str()));
    }
    _ = writeln!(text, "\n[{table}.wheels]");
    for (name, Wheel { version, sha256 }) in &pin.wheels {
        _ = writeln!(text, "{name} = {{ version = \"{version}\", sha256 = \"{sha256}\" }}");
    }
    _ = writeln!(text, "\n[{table}.headers]");
    for (path, header) in &pin.headers {
        let value = match header {
            Header::InWheel { wheel, sha256 } => format!("{{ wheel = \"{wheel}\", sha256 = \"{sha256}\" }}"),
            Header::Anywhere(sha256) => format!("\"{sha256}\""),
        };
        _ = writeln!(text, "{} = {value}", Value::from(path.as_str()));
    }
    if !pin.compared.is_empty() {
        _ = writeln!(text, "\n[{table}.compared]");
    }
    for (library, Compared { inputs, alike, differs }) in &pin.compared {
        let keys = [Some(format!("inputs = \"{inputs}\"")), list("alike", alike), list("differs", differs)];
        _ = writeln!(text, "{library} = {{ {} }}", keys.into_iter().flatten().join(", "));
    }
    if !pin.exports.is_empty() {
        _ = writeln!(text, "\n[{table}.exports]");
    }
    for (library, RecordedExports { kept, missing }) in &pin.exports {
        let lists = Vec::from_iter(list("kept", kept).into_iter().chain(list("missing", missing)));
        if lists.is_empty() {
            _ = writeln!(text, "{library} = {{}}");
        }
        lists.iter().for_each(|list| _ = writeln!(text, "{library}.{list}"));
    }
    for (patch, pin) in &pin.patches {
        write_pin(text, &format!("{table}.patches.\"{patch}\""), pin);
    }
}

/// `key = ["a", "b"]`, unless there is nothing to list.
fn list(key: &str, items: &BTreeSet<impl Display>) -> Option<String> {
    let words = Vec::from_iter(items.iter().map(ToString::to_string));
    (!words.is_empty()).then(|| format!("{key} = {}", Value::from(words)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const STOCK: &str = include_str!("../../../specs/ctk.lock");

    #[test]
    fn the_stock_lock_is_in_its_written_form() {
        assert_eq!(Lock::decode(STOCK).unwrap().encode(), STOCK.replace("\r\n", "\n"));
    }

    #[test]
    fn a_malformed_lock_is_refused() {
        for (old, new, complaint) in [
            ("format = 2", "format = 3\nnovel = 1", "install a newer cybind"),
            ("format = 2", "format = \"2\"", "expected u32"),
            ("sha256 = \"", "sha256 = \"../", "is not a SHA-256"),
            ("version = \"", "version = \"--pre ", "is not a package and a version"),
            ("patch = \"11.8.0", "patch = \"12.0.0", "is not one of its patches"),
            ("patch = ", "<<<<<<< HEAD\npatch = ", "specs/ctk.lock:5"),
            ("differs = [", "differs = [\"1.2.3\", ", "1.2.3 is said to differ"),
        ] {
            let error = Lock::decode(&STOCK.replacen(old, new, 1)).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
