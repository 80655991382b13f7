//! Makes the examples' PTX with nvcc, and their data with plain loops that never see the PTX.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use half::f16;
use ptx2gcn_launch::{Array, Element};
use xtask::{Random, workspace};

use crate::run;

type Arrays = Vec<(&'static str, Array)>;
type Reference = fn(&mut Random) -> Arrays;

const EXAMPLES: [(&str, Reference); 3] =
    [("saxpy", saxpy), ("depthwise_conv_fp16", depthwise_conv), ("nchw_to_nhwc", nchw_to_nhwc)];

pub fn regenerate() -> Result<()> {
    for (name, reference) in EXAMPLES {
        let folder = workspace().join("examples").join(name);
        for (stem, array) in reference(&mut Random(1)) {
            fs::write(folder.join(format!("{stem}.npy")), array.to_npy())?;
        }
        compile(&folder, "kernel.cu", "kernel.ptx")?;
    }
    for name in ["layout", "convolution"] {
        compile(
            &workspace().join("examples/pipeline"),
            &format!("kernels/{name}.cu"),
            &format!("ptx/{name}.ptx"),
        )?;
    }
    Ok(())
}

fn compile(folder: &Path, source: &str, ptx: &str) -> Result<()> {
    run(Command::new("nvcc").args(["-ptx", "-arch=compute_80", source, "-o", ptx]).current_dir(folder))
}

fn singles(shape: &[usize], values: &[f32]) -> Array {
    array(Element::Float(4), shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

fn halves(shape: &[usize], values: &[f16]) -> Array {
    array(Element::Float(2), shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

fn array(element: Element, shape: &[usize], bytes: Vec<u8>) -> Array {
    Array { element, shape: shape.iter().map(|&extent| extent as u64).collect(), bytes }
}

fn noise(random: &mut Random, count: usize) -> Vec<f32> {
    (0..count).map(|_| random.unit()).collect()
}

fn saxpy(random: &mut Random) -> Arrays {
    // The arrays are longer than `n`, to show that the last threads store nothing.
    let (n, length, a) = (300, 320, 2.5_f32);
    let (x, y) = (noise(random, length), noise(random, length));
    let result: Vec<_> = (0..length).map(|i| if i < n { a.mul_add(x[i], y[i]) } else { y[i] }).collect();
    [("x", x), ("y", y), ("y.expect", result)]
        .map(|(stem, values)| (stem, singles(&[length], &values)))
        .into()
}

fn depthwise_conv(random: &mut Random) -> Arrays {
    let (height, width, channels, stride) = (11_usize, 13_usize, 12, 2);
    let mut tensor = |count| Vec::from_iter(noise(random, count).into_iter().map(f16::from_f32));
    let (image, weight, bias) = (tensor(height * width * channels), tensor(9 * channels), tensor(channels));
    let mut out = Vec::new();
    for (y, x) in (0..height).step_by(stride).flat_map(|y| (0..width).step_by(stride).map(move |x| (y, x))) {
        for channel in 0..channels {
            let mut sum = bias[channel].to_f32();
            for tap in 0..9 {
                let (row, column) = ((y + tap / 3).wrapping_sub(1), (x + tap % 3).wrapping_sub(1));
                if row < height && column < width {
                    let value = image[(row * width + column) * channels + channel].to_f32();
                    sum = value.mul_add(weight[tap * channels + channel].to_f32(), sum);
                }
            }
            out.push(f16::from_f32(sum.max(0.0)));
        }
    }
    let out_shape = [height.div_ceil(stride), width.div_ceil(stride), channels];
    vec![
        ("image", halves(&[height, width, channels], &image)),
        ("weight", halves(&[3, 3, channels], &weight)),
        ("bias", halves(&[channels], &bias)),
        ("out", halves(&out_shape, &vec![f16::NAN; out.len()])),
        ("out.expect", halves(&out_shape, &out)),
    ]
}

fn nchw_to_nhwc(random: &mut Random) -> Arrays {
    let (images, channels, height, width) = (2, 19, 5, 7);
    let pixels = height * width;
    let nchw = noise(random, images * channels * pixels);
    let source = |i| (i / (pixels * channels) * channels + i % channels) * pixels + i / channels % pixels;
    let nhwc: Vec<_> = (0..nchw.len()).map(|i| nchw[source(i)]).collect();
    vec![
        ("nchw", singles(&[images, channels, height, width], &nchw)),
        ("nhwc", singles(&[images, height, width, channels], &vec![f32::NAN; nhwc.len()])),
        ("nhwc.expect", singles(&[images, height, width, channels], &nhwc)),
    ]
}
