//! Copies the handwritten templates into each release's modules.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use toml::Spanned;

use super::format::verbatim;
use super::unit::revisions_folder;
use super::{Files, declared};
use crate::base::assets::Templates;
use crate::base::error::{Error, Result};
use crate::generate::bind::{Module, RESERVED, Wrapping, names};
use crate::model::history::Origin;

#[derive(Default)]
pub struct Handwritten<'a> {
    /// Releases for which a template gives the same text share one file.
    pub files: Files,
    /// The file of each child module, by its name.
    pub children: BTreeMap<Origin<'a>, BTreeMap<String, String>>,
}

/// A template for one release, then the templates that it declares with `mod NAME;`.
type Rendered = Vec<RenderedFile>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RenderedFile {
    template: String,
    module: String,
    text: String,
}

pub fn render<'a>(modules: &[&Module<'a>], templates: &Templates) -> Result<Handwritten<'a>> {
    let mut handwritten = Handwritten::default();
    let mut seen: BTreeMap<(&str, Rendered), (String, Vec<String>)> = BTreeMap::new();
    for module in modules {
        let origin = module.view.origin;
        let declared: Vec<&str> = module.functions.iter().map(|binding| binding.item.name.as_str()).collect();
        for (name, template) in templates_of(module)? {
            let at_key = |error: Error| module.spec.source.locate(template.span(), error);
            let rendered =
                with_submodules(template.get_ref(), &name, &declared, templates).map_err(at_key)?;
            let (path, functions) = match seen.entry((origin.library, rendered)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let (folder, rendered) =
                        (format!("{}/handwritten", revisions_folder(origin)), &entry.key().1);
                    add_files(&mut handwritten.files, &folder, rendered).map_err(at_key)?;
                    let functions = public_functions(&rendered[0].text);
                    entry.insert((format!("{folder}/{name}.rs"), functions))
                }
            };
            refuse_collisions(module, functions).map_err(at_key)?;
            handwritten.children.entry(origin).or_default().insert(name, path.clone());
        }
    }
    Ok(handwritten)
}

/// The text of a handwritten template. Jinja in a comment or a string would compile, with another meaning than
/// its author wanted, so Jinja is an error.
pub fn plain_rust<'t>(templates: &'t Templates, template: &str) -> Result<&'t str> {
    let text = templates.source(template)?;
    let between = |open: &'static str, close: &'static str| {
        text.match_indices(open).filter_map(move |(at, _)| Some(text[at + open.len()..].split_once(close)?.0))
    };
    // `{{0}}` is an escape of `format!`. Without statements, Jinja can only use `declared` or print a string.
    let is_jinja = |inside: &&str| {
        (inside.contains("declared") || inside.trim().starts_with(['"', '\'']))
            && minijinja::Environment::new().compile_expression(inside).is_ok()
    };
    match between("{%", "%}").chain(between("{#", "#}")).chain(between("{{", "}}").filter(is_jinja)).next() {
        None => Ok(text),
        Some(jinja) => Err(Error::new(format!("templates/{template} has Jinja: `{}`", jinja.trim()))
            .help("write plain Rust. `#[cfg(declared = \"NAME\")]` keeps an item in the releases that have that function")),
    }
}

fn with_submodules(
    template: &str,
    module: &str,
    declared: &[&str],
    templates: &Templates,
) -> Result<Rendered> {
    let render = |template: String, module: &str| -> Result<RenderedFile> {
        let text = declared::select(plain_rust(templates, &template)?, declared)
            .map_err(|error| error.context(format!("cannot render templates/{template}")))?;
        Ok(RenderedFile { template, module: module.to_owned(), text })
    };
    let parent = render(template.to_owned(), module)?;
    let folder = template.trim_end_matches(|character| character != '/');
    let submodules: Result<Rendered> = (parent.text.lines())
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'))
        .map(|name| (format!("{folder}{name}.rs"), name))
        .filter(|(template, _)| templates.source(template).is_ok())
        .map(|(template, name)| render(template, name))
        .collect();
    Ok([parent].into_iter().chain(submodules?).collect())
}

fn add_files(files: &mut Files, folder: &str, rendered: &Rendered) -> Result<()> {
    for RenderedFile { template, module, text } in rendered {
        let text = verbatim(template, text)?;
        if files.insert(format!("{folder}/{module}.rs"), text.clone()).is_some_and(|other| other != text) {
            return Err(
                Error::new(format!("another module is called `{module}`")).help("rename the template")
            );
        }
    }
    Ok(())
}

/// By the name of the module that each becomes.
fn templates_of<'a>(module: &Module<'a>) -> Result<BTreeMap<String, &'a Spanned<String>>> {
    let for_functions = module.functions.iter().filter_map(|binding| match binding.wrapping {
        Wrapping::Handwritten(template) => Some(template),
        _ => None,
    });
    let mut templates = BTreeMap::new();
    for template in for_functions.chain(&module.spec.about.modules) {
        let name = names::template_module(template.get_ref());
        let is_taken = ["sys", "symbols"].contains(&&*name) || module.spec.about.variants.contains_key(&name);
        if templates.insert(name.clone(), template).is_some_and(|other| other != template) || is_taken {
            let message = format!("another module is called `{name}`");
            return Err(module.spec.source.error(template.span(), message).help("rename the template"));
        }
    }
    Ok(templates)
}

fn public_functions(text: &str) -> Vec<String> {
    let items = syn::parse_file(text).map(|file| file.items).unwrap_or_default();
    let public = items.into_iter().filter_map(|item| match item {
        syn::Item::Fn(function) if matches!(function.vis, syn::Visibility::Public(_)) => {
            Some(function.sig.ident.to_string())
        }
        _ => None,
    });
    public.collect()
}

/// Handwritten functions are exported by a glob, so a generated function of the same name would silently hide one.
fn refuse_collisions(module: &Module<'_>, functions: &[String]) -> Result<()> {
    if let Some(name) = functions.iter().find(|name| RESERVED.contains(&name.as_str())) {
        let message = format!("the template defines `{name}`, which every library's module has already");
        return Err(Error::new(message).help("rename the template's function"));
    }
    Error::check_all(module.functions.iter().filter_map(|binding| {
        let Wrapping::Generated { wrapper, .. } = &binding.wrapping else { return None };
        let (function, name) = (&binding.item.name, functions.iter().find(|name| **name == wrapper.name)?);
        let error = Error::new(format!("the template and the wrapper of `{function}` both define `{name}`"));
        Some(error.help("mark that function as `handwritten`, or rename one of the two"))
    }))
}
