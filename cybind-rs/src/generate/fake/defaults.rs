//! The scripts that a fake starts with: one that reports its version, and the library's other default answers.

use serde::Serialize;
use toml::{Table, Value};

use super::{Fake, parameters, symbols};
use crate::base::console;
use crate::base::error::{Context, Result};
use crate::compat::calls::{self, Answer, Reporting};
use crate::model::{Index, Signature};
use crate::spec::workspace::Project;

#[derive(Default)]
pub struct Scripts {
    pub version: String,
    pub others: String,
    /// What errors call `others`.
    pub file: String,
}

/// What a template of defaults can name.
#[derive(Serialize)]
struct Facts {
    /// The major, the minor and the patch of the release.
    release: [u32; 3],
    /// The same of the version that the library reports.
    version: [i64; 3],
    /// The number of the release's first display driver, if the project lists those.
    driver: Option<String>,
}

pub fn of(project: &Project, fake: &Fake<'_>, index: &Index<'_>) -> Result<Scripts> {
    let (spec, patch) = (fake.spec, fake.version().patch);
    let Reporting { probe, version } = calls::reporting(spec, patch, index.library)?;
    let version = version.unwrap_or_else(|| patch.without_patch().to_string());
    let mut numbers = version.split('.').map(|part| part.parse().unwrap_or(0));
    let parts: [i64; 4] = std::array::from_fn(|_| numbers.next().unwrap_or(0));

    for key in spec.fake.roles.keys().filter(|key| !symbols::is_known(fake, key.get_ref())) {
        console::warnings(
            &spec.source.error(key.span(), format!("no pinned release has a function `{key}`")),
        );
    }
    let mut scripts = Scripts::default();
    if let (Some(probe), Some(about)) = (probe, &spec.about.version)
        && let Some(function) = index.function(about.function.get_ref())
    {
        let scale = if about.scale.is_empty() { &[1] } else { about.scale.as_slice() };
        let number = parts.iter().zip(scale).map(|(part, unit)| part.saturating_mul((*unit).into())).sum();
        let rules = version_rules(index, &function.signature, &probe.answer, (&version, number, parts));
        let script = table([(&*spec.name, table([(&*probe.symbol, Value::Array(rules))]))]);
        scripts.version = toml::to_string(&script).context(|| "cannot write the fake's version")?;
    }

    let Some(template) = &spec.fake.defaults else { return Ok(scripts) };
    let drivers = project.specs.project.audit.machine.iter().flat_map(|machine| &machine.drivers);
    let driver = drivers.rev().find(|driver| driver.release <= patch).map(|driver| driver.number.to_string());
    let release = [patch.major, patch.minor, patch.patch.unwrap_or(0)];
    let facts = Facts { release, version: [parts[0], parts[1], parts[2]], driver };
    let rendered = project.templates.render(template.get_ref(), facts);
    scripts.others = rendered.map_err(|error| spec.source.locate(template.span(), error))?;
    scripts.file = format!("templates/{template}");

    // A fake passes over the defaults of functions that its release lacks, so it would not notice a mistyped name.
    let parsed: Table = scripts.others.parse().context(|| format!("cannot read {}", scripts.file))?;
    let names = parsed.get(&spec.name).and_then(Value::as_table).into_iter().flat_map(Table::keys);
    for name in names.filter(|name| !symbols::is_known(fake, name)) {
        console::warning(format_args!("{} names `{name}`, which no pinned release has", scripts.file));
    }
    Ok(scripts)
}

fn table<'k>(entries: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    Value::Table(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

/// The version is given as text, as one number and in parts.
fn version_rules(
    index: &Index<'_>,
    signature: &Signature,
    answer: &Answer,
    (text, number, parts): (&str, i64, [i64; 4]),
) -> Vec<Value> {
    let names =
        Vec::from_iter(signature.params.iter().enumerate().map(|(at, it)| parameters::name_of(at, it)));
    let outputs = |first: usize, values: Vec<Value>| {
        ("outputs", table(names[first..].iter().map(String::as_str).zip(values)))
    };
    let rule = match answer {
        Answer::ReturnedNumber => ("returns", number.into()),
        Answer::ReturnedText => ("returns", text.into()),
        Answer::Buffer { .. } => outputs(0, vec![text.into()]),
        Answer::Stored { after_handle, numbers } => {
            let values =
                if numbers.len() == 1 { vec![number.into()] } else { parts.map(Value::from).to_vec() };
            outputs(usize::from(*after_handle), values)
        }
        Answer::InStruct { .. } => {
            let record = index.pointee(&signature.params[0].ty).and_then(|to| index.record(to));
            let field = record.and_then(|record| record.fields.first()?.name.as_deref());
            outputs(0, vec![table(field.map(|field| (field, number.into())))])
        }
        Answer::Properties { kinds, .. } => {
            let rule = |(kind, part): (&i64, i64)| {
                table([("when", table([(&*names[0], (*kind).into())])), outputs(1, vec![part.into()])])
            };
            return kinds.iter().zip(parts).map(rule).collect();
        }
    };
    vec![table([rule])]
}
