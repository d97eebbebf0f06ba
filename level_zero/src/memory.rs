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

    /// What another process needs for [`ForeignMemory::open`]. It is good until the memory is freed.
    pub fn share(&self) -> Result<IpcHandle> {
        // SAFETY: the memory is live.
        unsafe { get!(self.context.api, zeMemGetIpcHandle(self.context.handle, self.address as _)) }.map(IpcHandle)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: whoever appended work on this memory promised to keep it until the work ended.
        log_failure(unsafe { call!(self.context.api, zeMemFree(self.context.handle, self.address as _)) });
    }
}

/// Intel's start with a file descriptor and an offset. From Xe2 on, the process follows.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct IpcHandle(ze_ipc_mem_handle_t);

impl IpcHandle {
    /// The descriptor of the `exporter` that has to be replaced with one of ours, if the driver will not do that.
    pub fn bare_descriptor(&self, exporter: u32) -> Option<i32> {
        let bytes = self.0.data.map(|byte| byte as u8);
        let is_bare = bytes[16..].windows(size_of::<u32>()).all(|word| word != exporter.to_le_bytes());
        is_bare.then(|| i32::from_le_bytes(bytes.as_chunks().0[0]))
    }

    pub fn set_descriptor(&mut self, descriptor: i32) {
        self.0.data.as_chunks_mut().0[0] = descriptor.to_le_bytes().map(|byte| byte as c_char);
    }
}

/// Another process's memory.
pub struct ForeignMemory {
    context: Arc<Context>,
    address: u64,
}

impl ForeignMemory {
    pub fn open(context: &Arc<Context>, device: &Device, handle: IpcHandle) -> Result<Self> {
        // SAFETY: the handles are live.
        let pointer =
            unsafe { get!(context.api, zeMemOpenIpcHandle(context.handle, device.handle, handle.0, 0), null_mut()) }?;
        Ok(Self { context: context.clone(), address: pointer as u64 })
    }

    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for ForeignMemory {
    fn drop(&mut self) {
        // SAFETY: whoever appended work on this memory promised to keep it until the work ended.
        log_failure(unsafe { call!(self.context.api, zeMemCloseIpcHandle(self.context.handle, self.address as _)) });
    }
}

/// Whether other processes can have physical memory too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    Private,
    Exportable,
    /// From this file descriptor, which stays the caller's.
    Imported(i32),
}

/// Device memory that has no address until it is mapped.
pub struct PhysicalMemory {
    context: Arc<Context>,
    handle: ze_physical_mem_handle_t,
}

impl PhysicalMemory {
    pub fn new(context: &Arc<Context>, device: &Device, size: usize, sharing: Sharing) -> Result<Self> {
        let flags = ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF;
        let export =
            tagged!(ze_external_memory_export_desc_t, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC, flags: flags);
        let mut import =
            tagged!(ze_external_memory_import_fd_t, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD, flags: flags);
        let next = match sharing {
            Sharing::Private => null(),
            Sharing::Exportable => (&raw const export).cast(),
            Sharing::Imported(descriptor) => {
                import.fd = descriptor;
                (&raw const import).cast()
            }
        };
        let mut description =
            tagged!(ze_physical_mem_desc_t, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, pNext: next, size: size);
        // SAFETY: the handles are live.
        let handle =
            unsafe { get!(context.api, zePhysicalMemCreate(context.handle, device.handle, &mut description)) }?;
        Ok(Self { context: context.clone(), handle })
    }

    /// A file descriptor for exportable memory. It stays the driver's.
    pub fn descriptor(&self) -> Result<i32> {
        let mut export = tagged!(ze_external_memory_export_fd_t, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD,
            flags: ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, fd: -1);
        let properties = tagged!(ze_physical_mem_properties_t, ZE_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES,
            pNext: (&raw mut export).cast());
        // SAFETY: the handles are live, and what is chained outlives the call.
        unsafe { get!(self.context.api, zePhysicalMemGetProperties(self.context.handle, self.handle), properties) }?;
        Ok(export.fd)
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
