//! The roles whose buffers are sized by something other than a plain count.

use super::{Argument, Length, Pass, Sizer, StructFetch};
use crate::generate::bind::layout::{self, Slot};
use crate::generate::bind::{Binder, Status, names};
use crate::model::{Field, Kind, Primitive, Signature, Target, Type};
use crate::spec::{Access, Role};

impl<'a> Binder<'a> {
    /// Plans the call of `function`, which reports a buffer's size. It gets the arguments of `signature`, matched by
    /// type, except the buffer and its size, whose positions are in `buffer`.
    pub(super) fn sizer(
        &self,
        signature: &'a Signature,
        function: &'a str,
        buffer: [Option<usize>; 2],
        status: Option<&Status<'a>>,
    ) -> Result<Sizer<'a>, String> {
        let entry = self.spec.function(function, self.origin().release);
        let item = self.index.value_item(function).filter(|item| self.reason_to_skip(item, &entry).is_none());
        let Some(Kind::Function(found)) = item.map(|item| &item.kind) else {
            return Err(format!("names `{function}`, which is no bound function"));
        };
        if found.signature.variadic
            || !status.is_some_and(|status| status.is(self.index, &found.signature.returns))
        {
            return Err(format!("names `{function}`, which is variadic or returns no status"));
        }
        let mut unused: Vec<usize> =
            (0..signature.params.len()).filter(|position| !buffer.contains(&Some(*position))).collect();
        let (mut arguments, mut left_over) = (Vec::new(), Vec::new());
        for param in &found.signature.params {
            let same = unused.iter().position(|position| signature.params[*position].ty == param.ty);
            arguments.push(same.map(|same| unused.remove(same)));
            left_over.extend(same.is_none().then_some(&param.ty));
        }
        match left_over[..] {
            [Type::Pointer { to, constant: false }] if self.is_integer(to) => {
                Ok(Sizer { function, origin: self.origin(), arguments, size_type: to })
            }
            _ => Err(format!(
                "names `{function}`, which must take this function's arguments and one pointer to a size"
            )),
        }
    }

    pub(super) fn is_integer(&self, ty: &Type) -> bool {
        self.index.primitive(ty).is_some_and(Primitive::is_integer)
    }

    pub(super) fn struct_fetch(
        &self,
        ty: &'a Type,
        array: &str,
        count: &str,
        others: &[(Access, String)],
    ) -> Result<StructFetch<'a>, String> {
        let record =
            self.index.record(ty).filter(|record| !record.union).ok_or("does not point to a struct")?;
        let (_, slots) =
            layout::plan_for(self.index, record, Target::Linux).ok_or("points to an opaque struct")?;
        let field = |name: &str| -> Result<(String, &'a Field), String> {
            let found = slots.iter().find_map(|slot| match slot {
                Slot::Field(field) if field.name.as_deref() == Some(name) => Some(*field),
                _ => None,
            });
            let field =
                found.ok_or_else(|| format!("points to `{ty}`, which has no plain field `{name}`"))?;
            Ok((names::field("", record, field), field))
        };
        let ((array, pointer), (count, counter)) = (field(array)?, field(count)?);
        let has_size = |ty: &Type| {
            *self.index.resolve(ty) == Type::Void || self.index.layout(ty, Target::Linux).is_some()
        };
        let element = match self.index.resolve(&pointer.ty) {
            Type::Pointer { to, constant: false }
                if has_size(to) && !to.is_va_list() && self.is_integer(&counter.ty) =>
            {
                to
            }
            _ => {
                return Err(format!(
                    "needs `{array}` to point to writable elements, and `{count}` to be an integer"
                ));
            }
        };
        let fields =
            others.iter().map(|(access, name)| field(name).map(|(name, field)| (*access, name, &field.ty)));
        Ok(StructFetch { array, element, count, fields: fields.collect::<Result<_, _>>()? })
    }

    /// Completes or checks the argument at `position`, now that all are known.
    pub(super) fn relate_to_others(
        &self,
        arguments: &mut [Argument<'a>],
        position: usize,
        role: &Role,
    ) -> Result<(), String> {
        if let Role::SizeOf(output) = role {
            let value = self.size_in_bytes(arguments, output).ok_or_else(|| {
                format!("names `{output}`, which is no output of one fixed size on all platforms")
            })?;
            arguments[position].pass = Pass::Fixed(value);
        }
        if let Pass::OutVec { written: Some(written), .. } = arguments[position].pass
            && arguments[written].pass != (Pass::Out { array: None })
        {
            return Err(format!("needs `{}` to have the role `out`", arguments[written].param.name));
        }
        let Pass::Sized { sizer, .. } = &arguments[position].pass else { return Ok(()) };
        let can_repeat = |argument: &&Argument<'_>| {
            use Pass::*;
            matches!(
                argument.pass,
                Value | Null | Fixed(_) | String { .. } | Reference { mutable: false, .. }
            )
        };
        match sizer.arguments.iter().flatten().map(|shared| &arguments[*shared]).find(|it| !can_repeat(it)) {
            Some(argument) => {
                Err(format!("cannot pass `{}` to `{}` too", argument.param.name, sizer.function))
            }
            None => Ok(()),
        }
    }

    fn size_in_bytes(&self, arguments: &[Argument<'a>], output: &str) -> Option<i64> {
        let output = arguments.iter().find(|argument| argument.param.name == output)?;
        let count = match output.pass {
            Pass::Out { array } => array.unwrap_or(1),
            Pass::List { length: Length::Fixed(count), .. } => count,
            _ => return None,
        };
        let size =
            |target: &Target| self.index.layout(output.element, *target).map_or(1, |layout| layout.size);
        let linux = Some(size(&Target::Linux))
            .filter(|linux| self.spec.about.platforms.iter().all(|it| size(it) == *linux))?;
        linux.checked_mul(count.into())?.try_into().ok()
    }
}
