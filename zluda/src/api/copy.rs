//! Copies. Every form is restated as the most general one, a `CUDA_MEMCPY3D`.

use crate::graph::capture;
use crate::prelude::*;
use crate::work::{Copy, Given, Stream, Work};
use std::ptr::null_mut;

/// One end of a copy that has a single row.
#[derive(Clone, Copy)]
pub(super) enum End {
    Host(*const c_void),
    Device(u64),
    Unified(u64),
    /// From an offset in bytes.
    Array(CUarray, usize),
}

pub(super) fn row(to: End, from: End, size: usize) -> CUDA_MEMCPY3D {
    let parts = |end| match end {
        End::Host(pointer) => (CU_MEMORYTYPE_HOST, pointer.cast_mut(), 0, CUarray(0), 0),
        End::Device(address) => (CU_MEMORYTYPE_DEVICE, null_mut(), address, CUarray(0), 0),
        End::Unified(address) => (CU_MEMORYTYPE_UNIFIED, null_mut(), address, CUarray(0), 0),
        End::Array(array, offset) => (CU_MEMORYTYPE_ARRAY, null_mut(), 0, array, offset),
    };
    let mut copy = CUDA_MEMCPY3D { WidthInBytes: size, Height: 1, Depth: 1, ..Default::default() };
    (copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstArray, copy.dstXInBytes) = parts(to);
    (copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcArray, copy.srcXInBytes) = parts(from);
    copy
}

/// A `CUDA_MEMCPY3D` with the fields that it shares with another description, and the given ones.
macro_rules! restate {
    ($copy:expr, $($shared:ident)* $(, $field:ident: $value:expr)*) => {
        restate!(@ $copy, srcXInBytes srcY srcMemoryType srcHost srcDevice srcArray srcPitch dstXInBytes dstY
            dstMemoryType dstHost dstDevice dstArray dstPitch WidthInBytes Height $($shared)* $(, $field: $value)*)
    };
    (@ $copy:expr, $($shared:ident)* $(, $field:ident: $value:expr)*) => {
        CUDA_MEMCPY3D { $($shared: $copy.$shared,)* $($field: $value,)* ..Default::default() }
    };
}

fn plane(copy: &CUDA_MEMCPY2D) -> CUDA_MEMCPY3D {
    restate!(copy, , Depth: 1)
}

/// Addresses are unique in the process, so the contexts say nothing new.
fn between_peers(copy: &CUDA_MEMCPY3D_PEER) -> CUDA_MEMCPY3D {
    restate!(copy, srcZ srcLOD srcHeight dstZ dstLOD dstHeight Depth)
}

pub fn cuMemcpy3DAsync_v2(copy: &CUDA_MEMCPY3D, stream: Arc<Stream>) -> Result {
    stream.enqueue(Work::copy(copy)?)
}

pub fn cuMemcpy3D_v2(description: &CUDA_MEMCPY3D) -> Result {
    let (stream, copy) = (Stream::resolve(CUstream(0))?, Copy::new(description)?);
    capture::refuse_on(&stream)?;
    // Only the device could tell that a copy within it has not ended yet.
    let to_host = copy.to.device().is_none();
    let within_device = !to_host && copy.from.device().is_some();
    let started = stream.execute(Work::Copy(copy, Given(*description)));
    if within_device { started } else { started.and(stream.synchronise()) }?;
    if to_host { stream.context.health.results_are_complete() } else { Ok(()) }
}

/// Defines the blocking and the asynchronous function for one form of copy.
macro_rules! forms {
    ($($blocking:ident, $asynchronous:ident($($parameter:ident: $type:ty),*) => $copy:expr;)*) => {$(
        pub fn $blocking($($parameter: $type),*) -> Result {
            cuMemcpy3D_v2(&$copy)
        }

        pub fn $asynchronous($($parameter: $type,)* stream: Arc<Stream>) -> Result {
            cuMemcpy3DAsync_v2(&$copy, stream)
        }
    )*};
}

forms! {
    cuMemcpy, cuMemcpyAsync(to: u64, from: u64, size: usize) => row(End::Unified(to), End::Unified(from), size);
    cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, size: usize)
        => row(End::Device(to), End::Host(from), size);
    cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, size: usize)
        => row(End::Host(to), End::Device(from), size);
    cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize)
        => row(End::Device(to), End::Device(from), size);
    cuMemcpyPeer, cuMemcpyPeerAsync(to: u64, _target: Arc<Context>, from: u64, _source: Arc<Context>, size: usize)
        => row(End::Device(to), End::Device(from), size);
    cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2(to: CUarray, offset: usize, from: *const c_void, size: usize)
        => row(End::Array(to, offset), End::Host(from), size);
    cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2(to: *mut c_void, from: CUarray, offset: usize, size: usize)
        => row(End::Host(to), End::Array(from, offset), size);
    cuMemcpy2D_v2, cuMemcpy2DAsync_v2(copy: &CUDA_MEMCPY2D) => plane(copy);
    cuMemcpy3DPeer, cuMemcpy3DPeerAsync(copy: &CUDA_MEMCPY3D_PEER) => between_peers(copy);
}
pub use cuMemcpy2D_v2 as cuMemcpy2DUnaligned_v2;

pub fn cuMemcpyDtoA_v2(to: CUarray, offset: usize, from: u64, size: usize) -> Result {
    cuMemcpy3D_v2(&row(End::Array(to, offset), End::Device(from), size))
}

pub fn cuMemcpyAtoD_v2(to: u64, from: CUarray, offset: usize, size: usize) -> Result {
    cuMemcpy3D_v2(&row(End::Device(to), End::Array(from, offset), size))
}

pub fn cuMemcpyAtoA_v2(to: CUarray, to_offset: usize, from: CUarray, from_offset: usize, size: usize) -> Result {
    cuMemcpy3D_v2(&row(End::Array(to, to_offset), End::Array(from, from_offset), size))
}
