//! A library, and the declarations that it consists of.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::exports::Exports;
use super::stored_item::StoredItem;
use super::target::{Layout, PerTarget};
use super::types::{Signature, Type, is_default};

/// One version of one library. Self-contained: each `Type::Named` in it names one of its own items.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Library {
    /// The name of its spec.
    pub name: String,
    /// What reports call this version: the exact patch, or a header folder.
    pub label: String,
    /// The version of the package that `[library.version]` names, if the release is pinned.
    pub package_version: Option<String>,
    /// In header order. Releases share the items that did not change.
    pub items: Vec<Arc<Item>>,
    /// It comes from the lock, and is in no snapshot.
    pub exports: Exports,
}

/// One declaration. Most hold no line number, since that would make every item differ in every release.
///
/// Names are unique among a library's types, and among its functions, variables, constants and
/// enumerators. A typedef that repeats its tag's name is folded into the tag's item.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "StoredItem")]
pub struct Item {
    pub name: String,
    #[serde(flatten)]
    pub kind: Kind,
    /// A type of a standard header or of another library, kept because this one reaches it.
    #[serde(skip_serializing_if = "is_default")]
    pub foreign: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// The header's comment as plain Markdown, only if the spec asks for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
    /// The Doxygen group around a function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// `header.h:12`, only if it [is exotic](Self::is_exotic), for the list of what is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Also a macro that stands for a type.
    Typedef(Type),
    Record(Record),
    Enum(Enum),
    Function(Function),
    /// A `static` or `inline` function: the header defines it, and the library has no symbol for it.
    Inline(Signature),
    Variable(Variable),
    Constant(Constant),
    Unbound(Unbound),
}

/// A struct or union. One without a name in C is named `{parent}_{field}`, or, as an anonymous
/// member, `{parent}_{first member}_union` or `…_struct`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record {
    /// How C code writes the type (`struct timespec`, `div_t`). `None` if it has no name there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub union: bool,
    /// `None` if it is opaque.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layout: Option<PerTarget<Layout>>,
    /// Its alignment without the attribute of the typedef that is folded into it, if that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_align: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// `None` for an anonymous member, or a bitfield that only pads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub ty: Type,
    /// From the start of the record, in bits.
    #[serde(rename = "bit")]
    pub bit_offset: PerTarget<u64>,
    #[serde(default, rename = "width", skip_serializing_if = "Option::is_none")]
    pub bit_width: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
}

/// One with no name in C is named `{first enumerator}_enum`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enum {
    /// As for a [`Record`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spelling: Option<String>,
    /// In bytes, on Linux: 4, unless it is packed or has values beyond 32 bits.
    pub size: u64,
    pub enumerators: Vec<Enumerator>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Enumerator {
    pub name: String,
    /// As gcc sees it (`0x80000000` is positive). Values above `i64::MAX` keep their bits.
    pub value: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doc: Option<String>,
}

/// The item's name is the documented one, which a macro may map to another symbol.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Function {
    /// What a C program built with this header binds.
    pub symbol: String,
    /// Further macros that map to the same symbol.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// The symbol under each variant of the spec that remaps this function.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, String>,
    pub signature: Signature,
    /// What an inline function of this `signature` adds to its arguments, to call `symbol`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_sizes: Vec<AddedSize>,
}

/// An argument `sizeof(*parameter)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AddedSize {
    /// Among the symbol's arguments.
    pub position: usize,
    /// The position of the pointer in the signature.
    pub parameter: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variable {
    #[serde(rename = "type")]
    pub ty: Type,
    #[serde(default, rename = "const", skip_serializing_if = "is_default")]
    pub constant: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub thread_local: bool,
}

/// A macro with a value, or a `const` variable that the header initialises.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constant {
    /// The C type of the expression. A cast keeps its typedef, and an alias of an enumerator has
    /// that enumerator's enum.
    #[serde(rename = "type")]
    pub ty: Type,
    pub value: PerTarget<Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    /// Also a pointer's address. Values above `i64::MAX` keep their bits; the type tells.
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    /// The bytes of a string literal without its final zero, each as the character of that number.
    Text(String),
    /// A struct: each member that is not zero, by its path in C (`inner.values[2]`).
    Members(Vec<(String, Value)>),
}

/// A declaration that the model cannot describe, kept so that nothing is dropped silently.
/// Its name may repeat that of another item.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unbound {
    pub what: Declared,
    /// `header.h:12`, relative to the include folder.
    pub place: String,
    pub reason: String,
    /// A macro that stands for nothing, such as an include guard.
    #[serde(default, rename = "empty", skip_serializing_if = "is_default")]
    pub is_empty: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Declared {
    /// A function that the library exports.
    Function,
    InlineFunction,
    Type,
    Variable,
    Macro,
}

impl Item {
    /// An item of the library's own, with no comment and no attribute.
    pub fn new(name: String, kind: Kind) -> Self {
        Self { name, kind, foreign: false, deprecated: false, doc: None, group: None, place: None }
    }

    pub fn is_type(&self) -> bool {
        matches!(self.kind, Kind::Typedef(_) | Kind::Record(_) | Kind::Enum(_))
    }

    /// Empty unless it is an enum.
    pub fn enumerators(&self) -> &[Enumerator] {
        if let Kind::Enum(definition) = &self.kind { &definition.enumerators } else { &[] }
    }

    /// Calls `visit` with each type that the declaration is written with, and each type in those.
    pub fn walk_types<'a>(&'a self, visit: &mut impl FnMut(&'a Type)) {
        match &self.kind {
            Kind::Typedef(ty) | Kind::Variable(Variable { ty, .. }) | Kind::Constant(Constant { ty, .. }) => {
                ty.walk(visit);
            }
            Kind::Record(record) => record.fields.iter().for_each(|field| field.ty.walk(visit)),
            Kind::Function(Function { signature, .. }) | Kind::Inline(signature) => {
                signature.types().for_each(|ty| ty.walk(visit));
            }
            Kind::Enum(_) | Kind::Unbound(_) => {}
        }
    }

    /// Calls `visit` with the name of each type that this item mentions itself.
    pub fn for_each_mention<'a>(&'a self, visit: &mut impl FnMut(&'a str)) {
        self.walk_types(&mut |ty| {
            if let Type::Named(name) = ty {
                visit(name);
            }
        });
    }

    /// Whether it is inline or thread-local, or is written with an exotic type or calling convention.
    pub fn is_exotic(&self) -> bool {
        let mut is_exotic = match &self.kind {
            Kind::Inline(_) => true,
            Kind::Function(function) => function.signature.convention.is_some(),
            Kind::Variable(variable) => variable.thread_local,
            _ => false,
        };
        self.walk_types(&mut |ty| {
            is_exotic |=
                matches!(ty, Type::Exotic(_)) || matches!(ty, Type::Function(it) if it.convention.is_some());
        });
        is_exotic
    }
}
