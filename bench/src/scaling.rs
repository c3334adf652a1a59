//! How time and memory grow with the input, on made-up libraries.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::Result;
use super::measure::{cost, side_by_side};
use super::setup::{Bench, remove, write};
use super::table::Line;

/// A macro, an enum, a struct and a function.
const DECLARATIONS_PER_GROUP: usize = 4;

/// Each release changes one struct in this many.
const CHURN: usize = 50;

const FACTOR: usize = 10;
const MOST_GROWTH: f64 = 12.0;

const PROJECT: &str = r#"format = 2

[crate]
name = "made-up"
version = "0.1.0"
description = "A library that only the benchmark knows"
product = "Made-up"
feature_prefix = "v"
"#;

const LIBRARY: &str = r#"format = 2

[library]
title = "Made-up"
headers = ["lib.h"]

[[library.file]]
linux = "libmadeup.so.1"

[status]
type = "status"
success = "STATUS_OK"
failure = "STATUS_FAILED"
"#;

#[derive(Clone, Copy)]
struct Size {
    declarations: usize,
    releases: usize,
}

pub fn declarations(bench: &Bench) -> Result<Vec<Line>> {
    let small = Size { declarations: 3_000, releases: 2 };
    let large = Size { declarations: small.declarations * FACTOR, ..small };
    let names = [small, large].map(|size| format!("{} declarations", size.declarations));
    growth(bench, [small, large], &names)
}

pub fn releases(bench: &Bench) -> Result<Vec<Line>> {
    let small = Size { declarations: 2_000, releases: 8 };
    let large = Size { releases: small.releases * FACTOR, ..small };
    growth(bench, [small, large], &[small, large].map(|size| format!("{} releases", size.releases)))
}

fn growth(bench: &Bench, [small, large]: [Size; 2], [few, many]: &[String; 2]) -> Result<Vec<Line>> {
    let (small, large) = (project(bench, "scratch-small", small)?, project(bench, "scratch-large", large)?);
    let regenerate = |project: &Path| {
        remove(&project.join("generated"))?;
        cost(&mut bench.cybind(project, &["regenerate"]))
    };
    // A first run that is slow from a cold start would flatter the ratio.
    regenerate(&small)?;
    let costs = side_by_side(bench.runs, || regenerate(&large), || regenerate(&small))?;
    Ok(Line::growth(many, few, costs, MOST_GROWTH).into())
}

fn project(bench: &Bench, name: &str, size: Size) -> Result<PathBuf> {
    let folder = bench.folder.join(name);
    remove(&folder)?;
    let groups = size.declarations / DECLARATIONS_PER_GROUP;
    let (mut project, mut library) = (PROJECT.to_owned(), LIBRARY.to_owned());
    for release in 0..size.releases {
        writeln!(project, "\n[release.\"1.{release}\"]\ninclude = \"headers/{release}\"")?;
        write(&folder.join(format!("headers/{release}/lib.h")), &header(groups, release))?;
    }
    for group in 0..groups {
        writeln!(library, "\n[function.get_record_{group}]\nparams.record = \"out\"")?;
    }
    write(&folder.join("specs/project.toml"), &project)?;
    write(&folder.join("specs/made_up.toml"), &library)?;
    Ok(folder)
}

fn header(groups: usize, release: usize) -> String {
    let group = |index: usize| {
        let length = 1 + (release + index % CHURN) / CHURN;
        // Short chains, as in real headers, so that a change spreads but not to everything.
        let link = if index.is_multiple_of(4) { "void".to_owned() } else { format!("record_{}", index - 1) };
        format!(
            "#define LIMIT_{index} {index}
typedef enum {{ MODE_{index}_OFF, MODE_{index}_ON }} mode_{index};
typedef struct record_{index} {{ mode_{index} mode; {link} *link; int values[{length}]; }} record_{index};
status get_record_{index}(int device, record_{index} *record);
"
        )
    };
    let status = "typedef enum { STATUS_OK, STATUS_FAILED } status;\n".to_owned();
    std::iter::once(status).chain((0..groups).map(group)).collect()
}
