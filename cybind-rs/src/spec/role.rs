//! The roles of parameters, and how specs spell them.

use serde::Deserialize;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Role {
    /// One value, or `length` of them.
    Data {
        access: Access,
        optional: bool,
        length: Option<Capacity>,
    },
    String {
        optional: bool,
    },
    /// A buffer for text, and the parameter that gets its size.
    StringBuffer {
        size_param: Option<String>,
        capacity: Capacity,
    },
    /// The library's own string.
    StringPointer,
    Fetch {
        count: String,
        first_capacity: Option<Capacity>,
    },
    Copy {
        count: String,
    },
    Null,
    Device,
    /// On the host or the device, as a mode of the handle says.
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

const ROLES: &str = "in, out, inout, in[n], out[n], inout[n], string, string_out, string_out[n; 256], \
                     fetch[n], copy[n], null, device, scalar, retained, raw; `optional` may stand before in, inout and string";

impl TryFrom<String> for Role {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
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
        let data = |access: Access| Self::Data {
            access,
            optional,
            length: arguments.first().copied().map(Capacity::read),
        };
        Ok(match (word, arguments.as_slice()) {
            ("in", [] | [_]) => data(Access::In),
            ("inout", [] | [_]) => data(Access::InOut),
            ("string", []) => Self::String { optional },
            _ if optional => return Err(unknown()),
            ("out", [] | [_]) => data(Access::Out),
            ("string_out", []) => Self::StringPointer,
            ("string_out", [capacity]) => {
                Self::StringBuffer { size_param: None, capacity: Capacity::read(capacity) }
            }
            ("string_out", [size, capacity]) => {
                Self::StringBuffer { size_param: Some(size.to_string()), capacity: Capacity::read(capacity) }
            }
            ("fetch", [count] | [count, _]) => Self::Fetch {
                count: count.to_string(),
                first_capacity: arguments.get(1).copied().map(Capacity::read),
            },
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
