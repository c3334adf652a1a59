//! Renders the handwritten templates of each release's modules.

use std::collections::BTreeMap;

use toml::Spanned;

use super::Files;
use super::format::verbatim;
use super::unit::revisions_folder;
use crate::assets::Templates;
use crate::bind::{Module, Wrapping, names};
use crate::error::{Error, Result};
use crate::history::Origin;

#[derive(Default)]
pub struct Handwritten<'a> {
    /// Releases for which a template gives the same text share one file.
    pub files: Files,
    /// The file of each child module, by its name.
    pub children: BTreeMap<Origin<'a>, BTreeMap<String, String>>,
}

pub fn render<'a>(modules: &[Module<'a>], templates: &Templates) -> Result<Handwritten<'a>> {
    let mut handwritten = Handwritten::default();
    let mut seen: BTreeMap<(&str, String), (String, Vec<String>)> = BTreeMap::new();
    for module in modules {
        let origin = module.view.origin;
        let declared: Vec<&str> = module.functions.iter().map(|binding| binding.item.name.as_str()).collect();
        for (name, template) in templates_of(module)? {
            let at_key = |error: Error| module.spec.source.locate(template.span(), error);
            let text = templates
                .render(template.get_ref(), BTreeMap::from([("declared", &declared)]))
                .map_err(at_key)?;
            let key = (origin.library, text);
            if !seen.contains_key(&key) {
                let path = format!("{}/handwritten/{name}.rs", revisions_folder(origin));
                handwritten.files.insert(path.clone(), verbatim(template.get_ref(), &key.1).map_err(at_key)?);
                seen.insert(key.clone(), (path, public_functions(&key.1)));
            }
            let (path, functions) = &seen[&key];
            refuse_collisions(module, functions).map_err(at_key)?;
            handwritten.children.entry(origin).or_default().insert(name, path.clone());
        }
    }
    Ok(handwritten)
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

/// Rust would let a generated wrapper hide a handwritten one without a word.
fn refuse_collisions(module: &Module<'_>, functions: &[String]) -> Result<()> {
    Error::check_all(module.functions.iter().filter_map(|binding| {
        match &binding.wrapping {
            Wrapping::Generated { wrapper, .. } if functions.contains(&wrapper.name) => Some(
                Error::new(format!(
                    "the template and the wrapper of `{}` both define `{}`",
                    binding.item.name, wrapper.name
                ))
                .help("mark that function as `handwritten`, or rename one of the two"),
            ),
            _ => None,
        }
    }))
}
