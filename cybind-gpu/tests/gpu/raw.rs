//! Handles that are given, borrowed and adopted.

use std::ffi::CString;
use std::sync::{Arc, mpsc};
use std::{ptr, thread};

use cybind_gpu::{Buffer, Context, Event, Graph, Kernel, Managed, Module, Pinned, Result, Stream};

use crate::driver::{self, sys};
use crate::kernels::PTX;
use crate::{add, alone, delay, kernel, refused, second_context, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_borrowed_handle_keeps_its_owner_and_stays_alive() -> Result<()> {
    let (gpu, stream) = setup();
    let module = gpu.load(&cybind_gpu::Image::from_ptx(PTX)?)?;
    let (mut buffer, mut pinned, mut managed) = (stream.upload(&[0u32])?, gpu.pinned(1)?, gpu.managed(1)?);
    let (store, event) = (module.kernel("store")?, stream.record()?);
    let graph = gpu.capture(|capture| capture.fill(&mut buffer, 5))?;
    let owner = Arc::new(());
    unsafe {
        let gpu = Context::borrow_raw(gpu.as_raw(), owner.clone())?;
        let stream = Stream::borrow_raw(&gpu, stream.as_raw(), owner.clone())?;
        let module = Module::borrow_raw(&gpu, module.as_raw(), owner.clone());
        let store = Kernel::borrow_raw(&gpu, store.as_raw(), "store", owner.clone())?;
        let event = Event::borrow_raw(&gpu, event.as_raw(), owner.clone());
        let graph = Graph::borrow_raw(&gpu, graph.as_raw(), owner.clone());
        let buffer = Buffer::<u32>::borrow_raw(&gpu, buffer.as_raw(), 1, owner.clone())?;
        let mut pinned = Pinned::borrow_raw(&gpu, pinned.host_mut()?.as_mut_ptr(), 1, owner.clone())?;
        let mut managed =
            Managed::<u32>::borrow_raw(&gpu, managed.host_mut()?.as_mut_ptr(), 1, owner.clone())?;
        assert_eq!(Arc::strong_count(&owner), 10);

        event.synchronize()?;
        stream.replay(&graph)?;
        stream.copy(&buffer, &mut pinned)?;
        stream.launch(&store).run((&mut managed,))?;
        assert_eq!(module.kernel("store")?.as_raw(), store.as_raw());
    }
    assert_eq!(Arc::strong_count(&owner), 1);
    assert_eq!((pinned.host()?, managed.host()?), (&[5][..], &[4711][..]));

    event.synchronize()?;
    stream.replay(&graph)?;
    unsafe { stream.launch(&store).run((&mut buffer,))? };
    assert_eq!(stream.download(&buffer)?, [4711]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_an_adopted_handle_works_and_is_freed() {
    alone(|| unsafe {
        let (gpu, _) = setup();
        let stream = Stream::from_raw(&gpu, driver::stream_create(0)?)?;
        let module =
            Module::from_raw(&gpu, driver::module_load_data(CString::new(PTX).unwrap().as_ptr().cast())?);
        let event = Event::from_raw(&gpu, driver::event_create(0)?);
        let mut buffer = Buffer::<u32>::from_raw(&gpu, driver::mem_alloc(4)?, 1)?;
        let (host, unified) =
            (driver::mem_host_alloc(4, 0)?.cast::<u32>(), driver::mem_alloc_managed(4, 1)? as *mut u32);
        (*host, *unified) = (0, 0);
        let (mut pinned, mut managed) =
            (Pinned::from_raw(&gpu, host, 1)?, Managed::from_raw(&gpu, unified, 1)?);

        driver::stream_begin_capture(stream.as_raw(), sys::CU_STREAM_CAPTURE_MODE_RELAXED)?;
        driver::memset_d32_async(buffer.as_raw(), 6, 1, stream.as_raw())?;
        let template = driver::stream_end_capture(stream.as_raw())?;
        let graph = Graph::from_raw(&gpu, driver::graph_instantiate(template, 0)?);
        driver::graph_destroy(template)?;

        stream.replay(&graph)?;
        stream.copy(&buffer, &mut pinned)?;
        stream.launch(&module.kernel("store")?).run((&mut buffer,))?;
        stream.copy(&buffer, &mut managed)?;
        driver::event_record(event.as_raw(), stream.as_raw())?;
        event.synchronize()?;
        assert!(stream.is_done()?);
        assert_eq!((pinned.host()?, managed.host()?), (&[6][..], &[4711][..]));

        let addresses = [buffer.as_raw(), pinned.as_raw(), managed.as_raw()];
        let are_allocated = || addresses.map(|address| driver::mem_get_address_range(address).is_ok());
        assert_eq!(are_allocated(), [true; 3]);
        drop((buffer, pinned, managed));
        assert_eq!(are_allocated(), [false; 3]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_handles_that_are_plainly_wrong_are_refused() -> Result<()> {
    let (gpu, stream) = setup();
    unsafe {
        refused(Context::borrow_raw(ptr::null_mut(), ()), &["null"]);
        refused(Buffer::<u32>::from_raw(&gpu, 0, 1), &["null"]);
        refused(Buffer::<u32>::from_raw(&gpu, 4097, 1), &["not aligned"]);
        refused(Stream::from_raw(&gpu, sys::CU_STREAM_PER_THREAD), &["each thread"]);
        refused(Stream::borrow_raw(&second_context(), stream.as_raw(), ()), &["another context"]);
        let default = Stream::borrow_raw(&gpu, ptr::null_mut(), ())?;
        assert_eq!(default.download(&stream.upload(&[1u8])?)?, [1]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_raw_work_is_ordered_like_any_other() -> Result<()> {
    let (gpu, first) = setup();
    let (second, slow_add) = (gpu.stream()?, kernel(&gpu, "slow_add"));
    let (mut from, mut to) = (first.zeros::<u32>(1)?, gpu.pinned::<u32>(1)?);
    add(&first, &slow_add, &mut from, 3)?;
    let copy = |to, from| {
        delay(&second, &slow_add);
        unsafe { driver::memcpy_async(to, from, 4, second.as_raw()) }
    };
    second.with_raw(&from, |from| second.with_raw_mut(&mut to, |to| copy(to, from)))???;
    first.fill(&mut from, 0)?;
    assert_eq!(to.host()?, [3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_borrowed_buffers_owner_is_dropped_after_its_work() -> Result<()> {
    struct Owner(Event, mpsc::Sender<bool>);
    impl Drop for Owner {
        fn drop(&mut self) {
            self.1.send(self.0.is_done().unwrap()).unwrap();
        }
    }
    let (gpu, stream) = setup();
    let (slow_add, lent, (sender, was_done)) =
        (kernel(&gpu, "slow_add"), stream.zeros::<u32>(1)?, mpsc::channel());
    (0..5).for_each(|_| delay(&stream, &slow_add));
    let mut borrowed =
        unsafe { Buffer::borrow_raw(&gpu, lent.as_raw(), 1, Owner(stream.record()?, sender))? };
    add(&stream, &slow_add, &mut borrowed, 3)?;
    drop(borrowed);
    assert!(was_done.recv().unwrap());
    assert_eq!(stream.download(&lent)?, [3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_per_thread_stream_is_one_queue_and_the_calling_threads_own() -> Result<()> {
    let (gpu, other) = setup();
    let (stream, slow_add) = (gpu.per_thread_stream()?, kernel(&gpu, "slow_add"));
    let mut data = stream.upload(&[1u32])?;
    // Another library's work in this thread's default stream comes after ours, and before our next.
    add(&stream, &slow_add, &mut data, 10)?;
    let mut seen = stream.zeros::<u32>(1)?;
    unsafe { driver::memcpy_async(seen.as_raw(), data.as_raw(), 4, sys::CU_STREAM_PER_THREAD)? };
    add(&stream, &slow_add, &mut seen, 100)?;
    assert_eq!(other.download(&seen)?, [111]);

    for _ in 0..3 {
        thread::scope(|scope| scope.spawn(|| add(&stream, &slow_add, &mut data, 1000)).join().unwrap())?;
    }
    let end = thread::scope(|scope| scope.spawn(|| stream.record()).join().unwrap())?;
    stream.synchronize()?;
    assert!(end.is_done()? && stream.is_done()?);
    assert_eq!(other.download(&data)?, [3011]);

    let borrowed = unsafe { Stream::borrow_raw(&gpu, sys::CU_STREAM_PER_THREAD, ())? };
    add(&borrowed, &slow_add, &mut data, 1)?;
    pollster::block_on(borrowed.completion()?)?;
    thread::spawn(move || drop((seen, borrowed))).join().unwrap();
    assert_eq!(stream.download(&data)?, [3012]);
    Ok(())
}
