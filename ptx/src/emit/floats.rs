//! Decides which values SPIR-V holds as floats. Loads, selects and parameters can be either, and follow the
//! arithmetic that they are connected to, so that few casts are needed.

use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};
use petgraph::unionfind::UnionFind;

fn gives_float(op: Op) -> bool {
    match op {
        Op::Convert(conversion, _) => {
            matches!(conversion, Conversion::SignedToFloat | Conversion::UnsignedToFloat | Conversion::FloatToFloat)
        }
        _ => matches!(op, Op::Float(_) | Op::Unary(Unary::Flush) | Op::Atomic(Atomic { op: AtomicOp::FloatAdd, .. })),
    }
}

fn takes_floats(op: Op) -> bool {
    match op {
        Op::Convert(conversion, _) => !matches!(conversion, Conversion::SignedToFloat | Conversion::UnsignedToFloat),
        _ => matches!(op, Op::Float(_) | Op::FloatCompare(_) | Op::Unary(Unary::Flush)),
    }
}

fn is_either(op: Op) -> bool {
    matches!(
        op,
        Op::Row(Row::Lane(_) | Row::Join | Row::Permute(_) | Row::Load(_) | Row::Gather(_))
            | Op::Parameter
            | Op::Select
            | Op::Load(_)
            | Op::Extract(_)
            | Op::Input(Input::Argument(_))
    )
}

pub fn choose(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut classes = UnionFind::<u32>::new(function.values.len());
    let (mut floats, mut is_float) = (Vec::new(), SecondaryMap::with_capacity(function.values.len()));
    let mut connect = |floats: &mut Vec<Value>, value: Value, arg: Value| match function[arg].op {
        op if is_either(op) => drop(classes.union(value.as_u32(), arg.as_u32())),
        op if gives_float(op) => floats.push(value),
        _ => {}
    };
    for &block in &cfg.order {
        for edge in function.blocks[block].terminator.edges() {
            function.blocks[edge.to]
                .parameters
                .iter()
                .zip(&edge.args)
                .for_each(|(&parameter, &arg)| connect(&mut floats, parameter, arg));
        }
        for &value in &function.blocks[block].insts {
            let Inst { op, args, .. } = &function[value];
            is_float[value] = gives_float(*op);
            match op {
                Op::Select => args[1..].iter().for_each(|&arg| connect(&mut floats, value, arg)),
                Op::Extract(_) | Op::Row(Row::Lane(_) | Row::Join | Row::Permute(_)) => {
                    args.iter().for_each(|&arg| connect(&mut floats, value, arg))
                }
                _ if takes_floats(*op) => floats.extend(args.iter().filter(|&&arg| is_either(function[arg].op))),
                _ => {}
            }
        }
    }
    let mut class_is_float = vec![false; function.values.len()];
    floats.iter().for_each(|value| class_is_float[classes.find_mut(value.as_u32()) as usize] = true);
    for (value, _) in function.values.iter().filter(|(_, inst)| is_either(inst.op)) {
        is_float[value] = class_is_float[classes.find_mut(value.index() as u32) as usize];
    }
    is_float
}
