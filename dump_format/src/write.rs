//! Nothing is buffered, and a record follows all that it refers to, so a crash can only cut a dump short.

use std::collections::HashMap;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{ErrorKind, Result, Write};
use std::path::{Path, PathBuf};

use twox_hash::XxHash3_128;
use zstd::bulk::Compressor;

use crate::*;

fn private_folders() -> DirBuilder {
    #[cfg_attr(windows, allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

/// Makes `folder` if it is missing.
pub fn private_folder(folder: &Path) -> Result<()> {
    private_folders().recursive(true).create(folder)
}

fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

pub struct Writer {
    folder: PathBuf,
    launches: File,
    memory: File,
    compressor: Compressor<'static>,
    chunks: HashMap<u128, Chunk>,
    memory_bytes: u64,
    launch_bytes: u64,
    modules: u32,
}

impl Writer {
    /// Starts a process's dump in a new folder within `parent`.
    pub fn create(parent: &Path, header: &Header) -> Result<Self> {
        private_folder(parent)?;
        let mut number = 1;
        let folder = loop {
            let folder = parent.join(format!("{PROCESS_PREFIX}{number}"));
            match private_folders().create(&folder) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
                made => break made.map(|()| folder)?,
            }
        };
        private_folders().create(folder.join("modules"))?;
        let (launches, memory) = (private_file(&folder.join(LAUNCHES_FILE))?, private_file(&folder.join(MEMORY_FILE))?);
        private_file(&folder.join(HEADER_FILE))?
            .write_all((serde_json::to_string_pretty(header)? + "\n").as_bytes())?;
        let mut compressor = Compressor::new(1)?;
        compressor.include_checksum(true)?;
        let chunks = HashMap::new();
        Ok(Self { folder, launches, memory, compressor, chunks, memory_bytes: 0, launch_bytes: 0, modules: 0 })
    }

    /// A new file in the dump.
    pub fn file(&self, name: &str) -> Result<File> {
        private_file(&self.folder.join(name))
    }

    pub fn add_module(&mut self, texts: &[String]) -> Result<Module> {
        self.modules += 1;
        let module = Module { number: self.modules, parts: texts.len() as u32 };
        (1..).zip(texts).try_for_each(|(part, text)| self.file(&module.ptx_file(part))?.write_all(text.as_bytes()))?;
        Ok(module)
    }

    pub fn add_contents(&mut self, contents: &[u8]) -> Result<Vec<Chunk>> {
        contents.chunks(CHUNK_BYTES).map(|bytes| self.add_chunk(bytes)).collect()
    }

    fn add_chunk(&mut self, bytes: &[u8]) -> Result<Chunk> {
        let hash = XxHash3_128::oneshot(bytes);
        if let Some(&known) = self.chunks.get(&hash) {
            return Ok(known);
        }
        let frame = self.compressor.compress(bytes)?;
        self.memory.write_all(&frame)?;
        let chunk = Chunk(self.memory_bytes, frame.len() as u32);
        self.memory_bytes += frame.len() as u64;
        self.chunks.insert(hash, chunk);
        Ok(chunk)
    }

    pub fn add_record(&mut self, record: &Record) -> Result<()> {
        let line = serde_json::to_string(record)? + "\n";
        self.launch_bytes += line.len() as u64;
        self.launches.write_all(line.as_bytes())
    }

    /// What the launches and their memory take on disk.
    pub fn captured_bytes(&self) -> u64 {
        self.memory_bytes + self.launch_bytes
    }
}
