//! What kernels can point to, and what one launch reaches.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use cuda_api::*;
use cuda_client::{Api, check};
use dump_format::words;

#[derive(Clone, Copy)]
pub struct Region {
    pub size: u64,
    /// Virtual memory, in which one array may run on through several regions.
    pub is_mapping: bool,
}

/// Regions by address. Some may be gone with their context or module, which shows when they are read.
#[derive(Default)]
pub struct Memory {
    regions: BTreeMap<u64, Region>,
    /// The handles of textures and surfaces.
    pub textures: Vec<u64>,
}

impl Memory {
    pub fn insert(&mut self, address: u64, size: u64, is_mapping: bool) {
        if size > 0 {
            self.clear(address, size);
            self.regions.insert(address, Region { size, is_mapping });
        }
    }

    pub fn remove(&mut self, address: u64) -> Option<Region> {
        self.regions.remove(&address)
    }

    pub fn clear(&mut self, address: u64, size: u64) {
        while let Some((&start, _)) = (self.regions.range(..address.saturating_add(size)).next_back())
            .filter(|&(start, region)| start + region.size > address)
        {
            self.regions.remove(&start);
        }
    }

    /// The regions that an address lies in or at the end of. C++ passes both kinds of pointer.
    fn around(&self, address: u64) -> impl Iterator<Item = (u64, Region)> {
        let candidates = self.regions.range(..=address).rev().map(|(&start, &region)| (start, region));
        candidates.take_while(move |(start, region)| start + region.size >= address)
    }
}

pub fn read(api: &Api, address: u64, size: u64) -> Result<Vec<u8>> {
    let (mut kind, mut bytes) = (0u32, vec![0u8; size as usize]);
    // SAFETY: the sizes are those of the locals. The first call keeps the copy from taking a stale address for
    // ordinary host memory.
    unsafe {
        let known = api.cuPointerGetAttribute((&raw mut kind).cast(), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
        check(known, "cuPointerGetAttribute")?;
        check(api.cuMemcpy(bytes.as_mut_ptr() as u64, address, bytes.len()), "cuMemcpy")?;
    }
    Ok(bytes)
}

pub struct Reached {
    pub origin: String,
    pub contents: Vec<u8>,
}

/// Follows pointers from a launch's parameters and variables. Any word that leads to a region counts as one.
pub struct Search<'a> {
    api: &'a Api,
    memory: &'a Memory,
    /// Handles that put the launch beyond us.
    textures: &'a [u64],
    /// How many more bytes may be reached.
    room: u64,
    /// `None` for a region that cannot be read.
    found: BTreeMap<u64, Option<Reached>>,
    unread: Vec<(u64, Region, String)>,
}

impl<'a> Search<'a> {
    pub fn new(api: &'a Api, memory: &'a Memory, samples_textures: bool, room: u64) -> Self {
        let textures = if samples_textures { &memory.textures[..] } else { &[] };
        Self { api, memory, textures, room, found: BTreeMap::new(), unread: Vec::new() }
    }

    pub fn add(&mut self, address: u64, origin: impl Fn() -> String) {
        for (start, region) in self.memory.around(address) {
            self.add_region(start, region, &origin);
        }
    }

    pub fn add_region(&mut self, start: u64, region: Region, origin: impl Fn() -> String) {
        self.found.entry(start).or_insert_with(|| {
            self.unread.push((start, region, origin()));
            None
        });
    }

    /// `origin` describes an offset in `bytes`.
    pub fn scan(&mut self, bytes: &[u8], origin: impl Fn(usize) -> String) -> Result<()> {
        let is_texture = |(_, word)| self.textures.contains(&word);
        ensure!(self.textures.is_empty() || !words(bytes).any(is_texture), "it may use a texture or a surface");
        let regions = &self.memory.regions;
        if let Some(((&lowest, _), (last, region))) = regions.first_key_value().zip(regions.last_key_value()) {
            for (offset, word) in words(bytes).filter(|(_, word)| (lowest..=last + region.size).contains(word)) {
                self.add(word, || origin(offset));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<impl Iterator<Item = (u64, Reached)>> {
        while let Some((start, region, origin)) = self.unread.pop() {
            ensure!(region.size <= self.room, "the memory that it reaches could pass the dump's size limit");
            let Ok(contents) = read(self.api, start, region.size) else { continue };
            self.room -= region.size;
            self.scan(&contents, |offset| format!("the pointer at offset {offset} of buffer {start:#x}"))?;
            if region.is_mapping {
                let neighbours = [start, start + region.size].into_iter().flat_map(|edge| self.memory.around(edge));
                for (neighbour, region) in neighbours.filter(|(_, region)| region.is_mapping).collect::<Vec<_>>() {
                    self.add_region(neighbour, region, || format!("the mapping next to buffer {start:#x}"));
                }
            }
            self.found.insert(start, Some(Reached { origin, contents }));
        }
        Ok(self.found.into_iter().filter_map(|(start, reached)| Some((start, reached?))))
    }
}
