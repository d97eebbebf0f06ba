//! The metadata of `mma.sp`. A row of A stores two of each four units, and a 2-bit field gives each one's place.
//! A unit is 16 bits, or a byte where the elements are narrower.

use super::prelude::*;
use super::warp::exchange;

/// The fields of one row.
pub struct Pattern<'b> {
    fields: Vec<Val<'b>>,
    element_bits: usize,
}

impl<'b> Pattern<'b> {
    /// For this lane's rows in the upper and the lower half of A, which has `depth` registers for each.
    pub fn of_rows(i: &Ins<'b>, element: Scalar, [m, depth]: [usize; 2]) -> Result<[Self; 2]> {
        let element_bits = element.bits() as usize;
        if m != 16 || depth == 0 || !(4..=32).contains(&element_bits) {
            return Err(i.refused());
        }
        // Some lanes of each quad hold the metadata, and the selector says which.
        let (metadata, holders) = (i.src_u32(4)?, if element_bits >= 16 { depth } else { 2 * depth });
        let first = (i.b.input(Input::Lane) & 28) + ((i.src_u32(5)? * holders as u64) & 3);
        let words: Vec<_> = (0..holders as u64).map(|n| exchange(i.b.all_lanes(), metadata, first + n)).collect();
        let fields = |word: Val<'b>, range: std::ops::Range<u64>| range.map(move |field| (word >> (2 * field)) & 3);
        Ok([0, 1].map(|half| {
            let fields = match element_bits >= 16 {
                true => words.iter().flat_map(|&word| fields(word, 8 * half..8 * half + 8)).collect(),
                false => words.iter().skip(half as usize).step_by(2).flat_map(|&word| fields(word, 0..16)).collect(),
            };
            Self { fields, element_bits }
        }))
    }

    /// The elements of a column of B that meet the row's stored elements.
    pub fn select(&self, column: &[Val<'b>]) -> Vec<Val<'b>> {
        let unit_bits = self.element_bits.clamp(8, 16);
        let per_unit = unit_bits.div_ceil(self.element_bits);
        let element = |stored: usize| {
            let unit = stored * self.element_bits / unit_bits;
            let at = |place: usize| column[(unit / 2 * 4 + place) * unit_bits / self.element_bits + stored % per_unit];
            let field = self.fields[unit];
            field.has(2).select(field.has(1).select(at(3), at(2)), field.has(1).select(at(1), at(0)))
        };
        (0..column.len() / 2).map(element).collect()
    }
}
