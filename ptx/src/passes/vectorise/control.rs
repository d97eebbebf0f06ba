//! Rebuilds control flow for a whole row, following its [`Schedule`]. Each step has a mask of the lanes that wait in
//! it.

use super::cost::Heat;
use super::instructions::Vectoriser;
use super::schedule::{Schedule, Step, Waiting, with};
use crate::Target;
use crate::ir::*;
use crate::passes::Mapping;
use crate::passes::bases::Bases;
use cranelift_entity::SecondaryMap;

struct Place {
    /// Entered when the step may have no lanes.
    test: Block,
    /// Entered when it has some.
    body: Block,
    mask: Var,
}

struct Lineariser<'b> {
    b: &'b Builder,
    schedule: &'b Schedule,
    bases: &'b Bases,
    places: Vec<Place>,
    /// What each parameter will be when its block runs.
    inboxes: SecondaryMap<Block, Vec<Var>>,
}

pub fn linearise(
    b: &Builder,
    schedule: &Schedule,
    bases: &Bases,
    target: &Target,
    mapping: &Mapping,
    heat: SecondaryMap<Value, Heat>,
) {
    let blocks: Vec<Block> = schedule
        .steps
        .iter()
        .filter_map(|&step| if let Step::Block(block) = step { Some(block) } else { None })
        .collect();
    let vectoriser = Vectoriser::new(b, target, bases, &blocks, heat);
    let [kept, escaped] = keep_escaping_values(b, schedule);
    let start = b.add_block();
    let entry = std::mem::take(&mut b.function_mut().blocks[Function::ENTRY]);
    b.function_mut().blocks[start] = entry;

    let place = |&step: &Step| {
        let body = match step {
            Step::Block(block) => {
                if block == Function::ENTRY {
                    start
                } else {
                    block
                }
            }
            _ => b.add_block(),
        };
        Place { test: b.add_block(), body, mask: b.var(b.bool(false)) }
    };
    let mut lineariser = Lineariser {
        b,
        schedule,
        bases,
        places: schedule.steps.iter().map(place).collect(),
        inboxes: SecondaryMap::new(),
    };
    let existing = mapping.lane_exists(b);
    b.jump(start);
    blocks.iter().for_each(|&block| lineariser.receive_parameters(block));

    for (position, (&step, place)) in schedule.steps.iter().zip(&lineariser.places).enumerate() {
        let waiting = &schedule.waiting[position];
        lineariser.test(place, waiting);
        let data = std::mem::take(&mut b.function_mut().blocks[place.body]);
        b.switch_to(place.body);
        let mask = if waiting.is_empty() { existing } else { b.get(place.mask) };
        b.set(place.mask, b.bool(false));
        match step {
            Step::Block(_) => {
                let body = b.add_block();
                b.function_mut().blocks[body].insts.clone_from(&data.insts);
                b.jump(body);
                rewrite_accesses(b, &[body], |value, inst| match inst.op {
                    Op::Escaped => Some([escaped[value].map_or(b.val(inst.args[0]), |var| b.get(var))][..].into()),
                    _ => vectoriser.instruction(mask, value, inst),
                });
                for (value, var) in data.insts.iter().filter_map(|&value| Some((value, kept[value]?))) {
                    b.set(var, mask.select(b.val(value), b.get(var)));
                }
                lineariser.leave(position, mask, &data.terminator);
            }
            Step::Repeat(header) => {
                let header = &lineariser.places[schedule.position(header)];
                b.set(header.mask, mask);
                b.jump(header.body);
            }
            Step::End => {}
        }
    }
}

/// A lane that has left a loop must go on seeing the values of its own last round.
/// Gives the variable for each such value, and for each mark of its escape.
fn keep_escaping_values(b: &Builder, schedule: &Schedule) -> [SecondaryMap<Value, Option<Var>>; 2] {
    let [mut of_value, mut of_mark] = [(); 2].map(|()| SecondaryMap::<Value, Option<Var>>::new());
    for &mark in &schedule.escaped_early {
        let value = b.val(mark).arg(0);
        if !value.op().is_placeless() {
            of_mark[mark] = Some(*of_value[value.id].get_or_insert_with(|| b.declare(value.ty)));
        }
    }
    [of_value, of_mark]
}

impl<'b> Lineariser<'b> {
    fn receive_parameters(&mut self, block: Block) {
        let function = &mut *self.b.function_mut();
        let parameters = std::mem::take(&mut function.blocks[block].parameters);
        for &parameter in &parameters {
            let inbox = function.vars.push(function[parameter].ty);
            function.values[parameter].op = Op::Get(inbox);
            self.inboxes[block].push(inbox);
        }
        function.blocks[block].insts.splice(..0, parameters);
    }

    fn test(&self, place: &Place, waiting: &Waiting) {
        let b = self.b;
        b.switch_to(place.test);
        if let Some(&next) = waiting.first() {
            b.jump_if(b.op(Op::Row(Row::Any), Type::Bool, &[b.get(place.mask)]), place.body);
            b.set(place.mask, b.bool(false));
            b.jump(self.places[next].test);
        } else {
            b.jump(place.body);
        }
    }

    /// Sends the lanes of `mask` along an edge, to join any that wait there. Gives the step.
    fn send(&self, position: usize, waiting: &Waiting, mask: Val<'b>, edge: &Edge) -> usize {
        let (b, target) = (self.b, self.schedule.target(position, edge.to));
        let joins = waiting.contains(&target);
        for (&inbox, arg) in self.inboxes[edge.to].iter().zip(b.vals(&edge.args)) {
            if !(joins && arg.op() == Op::Undefined) {
                b.set(inbox, if joins { mask.select(arg, b.get(inbox)) } else { arg });
            }
        }
        let own = self.places[target].mask;
        b.set(own, if joins { b.get(own) | mask } else { mask });
        target
    }

    fn leave(&self, position: usize, mask: Val<'b>, terminator: &Terminator) {
        let (b, waiting) = (self.b, &self.schedule.waiting[position]);
        let go_to = |target: usize| match waiting.first() {
            Some(&first) if first < target => b.jump(self.places[first].test),
            _ => b.jump(self.places[target].body),
        };
        match terminator {
            Terminator::Return => go_to(self.places.len() - 1),
            Terminator::Jump(edge) => go_to(self.send(position, waiting, mask, edge)),
            Terminator::Branch(condition, [then, otherwise]) if self.bases.varies(*condition) => {
                let condition = b.val(*condition);
                let waiting = with(waiting, self.send(position, waiting, mask & condition, then));
                let waiting = with(&waiting, self.send(position, &waiting, mask & !condition, otherwise));
                b.jump(self.places[waiting[0]].test);
            }
            Terminator::Branch(condition, edges) => {
                let arms = [b.add_block(), b.add_block()];
                b.branch(b.val(*condition), arms[0], arms[1]);
                for (arm, edge) in arms.into_iter().zip(edges) {
                    b.switch_to(arm);
                    go_to(self.send(position, waiting, mask, edge));
                }
            }
        }
    }
}
