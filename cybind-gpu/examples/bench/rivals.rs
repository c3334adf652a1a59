//! This crate and cudarc at its fastest, which is with its event tracking off, on one stream.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig};
use cudarc::nvrtc::Ptx;
use cybind_gpu::{Context, Image, Kernel, Stream};

use crate::Outcome;

/// It takes a buffer, which it does not touch, and the nanoseconds for which it keeps the stream busy.
const PTX: &str = "
.version 7.0
.target sm_52
.address_size 64
.entry pause(.param .u64 buffer, .param .u64 nanoseconds) {
    .reg .u64 %end, %now;
    .reg .pred %is_early;
    ld.param.u64 %end, [nanoseconds];
    mov.u64 %now, %globaltimer;
    add.u64 %end, %end, %now;
again:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %is_early, %now, %end;
    @%is_early bra again;
    ret;
}";

pub const ONE_THREAD: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };

pub struct Rivals {
    pub ours: Stream,
    pub theirs: Arc<CudaStream>,
    pub pause: Kernel,
    pub their_pause: CudaFunction,
}

impl Rivals {
    pub fn new(gpu: &Context) -> Outcome<Self> {
        let peer = CudaContext::new(0)?;
        // SAFETY: no row lets two of cudarc's streams make conflicting uses of a buffer.
        unsafe { peer.disable_event_tracking() };
        let pause = gpu.load(&Image::from_ptx(PTX)?)?.kernel("pause")?;
        let their_pause = peer.load_module(Ptx::from_src(PTX))?.load_function("pause")?;
        let theirs = peer.new_stream()?;
        Ok(Self { ours: borrow(gpu, &theirs)?, theirs, pause, their_pause })
    }

    pub fn on_another_stream(&self) -> Outcome<Self> {
        let theirs = self.theirs.context().new_stream()?;
        let (pause, their_pause) = (self.pause.clone(), self.their_pause.clone());
        Ok(Self { ours: borrow(self.ours.context(), &theirs)?, theirs, pause, their_pause })
    }
}

/// Streams differ in speed by their hardware queue, so both crates get cudarc's.
pub fn borrow(gpu: &Context, theirs: &Arc<CudaStream>) -> Outcome<Stream> {
    // SAFETY: the clone keeps the stream alive, and a capture on it never overlaps a call of this crate.
    Ok(unsafe { Stream::borrow_raw(gpu, theirs.cu_stream().cast(), theirs.clone())? })
}
