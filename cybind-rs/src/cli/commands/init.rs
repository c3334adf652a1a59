//! `init`: the specs of a new project, for any C library.

use std::iter;
use std::path::{self, Component, Path, PathBuf};

use heck::ToSnakeCase;
use itertools::Itertools;
use serde_json::json;

use super::Exit;
use crate::base::assets::Templates;
use crate::base::console;
use crate::base::error::{Context, Error, Result};
use crate::base::files::Files;
use crate::base::front::Front;
use crate::generate::output;
use crate::headers::parse::System;
use crate::model::release::Release;
use crate::spec::workspace::shell_word;
use crate::spec::{Specs, StandardHeaders, check_library_name};

/// Start a project for another C library
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  {cybind} init zlib-rs --header /usr/include/zlib.h --soname libz.so.1
  {cybind} regenerate --project zlib-rs")]
pub struct Args {
    /// The project's folder. It is created if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// A header to bind. Repeat it for several
    #[arg(long, value_name = "FILE", required = true)]
    header: Vec<PathBuf>,
    /// The shared library to load, such as libz.so.1
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    soname: String,
    /// The version of these headers
    #[arg(long, value_name = "V", default_value = "1.0")]
    release: Release,
    /// The library's Rust module [default: the first header's name]
    #[arg(long)]
    name: Option<String>,
    /// The folder that #include lines start from [default: the nearest include/ above the header, or else its folder]
    #[arg(long, value_name = "DIR")]
    include_dir: Option<PathBuf>,
}

pub fn run(args: Args, front: &Front) -> Result<Exit> {
    let folder = &args.folder;
    let regenerate = format!("{} regenerate --project {}", front.command, shell_word(folder));
    if folder.join("specs").exists() {
        return Err(Error::new(format!("{} already has specs/", folder.display()))
            .help(format!("choose another folder, or run `{regenerate}`")));
    }
    let (include, headers) = locate_headers(&args)?;
    let name = module_name(&args)?;
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let data = json!({
        "name": name,
        "standard_headers": standard_headers(),
        "release": args.release,
        "feature": format!("v{}", args.release.joined("-")),
        "include": quoted(&with_slashes(&as_seen_from_project(&include, &args)?)?),
        "headers": toml::Value::from(headers).to_string(),
        "soname": quoted(&args.soname),
    });
    let templates = Templates::load(&front.assets, Some(folder))?;
    let specs = Files::from([
        ("project.toml".to_owned(), templates.render("init/project.toml", &data)?),
        (format!("{name}.toml"), templates.render("init/library.toml", &data)?),
    ]);
    Specs::from_files(specs.clone())?;
    output::create_specs(folder, specs)?;
    let created = folder.join("specs");
    console::print(format_args!(
        "Wrote project.toml and {name}.toml in {}. Next, run:\n    {regenerate}\n",
        created.display()
    ))?;
    Ok(Exit::Fine)
}

/// The system's standard headers, unless the machine has no compiler for the target.
fn standard_headers() -> StandardHeaders {
    match System::find() {
        Ok(_) => StandardHeaders::System,
        Err(lack) => {
            console::warnings(&lack.help(
                "the project gets the built-in standard headers. With a compiler for x86-64 Linux, set \
                 `standard_headers = \"system\"` in its project.toml",
            ));
            StandardHeaders::BuiltIn
        }
    }
}

/// The include folder, and each header's path from it.
fn locate_headers(args: &Args) -> Result<(PathBuf, Vec<String>)> {
    let mut files = Vec::new();
    for header in &args.header {
        let Some((folder, name)) = header.parent().zip(header.file_name()).filter(|_| header.is_file())
        else {
            return Err(Error::new(format!("there is no header {}", header.display()))
                .help("give its path, and install the library's development package if it is missing"));
        };
        files.push(resolved(folder)?.join(name));
    }
    let include = match &args.include_dir {
        Some(folder) => resolved(folder)?,
        None => {
            // `include/name/name.h` mostly refers to its siblings as `<name/other.h>`.
            let above = files.iter().take(1).flat_map(|first| first.ancestors().skip(1).take(3));
            above.find_or_first(|folder| folder.ends_with("include")).map(PathBuf::from).unwrap_or_default()
        }
    };
    let relative = |file: &PathBuf| {
        with_slashes(file.strip_prefix(&include).map_err(|_| {
            Error::new(format!("{} is not below {}", file.display(), include.display()))
                .help("name a folder above all the headers with --include-dir")
        })?)
    };
    let headers = files.iter().map(relative).collect::<Result<_>>()?;
    Ok((include, headers))
}

/// The path of `include` for the spec. It is relative if the folder is inside the project or was typed as a
/// relative path, so that the two can move together.
fn as_seen_from_project(include: &Path, args: &Args) -> Result<PathBuf> {
    let project = resolved(&args.folder)?;
    if !include.starts_with(&project) && args.header.iter().all(|header| header.is_absolute()) {
        return Ok(include.to_owned());
    }
    let shared = project.iter().zip(include).take_while(|(one, other)| one == other).count();
    let up = iter::repeat_n(Component::ParentDir, project.iter().count() - shared);
    let relative: PathBuf = up.chain(include.components().skip(shared)).collect();
    Ok(if relative.as_os_str().is_empty() { ".".into() } else { relative })
}

/// An absolute path without links or dots, for a folder that need not exist yet.
fn resolved(folder: &Path) -> Result<PathBuf> {
    let absolute = path::absolute(Path::new(".").join(folder))
        .context(|| format!("cannot find {}", folder.display()))?;
    let through = |above: &Path| {
        let (real, rest) = (above.canonicalize().ok()?, absolute.strip_prefix(above).ok()?);
        Some(real.components().chain(rest.components()).collect())
    };
    Ok(absolute.ancestors().find_map(through).unwrap_or_else(|| absolute.clone()))
}

fn with_slashes(path: &Path) -> Result<String> {
    let text = path.to_str().ok_or_else(|| {
        Error::new(format!("{} is not valid UTF-8, so a spec cannot name it", path.display()))
            .help("rename it")
    })?;
    Ok(text.trim_start_matches(r"\\?\").replace(path::MAIN_SEPARATOR, "/"))
}

fn module_name(args: &Args) -> Result<String> {
    if let Some(name) = &args.name {
        return check_library_name(name).map(|()| name.clone());
    }
    let stem =
        args.header.first().and_then(|header| header.file_stem()).unwrap_or_default().to_string_lossy();
    let name = stem.replace(|letter: char| !letter.is_ascii(), "").to_snake_case();
    let prefixed = |_| format!("lib_{name}").trim_end_matches('_').to_owned();
    Ok(check_library_name(&name).map_or_else(prefixed, |()| name.clone()))
}
