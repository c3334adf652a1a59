//! How a library's functions report failure.

use std::hash::Hash;

use toml::Spanned;

use super::Binder;
use crate::base::error::Result;
use crate::model::history::{Origin, View};
use crate::model::{Index, Item, Kind, Target, Type};
use crate::spec::StatusSpec;

pub struct Status<'a> {
    pub origin: Origin<'a>,
    pub ty: Type,
    pub code: Code<'a>,
    /// A second code, and the value of the first that makes it count.
    pub cause: Option<(Code<'a>, i64)>,
    pub success: i64,
    pub failure: i64,
    pub missing: i64,
    pub too_small: Option<i64>,
    /// The revision that gives the type its `result` method, which only one may. `None` if the type can have none.
    pub result_origin: Option<Origin<'a>>,
}

/// Where in a status a code is.
pub struct Code<'a> {
    pub field: Option<&'a str>,
    pub ty: Type,
    /// Its enum, unless it is a plain integer.
    pub definition: Option<&'a Item>,
}

impl<'a> Status<'a> {
    pub(super) fn identity(&self, view: &View<'a>) -> impl Hash + Eq + use<'a> {
        let codes = (self.success, self.failure, self.missing, self.cause.as_ref().map(|(_, when)| *when));
        (self.origin.library, view.revisions_in([&self.ty]), codes)
    }

    /// A typedef of an integer is a status only under its own name; an enum or struct under any.
    pub fn is(&self, index: &Index<'_>, ty: &Type) -> bool {
        *ty == self.ty || index.definition(ty).is_some() && index.resolve(ty) == index.resolve(&self.ty)
    }
}

impl<'a> Binder<'a> {
    pub(super) fn status(&self, spec: &'a StatusSpec) -> Result<Status<'a>> {
        let ty = Type::Named(spec.ty.get_ref().clone());
        let cause = match &spec.cause {
            Some(cause) => Some((self.code(spec, &ty, Some(&cause.field))?, self.integer(&cause.when)?)),
            None => None,
        };
        let may_have_methods =
            |item: &&Item| !item.foreign && !matches!(&item.kind, Kind::Enum(it) if it.spelling.is_none());
        Ok(Status {
            origin: self.origin(),
            code: self.code(spec, &ty, spec.field.as_ref())?,
            cause,
            success: self.integer(&spec.success)?,
            failure: self.integer(&spec.failure)?,
            missing: self.integer(spec.missing.as_ref().unwrap_or(&spec.failure))?,
            too_small: spec.too_small.as_ref().map(|name| self.integer(name)).transpose()?,
            result_origin: self.index.definition(&ty).filter(may_have_methods).map(|_| self.origin()),
            ty,
        })
    }

    fn code(&self, spec: &StatusSpec, status: &Type, field: Option<&'a Spanned<String>>) -> Result<Code<'a>> {
        let key = field.unwrap_or(&spec.ty);
        let ty = match field {
            Some(name) => self
                .index
                .record(status)
                .and_then(|record| {
                    record.fields.iter().find(|field| field.name.as_ref() == Some(name.get_ref()))
                })
                .map(|field| &field.ty),
            None => Some(status),
        };
        let holds_a_code = |ty: &&Type| {
            self.index.record(ty).is_none()
                && self.index.layout(ty, Target::Linux).is_some_and(|layout| layout.size == 4)
        };
        let ty = ty.filter(holds_a_code).ok_or_else(|| {
            self.error(key.span(), format!("`{key}` is no enum or 32-bit integer"))
                .help("name the type that functions return and, if that is a struct, its `field`")
        })?;
        let definition = self
            .index
            .definition(ty)
            .filter(|item| matches!(&item.kind, Kind::Enum(e) if e.spelling.is_some()));
        Ok(Code { field: field.map(|name| name.get_ref().as_str()), ty: ty.clone(), definition })
    }

    pub(super) fn integer(&self, name: &Spanned<String>) -> Result<i64> {
        self.index.integer(name.get_ref(), Target::Linux).ok_or_else(|| {
            self.error(name.span(), format!("there is no enumerator or integer constant `{name}`"))
                .help("name one that every release has")
                .suggest(name.get_ref(), super::unmatched::constant_names(self.index))
        })
    }
}
