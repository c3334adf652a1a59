//! The roles of parameters, and how specs spell them.

use serde::Deserialize;

/// A role, with the text that the spec has for it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct WrittenRole {
    pub role: Role,
    pub text: String,
}

/// What a C function does with a parameter. docs/specs.md describes each role.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// One value, or `length` of them.
    Data {
        access: Access,
        optional: bool,
        length: Option<Capacity>,
        /// For an output array, the parameter in which the library reports how many elements it wrote.
        written: Option<String>,
    },
    String {
        optional: bool,
    },
    /// A buffer for text, and the parameter that gets its size.
    StringBuffer {
        size_param: Option<String>,
        capacity: Capacity,
    },
    /// As many C strings as the parameter `count` says.
    Strings {
        count: String,
    },
    /// An output that points to a string which the library owns.
    StringPointer,
    /// An array that is fetched by a second call, after a first call has reported its `count`.
    Fetch {
        count: String,
        first_capacity: Option<Capacity>,
    },
    /// `Fetch`, of no more elements than the caller says.
    FetchUpTo {
        count: String,
    },
    /// `Fetch`, with the array and its count in a struct.
    FetchInStruct {
        array: String,
        count: String,
        fields: Vec<(Access, String)>,
    },
    /// A buffer whose size another function tells, and the parameter that gets that size.
    Sized {
        text: bool,
        function: String,
        size_param: Option<String>,
    },
    /// An array whose elements end at the first that is `end`.
    List {
        capacity: Capacity,
        end: Capacity,
    },
    /// An output that points to an array which the library owns.
    Copy {
        count: String,
    },
    /// An integer that is always the same.
    Fixed(Capacity),
    /// An integer that is the size in bytes of this output.
    SizeOf(String),
    Null,
    Device,
    /// A value on the host or on the device, whichever the handle's pointer mode selects.
    Scalar,
    Retained,
    Raw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Access {
    In,
    Out,
    InOut,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Capacity {
    Number(u32),
    /// A parameter or a constant.
    Named(String),
}

impl Capacity {
    fn read(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Named(text.to_owned()), Self::Number)
    }
}

const ROLES: &str = "in, out, inout, in[n], out[n], out[n; written], inout[n], string, strings[n], string_out, string_out[n; 256], \
                     fetch[n], fetch_up_to[n], fetch_in_struct[array; n], sized[function], string_sized[function], \
                     list[n; end], copy[n], fixed[value], size_of[output], \
                     null, device, scalar, retained, raw; `optional` may stand before in, inout and string";

impl Access {
    pub fn word(self) -> &'static str {
        match self {
            Self::In => "in",
            Self::Out => "out",
            Self::InOut => "inout",
        }
    }
}

/// Reads a field of `fetch_in_struct`, such as `in mode`.
fn field_access(text: &&str) -> Option<(Access, String)> {
    let (word, field) = text.split_once(' ')?;
    let access = [Access::In, Access::Out, Access::InOut].into_iter().find(|access| access.word() == word)?;
    Some((access, field.trim().to_owned()))
}

impl TryFrom<String> for WrittenRole {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Ok(Self { role: Role::parse(&text)?, text })
    }
}

impl Role {
    pub fn parse(text: &str) -> Result<Self, String> {
        let unknown = || format!("`{text}` is not a role; the roles are {ROLES}");
        let (optional, rest) = match text.trim().strip_prefix("optional ") {
            Some(rest) => (true, rest.trim()),
            None => (false, text.trim()),
        };
        let (word, arguments): (&str, Vec<&str>) = match rest.split_once('[') {
            Some((word, inside)) => {
                let inside = inside.strip_suffix(']').ok_or_else(unknown)?;
                (word.trim(), inside.split(';').map(str::trim).collect())
            }
            None => (rest, Vec::new()),
        };
        let name = |position: usize| arguments.get(position).map(|name| name.to_string());
        let number = |position: usize| arguments.get(position).copied().map(Capacity::read);
        let data = |access: Access| Self::Data { access, optional, length: number(0), written: name(1) };
        Ok(match (word, arguments.as_slice()) {
            ("in", [] | [_]) => data(Access::In),
            ("inout", [] | [_]) => data(Access::InOut),
            ("string", []) => Self::String { optional },
            _ if optional => return Err(unknown()),
            ("out", [] | [_] | [_, _]) => data(Access::Out),
            ("string_out", []) => Self::StringPointer,
            ("string_out", [capacity] | [_, capacity]) => {
                let size_param = name(0).filter(|_| arguments.len() == 2);
                Self::StringBuffer { size_param, capacity: Capacity::read(capacity) }
            }
            ("fetch", [count] | [count, _]) => {
                Self::Fetch { count: count.to_string(), first_capacity: number(1) }
            }
            ("fetch_up_to", [count]) => Self::FetchUpTo { count: count.to_string() },
            ("fetch_in_struct", [array, count, fields @ ..]) => Self::FetchInStruct {
                array: array.to_string(),
                count: count.to_string(),
                fields: fields.iter().map(field_access).collect::<Option<_>>().ok_or_else(unknown)?,
            },
            ("sized" | "string_sized", [function] | [function, _]) => Self::Sized {
                text: word == "string_sized",
                function: function.to_string(),
                size_param: name(1),
            },
            ("strings", [count]) => Self::Strings { count: count.to_string() },
            ("list", [capacity, end]) => {
                Self::List { capacity: Capacity::read(capacity), end: Capacity::read(end) }
            }
            ("fixed", [value]) => Self::Fixed(Capacity::read(value)),
            ("size_of", [output]) => Self::SizeOf(output.to_string()),
            ("copy", [count]) => Self::Copy { count: count.to_string() },
            ("null", []) => Self::Null,
            ("device", []) => Self::Device,
            ("scalar", []) => Self::Scalar,
            ("retained", []) => Self::Retained,
            ("raw", []) => Self::Raw,
            _ => return Err(unknown()),
        })
    }
}
