//! Dumps travel between people, so nothing in one is trusted.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::*;

/// The longest record, header or module. A launch that reaches a million buffers takes less.
const MAX_TEXT_BYTES: u64 = 512 << 20;

/// The dumps in `folder`, oldest first. It is either one process's dump, or holds several.
pub fn processes(folder: &Path) -> Result<Vec<PathBuf>> {
    if folder.join(HEADER_FILE).exists() {
        return Ok(vec![folder.into()]);
    }
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    let numbered = |entry: fs::DirEntry| {
        Some((entry.file_name().to_str()?.strip_prefix(PROCESS_PREFIX)?.parse::<u32>().ok()?, entry.path()))
    };
    let mut found: Vec<_> = entries.flatten().filter_map(numbered).collect();
    ensure!(!found.is_empty(), "{} holds no dump; `zluda run --dump` makes one", folder.display());
    found.sort();
    Ok(found.into_iter().map(|(_, path)| path).collect())
}

fn damaged(path: &Path) -> String {
    format!("the dump is damaged: {}", path.display())
}

fn open(path: &Path) -> Result<File> {
    let open = || {
        ensure!(path.metadata()?.is_file(), "it is not a plain file");
        Ok(File::open(path)?)
    };
    open().with_context(|| damaged(path))
}

fn read_text(path: &Path, limit: u64) -> Result<String> {
    let file = open(path)?;
    ensure!(file.metadata()?.len() <= limit, "{}: it passes the limit of {} MiB", damaged(path), MAX_TEXT_BYTES >> 20);
    std::io::read_to_string(file).with_context(|| damaged(path))
}

pub struct Reader {
    pub header: Header,
    folder: PathBuf,
    memory: File,
    launches: BufReader<File>,
    line: u64,
}

impl Reader {
    pub fn open(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let path = folder.join(HEADER_FILE);
        let text = read_text(&path, MAX_TEXT_BYTES)?;
        let Versioned { version } = serde_json::from_str(&text).with_context(|| damaged(&path))?;
        ensure!(
            (1..=VERSION).contains(&version),
            "{} has format version {version}, and this zluda reads up to {VERSION}",
            folder.display()
        );
        Ok(Self {
            header: serde_json::from_str(&text).with_context(|| damaged(&path))?,
            folder: folder.into(),
            memory: open(&folder.join(MEMORY_FILE))?,
            launches: BufReader::new(open(&folder.join(LAUNCHES_FILE))?),
            line: 0,
        })
    }

    pub fn next_launch(&mut self) -> Result<Option<(Launch, Outcome)>> {
        let pair = self.next_pair();
        pair.with_context(|| format!("{}, line {}", damaged(&self.folder.join(LAUNCHES_FILE)), self.line))
    }

    fn next_pair(&mut self) -> Result<Option<(Launch, Outcome)>> {
        let launch = match self.next_record()? {
            Some(Record::Launch(launch)) => launch,
            Some(Record::Outcome(_)) => bail!("an outcome has no launch"),
            None => return Ok(None),
        };
        let covers =
            |buffer: &Buffer, chunks: &[Chunk]| buffer.size.div_ceil(CHUNK_BYTES as u64) == chunks.len() as u64;
        let mut end = 0;
        for buffer in &launch.buffers {
            ensure!(buffer.size > 0 && covers(buffer, &buffer.before), "a buffer's contents do not fit its size");
            ensure!(buffer.address >= end, "buffers overlap or are out of order");
            end = buffer.address.checked_add(buffer.size).context("a buffer wraps around")?;
        }
        let outcome = match self.next_record()? {
            Some(Record::Outcome(outcome)) => outcome,
            Some(Record::Launch(_)) => bail!("a launch has no outcome"),
            None => Outcome::Failed("the program ended before this launch did".into()),
        };
        if let Outcome::After(after) = &outcome {
            let all_covered = launch.buffers.iter().zip(after).all(|(buffer, chunks)| covers(buffer, chunks));
            ensure!(after.len() == launch.buffers.len() && all_covered, "an outcome does not fit its launch");
        }
        Ok(Some((launch, outcome)))
    }

    fn next_record(&mut self) -> Result<Option<Record>> {
        let mut line = Vec::new();
        self.line += 1;
        let length = (&mut self.launches).take(MAX_TEXT_BYTES).read_until(b'\n', &mut line)?;
        ensure!((length as u64) < MAX_TEXT_BYTES, "it passes the limit of {} MiB", MAX_TEXT_BYTES >> 20);
        // A crash can cut the last record short, which leaves it with a record's start and no end.
        let is_cut = !line.ends_with(b"\n") && line.first().is_none_or(|&first| first == b'{');
        Ok(if is_cut { None } else { Some(serde_json::from_slice(&line)?) })
    }

    pub fn module(&self, module: Module) -> Result<Vec<String>> {
        let mut room = MAX_TEXT_BYTES;
        let read =
            |part| read_text(&self.folder.join(module.ptx_file(part)), room).inspect(|text| room -= text.len() as u64);
        (1..=module.parts).map(read).collect()
    }

    /// Each piece of one state of a buffer, with its offset.
    pub fn contents(&self, buffer: &Buffer, chunks: &[Chunk]) -> impl Iterator<Item = Result<(u64, Vec<u8>)>> {
        (0..).step_by(CHUNK_BYTES).zip(chunks).map(|(offset, &chunk)| {
            let bytes = self.chunk(chunk, (buffer.size - offset).min(CHUNK_BYTES as u64) as usize);
            let place = || format!("{}, at byte {}", damaged(&self.folder.join(MEMORY_FILE)), chunk.0);
            Ok((offset, bytes.with_context(place)?))
        })
    }

    fn chunk(&self, Chunk(offset, length): Chunk, size: usize) -> Result<Vec<u8>> {
        ensure!(length as usize <= 2 * CHUNK_BYTES, "a chunk is too long");
        let (mut file, mut frame) = (&self.memory, vec![0; length as usize]);
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut frame)).context("the file ends early")?;
        let bytes = zstd::bulk::decompress(&frame, size)?;
        ensure!(bytes.len() == size, "a chunk is too short");
        Ok(bytes)
    }
}
