use super::prelude::*;
pub const OPCODES: &[Opcode] = &[];
