//! The scheduled workflow's own script, with a folder for the remote and a `gh` that only takes notes.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::{env, fs};

use test_support::{Run, cybind, repository, run};

use crate::index::Wheels;
use crate::tiny::HEADER;

const GH: &str = r#"#!/bin/sh
case "$1 $2" in
"pr list") if grep -qs 'pr create' "$RUNNER_TEMP/calls"; then echo 7; fi ;;
"api --silent") echo "$5 $7" >>"$RUNNER_TEMP/statuses" ;;
*) echo "$*" >>"$RUNNER_TEMP/calls" ;;
esac
"#;
const CARGO: &str = "#!/bin/sh\nshift\nexec \"$XTASK\" \"$@\" --project .\n";
const MARKUP: &str = r#"#define TINY_NAME "@everyone ` <img src=x> [a](b) #1 \n::error::x ```""#;

struct Repository(Wheels);

impl Repository {
    fn new(wheels: Wheels) -> Self {
        for (name, script) in [("bin/gh", GH), ("bin/cargo", CARGO)] {
            wheels.outside.write(name, script);
            fs::set_permissions(wheels.outside.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        }
        let repository = Self(wheels);
        repository.shell(
            "git init -q --bare \"$RUNNER_TEMP/remote\"; git init -q -b main; git remote add origin \"$RUNNER_TEMP/remote\"
             git add --all; git -c user.name=A -c user.email=a@example.org commit -qm Start",
        );
        repository
    }

    fn shell(&self, script: &str) -> Run {
        let Wheels { project, outside } = &self.0;
        let mut bash = Command::new("bash");
        bash.args(["-ec", script]).current_dir(&project.root);
        bash.envs(self.0.command(&[]).get_envs().filter_map(|(name, value)| Some((name, value?))));
        bash.env("PATH", format!("{}:{}", outside.path("bin").display(), env::var("PATH").unwrap()));
        bash.env("XTASK", cybind().get_program()).env("RUNNER_TEMP", &outside.root);
        run(bash.env("GIT_CONFIG_GLOBAL", "/dev/null")).expect(0)
    }

    /// Gives the body.
    fn run_workflow(&self) -> String {
        let workflow = fs::read_to_string(repository().join(".github/workflows/release-day.yml")).unwrap();
        let script = workflow.split_once("run: |\n").unwrap().1;
        let log = self.shell(&format!("git switch -q main; GITHUB_SHA=$(git rev-parse HEAD)\n{script}"));
        assert!(log.stdout.starts_with("::stop-commands::"));
        self.0.outside.read("body.md")
    }

    /// The first two words of each call that changes something.
    fn calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.0.outside.path("calls")).unwrap_or_default();
        calls.lines().map(|call| Vec::from_iter(call.split(' ').take(2)).join(" ")).collect()
    }
}

/// What Markdown does not show as code.
fn prose(body: &str) -> String {
    let mut fence = None;
    let lines = body.lines().filter(|line| {
        let backticks = line.len() - line.trim_start_matches('`').len();
        match fence {
            None if backticks >= 3 => fence = Some(backticks),
            None => return true,
            Some(length) => fence = fence.filter(|_| backticks < length),
        }
        false
    });
    let prose = lines.flat_map(|line| line.split('`').step_by(2)).collect();
    assert_eq!(fence, None, "{body}");
    prose
}

#[test]
#[ignore = "is slow"]
fn one_pull_request_is_opened_and_updated_whatever_breaks() {
    let wheels = Wheels::new();
    wheels.publish("1.0.0", &format!("{HEADER}#define TINY_NAME \"tiny\"\n"));
    wheels.project.append("specs/tiny.toml", "[function.tiny_move]\nparams.point = 'inout'\n");
    wheels.run(&["regenerate", "--ctk", "1.0"]).expect(0);
    let repository = Repository::new(wheels);
    let wheels = &repository.0;
    assert_eq!((repository.run_workflow().as_str(), repository.calls().len()), ("", 0));

    // Far more than a body holds.
    let many: String =
        (0..700).map(|it| format!("int tiny_get_number_{it}_of_very_many(int *value);\n")).collect();
    let broken = format!("{}{MARKUP}\n{many}", HEADER.replace("int y;", "long y;"));
    wheels.publish("1.1.0", &broken);
    let body = repository.run_workflow();
    for part in [
        "The gate fails",
        "# Breaks to acknowledge",
        "item = \"tiny_point\"",
        "8 → 16 bytes",
        "@everyone",
        "# API changes",
        "# Drafts for",
        "does not fit",
    ] {
        assert!(body.contains(part), "`{part}` is not in:\n{body}");
    }
    assert!((40_000..65_536).contains(&body.len()), "{}", body.len());
    assert!(["everyone", "img", "(b)", "::error"].iter().all(|part| !prose(&body).contains(part)), "{body}");
    assert!(body.lines().all(|line| !line.trim_start().starts_with("::")));
    assert_eq!(repository.calls(), ["pr create", "workflow run"]);
    assert_eq!(wheels.outside.read("statuses"), "context=Gate state=failure\ncontext=Checks state=pending\n");
    wheels.run(&["regenerate", "--check"]).expect(1).says(&["`tiny_point` breaks from 1.0 to 1.1"]);

    // A reviewer's commit stays, and a day without news changes nothing.
    repository.shell("git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m Review; git push -q origin release-day");
    repository.run_workflow();
    assert_eq!(repository.calls().len(), 2);

    // The spec's role no longer fits 1.2, and 1.3 is not C.
    wheels.publish("1.2.0", &HEADER.replace("tiny_point *point", "int point"));
    wheels.publish("1.3.0", "#error ``` @everyone\n");
    let body = repository.run_workflow();
    for part in [
        "**tiny 1.1.0**",
        "**tiny 1.2.0**",
        "# The crate could not be generated",
        "# Layout diff: 1.1.0 to 1.2.0",
        "tiny 1.3.0 is left out",
    ] {
        assert!(body.contains(part), "`{part}` is not in:\n{body}");
    }
    assert!(!prose(&body).contains("everyone"), "{body}");
    assert_eq!(repository.calls()[2..], ["pr edit", "workflow run"]);
    repository
        .shell("git log --format=%s origin/release-day")
        .prints(&["Pin new releases\nReview\nPin new releases\nStart\n"]);
}
