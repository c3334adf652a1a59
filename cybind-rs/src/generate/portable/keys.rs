//! Finds what is wrong in a spec's `[portable]`.

use toml::Spanned;

use crate::base::error::Error;
use crate::generate::bind::{Module, names};
use crate::model::Kind;
use crate::spec::{LibrarySpec, check_root_module_name, matches};

/// A symbol that no release declares is no error: dropping a release must not need an edit here.
pub(super) fn check(spec: &LibrarySpec, modules: &[&Module<'_>]) -> Vec<Error> {
    let items = || modules.iter().flat_map(|module| &module.view.index.library.items);
    let functions =
        || items().filter(|item| matches!(item.kind, Kind::Function(_))).map(|item| item.name.as_str());
    let error = |key: &Spanned<String>, message: String| spec.source.error(key.span(), message);
    let mut errors: Vec<Error> = Vec::from_iter(
        check_root_module_name(&spec.name).err().map(|error| error.context(&spec.source.path)),
    );

    for (key, entry) in spec.portable.functions.iter() {
        if !functions().any(|name| matches(key.get_ref(), name)) {
            let unknown = error(key, format!("`{key}` is no function in any release"));
            errors.push(unknown.help("correct the name, or remove it").suggest(key.get_ref(), functions()));
        }
        let is_adapter = |path: &&Spanned<String>| {
            path.get_ref().split_once("::").is_some_and(|(module, function)| {
                let mut templates = spec.portable.templates.iter();
                names::is_identifier(function)
                    && templates.any(|it| names::template_module(it.get_ref()) == module)
            })
        };
        errors.extend(entry.adapters.values().filter(|path| !is_adapter(path)).map(|path| {
            error(path, format!("`{path}` names no function of one of `templates`"))
                .help("write it as \"module::function\"")
        }));
    }
    errors
}
