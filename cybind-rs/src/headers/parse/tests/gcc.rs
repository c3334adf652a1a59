//! Has gcc, with the real C library, confirm a model.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::model::{Index, Kind, Library, Target, Type, Value};

pub fn assert_agrees(library: &Library, header: &Path) {
    let mut program = format!("#include \"{}\"\n", header.display());
    program += "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <sys/types.h>\n";
    program += "int main(void) { int wrong = 0;\n";
    for claim in claims(library) {
        writeln!(program, "if (!({claim})) wrong = __builtin_puts({claim:?}) + 1;").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("check.c"), folder.path().join("check"));
    fs::write(&source, program + "return wrong != 0; }\n").unwrap();
    let flags = ["-std=gnu17", "-w", "-fwrapv", "-D_GNU_SOURCE", "-o"];
    let compiled = Command::new("gcc").args(flags).args([&binary, &source]).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    let ran = Command::new(binary).output().unwrap();
    assert!(ran.status.success(), "gcc denies:\n{}", String::from_utf8_lossy(&ran.stdout));
}

/// C expressions that are true if the model is right.
fn claims(library: &Library) -> Vec<String> {
    let index = Index::new(library);
    let mut claims = Vec::new();
    for item in &library.items {
        let name = &item.name;
        let spelling = match &item.kind {
            Kind::Record(record) => record.spelling.as_ref(),
            Kind::Enum(definition) => definition.spelling.as_ref(),
            Kind::Typedef(_) => Some(name),
            _ => None,
        };
        if let (Some(spelling), Some(layout)) =
            (spelling, index.layout(&Type::Named(name.clone()), Target::Linux))
        {
            claims.push(format!(
                "sizeof({spelling}) == {} && _Alignof({spelling}) == {}",
                layout.size, layout.align
            ));
        }
        match (&item.kind, spelling) {
            // The built-in standard headers keep private members to themselves.
            (Kind::Record(record), Some(spelling)) => {
                for member in
                    index.members(record, Target::Linux).iter().filter(|each| !each.name.starts_with("__"))
                {
                    let (field, byte, bit) = (member.name, member.bit_offset / 8, member.bit_offset % 8);
                    claims.push(match member.field.bit_width {
                        None => format!("__builtin_offsetof({spelling}, {field}) == {byte}"),
                        Some(_) => {
                            format!("((char *)&({spelling}){{ .{field} = 1 }})[{byte}] == (char)(1 << {bit})")
                        }
                    });
                }
            }
            (Kind::Enum(definition), _) => claims.extend(
                definition.enumerators.iter().map(|each| format!("(long){} == {}L", each.name, each.value)),
            ),
            (Kind::Constant(constant), _) => {
                match constant.value.on(Target::Linux) {
                    Value::Members(members) => claims.extend(members.iter().map(|(path, value)| {
                        has_value(&format!("({{ {} it = {name}; it.{path}; }})", constant.ty), value)
                    })),
                    value => claims.push(has_value(name, value)),
                }
                if let Type::Primitive(primitive) = constant.ty {
                    let (size, ty) = (primitive.layout(Target::Linux).size, primitive.c_name());
                    claims.push(format!(
                        "sizeof({name}) == {size} && (__typeof__({name}))-1 / 2 == ({ty})-1 / 2"
                    ));
                }
            }
            _ => {}
        }
    }
    claims
}

fn has_value(expression: &str, value: &Value) -> String {
    match value {
        Value::Int(value) => format!("(unsigned long)({expression}) == {}UL", value.cast_unsigned()),
        Value::Float(bits) => {
            format!("(union {{ double d; unsigned long u; }}){{ {expression} }}.u == {bits}UL")
        }
        Value::Text(text) => {
            let octal: String = text.chars().map(|byte| format!("\\{:o}", u32::from(byte))).collect();
            format!("__builtin_memcmp({expression}, \"{octal}\", {}) == 0", text.chars().count() + 1)
        }
        Value::Members(_) => unreachable!("members have plain values"),
    }
}
