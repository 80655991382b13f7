//! Inputs, and the textbook forms of what the kernels compute, in `f64`.

use xtask::Random;

/// Integers from `least` to `most`.
pub fn integers(seed: u64, count: usize, least: i64, most: i64) -> Vec<f64> {
    let mut random = Random(seed);
    (0..count).map(|_| (least + random.below((most - least + 1) as u64) as i64) as f64).collect()
}

/// Multiples of 1/64 from -2 to 2. Every float type holds them, and f32 holds their short sums of products.
pub fn numbers(seed: u64, count: usize) -> Vec<f64> {
    integers(seed, count, -128, 128).iter().map(|integer| integer / 64.0).collect()
}

/// Numbers of both signs, no two of them equal.
pub fn distinct(seed: u64, count: usize) -> Vec<f64> {
    numbers(seed, count)
        .iter()
        .zip(0..)
        .map(|(coarse, index)| coarse * 64.0 + f64::from(index) / 8192.0)
        .collect()
}

pub fn by_row<R: IntoIterator<Item = f64>>(
    values: &[f64],
    width: usize,
    each: impl Fn(&[f64]) -> R,
) -> Vec<f64> {
    values.chunks(width).flat_map(each).collect()
}

pub fn sum(row: &[f64]) -> f64 {
    row.iter().fold(0.0, |sum, x| sum + x)
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).fold(0.0, |sum, (x, y)| sum + x * y)
}

pub fn max(row: &[f64]) -> f64 {
    row.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

pub fn argmax(row: &[f64]) -> f64 {
    (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap() as f64
}

pub fn scale(row: &[f64], factor: f64) -> Vec<f64> {
    row.iter().map(|x| x * factor).collect()
}

pub fn zip(left: &[f64], right: &[f64], combine: impl Fn(f64, f64) -> f64) -> Vec<f64> {
    left.iter().zip(right).map(|(&x, &y)| combine(x, y)).collect()
}

pub fn softmax(row: &[f64]) -> Vec<f64> {
    let powers = Vec::from_iter(row.iter().map(|x| x.exp()));
    scale(&powers, sum(&powers).recip())
}

/// Large enough to show in the results.
pub const EPSILON: f64 = 0.125;

pub fn inverse_rms(row: &[f64]) -> f64 {
    (dot(row, row) / row.len() as f64 + EPSILON).sqrt().recip()
}

pub fn rms_norm(row: &[f64]) -> Vec<f64> {
    scale(row, inverse_rms(row))
}

pub fn layer_norm(row: &[f64]) -> Vec<f64> {
    let mean = sum(row) / row.len() as f64;
    rms_norm(&Vec::from_iter(row.iter().map(|x| x - mean)))
}
