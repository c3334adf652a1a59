//! Reads `generated/abi/` as its documented format says, without the generator's code.

use std::fs;
use std::path::Path;

use serde_json::Value;

/// `None` if the library has no such version.
pub fn items(generated: &Path, library: &str, version: &str) -> Option<Vec<Value>> {
    let text = fs::read_to_string(generated.join(format!("abi/{library}.jsonl"))).unwrap();
    let (heads, items): (Vec<&str>, Vec<&str>) =
        text.lines().skip(1).partition(|line| line.starts_with("{\"version\""));
    let json = |line: &str| serde_json::from_str::<Value>(line).unwrap();
    let head = heads.into_iter().map(json).find(|head| head["version"] == version)?;
    let numbers = head["items"].as_str().unwrap().split_whitespace().flat_map(|run| {
        let (first, last) = run.split_once('-').unwrap_or((run, run));
        first.parse::<usize>().unwrap()..=last.parse().unwrap()
    });
    Some(numbers.map(|number| json(items[number])).collect())
}

/// The functions of a version, by name.
pub fn functions(generated: &Path, library: &str, version: &str) -> Vec<String> {
    let functions =
        items(generated, library, version).unwrap().into_iter().filter(|item| item["function"].is_object());
    functions.map(|item| item["name"].as_str().unwrap().to_owned()).collect()
}
