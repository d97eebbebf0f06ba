//! Writing a word in a stream's order, and holding a stream until a word has some value.

use super::{Command, Copy, Side, Stream};
use crate::prelude::*;
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_micros(50);

#[derive(Clone)]
pub struct MemoryOperation {
    word: Side,
    bytes: usize,
    value: u64,
    /// `None` for a write.
    condition: Option<u32>,
}

impl MemoryOperation {
    /// `None` for a barrier, since our queues finish each command before the next anyway.
    pub fn new(given: &CUstreamBatchMemOpParams) -> Result<Option<Self>> {
        // SAFETY: every member starts with the operation, and waits and writes have one layout.
        let (operation, fields) = unsafe { (given.operation, given.waitValue) };
        let (bytes, waits) = match operation {
            CU_STREAM_MEM_OP_WAIT_VALUE_32 => (4, true),
            CU_STREAM_MEM_OP_WAIT_VALUE_64 => (8, true),
            CU_STREAM_MEM_OP_WRITE_VALUE_32 => (4, false),
            CU_STREAM_MEM_OP_WRITE_VALUE_64 => (8, false),
            CU_STREAM_MEM_OP_BARRIER => return Ok(None),
            other => return Err(if other.name().is_some() { NotSupported } else { InvalidValue }),
        };
        ensure(fields.flags & CU_STREAM_WAIT_VALUE_FLUSH == 0, NotSupported)?;
        valid(fields.flags <= CU_STREAM_WAIT_VALUE_NOR && fields.address.is_multiple_of(bytes as u64))?;
        let word = Side::linear(CU_MEMORYTYPE_DEVICE, Side::unchecked(fields.address).at, [bytes, 1, 1])?;
        // SAFETY: the size says which member is in use.
        let value = unsafe { if bytes == 4 { fields.anonymous_1.value.into() } else { fields.anonymous_1.value64 } };
        Ok(Some(Self { word, bytes, value, condition: waits.then_some(fields.flags) }))
    }

    pub(super) fn parameters(&self) -> impl PartialEq {
        (self.word.at.address, self.bytes, self.value, self.condition)
    }

    pub(super) fn execute(self, stream: &Stream) -> Result {
        let (device, health) = (stream.context.device, stream.context.health.clone());
        let Some(condition) = self.condition else {
            let value = self.value.to_le_bytes();
            let mut copy =
                Copy { to: self.word, from: Side::unchecked(value.as_ptr() as u64), extent: [self.bytes, 1, 1] };
            return copy.stage_source(device).and_then(|()| stream.submit(Command::Copy(copy)));
        };
        stream.call(move |_| {
            let mut word = [0; 8];
            while health.check().is_ok() && device.read(self.word.at.address, &mut word[..self.bytes]).is_ok() {
                if self.is_met(condition, u64::from_le_bytes(word)) {
                    break;
                }
                std::thread::sleep(POLL_INTERVAL);
            }
        })
    }

    fn is_met(&self, condition: u32, word: u64) -> bool {
        let unused = 64 - 8 * self.bytes;
        match condition {
            CU_STREAM_WAIT_VALUE_GEQ => (word.wrapping_sub(self.value) << unused) as i64 >= 0,
            CU_STREAM_WAIT_VALUE_EQ => word == self.value,
            CU_STREAM_WAIT_VALUE_AND => word & self.value != 0,
            _ => !(word | self.value) << unused != 0,
        }
    }
}
