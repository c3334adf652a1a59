//! Programs in `compile_fail/` must fail on just the lines that end in an error code, with that code.

use std::collections::BTreeSet;

use test_support::{cargo, repository, run, target_folder, tree, write};

#[test]
fn misuse_does_not_compile() {
    let project = tempfile::tempdir().unwrap();
    let manifest = format!(
        "[package]\nname = 'misuse'\nedition = '2024'\n[workspace]\n[dependencies]\n\
         cybind-cuda = {{ path = '{}', features = ['ctk-13-4', 'cufile', 'driver', 'runtime'] }}\n",
        repository().join("generated").display()
    );
    write(project.path().join("Cargo.toml"), manifest);
    let mut expected = BTreeSet::new();
    for (path, bytes) in tree(&repository().join("tests/bindings/tests/compile_fail")) {
        let lines = str::from_utf8(&bytes).unwrap().lines().zip(1..);
        let marked = lines.filter_map(|(line, number)| Some((number, line.split_once("// E")?.1)));
        expected.extend(marked.map(|(number, code)| format!("src/bin/{}:{number} E{code}", path.display())));
        write(project.path().join("src/bin").join(path), bytes);
    }

    let mut check = cargo();
    check.args(["check", "--keep-going", "--message-format=short", "--color=never"]).current_dir(&project);
    let stderr = run(check.env("CARGO_TARGET_DIR", target_folder().join("programs"))).expect(101).stderr;
    let errors = stderr.lines().filter_map(|line| {
        let (place, rest) = line.split_once(": error[")?;
        Some(format!("{} {}", place.rsplit_once(':')?.0, rest.split_once(']')?.0))
    });
    assert!(!expected.is_empty());
    assert_eq!(errors.collect::<BTreeSet<_>>(), expected, "{stderr}");
}
