//! The blocks through which a context's kernels print and report faults.
//!
//! A block can be emptied only while no kernel writes to it. So one that holds output is closed to new launches, and
//! is printed once the launches that have it have ended. Each of those holds a reference, so the count tells.

use crate::memory::Block;
use crate::os;
use crate::prelude::*;
use ptx::abi::services::{self, Fault, Header};
use std::io::Write;

const HEADER_BYTES: usize = size_of::<Header>();

#[derive(Default)]
pub struct Services {
    /// Whether any block may have been written since it was last read.
    in_use: AtomicBool,
    blocks: Mutex<Blocks>,
}

#[derive(Default)]
struct Blocks {
    open: Option<Arc<Block>>,
    /// Oldest first.
    closed: Vec<Arc<Block>>,
}

impl Services {
    /// The block for a launch, which must hold it until it ends.
    pub fn block(&self, context: &Context) -> Result<Arc<Block>> {
        let mut blocks = self.blocks.lock();
        self.in_use.store(true, Release);
        let capacity = context.limit(CU_LIMIT_PRINTF_FIFO_SIZE)? as usize;
        if let Some(outgrown) = blocks.open.take_if(|block| block.size() != HEADER_BYTES + capacity) {
            blocks.closed.push(outgrown);
        }
        if blocks.open.is_none() {
            blocks.open = Some(context.device.initialised_block(HEADER_BYTES + capacity, &empty_header(capacity))?);
        }
        blocks.open.clone().ok_or(OutOfMemory)
    }

    pub fn collect(&self, context: &Context) -> Result {
        if !self.in_use.load(Acquire) {
            return Ok(());
        }
        // Streams let go of what ended work held only when they are asked about it.
        let streams = context.streams.read().clone();
        streams.iter().try_for_each(|stream| stream.queue.is_idle(Patience::Poll).map(drop))?;

        let blocks = &mut *self.blocks.lock();
        let mut quiet = true;
        if let Some(open) = &blocks.open {
            quiet = Arc::strong_count(open) == 1;
            if inspect(open, context)?.used > 0 {
                blocks.closed.extend(blocks.open.take());
            }
        }
        for block in std::mem::take(&mut blocks.closed) {
            let ended = Arc::strong_count(&block) == 1;
            let header = inspect(&block, context)?;
            if ended || header.fault != 0 {
                print_and_empty(&block, header, context.device)?;
            }
            if ended {
                blocks.open.get_or_insert(block);
            } else {
                blocks.closed.push(block);
            }
        }
        self.in_use.store(!quiet || !blocks.closed.is_empty(), Release);
        Ok(())
    }

    pub fn release(&self) {
        *self.blocks.lock() = Blocks::default();
    }
}

fn empty_header(capacity: usize) -> [u8; HEADER_BYTES] {
    // SAFETY: the header is four integers.
    unsafe { std::mem::transmute(Header { capacity: capacity as u32, ..Header::default() }) }
}

/// Reads a block's header, and fails the context if it reports a fault.
fn inspect(block: &Block, context: &Context) -> Result<Header> {
    let mut bytes = [0; HEADER_BYTES];
    context.device.read(block.address(), &mut bytes)?;
    // SAFETY: the header is four integers.
    let header: Header = unsafe { std::mem::transmute(bytes) };
    if let Some(fault) = header.fault() {
        context.health.fail(match fault {
            Fault::Trap => LaunchFailed,
            Fault::Assert => Assert,
            Fault::StackOverflow => IllegalAddress,
            Fault::BadTarget => InvalidProgramCounter,
        });
    }
    Ok(header)
}

fn print_and_empty(block: &Block, header: Header, device: &'static Device) -> Result {
    let capacity = block.size() - HEADER_BYTES;
    let mut records = vec![0; capacity.min(header.used as usize)];
    device.read(block.address() + HEADER_BYTES as u64, &mut records)?;
    let output = services::render(&records);
    os::print(&output.stdout);
    // A program may have closed its standard error.
    let _ = std::io::stderr().write_all(&output.stderr);
    device.clear(block.address(), HEADER_BYTES + records.len())?;
    device.write(block.address(), &empty_header(capacity))
}
