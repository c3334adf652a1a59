//! Calls that meet a running kernel.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use cudarc::driver::{DevicePtr, PushKernelArg};
use cybind_gpu::{Buffer, Context};

use crate::rivals::{ONE_THREAD, Rivals};
use crate::{Outcome, compare, compare_timed, size, time};

pub fn run(gpu: &Context) -> Outcome {
    let rivals = Rivals::new(gpu)?;
    [64, 4 << 10, 64 << 10, 1 << 20, 4 << 20].into_iter().try_for_each(|bytes| upload(&rivals, bytes))?;
    let pauses = [0, 100, 1000, 10_000].map(Duration::from_micros);
    pauses.into_iter().try_for_each(|pause| borrow(&rivals, pause))?;
    pauses.into_iter().try_for_each(|pause| completion(&rivals, pause))
}

fn upload(Rivals { ours, theirs, pause, .. }: &Rivals, bytes: usize) -> Outcome {
    let host = vec![1u8; bytes];
    let (mut buffer, mut their_buffer) = (ours.zeros(bytes)?, theirs.alloc_zeros(bytes)?);
    let behind_a_kernel = |upload: &mut dyn FnMut() -> Outcome| {
        // SAFETY: the kernel touches no memory.
        unsafe { ours.launch(pause).run((0u64, 50_000_000u64))? };
        let time = time(upload)?;
        Ok(ours.synchronize().map(|()| time)?)
    };
    let mut own = || behind_a_kernel(&mut || Ok(ours.upload_into(&host, &mut buffer)?));
    let mut cudarc = || behind_a_kernel(&mut || Ok(theirs.memcpy_htod(&host, &mut their_buffer)?));
    let title = format!("An upload of {} behind a 50 ms kernel returns after", size(bytes));
    compare_timed(&title, 5, &mut [("ours", &mut own), ("cudarc", &mut cudarc)])
}

fn borrow(Rivals { ours, theirs, pause, their_pause }: &Rivals, length: Duration) -> Outcome {
    let (gpu, nanoseconds) = (ours.context(), length.as_nanos() as u64);
    let (own_stream, lent) = (gpu.stream()?, Arc::new(theirs.alloc_zeros::<u8>(64)?));
    let address = lent.device_ptr(theirs).0;
    let then_wait = |time: Duration| Ok(ours.synchronize().and(own_stream.synchronize()).map(|()| time)?);
    // SAFETY: `lent` outlives all work, and the kernel touches no memory.
    let mut in_their_stream = || unsafe {
        then_wait(time(|| {
            ours.launch(pause).run((&Buffer::<u8>::borrow_raw(gpu, address, 64, ())?, nanoseconds))
        })?)
    };
    let mut with_an_owner = || unsafe {
        let borrow = || Buffer::<u8>::borrow_raw(gpu, address, 64, lent.clone());
        then_wait(time(|| own_stream.launch(pause).run((&borrow()?, nanoseconds)))?)
    };
    let mut cudarc = || unsafe {
        then_wait(time(|| {
            theirs.launch_builder(their_pause).arg(&*lent).arg(&nanoseconds).launch(ONE_THREAD)
        })?)
    };
    let title = format!("A launch of {length:?} on a borrowed cudarc buffer, and dropping the borrow");
    let all = &mut [
        ("ours", &mut in_their_stream as _),
        ("with an owner", &mut with_an_owner as _),
        ("cudarc", &mut cudarc as _),
    ];
    compare_timed(&title, 21, all)
}

fn completion(Rivals { ours, theirs, pause, their_pause }: &Rivals, length: Duration) -> Outcome {
    let nanoseconds = length.as_nanos() as u64;
    let mut awaited = || -> Outcome {
        // SAFETY: the kernel touches no memory.
        unsafe { ours.launch(pause).run((0u64, nanoseconds))? };
        Ok(pollster::block_on(ours.completion()?)?)
    };
    let mut cudarc = || -> Outcome {
        // SAFETY: as above.
        unsafe { theirs.launch_builder(their_pause).arg(&0u64).arg(&nanoseconds).launch(ONE_THREAD)? };
        Ok(theirs.synchronize()?)
    };
    let title = format!("A launch of {length:?}, and awaiting its completion");
    let rounds = if length.is_zero() { 1000 } else { 31 };
    // A future has to wake its executor's thread. This shows what that alone costs, after a wait that never sleeps.
    let ((ask, asked), (answer, answered)) = (mpsc::channel::<()>(), mpsc::channel());
    let stream = ours.clone();
    thread::spawn(move || asked.iter().try_for_each(|()| answer.send(stream.synchronize())));
    let mut handed_over = || -> Outcome {
        // SAFETY: as above.
        unsafe { ours.launch(pause).run((0u64, nanoseconds))? };
        ask.send(())?;
        Ok(answered.recv()??)
    };
    let all = &mut [
        ("ours", &mut awaited as _),
        ("cudarc, blocking", &mut cudarc as _),
        ("another thread", &mut handed_over as _),
    ];
    compare(&title, rounds, 1, all)
}
