//! What the compiler needs to know about a device.

/// How a device runs the work-items of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkItems {
    /// In hardware, as lanes that gather at full speed and wait at barriers for nothing.
    Lanes,
    /// As a loop over SIMD registers on one core, where only consecutive addresses are quick.
    Looped,
}

/// The properties of a device that shape generated code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The most work-items in a work-group.
    pub max_group_size: u32,
    /// The most bytes of shared memory in a work-group.
    pub max_shared_bytes: u32,
    /// The most bytes of kernel arguments.
    pub max_argument_bytes: u32,
    /// Whether the `native_*` functions meet the error bounds of PTX's `.approx` instructions.
    pub accurate_native_math: bool,
    /// Whether `SPV_EXT_shader_atomic_float_add` is available for f32.
    pub atomic_float_add: bool,
    /// Whether code can be built to flush all subnormals exactly as `.ftz` does.
    pub flush_mode: bool,
    /// Whether `SPV_KHR_shader_clock` is available.
    pub clock: bool,
    pub work_items: WorkItems,
}

impl Target {
    /// The names that [`Target::named`] knows.
    pub const NAMES: [&str; 8] = ["cpu", "tgllp", "dg2", "mtl", "pvc", "bmg", "lnl", "ptl"];

    pub(crate) const XE2: Self = Self {
        max_group_size: 1024,
        max_shared_bytes: 128 << 10,
        max_argument_bytes: 2048,
        accurate_native_math: true,
        atomic_float_add: true,
        flush_mode: false,
        clock: true,
        work_items: WorkItems::Lanes,
    };

    /// The description of a device family, for compiling without the device.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "bmg" | "lnl" | "ptl" | "pvc" => Self::XE2,
            "mtl" => Self { max_shared_bytes: 64 << 10, ..Self::XE2 },
            "dg2" => Self { max_shared_bytes: 64 << 10, ..Self::XE2 },
            "tgllp" => Self { max_group_size: 512, max_shared_bytes: 64 << 10, ..Self::XE2 },
            "cpu" => Self {
                max_group_size: 8192,
                max_shared_bytes: 256 << 10,
                max_argument_bytes: 3840,
                accurate_native_math: false,
                flush_mode: true,
                work_items: WorkItems::Looped,
                ..Self::XE2
            },
            _ => return None,
        })
    }
}
