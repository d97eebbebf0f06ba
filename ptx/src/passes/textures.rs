//! Compiles a kernel for the formats and modes of the textures in its parameters. Sampling code that allows for all
//! of them is some ten times as long.

use crate::abi::texture::Format;
use crate::ir::*;
use crate::{Argument, Launch};

pub fn assume_formats(function: &mut Function, launch: &Launch) {
    let (cfg, mut assumed) = (Cfg::new(function), Vec::<(u32, Format)>::new());
    let mut words = Vec::new();
    for (_, value, inst) in function.insts(&cfg.order) {
        if inst.op == Op::Load(Access { space: Space::Global, count: 1, volatile: false })
            && inst.ty == Type::B32
            && let Some((parameter, word)) = word_behind_parameter(function, inst.args[0])
            && let Some(format) = launch.passes_texture(parameter)
        {
            assumed.extend((!assumed.contains(&(parameter, format))).then_some((parameter, format)));
            words.push((value, format[word]));
        }
    }
    if !words.is_empty() {
        for (value, word) in words {
            let constant = function.constant(Type::B32, word.into());
            function.alias(value, constant);
        }
        function.textures = assumed;
        super::simplify::simplify(function);
    }
}

/// The parameter's offset, and which word of a [`Format`] the address would be.
fn word_behind_parameter(function: &Function, address: Value) -> Option<(u32, usize)> {
    let (base, bytes) = match function[address] {
        Inst { op: Op::Binary(Binary::Add), ref args, .. } => (args[0], function.as_constant(args[1])?),
        _ => (address, 0),
    };
    let Op::Input(Input::Argument(Argument::Parameter { offset, size: 8 })) = function[base].op else { return None };
    (bytes < size_of::<Format>() as u64).then_some((offset, bytes as usize / 4))
}
