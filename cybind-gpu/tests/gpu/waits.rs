//! The table "What waits" of docs/gpu.md, with a test for each row. Those of the features are beside their tests.

use std::cell::RefCell;

use cybind_gpu::bytemuck::Pod;
use cybind_gpu::{Buffer, Context, Image, Result, SliceMut, Stream};

use crate::gate::Gate;
use crate::kernels::PTX;
use crate::{add, alone, driver, kernel, setup};

/// Checks calls against a stream that is held up, and collects those that do not behave as the table says.
pub struct Row {
    pub gpu: Context,
    pub busy: Stream,
    pub idle: Stream,
    gate: Gate,
    wrong: RefCell<Vec<String>>,
}

impl Row {
    pub fn check(body: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let (gpu, busy) = setup();
        let row = Self { idle: gpu.stream()?, gate: Gate::new(&gpu)?, gpu, busy, wrong: RefCell::default() };
        body(&row)?;
        assert_eq!(row.wrong.take(), [""; 0]);
        Ok(())
    }

    pub fn waits<R>(&self, what: &str, call: impl FnOnce() -> Result<R>) -> Result<()> {
        if !self.gate.is_awaited_by(&self.busy, call)? {
            self.wrong.borrow_mut().push(format!("{what} does not wait"));
        }
        Ok(())
    }

    pub fn goes_on<R>(&self, what: &str, call: impl FnOnce() -> Result<R>) -> Result<()> {
        if self.gate.is_awaited_by(&self.busy, call)? {
            self.wrong.borrow_mut().push(format!("{what} waits"));
        }
        Ok(())
    }
}

/// Drops `value`, as a call for a [`Row`].
pub fn dropping<T>(value: T) -> Result<()> {
    drop(value);
    Ok(())
}

fn fill_goes_on<T: Pod + PartialEq>(
    row: &Row,
    kind: &str,
    to: &mut SliceMut<'_, u8>,
    value: T,
) -> Result<()> {
    let mut to = to.slice_mut(..)?.cast::<T>()?;
    row.goes_on(&format!("a fill of {kind} memory with {} bytes", size_of::<T>()), || {
        row.busy.fill(&mut to, value)
    })?;
    assert!(row.idle.download(to)?.iter().all(|found| *found == value));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_copies_and_fills_of_any_memory_wait_for_nothing() {
    alone(|| {
        Row::check(|row| {
            for len in [24, 3 << 20] {
                let memory = || {
                    Ok::<_, cybind_gpu::Error>((
                        row.busy.zeros(len)?,
                        row.gpu.pinned(len)?,
                        row.gpu.managed(len)?,
                    ))
                };
                let (mut from, mut to) = (memory()?, memory()?);
                let sources: [SliceMut<u8>; 3] =
                    [(&mut from.0).into(), (&mut from.1).into(), (&mut from.2).into()];
                let mut targets: [SliceMut<u8>; 3] =
                    [(&mut to.0).into(), (&mut to.1).into(), (&mut to.2).into()];
                let kinds = ["device", "pinned", "managed"];
                for (index, (mut source, kind)) in sources.into_iter().zip(kinds).enumerate() {
                    fill_goes_on(row, kind, &mut source, 7u8)?;
                    fill_goes_on(row, kind, &mut source, 0x0102u16)?;
                    fill_goes_on(row, kind, &mut source, 1.5f32)?;
                    fill_goes_on(row, kind, &mut source, 0x0102_0304_0506_0708u64)?;
                    fill_goes_on(row, kind, &mut source, [index as u8, 8, 9])?;
                    for (target, other) in targets.iter_mut().zip(kinds) {
                        let what = format!("a copy of {len} bytes from {kind} to {other} memory");
                        row.goes_on(&what, || row.busy.copy(&source, &mut *target))?;
                        assert!(row.idle.download(target)? == [index as u8, 8, 9].repeat(len / 3), "{what}");
                    }
                }
            }
            Ok(())
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_launches_replays_and_new_buffers_wait_for_nothing() {
    alone(|| {
        Row::check(|row| {
            let Row { gpu, busy, idle, .. } = row;
            row.goes_on("the first buffer", || busy.zeros::<u8>(1))?;
            row.goes_on("a buffer that grows the pool", || busy.zeros::<u8>(1 << 30))?;
            let (quick_add, mut data) = (kernel(gpu, "add"), idle.zeros::<u32>(4)?);
            row.goes_on("a launch", || add(busy, &quick_add, &mut data, 1))?;
            row.goes_on("a capture and its replay", || {
                busy.replay(&gpu.capture(|it| it.fill(&mut data, 5))?)
            })?;
            row.goes_on("a launch that is ordered after the busy stream", || {
                add(busy, &quick_add, &mut data, 1)?;
                add(idle, &quick_add, &mut data, 1)
            })?;
            assert_eq!(idle.download(&data)?, [7; 4]);
            Ok(())
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_downloads_and_large_uploads_wait_for_their_own_stream() {
    alone(|| {
        Row::check(|row| {
            let mut data = row.idle.upload(&[1u8; 4])?;
            row.goes_on("a small upload", || row.busy.upload(&[1u8]))?;
            for (bytes, count) in [(64 << 10, 8), (256 << 10, 4), (1 << 20, 4)] {
                let (mut host, mut uploaded) = (vec![2u8; bytes], row.idle.zeros(bytes)?);
                row.goes_on(&format!("{count} uploads of {bytes} bytes"), || {
                    (0..count)
                        .try_for_each(|_| row.busy.upload_into(&host, &mut uploaded))
                        .map(|()| host.fill(3))
                })?;
                assert!(row.idle.download(&uploaded)? == vec![2; bytes]);
            }
            let host = vec![1u8; 1 << 20];
            row.waits("a fifth upload of 1 MiB", || {
                (0..5).try_for_each(|_| row.busy.upload(&host).map(drop))
            })?;
            row.goes_on("another stream's large transfers beside one", || {
                row.busy.upload(&host).and(row.idle.download(&row.idle.upload(&host.repeat(3))?))
            })?;
            row.waits("a large upload", || row.busy.upload(&vec![1u8; 8 << 20]))?;
            let pinned = row.gpu.pinned(4)?;
            row.goes_on("an upload of page-locked memory", || {
                row.busy.upload_into(pinned.host()?, &mut data)
            })?;
            row.waits("download", || row.busy.download(&data))?;
            row.waits("download_into", || row.busy.download_into(&data, &mut [0; 4]))?;
            row.goes_on("another stream's transfers", || row.idle.download(&row.idle.upload(&[1u8])?))
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_host_waits_only_for_the_work_on_its_memory() {
    alone(|| {
        Row::check(|row| {
            let (mut pinned, mut managed) = (row.gpu.pinned::<u8>(4)?, row.gpu.managed::<u8>(4)?);
            let mut buffer = row.idle.zeros(4)?;
            row.waits("host after a write", || {
                row.busy.fill(&mut pinned, 1).and_then(|()| pinned.host().map(drop))
            })?;
            row.waits("host_mut after a read", || {
                row.busy.copy(&managed, &mut buffer).and_then(|()| managed.host_mut().map(drop))
            })?;
            row.goes_on("host after a read", || {
                row.busy.copy(&pinned, &mut buffer).and_then(|()| pinned.host().map(drop))
            })?;
            row.goes_on("idle memory", || pinned.host_mut().map(drop).and(managed.host_mut().map(drop)))
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_dropping_buffers_streams_events_and_graphs_waits_for_nothing() {
    alone(|| {
        Row::check(|row| {
            let Row { gpu, busy, .. } = row;
            let (mut buffer, mut captured, stream) =
                (busy.zeros::<u8>(4)?, busy.zeros::<u8>(4)?, gpu.stream()?);
            let graph = gpu.capture(|capture| capture.fill(&mut captured, 1))?;
            row.goes_on("a buffer", || busy.fill(&mut buffer, 1).and(dropping(buffer)))?;
            row.goes_on("a stream and an event", || stream.wait(&busy.record()?).and(dropping(stream)))?;
            row.goes_on("a graph", || busy.replay(&graph).and(dropping((captured, graph))))?;
            let (weights, mut copies) = (busy.upload(&[1u8])?, busy.zeros::<u8>(2)?.into_chunks(1)?);
            busy.synchronize()?;
            row.goes_on("a buffer that two streams read, and then one of those streams", || {
                busy.copy(&weights, &mut copies[0]).and(row.idle.copy(&weights, &mut copies[1]))?;
                dropping(weights).and(row.idle.synchronize())
            })?;
            let module = gpu.compile("__device__ int number;")?;
            row.goes_on("a global", || busy.fill(&mut module.global("number")?, 1i32))
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_dropping_borrowed_memory_waits_only_if_nothing_else_keeps_it_valid() {
    alone(|| {
        Row::check(|row| {
            let owner = row.idle.upload(&[0u8; 4])?;
            let borrow = || unsafe { Buffer::<u8>::borrow_raw(&row.gpu, owner.as_raw(), 4, ()) };
            row.waits("a borrowed buffer in use", || row.busy.fill(&mut borrow()?, 1))?;
            let lent_stream = unsafe { Stream::borrow_raw(&row.gpu, row.busy.as_raw(), ())? };
            row.goes_on("a borrowed buffer in a borrowed stream", || lent_stream.fill(&mut borrow()?, 1))?;
            let kept = row.idle.upload(&[0u8; 4])?;
            let mut with_an_owner = unsafe { Buffer::<u8>::borrow_raw(&row.gpu, kept.as_raw(), 4, kept)? };
            row.goes_on("a borrowed buffer with an owner", || {
                row.busy.fill(&mut with_an_owner, 1).and(dropping(with_an_owner))
            })?;
            row.goes_on("an idle borrowed buffer", || row.idle.fill(&mut borrow()?, 1))
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_dropping_host_memory_modules_and_contexts_waits_for_the_gpu() {
    alone(|| {
        Row::check(|row| {
            let gpu = &row.gpu;
            let (pinned, managed) = (gpu.pinned::<u8>(4)?, gpu.managed::<u8>(4)?);
            let adopted = unsafe { Buffer::<u8>::from_raw(gpu, driver::mem_alloc(4)?, 4)? };
            let module = gpu.load(&Image::from_ptx(PTX)?)?;
            row.waits("pinned memory", || dropping(pinned))?;
            row.waits("managed memory", || dropping(managed))?;
            row.waits("an adopted buffer", || dropping(adopted))?;
            row.waits("a module", || dropping(module))?;
            row.waits("a context", || {
                let borrowed = unsafe { Context::borrow_raw(gpu.as_raw(), ())? };
                borrowed.stream()?.wait(&row.busy.record()?)
            })?;
            row.waits("synchronize_own_streams", || gpu.synchronize_own_streams())?;
            row.waits("trim", || gpu.trim())?;
            row.waits("synchronize", || gpu.synchronize())
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_loading_a_module_waits_and_making_other_things_does_not() {
    alone(|| {
        Row::check(|row| {
            let gpu = &row.gpu;
            row.goes_on("pinned", || gpu.pinned::<u8>(4 << 20))?;
            row.goes_on("managed", || gpu.managed::<u8>(4 << 20))?;
            row.goes_on("stream", || gpu.stream())?;
            row.waits("load", || gpu.load(&Image::from_ptx(PTX)?))?;
            let module = gpu.load(&Image::from_ptx(PTX)?)?;
            row.goes_on("kernel", || module.kernel("store"))
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_call_that_runs_out_of_memory_waits_for_the_streams() {
    alone(|| {
        Row::check(|row| {
            let too_much = 2 * row.gpu.memory()?.total;
            row.waits("too large a buffer", || Ok(row.idle.zeros::<u8>(too_much).unwrap_err()))
        })
    });
}
