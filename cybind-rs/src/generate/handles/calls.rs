//! Fits a wrapper to the handle types: says where each of its arguments comes from.

use toml::Spanned;

use super::{Planner, Shape};
use crate::base::error::Result;
use crate::generate::bind::{Argument, FunctionBinding, Group, Module, Pass, ReturnKind, Wrapper, Wrapping};
use crate::generate::portable::Age;
use crate::model::Type;

/// A call of one of the portable module's wrappers.
#[derive(Clone)]
pub struct Call<'a> {
    /// The release from which the portable module has the function.
    pub module: &'a Module<'a>,
    pub is_of_base: bool,
    pub binding: &'a FunctionBinding<'a>,
    pub wrapper: &'a Wrapper<'a>,
    /// The function's name in the portable `sys`.
    pub name: &'a str,
    pub wrapper_name: &'a str,
    /// One for each C parameter.
    pub sources: Vec<Source>,
    /// The handle type that the C function returns, if it returns one.
    pub returned: Option<usize>,
}

/// Where an argument comes from. Handle types go by their position in the plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// The argument is as the wrapper has it.
    Unchanged,
    /// The value that the method is called on, or the storage that a constructor initialises.
    Receiver,
    /// The parent that the receiver keeps.
    Parent,
    /// The caller passes a reference to a value of this type.
    Handle(usize),
    /// An output that is one handle of this type, or a list of them.
    Output(usize),
    /// An attribute's enumerator.
    Key,
    /// An attribute's value.
    Value,
}

impl<'a> Call<'a> {
    pub fn arguments(&self) -> impl Iterator<Item = (&'a Argument<'a>, Source)> {
        self.wrapper.arguments.iter().zip(self.sources.iter().copied())
    }

    /// Gives the first argument that comes from `old` the source `new`, and tells whether there was one.
    pub(super) fn take(&mut self, old: Source, new: Source) -> bool {
        self.sources.iter_mut().find(|source| **source == old).map(|source| *source = new).is_some()
    }

    /// The arguments that no handle type takes care of, and that still make the call unsafe.
    pub fn hazards(&self) -> impl Iterator<Item = &'a Argument<'a>> {
        let unchanged = self.arguments().filter(|(_, source)| *source == Source::Unchanged);
        unchanged.map(|(argument, _)| argument).filter(|argument| argument.hazard.is_some())
    }

    /// The first argument that the wrapper's caller would have to supply.
    pub(super) fn open_input(&self) -> Option<&'a Argument<'a>> {
        let is_open = |(argument, source): &(&Argument<'_>, Source)| match source {
            Source::Handle(_) => true,
            Source::Unchanged => {
                let is_supplied = matches!(argument.pass, Pass::Null | Pass::Fixed(_) | Pass::SliceLength);
                !is_supplied && !argument.pass.is_output()
            }
            _ => false,
        };
        self.arguments().find(is_open).map(|(argument, _)| argument)
    }
}

/// The type of the value, or of each element of the list, that an output argument returns first.
fn output_element<'a>(argument: &Argument<'a>) -> Option<&'a Type> {
    match &argument.pass {
        Pass::StructFetch(fetch) => Some(fetch.element),
        Pass::Out { array: Some(_) } => None,
        pass => pass.is_output().then_some(argument.element),
    }
}

impl<'a> Planner<'a> {
    /// Every generated wrapper of the portable module, in the headers' order.
    pub(super) fn calls(&self) -> impl Iterator<Item = Call<'a>> {
        let functions =
            self.portable.parts.iter().flat_map(|part| part.functions.iter().map(move |it| (part, it)));
        functions.filter_map(|(part, function)| {
            let (binding, index) = (function.binding, &part.module.view.index);
            let Wrapping::Generated { wrapper, .. } = &binding.wrapping else { return None };
            if binding.variant.is_some() || matches!(binding.group, Some(Group::Feature(_))) {
                return None;
            }
            let handle = |ty: &Type, is_storage: bool| {
                self.types
                    .iter()
                    .position(|it| (is_storage || it.shape != Shape::Storage) && it.is(index, ty))
            };
            let source = |argument: &Argument<'a>| match argument.pass {
                Pass::Value => handle(&argument.param.ty, true).map(Source::Handle),
                Pass::Reference { array: None, .. } => handle(&argument.param.ty, true)
                    .filter(|found| self.types[*found].shape == Shape::Storage)
                    .map(Source::Handle),
                _ => handle(output_element(argument)?, false).map(Source::Output),
            };
            let returns = &binding.function()?.signature.returns;
            Some(Call {
                module: part.module,
                is_of_base: part.age == Age::Base,
                binding,
                wrapper,
                name: function.name.as_deref()?,
                wrapper_name: function.wrapper_name.as_deref()?,
                sources: wrapper.arguments.iter().map(|it| source(it).unwrap_or(Source::Unchanged)).collect(),
                returned: handle(returns, false).filter(|_| wrapper.return_kind == ReturnKind::Value),
            })
        })
    }

    /// The call of the function that `key` names. `None` if the portable module lacks the function.
    pub(super) fn call(&self, key: &Spanned<String>) -> Result<Option<Call<'a>>> {
        let call = self.calls().find(|call| call.name == key.get_ref());
        if call.is_none()
            && self.portable.functions().any(|function| function.name.as_ref() == Some(key.get_ref()))
        {
            let help =
                "give each of its pointers a role, or call it from one of the `templates` of `[handles]`";
            return Err(self
                .error(key, format!("`{key}` has no generated wrapper that a type could call"))
                .help(help));
        }
        Ok(call)
    }

    /// Makes the call a method of `owner`, and tells whether the function takes such a handle.
    pub(super) fn receive(&self, call: &mut Call<'a>, owner: usize) -> bool {
        if let Some(parent) = self.types[owner].parent {
            call.take(Source::Handle(parent), Source::Parent);
        }
        call.take(Source::Handle(owner), Source::Receiver)
    }

    pub(super) fn start(&self) -> Result<Option<Call<'a>>> {
        let Some(key) = &self.portable.spec.handles.start else { return Ok(None) };
        match self.call(key)? {
            Some(call) if call.open_input().is_none() && call.wrapper.safe.is_some() => Ok(Some(call)),
            _ => Err(self.error(key, format!("`{key}` must have a safe wrapper that takes no argument"))),
        }
    }

    pub(super) fn destructor(&self, owner: usize) -> Result<Option<Call<'a>>> {
        let handle = &self.types[owner];
        let Some(key) = &handle.spec.destroy else { return Ok(None) };
        let missing = || self.error(key, format!("the portable module has no function `{key}`"));
        let mut call = self.call(key)?.ok_or_else(missing)?;
        // Some destructors take the handle's address, to set the caller's variable to null.
        let index = &call.module.view.index;
        let is_address = |argument: &Argument<'_>| {
            matches!(argument.pass, Pass::Reference { array: None, .. }) && handle.is(index, argument.element)
        };
        if let Some(position) = call.wrapper.arguments.iter().position(is_address) {
            call.sources[position] = Source::Handle(owner);
        }
        if !self.receive(&mut call, owner) || call.open_input().is_some() {
            let message =
                format!("`{key}` must take a `{}`, and nothing else but its parent", handle.spec.ty);
            return Err(self
                .error(key, message)
                .help("give its other parameters a role such as `fixed[0]` or `null`"));
        }
        Ok(Some(call))
    }
}
