//! PTX cases with results recorded from NVIDIA hardware, and a runner that survives crashes and hangs of the driver.
//!
//! `instructions.json.xz` holds `columns`, each the base64 of one little-endian u64 for every thread, and `cases`,
//! whose fields [`Case`] describes.

mod compare;
pub mod supervisor;

use std::collections::HashMap;
use std::io::Read;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use base64::prelude::*;
pub use compare::{Tolerance, agree};
use cuda_client::Context;
use serde::Deserialize;

#[derive(Deserialize)]
struct Recording {
    columns: HashMap<String, String>,
    cases: Vec<Case>,
}

static RECORDING: LazyLock<Recording> = LazyLock::new(|| {
    let mut json = String::new();
    let mut reader = lzma_rust2::XzReader::new(&include_bytes!("../instructions.json.xz")[..], false);
    reader.read_to_string(&mut json).expect("the recording is xz");
    serde_json::from_str(&json).expect("the recording is JSON")
});

/// Every recorded case, grouped by family.
pub fn cases() -> &'static [Case] {
    &RECORDING.cases
}

#[derive(Deserialize)]
pub struct Case {
    /// `family/form`.
    pub name: String,
    /// A module whose kernel is `probe(input, output)`. Both point to columns that lie back to back.
    pub ptx: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    lanes: usize,
    /// Keys of the input columns.
    inputs: Vec<String>,
    /// The PTX type of each output column.
    outputs: Vec<String>,
    expected: Vec<String>,
    /// `None` for bit-exact results.
    tolerance: Option<Tolerance>,
    /// Threads whose result PTX leaves unspecified.
    ignored: Vec<usize>,
}

impl Case {
    pub fn family(&self) -> &str {
        self.name.split_once('/').map_or(&self.name, |(family, _)| family)
    }

    /// Fails with the first wrong lane and its inputs.
    pub fn run(&self, context: &Context) -> Result<()> {
        let inputs: Vec<Vec<u64>> = self.inputs.iter().map(|key| decode(&RECORDING.columns[key])).collect();
        let module = context.load(&self.ptx)?;
        let (input, output) = (context.upload(&inputs.concat())?, context.zeroed(self.lanes * self.outputs.len())?);
        // SAFETY: each thread of a probe touches only its own row of the columns.
        unsafe { module.kernel("probe")?.launch(self.grid, self.block, &[&input, &output])? };
        context.synchronize()?;

        let results: Vec<u64> = output.read()?;
        for (index, (got, kind)) in results.chunks(self.lanes).zip(&self.outputs).enumerate() {
            let want = decode(&self.expected[index]);
            let is_wrong = |&lane: &usize| !agree(got[lane], want[lane], kind, self.tolerance);
            let mut wrong = (0..self.lanes).filter(|lane| !self.ignored.contains(lane)).filter(is_wrong);
            if let Some(lane) = wrong.next() {
                let inputs: Vec<u64> = inputs.iter().map(|column| column[lane]).collect();
                let (count, got, want) = (wrong.count() + 1, got[lane], want[lane]);
                bail!("{count} lanes wrong; lane {lane}: inputs {inputs:x?}, r{index} = {got:#x}, expected {want:#x}");
            }
        }
        Ok(())
    }
}

fn decode(column: &str) -> Vec<u64> {
    bytemuck::pod_collect_to_vec(&BASE64_STANDARD.decode(column).expect("columns are base64"))
}
