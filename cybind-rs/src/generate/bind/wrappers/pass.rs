//! How a wrapper passes each parameter.

use crate::generate::bind::hazards::Hazard;
use crate::model::history::Origin;
use crate::model::{Parameter, Type};
use crate::spec::Access;

#[derive(Debug, Clone)]
pub struct Argument<'a> {
    pub param: &'a Parameter,
    pub pass: Pass<'a>,
    /// What the parameter points to; for `Pass::Copy`, the elements of the library's array.
    pub element: &'a Type,
    pub hazard: Option<Hazard>,
}

/// Equal wrappers share one definition. The declared length of an array parameter (`int a[3]`) does not reach Rust,
/// so it makes no difference here.
impl PartialEq for Argument<'_> {
    fn eq(&self, other: &Self) -> bool {
        let same = |one: &Type, other: &Type| one.without_declared_lens() == other.without_declared_lens();
        (&self.param.name, &self.pass, self.hazard) == (&other.param.name, &other.pass, other.hazard)
            && same(&self.param.ty, &other.param.ty)
            && same(self.element, other.element)
    }
}

/// `length` and `count` are positions of parameters.
#[derive(Debug, Clone, PartialEq)]
pub enum Pass<'a> {
    Value,
    Null,
    Fixed(i64),
    Reference {
        mutable: bool,
        optional: bool,
        array: Option<u32>,
    },
    Out {
        array: Option<u32>,
    },
    Slice {
        mutable: bool,
        optional: bool,
        length: usize,
    },
    /// Cut to the number that the call leaves in the output `written`, if there is one.
    OutVec {
        length: usize,
        written: Option<usize>,
    },
    /// Filled with `end` before the call, and cut at the first `end` after it.
    List {
        length: Length,
        end: i64,
    },
    /// The length of the slices that name it.
    SliceLength,
    String {
        optional: bool,
    },
    Strings {
        length: usize,
    },
    StringBuffer {
        capacity: u32,
    },
    BufferSize {
        capacity: u32,
        by_pointer: bool,
    },
    StringPointer,
    Sized {
        text: bool,
        sizer: Sizer<'a>,
    },
    /// The size of the `Sized` buffer at this position.
    SizeOfSized(usize),
    Fetch {
        count: usize,
    },
    FetchCount {
        first_capacity: u32,
        /// Whether the caller says how many elements it wants at most.
        is_limited: bool,
    },
    StructFetch(StructFetch<'a>),
    Copy {
        count: usize,
    },
    CopyCount,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Length {
    Fixed(u32),
    Param(usize),
}

/// The call of another function that tells a buffer's size.
#[derive(Debug, Clone, PartialEq)]
pub struct Sizer<'a> {
    pub function: &'a str,
    /// Where that function's revision is defined. Wrappers that call different revisions cannot share a definition.
    pub origin: Origin<'a>,
    /// For each of its parameters, the position of the argument that it gets. `None` points to the size.
    pub arguments: Vec<Option<usize>>,
    pub size_type: &'a Type,
}

/// Count, then fetch, through the fields of a struct. Fields go by their names in Rust.
#[derive(Debug, Clone, PartialEq)]
pub struct StructFetch<'a> {
    pub array: String,
    pub element: &'a Type,
    pub count: String,
    /// The other fields that the wrapper takes or returns.
    pub fields: Vec<(Access, String, &'a Type)>,
}

impl Pass<'_> {
    pub fn is_output(&self) -> bool {
        use Pass::*;
        matches!(
            self,
            Out { .. }
                | OutVec { .. }
                | List { .. }
                | StringBuffer { .. }
                | StringPointer
                | Sized { .. }
                | Fetch { .. }
                | StructFetch(_)
                | Copy { .. }
        )
    }

    /// Whether this argument holds a count that can make the wrapper repeat the call with a larger buffer.
    pub fn retries(&self) -> bool {
        matches!(self, Self::FetchCount { .. } | Self::StructFetch(_))
    }
}
