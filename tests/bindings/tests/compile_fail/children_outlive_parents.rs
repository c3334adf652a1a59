use cybind_cuda::v13_4::cufile::sys::CUfileStatsLevel3_t;
use cybind_cuda::v13_4::driver::sys::CUmemLocation;

fn main() {
    let embedded = {
        let stats = CUfileStatsLevel3_t::default();
        &stats.detailed.basic // E0597
    };
    let counted = {
        let stats = CUfileStatsLevel3_t::default();
        stats.per_gpu_stats() // E0597
    };
    let in_union = {
        let location = CUmemLocation::default();
        location.localized() // E0597
    };
    let mut stats = CUfileStatsLevel3_t::default();
    let stale = stats.per_gpu_stats();
    stats.set_per_gpu_stats(&[]).unwrap(); // E0502
    println!("{embedded:?} {counted:?} {in_union:?} {stale:?}");
}
