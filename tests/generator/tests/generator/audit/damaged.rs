//! Targets that are damaged, of another kind, or oddly named.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;
use test_support::{cybind, run, write};

use super::{CALLS_STATISTICS, audit, built_on, metadata, register, report, zip};

const METADATA: &str = "mine-1.0.dist-info/METADATA";

fn module(folder: &TempDir) -> Vec<u8> {
    fs::read(built_on("13.3", "libcufile.so.0", &folder.path().join("module.so"), CALLS_STATISTICS)).unwrap()
}

#[test]
fn what_is_no_target_is_named_as_what_it_is() {
    let folder = TempDir::new().unwrap();
    let (path, metadata) = (|name: &str| folder.path().join(name), metadata("mine", "1.0", &[]));
    write(path("notes.txt"), "text");
    write(path("app.exe"), "MZ\0\0\0\0");
    write(path("old.so"), b"\x7fELF\x01\x01\x01");
    write(path("venv/Lib/site-packages/mine.pyd"), "MZ");
    zip(&path("mine-1.0-cp311-cp311-win_amd64.whl"), &[(METADATA, metadata.as_bytes())]);
    zip(&path("renamed.whl"), &[(METADATA, metadata.as_bytes()), ("mine.pyd", b"MZ")]);
    zip(&path("plain.zip"), &[("readme", b"text")]);
    symlink("loop", path("loop")).unwrap();
    run(Command::new("mkfifo").arg(path("pipe"))).expect(0);
    for (name, complaint) in [
        ("absent", "No such file"),
        ("notes.txt", "not an ELF file, a wheel or a folder"),
        ("app.exe", "a Windows binary"),
        ("old.so", "not a 64-bit"),
        ("venv", "its binaries are for Windows"),
        ("mine-1.0-cp311-cp311-win_amd64.whl", "a Windows wheel"),
        ("renamed.whl", "a Windows wheel"),
        ("plain.zip", "no wheel's METADATA"),
        ("loop", "symbolic links"),
        ("pipe", "neither a file nor a folder"),
    ] {
        audit(path(name), &[]).expect(2).says(&[name, complaint]);
    }
    // The other targets are still told of.
    fs::create_dir(path("empty")).unwrap();
    let both = run(cybind().arg("audit").args(["absent", "empty"].map(path)));
    both.expect(2).says(&["absent"]).prints(&["nothing in it uses a library of CUDA"]);
}

#[test]
fn a_damaged_archive_is_refused() {
    let folder = TempDir::new().unwrap();
    let (module, metadata) = (module(&folder), metadata("mine", "1.0", &[]));
    let wheel =
        zip(&folder.path().join("mine.whl"), &[("mine/module.so", &module), (METADATA, metadata.as_bytes())]);
    let sound = fs::read(&wheel).unwrap();
    let refuses = |change: &dyn Fn(&mut Vec<u8>), complaint: &str| {
        let mut bytes = sound.clone();
        change(&mut bytes);
        write(&wheel, bytes);
        audit(&wheel, &[]).expect(2).says(&[complaint]);
    };
    refuses(&|bytes| bytes.clear(), "damaged archive");
    refuses(&|bytes| bytes.truncate(sound.len() / 2), "damaged archive");
    refuses(&|bytes| bytes[700] ^= 0xff, "damaged archive: `mine/module.so`");
    // The list of entries has each one's unpacked size at 24 bytes.
    let size = sound.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    let claiming =
        |claim: u32| move |bytes: &mut Vec<u8>| bytes[size..size + 4].copy_from_slice(&claim.to_le_bytes());
    refuses(&claiming(3 << 30), "over 100 times its size");
    refuses(&claiming(100), "mine/module.so");
}

#[test]
fn a_damaged_binary_is_refused_and_leaves_its_folder_not_known() {
    let folder = TempDir::new().unwrap();
    let (sound, path) = (module(&folder), folder.path().join("module.so"));
    for length in [4, 40, 3000, sound.len() - 1] {
        write(&path, &sound[..length]);
        audit(&path, &[]).expect(2).says(&["module.so", "damaged ELF file"]);
    }
    report(folder.path(), &[]).is("not_known", &[], &[]).notes("`module.so` is left out");

    // A table of 3 GiB, in a file that is as long but takes no room.
    let number = |at: usize| u64::from_le_bytes(sound[at..at + 8].try_into().unwrap()) as usize;
    let sections = (number(0x28)..sound.len()).step_by(64);
    let symbols = sections.clone().find(|header| sound[header + 4] == 11).unwrap();
    let mut bytes = sound.clone();
    bytes[symbols + 32..symbols + 40].copy_from_slice(&(3_u64 << 30).to_le_bytes());
    write(&path, bytes);
    File::options().write(true).open(&path).unwrap().set_len(4 << 30).unwrap();
    audit(&path, &[]).expect(2).says(&["over the limit"]);
    fs::remove_file(&path).unwrap();

    // Each word of the headers and the dynamic tables in turn.
    let words = (16..0x600).chain(number(0x28)..sound.len()).step_by(4);
    for at in words {
        let mut bytes = sound.clone();
        bytes[at..at + 4].fill(0xff);
        write(folder.path().join(format!("{at}.so")), bytes);
    }
    audit(folder.path(), &["--built-for", "13.3", "--against", "13.3"])
        .expect(0)
        .prints(&["damaged ELF file"]);
}

#[test]
fn links_are_followed_until_they_loop() {
    let (folder, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    module(&elsewhere);
    let site = folder.path().join("site");
    fs::create_dir(&site).unwrap();
    for (link, to) in [("itself", "itself"), ("here", "."), ("up", ".."), ("dangles", "absent")] {
        symlink(to, site.join(link)).unwrap();
    }
    symlink(elsewhere.path(), site.join("linked")).unwrap();
    symlink(elsewhere.path(), site.join("twice")).unwrap();
    symlink(&site, elsewhere.path().join("back")).unwrap();
    let mut found = report(&site, &["--built-for", "13.3"]);
    assert_eq!(found.findings().len(), 1);
    assert_eq!(found.findings()[0]["component"], "linked/module.so");
    for link in ["itself", "here", "up", "linked/back"] {
        found = found.notes(&format!("`{link}` is a link that loops"));
    }
}

#[test]
fn names_stay_text() {
    const NAME: &str = "::error::<img src=x>`|[a](b)`\x1b[2J\u{202e}";
    let folder = TempDir::new().unwrap();
    let site = folder.path().join(format!("{NAME}\n::error::"));
    write(site.join("mine/module.so"), module(&folder));
    write(site.join(format!("{NAME}\n::error::.so")), b"\x7fELF");
    register(&site, NAME, "1.0", &[], &["mine/module.so"]);
    let in_format = |format: &str| {
        let text = audit(&site, &["--built-for", "13.3", "--against", "13.4", "-v", "--format", format])
            .expect(0)
            .stdout;
        assert!(
            text.contains("CUfileStatsLevel1_t") && text.contains("img src=x") && !text.contains('\x1b'),
            "{text}"
        );
        text
    };
    let text = in_format("text");
    assert!(
        !text.contains('\u{202e}') && text.lines().all(|line| !line.trim_start().starts_with("::")),
        "{text}"
    );
    let markdown = in_format("markdown");
    assert!(!markdown.contains("<img") && !markdown.contains("[a](b)"), "{markdown}");
    assert!(
        markdown.contains("\n- `nvidia-cufile<1.19`\n") && markdown.contains("| cufile | 1 import |"),
        "{markdown}"
    );
    let github = in_format("github");
    let levels = Vec::from_iter(github.lines().map(|line| line.split_once(" title=").unwrap().0));
    assert_eq!(levels, ["::error", "::notice"]);
    let json: serde_json::Value = serde_json::from_str(&in_format("json")).unwrap();
    assert_eq!(json["findings"][0]["component"], format!("{NAME} 1.0"));
    assert!(!audit(site.join("absent"), &[]).expect(2).stderr.contains(['\x1b', '\u{202e}']));
}
