//! Texture and surface objects. The handle is the device address of the descriptor that kernels read.

use super::{Allocation, Array, Block, Format, MipmappedArray};
use crate::handle::object;
use crate::prelude::*;
use ptx::abi::texture::{AddressMode, ChannelKind, Descriptor, Level, MAX_LEVELS, flags};

pub const TEXTURE_ALIGNMENT: usize = 512;
pub const PITCH_ALIGNMENT: usize = 32;
pub const MAX_LINEAR_TEXELS: usize = 1 << 28;
/// Width, height and pitch.
pub const MAX_PITCHED: [usize; 3] = [131_072, 65_000, 2_097_120];

pub struct Texture {
    pub handle: usize,
    pub context: Arc<Context>,
    pub resource: CUDA_RESOURCE_DESC,
    /// `None` for a surface.
    pub sampling: Option<CUDA_TEXTURE_DESC>,
    pub view: Option<CUDA_RESOURCE_VIEW_DESC>,
    format: ptx::abi::texture::Format,
    _descriptor: Arc<Block>,
    _texels: Held,
}
object!(Texture, usize, InvalidValue);

struct Texels {
    format: Format,
    levels: Vec<Level>,
    faces: u32,
    /// As in the descriptor.
    axes: u32,
    owner: Held,
}

impl Texels {
    fn of(resource: &CUDA_RESOURCE_DESC) -> Result<Self> {
        valid(resource.flags == 0)?;
        // SAFETY: the type says which member is in use.
        unsafe {
            match resource.resType {
                CU_RESOURCE_TYPE_ARRAY => Ok(Self::in_arrays(vec![Array::find(resource.res.array.hArray)?])),
                CU_RESOURCE_TYPE_MIPMAPPED_ARRAY => {
                    Ok(Self::in_arrays(MipmappedArray::find(resource.res.mipmap.hMipmappedArray)?.levels.clone()))
                }
                CU_RESOURCE_TYPE_LINEAR => {
                    let linear = resource.res.linear;
                    let format = Format::new(linear.format, linear.numChannels)?;
                    let width = linear.sizeInBytes / format.texel_bytes();
                    valid(width <= MAX_LINEAR_TEXELS)?;
                    Self::in_memory(linear.devPtr, format, [width, 1, 0])
                }
                CU_RESOURCE_TYPE_PITCH2D => {
                    let pitched = resource.res.pitch2D;
                    let format = Format::new(pitched.format, pitched.numChannels)?;
                    let shape @ [width, _, pitch] = [pitched.width, pitched.height, pitched.pitchInBytes];
                    valid(shape.iter().zip(MAX_PITCHED).all(|(side, most)| (1..=most).contains(side)))?;
                    valid(pitch.is_multiple_of(PITCH_ALIGNMENT) && width * format.texel_bytes() <= pitch)?;
                    Self::in_memory(pitched.devPtr, format, shape)
                }
                _ => Err(InvalidValue),
            }
        }
    }

    fn in_arrays(arrays: Vec<Arc<Array>>) -> Self {
        let levels = arrays.iter().map(|array| array.level).collect();
        let extent = &arrays[0].description;
        let axes = 1 | u32::from(extent.Height > 0) << 1 | u32::from(extent.Depth > 0) << 2;
        Self { format: arrays[0].format, levels, faces: arrays[0].faces(), axes, owner: Arc::new(arrays) }
    }

    fn in_memory(address: u64, format: Format, [width, height, pitch]: [usize; 3]) -> Result<Self> {
        valid(address.is_multiple_of(TEXTURE_ALIGNMENT as u64))?;
        Allocation::spanning(address, 1)?;
        let level = Level { address, slice_pitch: 0, row_pitch: pitch as u32, size: [width as u32, height as u32, 1] };
        // The application frees this memory when it likes.
        Ok(Self { format, levels: vec![level], faces: 1, axes: 1 | u32::from(pitch > 0) << 1, owner: Arc::new(()) })
    }

    /// Narrows to a view's levels and layers, in its format.
    fn seen_through(mut self, view: &CUDA_RESOURCE_VIEW_DESC) -> Result<Self> {
        use ChannelKind::*;
        // After "none", the formats come in threes, for one, two and four channels.
        const FORMATS: [(ChannelKind, u32); 8] = [
            (Unsigned, 1),
            (Signed, 1),
            (Unsigned, 2),
            (Signed, 2),
            (Unsigned, 4),
            (Signed, 4),
            (Float, 2),
            (Float, 4),
        ];
        if let Some(index) = view.format.0.checked_sub(1) {
            let &(kind, channel_bytes) = FORMATS.get(index as usize / 3).ok_or(NotSupported)?;
            let format = Format { kind, channel_bytes, channels: 1 << (index % 3), normalised: false };
            valid(format.texel_bytes() == self.format.texel_bytes()).map(|()| self.format = format)?;
        }
        let levels = self.levels.get(view.firstMipmapLevel as usize..=view.lastMipmapLevel as usize);
        self.levels = levels.filter(|levels| !levels.is_empty()).ok_or(InvalidValue)?.to_vec();
        for level in self.levels.iter_mut().filter(|_| view.lastLayer > 0) {
            valid(view.firstLayer <= view.lastLayer && view.lastLayer < level.size[2] / self.faces)?;
            level.address += u64::from(view.firstLayer * self.faces) * level.slice_pitch;
            level.size[2] = (view.lastLayer - view.firstLayer + 1) * self.faces;
        }
        Ok(self)
    }

    fn descriptor(&self, sampling: &CUDA_TEXTURE_DESC, is_linear_memory: bool) -> Result<Descriptor> {
        let Format { kind, channel_bytes, channels, normalised } = self.format;
        let is_linear =
            |filter: CUfilter_mode| valid(filter.name().is_some()).map(|()| filter == CU_TR_FILTER_MODE_LINEAR);
        let asked = |flag| sampling.flags & flag != 0;
        let normalised_coordinates = asked(CU_TRSF_NORMALIZED_COORDINATES) && !is_linear_memory;
        let switches = [
            (flags::NORMALISED_COORDINATES, normalised_coordinates),
            (
                flags::NORMALISED_READ,
                normalised || kind != ChannelKind::Float && channel_bytes < 4 && !asked(CU_TRSF_READ_AS_INTEGER),
            ),
            (flags::LINEAR_FILTER, is_linear(sampling.filterMode)? && !is_linear_memory),
            (flags::LINEAR_MIPMAP_FILTER, is_linear(sampling.mipmapFilterMode)?),
            (flags::SRGB, asked(CU_TRSF_SRGB)),
            (flags::SEAMLESS, asked(CU_TRSF_SEAMLESS_CUBEMAP)),
            (flags::LINEAR_MEMORY, is_linear_memory),
        ];
        valid(sampling.addressMode.iter().all(|mode| mode.name().is_some()))?;
        Ok(Descriptor {
            kind,
            channel_bytes,
            channels,
            flags: switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag).sum(),
            address_modes: sampling.addressMode.map(|mode| match mode {
                CU_TR_ADDRESS_MODE_WRAP if normalised_coordinates => AddressMode::Wrap,
                CU_TR_ADDRESS_MODE_MIRROR if normalised_coordinates => AddressMode::Mirror,
                CU_TR_ADDRESS_MODE_BORDER => AddressMode::Border,
                _ => AddressMode::Clamp,
            }),
            level_count: self.levels.len() as u32,
            border_colour: if is_linear_memory { [0.0; 4] } else { sampling.borderColor },
            level_bias: sampling.mipmapLevelBias,
            min_level: sampling.minMipmapLevelClamp,
            max_level: sampling.maxMipmapLevelClamp,
            axes: self.axes,
            levels: std::array::from_fn::<_, MAX_LEVELS, _>(|index| {
                self.levels.get(index).copied().unwrap_or_default()
            }),
        })
    }
}

impl Texture {
    pub fn format_of(handle: u64) -> Option<ptx::abi::texture::Format> {
        Some(Self::find(handle as usize).ok()?.format)
    }

    pub fn new(
        context: Arc<Context>,
        resource: CUDA_RESOURCE_DESC,
        sampling: Option<CUDA_TEXTURE_DESC>,
        view: Option<CUDA_RESOURCE_VIEW_DESC>,
    ) -> Result<Self> {
        let mut texels = Texels::of(&resource)?;
        if let Some(view) = &view {
            valid(resource.resType <= CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)?;
            texels = texels.seen_through(view)?;
        }
        Self::over(texels, context, resource, sampling, view)
    }

    /// One texel of zero.
    pub fn blank(context: Arc<Context>) -> Result<Self> {
        let (format, block) = (Format::new(CU_AD_FORMAT_FLOAT, 4)?, context.device.initialised_block(16, &[])?);
        let level = Level { address: block.address(), size: [1; 3], ..Default::default() };
        let texels = Texels { format, levels: vec![level], faces: 1, axes: 1, owner: block };
        Self::over(texels, context, Default::default(), None, None)
    }

    fn over(
        texels: Texels,
        context: Arc<Context>,
        resource: CUDA_RESOURCE_DESC,
        sampling: Option<CUDA_TEXTURE_DESC>,
        view: Option<CUDA_RESOURCE_VIEW_DESC>,
    ) -> Result<Self> {
        let raw = CUDA_TEXTURE_DESC { flags: CU_TRSF_READ_AS_INTEGER, ..Default::default() };
        let descriptor = texels.descriptor(&sampling.unwrap_or(raw), resource.resType == CU_RESOURCE_TYPE_LINEAR)?;
        // SAFETY: the descriptor is numbers with no padding between them.
        let bytes: [u8; size_of::<Descriptor>()] = unsafe { std::mem::transmute(descriptor) };
        let block = Block::new(context.device, ze::MemoryKind::Device, bytes.len())?;
        context.device.write(block.address(), &bytes)?;
        let (handle, format) =
            (block.address() as usize, std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word])));
        Ok(Self { handle, context, resource, sampling, view, format, _descriptor: block, _texels: texels.owner })
    }
}
