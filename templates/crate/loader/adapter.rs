//! Stands between a caller and a library that would understand the arguments differently.
//!
//! The macro `adapter!` makes a C function that hands the addresses of its arguments to [`Adapter::call`]. That
//! follows a plan from the call table, so the code here serves every signature.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use super::batches::Batches;
use super::conversion::{Conversion, Fill, Integer};
use super::error::LoadError;
use super::ids::Renumbering;
use super::library::Library;
use super::older::OlderVersions;
use super::queries::Query;

/// What to do to one argument, or to the result.
pub(crate) struct Argument {
    pub place: Place,
    pub change: &'static Change,
}

/// Where the values to change are. Parameters go by their position.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Value(usize),
    /// The parameter points to this many values.
    Pointer(usize, Count),
    Returned,
}

#[derive(Clone, Copy)]
pub(crate) enum Count {
    Fixed(usize),
    /// The parameter at this position is the count.
    Passed(usize, Integer),
    /// The parameter at this position points to the count.
    Behind(usize, Integer),
}

pub(crate) enum Change {
    Convert(Conversion),
    Ask(Query),
    Renumber(Renumbering),
    Split(Batches),
    Retry(OlderVersions),
}

/// Calls `function` with the values at the addresses `arguments`, and stores what it returns at `result`.
pub(crate) type Forward = unsafe fn(function: *mut c_void, arguments: &[*mut u8], result: *mut u8);

/// A generated C function that takes the place of a library's function.
pub(crate) struct Adapter {
    entry: Trampoline,
    forward: Forward,
    /// What a refused call returns.
    failure: Fill,
    library: AtomicPtr<Library>,
    plan: AtomicPtr<&'static [Argument]>,
}

/// A C function of ours, and the address that it calls in the end.
pub(crate) struct Trampoline {
    function: NonNull<c_void>,
    target: AtomicPtr<c_void>,
}

// SAFETY: `function` is the address of code.
unsafe impl Sync for Trampoline {}

impl Trampoline {
    pub const fn new(function: *const c_void) -> Self {
        let function = NonNull::new(function.cast_mut()).expect("a function's address is never null");
        Self { function, target: AtomicPtr::new(ptr::null_mut()) }
    }

    /// It is set before anything can call the trampoline.
    #[inline]
    pub fn target(&self) -> *mut c_void {
        self.target.load(Ordering::Acquire)
    }

    pub(super) fn wrap(&self, target: NonNull<c_void>) -> NonNull<c_void> {
        self.target.store(target.as_ptr(), Ordering::Release);
        self.function
    }
}

thread_local! {
    /// The adapter that refused this thread's latest adapted call, and the reason.
    static REFUSAL: Cell<Option<(&'static Adapter, &'static str)>> = const { Cell::new(None) };
}

/// Spares wrappers the thread-local look-up until an adapter first refuses a call.
pub(super) static ANY_REFUSAL: AtomicBool = AtomicBool::new(false);

/// Why the adapter at `address` refused the call that this thread has just made, if it did.
#[cold]
pub(super) fn refusal(address: *mut c_void) -> Option<LoadError> {
    let (adapter, reason) = REFUSAL.get().filter(|(adapter, _)| adapter.entry.function.as_ptr() == address)?;
    // SAFETY: `wrap` stored a static before the adapter was called.
    Some(unsafe { &*adapter.library.load(Ordering::Acquire) }.refused_argument(reason))
}

impl Adapter {
    pub const fn new(function: *const c_void, forward: Forward, failure: Fill) -> Self {
        let (library, plan) = (AtomicPtr::new(ptr::null_mut()), AtomicPtr::new(ptr::null_mut()));
        Self { entry: Trampoline::new(function), forward, failure, library, plan }
    }

    /// The address of a function that follows `plan`, and calls `target` in `library`.
    pub(super) fn wrap(
        &self,
        library: &'static Library,
        target: NonNull<c_void>,
        plan: &'static &'static [Argument],
    ) -> NonNull<c_void> {
        self.library.store(ptr::from_ref(library).cast_mut(), Ordering::Release);
        self.plan.store(ptr::from_ref(plan).cast_mut(), Ordering::Release);
        self.entry.wrap(target)
    }

    /// # Safety
    ///
    /// `arguments` and `result` are the addresses of the generated function's own variables, and its caller
    /// keeps to what the C function asks.
    pub unsafe fn call(&'static self, arguments: &[*mut u8], result: *mut u8) {
        // SAFETY: `wrap` stored a static before anything could call the adapter. The rest is the caller's promise.
        unsafe {
            let refusal = self.follow(*self.plan.load(Ordering::Acquire), arguments, result).err();
            if refusal.is_some() {
                self.failure.store(result);
                ANY_REFUSAL.store(true, Ordering::Relaxed);
            }
            REFUSAL.set(refusal.map(|reason| (self, reason)));
        }
    }

    /// Makes the first change of `plan` around the rest of the plan, whose end is the call itself.
    ///
    /// The generator puts the changes that can refuse before those that call the library several times.
    unsafe fn follow(&self, plan: &'static [Argument], arguments: &[*mut u8], result: *mut u8) -> Result<(), &'static str> {
        // SAFETY: the generator made the plan for this signature, and the caller keeps to what the C function asks.
        unsafe {
            let [Argument { place, change }, rest @ ..] = plan else {
                (self.forward)(self.entry.target(), arguments, result);
                return Ok(());
            };
            let (pointer, ours, count) = match *place {
                Place::Value(position) => (None, arguments[position], 1),
                Place::Returned => (None, result, 1),
                Place::Pointer(position, count) => {
                    let pointer = arguments[position].cast::<*mut u8>();
                    (Some(pointer), *pointer, if (*pointer).is_null() { 0 } else { count.read(arguments) })
                }
            };
            let call_on = |theirs: *mut u8| {
                let Some(pointer) = pointer else { return self.follow(rest, arguments, result) };
                let ours = pointer.replace(theirs);
                let outcome = self.follow(rest, arguments, result);
                pointer.write(ours);
                outcome
            };
            let status = result.cast::<i32>();
            let status_on = |theirs: *mut u8| {
                _ = call_on(theirs);
                status.read()
            };
            match change {
                _ if count == 0 => call_on(ours)?,
                Change::Convert(conversion) => {
                    let loan = conversion.lend(ours, count)?;
                    call_on(loan.theirs())?;
                }
                Change::Ask(query) => {
                    call_on(ours)?;
                    query.fill(&*self.library.load(Ordering::Acquire), ours, arguments, status.read());
                }
                Change::Renumber(ids) => status.write(ids.call(ours, count, &|theirs, count| {
                    if let Place::Pointer(_, Count::Passed(position, integer)) = *place {
                        integer.write(arguments[position], count as i64);
                    }
                    status_on(theirs)
                })),
                Change::Split(batches) => status.write(batches.call(ours, &status_on)),
                Change::Retry(versions) => status.write(versions.call(ours, &status_on)),
            }
            Ok(())
        }
    }
}

impl Count {
    /// A negative count is 0.
    unsafe fn read(self, arguments: &[*mut u8]) -> usize {
        // SAFETY: the generator made the plan for this signature, and a count that is not null is readable.
        let count = unsafe {
            match self {
                Self::Fixed(count) => return count,
                Self::Passed(position, integer) => integer.read(arguments[position]),
                Self::Behind(position, integer) => match *arguments[position].cast::<*mut u8>() {
                    count if count.is_null() => 0,
                    count => integer.read(count),
                },
            }
        };
        count.max(0) as usize
    }
}
