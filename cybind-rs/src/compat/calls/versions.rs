//! Which version the library of each release reports.

use super::headers::Headers;
use super::{Probe, identifies_release};
use crate::base::error::{Error, Result};
use crate::model::{Kind, Target, Value};
use crate::spec::{LibrarySpec, VersionSpec};

/// The version that the library of this release reports, as dotted numbers.
pub(super) fn reported(
    spec: &LibrarySpec,
    probe: Option<&Probe>,
    headers: &Headers,
) -> Result<Option<String>> {
    let Some(version) = &spec.about.version else { return Ok(None) };
    let Some(constant) = &version.constant else {
        let scaled = Some(version.scale.len()).filter(|parts| *parts > 0);
        let parts = probe.and_then(|probe| probe.answer.parts()).or(scaled).unwrap_or(usize::MAX);
        let package = headers.index.library.package_version.as_ref().filter(|_| version.package.is_some());
        return Ok(package.map(|package| package.split('.').take(parts).collect::<Vec<_>>().join(".")));
    };
    let name = constant.get_ref();
    let value = match headers.index.value_item(name).map(|item| &item.kind) {
        Some(Kind::Constant(constant)) => Some(constant.value.on(Target::Linux).clone()),
        _ => headers.index.integer(name, Target::Linux).map(Value::Int),
    };
    match value {
        Some(Value::Text(text)) => Ok(Some(text)),
        Some(Value::Int(number)) => Ok(Some(scaled(number, version))),
        _ => Err(spec
            .source
            .error(constant.span(), format!("{} has no number or text called `{name}`", headers.release))
            .help("name the macro that holds the library's version")
            .suggest(name, headers.index.library.items.iter().map(|item| item.name.as_str()))),
    }
}

fn scaled(mut number: i64, version: &VersionSpec) -> String {
    let scale = if version.scale.is_empty() { &[1] } else { version.scale.as_slice() };
    let parts = scale.iter().map_while(|&unit| {
        let part = number.checked_div(unit.into())?;
        number %= i64::from(unit);
        Some(part.to_string())
    });
    parts.collect::<Vec<_>>().join(".")
}

/// Checks `[library.version]` as a whole. `releases` holds every release.
pub(super) fn check(spec: &LibrarySpec, releases: &[&Headers]) -> Result<()> {
    let needed = || {
        Error::new(format!(
            "{} guards against skew, but does not say which version each release has",
            spec.source.path
        ))
        .help("add `[library.version]` with `function`, and `constant` or `package`")
    };
    let Some(version) = &spec.about.version else {
        return if identifies_release(spec) { Err(needed()) } else { Ok(()) };
    };
    let name = version.function.get_ref();
    let error = |message: &str| spec.source.error(version.function.span(), message);
    if version.scale.contains(&0) || version.scale.len() > 4 {
        return Err(error("`scale` takes up to four numbers above 0").help("write one like `[1000, 10]`"));
    }
    if identifies_release(spec) && version.constant.is_none() && version.package.is_none() {
        return Err(needed());
    }
    match releases.last() {
        Some(newest) if releases.iter().all(|headers| headers.index.function(name).is_none()) => {
            Err(error(&format!("no release has a function `{name}`"))
                .help("name the function that reports the library's version")
                .suggest(name, newest.index.library.items.iter().map(|item| item.name.as_str())))
        }
        _ => Ok(()),
    }
}
