//! Decisions on small headers. The first is the bindings' and the second the library's.

use super::*;
use crate::error::Result;
use crate::model::Catalog;
use crate::parse::Parser;
use crate::spec::Specs;

const OUT: &str = "[function.get]\nparams.s = 'out'\n";

struct Project {
    specs: Specs,
    catalog: Catalog,
}

/// Release 1.0 has the first header, 1.1 the second, and so on.
fn project(entries: &str, headers: &[&str]) -> Project {
    let project = "format = 1\n[crate]\nname = 'toy'\nversion = '0.1.0'\ndescription = ''\n\
                   product = 'Toy'\nfeature_prefix = 'v'";
    let library = format!(
        "format = 1\n[library]\ntitle = 'Toy'\nheaders = ['toy.h']\nabi = 'per-release'\n\
         file = [{{ linux = 'libtoy.so.1' }}]\n\
         version = {{ function = 'version', constant = 'VERSION', scale = [100, 1] }}\n{entries}"
    );
    let files = [("project.toml".into(), project.into()), ("toy.toml".into(), library)];
    let specs = Specs::from_files(files.into()).unwrap();
    let parser = crate::toolkit::with_libclang(false, Parser::load).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let model = |(minor, header): (usize, &&str)| {
        let text = format!("#define VERSION {}\nint version(void);\n{header}\n", 100 + minor);
        std::fs::write(folder.path().join("toy.h"), text).unwrap();
        let input = crate::parse::Input { folders: vec![folder.path().to_owned()], ..Default::default() };
        let library = parser.library(&specs.libraries[0], &input).unwrap();
        (format!("1.{minor}").parse().unwrap(), library)
    };
    let pins = [("toy".to_owned(), headers.iter().enumerate().map(model).collect())].into();
    Project { specs, catalog: Catalog { pins, ..Catalog::default() } }
}

impl Project {
    fn tables(&self) -> Result<FileTables> {
        Ok(tables::tables(&self.specs.libraries[0], &self.catalog)?.remove(0))
    }

    fn handling(&self) -> Handling {
        let indexes: Vec<Index> = self.catalog.pins_of("toy").values().map(Index::new).collect();
        handling(&self.specs.libraries[0], "get", &indexes[0], &indexes[1])
    }

    fn translation(&self) -> Translation {
        match &self.tables().unwrap().guards[0].cases[0].1 {
            Action::Adapt { outputs, .. } => outputs[0].1.on(Target::Linux).clone(),
            other => panic!("{other:?}"),
        }
    }
}

fn with_fields(entries: &str, releases: &[&str]) -> Project {
    let header = |fields| format!("struct S {{ {fields} }}; int get(struct S *s);");
    let headers: Vec<String> = releases.iter().map(header).collect();
    project(entries, &headers.iter().map(String::as_str).collect::<Vec<_>>())
}

#[test]
fn each_kind_of_change_to_a_struct_has_its_handling() {
    use Handling::{Direct, Refuse, Translate};
    for (ours, theirs, as_output, as_input) in [
        ("int a;", "const unsigned renamed;", Direct, Direct),
        ("int a;", "union { int a; float b; };", Direct, Direct),
        ("union { int a; float b; };", "int a;", Direct, Direct),
        ("int a, reserved[3];", "int a, b, reserved[2];", Direct, Direct),
        ("struct S *next; int a, reserved;", "struct S *next; int a, b;", Direct, Direct),
        ("int a, b, reserved[2];", "int a, reserved[3];", Translate, Refuse),
        ("int a;", "int a, b;", Translate, Refuse),
        ("int a, b;", "int b, a;", Translate, Refuse),
        ("int a, b;", "int a; float c;", Translate, Refuse),
        ("int a[4];", "_Alignas(16) int a[4];", Translate, Refuse),
        ("int a;", "float a;", Refuse, Refuse),
        ("int a;", "long long a;", Refuse, Refuse),
        ("int a[2];", "int a[3];", Refuse, Refuse),
        ("char *a;", "char *a; int b;", Refuse, Refuse),
        ("struct T { int a; } *t;", "struct T { int a, b; } *t;", Refuse, Refuse),
        ("int (*f)(int);", "int (*f)(int, int);", Refuse, Refuse),
        ("int a : 3, b : 3;", "int b : 3, a : 3;", Refuse, Refuse),
        ("int n, rest[];", "int n, m, rest[];", Refuse, Refuse),
    ] {
        assert_eq!(with_fields(OUT, &[ours, theirs]).handling(), as_output, "{ours} on {theirs}");
        assert_eq!(with_fields("", &[ours, theirs]).handling(), as_input, "{ours} on {theirs}, with no role");
    }
}

#[test]
fn a_changed_signature_is_refused() {
    let ours = "int get(int a, int b);";
    for theirs in
        ["int get(int a);", "long get(int a, int b);", "int get(int a, float b);", "int get(int b, int a);"]
    {
        assert_eq!(project("", &[ours, theirs]).handling(), Handling::Refuse, "{theirs}");
    }
    assert_eq!(project("", &[ours, "int get(int x, unsigned y);"]).handling(), Handling::Direct);
}

#[test]
fn an_array_of_outputs_is_refused() {
    let project = with_fields("[function.get]\nparams.s = 'out[2]'", &["int a;", "int a, b;"]);
    assert_eq!(project.handling(), Handling::Refuse);
}

#[test]
fn fields_move_by_name_through_nested_arrays() {
    let ours = "struct E { int x, y; } e[2]; short gone; int n;";
    let entries = format!("{OUT}[struct.E]\nabsent.y = -1");
    let plan = with_fields(&entries, &[ours, "long first; struct E { int x; } e[2]; int n;"]).translation();
    assert_eq!(plan.scratch, Some((24, 8)));
    assert_eq!(plan.shared, [(0, 8, 4), (8, 12, 4), (20, 16, 4)]);
    assert_eq!(plan.absent, [(16, 2, 0), (4, 4, -1), (12, 4, -1)]);
}

#[test]
fn a_field_in_reserved_space_is_set_in_place() {
    let ours = "void *p; union { int id; long unused; }; long reserved[1];";
    let entries = format!("{OUT}[struct.S]\nabsent.id = -1");
    let plan = with_fields(&entries, &[ours, "void *p; long reserved[2];"]).translation();
    assert_eq!(plan, Translation { size: 24, scratch: None, shared: vec![], absent: vec![(8, 4, -1)] });
}

#[test]
fn an_unknown_version_may_not_write_a_struct_that_nobody_vouches_for() {
    let types = "struct S { int a; }; struct Holder { struct S *inner; }; struct Opaque;";
    for (parameter, entries, refused) in [
        ("struct S *s", "", true),
        ("struct S **s", "", true),
        ("const struct Holder *s", "", true),
        ("const struct S *s", "", false),
        ("struct Opaque *s", "", false),
        ("int *s", "", false),
        ("struct S *s", "[function.get]\nparams.s = 'in'", false),
        ("struct S *s", "[struct.S]\nstable = 'promised'", false),
    ] {
        let tables = project(entries, &[&format!("{types} int get({parameter});")]).tables().unwrap();
        assert_eq!(
            tables.guards.iter().any(|guard| guard.writes.is_some()),
            refused,
            "{parameter} {entries}"
        );
    }
}

#[test]
fn releases_that_share_a_layout_share_a_guard() {
    let tables =
        with_fields(OUT, &["int a;", "int a;", "int a, b;", "int a, b;", "int a;"]).tables().unwrap();
    let minors =
        |releases: &[crate::release::Release]| releases.iter().map(|it| it.minor).collect::<Vec<_>>();
    let pairs: Vec<_> =
        tables.guards.iter().map(|it| (minors(&it.bindings), minors(&it.cases[0].0))).collect();
    assert_eq!(pairs, [(vec![0, 1, 4], vec![2, 3]), (vec![2, 3], vec![0, 1, 4])]);
    assert_eq!(tables.releases[3].1.as_deref(), Some("1.3"));
}

#[test]
fn a_claim_that_a_release_contradicts_is_an_error() {
    let error =
        |entries, releases: &[&str]| with_fields(entries, releases).tables().err().map(|it| it.to_string());
    let stable = "[struct.S]\nstable = 'promised'";
    for changed in ["int a, b, c;", "int b, a;", "int a, reserved;"] {
        let message = error(stable, &["int a, b;", "int a, b;", changed]).unwrap();
        assert!(message.contains("from 1.1 to 1.2") && message.contains("specs/toy.toml"), "{message}");
    }
    assert_eq!(error(stable, &["int a, reserved;", "int a, b;"]), None);
    for field in ["char a;", "float a;"] {
        assert!(error("[struct.S]\nabsent.a = 300", &[field]).unwrap().contains("can hold 300"));
    }
}
