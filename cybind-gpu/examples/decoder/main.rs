//! Decodes with a small GPT-2-style transformer in f16, and checks every step's logits against the CPU.
//!
//! One forward function runs the prompt step by step, and is then captured into a graph for the rest.
//!
//! `cargo run -p cybind-gpu --example decoder --features blas`

mod reference;
mod weights;

use cybind_gpu::blas::{Activation, Gemm, Matrix};
use cybind_gpu::half::f16;
use cybind_gpu::{Buffer, Compiler, Context, Kernel, Pinned, Queue, Result, Stream};

use crate::reference::Reference;
use crate::weights::{Affine, CONTEXT, HEADS, LAYERS, VOCABULARY, WIDTH, Weights};

const PROMPT: [usize; 8] = [17, 301, 5, 88, 460, 5, 129, 2];

struct Model {
    weights: Weights<Buffer<f16>>,
    embed: Kernel,
    layer_norm: Kernel,
    attend: Kernel,
}

/// What one sequence keeps from step to step.
struct Sequence {
    /// The step's token and its position.
    step: Pinned<u32>,
    /// The keys and the values of each layer.
    caches: Vec<Buffer<f16>>,
    logits: Pinned<f32>,
}

impl Model {
    fn load(stream: &Stream) -> Result<Self> {
        let gpu = stream.context();
        let compiler = Compiler::new().option(format!("-DWIDTH={WIDTH}")).option(format!("-DHEADS={HEADS}"));
        let image = compiler.compile(include_str!("kernels.cu"), gpu.device().compute_capability()?)?;
        let module = gpu.load(&image)?;
        Ok(Self {
            weights: Weights::random(|tensor| stream.upload(&tensor))?,
            embed: module.kernel("embed")?,
            layer_norm: module.kernel("layer_norm<__half>")?,
            attend: module.kernel("attend")?,
        })
    }

    /// Runs one step if `queue` is a stream, and records one if it is a capture.
    fn forward(&self, queue: &impl Queue, sequence: &mut Sequence) -> Result<()> {
        let Weights { tokens, positions, layers, last_norm } = &self.weights;
        let (mut step, mut x) = (queue.uninit::<u32>(2)?, queue.uninit::<f16>(WIDTH)?);
        queue.copy(&sequence.step, &mut step)?;
        // SAFETY: the token and the position are within their tables, and `x` has an element for each thread.
        unsafe { queue.launch(&self.embed).block(WIDTH).run((&step, tokens, positions, &mut x))? };

        for (layer, cache) in layers.iter().zip(&mut sequence.caches) {
            let (mut qkv, mut attended) = (queue.uninit(3 * WIDTH)?, queue.uninit::<f16>(WIDTH)?);
            linear(queue, &layer.qkv, &self.norm(queue, &layer.attention_norm, &x)?).run(row(&mut qkv))?;
            let attend = queue.launch(&self.attend).grid(HEADS).block(WIDTH / HEADS);
            // SAFETY: the cache has room for this position, and the other buffers have the model's width.
            unsafe { attend.run((&step, &qkv, cache, &mut attended))? };
            linear(queue, &layer.projection, &attended).beta(1.0).run(row(&mut x))?;

            let (normed, mut hidden) = (self.norm(queue, &layer.mlp_norm, &x)?, queue.uninit(4 * WIDTH)?);
            linear(queue, &layer.up, &normed).activation(Activation::Gelu).run(row(&mut hidden))?;
            linear(queue, &layer.down, &hidden).beta(1.0).run(row(&mut x))?;
        }

        let (normed, mut logits) = (self.norm(queue, last_norm, &x)?, queue.uninit(VOCABULARY)?);
        let rows = Matrix::row_major(tokens, VOCABULARY, WIDTH);
        queue
            .gemm(Matrix::row_major(&normed, 1, WIDTH), rows.transposed())
            .output::<f32>()
            .run(row(&mut logits))?;
        queue.copy(&logits, &mut sequence.logits)
    }

    fn norm(&self, queue: &impl Queue, norm: &Affine<Buffer<f16>>, x: &Buffer<f16>) -> Result<Buffer<f16>> {
        let mut y = queue.uninit(WIDTH)?;
        // SAFETY: all four buffers have the model's width.
        unsafe { queue.launch(&self.layer_norm).block(32).run((x, &norm.weight, &norm.bias, &mut y))? };
        Ok(y)
    }
}

fn linear<'a>(queue: &'a impl Queue, layer: &'a Affine<Buffer<f16>>, x: &'a Buffer<f16>) -> Gemm<'a, f16> {
    let weight = Matrix::row_major(&layer.weight, layer.bias.len(), x.len());
    queue.gemm(Matrix::row_major(x, 1, x.len()), weight.transposed()).bias(&layer.bias)
}

fn row<T: cybind_gpu::blas::Element>(buffer: &mut Buffer<T>) -> Matrix<&mut Buffer<T>> {
    let len = buffer.len();
    Matrix::row_major(buffer, 1, len)
}

fn main() -> Result<()> {
    let gpu = Context::new(0)?;
    let stream = gpu.stream()?;
    let (model, mut reference) = (Model::load(&stream)?, Reference::new()?);
    let cache_len = CONTEXT * 2 * WIDTH;
    let caches = stream.zeros(LAYERS * cache_len)?.into_chunks(cache_len)?;
    let mut sequence = Sequence { step: gpu.pinned(2)?, caches, logits: gpu.pinned(VOCABULARY)? };
    let graph = gpu.capture(|capture| model.forward(capture, &mut sequence))?;

    let (mut tokens, mut worst) = (PROMPT.to_vec(), 0f64);
    for position in 0..CONTEXT {
        sequence.step.host_mut()?.copy_from_slice(&[tokens[position] as u32, position as u32]);
        if position < PROMPT.len() {
            model.forward(&stream, &mut sequence)?;
        } else {
            stream.replay_with(&graph, (&sequence.step, &mut sequence.logits))?;
        }
        let logits = sequence.logits.host()?;
        let error = relative_error(logits, &reference.logits(tokens[position], position));
        assert!(error < 5e-3, "the logits at position {position} are off by {error}");
        worst = worst.max(error);
        if position + 1 == tokens.len() {
            tokens.extend((0..VOCABULARY).max_by(|&one, &other| logits[one].total_cmp(&logits[other])));
        }
    }
    println!(
        "{tokens:?}\nthe logits of all {CONTEXT} steps agree with the CPU's, to {worst:.1e} of their length"
    );
    Ok(())
}

fn relative_error(found: &[f32], expected: &[f64]) -> f64 {
    let difference: f64 =
        found.iter().zip(expected).map(|(&found, expected)| (f64::from(found) - expected).powi(2)).sum();
    (difference / expected.iter().map(|it| it * it).sum::<f64>()).sqrt()
}
