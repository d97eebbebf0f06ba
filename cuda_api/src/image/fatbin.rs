//! The fatbin container: a header, then one entry for each target and kind of code.

use super::{Error, check_size, join, malformed, text};

pub const MAGIC: [u8; 4] = 0xba55ed50_u32.to_le_bytes();
pub const HEADER_BYTES: usize = 16;
const ENTRY_HEADER_BYTES: usize = 64;
/// Fatbins hold machine code for many targets, so they can be much larger than their PTX.
const MAX_BYTES: u64 = 4 << 30;

const KIND_PTX: u64 = 1;
const KIND_CUBIN: u64 = 2;
/// Ours: one of several PTX texts that together make the module.
const KIND_LINKED_PTX: u64 = 0x4c5a;

const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
/// A target such as `sm_90a` or `sm_100f`.
const SPECIFIC_TARGET: u64 = 0x30_0000;

/// The little-endian number of `size` bytes at `offset`.
fn field(bytes: &[u8], offset: usize, size: usize) -> Result<u64, Error> {
    Ok(range(bytes, offset as u64, size as u64)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}

fn range(bytes: &[u8], offset: u64, size: u64) -> Result<&[u8], Error> {
    let found = bytes.get(offset as usize..).and_then(|rest| rest.get(..size as usize));
    found.ok_or_else(|| malformed("the fatbin is cut short"))
}

/// The length of the container that starts with `header`.
pub fn length(header: &[u8]) -> Result<usize, Error> {
    let (header_bytes, entry_bytes) = (field(header, 6, 2)?, field(header, 8, 8)?);
    if !header.starts_with(&MAGIC) || header_bytes < HEADER_BYTES as u64 || entry_bytes > MAX_BYTES {
        return Err(malformed("the fatbin's header is damaged"));
    }
    Ok((header_bytes + entry_bytes) as usize)
}

struct Entry<'a> {
    kind: u64,
    target: u32,
    flags: u64,
    compressed_bytes: u64,
    plain_bytes: u64,
    payload: &'a [u8],
}

impl<'a> Entry<'a> {
    fn take(rest: &mut &'a [u8]) -> Result<Self, Error> {
        let header = range(rest, 0, field(rest, 4, 4)?)?;
        let flags = field(header, 40, 8)?;
        let entry = Self {
            kind: field(header, 0, 2)?,
            target: field(header, 28, 4)? as u32,
            flags,
            compressed_bytes: field(header, 16, 4)?,
            plain_bytes: if flags & (LZ4 | ZSTD) == 0 { 0 } else { field(header, 56, 8)? },
            payload: range(rest, header.len() as u64, field(header, 8, 8)?)?,
        };
        *rest = &rest[header.len() + entry.payload.len()..];
        Ok(entry)
    }

    fn contents(&self) -> Result<Vec<u8>, Error> {
        let (compressed, size) = (range(self.payload, 0, self.compressed_bytes)?, check_size(self.plain_bytes)?);
        if self.flags & LZ4 != 0 {
            lz4_flex::block::decompress(compressed, size).map_err(malformed)
        } else if self.flags & ZSTD != 0 {
            zstd::bulk::decompress(compressed, size).map_err(malformed)
        } else {
            Ok(self.payload.to_vec())
        }
    }
}

/// The PTX of the container at the start of `bytes`, which is moved past it.
pub fn ptx(bytes: &mut &[u8], architecture: u32) -> Result<Vec<String>, Error> {
    let container = range(bytes, 0, length(bytes)? as u64)?;
    *bytes = &bytes[container.len()..];
    let mut rest = &container[field(container, 6, 2)? as usize..];
    let mut entries = Vec::new();
    while !rest.is_empty() {
        entries.push(Entry::take(&mut rest)?);
    }
    let of_kind = |kind| entries.iter().filter(move |entry| entry.kind == kind);
    // The nearest target that is not above ours, or else the nearest above.
    let distance = |entry: &&Entry| {
        (entry.target > architecture, entry.flags & SPECIFIC_TARGET != 0, entry.target.abs_diff(architecture))
    };
    if let Some(entry) = of_kind(KIND_PTX).min_by_key(distance) {
        Ok(vec![text(entry.contents()?)?])
    } else if let Some(entry) = of_kind(KIND_CUBIN).min_by_key(distance) {
        super::elf::cubin_ptx(&entry.contents()?)
    } else {
        join(of_kind(KIND_LINKED_PTX).map(|entry| Ok(vec![text(entry.contents()?)?])))
    }
}

/// A self-contained image from which [`ptx`](super::ptx) gives `texts` back.
pub fn linked_image(texts: &[String]) -> Vec<u8> {
    container(texts.iter().flat_map(|text| entry(KIND_LINKED_PTX, text.as_bytes())).collect())
}

fn container(entries: Vec<u8>) -> Vec<u8> {
    [&MAGIC[..], &[1, 0, HEADER_BYTES as u8, 0], &(entries.len() as u64).to_le_bytes(), &entries].concat()
}

fn entry(kind: u64, payload: &[u8]) -> Vec<u8> {
    let padded = payload.len().next_multiple_of(8);
    let mut entry = [kind | (ENTRY_HEADER_BYTES as u64) << 32, padded as u64].map(u64::to_le_bytes).concat();
    entry.resize(ENTRY_HEADER_BYTES, 0);
    entry.extend(payload);
    entry.resize(ENTRY_HEADER_BYTES + padded, 0);
    entry
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::ptx;

    fn ptx_entry(target: u32, flags: u64, payload: &[u8], plain_bytes: u64) -> Vec<u8> {
        let mut entry = entry(KIND_PTX, payload);
        entry[16..20].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        entry[28..32].copy_from_slice(&target.to_le_bytes());
        entry[40..48].copy_from_slice(&flags.to_le_bytes());
        entry[56..64].copy_from_slice(&plain_bytes.to_le_bytes());
        entry
    }

    #[test]
    fn takes_the_nearest_target_however_it_is_compressed() {
        let entries = [
            ptx_entry(52, 0, b"old\0", 0),
            ptx_entry(75, LZ4, &lz4_flex::block::compress(b"middle\0"), 7),
            ptx_entry(90, ZSTD, &zstd::bulk::compress(b"new\0", 1).unwrap(), 4),
        ];
        let image = container(entries.concat());
        for (architecture, text) in [(30, "old"), (70, "old"), (80, "middle"), (120, "new")] {
            assert_eq!(ptx(&image, architecture).unwrap(), [text]);
        }
        for length in 4..image.len() {
            assert!(matches!(ptx(&image[..length], 80), Err(Error::Malformed(_))), "cut at {length}");
        }
    }

    #[test]
    fn refuses_a_decompression_bomb() {
        let bomb = zstd::bulk::compress(&vec![b' '; 1 << 24], 1).unwrap();
        for claimed in [100, 1 << 40] {
            assert!(matches!(ptx(&container(ptx_entry(80, ZSTD, &bomb, claimed)), 80), Err(Error::Malformed(_))));
        }
    }

    #[test]
    fn a_linked_image_gives_its_parts_back() {
        let texts = ["first".to_owned(), "12345678".to_owned()];
        assert_eq!(ptx(&linked_image(&texts), 80).unwrap(), texts);
        assert_eq!(ptx(&container(Vec::new()), 80), Err(Error::NoPtx));
    }
}
