//! Pinning, the cache and their faults: the real pip, on a folder of tiny wheels.

use std::path::Path;
use std::{fs, thread};

use test_support::{tree, write};

use crate::index::Wheels;
use crate::tiny::{HEADER, assert_same};

fn cut_in_half(file: &Path) {
    let bytes = fs::read(file).unwrap();
    fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
}

#[test]
fn a_release_is_pinned_at_its_newest_patch_and_stays_there() {
    let wheels = Wheels::new();
    wheels.publish("1.0.1", HEADER);
    wheels.refuses(&["regenerate"], &["no release yet", "--ctk"]);
    wheels
        .run(&["regenerate", "--ctk", "1.0", "--check"])
        .expect(1)
        .prints(&["missing: specs/ctk.lock", "regenerate --ctk 1.0"]);
    assert!(!wheels.project.path("specs/ctk.lock").exists());

    wheels.run(&["regenerate", "--ctk", "1.0"]).expect(0);
    let lock = wheels.project.read("specs/ctk.lock");
    assert!(
        lock.contains("patch = \"1.0.1\"") && lock.contains("tiny-headers-cu1 = { version = \"1.0.1\""),
        "{lock}"
    );

    wheels.publish("1.0.2", &HEADER.replace("LIMIT 8", "LIMIT 9"));
    for typed in ["1.0", "1.0.1", "v1.0", "1-0"] {
        wheels.run(&["regenerate", "--ctk", typed]).expect(0).prints(&["already up to date"]);
    }
    assert_ne!(wheels.fetch("1.0.2"), wheels.fetch("1.0"));
    wheels.run(&["diff", "1.0", "1.0.2", "--offline"]).expect(0).prints(&["TINY_LIMIT"]);
    assert_eq!(wheels.project.read("specs/ctk.lock"), lock);
}

#[test]
#[ignore = "is slow"]
fn a_newer_patch_may_add_but_not_break() {
    let wheels = Wheels::pinned();
    wheels.publish("1.0.1", &format!("{HEADER}void tiny_reset(void);\n"));
    wheels.publish("1.0.2", &HEADER.replace("int y;", "long y;"));
    wheels.run(&["regenerate", "--ctk", "1.0.1"]).expect(0);
    assert!(wheels.project.read("specs/ctk.lock").contains("patch = \"1.0.1\""));
    wheels.refuses(
        &["regenerate", "--ctk", "1.0.2"],
        &["from 1.0.1 to 1.0.2", "v1_0", "tiny_point", "tiny_reset"],
    );
    wheels.refuses(&["regenerate", "--ctk", "1.0.1", "--ctk", "1.0.2"], &["patches of one release"]);
}

#[test]
#[ignore = "is slow"]
fn an_unknown_release_lists_the_known_ones() {
    let wheels = Wheels::pinned();
    wheels.refuses(&["regenerate", "--ctk", "1.7"], &["there is no tiny 1.7", "use one of 1.0"]);
    wheels.refuses(&["regenerate", "--ctk", "1.0.9"], &["there is no tiny 1.0.9", "use one of 1.0.0"]);
}

#[test]
#[ignore = "is slow"]
fn a_bad_download_a_wrong_hash_and_a_missing_pip_are_named() {
    let wheels = Wheels::pinned();
    wheels.empty_the_cache();
    wheels.refuses(&["regenerate", "--offline"], &["tiny-headers-cu1==1.0.0", "without --offline"]);
    let mut without_pip = wheels.command(&["regenerate"]);
    without_pip.env("PATH", wheels.outside.path("index")).env_remove("CYBIND_PIP");
    wheels.project.refuses(&mut without_pip, &["pip is needed", "install it"]);

    cut_in_half(&wheels.outside.path("index/tiny_headers_cu1-1.0.0-py3-none-any.whl"));
    wheels.refuses(&["regenerate"], &["pip cannot download tiny-headers-cu1==1.0.0", "try again"]);
    wheels.publish("1.0.0", "int another_header;\n");
    wheels.refuses(&["regenerate"], &["tiny-headers-cu1 1.0.0 has the wrong SHA-256", "specs/ctk.lock"]);
}

#[test]
fn a_damaged_cache_is_mended() {
    let wheels = Wheels::pinned();
    let folder = wheels.fetch("1.0");
    let sound = tree(&folder);

    let headers = fs::read_dir(wheels.outside.path("cache/headers")).unwrap().next().unwrap().unwrap().path();
    write(headers.join("include/detail/all.h"), "int still_parses;\n");
    wheels.run(&["regenerate", "--check", "--offline"]).expect(0).says(&["is damaged"]);

    // The list of hashes loses its last line, which is the library's.
    let sums = fs::read_to_string(folder.join("SHA256SUMS")).unwrap();
    let (kept, lost) = sums.trim_end().rsplit_once('\n').unwrap();
    assert!(lost.ends_with("lib/libtiny.so.1"));
    write(folder.join("SHA256SUMS"), format!("{kept}\n"));
    cut_in_half(&folder.join("lib/libtiny.so.1"));
    assert_same(&sound, &tree(&wheels.fetch("1.0")));

    cut_in_half(&folder.join("lib/libtiny.so.1"));
    fs::read_dir(wheels.outside.path("cache/wheels"))
        .unwrap()
        .for_each(|wheel| cut_in_half(&wheel.unwrap().path()));
    wheels.refuses(&["fetch", "--ctk", "1.0", "--offline"], &["without --offline"]);
    assert_same(&sound, &tree(&wheels.fetch("1.0")));
}

#[test]
fn processes_that_share_an_empty_cache_download_once() {
    let wheels = Wheels::pinned();
    wheels.empty_the_cache();
    let runs = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| wheels.run(&["fetch", "--ctk", "1.0"]).expect(0)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(runs.iter().all(|run| run.stdout == runs[0].stdout));
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("Downloading")).count(), 1);
}

#[test]
#[ignore = "is slow"]
fn snapshots_stand_in_for_other_releases_unless_damaged_or_stale() {
    let wheels = Wheels::pinned();
    let project = &wheels.project;
    wheels.publish("1.1.0", HEADER);
    wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0).says(&["Parsing tiny 1.1.0"]);
    let (sound, snapshot) = (project.output(), "generated/abi/tiny.jsonl");

    let damages: [&dyn Fn(); 3] = [
        &|| cut_in_half(&project.path(snapshot)),
        &|| project.replace(snapshot, "tiny_move", "tiny_mode"),
        &|| fs::remove_file(project.path(snapshot)).unwrap(),
    ];
    for damage in damages {
        damage();
        wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0).says(&["Parsing 2 releases"]);
        assert_same(&sound, &project.output());
    }

    project.replace("specs/tiny.toml", "headers =", "defines = [\"steps=count\"]\nheaders =");
    wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0).says(&["Parsing 2 releases"]);
    wheels.run(&["regenerate", "--check"]).expect(0);

    wheels.empty_the_cache();
    wheels.run(&["diff", "1.0", "1.1", "--offline"]).expect(0);
}

#[test]
#[ignore = "is slow"]
fn an_installed_toolkit_serves_only_for_its_own_release() {
    let wheels = Wheels::pinned();
    wheels.publish("1.1.0", &format!("{HEADER}void tiny_reset(void);\n"));
    wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0);
    let installed = wheels.outside.path("Program Files/tiny");
    for (path, bytes) in tree(&wheels.fetch("1.1")) {
        write(installed.join(path), String::from_utf8(bytes).unwrap().replace('\n', "\r\n"));
    }
    wheels.empty_the_cache();

    for folder in [installed.join("include"), installed] {
        let with = |release| {
            [
                "regenerate",
                "--check",
                "--offline",
                "--ctk",
                release,
                "--include-dir",
                folder.to_str().unwrap(),
            ]
        };
        wheels.run(&with("1.1")).expect(0);
        wheels.refuses(
            &with("1.0"),
            &["not hold the headers of tiny 1.0.0", "detail/all.h differs", "--ctk 1.1.0"],
        );
    }
}

#[test]
#[ignore = "is slow"]
fn a_library_is_absent_from_a_release_that_lacks_its_package() {
    let wheels = Wheels::pinned();
    let spec = wheels.project.read("specs/tiny.toml");
    wheels.project.write("specs/extra.toml", spec.replace("tiny", "extra"));
    let requires = "Requires-Dist: tiny-headers-cu1==1.0.0\nRequires-Dist: extra-headers==7.0\n";
    wheels.wheel("tiny_toolkit", "1.1.0", requires, &[]);
    wheels.wheel("extra_headers", "7.0", "", &[("extra/include/extra.h", "int extra_count(void);\n")]);

    wheels.run(&["regenerate", "--ctk", "1.1"]).expect(0).says(&["tiny 1.0.0 has no extra-headers"]);
    let has_extra = |module| wheels.project.path(&format!("generated/src/{module}/extra")).exists();
    assert!(!has_extra("v1_0") && has_extra("v1_1"));
    wheels.run(&["regenerate", "--check", "--offline"]).expect(0);
}
