//! How to ask a library for its version, and what each release's would answer.

use super::tables::Side;
use super::{Plain, PlainSignature, is_guarded};
use crate::error::{Error, Result};
use crate::model::{Function, Index, Kind, Primitive, Target, Type, Value};
use crate::spec::{LibrarySpec, VersionSpec};

/// The function that reports the version, by its shape.
#[derive(Debug, PartialEq, Eq)]
pub enum Probe {
    /// `status f(int *)`. `success` is the position of the code if the status is a struct, and the
    /// code's value on success. It is `None` if the function returns no status.
    Stores { symbol: String, signature: PlainSignature, success: Option<(Option<usize>, i64)> },
    /// `int f(void)`
    Number { symbol: String },
    /// `const char *f(void)`
    Text { symbol: String },
}

/// `None` if the spec names no function, or no release of this file has it.
pub(super) fn probe(spec: &LibrarySpec, sides: &[Side]) -> Result<Option<Probe>> {
    let Some(version) = &spec.about.version else { return Ok(None) };
    let name = version.function.get_ref();
    let error = |message: String| spec.source.error(version.function.span(), message);
    let mut found: Option<Probe> = None;
    for Side { release, index } in sides {
        let Some(function) = index.function(name) else { continue };
        let probe = shape(spec, index, function).ok_or_else(|| {
            error(format!("`{}` cannot report a version", function.signature.prototype(name)))
                .help("name a function like `status f(int *)`, `int f(void)` or `const char *f(void)`")
        })?;
        match &found {
            Some(first) if *first != probe => {
                return Err(error(format!(
                    "`{name}` changes in {release}, so it cannot tell releases apart"
                ))
                .help("name a function that is the same in all releases"));
            }
            _ => found = Some(probe),
        }
    }
    Ok(found)
}

fn shape(spec: &LibrarySpec, index: &Index, function: &Function) -> Option<Probe> {
    let is_int = |ty: &Type| {
        use Primitive::{I32, Int, U32, UInt};
        matches!(index.primitive(ty), Some(Int | UInt | I32 | U32))
    };
    let pointee = |ty| match index.resolve(ty) {
        Type::Pointer { to, .. } => Some(&**to),
        _ => None,
    };
    let (symbol, returns) = (function.symbol.clone(), &function.signature.returns);
    match function.signature.params.as_slice() {
        [] if is_int(returns) => Some(Probe::Number { symbol }),
        [] => (index.primitive(pointee(returns)?)? == Primitive::Char).then_some(Probe::Text { symbol }),
        [param] if is_int(pointee(&param.ty)?) => {
            let signature = PlainSignature::of(index, &function.signature)?;
            let success = success(spec, index, returns).filter(|(field, _)| {
                field.is_some() || matches!(signature.returns, Some(Plain::Primitive(_)))
            });
            Some(Probe::Stores { symbol, signature, success })
        }
        _ => None,
    }
}

fn success(spec: &LibrarySpec, index: &Index, returns: &Type) -> Option<(Option<usize>, i64)> {
    let status = spec.status.as_ref()?;
    if index.resolve(&Type::Named(status.ty.get_ref().clone())) != index.resolve(returns) {
        return None;
    }
    let field = status.field.as_ref().and_then(|code| {
        index.record(returns)?.fields.iter().position(|field| field.name.as_ref() == Some(code.get_ref()))
    });
    Some((field, index.integer(status.success.get_ref(), Target::Linux)?))
}

/// The version that the library of this release reports, as dotted numbers.
pub(super) fn reported(spec: &LibrarySpec, side: &Side) -> Result<Option<String>> {
    let Some(version) = &spec.about.version else { return Ok(None) };
    let Some(constant) = &version.constant else {
        let parts = if version.scale.is_empty() { usize::MAX } else { version.scale.len() };
        let package = side.index.library.package_version.as_ref().filter(|_| version.package.is_some());
        return Ok(package.map(|package| package.split('.').take(parts).collect::<Vec<_>>().join(".")));
    };
    let name = constant.get_ref();
    let value = match side.index.value_item(name).map(|item| &item.kind) {
        Some(Kind::Constant(constant)) => Some(constant.value.on(Target::Linux).clone()),
        _ => side.index.integer(name, Target::Linux).map(Value::Int),
    };
    match value {
        Some(Value::Text(text)) => Ok(Some(text)),
        Some(Value::Int(number)) => Ok(Some(scaled(number, version))),
        _ => Err(spec
            .source
            .error(constant.span(), format!("{} has no number or text called `{name}`", side.release))
            .help("name the macro that holds the library's version")
            .suggest(name, side.index.library.items.iter().map(|item| item.name.as_str()))),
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

/// Checks `[library.version]` as a whole. `sides` holds every release.
pub(super) fn check(spec: &LibrarySpec, sides: &[&Side]) -> Result<()> {
    let needed = || {
        Error::new(format!(
            "{} guards against skew, but does not say which version each release has",
            spec.source.path
        ))
        .help("add `[library.version]` with `function`, and `constant` or `package`")
    };
    let Some(version) = &spec.about.version else {
        return if is_guarded(spec) { Err(needed()) } else { Ok(()) };
    };
    let name = version.function.get_ref();
    let error = |message: &str| spec.source.error(version.function.span(), message);
    if version.scale.contains(&0) || version.scale.len() > 4 {
        return Err(error("`scale` takes up to four numbers above 0").help("write one like `[1000, 10]`"));
    }
    if is_guarded(spec) && version.constant.is_none() && version.package.is_none() {
        return Err(needed());
    }
    match sides.last() {
        Some(newest) if sides.iter().all(|side| side.index.function(name).is_none()) => {
            Err(error(&format!("no release has a function `{name}`"))
                .help("name the function that reports the library's version")
                .suggest(name, newest.index.library.items.iter().map(|item| item.name.as_str())))
        }
        _ => Ok(()),
    }
}
