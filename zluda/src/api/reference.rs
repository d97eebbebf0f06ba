//! Texture and surface references.

use crate::abi::{optional, slice, slice_mut};
use crate::code::{Function, Module};
use crate::memory::texture::TEXTURE_ALIGNMENT;
use crate::memory::{Array, Binding, Format, MipmappedArray, Reference};
use crate::prelude::*;
use std::ffi::CStr;

fn find(handle: usize, is_surface: bool) -> Result<Arc<Reference>> {
    Reference::find(handle).and_then(|found| valid(found.is_surface == is_surface).map(|()| found))
}

fn binding(texture: CUtexref) -> Result<Binding> {
    find(texture.0, false).map(|found| found.binding())
}

fn change(texture: CUtexref, is_valid: bool, change: impl FnOnce(&mut Binding)) -> Result {
    valid(is_valid).and(find(texture.0, false)).map(|found| found.change(change))
}

/// What a reference is bound to, which has to be of one of these kinds.
fn resource(binding: Binding, kinds: &[CUresourcetype]) -> Result<CUDA_RESOURCE_DESC_v1_1> {
    binding.resource.filter(|it| kinds.contains(&it.resType)).map(|it| it.res).ok_or(InvalidValue)
}

fn describe(resType: CUresourcetype, fill: impl FnOnce(&mut CUDA_RESOURCE_DESC_v1_1)) -> Option<CUDA_RESOURCE_DESC> {
    let mut resource = CUDA_RESOURCE_DESC { resType, ..Default::default() };
    fill(&mut resource.res);
    Some(resource)
}

pub fn cuModuleGetTexRef(out: &mut CUtexref, module: Arc<Module>, name: &CStr) -> Result {
    module.reference(name, false).map(|found| *out = found.handle.into())
}

pub fn cuModuleGetSurfRef(out: &mut CUsurfref, module: Arc<Module>, name: &CStr) -> Result {
    module.reference(name, true).map(|found| *out = found.handle.into())
}

pub fn cuTexRefCreate(out: &mut CUtexref) -> Result {
    current::context().map(|context| *out = Reference::create(context, false, true).handle.into())
}

pub fn cuTexRefDestroy(texture: CUtexref) -> Result {
    valid(find(texture.0, false)?.is_free_standing).and_then(|()| Reference::unregister(texture.0).map(drop))
}

/// A launch gets all the references of its module anyway.
pub fn cuParamSetTexRef(_: Arc<Function>, unit: i32, texture: CUtexref) -> Result {
    valid(binding(texture)?.resource.is_some() && unit == CU_PARAM_TR_DEFAULT)
}

fn bind_array(reference: &Reference, array: &Array, resource: Option<CUDA_RESOURCE_DESC>) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Format, NumChannels, .. } = array.description;
    reference.bind(|it| (it.resource, it.format, it.channels) = (resource, Format, NumChannels))
}

pub fn cuTexRefSetArray(texture: CUtexref, array: Arc<Array>, flags: u32) -> Result {
    valid(flags <= CU_TRSA_OVERRIDE_FORMAT)?;
    let resource = describe(CU_RESOURCE_TYPE_ARRAY, |it| it.array.hArray = array.handle);
    bind_array(&*find(texture.0, false)?, &array, resource)
}

pub fn cuSurfRefSetArray(surface: CUsurfref, array: Arc<Array>, flags: u32) -> Result {
    valid(flags == 0 && array.description.Flags & CUDA_ARRAY3D_SURFACE_LDST != 0)?;
    let resource = describe(CU_RESOURCE_TYPE_ARRAY, |it| it.array.hArray = array.handle);
    bind_array(&*find(surface.0, true)?, &array, resource)
}

pub fn cuTexRefSetMipmappedArray(texture: CUtexref, array: Arc<MipmappedArray>, flags: u32) -> Result {
    valid(flags <= CU_TRSA_OVERRIDE_FORMAT)?;
    let resource = describe(CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, |it| it.mipmap.hMipmappedArray = array.handle);
    bind_array(&*find(texture.0, false)?, &array.levels[0], resource)
}

/// An empty range unbinds the reference.
pub fn cuTexRefSetAddress_v2(out: Option<&mut usize>, texture: CUtexref, address: u64, size: usize) -> Result {
    let offset = address as usize % TEXTURE_ALIGNMENT;
    valid(offset == 0 || out.is_some())?;
    optional(out, offset);
    if address == 0 || size == 0 {
        return change(texture, true, |it| it.resource = None);
    }
    let range = (address - offset as u64, size.saturating_add(offset));
    let resource = describe(CU_RESOURCE_TYPE_LINEAR, |it| (it.linear.devPtr, it.linear.sizeInBytes) = range);
    find(texture.0, false)?.bind(|it| it.resource = resource)
}

pub fn cuTexRefSetAddress2D_v3(texture: CUtexref, shape: &CUDA_ARRAY_DESCRIPTOR, devPtr: u64, pitch: usize) -> Result {
    let CUDA_ARRAY_DESCRIPTOR { Width: width, Height: height, Format: format, NumChannels: numChannels } = *shape;
    let rows = CUDA_RESOURCE_DESC_v1_1_4 { devPtr, format, numChannels, width, height, pitchInBytes: pitch };
    let resource = describe(CU_RESOURCE_TYPE_PITCH2D, |it| it.pitch2D = rows);
    find(texture.0, false)?.bind(|it| (it.resource, it.format, it.channels) = (resource, format, numChannels))
}
pub use cuTexRefSetAddress2D_v3 as cuTexRefSetAddress2D_v2;

// SAFETY: in the next four, `resource` has checked which member is in use. Both kinds of memory start with the address.
pub fn cuTexRefGetAddress_v2(out: &mut u64, texture: CUtexref) -> Result {
    let kinds = [CU_RESOURCE_TYPE_LINEAR, CU_RESOURCE_TYPE_PITCH2D];
    resource(binding(texture)?, &kinds).map(|it| *out = unsafe { it.linear.devPtr })
}

pub fn cuTexRefGetArray(out: &mut CUarray, texture: CUtexref) -> Result {
    resource(binding(texture)?, &[CU_RESOURCE_TYPE_ARRAY]).map(|it| *out = unsafe { it.array.hArray })
}

pub fn cuSurfRefGetArray(out: &mut CUarray, surface: CUsurfref) -> Result {
    resource(find(surface.0, true)?.binding(), &[CU_RESOURCE_TYPE_ARRAY]).map(|it| *out = unsafe { it.array.hArray })
}

pub fn cuTexRefGetMipmappedArray(out: &mut CUmipmappedArray, texture: CUtexref) -> Result {
    let found = resource(binding(texture)?, &[CU_RESOURCE_TYPE_MIPMAPPED_ARRAY]);
    found.map(|it| *out = unsafe { it.mipmap.hMipmappedArray })
}

pub fn cuTexRefSetFormat(texture: CUtexref, format: CUarray_format, channels: i32) -> Result {
    let channels = channels as u32;
    change(texture, Format::new(format, channels).is_ok(), |it| (it.format, it.channels) = (format, channels))
}

pub fn cuTexRefGetFormat(format: Option<&mut CUarray_format>, channels: Option<&mut i32>, texture: CUtexref) -> Result {
    let binding = binding(texture)?;
    optional(format, binding.format);
    optional(channels, binding.channels as i32);
    Ok(())
}

pub fn cuTexRefSetAddressMode(texture: CUtexref, axis: i32, mode: CUaddress_mode) -> Result {
    let is_valid = (0..3).contains(&axis) && mode.name().is_some();
    change(texture, is_valid, |it| it.sampling.addressMode[axis as usize] = mode)
}

pub fn cuTexRefGetAddressMode(out: &mut CUaddress_mode, texture: CUtexref, axis: i32) -> Result {
    binding(texture)?.sampling.addressMode.get(axis as usize).map(|mode| *out = *mode).ok_or(InvalidValue)
}

pub fn cuTexRefSetMipmapLevelClamp(texture: CUtexref, least: f32, most: f32) -> Result {
    change(texture, true, |it| (it.sampling.minMipmapLevelClamp, it.sampling.maxMipmapLevelClamp) = (least, most))
}

pub fn cuTexRefGetMipmapLevelClamp(least: &mut f32, most: &mut f32, texture: CUtexref) -> Result {
    binding(texture).map(|it| (*least, *most) = (it.sampling.minMipmapLevelClamp, it.sampling.maxMipmapLevelClamp))
}

pub unsafe fn cuTexRefSetBorderColor(texture: CUtexref, colour: *mut f32) -> Result {
    let colour = unsafe { slice(colour, 4) }?;
    change(texture, true, |it| it.sampling.borderColor.copy_from_slice(colour))
}

pub unsafe fn cuTexRefGetBorderColor(out: *mut f32, texture: CUtexref) -> Result {
    let colour = binding(texture)?.sampling.borderColor;
    unsafe { slice_mut(out, 4) }.map(|out| out.copy_from_slice(&colour))
}

/// Defines the calls that set and get one field of the sampling state.
macro_rules! fields {
    ($($set:ident($type:ty), $get:ident($out:ty) => $field:ident if $is_valid:expr;)*) => {$(
        pub fn $set(texture: CUtexref, value: $type) -> Result {
            let is_valid: fn($type) -> bool = $is_valid;
            change(texture, is_valid(value), |it| it.sampling.$field = value)
        }

        pub fn $get(out: &mut $out, texture: CUtexref) -> Result {
            binding(texture).map(|it| *out = it.sampling.$field as $out)
        }
    )*};
}

fields! {
    cuTexRefSetFilterMode(CUfilter_mode), cuTexRefGetFilterMode(CUfilter_mode)
        => filterMode if |mode| mode.name().is_some();
    cuTexRefSetMipmapFilterMode(CUfilter_mode), cuTexRefGetMipmapFilterMode(CUfilter_mode)
        => mipmapFilterMode if |mode| mode.name().is_some();
    cuTexRefSetMipmapLevelBias(f32), cuTexRefGetMipmapLevelBias(f32) => mipmapLevelBias if |_| true;
    cuTexRefSetMaxAnisotropy(u32), cuTexRefGetMaxAnisotropy(i32) => maxAnisotropy if |_| true;
    cuTexRefSetFlags(u32), cuTexRefGetFlags(u32) => flags if |flags| flags < 2 * CU_TRSF_SEAMLESS_CUBEMAP;
}
