//! Batches of copies, and of operations on single words.

use super::copy::{End, row};
use super::{cuMemcpy3DAsync_v2, cuMemcpyAsync};
use crate::abi::{optional, slice};
use crate::graph::capture;
use crate::memory::Array;
use crate::prelude::*;
use crate::work::{Stream, Work};

/// A source that may change as soon as the call returns has to be read by then.
fn honour(order: CUmemcpySrcAccessOrder, stream: &Stream) -> Result {
    if order == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL { stream.synchronise() } else { Ok(()) }
}

pub fn cuMemcpyWithAttributesAsync(
    to: u64,
    from: u64,
    size: usize,
    attributes: &mut CUmemcpyAttributes,
    stream: Arc<Stream>,
) -> Result {
    cuMemcpyAsync(to, from, size, stream.clone()).and_then(|()| honour(attributes.srcAccessOrder, &stream))
}

pub unsafe fn cuMemcpyBatchAsync(
    to: *mut u64,
    from: *mut u64,
    sizes: *mut usize,
    count: usize,
    attributes: *mut CUmemcpyAttributes,
    _first_indices: *mut usize,
    attribute_count: usize,
    culprit: Option<&mut usize>,
    stream: Arc<Stream>,
) -> Result {
    let (to, from, sizes) = unsafe { (slice(to, count)?, slice(from, count)?, slice(sizes, count)?) };
    let attributes = unsafe { slice(attributes, attribute_count) }?;
    valid(!stream.is_legacy() && !attributes.is_empty())?;
    let copies = (0..count).map(|i| Ok(row(End::Unified(to[i]), End::Unified(from[i]), sizes[i])));
    run_batch(copies, culprit, &stream)?;
    attributes.iter().try_for_each(|attributes| honour(attributes.srcAccessOrder, &stream))
}

pub unsafe fn cuMemcpyBatchAsync_v2(
    to: *mut u64,
    from: *mut u64,
    sizes: *mut usize,
    count: usize,
    attributes: *mut CUmemcpyAttributes,
    first_indices: *mut usize,
    attribute_count: usize,
    stream: Arc<Stream>,
) -> Result {
    unsafe { cuMemcpyBatchAsync(to, from, sizes, count, attributes, first_indices, attribute_count, None, stream) }
}

/// Starts all of the copies, or none.
fn run_batch(
    copies: impl Iterator<Item = Result<CUDA_MEMCPY3D>>,
    culprit: Option<&mut usize>,
    stream: &Stream,
) -> Result {
    capture::refuse_on(stream)?;
    let mut checked = Vec::new();
    let result = copies.into_iter().try_for_each(|copy| Work::copy(&copy?).map(|work| checked.push(work)));
    optional(culprit, if result.is_ok() { usize::MAX } else { checked.len() });
    result.and_then(|()| checked.into_iter().try_for_each(|work| stream.enqueue(work)))
}

/// Sizes are in texels if either side is an array, and otherwise in bytes.
fn describe(given: &CUDA_MEMCPY3D_BATCH_OP) -> Result<CUDA_MEMCPY3D> {
    // SAFETY: here and below, the type says which member is in use.
    let array =
        |side: &CUmemcpy3DOperand| (side.type_ == CU_MEMCPY_OPERAND_TYPE_ARRAY).then_some(unsafe { side.op.array });
    let first_array = array(&given.src).or(array(&given.dst)).map(|side| Array::find(side.array)).transpose()?;
    let (unit, extent) = (first_array.map_or(1, |array| array.format.texel_bytes()), given.extent);
    let parts = |side: &CUmemcpy3DOperand| match array(side) {
        Some(it) => {
            Ok((CU_MEMORYTYPE_ARRAY, it.array, 0, [it.offset.x.saturating_mul(unit), it.offset.y, it.offset.z], 0, 0))
        }
        None => valid(side.type_ == CU_MEMCPY_OPERAND_TYPE_POINTER).map(|()| {
            let it = unsafe { side.op.ptr };
            let (pitch, rows) =
                (it.rowLength.max(extent.width).saturating_mul(unit), it.layerHeight.max(extent.height));
            (CU_MEMORYTYPE_UNIFIED, CUarray::default(), it.ptr, [0; 3], pitch, rows)
        }),
    };
    let mut it = CUDA_MEMCPY3D { Height: extent.height, Depth: extent.depth, ..Default::default() };
    it.WidthInBytes = extent.width.saturating_mul(unit);
    (it.srcMemoryType, it.srcArray, it.srcDevice, [it.srcXInBytes, it.srcY, it.srcZ], it.srcPitch, it.srcHeight) =
        parts(&given.src)?;
    (it.dstMemoryType, it.dstArray, it.dstDevice, [it.dstXInBytes, it.dstY, it.dstZ], it.dstPitch, it.dstHeight) =
        parts(&given.dst)?;
    Ok(it)
}

pub fn cuMemcpy3DWithAttributesAsync(copy: &mut CUDA_MEMCPY3D_BATCH_OP, flags: u64, stream: Arc<Stream>) -> Result {
    valid(flags == 0)?;
    cuMemcpy3DAsync_v2(&describe(copy)?, stream.clone()).and_then(|()| honour(copy.srcAccessOrder, &stream))
}

pub unsafe fn cuMemcpy3DBatchAsync(
    count: usize,
    copies: *mut CUDA_MEMCPY3D_BATCH_OP,
    culprit: Option<&mut usize>,
    flags: u64,
    stream: Arc<Stream>,
) -> Result {
    let copies = unsafe { slice(copies, count) }?;
    valid(flags == 0 && !stream.is_legacy())?;
    run_batch(copies.iter().map(describe), culprit, &stream)?;
    copies.iter().try_for_each(|copy| honour(copy.srcAccessOrder, &stream))
}

pub unsafe fn cuMemcpy3DBatchAsync_v2(
    count: usize,
    copies: *mut CUDA_MEMCPY3D_BATCH_OP,
    flags: u64,
    stream: Arc<Stream>,
) -> Result {
    unsafe { cuMemcpy3DBatchAsync(count, copies, None, flags, stream) }
}

pub unsafe fn cuStreamBatchMemOp_v2(
    stream: Arc<Stream>,
    count: u32,
    given: *mut CUstreamBatchMemOpParams,
    flags: u32,
) -> Result {
    valid(flags == 0)?;
    stream.enqueue(Work::memory_operations(unsafe { slice(given, count as usize) }?)?)
}
pub use cuStreamBatchMemOp_v2 as cuStreamBatchMemOp;

macro_rules! single_words {
    ($($old:ident, $new:ident($type:ty) => $operation:ident;)*) => {$(
        pub fn $new(stream: Arc<Stream>, address: u64, value: $type, flags: u32) -> Result {
            let mut given = CUstreamBatchMemOpParams::default();
            (given.waitValue.operation, given.waitValue.address, given.waitValue.flags) = ($operation, address, flags);
            given.waitValue.anonymous_1.value64 = value.into();
            stream.enqueue(Work::memory_operations(&[given])?)
        }
        pub use $new as $old;
    )*};
}

single_words! {
    cuStreamWaitValue32, cuStreamWaitValue32_v2(u32) => CU_STREAM_MEM_OP_WAIT_VALUE_32;
    cuStreamWaitValue64, cuStreamWaitValue64_v2(u64) => CU_STREAM_MEM_OP_WAIT_VALUE_64;
    cuStreamWriteValue32, cuStreamWriteValue32_v2(u32) => CU_STREAM_MEM_OP_WRITE_VALUE_32;
    cuStreamWriteValue64, cuStreamWriteValue64_v2(u64) => CU_STREAM_MEM_OP_WRITE_VALUE_64;
}
