//! Work that is recorded once and replayed.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};

use crate::captures::OpenCapture;
use crate::owner::Owner;
use crate::tracking::{Recording, Use};
use crate::{Context, Kernel, Launch, Priority, Result, Slice, SliceMut, Stream, lock};

/// Recorded work, which [`Stream::replay`] starts with one call. [`Context::capture`] makes one.
///
/// It keeps its kernels and buffers alive, and each replay is ordered with the buffers' other uses.
pub struct Graph {
    /// The driver does not let two threads use a graph at once.
    raw: Mutex<sys::CUgraphExec>,
    recording: Recording,
    owner: Owner,
    context: Context,
}

// SAFETY: the driver lets any one thread use a graph.
unsafe impl Send for Graph {}
unsafe impl Sync for Graph {}

/// What [`Context::capture`] records with. Nothing runs until the graph is replayed.
///
/// It takes device memory only, as a replay could touch other memory while the host has borrowed it.
#[derive(Debug)]
pub struct Capture {
    stream: Stream,
    is_open: bool,
    one_thread: PhantomData<Cell<()>>,
}

impl Context {
    /// Records the work that `record` gives to its [`Capture`], in order. If it fails or panics, none of it runs.
    ///
    /// ```no_run
    /// let gpu = cybind_gpu::Context::new(0)?;
    /// let stream = gpu.stream()?;
    /// let (mut first, mut second) = (stream.zeros::<u32>(4)?, stream.zeros::<u32>(4)?);
    /// let graph = gpu.capture(|capture| {
    ///     capture.fill(&mut first, 7)?;
    ///     capture.copy(&first, &mut second)
    /// })?;
    /// stream.replay(&graph)?;
    /// assert_eq!(stream.download(&second)?, [7; 4]);
    /// # Ok::<(), cybind_gpu::Error>(())
    /// ```
    pub fn capture(&self, record: impl FnOnce(&Capture) -> Result<()>) -> Result<Graph> {
        let _open = OpenCapture::new(self);
        let stream: Stream = Stream::create(self, Priority::NORMAL, Some(Recording::default()))?;
        // The relaxed mode lets `record` and other threads go on using other streams, and dropping buffers.
        // SAFETY: the stream is alive, and private.
        unsafe { driver::stream_begin_capture(stream.as_raw(), sys::CU_STREAM_CAPTURE_MODE_RELAXED)? };
        let mut capture = Capture { stream, is_open: true, one_thread: PhantomData };
        record(&capture)?;

        let template = capture.end().map_err(|error| error.during("ending the capture"))?;
        let _relaxed = self.enter()?;
        // SAFETY: the template is alive, and this thread's alone.
        let raw = self.reclaiming(|| unsafe { Ok(driver::graph_instantiate(template.0, 0)?) })?;
        let mut graph = Graph::wrap(self, raw, Owner::Us);
        graph.recording =
            capture.stream.recording().map(|recording| lock(recording).finish()).unwrap_or_default();
        // Libraries' handles on the stream own memory that their recorded calls use.
        graph.recording.kept.push(Arc::new(capture.stream.clone()));
        Ok(graph)
    }
}

impl Capture {
    /// Records a [launch](Stream::launch).
    pub fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a> {
        self.stream.launch(kernel)
    }

    /// Records a [copy](Stream::copy) within this context.
    pub fn copy<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        self.stream.copy(from, to)
    }

    /// Records a [fill](Stream::fill).
    pub fn fill<'a, T: Pod>(&self, to: impl Into<SliceMut<'a, T>>, value: T) -> Result<()> {
        self.stream.fill(to, value)
    }

    /// As [`Stream::with_raw`], for another library's work in the stream [`Capture::as_raw`].
    pub fn with_raw<'a, T: Pod, R>(
        &self,
        memory: impl Into<Slice<'a, T>>,
        work: impl FnOnce(sys::CUdeviceptr) -> R,
    ) -> Result<R> {
        self.stream.with_raw(memory, work)
    }

    /// As [`Capture::with_raw`], for work that writes `memory`.
    pub fn with_raw_mut<'a, T: Pod, R>(
        &self,
        memory: impl Into<SliceMut<'a, T>>,
        work: impl FnOnce(sys::CUdeviceptr) -> R,
    ) -> Result<R> {
        self.stream.with_raw_mut(memory, work)
    }

    /// The stream that is being captured. It is valid until the closure returns.
    pub fn as_raw(&self) -> sys::CUstream {
        self.stream.as_raw()
    }

    #[allow(dead_code, reason = "only features use it")]
    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    fn end(&mut self) -> Result<Template> {
        self.is_open = false;
        self.stream.context().make_current()?;
        // SAFETY: the stream is alive.
        Ok(Template(unsafe { driver::stream_end_capture(self.stream.as_raw())? }))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if self.is_open {
            drop(self.end());
        }
    }
}

/// A graph before it is instantiated.
struct Template(sys::CUgraph);

impl Drop for Template {
    fn drop(&mut self) {
        // SAFETY: this is the last use. An instance does not need its template.
        let _ = unsafe { driver::graph_destroy(self.0) };
    }
}

impl Stream {
    /// Puts the graph's work into the stream, and does not wait for it.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        self.context().check_owns("the graph", &graph.context)?;
        let uses: Vec<Use<'_>> = graph
            .recording
            .uses
            .iter()
            .map(|(allocation, access)| Use { allocation, access: *access })
            .collect();
        self.enqueue(&uses, |stream| {
            let raw = lock(&graph.raw);
            // SAFETY: the graph keeps all that it uses alive, and the uses are noted.
            self.context().reclaiming(|| unsafe { Ok(driver::graph_launch(*raw, stream)?) })
        })
    }
}

impl Graph {
    fn wrap(context: &Context, raw: sys::CUgraphExec, owner: Owner) -> Self {
        Self { raw: Mutex::new(raw), recording: Recording::default(), owner, context: context.clone() }
    }

    /// The driver's handle of the instantiated graph, which stays this value's.
    pub fn as_raw(&self) -> sys::CUgraphExec {
        *lock(&self.raw)
    }

    /// Adopts an instantiated graph, and destroys it on drop. Its replays are not ordered with any buffer.
    ///
    /// # Safety
    ///
    /// `raw` is a graph of `context` that nothing else uses or destroys. It is sound to launch whenever the
    /// caller replays it.
    pub unsafe fn from_raw(context: &Context, raw: sys::CUgraphExec) -> Self {
        Self::wrap(context, raw, Owner::Us)
    }

    /// Borrows an instantiated graph, and keeps `owner`, which may be `()`, until it is dropped.
    ///
    /// # Safety
    ///
    /// `raw` is a graph of `context` that lives until `owner` is dropped. It is sound to launch whenever the
    /// caller replays it, and no other thread uses it meanwhile.
    pub unsafe fn borrow_raw(context: &Context, raw: sys::CUgraphExec, owner: impl Send + 'static) -> Self {
        Self::wrap(context, raw, Owner::other(owner))
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.owner.is_us() {
            // SAFETY: this is the last use. The driver lets a replay that has started finish.
            let _ = self.context.clean_up(|| unsafe { driver::graph_exec_destroy(self.as_raw()) });
        }
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Graph").field("raw", &self.as_raw()).field("context", &self.context).finish()
    }
}
