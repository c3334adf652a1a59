//! The C type behind each handle, and which parameters have that type.

use toml::Spanned;

use crate::base::error::Result;
use crate::generate::portable::Portable;
use crate::model::{Index, Kind, Primitive, Type};
use crate::spec::{HandleSpec, Threads};

pub struct HandleType<'a> {
    /// The Rust name, as the spec writes it.
    pub key: &'a Spanned<String>,
    pub spec: &'a HandleSpec,
    pub shape: Shape,
    /// What `as_raw` returns.
    pub raw: Type,
    /// The struct that `raw` points to. Any pointer to that struct is this handle, whichever typedef names it.
    record: Option<&'a str>,
    pub parent: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// A pointer that the library hands out.
    Pointer,
    Integer,
    /// A struct that the caller allocates and the library initialises.
    Storage,
}

impl HandleType<'_> {
    pub fn name(&self) -> &str {
        self.key.get_ref()
    }

    pub fn is_permanent(&self) -> bool {
        self.spec.permanent.is_some()
    }

    /// Whether a value of the C type `ty` is this handle.
    pub fn is(&self, index: &Index<'_>, ty: &Type) -> bool {
        if let Some(record) = self.record {
            let pointee = index.pointee(ty).and_then(|pointee| index.definition(pointee));
            return pointee.is_some_and(|item| item.name == record);
        }
        // Only its typedef tells an integer or a `void *` from any other.
        let Type::Named(name) = ty else { return false };
        name == self.spec.ty.get_ref()
            || matches!(index.type_item(name).map(|item| &item.kind), Some(Kind::Typedef(ty)) if self.is(index, ty))
    }
}

/// The types of all the handles, in the order of their names.
pub(super) fn of<'a>(portable: &Portable<'a>) -> Result<Vec<HandleType<'a>>> {
    let (spec, index) = (portable.spec, &portable.base().view.index);
    let mut types: Vec<HandleType<'a>> = Vec::new();
    for (key, entry) in &spec.handle_types {
        let (c_name, at) =
            (&entry.ty, |key: &Spanned<String>, message: String| spec.source.error(key.span(), message));
        if !portable.base().types.iter().any(|ty| ty.item.name == *c_name.get_ref()) {
            let error = at(c_name, format!("the portable module has no type `{c_name}`"));
            return Err(error.help("a handle's type must be one of the base release's"));
        }
        if index.type_item(key.get_ref()).is_some() {
            return Err(at(key, format!("`{key}` is also the name of a C type"))
                .help("give the Rust type another name"));
        }
        let named = Type::Named(c_name.get_ref().clone());
        let (shape, raw) = match (index.record(&named), index.resolve(&named)) {
            (Some(record), _) => {
                let shape = if record.layout.is_some() { Shape::Storage } else { Shape::Pointer };
                (shape, Type::Pointer { to: Box::new(named), constant: false })
            }
            (None, Type::Pointer { to, .. }) if !matches!(index.resolve(to), Type::Function(_)) => {
                (Shape::Pointer, named)
            }
            _ if index.primitive(&named).is_some_and(Primitive::is_integer) => (Shape::Integer, named),
            _ => return Err(at(c_name, format!("`{c_name}` is no pointer, integer or struct"))),
        };
        let problem = match (shape, &entry.permanent, entry.threads) {
            (Shape::Storage, Some(_), _) => {
                Some("is a struct that the caller allocates, so it cannot be `permanent`")
            }
            (Shape::Integer, Some(_), Threads::Local) | (_, Some(_), Threads::Send) => Some(
                "is `permanent`, so copies of it can reach other threads. It needs `threads = \"shared\"`",
            ),
            (Shape::Pointer | Shape::Integer, None, _) if entry.destroy.is_none() => {
                Some("needs `destroy` or `permanent`")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(at(key, format!("`{key}` {problem}")));
        }
        if let Some(other) = types.iter().find(|other| other.is(index, &raw)) {
            return Err(at(c_name, format!("`{}` stands for this C type already", other.key))
                .help("merge the two entries"));
        }
        let pointee = index.pointee(&raw).and_then(|pointee| index.definition(pointee));
        let record =
            pointee.filter(|item| matches!(item.kind, Kind::Record(_))).map(|item| item.name.as_str());
        let parent = spec.handle_types.keys().position(|name| Some(name) == entry.parent.as_ref());
        types.push(HandleType { key, spec: entry, shape, raw, record, parent });
    }
    Ok(types)
}
