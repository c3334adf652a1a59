#![doc = include_str!("../README.md")]
// Docs name the features of the public modules alone: those that switch the other files on are private.
#![cfg_attr(docsrs, feature(doc_cfg), doc(auto_cfg = false))]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("these bindings hold the layouts of 64-bit targets only");

#[macro_use]
#[allow(dead_code, unused_imports, unused_macros, reason = "the features decide what is used")]
mod support;

mod error;
mod unaligned;
#[allow(dead_code, unused_imports, reason = "the features decide what is used")]
mod loader;

#[allow(dead_code, unused_imports, reason = "the features decide what is used")]
#[allow(nonstandard_style, reason = "the names are C's")]
mod libraries;

#[allow(dead_code, unused_imports, unused_macros, reason = "a file also holds what only other releases use")]
#[allow(nonstandard_style, deprecated, clippy::all, rustdoc::all, reason = "names, signatures and comments are C's")]
#[allow(unused_parens, improper_ctypes_definitions, unsafe_op_in_unsafe_fn)]
mod revisions;

pub use error::{Error, Result, Status};
pub use loader::exports::*;
pub use unaligned::Unaligned;
{% if portable %}

#[cfg(feature = "portable")]
#[allow(deprecated, unused_parens)]
#[cfg_attr(docsrs, doc(auto_cfg))]
mod portable;
#[cfg(feature = "portable")]
#[doc(hidden)]
pub use loader::portable::{OptionalCall as __OptionalCall, Prototype as __Prototype};
{% for library in libraries if library.is_portable %}
#[cfg(all(feature = "portable", feature = "{{ library.name }}"{{ "" if library.on_windows else ', target_os = "linux"' }}))]
#[cfg_attr(docsrs, doc(auto_cfg))]
pub use portable::{{ library.name }};
{% endfor %}

{% include "frames/if_available.rs" %}
{% if handles %}

#[cfg(feature = "handles")]
#[cfg_attr(docsrs, doc(auto_cfg))]
pub mod handles;
{% endif %}
{% endif %}
{% for release in releases %}

#[cfg(feature = "{{ release.feature }}")]
#[allow(deprecated, unused_parens)]
#[cfg_attr(docsrs, doc(auto_cfg))]
pub mod {{ release.module }};
{% endfor %}
{% for library in series %}

#[cfg(feature = "{{ library.name }}")]
#[allow(deprecated, unused_parens)]
#[cfg_attr(docsrs, doc(auto_cfg))]
pub mod {{ library.name }};
{% endfor %}
