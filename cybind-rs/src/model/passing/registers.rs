//! The ways in which a value can be passed.

/// Two types of one layout can stand in for each other in a call only if these are equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Passing {
    /// The kind of register for each eight bytes, while registers last.
    Registers(Vec<Class>),
    /// AArch64's homogeneous aggregates, and its floats: one vector register for each member.
    Floats { count: u64, size: u64 },
    /// Copied to the stack, or passed as the address of a copy.
    Memory,
}

/// The kind of register for eight bytes of a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// Only padding, which takes no register.
    Padding,
    Integer,
    Sse,
    /// The upper half of the register before.
    SseUp,
    /// Half of a `long double`: on the stack as an argument, and in `st0` as a result.
    X87,
}
