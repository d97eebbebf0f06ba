//! The dump of one process. `docs/dumps.md` specifies it.
//!
//! Users keep dumps, so every later release must read what this one writes: a new field needs a default, and a
//! change that an older reader would misunderstand needs a new [`VERSION`].
#![forbid(unsafe_code)]

mod read;
pub mod settings;
mod write;

use serde::{Deserialize, Serialize};

pub use read::{Reader, processes};
pub use write::{Writer, private_folder};

pub const VERSION: u32 = 1;
/// Memory is stored in pieces of this size, so that what a launch leaves alone is stored once.
pub const CHUNK_BYTES: usize = 1 << 20;

const HEADER_FILE: &str = "dump.json";
const LAUNCHES_FILE: &str = "launches.jsonl";
const MEMORY_FILE: &str = "memory.bin";
const PROCESS_PREFIX: &str = "process-";

#[derive(Debug, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    pub command: Vec<String>,
    /// The library that the calls went to.
    pub driver: String,
}

/// PTX texts that are linked together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub number: u32,
    pub parts: u32,
}

impl Module {
    pub fn ptx_file(self, part: u32) -> String {
        format!("modules/{}-{part}.ptx", self.number)
    }

    pub fn errors_file(self) -> String {
        format!("modules/{}-errors.txt", self.number)
    }
}

/// The offset and length of a zstd frame in the memory file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk(u64, u32);

/// An allocation or a module variable that a launch can reach.
#[derive(Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub address: u64,
    pub size: u64,
    /// Its name, if it is a variable of the kernel's module.
    pub variable: Option<String>,
    /// How it was reached, for people to read.
    pub origin: String,
    pub before: Vec<Chunk>,
}

impl Buffer {
    pub fn end(&self) -> u64 {
        self.address + self.size
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub cooperative: bool,
}

/// It is written before the kernel starts.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// Counts all launches of the process from 1, captured or not.
    pub number: u64,
    pub kernel: String,
    pub module: Module,
    pub device: String,
    #[serde(flatten)]
    pub shape: Shape,
    pub stack_bytes: u64,
    /// Packed as the kernel declares them.
    #[serde(with = "hex")]
    pub parameters: Vec<u8>,
    /// In order of address.
    pub buffers: Vec<Buffer>,
}

/// How the launch before it in the file ended.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The contents of each buffer.
    After(Vec<Vec<Chunk>>),
    /// Why there is nothing to compare with.
    Failed(String),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Launch(Launch),
    Outcome(Outcome),
}

/// The places where parameters and memory can hold a pointer: each offset, with its value.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = (usize, u64)> {
    bytes.as_chunks().0.iter().enumerate().map(|(index, &word)| (8 * index, u64::from_le_bytes(word)))
}
