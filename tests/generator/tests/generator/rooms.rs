//! The generator's top-level folders are rooms, and a room imports only from the rooms below it.

use std::path::Path;

use syn::visit::{self, Visit};
use test_support::tree;

/// Each room, and the rooms directly below it.
const ROOMS: [(&str, &[&str]); 9] = [
    ("cli", &["audit", "generate"]),
    ("audit", &["review"]),
    ("review", &["compat"]),
    ("generate", &["compat"]),
    ("compat", &["headers"]),
    ("headers", &["spec"]),
    ("spec", &["model"]),
    ("model", &["base"]),
    ("base", &[]),
];

fn may_import(room: &str, other: &str) -> bool {
    let (_, below) = ROOMS.iter().find(|(name, _)| *name == room).expect("a folder that is not a room");
    room == other || below.iter().any(|lower| may_import(lower, other))
}

/// Collects the first name after the crate's root in every path that starts there.
struct Imports {
    /// How many `super::` lead from the current module to the root.
    depth: usize,
    rooms: Vec<String>,
}

impl Imports {
    fn add(&mut self, path: &[String]) {
        let supers = path.iter().take_while(|name| *name == "super").count();
        let start = if path[0] == "crate" { Some(1) } else { (supers == self.depth).then_some(supers) };
        self.rooms.extend(start.and_then(|start| path.get(start).cloned()));
    }

    fn add_tree(&mut self, path: &[String], tree: &syn::UseTree) {
        let with = |name: &dyn ToString| [path, &[name.to_string()]].concat();
        match tree {
            syn::UseTree::Path(inner) => self.add_tree(&with(&inner.ident), &inner.tree),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(path, tree)),
            syn::UseTree::Name(name) => self.add(&with(&name.ident)),
            syn::UseTree::Rename(rename) => self.add(&with(&rename.ident)),
            syn::UseTree::Glob(_) => self.add(&with(&"*")),
        }
    }
}

// The visitor does not enter macros, where `crate::` is mostly the generated crate's.
impl Visit<'_> for Imports {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&Vec::from_iter(path.segments.iter().map(|segment| segment.ident.to_string())));
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        self.depth += 1;
        visit::visit_item_mod(self, module);
        self.depth -= 1;
    }
}

/// The imports of one file that break the order. `file` is its path below `src/`.
fn wrong_imports(file: &Path, text: &str) -> Vec<String> {
    let room = file.iter().next().unwrap().to_str().unwrap();
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let mut imports = Imports { depth, rooms: Vec::new() };
    imports.visit_file(&syn::parse_file(text).unwrap());
    let wrong = imports.rooms.iter().filter(|other| !may_import(room, other));
    wrong.map(|other| format!("{} imports from {other}", file.display())).collect()
}

#[test]
fn a_room_imports_only_from_the_rooms_below_it() {
    let mut files = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../cybind-rs/src"));
    files.retain(|file, _| file.extension().is_some_and(|it| it == "rs"));
    files.retain(|file, _| !["lib.rs", "main.rs"].map(Path::new).contains(&file.as_path()));
    assert!(ROOMS.iter().all(|(room, _)| files.contains_key(&Path::new(room).join("mod.rs"))));
    let wrong = files.iter().flat_map(|(file, bytes)| wrong_imports(file, str::from_utf8(bytes).unwrap()));
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn the_check_sees_every_way_to_name_another_room() {
    for text in [
        "use crate::generate::emit;",
        "use crate::{base::error, generate};",
        "use super::super::generate::*;",
        "fn call() { crate::generate::emit::all(); }",
        "#[cfg(test)] mod tests { use super::super::super::generate as other; }",
    ] {
        let wrong = wrong_imports(Path::new("review/report.rs"), text);
        assert_eq!(wrong, ["review/report.rs imports from generate"], "{text}");
    }
}
