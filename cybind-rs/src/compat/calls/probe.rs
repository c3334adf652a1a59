//! How to ask a library for its version.

use toml::Spanned;

use super::plain::{Plain, PlainSignature};
use super::versions::Version;
use crate::base::error::Result;
use crate::model::{Function, Index, Kind, Primitive, Target, Type};
use crate::spec::LibrarySpec;

const SIGNATURES: &str = "name a function like `int f(void)`, `const char *f(void)`, `status f(int *)`, \
    `status f(int *major, int *minor)`, `status f(handle, int *)`, `status f(char *, int size)`, \
    `status f(struct *)` where the struct starts with a `version`, or `status f(kind, int *)` where the enum `kind` has a MAJOR and a MINOR";

/// The function that reports a version.
#[derive(Debug, PartialEq, Eq)]
pub struct Probe {
    pub symbol: String,
    pub answer: Answer,
    /// `None` for `void`.
    pub returns: Option<Plain>,
    /// `None` if the function returns no status.
    pub success: Option<Success>,
}

/// Where the function leaves the version.
#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    /// `size_t f(void)`
    ReturnedNumber,
    /// `const char *f(void)`
    ReturnedText,
    /// `f(int *)` or `f(int *, int *)`, perhaps after a handle, which may be null.
    Stored { after_handle: bool, numbers: Vec<Primitive> },
    /// `f(struct *)`, where the struct of `size` bytes starts with the number.
    InStruct { number: Primitive, size: u64 },
    /// `f(kind, int *)`, called with each of `kinds`.
    Properties { kind: Primitive, kinds: Vec<i64>, number: Primitive },
    /// `f(char *, int)`, with the type of the size.
    Buffer { size: Primitive },
}

#[derive(Debug, PartialEq, Eq)]
pub struct Success {
    /// The position of the code, if the status is a struct.
    pub field: Option<usize>,
    pub code: i64,
}

impl Answer {
    /// How many parts the version has, if the function gives them one by one.
    pub(super) fn parts(&self) -> Option<usize> {
        match self {
            Self::Stored { numbers, .. } if numbers.len() > 1 => Some(numbers.len()),
            Self::Properties { kinds, .. } => Some(kinds.len()),
            _ => None,
        }
    }
}

/// `None` if none of these releases has the function `name`.
pub(super) fn find(spec: &LibrarySpec, name: &Spanned<String>, pins: &[&Version]) -> Result<Option<Probe>> {
    let error = |message: String| spec.source.error(name.span(), message);
    let mut found: Option<Probe> = None;
    for pin in pins {
        let (release, index) = (pin.release, pin.index());
        let Some(function) = index.function(name.get_ref()) else { continue };
        let probe = probe(spec, index, function).ok_or_else(|| {
            let prototype = function.signature.prototype(name.get_ref());
            error(format!("`{prototype}` cannot report a version")).help(SIGNATURES)
        })?;
        if found.as_ref().is_some_and(|earlier| *earlier != probe) {
            return Err(error(format!("`{name}` changes in {release}, so it cannot tell releases apart"))
                .help("name a function that is the same in all releases"));
        }
        found = Some(probe);
    }
    Ok(found)
}

fn probe(spec: &LibrarySpec, index: &Index, function: &Function) -> Option<Probe> {
    let signature = &function.signature;
    let params: Vec<&Type> = signature.params.iter().map(|param| &param.ty).collect();
    let returns = PlainSignature::of(index, signature)?.returns;
    let success = success(spec, index, &signature.returns).filter(|success| {
        !params.is_empty() && (success.field.is_some() || matches!(returns, Some(Plain::Primitive(_))))
    });
    let mut answer = answer(index, &params, &signature.returns)?;
    let parts = spec.about.version.as_ref().and_then(|version| version.parts);
    if let (Answer::Properties { kinds, .. }, Some(parts)) = (&mut answer, parts) {
        kinds.truncate(parts.get());
    }
    Some(Probe { symbol: function.symbol.clone(), answer, returns, success })
}

fn answer(index: &Index, params: &[&Type], returns: &Type) -> Option<Answer> {
    let integer = |ty: &Type| index.primitive(ty).filter(|primitive| primitive.is_integer());
    let is_text = |ty: &Type| index.pointee(ty).and_then(integer) == Some(Primitive::Char);
    let stored = |ty: &Type| integer(index.pointee(ty)?).filter(|_| !is_text(ty));
    Some(match *params {
        [] if is_text(returns) => Answer::ReturnedText,
        [] => integer(returns).and(Some(Answer::ReturnedNumber))?,
        [buffer, size] if is_text(buffer) => Answer::Buffer { size: integer(size)? },
        [kind, number] if index.pointee(kind).is_none() => {
            let Plain::Primitive(plain) = Plain::of(index, kind)? else { return None };
            Answer::Properties {
                kind: plain,
                kinds: version_properties(index, kind)?,
                number: stored(number)?,
            }
        }
        [only] if let Some(record) = index.pointee(only).and_then(|to| index.record(to)) => {
            let is_version = |name: &String| name.to_ascii_lowercase().contains("version");
            let first = record.fields.first().filter(|field| field.name.as_ref().is_some_and(is_version))?;
            Answer::InStruct { number: integer(&first.ty)?, size: record.layout?.on(Target::Linux).size }
        }
        [first, ..] => {
            let after_handle = index.layout(index.pointee(first)?, Target::Linux).is_none();
            let numbers = params[usize::from(after_handle)..].iter().map(|ty| stored(ty));
            let numbers: Vec<Primitive> = numbers.collect::<Option<_>>()?;
            (1..=4).contains(&numbers.len()).then_some(Answer::Stored { after_handle, numbers })?
        }
    })
}

/// The enumerators that ask for the major, the minor and, if there is one, the patch.
fn version_properties(index: &Index, kind: &Type) -> Option<Vec<i64>> {
    let Kind::Enum(definition) = &index.definition(kind)?.kind else { return None };
    let named = |word: &str| {
        let mut enumerators = definition.enumerators.iter();
        enumerators.find(|known| known.name.to_ascii_lowercase().contains(word)).map(|known| known.value)
    };
    Some([named("major")?, named("minor")?].into_iter().chain(named("patch")).collect())
}

fn success(spec: &LibrarySpec, index: &Index, returns: &Type) -> Option<Success> {
    let status = spec.status.as_ref()?;
    if index.resolve(&Type::Named(status.ty.get_ref().clone())) != index.resolve(returns) {
        return None;
    }
    let field = status.field.as_ref().and_then(|code| {
        index.record(returns)?.fields.iter().position(|field| field.name.as_ref() == Some(code.get_ref()))
    });
    Some(Success { field, code: index.integer(status.success.get_ref(), Target::Linux)? })
}
