//! Unified memory, and virtual memory.

use crate::sys::*;
use crate::{Context, Device, Error, Result, log_failure};
use std::ptr::{null, null_mut};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    Device,
    /// Pinned, and reachable from every device.
    Host,
    /// Migrates between the host and the device.
    Shared,
}

pub struct Memory {
    context: Arc<Context>,
    address: u64,
    size: usize,
}

impl Memory {
    pub fn new(context: &Arc<Context>, device: &Device, kind: MemoryKind, size: usize, align: usize) -> Result<Self> {
        let relaxed = tagged!(ze_relaxed_allocation_limits_exp_desc_t,
            ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, flags: ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE);
        let next =
            if size as u64 > device.properties.max_allocation_bytes { (&raw const relaxed).cast() } else { null() };
        let on_device = tagged!(ze_device_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, pNext: next);
        let on_host = tagged!(ze_host_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, pNext: next);
        let (api, owner, device) = (context.api, context.handle, device.handle);
        // SAFETY: the handles are live, and the descriptions outlive the call.
        let pointer = unsafe {
            match kind {
                MemoryKind::Device => get!(api, zeMemAllocDevice(owner, &on_device, size, align, device), null_mut()),
                MemoryKind::Host => get!(api, zeMemAllocHost(owner, &on_host, size, align)),
                MemoryKind::Shared => get!(api, zeMemAllocShared(owner, &on_device, &on_host, size, align, device)),
            }
        }?;
        Ok(Self { context: context.clone(), address: pointer as u64, size })
    }

    /// Makes whole pages of the caller's memory reachable from devices, at the same address.
    ///
    /// # Safety
    /// The pages stay mapped until the result is dropped.
    pub unsafe fn import(context: &Arc<Context>, address: u64, size: usize) -> Result<Self> {
        if !context.driver.has_extension("ZE_extension_external_memmap_sysmem") {
            return Err(Error { function: "zeMemAllocHost", code: ZE_RESULT_ERROR_UNSUPPORTED_FEATURE });
        }
        let pages = tagged!(ze_external_memmap_sysmem_ext_desc_t, ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC,
            pSystemMemory: address as _, size: size as u64);
        let on_host =
            tagged!(ze_host_mem_alloc_desc_t, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC, pNext: (&raw const pages).cast());
        // SAFETY: the caller keeps the pages, and the descriptions outlive the call.
        let pointer = unsafe { get!(context.api, zeMemAllocHost(context.handle, &on_host, size, 0), null_mut()) }?;
        Ok(Self { context: context.clone(), address: pointer as u64, size })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: whoever appended work on this memory promised to keep it until the work ended.
        log_failure(unsafe { call!(self.context.api, zeMemFree(self.context.handle, self.address as _)) });
    }
}

/// Device memory that has no address until it is mapped.
pub struct PhysicalMemory {
    context: Arc<Context>,
    handle: ze_physical_mem_handle_t,
}

impl PhysicalMemory {
    pub fn new(context: &Arc<Context>, device: &Device, size: usize) -> Result<Self> {
        let mut description = tagged!(ze_physical_mem_desc_t, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, size: size);
        // SAFETY: the handles are live.
        let handle =
            unsafe { get!(context.api, zePhysicalMemCreate(context.handle, device.handle, &mut description)) }?;
        Ok(Self { context: context.clone(), handle })
    }

    /// The size of the pages that large mappings use.
    pub fn page_size(context: &Context, device: &Device) -> Result<usize> {
        // SAFETY: the handles are live.
        unsafe { get!(context.api, zeVirtualMemQueryPageSize(context.handle, device.handle, 1 << 30)) }
    }
}

impl Drop for PhysicalMemory {
    fn drop(&mut self) {
        // SAFETY: whoever mapped it promised to unmap it first.
        log_failure(unsafe { call!(self.context.api, zePhysicalMemDestroy(self.context.handle, self.handle)) });
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    Read,
    ReadWrite,
}

/// A range of addresses into which physical memory can be mapped.
pub struct Reservation {
    context: Arc<Context>,
    address: u64,
    size: usize,
}

impl Reservation {
    /// `hint` is the address that the caller would like, or zero.
    pub fn new(context: &Arc<Context>, hint: u64, size: usize) -> Result<Self> {
        // SAFETY: the hint is not followed.
        let pointer = unsafe { get!(context.api, zeVirtualMemReserve(context.handle, hint as _, size), null_mut()) }?;
        Ok(Self { context: context.clone(), address: pointer as u64, size })
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    /// Maps memory with no access.
    ///
    /// # Safety
    /// The range is reserved and free, and is unmapped before it or `memory` is dropped.
    pub unsafe fn map(&self, address: u64, size: usize, memory: &PhysicalMemory, offset: usize) -> Result {
        let (context, none) = (&self.context, ZE_MEMORY_ACCESS_ATTRIBUTE_NONE);
        // SAFETY: by this function's contract.
        unsafe { call!(context.api, zeVirtualMemMap(context.handle, address as _, size, memory.handle, offset, none)) }
    }

    /// # Safety
    /// The range is mapped, and no work uses it.
    pub unsafe fn unmap(&self, address: u64, size: usize) {
        // SAFETY: by this function's contract.
        log_failure(unsafe { call!(self.context.api, zeVirtualMemUnmap(self.context.handle, address as _, size)) });
    }

    /// # Safety
    /// The range is mapped.
    pub unsafe fn set_access(&self, address: u64, size: usize, access: Access) -> Result {
        let access = match access {
            Access::None => ZE_MEMORY_ACCESS_ATTRIBUTE_NONE,
            Access::Read => ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY,
            Access::ReadWrite => ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE,
        };
        // SAFETY: by this function's contract.
        unsafe {
            call!(self.context.api, zeVirtualMemSetAccessAttribute(self.context.handle, address as _, size, access))
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: whoever mapped memory here promised to unmap it first.
        log_failure(unsafe {
            call!(self.context.api, zeVirtualMemFree(self.context.handle, self.address as _, self.size))
        });
    }
}
