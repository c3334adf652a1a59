//! The keys `null_means` and `zero_means`: a null output that is a failure, and an input of 0 that stands for a constant.

use toml::Spanned;

use super::{Argument, Pass, Wrapper};
use crate::base::error::Result;
use crate::generate::bind::{Binder, Status};
use crate::model::{Item, Signature};
use crate::spec::{FunctionEntry, ParamConstants};

impl<'a> Binder<'a> {
    pub(super) fn null_means(
        &self,
        signature: &Signature,
        arguments: &[Argument<'a>],
        entry: &FunctionEntry<'a>,
        status: Option<&Status<'a>>,
    ) -> Result<Vec<(usize, i64)>> {
        let Some(statuses) = entry.get(|entry| Some(&entry.null_means).filter(|it| !it.is_empty())) else {
            return Ok(Vec::new());
        };
        let returns_code =
            status.is_some_and(|it| it.code.field.is_none() && it.is(self.index, &signature.returns));
        let fits = |argument: &Argument<'a>| {
            returns_code
                && argument.pass == Pass::Out { array: None }
                && self.is_data_pointer(argument.element)
        };
        let wanted = "an `out` pointer, in a function that returns a status code";
        self.constants_by_position(arguments, statuses, fits, wanted)
    }

    /// The forms of `wrapper` for variants in which C has an inline function in place of a symbol.
    pub(super) fn inline_variants(
        &self,
        item: &Item,
        entry: &FunctionEntry<'a>,
        wrapper: &Wrapper<'a>,
    ) -> Result<Vec<(&'a str, Wrapper<'a>)>> {
        let variants = entry.get(|entry| Some(&entry.zero_means).filter(|it| !it.is_empty()));
        let form = |(variant, values): (&'a Spanned<String>, &'a ParamConstants)| {
            let name = variant.get_ref();
            let has_symbol = self.index.function(&item.name).is_some_and(|it| it.variants.contains_key(name));
            if has_symbol || !self.spec.about.variants.contains_key(name) {
                let problem =
                    format!("`{name}` is no variant, or has a symbol of its own for `{}`", item.name);
                return Err(self.error(variant.span(), problem));
            }
            let fits = |argument: &Argument<'a>| {
                argument.pass == Pass::Value && self.is_integer_or_enum(&argument.param.ty)
            };
            let zero_means =
                self.constants_by_position(&wrapper.arguments, values, fits, "an integer input")?;
            Ok((name.as_str(), Wrapper { zero_means, ..wrapper.clone() }))
        };
        variants.into_iter().flatten().map(form).collect()
    }

    /// Each parameter's position and its constant's value. `wanted` describes the parameters that `fits` accepts.
    fn constants_by_position(
        &self,
        arguments: &[Argument<'a>],
        constants: &ParamConstants,
        fits: impl Fn(&Argument<'a>) -> bool,
        wanted: &str,
    ) -> Result<Vec<(usize, i64)>> {
        let find =
            |(name, constant): (&Spanned<String>, &Spanned<String>)| match self.position(arguments, name)? {
                position if fits(&arguments[position]) => Ok((position, self.integer(constant)?)),
                _ => Err(self.error(name.span(), format!("`{name}` is not {wanted}"))),
            };
        constants.iter().map(find).collect()
    }

    pub(super) fn position(&self, arguments: &[Argument<'a>], name: &Spanned<String>) -> Result<usize> {
        let names = || arguments.iter().map(|argument| argument.param.name.as_str());
        names().position(|param| param == name.get_ref()).ok_or_else(|| {
            self.error(name.span(), format!("there is no parameter `{name}`"))
                .suggest(name.get_ref(), names())
        })
    }
}
