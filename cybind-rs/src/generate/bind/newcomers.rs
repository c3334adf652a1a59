//! A function that a later release brings must not stop that release from being pinned. Until the function
//! has its own entry in the spec, a problem with its wrapper is no error: the function is left in `sys` only.

use rustc_hash::FxHashMap;

use super::functions::RESERVED;
use super::{Binder, FunctionBinding, Wrapping};
use crate::base::error::{Error, Result};
use crate::model::Item;

impl<'a> Binder<'a> {
    /// How many of the library's releases came before the first that declares `function`.
    fn arrival(&self, function: &str) -> usize {
        let own = self.views.iter().filter(|view| view.origin.library == self.spec.name);
        own.take_while(|view| view.index.function(function).is_none()).count()
    }

    fn is_newcomer(&self, function: &str) -> bool {
        !self.spec.functions.named().contains_key(function) && self.arrival(function) > 0
    }

    /// Leaves a new function in `sys` only if the spec's roles do not fit it. For any other function, that is an error.
    pub(super) fn spare_newcomer(&self, item: &Item, misfit: Error) -> Result<Wrapping<'a>> {
        if !self.is_newcomer(&item.name) {
            return Err(misfit);
        }
        let (message, prefix) = (misfit.first_message(), format!("in {}, ", self.origin().release));
        let problem = message.strip_prefix(&prefix).unwrap_or(message);
        Ok(Wrapping::SysOnly(format!("A rule of the spec does not fit it: {problem}.")))
    }

    /// A wrapper's name stays with the function that had it first.
    pub(super) fn keep_names_from_newcomers(&self, bindings: &mut [FunctionBinding<'a>]) {
        let mut rivals: FxHashMap<&str, Vec<&'a str>> = FxHashMap::default();
        for binding in bindings.iter().filter(|binding| binding.variant.is_none()) {
            let Wrapping::Generated { wrapper, .. } = &binding.wrapping else { continue };
            rivals.entry(&wrapper.name).or_default().push(&binding.item.name);
        }
        let mut reasons: FxHashMap<&'a str, String> = FxHashMap::default();
        for (name, mut functions) in rivals {
            let owners = usize::from(!RESERVED.contains(&name));
            if functions.len() > owners {
                functions.sort_by_key(|function| (self.arrival(function), self.is_newcomer(function)));
                let later = functions.into_iter().skip(owners).filter(|function| self.is_newcomer(function));
                reasons.extend(
                    later.map(|it| (it, format!("The name `{name}` is taken, so it needs a `rename`."))),
                );
            }
        }
        for binding in bindings {
            if let Some(reason) = reasons.get(binding.item.name.as_str()) {
                binding.wrapping = Wrapping::SysOnly(reason.clone());
            }
        }
    }
}
