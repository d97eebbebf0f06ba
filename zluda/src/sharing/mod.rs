//! Objects that other processes can open. Each has a notice: a shared page that describes it, and that its ticket
//! names.

mod event;
mod memory;

pub use event::SharedEvent;
pub use memory::{Imported, export};

use crate::os::SharedPage;
use crate::prelude::*;
use std::hash::{BuildHasher, RandomState};

/// The bytes that the application passes on.
pub type Ticket = [u8; CU_IPC_HANDLE_SIZE as usize];

/// A number that no other process comes up with.
pub fn random() -> u64 {
    RandomState::new().hash_one(std::process::id()) | 1
}

#[derive(Clone, Copy)]
enum Subject {
    Memory = 1,
    Event,
}

/// Its page starts with the key, so that a stale ticket opens nothing.
pub struct Notice {
    page: SharedPage,
    key: u64,
    subject: Subject,
}

impl Notice {
    fn new(subject: Subject) -> Result<Self> {
        let (page, key) = (SharedPage::new()?, random());
        page.words()[0].store(key, Release);
        Ok(Self { page, key, subject })
    }

    fn open(ticket: &Ticket, subject: Subject) -> Result<Self> {
        let [kind, key, name @ ..]: [u64; 5] = std::array::from_fn(|i| u64::from_le_bytes(ticket.as_chunks().0[i]));
        valid(kind == subject as u64 && key != 0)?;
        ensure(name[0] != u64::from(std::process::id()), InvalidContext)?;
        let notice = Self { page: SharedPage::open(name).map_err(|_| InvalidHandle)?, key, subject };
        ensure(notice.stands(), InvalidHandle).map(|()| notice)
    }

    /// Whether its maker still has the object.
    fn stands(&self) -> bool {
        self.page.words()[0].load(Acquire) == self.key
    }

    fn words(&self) -> &[AtomicU64] {
        &self.page.words()[1..]
    }

    pub fn ticket(&self) -> Ticket {
        let words = [self.subject as u64, self.key].into_iter().chain(self.page.name);
        let mut bytes = words.flat_map(u64::to_le_bytes);
        std::array::from_fn(|_| bytes.next().unwrap_or(0))
    }
}
