//! The kernels: each is `kernels/NAME.cu` with an OpenCL C twin in `kernels/NAME.cl`, and a launch described here.
//!
//! Sizes are chosen so that a launch takes around a millisecond on one core.

use std::ops::Range;

use crate::workload::{Argument, Check, Workload};

fn int(value: u32) -> Argument {
    Argument::Scalar(value)
}

fn float(value: f32) -> Argument {
    Argument::Scalar(value.to_bits())
}

fn floats(count: u32, range: Range<f32>) -> Argument {
    Argument::Buffer(
        (0..count).map(|_| (range.start + fastrand::f32() * (range.end - range.start)).to_bits()).collect(),
    )
}

fn ints(count: u32, below: u32) -> Argument {
    Argument::Buffer((0..count).map(|_| fastrand::u32(..below)).collect())
}

fn bits(words: u32) -> Argument {
    ints(words, u32::MAX)
}

fn zeros(words: u32) -> Argument {
    Argument::Buffer(vec![0; words as usize])
}

/// The row starts of a sparse matrix with `lengths` entries in a row, and its total of entries.
fn row_starts(rows: u32, lengths: Range<u32>) -> (Argument, u32) {
    let mut starts = vec![0];
    for row in 0..rows as usize {
        starts.push(starts[row] + fastrand::u32(lengths.clone()));
    }
    let entries = starts[rows as usize];
    (Argument::Buffer(starts), entries)
}

/// A launch that does next to nothing.
pub fn tiny() -> Workload {
    let arguments = vec![int(32), float(0.5), floats(32, 0.0..1.0), zeros(32)];
    Workload { name: "saxpy", kind: "tiny", grid: [1, 1], block: [32, 1], check: Check::Floats, arguments }
}

pub fn workloads() -> Vec<Workload> {
    use Check::{Exact, Floats};
    fastrand::seed(1);
    let mut all = Vec::new();
    let mut add = |name, kind, grid, block, check, arguments| {
        all.push(Workload { name, kind, grid, block, check, arguments });
    };

    let n = 1_000_000_u32;
    let arguments = vec![int(n), float(0.5), floats(n, 0.0..1.0), floats(n, 0.0..1.0)];
    add("saxpy", "streaming", [n.div_ceil(256), 1], [256, 1], Floats, arguments);

    let (w, h) = (1000_u32, 1000_u32);
    let arguments = vec![bits(w * h), zeros(w * h / 4), int(w), int(h)];
    add("grayscale", "streaming", [w.div_ceil(32), h.div_ceil(8)], [32, 8], Exact, arguments);

    let arguments = vec![zeros(n), floats(n, 0.0..1.0), floats(n, 0.0..1.0), float(3.0), int(n)];
    add("triad", "grid-stride", [200, 1], [256, 1], Floats, arguments);

    let arguments = vec![floats(w * h, 0.0..1.0), zeros(w * h), int(w), int(h)];
    add("jacobi", "stencil", [w.div_ceil(16), h.div_ceil(16)], [16, 16], Floats, arguments);

    let (w, h) = (320, 240);
    let arguments = vec![floats(w * h, 0.0..1.0), zeros(w * h), int(w), int(h)];
    add("blur", "stencil", [w / 32, h / 8], [32, 8], Floats, arguments);

    let product = |n| vec![floats(n * n, 0.0..1.0), floats(n * n, 0.0..1.0), zeros(n * n), int(n)];
    add("matmul_naive", "dense loop", [13, 13], [16, 16], Floats, product(200));
    add("matmul_tiled", "tiled", [13, 13], [16, 16], Floats, product(208));

    let n = 800;
    add("transpose", "tiled", [n / 32, n / 32], [32, 8], Exact, vec![bits(n * n), zeros(n * n), int(n)]);

    let n = 250_000_u32;
    let arguments = vec![ints(n, 1000), zeros(n.div_ceil(256)), int(n)];
    add("reduce_tree", "reduction", [n.div_ceil(256), 1], [256, 1], Exact, arguments);

    let n = 1_000_000_u32;
    let arguments = vec![floats(n, 0.0..1.0), floats(n, 0.0..1.0), zeros(500), int(n)];
    add("dot_shuffle", "reduction", [500, 1], [256, 1], Floats, arguments);

    let (rows, columns) = (1000, 300);
    let arguments = vec![floats(rows * columns, -4.0..4.0), zeros(rows * columns), int(rows), int(columns)];
    add("softmax", "warp rows", [rows / 4, 1], [32, 4], Floats, arguments);

    let n = 300_000;
    add("histogram", "atomics", [60, 1], [256, 1], Exact, vec![bits(n / 4), zeros(256), int(n)]);

    let rows = 30_000_u32;
    let (starts, entries) = row_starts(rows, 4..20);
    let (columns, values) = (ints(entries, rows), floats(entries, 0.0..1.0));
    let arguments = vec![int(rows), starts, columns, values, floats(rows, 0.0..1.0), zeros(rows)];
    add("spmv", "irregular", [rows.div_ceil(128), 1], [128, 1], Floats, arguments);

    let (w, h) = (384, 256);
    add("mandelbrot", "irregular", [w / 16, h / 16], [16, 16], Exact, vec![zeros(w * h), int(w), int(h), int(64)]);

    let n = 200_000_u32;
    let (prices, strikes, years) = (floats(n, 5.0..30.0), floats(n, 1.0..100.0), floats(n, 0.25..10.0));
    let arguments = vec![prices, strikes, years, zeros(n), float(0.02), float(0.3), int(n)];
    add("black_scholes", "transcendental", [n.div_ceil(128), 1], [128, 1], Floats, arguments);

    let n = 1024;
    add("nbody", "transcendental", [n / 128, 1], [128, 1], Floats, vec![floats(4 * n, 0.0..1.0), zeros(4 * n), int(n)]);

    let n = 64 * 256;
    add("hash_chain", "integer", [64, 1], [256, 1], Exact, vec![bits(n), zeros(n), int(64)]);
    add("bitonic", "barrier-heavy", [64, 1], [256, 1], Exact, vec![bits(n), zeros(n)]);

    let n = 512 * 256;
    add("block_scan", "barrier-heavy", [512, 1], [256, 1], Exact, vec![ints(n, 1000), zeros(n)]);

    all
}
