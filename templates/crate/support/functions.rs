//! The macro that makes the functions of `sys` from their prototypes.

/// Defines each function, and its [`Slot`](crate::loader::Slot) as `symbols::NAME`.
///
/// A file of functions is compiled once for each file name of its library, and once for the portable module.
/// The module that mounts the file says what differs, through three macros: `provider!` fills the slots,
/// `revision!` is a release that declares the functions in this way, and `last_fields!` ends each record.
///
/// The first line names the library. After its docs, a function has those of these attributes that it needs, in this order:
///
/// | Attribute | Gives | Default |
/// |---|---|---|
/// | `deprecated` | | |
/// | `symbol` | What to look up in the library | The name in Rust |
/// | `function` | The documented name, for errors | The name in Rust |
/// | `since` | The release that brought the symbol | It is as old as the library's first pin |
/// | `oldest` | The first release on which the portable module's call works, or `"any"` | As `since` |
/// | `flags` | Those of its record | None |
/// | `failure` | What to return when there is nothing to call | The status from `unavailable` |
///
/// A variadic function or a global variable has `#[address]` before its docs, and returns a pointer.
/// An inline function of C that adds arguments has `#[passes(…)]` there, with all that the symbol gets.
macro_rules! functions {
    // The attributes are taken apart one function at a time. Here that would take rustc quadratic time.
    (
        #![library = $library:ident]
        $(#$first:tt $(#$attribute:tt)* pub fn $name:ident $parameters:tt $(-> $returns:ty)?;)*
    ) => {
        // Nothing lists the slots, so the linker keeps only those that a program can reach.
        pub(crate) mod symbols {
            use crate::libraries::$library;
            use crate::loader::{Slot, Source, UNBOUND as __UNBOUND};

            static __SOURCE: Source = Source { provider: &provider!(), newest_pin: &$library::NEWEST_PIN };

            // A literal compiles much faster than a call of a constructor.
            $(pub(crate) static $name: Slot = Slot {
                address: __UNBOUND,
                source: &__SOURCE,
                record: call_record!($(#$attribute)* $name, $library),
            };)*
        }

        $(function!(#$first $(#$attribute)* $name $parameters $(-> $returns)?);)*
    };
}

/// One function of `functions!`.
macro_rules! function {
    (
        $(#[doc = $doc:tt])*
        $(#[deprecated $(= $note:tt)?])?
        $(#[symbol = $symbol:tt])?
        $(#[function = $function:tt])?
        $(#[since = $since:tt])?
        $(#[oldest = $oldest:tt])?
        $(#[flags = $flags:tt])?
        $(#[failure = $failure:expr])?
        $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $returns:ty)?
    ) => {
        $(#[doc = $doc])*
        ///
        /// # Safety
        ///
        /// The call keeps to all that the C function's documentation asks.
        $(#[deprecated $(= $note)?])?
        #[inline]
        pub unsafe fn $name($($parameter: $type),*) $(-> $returns)? {
            crate::loader::call(&symbols::$name, ($($parameter,)*), first!($(|_| $failure,)? unavailable))
        }
    };
    (
        #[passes($($argument:expr),* $(,)?)]
        $(#[doc = $doc:tt])*
        $(#[deprecated $(= $note:tt)?])?
        $(#[symbol = $symbol:tt])?
        $(#[function = $function:tt])?
        $(#[since = $since:tt])?
        $(#[oldest = $oldest:tt])?
        $(#[flags = $flags:tt])?
        $(#[failure = $failure:expr])?
        $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $returns:ty)?
    ) => {
        $(#[doc = $doc])*
        ///
        /// # Safety
        ///
        /// The call keeps to all that the C function's documentation asks.
        $(#[deprecated $(= $note)?])?
        #[inline]
        pub unsafe fn $name($($parameter: $type),*) $(-> $returns)? {
            crate::loader::call(&symbols::$name, ($($argument,)*), first!($(|_| $failure,)? unavailable))
        }
    };
    (
        #[address]
        $(#[doc = $doc:tt])*
        $(#[deprecated $(= $note:tt)?])?
        $(#[symbol = $symbol:tt])?
        $(#[function = $function:tt])?
        $(#[since = $since:tt])?
        $(#[oldest = $oldest:tt])?
        $(#[flags = $flags:tt])?
        $name:ident() -> $result:ty
    ) => {
        $(#[doc = $doc])*
        $(#[deprecated $(= $note)?])?
        #[inline]
        pub fn $name() -> $result {
            // SAFETY: the header gives the symbol this type.
            Ok(unsafe { core::mem::transmute(symbols::$name.resolve()?) })
        }
    };
}

/// Makes tuples of this many elements the arguments of C functions.
macro_rules! arguments {
    ($($type:ident),* $(,)?) => {
        #[cfg(feature = "_portable")]
        impl<R, $($type),*> crate::loader::portable::Prototype for unsafe fn($($type),*) -> R {
            type Foreign = unsafe extern "C" fn($($type),*) -> R;
        }

        impl<$($type),*> crate::loader::Arguments for ($($type,)*) {
            #[inline]
            #[allow(non_snake_case, reason = "each value is named as its type")]
            unsafe fn pass_to<R>(self, function: core::ptr::NonNull<core::ffi::c_void>) -> R {
                let ($($type,)*) = self;
                // SAFETY: the caller vouches for the signature.
                unsafe {
                    let function: unsafe extern "C" fn($($type),*) -> R = core::mem::transmute(function);
                    function($($type),*)
                }
            }
        }
    };
}

/// An optional argument of a macro, or else the default that follows it.
macro_rules! first {
    ($first:expr $(, $default:expr)?) => {
        $first
    };
}

/// What a binary holds for each function that it may call. Shipped binaries freeze the format of records.
macro_rules! call_record {
    (
        $(#[doc = $doc:tt])*
        $(#[deprecated $(= $note:tt)?])?
        $(#[symbol = $symbol:tt])?
        $(#[function = $function:tt])?
        $(#[since = $since:tt])?
        $(#[oldest = $oldest:tt])?
        $(#[flags = $flags:tt])?
        $(#[failure = $failure:expr])?
        $name:ident, $library:ident
    ) => {
        concat!(
            "\0cybind-record 1 call crate=", env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION"),
            " library=", stringify!($library),
            " symbol=", first!($($symbol,)? stringify!($name)),
            " revision=", revision!(),
            " function=", first!($($function,)? stringify!($name)),
            $(" since=", $since,)?
            last_fields!([[$($oldest)? $($since)?] $($flags)?]),
        )
    };
}

/// The end of the record of a release module's call. The inner brackets hold the `oldest` and `since` that it has.
macro_rules! last_fields {
    ([$releases:tt]) => { "\0" };
    ([$releases:tt $flags:tt]) => { concat!(" flags=", $flags, "\0") };
}

/// The same for a portable module's call. The portable mount gives this macro the name `last_fields!`.
macro_rules! last_portable_fields {
    ([[$("any" $($since:tt)?)?] $($flags:tt)?]) => { concat!(" flags=", $($flags, ",",)? "portable\0") };
    ([[$oldest:tt $($since:tt)?] $($flags:tt)?]) => { concat!(" oldest=", $oldest, last_portable_fields!([[] $($flags)?])) };
}

/// What a binary holds once for each library that it may call: the newest release that the crate knew.
macro_rules! pin_record {
    (library = $library:ident, newest = $newest:tt) => {
        concat!(
            "\0cybind-record 1 pin crate=", env!("CARGO_PKG_NAME"), "@", env!("CARGO_PKG_VERSION"),
            " library=", stringify!($library),
            " newest=", $newest,
            " flags=table",
            "\0",
        )
    };
}
