//! `api-diff` on projects that `init` and `regenerate` really made.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{Run, cybind, repository, run, tree, write};

const HEADER: &str = "
#define TINY_BLOCK 512
typedef enum { TINY_OK, TINY_FAILED, TINY_STATUS_MAX } tiny_status;
typedef struct tiny_stats { int reads; int used; int sizes[4]; } tiny_stats_t;
tiny_status tiny_count(int device, int *count);
tiny_status tiny_read_stats(tiny_stats_t *stats);
";

const COUNTED: &str = "counted.sizes = \"used\"\n";
const SAFE: &str = "safe = \"Writes only to storage that the wrapper owns.\"\n";

/// A handwritten wrapper, whose getter borrows.
const READ_STATS: &str = "
/// Statistics.
pub struct Stats(super::sys::tiny_stats_t);

impl Stats {
    /// The sizes.
    pub fn sizes(&self) -> &[i32] { &self.0.sizes }
}
";

/// A generated project, below the root of a git repository.
struct Project {
    _repository: TempDir,
    folder: PathBuf,
}

impl Project {
    /// Releases 1.0 and 1.1, committed.
    fn new() -> Self {
        let repository = TempDir::new().unwrap();
        let folder = repository.path().join("tiny é");
        let header = folder.join("1.0/tiny.h");
        write(&header, HEADER);
        run(cybind().arg("init").arg(&folder).arg("--header").arg(header).args(["--soname", "libtiny.so.1"]))
            .expect(0);
        git(repository.path(), &["init"]);
        let project = Self { _repository: repository, folder };
        project.add_release("1.1", HEADER);
        project.edit(
            "specs/tiny.toml",
            "[library]\n",
            "[library]\nprefixes = ['tiny_']\nmodules = ['stats.rs']\n",
        );
        write(project.folder.join("templates/stats.rs"), READ_STATS);
        let entries = format!(
            "[status]\ntype = 'tiny_status'\nsuccess = 'TINY_OK'\nfailure = 'TINY_FAILED'\n\
             [function.tiny_count]\nparams.count = 'out'\n{SAFE}\
             [struct.tiny_stats]\n{COUNTED}"
        );
        project.append("specs/tiny.toml", &entries);
        project.commit();
        project.regenerate();
        project.commit();
        project
    }

    fn add_release(&self, release: &str, header: &str) {
        write(self.folder.join(release).join("tiny.h"), header);
        self.append("specs/project.toml", &format!("[release.'{release}']\ninclude = '{release}'\n"));
    }

    fn append(&self, file: &str, text: &str) {
        let file = self.folder.join(file);
        write(&file, fs::read_to_string(&file).unwrap() + "\n" + text);
    }

    fn edit(&self, file: &str, from: &str, to: &str) {
        let file = self.folder.join(file);
        let text = fs::read_to_string(&file).unwrap();
        assert!(text.contains(from), "`{from}` is not in:\n{text}");
        write(file, text.replace(from, to));
    }

    fn commit(&self) {
        git(&self.folder, &["add", "--all"]);
        git(&self.folder, &["commit", "--message", "Work"]);
    }

    fn regenerate(&self) {
        run(cybind().args(["regenerate", "--project"]).arg(&self.folder)).expect(0);
    }

    fn api_diff(&self, base: &str, options: &[&str]) -> Run {
        run(cybind().args(["api-diff", "--base", base, "--project"]).arg(&self.folder).args(options))
    }

    /// Regenerates, and compares with the last commit.
    fn review(&self) -> Value {
        self.regenerate();
        serde_json::from_str(&self.api_diff("HEAD", &["--format", "json"]).expect(0).stdout).unwrap()
    }
}

pub fn git(folder: &Path, arguments: &[&str]) {
    let settings = ["user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false"];
    let mut git = Command::new("git");
    run(git.current_dir(folder).args(settings.iter().flat_map(|it| ["-c", it])).args(arguments)).expect(0);
}

/// `LAYER ID ITEM RELEASES` for each finding.
fn told(report: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let releases = finding["releases"].as_array().unwrap();
        let words = [&finding["layer"], &finding["id"], &finding["item"]].into_iter().chain(releases);
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    report["findings"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_removed_accessor_breaks_sys() {
    let project = Project::new();
    project.edit("specs/tiny.toml", COUNTED, "");
    let report = project.review();
    assert_eq!(
        told(&report),
        [
            "sys removed tiny::sys::tiny_stats::set_sizes 1.0 1.1",
            "sys removed tiny::sys::tiny_stats::sizes 1.0 1.1"
        ]
    );
    let version =
        json!({"base": "0.1.0", "current": "0.1.0", "bump": "major", "needed": "0.2.0", "sufficient": false});
    assert_eq!(report["version"], version);
    assert!(
        report["note"].as_str().unwrap().contains("- `tiny::sys::tiny_stats::sizes` was removed (1.0, 1.1)")
    );
    project.api_diff("HEAD", &["--fail-on", "breaking"]).expect(1).prints(&["2 breaking", "0.1.0 to 0.2.0"]);

    project.edit("specs/project.toml", "0.1.0", "0.2.0");
    assert_eq!(project.review()["version"]["sufficient"], true);
}

#[test]
fn a_break_passes_only_if_the_changelog_names_it_under_a_sufficient_version() {
    let project = Project::new();
    project.edit("specs/tiny.toml", "params.count = 'out'", "params.count = 'inout'");
    project.edit("specs/project.toml", "0.1.0", "0.2.0");
    project.regenerate();
    let name = project.review()["crate"].as_str().unwrap().to_owned();
    let gate = |heading: &str, item: &str| {
        let changelog = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&changelog, format!("## {heading}\n\n### Upgrading\n\n- `{item}` takes a `&mut`.\n"))
            .unwrap();
        project
            .api_diff("HEAD", &["--fail-on", "breaking", "--changelog", changelog.path().to_str().unwrap()])
    };
    let heading = format!("{name} 0.2.0");
    gate(&heading, "tiny::count").expect(0).prints(&["1 breaking"]);
    gate(&heading, "tiny::{other,count}").expect(0);
    for (heading, item) in [
        (&*heading, "tiny::*"),
        (&*heading, "tiny::counts"),
        (&format!("{name} 0.1.0"), "tiny::count"),
        ("another 0.2.0", "tiny::count"),
    ] {
        gate(heading, item).expect(1).says(&["does not name `tiny::count`"]);
    }

    project.edit("specs/project.toml", "0.2.0", "0.1.1");
    project.regenerate();
    gate(&format!("{name} 0.1.1"), "tiny::count").expect(1).prints(&["Needs a major bump"]);
}

#[test]
fn a_getter_that_copies_instead_of_borrowing_breaks_wrappers() {
    let project = Project::new();
    project.edit("templates/stats.rs", "&[i32] { &self.0.sizes }", "Vec<i32> { self.0.sizes.to_vec() }");
    assert_eq!(told(&project.review()), ["wrappers signature-changed tiny::Stats::sizes 1.0 1.1"]);
    project.api_diff("HEAD", &["--format", "markdown"]).expect(0).prints(&[
        "### Wrappers",
        "from `fn(&self) -> &[i32]` to `fn(&self) -> Vec<i32>`",
        "## Breaking changes in `tiny-bindings` 0.2.0",
    ]);
}

#[test]
fn a_wrapper_may_turn_safe_but_not_unsafe() {
    let project = Project::new();
    project.edit("specs/tiny.toml", SAFE, "");
    assert_eq!(told(&project.review()), ["wrappers now-unsafe tiny::count 1.0 1.1"]);
    project
        .api_diff("HEAD", &["--fail-on", "source"])
        .expect(1)
        .prints(&["tiny::count is now unsafe (1.0, 1.1)"]);

    project.commit();
    project.edit("specs/tiny.toml", "params.count = 'out'\n", &format!("params.count = 'out'\n{SAFE}"));
    assert_eq!(told(&project.review()), ["wrappers now-safe tiny::count 1.0 1.1"]);
    project.api_diff("HEAD", &["--fail-on", "source"]).expect(0).prints(&["minor bump: 0.1.0 to 0.1.1"]);
}

#[test]
fn a_new_release_only_adds_and_leaves_older_files_alone() {
    let project = Project::new();
    let generated = project.folder.join("generated");
    let before = tree(&generated);
    let grown = HEADER
        .replace("int reads;", "int reads; int writes;")
        .replace("TINY_FAILED,", "TINY_FAILED, TINY_BUSY,");
    project.add_release("1.2", &(grown + "tiny_status tiny_flush(void);\n"));

    let report = project.review();
    let expected =
        ["sys added tiny::sys 1.2", "wrappers added tiny 1.2", "crate added v1-2", "crate added v1_2 1.2"];
    assert_eq!(told(&report), expected);
    assert_eq!((&report["version"]["needed"], &report["note"]), (&json!("0.1.1"), &Value::Null));

    let after = tree(&generated);
    let is_older = |path: &&PathBuf| ["v1_0", "v1_1"].iter().any(|it| path.to_string_lossy().contains(it));
    // A name that the new release defines again moves to another list, which the older modules then include.
    let is_list = |path: &&PathBuf| path.starts_with("src/libraries/tiny/exports");
    let older: Vec<&PathBuf> = before.keys().filter(|path| is_older(path) && !is_list(path)).collect();
    let without_includes = |file: &[u8]| {
        String::from_iter(
            str::from_utf8(file).unwrap().split_inclusive('\n').filter(|line| !line.contains("include!")),
        )
    };
    assert!(older.len() >= 10, "{older:?}");
    for path in older {
        assert!(
            without_includes(&after[path]) == without_includes(&before[path]),
            "{} changed",
            path.display()
        );
    }
    // A snapshot only grows, after the line with its checksum.
    let [before, after] = [before, after].map(|files| {
        files[&PathBuf::from("abi/tiny.jsonl")].splitn(2, |byte| *byte == b'\n').last().unwrap().to_vec()
    });
    assert!(after.starts_with(&before));
}

#[test]
fn items_that_move_to_an_earlier_release_are_no_change() {
    let project = Project::new();
    project.add_release("0.9", &HEADER.replace("int device", "int ordinal"));
    let report = project.review();
    assert!(told(&report).iter().all(|line| line.contains(" added ") && line.contains('9')), "{report:#}");
}

#[test]
fn a_changed_header_shows_in_its_release_only() {
    let project = Project::new();
    project.edit("1.1/tiny.h", "512", "4096");
    project.edit("1.1/tiny.h", "int reads", "long long reads");
    project.edit("1.1/tiny.h", "TINY_FAILED,", "TINY_FAILED, TINY_BUSY,");
    let report = project.review();
    for expected in [
        "sys value-changed tiny::sys::TINY_BLOCK 1.1",
        "sys layout-changed tiny::sys::tiny_stats 1.1",
        "sys type-changed tiny::sys::tiny_stats.reads 1.1",
        "sys sentinel-moved tiny::sys::TINY_STATUS_MAX 1.1",
        "sys added tiny::sys::TINY_BUSY 1.1",
    ] {
        assert!(told(&report).iter().any(|line| line == expected), "{expected}: {report:#}");
    }
    assert_eq!(told(&report).len(), 5, "{report:#}");
}

#[test]
fn says_what_is_wrong_with_either_side() {
    let project = Project::new();
    project.api_diff("HEAD", &["--fail-on", "source"]).expect(0).prints(&["no changes", "needs no release"]);
    project
        .api_diff("HEAD~1", &["--fail-on", "source"])
        .expect(0)
        .prints(&["base has no crate", "module v1_0 was added"]);
    project.api_diff("mian", &[]).expect(2).says(&["no revision `mian`", "fetch it"]);
    fs::remove_dir_all(project.folder.join("generated")).unwrap();
    project.api_diff("HEAD", &[]).expect(2).says(&["there is no crate", "regenerate --project"]);
}

#[test]
fn a_handwritten_crate_is_new_until_a_base_has_it() {
    let project = Project::new();
    for part in ["Cargo.toml", "src"] {
        let mut copy = Command::new("cp");
        fs::create_dir_all(project.folder.join("gpu")).unwrap();
        run(copy.arg("-r").arg(repository().join("cybind-gpu").join(part)).arg(project.folder.join("gpu")))
            .expect(0);
    }
    let gate = || project.api_diff("HEAD", &["--crate", "./gpu/", "--fail-on", "breaking"]);
    gate().expect(0).prints(&["API of cybind-gpu", "The base has no crate"]);
    git(&project.folder, &["add", "gpu"]);
    git(&project.folder, &["commit", "--message", "Release"]);
    gate().expect(0).prints(&["no changes"]);
    project.edit("gpu/src/stream.rs", "pub fn stream(", "pub unsafe fn stream(");
    gate().expect(1).prints(&["1 breaking", "Context::stream is now unsafe", "raise it in gpu/Cargo.toml"]);

    project.api_diff("HEAD", &["--crate", "absent"]).expect(2).says(&["there is no crate in", "absent"]);
    project.api_diff("HEAD", &["--crate", "../gpu"]).expect(2).says(&["below the project"]);
}
