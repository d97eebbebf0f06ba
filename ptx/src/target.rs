//! What the compiler needs to know about a device.

use crate::ir::Type;

/// How a device runs the work-items of a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WorkItems {
    /// In hardware, as lanes that gather at full speed and wait at barriers for nothing.
    Lanes,
    /// As a loop over SIMD registers on one core, where only consecutive addresses are quick.
    Looped,
}

/// How global memory is best reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    Flat,
    /// By 32-bit offsets from pointer arguments, because 64-bit arithmetic is emulated.
    Surfaces,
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
    /// Whether the hardware itself runs the code, and not a model of it on a CPU. Only then do the `native_*` functions
    /// meet the error bounds of PTX's `.approx` instructions, and saturating conversions link.
    pub is_native: bool,
    pub addressing: Addressing,
    /// Whether f64 arithmetic is the hardware's own.
    pub f64: bool,
    /// Whether `SPV_EXT_shader_atomic_float_add` is available for f32.
    pub atomic_float_add: bool,
    /// Whether code can be built to flush all subnormals exactly as `.ftz` does.
    pub flush_mode: bool,
    /// Whether `SPV_KHR_shader_clock` is available.
    pub clock: bool,
    pub work_items: WorkItems,
    /// The 32-bit lanes in a SIMD register, where work-items are looped over.
    pub register_lanes: u32,
}

impl Target {
    /// The names that [`Target::named`] knows.
    pub const NAMES: [&str; 8] = ["cpu", "tgllp", "dg2", "mtl", "pvc", "bmg", "lnl", "ptl"];

    pub(crate) const XE2: Self = Self {
        max_group_size: 1024,
        max_shared_bytes: 128 << 10,
        max_argument_bytes: 2048,
        is_native: true,
        addressing: Addressing::Flat,
        f64: true,
        atomic_float_add: true,
        flush_mode: false,
        clock: true,
        work_items: WorkItems::Lanes,
        register_lanes: 16,
    };

    const XE_HPG: Self = Self { max_shared_bytes: 64 << 10, addressing: Addressing::Surfaces, f64: false, ..Self::XE2 };

    /// Whether some lanes of a vector can be loaded or stored by one instruction. With 16 lanes come mask registers.
    pub(crate) fn has_masked_access(&self, element: Type, is_consecutive: bool) -> bool {
        if is_consecutive {
            self.register_lanes >= 16 || (self.register_lanes == 8 && element >= Type::B32)
        } else {
            self.register_lanes >= 16 && element >= Type::B32
        }
    }

    /// Whether one instruction gives each lane of a register any lane of a row this wide.
    pub(crate) fn picks_lanes(&self, width: u32) -> bool {
        self.register_lanes == 16 && matches!(width, 16 | 32)
    }

    /// The description of a device family, for compiling without the device.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "bmg" | "lnl" | "ptl" | "pvc" => Self::XE2,
            "mtl" => Self { f64: true, ..Self::XE_HPG },
            "dg2" => Self::XE_HPG,
            "tgllp" => Self { max_group_size: 512, ..Self::XE_HPG },
            "cpu" => Self {
                max_group_size: 8192,
                max_shared_bytes: 256 << 10,
                max_argument_bytes: 3840,
                is_native: false,
                flush_mode: true,
                work_items: WorkItems::Looped,
                ..Self::XE2
            },
            _ => return None,
        })
    }
}
