//! The formats and options of `diff`.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::{cybind, run, write};

use super::project;

#[test]
fn fail_on_sets_the_exit_code() {
    let tiny = project(&[("1.0", "struct s { int x; };"), ("1.1", "struct s { int y; };")]);
    tiny.run(&["diff", "1.0", "1.1"]).expect(0);
    tiny.run(&["diff", "1.0", "1.1", "--fail-on", "breaking"]).expect(0);
    tiny.run(&["diff", "1.0", "1.1", "--fail-on", "source"]).expect(1);
    tiny.run(&["diff", "1.0", "1.1", "--format", "github"]).expect(0).prints(&["::warning title=tiny s"]);
}

#[test]
fn library_narrows_the_report() {
    let diff = |arguments: &[&str]| run(cybind().arg("diff").args(arguments));
    diff(&["13.3", "13.4", "--library", "driver", "--fail-on", "source"]).expect(0).prints(&["0 breaking"]);
    diff(&["13.3", "13.4", "--library", "cufil"]).expect(2).says(&["did you mean `cufile`"]);
    diff(&["12.0", "12.1", "--library", "cufile"]).expect(2).says(&["neither"]);
}

#[test]
fn text_has_colour_only_when_asked() {
    let mut command = cybind();
    assert!(!run(command.args(["diff", "13.3", "13.4"])).expect(0).stdout.contains('\x1b'));
    run(command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1")).expect(0).prints(&["\x1b[31mBreaking"]);
}

#[test]
fn names_and_paths_stay_text() {
    const FOLDER: &str = "<img src=x>`|[a](b)\n::error::\x1b[2J";
    let tiny = project(&[("1.0", "#define NAME \"plain\"")]);
    tiny.write(&format!("{FOLDER}/tiny.h"), "#define NAME \"`<img src=y>|\\n::error::\"\n");
    let folder = tiny.path(FOLDER).display().to_string();
    let render = |format| {
        let mut command = tiny.command(&["diff", "1.0", &folder, "--format", format]);
        run(command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1")).expect(0).stdout
    };
    for format in ["text", "markdown", "html", "github"] {
        let page = render(format);
        assert!(page.contains("src=x") && page.contains("src=y"), "{page}");
        assert!(!page.contains("\n::error::") && !page.contains("\x1b[2J"), "{page}");
    }
    assert!(!render("html").contains("<img"));
    assert!(!render("markdown").contains("<img") && !render("markdown").contains("[a](b)"));
    assert_eq!(render("github").lines().count(), 2);
    assert_eq!(serde_json::from_str::<Value>(&render("json")).unwrap()["new"], folder);
}

#[test]
fn markdown_fits_a_comment_and_says_what_it_left_out() {
    let header = |extra: &str| -> String {
        (0..1500).map(|number| format!("struct record_number_{number} {{ {extra} int x; }};\n")).collect()
    };
    let tiny = project(&[("1.0", &header("")), ("1.1", &header("int first;"))]);
    let page = tiny.run(&["diff", "1.0", "1.1", "--format", "markdown"]).expect(0);
    let page = page.prints(&["1500 breaking", "`record_number_0`", "more, which"]).stdout;
    assert!(page.len() < 65_536, "{} bytes", page.len());
}

/// Clicks the filters, and leaves in the page's title what could be seen after each step.
const USE_FILTERS: &str = r#"<script>
const click = (value) => document.querySelector(`input[value=${value}]`).click();
const visible = () => [...new Set([...document.querySelectorAll("[data-severity]")]
  .filter((it) => it.checkVisibility()).map((it) => `${it.dataset.library} ${it.dataset.severity}`))].sort();
const maps = () => [...document.querySelectorAll("figure .is-overflow text")].filter((it) => it.checkVisibility()).length;
const seen = [visible().length];
["compatible", "added"].forEach(click);
seen.push(visible());
click("nvml");
seen.push(visible(), maps());
click("cufile");
seen.push(visible(), maps(), document.getElementById("nothing").checkVisibility());
["compatible", "runtime"].forEach(click);
seen.push(visible(), performance.getEntriesByType("resource").length);
document.title = JSON.stringify(seen);
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_filters_by_library_and_severity() {
    let diff = ["diff", "13.3", "13.4", "--format", "html", "--library", "cufile,driver,nvml,runtime"];
    let page = run(cybind().args(diff)).expect(0).stdout;
    let scratch = TempDir::new().unwrap();
    let file = scratch.path().join("report.html");
    write(&file, page + USE_FILTERS);
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--dump-dom",
    ]);
    chromium.arg(format!("--user-data-dir={}", scratch.path().join("profile").display()));
    let dom = run(chromium.arg(&file)).expect(0).stdout;
    let title = dom.split("<title>").nth(1).unwrap().split("</title>").next().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(title).expect(title),
        json!([
            10,
            ["cufile breaking", "nvml breaking"],
            ["cufile breaking"],
            3,
            [],
            0,
            true,
            ["driver compatible"],
            0
        ])
    );
}
