//! The results, as Markdown.

use std::process::Command;
use std::{env, fs, thread};

use super::measure::{Cost, output};
use super::setup::Bench;

/// One line of the table.
pub struct Line {
    work: String,
    ours: String,
    peer: String,
    ratio: String,
    /// What the bounds apply to. Lower is better.
    figure: f64,
    target: Bound,
    goal: Option<Bound>,
}

struct Bound {
    most: f64,
    text: String,
}

impl Line {
    /// `target` and `goal` are shares of the peer's time.
    pub fn time(work: &str, peer_name: &str, (ours, peer): (Cost, Cost), target: f64, goal: f64) -> Self {
        let share = |most: f64| Bound { most, text: format!("{most:.2}") };
        let figure = ours.seconds / peer.seconds;
        Self {
            work: work.to_owned(),
            ours: seconds(ours),
            peer: format!("{}: {peer_name}", seconds(peer)),
            ratio: format!("{figure:.3} (CPU {:.3})", ours.cpu_seconds / peer.cpu_seconds),
            figure,
            target: share(target),
            goal: Some(share(goal)),
        }
    }

    /// `target` and `goal` are shares of the peer's CPU time.
    pub fn cpu_time(work: &str, peer_name: &str, (ours, peer): (Cost, Cost), target: f64, goal: f64) -> Self {
        let on_all_cores = |cost: Cost| Cost { seconds: cost.cpu_seconds, ..cost };
        let line = Self::time(work, peer_name, (on_all_cores(ours), on_all_cores(peer)), target, goal);
        Self { work: format!("{work}, in CPU time"), ratio: format!("{:.3}", line.figure), ..line }
    }

    /// `target` and `goal` are seconds.
    pub fn seconds(work: &str, peer_name: &str, costs: (Cost, Cost), target: f64, goal: f64) -> Self {
        let bound = |most| Bound { most, text: format!("{most} s") };
        let line = Self::time(work, peer_name, costs, target, goal);
        Self { figure: costs.0.seconds, target: bound(target), goal: Some(bound(goal)), ..line }
    }

    /// `target` and `goal` are megabytes.
    pub fn memory(work: &str, peer_name: &str, (ours, peer): (Cost, Cost), target: f64, goal: f64) -> Self {
        let bound = |most| Bound { most, text: format!("{most} MB") };
        Self {
            work: work.to_owned(),
            ours: megabytes(ours),
            peer: format!("{}: {peer_name}", megabytes(peer)),
            ratio: format!("{:.2}", ours.megabytes / peer.megabytes),
            figure: ours.megabytes,
            target: bound(target),
            goal: Some(bound(goal)),
        }
    }

    /// All in nanoseconds.
    pub fn call(work: &str, ours: f64, peer: f64, most_extra: f64) -> Self {
        Self {
            work: work.to_owned(),
            ours: format!("{ours:.2} ns"),
            peer: format!("{peer:.2} ns: a function pointer"),
            ratio: format!("{:+.2} ns", ours - peer),
            figure: ours - peer,
            target: Bound { most: most_extra, text: format!("+{most_extra} ns") },
            goal: None,
        }
    }

    /// Time and memory for `many` against `few`.
    pub fn growth(many: &str, few: &str, (large, small): (Cost, Cost), most: f64) -> [Self; 2] {
        let line = |what: &str, show: fn(Cost) -> String, figure: f64| Self {
            work: format!("{what} for {many}"),
            ours: show(large),
            peer: format!("{}: {few}", show(small)),
            ratio: format!("{figure:.1}"),
            figure,
            target: Bound { most, text: most.to_string() },
            goal: None,
        };
        [
            line("Time", seconds, large.seconds / small.seconds),
            line("Peak memory", megabytes, large.megabytes / small.megabytes),
        ]
    }

    pub fn meets_target(&self) -> bool {
        self.figure <= self.target.most
    }
}

pub fn markdown(lines: &[Line]) -> String {
    let row = |line: &Line| {
        let judge = |bound: &Bound| {
            format!("{}: {}", bound.text, if line.figure <= bound.most { "met" } else { "missed" })
        };
        let (target, goal) = (judge(&line.target), line.goal.as_ref().map(judge).unwrap_or_default());
        format!("| {} | {} | {} | {} | {target} | {goal} |\n", line.work, line.ours, line.peer, line.ratio)
    };
    let heading = "| Work | cybind | Peer | Ratio | Target | Goal |\n|---|---|---|---|---|---|\n".to_owned();
    std::iter::once(heading).chain(lines.iter().map(row)).collect()
}

/// The hardware and the tools.
pub fn conditions(bench: &Bench) -> String {
    let field = |file: &str, name: &str| {
        let text = fs::read_to_string(file).ok()?;
        Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
    };
    let kibibytes =
        field("/proc/meminfo", "MemTotal").and_then(|text| text.strip_suffix(" kB")?.parse::<f64>().ok());
    let facts = [
        field("/proc/cpuinfo", "model name"),
        thread::available_parallelism().ok().map(|cores| format!("{cores} cores")),
        kibibytes.map(|size| format!("{:.0} GiB", size / 1024.0 / 1024.0)),
        Some(format!("{} {}", env::consts::ARCH, env::consts::OS)),
        output(Command::new("rustc").arg("--version")).ok(),
    ];
    let facts: Vec<String> = facts.into_iter().flatten().collect();
    let binary = if bench.is_release_build { "a release build" } else { "the binary given by `--cybind`" };
    format!("Medians of {} runs of {binary}, on {}.", bench.runs, facts.join(", "))
}

fn seconds(cost: Cost) -> String {
    if cost.seconds < 1.0 {
        format!("{:.0} ms", cost.seconds * 1e3)
    } else {
        format!("{:.2} s", cost.seconds)
    }
}

fn megabytes(cost: Cost) -> String {
    format!("{:.0} MB", cost.megabytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn judges_the_target_and_the_goal_apart() {
        let cost = |seconds| Cost { seconds, cpu_seconds: 2.0, megabytes: 1.0 };
        let lines = [0.5, 1.0].map(|ours| Line::time("work", "peer", (cost(ours), cost(2.0)), 0.33, 0.1));
        assert_eq!(lines.each_ref().map(Line::meets_target), [true, false]);
        let expected = "| work | 500 ms | 2.00 s: peer | 0.250 (CPU 1.000) | 0.33: met | 0.10: missed |";
        assert!(markdown(&lines).contains(expected), "{}", markdown(&lines));
    }
}
