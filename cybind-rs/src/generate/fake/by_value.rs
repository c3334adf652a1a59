//! C types that are passed and returned like a library's types.
//!
//! A fake is built without the headers, and its tables already describe each value's bytes. So its prototypes need
//! only types that travel in the same registers.

use std::fmt::Write;

use crate::model::passing::{Abi, Class, Passing};
use crate::model::{Exotic, Index, Kind, Layout, Primitive, Target, Type};

/// The typedefs that the prototypes name.
#[derive(Default)]
pub struct StandIns {
    definitions: Vec<String>,
}

impl StandIns {
    /// `None` if the model cannot tell how `ty` is passed.
    pub fn of(&mut self, index: &Index<'_>, ty: &Type) -> Option<String> {
        let resolved = index.resolve(ty);
        Some(match resolved {
            Type::Void => "void".to_owned(),
            Type::Primitive(Primitive::SSize) => "long".to_owned(),
            Type::Primitive(primitive) => primitive.c_name().to_owned(),
            Type::Pointer { .. } | Type::Function(_) => "void *".to_owned(),
            Type::Exotic(exotic) if **exotic == Exotic::VaList => "void *".to_owned(),
            // A complex `long double` is returned like no struct.
            Type::Exotic(exotic) if **exotic == Exotic::Complex(Exotic::LongDouble.into()) => {
                resolved.to_string()
            }
            _ if let Some(Kind::Enum(definition)) = index.definition(ty).map(|item| &item.kind) => {
                format!("uint{}_t", definition.size * 8)
            }
            _ => self.of_aggregate(index, ty)?,
        })
    }

    fn of_aggregate(&mut self, index: &Index<'_>, ty: &Type) -> Option<String> {
        let layout = index.layout(ty, Target::Linux)?;
        let on = |abi: Abi| struct_passed_as(&index.passing(ty, abi)?, layout);
        let definition =
            format!("#ifdef __aarch64__\n{}\n#else\n{}\n#endif\n", on(Abi::Aarch64)?, on(Abi::SystemV)?);
        let position = self.definitions.iter().position(|known| *known == definition).unwrap_or_else(|| {
            self.definitions.push(definition);
            self.definitions.len() - 1
        });
        Some(format!("passed_{position}"))
    }

    pub fn write(&self, source: &mut String) {
        for (position, definition) in self.definitions.iter().enumerate() {
            let _ = writeln!(source, "typedef\n{definition}passed_{position};");
        }
    }
}

fn struct_passed_as(passing: &Passing, Layout { size, align }: Layout) -> Option<String> {
    let fields = match passing {
        Passing::Floats { count, size: 2 } => format!("_Float16 parts[{count}];"),
        Passing::Floats { count, size: 4 } => format!("float parts[{count}];"),
        Passing::Floats { count, size: 8 } => format!("double parts[{count}];"),
        Passing::Floats { count, .. } => format!("long double parts[{count}];"),
        // A small struct goes to memory only if it has a field that is not aligned.
        Passing::Memory if size <= 16 => {
            format!(
                "char first; short unaligned __attribute__((packed)); char rest[{}];",
                size.checked_sub(3)?
            )
        }
        Passing::Memory => format!("char bytes[{size}];"),
        Passing::Registers(classes) => match classes.as_slice() {
            [Class::X87, Class::X87] => "long double value;".to_owned(),
            [Class::Sse, Class::SseUp] => "double value __attribute__((vector_size(16)));".to_owned(),
            classes => {
                let field = |(position, class): (usize, &Class)| match class {
                    Class::Integer => Some(format!("uint64_t part_{position};")),
                    Class::Sse => Some(format!("double part_{position};")),
                    _ => None,
                };
                classes.iter().enumerate().map(field).collect::<Option<String>>()?
            }
        },
    };
    Some(format!("struct __attribute__((aligned({align}))) {{ {fields} }}"))
}
