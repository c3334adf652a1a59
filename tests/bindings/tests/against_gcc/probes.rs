//! The same questions, put in C and in Rust.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use serde_json::Value;

use crate::library::Library;

/// Two initialisers of an `Answer`, which print the same line if the crate is right.
pub struct Probe {
    pub c: String,
    pub rust: String,
}

pub const C_PRELUDE: &str = r#"
#include <stddef.h>
#include <stdio.h>
#define NUMBER(value) { (long long)(value) }
#define TEXT(value) { 0, value }
#define BYTES(place) { digest((const unsigned char *)&(place), sizeof(place)) }
#define BITS(type, member) ({ static type record; record.member = -1; digest((void *)&record, sizeof record); })
static long long digest(const unsigned char *bytes, size_t size) {
    unsigned long long sum = 0;
    while (size--) sum = sum * 257 + *bytes++;
    return sum;
}
int main(void) {
    const struct { long long number; const char *text; } answers[] = { VALUES };
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
        answers[i].text ? puts(answers[i].text) : printf("%lld\n", answers[i].number);
}
"#;

pub const RUST_PRELUDE: &str = r#"
#![allow(warnings)]
use std::mem::{MaybeUninit, offset_of};
use Answer::*;
enum Answer { Size(usize), Number(i64), Text(&'static std::ffi::CStr), Computed(fn() -> i64) }
fn print(answers: &[Answer]) {
    let lines = answers.iter().map(|answer| match answer {
        Size(size) => size.to_string(),
        Number(number) => number.to_string(),
        Text(text) => text.to_str().unwrap().to_owned(),
        Computed(compute) => compute().to_string(),
    });
    println!("{}", lines.collect::<Vec<_>>().join("\n"));
}
fn digest<T>(value: T) -> i64 {
    digest_of(unsafe { std::slice::from_raw_parts((&raw const value).cast::<u8>(), size_of::<T>()) }.to_vec())
}
fn digest_of(bytes: Vec<u8>) -> i64 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_mul(257).wrapping_add(i64::from(*byte)))
}
fn filled<T>(byte: u8) -> T {
    let mut value = MaybeUninit::<T>::uninit();
    unsafe { value.as_mut_ptr().write_bytes(byte, 1); value.assume_init() }
}
/// The bytes of a record that was all zeros before `set`.
fn set_in<T>(set: fn(&mut T)) -> Vec<u8> {
    let mut record = MaybeUninit::<T>::zeroed();
    set(unsafe { record.assume_init_mut() });
    unsafe { std::slice::from_raw_parts(record.as_ptr().cast::<u8>(), size_of::<T>()) }.to_vec()
}
"#;

pub fn probes(library: &Library) -> Vec<Probe> {
    let types = ["typedef", "record", "enum"]
        .into_iter()
        .flat_map(|kind| library.of_kind(kind).map(move |(name, details)| (name, (kind, details))));
    let mut probes = Probes { library, types: types.collect(), list: Vec::new() };
    for (name, target) in library.of_kind("typedef") {
        let (kind, details) = probes.resolve(target);
        if kind != "void" && kind != "fn" && (kind != "record" || details.get("layout").is_some()) {
            probes.layout(name, name);
        }
    }
    for (name, record) in library.of_kind("record") {
        if let Some(spelling) = record["spelling"].as_str().filter(|_| record.get("layout").is_some()) {
            probes.record(name, spelling, record);
        }
    }
    for (name, definition) in library.of_kind("enum") {
        if let Some(spelling) = definition["spelling"].as_str() {
            probes.layout(name, spelling);
        }
    }
    // Another library's enumerators are in that library's module only.
    for item in library.items.iter().filter(|item| item.get("foreign").is_none()) {
        for enumerator in item["enum"]["enumerators"].as_array().into_iter().flatten() {
            probes.enumerator(enumerator["name"].as_str().unwrap());
        }
    }
    let constants = library
        .of_kind("constant")
        .filter(|(name, _)| !library.spec.skips("constant", name, library.release));
    constants.for_each(|(name, constant)| probes.constant(name, constant));
    probes.list
}

struct Probes<'l> {
    library: &'l Library,
    /// The kind and the details of each type.
    types: BTreeMap<&'l str, (&'l str, &'l Value)>,
    list: Vec<Probe>,
}

impl<'l> Probes<'l> {
    fn number(&mut self, c: String, rust: String) {
        self.list.push(Probe { c: format!("NUMBER({c})"), rust });
    }

    fn bytes(&mut self, c: &str, rust: &str) {
        self.list.push(Probe { c: format!("BYTES({c})"), rust: format!("Computed(|| digest(sys::{rust}))") });
    }

    /// The kind and the details of `ty`, behind any typedefs.
    fn resolve(&self, ty: &'l Value) -> (&'l str, &'l Value) {
        match ty.as_object().and_then(|ty| ty.iter().next()) {
            Some((kind, name)) if kind == "named" => match self.types[name.as_str().unwrap()] {
                ("typedef", target) => self.resolve(target),
                definition => definition,
            },
            Some((kind, details)) => (kind, details),
            None => ("void", ty),
        }
    }

    fn layout(&mut self, name: &str, spelling: &str) {
        self.number(format!("sizeof({spelling})"), format!("Size(size_of::<sys::{name}>())"));
        self.number(format!("_Alignof({spelling})"), format!("Size(align_of::<sys::{name}>())"));
    }

    fn record(&mut self, name: &str, spelling: &str, record: &'l Value) {
        self.layout(name, spelling);
        self.members(name, spelling, record, false);
    }

    /// `record` is the type called `name`, or an anonymous member of it.
    fn members(&mut self, name: &str, spelling: &str, record: &'l Value, is_anonymous: bool) {
        for field in record["fields"].as_array().into_iter().flatten() {
            let Some(member) = field["name"].as_str() else {
                self.members(name, spelling, self.resolve(&field["type"]).1, true);
                continue;
            };
            let underscore = if member.starts_with('_') { "_" } else { "" };
            let setter = format!("set_{underscore}{}", member.to_snake_case());
            let set = format!("set_in::<sys::{name}>(|record| unsafe {{ record.{setter}(filled(255)) }})");
            if field.get("width").is_some() {
                self.number(format!("BITS({spelling}, {member})"), format!("Computed(|| digest_of({set}))"));
                continue;
            }
            let rust = if is_anonymous {
                // A private member starts at the first byte that its setter changes.
                format!("Computed(|| {set}.iter().position(|byte| *byte != 0).unwrap() as i64)")
            } else {
                format!("Size(offset_of!(sys::{name}, {}))", escaped(member))
            };
            self.number(format!("offsetof({spelling}, {member})"), rust);
            self.unnamed_record(&format!("(({spelling} *)0)->{member}"), &field["type"]);
        }
    }

    /// A record without a name in C is reached through an expression of its type.
    fn unnamed_record(&mut self, expression: &str, ty: &'l Value) {
        if let Some(array) = ty.get("array") {
            self.unnamed_record(&format!("{expression}[0]"), &array["of"]);
        } else if let Some(name) = ty["named"].as_str()
            && let ("record", record) = self.types[name]
            && record.get("spelling").is_none()
        {
            self.record(name, &format!("__typeof__({expression})"), record);
        }
    }

    /// An enum holds an `i32`, and larger values keep their bits.
    fn enumerator(&mut self, name: &str) {
        let c = format!("sizeof({name}) == 4 ? (int){name} : (long long){name}");
        self.number(c, format!("Number(sys::{name}.0 as i64)"));
    }

    /// Compares a value field by field, as Rust leaves padding undefined.
    fn fields(&mut self, c: &str, rust: &str, ty: &'l Value) {
        let ("record", record) = self.resolve(ty) else { return self.bytes(c, rust) };
        for field in record["fields"].as_array().unwrap() {
            let member = field["name"].as_str().unwrap();
            self.fields(&format!("{c}.{member}"), &format!("{rust}.{}", escaped(member)), &field["type"]);
        }
    }

    fn constant(&mut self, name: &str, constant: &'l Value) {
        let value = constant["value"].get("linux").unwrap_or(&constant["value"]);
        if value.get("text").is_some() {
            return self.list.push(Probe { c: format!("TEXT({name})"), rust: format!("Text(sys::{name})") });
        }
        if value.get("float").is_some() {
            return self.bytes(&format!("(__typeof__({name})){{{name}}}"), name);
        }
        if value.get("members").is_some() {
            let record = constant["type"]["named"].as_str().unwrap();
            return self.fields(&format!("({record}[]){{{name}}}[0]"), name, &constant["type"]);
        }
        assert!(value.get("int").is_some(), "teach this test to compare {name}");
        match self.resolve(&constant["type"]).0 {
            "enum" => self.enumerator(name),
            "ptr" => self.number(name.to_owned(), format!("Computed(|| sys::{name} as i64)")),
            _ => {
                let corrected = |(wrong, right)| format!("({name}) == {wrong} ? {right} : ({name})");
                let c = self.library.correction(name).map_or(name.to_owned(), corrected);
                self.number(c, format!("Number(sys::{name} as i64)"));
            }
        }
    }
}

/// The keywords of Rust that CUDA uses for fields.
fn escaped(field: &str) -> String {
    let is_keyword = matches!(
        field,
        "type" | "fn" | "in" | "ref" | "box" | "mod" | "priv" | "use" | "match" | "loop" | "async"
    );
    format!("{field}{}", if is_keyword { "_" } else { "" })
}
