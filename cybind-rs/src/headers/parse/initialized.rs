//! Makes constants of the `const` structs, pointers and strings that a header defines.

use super::entry::{Entry, TypeNames};
use super::evaluate::{self, Scope};
use super::{limits, tokens};
use crate::model::{Constant, Index, Kind, PerTarget, Target, Type};

/// A `const` variable whose value libclang does not give. It gives only numbers.
pub struct Initialized {
    /// The position of the variable's entry.
    pub entry: usize,
    pub ty: Type,
    pub initializer: String,
}

/// A variable whose initialiser cannot be evaluated stays unbound.
pub fn evaluate(variables: &[Initialized], entries: &mut [Entry], index: &Index<'_>, names: &TypeNames) {
    let scope = Scope { index, names, target: Target::Linux };
    for Initialized { entry, ty, initializer } in variables {
        if initializer.len() <= limits::MACRO_BYTES
            && let Ok((ty, value)) = evaluate::initial_value(&tokens::lex(initializer).tokens, ty, &scope)
        {
            entries[*entry].item.kind = Kind::Constant(Constant { ty, value: PerTarget::Same(value) });
        }
    }
}
