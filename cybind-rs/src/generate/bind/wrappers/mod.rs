//! Plans a function's wrapper from the roles of its parameters.

mod buffers;
mod pass;
mod roles;
mod special_values;

pub use pass::{Argument, Length, Pass, Sizer, StructFetch};
use roles::KeyedRole;

use super::{Binder, Bound, Status, Wrapping, names};
use crate::base::error::Result;
use crate::model::{Item, Signature, Type};
use crate::spec::{FunctionEntry, Returns};

#[derive(Debug, Clone, PartialEq)]
pub struct Wrapper<'a> {
    pub name: String,
    /// One for each C parameter.
    pub arguments: Vec<Argument<'a>>,
    pub bounds: Vec<Bound>,
    pub return_kind: ReturnKind,
    /// Why it is safe, if it is.
    pub safe: Option<&'a str>,
    /// The spec's own condition for callers.
    pub safety: Option<&'a str>,
    /// A `support` module and its function.
    pub before: Option<(&'a str, &'a str)>,
    /// The positions of outputs that must not be null, each with the status to fail with.
    pub null_means: Vec<(usize, i64)>,
    /// The positions of inputs whose 0 stands for another value, each with that value.
    pub zero_means: Vec<(usize, i64)>,
    /// The wrappers for variants that have no symbol of their own.
    pub variants: Vec<(&'a str, Wrapper<'a>)>,
}

/// One of the Rust functions that wrap a C function.
pub struct Form<'w, 'a> {
    pub wrapper: &'w Wrapper<'a>,
    pub defined_as: String,
    /// Its submodule, if that is not the C function's own.
    pub variant: Option<&'a str>,
}

impl<'a> Wrapper<'a> {
    /// This wrapper, which is `defined_as`, and those that come with it.
    pub fn forms(&self, defined_as: &str) -> Vec<Form<'_, 'a>> {
        let plain = Form { wrapper: self, defined_as: defined_as.to_owned(), variant: None };
        let variants = self.variants.iter().map(|(variant, wrapper)| Form {
            wrapper,
            defined_as: format!("{defined_as}__{variant}"),
            variant: Some(variant),
        });
        [plain].into_iter().chain(variants).collect()
    }

    /// Calls `visit` with each call by which a form asks for a size.
    pub(super) fn for_each_sizer(&mut self, visit: &mut impl FnMut(&mut Sizer<'a>)) {
        for argument in &mut self.arguments {
            if let Pass::Sized { sizer, .. } = &mut argument.pass {
                visit(sizer);
            }
        }
        self.variants.iter_mut().for_each(|(_, wrapper)| wrapper.for_each_sizer(visit));
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum ReturnKind {
    Nothing,
    Value,
    String,
    Status { also_ok: Vec<i64> },
}

impl<'a> Binder<'a> {
    pub(super) fn wrapper(
        &mut self,
        item: &'a Item,
        signature: &'a Signature,
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<Wrapping<'a>> {
        let roles: Vec<Option<KeyedRole<'a>>> =
            signature.params.iter().map(|param| entry.role(param)).collect();
        let mut arguments = match self.arguments(item, signature, &roles, status)? {
            Ok(arguments) => arguments,
            Err(reason) => return Ok(Wrapping::SysOnly(reason)),
        };
        for name in entry.list(|entry| &entry.bytes) {
            let position = self.position(&arguments, name)?;
            if !self.is_c_string(&arguments[position].param.ty) && *arguments[position].element != Type::Void
            {
                return Err(self.error(name.span(), format!("`{name}` does not point to `char`")));
            }
            // The elements of a `void *` are bytes, so this makes the elements `u8`.
            arguments[position].element = &Type::Void;
        }
        if arguments.iter().filter(|argument| argument.pass.retries()).count() > 1 {
            return Err(self.error(entry.span(), "all `fetch` arrays of a function must share one count"));
        }
        let mut wrapper = Wrapper {
            name: self.wrapper_name(item, entry)?,
            return_kind: self.return_kind(item, signature, &arguments, entry, status)?,
            safe: self.safe(item, &arguments, entry)?,
            safety: entry.get(|entry| entry.safety.as_deref()),
            before: self.before(entry)?,
            bounds: self.bounds(item, &arguments, entry)?,
            null_means: self.null_means(signature, &arguments, entry, status)?,
            zero_means: Vec::new(),
            variants: Vec::new(),
            arguments,
        };
        wrapper.variants = self.inline_variants(item, entry, &wrapper)?;
        Ok(Wrapping::Generated { defined_as: wrapper.name.clone(), wrapper, origin: self.origin() })
    }

    fn return_kind(
        &self,
        item: &Item,
        signature: &Signature,
        arguments: &[Argument<'a>],
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<ReturnKind> {
        let returns = &signature.returns;
        let is_status = status.is_some_and(|status| status.is(self.index, returns));
        let also_ok = entry.list(|entry| &entry.also_ok);
        let has_outputs = arguments.iter().any(|argument| argument.pass.is_output());
        let refuse = |problem: &str| Err(self.error(entry.span(), format!("`{}` {problem}", item.name)));
        match entry.get(|entry| entry.returns) {
            _ if !also_ok.is_empty() && (has_outputs || !is_status) => {
                refuse("has `also_ok`, so it must return a status and have no outputs")
            }
            Some(Returns::String) if self.is_c_string(returns) => Ok(ReturnKind::String),
            Some(Returns::String) => refuse("does not return a C string"),
            _ if *self.index.resolve(returns) == Type::Void => Ok(ReturnKind::Nothing),
            None if is_status => Ok(ReturnKind::Status {
                also_ok: also_ok.iter().map(|name| self.integer(name)).collect::<Result<_>>()?,
            }),
            _ => Ok(ReturnKind::Value),
        }
    }

    fn safe(
        &self,
        item: &Item,
        arguments: &[Argument<'a>],
        entry: &FunctionEntry<'a>,
    ) -> Result<Option<&'a str>> {
        let Some(reason) = entry.get(|entry| entry.safe.as_ref()) else { return Ok(None) };
        match arguments.iter().find_map(|argument| Some((&argument.param.name, argument.hazard?))) {
            Some((param, hazard)) => Err(self
                .error(
                    reason.span(),
                    format!("`{}` cannot be safe: `{param}` {}", item.name, hazard.description()),
                )
                .help("replace `safe` by a `safety` text that tells callers what they must ensure")),
            None => Ok(Some(reason.get_ref())),
        }
    }

    fn before(&self, entry: &FunctionEntry<'a>) -> Result<Option<(&'a str, &'a str)>> {
        let Some(path) = entry.get(|entry| entry.before.as_ref()) else { return Ok(None) };
        let is_support = |module: &str| {
            self.spec.about.support.iter().any(|name| names::template_module(name.get_ref()) == module)
        };
        match path.get_ref().split_once("::") {
            Some((module, function)) if is_support(module) && names::is_identifier(function) => {
                Ok(Some((module, function)))
            }
            _ => {
                let message = format!("`{path}` names no function of a `support` template");
                Err(self.spec.source.error(path.span(), message).help("write it as \"module::function\""))
            }
        }
    }
}
