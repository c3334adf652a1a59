//! The specs make `audit` know of cuSPARSELt, whose structs change their size under one soname.

use std::ffi::OsStr;

use tempfile::TempDir;
use test_support::{wheels, write};

use super::{gcc, report};

#[test]
fn code_built_for_0_7_is_overrun_by_the_library_of_0_6() {
    let folder = TempDir::new().unwrap();
    let soname = ["-Wl,-soname,libcusparseLt.so.0".as_ref()];
    let library = gcc(&folder.path().join("libcusparseLt.so.0"), "void cusparseLtInit(void) {}", &soname);
    // This release's header includes one of C++.
    write(folder.path().join("cstddef"), "#include <stddef.h>\n");
    let includes = wheels::headers("cusparselt", &["0.7"]).remove(0);
    let includes = includes.iter().map(|include| include.as_path()).chain([folder.path()]);
    let mut arguments: Vec<&OsStr> = includes.flat_map(|include| ["-I".as_ref(), include.as_ref()]).collect();
    arguments.push(library.as_ref());
    let source = "#include <cusparseLt.h>\nint start(cusparseLtHandle_t *it) { return cusparseLtInit(it); }";
    let mine = gcc(&folder.path().join("libmine.so"), source, &arguments);

    let against = |release: &str| report(&mine, &["--built-for", "cusparselt=0.7", "--against", release]);
    let hit = against("cusparselt=0.6");
    assert_eq!(
        (&hit.target()["verdict"], &hit.findings()[0]["item"]),
        (&"hit".into(), &"cusparseLtHandle_t".into())
    );
    assert!(hit.0.to_string().contains("12048 bytes written"), "{:#}", hit.0);
    against("cusparselt=0.7").is("no_known_break", &[], &[]);
}
