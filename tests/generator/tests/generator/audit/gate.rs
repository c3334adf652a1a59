//! `--fail-on`, `--accept` and `--verbose`.

use std::path::PathBuf;

use tempfile::TempDir;
use test_support::write;

use super::{CALLS_STATISTICS, audit, built_on, report};

const HIT: [&str; 4] = ["--built-for", "13.3", "--against", "13.4"];
const NOT_KNOWN: [&str; 4] = ["--built-for", "13.5", "--against", "13.99"];

fn library(folder: &TempDir) -> PathBuf {
    built_on("13.3", "libcufile.so.0", &folder.path().join("libmine.so"), CALLS_STATISTICS)
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn each_level_fails_on_its_verdict_and_the_worse_ones() {
    let folder = TempDir::new().unwrap();
    let (library, clean) = (library(&folder), ["--built-for", "13.3", "--against", "13.3"]);
    let verdicts: [&[&str]; 4] = [&HIT, &[], &NOT_KNOWN, &clean];
    for (level, failing) in [("hit", 1), ("possible", 2), ("breaking", 2), ("source", 2), ("unknown", 3)] {
        for (position, options) in verdicts.iter().enumerate() {
            audit(&library, &[options, &["--fail-on", level][..]].concat())
                .expect((position < failing).into());
        }
    }
}

#[test]
fn the_report_leads_with_what_to_do_and_keeps_the_evidence_for_verbose() {
    let folder = TempDir::new().unwrap();
    let text = audit(library(&folder), &HIT).stdout;
    let places = ["hit by 1 break", "nvidia-cufile<1.19", "\nHit: "].map(|part| text.find(part).unwrap());
    assert!(places.is_sorted() && !text.contains("Used by"), "{text}");
    audit(library(&folder), &[&HIT[..], &["--verbose"]].concat()).prints(&["Used by libmine.so", "1 import"]);
}

#[test]
fn an_accepted_finding_is_shown_with_its_reason_and_does_not_count() {
    let folder = TempDir::new().unwrap();
    let (library, file) = (library(&folder), folder.path().join("accepted.toml"));
    let accept = ["--accept", file.to_str().unwrap()];
    let gate = |text: &str, options: &[&str]| {
        write(&file, text);
        audit(&library, &[options, &accept, &["--fail-on", "unknown"]].concat())
    };
    let entry = "[[accepted]]\ncomponent = 'libmine.so'\nitem = 'CUfileStats*'\nreason = 'We never ask.'\n";
    // As Notepad saves it.
    gate(&format!("\u{feff}{}", entry.replace('\n', "\r\n")), &HIT)
        .expect(0)
        .prints(&["1 break accepted", "We never ask."]);
    let found =
        report(&library, &[&HIT[..], &accept].concat()).is("no_known_break", &["cuFileGetStatsL1"], &[]);
    assert!(found.findings()[0]["status"] == "accepted" && found.findings()[0]["reason"] == "We never ask.");
    gate(&entry.replace("libmine", "libother"), &HIT).expect(1).says(&["accepts nothing", "accepted.toml:1"]);
    gate(entry, &NOT_KNOWN).expect(1);
    gate("[[accepted]]\nnot_known = 'CUDA 13.99 is newer'\nreason = 'Tested.'", &NOT_KNOWN)
        .expect(0)
        .prints(&["Tested."]);

    for (text, complaint) in [
        ("[[accepted]]\nid = 'size-changed'", "missing field `reason`"),
        ("[[accepted]]\nid = 'size-changed'\nreason = ' '", "gives no reason"),
        ("[[accepted]]\nreason = 'All of it.'", "needs either"),
        ("[[accepted]]\nnot_known = ''\nreason = 'All of it.'", "is empty"),
        ("[[accepted]]\nlibary = 'cufile'\nreason = 'A typo.'", "did you mean `library`"),
        ("accepted = [", "accepted.toml"),
    ] {
        gate(text, &HIT).expect(2).says(&[complaint]);
    }
    audit(&library, &["--accept", "absent.toml"]).expect(2).says(&["cannot read absent.toml"]);
}
