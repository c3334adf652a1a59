//! Results go to stdout; progress, warnings and errors to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use annotate_snippets::{Level, Renderer};
use anstyle::{AnsiColor, Style};

use crate::base::error::{Context, Error, Result};

static WARNINGS: AtomicUsize = AtomicUsize::new(0);

/// Prints `text` as it is. Colours are dropped unless stdout takes them.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.to_string().as_bytes()).and_then(|()| stdout.flush()) {
        // The reader, `head` perhaps, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context(|| "cannot write to standard output"),
    }
}

/// A line of progress, as cargo prints them.
pub fn status(verb: &str, text: impl Display) {
    let style = bold(AnsiColor::Green);
    to_stderr(format_args!("{style}{verb:>12}{style:#} {text}"));
}

pub fn warning(text: impl Display) {
    WARNINGS.fetch_add(1, Ordering::Relaxed);
    let style = bold(AnsiColor::Yellow);
    to_stderr(format_args!("{style}warning{style:#}: {text}"));
}

pub fn error(error: &Error) {
    to_stderr(error.render(Level::ERROR, &Renderer::styled()));
}

/// Shows problems that do not stop this run.
pub fn warnings(problems: &Error) {
    WARNINGS.fetch_add(1, Ordering::Relaxed);
    to_stderr(problems.render(Level::WARNING, &Renderer::styled()));
}

/// How many times this process has warned.
pub fn warning_count() -> usize {
    WARNINGS.load(Ordering::Relaxed)
}

/// `1 file`, `2 files`
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn bold(color: AnsiColor) -> Style {
    color.on_default().bold()
}

fn to_stderr(line: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = anstream::stderr().write_all(format!("{line}\n").as_bytes());
}
