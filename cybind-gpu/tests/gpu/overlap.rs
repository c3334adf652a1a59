//! What must not wait. A kernel holds up one stream while the test checks that the rest goes on.

use std::pin::pin;
use std::task::{self, Waker};
use std::thread;
use std::time::Duration;

use crate::gate::Gate;
use crate::{alone, setup};

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_shared_buffer_does_not_wait_for_unrelated_work() {
    alone(|| {
        let (gpu, held) = setup();
        let (free, gate) = (gpu.stream()?, Gate::new(&gpu)?);
        let (mut shared, mut pinned, weights) =
            (free.zeros::<u8>(2)?, gpu.pinned(2)?, held.upload(&[3u8; 2])?);
        held.fill(&mut shared, 1)?;
        held.copy(&shared, &mut pinned)?;
        gate.holding(&held, || {
            assert_eq!((pinned.host()?, &free.download(&shared)?[..]), (&[1, 1][..], &[1, 1][..]));
            assert_eq!(free.download(&weights)?, [3; 2]);

            // Neither do two readers, or the writers of two halves.
            held.copy(&weights, &mut pinned)?;
            assert_eq!(free.download(&weights)?, [3; 2]);
            let (left, mut right) = shared.split_at_mut(1)?;
            held.fill(left, 4)?;
            free.fill(&mut right, 5)?;
            assert_eq!(free.download(right)?, [5]);
            Ok(())
        })?;
        assert_eq!(free.download(&shared)?, [4, 5]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_thread_that_waits_to_download_does_not_hold_up_other_readers() {
    alone(|| {
        let (gpu, held) = setup();
        let (free, gate, weights) = (gpu.stream()?, Gate::new(&gpu)?, held.upload(&[3u8; 2])?);
        let mut pinned = gpu.pinned(2)?;
        thread::scope(|scope| {
            gate.holding(&held, || {
                scope.spawn(|| assert_eq!(held.download(&weights).unwrap(), [3; 2]));
                thread::sleep(Duration::from_millis(100));
                free.copy(&weights, &mut pinned)?;
                assert_eq!(pinned.host()?, [3; 2]);
                Ok(())
            })
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_allocating_dropping_and_polling_do_not_block() {
    alone(|| {
        let (gpu, held) = setup();
        let (gate, _grows_the_pool) = (Gate::new(&gpu)?, held.zeros::<u8>(1)?);
        gate.holding(&held, || {
            drop(held.zeros::<u8>(1024)?);
            assert!(
                pin!(held.completion()?).poll(&mut task::Context::from_waker(Waker::noop())).is_pending()
            );
            pollster::block_on(gpu.stream()?.completion()?)
        })
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_thread_that_waits_in_host_does_not_hold_up_other_calls() {
    alone(|| {
        let (gpu, held) = setup();
        let (gate, mut pinned, mut buffer) = (Gate::new(&gpu)?, gpu.pinned::<u8>(2)?, held.zeros(2)?);
        let has_waited = gate.is_awaited_by(&held, || {
            held.fill(&mut pinned, 3)?;
            let pinned = std::sync::Arc::new(pinned);
            let shared = pinned.clone();
            let reader = thread::spawn(move || shared.host().unwrap().to_vec());
            thread::sleep(Duration::from_millis(100));
            held.copy(&*pinned, &mut buffer).map(|()| (reader, pinned))
        })?;
        assert_eq!((has_waited, held.download(&buffer)?), (false, vec![3; 2]));
        Ok(())
    });
}
