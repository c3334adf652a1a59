//! `cargo xtask bench`: the generator and its crate beside their peers, in one run.

mod audit;
mod bindings;
mod checkout;
mod generator;
mod measure;
mod scaling;
mod setup;
mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use self::setup::Bench;
use self::table::Line;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measure the generator and its crate beside their peers, and print a Markdown table
#[derive(Parser)]
#[command(
    bin_name = "cargo xtask bench",
    after_help = "\
Examples:
  cargo xtask bench                  Every row
  cargo xtask bench diff --runs 9    One row, more closely

Exit codes: 0 every target holds; 1 one is missed; 2 a row could not be measured."
)]
struct Args {
    /// The rows to measure [default: all]
    #[arg(value_name = "ROW")]
    rows: Vec<Row>,
    /// How often each side runs. The table has the median
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Measure this binary, instead of a release build of this checkout
    #[arg(long, value_name = "FILE")]
    cybind: Option<PathBuf>,
    /// The commit that the `checkout` rows compare with
    #[arg(long, value_name = "REV", default_value = "0dccc43")]
    base: String,
    /// Where the peers and scratch projects are kept [default: bench/ in Cargo's target folder]
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Row {
    /// `cargo xtask regenerate` in a new checkout: first, again, and after an edit, against an earlier commit
    Checkout,
    /// Every release of four libraries against bindgen, and peak memory
    RegenerateAll,
    /// One release of the whole project, again and after an edit, against bindgen
    RegenerateOne,
    /// A layout diff against gcc and abidiff
    Diff,
    /// An audit of an environment with PyTorch against readelf, and peak memory
    Audit,
    /// `cargo check` of the bindings against cudarc
    Check,
    /// `cargo build` of the bindings against cudarc
    Build,
    /// A resolved call against a function pointer
    Call,
    /// Ten times the declarations
    ScaleDeclarations,
    /// Ten times the releases
    ScaleReleases,
}

impl Row {
    fn measure(self, bench: &Bench) -> Result<Vec<Line>> {
        match self {
            Self::Checkout => checkout::as_typed(bench),
            Self::RegenerateAll => generator::regenerate_all(bench),
            Self::RegenerateOne => generator::regenerate_one(bench),
            Self::Diff => generator::diff(bench),
            Self::Audit => audit::environment(bench),
            Self::Check => bindings::check(bench),
            Self::Build => bindings::build(bench),
            Self::Call => bindings::call(bench),
            Self::ScaleDeclarations => scaling::declarations(bench),
            Self::ScaleReleases => scaling::releases(bench),
        }
    }
}

fn main() -> ExitCode {
    let (args, package) = (Args::parse(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let bench = match Bench::prepare(package.parent().unwrap_or(package), &args) {
        Ok(bench) => bench,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::from(2);
        }
    };
    let (mut lines, mut complete) = (Vec::new(), true);
    for row in Row::value_variants().iter().filter(|row| args.rows.is_empty() || args.rows.contains(row)) {
        let name = row.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default();
        eprintln!("Measuring {name}");
        // One missing peer should not cost the other rows' minutes.
        match row.measure(&bench) {
            Ok(measured) => lines.extend(measured),
            Err(error) => {
                eprintln!("error: {name}: {error}");
                complete = false;
            }
        }
    }
    println!("{}\n{}", table::markdown(&lines), table::conditions(&bench));
    ExitCode::from(if complete { u8::from(!lines.iter().all(Line::meets_target)) } else { 2 })
}
