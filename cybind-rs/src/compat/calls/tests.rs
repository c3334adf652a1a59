//! Decisions on small headers. The first is the bindings' and the second the library's.

use super::*;
use crate::base::error::Result;
use crate::headers::parse::Parser;
use crate::model::{Catalog, Index, Target};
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
    let parser = crate::headers::wheels::with_libclang(false, Parser::load).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let model = |(minor, header): (usize, &&str)| {
        let text = format!("#define VERSION {}\nint version(void);\n{header}\n", 100 + minor);
        std::fs::write(folder.path().join("toy.h"), text).unwrap();
        let input =
            crate::headers::parse::Input { folders: vec![folder.path().to_owned()], ..Default::default() };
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
            Action::Adapt(_, Adaptation::Outputs(outputs)) => outputs[0].table.on(Target::Linux).clone(),
            other => panic!("{other:?}"),
        }
    }
}

fn names(all: &[impl ToString]) -> Vec<String> {
    all.iter().map(ToString::to_string).collect()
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
fn an_array_is_translated_if_it_is_an_output_with_a_known_count() {
    use Handling::{Refuse, Translate};
    let header = |fields| format!("struct S {{ {fields} }}; int get(struct S *s, int n, unsigned *found);");
    for (role, expected) in [
        ("out[2]", Translate),
        ("out[n]", Translate),
        ("fetch[found]", Translate),
        ("inout[n]", Refuse),
        ("in[n]", Refuse),
    ] {
        let entries = format!("[function.get]\nparams.s = '{role}'");
        assert_eq!(
            project(&entries, &[&header("int a;"), &header("int a, b;")]).handling(),
            expected,
            "{role}"
        );
    }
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
        |releases: Vec<String>| releases.iter().map(|it| it[2..].parse().unwrap()).collect::<Vec<u32>>();
    let pairs: Vec<_> =
        tables.guards.iter().map(|it| (minors(names(&it.bindings)), minors(names(&it.cases[0].0)))).collect();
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

const BUILDS: &str = "[library.builds]\nfunction = 'version'\n";
const STATUS: &str = "[status]\ntype = 'status'\nsuccess = 'FINE'\nfailure = 'BAD'\nwrong_version = 'BAD'\n";
const IDS: &str = "[function.get]\nparams.s = 'inout[n]'\n\
                   [struct.S]\nids = { field = 'id', prefix = 'ID_', status = 'result', refused = 'BAD' }\n";

fn with_ids(entries: &str, releases: &[&str]) -> Project {
    let header = |ids| {
        format!(
            "typedef enum {{ FINE, BAD }} status; enum {{ {ids} }}; struct S {{ int id; status result; }}; status get(int n, struct S *s);"
        )
    };
    let headers: Vec<String> = releases.iter().map(header).collect();
    project(&format!("{STATUS}{entries}"), &headers.iter().map(String::as_str).collect::<Vec<_>>())
}

/// What the bindings of 1.0 do with ids, on each kind of library where they do anything.
fn id_changes(project: &Project) -> Vec<String> {
    let tables = project.tables().unwrap();
    let cases = tables.guards[0].cases.iter().map(|(loaded, action)| match action {
        Action::Adapt(_, Adaptation::Ids { table, .. }) => {
            format!("{}: {:?}", names(loaded).join(", "), table.on(Target::Linux).changes)
        }
        other => format!("{}: {other:?}", names(loaded).join(", ")),
    });
    cases.collect()
}

#[test]
fn an_id_moves_by_name_and_is_refused_where_its_number_means_another() {
    let project =
        with_ids(IDS, &["ID_A, ID_B, ID_C, ID_D = 7, ID_E = 9", "ID_A = 1, ID_B, ID_C = 0, ID_X = 7"]);
    assert_eq!(id_changes(&project), ["1.1: [(0..=1, Some(1)), (2..=2, Some(0)), (7..=7, None)]"]);
    let indexes: Vec<Index> = project.catalog.pins_of("toy").values().map(Index::new).collect();
    let handling =
        |name| ConstantHandling::new(&project.specs.libraries[0], &indexes[0], &indexes[1]).of(name);
    assert_eq!(
        ["ID_A", "ID_D", "BAD"].map(handling),
        [Some(Handling::Translate), Some(Handling::Refuse), None]
    );
}

#[test]
fn builds_in_doubt_lose_only_the_disputed_ids() {
    let releases = ["ID_A, ID_B, ID_C", "ID_B, ID_A, ID_C", "ID_A, ID_B, ID_C, ID_D"];
    let exception = |more: &str| {
        format!("[[library.builds.exception]]\nlinux = {{ since = '5', until = '6' }}\n{more}\n")
    };
    let listed = [exception("releases = ['1.1']"), exception("releases = ['1.1']\ndoubtful = true")].concat();
    assert_eq!(
        id_changes(&with_ids(&format!("{IDS}{BUILDS}{listed}"), &releases)),
        ["like 1.1: [(0..=0, Some(1)), (1..=1, Some(0))]", "perhaps like 1.1, unreadable: [(0..=1, None)]"]
    );
    // Nobody listed the builds of 1.1, so any build may be one.
    assert_eq!(
        id_changes(&with_ids(&format!("{IDS}{BUILDS}"), &releases)),
        ["ordinary, unreadable: [(0..=1, None)]"]
    );
    // The project does not know the release that these builds are like.
    let unknown = format!("{IDS}{BUILDS}{}", exception("releases = ['1.7']"));
    assert_eq!(id_changes(&with_ids(&unknown, &releases[..1])), ["like 1.7: Undeclared"]);
}

#[test]
fn a_patch_counts_only_where_it_differs_from_its_pin() {
    let mut project = with_fields(OUT, &["int a;", "int a, b;"]);
    let pin = project.catalog.pins_of("toy").values().next().unwrap().clone();
    let grown = with_fields(OUT, &["int a, b, c;"]).catalog.pins_of("toy").values().next().unwrap().clone();
    let patches = [("1.0.1".parse().unwrap(), pin), ("1.0.2".parse().unwrap(), grown)];
    project.catalog.patches.insert("toy".to_owned(), patches.into());
    let tables = project.tables().unwrap();
    assert_eq!(names(&Vec::from_iter(tables.releases.iter().map(|it| it.0))), ["1.0", "1.0.2", "1.1"]);
    assert_eq!(Vec::from_iter(tables.guards.iter().flat_map(|it| names(&it.bindings))), ["1.0", "1.1"]);
    assert_eq!(names(&tables.guards[0].cases[0].0), ["1.0.2"]);
}

#[test]
fn a_key_that_cannot_work_is_an_error() {
    let header = "typedef enum { FINE, BAD } status; enum { ID_A }; struct S { int id; status result; }; \
                  status get(int n, struct S *s); status get_old(int n); status get_same(int n, struct S *s);";
    let error = |entries: &str| {
        project(&format!("{STATUS}{entries}"), &[header]).tables().err().map(|it| it.to_string())
    };
    let backwards =
        "[[library.builds.exception]]\nreleases = ['1.0']\nlinux = { since = '7', until = '6.9' }";
    for (entries, part) in [
        ("[function.get]\nequivalent = 'get_old'", "cannot stand in"),
        ("[function.get]\nequivalent = 'absent'", "cannot stand in"),
        (&IDS.replace("'ID_'", "'IDD'"), "no constant starts with `IDD`"),
        (&IDS.replace("'id'", "'di'"), "no 32-bit integer `di`"),
        (&IDS.replace("'BAD'", "'WORSE'"), "no `WORSE`"),
        ("[struct.S]\nolder = 'T'", "`T` is no struct"),
        ("[struct.S]\nbatches = { field = 'id', too_many = 'BAD' }", "nothing counts `id`"),
        (&format!("{BUILDS}{backwards}"), "covers nothing"),
        (&BUILDS.replace("'version'", "'get'"), "cannot report a version"),
    ] {
        let message = error(entries).unwrap_or_else(|| panic!("accepted: {entries}"));
        assert!(message.contains(part) && message.contains("specs/toy.toml"), "{message}");
    }
    assert_eq!(error("[function.get]\nequivalent = 'get_same'"), None);
}
