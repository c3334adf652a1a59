//! Pins, downloads, verifies and caches wheels and libclang. No other module downloads.

mod archive;
mod cache;
mod cached_headers;
mod client;
pub mod includes;
mod index;
mod installation;
mod libclang;
mod lock;
mod needs;
mod pin;
mod pip;
mod published;
mod resolve;
mod sums;
mod symbols;

pub use cache::Cache;
pub use client::Wheels;
pub use installation::Extent;
pub use libclang::with_libclang;
pub use lock::{LOCK_FILE, Lock};
pub use needs::{Needs, PinnedWheel};
pub use pin::{Compared, Header, Pin, RecordedExports, normalized};
pub use symbols::{LibraryFiles, exported_symbols};
