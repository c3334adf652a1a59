//! Checks the keys with which one library's spec refers to other libraries.

use toml::Spanned;

use super::all::Specs;
use super::library::LibrarySpec;
use crate::base::error::{Error, Result};
use crate::model::release::{Release, Series};

/// The mistakes in `uses`, `against`, `loads`, `opens`, `per_major` and the handles.
pub fn references(specs: &Specs, spec: &LibrarySpec) -> Vec<Error> {
    let (loading, against) = (&spec.about.loading, spec.about.series.iter().flat_map(|it| &it.against));
    let at =
        |name: &Spanned<String>, checked: Result<()>| Some(spec.source.locate(name.span(), checked.err()?));
    let mut errors =
        Vec::from_iter(spec.uses().filter_map(|name| at(name, check_use(specs, spec, name.get_ref()))));
    errors.extend(against.filter_map(|(name, it)| at(name, check_against(specs, spec, name.get_ref(), *it))));
    errors.extend(loading.loads.iter().filter_map(|name| at(name, check_loaded(specs, name.get_ref()))));
    errors.extend(
        loading.opens.iter().filter_map(|name| at(name, specs.find_library(name.get_ref()).map(drop))),
    );
    if let Some(key) = loading.per_major.as_ref().filter(|key| *key.get_ref())
        && specs.project.search.major.is_none()
    {
        let error = spec.source.error(key.span(), "nothing tells the majors' files apart");
        errors.push(error.help("add `[search.major]` to specs/project.toml"));
    }
    errors.extend(super::handles::check(specs, spec));
    errors
}

fn check_use(specs: &Specs, spec: &LibrarySpec, name: &str) -> Result<()> {
    let used = specs.find_library(name)?;
    if specs.used_by(used).iter().any(|library| library.name == spec.name) {
        Err(Error::new(format!("`{}` uses itself, through `{name}`", spec.name)).help("remove one use"))
    } else if spec.series() == Series::Toolkit && used.series() != Series::Toolkit {
        Err(Error::new(format!("a toolkit's library cannot use `{name}`, which has its own versions"))
            .help("give this library a `[library.series]` too"))
    } else if spec.about.platforms.iter().any(|target| !used.about.platforms.contains(target)) {
        Err(Error::new(format!("`{name}` lacks a platform that `{}` has", spec.name))
            .help("correct `platforms` in one of the two specs"))
    } else {
        Ok(())
    }
}

fn check_against(specs: &Specs, spec: &LibrarySpec, name: &str, release: Release) -> Result<()> {
    match specs.used_by(spec).into_iter().find(|used| used.name == name) {
        None => Err(Error::new(format!("`{}` does not use `{name}`", spec.name)).help("add it to `uses`")),
        Some(used) if specs.against(spec, used) == Some(release) => Ok(()),
        Some(_) => {
            Err(Error::new(format!("another library of the series of `{name}` has another release here"))
                .help("name one release for a series"))
        }
    }
}

fn check_loaded(specs: &Specs, name: &str) -> Result<()> {
    if specs.find_library(name)?.only_file().is_some() {
        return Ok(());
    }
    Err(Error::new(format!("the file of `{name}` depends on the release")).help("list it in `opens`"))
}
