//! Recording work into a graph.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem;
use std::sync::Arc;

use bytemuck::Pod;
use cybind_cuda::driver::{self, sys};

use crate::open_captures::OpenCapture;
use crate::tracking::Recording;
use crate::{
    Buffer, Context, Error, Graph, Kernel, Launch, Priority, Result, Slice, SliceMut, Stream, Strides, lock,
};

thread_local! {
    /// Whether this thread is in the closure of a capture, and not in that of [`Capture::outside`].
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
}

/// What [`Context::capture`] records with. Nothing runs until the graph is replayed.
///
/// Code that takes a [`Queue`](crate::Queue) works with both this and a [`Stream`].
#[derive(Debug)]
pub struct Capture {
    stream: Stream,
    is_open: bool,
    one_thread: PhantomData<Cell<()>>,
}

impl Context {
    /// Records the work that `record` gives to its [`Capture`], in order. If it fails or panics, none of it runs.
    ///
    /// Work that `record` gives to a [`Stream`] would run once and be missing from the graph, so it is an error.
    /// [`Capture::outside`] allows such work.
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
        self.capture_with(record).map(|(graph, ())| graph)
    }

    /// As [`Context::capture`], for a closure that returns a value or an error of its own. A buffer that the closure
    /// allocates and returns holds the result of the latest replay. [Only the graph writes it](Capture::uninit), so
    /// allocate the graph's inputs on a stream.
    ///
    /// ```no_run
    /// let gpu = cybind_gpu::Context::new(0)?;
    /// let (graph, sevens) = gpu.capture_with(|capture| -> Result<_, Box<dyn std::error::Error>> {
    ///     let mut sevens = capture.uninit::<u32>("4".parse()?)?;
    ///     capture.fill(&mut sevens, 7)?;
    ///     Ok(sevens)
    /// })?;
    /// let stream = gpu.stream()?;
    /// stream.replay(&graph)?;
    /// assert_eq!(stream.download(&sevens)?, [7; 4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn capture_with<T, E: From<Error>>(
        &self,
        record: impl FnOnce(&Capture) -> Result<T, E>,
    ) -> Result<(Graph, T), E> {
        let _open = OpenCapture::new(self);
        let mut capture = Capture::begin(self)?;
        let value = with_recording(true, || record(&capture))?;
        Ok((capture.finish()?, value))
    }
}

fn with_recording<R>(is_recording: bool, work: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_RECORDING.set(self.0);
        }
    }
    let _restore = Restore(IS_RECORDING.replace(is_recording));
    work()
}

/// Lets `work` use streams, even in the closure of a capture.
pub(crate) fn outside<R>(work: impl FnOnce() -> R) -> R {
    with_recording(false, work)
}

impl Stream {
    /// Refuses work that the caller most likely meant to record. This must not be the stream of a capture.
    #[inline]
    pub(crate) fn check_takes_work(&self) -> Result<()> {
        if IS_RECORDING.get() {
            return Err(Error::invalid(
                "inside a capture, work was given to a stream. It would run once and be missing from the graph: \
                 give it to the `Capture`, or put it in `Capture::outside` if it should run once",
            ));
        }
        Ok(())
    }
}

impl Capture {
    fn begin(context: &Context) -> Result<Self> {
        let stream = Stream::create(context, Priority::NORMAL, Some(Recording::default()))?;
        // The relaxed mode lets this thread and others go on using other streams, and dropping buffers.
        // SAFETY: the stream is alive, and private.
        unsafe { driver::stream_begin_capture(stream.as_raw(), sys::CU_STREAM_CAPTURE_MODE_RELAXED)? };
        Ok(Self { stream, is_open: true, one_thread: PhantomData })
    }

    /// The context that the graph will belong to.
    pub fn context(&self) -> &Context {
        self.stream.context()
    }

    /// A buffer that each replay sets to [zeros](Stream::zeros) at this point. See [`Capture::uninit`].
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.stream.zeros(len)
    }

    /// A buffer that holds [anything](Stream::uninit) at this point of each replay.
    ///
    /// The memory is allocated now, and the graph keeps it. When the buffer is dropped, a later buffer of this capture
    /// takes its memory if that is no more than twice as large as needed.
    ///
    /// A replay may therefore overwrite the buffer before it gets to this point. So until the graph is dropped, it is an
    /// error for a stream, a file or another capture to write the buffer. They may read it.
    pub fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        self.stream.uninit(len)
    }

    /// Records a [launch](Stream::launch).
    pub fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a> {
        self.stream.launch(kernel)
    }

    /// Records a [copy](Stream::copy) within this context. A graph that uses pinned or managed memory is started with
    /// [`Stream::replay_with`].
    pub fn copy<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
    ) -> Result<()> {
        self.stream.copy(from, to)
    }

    /// Records a [strided copy](Stream::copy_2d).
    pub fn copy_2d<'a, T: Pod>(
        &self,
        from: impl Into<Slice<'a, T>>,
        to: impl Into<SliceMut<'a, T>>,
        strides: Strides,
    ) -> Result<()> {
        self.stream.copy_2d(from, to, strides)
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

    /// Lets `work` use streams. What it gives them runs now, once, and is no part of the graph. That suits
    /// [uploading](Stream::upload) a table that the graph will read. `work` cannot write a buffer of the capture.
    pub fn outside<R>(&self, work: impl FnOnce() -> R) -> R {
        outside(work)
    }

    /// The stream that is being captured. It is valid until the closure returns.
    pub fn as_raw(&self) -> sys::CUstream {
        self.stream.as_raw()
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    fn finish(&mut self) -> Result<Graph> {
        let template = self.end().map_err(|error| error.during("ending the capture"))?;
        let context = self.context();
        let _relaxed = context.enter()?;
        // SAFETY: the template is alive, and this thread's alone.
        let raw = context.reclaiming(|| unsafe { Ok(driver::graph_instantiate(template.0, 0)?) })?;
        let recording = self.stream.recording().map(|recording| mem::take(&mut *lock(recording)));
        let (uses, mut kept) = recording.unwrap_or_default().finish();
        // Libraries' handles on the stream own memory that their recorded calls use.
        kept.push(Arc::new(self.stream.clone()));
        Ok(Graph::captured(context, raw, uses, kept))
    }

    fn end(&mut self) -> Result<Template> {
        self.is_open = false;
        self.context().make_current()?;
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
