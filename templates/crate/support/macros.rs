//! The boilerplate of types and symbols. It is repeated so often that it is written to compile quickly.

/// An open enum: C may hand back any value, also one that a later release adds.
macro_rules! c_enum {
    ($(#[$attribute:meta])* $name:ident: $integer:ty, $library:ident) => {
        /// A C enum. Its enumerators are constants beside it, and it can hold any other value too.
        ///
        $(#[$attribute])*
        #[repr(transparent)]
        #[derive(PartialEq, Hash)]
        pub struct $name(pub $integer);

        plain_data!($name = Self(0));

        impl Eq for $name {}

        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let names = crate::libraries::$library::names::$name;
                crate::support::debug_enum(formatter, stringify!($name), self.0 as i64, names)
            }
        }

        impl core::ops::Not for $name {
            type Output = Self;

            #[inline]
            fn not(self) -> Self {
                Self(!self.0)
            }
        }

        bit_operator!($name, BitOr bitor |, BitOrAssign bitor_assign |=);
        bit_operator!($name, BitAnd bitand &, BitAndAssign bitand_assign &=);
    };
}

macro_rules! bit_operator {
    ($name:ident, $trait:ident $method:ident $operator:tt, $assign_trait:ident $assign_method:ident $assign:tt) => {
        impl core::ops::$trait for $name {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(self.0 $operator other.0)
            }
        }

        impl core::ops::$assign_trait for $name {
            #[inline]
            fn $assign_method(&mut self, other: Self) {
                self.0 $assign other.0;
            }
        }
    };
}

macro_rules! opaque {
    ($(#[$attribute:meta])* $name:ident) => {
        /// A type that only the library knows, for use behind pointers.
        ///
        $(#[$attribute])*
        #[repr(C)]
        pub struct $name {
            _unknown: [u8; 0],
            _not_send_sync_or_unpin: core::marker::PhantomData<(*mut u8, core::marker::PhantomPinned)>,
        }
    };
}

/// Stops the build unless Rust lays the type out as C does.
macro_rules! layout {
    ($name:ident, size $size:literal, align $align:literal $(, $field:ident at $offset:literal)*) => {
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
        // SAFETY: zero is a value of every C type.
        plain_data!($name = unsafe { core::mem::zeroed() });
    };
    ($name:ident, $field:ident = $value:expr) => {
        // SAFETY: zero is a value of every C type.
        plain_data!($name = Self { $field: $value, ..unsafe { core::mem::zeroed() } });
    };
    ($name:ident = $default:expr) => {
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
                $default
            }
        }
    };
}

/// What `#[derive(Debug)]` gives, for a struct that is not packed.
macro_rules! field_debug {
    ($name:ident $(, $field:ident)*) => {
        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                let names = stringify!($name $($field)*);
                // SAFETY: they point to aligned fields of `self`.
                unsafe { crate::support::debug_struct(formatter, names, [$(&raw const self.$field),*]) }
            }
        }
    };
}

/// Safe code cannot know which member of a union is set, so this reads none.
macro_rules! unread_debug {
    ($name:ident) => {
        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                formatter.write_str(concat!(stringify!($name), " { .. }"))
            }
        }
    };
}

/// Gives each variant of the enum `symbols` a slot, and the row of `$table` at its position.
macro_rules! slots {
    ($count:literal for $table:ident) => {
        static SLOTS: [crate::loader::Slot; $count] = [const { crate::loader::Slot::empty() }; $count];

        impl crate::loader::Symbol for symbols {
            #[inline]
            fn slot(self) -> &'static crate::loader::Slot {
                &SLOTS[self as usize]
            }

            #[inline]
            fn row(self) -> crate::loader::Row {
                crate::loader::Row(&$table, self as usize)
            }
        }
    };
}
