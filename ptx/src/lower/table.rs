//! The table of opcodes, and what a mnemonic's words mean.

use super::operands::Ins;
use super::*;
use crate::error::unsupported;
use crate::syntax::{Scalar, Unit};
use crate::{Error, ErrorKind};
use std::ops::RangeInclusive;

pub struct Opcode {
    name: &'static str,
    operands: RangeInclusive<usize>,
    /// The types that it accepts. After a `|` it can do without one.
    types: &'static str,
    /// Any other words that it accepts. One that ends in `*` is a prefix.
    modifiers: &'static str,
    lower: fn(&Ins) -> Result<()>,
}

pub const fn op(
    name: &'static str,
    operands: RangeInclusive<usize>,
    types: &'static str,
    modifiers: &'static str,
    lower: fn(&Ins) -> Result<()>,
) -> Opcode {
    Opcode { name, operands, types, modifiers, lower }
}

/// An opcode can have rows in several families; a mnemonic takes the first row that accepts all its words.
const FAMILIES: [(&str, &[Opcode]); 16] = [
    ("Integer", integer::OPCODES),
    ("Bits", bits::OPCODES),
    ("Float", float::OPCODES),
    ("Approximate", transcendental::OPCODES),
    ("Comparison", compare::OPCODES),
    ("Conversion", convert::OPCODES),
    ("Video", video::OPCODES),
    ("Memory", memory::OPCODES),
    ("Copy", copy::OPCODES),
    ("Atomic", atomic::OPCODES),
    ("Control", control::OPCODES),
    ("Synchronisation", sync::OPCODES),
    ("Cluster", cluster::OPCODES),
    ("Warp", warp::OPCODES),
    ("Matrix", matrix::OPCODES),
    ("Texture", texture::OPCODES),
];

/// The rest of the instruction set.
const REFUSED: &str = "fabric getctarank istypep mapa multimem spcompress spdecompress tcgen05 tensormap wgmma clmad";

/// Opcodes that gain words with each architecture, so that one we don't know is no sign of a mistake.
const GROWING: &str = "applypriority barrier clusterlaunchcontrol cp createpolicy cvt fence ldmatrix mbarrier mma prefetch red stmatrix wmma";

/// Words of other opcodes that no row accepts.
const REFUSED_WORDS: &str = "async mmio oob proxy rs unified";

const NEWEST_KNOWN_ISA: (u32, u32) = (9, 5);

fn rows() -> impl Iterator<Item = &'static Opcode> {
    FAMILIES.iter().flat_map(|(_, rows)| *rows)
}

fn find(list: &'static str, word: &str) -> Option<&'static str> {
    list.split(' ').find(|known| known.strip_suffix('*').map_or(*known == word, |prefix| word.starts_with(prefix)))
}

impl Opcode {
    fn accepts(&self, word: &str) -> bool {
        find(self.types, word).or_else(|| find(self.modifiers, word)).is_some()
    }
}

/// An opcode with its set of modifiers.
pub struct Mnemonic {
    text: String,
    opcode: Result<&'static Opcode>,
    pub(super) types: Vec<Scalar>,
    /// In the order written.
    pub(super) modifiers: Vec<&'static str>,
    /// Whether it would go wrong if all float arithmetic flushed subnormals.
    pub(super) needs_subnormals: bool,
}

impl Mnemonic {
    pub fn parse(text: &str, unit: &Unit) -> Self {
        let (name, words) = (text.split('.').next().unwrap_or(text), || text.split('.').skip(1));
        let mut candidates = rows().filter(|row| row.name == name);
        let mut mnemonic = Self {
            text: text.into(),
            opcode: Err(unsupported!("")),
            types: Vec::new(),
            modifiers: Vec::new(),
            needs_subnormals: false,
        };
        mnemonic.opcode = match candidates.find(|row| words().all(|word| row.accepts(word))) {
            Some(row) => {
                mnemonic.types =
                    words().filter(|word| find(row.types, word).is_some()).filter_map(Scalar::parse).collect();
                mnemonic.modifiers = words().filter_map(|word| find(row.modifiers, word)).collect();
                mnemonic.needs_subnormals = needs_subnormals(name, &mnemonic);
                let needs_type = !row.types.is_empty() && !row.types.starts_with('|');
                if needs_type && mnemonic.types.is_empty() { Err(invalid!("`{text}` needs a type")) } else { Ok(row) }
            }
            None => Err(Self::refusal(text, name, unit)),
        };
        mnemonic
    }

    fn refusal(text: &str, name: &str, unit: &Unit) -> Error {
        let is_nonsense = |word: &str| {
            word.bytes().all(|byte| byte.is_ascii_alphabetic())
                && !rows().any(|row| row.accepts(word))
                && find(REFUSED_WORDS, word).is_none()
        };
        if unit.version > NEWEST_KNOWN_ISA || find(REFUSED, name).or(find(GROWING, name)).is_some() {
            unsupported!("`{text}` is not supported")
        } else if !rows().any(|row| row.name == name) {
            invalid!("`{name}` is not an instruction")
        } else if let Some(word) = text.split('.').skip(1).find(|word| is_nonsense(word)) {
            invalid!("`{name}` has no modifier `.{word}`")
        } else {
            unsupported!("`{text}` is not supported")
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn name(&self) -> &'static str {
        self.opcode.as_ref().map_or("", |row| row.name)
    }

    /// Refuses what is malformed. What is only unsupported passes, to fail the kernels that reach it.
    pub fn check(&self, operands: usize) -> Result<()> {
        match &self.opcode {
            Ok(row) if !row.operands.contains(&operands) => {
                let (least, most) = (row.operands.start(), row.operands.end());
                let wanted = if least == most { least.to_string() } else { format!("{least} to {most}") };
                Err(invalid!("`{}` takes {wanted} operands, not {operands}", self.text))
            }
            Err(error) if error.kind == ErrorKind::Invalid => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub(super) fn lower(&self, instruction: &Ins) -> Result<()> {
        (self.opcode.as_ref().map_err(Error::clone)?.lower)(instruction)
    }
}

fn needs_subnormals(name: &str, mnemonic: &Mnemonic) -> bool {
    let (has, types) = (|word| mnemonic.modifiers.contains(&word), &mnemonic.types);
    let only_moves_bits = find("mov ld ldu st selp copysign testp", name).is_some();
    let is_from_integer = name == "cvt" && types.last().is_some_and(|from| !from.is_float());
    // Directed rounding is worked out from remainders that may be subnormal.
    let flushes = (has("ftz") || has("global") || is_from_integer) && !["rz", "rm", "rp"].into_iter().any(has);
    !only_moves_bits && types.iter().any(|&ty| ty.is_float() && !(ty == Scalar::F32 && flushes))
}

/// The supported instructions as Markdown.
pub fn coverage() -> String {
    let mut text = String::from("| Family | Opcode | Types | Modifiers |\n|---|---|---|---|\n");
    for (family, rows) in FAMILIES {
        for row in rows {
            let types = row.types.trim_start_matches(['|', ' ']);
            text += &format!("| {family} | `{}` | {types} | {} |\n", row.name, row.modifiers.replace('*', "…"));
        }
    }
    text + &format!("\nRefused by name: `{}`.\n", REFUSED.replace(' ', "`, `"))
}
