//! Memory for kernels. It lies apart from the process's heap, so that a kernel which overruns its buffer by a little
//! does no more harm than on a GPU, and in huge pages, which speed up scattered accesses.

use crate::os;
use std::collections::BTreeMap;

const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4096;
/// Blocks up to this size are cut from chunks, and reused rather than given back.
const LARGEST_CUT: usize = 1 << 20;
const CHUNK: usize = 64 << 20;

pub struct Heap {
    /// The start and length of every mapping.
    mappings: BTreeMap<usize, usize>,
    /// The files behind the mappings that other processes can open.
    files: BTreeMap<usize, os::Pages>,
    /// What is left of the newest chunk.
    rest: std::ops::Range<usize>,
    /// Free blocks, by the logarithm of their size.
    free: [Vec<usize>; LARGEST_CUT.ilog2() as usize + 1],
}

impl Heap {
    pub const fn new() -> Self {
        Self { mappings: BTreeMap::new(), files: BTreeMap::new(), rest: 0..0, free: [const { Vec::new() }; _] }
    }

    /// The size of the block that serves a request. A block is aligned to its size, up to a page.
    pub fn block_size(size: usize, alignment: usize) -> usize {
        match size.max(alignment).max(64) {
            _ if alignment > PAGE => size.max(LARGEST_CUT + 1),
            size @ ..=LARGEST_CUT => size.next_power_of_two(),
            size => size,
        }
    }

    pub fn allocate(&mut self, block: usize, alignment: usize) -> Option<usize> {
        if block > LARGEST_CUT {
            // Buffers that start at the same place in a huge page would compete for the same cache sets.
            let stagger = (self.mappings.len() % 16 * 5 * PAGE).next_multiple_of(alignment.max(1));
            let boundary = alignment.max(HUGE_PAGE);
            return Some(self.map(block + stagger + 2 * boundary)?.next_multiple_of(boundary) + stagger);
        }
        if let Some(address) = self.free[block.ilog2() as usize].pop() {
            return Some(address);
        }
        if self.rest.len() < 2 * LARGEST_CUT {
            let start = self.map(CHUNK)?;
            self.rest = start + PAGE..start + CHUNK;
        }
        let address = self.rest.start.next_multiple_of(block.min(PAGE));
        self.rest.start = address + block + if block > 4 * PAGE { PAGE } else { 0 };
        Some(address)
    }

    fn map(&mut self, size: usize) -> Option<usize> {
        let start = os::map_memory(size)?;
        self.mappings.insert(start, size);
        Some(start)
    }

    /// # Safety
    /// The block came from [`Heap::allocate`], and nothing uses it.
    pub unsafe fn free(&mut self, address: usize, block: usize) {
        if block <= LARGEST_CUT {
            self.free[block.ilog2() as usize].push(address);
        } else if let Some((&start, &size)) = self.mappings.range(..=address).next_back() {
            self.mappings.remove(&start);
            self.files.remove(&start);
            // SAFETY: a large block has its mapping to itself.
            unsafe { os::unmap(start, size) };
        }
    }

    /// The descriptor of the file that holds a block, and the block's offset in it. If there is no file yet and it
    /// `may_move`, nothing may be using any block.
    pub fn file_of(&mut self, address: usize, may_move: bool) -> Option<(i32, usize)> {
        let (&start, &size) = self.mappings.range(..=address).next_back()?;
        if may_move && !self.files.contains_key(&start) {
            // SAFETY: the mapping is the heap's, and nothing uses it.
            self.files.insert(start, unsafe { os::Pages::replacing(start, size) }?);
        }
        Some((self.files.get(&start)?.descriptor(), address - start))
    }

    pub fn mappings(&self) -> impl Iterator<Item = (usize, usize)> {
        self.mappings.iter().map(|(&start, &size)| (start, size))
    }
}
