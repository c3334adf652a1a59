//! Random work on many streams and threads, on the fake driver with vector clocks. `CYBIND_TEST_SEED` picks other work.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, RwLock};
use std::{env, thread};

use cybind_gpu::{Buffer, Context, Graph, Image, Kernel, Module, Pinned, Result, Stream};
use fastrand::Rng;

use crate::driver;
use crate::vector_clocks::{count, host_uses, variable, with_vector_clocks};

const LEN: usize = 256;
const BUFFERS: usize = 6;

/// What all threads work on. The locks stand for Rust's borrows, so replays and globals go past them.
struct World {
    gpu: Context,
    module: Module,
    kernels: [Kernel; 2],
    streams: Vec<Mutex<Stream>>,
    buffers: Vec<RwLock<Buffer<u8>>>,
    pinned: RwLock<Pinned<u8>>,
    graphs: Vec<Mutex<Arc<Graph>>>,
}

/// Two ranges of one length. Short ones pile up until they are merged, and long ones replace each other.
fn ranges(random: &mut Rng) -> [Range<usize>; 2] {
    let longest = [2, 2, 20, LEN][random.usize(..4)];
    let len = random.usize(1..=longest);
    [(); 2].map(|()| random.usize(..=LEN - len)).map(|start| start..start + len)
}

/// A buffer to read, and a later one to write. So the first is only ever read, as weights are.
fn pair(random: &mut Rng) -> (usize, usize) {
    let to = random.usize(1..BUFFERS);
    (random.usize(..to), to)
}

impl World {
    fn new(gpu: &Context, module: &Module) -> Result<Self> {
        let stream = gpu.stream()?;
        Ok(Self {
            gpu: gpu.clone(),
            module: module.clone(),
            // Every launch from a module with a global uses that, which would hide other missing waits.
            kernels: [
                gpu.load(&Image::from_ptx(".version 7.0")?)?.kernel("copy")?,
                module.kernel("with_global")?,
            ],
            streams: [gpu.stream()?, gpu.stream()?, gpu.stream()?, gpu.per_thread_stream()?]
                .map(Mutex::new)
                .into(),
            buffers: (0..BUFFERS).map(|_| stream.zeros(LEN).map(RwLock::new)).collect::<Result<_>>()?,
            pinned: RwLock::new(gpu.pinned(LEN)?),
            graphs: (0..3).map(|_| Ok(Mutex::new(gpu.capture(|_| Ok(()))?.into()))).collect::<Result<_>>()?,
        })
    }

    fn kernel(&self, random: &mut Rng) -> &Kernel {
        &self.kernels[usize::from(random.usize(..4) == 0)]
    }

    fn capture(&self, random: &mut Rng) -> Result<Graph> {
        self.gpu.capture(|capture| {
            (0..random.usize(1..6)).try_for_each(|_| {
                let ((from, to), [here, there]) = (pair(random), ranges(random));
                let (from, mut to) = (self.buffers[from].read().unwrap(), self.buffers[to].write().unwrap());
                let (len, kernel) = (here.len(), self.kernel(random));
                let mut temporary = capture.uninit(len)?;
                capture.copy(from.slice(here)?, &mut temporary)?;
                unsafe { capture.launch(kernel).run((&temporary, to.slice_mut(there)?, len)) }
            })
        })
    }

    fn step(&self, random: &mut Rng) -> Result<()> {
        let slot = &self.streams[random.usize(..self.streams.len())];
        let stream = slot.lock().unwrap().clone();
        let ((from, to), [here, there]) = (pair(random), ranges(random));
        let (from, to, len) = (&self.buffers[from], &self.buffers[to], here.len());
        let graph = &self.graphs[random.usize(..self.graphs.len())];
        match random.usize(..200) {
            0..20 => stream.fill(to.write().unwrap().slice_mut(there)?, 1)?,
            20..40 => {
                stream.copy(from.read().unwrap().slice(here)?, to.write().unwrap().slice_mut(there)?)?
            }
            40..80 => {
                let (from, mut to) = (from.read().unwrap(), to.write().unwrap());
                let launch = stream.launch(self.kernel(random));
                unsafe { launch.run((from.slice(here)?, to.slice_mut(there)?, len))? }
            }
            80..140 => {
                let graph = graph.lock().unwrap().clone();
                stream.replay(&graph)?
            }
            140..150 => stream.upload_into(&[2; LEN][here], to.write().unwrap().slice_mut(there)?)?,
            150..158 => {
                let mut to = to.write().unwrap();
                let fill = |address| {
                    // Other threads' replays get a chance to come in between.
                    (0..3).for_each(|_| thread::yield_now());
                    unsafe { driver::memset_d8_async(address, 3, len, stream.as_raw()) }
                };
                stream.with_raw_mut(to.slice_mut(there)?, fill)??
            }
            158..164 => {
                let from = from.read().unwrap();
                stream.copy(from.slice(here)?, self.pinned.write().unwrap().slice_mut(there)?)?
            }
            164..170 => {
                let mut to = to.write().unwrap();
                stream.copy(self.pinned.read().unwrap().slice(here)?, to.slice_mut(there)?)?
            }
            170..176 => stream.fill(self.module.global::<u8>("table")?.slice_mut(len % 64..)?, 4)?,
            176..182 => {
                let global = self.module.global::<u8>("table")?;
                stream.copy(global.slice(..1)?, to.write().unwrap().slice_mut(..1)?)?
            }
            182..185 => *to.write().unwrap() = stream.zeros(LEN)?,
            185..188 => *to.write().unwrap() = stream.uninit(2 * LEN)?.split_to(LEN)?,
            188 => {
                let (mut pinned, from) = (self.pinned.write().unwrap(), self.gpu.pinned(len)?);
                let graph = self.gpu.capture(|capture| capture.copy(&from, pinned.slice_mut(there)?))?;
                stream.replay_with(&graph, (&from, &mut *pinned))?
            }
            189..192 => {
                let captured = self.capture(random)?;
                *graph.lock().unwrap() = captured.into();
            }
            192 => {
                *slot.lock().unwrap() =
                    if len % 4 == 1 { self.gpu.per_thread_stream()? } else { self.gpu.stream()? }
            }
            193 => *from.write().unwrap() = stream.upload(&[5; LEN])?,
            // The host seldom waits, because each wait orders all that came before it.
            194 => drop(stream.download(from.read().unwrap().slice(here)?)?),
            195 => host_uses(self.pinned.read().unwrap().host()?, false),
            196 => host_uses(self.pinned.write().unwrap().host_mut()?, true),
            197 if len % 8 == 0 => self.gpu.synchronize_own_streams()?,
            197 => stream.synchronize()?,
            _ => drop(stream.is_done()?),
        }
        Ok(())
    }
}

/// Gives the number of races.
fn work_at_random(gpu: &Context, module: &Module, threads: u64, steps: usize) -> Result<i32> {
    let seed = env::var("CYBIND_TEST_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap());
    let world = World::new(gpu, module)?;
    thread::scope(|scope| {
        for thread in 0..threads {
            let (world, mut random) = (&world, Rng::with_seed(seed * 100 + threads * 10 + thread));
            scope.spawn(move || (0..steps).for_each(|_| world.step(&mut random).unwrap()));
        }
    });
    drop(world);
    // Only the module's global is left.
    assert_eq!((count(c"fake_device_blocks"), count(c"fake_pinned_blocks")), (1, 0));
    Ok(count(c"fake_races"))
}

#[test]
fn every_two_conflicting_uses_are_ordered() {
    for (threads, steps) in [(1, 12_000), (8, 2_500)] {
        with_vector_clocks(|gpu, module| {
            assert_eq!(work_at_random(gpu, module, threads, steps)?, 0);
            Ok(())
        });
    }
}

#[test]
fn the_fake_driver_notices_a_wait_that_is_left_out() {
    with_vector_clocks(|gpu, module| {
        variable(c"fake_ignores_every_nth_wait").store(100, Ordering::SeqCst);
        assert!(work_at_random(gpu, module, 1, 4000)? > 0);
        Ok(())
    });
}

#[test]
fn weights_that_are_only_read_cost_no_events() {
    with_vector_clocks(|gpu, _| {
        let (loader, streams) = (gpu.stream()?, [gpu.stream()?, gpu.stream()?]);
        let mut weights: Vec<_> = (0..50).map(|_| loader.upload(&[1u8; 4])).collect::<Result<_>>()?;
        let [mut eager, mut captured] = [streams[0].zeros(4)?, streams[1].zeros(4)?];
        let graph = gpu.capture(|it| weights.iter().try_for_each(|weight| it.copy(weight, &mut captured)))?;
        let mut step =
            |weight: &Buffer<u8>| streams[0].copy(weight, &mut eager).and(streams[1].replay(&graph));
        (0..100).try_for_each(|_| step(&weights[7]))?;
        let before = count(c"fake_events_recorded");
        (0..100).try_for_each(|_| step(&weights[7]))?;
        assert_eq!(count(c"fake_events_recorded"), before);

        // A write still waits for those reads, and the next ones for the write.
        loader.fill(&mut weights[7], 2)?;
        step(&weights[7])?;
        assert_eq!(count(c"fake_races"), 0);
        Ok(())
    });
}
