//! `fake`: shared libraries that stand in for a release's real ones.

use std::path::PathBuf;

use itertools::Itertools;

use super::Exit;
use crate::base::error::{Error, Result};
use crate::base::{console, parallel};
use crate::generate::fake::{self, Built, Fake, Version};
use crate::headers::selection::Selection;
use crate::headers::sources::Sources;
use crate::model::release::Release;
use crate::spec::LibrarySpec;
use crate::spec::workspace::Project;

/// Build fake libraries of a release, to test a program without a GPU
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} fake --ctk 12.2 --library driver,nvml --out fakes
  LD_LIBRARY_PATH=$PWD/fakes CYBIND_FAKE_SCRIPT=$PWD/oom.toml CYBIND_FAKE_LOG=$PWD/calls.jsonl ./app

A script is TOML. This one makes the third allocation fail:
  [driver.cuMemAlloc]
  call = 3
  status = \"CUDA_ERROR_OUT_OF_MEMORY\"

`CC` names the C compiler. The default is `cc`.")]
pub struct Args {
    /// The release or patch [default: each library's newest]
    #[arg(long, visible_alias = "release", value_name = "V")]
    ctk: Option<Release>,
    /// Only this library. Repeat it for several. If it has versions of its own, --ctk names one of those
    /// [default: the toolkit's libraries]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    library: Vec<String>,
    /// The folder to put the libraries in
    #[arg(long, value_name = "DIR", default_value = "fakes")]
    out: PathBuf,
    /// Also export the symbols that the headers have dropped and the real library keeps, for programs that
    /// were built on an earlier release
    #[arg(long)]
    older_symbols: bool,
}

pub fn run(args: Args, project: &Project) -> Result<Exit> {
    if !cfg!(target_os = "linux") {
        return Err(Error::new("fakes can only be built on Linux"));
    }
    let is_of_any_series = args.ctk.is_none() && !args.library.is_empty();
    let select = if is_of_any_series { Selection::of } else { Selection::of_one_series };
    let (selection, sources) = (select(&project.specs, &args.library)?, Sources::open(project)?);
    let chosen: Vec<Result<Choice<'_>>> =
        parallel::map(&selection.libraries, |spec| choose(&sources, spec, &args));
    let (fakes, absent): (Vec<Fake<'_>>, Vec<Error>) =
        chosen.into_iter().collect::<Result<Vec<_>>>()?.into_iter().partition_result();
    if let Some(error) = absent.into_iter().next().filter(|_| selection.is_named || fakes.is_empty()) {
        return Err(error);
    }
    for Built { path, title, exported, left_out } in fake::build(project, &fakes, &args.out)? {
        let symbols = console::counted(exported, "symbol");
        let older =
            (left_out > 0).then(|| format!(". --older-symbols adds {left_out} that the real one keeps"));
        console::status(
            "Built",
            format_args!("{}: {title}, {symbols}{}", path.display(), older.unwrap_or_default()),
        );
    }
    Ok(Exit::Fine)
}

/// The fake of a library, or why the wanted release has none.
type Choice<'a> = Result<Fake<'a>, Error>;

fn choose<'a>(sources: &Sources<'_>, spec: &'a LibrarySpec, args: &Args) -> Result<Choice<'a>> {
    let (origins, libraries): (Vec<_>, Vec<_>) = sources.versions_of(spec)?.into_iter().unzip();
    let patches = Vec::from_iter(origins.iter().map(|it| it.pin.map_or(it.release, |pin| pin.patch)));
    // A patch that has no snapshot of its own was found to be like its release's pin.
    let stands_for = |at: &usize| {
        let origin = &origins[*at];
        let is_alike = |typed: Release| origin.pin.is_some_and(|pin| pin.known_patches().contains(&typed));
        !origin.is_other_patch() && args.ctk.is_none_or(|typed| typed == origin.release || is_alike(typed))
    };
    let exact = patches.iter().position(|patch| Some(*patch) == args.ctk);
    let Some(wanted) = exact.or_else(|| (0..origins.len()).rfind(stands_for)) else {
        let (name, product) = (&spec.name, sources.pins.project.specs.product(spec));
        let of_release = args.ctk.map(|typed| format!(" for {product} {typed}")).unwrap_or_default();
        let help = match patches.is_empty() {
            true => "pin a release first, with `regenerate --ctk`".to_owned(),
            false => format!("use one of: {}", origins.iter().map(|origin| origin.version).join(", ")),
        };
        return Ok(Err(Error::new(format!("there is no snapshot of `{name}`{of_release}")).help(help)));
    };
    let versions =
        patches.into_iter().zip(libraries).map(|(patch, library)| Version { patch, library }).collect();
    Ok(Ok(Fake { spec, versions, wanted, exports_older_symbols: args.older_symbols }))
}
