//! `completions`: a script that completes commands and options in a shell.

use clap_complete::Shell;

use super::Exit;
use crate::base::console;
use crate::base::error::Result;

const EXAMPLES: &str = "\
Examples:
  {cybind} completions bash > ~/.local/share/bash-completion/completions/cybind
  {cybind} completions fish > ~/.config/fish/completions/cybind.fish
  {cybind} completions zsh > ~/.zfunc/_cybind";

/// Print a script that completes `cybind` in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The shell that will read the script
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<Exit> {
    let (name, mut script) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(args.shell, &mut command, name, &mut script);
    console::print(String::from_utf8_lossy(&script))?;
    Ok(Exit::Fine)
}
