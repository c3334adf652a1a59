//! How big and how deep headers may be. `docs/headers.md` states the same numbers.

/// Bytes in one header.
pub const FILE_BYTES: u64 = 32 << 20;
/// Headers that include one another.
pub const INCLUDE_DEPTH: usize = 64;
/// `#include` lines followed for one library.
pub const INCLUDES: usize = 20_000;
/// Tokens read for one library, counting a header each time that it is included.
pub const TOKENS_READ: usize = 8_000_000;
/// Macros being expanded at once.
pub const MACRO_DEPTH: usize = 128;
/// Bytes that one use of a macro may produce, on the way to its result included.
pub const MACRO_BYTES: usize = 1 << 20;
/// Bytes that all uses of macros may produce for one library.
pub const ALL_MACRO_BYTES: usize = 16 << 20;
/// Open brackets, or operators that wait for an operand.
pub const NESTING: usize = 64;
/// Tokens in one declarator or expression, over which libclang recurses.
/// libclang 19 overflows its stack on 1,000 `sizeof`s in a row.
pub const PHRASE_TOKENS: usize = 512;
/// Pointers, arrays and functions in one type.
pub const TYPE_DEPTH: usize = 24;
/// Members of one record, with those of the records in it. libclang visits them all for each offset.
pub const MEMBERS: u64 = 10_000;
