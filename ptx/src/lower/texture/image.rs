//! Reads a descriptor, and the texels that it describes.

use crate::abi::texture::{self as abi, ChannelKind, Descriptor, flags};
use crate::ir::{Conversion, Math};
use crate::lower::operands::Vals;
use crate::lower::prelude::*;
use crate::lower::rounding;
use std::mem::offset_of;

/// The address of a [`Descriptor`].
#[derive(Clone, Copy)]
pub struct Image<'b>(pub Val<'b>);

/// The address of an [`abi::Level`].
#[derive(Clone, Copy)]
pub struct Level<'b>(Val<'b>);

fn field(base: Val, ty: Type, offset: usize) -> Val {
    base.b.load(Space::Global, ty, base + offset as u64)
}

impl<'b> Level<'b> {
    pub fn size(self, axis: usize) -> Val<'b> {
        field(self.0, B32, offset_of!(abi::Level, size) + 4 * axis)
    }

    /// `x` is in bytes.
    pub fn address(self, x: Val<'b>, y: Val<'b>, z: Val<'b>) -> Val<'b> {
        let row_pitch = field(self.0, B32, offset_of!(abi::Level, row_pitch)).resize(B64);
        let slice_pitch = field(self.0, B64, offset_of!(abi::Level, slice_pitch));
        field(self.0, B64, offset_of!(abi::Level, address))
            + (z.resize(B64) * slice_pitch + y.resize(B64) * row_pitch + x.resize(B64))
    }
}

impl<'b> Image<'b> {
    pub fn word(self, offset: usize) -> Val<'b> {
        field(self.0, B32, offset)
    }

    pub fn has(self, flag: u32) -> Val<'b> {
        self.word(offset_of!(Descriptor, flags)).has(u64::from(flag))
    }

    pub fn has_axis(self, axis: usize) -> Val<'b> {
        self.word(offset_of!(Descriptor, axes)).has(1 << axis)
    }

    pub fn address_mode(self, axis: usize) -> Val<'b> {
        self.word(offset_of!(Descriptor, address_modes) + 4 * axis)
    }

    pub fn level_count(self) -> Val<'b> {
        self.word(offset_of!(Descriptor, level_count))
    }

    pub fn level(self, index: Val<'b>) -> Level<'b> {
        let index = if index.as_constant() == Some(0) { index } else { index.min_u(self.level_count() - 1) };
        Level(self.0 + offset_of!(Descriptor, levels) as u64 + index.resize(B64) * size_of::<abi::Level>() as u64)
    }

    fn channel_bytes(self) -> Val<'b> {
        self.word(offset_of!(Descriptor, channel_bytes))
    }

    fn channels(self) -> Val<'b> {
        self.word(offset_of!(Descriptor, channels))
    }

    pub fn texel_bytes(self) -> Val<'b> {
        self.channel_bytes() * self.channels()
    }

    pub fn is(self, kind: ChannelKind) -> Val<'b> {
        self.word(offset_of!(Descriptor, kind)).eq(kind as u64)
    }

    pub fn border(self) -> Vals<'b> {
        let colour = |channel: usize| self.word(offset_of!(Descriptor, border_colour) + 4 * channel);
        (0..4).map(|channel| self.channels().gt_u(channel as u64).select(colour(channel), 0)).collect()
    }

    /// The four channels of the texel at `address`, as the kernel sees them.
    pub fn texel(self, address: Val<'b>) -> Vals<'b> {
        let (b, bytes) = (address.b, self.channel_bytes());
        let channel = |index: u64| {
            let at = address + (bytes * index).resize(B64);
            b.choose(bytes.eq(4), || b.load(Space::Global, B32, at), || self.decode(at, index))
        };
        (0..4)
            .map(|index| b.choose(self.channels().gt_u(index) | u64::from(index == 0), || channel(index), || b.u32(0)))
            .collect()
    }

    /// A channel of one or two bytes.
    fn decode(self, address: Val<'b>, channel: u64) -> Val<'b> {
        let (b, is_signed) = (address.b, self.is(ChannelKind::Signed));
        let unused = b.u32(32) - (self.channel_bytes() << 3);
        let at_top = b.load(Space::Global, B32, address & !3) << (unused - ((address.resize(B32) & 3) << 3));
        let integer = is_signed.select(at_top.sar(unused), at_top >> unused);
        let normalised = || {
            let largest = is_signed.select(b.u32(i32::MAX as u32), u64::MAX) >> unused;
            let value = integer.signed_to_f32().fdiv(largest.signed_to_f32());
            // The second of two channels is alpha too.
            let is_colour =
                self.has(flags::SRGB) & u64::from(channel < 3) & (self.channels().eq(4) | u64::from(channel == 0));
            b.choose(is_colour, || from_srgb(value), || value)
        };
        let unless_half = || b.choose(self.has(flags::NORMALISED_READ), normalised, || integer);
        b.choose(self.is(ChannelKind::Float), || integer.resize(B16).to_float(B32), unless_half)
    }

    /// The most negative integer normalises to below -1, and the filter sees it so.
    pub fn clamp_normalised(self, value: Val<'b>) -> Val<'b> {
        value.unless(self.is(ChannelKind::Signed) & self.has(flags::NORMALISED_READ), value.fmax(-1.0))
    }

    /// Writes a texel in the image's format, saturating integers. Channels that are not given become zero.
    pub fn store_texel(self, address: Val<'b>, values: &[Val<'b>]) {
        let (b, bytes) = (address.b, self.channel_bytes());
        let largest = b.u32(u32::MAX) >> (b.u32(32) - (bytes << 3));
        for index in 0..4 {
            let (value, at) =
                (values.get(index).copied().unwrap_or(b.u32(0)), address + (bytes * index as u64).resize(B64));
            let half = rounding::narrowed(value, B16).round(Rounding::Zero).resize(B32);
            let narrow = value
                .min_u(largest)
                .unless(self.is(ChannelKind::Signed), value.min_s(largest >> 1).max_s(!(largest >> 1)))
                .unless(self.is(ChannelKind::Float), half.unless(value.is_nan(), value.sign() >> 16 | 0x7fff));
            for (ty, stored) in [(B8, narrow), (B16, narrow), (B32, value)] {
                let applies = self.channels().gt_u(index as u64) & bytes.eq(u64::from(ty.bytes()));
                b.when(applies, || b.store(Space::Global, at, stored.resize(ty)));
            }
        }
    }

    pub fn reads_integers(self) -> Val<'b> {
        !self.is(ChannelKind::Float) & !self.has(flags::NORMALISED_READ)
    }

    pub fn to_float(self, integer: Val<'b>) -> Val<'b> {
        let unsigned = integer.convert(Conversion::UnsignedToFloat, Rounding::Nearest, B32);
        self.is(ChannelKind::Signed).select(integer.signed_to_f32(), unsigned)
    }

    /// A blend of narrow integers is rounded, and one of 32-bit integers is cut.
    pub fn to_integer(self, blend: Val<'b>) -> Val<'b> {
        let whole = blend.fadd(0.5).float(Float::Round(Rounding::Down)).unless(self.channel_bytes().eq(4), blend);
        let largest = self.is(ChannelKind::Signed).select(blend.like(2_147_483_520.0), 4_294_967_040.0);
        whole.fmin(largest).convert(Conversion::FloatToSigned, Rounding::Zero, B64).resize(B32)
    }

    /// The filter works on narrow formats in 16 bits.
    pub fn to_filter_precision(self, value: Val<'b>) -> Val<'b> {
        let steps = self.is(ChannelKind::Signed).select(value.like(32767.0), 65535.0);
        let fixed = value.fma(steps, 0.5).float(Float::Round(Rounding::Down)).fdiv(steps);
        let ties_away = value | value.is_finite().resize(B32);
        self.is(ChannelKind::Float)
            .select(ties_away.to_float(B16).to_float(B32), fixed)
            .unless(self.channel_bytes().eq(4), value)
    }
}

fn from_srgb(value: Val) -> Val {
    let logarithm = value.fma(1.0 / 1.055, 0.055 / 1.055).float(Float::Native(Math::Log2));
    logarithm.fmul(2.4).float(Float::Native(Math::Exp2)).fmin(1.0).unless(value.fle(0.04045), value.fmul(1.0 / 12.92))
}
