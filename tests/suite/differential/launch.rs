//! Chooses arguments for a random kernel, and compares one launch with the model.
//!
//! A wrapping launch makes 32-bit index arithmetic overflow, and biases each pointer so that the wrapped indices are
//! in bounds. Code that assumed otherwise misses by gigabytes.

use anyhow::{Result, bail};
use fastrand::Rng;
use tests::{Argument, Buffer, Context};

use super::kernel::*;
use super::model::{self, Inputs, Results};

const TABLE_WORDS: u32 = 1 << 18;

/// The first index after each place where a 32-bit index jumps, whether it is signed or not.
const SEAMS: [u32; 2] = [0, 1 << 31];

pub struct Shape {
    grid: [u32; 3],
    block: [u32; 3],
}

impl Shape {
    pub fn random(rng: &mut Rng) -> Self {
        const WIDTHS: [u32; 9] = [8, 32, 33, 64, 100, 128, 256, 256, 1024];
        const SOLIDS: [[u32; 3]; 7] =
            [[16, 16, 1], [32, 4, 1], [64, 2, 2], [8, 4, 2], [7, 5, 1], [1, 64, 1], [32, 32, 1]];
        let block =
            if rng.bool() { [WIDTHS[rng.usize(..WIDTHS.len())], 1, 1] } else { SOLIDS[rng.usize(..SOLIDS.len())] };
        let most_blocks = (2048 / block.iter().product::<u32>()).min(20);
        Self { grid: [rng.u32(1..=most_blocks), rng.u32(1..=2), 1], block }
    }
}

pub fn table(context: &Context) -> Result<Buffer<u32>> {
    context.upload(&(0..TABLE_WORDS).map(table_entry).collect::<Vec<_>>())
}

/// Splits `sum` between a pointer's two biases.
fn set_biases(scalars: &mut [u32], pointer: Pointer, sum: u32, first: u32) {
    scalars[pointer.biases[0]] = first;
    scalars[pointer.biases[1]] = sum.wrapping_sub(first);
}

fn near_seam(rng: &mut Rng, reach: u32) -> u32 {
    SEAMS[rng.usize(..2)].wrapping_add(rng.u32(..2 * reach)).wrapping_sub(reach)
}

fn set_tame_window(scalars: &mut [u32], window: Window, rng: &mut Rng) {
    set_biases(scalars, window.pointer, 1 << 16, rng.u32(1 << 15..1 << 16));
    scalars[window.stride.0] = rng.u32(..4);
    if let Some([low, high]) = window.bounds {
        (scalars[low], scalars[high]) = (rng.u32(..(1 << 16) + 50), (1 << 16) + scalars[0] - 5);
    }
}

fn set_wrapping_window(scalars: &mut [u32], window: Window, rng: &mut Rng) {
    let threads = scalars[0];
    let (sum, first) = (near_seam(rng, 2 * threads), if rng.bool() { near_seam(rng, threads) } else { 0 });
    set_biases(scalars, window.pointer, sum, first);
    // Bits that the shift drops, or that send some threads out of bounds.
    let (stride, shift) = window.stride;
    scalars[stride] = rng.i32(-2..4) as u32 ^ (rng.u32(..2) << 31 >> rng.u32(..=shift.saturating_sub(1)));
    if let Some([low, high]) = window.bounds {
        let seam = sum.wrapping_add(1 << 30) & 1 << 31;
        (scalars[low], scalars[high]) = match rng.bool() {
            true => (seam, seam + (1 << 16)),
            false => (seam.wrapping_sub(1 << 16), seam.wrapping_sub(1)),
        };
    }
}

fn choose(kernel: &Kernel, shape: &Shape, wrapping: bool, rng: &mut Rng) -> (Inputs, Results) {
    let mut scalars: Vec<u32> =
        (0..kernel.scalars).map(|_| if wrapping { rng.u32(..) } else { rng.u32(..50) }).collect();
    let threads = shape.grid.iter().chain(&shape.block).product();
    scalars[0] = threads;
    for &view in &kernel.views {
        // The indices lie just before a seam or just after it.
        let sum = SEAMS[rng.usize(..2)].wrapping_sub(rng.u32(..2) * GLOBAL_COLUMNS * threads);
        // With a sum of zero the pointer is a whole buffer, and only the partial sums wrap.
        let (sum, first) = if wrapping { (sum * rng.u32(..2), near_seam(rng, threads)) } else { (0, 0) };
        set_biases(&mut scalars, view, sum, first);
    }
    for &window in &kernel.windows {
        (if wrapping && rng.bool() { set_wrapping_window } else { set_tame_window })(&mut scalars, window, rng);
    }
    let view_columns = [0, [0, 1, 2, 10][rng.usize(..4)]];
    let mut inputs = Inputs { grid: shape.grid, block: shape.block, scalars, view_columns };
    loop {
        let results = model::run(kernel, &inputs);
        let spans = results.reach.iter().map(|reach| reach.as_ref().map_or(0, |reach| reach.end() - reach.start()));
        let mut too_wide =
            spans.zip(&kernel.windows).filter(|(span, _)| *span >= (TABLE_WORDS - TABLE_PERIOD).into()).peekable();
        if too_wide.peek().is_none() {
            drop(too_wide);
            return (inputs, results);
        }
        for (_, &window) in too_wide {
            (if rng.u32(..4) != 0 && wrapping { set_wrapping_window } else { set_tame_window })(
                &mut inputs.scalars,
                window,
                rng,
            );
        }
    }
}

pub struct Trial<'a> {
    pub context: &'a Context,
    pub kernel: &'a Kernel,
    pub function: tests::Kernel<'a>,
    pub table: &'a Buffer<u32>,
}

impl Trial<'_> {
    pub fn launch(&self, shape: &Shape, wrapping: bool, rng: &mut Rng) -> Result<()> {
        let (inputs, expected) = choose(self.kernel, shape, wrapping, rng);
        let (scalars, threads) = (&inputs.scalars, inputs.scalars[0]);
        let memory = self.context.upload(&model::initial_memory(threads))?;
        let views = self.kernel.views.iter().zip(inputs.view_columns).map(|(view, column)| {
            let first_index = view.sign.extend(scalars[view.biases[0]].wrapping_add(scalars[view.biases[1]]));
            memory.address.wrapping_add_signed(4 * (i64::from(column * threads) - first_index))
        });
        let windows = expected.reach.iter().map(|reach| {
            let first_index = reach.as_ref().map_or(0, |reach| reach.start() & -i64::from(TABLE_PERIOD));
            self.table.address.wrapping_add_signed(-4 * first_index)
        });
        let pointers: Vec<u64> = views.chain(windows).collect();
        let arguments = pointers.iter().map(|pointer| pointer as &dyn Argument);
        let arguments: Vec<_> = arguments.chain(scalars.iter().map(|scalar| scalar as &dyn Argument)).collect();

        let mut function = self.function;
        function.dynamic_shared_bytes = if self.kernel.dynamic_shared { 4 * SHARED_COLUMNS * SHARED_ROWS } else { 0 };
        let Inputs { grid, block, view_columns, .. } = inputs;
        // The supervisor quotes this if the job fails, even by a crash.
        eprintln!("grid {grid:?}, block {block:?}, views at columns {view_columns:?}, scalars {scalars:x?}");
        // SAFETY: the model has shown every access to be in bounds.
        unsafe { function.launch(grid, block, &arguments)? };
        let got = memory.read()?;
        let mut wrong = (0..got.len()).filter(|&index| got[index] != expected.global[index]);
        if let Some(index) = wrong.next() {
            let (column, row, count) = (index as u32 / threads, index as u32 % threads, wrong.count() + 1);
            let (got, want) = (got[index], expected.global[index]);
            bail!("{count} words wrong; column {column}, row {row} is {got:#x}, expected {want:#x}");
        }
        Ok(())
    }
}
