//! The boilerplate of types. Parameters have names that C reserves, as none may shadow an enum.

/// An open enum: C may hand back any value, also one that a later release adds.
///
/// `Self { 0: … }` is no call, so it compiles faster than `Self(…)`.
macro_rules! c_enum {
    ($(#[$attribute:meta])* $name:ident: $integer:ident, $library:ident) => {
        /// A C enum. Its enumerators are constants beside it, and it can hold any other value too.
        ///
        $(#[$attribute])*
        #[repr(transparent)]
        #[derive(PartialEq)]
        pub struct $name(pub $integer);

        impl Copy for $name {}

        impl Clone for $name {
            #[inline]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                Self { 0: 0 }
            }
        }

        impl Eq for $name {}

        impl core::hash::Hash for $name {
            fn hash<H: core::hash::Hasher>(&self, __state: &mut H) {
                H::write_i64(__state, self.0 as i64)
            }
        }

        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, __formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                crate::support::debug_enum(__formatter, self.0 as i64, crate::libraries::$library::names::$name)
            }
        }

        enum_into!($name, $integer);

        impl core::ops::Not for $name {
            type Output = Self;

            #[inline]
            fn not(self) -> Self {
                Self { 0: !self.0 }
            }
        }

        impl core::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, __other: Self) -> Self {
                Self { 0: self.0 | __other.0 }
            }
        }

        impl core::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, __other: Self) {
                self.0 |= __other.0;
            }
        }

        impl core::ops::BitAnd for $name {
            type Output = Self;

            #[inline]
            fn bitand(self, __other: Self) -> Self {
                Self { 0: self.0 & __other.0 }
            }
        }

        impl core::ops::BitAndAssign for $name {
            #[inline]
            fn bitand_assign(&mut self, __other: Self) {
                self.0 &= __other.0;
            }
        }
    };
}

/// Lets an enumerator become the integer of a `flags` parameter. The unsigned ones keep its bits.
macro_rules! enum_into {
    ($name:ident, i8) => {
        enum_into!($name as u8: i32, u32, u64);
    };
    ($name:ident, i16) => {
        enum_into!($name as u16: i32, u32, u64);
    };
    ($name:ident, i32) => {
        enum_into!($name as u32: i32, u32, u64);
    };
    ($name:ident, i64) => {
        enum_into!($name as u64: i64, u64);
    };
    ($name:ident as $bits:ident: $signed:ident $(, $unsigned:ident)+) => {
        impl From<$name> for $signed {
            #[inline]
            fn from(__value: $name) -> $signed {
                __value.0 as $signed
            }
        }

        $(impl From<$name> for $unsigned {
            #[inline]
            fn from(__value: $name) -> $unsigned {
                __value.0 as $bits as $unsigned
            }
        })+
    };
}

/// The names that the values of an enum have in any release.
///
/// Where releases number an enum differently, each `if` has the names that go first under its features.
macro_rules! enumerators {
    ($name:ident { $($value:literal => $enumerator:literal,)* }) => {
        pub(crate) const $name: crate::support::Enumerators =
            crate::support::Enumerators { lines: concat!(stringify!($name), $("\n", $value, " ", $enumerator),*) };
    };
    ($name:ident $newest:tt $(if $features:tt $own:tt)+ else $all:tt) => {
        pub(crate) const $name: crate::support::Enumerators = crate::support::Enumerators {
            lines: $(if cfg!(all $features) { enumerators!(@lines $name $own $newest) } else)+ {
                enumerators!(@lines $name $all $newest)
            },
        };
    };
    (@lines $name:ident $({ $($value:literal => $enumerator:literal,)* })*) => {
        concat!(stringify!($name), $("\n", $("\n", $value, " ", $enumerator,)*)*)
    };
}

macro_rules! opaque {
    ($(#[$attribute:meta])* $name:ident) => {
        /// A type that only the library knows, for use behind pointers.
        ///
        $(#[$attribute])*
        #[repr(C)]
        pub struct $name {
            _unknown: crate::support::Unknown,
        }
    };
}

/// Stops the build unless Rust lays the type out as C does.
///
/// The offsets after a `;` follow from the others: each of those fields lies between two of its own type.
macro_rules! layout {
    // `repr(C)` leaves no doubt about a first field at 0.
    ($name:ident, size $size:tt, align $align:tt $(, $first:ident at 0)?) => {
        const _: () = crate::support::assert_size::<$name>($size, $align);
    };
    ($name:ident, size $size:tt, align $align:tt, $first:ident at 0 $(, $field:ident at $offset:tt)* $(; $($implied:tt)*)?) => {
        const _: () = crate::support::assert_layout(
            core::marker::PhantomData::<$name>,
            $size,
            $align,
            [$($offset),*],
            [$(core::mem::offset_of!($name, $field)),*],
        );
    };
    ($name:ident, size $size:tt, align $align:tt $(, $field:ident at $offset:tt)* $(; $($implied:tt)*)?) => {
        const _: () = crate::support::assert_layout(
            core::marker::PhantomData::<$name>,
            $size,
            $align,
            [$($offset),*],
            [$(core::mem::offset_of!($name, $field)),*],
        );
    };
}

/// `Clone`, `Copy`, and a `Default` that is zero apart from the field named.
macro_rules! plain_data {
    ($name:ident) => {
        impl Copy for $name {}

        impl Clone for $name {
            #[inline]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                // SAFETY: zero is a value of every C type.
                unsafe { core::mem::zeroed() }
            }
        }
    };
    ($name:ident, $field:ident = $value:expr) => {
        plain_data!($name without Default);

        impl Default for $name {
            #[inline]
            fn default() -> Self {
                // SAFETY: zero is a value of every C type.
                Self { $field: $value, ..unsafe { core::mem::zeroed() } }
            }
        }
    };
    ($name:ident without Default) => {
        impl Copy for $name {}

        impl Clone for $name {
            #[inline]
            fn clone(&self) -> Self {
                *self
            }
        }
    };
}

/// What `#[derive(Debug)]` gives a struct that is not packed, in two thirds of the time.
macro_rules! field_debug {
    ($name:ident $(, $field:ident)*) => {
        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, __formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                crate::support::debug_struct(__formatter, stringify!($name $($field)*), [$(&self.$field),*])
            }
        }
    };
}

/// What `#[derive(Debug)]` gives, but a field that has a getter after it shows as text.
macro_rules! text_debug {
    ($name:ident $(, $field:ident $(= $getter:ident)?)*) => {
        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, __formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                __formatter
                    .debug_struct(stringify!($name))
                    $(.field(stringify!($field), &first!($(self.$getter(),)? self.$field)))*
                    .finish()
            }
        }
    };
}

/// Safe code cannot know which member of a union is set, so this reads none.
macro_rules! unread_debug {
    ($name:ident) => {
        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, __formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                __formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
