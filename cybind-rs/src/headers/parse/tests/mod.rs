//! The tiny headers in `headers/` are compared with gcc and with `snapshots/` (`cargo insta review`).

mod expressions;
mod faults;
mod files;
mod gcc;
mod passing;
mod system;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use super::Parser;
use crate::base::error::Result;
use crate::model::{Item, Kind, Library, PerTarget, Value};
use crate::spec::Specs;

const PROJECT: &str = "[crate]\nname = 'c'\nversion = '0.1.0'\ndescription = ''\n\
                       product = ''\nfeature_prefix = 'v'";

/// A worker is this executable with only that test selected.
pub const WORKER_ENTRY: &str = "headers::parse::tests::a_crash_names_the_header_and_spares_the_next_parse";

#[test]
fn a_crash_names_the_header_and_spares_the_next_parse() {
    super::serve_if_asked();
    let error = parse("#pragma clang __debug parser_crash\n").unwrap_err().to_string();
    assert!(error.contains("libclang crashed on") && error.contains("tiny.h"), "{error}");
    assert_eq!(outline(&parse("int f(void);").unwrap()), "int f(void) => f\n");
}

/// Parses `header` beside another library, `other.h`. `keys` are more lines of `[library]`.
fn parse_in(folder: &Path, header: &str, keys: &str) -> Result<Library> {
    parse_with("built-in", folder, header, keys)
}

fn parse_with(standard_headers: &str, folder: &Path, header: &str, keys: &str) -> Result<Library> {
    static PARSER: LazyLock<Parser> =
        LazyLock::new(|| crate::headers::wheels::with_libclang(false, Parser::load).unwrap());
    let spec = |header: &str, keys: &str| {
        format!(
            "format = 1\n[library]\ntitle = ''\nheaders = ['{header}']\nfile = [{{ linux = 'l' }}]\n{keys}"
        )
    };
    let specs = Specs::from_files(BTreeMap::from([
        (
            "project.toml".to_owned(),
            format!("format = 1\nstandard_headers = '{standard_headers}'\n{PROJECT}"),
        ),
        ("other.toml".to_owned(), spec("other.h", "")),
        ("tiny.toml".to_owned(), spec(header, keys)),
    ]))?;
    let others = specs.libraries.iter().filter(|other| other.name != "tiny");
    let foreign_headers = others.flat_map(|other| other.about.headers.clone()).collect();
    let input = super::Input { folders: vec![folder.to_owned()], foreign_headers, absent: Vec::new() };
    PARSER.library(specs.library("tiny").unwrap(), &input)
}

fn folder_with(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::Builder::new().prefix("en-têtes C ").tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn parse(header: &str) -> Result<Library> {
    parse_in(folder_with(&[("tiny.h", header.as_bytes())]).path(), "tiny.h", "")
}

fn outline(library: &Library) -> String {
    library.items.iter().map(|item| describe(item)).collect()
}

fn per_target<T>(fact: &PerTarget<T>, show: impl Fn(&T) -> String) -> String {
    match fact {
        PerTarget::Same(value) => show(value),
        PerTarget::Split { linux, windows } => format!("{} (Windows: {})", show(linux), show(windows)),
    }
}

fn describe(item: &Item) -> String {
    let doc = |doc: &Option<String>, indent: &str| -> String {
        doc.iter().flat_map(|doc| doc.lines()).map(|line| format!("{indent}///{line}\n")).collect()
    };
    let name = &item.name;
    let mut members = String::new();
    let head = match &item.kind {
        Kind::Typedef(ty) => format!("typedef {}", ty.declare_with_lens(name)),
        Kind::Record(record) => {
            for field in &record.fields {
                let declared = field.ty.declare(field.name.as_deref().unwrap_or("_"));
                let width = field.bit_width.map(|width| format!(":{width}")).unwrap_or_default();
                let bit = per_target(&field.bit_offset, u64::to_string);
                writeln!(members, "{}    {declared}{width} at bit {bit}", doc(&field.doc, "    ")).unwrap();
            }
            let layout = record.layout.map_or("opaque".to_owned(), |layout| {
                per_target(&layout, |layout| format!("size {} align {}", layout.size, layout.align))
            });
            let keyword = if record.union { "union" } else { "struct" };
            format!("{keyword} {name} [{}] {layout}", record.spelling.as_deref().unwrap_or_default())
        }
        Kind::Enum(definition) => {
            for each in &definition.enumerators {
                writeln!(members, "{}    {} = {}", doc(&each.doc, "    "), each.name, each.value).unwrap();
            }
            format!(
                "enum {name} [{}] size {}",
                definition.spelling.as_deref().unwrap_or_default(),
                definition.size
            )
        }
        Kind::Function(function) => {
            function.aliases.iter().for_each(|alias| writeln!(members, "    alias {alias}").unwrap());
            function
                .variants
                .iter()
                .for_each(|(name, symbol)| writeln!(members, "    {name} => {symbol}").unwrap());
            format!("{} => {}", function.signature.prototype_with_lens(name), function.symbol)
        }
        Kind::Inline(signature) => format!("inline {}", signature.prototype(name)),
        Kind::Variable(variable) => {
            let storage = if variable.thread_local { "extern _Thread_local" } else { "extern" };
            format!(
                "{storage} {}{}",
                variable.ty.declare(name),
                if variable.constant { " (const)" } else { "" }
            )
        }
        Kind::Constant(constant) => {
            let value = per_target(&constant.value, |value| match value {
                Value::Int(value) => value.to_string(),
                Value::Float(bits) => format!("{:?}", f64::from_bits(*bits)),
                Value::Text(text) => format!("{text:?}"),
                Value::Members(members) => format!("{members:?}"),
            });
            format!("{} = {value}", constant.ty.declare(name))
        }
        Kind::Unbound(unbound) => {
            format!("unbound {:?} {name} at {}: {}", unbound.what, unbound.place, unbound.reason)
        }
    };
    let flag = |is_set, flag| if is_set { flag } else { "" };
    let flags = [flag(item.foreign, " (foreign)"), flag(item.deprecated, " (deprecated)")].concat();
    let place = item.place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
    format!("{}{head}{flags}{place}\n{members}", doc(&item.doc, ""))
}

fn checked(header: &str, keys: &str) -> Library {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/headers/parse/tests/headers");
    let library = parse_in(&folder, header, keys).unwrap_or_else(|error| panic!("{error}"));
    gcc::assert_agrees(&library, &folder.join(header));
    library
}

#[test]
fn records_and_enums() {
    insta::assert_snapshot!(outline(&checked("records.h", "")));
}

#[test]
fn functions_and_variables() {
    let keys = "variants.threaded = 'THREADED'\ndefines = ['WITH_EXTRA', 'LEVEL=3']";
    insta::assert_snapshot!(outline(&checked("functions.h", keys)));
}

#[test]
fn a_version_inside_a_symbol_is_no_part_of_the_name() {
    let library = parse("int dot_v2_64(void);\n#define dot_64 dot_v2_64\n").unwrap();
    assert_eq!(outline(&library), "int dot_64(void) => dot_v2_64\n");
}

#[test]
fn macros() {
    insta::assert_snapshot!(outline(&checked("macros.h", "")));
}

#[test]
fn unbound() {
    insta::assert_snapshot!(outline(&checked("unbound.h", "")));
}

#[test]
fn windows() {
    insta::assert_snapshot!(outline(&checked("windows.h", "platforms = ['linux', 'windows']")));
}

#[test]
fn doxygen() {
    insta::assert_snapshot!(outline(&checked("doxygen.h", "doxygen = true")));
    assert!(!outline(&checked("doxygen.h", "")).contains("///"));
}

#[test]
fn types_of_another_library_are_kept_only_if_reached() {
    insta::assert_snapshot!(outline(&checked("foreign.h", "")));
}

#[test]
fn built_in_standard_headers_agree_with_the_c_library() {
    let library = checked("standard.h", "");
    assert!(!outline(&library).contains("unbound"), "{}", outline(&library));
}
