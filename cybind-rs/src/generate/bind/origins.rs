//! Points each binding at the first module that has the same item. Only that module defines the item.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::constants::ConstantKind;
use super::groups::Groups;
use super::{Fallback, FunctionBinding, Module, Wrapper, Wrapping};
use crate::model::history::{FirstSeen, Origin, Revision};
use crate::model::release::Release;
use crate::model::{AddedSize, Type};

/// For the types, the constants and the statuses, which libraries may share.
pub(super) fn assign_to_declarations(modules: &mut [Module<'_>]) {
    let mut types = FirstSeen::default();
    for same_release in modules.chunk_by_mut(Module::shares_release_with) {
        // A library that only borrows a type must not get ahead of the one that declares it.
        for foreign in [false, true] {
            for module in same_release.iter_mut() {
                for ty in module.types.iter_mut().filter(|ty| ty.item.foreign == foreign) {
                    ty.origin = types.claim(module.view.revision(&ty.item.name), ty.origin);
                }
            }
        }
    }
    let mut first_releases = FirstSeen::default();
    let mut files = FirstSeen::default();
    let mut constants = FirstSeen::default();
    let mut statuses = FirstSeen::default();
    let mut results = FirstSeen::default();
    let mut groups = Groups::default();
    for module in modules {
        let Origin { library, release } = module.view.origin;
        module.first_release = first_releases.claim(library, release);
        module.file_since = files.claim((library, module.file.linux.clone()), release);
        groups.assign(module);
        module.constants.retain_mut(|constant| {
            let identity = constant.identity(module.view);
            if constant.kind == ConstantKind::BorrowedEnumerator && constants.get(&identity).is_none() {
                return false;
            }
            (constant.origin, constant.group) = constants.claim(identity, (constant.origin, constant.group));
            true
        });
        if let Some(status) = &mut module.status {
            status.origin = statuses.claim(status.identity(module.view), status.origin);
            if let Some(ty) =
                module.view.index.definition(&status.ty).filter(|_| status.result_origin.is_some())
            {
                status.result_origin = Some(results.claim(module.view.revision(&ty.name), status.origin));
            }
        }
    }
}

/// Two releases have the same revision of a function, and share its definition, if this key is equal.
/// The names of the parameters and the file that a release loads are no part of it.
#[derive(PartialEq, Eq, Hash)]
struct RevisionKey<'a> {
    library: &'a str,
    name: &'a str,
    symbol: &'a str,
    deprecated: bool,
    variadic: bool,
    added_sizes: Option<&'a [AddedSize]>,
    fallback: Fallback<'a>,
    /// The function and its wrapper name the library's status codes.
    status: Option<(Origin<'a>, Option<i64>)>,
    types: Vec<Cow<'a, Type>>,
    revisions: Vec<Revision>,
    /// The call table also tells apart what has the same types and another meaning, such as renumbered enumerators.
    row: Option<Release>,
}

impl<'a> RevisionKey<'a> {
    fn new(module: &Module<'a>, binding: &FunctionBinding<'a>) -> Self {
        let (view, function, types) = (module.view, binding.function(), binding.types());
        Self {
            library: view.origin.library,
            name: &binding.item.name,
            symbol: binding.symbol,
            deprecated: binding.item.deprecated,
            variadic: function.is_some_and(|function| function.signature.variadic),
            added_sizes: function.map(|function| &function.added_sizes[..]),
            fallback: binding.fallback,
            status: module.status.as_ref().map(|status| (status.origin, status.too_small)),
            row: module.row(binding).map(|row| row.first),
            revisions: view.revisions_in(types.iter().copied()),
            types: types.into_iter().map(Type::without_declared_lens).collect(),
        }
    }
}

/// Finds the release that defines each function and each wrapper, and the first release of each name.
#[derive(Default)]
pub(super) struct FunctionOrigins<'a> {
    symbols: FirstSeen<(&'a str, &'a str), Release>,
    constants: FirstSeen<(&'a str, &'a str), Release>,
    revisions: FirstSeen<RevisionKey<'a>, Origin<'a>>,
    /// The definition that each file uses for each revision. A file is told by its oldest release.
    by_file: FirstSeen<(Release, Origin<'a>, &'a str), Origin<'a>>,
    /// The wrappers seen so far for each definition of a function.
    wrappers: FxHashMap<(Origin<'a>, &'a str), Vec<SeenWrapper<'a>>>,
}

/// A wrapper, with the origin and the name of its definition.
type SeenWrapper<'a> = (Wrapper<'a>, Origin<'a>, String);

impl<'a> FunctionOrigins<'a> {
    pub fn assign(&mut self, module: &mut Module<'a>) {
        let here = module.view.origin;
        for constant in &mut module.constants {
            constant.since = self.constants.claim((here.library, constant.name), here.release);
        }
        let keys = Vec::from_iter(module.functions.iter().map(|binding| RevisionKey::new(module, binding)));
        let bindings = &mut module.functions;
        for (binding, key) in bindings.iter_mut().zip(keys) {
            let first = self.revisions.claim(key, here);
            // The records of a definition from before this file give the file's oldest release as their revision.
            // That would be wrong for a revision which that release lacks, so such a revision is defined again.
            let shared = if here.release == module.file_since { first } else { here };
            binding.origin = self.by_file.claim((module.file_since, first, binding.defined_as()), shared);
            binding.since = self.symbols.claim((here.library, binding.symbol), here.release);
        }
        let plain = bindings.iter().filter(|binding| binding.variant.is_none());
        let origins: FxHashMap<&str, Origin<'a>> =
            plain.map(|binding| (binding.item.name.as_str(), binding.origin)).collect();
        for binding in bindings {
            let earlier = self.wrappers.entry((binding.origin, binding.defined_as())).or_default();
            if let Wrapping::Generated { wrapper, origin, defined_as } = &mut binding.wrapping {
                wrapper.for_each_sizer(&mut |sizer| {
                    sizer.origin = origins.get(sizer.function).copied().unwrap_or(sizer.origin)
                });
                match earlier.iter().find(|(seen, ..)| seen == wrapper) {
                    Some((_, first, name)) => (*origin, *defined_as) = (*first, name.clone()),
                    None => earlier.push((wrapper.clone(), *origin, defined_as.clone())),
                }
            }
        }
    }
}
