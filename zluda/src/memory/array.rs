//! Arrays. Kernels sample them in code, so they are plain rows and slices of device memory.

use super::Block;
use crate::handle::object;
use crate::prelude::*;
use ptx::abi::texture::{ChannelKind, Level};

pub const MAX_1D: usize = 131_072;
pub const MAX_2D: [usize; 2] = [131_072, 65_536];
pub const MAX_3D: usize = 16_384;
/// The longest side of a layered, cube or mipmapped array.
pub const MAX_SIDE: usize = 32_768;
pub const MAX_LAYERS: usize = 2048;
const CUBE_FACES: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    pub kind: ChannelKind,
    pub channel_bytes: u32,
    pub channels: u32,
    /// Whether reads are floats whatever the texture asks for.
    pub normalised: bool,
}

impl Format {
    pub fn new(format: CUarray_format, channels: u32) -> Result<Self> {
        use ChannelKind::*;
        const NORMALISED: [(ChannelKind, u32); 4] = [(Unsigned, 1), (Unsigned, 2), (Signed, 1), (Signed, 2)];
        let normalised = (CU_AD_FORMAT_UNORM_INT8X1..=CU_AD_FORMAT_SNORM_INT16X4).contains(&format);
        let (kind, channel_bytes) = match format {
            CU_AD_FORMAT_UNSIGNED_INT8 => (Unsigned, 1),
            CU_AD_FORMAT_UNSIGNED_INT16 => (Unsigned, 2),
            CU_AD_FORMAT_UNSIGNED_INT32 => (Unsigned, 4),
            CU_AD_FORMAT_SIGNED_INT8 => (Signed, 1),
            CU_AD_FORMAT_SIGNED_INT16 => (Signed, 2),
            CU_AD_FORMAT_SIGNED_INT32 => (Signed, 4),
            CU_AD_FORMAT_HALF => (Float, 2),
            CU_AD_FORMAT_FLOAT => (Float, 4),
            _ if normalised => {
                // They come in threes, for one, two and four channels.
                let index = format.0 - CU_AD_FORMAT_UNORM_INT8X1.0;
                valid(channels == 1 << (index % 3)).map(|()| NORMALISED[index as usize / 3])?
            }
            _ => return Err(if format.name().is_some() { NotSupported } else { InvalidValue }),
        };
        valid(matches!(channels, 1 | 2 | 4)).map(|()| Self { kind, channel_bytes, channels, normalised })
    }

    pub fn texel_bytes(self) -> usize {
        (self.channel_bytes * self.channels) as usize
    }
}

pub struct Array {
    pub handle: CUarray,
    pub context: Arc<Context>,
    pub description: CUDA_ARRAY3D_DESCRIPTOR,
    pub format: Format,
    pub level: Level,
    pub is_mipmap_level: bool,
    pub block: Arc<Block>,
}
object!(Array, CUarray, InvalidHandle);

pub struct MipmappedArray {
    pub handle: CUmipmappedArray,
    pub levels: Vec<Arc<Array>>,
}
object!(MipmappedArray, CUmipmappedArray, InvalidHandle);

/// Whether depth counts layers or faces.
fn is_stack(description: &CUDA_ARRAY3D_DESCRIPTOR) -> bool {
    description.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) != 0
}

fn check_shape(description: &CUDA_ARRAY3D_DESCRIPTOR) -> Result {
    let CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Flags: flags, .. } = *description;
    valid(width > 0 && flags < 2 * CUDA_ARRAY3D_VIDEO_ENCODE_DECODE)?;
    ensure(flags < CUDA_ARRAY3D_SPARSE, NotSupported)?;
    valid(flags & CUDA_ARRAY3D_TEXTURE_GATHER == 0 || height > 0 && depth == 0)?;
    if flags & CUDA_ARRAY3D_CUBEMAP != 0 {
        let layered = flags & CUDA_ARRAY3D_LAYERED != 0;
        valid(width == height && if layered { depth.is_multiple_of(CUBE_FACES) } else { depth == CUBE_FACES })?;
    }
    valid(match (height, depth) {
        _ if is_stack(description) => width.max(height) <= MAX_SIDE && (1..=MAX_LAYERS).contains(&depth),
        (0, _) => depth == 0 && width <= MAX_1D,
        (_, 0) => width <= MAX_2D[0] && height <= MAX_2D[1],
        _ => width.max(height).max(depth) <= MAX_3D,
    })
}

impl Array {
    pub fn create(context: &Arc<Context>, description: CUDA_ARRAY3D_DESCRIPTOR) -> Result<Arc<Self>> {
        Self::new(context, description, false).map(Self::register)
    }

    fn new(context: &Arc<Context>, description: CUDA_ARRAY3D_DESCRIPTOR, is_mipmap_level: bool) -> Result<Self> {
        check_shape(&description)?;
        let format = Format::new(description.Format, description.NumChannels)?;
        let size @ [width, height, depth] =
            [description.Width, description.Height, description.Depth].map(|side| side.max(1));
        let row_pitch = width * format.texel_bytes();
        let block = Block::new(context.device, ze::MemoryKind::Device, row_pitch * height * depth)?;
        let (slice_pitch, size) = ((row_pitch * height) as u64, size.map(|side| side as u32));
        let level = Level { address: block.address(), slice_pitch, row_pitch: row_pitch as u32, size };
        Ok(Self { handle: unique(), context: context.clone(), description, format, level, is_mipmap_level, block })
    }

    /// How many slices make one layer.
    pub fn faces(&self) -> u32 {
        if self.description.Flags & CUDA_ARRAY3D_CUBEMAP != 0 { CUBE_FACES as u32 } else { 1 }
    }
}

impl MipmappedArray {
    pub fn create(context: &Arc<Context>, base: CUDA_ARRAY3D_DESCRIPTOR, levels: u32) -> Result<Arc<Self>> {
        let longest = base.Width.max(base.Height).max(if is_stack(&base) { 0 } else { base.Depth });
        valid((1..=MAX_SIDE).contains(&longest))?;
        let level = |index: u32| {
            // A side of zero is a dimension that the array lacks.
            let [width, height, depth] =
                [base.Width, base.Height, base.Depth].map(|side| (side >> index).max(side.min(1)));
            let depth = if is_stack(&base) { base.Depth } else { depth };
            Array::new(context, CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, ..base }, true)
        };
        let levels = (0..levels.clamp(1, longest.ilog2() + 1)).map(level).collect::<Result<Vec<_>>>()?;
        Ok(Self { handle: unique(), levels: levels.into_iter().map(Array::register).collect() }.register())
    }
}
