//! Turns loads of kernel parameters into arguments. Those at computed offsets, and those past the device's limit on
//! arguments, read a copy of the parameters in memory.

use crate::ir::*;
use crate::{Argument, Buffer, Signature, Target};
use rustc_hash::FxHashSet;

/// Room for every hidden argument.
const RESERVED_BYTES: u32 = 192;

pub fn resolve(function: &mut Function, signature: &Signature, target: &Target) {
    let cfg = Cfg::new(function);
    let most = (target.max_argument_bytes.saturating_sub(RESERVED_BYTES) / 8) as usize;
    Builder::edit(function, |b| {
        let mut passed = FxHashSet::default();
        rewrite_accesses(b, &cfg.order, |_, inst| match inst.op {
            Op::Load(access @ Access { space: Space::Parameter, count, .. }) => {
                let (offset, size) = (b.val(inst.args[0]), inst.ty.bytes());
                let arguments = offset
                    .as_constant()
                    .filter(|start| start + u64::from(size * u32::from(count)) <= signature.references.end.into())
                    .map(|start| {
                        (0..count.into())
                            .map(|index: u32| Argument::Parameter {
                                offset: start as u32 + index * size,
                                size: size as u8,
                            })
                            .collect::<Vec<_>>()
                    });
                let elements = match arguments
                    .filter(|all| passed.len() + all.len() <= most || all.iter().all(|one| passed.contains(one)))
                {
                    Some(arguments) => {
                        passed.extend(arguments.iter().copied());
                        arguments.into_iter().map(|argument| b.argument(argument)).collect()
                    }
                    None => b.load_vector(
                        Access { space: Space::Global, ..access },
                        inst.ty,
                        b.buffer(Buffer::Parameters) + offset.resize(Type::B64),
                    ),
                };
                Some(elements)
            }
            _ => None,
        });
    });
}
