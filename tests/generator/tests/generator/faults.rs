//! Kills, a full disk, runs at once, and other people's files.

use std::process::{Command, Stdio};
use std::time::Instant;
use std::{fs, thread};

use test_support::{run, tree};

use crate::tiny::{HEADER, Tiny, assert_same};

const OTHER_HEADER: &str = "enum tiny_mode { TINY_FAST };\nvoid tiny_set(enum tiny_mode mode);\n";

#[test]
#[ignore = "is slow"]
fn a_hundred_kills_never_leave_a_mixed_tree() {
    let tiny = Tiny::new(HEADER);
    let started = Instant::now();
    let states = [OTHER_HEADER, HEADER].map(|header| {
        tiny.write("include/tiny.h", header);
        tiny.run(&["regenerate"]).expect(0);
        (header, tiny.output())
    });
    let (whole_run, stage) = (started.elapsed() / 2, tiny.path(".cybind-stage"));
    let stage_made = || fs::metadata(stage.join(".gitignore")).and_then(|file| file.modified()).ok();

    let (mut seed, mut cut_short) = (0x2545_f491_4f6c_dd1d_u64, 0);
    for round in 0..100 {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let share = (seed >> 40) as f64 / f64::from(1 << 24);
        let (header, _) = states.iter().find(|(_, output)| *output != tiny.output()).unwrap();
        tiny.write("include/tiny.h", header);

        let earlier_stage = stage_made();
        let mut child =
            tiny.command(&["regenerate"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Writing is a small part of a run, so half of the kills aim at it.
        if round % 2 == 0 {
            thread::sleep(whole_run.mul_f64(share));
        } else {
            while stage_made().is_none_or(|made| Some(made) == earlier_stage)
                && child.try_wait().unwrap().is_none()
            {
                thread::yield_now();
            }
            thread::sleep(whole_run.mul_f64(share * share / 25.0));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        cut_short += usize::from(stage_made().is_some() && stage_made() != earlier_stage);
        assert!(states.iter().any(|(_, output)| *output == tiny.output()), "kill {round} left a mixed tree");
    }
    assert!(cut_short > 0, "no kill came while files were being written");
    println!("{cut_short} kills came while files were being written");

    tiny.run(&["regenerate"]).expect(0);
    tiny.run(&["regenerate", "--check"]).expect(0);
    assert!(!stage.exists());
}

#[test]
fn a_failed_write_leaves_the_old_output() {
    let tiny = Tiny::generated();
    let constants: String =
        (0..2000).map(|number| format!("#define TINY_CONSTANT_{number} {number}\n")).collect();
    tiny.append("include/tiny.h", &constants);

    // A limit on file sizes fails a write half way, as a full disk does, and needs no root.
    let regenerate = tiny.command(&["regenerate"]);
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 16; exec \"$@\"", "sh"]);
    limited.arg(regenerate.get_program()).args(regenerate.get_args());
    tiny.refuses(&mut limited, &["cannot write to", "free space", "generated/ is as it was"]);
    tiny.run(&["regenerate"]).expect(0);
}

#[test]
fn runs_at_once_take_turns() {
    let expected = Tiny::generated().output();
    let tiny = Tiny::new(HEADER);
    let runs = thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| tiny.run(&["regenerate"]).expect(0)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(runs.iter().filter(|run| run.stdout.contains("already up to date")).count(), 3);
    assert_same(&expected, &tiny.output());
}

#[test]
fn a_file_that_was_not_generated_is_announced_and_kept() {
    let tiny = Tiny::generated();
    for (number, text) in [(1, "first"), (2, "second")] {
        tiny.write("generated/src/notes.txt", text);
        let saved = format!(".cybind-orphans/{number}/src/notes.txt");
        tiny.run(&["regenerate"]).expect(0).says(&["generated/src/notes.txt was not generated", &saved]);
        assert_eq!(tiny.read(&saved), text);
    }
    tiny.run(&["regenerate", "--check"]).expect(0);
}

#[test]
fn another_tools_generated_folder_is_not_lost() {
    let tiny = Tiny::new(HEADER);
    tiny.write("generated/src/lib.rs", "// protoc wrote this\n");
    let theirs = tiny.output();
    tiny.run(&["regenerate"]).expect(0).says(&["generated/src/lib.rs was not generated"]);
    assert_same(&theirs, &tree(&tiny.path(".cybind-orphans/1")));
}

#[test]
fn a_link_in_generated_is_not_followed() {
    let tiny = Tiny::generated();
    tiny.write("elsewhere/data.txt", "precious");
    std::os::unix::fs::symlink(tiny.path("elsewhere"), tiny.path("generated/link")).unwrap();
    run(&mut tiny.command(&["regenerate"])).expect(0).says(&["generated/link was not generated"]);
    assert_eq!(tiny.read("elsewhere/data.txt"), "precious");
}
