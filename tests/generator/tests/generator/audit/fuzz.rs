//! Each reader gets seeded mutations of a sound input. `CYBIND_TEST_SEED` picks other mutations.

use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::Strategy;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tempfile::TempDir;
use test_support::{toolkit, write};

use super::machines::{fatbin, with_gpu_code};
use super::{Report, audit, audit_command, gcc, metadata, report, wheel};

const CASES: usize = 300;

struct Mutator(TestRunner);

impl Mutator {
    fn new() -> Self {
        let seed = std::env::var("CYBIND_TEST_SEED").map_or(29, |seed| seed.parse().unwrap());
        Self(TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() }))
    }

    fn below(&mut self, limit: usize) -> usize {
        (0..limit).new_tree(&mut self.0).unwrap().current()
    }

    /// Overwrites a few places, with bytes that matter to parsers or with a piece from elsewhere in the input.
    fn mutated(&mut self, sound: &[u8]) -> Vec<u8> {
        let mut bytes = sound.to_vec();
        for _ in 0..=self.below(4) {
            let (at, from) = (self.below(sound.len()), self.below(sound.len()));
            let length = (1 + self.below(8)).min(sound.len() - at.max(from));
            match self.below(3) {
                0 => bytes[at..at + length].copy_from_slice(&sound[from..from + length]),
                1 => bytes[at..at + length].fill([0, 0xff, b'9', b'('][self.below(4)]),
                _ => bytes[at] = b"\0\x01\x7f\x80\xff\n,.-_/[]'\"*$:;"[self.below(19)],
            }
        }
        bytes
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn damaged_gpu_code_and_search_paths_are_read_or_left_out() {
    let (folder, mut mutator) = (TempDir::new().unwrap(), Mutator::new());
    let code = [fatbin("sm_80 sm_90a compute_90@8.7z"), vec![0; 8], fatbin("sm_100f")].concat();
    let with_code = fs::read(with_gpu_code(&folder.path().join("sound.so"), &code)).unwrap();
    let (strings, search_path) =
        (r"cuFileHandleRegi\1libcufile.so.0\0cuInit\0cuFileGetStatsL1", "$ORIGIN/../a:/b:${ORIGIN}");
    let source =
        format!("#include <dlfcn.h>\n_Alignas(16) const char names[] = \"{strings}\"; void *used = dlsym;");
    let (flags, cufile) =
        (format!("-Wl,--no-as-needed,-rpath,{search_path}"), toolkit("13.3").join("lib/libcufile.so.0"));
    let with_names =
        fs::read(gcc(&folder.path().join("sound.so"), &source, &[flags.as_ref(), cufile.as_ref()])).unwrap();
    let parts = [
        (&with_code, &code[..], code.len()),
        (&with_names, b"cuFileHandleRegi", 56),
        (&with_names, search_path.as_bytes(), 24),
    ];
    for (part, (sound, start, length)) in parts.into_iter().enumerate() {
        let at = sound.windows(start.len()).position(|bytes| bytes == start).unwrap();
        for case in 0..CASES {
            let bytes =
                [&sound[..at], &mutator.mutated(&sound[at..at + length]), &sound[at + length..]].concat();
            write(folder.path().join(format!("{part}/{case}.so")), bytes);
        }
    }
    let found = report(
        folder.path(),
        &["--driver", "535.104.05", "--gpu", "10.3", "--built-for", "12.9", "--against", "12.9"],
    );
    let found = found.notes("no sound header");
    assert!(
        found.ids().contains(&"ptx-too-new")
            && found.target()["components"].as_array().unwrap().len() > 3 * CASES
    );
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn damaged_text_files_are_read_or_left_out() {
    let (folder, mut mutator) = (TempDir::new().unwrap(), Mutator::new());
    let requirements = [
        "cuda-toolkit[cufile,nvrtc]==13.*; (os_name == 'posix' and python_version >= '3.9') or extra == 'all'",
        "nvidia-nccl-cu13 (>=2.28,<3) ; platform_machine in 'x86_64 aarch64'",
        "nvidia-cufile @ file:///wheels/a.whl",
    ];
    let module = "import ctypes\nctypes.CDLL('libcufile.so.0').cuFileGetStatsL1(stats)\n";
    let (site, wheels) = (folder.path().join("site"), folder.path().join("wheels"));
    let sound_wheel =
        fs::read(wheel(&wheels, "app", "cp312-abi3-any", &requirements, &[("app.py", module.as_bytes())]))
            .unwrap();
    for case in 0..CASES {
        let (info, text) =
            (site.join(format!("app{case}-1.dist-info")), metadata("app-cu13", "1+cu130", &requirements));
        write(info.join("METADATA"), mutator.mutated(text.as_bytes()));
        let record = format!("app{case}.py,sha256=AAAA,70\n\"../lib/libcufile.so.{case}\",sha256=-_8,12\n");
        write(info.join("RECORD"), mutator.mutated(record.as_bytes()));
        write(site.join(format!("app{case}.py")), mutator.mutated(module.as_bytes()));
        write(wheels.join(format!("app{case}-1-py3-none-any.whl")), mutator.mutated(&sound_wheel));
        let configuration = b"include /etc/ld.so.conf\ninclude ld.so.conf.d/*.conf\n/usr/../../lib # {a,b}\n";
        write(folder.path().join(format!("images/{case}/etc/ld.so.conf")), mutator.mutated(configuration));
        fs::create_dir(folder.path().join(format!("images/{case}/usr"))).unwrap();
    }
    let found = report(folder.path(), &[]);
    assert_eq!(found.verdicts()[1..], [("wheels", "not_known")]);
    assert!(found.target()["components"].as_array().unwrap().len() > CASES / 10);

    let (file, sound) =
        (folder.path().join("accepted.toml"), b"[[accepted]]\nitem = '{a,b}*[c]'\nreason = \"Why\"\n");
    for _ in 0..CASES / 20 {
        write(&file, mutator.mutated(sound));
        let ended = audit(folder.path().join("images/0"), &["--accept", file.to_str().unwrap()]);
        assert!(
            ended.code == Some(0) || ended.code == Some(2) && ended.stderr.contains("accepted.toml"),
            "{ended:?}"
        );
    }
}

#[test]
#[ignore = "needs an optimised generator, as it audits many times"]
fn deep_nesting_and_long_lists_meet_limits() {
    let folder = TempDir::new().unwrap();
    let nested =
        |depth: usize| format!("nvidia-cufile; {}os_name == 'posix'{}", "(".repeat(depth), ")".repeat(depth));
    for (depth, verdict) in [(200, "not_known"), (100_000, "unrelated")] {
        report(wheel(folder.path(), "app", "py3-none-any", &[&nested(depth)], &[]), &[]).finds(verdict, &[]);
    }

    // A section of GPU code that claims 3 GiB of padding, in a file that is as long but takes no room.
    let path = with_gpu_code(&folder.path().join("libmine.so"), &fatbin("sm_90"));
    let mut bytes = fs::read(&path).unwrap();
    let start = bytes.windows(4).position(|it| it == [0x50, 0xED, 0x55, 0xBA]).unwrap() as u64;
    let place = [start.to_le_bytes(), (fatbin("sm_90").len() as u64).to_le_bytes()].concat();
    let at = bytes.windows(16).rposition(|it| it == place).unwrap();
    bytes[at..at + 16].copy_from_slice(&[(1_u64 << 20).to_le_bytes(), (3_u64 << 30).to_le_bytes()].concat());
    write(&path, bytes);
    fs::File::options().write(true).open(&path).unwrap().set_len(4 << 30).unwrap();
    report(&path, &[]).finds("not_known", &[]).notes("the GPU code of `libmine.so` is left out");

    let links = folder.path().join("links");
    fs::create_dir(&links).unwrap();
    (0..100).for_each(|link| symlink(format!("{}", link + 1), links.join(link.to_string())).unwrap());
    Report::of_command(audit_command(&links).env("LD_LIBRARY_PATH", links.join("0")))
        .notes("`0` is a link that loops");
}
