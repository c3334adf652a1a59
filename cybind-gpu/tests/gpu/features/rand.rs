//! The GPU's numbers against those of cuRAND's generator for the CPU.

use std::sync::Arc;

use cybind_gpu::cybind_cuda::curand::{self, sys};
use cybind_gpu::rand::{Algorithm, Element, Generator};
use cybind_gpu::{ErrorKind, Stream};
use test_support::child;

use super::{
    Delay, assert_capture_survives, assert_refused, crash, foreign_stream, is_send_and_sync, stream,
};

const SEED: u64 = 0x1234_5678_9abc_def0;
const ALGORITHMS: [(Algorithm, sys::curandRngType_t); 3] = [
    (Algorithm::Philox, sys::CURAND_RNG_PSEUDO_PHILOX4_32_10),
    (Algorithm::Xorwow, sys::CURAND_RNG_PSEUDO_XORWOW),
    (Algorithm::Mrg32k3a, sys::CURAND_RNG_PSEUDO_MRG32K3A),
];

fn on_cpu<T: Element>(
    kind: sys::curandRngType_t,
    len: usize,
    generate: impl Fn(sys::curandGenerator_t, *mut T, usize) -> curand::Result<()>,
) -> Vec<T> {
    let (generator, mut numbers) = (curand::create_generator_host(kind).unwrap(), vec![T::zeroed(); len]);
    unsafe { curand::set_pseudo_random_generator_seed(generator, SEED) }.unwrap();
    generate(generator, numbers.as_mut_ptr(), len).unwrap();
    unsafe { curand::destroy_generator(generator) }.unwrap();
    numbers
}

fn uniform_on_cpu(kind: sys::curandRngType_t, len: usize) -> Vec<f32> {
    on_cpu(kind, len, |generator, to, len| unsafe { curand::generate_uniform(generator, to, len) })
}

#[track_caller]
fn assert_close<T: Element>(found: &[T], expected: &[T], case: &str) {
    assert_eq!(found.len(), expected.len());
    for (at, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        assert!((found - expected).abs() < 1e-3, "{case}, at {at}: {found}, not {expected}");
    }
}

/// Fills slices of odd and even starts and lengths. What lies around them must stay zero.
fn check_fills<T: Element>(
    stream: &Stream,
    fill: impl Fn(&mut Generator, cybind_gpu::SliceMut<'_, T>) -> cybind_gpu::Result<()>,
    generate: impl Fn(sys::curandGenerator_t, *mut T, usize) -> curand::Result<()>,
) {
    for (algorithm, kind) in ALGORITHMS {
        let sequence = on_cpu(kind, 1002, &generate);
        for (start, len) in [(0, 1000), (0, 1001), (1, 1000), (2, 1001), (0, 1), (3, 0)] {
            let mut buffer = stream.zeros::<T>(1010).unwrap();
            let mut generator = Generator::with_algorithm(stream, SEED, algorithm).unwrap();
            fill(&mut generator, buffer.slice_mut(start..start + len).unwrap()).unwrap();
            let mut expected = vec![T::zeroed(); 1010];
            expected[start..start + len].copy_from_slice(&sequence[..len]);
            let case = format!("{algorithm:?}, {len} of {} from {start}", std::any::type_name::<T>());
            assert_close(&stream.download(&buffer).unwrap(), &expected, &case);
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_uniform_fills_match_the_cpu() {
    check_fills(
        &stream(),
        |it, to| it.fill_uniform(to),
        |it, to, len| unsafe { curand::generate_uniform(it, to, len) },
    );
    check_fills(
        &stream(),
        |it, to| it.fill_uniform(to),
        |it, to, len| unsafe { curand::generate_uniform_double(it, to, len) },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_normal_fills_match_the_cpu() {
    check_fills(
        &stream(),
        |it, to| it.fill_normal(to, 10.0, 2.0),
        |it, to, len| unsafe { curand::generate_normal(it, to, len, 10.0, 2.0) },
    );
    check_fills(
        &stream(),
        |it, to| it.fill_normal(to, 10.0, 2.0),
        |it, to, len| unsafe { curand::generate_normal_double(it, to, len, 10.0, 2.0) },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_long_unaligned_fill_has_the_right_moments_and_waits_its_turn() {
    const LEN: usize = 9_000_001;
    let (stream, other, delay) = (stream(), stream(), Delay::new());
    let mut buffer = other.zeros::<f32>(LEN + 1).unwrap();
    let mut generator = Generator::new(&stream, SEED).unwrap();
    delay.hold(&other);
    other.fill(&mut buffer, -1000.0).unwrap();
    generator.fill_normal(buffer.slice_mut(1..).unwrap(), 3.0, 0.5).unwrap();
    std::mem::forget(generator);
    let found = other.download(&buffer).unwrap();
    let moment =
        |power| found[1..].iter().map(|&it| (f64::from(it) - 3.0).powi(power)).sum::<f64>() / LEN as f64;
    assert!(found[0] == -1000.0 && moment(1).abs() < 1e-3 && (moment(2) - 0.25).abs() < 1e-3);
    assert_ne!(found[1..9], found[1 + (1 << 22)..][..8]);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bad_fills_are_refused() {
    let stream = stream();
    let (mut generator, mut buffer) = (Generator::new(&stream, 0).unwrap(), stream.zeros::<f32>(2).unwrap());
    for (mean, deviation) in [(0.0, -1.0), (0.0, f32::NAN), (f32::INFINITY, 1.0)] {
        assert_refused(generator.fill_normal(&mut buffer, mean, deviation), "no normal distribution");
    }
    let mut foreign = foreign_stream().zeros::<f32>(4).unwrap();
    assert_refused(generator.fill_uniform(foreign.slice_mut(1..).unwrap()), "another context");
    generator.fill_uniform(&mut stream.zeros::<f64>(0).unwrap()).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_generators_are_adopted_and_borrowed() {
    // The raw calls wait for the whole GPU, which would end the captures of other tests.
    crate::alone(|| {
        is_send_and_sync::<Generator>();
        let (stream, owner, kind) = (stream(), Arc::new(()), sys::CURAND_RNG_PSEUDO_XORWOW);
        let raw = curand::create_generator(kind).unwrap();
        unsafe { curand::set_pseudo_random_generator_seed(raw, SEED) }.unwrap();
        let mut buffer = stream.zeros::<f32>(64).unwrap();
        let mut borrowed = unsafe { Generator::borrow_raw(&stream, raw, owner.clone()) }.unwrap();
        borrowed.fill_uniform(buffer.slice_mut(..32).unwrap()).unwrap();
        assert_eq!((borrowed.as_raw(), Arc::strong_count(&owner)), (raw, 2));
        drop(borrowed);
        assert_eq!(Arc::strong_count(&owner), 1);
        unsafe { Generator::from_raw(&stream, raw) }
            .unwrap()
            .fill_uniform(buffer.slice_mut(32..).unwrap())
            .unwrap();
        assert_close(&stream.download(&buffer).unwrap(), &uniform_on_cpu(kind, 64), "one sequence");
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_fill_after_a_fault_is_an_error() {
    crate::share_the_gpu();
    child::run(
        "with a fault",
        |_, _| (),
        |_| {
            let stream = stream();
            let (mut generator, mut buffer) =
                (Generator::new(&stream, 0).unwrap(), stream.zeros::<f32>(2).unwrap());
            generator.fill_uniform(&mut buffer).unwrap();
            crash(&stream);
            let error = generator.fill_uniform(&mut buffer).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_capture_survives_generators() {
    let own = stream();
    let generators =
        ALGORITHMS.map(|(algorithm, _)| Generator::with_algorithm(&own, SEED, algorithm).unwrap());
    assert_capture_survives(|stream| {
        assert!(Generator::new(&stream, SEED).unwrap_err().to_string().contains("during a capture"));
        for mut generator in generators {
            generator.fill_normal(&mut own.zeros::<f32>(3).unwrap(), 0.0, 1.0).unwrap();
            generator.fill_uniform(&mut own.zeros::<f64>(5001).unwrap()).unwrap();
            generator.fill_normal(&mut own.zeros::<f64>(3).unwrap(), 0.0, 1.0).unwrap();
        }
        drop(own);
    });
}

#[test]
#[ignore = "needs a GPU with 24 GB"]
fn gpu_fills_near_and_past_32_bits_write_every_element() {
    crate::turns::own_the_gpu();
    const COUNT_ZEROS: &str = r#"extern "C" __global__ void count(const float *x, size_t len, unsigned long long *zeros) {
        unsigned long long own = 0;
        for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x) own += x[i] == 0;
        atomicAdd(zeros, own);
    }"#;
    crate::alone(|| {
        let stream = stream();
        let count = stream.context().compile(COUNT_ZEROS)?.kernel("count")?;
        let mut unwritten = Vec::new();
        for (algorithm, _) in ALGORITHMS {
            for (len, is_normal) in [(5_000_000_002, false), ((1 << 32) - 2, false), (5_000_000_003, true)] {
                let (mut numbers, mut zeros) = (stream.zeros::<f32>(len)?, stream.zeros::<u64>(1)?);
                let mut generator = Generator::with_algorithm(&stream, SEED, algorithm)?;
                match is_normal {
                    true => generator.fill_normal(&mut numbers, 100.0, 1.0)?,
                    false => generator.fill_uniform(&mut numbers)?,
                }
                unsafe { stream.launch(&count).grid(1024).block(256).run((&numbers, len, &mut zeros))? };
                unwritten.extend(stream.download(&zeros)?);
                // A later piece goes on with the sequence, and does not start it again.
                assert_ne!(
                    stream.download(numbers.slice(..8)?)?,
                    stream.download(numbers.slice(1 << 30..)?.slice(..8)?)?
                );
            }
        }
        assert_eq!(unwritten, [0; 9]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_serves_a_generator() {
    crate::turns::own_the_gpu();
    crate::alone(|| {
        let stream = stream();
        let mut numbers = stream.zeros::<f32>(64)?;
        for (algorithm, kind) in ALGORITHMS {
            drop(crate::reclaim::fill_the_gpu(&stream)?);
            Generator::with_algorithm(&stream, SEED, algorithm)?.fill_uniform(&mut numbers)?;
            assert_close(&stream.download(&numbers)?, &uniform_on_cpu(kind, 64), "after reclaiming");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_random_fills_wait_for_nothing_and_generators_wait() {
    crate::alone(|| {
        crate::waits::Row::check(|row| {
            let (mut generator, mut numbers) =
                (Generator::new(&row.busy, SEED)?, row.idle.zeros::<f32>(1001)?);
            // The first fill of a kind loads its kernel.
            generator.fill_normal(&mut numbers, 0.0, 1.0)?;
            row.goes_on("a fill", || generator.fill_normal(&mut numbers, 0.0, 1.0))?;
            row.waits("making a generator", || Generator::new(&row.idle, SEED))?;
            row.waits("dropping a generator", || crate::waits::dropping(generator))
        })
    });
}
