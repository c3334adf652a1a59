//! A private index, which this test serves on the loopback interface: reading only the headers of its wheels,
//! and logging in to it.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use test_support::{Run, run, tree};

use crate::index::Wheels;
use crate::tiny::{HEADER, assert_same};

const LIBRARY_BYTES: usize = 4 << 20;
/// What pip sends for the user `reader` with the password `secret`.
const CREDENTIALS: &str = "Basic cmVhZGVyOnNlY3JldA==";

#[derive(Default)]
struct State {
    ignores_ranges: bool,
    hides_hashes: bool,
    /// The status with which it answers every request.
    fails_with: Option<&'static str>,
    /// Of wheels.
    bytes_sent: usize,
}

/// A private index: it answers nobody without the password.
struct Served {
    wheels: Wheels,
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Served {
    fn new() -> Self {
        let (wheels, listener) = (Wheels::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let served = Self { port: listener.local_addr().unwrap().port(), state: Arc::default(), wheels };
        served.publish(HEADER);
        let (folder, state) = (served.wheels.outside.path("index"), Arc::clone(&served.state));
        thread::spawn(move || {
            listener.incoming().for_each(|stream| answer(stream.unwrap(), &folder, &state))
        });
        served
    }

    fn publish(&self, header: &str) {
        let library = "x".repeat(LIBRARY_BYTES);
        let files = [("tiny/include/detail/all.h", header), ("tiny/lib/libtiny.so.1", &library)];
        self.wheels.wheel("tiny_headers_cu1", "1.0.0", "", &files);
    }

    /// Also gives the bytes of wheels that were sent. The index is named in pip's own file.
    fn run(&self, arguments: &[&str]) -> (Run, usize) {
        let done = run(&mut self.command(&format!("index-url = {}", self.url("reader:secret@")), arguments));
        (done, std::mem::take(&mut self.state.lock().unwrap().bytes_sent))
    }

    fn url(&self, login: &str) -> String {
        format!("http://{login}127.0.0.1:{}/simple", self.port)
    }

    /// Has pip find a `keyring` module, whose entry for this index holds `password`.
    fn add_keyring(&self, password: &str) {
        let module = format!(
            "def get_password(url, user):\n    return '{password}' if '127.0.0.1' in url and user == 'reader' else None\n"
        );
        self.wheels.outside.write("modules/keyring.py", module);
    }

    fn command(&self, settings: &str, arguments: &[&str]) -> Command {
        let Wheels { project, outside } = &self.wheels;
        outside.write("pip.conf", format!("[global]\nretries = 0\n{settings}\n"));
        let mut command = project.command(arguments);
        command.env("PIP_CONFIG_FILE", outside.path("pip.conf")).env("CYBIND_CACHE", outside.path("cache"));
        for variable in
            ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_NO_INDEX", "CYBIND_PIP"]
        {
            command.env_remove(variable);
        }
        command.env_remove("PIP_NO_INPUT").env_remove("PIP_KEYRING_PROVIDER");
        command.env("no_proxy", "127.0.0.1").env("PYTHONPATH", outside.path("modules"));
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }
}

fn answer(mut stream: TcpStream, folder: &Path, state: &Mutex<State>) {
    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let field = |name: &str| request.iter().find_map(|line| line.strip_prefix(name));
    let (path, mut state) = (request[0].split(' ').nth(1).unwrap(), state.lock().unwrap());
    let (status, fields, body) = if let Some(status) = state.fails_with {
        (status, String::new(), Vec::new())
    } else if field("Authorization: ") != Some(CREDENTIALS) {
        ("401 Unauthorized", String::new(), Vec::new())
    } else if let Some(wheel) = path.strip_prefix("/files/") {
        let bytes = fs::read(folder.join(wheel)).unwrap();
        let answer = match field("Range: bytes=").filter(|_| !state.ignores_ranges) {
            None => ("200 OK", String::new(), bytes),
            Some(range) => {
                let (first, last) = range.split_once('-').unwrap();
                let (first, last) = (first.parse().unwrap(), (bytes.len() - 1).min(last.parse().unwrap()));
                let fields = format!("Content-Range: bytes {first}-{last}/{}\r\n", bytes.len());
                ("206 Partial Content", fields, bytes[first..=last].to_vec())
            }
        };
        state.bytes_sent += answer.2.len();
        answer
    } else {
        let link = |entry: std::io::Result<fs::DirEntry>| {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let sum = run(Command::new("sha256sum").arg(folder.join(&name))).expect(0).stdout;
            let hash = if state.hides_hashes { String::new() } else { format!("#sha256={}", &sum[..64]) };
            format!("<a href=\"/files/{name}{hash}\">{name}</a>\n")
        };
        let page = format!("<!DOCTYPE html>\n{}", String::from_iter(fs::read_dir(folder).unwrap().map(link)));
        ("200 OK", "Content-Type: text/html\r\n".to_owned(), page.into_bytes())
    };
    let head =
        format!("HTTP/1.1 {status}\r\n{fields}Content-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    // A client that wanted a range hangs up on a whole file.
    let _ = stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(&body));
}

#[test]
#[ignore = "is slow"]
fn only_fetch_downloads_a_library_unless_the_index_has_no_ranges() {
    let served = Served::new();
    let wheels = &served.wheels;
    let (_, bytes) = served.run(&["regenerate", "--ctk", "1.0"]);
    assert!(bytes > 0 && bytes < LIBRARY_BYTES / 8, "{bytes}");
    assert!(tree(&wheels.outside.path("cache/wheels")).is_empty());
    let by_range = tree(&wheels.project.root);
    for bytes in by_range.values() {
        assert!(!String::from_utf8_lossy(bytes).contains("127.0.0.1"));
    }

    wheels.empty_the_cache();
    let (fetched, bytes) = served.run(&["fetch", "--ctk", "1.0", "--headers-only"]);
    assert!(bytes > 0 && bytes < LIBRARY_BYTES / 8, "{bytes}");
    let folders = fetched.expect(0).stdout;
    assert!(
        std::env::split_paths(folders.trim_end()).any(|folder| folder.join("detail/all.h").is_file()),
        "{folders}"
    );

    // The whole wheel has the hash that the index stated.
    let folder = served.run(&["fetch", "--ctk", "1.0"]).0.expect(0).stdout;
    assert_eq!(fs::read(Path::new(folder.trim_end()).join("lib/libtiny.so.1")).unwrap().len(), LIBRARY_BYTES);

    wheels.empty_the_cache();
    fs::remove_file(wheels.project.path("specs/ctk.lock")).unwrap();
    served.state.lock().unwrap().ignores_ranges = true;
    served.run(&["regenerate", "--ctk", "1.0"]).0.expect(0).says(&["1 whole wheel"]);
    assert_same(&by_range, &tree(&wheels.project.root));
}

#[test]
#[ignore = "is slow"]
fn headers_that_are_not_the_pinned_ones_are_refused_and_not_cached() {
    let served = Served::new();
    served.run(&["regenerate", "--ctk", "1.0"]).0.expect(0);
    served.wheels.empty_the_cache();
    served.publish(&HEADER.replace("int y", "char y"));
    for hides_hashes in [false, true] {
        served.state.lock().unwrap().hides_hashes = hides_hashes;
        served.run(&["regenerate"]).0.expect(2).says(&["tiny-headers-cu1 1.0.0 has the wrong SHA-256"]);
        assert!(tree(&served.wheels.outside.path("cache/headers")).is_empty());
    }

    // The lock's hashes are enough, so the index need not state any.
    served.publish(HEADER);
    let (check, bytes) = served.run(&["regenerate", "--check"]);
    check.expect(0);
    assert!(bytes < LIBRARY_BYTES / 8, "{bytes}");
}

#[test]
fn the_password_can_come_from_pips_keyring() {
    let served = Served::new();
    served.add_keyring("secret");
    let settings = format!("index-url = {}", served.url("reader@"));
    run(&mut served.command(&settings, &["regenerate", "--ctk", "1.0"])).expect(0);
    assert!(
        served.state.lock().unwrap().bytes_sent < LIBRARY_BYTES / 8,
        "the headers were not read by range"
    );
    // A library comes through `pip download`.
    let folder = run(&mut served.command(&settings, &["fetch", "--ctk", "1.0"])).expect(0).stdout;
    assert!(Path::new(folder.trim_end()).join("lib/libtiny.so.1").is_file());
}

#[test]
#[ignore = "is slow"]
fn an_index_that_refuses_or_fails_is_reported_with_its_status() {
    let served = Served::new();
    served.add_keyring("outdated-password");
    let cases: [(_, _, &[&str], _); 4] = [
        ("", None, &["outdated"], ["401 Client Error", "credentials"]),
        ("reader@", None, &["regenerate", "--ctk", "1.0"], ["401 Client Error", "credentials"]),
        ("reader:secret@", Some("403 Forbidden"), &["outdated"], ["403 Client Error", "credentials"]),
        ("reader:secret@", Some("504 Gateway Timeout"), &["outdated"], ["504", "try again"]),
    ];
    for (login, status, arguments, parts) in cases {
        served.state.lock().unwrap().fails_with = status;
        let settings = format!("index-url = {}", served.url(login));
        let stderr = run(&mut served.command(&settings, arguments)).expect(2).says(&parts).stderr;
        for unwanted in ["lists no", "secret", "outdated-password", "0.0.0.0"] {
            assert!(!stderr.contains(unwanted), "{stderr}");
        }
    }
}

#[test]
fn an_extra_index_that_refuses_does_not_hide_the_others() {
    let (served, refusing) = (Served::new(), Served::new());
    let settings =
        format!("index-url = {}\nextra-index-url = {}", served.url("reader:secret@"), refusing.url(""));
    let command = |arguments: &[&str]| run(&mut served.command(&settings, arguments));
    command(&["outdated"]).expect(1).prints(&["1.0 is not pinned"]);
    command(&["fetch", "--ctk", "1.0"]).expect(0);
    // The release may well be in the index that refused.
    command(&["fetch", "--ctk", "1.1"]).expect(2).says(&["401 Client Error"]);
}
