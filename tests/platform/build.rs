//! Lists the safe methods and the attributes of the feature `handles`, so that the tests miss none of them.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const PORTABLE: &str = "../../generated/src/portable";

fn main() {
    println!("cargo::rerun-if-changed={PORTABLE}");
    for library in sorted_entries(Path::new(PORTABLE)) {
        let folder = Path::new(PORTABLE).join(&library).join("handles");
        let (mut cases, mut aliases) = (String::new(), String::new());
        for file in sorted_entries(&folder) {
            let text = fs::read_to_string(folder.join(&file)).unwrap();
            if file == "attribute.rs" {
                write(&format!("{library}_attributes.rs"), &attributes(&text, ">"));
                write(&format!("{library}_writable.rs"), &attributes(&text, "Writable"));
            }
            for method in safe_methods(&text) {
                write!(aliases, "{:?},", method.alias).unwrap();
                cases.extend(method.case(&library));
            }
        }
        write(&format!("{library}_methods.rs"), &format!("&[{cases}]"));
        write(&format!("{library}_functions.rs"), &format!("&[{aliases}]"));
    }
}

fn sorted_entries(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

fn write(name: &str, text: &str) {
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join(name), text).unwrap();
}

/// An array of `entry(attribute::NAME)`, for the constants whose type holds `mark`.
fn attributes(text: &str, mark: &str) -> String {
    let constants =
        text.split("pub const ").skip(1).filter_map(|rest| rest.split_once(" =")?.0.split_once(':'));
    let marked = constants.filter(|(_, ty)| ty.contains(mark));
    format!("[{}]", String::from_iter(marked.map(|(name, _)| format!("entry(attribute::{name}),"))))
}

struct Method<'a> {
    owner: &'a str,
    name: &'a str,
    /// The C function, or empty.
    alias: &'a str,
    /// The receiver, if there is one, and then the type of each parameter.
    parameters: Vec<&'a str>,
}

fn safe_methods(text: &str) -> Vec<Method<'_>> {
    let mut methods = Vec::new();
    for block in text.split("\nimpl ").skip(1) {
        let owner = block.split(' ').next().unwrap();
        let pieces = Vec::from_iter(block.split("    pub fn "));
        for (before, after) in pieces.iter().zip(&pieces[1..]) {
            let attributes = before.rsplit("///").next().unwrap();
            let alias =
                attributes.split_once("alias = \"").map_or("", |(_, rest)| rest.split('"').next().unwrap());
            let (name, rest) = after.split_once(") ->").unwrap().0.split_once('(').unwrap();
            let parameters = rest.split(',').map(str::trim).filter(|parameter| !parameter.is_empty());
            let parameters =
                parameters.map(|parameter| parameter.split_once(": ").map_or(parameter, |(_, ty)| ty));
            methods.push(Method { owner, name, alias, parameters: parameters.collect() });
        }
    }
    methods
}

impl Method<'_> {
    /// `None` for a method that is generic or takes compound arguments, whose cases are written by hand.
    fn case(&self, library: &str) -> Option<String> {
        let Self { owner, name, alias, parameters } = self;
        let is_compound = |ty: &&str| ty.contains(['(', ';']) || ty.contains("impl ") || *ty == "Duration";
        if alias.is_empty() || name.contains('<') || parameters.iter().any(is_compound) {
            return None;
        }
        let argument = |ty: &&str| match *ty {
            "&self" => "receiver",
            "&mut self" => "&mut *receiver",
            "&CStr" => "&a.text()",
            "Option<&CStr>" => "Some(&a.text())",
            "&[&CStr]" => "&[&a.text()]",
            _ if ty.starts_with("Option<&[") => "Some(&list(a))",
            _ if ty.starts_with("&mut [") => "&mut list(a)",
            _ if ty.starts_with("&[") => "&list(a)",
            _ if ty.starts_with("&mut ") => "&mut a.next()",
            _ if ty.starts_with('&') && ty[1..].starts_with(char::is_uppercase) => "shared()?",
            _ if ty.starts_with('&') => "&a.next()",
            _ => "a.next()",
        };
        let call = format!(
            "{library}::{owner}::{name}({})",
            Vec::from_iter(parameters.iter().map(argument)).join(", ")
        );
        let kind = match parameters.first().copied() {
            Some("&self") => "Reads",
            Some("&mut self") => "Changes",
            _ => "Makes",
        };
        Some(format!("case!({kind}, {library}::{owner}, {alias:?}, |receiver, a| {call}),\n"))
    }
}
