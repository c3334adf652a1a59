//! What can be passed to a kernel.

use std::any::type_name;
use std::ffi::c_void;
use std::{fmt, ptr};

use bytemuck::{NoUninit, Pod};
use cybind_cuda::driver::sys;
use smallvec::SmallVec;

use self::sealed::{AllPlain, Collect, Foreign, Pass};
use crate::tracking::Use;
use crate::{Buffer, Managed, Pinned, Slice, SliceMut};

/// One argument of a kernel.
///
/// | Rust | CUDA C++ |
/// |---|---|
/// | `&Buffer<T>`, `&Pinned<T>`, `&Managed<T>`, a [`Slice`] or a reference to one | `const T *` |
/// | `&mut` of those three, a [`SliceMut`] or `&mut` of one | `T *` |
/// | An `Option` of any of those | The same pointer, which is null for `None` |
/// | A number, a `bool`, or a `#[repr(C)]` struct that is [`Pod`] | The same, by value |
/// | A `CUtensorMap`. Declare its memory in an [`ArgumentList`] | `const __grid_constant__ CUtensorMap` |
///
/// The compiler infers `Kind`. It exists because Rust lets no crate implement one trait both for all plain data and
/// for a type of another crate, such as `Option`. A function that passes on any argument is generic over it.
pub trait Argument<Kind = ()>: Pass<Kind> {}

/// All arguments of a kernel: a tuple of up to 16 [`Argument`]s, such as `()` or `(&mut data,)`. For more, or
/// a list that is only known at run time, an [`ArgumentList`] or a `&mut [&mut dyn Argument]`.
pub trait Arguments<Kinds = AllPlain>: Collect<Kinds> {}

mod sealed {
    use super::{Collected, Passed, Used};

    /// The kind of an argument whose type is another crate's, and is not plain data.
    pub struct Foreign;

    /// Every tuple has 16 kinds, so that all tuples of plain arguments have the default.
    pub type AllPlain = ((), (), (), (), (), (), (), (), (), (), (), (), (), (), (), ());

    pub trait Pass<Kind> {
        fn pass(&self) -> Passed<'_>;

        /// The memory that the argument borrows, for as long as it could borrow it.
        fn into_used<'a>(self) -> Used<'a>
        where
            Self: Sized + 'a,
        {
            Used(None)
        }
    }

    pub trait Collect<Kinds> {
        fn collect<'a>(&'a self, into: &mut Collected<'a>);
    }
}

/// An argument, as the driver and the tracking need it. Other crates cannot name this, nor the next two types.
pub struct Passed<'a> {
    value: Value,
    pub(crate) size: usize,
    pub(crate) type_name: &'static str,
    used: Option<Use<'a>>,
}

pub struct Used<'a>(Option<Use<'a>>);

/// All arguments of a launch, and all memory that it uses.
#[derive(Default)]
pub struct Collected<'a> {
    pub(crate) arguments: SmallVec<[Passed<'a>; 8]>,
    pub(crate) uses: SmallVec<[Use<'a>; 8]>,
}

enum Value {
    Address(sys::CUdeviceptr),
    At(*const c_void),
}

impl<'a> Collected<'a> {
    #[inline]
    fn push(&mut self, argument: Passed<'a>) {
        if let Some(used) = argument.used {
            self.uses.push(used);
        }
        self.arguments.push(argument);
    }
}

impl<'a> Passed<'a> {
    #[inline]
    fn memory(address: sys::CUdeviceptr, used: Option<Use<'a>>) -> Self {
        Self { value: Value::Address(address), size: size_of_val(&address), type_name: "pointer", used }
    }

    #[inline]
    fn by_value<T>(value: &'a T) -> Self {
        let value = Value::At(ptr::from_ref(value).cast());
        Self { value, size: size_of::<T>(), type_name: type_name::<T>(), used: None }
    }

    /// Where the driver finds the value, while `self` does not move.
    #[inline]
    pub(crate) fn pointer(&self) -> *mut c_void {
        match &self.value {
            Value::Address(address) => ptr::from_ref(address).cast_mut().cast(),
            Value::At(pointer) => pointer.cast_mut(),
        }
    }
}

impl<T: NoUninit> Argument for T {}

impl<T: NoUninit> Pass<()> for T {
    #[inline]
    fn pass(&self) -> Passed<'_> {
        Passed::by_value(self)
    }
}

impl Argument<Foreign> for sys::CUtensorMap {}

impl Pass<Foreign> for sys::CUtensorMap {
    fn pass(&self) -> Passed<'_> {
        Passed::by_value(self)
    }
}

macro_rules! memory_arguments {
    ($($memory:ty: |$this:ident| $used:expr;)*) => {$(
        impl<T: Pod> Argument for $memory {}

        impl<T: Pod> Pass<()> for $memory {
            #[inline]
            fn pass(&self) -> Passed<'_> {
                let $this = self;
                Passed::memory(self.as_raw(), Some($used))
            }

            fn into_used<'a>(self) -> Used<'a>
            where
                Self: 'a,
            {
                let $this = self;
                Used(Some($used))
            }
        }

        impl<T: Pod> Argument<Foreign> for Option<$memory> {}

        impl<T: Pod> Pass<Foreign> for Option<$memory> {
            #[inline]
            fn pass(&self) -> Passed<'_> {
                self.as_ref().map_or(Passed::memory(0, None), Pass::pass)
            }

            fn into_used<'a>(self) -> Used<'a>
            where
                Self: 'a,
            {
                self.map_or(Used(None), Pass::into_used)
            }
        }
    )*};
}

memory_arguments! {
    Slice<'_, T>: |slice| slice.read();
    &Slice<'_, T>: |slice| slice.read();
    &SliceMut<'_, T>: |slice| slice.unbound().read();
    &Buffer<T>: |buffer| buffer.whole().read();
    &Pinned<T>: |pinned| pinned.whole().read();
    &Managed<T>: |managed| managed.whole().read();
    SliceMut<'_, T>: |slice| slice.write();
    &mut SliceMut<'_, T>: |slice| slice.write();
    &mut Buffer<T>: |buffer| SliceMut::new(buffer.whole()).write();
    &mut Pinned<T>: |pinned| SliceMut::new(pinned.whole()).write();
    &mut Managed<T>: |managed| SliceMut::new(managed.whole()).write();
}

impl Arguments for () {}

impl Collect<AllPlain> for () {
    #[inline]
    fn collect<'a>(&'a self, _: &mut Collected<'a>) {}
}

macro_rules! tuples {
    ([] $($padding:ty,)*) => {};
    ([$first:ident $first_kind:ident $($rest:ident $kind:ident)*] $($padding:ty,)*) => {
        impl<$first: Argument<$first_kind>, $first_kind, $($rest: Argument<$kind>, $kind),*>
            Arguments<($first_kind, $($kind,)* $($padding,)*)> for ($first, $($rest),*) {}

        impl<$first: Argument<$first_kind>, $first_kind, $($rest: Argument<$kind>, $kind),*>
            Collect<($first_kind, $($kind,)* $($padding,)*)> for ($first, $($rest),*)
        {
            #[inline]
            #[allow(non_snake_case, reason = "the types' names serve for their values")]
            fn collect<'a>(&'a self, into: &mut Collected<'a>) {
                let ($first, $($rest),*) = self;
                into.push($first.pass());
                $(into.push($rest.pass());)*
            }
        }

        tuples!([$($rest $kind)*] $($padding,)* (),);
    };
}

tuples!([A KA B KB C KC D KD E KE F KF G KG H KH I KI J KJ K KK L KL M KM N KN O KO P KP]);

impl Arguments for &mut [&mut (dyn Argument + '_)] {}

impl Collect<AllPlain> for &mut [&mut (dyn Argument + '_)] {
    fn collect<'a>(&'a self, into: &mut Collected<'a>) {
        self.iter().for_each(|argument| into.push((**argument).pass()));
    }
}

/// Arguments that are put together at run time, with the further memory that the kernel reaches through them.
///
/// A struct or a table of pointers holds plain numbers, so a launch cannot see the memory behind it. The list gives
/// out such addresses, and the launch is then ordered with that memory as with an argument:
///
/// ```no_run
/// # use cybind_gpu::{ArgumentList, Buffer, Kernel, Result, Stream};
/// // __global__ void sum(const float **inputs, size_t count, float *total)
/// fn sum(stream: &Stream, kernel: &Kernel, inputs: &[Buffer<f32>], total: &mut Buffer<f32>) -> Result<()> {
///     let mut arguments = ArgumentList::new();
///     let addresses: Vec<u64> = inputs.iter().map(|input| arguments.reads(input)).collect();
///     let table = stream.upload(&addresses)?;
///     arguments.push(&table).push(inputs.len()).push(total);
///     unsafe { stream.launch(kernel).run(&arguments) }
/// }
/// ```
#[derive(Default)]
pub struct ArgumentList<'a> {
    /// The bytes of the arguments. Each starts at a new element.
    words: Vec<u128>,
    /// The index in `words`, the size and the type of each argument.
    arguments: Vec<(usize, usize, &'static str)>,
    uses: Vec<Use<'a>>,
}

impl<'a> ArgumentList<'a> {
    /// A list with no arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the kernel's next argument.
    pub fn push<Kind>(&mut self, argument: impl Argument<Kind> + 'a) -> &mut Self {
        let (passed, start) = (argument.pass(), self.words.len());
        self.words.resize(start + passed.size.div_ceil(size_of::<u128>()), 0);
        // SAFETY: an argument has `size` initialised bytes, and the list now has room for them.
        unsafe {
            ptr::copy_nonoverlapping(
                passed.pointer().cast::<u8>(),
                self.words[start..].as_mut_ptr().cast(),
                passed.size,
            )
        };
        self.arguments.push((start, passed.size, passed.type_name));
        self.uses.extend(argument.into_used().0);
        self
    }

    /// Declares that the kernel reads `memory`, and gives its address. This adds no argument.
    pub fn reads<'m: 'a, T: Pod>(&mut self, memory: impl Into<Slice<'m, T>>) -> sys::CUdeviceptr {
        self.declare(memory.into().read())
    }

    /// Declares that the kernel reads and writes `memory`, and gives its address. This adds no argument.
    pub fn writes<'m: 'a, T: Pod>(&mut self, memory: impl Into<SliceMut<'m, T>>) -> sys::CUdeviceptr {
        self.declare(memory.into().write())
    }

    fn declare(&mut self, used: Use<'a>) -> sys::CUdeviceptr {
        self.uses.push(used);
        used.address()
    }
}

impl Arguments for ArgumentList<'_> {}

impl Collect<AllPlain> for ArgumentList<'_> {
    fn collect<'a>(&'a self, into: &mut Collected<'a>) {
        into.arguments.extend(self.arguments.iter().map(|&(start, size, type_name)| Passed {
            value: Value::At(self.words[start..].as_ptr().cast()),
            size,
            type_name,
            used: None,
        }));
        into.uses.extend_from_slice(&self.uses);
    }
}

impl Arguments for &ArgumentList<'_> {}

impl Collect<AllPlain> for &ArgumentList<'_> {
    fn collect<'a>(&'a self, into: &mut Collected<'a>) {
        (**self).collect(into);
    }
}

impl fmt::Debug for ArgumentList<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.arguments.iter().map(|(_, _, type_name)| type_name)).finish()
    }
}
