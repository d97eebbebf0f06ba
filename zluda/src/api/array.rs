//! Arrays, and texture and surface objects.

use crate::graph::capture;
use crate::memory::texture::MAX_LINEAR_TEXELS;
use crate::memory::{Array, Format, MipmappedArray, Texture};
use crate::prelude::*;

pub fn cuArrayCreate_v2(out: &mut CUarray, description: &CUDA_ARRAY_DESCRIPTOR) -> Result {
    let CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels } = *description;
    cuArray3DCreate_v2(out, &CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth: 0, Format, NumChannels, Flags: 0 })
}

pub fn cuArray3DCreate_v2(out: &mut CUarray, description: &CUDA_ARRAY3D_DESCRIPTOR) -> Result {
    capture::refuse_unsafe_call()?;
    Array::create(&current::context()?, *description).map(|array| *out = array.handle)
}

pub fn cuArrayGetDescriptor_v2(out: &mut CUDA_ARRAY_DESCRIPTOR, array: Arc<Array>) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width, Height, Depth, Format, NumChannels, .. } = array.description;
    valid(Depth == 0).map(|()| *out = CUDA_ARRAY_DESCRIPTOR { Width, Height, Format, NumChannels })
}

pub fn cuArray3DGetDescriptor_v2(out: &mut CUDA_ARRAY3D_DESCRIPTOR, array: Arc<Array>) -> Result {
    *out = array.description;
    Ok(())
}

fn destroy(array: &Array) -> Result {
    Array::unregister(array.handle)?;
    array.context.keep_for_queued_work(array.block.clone())
}

pub fn cuArrayDestroy(array: Arc<Array>) -> Result {
    // A level goes with its mipmapped array.
    if array.is_mipmap_level { Ok(()) } else { destroy(&array) }
}

pub fn cuMipmappedArrayCreate(
    out: &mut CUmipmappedArray,
    description: &CUDA_ARRAY3D_DESCRIPTOR,
    levels: u32,
) -> Result {
    MipmappedArray::create(&current::context()?, *description, levels).map(|array| *out = array.handle)
}

pub fn cuMipmappedArrayGetLevel(out: &mut CUarray, array: Arc<MipmappedArray>, level: u32) -> Result {
    array.levels.get(level as usize).map(|level| *out = level.handle).ok_or(InvalidValue)
}

pub fn cuMipmappedArrayDestroy(array: CUmipmappedArray) -> Result {
    MipmappedArray::unregister(array)?.levels.iter().try_for_each(|level| destroy(level))
}

/// These are for arrays that are sparse, planar or mapped later, and no array of ours is.
pub fn cuArrayGetPlane(_: &mut CUarray, _: Arc<Array>, _: u32) -> Result {
    Err(InvalidValue)
}

pub fn cuMemMapArrayAsync(_: *mut CUarrayMapInfo, _: u32, _: Arc<crate::work::Stream>) -> Result {
    Err(InvalidValue)
}

pub fn cuArrayGetSparseProperties(_: &mut CUDA_ARRAY_SPARSE_PROPERTIES, _: Arc<Array>) -> Result {
    Err(InvalidValue)
}

pub fn cuMipmappedArrayGetSparseProperties(_: &mut CUDA_ARRAY_SPARSE_PROPERTIES, _: Arc<MipmappedArray>) -> Result {
    Err(InvalidValue)
}

pub fn cuArrayGetMemoryRequirements(_: &mut CUDA_ARRAY_MEMORY_REQUIREMENTS, _: Arc<Array>, _: &Device) -> Result {
    Err(InvalidValue)
}

pub fn cuMipmappedArrayGetMemoryRequirements(
    _: &mut CUDA_ARRAY_MEMORY_REQUIREMENTS,
    _: Arc<MipmappedArray>,
    _: &Device,
) -> Result {
    Err(InvalidValue)
}

pub fn cuDeviceGetTexture1DLinearMaxWidth(
    width: &mut usize,
    format: CUarray_format,
    channels: u32,
    _: &Device,
) -> Result {
    Format::new(format, channels).map(|_| *width = MAX_LINEAR_TEXELS)
}

pub fn cuTexObjectCreate(
    out: &mut CUtexObject,
    resource: &CUDA_RESOURCE_DESC,
    sampling: &CUDA_TEXTURE_DESC,
    view: Option<&CUDA_RESOURCE_VIEW_DESC>,
) -> Result {
    Texture::new(current::context()?, *resource, Some(*sampling), view.copied())
        .map(|it| *out = it.register().handle as u64)
}

pub fn cuSurfObjectCreate(out: &mut CUsurfObject, resource: &CUDA_RESOURCE_DESC) -> Result {
    valid(resource.resType == CU_RESOURCE_TYPE_ARRAY)?;
    Texture::new(current::context()?, *resource, None, None).map(|it| *out = it.register().handle as u64)
}

pub fn cuTexObjectDestroy(texture: CUtexObject) -> Result {
    if texture == 0 {
        return Ok(());
    }
    let texture = Texture::unregister(texture as usize)?;
    texture.context.keep_for_queued_work(texture.clone())
}
pub use cuTexObjectDestroy as cuSurfObjectDestroy;

pub fn cuTexObjectGetResourceDesc(out: &mut CUDA_RESOURCE_DESC, texture: CUtexObject) -> Result {
    Texture::find(texture as usize).map(|texture| *out = texture.resource)
}
pub use cuTexObjectGetResourceDesc as cuSurfObjectGetResourceDesc;

pub fn cuTexObjectGetTextureDesc(out: &mut CUDA_TEXTURE_DESC, texture: CUtexObject) -> Result {
    Texture::find(texture as usize)?.sampling.map(|sampling| *out = sampling).ok_or(InvalidValue)
}

pub fn cuTexObjectGetResourceViewDesc(out: &mut CUDA_RESOURCE_VIEW_DESC, texture: CUtexObject) -> Result {
    Texture::find(texture as usize)?.view.map(|view| *out = view).ok_or(InvalidValue)
}
