//! The ranges outside which a wrapper refuses an argument.

use super::{Argument, Binder, Pass};
use crate::base::error::Result;
use crate::model::{Item, Kind, Primitive, Target};
use crate::spec::{FunctionEntry, Limit};

#[derive(Debug, Clone, PartialEq)]
pub struct Bound {
    /// Of the parameter. For a slice, the bound holds for each element.
    pub position: usize,
    pub min: i64,
    pub max: i64,
}

impl<'a> Binder<'a> {
    pub(super) fn bounds(
        &self,
        item: &Item,
        arguments: &[Argument<'a>],
        entry: &FunctionEntry<'a>,
    ) -> Result<Vec<Bound>> {
        let bounded =
            arguments.iter().enumerate().filter_map(|(position, argument)| {
                let (key, limits) =
                    entry.get(|entry| entry.bounds.get_key_value(argument.param.name.as_str()))?;
                let bound = self.bound(position, argument, limits);
                Some(bound.map_err(|problem| {
                    self.error(key.span(), format!("`{key}` of `{}` {problem}", item.name))
                }))
            });
        bounded.collect()
    }

    fn bound(
        &self,
        position: usize,
        argument: &Argument<'a>,
        [min, max]: &[Limit; 2],
    ) -> Result<Bound, String> {
        let is_enum =
            self.index.definition(argument.element).is_some_and(|item| matches!(item.kind, Kind::Enum(_)));
        let is_number = is_enum || self.index.primitive(argument.element).is_some_and(Primitive::is_integer);
        let is_input = match argument.pass {
            Pass::Value => self.index.pointee(&argument.param.ty).is_none(),
            Pass::SliceLength | Pass::Slice { optional: false, .. } => true,
            _ => false,
        };
        if !is_input || !is_number {
            return Err("is no integer, enum or slice of them, so it takes no bounds".to_owned());
        }
        match (self.limit(min)?, self.limit(max)?) {
            (min, max) if min > max => Err(format!("has the bounds {min} to {max}, which no value meets")),
            (min, max) => Ok(Bound { position, min, max }),
        }
    }

    fn limit(&self, limit: &Limit) -> Result<i64, String> {
        match limit {
            Limit::Number(number) => Ok(*number),
            Limit::Constant(name) => (self.index.integer(name, Target::Linux))
                .ok_or_else(|| format!("is bounded by `{name}`, which is no integer constant")),
        }
    }
}
