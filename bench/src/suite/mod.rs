//! The kernels: each is `kernels/NAME.cu` with an OpenCL C twin in `kernels/NAME.cl`, and a launch described here.
//!
//! Sizes are chosen so that a launch takes around a millisecond on one core.

mod held_out;
mod tuned;

use std::ops::Range;

use crate::workload::Check::{self, Exact, Floats};
use crate::workload::{Argument, Workload};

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

fn unit(count: u32) -> Argument {
    floats(count, 0.0..1.0)
}

/// Pairs of f16 between a quarter and one.
fn halves(pairs: u32) -> Argument {
    Argument::Buffer((0..pairs).map(|_| fastrand::u32(..) & 0x07ff_07ff).map(|bits| bits + 0x3400_3400).collect())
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
    Workload { name: "saxpy", kind: "tiny", is_held_out: false, grid: [1, 1], block: [32, 1], check: Floats, arguments }
}

/// Several blocks and a loop, so the CPU device cannot tell that one thread is enough.
pub fn tiny_loop() -> Workload {
    let arguments = vec![zeros(256), floats(256, 0.0..1.0), floats(256, 0.0..1.0), float(3.0), int(256)];
    Workload { name: "triad", grid: [4, 1], arguments, ..tiny() }
}

fn product(n: u32) -> Vec<Argument> {
    vec![floats(n * n, 0.0..1.0), floats(n * n, 0.0..1.0), zeros(n * n), int(n)]
}

#[derive(Default)]
struct Suite {
    workloads: Vec<Workload>,
    is_held_out: bool,
}

impl Suite {
    fn add(
        &mut self,
        name: &'static str,
        kind: &'static str,
        grid: [u32; 2],
        block: [u32; 2],
        check: Check,
        arguments: Vec<Argument>,
    ) {
        self.workloads.push(Workload { name, kind, is_held_out: self.is_held_out, grid, block, check, arguments });
    }
}

pub fn workloads() -> Vec<Workload> {
    fastrand::seed(1);
    let mut suite = Suite::default();
    tuned::add(&mut suite);
    suite.is_held_out = true;
    held_out::add(&mut suite);
    suite.workloads
}
