//! The boilerplate of types.

/// An open enum: C may hand back any value, also one that a later release adds.
macro_rules! c_enum {
    ($(#[$attribute:meta])* $name:ident: $integer:ty, $library:ident) => {
        /// A C enum. Its enumerators are constants beside it, and it can hold any other value too.
        ///
        $(#[$attribute])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $integer);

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
        bit_operator!($name, BitXor bitxor ^, BitXorAssign bitxor_assign ^=);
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
        // Each `offset_of!` would be a constant of its own, and so slow to compile.
        const _: () = unsafe {
            let value = core::mem::MaybeUninit::<$name>::uninit();
            let start = value.as_ptr();
            let fields = [$(&raw const (*start).$field as *const u8),*];
            crate::support::assert_layout(start, $size, $align, fields, [$($offset),*]);
        };
    };
}

macro_rules! zeroed {
    ($name:ident) => {
        impl Default for $name {
            #[inline]
            fn default() -> Self {
                // SAFETY: zero is a value of every C type.
                unsafe { core::mem::zeroed() }
            }
        }
    };
    ($name:ident, $field:ident = $value:expr) => {
        impl Default for $name {
            #[inline]
            fn default() -> Self {
                // SAFETY: zero is a value of every C type.
                Self { $field: $value, ..unsafe { core::mem::zeroed() } }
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
