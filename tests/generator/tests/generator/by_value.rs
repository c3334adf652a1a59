//! Random small structs and unions pass by value to and from a library that gcc built.
//!
//! C fills and checks each record, so the test depends on no accessor. `CYBIND_TEST_SEED` picks other records.

use std::fmt::Write;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::init::run_program;
use crate::roles::compiled;

const FAMILIES: usize = 150;
/// Of the records of a family, later ones may embed earlier ones.
const RECORDS: usize = 3;
const SCALARS: &[&str] = &["char", "short", "int", "long", "float", "float", "float", "double", "double"];

#[derive(Debug, Clone)]
struct Record {
    keyword: &'static str,
    attribute: &'static str,
    /// The argument of `#pragma pack`.
    pack: &'static str,
    members: Vec<(Member, &'static str)>,
}

#[derive(Debug, Clone)]
enum Member {
    Scalar(&'static str),
    Array(&'static str, usize),
    Bits(&'static str, u32),
    Padding(&'static str, u32),
    /// An array of them, unless the length is 0.
    Embedded(Index, usize),
    Anonymous(&'static str, [&'static str; 2]),
}

fn member() -> impl Strategy<Value = Member> {
    let bits = |least: u32| {
        select(&[("char", 8u32), ("short", 16), ("int", 32), ("long", 64)][..]).prop_flat_map(
            move |(ty, most)| (Just(ty), prop_oneof![Just(least), least..=most, Just(most / 2)]),
        )
    };
    prop_oneof![
        8 => select(SCALARS).prop_map(Member::Scalar),
        2 => (select(SCALARS), 1..4usize).prop_map(|(ty, len)| Member::Array(ty, len)),
        3 => bits(1).prop_map(|(ty, width)| Member::Bits(ty, width)),
        1 => bits(0).prop_map(|(ty, width)| Member::Padding(ty, width)),
        4 => (any::<Index>(), select(&[0, 0, 0, 1, 2][..])).prop_map(|(which, len)| Member::Embedded(which, len)),
        1 => (select(&["struct", "union"][..]), [select(SCALARS), select(SCALARS)])
            .prop_map(|(keyword, of)| Member::Anonymous(keyword, of)),
    ]
}

fn record() -> impl Strategy<Value = Record> {
    let rarely =
        |plain: u32, others: &'static [&'static str]| prop_oneof![plain => Just(""), 1 => select(others)];
    let of_record = rarely(
        2,
        &[
            "packed",
            "packed",
            "aligned(8)",
            "aligned(16)",
            "aligned(32)",
            "packed, aligned(4)",
            "packed, aligned(8)",
        ],
    );
    let members = vec((member(), rarely(6, &["aligned(4)", "aligned(8)", "aligned(8)", "packed"])), 1..4);
    (select(&["struct", "struct", "union"][..]), of_record, rarely(8, &["1", "2", "4"]), members)
        .prop_map(|(keyword, attribute, pack, members)| Record { keyword, attribute, pack, members })
}

/// The declaration of `record` as `name`, and the paths of the numbers in it that can be set together.
fn declare(record: &Record, name: &str, earlier: &[(String, Vec<String>)]) -> (String, Vec<String>) {
    let (mut body, mut numbers) = (String::new(), Vec::new());
    for (position, (member, attribute)) in record.members.iter().enumerate() {
        let m = format!("m{position}");
        let elements = |len: usize| (0..len).map(|element| format!("{m}[{element}]")).collect::<Vec<_>>();
        let (declaration, paths) = match *member {
            Member::Scalar(ty) => (format!("{ty} {m}"), vec![m]),
            Member::Array(ty, len) => (format!("{ty} {m}[{len}]"), elements(len)),
            Member::Bits(ty, width) => (format!("{ty} {m} : {width}"), vec![m]),
            Member::Padding(ty, width) => (format!("float {m}; {ty} : {width}"), vec![m]),
            Member::Embedded(..) if earlier.is_empty() => (format!("float {m}"), vec![m]),
            Member::Embedded(which, len) => {
                let (ty, inner) = which.get(earlier);
                let (declarator, places) =
                    if len == 0 { (m.clone(), vec![m]) } else { (format!("{m}[{len}]"), elements(len)) };
                let paths =
                    places.iter().flat_map(|place| inner.iter().map(move |path| format!("{place}.{path}")));
                (format!("{ty} {declarator}"), paths.collect())
            }
            Member::Anonymous(keyword, [one, other]) => {
                (format!("{keyword} {{ {one} {m}a; {other} {m}b; }}"), vec![format!("{m}a"), format!("{m}b")])
            }
        };
        // gcc and clang lay out a bitfield that has an alignment of its own differently.
        let attribute = if declaration.contains(':') { "" } else { attribute };
        write!(body, "{declaration} __attribute__(({attribute})); ").unwrap();
        numbers.extend(paths);
    }
    let Record { keyword, attribute, pack, .. } = record;
    let declaration = format!("typedef {keyword} __attribute__(({attribute})) {{ {body}}} {name};");
    (format!("#pragma pack({pack})\n{declaration}\n#pragma pack()\n"), numbers)
}

/// A record goes in registers, with none or one of each kind left, and among arguments on the stack.
const HARNESS: &str = "
#define FUNCTIONS(T) \\
    T make_##T(long key, double scale); \\
    int take_##T(T first, long key, double scale, T second); \\
    int crowd_##T(long, long, long, long, long, double, double, double, double, double, double, double, \\
                  T first, long key, double scale, long odd, T second, long last);
";

const DEFINITIONS: &str = r#"
#include <string.h>
#include "include/tiny.h"
#define SET(number) value->number = (key = key * 6364136223846793005 + 1442695040888963407) >> 1;
#define SAME(number) && ({ __typeof__(+got.number) a = got.number, b = right.number; !memcmp(&a, &b, sizeof a); })
#define DEFINE(T, EACH) \
    static void fill_##T(T *value, long key) { memset(value, 0, sizeof *value); EACH(SET) } \
    static int is_##T(T got, long key) { T right; fill_##T(&right, key); return 1 EACH(SAME); } \
    T make_##T(long key, double scale) { T value; fill_##T(&value, key * scale); return value; } \
    int take_##T(T first, long key, double scale, T second) { \
        return key == 3 && scale == 4 && is_##T(first, 2) && is_##T(second, 6); } \
    int crowd_##T(long a, long b, long c, long d, long e, double f, double g, double h, double i, double j, \
                  double k, double l, T first, long key, double scale, long odd, T second, long last) { \
        return e == 5 && l == 7 && odd == 8 && last == 9 && take_##T(first, key, scale, second); } \
    void fill_out_##T(T *value, long key) { fill_##T(value, key); } \
    int check_##T(T *value, long key) { return is_##T(*value, key); }
"#;

/// Each direction is checked alone, through pointers, so that two faults cannot cancel out.
const CHECK: &str = r#"
    macro_rules! check {
        ($name:ident $fill:ident $check:ident $make:ident $take:ident $crowd:ident) => {
            (|| {
                let (mut first, mut second) = ($name::default(), $name::default());
                $fill(&mut first, 2);
                $fill(&mut second, 6);
                let crowded = $crowd(1, 2, 3, 4, 5, 1., 2., 3., 4., 5., 6., 7., first, 3, 4., 8, second, 9);
                let right = [$check(&mut $make(5, 2.), 10), $take(first, 3, 4., second), crowded];
                println!("{} {}", if right == [1; 3] { "right" } else { "wrong" }, stringify!($name));
            })()
        };
    }
"#;

#[test]
#[ignore = "is slow"]
fn random_records_arrive_with_their_values() {
    let seed = std::env::var("CYBIND_TEST_SEED").map_or(13, |seed| seed.parse().unwrap());
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let families = vec(vec(record(), RECORDS), FAMILIES).new_tree(&mut runner).unwrap().current();
    let (mut header, mut library, mut names) = (HARNESS.to_owned(), DEFINITIONS.to_owned(), Vec::new());
    for (family, records) in families.iter().enumerate() {
        let mut earlier = Vec::new();
        for (position, record) in records.iter().enumerate() {
            let name = format!("t{family}_{position}");
            let (declaration, numbers) = declare(record, &name, &earlier);
            writeln!(header, "{declaration}FUNCTIONS({name})").unwrap();
            writeln!(header, "void fill_out_{name}({name} *, long); int check_{name}({name} *, long);")
                .unwrap();
            let each: String = numbers.iter().map(|number| format!(" X({number})")).collect();
            writeln!(library, "#define EACH_{name}(X){each}\nDEFINE({name}, EACH_{name})").unwrap();
            names.push(name.clone());
            earlier.push((name, numbers));
        }
    }
    let project = compiled(&header, &library);
    project.run(&["regenerate"]).expect(0);
    let coverage = project.read("generated/reports/coverage.md");
    let is_refused = |name: &&String| {
        let row = format!("| `take_{name}` | function |");
        coverage.lines().any(|line| line.starts_with(&row) && line.contains("would not pass as C does"))
    };
    let (refused, bound): (Vec<&String>, Vec<&String>) = names.iter().partition(is_refused);
    let checks =
        bound.iter().map(|t| format!("check!({t} fill_out_{t} check_{t} make_{t} take_{t} crowd_{t});\n"));
    let output = run_program(&project, "tiny", &format!("{CHECK}{}", checks.collect::<String>())).stdout;

    let declaration = |name: &str| header.lines().find(|line| line.ends_with(&format!(" {name};"))).unwrap();
    let wrong: Vec<&str> =
        output.lines().filter_map(|line| line.strip_prefix("wrong ")).map(declaration).collect();
    assert!(wrong.is_empty(), "these arrive wrong: {wrong:#?}");
    assert_eq!(output.lines().count(), bound.len());
    let refused: Vec<&str> = refused.iter().map(|name| declaration(name)).collect();
    println!("{} records arrive right, and these are refused: {refused:#?}", bound.len());
    assert!(refused.len() * 20 < names.len(), "too many are refused");
}
