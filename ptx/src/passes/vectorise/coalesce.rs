//! Joins a thread's accesses to neighbouring fields of a structure, so that a row moves whole structures.

use super::access::LONGEST_PITCH;
use super::row::Vals;
use crate::analysis::{Among, Lanes, Residue, Shape, residue};
use crate::ir::*;
use cranelift_entity::SecondaryMap;

/// An access to one element.
#[derive(Clone)]
struct Field {
    inst: Value,
    position: usize,
    /// What its address is made of, besides the offset.
    terms: Vec<(Value, u64)>,
    offset: i64,
    access: Access,
    ty: Type,
    is_load: bool,
}

pub fn join_fields(function: &mut Function, width: u32) {
    let cfg = Cfg::new(function);
    let shapes = Lanes::analyse(function, &cfg, Among::Row(width));
    let mut runs = Vec::new();
    for &block in &cfg.order {
        // Accesses that can change places: loads with no store between them, or stores to one structure.
        let mut open = Vec::<Field>::new();
        for (position, &value) in function.blocks[block].insts.iter().enumerate() {
            let (op, field) = (function[value].op, field(function, &shapes, value, position));
            let commutes = match (open.first(), &field) {
                (Some(first), _) if first.is_load => !op.has_effect(),
                (Some(first), Some(field)) => !field.is_load && field.structure() == first.structure(),
                _ => !op.has_effect() && op.space().is_none(),
            };
            if !commutes {
                runs.extend(take_runs(&mut open));
            }
            open.extend(field);
        }
        runs.extend(take_runs(&mut open));
    }
    if !runs.is_empty() {
        join(function, &cfg, &runs);
    }
}

impl Field {
    fn structure(&self) -> (&[(Value, u64)], u8, Type) {
        (&self.terms, self.access.space as u8, self.ty)
    }
}

fn field(function: &Function, shapes: &SecondaryMap<Value, Shape>, value: Value, position: usize) -> Option<Field> {
    let inst = &function[value];
    let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
    let (address, ty, is_load) = (inst.args[0], function.element_type(inst), inst.ty != Type::Void);
    let pays = match shapes[address].stride() {
        Some(stride) => (2..=LONGEST_PITCH.into()).contains(&(stride / i64::from(ty.bytes()))) || stride > 32,
        None => shapes[address] == Shape::Varying && inst.ty == Type::B32,
    };
    (pays && access.count == 1 && !access.volatile).then_some(())?;
    let bits = if function[address].ty == Type::B32 || is_within_buffer(function, address, 2) { 32 } else { 63 };
    let Residue { terms, constant } = residue(function, address, bits)?;
    let offset = (constant << (64 - bits)) as i64 >> (64 - bits);
    Some(Field { inst: value, position, terms, offset, access, ty, is_load })
}

/// Whether the low 32 bits of its offset decide an address.
fn is_within_buffer(function: &Function, address: Value, depth: u32) -> bool {
    match function[address].op {
        Op::Binary(Binary::Add) => {
            depth > 0 && function[address].args.iter().any(|&arg| is_within_buffer(function, arg, depth - 1))
        }
        op => op == Op::Unary(Unary::WidenOffset),
    }
}

fn take_runs(fields: &mut Vec<Field>) -> Vec<Vec<Field>> {
    let mut fields = std::mem::take(fields);
    fields.sort_by(|a, b| (a.structure(), a.offset).cmp(&(b.structure(), b.offset)));
    let overlap = |pair: &[Field]| pair[1].offset.abs_diff(pair[0].offset) < pair[0].ty.bytes().into();
    if fields.iter().any(|field| !field.is_load) && fields.windows(2).any(overlap) {
        return Vec::new();
    }
    let follows =
        |a: &Field, b: &Field| a.structure() == b.structure() && b.offset.wrapping_sub(a.offset) == a.ty.bytes().into();
    let runs = fields.chunk_by(follows).flat_map(|run| run.chunks(LONGEST_PITCH as usize));
    runs.filter(|run| run.len() > 1).map(Vec::from).collect()
}

/// Loads are done at the first of them, and stores at the last.
fn join(function: &mut Function, cfg: &Cfg, runs: &[Vec<Field>]) {
    let mut places = SecondaryMap::<Value, Option<(usize, usize)>>::new();
    for (number, run) in runs.iter().enumerate() {
        run.iter().enumerate().for_each(|(index, field)| places[field.inst] = Some((number, index)));
    }
    Builder::edit(function, |b| {
        let stored = |field: &Field| b.function()[field.inst].args.get(2).copied();
        let stored: Vec<Values> = runs.iter().map(|run| run.iter().filter_map(stored).collect()).collect();
        let mut loaded = vec![Vals::new(); runs.len()];
        rewrite(b, &cfg.order, |value, inst| {
            let (number, index) = places[value]?;
            let (run, first) = (&runs[number], &runs[number][0]);
            let access = Access { count: run.len() as u8, ..first.access };
            let address = || b.val(inst.args[0]) + first.offset.wrapping_sub(run[index].offset) as u64;
            if first.is_load && loaded[number].is_empty() {
                loaded[number] = b.load_vector(access, first.ty, address());
            } else if !first.is_load && run.iter().all(|field| field.position <= run[index].position) {
                b.store_vector(access, address(), &b.vals(&stored[number]));
            }
            Some(loaded[number].get(index).copied().unwrap_or_else(|| b.nothing()))
        });
    });
}
