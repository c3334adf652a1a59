//! Calls every safe method with extreme arguments. After a method that changes an object, it calls all that read it.

use std::any::Any;
use std::cell::Cell;
use std::io::Write;
use std::{panic, ptr};

use cybind_cuda::{Result, cublas, cublaslt, cudnn, cufft, curand, cusolver, cusparse, cusparselt, cutensor};
use test_support::wheels::in_venv;

use super::arguments::{Arguments, call_with_extremes};
use super::in_own_process;
use super::samples::{Sample, shared};

/// The lengths that slices get. cuDNN's arrays have room for 8 dimensions.
const LENGTHS: [usize; 6] = [4, 0, 1, 2, 9, 1000];
const SECONDS_FOR_A_CALL: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Makes,
    Reads,
    Changes,
}

pub struct Case {
    pub owner: &'static str,
    /// The C function.
    pub function: &'static str,
    pub effect: Effect,
    pub receiver: fn() -> Result<Box<dyn Any>>,
    /// Fails only if an argument cannot be made.
    pub call: fn(&mut dyn Any, &Arguments) -> Result<()>,
}

macro_rules! case {
    ($effect:ident, $owner:ty, $function:expr, |$receiver:ident, $arguments:ident| $call:expr) => {
        Case {
            owner: stringify!($owner),
            function: $function,
            effect: Effect::$effect,
            receiver: || Ok(Box::new(<$owner>::sample()?)),
            #[allow(unused_variables)]
            call: |receiver, $arguments| {
                let $receiver: &mut $owner = receiver.downcast_mut().unwrap();
                let _ = $call;
                Ok(())
            },
        }
    };
}

thread_local! {
    static LENGTH: Cell<usize> = const { Cell::new(0) };
    static HAS_LIST: Cell<bool> = const { Cell::new(false) };
}

/// All the slices of one call are equally long, because a wrapper refuses others.
pub fn list<T: Copy + Default>(arguments: &Arguments) -> Vec<T> {
    HAS_LIST.set(true);
    vec![arguments.next(); LENGTH.get()]
}

/// What a child process is doing. It is in memory that the parent shares, so that it outlasts a crash.
struct Progress {
    step: usize,
    details: [u8; 200],
}

/// Runs each step in a child process, and fails if any crashes or hangs. A new child goes on after such a step.
/// Call this before the process has used a GPU.
#[track_caller]
pub fn assert_none_crashes(names: &[String], step: impl Fn(usize, &dyn Fn(&dyn std::fmt::Debug))) {
    let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    let progress: *mut Progress =
        unsafe { libc::mmap(ptr::null_mut(), size_of::<Progress>(), access, sharing, -1, 0) }.cast();
    let note = |details: &dyn std::fmt::Debug| unsafe {
        let mut text = [b' '; 200];
        let _ = write!(&mut text[..], "{details:?}");
        (&raw mut (*progress).details).write_volatile(text);
        libc::alarm(SECONDS_FOR_A_CALL);
    };
    let (mut next, mut crashes) = (0, Vec::new());
    while next < names.len() {
        let child = unsafe { libc::fork() };
        if child == 0 {
            let finished = panic::catch_unwind(panic::AssertUnwindSafe(|| {
                for position in next..names.len() {
                    unsafe { (&raw mut (*progress).step).write_volatile(position) };
                    step(position, &note);
                }
                unsafe { (&raw mut (*progress).step).write_volatile(names.len()) };
            }));
            unsafe { libc::_exit(finished.is_err().into()) };
        }
        let mut status = 0;
        assert_eq!(unsafe { libc::waitpid(child, &mut status, 0) }, child);
        let Progress { step, details } = unsafe { progress.read_volatile() };
        if let Some(name) = names.get(step) {
            crashes.push(format!(
                "{name}: status {status:#x}, at {}",
                String::from_utf8_lossy(&details).trim_end()
            ));
            println!("{}", crashes.last().unwrap());
        }
        next = step + 1;
    }
    println!("{} steps were swept.", names.len());
    assert!(crashes.is_empty(), "these crashed or hung:\n{}", crashes.join("\n"));
}

/// Sweeps the cases that `is_wanted` picks. Those of a type of which this machine can make no value are named.
#[track_caller]
pub fn sweep(all: &[&[Case]], is_wanted: impl Fn(&Case) -> bool) {
    let cases = Vec::from_iter(all.iter().copied().flatten().filter(|case| is_wanted(case)));
    let names = Vec::from_iter(cases.iter().map(|case| format!("{} of {}", case.function, case.owner)));
    assert_none_crashes(&names, |position, note| {
        let case = cases[position];
        note(&"the making of the receiver");
        let Ok(mut receiver) = (case.receiver)().map(Some).map(Cell::new) else {
            return println!("{}: not swept, as there is no such object here", names[position]);
        };
        let readers = || cases.iter().filter(|it| it.owner == case.owner && it.effect == Effect::Reads);
        for length in LENGTHS {
            LENGTH.set(length);
            HAS_LIST.set(false);
            call_with_extremes(|arguments| {
                let mut object = receiver.take().unwrap();
                note(&(arguments, length));
                let _ = (case.call)(&mut *object, arguments);
                for reader in readers().filter(|_| case.effect == Effect::Changes) {
                    note(&(arguments, length, reader.function));
                    let _ = (reader.call)(&mut *object, &Arguments::all(4));
                }
                receiver.set(Some(object));
            });
            if !HAS_LIST.get() {
                break;
            }
        }
        note(&"the drop");
        *receiver.get_mut() = None;
    });
}

const CUBLAS: &[Case] = listed!(cublas, methods);
const CUBLASLT: &[Case] = listed!(cublaslt, methods);
const CUDNN: &[Case] = listed!(cudnn, methods);
const CUFFT: &[Case] = listed!(cufft, methods);
const CURAND: &[Case] = listed!(curand, methods);
const CUSOLVER: &[Case] = listed!(cusolver, methods);
const CUSPARSE: &[Case] = listed!(cusparse, methods);
const CUSPARSELT: &[Case] = listed!(cusparselt, methods);
const CUTENSOR: &[Case] = listed!(cutensor, methods);

/// The samples of these types are set, and a new descriptor is not.
const CUDNN_UNSET: &[Case] =
    &[case!(Makes, cudnn::TensorDescriptor, "the getters of new descriptors", |receiver, a| {
        let (tensor, filter) = (cudnn::TensorDescriptor::new()?, cudnn::FilterDescriptor::new()?);
        let (convolution, pooling) = (cudnn::ConvolutionDescriptor::new()?, cudnn::PoolingDescriptor::new()?);
        let _ = (tensor.size_in_bytes(), tensor.get_4d(), filter.size_in_bytes(), filter.get_4d());
        let _ = (convolution.get_2d(), pooling.get_2d());
        (
            tensor.get_nd(a.next()),
            filter.get_nd(a.next()),
            convolution.get_nd(a.next()),
            pooling.get_nd(a.next()),
        )
    })];

fn needs_a_gpu(case: &Case) -> bool {
    case.owner.ends_with("Handle")
        || case.owner.starts_with("cufft")
        || case.function == "curandCreateGenerator"
        || case.owner.ends_with("ilu02Info")
        || case.owner.ends_with("PruneInfo")
}

#[test]
#[ignore = "needs a whole toolkit's wheels, and cuDNN's"]
fn no_argument_crashes_a_method() {
    in_venv("cublaslt", "13.5", || sweep(&[CUBLASLT, CURAND, CUSOLVER, CUSPARSE], |case| !needs_a_gpu(case)));
    in_venv("cudnn", "9.29", || sweep(&[CUDNN, CUDNN_UNSET], |case| !needs_a_gpu(case)));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_method() {
    in_own_process(|| sweep(&[CUBLAS, CUBLASLT, CUDNN, CURAND, CUSOLVER, CUSPARSE], needs_a_gpu));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_method_of_a_transforms_plan() {
    in_own_process(|| sweep(&[CUFFT], needs_a_gpu));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_method_of_cusparselt() {
    in_own_process(|| sweep(&[CUSPARSELT], |_| true));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_no_argument_crashes_a_method_of_cutensor() {
    in_own_process(|| sweep(&[CUTENSOR], |_| true));
}
