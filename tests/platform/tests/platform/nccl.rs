//! NCCL, which has versions of its own.

use std::path::Path;
use std::process::Command;
use std::ptr::null_mut;

use cybind_cuda::nccl::v2_27::{self as nccl, sys};
use test_support::{child, wheels};

use crate::device::{DeviceArray, use_gpu};
use crate::output_of_c;

const IN_C: &str = r#"
/* Keeps out the headers of small floats, which need one more wheel. */
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
#define __CUDA_FP8_H__
#include <nccl.h>
#include <stdio.h>
static const ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
int main(void) {
    for (size_t at = 0; at < sizeof config; at++) printf("%02x", ((const unsigned char *)&config)[at]);
}"#;

#[test]
fn a_default_config_has_the_bytes_of_cs_initialiser() {
    let config = sys::ncclConfig_t::default();
    // This version's struct has no padding.
    let bytes: &[u8] =
        unsafe { std::slice::from_raw_parts((&raw const config).cast(), size_of_val(&config)) };
    let from_c: String = output_of_c(IN_C, &wheels::headers("nccl", &["2.27"])[0], &[]);
    assert_eq!(String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))), from_c);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_one_rank_reduces() {
    // Even one rank opens sockets, so keep it on the loopback.
    let configure = |command: &mut Command, _: &Path| {
        command.envs([
            ("NCCL_SOCKET_IFNAME", "lo"),
            ("NCCL_NET", "Socket"),
            ("NCCL_RAS_ENABLE", "0"),
            ("NCCL_DEBUG", "WARN"),
        ]);
    };
    child::run("with NCCL", configure, |_| unsafe {
        use_gpu();
        let (mut comm, config): (sys::ncclComm_t, _) = (null_mut(), sys::ncclConfig_t::default());
        nccl::comm_init_rank_config(&mut comm, 1, nccl::get_unique_id().unwrap(), 0, Some(&config)).unwrap();
        assert_eq!((nccl::comm_count(comm).unwrap(), nccl::comm_user_rank(comm).unwrap()), (1, 0));

        let numbers: Vec<f32> = (1..=1000u16).map(f32::from).collect();
        let input = DeviceArray::new(&numbers);
        let reduce = |operation: sys::ncclRedOp_t| {
            let output = DeviceArray::<f32>::zeroed(numbers.len());
            let (from, to) = (input.ptr().cast(), output.ptr().cast());
            nccl::all_reduce(from, to, numbers.len(), sys::ncclFloat32, operation, comm, null_mut()).unwrap();
            output.read()
        };
        assert_eq!(reduce(sys::ncclSum), numbers);

        // One rank's plain sum is a copy. This one takes a kernel.
        let mut factor: f32 = 2.5;
        let scaled = nccl::red_op_create_pre_mul_sum(
            (&raw mut factor).cast(),
            sys::ncclFloat32,
            sys::ncclScalarHostImmediate,
            comm,
        )
        .unwrap();
        assert_eq!(reduce(scaled), Vec::from_iter(numbers.iter().map(|number| 2.5 * number)));
        nccl::red_op_destroy(scaled, comm).unwrap();

        // NCCL sorts the list in place, before it finds that a rank may not exclude itself.
        let (mut excluded, mut shrunk) = ([1, 0], null_mut());
        assert!(nccl::comm_shrink(comm, &mut excluded, &mut shrunk, None, 0).is_err());
        assert_eq!(excluded, [0, 1]);
        nccl::comm_destroy(comm).unwrap();
    });
}
