//! A launch's memory at new addresses. Any word that leads into it, or to its end, is taken for a pointer and moved.

use anyhow::{Result, ensure};
use cuda_client::{Api, Context, check};
use dump_format::{Buffer, Launch, Reader, words};

use super::kernel::Code;

/// A buffer keeps its place within this many bytes, and so its alignment.
const PAGE: u64 = 4096;

pub struct Memory<'a> {
    api: &'static Api,
    buffers: &'a [Buffer],
    /// Where each buffer now lies.
    addresses: Vec<u64>,
    allocations: Vec<u64>,
    /// The code whose addresses replace the recording's in tables of functions, if those cannot be used.
    own_addresses: Option<&'a Code>,
}

impl<'a> Memory<'a> {
    pub fn restore(
        context: Context,
        reader: &Reader,
        code: &'a Code,
        launch: &'a Launch,
        shares_addresses: bool,
    ) -> Result<Self> {
        let (api, buffers, own_addresses) = (context.api, &launch.buffers[..], (!shares_addresses).then_some(code));
        let mut memory = Self { api, buffers, addresses: Vec::new(), allocations: Vec::new(), own_addresses };
        // The end of one buffer may be the start of the next, so those that touch stay together.
        let touch = |a: &Buffer, b: &Buffer| a.end() == b.address && a.variable.is_none() && b.variable.is_none();
        for run in buffers.chunk_by(touch) {
            let (first, size) = (&run[0], run[run.len() - 1].end() - run[0].address);
            let start = match first.variable.as_ref().and_then(|name| code.variable(name)) {
                Some((address, declared)) => {
                    ensure!(size <= declared, "the dump is damaged: a variable is larger than its PTX says");
                    address
                }
                None => {
                    let mut start = 0;
                    // SAFETY: the pointer is to a local.
                    check(unsafe { api.cuMemAlloc_v2(&mut start, (size + PAGE) as usize) }, "cuMemAlloc")?;
                    memory.allocations.push(start);
                    start + first.address.wrapping_sub(start) % PAGE
                }
            };
            memory.addresses.extend(run.iter().map(|buffer| start + (buffer.address - first.address)));
        }
        for (index, buffer) in buffers.iter().enumerate() {
            for piece in reader.contents(buffer, &buffer.before) {
                let (offset, mut bytes) = piece?;
                memory.translate(index, offset, &mut bytes, None);
                // SAFETY: the size is the vector's.
                check(
                    unsafe { api.cuMemcpy(memory.addresses[index] + offset, bytes.as_ptr() as u64, bytes.len()) },
                    "cuMemcpy",
                )?;
            }
        }
        Ok(memory)
    }

    fn moved(&self, address: u64) -> Option<u64> {
        (self.buffers.first()?.address..=self.buffers.last()?.end()).contains(&address).then_some(())?;
        let index = self.buffers.partition_point(|buffer| buffer.address <= address) - 1;
        let buffer = &self.buffers[index];
        (address <= buffer.end()).then(|| self.addresses[index] + (address - buffer.address))
    }

    fn pointers(&self, bytes: &[u8]) -> Vec<(usize, u64)> {
        words(bytes).filter_map(|(at, word)| Some((at, self.moved(word)?))).collect()
    }

    pub fn relocate(&self, bytes: &mut [u8]) {
        self.pointers(bytes).into_iter().for_each(|(at, moved)| bytes[at..][..8].copy_from_slice(&moved.to_le_bytes()));
    }

    /// Turns the recorded bytes at an offset of a buffer into what they should be here. A word that `got` has as it was
    /// recorded is a number that only looks like a pointer, and stays.
    pub fn translate(&self, index: usize, offset: u64, bytes: &mut [u8], got: Option<&[u8]>) {
        let variable = self.own_addresses.zip(self.buffers[index].variable.as_ref());
        let initial = variable.and_then(|(code, name)| code.initial_addresses.get(name)).into_iter().flatten();
        // What leads to no buffer is a function, or a literal that the recording driver hid.
        let foreign = initial.filter_map(|&(place, own)| {
            let at = place.checked_sub(offset)? as usize;
            let recorded = u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?);
            (recorded != 0 && self.moved(recorded).is_none()).then_some((at, own))
        });
        for (at, value) in foreign.chain(self.pointers(bytes)).collect::<Vec<_>>() {
            if got.is_none_or(|got| got[at..][..8] != bytes[at..][..8]) {
                bytes[at..][..8].copy_from_slice(&value.to_le_bytes());
            }
        }
    }

    pub fn read(&self, index: usize, offset: u64, size: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        // SAFETY: the size is the vector's.
        check(
            unsafe { self.api.cuMemcpy(bytes.as_mut_ptr() as u64, self.addresses[index] + offset, size) },
            "cuMemcpy",
        )?;
        Ok(bytes)
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns the allocations.
        self.allocations.iter().for_each(|&address| _ = unsafe { self.api.cuMemFree_v2(address) });
    }
}
