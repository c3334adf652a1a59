//! C expressions that are true if a header's snapshot, and the constants of its crate, are right.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::header::Header;

pub struct Claims<'h> {
    pub list: Vec<String>,
    /// Each typedef, record and enum.
    types: BTreeMap<&'h str, &'h Value>,
}

impl<'h> Claims<'h> {
    /// `constants` has the bytes that each has in Rust, as octal escapes.
    pub fn of(header: &'h Header, constants: &BTreeMap<&str, &str>) -> Self {
        let is_type =
            |item: &&Value| ["typedef", "record", "enum"].iter().any(|kind| item.get(kind).is_some());
        let types = header.items.iter().filter(is_type).map(|item| (item["name"].as_str().unwrap(), item));
        let mut claims = Self { list: Vec::new(), types: types.collect() };
        for (_, record) in header.of_kind("record") {
            if let Some(spelling) = record["spelling"].as_str() {
                claims.record(spelling, record);
            }
        }
        for (_, definition) in header.of_kind("enum") {
            let size = |spelling: &str| format!("sizeof({spelling}) == {}", definition["size"]);
            claims.list.extend(definition["spelling"].as_str().map(size));
        }
        for (name, target) in header.of_kind("typedef") {
            claims.same_type(name, claims.spell(target));
        }
        for (name, function) in header.of_kind("function") {
            claims.same_type(&format!("__typeof__({name})"), claims.function(&function["signature"]));
        }
        let macros = BTreeSet::from_iter(header.of_kind("constant").map(|(name, _)| name));
        for (name, is_text) in header.constants() {
            let Some(bytes) = constants.get(&*format!("{}.{name}", header.library)) else { continue };
            let size = bytes.len() / 4;
            claims.list.push(if is_text {
                format!("!__builtin_memcmp({name}, \"{bytes}\", {size} + 1)")
            } else if macros.contains(name) {
                // An alias of an enumerator is an `int` in C, and has the enum's size in Rust.
                format!("({{ __auto_type v = {name}; !__builtin_memcmp(&v, \"{bytes}\", {size}) && sizeof v >= {size}; }})")
            } else {
                format!("({{ long v = {name}; !__builtin_memcmp(&v, \"{bytes}\", {size}); }})")
            });
        }
        for (name, constant) in header.of_kind("constant") {
            for member in constant["value"]["members"].as_array().into_iter().flatten() {
                let (ty, path) = (claims.spell(&constant["type"]).unwrap(), member[0].as_str().unwrap());
                let claim = |value: i64| format!("({{ {ty} v = {name}; (long)v.{path} == {value}L; }})");
                claims.list.extend(member[1]["int"].as_i64().map(claim));
            }
        }
        claims
    }

    fn record(&mut self, spelling: &str, record: &'h Value) {
        if let Some(layout) = record.get("layout") {
            self.list.push(format!(
                "sizeof({spelling}) == {} && _Alignof({spelling}) == {}",
                layout["size"], layout["align"]
            ));
            self.members(spelling, record, 0);
        }
    }

    /// `record` starts `start` bits into the type `spelling`.
    fn members(&mut self, spelling: &str, record: &'h Value, start: u64) {
        for field in record["fields"].as_array().into_iter().flatten() {
            let bit = start + field["bit"].as_u64().unwrap();
            let inner = field["type"]["named"].as_str().and_then(|name| self.types[name].get("record"));
            let Some(name) = field["name"].as_str() else {
                inner.into_iter().for_each(|inner| self.members(spelling, inner, bit));
                continue;
            };
            // A macro may have a member's name.
            let bare = |claim: String| {
                format!(
                    "\n#pragma push_macro(\"{name}\")\n#undef {name}\n{claim}\n#pragma pop_macro(\"{name}\")\n"
                )
            };
            self.list.push(bare(match field["width"].as_u64() {
                None => format!("__builtin_offsetof({spelling}, {name}) == {}", bit / 8),
                Some(width) => format!(
                    "({{ static {spelling} v = {{ .{name} = -1 }}; int is_right = 1; \
                     for (int i = 0; i < 8 * sizeof v; i++) \
                     is_right &= (((char *)&v)[i / 8] >> i % 8 & 1) == (i >= {bit} && i < {bit} + {width}); is_right; }})"
                ),
            }));
            if let Some(inner) = inner.filter(|inner| inner.get("spelling").is_none()) {
                self.record(&format!("__typeof__((({spelling} *)0)->{name})"), inner);
            }
        }
    }

    fn same_type(&mut self, actual: &str, expected: Option<String>) {
        self.list
            .extend(expected.map(|expected| format!("__builtin_types_compatible_p({actual}, {expected})")));
    }

    /// `None` if it needs a type that has no name in C, or that Rust lacks.
    fn spell(&self, ty: &Value) -> Option<String> {
        let Some((kind, details)) = ty.as_object().and_then(|ty| ty.iter().next()) else {
            return Some("void".into());
        };
        Some(match kind.as_str() {
            "c" => primitive(details.as_str()?).to_owned(),
            "named" => {
                let item = self.types[details.as_str()?];
                item.get("record")
                    .or(item.get("enum"))
                    .map_or(details, |it| &it["spelling"])
                    .as_str()?
                    .to_owned()
            }
            "ptr" => format!(
                "__typeof__({} {} *)",
                self.spell(&details["to"])?,
                details.get("const").map_or("", |_| "const")
            ),
            "array" if details["len"] == 0 => return None,
            "array" => format!("__typeof__({} [{}])", self.spell(&details["of"])?, details["len"]),
            "fn" => self.function(details)?,
            _ if details == "va_list" => "__builtin_va_list".to_owned(),
            _ => return None,
        })
    }

    fn function(&self, signature: &Value) -> Option<String> {
        let params =
            signature["params"].as_array().into_iter().flatten().map(|param| self.spell(&param["type"]));
        let mut params: Vec<String> = params.collect::<Option<_>>()?;
        params.extend(signature.get("variadic").map(|_| "...".to_owned()));
        let params = if params.is_empty() { "void".to_owned() } else { params.join(", ") };
        Some(format!("__typeof__({} ({params}))", self.spell(&signature["returns"])?))
    }
}

fn primitive(name: &str) -> &str {
    match name {
        "bool" => "_Bool",
        "schar" | "i8" => "signed char",
        "uchar" | "u8" => "unsigned char",
        "i16" => "short",
        "ushort" | "u16" => "unsigned short",
        "i32" => "int",
        "uint" | "u32" => "unsigned",
        "i64" | "ssize" => "long",
        "ulong" | "u64" | "size" => "unsigned long",
        "longlong" => "long long",
        "ulonglong" => "unsigned long long",
        "i128" => "__int128",
        "u128" => "unsigned __int128",
        same => same,
    }
}
