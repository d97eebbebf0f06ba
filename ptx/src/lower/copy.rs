//! Asynchronous copies. They are made at once, so there is never anything to wait for.

use super::operands::Vals;
use super::prelude::*;
use super::sync;
use crate::ir::Access;
use crate::syntax::{self, Name, Operand};

const SMALL: &str =
    "async ca cg shared shared::cta global L2::* commit_group wait_group wait_all mbarrier arrive noinc";
const BULK: &str = "async bulk shared::cta shared::cluster global mbarrier::complete_tx::bytes bulk_group cp_mask \
    commit_group wait_group read prefetch L2 L2::*";

pub const OPCODES: &[Opcode] = &[op("cp", 0..=5, "| b64", SMALL, copy), op("cp", 0..=5, "", BULK, bulk_copy)];

fn copy(i: &Ins) -> Result<()> {
    if i.has("mbarrier") {
        return sync::arrive_after_copies(i);
    }
    if !i.has("global") {
        return i.require(&[("commit_group", ()), ("wait_group", ()), ("wait_all", ())]);
    }
    let b = i.b;
    let (to, from) = (i.address_in(0, Some(syntax::Space::Shared))?.1, i.address_in(1, Some(syntax::Space::Global))?.1);
    let size @ (4 | 8 | 16) = i.immediate(2)? else { return Err(invalid!("`cp.async` copies 4, 8 or 16 bytes")) };
    let words = |space| Access { space, count: size as u8 / 4, volatile: false };
    let has_length = i.operands.len() > 3 + usize::from(i.mnemonic.text().contains("cache_hint"));
    let length = match i.operands.get(3).filter(|_| has_length) {
        None => b.u32(size as u32),
        Some(&ignore @ (Operand::Name(Name::Register(Scalar::PRED, _), _) | Operand::List(..))) => {
            i.read(ignore, Scalar::PRED)?.select(b.u32(0), size)
        }
        Some(&length) => i.read(length, Scalar::U32)?,
    };
    // The source is aligned to the size, so if any of it is mapped then all of it is.
    let zeros = || Vals::from_elem(b.u32(0), size as usize / 4);
    let mut values = b.choose_all(length.ne(0), || b.load_vector(words(Space::Global), B32, from), zeros);
    for (value, word) in values.iter_mut().zip(0..) {
        let kept_bits = (length - 4 * word).max_s(0) << 3;
        *value = *value & !super::bits::shift(Binary::Shl, b.u32(u32::MAX), kept_bits);
    }
    b.store_vector(words(Space::Shared), to, &values);
    Ok(())
}

fn bulk_copy(i: &Ins) -> Result<()> {
    if i.has("commit_group") || i.has("wait_group") || i.has("prefetch") {
        return Ok(());
    }
    let space = |word: &&str| match *word {
        "global" => Some(syntax::Space::Global),
        word => word.starts_with("shared").then_some(syntax::Space::Shared),
    };
    let [to, from] = i.mnemonic.modifiers.iter().filter_map(space).collect::<Vec<_>>()[..] else {
        return Err(invalid!("`cp.async.bulk` needs the state spaces of its destination and its source"));
    };
    let (b, size) = (i.b, i.src_u32(2)?);
    let ((to_space, to), (from_space, from)) = (i.address_in(0, Some(to))?, i.address_in(1, Some(from))?);
    // It picks the same bytes of every sixteen.
    let mask = i.has("cp_mask").then(|| i.src_as(i.operands.len() - 1, Scalar::new(Class::Bits, 16))).transpose()?;
    b.count(size >> 4, |chunk| {
        let [to, from] = [to, from].map(|start| start + (chunk << 4).resize(start.ty));
        let words = |space| Access { space, count: 4, volatile: false };
        match mask {
            None => b.store_vector(words(to_space), to, &b.load_vector(words(from_space), B32, from)),
            Some(mask) => b.count(b.u32(16), |byte| {
                let [to, from] = [to, from].map(|start| start + byte.resize(start.ty));
                b.when((mask.resize(B32) >> byte).has(1), || b.store(to_space, to, b.load(from_space, B8, from)))
            }),
        }
    });
    if i.has("mbarrier::complete_tx::bytes") {
        sync::complete_bytes(i.address_in(3, Some(syntax::Space::Shared))?, size);
    }
    Ok(())
}
