//! A kernel that holds up a stream until the host lets it go, to see what waits for that stream.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cybind_gpu::{Context, Kernel, Pinned, Result, Stream};

use crate::kernel;

pub struct Gate {
    kernel: Kernel,
    flag: Pinned<u32>,
}

impl Gate {
    pub fn new(gpu: &Context) -> Result<Self> {
        Ok(Self { kernel: kernel(gpu, "gate"), flag: gpu.pinned(1)? })
    }

    /// Fails if `meanwhile` waits for `stream`, as the gate has given up by then.
    #[track_caller]
    pub fn holding(&self, stream: &Stream, meanwhile: impl FnOnce() -> Result<()>) -> Result<()> {
        self.close(stream)?;
        let passed = stream.record()?;
        meanwhile()?;
        assert!(!passed.is_done()? && !stream.is_done()?);
        self.set(1);
        stream.synchronize()
    }

    /// Whether `call` waits for `stream`, which is held up until `call` returns or for a second.
    pub fn is_awaited_by<R>(&self, stream: &Stream, call: impl FnOnce() -> Result<R>) -> Result<bool> {
        self.close(stream)?;
        let (returned, has_returned) = mpsc::channel::<()>();
        let (result, has_waited) = thread::scope(|scope| {
            let opener = scope.spawn(move || {
                let has_waited = has_returned.recv_timeout(Duration::from_secs(1)).is_err();
                self.set(1);
                has_waited
            });
            let result = call();
            let _ = returned.send(());
            (result, opener.join().unwrap())
        });
        result.and(stream.synchronize()).map(|()| has_waited)
    }

    fn close(&self, stream: &Stream) -> Result<()> {
        self.set(0);
        unsafe { stream.launch(&self.kernel).run((self.flag.as_raw(),)) }
    }

    fn set(&self, value: u32) {
        unsafe { (self.flag.as_raw() as *mut u32).write_volatile(value) }
    }
}
