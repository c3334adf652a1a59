//! The same model on the CPU, in f64.

use std::f64::consts::PI;

use cybind_gpu::Result;

use crate::weights::{Affine, HEADS, LAYERS, WIDTH, Weights};

pub struct Reference {
    weights: Weights<Vec<f64>>,
    /// For each layer, the query, the key and the value of each position so far.
    caches: Vec<Vec<Vec<f64>>>,
}

impl Reference {
    pub fn new() -> Result<Self> {
        let weights = Weights::random(|tensor| Ok(tensor.into_iter().map(f64::from).collect()))?;
        Ok(Self { weights, caches: vec![Vec::new(); LAYERS] })
    }

    pub fn logits(&mut self, token: usize, position: usize) -> Vec<f64> {
        let Weights { tokens, positions, layers, last_norm } = &self.weights;
        let mut x = add(&tokens[token * WIDTH..][..WIDTH], &positions[position * WIDTH..]);
        for (layer, cache) in layers.iter().zip(&mut self.caches) {
            cache.push(linear(&layer.qkv, &norm(&layer.attention_norm, &x)));
            x = add(&x, &linear(&layer.projection, &attend(cache)));
            let hidden = Vec::from_iter(linear(&layer.up, &norm(&layer.mlp_norm, &x)).into_iter().map(gelu));
            x = add(&x, &linear(&layer.down, &hidden));
        }
        let x = norm(last_norm, &x);
        tokens.chunks(WIDTH).map(|row| dot(row, &x)).collect()
    }
}

fn attend(cache: &[Vec<f64>]) -> Vec<f64> {
    let (head, query) = (WIDTH / HEADS, &cache[cache.len() - 1]);
    let element = |index: usize| {
        let start = index / head * head;
        let score =
            |qkv: &Vec<f64>| dot(&query[start..][..head], &qkv[WIDTH + start..]) / (head as f64).sqrt();
        let shares = Vec::from_iter(cache.iter().map(|qkv| score(qkv).exp()));
        dot(&shares, &Vec::from_iter(cache.iter().map(|qkv| qkv[2 * WIDTH + index])))
            / shares.iter().sum::<f64>()
    };
    (0..WIDTH).map(element).collect()
}

fn linear(layer: &Affine<Vec<f64>>, x: &[f64]) -> Vec<f64> {
    layer.weight.chunks(x.len()).zip(&layer.bias).map(|(row, bias)| dot(row, x) + bias).collect()
}

fn norm(layer: &Affine<Vec<f64>>, x: &[f64]) -> Vec<f64> {
    let mean = x.iter().sum::<f64>() / WIDTH as f64;
    let deviation = (x.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / WIDTH as f64 + 1e-5).sqrt();
    (0..WIDTH).map(|at| (x[at] - mean) / deviation * layer.weight[at] + layer.bias[at]).collect()
}

fn gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(left, right)| left + right).collect()
}
