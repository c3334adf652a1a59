//! Random structs and random edits to them, with gcc as the judge.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::gcc::{self, Probe};
use super::{findings, project};

const SCALARS: &[&str] =
    &["char", "short", "int", "unsigned", "long", "long long", "float", "double", "void *"];
/// Each family is a few records, of which later ones may embed earlier ones.
const FAMILIES: usize = 300;

#[derive(Debug, Clone)]
struct Record {
    union: bool,
    attribute: &'static str,
    fields: Vec<(usize, Shape)>,
}

#[derive(Debug, Clone)]
enum Shape {
    Scalar(&'static str),
    Array(&'static str, u32),
    Bits(u32),
    Embedded(Index, u32),
    Anonymous(&'static str, [&'static str; 2]),
    Unnamed([&'static str; 2]),
}

#[derive(Debug, Clone)]
enum Edit {
    Insert(Index, Shape),
    Remove(Index),
    Retype(Index, Shape),
    Swap(Index, Index),
    Attribute(&'static str),
}

fn shape() -> impl Strategy<Value = Shape> {
    let scalar = || select(SCALARS);
    prop_oneof![
        4 => scalar().prop_map(Shape::Scalar),
        2 => (scalar(), 1..6u32).prop_map(|(ty, len)| Shape::Array(ty, len)),
        1 => (1..20u32).prop_map(Shape::Bits),
        3 => (any::<Index>(), 0..3u32).prop_map(|(which, len)| Shape::Embedded(which, len)),
        1 => (select(&["struct", "union"][..]), [scalar(), scalar()]).prop_map(|(kind, of)| Shape::Anonymous(kind, of)),
        1 => [scalar(), scalar()].prop_map(Shape::Unnamed),
    ]
}

fn attribute() -> impl Strategy<Value = &'static str> {
    prop_oneof![6 => Just(""), 1 => Just("__attribute__((aligned(16)))"), 1 => Just("__attribute__((packed))")]
}

fn edited_record() -> impl Strategy<Value = [Record; 2]> {
    let at = any::<Index>;
    let edit = prop_oneof![
        (at(), shape()).prop_map(|(at, shape)| Edit::Insert(at, shape)),
        at().prop_map(Edit::Remove),
        (at(), shape()).prop_map(|(at, shape)| Edit::Retype(at, shape)),
        (at(), at()).prop_map(|(one, other)| Edit::Swap(one, other)),
        attribute().prop_map(Edit::Attribute),
    ];
    let parts = (prop::bool::weighted(0.2), attribute(), vec(shape(), 3..7), vec(edit, 0..3));
    parts.prop_map(|(union, attribute, shapes, edits)| {
        let old = Record { union, attribute, fields: shapes.into_iter().enumerate().collect() };
        let mut new = old.clone();
        for (number, edit) in edits.into_iter().enumerate() {
            let len = new.fields.len();
            match edit {
                Edit::Insert(at, shape) => new.fields.insert(at.index(len + 1), (100 + number, shape)),
                Edit::Remove(at) => _ = new.fields.remove(at.index(len)),
                Edit::Retype(at, shape) => new.fields[at.index(len)].1 = shape,
                Edit::Swap(one, other) => new.fields.swap(one.index(len), other.index(len)),
                Edit::Attribute(attribute) => new.attribute = attribute,
            }
        }
        [old, new]
    })
}

/// The C for the `rank`th record of a family, and what to measure of it.
fn declare(record: &Record, family: usize, rank: usize) -> (String, Probe) {
    let (mut body, mut members) = (String::new(), Vec::new());
    for (number, shape) in &record.fields {
        let name = if number % 5 == 4 { format!("reserved{number}") } else { format!("f{number}") };
        let plain = vec![name.clone()];
        let (text, paths) = match shape {
            Shape::Scalar(ty) => (format!("{ty} {name}"), plain),
            Shape::Array(ty, len) => (format!("{ty} {name}[{len}]"), plain),
            Shape::Bits(width) => (format!("unsigned {name} : {width}"), plain),
            Shape::Embedded(..) if rank == 0 => (format!("int {name}"), plain),
            Shape::Embedded(which, 0) => (format!("r{family}_{} {name}", which.index(rank)), plain),
            Shape::Embedded(which, len) => (format!("r{family}_{} {name}[{len}]", which.index(rank)), plain),
            Shape::Anonymous(kind, [a, b]) => (
                format!("{kind} {{ {a} {name}a; {b} {name}b; }}"),
                vec![format!("{name}a"), format!("{name}b")],
            ),
            Shape::Unnamed([a, b]) => {
                (format!("struct {{ {a} a; {b} b; }} {name}"), vec![format!("{name}.a"), format!("{name}.b")])
            }
        };
        body += &format!("{text}; ");
        members.extend(paths.into_iter().map(|path| (path, matches!(shape, Shape::Bits(_)))));
    }
    let (keyword, name) = (if record.union { "union" } else { "struct" }, format!("r{family}_{rank}"));
    (format!("typedef {keyword} {} {{ {body}}} {name};\n", record.attribute), (name.clone(), name, members))
}

#[test]
fn no_layout_change_is_missed() {
    let seeded = &mut TestRunner::deterministic();
    let families = vec(vec(edited_record(), 1..4), FAMILIES).new_tree(seeded).unwrap().current();
    let [old, new]: [(Vec<String>, Vec<Probe>); 2] = [0, 1].map(|side| {
        let records = families.iter().enumerate().flat_map(|(family, records)| {
            records.iter().enumerate().map(move |(rank, record)| declare(&record[side], family, rank))
        });
        records.unzip()
    });
    let tiny = project(&[("1.0", &old.0.concat()), ("1.1", &new.0.concat())]);
    tiny.replace("specs/tiny.toml", ", 'windows'", "");
    let found = findings(tiny.run(&["diff", "1.0", "1.1", "--format", "json"]));
    let before = gcc::measure(&tiny.path("v1.0"), &["tiny.h"], &old.1);
    let after = gcc::measure(&tiny.path("v1.1"), &["tiny.h"], &new.1);

    let mut changed = 0;
    for (position, (name, ..)) in old.1.iter().enumerate() {
        let what = format!("{}{}", old.0[position], new.0[position]);
        let finding = found.iter().find(|finding| finding["item"] == **name && finding["layout"].is_object());
        changed += usize::from(gcc::assert_told(&what, &before[name], &after[name], finding));
        if old.0[position] == new.0[position] && name.ends_with("_0") {
            assert_eq!(finding, None, "{what}");
        }
    }
    assert!(changed > FAMILIES / 2, "only {changed} layouts changed");
}
