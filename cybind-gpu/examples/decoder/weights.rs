//! The shape of the model, and random weights for it.

use cybind_gpu::Result;
use cybind_gpu::half::f16;

pub const VOCABULARY: usize = 512;
pub const CONTEXT: usize = 48;
pub const WIDTH: usize = 128;
pub const HEADS: usize = 4;
pub const LAYERS: usize = 3;

/// `M` holds one tensor: a `Vec` on the host, or a `Buffer` on the GPU.
pub struct Weights<M> {
    /// One row for each token. It also turns the last state into logits.
    pub tokens: M,
    pub positions: M,
    pub layers: Vec<Layer<M>>,
    pub last_norm: Affine<M>,
}

pub struct Layer<M> {
    pub attention_norm: Affine<M>,
    pub qkv: Affine<M>,
    pub projection: Affine<M>,
    pub mlp_norm: Affine<M>,
    pub up: Affine<M>,
    pub down: Affine<M>,
}

/// A matrix with one row for each element of the bias, or the gains of a layer norm.
pub struct Affine<M> {
    pub weight: M,
    pub bias: M,
}

impl<M> Weights<M> {
    /// Gives each tensor to `place`. The numbers are the same on every call.
    pub fn random(mut place: impl FnMut(Vec<f16>) -> Result<M>) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut tensor = |len: usize, mean: f32, spread: f32| {
            place((0..len).map(|_| f16::from_f32(mean + spread * (2.0 * random.f32() - 1.0))).collect())
        };
        let (tokens, positions) = (tensor(VOCABULARY * WIDTH, 0.0, 0.2)?, tensor(CONTEXT * WIDTH, 0.0, 0.5)?);
        // With no inputs, it is a layer norm.
        let mut affine = |outputs: usize, inputs: Option<usize>| -> Result<Affine<M>> {
            let weight = match inputs {
                Some(inputs) => tensor(outputs * inputs, 0.0, (3.0 / inputs as f32).sqrt())?,
                None => tensor(outputs, 1.0, 0.1)?,
            };
            Ok(Affine { weight, bias: tensor(outputs, 0.0, 0.1)? })
        };
        let layer = |_| {
            Ok(Layer {
                attention_norm: affine(WIDTH, None)?,
                qkv: affine(3 * WIDTH, Some(WIDTH))?,
                projection: affine(WIDTH, Some(WIDTH))?,
                mlp_norm: affine(WIDTH, None)?,
                up: affine(4 * WIDTH, Some(WIDTH))?,
                down: affine(WIDTH, Some(4 * WIDTH))?,
            })
        };
        let layers = (0..LAYERS).map(layer).collect::<Result<_>>()?;
        Ok(Self { tokens, positions, layers, last_norm: affine(WIDTH, None)? })
    }
}
