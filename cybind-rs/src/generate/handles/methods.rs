//! Chooses the wrappers that become constructors and methods, and names them.

use std::collections::{BTreeMap, BTreeSet};

use toml::Spanned;

use super::{Call, Handles, Planner, Shape, Source};
use crate::base::error::{Error, Result};
use crate::generate::bind::{Hazard, Pass, names};
use crate::spec::{is_pattern, matches};

pub struct Method<'a> {
    /// The position of its type.
    pub owner: usize,
    pub name: String,
    pub kind: MethodKind,
    pub call: Call<'a>,
    /// Only a constructor can be unsafe.
    pub is_safe: bool,
    /// The position of each struct argument that tells the library its own layout, with the field that does so.
    /// A caller who changed that field could make the library write past the struct.
    pub layout_fields: Vec<(usize, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MethodKind {
    Constructor,
    /// It takes `&self`.
    Shared,
    /// It takes `&mut self`.
    Exclusive,
}

/// What every handle type has. The last three are private.
const BUILT_IN: [&str; 6] = ["as_raw", "from_raw", "into_raw", "adopt", "keep", "share"];

impl<'a> Planner<'a> {
    pub(super) fn methods(&self) -> Result<Vec<Method<'a>>> {
        let spec = self.portable.spec;
        let of_handles = spec.handle_types.values().flat_map(|handle| handle.functions());
        let keys = of_handles.chain(spec.attributes.values().flat_map(|family| family.functions()));
        let named: BTreeSet<&str> = keys.map(|key| key.get_ref().as_str()).collect();
        let (calls, mut methods, mut errors) = (Vec::from_iter(self.calls()), Vec::new(), Vec::new());
        for (owner, handle) in self.types.iter().enumerate() {
            for (name, key) in &handle.spec.create {
                match self.constructor(owner, name, key) {
                    Ok(constructor) => methods.extend(constructor),
                    Err(error) => errors.push(error),
                }
            }
            let lists =
                [(MethodKind::Exclusive, &handle.spec.changes), (MethodKind::Shared, &handle.spec.methods)];
            let listed = || lists.iter().flat_map(|(kind, keys)| keys.iter().map(move |key| (*kind, key)));
            let lacks_wrapper = |key: &&Spanned<String>| {
                !is_pattern(key.get_ref()) && calls.iter().all(|call| call.name != key.get_ref())
            };
            errors.extend(
                listed().map(|(_, key)| key).filter(lacks_wrapper).filter_map(|key| self.call(key).err()),
            );
            for call in &calls {
                // A pattern vouches only for the functions that its author could see, and that ask nothing more of
                // their callers. So a later release's function becomes a method only when the spec names it.
                let may_match =
                    call.is_of_base && call.wrapper.safety.is_none() && !named.contains(call.name);
                let covers = |key: &str| key == call.name || may_match && matches(key, call.name);
                let Some((kind, key)) = listed().find(|(_, key)| covers(key.get_ref())) else { continue };
                let is_named = key.get_ref() == call.name;
                match self.method(owner, kind, call.clone(), is_named) {
                    Ok(method) => methods.push(method),
                    Err(problem) if is_named => {
                        errors.push(self.error(
                            key,
                            format!("`{key}` cannot be a method of `{}`: {problem}", handle.key),
                        ));
                    }
                    Err(_) => {}
                }
            }
            let new_names = handle.spec.create.keys().chain(handle.spec.rename.values());
            let invalid = new_names.filter(|name| !names::is_identifier(name.get_ref()));
            errors.extend(invalid.map(|name| self.error(name, format!("`{name}` is not a Rust identifier"))));
        }
        Error::check_all(errors)?;
        Ok(methods)
    }

    fn method(
        &self,
        owner: usize,
        kind: MethodKind,
        mut call: Call<'a>,
        is_named: bool,
    ) -> Result<Method<'a>, String> {
        let handle = &self.types[owner];
        if !self.receive(&mut call, owner) {
            return Err(format!("it takes no `{}`", handle.spec.ty));
        }
        // Whether the library can read any member of a union is for the spec's author to say, by naming the function.
        let mut hazards =
            call.hazards().filter_map(|argument| Some((&argument.param.name, argument.hazard?)));
        if let Some((param, hazard)) =
            hazards.find(|(_, hazard)| !(is_named && *hazard == Hazard::HoldsUnion))
        {
            return Err(format!("`{param}` {}", hazard.description()));
        }
        drop(hazards);
        self.check_writes(&call, kind != MethodKind::Shared)?;
        let name = handle.spec.rename.get(call.name).map_or_else(
            || {
                let own = [names::snake_case(self.portable.spec, handle.name())];
                method_name(call.wrapper_name, handle.spec.words.as_deref().unwrap_or(&own))
            },
            |name| name.get_ref().clone(),
        );
        Ok(Method { owner, name, kind, is_safe: true, layout_fields: self.layout_fields(&call)?, call })
    }

    fn constructor(
        &self,
        owner: usize,
        name: &Spanned<String>,
        key: &Spanned<String>,
    ) -> Result<Option<Method<'a>>> {
        let Some(mut call) = self.call(key)? else { return Ok(None) };
        let handle = &self.types[owner];
        let refuse =
            |problem: String| self.error(key, format!("`{key}` cannot create a `{}`: {problem}", handle.key));
        if handle.shape == Shape::Storage {
            if !call.take(Source::Handle(owner), Source::Receiver) {
                return Err(refuse(format!(
                    "it takes no pointer to a `{}` with the role `inout`",
                    handle.spec.ty
                )));
            }
        } else {
            let made = call.arguments().filter(|(argument, source)| {
                *source == Source::Output(owner) && matches!(argument.pass, Pass::Out { .. })
            });
            if made.count() + usize::from(call.returned == Some(owner)) != 1 {
                return Err(refuse(format!(
                    "it must return one `{}`, or have one as an `out`",
                    handle.spec.ty
                )));
            }
        }
        if let Some(parent) = handle.parent.filter(|parent| !call.sources.contains(&Source::Handle(*parent)))
        {
            return Err(refuse(format!("it does not take the parent, a `{}`", self.types[parent].key)));
        }
        self.check_writes(&call, true).map_err(refuse)?;
        let asks_nothing = call.wrapper.safe.is_some()
            || call.wrapper.safety.is_none()
            || handle.spec.meets_safety_of.contains(key);
        let is_safe = asks_nothing && call.hazards().next().is_none();
        let layout_fields = self.layout_fields(&call).map_err(refuse)?;
        Ok(Some(Method {
            owner,
            name: name.get_ref().clone(),
            kind: MethodKind::Constructor,
            is_safe,
            layout_fields,
            call,
        }))
    }

    /// Fails if the call writes to the storage of a handle that the method has only a shared reference to.
    pub(super) fn check_writes(&self, call: &Call<'a>, may_write_receiver: bool) -> Result<(), String> {
        let mut shared = call.arguments().filter(|(_, source)| match source {
            Source::Receiver => !may_write_receiver,
            Source::Parent | Source::Handle(_) => true,
            _ => false,
        });
        match shared.find(|(argument, _)| matches!(argument.pass, Pass::Reference { mutable: true, .. })) {
            Some((argument, _)) => {
                Err(format!("it writes to `{}`, which would be shared", argument.param.name))
            }
            None => Ok(()),
        }
    }

    fn layout_fields(&self, call: &Call<'a>) -> Result<Vec<(usize, String)>, String> {
        let (index, mut fields) = (&call.module.view.index, Vec::new());
        for (position, (argument, source)) in call.arguments().enumerate() {
            let is_input = source == Source::Unchanged && !argument.pass.is_output();
            let Some(record) = index.definition(argument.element).filter(|_| is_input) else { continue };
            if index.record(argument.element).is_none() {
                continue;
            }
            let Some(entry) = self.portable.spec.structs_in(index).remove(record.name.as_str()) else {
                continue;
            };
            for field in entry.version.iter().map(|version| &version.field).chain(&entry.size_field) {
                if !matches!(argument.pass, Pass::Reference { optional: false, array: None, .. }) {
                    return Err(format!("`{field}` in `{}` cannot be checked", argument.param.name));
                }
                fields.push((position, names::member(field.get_ref())));
            }
        }
        Ok(fields)
    }
}

/// The wrapper's name without the first occurrence of each of `words`, and without a leading `get`.
fn method_name(wrapper: &str, words: &[String]) -> String {
    let without = |name: String, word: &String| name.replacen(&format!("_{word}_"), "_", 1);
    let name = words.iter().fold(format!("_{wrapper}_"), without);
    let name = name.trim_matches('_');
    let starts_a_name = |rest: &&str| rest.starts_with(|first: char| first.is_ascii_alphabetic());
    names::member(
        [name.strip_prefix("get_"), Some(name)].into_iter().flatten().find(starts_a_name).unwrap_or(wrapper),
    )
}

/// An error for each name that two functions of the type `owner` need.
pub(super) fn collisions(handles: &Handles<'_>, owner: usize) -> Vec<Error> {
    let mut users: BTreeMap<&str, &str> = BUILT_IN.iter().map(|name| (*name, "the type itself")).collect();
    let of_parent = handles.types[owner].parent.map(|_| ("parent", "the type itself"));
    let of_attributes = handles
        .families_of(Some(owner))
        .flat_map(|family| ["get", "set", "set_retained"].map(|name| (name, family.key.get_ref().as_str())));
    let of_methods = handles.methods_of(owner).map(|method| (method.name.as_str(), method.call.name));
    let collision = |(name, user)| {
        let other = users.insert(name, user)?;
        let error = Error::new(format!("`{user}` and {other} both need the method name `{name}`"));
        Some(error.help(format!("give one of them another name with `rename.{user}`")))
    };
    of_parent.into_iter().chain(of_attributes).chain(of_methods).filter_map(collision).collect()
}

#[cfg(test)]
mod tests {
    use super::method_name;

    #[test]
    fn a_method_drops_its_types_words_and_get() {
        for (wrapper, words, method) in [
            ("device_get_name", &["device"][..], "name"),
            ("device_is_mig_device_handle", &["device"], "is_mig_device_handle"),
            ("compile_program", &["program"], "compile"),
            ("get_program_log", &["program"], "log"),
            ("get_programs", &["program"], "programs"),
            ("get_tensor_4d_descriptor", &["tensor", "descriptor"], "get_4d"),
            ("get_pool_descriptor", &["pool", "descriptor"], "get"),
            ("instance_get_type", &["instance"], "type_"),
            ("plan_1d", &["plan"], "plan_1d"),
        ] {
            let words: Vec<String> = words.iter().map(|word| (*word).to_owned()).collect();
            assert_eq!(method_name(wrapper, &words), method);
        }
    }
}
