//! Each signature that `[library.version]` takes, on a library that gcc built.

use std::process::Command;

use test_support::{cybind, run, write};

use super::build;

const TYPES: &str = "#include <stddef.h>
typedef enum { FINE, BROKEN } status;
typedef struct context *handle;
typedef enum { PATCH_LEVEL = 7, MAJOR_VERSION = 3, MINOR_VERSION = 5 } property;
";

/// The library's name, its function's prototype and body, and what `loaded_version()` gives.
const LIBRARIES: [(&str, &str, &str, &str); 9] = [
    ("parts", "status version(int *major, unsigned *minor)", "*major = 13; *minor = 4; return FINE;", "13.4"),
    ("handled", "status version(handle h, int *v)", "*v = 130201; return h ? BROKEN : FINE;", "13.2.1"),
    ("huge", "size_t version(void)", "return (size_t)-1;", "unknown"),
    ("returned", "size_t version(void)", "return 92903;", "9.29.3"),
    ("stored", "void version(size_t *v)", "*v = 22705;", "2.27.5"),
    (
        "properties",
        "status version(property kind, int *v)",
        "*v = kind == MAJOR_VERSION ? 12 : kind == MINOR_VERSION ? 6 : kind == PATCH_LEVEL ? 3 : -1; return FINE;",
        "12.6.3",
    ),
    (
        "buffer",
        "status version(char *text, unsigned size)",
        "if (size < 80) return BROKEN; __builtin_strcpy(text, \"12.535.261.03\"); return FINE;",
        "12.535.261.3",
    ),
    ("failing", "status version(int *major, int *minor)", "*major = *minor = 1; return BROKEN;", "unknown"),
    ("silent", "status version(char *text, size_t size)", "return FINE;", "unknown"),
];

#[test]
fn a_version_is_read_through_each_kind_of_function() {
    let project = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let project = project.path();
    write(
        project.join("specs/project.toml"),
        "format = 2\n[crate]\nname = 'probed'\nversion = '0.1.0'\ndescription = 'Toys'\nproduct = 'Toy'\n\
         feature_prefix = 'v'\n[release.'1.0']\ninclude = 'include'\n",
    );
    let (mut features, mut calls) = ("'v1-0'".to_owned(), String::new());
    for (name, prototype, body, _) in LIBRARIES {
        write(project.join(format!("include/{name}.h")), format!("{TYPES}{prototype};\n"));
        write(project.join("library.c"), format!("{TYPES}{prototype} {{ {body} }}\n"));
        let arguments = ["-shared", "-fPIC", "library.c", "-o", &format!("lib{name}.so")];
        run(Command::new("gcc").args(arguments).current_dir(project)).expect(0);
        let spec = format!(
            "format = 2\n[library]\ntitle = 'Toy'\nheaders = ['{name}.h']\nfile = [{{ linux = 'lib{name}.so' }}]\n\
             version = {{ function = 'version', scale = [10000, 100, 1] }}\n\
             [status]\ntype = 'status'\nsuccess = 'FINE'\nfailure = 'BROKEN'\n"
        );
        write(project.join(format!("specs/{name}.toml")), spec);
        features += &format!(", '{name}'");
        calls += &format!("show(\"{name}\", probed::v1_0::{name}::loaded_version());\n");
    }
    run(cybind().arg("regenerate").arg("--project").arg(project)).expect(0);

    let main = format!(
        "fn show(name: &str, version: probed::Result<probed::Version>) {{
            match version {{
                Ok(version) => println!(\"{{name}} {{version}}\"),
                Err(probed::Error::Load(error)) if error.kind() == probed::LoadErrorKind::UnknownVersion => {{
                    println!(\"{{name}} unknown\")
                }}
                Err(error) => panic!(\"{{error}}\"),
            }}
        }}
        fn main() {{ {calls} }}"
    );
    let program = build(project, "probed-user", "probed", &features, &main);
    let printed = run(Command::new(program).env("LD_LIBRARY_PATH", project)).expect(0).stdout;
    let expected = LIBRARIES.map(|(name, _, _, version)| format!("{name} {version}"));
    assert_eq!(printed.lines().collect::<Vec<_>>(), expected);
}
