//! Transforms against their definition.

use std::f64::consts::TAU;
use std::sync::Arc;

use cybind_gpu::cybind_cuda::cufft::{self, sys};
use cybind_gpu::fft::{Plan, Real};
use cybind_gpu::num_complex::{Complex, Complex32, Complex64};
use cybind_gpu::{Buffer, ErrorKind, Stream};
use test_support::child;

use super::{
    Delay, KERNELS, assert_capture_survives, assert_refused, crash, foreign_stream, is_send_and_sync, stream,
};

const CASES: [(&[usize], usize); 7] =
    [(&[60], 1), (&[131], 3), (&[1], 2), (&[6, 5], 2), (&[4, 1], 1), (&[3, 4, 8], 2), (&[1, 1, 1], 1)];

fn sample(at: usize) -> f64 {
    (at * at * 7 % 23) as f64 - 11.0
}

fn transform(signals: &[Complex64], shape: &[usize]) -> Vec<Complex64> {
    let len: usize = shape.iter().product();
    let turns = |mut frequency: usize, mut at: usize| {
        let mut turns = 0.0;
        for &length in shape.iter().rev() {
            turns += (frequency % length * (at % length)) as f64 / length as f64;
            (frequency, at) = (frequency / length, at / length);
        }
        turns
    };
    let term = |frequency, at| {
        Complex64::new((TAU * turns(frequency, at)).cos(), -(TAU * turns(frequency, at)).sin())
    };
    let element =
        |index: usize| (0..len).map(|at| signals[index / len * len + at] * term(index % len, at)).sum();
    (0..signals.len()).map(element).collect()
}

#[track_caller]
fn assert_close<T: Real + Into<f64>>(stream: &Stream, found: &Buffer<Complex<T>>, expected: &[Complex64]) {
    let found = stream.download(found).unwrap();
    assert_eq!(found.len(), expected.len());
    let tolerance = if size_of::<T>() == 4 { 1e-2 } else { 1e-8 };
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        let found = Complex64::new(found.re.into(), found.im.into());
        assert!((found - expected).norm_sqr().sqrt() < tolerance, "at {at}: {found}, not {expected}");
    }
}

fn check_complex<T: Real + Into<f64>>(stream: &Stream, narrow: fn(f64) -> T) {
    for (shape, batch) in CASES {
        let len: usize = shape.iter().product();
        let signal = Vec::from_iter((0..len * batch).map(|at| Complex64::new(sample(at), sample(at + 5))));
        let (spectrum, scaled) =
            (transform(&signal, shape), Vec::from_iter(signal.iter().map(|it| it * len as f64)));
        let narrowed = Vec::from_iter(signal.iter().map(|it| Complex::new(narrow(it.re), narrow(it.im))));
        let mut plan = Plan::complex(stream, shape, batch).unwrap();
        let (mut data, mut there) =
            (stream.upload(&narrowed).unwrap(), stream.zeros(plan.output_len()).unwrap());
        let mut back = stream.zeros(plan.input_len()).unwrap();

        plan.forward(&data, &mut there).unwrap();
        plan.inverse(&there, &mut back).unwrap();
        assert_close(stream, &there, &spectrum);
        assert_close(stream, &back, &scaled);
        plan.forward_in_place(&mut data).unwrap();
        assert_close(stream, &data, &spectrum);
        plan.inverse_in_place(&mut data).unwrap();
        assert_close(stream, &data, &scaled);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_complex_transforms_match_the_definition() {
    check_complex(&stream(), |number| number as f32);
    check_complex(&stream(), |number| number);
}

fn check_real<T: Real + Into<f64>>(stream: &Stream, narrow: fn(f64) -> T) {
    for (shape, batch) in CASES {
        let (len, last): (usize, usize) = (shape.iter().product(), shape[shape.len() - 1]);
        let signal = Vec::from_iter((0..len * batch).map(sample));
        let whole = transform(&Vec::from_iter(signal.iter().map(Complex64::from)), shape);
        let half = Vec::from_iter(whole.chunks(last).flat_map(|line| &line[..last / 2 + 1]).copied());
        let data = stream.upload(&Vec::from_iter(signal.iter().copied().map(narrow))).unwrap();
        let mut forward = Plan::real_to_complex(stream, shape, batch).unwrap();
        let mut inverse = Plan::complex_to_real(stream, shape, batch).unwrap();
        let (mut there, mut back) =
            (stream.zeros(inverse.input_len()).unwrap(), stream.zeros(data.len()).unwrap());

        forward.forward(&data, &mut there).unwrap();
        assert_close(stream, &there, &half);
        inverse.inverse_to_real(&mut there, &mut back).unwrap();
        let (kept, back): (Vec<T>, Vec<T>) =
            (stream.download(&data).unwrap(), stream.download(&back).unwrap());
        for ((kept, back), expected) in kept.into_iter().zip(back).zip(signal) {
            assert!(
                kept.into() == expected && (back.into() / len as f64 - expected).abs() < 1e-3,
                "{shape:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_real_transforms_match_the_definition() {
    check_real(&stream(), |number| number as f32);
    check_real(&stream(), |number| number);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bad_plans_and_buffers_are_refused() {
    let stream = stream();
    let plan = |shape: &[usize], batch| Plan::<f32, _>::real_to_complex(&stream, shape, batch);
    assert_refused(plan(&[], 1), "one to three lengths");
    assert_refused(plan(&[2; 4], 1), "one to three lengths");
    assert_refused(plan(&[4, 0], 1), "is empty");
    assert_refused(plan(&[4], 0), "is empty");
    assert_refused(plan(&[1 << 32, 1 << 32], 1), "overflows");
    assert_refused(plan(&[2], usize::MAX / 4), "overflows");
    assert_eq!(plan(&[1 << 40], 1).unwrap_err().kind(), ErrorKind::OutOfMemory);

    let mut plan = plan(&[8], 1).unwrap();
    let (signal, mut spectrum) = (stream.zeros::<f32>(9).unwrap(), stream.zeros::<Complex32>(5).unwrap());
    let eight = signal.slice(..8).unwrap();
    assert_refused(plan.forward(&signal, &mut spectrum), "input has 9 elements, and the plan needs 8");
    assert_refused(plan.forward(eight, spectrum.slice_mut(..4).unwrap()), "output has 4 elements");
    assert_refused(plan.forward(signal.slice(1..).unwrap(), &mut spectrum), "not aligned to 8 bytes");
    assert_refused(plan.forward(eight, &mut foreign_stream().zeros(5).unwrap()), "another context");
    let module = stream.context().compile(KERNELS).unwrap();
    let (one, mut same) = (module.global("shared_by_two").unwrap(), module.global("shared_by_two").unwrap());
    assert_refused(plan.forward(one.slice(8..).unwrap(), same.slice_mut(..5).unwrap()), "overlap");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_plans_are_adopted_borrowed_and_dropped_in_flight() {
    // The raw calls wait for the whole GPU, which would end the captures of other tests.
    crate::alone(|| {
        is_send_and_sync::<Plan<f32, Complex32>>();
        let (stream, other, delay, owner) = (stream(), stream(), Delay::new(), Arc::new(()));
        let raw = unsafe { cufft::plan1d(4, sys::CUFFT_C2C, 1) }.unwrap();
        let mut data = other.zeros::<Complex32>(4).unwrap();
        let mut borrowed =
            unsafe { Plan::<Complex32, Complex32>::borrow_raw(&stream, raw, &[4], 1, owner.clone()) }
                .unwrap();
        delay.hold(&other);
        other.fill(&mut data, Complex32::new(1.0, 0.0)).unwrap();
        borrowed.forward_in_place(&mut data).unwrap();
        assert_eq!((borrowed.as_raw(), Arc::strong_count(&owner)), (raw, 2));
        drop(borrowed);
        assert_eq!(Arc::strong_count(&owner), 1);
        assert_close(&other, &data, &[4.0, 0.0, 0.0, 0.0].map(Complex64::from));

        delay.hold(&stream);
        unsafe { Plan::<Complex32, Complex32>::from_raw(&stream, raw, &[4], 1) }
            .unwrap()
            .inverse_in_place(&mut data)
            .unwrap();
        assert_close(&other, &data, &[4.0; 4].map(Complex64::from));
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_transform_after_a_fault_is_an_error() {
    crate::share_the_gpu();
    child::run(
        "with a fault",
        |_, _| (),
        |_| {
            let stream = stream();
            let (mut plan, mut data) =
                (Plan::complex(&stream, &[4], 1).unwrap(), stream.zeros::<Complex32>(4).unwrap());
            crash(&stream);
            let error = plan.forward_in_place(&mut data).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
        },
    );
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_capture_survives_plans() {
    let own = stream();
    let plans = CASES.map(|(shape, batch)| Plan::complex(&own, shape, batch).unwrap());
    let mut other_thread = None;
    assert_capture_survives(|stream| {
        let error = Plan::<Complex32, _>::complex(&stream, &[4], 1).unwrap_err();
        assert!(error.to_string().contains("during a capture"), "{error}");
        other_thread = Some(std::thread::spawn(move || check_real(&stream, |number| number as f32)));
        for mut plan in plans {
            plan.forward_in_place(&mut own.zeros::<Complex32>(plan.input_len()).unwrap()).unwrap();
        }
        drop(own);
        std::thread::sleep(std::time::Duration::from_millis(200));
    });
    other_thread.unwrap().join().unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_serves_a_plan() {
    crate::turns::own_the_gpu();
    crate::alone(|| {
        let stream = stream();
        // The first needs a work area, and the second large tables too.
        for length in [1 << 27, 10_000_019] {
            let buffers = crate::reclaim::fill_the_gpu(&stream)?;
            let full = Plan::<Complex32, _>::complex(&stream, &[length], 1);
            let error = full.map(drop).unwrap_err();
            drop(buffers);
            let mut plan = Plan::complex(&stream, &[length], 1)?;
            let mut data = stream.zeros::<Complex32>(length)?;
            stream.fill(data.slice_mut(..1)?, Complex32::new(1.0, 0.0))?;
            plan.forward_in_place(&mut data)?;
            assert!((stream.download(data.slice(length - 1..)?)?[0] - 1.0).norm() < 1e-3);
            crate::fails(Err::<(), _>(error), ErrorKind::OutOfMemory, &["too little memory"]);
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_transforms_wait_for_nothing_and_dropping_a_plan_waits() {
    crate::alone(|| {
        crate::waits::Row::check(|row| {
            let (mut plan, mut data) =
                (Plan::complex(&row.busy, &[1000], 1)?, row.idle.zeros::<Complex32>(1000)?);
            row.goes_on("the first transform", || plan.forward_in_place(&mut data))?;
            row.goes_on("a transform", || plan.forward_in_place(&mut data))?;
            row.waits("making a plan", || Plan::<Complex32, _>::complex(&row.idle, &[777], 1))?;
            row.waits("dropping a plan", || crate::waits::dropping(plan))
        })
    });
}
