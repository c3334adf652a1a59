//! The report and the bindings agree, on random changes to a struct and to one that it embeds.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{Fit, Mix, Severity};
use crate::compat::calls::{self, Handling};
use crate::headers::parse::{Input, Parser};
use crate::model::{Index, Library, Model, Target};
use crate::review::layout_diff::{self, Remedy};
use crate::spec::Specs;

const CASES: usize = 1200;

/// Fields before and after a change. `#` becomes a number, and `INNER` the embedded struct.
const CHANGES: &[[&str; 2]] = &[
    ["", "int a#;"],
    ["", "char a#;"],
    ["int a#;", "int b#;"],
    ["int a#;", "unsigned a#;"],
    ["int a#;", "float a#;"],
    ["long *a#;", "long **a#;"],
    ["int a#, b#;", "int b#, a#;"],
    ["int a# : 3;", "unsigned a# : 3;"],
    ["int a# : 3, reserved# : 5;", "int a# : 3, b# : 5;"],
    ["char reserved#[8];", "void *a#;"],
    ["char reserved#[16];", "void *a#; char reserved#[8];"],
    ["int reserved#[4];", "int a#, reserved#[3];"],
    ["int reserved#[2];", "int reserved#[3];"],
    ["int a#[2], reserved#[2];", "int a#[3], reserved#[1];"],
    ["char a#[2];", "char a#[3];"],
    ["int a#;", "union { int a#; float b#; };"],
    ["union { long a#; };", "union { long a#; int b#; };"],
    ["union { int a#; };", "union { float b#; };"],
    ["int a#[4];", "_Alignas(16) int a#[4];"],
    ["struct { int x; } a#;", "struct { int x, y; } a#;"],
    ["INNER a#; int reserved#[4];", "INNER a#; int reserved#[3];"],
];
const KEPT: &[&str] = &[
    "char a#;",
    "char a#[8];",
    "int a#;",
    "double a#;",
    "INNER a#;",
    "INNER a#[2];",
    "INNER *a#;",
    "void (*a#)(INNER);",
    "union { INNER a#; long reserved#[16]; };",
    "union { INNER a#; char reserved#[128]; };",
];

fn fields() -> impl Strategy<Value = Vec<[&'static str; 2]>> {
    let change =
        (select(CHANGES), any::<bool>()).prop_map(|([a, b], undo)| if undo { [b, a] } else { [a, b] });
    let kept = || select(KEPT).prop_map(|field| [field; 2]);
    (vec(kept(), 1..3), vec(change, 0..3), vec(kept(), 0..2)).prop_map(|(a, b, c)| [a, b, c].concat())
}

fn declare(
    case: usize,
    (inner, outer, by_value): &(Vec<[&str; 2]>, Vec<[&str; 2]>, bool),
    side: usize,
) -> String {
    let body = |fields: &[[&str; 2]], embedded: &str| -> String {
        let field = |(at, field): (usize, &[&str; 2])| {
            field[side].replace('#', &at.to_string()).replace("INNER", embedded)
        };
        fields.iter().enumerate().map(field).collect()
    };
    let (inner, outer) = (body(inner, "short"), body(outer, &format!("struct i{case}")));
    let pointer = if *by_value { "" } else { "*" };
    format!(
        "struct i{case} {{ {inner} }}; struct o{case} {{ {outer} }}; int f{case}(struct o{case} {pointer}it);\n"
    )
}

fn specs() -> Specs {
    let project = "format = 1\n[crate]\nname = 'toy'\nversion = '0.1.0'\ndescription = ''\n\
                   product = 'Toy'\nfeature_prefix = 'v'";
    let library = "format = 1\n[library]\ntitle = 'Toy'\nheaders = ['toy.h']\nabi = 'per-release'\n\
                   file = [{ linux = 'libtoy.so.1' }]\n[function.'f*[13579]']\nparams.it = 'out'";
    Specs::from_files([("project.toml".into(), project.into()), ("toy.toml".into(), library.into())].into())
        .unwrap()
}

fn parse(specs: &Specs, header: &str) -> Library {
    let parser = crate::headers::wheels::with_libclang(false, Parser::load).unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("toy.h"), header).unwrap();
    let input = Input { folders: vec![folder.path().to_owned()], ..Default::default() };
    parser.library(&specs.libraries[0], &input).unwrap()
}

#[test]
fn the_report_and_the_bindings_agree() {
    let strategy = vec((fields(), fields(), prop::bool::weighted(0.2)), CASES);
    let cases = strategy.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let specs = specs();
    let spec = &specs.libraries[0];
    let [old, new] = [0, 1].map(|side| {
        let header: String = cases.iter().enumerate().map(|(at, case)| declare(at, case, side)).collect();
        Model { label: String::new(), libraries: vec![parse(&specs, &header)] }
    });
    let findings =
        layout_diff::compare(&specs, ("1.0".parse().ok(), &old), ("1.1".parse().ok(), &new)).findings;
    let indexes = [&old, &new].map(|model| Index::new(&model.libraries[0]));

    let (mut wrong, mut counts) = (Vec::new(), [0; Severity::ALL.len()]);
    for (at, case) in cases.iter().enumerate() {
        let name = format!("f{at}");
        let told: Vec<_> = findings.iter().filter(|finding| finding.functions.contains(&name)).collect();
        let worst = told.iter().map(|finding| finding.severity).min().unwrap_or(Severity::Added);
        counts[worst as usize] += 1;
        let [old_code, new_code] = [[0, 1], [1, 0]].map(|sides| {
            let [bindings, loaded] = sides.map(|side| &indexes[side]);
            let [ours, theirs] = [bindings, loaded].map(|index| &index.function(&name).unwrap().signature);
            let fit = Mix::new(spec, bindings, loaded, Target::Linux)
                .call(ours, theirs)
                .map_or(Fit::Clash, |fits| fits[0]);
            (fit, calls::handling(spec, &name, bindings, loaded) == Handling::Direct)
        });
        let remedies = || told.iter().filter_map(|finding| finding.bindings);
        let told_direct = (
            remedies().all(|remedy| remedy.old_code == Remedy::Unaffected),
            remedies().all(|remedy| remedy.new_code == Remedy::Unaffected),
        );
        let agree = told_direct == (old_code.1, new_code.1)
            && match worst {
                Severity::Breaking => !(old_code.1 && new_code.1),
                Severity::Source => old_code.0 != Fit::Clash && new_code.0 != Fit::Clash,
                Severity::Compatible | Severity::Added => old_code.1 && new_code.0 != Fit::Clash,
            };
        if !agree {
            let told: Vec<_> = told.iter().map(|it| (&it.item, it.rule, it.bindings)).collect();
            wrong.push(format!(
                "{}{}{told:?}\n{old_code:?} {new_code:?}\n",
                declare(at, case, 0),
                declare(at, case, 1)
            ));
        }
    }
    assert!(wrong.is_empty(), "{} cases, such as:\n{}", wrong.len(), wrong[..wrong.len().min(12)].join("\n"));
    assert!(counts.iter().all(|count| *count > CASES / 50), "{counts:?}");
}
