//! The API of a portable module: its base's, what later releases add, and older symbols.

use rustc_hash::FxHashSet;

use super::functions::{self, Chosen, PortableFunction};
use crate::compat::calls::CallTable;
use crate::compat::layout::Mix;
use crate::generate::bind::{ConstantBinding, FunctionBinding, Module, TypeBinding, Wrapping};
use crate::model::history::Revision;
use crate::model::{Kind, PerTarget, Type, Value, naming};
use crate::spec::matches;

/// What a portable module takes from one release.
pub struct Part<'a> {
    pub module: &'a Module<'a>,
    pub age: Age,
    pub functions: Vec<PortableFunction<'a>>,
    pub types: Named<'a, TypeBinding<'a>>,
    pub constants: Named<'a, ConstantBinding<'a>>,
}

/// Items, each with the name that it has in the portable module.
type Named<'a, T> = Vec<(&'a T, String)>;

/// How a release stands to the base.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Age {
    Base,
    Later,
    Older,
}

/// What the earlier parts already offer.
#[derive(Default)]
struct Offered<'a> {
    /// The plain variant of each function, under whatever name.
    functions: Vec<(&'a Module<'a>, &'a FunctionBinding<'a>)>,
    symbols: FxHashSet<&'a str>,
    /// The names of types, constants and functions in `sys`.
    names: FxHashSet<String>,
    wrappers: FxHashSet<String>,
    types: FxHashSet<Option<Revision>>,
    constants: FxHashSet<(&'a str, &'a PerTarget<Value>, Vec<Revision>)>,
}

/// `modules` are the library's, oldest first. Later releases come last, so that pinning one renames nothing.
pub(super) fn of<'a>(table: &'a CallTable<'a>, modules: &[&'a Module<'a>], base: usize) -> Vec<Part<'a>> {
    let older = modules[..base].iter().rev().map(|module| (*module, Age::Older));
    let later = modules[base + 1..].iter().map(|module| (*module, Age::Later));
    let (base, mut offered, mut parts) = (modules[base], Offered::default(), Vec::new());
    for (module, age) in [(base, Age::Base)].into_iter().chain(older).chain(later) {
        // One module cannot have two numberings of an enum, so what needs another than the base's is left out.
        let renumbered = table.renumbered_enums(module.view.origin.release, base.view.origin.release);
        let keeps_numbering = |types: Vec<&Type>| {
            renumbered.is_empty()
                || !module.view.index.reached_from(types).iter().any(|it| renumbered.contains(&&*it.name))
        };
        let plain = module
            .functions
            .iter()
            .filter(|binding| binding.variant.is_none() && keeps_numbering(binding.types()));
        let suffix = |binding: &FunctionBinding<'a>| match age {
            Age::Base => Some(String::new()),
            Age::Older => offered.suffix_of_older(base, module, binding),
            Age::Later => offered.suffix_of_later(module, binding),
        };
        let chosen: Vec<Chosen> =
            plain.filter_map(|it| Some(offered.named(module, it, &suffix(it)?))).collect();
        let functions = functions::with_rows(table, module, &chosen);
        let (types, mut constants) = offered.add(module, age, &chosen);
        constants.retain(|(constant, _)| keeps_numbering(vec![&constant.ty]));
        if age == Age::Base || !(functions.is_empty() && types.is_empty() && constants.is_empty()) {
            parts.push(Part { module, age, functions, types, constants });
        }
    }
    parts
}

impl<'a> Offered<'a> {
    /// The suffix for an older function's name, or `None` to leave the function out.
    /// The module offers it if its name now means a symbol that is called in another way.
    fn suffix_of_older(
        &self,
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
        let older = &older.function()?.signature;
        let mix = |&target| Mix::new(module.spec, &base.view.index, &module.view.index, target);
        let mut mixes = module.spec.about.platforms.iter().map(mix);
        let differs = mixes.any(|mix| !mix.can_pass(&successor.signature, older));
        (differs && !self.names.contains(&format!("{name}{suffix}"))).then_some(suffix)
    }

    /// The suffix for a later function's name, or `None` to leave the function out. The module offers it if it is
    /// new, or if it differs from every offered revision in its types or in the meaning of its symbol.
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

    fn named(&self, module: &Module<'_>, binding: &'a FunctionBinding<'a>, suffix: &str) -> Chosen<'a> {
        let name = format!("{}{suffix}", binding.item.name);
        let Wrapping::Generated { wrapper, .. } = &binding.wrapping else {
            return Chosen { binding, name, wrapper_name: None };
        };
        // A keyword needs its `_` only when it stands alone.
        let plain = wrapper.name.as_str();
        let suffixed = |suffix: &str| format!("{}{}", plain.trim_end_matches('_'), suffix.to_lowercase());
        let wanted = if suffix.is_empty() { plain.to_owned() } else { suffixed(suffix) };
        let wrapper_name = [wanted, suffixed(&release_suffix(module))]
            .into_iter()
            .find(|name| !self.wrappers.contains(name));
        Chosen { binding, name, wrapper_name }
    }

    fn suffix_for(&self, name: &str, module: &Module<'_>) -> String {
        if self.names.contains(name) { release_suffix(module) } else { String::new() }
    }

    /// Notes `functions`, and returns the types and constants that come with them.
    fn add(
        &mut self,
        module: &'a Module<'a>,
        age: Age,
        functions: &[Chosen<'a>],
    ) -> (Named<'a, TypeBinding<'a>>, Named<'a, ConstantBinding<'a>>) {
        let reached = (age == Age::Older).then(|| {
            module.view.index.reached_from(functions.iter().flat_map(|function| function.binding.types()))
        });
        let is_wanted = |ty: &&TypeBinding| {
            ty.exported
                && reached.as_ref().is_none_or(|reached| {
                    reached.iter().any(|item| item.name == ty.item.name)
                        && !matches!(ty.item.kind, Kind::Typedef(_))
                })
                && !self.types.contains(&module.view.revision(&ty.item.name))
        };
        let name_of = |name: &str| format!("{name}{}", self.suffix_for(name, module));
        let types: Named<TypeBinding> =
            module.types.iter().filter(is_wanted).map(|ty| (ty, name_of(&ty.item.name))).collect();
        let key = |constant: &'a ConstantBinding<'a>| {
            (constant.name, &*constant.value, module.view.revisions_in([&*constant.ty]))
        };
        let is_new = |constant: &&'a ConstantBinding<'a>| {
            age != Age::Older && !self.constants.contains(&key(constant))
        };
        let constants = module.constants.iter().filter(is_new);
        let constants: Named<ConstantBinding> = constants.map(|it| (it, name_of(it.name))).collect();

        self.constants.extend(constants.iter().map(|(constant, _)| key(constant)));
        self.types.extend(types.iter().map(|(ty, _)| module.view.revision(&ty.item.name)));
        self.names.extend(types.iter().map(|(_, name)| name.clone()));
        self.names.extend(constants.iter().map(|(_, name)| name.clone()));
        for Chosen { binding, name, wrapper_name } in functions {
            self.functions.push((module, binding));
            self.symbols.insert(binding.symbol);
            self.names.insert(name.clone());
            self.wrappers.extend(wrapper_name.clone());
            if age == Age::Base {
                self.names.extend(binding.other_names(&module.view.index).into_iter().map(str::to_owned));
            }
        }
        (types, constants)
    }
}

fn release_suffix(module: &Module<'_>) -> String {
    format!("_{}", module.view.origin.release.joined("_"))
}
