//! The API of a portable module: its base's, what later releases add, and older symbols.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::copies;
use crate::compat::calls::{Libraries, Route, Router};
use crate::generate::bind::{ConstantBinding, FunctionBinding, Module, PortableNames, TypeBinding, Wrapping};
use crate::model::history::Revision;
use crate::model::{Item, Kind, PerTarget, Value, naming};
use crate::spec::matches;

/// What a portable module takes from one release.
pub struct Part<'a> {
    pub module: &'a Module<'a>,
    pub vintage: Vintage,
    /// Portable copies of the release's.
    pub functions: Vec<FunctionBinding<'a>>,
    /// One for each of `functions`.
    pub routes: Vec<Route>,
    pub types: Suffixed<'a, TypeBinding<'a>>,
    pub constants: Suffixed<'a, ConstantBinding<'a>>,
}

/// Items, each with what follows its name.
type Suffixed<'a, T> = Vec<(&'a T, String)>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vintage {
    Base,
    Later,
    Older,
}

/// What the parts so far have.
#[derive(Default)]
struct Offered<'a> {
    /// The plain variant of each function, under whatever name.
    functions: Vec<(&'a Module<'a>, &'a FunctionBinding<'a>)>,
    symbols: FxHashSet<&'a str>,
    /// Of types, constants and functions, as `sys` has them.
    names: FxHashSet<String>,
    wrappers: FxHashSet<String>,
    types: FxHashSet<Option<Revision>>,
    constants: FxHashSet<(&'a str, &'a PerTarget<Value>, Vec<Revision>)>,
}

/// `modules` are the library's, oldest first. Later releases come last, so that pinning one renames nothing.
pub(super) fn of<'a>(libraries: &Libraries<'_>, modules: &[&'a Module<'a>], base: usize) -> Vec<Part<'a>> {
    let older = modules[..base].iter().rev().map(|module| (*module, Vintage::Older));
    let later = modules[base + 1..].iter().map(|module| (*module, Vintage::Later));
    let (base, mut offered, mut parts) = (modules[base], Offered::default(), Vec::new());
    let from_base = libraries.router(&base.view.index, true);
    for (module, vintage) in [(base, Vintage::Base)].into_iter().chain(older).chain(later) {
        let plain = module.functions.iter().filter(|binding| binding.variant.is_none());
        let suffix = |binding: &FunctionBinding<'a>| match vintage {
            Vintage::Base => Some(String::new()),
            Vintage::Older => offered.suffix_of_older(&from_base, base, module, binding),
            Vintage::Later => offered.suffix_of_later(module, binding),
        };
        let chosen: Vec<(&FunctionBinding, PortableNames)> =
            plain.filter_map(|it| Some((it, offered.names_of(module, it, &suffix(it)?)))).collect();
        let (functions, routes) =
            copies::of(&libraries.router(&module.view.index, vintage == Vintage::Base), module, &chosen);
        let (types, constants) = offered.add(module, vintage, &chosen);
        if vintage == Vintage::Base || !(functions.is_empty() && types.is_empty() && constants.is_empty()) {
            parts.push(Part { module, vintage, functions, routes, types, constants });
        }
    }
    parts
}

impl<'a> Offered<'a> {
    /// An older function is wanted where its name has since moved to a symbol that is called in another way.
    fn suffix_of_older(
        &self,
        router: &Router<'_>,
        base: &Module<'_>,
        module: &Module<'_>,
        older: &FunctionBinding<'_>,
    ) -> Option<String> {
        let name = older.item.name.as_str();
        if self.symbols.contains(older.symbol) {
            return None;
        }
        let stem =
            name.rsplit_once('_').map(|(stem, _)| stem).filter(|stem| naming::is_version_of(name, stem));
        let successor = base.view.index.function(name).or_else(|| base.view.index.function(stem?))?;
        let suffix = match older.symbol.strip_prefix(name) {
            Some("") if stem.is_none() => "_v1".to_owned(),
            Some(suffix) => suffix.to_owned(),
            None => release_suffix(module),
        };
        let differs = router.differs(successor, module.view.origin.release, older.function()?);
        (differs && !self.names.contains(&format!("{name}{suffix}"))).then_some(suffix)
    }

    /// A later function is wanted if it is new, or has other types or a symbol of another meaning than every revision so far.
    fn suffix_of_later(&self, module: &Module<'_>, later: &FunctionBinding<'_>) -> Option<String> {
        let name = later.item.name.as_str();
        let mut equivalents =
            module.spec.portable.functions.get(name).into_iter().flat_map(|entry| &entry.equivalent);
        let is_equivalent =
            equivalents.any(|pattern| matches(&pattern.get_ref().replace("{name}", name), later.symbol));
        let is_alike = |(earlier_module, earlier): &(&Module, &FunctionBinding)| {
            earlier.item.name == name
                && (earlier.symbol == later.symbol || is_equivalent)
                && earlier.types() == later.types()
                && earlier_module.view.revisions_in(earlier.types())
                    == module.view.revisions_in(later.types())
        };
        (!self.functions.iter().any(is_alike)).then(|| self.suffix_for(name, module))
    }

    fn names_of(&self, module: &Module<'_>, binding: &FunctionBinding<'_>, suffix: &str) -> PortableNames {
        let Wrapping::Generated { wrapper, .. } = &binding.wrapping else {
            return PortableNames { function: format!("{}{suffix}", binding.item.name), wrapper: None };
        };
        // A keyword needs its `_` only when it stands alone.
        let plain = wrapper.name.as_str();
        let suffixed = |suffix: &str| format!("{}{}", plain.trim_end_matches('_'), suffix.to_lowercase());
        let wanted = if suffix.is_empty() { plain.to_owned() } else { suffixed(suffix) };
        let wrapper = [wanted, suffixed(&release_suffix(module))]
            .into_iter()
            .find(|name| !self.wrappers.contains(name));
        PortableNames { function: format!("{}{suffix}", binding.item.name), wrapper }
    }

    fn suffix_for(&self, name: &str, module: &Module<'_>) -> String {
        if self.names.contains(name) { release_suffix(module) } else { String::new() }
    }

    /// Notes `functions`, and returns the types and constants that come with them.
    fn add(
        &mut self,
        module: &'a Module<'a>,
        vintage: Vintage,
        functions: &[(&'a FunctionBinding<'a>, PortableNames)],
    ) -> (Suffixed<'a, TypeBinding<'a>>, Suffixed<'a, ConstantBinding<'a>>) {
        let reached = (vintage == Vintage::Older)
            .then(|| reached_types(module, functions.iter().map(|(binding, _)| binding.item)));
        let is_wanted = |ty: &&TypeBinding| {
            ty.exported
                && reached.as_ref().is_none_or(|reached| {
                    reached.contains(ty.item.name.as_str()) && !matches!(ty.item.kind, Kind::Typedef(_))
                })
                && !self.types.contains(&module.view.revision(&ty.item.name))
        };
        let types: Vec<(&TypeBinding, String)> = module
            .types
            .iter()
            .filter(is_wanted)
            .map(|ty| (ty, self.suffix_for(&ty.item.name, module)))
            .collect();
        let mut constants: Suffixed<ConstantBinding> = Vec::new();
        for constant in module.constants.iter().filter(|_| vintage != Vintage::Older) {
            if self.constants.insert((
                constant.name,
                &constant.value,
                module.view.revisions_in([&*constant.ty]),
            )) {
                constants.push((constant, self.suffix_for(constant.name, module)));
            }
        }

        self.types.extend(types.iter().map(|(ty, _)| module.view.revision(&ty.item.name)));
        self.names.extend(types.iter().map(|(ty, suffix)| format!("{}{suffix}", ty.item.name)));
        self.names.extend(constants.iter().map(|(constant, suffix)| format!("{}{suffix}", constant.name)));
        for (binding, names) in functions {
            self.functions.push((module, binding));
            self.symbols.insert(binding.symbol);
            self.names.insert(names.function.clone());
            self.wrappers.extend(names.wrapper.clone());
            if vintage == Vintage::Base {
                self.names.extend(binding.other_names(&module.view.index).into_iter().map(str::to_owned));
            }
        }
        (types, constants)
    }
}

fn release_suffix(module: &Module<'_>) -> String {
    format!("_{}", module.view.origin.release.joined("_"))
}

pub(super) fn reached_types<'a>(
    module: &Module<'a>,
    functions: impl Iterator<Item = &'a Item>,
) -> BTreeSet<&'a str> {
    let mut pending: Vec<&Item> = functions.collect();
    let mut reached: BTreeSet<&str> = BTreeSet::new();
    while let Some(item) = pending.pop() {
        item.for_each_mention(&mut |name| {
            pending.extend(module.view.index.type_item(name).filter(|_| reached.insert(name)))
        });
    }
    reached
}
