//! Collectives with one rank, whose every result is its input.

use std::fmt::Debug;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use cybind_gpu::cybind_cuda::nccl;
use cybind_gpu::half::{bf16, f16};
use cybind_gpu::nccl::{Communicator, Element, Group, Id, Reduction};
use cybind_gpu::{Buffer, Stream};
use test_support::child;

use super::{
    Delay, assert_capture_survives, assert_refused, crash, foreign_stream, is_send_and_sync, stream,
};

/// Even one rank opens sockets, so keep it on the loopback.
#[track_caller]
fn with_nccl(body: impl FnOnce(Stream)) {
    let configure = |command: &mut Command, _: &Path| {
        command.envs([
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_NET", "Socket"),
            ("NCCL_RAS_ENABLE", "0"),
            ("NCCL_DEBUG", "WARN"),
        ]);
    };
    crate::share_the_gpu();
    child::run("with NCCL", configure, |_| body(stream()));
}

/// The element after the output must stay zero, which it would not with a wider type.
fn check_reductions<T: Element + PartialEq + Debug>(group: &mut Group, convert: fn(u8) -> T) {
    let stream = group.ranks()[0].stream().clone();
    let numbers = Vec::from_iter((1..=100).map(convert));
    let from = stream.upload(&numbers).unwrap();
    for reduction in [Reduction::Sum, Reduction::Product, Reduction::Min, Reduction::Max, Reduction::Average]
    {
        let mut to = stream.zeros::<T>(100).unwrap();
        group.all_reduce([from.slice(..99).unwrap()], [to.slice_mut(..99).unwrap()], reduction).unwrap();
        group.all_reduce_in_place([&mut to], reduction).unwrap();
        assert_eq!(stream.download(&to).unwrap(), [&numbers[..99], &[convert(0)]].concat(), "{reduction:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_group_runs_each_collective() {
    is_send_and_sync::<Group>();
    with_nccl(|stream| {
        let mut group = Group::new([&stream]).unwrap();
        check_reductions(&mut group, |number| number);
        check_reductions(&mut group, |number| number as i8);
        check_reductions(&mut group, u32::from);
        check_reductions(&mut group, i32::from);
        check_reductions(&mut group, u64::from);
        check_reductions(&mut group, i64::from);
        check_reductions(&mut group, f16::from);
        check_reductions(&mut group, bf16::from);
        check_reductions(&mut group, f32::from);
        check_reductions(&mut group, f64::from);

        let (other, delay) = (stream.context().stream().unwrap(), Delay::new());
        let (mut from, mut to) = (vec![other.zeros(5).unwrap()], vec![other.zeros(5).unwrap()]);
        group.all_gather(&from, &mut to).unwrap();
        delay.hold(&other);
        other.fill(&mut from[0], [1u16, 2, 3]).unwrap();
        group.broadcast(&mut from, 0).unwrap();
        group.all_gather(&from, &mut to).unwrap();
        drop(from);
        assert_eq!(other.download(&to[0]).unwrap(), [[1, 2, 3]; 5]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_bad_groups_and_collectives_are_refused() {
    with_nccl(|stream| {
        assert_refused(Group::new([]), "at least one rank");
        assert_refused(Group::new([&stream, &stream]), "two ranks of a group are on GPU 0");
        assert_refused(unsafe { Group::from_ranks(Vec::new()) }, "at least one rank");
        let id = Id::new().unwrap();
        assert_refused(Communicator::new(&stream, id, 1, 1), "no rank 1 in a group of 1");
        assert_refused(Communicator::new(&stream, id, 0, 1 << 32), "no rank 0");

        let mut group = Group::new([&stream]).unwrap();
        let [mut three, mut four, mut empty]: [Buffer<f32>; 3] =
            [3, 4, 0].map(|len| stream.zeros(len).unwrap());
        assert_refused(
            group.all_reduce([&four], [&mut three], Reduction::Sum),
            "has 3 elements, and needs 4",
        );
        assert_refused(group.all_gather([&three], [&mut four]), "has 4 elements, and needs 3");
        assert_refused(group.all_gather([&three, &three], [&mut four]), "2 inputs and 1 outputs");
        assert_refused(group.broadcast([&mut three, &mut four], 0), "2 buffers were given for 1 ranks");
        assert_refused(group.broadcast([&mut three], 1 << 32), "the root is 4294967296");
        assert_refused(group.broadcast([&mut stream.context().pinned::<u8>(1).unwrap()], 0), "not pinned");
        assert_refused(
            group.broadcast([&mut foreign_stream().zeros::<u8>(1).unwrap()], 0),
            "another context",
        );
        group.all_reduce_in_place([&mut empty], Reduction::Sum).unwrap();
        group.broadcast([&mut three], 0).unwrap();
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_communicators_join_abort_and_change_hands() {
    with_nccl(|stream| unsafe {
        let id = Id::from_bytes(Id::new().unwrap().to_bytes());
        let mut joined = Communicator::new(&stream, id, 0, 1).unwrap();
        assert_eq!((joined.rank(), joined.size(), joined.stream().as_raw()), (0, 1, stream.as_raw()));
        let (from, mut reduced, mut gathered) =
            (stream.upload(&[1.5f32, -2.0]).unwrap(), stream.zeros(2).unwrap(), stream.zeros(2).unwrap());
        joined.all_reduce(&from, &mut reduced, Reduction::Average).unwrap();
        joined.all_reduce_in_place(&mut reduced, Reduction::Sum).unwrap();
        joined.broadcast(&mut reduced, 0).unwrap();
        joined.all_gather(&reduced, &mut gathered).unwrap();
        assert_eq!(stream.download(&gathered).unwrap(), [1.5, -2.0]);

        let owner = Arc::new(());
        let borrow = || Communicator::borrow_raw(&stream, joined.as_raw(), owner.clone()).unwrap();
        assert_refused(Group::from_ranks(vec![borrow(), borrow()]), "needs each of its ranks once");
        borrow().abort();
        let mut borrowed = Group::from_ranks(vec![borrow()]).unwrap();
        check_reductions(&mut borrowed, f32::from);
        assert_eq!(Arc::strong_count(&owner), 2);
        drop(borrowed);
        assert_eq!(Arc::strong_count(&owner), 1);
        joined.abort();

        let mut raw = [std::ptr::null_mut()];
        nccl::comm_init_all(&mut raw, None).unwrap();
        let adopted = Communicator::from_raw(&stream, raw[0]).unwrap();
        check_reductions(&mut Group::from_ranks(vec![adopted]).unwrap(), i32::from);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_collective_after_a_fault_is_an_error() {
    with_nccl(|stream| {
        let mut group = Group::new([&stream]).unwrap();
        let (from, mut to) = (stream.zeros::<f32>(2).unwrap(), stream.zeros(2).unwrap());
        crash(&stream);
        let error = group.all_gather([&from], [&mut to]).unwrap_err();
        assert_eq!(error.kind(), cybind_gpu::ErrorKind::Fault, "{error}");
        assert_refused(group.all_gather([&from], [&mut to]), "an earlier collective failed");
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_group_comes_and_goes_during_a_capture() {
    with_nccl(|_| {
        assert_capture_survives(|stream| check_reductions(&mut Group::new([&stream]).unwrap(), f32::from))
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_collectives_wait_for_nothing_and_dropping_a_group_waits() {
    with_nccl(|_| {
        crate::waits::Row::check(|row| {
            let mut group = Group::new([&row.busy])?;
            let (from, mut to) = (row.idle.zeros::<f32>(4)?, row.idle.zeros::<f32>(4)?);
            group.all_reduce([&from], [&mut to], Reduction::Sum)?;
            row.goes_on("a collective", || group.all_reduce([&from], [&mut to], Reduction::Sum))?;
            row.waits("dropping a group", || crate::waits::dropping(group))
        })
        .unwrap()
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_memory_that_was_dropped_serves_a_group() {
    crate::turns::own_the_gpu();
    with_nccl(|stream| {
        drop(crate::reclaim::fill_the_gpu(&stream).unwrap());
        check_reductions(&mut Group::new([&stream]).unwrap(), f32::from);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_dropping_a_group_spares_another_librarys_capture() {
    with_nccl(|stream| {
        let group = Group::new([&stream]).unwrap();
        let drop_group = || crate::waits::dropping(group);
        assert!(crate::neighbours::spares_a_global_capture(stream.context(), drop_group).unwrap());
    });
}
