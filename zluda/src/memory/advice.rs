//! What an application has said about the pages of a managed allocation. It only comes back in queries.

use super::Allocation;
use crate::os::PAGE_BYTES;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub struct Advice {
    pub read_mostly: bool,
    pub preferred: CUdevice,
    pub last_prefetch: CUdevice,
    /// Bit 0 is the host, and bit n + 1 is device n.
    pub accessed_by: u64,
}

impl Advice {
    pub const NONE: Self =
        Self { read_mostly: false, preferred: CU_DEVICE_INVALID, last_prefetch: CU_DEVICE_INVALID, accessed_by: 0 };

    /// Lets `visit` see and change the advice for each page of a range that is not empty.
    pub fn for_pages<T>(allocation: &Allocation, address: u64, size: usize, visit: impl FnOnce(&mut [Self]) -> T) -> T {
        let page = |address: u64| (address / PAGE_BYTES - allocation.address / PAGE_BYTES) as usize;
        let mut pages = allocation.advice.lock();
        pages.resize(page(allocation.end() - 1) + 1, Self::NONE);
        visit(&mut pages[page(address)..=page(address + size as u64 - 1)])
    }

    /// What holds for both.
    pub fn common(self, other: Self) -> Self {
        let same = |ours, theirs| if ours == theirs { ours } else { CU_DEVICE_INVALID };
        Self {
            read_mostly: self.read_mostly && other.read_mostly,
            preferred: same(self.preferred, other.preferred),
            last_prefetch: same(self.last_prefetch, other.last_prefetch),
            accessed_by: self.accessed_by & other.accessed_by,
        }
    }
}
