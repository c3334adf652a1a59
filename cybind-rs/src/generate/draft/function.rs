//! Gathers the evidence about one function, from its name, its types, its header's comments and its spec.

use rustc_hash::FxHashMap;

use super::fields;
use super::notes::{FieldNotes, Note};
use crate::generate::bind::names;
use crate::headers::parse::Comments;
use crate::model::release::Release;
use crate::model::{Index, Item, Kind, Parameter, Primitive, Record, Signature, Target, Type, naming};
use crate::spec::{LibrarySpec, Role};

pub struct Function<'a> {
    pub spec: &'a LibrarySpec,
    pub release: Release,
    pub name: &'a str,
    pub signature: &'a Signature,
    /// The words of its name, without the library's prefix and a suffix such as `_v2`. Twins share it.
    pub stem: Vec<String>,
    pub verb: Verb,
    pub params: Vec<Param<'a>>,
    pub has_safety_text: bool,
}

/// What the first verb in a function's name says that it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Verb {
    Gets,
    Creates,
    Sets,
    Destroys,
    Unknown,
}

pub struct Param<'a> {
    pub declared: &'a Parameter,
    /// The words of its name, without a prefix such as `p` or a word such as `out`.
    pub words: Vec<String>,
    pub is_named_as_output: bool,
    pub class: Class,
    /// Whether what it points to is `const`.
    pub constant: bool,
    /// The role that the spec gives it, and that role as the spec writes it.
    pub role: Option<&'a Role>,
    pub role_text: &'a str,
    pub note: Note,
    /// The role that its struct has, if that holds an array to fetch.
    pub fetch_role: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Class {
    Integer,
    Enum,
    Callback,
    /// Anything else that is passed by value.
    Value,
    /// It needs a role.
    Pointer(Pointee),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pointee {
    Void,
    Char,
    Byte,
    Integer,
    Float,
    /// An enum or a `bool`.
    Choice,
    /// A pointer, or an integer that holds an address.
    Handle,
    /// A `char *`.
    Text,
    Struct(Contents),
    Array,
    Opaque,
}

/// What a struct's fields say of the way in which it is passed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Contents {
    /// A field states the struct's own version or size, and the spec makes `Default` set it.
    pub has_preset_version: bool,
    /// The same, but the caller has to set it.
    pub has_unset_version: bool,
    /// Fields that are declared as pointers to writable data.
    pub has_buffers: bool,
    pub has_callbacks: bool,
    pub notes: FieldNotes,
}

impl<'a> Function<'a> {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name() == name)
    }

    pub fn has_callback(&self) -> bool {
        self.params.iter().any(|param| param.class == Class::Callback)
    }

    /// Whether its name says that it may work after it has returned.
    pub fn is_asynchronous(&self) -> bool {
        self.stem.iter().any(|word| matches!(word.as_str(), "async" | "enqueue" | "submit"))
    }
}

impl<'a> Param<'a> {
    pub fn name(&self) -> &'a str {
        &self.declared.name
    }

    pub fn pointee(&self) -> Option<Pointee> {
        match self.class {
            Class::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn has_word(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }
}

pub fn stem(spec: &LibrarySpec, name: &str) -> Vec<String> {
    let is_revision = |word: &&str| word.strip_prefix('v').is_some_and(|it| it.parse::<u32>().is_ok());
    let snake = names::wrapper_name(spec, name);
    snake.split('_').filter(|word| !word.is_empty() && !is_revision(word)).map(str::to_owned).collect()
}

fn verb(stem: &[String]) -> Verb {
    let verbs = Vec::from_iter(stem.iter().filter_map(|word| match word.as_str() {
        "get" | "query" | "is" | "can" | "has" => Some(Verb::Gets),
        "create" | "new" | "alloc" | "malloc" | "allocate" | "open" => Some(Verb::Creates),
        "set" => Some(Verb::Sets),
        "destroy" | "free" | "release" | "close" | "delete" => Some(Verb::Destroys),
        _ => None,
    }));
    // Before another verb, "set" is a noun.
    verbs.iter().find(|verb| **verb != Verb::Sets).or(verbs.first()).copied().unwrap_or(Verb::Unknown)
}

/// Reads the functions of one release of one library.
pub struct Reader<'r, 'a> {
    spec: &'a LibrarySpec,
    release: Release,
    index: &'r Index<'a>,
    comments: &'r Comments,
    /// The structs whose `Default` states their version or size.
    preset: Vec<&'a str>,
}

impl<'r, 'a> Reader<'r, 'a> {
    pub fn new(
        spec: &'a LibrarySpec,
        release: Release,
        index: &'r Index<'a>,
        comments: &'r Comments,
    ) -> Self {
        let mut structs = spec.structs_in(index);
        structs.retain(|_, entry| {
            entry.version.is_some() || entry.size_field.is_some() || entry.default.is_some()
        });
        Self { spec, release, index, comments, preset: structs.into_keys().collect() }
    }

    pub fn function(&self, item: &'a Item) -> Option<Function<'a>> {
        let Kind::Function(function) = &item.kind else { return None };
        let (spec, signature) = (self.spec, &function.signature);
        let entry = spec.function(&item.name, self.release);
        let comment =
            [&item.name, &function.symbol].into_iter().find_map(|it| self.comments.functions.get(it));
        let params = signature.params.iter().map(|declared| {
            let (words, is_named_as_output) = name_words(&declared.name);
            // Beside a buffer called `out`, a name such as `out_pos` refers to that buffer, and need not be an output.
            let is_about_output =
                declared.name != "out" && signature.params.iter().any(|it| it.name == "out");
            let class = self.class(&declared.ty);
            let is_read = matches!(class, Class::Pointer(_) | Class::Integer);
            let note = comment.filter(|_| is_read).map(|it| Note::read(it, declared, signature, self.index));
            let written = entry.written_role(declared).map(|(_, written)| written);
            Param {
                declared,
                words,
                is_named_as_output: is_named_as_output && !is_about_output,
                class,
                constant: matches!(declared.ty, Type::Pointer { constant: true, .. }),
                role: written.map(|written| &written.role),
                role_text: written.map_or("", |written| written.text.trim()),
                note: note.unwrap_or_default(),
                fetch_role: self.fetch_role(&declared.ty),
            }
        });
        let stem = stem(spec, &item.name);
        Some(Function {
            spec,
            release: self.release,
            name: &item.name,
            signature,
            verb: verb(&stem),
            stem,
            params: params.collect(),
            has_safety_text: entry.get(|entry| entry.safety.as_ref()).is_some(),
        })
    }

    fn class(&self, ty: &Type) -> Class {
        match (ty, self.index.resolve(ty)) {
            _ if self.is_callback(ty) => Class::Callback,
            (Type::Pointer { to, .. }, _) => Class::Pointer(self.pointee(to)),
            (_, Type::Primitive(primitive)) if primitive.is_integer() && !self.is_address(ty) => {
                Class::Integer
            }
            (_, Type::Named(_)) if self.index.record(ty).is_none() => Class::Enum,
            _ => Class::Value,
        }
    }

    fn is_callback(&self, ty: &Type) -> bool {
        self.index.pointee(ty).is_some_and(|to| matches!(self.index.resolve(to), Type::Function(_)))
    }

    fn is_address(&self, ty: &Type) -> bool {
        let addresses = &self.spec.about.device_addresses;
        matches!(ty, Type::Named(name) if addresses.iter().any(|address| address.get_ref() == name))
    }

    fn pointee(&self, ty: &Type) -> Pointee {
        match self.index.resolve(ty) {
            Type::Void => Pointee::Void,
            _ if self.index.layout(ty, Target::Linux).is_none() => Pointee::Opaque,
            _ if self.is_address(ty) => Pointee::Handle,
            Type::Primitive(Primitive::Char) => Pointee::Char,
            Type::Primitive(Primitive::SChar | Primitive::UChar | Primitive::I8 | Primitive::U8) => {
                Pointee::Byte
            }
            Type::Primitive(primitive) if primitive.is_integer() => Pointee::Integer,
            Type::Primitive(primitive) if primitive.is_float() => Pointee::Float,
            Type::Pointer { to, .. } if self.index.primitive(to) == Some(Primitive::Char) => Pointee::Text,
            Type::Pointer { .. } => Pointee::Handle,
            Type::Array { .. } => Pointee::Array,
            Type::Named(name) if let Some(record) = self.index.record(ty) => {
                Pointee::Struct(self.contents(ty, name, record))
            }
            Type::Primitive(_) | Type::Named(_) => Pointee::Choice,
            Type::Function(_) | Type::Exotic(_) => Pointee::Opaque,
        }
    }

    /// The field in which the struct `name` states its own version or size.
    fn version_field<'f>(&self, name: &str, record: &'f Record) -> Option<&'f str> {
        record.fields.first().and_then(|field| field.name.as_deref()).filter(|field| {
            self.preset.contains(&name)
                || naming::sounds_like_own_size(field)
                || field.eq_ignore_ascii_case("version")
        })
    }

    /// `ty` is, or is a typedef of, the struct `name`.
    fn field_comments(&self, ty: &Type, name: &str) -> Option<&FxHashMap<String, String>> {
        [name, &ty.to_string()].into_iter().find_map(|name| self.comments.fields.get(name))
    }

    fn fetch_role(&self, ty: &Type) -> Option<String> {
        let Type::Pointer { to, constant: false } = ty else { return None };
        let (name, record) = (self.index.definition(to)?.name.as_str(), self.index.record(to)?);
        let version = self.version_field(name, record).filter(|_| self.preset.contains(&name));
        fields::fetch_role(record, self.field_comments(to, name)?, version, self.index)
    }

    fn contents(&self, ty: &Type, name: &str, record: &Record) -> Contents {
        let (is_preset, version) = (self.preset.contains(&name), self.version_field(name, record));
        let types = || record.fields.iter().map(|field| &field.ty);
        let comments = self.field_comments(ty, name).into_iter().flatten();
        let comments = comments.filter(|(field, _)| Some(field.as_str()) != version);
        Contents {
            has_preset_version: is_preset,
            has_unset_version: version.is_some() && !is_preset,
            has_buffers: types().any(|ty| matches!(ty, Type::Pointer { constant: false, .. })),
            has_callbacks: types().any(|ty| self.is_callback(ty)),
            notes: FieldNotes::read(comments.map(|(_, text)| text.as_str())),
        }
    }
}

/// `phGraph_out` gives `["graph"]`, and that it is an output.
fn name_words(name: &str) -> (Vec<String>, bool) {
    let is_output = |word: &String| matches!(word.as_str(), "out" | "returned" | "return");
    let mut words = naming::words(name);
    let is_named_as_output = words.first().into_iter().chain(words.last()).any(is_output);
    if words.len() > 1 && matches!(words[0].as_str(), "p" | "pp" | "ph") {
        words.remove(0);
    }
    if !words.iter().all(is_output) {
        words.retain(|word| !is_output(word));
    }
    (words, is_named_as_output)
}
