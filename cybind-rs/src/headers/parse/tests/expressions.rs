//! Seeded property tests of the expansion of macros and the evaluator.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{folder_with, gcc, parse, parse_in};
use crate::model::Kind;

fn samples(strategy: impl Strategy<Value = String>, count: usize) -> Vec<String> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Without casts it also suits `#if`.
fn integer_expression(casts: &'static [&'static str]) -> impl Strategy<Value = String> {
    let edges = select(vec![0, 1, 127, 255, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF, 1 << 32, u64::MAX >> 1]);
    let suffix = select(vec!["", "", "u", "L", "UL", "ll", "ULL"]);
    let literal =
        (prop_oneof![edges, 0..100u64], 0..3, suffix).prop_map(|(value, radix, suffix)| match radix {
            0 => format!("{value}{suffix}"),
            1 => format!("{value:#X}{suffix} "),
            _ => format!("0{value:o}{suffix}"),
        });
    let operators = ["+", "-", "*", "&", "|", "^", "<", ">", "<=", ">=", "==", "!=", "&&", "||"];
    prop_oneof![9 => literal, 1 => Just("'\\x7f'".to_owned())].prop_recursive(5, 24, 3, move |inner| {
        let prefixes = [&["-", "~", "!", "+"], casts].concat();
        prop_oneof![
            4 => (inner.clone(), select(operators.to_vec()), inner.clone())
                .prop_map(|(left, operator, right)| format!("{left} {operator} {right}")),
            3 => (select(prefixes), inner.clone()).prop_map(|(prefix, operand)| format!("{prefix}({operand})")),
            2 => (inner.clone(), select(vec!["<<", ">>", "/", "%"]), 1..31)
                .prop_map(|(left, operator, right)| format!("(({left}) {operator} {right})")),
            1 => [inner.clone(), inner.clone(), inner].prop_map(|[test, yes, no]| format!("({test} ? {yes} : {no})")),
        ]
    })
}

fn assert_constants_agree_with_gcc(header: &str, count: usize) {
    let folder = folder_with(&[("tiny.h", header.as_bytes())]);
    let library = parse_in(folder.path(), "tiny.h", "").unwrap();
    assert_eq!(library.items.iter().filter(|item| matches!(item.kind, Kind::Constant(_))).count(), count);
    gcc::assert_agrees(&library, &folder.path().join("tiny.h"));
}

#[test]
fn macros_have_the_value_and_type_that_gcc_gives_them() {
    let casts =
        &["(char)", "(unsigned char)", "(short)", "(unsigned)", "(long)", "(unsigned long long)", "(_Bool)"];
    let expressions = samples(integer_expression(casts), 500);
    let header: String = expressions
        .iter()
        .enumerate()
        .map(|(number, body)| format!("#define M{number} ({body})\n"))
        .collect();
    assert_constants_agree_with_gcc(&header, 500);
}

#[test]
fn conditions_hold_when_they_do_for_gcc() {
    let choose = |(number, condition)| {
        format!("#if {condition}\n#define M{number} 1\n#else\n#define M{number} 0\n#endif\n")
    };
    let header: String = samples(integer_expression(&[]), 300).into_iter().enumerate().map(choose).collect();
    assert_constants_agree_with_gcc(&header, 300);
}

#[test]
fn any_macro_is_bound_or_accounted_for() {
    let pieces = "( ) ( ) , ## # F G M0 M1 1 0x 1e 08 1.5 '' '\\ \"é\\é\" \"\\x\" L'a' - ~ / % << ? : * sizeof \
                  int long struct const __builtin_offsetof . 99999999999999999999 é @";
    let soup = prop::collection::vec(select(pieces.split(' ').collect::<Vec<_>>()), 0..8);
    let mut header = "#define F(a, ...) a ## __VA_ARGS__ #a\n#define G(a) F(a, G)\n".to_owned();
    for (number, body) in samples(soup.prop_map(|tokens| tokens.join(" ")), 3000).iter().enumerate() {
        // C forbids a `##` at either end, and a last backslash would join two lines.
        header += &format!("#define M{number} {} /**/\n", body.trim_matches(['#', ' ']));
    }
    assert_eq!(parse(&header).unwrap().items.len(), 3002);
}

#[test]
fn a_macro_that_is_no_expression_spares_its_neighbours() {
    let header = "#define OPEN (\n#define A 1\n#define CUT 1)\n#define HEX 0xE\n#define SUM HEX+1\n\
                  #define MINUS -1\n#define PLUS -MINUS\n#define WARNS _Pragma(\"GCC warning \\\"old\\\"\") 4\n";
    assert_constants_agree_with_gcc(header, 6);
}

#[test]
fn macros_may_measure_members_and_compute_addresses() {
    let header = "struct s { char c; struct { short a[5]; } in[3]; struct s *next; };\nextern long table[7];\n\
        #define MEMBER sizeof(((struct s *)0)->in[1].a)\n#define BEHIND sizeof(((struct s *)0)->next->c)\n\
        #define OFFSET ((unsigned long)&((struct s *)0)->in[2].a[3])\n\
        #define ELEMENT __builtin_offsetof(struct s, in[1].a[2])\n\
        #define DISTANCE ((char *)&((struct s *)0)->next - (char *)0)\n#define SECOND ((int *)0 + 2)\n\
        #define COUNT (sizeof table / sizeof *table)\n#define ARRAY sizeof(int[2][3])\n\
        #define CAST sizeof((const char *)\"a\")\n#define PRECISE sizeof(long double)\n\
        #define NO_CALLBACK ((void (*)(int, char *))0)\n#define SWAPPED __builtin_bswap32(0x1234)\n\
        #define VALUE (((struct s *)0)->c)\n";
    assert_constants_agree_with_gcc(header, 12);
}
