//! Running a kernel.

use std::ffi::c_void;
use std::ptr;

use cybind_cuda::driver::{self, sys};
use smallvec::SmallVec;

use crate::arguments::{Collected, Passed};
use crate::tracking::{Mode, Use};
use crate::{Arguments, Dim, Error, Kernel, Result, Stream};

/// The block of [`Launch::elements`], unless the kernel needs a smaller one.
const DEFAULT_BLOCK: u32 = 256;

/// A launch that is being described. Unless more is said, it is one block of one thread.
#[derive(Debug, Clone, Copy)]
#[must_use = "nothing is launched before `run`"]
pub struct Launch<'a> {
    stream: &'a Stream,
    kernel: &'a Kernel,
    grid: Grid,
    block: Option<Dim>,
    shared_memory: usize,
    cluster: Option<Dim>,
    is_cooperative: bool,
}

#[derive(Debug, Clone, Copy)]
enum Grid {
    Blocks(Dim),
    Elements(usize),
}

impl Stream {
    /// Starts to describe a launch of `kernel` on this stream.
    #[inline]
    pub fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a> {
        let grid: Grid = Grid::Blocks(1.into());
        Launch {
            stream: self,
            kernel,
            grid,
            block: None,
            shared_memory: 0,
            cluster: None,
            is_cooperative: false,
        }
    }
}

impl Launch<'_> {
    /// A grid along x with at least `count` threads, in blocks of 256 unless [`Launch::block`] says otherwise.
    /// The kernel must skip the threads that are left over. With 0, nothing runs.
    #[inline]
    pub fn elements(self, count: usize) -> Self {
        Self { grid: Grid::Elements(count), ..self }
    }

    /// The number of blocks, in place of [`Launch::elements`].
    #[inline]
    pub fn grid(self, blocks: impl Into<Dim>) -> Self {
        Self { grid: Grid::Blocks(blocks.into()), ..self }
    }

    /// The threads in each block.
    #[inline]
    pub fn block(self, threads: impl Into<Dim>) -> Self {
        Self { block: Some(threads.into()), ..self }
    }

    /// The bytes of dynamic shared memory of each block, up to all that the GPU has for one.
    #[inline]
    pub fn shared_memory(self, bytes: usize) -> Self {
        Self { shared_memory: bytes, ..self }
    }

    /// The blocks in each cluster, which must divide the grid. It needs compute capability 9.0.
    #[inline]
    pub fn cluster(self, blocks: impl Into<Dim>) -> Self {
        Self { cluster: Some(blocks.into()), ..self }
    }

    /// Runs all blocks at once, so that they can wait for each other. [`Kernel::occupancy`] says how many fit.
    #[inline]
    pub fn cooperative(self) -> Self {
        Self { is_cooperative: true, ..self }
    }

    /// Puts the kernel into the stream, and does not wait for it.
    ///
    /// From CUDA 12.4, a wrong number of arguments or one of the wrong size is an error.
    ///
    /// # Safety
    ///
    /// - The arguments have the types of the kernel's parameters.
    /// - The kernel stays within the memory that it is passed, writes only what is passed as `&mut` or as a
    ///   [`SliceMut`](crate::SliceMut), and keeps no address for later. Memory that an
    ///   [`ArgumentList`](crate::ArgumentList) declares counts as passed.
    /// - Any other memory that it reaches is valid and not in conflicting use meanwhile. The globals of its module are
    ///   ordered with the uses of [their buffers](crate::Module::global), but not with other kernels that name them.
    /// - In a capture, all this holds at every replay, whatever the buffers then contain.
    #[inline]
    pub unsafe fn run<Kinds>(self, arguments: impl Arguments<Kinds>) -> Result<()> {
        let mut collected = Collected::default();
        arguments.collect(&mut collected);
        if let Some(globals) = &self.kernel.0.globals {
            collected.uses.push(Use { allocation: globals, access: globals.whole(Mode::ByName) });
        }
        // SAFETY: as the caller promises.
        unsafe { self.run_with(&collected.arguments, &collected.uses) }
    }

    #[inline]
    unsafe fn run_with(&self, arguments: &[Passed<'_>], uses: &[Use<'_>]) -> Result<()> {
        self.stream.context().check_owns("the kernel", &self.kernel.0.context)?;
        self.check(arguments)?;
        let Some((grid, block)) = self.shape()? else { return Ok(()) };
        self.kernel.allow_shared_memory(self.shared_memory)?;
        self.stream.keep_in_graph(&self.kernel.0);

        let mut pointers = SmallVec::<[*mut c_void; 8]>::new();
        arguments.iter().for_each(|argument| pointers.push(argument.pointer()));
        let values = if pointers.is_empty() { ptr::null_mut() } else { pointers.as_mut_ptr() };
        // SAFETY: as the caller promises. The driver copies the values before it returns.
        let started = self.stream.enqueue(uses, |_| unsafe { self.start(grid, block, values) });
        started.map_err(|error| self.failed(error))
    }

    #[cold]
    fn failed(&self, error: Error) -> Error {
        let grid = if let Grid::Blocks(grid) = self.grid { Some(grid) } else { None };
        let error = match [grid, self.block, self.cluster].into_iter().flatten().any(Dim::is_out_of_range) {
            true => Error::invalid(
                "a size of the grid, the block or the cluster is negative, or too large for 32 bits",
            ),
            false => error,
        };
        error.during(format_args!("launching `{}`", self.kernel.name()))
    }

    #[inline]
    fn check(&self, arguments: &[Passed<'_>]) -> Result<()> {
        let Some(sizes) = &self.kernel.0.parameters else { return Ok(()) };
        if sizes.iter().eq(arguments.iter().map(|argument| &argument.size)) {
            return Ok(());
        }
        Err(mismatch(self.kernel.name(), sizes, arguments))
    }

    /// The grid and the block, unless there are no elements.
    #[inline]
    fn shape(&self) -> Result<Option<(Dim, Dim)>> {
        let count: usize = match self.grid {
            Grid::Blocks(grid) => return Ok(Some((grid, self.block.unwrap_or(1.into())))),
            Grid::Elements(0) => return Ok(None),
            Grid::Elements(count) => count,
        };
        let block: Dim =
            self.block.unwrap_or(DEFAULT_BLOCK.min(self.kernel.0.resources.max_threads_per_block).into());
        // The driver refuses a zero, and says which.
        let threads = block.x.saturating_mul(block.y).saturating_mul(block.z).max(1) as usize;
        let cluster = self.cluster.map_or(1, |cluster| cluster.x.max(1) as usize);
        match count.div_ceil(threads).checked_next_multiple_of(cluster).map(i32::try_from) {
            Some(Ok(blocks)) => Ok(Some(((blocks as u32).into(), block))),
            _ => Err(Error::invalid(format!(
                "{count} elements need more blocks of {threads} than a grid can have"
            ))),
        }
    }

    #[inline]
    unsafe fn start(&self, grid: Dim, block: Dim, values: *mut *mut c_void) -> Result<()> {
        // A launch allocates the kernel's local memory if the context has too little of that.
        // SAFETY: as the caller of `run` promises. A launch that fails has not started.
        self.stream.context().reclaiming(|| unsafe { self.start_once(grid, block, values) })
    }

    #[inline]
    unsafe fn start_once(&self, grid: Dim, block: Dim, values: *mut *mut c_void) -> Result<()> {
        let (Dim { x, y, z }, function, shared) = (grid, self.kernel.0.raw, self.shared_memory as u32);
        let stream = self.stream.as_raw();
        // SAFETY: as the caller of `run` promises.
        unsafe {
            match self.cluster {
                Some(cluster) => return self.start_in_clusters(grid, block, cluster, values),
                None if self.is_cooperative => driver::launch_cooperative_kernel(
                    function, x, y, z, block.x, block.y, block.z, shared, stream, values,
                ),
                None => {
                    let extra: *mut *mut c_void = ptr::null_mut();
                    driver::launch_kernel(
                        function, x, y, z, block.x, block.y, block.z, shared, stream, values, extra,
                    )
                }
            }
        }
        .map_err(Error::from)
    }

    unsafe fn start_in_clusters(
        &self,
        grid: Dim,
        block: Dim,
        cluster: Dim,
        values: *mut *mut c_void,
    ) -> Result<()> {
        let Dim { x, y, z } = cluster;
        if x == 0 || y == 0 || z == 0 {
            return Err(Error::invalid(format!("a cluster cannot have ({x}, {y}, {z}) blocks")));
        }
        let mut attributes: [sys::CUlaunchAttribute; 2] = Default::default();
        attributes[0].id = sys::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        attributes[0].value.clusterDim = sys::CUlaunchAttributeValue_union_clusterDim { x, y, z };
        attributes[1].id = sys::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
        attributes[1].value.cooperative = self.is_cooperative.into();
        let config = sys::CUlaunchConfig {
            gridDimX: grid.x,
            gridDimY: grid.y,
            gridDimZ: grid.z,
            blockDimX: block.x,
            blockDimY: block.y,
            blockDimZ: block.z,
            sharedMemBytes: self.shared_memory as u32,
            hStream: self.stream.as_raw(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: attributes.len() as u32,
        };
        // SAFETY: as the caller of `run` promises.
        unsafe { Ok(driver::launch_kernel_ex(&config, self.kernel.0.raw, values, ptr::null_mut())?) }
    }
}

#[cold]
fn mismatch(kernel: &str, sizes: &[usize], arguments: &[Passed<'_>]) -> Error {
    let (count, given) = (sizes.len(), arguments.len());
    let wrong = (1..).zip(sizes.iter().zip(arguments)).find(|(_, (size, argument))| **size != argument.size);
    Error::invalid(match wrong {
        Some((place, (size, argument))) if count == given => format!(
            "parameter {place} of {count} of kernel `{kernel}` has {size} bytes, but its argument ({}) has {}",
            argument.type_name, argument.size
        ),
        _ => {
            format!("kernel `{kernel}` has {count} parameters, of {sizes:?} bytes, but got {given} arguments")
        }
    })
}
