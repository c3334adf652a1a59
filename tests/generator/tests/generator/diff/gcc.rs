//! gcc as the judge of layouts.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{run, write};

use super::each;

#[derive(Debug, Default, PartialEq)]
pub struct Measured {
    size: u64,
    align: u64,
    /// In bits.
    offsets: BTreeMap<String, u64>,
}

/// A type to measure: its name, how C spells it, and its fields with whether each is a bitfield.
pub type Probe = (String, String, Vec<(String, bool)>);

pub fn measure(include: &Path, headers: &[&str], probes: &[Probe]) -> BTreeMap<String, Measured> {
    let mut source: String = headers.iter().map(|header| format!("#include <{header}>\n")).collect();
    source += "#include <stddef.h>\n#include <stdio.h>\n\
        static size_t first_bit(const unsigned char *bytes) {\n\
            size_t bit = 0; while (!(bytes[bit / 8] >> bit % 8 & 1)) bit++; return bit;\n}\n\
        int main(void) {\n";
    for (_, ty, fields) in probes {
        source += &format!("printf(\"%zu %zu\", sizeof({ty}), _Alignof({ty}));\n");
        for (field, is_bitfield) in fields {
            source += &if *is_bitfield {
                format!("{{ static {ty} it; it.{field} = 1; printf(\" %zu\", first_bit((void *)&it)); }}\n")
            } else {
                format!("printf(\" %zu\", 8 * offsetof({ty}, {field}));\n")
            };
        }
        source += "puts(\"\");\n";
    }
    let scratch = TempDir::new().unwrap();
    write(scratch.path().join("probe.c"), source + "}\n");
    run(Command::new("gcc").current_dir(&scratch).args(["-w", "probe.c", "-o", "probe", "-I"]).arg(include))
        .expect(0);
    let output = run(&mut Command::new(scratch.path().join("probe"))).expect(0).stdout;
    let read = |((name, _, fields), line): (&Probe, &str)| {
        let numbers: Vec<u64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        let offsets = fields.iter().map(|field| field.0.clone()).zip(numbers[2..].iter().copied()).collect();
        (name.clone(), Measured { size: numbers[0], align: numbers[1], offsets })
    };
    probes.iter().zip(output.lines()).map(read).collect()
}

/// Asserts that `finding` tells each change from `old` to `new`, and says whether there is any.
#[track_caller]
pub fn assert_told(what: &str, old: &Measured, new: &Measured, finding: Option<&Value>) -> bool {
    let moved = old.offsets.iter().filter_map(|(name, old)| Some((name, *old, *new.offsets.get(name)?)));
    let moved: Vec<_> = moved.filter(|(_, old, new)| old != new).collect();
    if (old.size, old.align) == (new.size, new.align) && moved.is_empty() {
        return false;
    }
    let finding = finding.unwrap_or_else(|| panic!("{what}: no finding for\n{old:?}\n{new:?}"));
    let layout = |it: &Measured| json!({ "size": it.size, "align": it.align });
    assert_eq!(finding["layout"], json!({ "old": layout(old), "new": layout(new) }), "{what}");
    let bit =
        |place: &Value| place["bits"]["offset"].as_u64().or(place["offset"].as_u64().map(|bytes| 8 * bytes));
    for (name, old, new) in moved {
        let field = each(&finding["fields"]).find(|field| field["new"]["name"] == **name);
        let told = field.map(|field| (bit(&field["old"]), bit(&field["new"])));
        assert_eq!(told, Some((Some(old), Some(new))), "{what}.{name}: {finding:#}");
    }
    true
}
