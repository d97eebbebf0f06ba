//! What a random kernel must compute. It shares nothing with the compiler: each block runs in lock step under a mask.

use std::ops::RangeInclusive;

use super::kernel::*;

/// One launch, apart from the addresses of its pointers.
pub struct Inputs {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub scalars: Vec<u32>,
    /// The column of global memory at which each view starts.
    pub view_columns: [u32; 2],
}

pub struct Results {
    pub global: Vec<u32>,
    /// The extended indices at which each window was read.
    pub reach: Vec<Option<RangeInclusive<i64>>>,
}

pub fn initial_memory(threads: u32) -> Vec<u32> {
    (0..GLOBAL_COLUMNS * threads).map(|index| index.wrapping_mul(0x85eb_ca6b) >> 7).collect()
}

pub fn run(kernel: &Kernel, inputs: &Inputs) -> Results {
    let mut results = Results { global: initial_memory(inputs.scalars[0]), reach: vec![None; kernel.windows.len()] };
    let threads = inputs.block.iter().product::<u32>() as usize;
    for number in 0..inputs.grid[0] * inputs.grid[1] {
        let mut block = Block {
            kernel,
            inputs,
            results: &mut results,
            position: [number % inputs.grid[0], number / inputs.grid[0]],
            variables: vec![vec![0; kernel.variables]; threads],
            shared: vec![0; (SHARED_COLUMNS * SHARED_ROWS) as usize],
            local: vec![[0; LOCAL_COLUMNS as usize]; threads],
            exited: vec![false; threads],
        };
        block.run(&kernel.body, &mut (0..threads).collect());
    }
    results
}

struct Block<'a> {
    kernel: &'a Kernel,
    inputs: &'a Inputs,
    results: &'a mut Results,
    position: [u32; 2],
    variables: Vec<Vec<u32>>,
    shared: Vec<u32>,
    local: Vec<[u32; LOCAL_COLUMNS as usize]>,
    exited: Vec<bool>,
}

impl Block<'_> {
    fn value(&self, thread: usize, operand: Operand) -> u32 {
        let size = self.inputs.block;
        match operand {
            Operand::Constant(value) => value,
            Operand::Variable(index) => self.variables[thread][index],
            Operand::Scalar(index) => self.inputs.scalars[index],
            Operand::Thread(axis) => thread as u32 / size[..axis].iter().product::<u32>() % size[axis],
            Operand::BlockSize(axis) => size[axis],
            Operand::Block(axis) => self.position[axis],
            Operand::GridSize(axis) => self.inputs.grid[axis],
        }
    }

    fn holds(&self, thread: usize, Condition(relation, a, b): Condition) -> bool {
        let (a, b) = (self.value(thread, a), self.value(thread, b));
        match relation {
            Relation::Equal => a == b,
            Relation::NotEqual => a != b,
            Relation::Less(sign) => sign.extend(a) < sign.extend(b),
            Relation::AtLeast(sign) => sign.extend(a) >= sign.extend(b),
        }
    }

    fn word(&mut self, thread: usize, place: Place) -> &mut u32 {
        let cell = match place {
            Place::Either(condition, _, other) if !self.holds(thread, condition) => other,
            Place::Direct(cell) | Place::Either(_, cell, _) => cell,
        };
        let (column, row) = (self.value(thread, cell.column), self.value(thread, cell.row));
        match cell.space {
            Space::Global(view) => {
                &mut self.results.global
                    [((self.inputs.view_columns[view] + column) * self.inputs.scalars[0] + row) as usize]
            }
            Space::Shared => &mut self.shared[(column * SHARED_ROWS + row) as usize],
            Space::Local => &mut self.local[thread][column as usize],
        }
    }

    /// Leaves in `active` the threads that reach the end of `statements`.
    fn run(&mut self, statements: &[Statement], active: &mut Vec<usize>) {
        for statement in statements {
            match *statement {
                Statement::If(condition, ref taken, ref other) => {
                    let (mut yes, mut no) = active.iter().partition(|&&thread| self.holds(thread, condition));
                    self.run(taken, &mut yes);
                    self.run(other, &mut no);
                }
                Statement::Loop(ref body) => {
                    let mut inside = active.clone();
                    while !inside.is_empty() {
                        self.run(body, &mut inside);
                    }
                }
                Statement::BreakIf(condition) => active.retain(|&thread| !self.holds(thread, condition)),
                Statement::Exit => active.iter().for_each(|&thread| self.exited[thread] = true),
                Statement::Barrier | Statement::UnalignedBarrier => {}
                Statement::CountingBarrier(to, condition) => {
                    let count = active.iter().filter(|&&thread| self.holds(thread, condition)).count();
                    active.iter().for_each(|&thread| self.variables[thread][to] = count as u32);
                }
                Statement::Warp(to, collective, value) => {
                    for warp in active.chunk_by(|a, b| a / 32 == b / 32) {
                        let lanes: Vec<_> =
                            warp.iter().map(|&each| (each as u32 % 32, self.value(each, value))).collect();
                        for (&thread, &own) in warp.iter().zip(&lanes) {
                            self.variables[thread][to] = self.collective(thread, collective, own, &lanes);
                        }
                    }
                }
                _ => active.iter().for_each(|&thread| self.step(thread, statement)),
            }
            active.retain(|&thread| !self.exited[thread]);
        }
    }

    fn collective(&self, thread: usize, collective: Collective, (lane, own): (u32, u32), lanes: &[(u32, u32)]) -> u32 {
        let mask = |test: &dyn Fn(u32) -> bool| lanes.iter().map(|&(lane, value)| u32::from(test(value)) << lane).sum();
        let from = |source: u32| lanes.iter().find(|(lane, _)| *lane == source).map_or(own, |&(_, value)| value);
        match collective {
            Collective::Ballot => mask(&|value| value != 0),
            Collective::Any => lanes.iter().any(|&(_, value)| value != 0).into(),
            Collective::Sum => lanes.iter().fold(0, |sum, &(_, value)| sum.wrapping_add(value)),
            Collective::MatchAny => mask(&|value| value == own),
            Collective::ShuffleXor(mask) => from(lane ^ mask),
            Collective::ShuffleDown(distance) => from(lane + distance),
            Collective::ShuffleFrom(source) => from(self.value(thread, source) % 32),
        }
    }

    /// A statement that involves no other thread.
    fn step(&mut self, thread: usize, statement: &Statement) {
        let (to, result) = match *statement {
            Statement::Assign(to, operation, a, b) => {
                (to, evaluate(operation, self.value(thread, a), self.value(thread, b)))
            }
            Statement::Select(to, condition, a, b) => {
                (to, self.value(thread, if self.holds(thread, condition) { a } else { b }))
            }
            Statement::Load(to, place) => (to, *self.word(thread, place)),
            Statement::Store(place, value) => return *self.word(thread, place) = self.value(thread, value),
            Statement::AtomicAdd(place, value) => {
                let (value, word) = (self.value(thread, value), self.word(thread, place));
                return *word = word.wrapping_add(value);
            }
            Statement::Call(to, place, value) => {
                let (value, word) = (self.value(thread, value), self.word(thread, place));
                (to, std::mem::replace(word, word.wrapping_mul(3).wrapping_add(value)))
            }
            Statement::LookUp(to, window, index) => {
                let index = self.value(thread, index);
                let wide = self.kernel.windows[window].pointer.sign.extend(index);
                let reach = self.results.reach[window].get_or_insert(wide..=wide);
                *reach = wide.min(*reach.start())..=wide.max(*reach.end());
                (to, table_entry(index))
            }
            _ => unreachable!("{statement:?} involves other threads"),
        };
        self.variables[thread][to] = result;
    }
}

fn evaluate(operation: Operation, a: u32, b: u32) -> u32 {
    match operation {
        Operation::Add => a.wrapping_add(b),
        Operation::Subtract => a.wrapping_sub(b),
        Operation::Multiply => a.wrapping_mul(b),
        Operation::And => a & b,
        Operation::Or => a | b,
        Operation::Xor => a ^ b,
        Operation::ShiftLeft => a.unbounded_shl(b),
        Operation::ShiftRight(sign) => (sign.extend(a) >> b.min(32)) as u32,
        Operation::Min(sign) => sign.extend(a).min(sign.extend(b)) as u32,
        Operation::Max(sign) => sign.extend(a).max(sign.extend(b)) as u32,
        Operation::Divide => a / b,
        Operation::Remainder => a % b,
        Operation::WideProduct(sign) => (sign.extend(a).wrapping_mul(sign.extend(b)) >> 16) as u32,
    }
}
