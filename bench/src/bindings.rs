//! The rows about the generated crate: compile time against cudarc, and the cost of a call.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::Result;
use super::measure::{Cost, cost, median, output, side_by_side};
use super::setup::{Bench, RELEASE, cargo, write};
use super::table::Line;

const CUDARC: &str = r#"cudarc = { version = "0.19", default-features = false, features = [
    "std", "driver", "runtime", "cufile", "dynamic-loading", "cuda-13040",
] }"#;

pub fn check(bench: &Bench) -> Result<Vec<Line>> {
    compile(bench, "check", 1.3, 0.5)
}

pub fn build(bench: &Bench) -> Result<Vec<Line>> {
    compile(bench, "build", 0.5, 1.0 / 6.0)
}

fn compile(bench: &Bench, verb: &str, target: f64, goal: f64) -> Result<Vec<Line>> {
    let peer = User::new(bench, "uses-cudarc", CUDARC, "fn main() {}")?;
    output(peer.cargo().args([verb, "--quiet"]))?;
    let ours = User::new(
        bench,
        "uses-cybind",
        &our_crate(bench, &["driver", "runtime", "cufile"])?,
        "fn main() {}",
    )?;
    output(ours.cargo().args([verb, "--quiet"]))?;

    let costs =
        side_by_side(bench.runs, || ours.afresh(verb, "cybind-cuda"), || peer.afresh(verb, "cudarc"))?;
    let id = output(peer.cargo().args(["pkgid", "cudarc"]))?;
    let version = format!("cudarc {}", id.rsplit('@').next().unwrap_or_default());
    Ok(vec![Line::time(
        &format!("`cargo {verb}` of driver, runtime and cuFile"),
        &version,
        costs,
        target,
        goal,
    )])
}

pub fn call(bench: &Bench) -> Result<Vec<Line>> {
    let dependencies = our_crate(bench, &["runtime", "portable"])? + "\nlibloading = \"0.8\"";
    let user = User::new(bench, "calls", &dependencies, include_str!("call_program.rs"))?;
    output(user.cargo().args(["build", "--quiet", "--release"]))?;
    let libraries = fs::read_dir(bench.toolkit(RELEASE)?.join("lib"))?;
    let runtime =
        libraries.flatten().find(|entry| entry.file_name().to_string_lossy().starts_with("libcudart.so"));
    let runtime = runtime.ok_or("the toolkit has no libcudart")?.path();

    let mut figures: [Vec<f64>; 3] = Default::default();
    for _ in 0..bench.runs {
        let mut program = Command::new(user.folder.join("target/release/calls"));
        let printed = output(program.env("CYBIND_RUNTIME_PATH", &runtime))?;
        let mut numbers = printed.split(' ');
        for runs in &mut figures {
            runs.push(numbers.next().ok_or("the timing program printed too few figures")?.parse()?);
        }
    }
    let [exact, portable, peer] = figures.map(median);
    Ok(vec![
        Line::call("A resolved call of `cudaRuntimeGetVersion`", exact, peer, 1.0),
        Line::call("The same through the portable module", portable, peer, 1.0),
    ])
}

/// The line of a manifest that asks for one release's `libraries`.
fn our_crate(bench: &Bench, libraries: &[&str]) -> Result<String> {
    let path = toml::Value::from(bench.generated()?.display().to_string());
    let release = format!("ctk-{}", RELEASE.replace('.', "-"));
    let features = toml::Value::from([&[release.as_str()], libraries].concat());
    Ok(format!("cybind-cuda = {{ path = {path}, default-features = false, features = {features} }}"))
}

/// A program that depends on the bindings, outside this workspace.
struct User {
    folder: PathBuf,
}

impl User {
    fn new(bench: &Bench, name: &str, dependencies: &str, main: &str) -> Result<Self> {
        let folder = bench.folder.join(name);
        let package = format!("[package]\nname = \"{name}\"\nedition = \"2024\"");
        write(
            &folder.join("Cargo.toml"),
            &format!("{package}\n\n[workspace]\n\n[dependencies]\n{dependencies}\n"),
        )?;
        write(&folder.join("src/main.rs"), main)?;
        Ok(Self { folder })
    }

    /// Compiles a path dependency as it does one from a registry: in one go, with lints off.
    fn cargo(&self) -> Command {
        let mut command = cargo(&self.folder);
        command.env("CARGO_TARGET_DIR", self.folder.join("target")).env("CARGO_INCREMENTAL", "0");
        command.env("CARGO_ENCODED_RUSTFLAGS", "--cap-lints=allow").env("RUSTC_WRAPPER", "");
        command
    }

    /// `package` alone, from nothing, with its dependencies built.
    fn afresh(&self, verb: &str, package: &str) -> Result<Cost> {
        output(self.cargo().args(["clean", "--quiet", "--package", package]))?;
        cost(self.cargo().args([verb, "--offline", "--package", package]))
    }
}
