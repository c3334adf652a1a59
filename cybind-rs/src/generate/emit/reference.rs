//! The address of a function's entry in its vendor's manual.

use crate::model::{Item, Kind, Primitive, Signature, Type};
use crate::spec::{LibrarySpec, matches};

/// The first address that can be filled in: from a pattern in `references`, else `reference`.
pub fn address(spec: &LibrarySpec, item: &Item) -> Option<String> {
    let own = spec.about.references.covering(&item.name).map(|(key, url)| (key.get_ref().as_str(), url));
    let mut candidates = own.chain(spec.about.reference.iter().map(|url| ("*", url)));
    let url = candidates.find_map(|(pattern, url)| filled(url, pattern, item))?;
    Some(url.replace(|letter: char| letter.is_whitespace() || "<>".contains(letter), ""))
}

fn filled(url: &str, pattern: &str, item: &Item) -> Option<String> {
    let name = item.name.as_str();
    let function = if let Kind::Function(function) = &item.kind { Some(function) } else { None };
    let values: [(&str, &dyn Fn() -> Option<String>); 6] = [
        ("{name}", &|| Some(name.to_owned())),
        ("{slug}", &|| Some(slug(name))),
        ("{stem}", &|| stem(pattern, name).map(slug)),
        // Doxygen doubles each underscore in a page's name.
        ("{group}", &|| Some(item.group.as_ref()?.replace('_', "__"))),
        ("{name_id}", &|| sphinx_id(name, &function?.signature)),
        ("{symbol_id}", &|| sphinx_id(&function?.symbol, &function?.signature)),
    ];
    let mut used = values.into_iter().filter(|(placeholder, _)| url.contains(placeholder));
    used.try_fold(url.to_owned(), |url, (placeholder, value)| Some(url.replace(placeholder, &value()?)))
}

/// The anchor of a heading.
fn slug(text: &str) -> String {
    text.to_lowercase().replace('_', "-")
}

/// The least that the first `*` of `pattern` can stand for in `name`.
fn stem<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    let (before, after) = pattern.split_once('*')?;
    let start = (0..=name.len()).rfind(|&at| name.get(..at).is_some_and(|head| matches(before, head)))?;
    let end = (start..=name.len()).find(|&at| name.get(at..).is_some_and(|tail| matches(after, tail)))?;
    Some(&name[start..end])
}

/// The anchor that Sphinx's C++ domain gives a function: its name and its parameters' types, mangled.
fn sphinx_id(name: &str, signature: &Signature) -> Option<String> {
    // An array is mangled with its length as the header writes it, which the model does not keep.
    let params =
        signature.params.iter().map(|it| mangled(&it.ty, false).filter(|_| it.declared_len.is_none()));
    let params: String = params.collect::<Option<_>>()?;
    let params = if params.is_empty() { "v" } else { &params };
    (!signature.variadic).then(|| format!("_CPPv4{}{params}", counted(name)))
}

fn mangled(ty: &Type, is_const: bool) -> Option<String> {
    let plain = match ty {
        Type::Pointer { to, constant } => {
            return Some(format!("P{}{}", if is_const { "C" } else { "" }, mangled(to, *constant)?));
        }
        Type::Void => "v".to_owned(),
        Type::Primitive(primitive) => {
            letter(*primitive).map_or_else(|| counted(&ty.to_string()), String::from)
        }
        Type::Named(name) => counted(name),
        Type::Array { .. } | Type::Function(_) | Type::Exotic(_) => return None,
    };
    Some(if is_const { format!("K{plain}") } else { plain })
}

/// `None` for a typedef, such as `size_t`.
fn letter(primitive: Primitive) -> Option<char> {
    Some(match primitive {
        Primitive::Bool => 'b',
        Primitive::Char => 'c',
        Primitive::SChar => 'a',
        Primitive::UChar => 'h',
        Primitive::Short => 's',
        Primitive::UShort => 't',
        Primitive::Int => 'i',
        Primitive::UInt => 'j',
        Primitive::Long => 'l',
        Primitive::ULong => 'm',
        Primitive::LongLong => 'x',
        Primitive::ULongLong => 'y',
        Primitive::Float => 'f',
        Primitive::Double => 'd',
        _ => return None,
    })
}

fn counted(name: &str) -> String {
    format!("{}{name}", name.len())
}
