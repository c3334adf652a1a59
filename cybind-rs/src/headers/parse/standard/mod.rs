//! The compiler and the C library that headers see: the system's, or the built-in ones.

mod built_in;
mod cplusplus_spellings;
mod names;
mod setting;
mod system;

pub use built_in::{built_in_path, has_header, holds_c_library, is_built_in};
pub use cplusplus_spellings::KEYWORDS;
pub use names::{Role, is_reserved_for_system, role};
pub use setting::{Dialect, Setting, setting};
pub use system::{SEARCH_VARIABLES, System};
