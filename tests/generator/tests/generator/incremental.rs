//! A run that skips libraries gives the same files and messages as a run that has no record.
//!
//! `CYBIND_TEST_SEED` picks other edits.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use test_support::{Run, copy_tree, cybind, repository, run, tree, write};

use crate::index::{Wheels, empty_cache};
use crate::tiny::{HEADER, Tiny, assert_same};

const TYPES: &str = "#pragma once
typedef struct tiny_stream *tiny_stream_t;
typedef enum { TINY_FAST, TINY_EXACT } tiny_mode;
typedef enum { TINY_OK, TINY_FAILED } tiny_status;
typedef struct { int x; } tiny_point;
typedef struct { tiny_point from, to; } tiny_line;
typedef struct { char name[8]; } tiny_label;
";
const TINY: &str = "#include <types.h>\ntiny_status tiny_open(tiny_stream_t *stream);\ntiny_status tiny_name(tiny_label *label);\n";
const ABLE: &str =
    "#include <types.h>\ntiny_status able_width(tiny_line line, tiny_mode mode, int *width);\n";
/// It declares a type and an enum just as `tiny` does, without using that library.
const PEER: &str = "typedef struct { int x; } tiny_point;\ntypedef enum { TINY_FAST, TINY_EXACT } tiny_mode;\n\
                    int peer_draw(tiny_point *point, tiny_mode mode);\n";
const SOLO: &str = "#include <types.h>\nint solo_run(tiny_stream_t stream, tiny_point point);\n";

/// Each edit replaces the first text with the second, or the second with the first if the file has that one.
/// `# more` ends each spec.
const EDITS: &[(&str, &str, &str)] = &[
    ("specs/tiny.toml", "# more", "[function.tiny_name]\nparams.label = 'out'\n# more"),
    ("specs/tiny.toml", "# more", "[function.tiny_open]\nskip = 'Not wanted.'\n# more"),
    ("specs/tiny.toml", "# more", "[struct.tiny_line]\nskip = 'Not wanted.'\n# more"),
    ("specs/tiny.toml", "# more", "[constant.TINY_EXACT]\nskip = 'Not wanted.'\n# more"),
    (
        "specs/tiny.toml",
        "# more",
        "[status]\ntype = 'tiny_status'\nsuccess = 'TINY_OK'\nfailure = 'TINY_FAILED'\n# more",
    ),
    (
        "specs/tiny.toml",
        "# more",
        "[[acknowledged]]\nrelease = '1.1'\nitem = 'tiny_label'\nreason = 'Seen.'\n# more",
    ),
    ("specs/tiny.toml", "prefixes", "features.extra = ['tiny_line']\nprefixes"),
    ("specs/tiny.toml", "libtiny.so.1", "libtiny.so.7"),
    ("specs/tiny.toml", "format", "# A comment moves every line.\nformat"),
    ("specs/able.toml", "# more", "[function.able_width]\nparams.width = 'out'\n# more"),
    (
        "specs/able.toml",
        "# more",
        "[status]\ntype = 'tiny_status'\nsuccess = 'TINY_OK'\nfailure = 'TINY_FAILED'\n# more",
    ),
    ("specs/able.toml", "prefixes", "loading.loads = ['tiny']\nprefixes"),
    ("specs/peer.toml", "prefixes", "loading.opens = ['tiny']\nprefixes"),
    ("specs/able.toml", "title = 'able'", "title = 'Able'"),
    ("specs/peer.toml", "# more", "[struct.tiny_point]\nskip = 'Not wanted.'\n# more"),
    ("specs/peer.toml", "# more", "[function.peer_draw]\nparams.point = 'in'\n# more"),
    ("specs/peer.toml", "# more", "[portable]\nskip = 'Not wanted.'\n# more"),
    ("specs/solo.toml", "# more", "[function.solo_run]\nsys_only = 'Not wanted.'\n# more"),
    ("specs/solo.toml", "release.'2.9'", "release.'2.8'.include = 'solo/2.9'\nrelease.'2.9'"),
    ("specs/project.toml", "feature_prefix = 'v'", "feature_prefix = 'r'"),
    ("specs/project.toml", "portable = '1.1'", "portable = '1.0'"),
    ("specs/project.toml", "[release.'1.1']", "[release.'1.2']\ninclude = '1.0'\n[release.'1.1']"),
    ("1.0/types.h", "int x;", "int x, y;"),
    ("1.1/types.h", "TINY_FAST, TINY_EXACT", "TINY_FAST, TINY_FAIR, TINY_EXACT"),
    ("1.0/peer.h", "{ int x; }", "{ long x; }"),
    ("1.1/peer.h", "TINY_EXACT }", "TINY_EXACT, TINY_SLOW }"),
    ("1.1/able.h", "int *width", "int *width, tiny_label label, int a, int b"),
    ("solo/2.10/solo.h", "tiny_point point", "tiny_line point"),
    ("templates/crate/unaligned.rs", "\n", "\n// An edit.\n"),
    ("templates/reports/matrix.md", "\n", "\nAn edit.\n"),
];

struct Project {
    tiny: Tiny,
    outside: Tiny,
}

impl Project {
    fn new() -> Self {
        let (tiny, outside) = (Tiny::empty("project"), Tiny::empty("outside"));
        empty_cache(&outside.path("cache"));
        for (release, label) in [("1.0", "name[8]"), ("1.1", "name[16]")] {
            tiny.write(&format!("{release}/types.h"), TYPES.replace("name[8]", label));
            for (name, header) in [("tiny", TINY), ("able", ABLE), ("peer", PEER)] {
                tiny.write(&format!("{release}/{name}.h"), header);
            }
        }
        for release in ["2.9", "2.10"] {
            tiny.write(&format!("solo/{release}/solo.h"), SOLO);
        }
        let series =
            "[library.series]\nrelease.'2.9'.include = 'solo/2.9'\nrelease.'2.10'.include = 'solo/2.10'\n";
        for (name, uses, rest) in
            [("tiny", "", ""), ("able", "'tiny'", ""), ("peer", "", ""), ("solo", "'tiny'", series)]
        {
            let spec = format!(
                "format = 2\n[library]\ntitle = '{name}'\nheaders = ['{name}.h']\nuses = [{uses}]\nprefixes = ['{name}_']\n\
                 file = [{{ linux = 'lib{name}.so.1' }}]\n{rest}# more\n"
            );
            tiny.write(&format!("specs/{name}.toml"), spec);
        }
        tiny.write(
            "specs/project.toml",
            "format = 2\nportable = '1.1'\n[crate]\nname = 'toy'\nversion = '0.1.0'\ndescription = 'Toy'\nproduct = 'Toy'\n\
             feature_prefix = 'v'\n[release.'1.0']\ninclude = '1.0'\n[release.'1.1']\ninclude = '1.1'\n",
        );
        for template in ["templates/crate/unaligned.rs", "templates/reports/matrix.md"] {
            tiny.write(template, fs::read(repository().join(template)).unwrap());
        }
        Self { tiny, outside }
    }

    /// A project in which nothing gives a warning.
    fn quiet() -> Self {
        let project = Self::new();
        project.tiny.replace("1.1/types.h", "name[16]", "name[8]");
        project.regenerate().expect(0).says(&["Generating able, peer, solo, tiny"]);
        project
    }

    fn regenerate(&self) -> Run {
        run(self.tiny.command(&["regenerate"]).env("CYBIND_CACHE", self.outside.path("cache")))
    }

    fn toggle(&self, &(file, one, other): &(&str, &str, &str)) {
        let (text, [one, other]) =
            (self.tiny.read(file), [one, other].map(|it| it.trim_end_matches("# more")));
        if text.contains(other) {
            self.tiny.replace(file, other, one);
        } else if one.is_empty() {
            self.tiny.replace(file, "# more", &format!("{other}# more"));
        } else {
            self.tiny.replace(file, one, other);
        }
    }

    fn records(&self) -> Vec<PathBuf> {
        fs::read_dir(self.outside.path("cache/runs")).unwrap().map(|file| file.unwrap().path()).collect()
    }

    /// Runs `regenerate`, and compares all that it does with a run on a copy that has no record. Gives its stderr.
    #[track_caller]
    fn assert_like_a_full_run(&self) -> String {
        let twin = Tiny::empty("twin");
        copy_tree(&self.tiny.root, &twin.root);
        let (ours, full) = (self.regenerate(), twin.run(&["regenerate"]));
        assert_same(&tree(&self.tiny.root), &tree(&twin.root));
        let messages = |run: &Run| {
            let is_progress = |line: &&str| {
                ["Generating ", "Comparing "].iter().any(|verb| line.trim_start().starts_with(verb))
            };
            (
                run.code,
                run.stdout.clone(),
                Vec::from_iter(run.stderr.lines().filter(|line| !is_progress(line)).map(str::to_owned)),
            )
        };
        assert_eq!(messages(&ours), messages(&full));
        ours.stderr
    }
}

fn generated_libraries(stderr: &str) -> &str {
    stderr.lines().find_map(|line| line.trim_start().strip_prefix("Generating ")).unwrap_or_default()
}

fn edit_at_random(steps: usize, seed: u8) {
    let chosen: u64 = std::env::var("CYBIND_TEST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut bytes = [seed; 32];
    bytes[..8].copy_from_slice(&chosen.to_le_bytes());
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &bytes);
    let mut below = |end: usize| random.next_u32() as usize % end;

    let project = Project::new();
    project.regenerate().expect(0);
    let mut partial_runs = 0;
    for _ in 0..steps {
        let (outputs, records) = (Vec::from_iter(project.tiny.output().into_keys()), project.records());
        let (output, record) =
            (project.tiny.path("generated").join(&outputs[below(outputs.len())]), &records[0]);
        let (action, edit) = (below(10), &EDITS[below(EDITS.len())]);
        println!("{action}: {edit:?}, {}", output.display());
        match action {
            0 => fs::remove_file(output).unwrap(),
            1 => write(&output, fs::read_to_string(&output).unwrap() + "// by hand\n"),
            2 => {
                let mut bytes = fs::read(record).unwrap();
                let position = below(bytes.len());
                bytes[position] ^= 1;
                write(record, bytes);
                project.toggle(edit);
            }
            _ => project.toggle(edit),
        }
        let stderr = project.assert_like_a_full_run();
        partial_runs += usize::from(generated_libraries(&stderr) != "able, peer, solo, tiny");
        // Some edits do not go together.
        if stderr.contains("error: ") && action > 1 {
            project.toggle(edit);
        }
    }
    assert!(partial_runs > steps / 4, "only {partial_runs} runs skipped a library");
}

#[test]
fn a_few_random_edits() {
    edit_at_random(8, 1);
}

#[test]
#[ignore = "is slow"]
fn many_random_edits() {
    edit_at_random(200, 2);
}

#[test]
#[ignore = "is slow"]
fn each_edit_and_its_undoing() {
    let project = Project::new();
    project.regenerate().expect(0);
    for edit in EDITS.iter().flat_map(|edit| [edit, edit]) {
        println!("{edit:?}");
        project.toggle(edit);
        let stderr = project.assert_like_a_full_run();
        assert!(!stderr.contains("error: "), "{stderr}");
    }
}

#[test]
fn only_the_libraries_that_an_edit_reaches_are_generated() {
    let project = Project::quiet();
    let generated = || generated_libraries(&project.regenerate().expect(0).stderr).to_owned();
    assert_eq!(generated(), "");
    project.toggle(&EDITS[0]);
    assert_eq!(generated(), "tiny");
    project.toggle(&EDITS[2]);
    assert_eq!(generated(), "able, tiny");
    project.tiny.append("generated/src/libraries/solo/loading.rs", "// by hand\n");
    assert_eq!(generated(), "solo");
    project.tiny.run(&["regenerate", "--check"]).expect(0).says(&["Generating able, peer, solo, tiny"]);
}

#[test]
fn a_switch_of_branch_and_a_second_checkout_get_their_own_files() {
    let project = Project::quiet();
    let first_branch = tree(&project.tiny.root);
    project.toggle(&EDITS[0]);
    project.regenerate().expect(0);
    for (path, bytes) in &first_branch {
        write(project.tiny.root.join(path), bytes);
    }
    project.assert_like_a_full_run();

    // The second checkout shares the cache, and is even given the first one's record.
    let (second, first) = (Project { tiny: Project::new().tiny, outside: project.outside }, project.tiny);
    let foreign = fs::read(&second.records()[0]).unwrap();
    second.regenerate().expect(0);
    assert_eq!(second.records().len(), 2);
    second.records().iter().for_each(|record| write(record, &foreign));
    copy_tree(&first.path("generated"), &second.tiny.path("generated"));
    second.assert_like_a_full_run();
}

#[test]
fn another_build_of_the_generator_trusts_no_record() {
    let project = Project::quiet();
    // A shell writes the copy, because a file that this process has open for writing cannot be run by another thread's
    // child. The two builds differ only in their last byte, and have the same modification time.
    let (program, script) =
        (project.outside.path("build"), r#"cp "$0" "$1" && echo "$2" >>"$1" && touch -r "$0" "$1""#);
    let build = |mark: &str| {
        run(Command::new("sh").args(["-c", script]).arg(cybind().get_program()).arg(&program).arg(mark))
            .expect(0)
    };
    let generated = || {
        let mut regenerate = Command::new(&program);
        regenerate
            .args(["regenerate", "--project"])
            .arg(&project.tiny.root)
            .env("CYBIND_CACHE", project.outside.path("cache"));
        generated_libraries(&run(&mut regenerate).expect(0).stderr).to_owned()
    };
    for mark in ["1", "2"] {
        build(mark);
        assert_eq!([generated(), generated()], ["able, peer, solo, tiny", ""]);
    }
}

#[test]
fn a_snapshot_is_kept_only_if_the_last_run_wrote_it_and_its_models_are_the_same() {
    let wheels = Wheels::new();
    for patch in ["1.0.1", "1.1.0"] {
        wheels.publish(patch, HEADER);
    }
    let regenerate = |release: &str| wheels.run(&["regenerate", "--ctk", release]).expect(0);
    regenerate("all");
    regenerate("1.1").prints(&["already up to date"]);

    // The checksum does not cover the spaces of the first line, so the file still opens.
    wheels.project.replace("generated/abi/tiny.jsonl", "{\"format\":", "{ \"format\":");
    regenerate("1.1").prints(&["1 file changed"]);

    wheels.publish("1.2.0", &format!("{HEADER}#define TINY_MORE 1\n"));
    regenerate("1.2");
    wheels.run(&["regenerate", "--check"]).expect(0);
}

#[test]
fn an_edit_that_reaches_one_folder_leaves_the_other_folders_in_place() {
    let project = Project::quiet();
    let inode = |folder: &str| fs::metadata(project.tiny.path(folder)).unwrap().ino();
    let before = inode("generated/reports");
    for files in [&["loading.rs"][..], &["loading.rs", "names.rs"]] {
        for file in files {
            project.tiny.append(&format!("generated/src/libraries/solo/{file}"), "// by hand\n");
        }
        project.assert_like_a_full_run();
        assert_eq!(inode("generated/reports"), before);
    }
}

#[test]
fn a_moved_checkout_is_regenerated_where_cargo_runs_it() {
    let project = Project::quiet();
    copy_tree(&repository().join("templates"), &project.tiny.path("templates"));
    project.toggle(&EDITS[0]);
    let mut xtask = cybind();
    xtask.env("CARGO_PKG_NAME", "xtask").env("CARGO_MANIFEST_DIR", project.tiny.path("xtask"));
    run(xtask.args(["regenerate", "--check"])).expect(1).prints(&["stale: generated/src/revisions/tiny/"]);
}
