//! Textures and surfaces. A texture or surface object is the device address of a [`Descriptor`].

/// How the channels of a texel are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum ChannelKind {
    Unsigned,
    Signed,
    /// f16 or f32, by the channel's size.
    Float,
}

/// The values are those of `CUaddress_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum AddressMode {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

/// Bits of [`Descriptor::flags`].
pub mod flags {
    pub const NORMALISED_COORDINATES: u32 = 1;
    /// Integer channels are read as floats in [0, 1] or [-1, 1].
    pub const NORMALISED_READ: u32 = 2;
    pub const LINEAR_FILTER: u32 = 4;
    pub const LINEAR_MIPMAP_FILTER: u32 = 8;
    pub const SRGB: u32 = 16;
    /// Bound to linear memory: reads outside it give zero, whatever the address mode.
    pub const LINEAR_MEMORY: u32 = 32;
    /// A cube map is filtered across the edges of its faces.
    pub const SEAMLESS: u32 = 64;
}

/// The most mipmap levels: enough for 65,536 texels a side.
pub const MAX_LEVELS: usize = 17;

/// One mipmap level. Texel (x, y, z) lies at `address + z * slice_pitch + y * row_pitch + x * texel size`.
/// For a layered texture z is the layer, and for a cube map it is six times the layer plus the face.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Level {
    pub address: u64,
    pub slice_pitch: u64,
    pub row_pitch: u32,
    /// Width, height and depth, each at least 1. Depth counts layers and faces too.
    pub size: [u32; 3],
}

/// The words of a [`Descriptor`] up to its border colour. They never change.
pub type Format = [u32; std::mem::offset_of!(Descriptor, border_colour) / 4];

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Descriptor {
    pub kind: ChannelKind,
    /// 1, 2 or 4.
    pub channel_bytes: u32,
    /// 1, 2 or 4.
    pub channels: u32,
    pub flags: u32,
    /// As they take effect: without normalised coordinates, wrap and mirror become clamp.
    pub address_modes: [AddressMode; 3],
    /// At least 1.
    pub level_count: u32,
    pub border_colour: [f32; 4],
    pub level_bias: f32,
    pub min_level: f32,
    pub max_level: f32,
    /// A bit for each of x, y and z that the array was created with.
    pub axes: u32,
    pub levels: [Level; MAX_LEVELS],
}
