//! Members, elements and addresses, with which macros measure types: `sizeof(((T *)0)->field)`.

use super::{Evaluator, NOT_CONSTANT, Operand, Reason};
use crate::model::{Kind, Primitive, Type};

impl Evaluator<'_> {
    /// Applies each `.field`, `->field` and `[index]` that follows.
    pub(super) fn postfix(&mut self, mut operand: Operand) -> Result<Operand, Reason> {
        loop {
            operand = if self.eat(".") {
                self.member(operand)?
            } else if self.eat("->") {
                let object = self.dereference(operand, 0)?;
                self.member(object)?
            } else if self.eat("[") {
                let index = self.nested(false, Self::expression)?.integer()?;
                self.expect("]")?;
                self.dereference(operand, index)?
            } else {
                return Ok(operand);
            };
        }
    }

    fn member(&mut self, record: Operand) -> Result<Operand, Reason> {
        let Operand::Object(address, ty) = record else { return Err(NOT_CONSTANT) };
        let index = self.scope.index;
        let members = index.members(index.record(&ty).ok_or(NOT_CONSTANT)?, self.target);
        let found = members.into_iter().find(|member| member.name == self.peek());
        let member = found.filter(|member| member.field.bit_width.is_none()).ok_or(NOT_CONSTANT)?;
        self.advance();
        let address = address.map(|address| address.wrapping_add_unsigned(member.bit_offset / 8));
        Ok(Operand::Object(address, member.field.ty.clone()))
    }

    /// `operand[count]`
    pub(super) fn dereference(&self, operand: Operand, count: i64) -> Result<Operand, Reason> {
        let (address, ty, is_pointer) = match &operand {
            Operand::Address(address, ty) => (Some(*address), ty, true),
            Operand::Object(address, ty) => (*address, ty, false),
            _ => return Err(NOT_CONSTANT),
        };
        let (address, element) = match self.scope.index.resolve(ty) {
            Type::Array { of, .. } => (address, of),
            Type::Pointer { to, .. } => (address.filter(|_| is_pointer), to),
            _ => return Err(NOT_CONSTANT),
        };
        let step = count.wrapping_mul(self.stride(element));
        Ok(Operand::Object(address.map(|address| address.wrapping_add(step)), (**element).clone()))
    }

    /// gcc counts `void` as one byte.
    fn stride(&self, element: &Type) -> i64 {
        self.scope.index.layout(element, self.target).map_or(1, |layout| layout.size.cast_signed())
    }

    pub(super) fn address_of(operand: Operand) -> Result<Operand, Reason> {
        let Operand::Object(Some(address), ty) = operand else { return Err(NOT_CONSTANT) };
        Ok(Operand::Address(address, Type::Pointer { to: Box::new(ty), constant: false }))
    }

    /// A pointer plus or minus a number, or minus a pointer.
    pub(super) fn step(
        &self,
        address: i64,
        ty: Type,
        operator: &str,
        right: Operand,
    ) -> Result<Operand, Reason> {
        let stride = self.stride(self.scope.index.pointee(&ty).ok_or(NOT_CONSTANT)?);
        let sign = match (operator, &right) {
            ("-", Operand::Address(other, _)) => {
                let count = address.wrapping_sub(*other).checked_div(stride).ok_or(NOT_CONSTANT)?;
                return Ok(self.int(count, Primitive::SSize));
            }
            ("+", _) => 1,
            ("-", _) => -1,
            _ => return Err("it computes with a pointer or a string"),
        };
        let offset = right.integer()?.wrapping_mul(stride).wrapping_mul(sign);
        Ok(Operand::Address(address.wrapping_add(offset), ty))
    }

    /// `sizeof` or `_Alignof`, after the keyword.
    pub(super) fn measure(&mut self, is_size: bool) -> Result<u64, Reason> {
        let start = self.tokens;
        let ty = if self.eat("(")
            && let Some(ty) = self.type_name()?
        {
            self.expect(")")?;
            ty
        } else {
            self.tokens = start;
            match self.nested(true, Self::unary)? {
                Operand::Number(number, _) => Type::Primitive(number.ty),
                Operand::Address(_, ty) | Operand::Object(_, ty) | Operand::Text(_, ty) => ty,
            }
        };
        let layout = self.scope.index.layout(&ty, self.target).ok_or("it measures a type of unknown size")?;
        Ok(if is_size { layout.size } else { layout.align })
    }

    /// `__builtin_offsetof`, after the keyword.
    pub(super) fn offset(&mut self) -> Result<u64, Reason> {
        self.expect("(")?;
        let record = self.type_name()?.ok_or(NOT_CONSTANT)?;
        self.expect(",")?;
        let member = self.member(Operand::Object(Some(0), record))?;
        let Operand::Object(Some(offset), _) = self.postfix(member)? else { return Err(NOT_CONSTANT) };
        self.expect(")").map(|()| offset.cast_unsigned())
    }

    /// A variable of the library, which can only be measured.
    pub(super) fn variable(&self, name: &str) -> Option<Operand> {
        let Kind::Variable(variable) = &self.scope.index.value_item(name)?.kind else { return None };
        Some(Operand::Object(None, variable.ty.clone()))
    }
}
