//! Runs a command, and says what it cost.

use std::io::Read;
use std::iter::Sum;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use super::Result;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Cost {
    pub seconds: f64,
    /// On all cores, children included.
    pub cpu_seconds: f64,
    /// Peak resident memory.
    pub megabytes: f64,
}

/// The cost of one step after another.
impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(steps: I) -> Self {
        steps.fold(Self::default(), |total, step| Self {
            seconds: total.seconds + step.seconds,
            cpu_seconds: total.cpu_seconds + step.cpu_seconds,
            megabytes: total.megabytes.max(step.megabytes),
        })
    }
}

pub fn cost(command: &mut Command) -> Result<Cost> {
    cost_if(command, |code| code == 0)
}

/// Fails unless `did_its_job` accepts the exit code, since a run that gave up would look fast.
pub fn cost_if(command: &mut Command, did_its_job: fn(i32) -> bool) -> Result<Cost> {
    command.stdout(Stdio::null()).stderr(Stdio::piped());
    let start = Instant::now();
    let mut child = command.spawn().map_err(|error| not_started(command, &error))?;
    let mut complaints = Vec::new();
    child.stderr.take().map(|mut stderr| stderr.read_to_end(&mut complaints)).transpose()?;
    let ended = child.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    if !ended.status.code().is_some_and(did_its_job) {
        let complaints = String::from_utf8_lossy(&complaints);
        return Err(format!("{command:?} ended with {}:\n{complaints}", ended.status).into());
    }
    let cpu_seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    Ok(Cost { seconds, cpu_seconds, megabytes: ended.rusage.maxrss as f64 / 1e6 })
}

/// What an untimed command prints. Its progress goes to the terminal.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| not_started(command, &error))?;
    if !output.status.success() {
        return Err(format!("{command:?} ended with {}", output.status).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn not_started(command: &Command, error: &std::io::Error) -> String {
    format!(
        "cannot run {}: {error}; docs/performance.md lists what to install",
        command.get_program().display()
    )
}

/// Each side's median. They take turns, so that a busy spell slows both.
pub fn side_by_side(
    runs: u16,
    ours: impl Fn() -> Result<Cost>,
    peer: impl Fn() -> Result<Cost>,
) -> Result<(Cost, Cost)> {
    let (ours, peer): (Vec<Cost>, Vec<Cost>) =
        (0..runs).map(|_| Ok((ours()?, peer()?))).collect::<Result<_>>()?;
    Ok((median_cost(&ours), median_cost(&peer)))
}

fn median_cost(costs: &[Cost]) -> Cost {
    let of = |part: fn(&Cost) -> f64| median(costs.iter().map(part).collect());
    Cost {
        seconds: of(|it| it.seconds),
        cpu_seconds: of(|it| it.cpu_seconds),
        megabytes: of(|it| it.megabytes),
    }
}

/// `values` is not empty.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_ignores_an_outlier() {
        assert_eq!(median(vec![90.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(vec![90.0, 1.0, 2.0, 3.0]), 2.5);
    }

    #[test]
    fn a_failed_run_is_not_a_figure() {
        assert!(cost(Command::new(env!("CARGO")).arg("--version")).unwrap().megabytes > 0.0);
        let error = cost(Command::new(env!("CARGO")).arg("--no-such-flag")).unwrap_err();
        assert!(error.to_string().contains("unexpected argument"), "{error}");
    }
}
