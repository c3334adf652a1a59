//! Times this crate beside raw `sys` calls and cudarc's safe layer, taking turns in one process.
//!
//! Run it with `--release --all-features`. Each figure is a median over the rounds. Arguments pick groups of rows by
//! the names in `main`. The group `staging` compares limits, and runs only if it is named.

mod allocation;
mod calls;
#[cfg(all(feature = "cufile", target_os = "linux"))]
mod file;
#[cfg(feature = "blas")]
mod gemm;
mod rivals;
mod sharing;
mod transfers;
mod waiting;

use std::env;
use std::time::{Duration, Instant};

use cybind_gpu::Context;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A name, and one round of work that ends with the GPU idle.
type Contestant<'a, T = ()> = (&'a str, &'a mut dyn FnMut() -> Outcome<T>);

type Group = (&'static str, fn(&Context) -> Outcome);

fn main() -> Outcome {
    let groups: &[Group] = &[
        ("calls", calls::run),
        ("transfers", transfers::run),
        ("allocation", allocation::run),
        ("sharing", sharing::run),
        ("waiting", waiting::run),
        #[cfg(feature = "blas")]
        ("gemm", gemm::run),
        #[cfg(all(feature = "cufile", target_os = "linux"))]
        ("file", file::run),
        ("staging", transfers::compare_limits),
    ];
    let named = Vec::from_iter(env::args().skip(1));
    if let Some(unknown) = named.iter().find(|name| groups.iter().all(|(group, _)| group != name)) {
        return Err(format!("there is no group `{unknown}`").into());
    }
    let gpu = Context::new(0)?;
    println!("{}", gpu.device().name()?);
    for (name, run) in groups {
        if named.iter().any(|it| it == name) || named.is_empty() && *name != "staging" {
            run(&gpu)?;
        }
    }
    Ok(())
}

/// Prints each contestant's time for one of the `calls` in a round, and the first's time as a ratio to it.
fn compare(title: &str, rounds: usize, calls: usize, contestants: &mut [Contestant<'_>]) -> Outcome {
    let names = Vec::from_iter(contestants.iter().map(|(name, _)| *name));
    take_turns(title, rounds, &names, |index| Ok(time(&mut contestants[index].1)? / calls as u32))
}

/// As [`compare`], for contestants that time a part of their round themselves.
fn compare_timed(title: &str, rounds: usize, contestants: &mut [Contestant<'_, Duration>]) -> Outcome {
    let names = Vec::from_iter(contestants.iter().map(|(name, _)| *name));
    take_turns(title, rounds, &names, |index| contestants[index].1())
}

fn take_turns(
    title: &str,
    rounds: usize,
    names: &[&str],
    mut run: impl FnMut(usize) -> Outcome<Duration>,
) -> Outcome {
    let count = names.len();
    let mut times = vec![Vec::new(); count];
    // The first round warms up. The order rotates, and every other lap runs backwards.
    for round in 0..=rounds {
        for turn in 0..count {
            let index = (round + if (round / count).is_multiple_of(2) { turn } else { count - turn }) % count;
            let time = run(index)?;
            times[index].extend((round > 0).then_some(time.as_secs_f64()));
        }
    }
    println!("{title}");
    for (name, own) in names.iter().zip(&times) {
        let ratio = median(times[0].iter().zip(own).map(|(first, own)| first / own).collect());
        println!("  {name:<16} {:>12.3} µs   {} takes {ratio:.3} of it", median(own.clone()) * 1e6, names[0]);
    }
    Ok(())
}

fn time<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<Duration, E> {
    let start = Instant::now();
    work().map(drop).map(|()| start.elapsed())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn size(bytes: usize) -> String {
    let (shift, unit) =
        [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|it| bytes >> it.0 > 0).unwrap_or((0, "B"));
    format!("{} {unit}", bytes >> shift)
}
