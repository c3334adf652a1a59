//! A release's other patches: which are kept, and when the index is asked.

use std::fs;

use test_support::{cybind, repository, run};

use crate::index::Wheels;
use crate::snapshots::items;
use crate::tiny::HEADER;

#[test]
#[ignore = "is slow"]
fn a_patch_with_another_abi_is_kept_and_one_that_only_adds_is_not() {
    let wheels = Wheels::new();
    let (project, newest) = (&wheels.project, format!("{HEADER}void tiny_reset(void);\n"));
    wheels.publish("1.0.1", &HEADER.replace("int y;", "long y;"));
    wheels.publish("1.0.2", &newest);
    wheels.run(&["regenerate", "--ctk", "1.0"]).expect(0);
    let lock = project.read("specs/ctk.lock");
    assert!(lock.contains("alike = [\"1.0.0\"], differs = [\"1.0.1\"]"), "{lock}");
    let is_kept = |version| items(&project.path("generated"), "tiny", version).is_some();
    assert!(is_kept("1.0") && is_kept("1.0.1") && !is_kept("1.0.0"));
    assert!(!project.path("generated/src/v1_0_1").exists());

    // Only --patches asks the index again. A withdrawn patch stays known.
    wheels.publish("1.0.3", &newest.replace("int steps", "long steps"));
    fs::remove_file(wheels.outside.path("index/tiny_toolkit-1.0.1-py3-none-any.whl")).unwrap();
    wheels.run(&["regenerate"]).expect(0).prints(&["already up to date"]);
    wheels.run(&["regenerate", "--patches"]).expect(0);
    assert!(project.read("specs/ctk.lock").contains("differs = [\"1.0.1\", \"1.0.3\"]") && is_kept("1.0.3"));
    let check = || wheels.run(&["regenerate", "--check", "--offline"]);
    check()
        .expect(1)
        .says(&["`tiny_point` breaks from 1.0.1 to 1.0", "`tiny_move` breaks from 1.0 to 1.0.3"]);
    for (patch, item) in [("1.0.1", "tiny_point"), ("1.0.3", "tiny_move")] {
        let entry =
            format!("[[acknowledged]]\nrelease = '{patch}'\nitem = '{item}'\nreason = 'Withdrawn.'\n");
        project.append("specs/tiny.toml", &entry);
    }
    wheels.run(&["regenerate", "--offline"]).expect(0);
    check().expect(0);

    wheels.empty_the_cache();
    wheels
        .run(&["diff", "1.0.1", "1.0", "--offline", "--fail-on", "breaking"])
        .expect(1)
        .prints(&["tiny_point", "Our bindings do not guard against it"]);
}

/// cuDNN 9.10.0 numbers five descriptor types in another order than the releases and patches around it.
#[test]
fn diff_says_what_the_bindings_do_on_a_patch_and_not_on_its_pin() {
    let arguments = ["diff", "9.10.0", "9.11", "--library", "cudnn", "--offline"];
    run(cybind().args(arguments).current_dir(repository()))
        .expect(0)
        .prints(&["CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR", "Our bindings translate"]);
}

#[test]
#[ignore = "is slow"]
fn a_patch_that_cannot_be_read_is_a_warning_until_it_can() {
    let wheels = Wheels::new();
    wheels.wheel("tiny_toolkit", "1.0.1", "Requires-Dist: tiny-headers-cu1==1.0.1\n", &[]);
    wheels.run(&["regenerate", "--ctk", "1.0.0"]).expect(0).says(&["tiny 1.0.1 is not compared"]);
    wheels.publish("1.0.1", HEADER);
    wheels.run(&["regenerate"]).expect(0);
    assert!(wheels.project.read("specs/ctk.lock").contains("alike = [\"1.0.1\"]"));
}

/// Users of drivers 535.43 to 535.86 met these 32 bytes, and those of 580.65 the other field ids.
#[test]
fn nvmls_known_exceptions_are_kept() {
    let item = |version: &str, name: &str| {
        let items = items(&repository().join("generated"), "nvml", version).expect(version);
        items.into_iter().find(|item| item["name"] == name).expect(name)
    };
    for (version, size) in [("12.2.0", 32), ("12.2.1", 32), ("12.2", 24)] {
        let record = item(version, "nvmlProcessInfo_t")["typedef"]["named"].clone();
        assert_eq!(item(version, record.as_str().unwrap())["record"]["layout"]["size"], size, "{version}");
    }
    let id = |version| item(version, "NVML_FI_PWR_SMOOTHING_ENABLED")["constant"]["value"].clone();
    assert!(id("13.0.0") == id("12.9") && id("13.0.0") != id("13.0"));
}
