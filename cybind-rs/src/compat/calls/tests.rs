//! Decisions on small headers. The first is the bindings' and the second the library's.

use super::plan::{Conversion, Fill, Shared};
use super::*;
use crate::base::error::{Error, Result};
use crate::headers::parse::Parser;
use crate::model::{Catalog, Target};
use crate::spec::Specs;

const IN: &str = "[function.get]\nparams.s = 'in'\n";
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

/// What the call `get` of 1.0 does on the library of 1.1.
#[derive(Debug, PartialEq, Clone, Copy)]
enum Handling {
    Direct,
    Translate,
    Refuse,
}

impl Project {
    fn table(&self) -> Result<CallTable<'_>> {
        let table = tables(&self.specs, &[&self.specs.libraries[0]], &self.catalog)?.remove("toy").unwrap();
        Error::check_all(unmatched(&table).into_iter().map(|entry| entry.error))?;
        Ok(table)
    }

    fn handling(&self) -> Handling {
        let table = self.table().unwrap();
        match table.outcome(first_row(&table), 1, Caller::Release) {
            Outcome::Direct => Handling::Direct,
            Outcome::Adapt(_) => Handling::Translate,
            _ => Handling::Refuse,
        }
    }

    /// The first change that 1.0's `get` makes on 1.1.
    fn conversion(&self) -> Conversion {
        let table = self.table().unwrap();
        let Outcome::Adapt(Some(adaptation)) = table.outcome(first_row(&table), 1, Caller::Release) else {
            panic!("the call is not adapted");
        };
        match &adaptation.plan.on(Target::Linux)[0].change {
            Change::Convert(conversion) => conversion.clone(),
            other => panic!("{other:?}"),
        }
    }
}

fn first_row<'t>(table: &'t CallTable) -> &'t Row {
    table.row("get", "1.0".parse().unwrap()).unwrap()
}

fn defaults(conversion: &Conversion) -> Vec<(u64, u64, i64)> {
    conversion
        .missing
        .iter()
        .map(|field| field.default)
        .map(|Fill { offset, length, value }| (offset, length, value))
        .collect()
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
    for (ours, theirs, as_output, as_input, without_role) in [
        ("int a;", "const unsigned renamed;", Direct, Direct, Direct),
        ("int a;", "union { int a; float b; };", Direct, Direct, Direct),
        ("union { int a; float b; };", "int a;", Direct, Direct, Direct),
        ("int a, reserved[3];", "int a, b, reserved[2];", Direct, Direct, Direct),
        ("struct S *next; int a, reserved;", "struct S *next; int a, b;", Direct, Direct, Direct),
        ("int a, b, reserved[2];", "int a, reserved[3];", Translate, Translate, Refuse),
        ("int a;", "int a, b;", Translate, Refuse, Refuse),
        ("int a;", "int a, reserved;", Translate, Translate, Refuse),
        ("int a, reserved;", "int a;", Translate, Direct, Refuse),
        ("int a, b;", "int b, a;", Translate, Translate, Refuse),
        ("int a, b;", "int a; float c;", Translate, Refuse, Refuse),
        ("int a[4];", "_Alignas(16) int a[4];", Translate, Translate, Refuse),
        ("int a;", "float a;", Refuse, Refuse, Refuse),
        ("int a;", "long long a;", Refuse, Refuse, Refuse),
        ("int a[2];", "int a[3];", Refuse, Refuse, Refuse),
        ("char *a;", "char *a; int b;", Refuse, Refuse, Refuse),
        ("char *a; int b;", "int b; char *a;", Refuse, Translate, Refuse),
        ("struct T { int a; } *t;", "struct T { int a, b; } *t;", Refuse, Translate, Refuse),
        ("int (*f)(int);", "int (*f)(int, int);", Refuse, Translate, Refuse),
        ("int a : 3, b : 3;", "int b : 3, a : 3;", Refuse, Refuse, Refuse),
        ("int n, rest[];", "int n, m, rest[];", Refuse, Refuse, Refuse),
    ] {
        let found = [OUT, IN, ""].map(|entries| with_fields(entries, &[ours, theirs]).handling());
        assert_eq!(found, [as_output, as_input, without_role], "{ours} on {theirs}");
    }
}

#[test]
fn a_member_of_a_union_is_checked_only_when_its_tag_selects_it() {
    let fields = |more| {
        format!("enum {{ ONE, TWO }} kind; union {{ struct T {{ int a, {more}; }} one; long long two; }};")
    };
    let releases = [fields("b"), fields("reserved")];
    let releases = releases.each_ref().map(String::as_str);
    assert_eq!(with_fields(IN, &releases).handling(), Handling::Refuse);
    let entries = format!("{IN}[struct.S]\nunion = {{ tag = 'kind', members.one = 'ONE' }}");
    let plan = with_fields(&entries, &releases).conversion();
    assert_eq!(
        (defaults(&plan), plan.missing[0].when.map(|tag| (tag.offset, tag.value))),
        (vec![(12, 4, 0)], Some((0, 0)))
    );
}

#[test]
fn an_enumerator_moves_by_name_and_is_refused_where_its_number_means_another() {
    let project = |ours: &str, theirs: &str| {
        let [ours, theirs] = [ours, theirs].map(|names| format!("enum E {{ {names} }}; int get(enum E e);"));
        project("", &[&ours, &theirs])
    };
    let field = project("FAST, DRAFT, EXACT", "FAST, EXACT").conversion().enums.remove(0);
    assert_eq!(
        (field.to_library, field.refused),
        (vec![(2, 1)], vec![(1, "`DRAFT` needs Toy 1.0".to_owned())])
    );
    assert_eq!(project("FAST, EXACT", "FAST, DRAFT").conversion().enums[0].refused.len(), 1);
    let swapped = project("READ = 1, WRITE = 2, RUN = 4", "WRITE = 1, READ = 2, RUN = 4");
    assert_eq!(swapped.conversion().enums[0].flag_bits, !0);
    let flags = project("READ = 1, RUN = 2, WRITE = 4, BOTH = 5", "READ = 1, WRITE = 2, BOTH = 3")
        .conversion()
        .enums
        .remove(0);
    assert_eq!((flags.flag_bits, flags.to_library, flags.refused[0].0), (!0, vec![(4, 2)], 2));
    for (ours, theirs) in [
        ("FAST, EXACT, DRAFT", "FAST, EXACT"),
        ("MODE_FAST, MODE_COUNT", "MODE_FAST, MODE_EXACT, MODE_COUNT"),
        ("FAST, MAX_DEPTH_SUPPORTED = 5", "FAST, DEPTH_SUPPORTED = 5"),
        ("OPS = 1, OPS_V2 = 2", "OPS_V1 = 1, OPS = 2"),
    ] {
        assert_eq!(project(ours, theirs).handling(), Handling::Direct, "{ours} on {theirs}");
    }
}

#[test]
fn an_enum_with_a_new_tag_is_still_translated() {
    let header = |tag: &str, names: &str| format!("typedef enum {tag} {{ {names} }} mode; int get(mode m);");
    let project = project("", &[&header("", "FAST, EXACT"), &header("mode_v2", "FAST, DRAFT, EXACT")]);
    assert_eq!(project.conversion().enums[0].to_library, [(1, 2)]);
}

#[test]
fn a_carried_enum_must_keep_its_numbers() {
    let header = |names: &str| format!("typedef enum {{ {names} }} mode; int get(int m);");
    let entries = "[[carried]]\nfunctions = 'get'\nalways = ['mode']";
    for (later, handling) in
        [("FAST, DRAFT, EXACT", Handling::Refuse), ("FAST, EXACT, DRAFT", Handling::Direct)]
    {
        assert_eq!(project(entries, &[&header("FAST, EXACT"), &header(later)]).handling(), handling);
    }
}

#[test]
fn an_output_may_use_reserved_space_where_builds_do_not_tell_the_release() {
    let project = with_fields(&format!("{OUT}{BUILDS}"), &["int a, b, reserved[2];", "int a, reserved[3];"]);
    assert_eq!(project.conversion().copy, None);
}

#[test]
fn an_optional_input_in_padding_is_zero() {
    let entries = format!("{IN}[struct.S]\nabsent.flags = 0");
    let plan = with_fields(&entries, &["void *p; int a;", "void *p; int a, flags;"]).conversion();
    assert_eq!((plan.copy, plan.shared), (Some((16, 8)), vec![Shared { ours: 0, theirs: 0, length: 12 }]));
}

#[test]
fn ids_in_a_struct_of_another_size_are_refused() {
    let header = |ids: &str, more: &str| {
        format!(
            "typedef enum {{ FINE, BAD }} status; enum {{ {ids} }}; struct S {{ int id; status result; {more} }}; status get(int n, struct S *s);"
        )
    };
    let releases = [header("ID_A, ID_B", "int more;"), header("ID_B, ID_A", "")];
    assert_eq!(
        project(&format!("{STATUS}{IDS}"), &[&releases[0], &releases[1]]).handling(),
        Handling::Refuse
    );
}

#[test]
fn a_carried_record_may_only_grow_at_its_end() {
    let entries =
        "[struct.'Record*']\nnewest_only = true\n[[carried]]\nfunctions = 'get'\nwith.KIND = ['Record']";
    let header = |later: &str| {
        format!("enum E {{ OTHER, KIND }}; struct Record {{ int a; }}; {later} int get(enum E e);")
    };
    let (first, longer, moved) =
        (header(""), header("struct Record2 { int a, b; };"), header("struct Record2 { int b, a; };"));
    assert_eq!(project(entries, &[&first, &longer]).handling(), Handling::Direct);
    for releases in [[&*longer, &first], [&first, &moved]] {
        assert_eq!(
            Vec::from_iter(project(entries, &releases).conversion().enums[0].refused.iter().map(|it| it.0)),
            [1]
        );
    }
}

#[test]
fn an_output_that_only_grows_suits_builds_that_cannot_be_told_apart() {
    let entries = format!("{OUT}{BUILDS}");
    assert_eq!(with_fields(&entries, &["int a;", "int a, b, c;"]).conversion().copy, Some((12, 4)));
    assert_eq!(with_fields(&entries, &["int a;", "int b, a;"]).handling(), Handling::Refuse);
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
fn an_array_is_translated_if_its_count_is_known() {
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
    let plan = with_fields(&entries, &[ours, "long first; struct E { int x; } e[2]; int n;"]).conversion();
    assert_eq!(plan.copy, Some((24, 8)));
    assert_eq!(
        plan.shared,
        [(0, 8, 4), (8, 12, 4), (20, 16, 4)].map(|(ours, theirs, length)| Shared { ours, theirs, length })
    );
    assert_eq!(defaults(&plan), [(16, 2, 0), (4, 4, -1), (12, 4, -1)]);
}

#[test]
fn a_field_in_reserved_space_is_set_in_place() {
    let ours = "void *p; union { int id; long unused; }; long reserved[1];";
    let entries = format!("{OUT}[struct.S]\nabsent.id = -1");
    let plan = with_fields(&entries, &[ours, "void *p; long reserved[2];"]).conversion();
    assert_eq!((plan.copy, defaults(&plan)), (None, vec![(8, 4, -1)]));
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
        let project = project(entries, &[&format!("{types} int get({parameter});")]);
        assert_eq!(first_row(&project.table().unwrap()).writes.is_some(), refused, "{parameter} {entries}");
    }
}

#[test]
fn releases_that_share_a_layout_share_a_row() {
    let project = with_fields(OUT, &["int a;", "int a;", "int a, b;", "int a, b;", "int a;"]);
    let table = project.table().unwrap();
    let rows = table.rows.iter().filter(|row| row.symbol == "get");
    assert_eq!(Vec::from_iter(rows.map(|row| names(&row.releases).join(" "))), ["1.0 1.1 1.4", "1.2 1.3"]);
    assert_eq!(table.versions[3].reported.as_deref(), Some("1.3"));
}

#[test]
fn a_claim_that_a_release_contradicts_is_an_error() {
    let error =
        |entries, releases: &[&str]| with_fields(entries, releases).table().err().map(|it| it.to_string());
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
    let table = project.table().unwrap();
    let cases = table.files[0].kinds.iter().zip(&first_row(&table).steps[0].actions[0]);
    let cases = cases.filter_map(|((loaded, _), action)| match action {
        Action::Call => None,
        Action::Adapt(adaptation) => match &adaptation.plan.on(Target::Linux)[0].change {
            Change::Renumber(ids) => Some(format!("{loaded}: {:?}", ids.changes)),
            other => panic!("{other:?}"),
        },
        other => Some(format!("{loaded}: {other:?}")),
    });
    cases.collect()
}

#[test]
fn an_id_moves_by_name_and_is_refused_where_its_number_means_another() {
    let project =
        with_ids(IDS, &["ID_A, ID_B, ID_C, ID_D = 7, ID_E = 9", "ID_A = 1, ID_B, ID_C = 0, ID_X = 7"]);
    assert_eq!(id_changes(&project), ["1.1: [(0..=1, Some(1)), (2..=2, Some(0)), (7..=7, None)]"]);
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
        [
            "like 1.1: [(0..=0, Some(1)), (1..=1, Some(0))]",
            "perhaps like 1.1: [(0..=1, None)]",
            "unreadable: [(0..=1, None)]"
        ]
    );
    // Nobody listed the builds of 1.1, so any build may be one.
    assert_eq!(
        id_changes(&with_ids(&format!("{IDS}{BUILDS}"), &releases)),
        ["ordinary: [(0..=1, None)]", "unreadable: [(0..=1, None)]"]
    );
    // The project does not know the release that these builds are like.
    let unknown = format!("{IDS}{BUILDS}{}", exception("releases = ['1.7']"));
    assert_eq!(id_changes(&with_ids(&unknown, &releases[..1])), ["like 1.7: Undeclared"]);
}

#[test]
fn a_patch_that_reports_its_pins_version_counts_as_both() {
    let mut project = with_fields(OUT, &["int a, b;", "int a, b;"]);
    let moved = with_fields(OUT, &["int b, a;"]).catalog.pins_of("toy").values().next().unwrap().clone();
    project.catalog.patches.insert("toy".to_owned(), [("1.0.2".parse().unwrap(), moved)].into());
    let table = project.table().unwrap();
    let works = [0, 1, 2].map(|loaded| table.outcome(first_row(&table), loaded, Caller::Release).works());
    assert_eq!(works, [false, false, true]);
}

#[test]
fn a_key_that_cannot_work_is_an_error() {
    let header = "typedef enum { FINE, BAD } status; enum { ID_A }; struct S { int id; status result; }; \
                  status get(int n, struct S *s); status get_old(int n); status get_same(int n, struct S *s);";
    let error = |entries: &str| {
        project(&format!("{STATUS}{entries}"), &[header]).table().err().map(|it| it.to_string())
    };
    let backwards =
        "[[library.builds.exception]]\nreleases = ['1.0']\nlinux = { since = '7', until = '6.9' }";
    for (entries, part) in [
        ("[function.get]\nequivalent = 'get_old'", "cannot stand in"),
        ("[function.get]\nequivalent = 'absent'", "cannot stand in"),
        (&IDS.replace("'ID_'", "'IDD'"), "no constant starts with `IDD`"),
        (&IDS.replace("'id'", "'di'"), "no 32-bit integer `di`"),
        (&IDS.replace("'BAD'", "'WORSE'"), "no `WORSE`"),
        ("[[carried]]\nfunctions = 'get'\nwith.ID_A = ['S']", "takes the enum of `ID_A`"),
        ("[[carried]]\nfunctions = 'get'\nalways = ['T']", "no release has `T`"),
        ("[struct.S]\nunion = { tag = 'id', members.a = 'ID_Z' }", "no release has `ID_Z`"),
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
