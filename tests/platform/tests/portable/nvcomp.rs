//! nvCOMP 6.0 swapped the numbers of two data types, and its options have fields that 5 lacks.

use cybind_cuda::LoadErrorKind;
use cybind_cuda::nvcomp::{self, sys};

use crate::{assert_refused, fake};

#[test]
fn options_arrive_as_version_5_means_them() {
    fake::of("nvcomp", "5.1", &[], || unsafe {
        let mut options =
            sys::nvcompBatchedANSCompressOpts_t { data_type: sys::NVCOMP_TYPE_FLOAT16, ..Default::default() };
        assert_eq!(options.data_type.0, 10);
        let ask =
            |options| nvcomp::batched_ans_compress_get_temp_size(3, 64, options, 128, std::ptr::null_mut());
        let call = fake::calls(|_| {}, || _ = ask(options).unwrap()).pop().unwrap();
        assert_eq!(call.symbol, "nvcompBatchedANSCompressGetTempSizeAsync");
        assert_eq!(call.arguments[2][4..8], 9u32.to_ne_bytes());

        options.states_per_lane = 2;
        assert_refused(ask(options).unwrap_err(), LoadErrorKind::Incompatible, &["states_per_lane", "6.0"]);
        // This default sets a field that 5.1 lacks.
        nvcomp::batched_ans_decompress_get_required_alignments(Default::default()).unwrap();
    });
}
