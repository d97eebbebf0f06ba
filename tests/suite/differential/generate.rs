//! Makes random kernels that are free of races by construction.
//!
//! A thread writes only its own rows, apart from atomic sums, and reads another's only between two barriers.
//! Each kernel draws a subset of the features, since an optimisation needs some of them to be absent.

use fastrand::Rng;

use super::kernel::Operand::{Block, BlockSize, Constant, GridSize, Scalar, Thread};
use super::kernel::Operation::*;
use super::kernel::Sign::{Signed, Unsigned};
use super::kernel::*;

/// The first variables hold data, and end up in the global columns after the scratch ones.
const DATA: usize = 5;
const FREE_SCALARS: usize = 3;
const SCRATCH_COLUMNS: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Branches,
    Loops,
    Exits,
    LookUps,
    Global,
    Shared,
    Local,
    Generic,
    Calls,
    Atomics,
    Barriers,
    Warps,
}

/// Where a statement is being generated.
#[derive(Clone, Copy)]
struct Position {
    depth: u32,
    /// Whether all threads of the block that have not exited come here together.
    convergent: bool,
    /// The innermost loop's counter, which is small.
    counter: Operand,
}

struct Generator {
    rng: Rng,
    kernel: Kernel,
    features: Vec<Feature>,
    /// The statements of the block being written.
    out: Vec<Statement>,
    in_block: Operand,
    in_grid: Operand,
    block_size: Operand,
    /// Whether the threads of a block have consecutive `in_grid` numbers.
    consecutive: bool,
    omitted: u64,
}

/// Bit `n` of `omitted` leaves out the `n`th random statement, and changes nothing else.
pub fn kernel(seed: u64, omitted: u64) -> Kernel {
    use Feature::*;
    let mut rng = Rng::with_seed(seed);
    let all = [Branches, Loops, Exits, LookUps, Global, Shared, Local, Generic, Calls, Atomics, Barriers, Warps];
    let features = all.into_iter().filter(|&each| rng.u32(..8) < if each == LookUps { 6 } else { 4 }).collect();
    let (kernel, zero) = (Kernel { variables: DATA, scalars: 1 + FREE_SCALARS, ..Kernel::default() }, Constant(0));
    let consecutive = rng.bool();
    let mut generator = Generator {
        rng,
        kernel,
        features,
        out: Vec::new(),
        in_block: zero,
        in_grid: zero,
        block_size: zero,
        consecutive,
        omitted,
    };
    generator.prologue();
    for _ in 0..1 + seed % 12 {
        generator.statement(Position { depth: 0, convergent: true, counter: zero });
    }
    generator.report();
    Kernel { body: generator.out, ..generator.kernel }
}

impl Generator {
    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn sign(&mut self) -> Sign {
        self.pick(&[Signed, Unsigned])
    }

    fn variable(&mut self) -> Variable {
        self.kernel.variables += 1;
        self.kernel.variables - 1
    }

    fn scalar(&mut self) -> usize {
        self.kernel.scalars += 1;
        self.kernel.scalars - 1
    }

    fn pointer(&mut self) -> Pointer {
        Pointer { sign: self.sign(), biases: [self.scalar(), self.scalar()] }
    }

    fn data(&mut self) -> Variable {
        self.rng.usize(..DATA)
    }

    fn assign(&mut self, variable: Variable, operation: Operation, a: Operand, b: Operand) -> Operand {
        self.out.push(Statement::Assign(variable, operation, a, b));
        Operand::Variable(variable)
    }

    fn compute(&mut self, operation: Operation, a: Operand, b: Operand) -> Operand {
        let variable = self.variable();
        self.assign(variable, operation, a, b)
    }

    fn multiply_add(&mut self, a: Operand, b: Operand, c: Operand) -> Operand {
        let product = self.compute(Multiply, a, b);
        self.compute(Add, product, c)
    }

    /// Folds a value into the data, so that nothing generated is dead.
    fn keep(&mut self, value: Variable) {
        let (target, operation) = (self.data(), self.pick(&[Add, Xor, Subtract]));
        self.assign(target, operation, Operand::Variable(target), Operand::Variable(value));
    }

    fn keep_result(&mut self, statement: impl FnOnce(Variable) -> Statement) {
        let value = self.variable();
        self.out.push(statement(value));
        self.keep(value);
    }

    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.out);
        write(self);
        std::mem::replace(&mut self.out, outer)
    }

    fn only_if(&mut self, condition: Condition, write: impl FnOnce(&mut Self)) {
        let body = self.nested(write);
        self.out.push(Statement::If(condition, body, Vec::new()));
    }

    fn prologue(&mut self) {
        self.kernel.uses_warps = self.has(Feature::Warps);
        self.kernel.dynamic_shared = self.rng.bool();
        self.kernel.views = vec![self.pointer(), self.pointer()];
        let row = self.multiply_add(Thread(2), BlockSize(1), Thread(1));
        self.in_block = self.multiply_add(row, BlockSize(0), Thread(0));
        let rows = self.compute(Multiply, BlockSize(1), BlockSize(2));
        self.block_size = self.compute(Multiply, rows, BlockSize(0));
        self.in_grid = if self.consecutive {
            let block = self.multiply_add(Block(1), GridSize(0), Block(0));
            self.multiply_add(block, self.block_size, self.in_block)
        } else {
            let (x, y) = (self.multiply_add(Block(0), BlockSize(0), Thread(0)), self.multiply_add(Block(1), rows, row));
            let (width, height) =
                (self.compute(Multiply, GridSize(0), BlockSize(0)), self.compute(Multiply, GridSize(1), rows));
            if self.rng.bool() { self.multiply_add(y, width, x) } else { self.multiply_add(x, height, y) }
        };
        for variable in 0..DATA {
            let varying = self.pick(&[self.in_grid, self.in_block, Thread(0), Thread(1), Constant(0), Constant(0)]);
            let (uniform, operation) = (self.uniform(Constant(1)), self.pick(&[Add, Multiply, Xor]));
            self.assign(variable, operation, varying, uniform);
        }
        for (feature, space, columns) in
            [(Feature::Shared, Space::Shared, SHARED_COLUMNS), (Feature::Local, Space::Local, LOCAL_COLUMNS)]
        {
            for column in (0..columns).take(if self.has(feature) { usize::MAX } else { 0 }) {
                let cell = Cell { space, column: Constant(column), row: self.in_block };
                self.out.push(Statement::Store(Place::Direct(cell), Operand::Variable(column as usize)));
            }
        }
        if self.has_shared_counters() {
            self.out.push(Statement::Barrier);
        }
    }

    fn has_shared_counters(&self) -> bool {
        self.has(Feature::Shared) && self.has(Feature::Atomics) && self.has(Feature::Barriers)
    }

    fn report(&mut self) {
        for variable in 0..DATA {
            let column = Constant(SCRATCH_COLUMNS + variable as u32);
            let cell = Cell { space: Space::Global(0), column, row: self.in_grid };
            self.out.push(Statement::Store(Place::Direct(cell), Operand::Variable(variable)));
        }
    }

    /// The same in all threads of a block, provided that `counter` is.
    fn uniform(&mut self, counter: Operand) -> Operand {
        let edge = self.pick(&[0, 1, 31, 32, 0x7fff_ffff, 0x8000_0000, u32::MAX]);
        let (small, free) = (self.rng.u32(..40), self.rng.usize(1..=FREE_SCALARS));
        self.pick(&[
            Constant(edge),
            Constant(small),
            Scalar(free),
            Scalar(free),
            Block(0),
            Block(1),
            BlockSize(0),
            counter,
        ])
    }

    fn operand(&mut self, at: Position) -> Operand {
        match self.rng.u32(..8) {
            0..5 => Operand::Variable(self.data()),
            5 => self.pick(&[self.in_grid, self.in_block, Thread(0), Thread(1)]),
            _ => self.uniform(at.counter),
        }
    }

    fn low_bits(&mut self, value: Operand, mask: u32) -> Operand {
        self.compute(And, value, Constant(mask))
    }

    fn relation(&mut self) -> Relation {
        let sign = self.sign();
        self.pick(&[Relation::Equal, Relation::NotEqual, Relation::Less(sign), Relation::AtLeast(sign)])
    }

    fn condition(&mut self, at: Position) -> Condition {
        let (relation, a) = (self.relation(), self.operand(at));
        match self.rng.u32(..4) {
            0 => Condition(relation, a, self.operand(at)),
            1 => {
                Condition(relation, self.pick(&[self.in_block, self.in_grid, Thread(0)]), Constant(self.rng.u32(..70)))
            }
            _ => Condition(relation, self.low_bits(a, 3), Constant(self.rng.u32(1..3))),
        }
    }

    fn block(&mut self, at: Position) {
        for _ in 0..self.rng.u32(1..4) {
            self.statement(Position { depth: at.depth + 1, ..at });
        }
    }

    fn statement(&mut self, at: Position) {
        let is_omitted = self.omitted.unbounded_shr(self.kernel.random_statements) & 1 != 0;
        self.kernel.random_statements += 1;
        let written = self.nested(|this| this.random_statement(at));
        if !is_omitted {
            self.out.extend(written);
        }
    }

    fn random_statement(&mut self, at: Position) {
        let feature = self.rng.choice(self.features.clone()).filter(|_| self.rng.u32(..6) != 0);
        match feature {
            Some(Feature::Branches) if at.depth < 3 => self.branch(at),
            Some(Feature::Loops) if at.depth < 3 => self.repeat(at),
            Some(Feature::Exits) => self.exit(at),
            Some(Feature::LookUps) => self.look_up(at),
            Some(Feature::Global | Feature::Shared | Feature::Local | Feature::Generic) => self.access(at),
            Some(Feature::Calls) => {
                let (place, value) = (self.own_place(at), self.operand(at));
                self.keep_result(|old| Statement::Call(old, place, value));
            }
            Some(Feature::Atomics) => self.atomic(at),
            Some(Feature::Barriers) if at.convergent => self.exchange(at),
            Some(Feature::Warps) => self.collective(at),
            _ => self.arithmetic(at),
        }
    }

    fn arithmetic(&mut self, at: Position) {
        let (target, sign, a, b) = (self.data(), self.sign(), self.operand(at), self.operand(at));
        let _ = match self.rng.u32(..8) {
            0 => {
                let condition = self.condition(at);
                return self.out.push(Statement::Select(target, condition, a, b));
            }
            1 => {
                let (operation, divisor) = (self.pick(&[Divide, Remainder]), self.compute(Or, b, Constant(1)));
                self.assign(target, operation, a, divisor)
            }
            2 => {
                let (operation, amount) = (self.pick(&[ShiftLeft, ShiftRight(sign)]), self.low_bits(b, 39));
                self.assign(target, operation, a, amount)
            }
            _ => {
                let operation = self.pick(&[Add, Subtract, Multiply, Xor, Or, Min(sign), Max(sign), WideProduct(sign)]);
                self.assign(target, operation, a, b)
            }
        };
    }

    fn branch(&mut self, at: Position) {
        let convergent = at.convergent && self.rng.bool();
        let condition = if convergent {
            let value = self.uniform(at.counter);
            Condition(self.relation(), self.low_bits(value, 3), Constant(1))
        } else {
            self.condition(at)
        };
        let inside = Position { convergent, ..at };
        let taken = self.nested(|this| this.block(inside));
        let other = if self.rng.bool() { self.nested(|this| this.block(inside)) } else { Vec::new() };
        self.out.push(Statement::If(condition, taken, other));
    }

    fn repeat(&mut self, at: Position) {
        let convergent = at.convergent && self.rng.bool();
        let source = if convergent { self.uniform(at.counter) } else { self.operand(at) };
        let trips = self.low_bits(source, 5);
        let counter = self.counted_loop(trips, |this, counter| {
            let inside = Position { convergent, counter, ..at };
            this.block(inside);
            if !convergent && this.rng.bool() {
                let condition = this.condition(inside);
                this.out.push(Statement::BreakIf(condition));
                this.block(inside);
            }
        });
        // Uniform in each iteration, but not after threads have left at different times.
        self.keep(counter);
    }

    fn counted_loop(&mut self, trips: Operand, write: impl FnOnce(&mut Self, Operand)) -> Variable {
        let variable = self.variable();
        let counter = self.assign(variable, Add, Constant(0), Constant(0));
        let (done, test_first) =
            (Statement::BreakIf(Condition(Relation::AtLeast(self.sign()), counter, trips)), self.rng.bool());
        let mut body = self.nested(|this| {
            write(this, counter);
            this.assign(variable, Add, counter, Constant(1));
        });
        body.insert(if test_first { 0 } else { body.len() }, done);
        self.out.push(Statement::Loop(body));
        variable
    }

    fn exit(&mut self, at: Position) {
        let condition = if self.rng.bool() {
            let value = self.operand(at);
            Condition(Relation::Equal, self.low_bits(value, 7), Constant(5))
        } else {
            let (limit, last) = (Constant(self.rng.u32(1..100)), self.compute(Subtract, Scalar(0), Constant(21)));
            self.pick(&[
                Condition(Relation::AtLeast(Unsigned), self.in_block, limit),
                Condition(Relation::Less(Signed), self.in_grid, limit),
                Condition(Relation::AtLeast(Signed), self.in_grid, last),
            ])
        };
        self.only_if(condition, |this| {
            if this.rng.bool() {
                this.report();
            }
            this.out.push(Statement::Exit);
        });
    }

    /// An index of the form that address rebuilding widens, in straight code or carried round a loop.
    fn look_up(&mut self, at: Position) {
        let bounds = self.rng.bool().then(|| [self.scalar(), self.scalar()]);
        let window = Window { pointer: self.pointer(), stride: (self.scalar(), self.rng.u32(..3)), bounds };
        let number = self.kernel.windows.len();
        self.kernel.windows.push(window);

        let mut index = self.pick(&[self.in_grid, self.in_grid, self.in_block, Thread(0), Block(0)]);
        if self.rng.bool() {
            index = self.compute(Multiply, index, Scalar(window.stride.0));
            index = self.compute(ShiftLeft, index, Constant(window.stride.1));
        }
        let [first, second] = window.pointer.biases.map(Scalar);
        let operation = self.pick(&[Add, Add, Add, Subtract]);
        index = self.compute(operation, first, index);
        let (small, data) = (Constant(self.rng.i32(-9..9) as u32), self.operand(at));
        index = match self.rng.u32(..5) {
            0 => self.compute(Add, index, small),
            1 => self.multiply_add(at.counter, BlockSize(0), index),
            2 => self.multiply_add(Thread(1), BlockSize(0), index),
            3 => {
                let scattered = self.low_bits(data, 63);
                self.compute(Add, index, scattered)
            }
            _ => index,
        };
        let carried = self.variable();
        index = self.assign(carried, Add, index, second);

        let read = |this: &mut Self| this.keep_result(|value| Statement::LookUp(value, number, index));
        let checked_read = |this: &mut Self| match bounds {
            Some([low, high]) => {
                let sign = window.pointer.sign;
                this.only_if(Condition(Relation::AtLeast(sign), index, Scalar(low)), |this| {
                    this.only_if(Condition(Relation::Less(sign), index, Scalar(high)), read);
                });
            }
            None => read(this),
        };
        if !self.has(Feature::Loops) || self.rng.bool() {
            return checked_read(self);
        }
        let (source, step) =
            (self.operand(at), self.pick(&[Constant(1), Constant(-3i32 as u32), BlockSize(0), Scalar(0)]));
        let trips = self.low_bits(source, 7);
        self.counted_loop(trips, |this, _| {
            checked_read(this);
            this.assign(carried, Add, index, step);
        });
    }

    fn own_cell(&mut self, at: Position) -> Cell {
        let mut spaces = vec![Space::Global(self.rng.usize(..2))];
        spaces.extend(self.has(Feature::Shared).then_some(Space::Shared));
        spaces.extend(self.has(Feature::Local).then_some(Space::Local));
        let (space, chooser) = (self.pick(&spaces), self.operand(at));
        let column = match self.rng.bool() {
            true => Constant(self.rng.u32(..SCRATCH_COLUMNS)),
            false => self.low_bits(chooser, SCRATCH_COLUMNS - 1),
        };
        Cell { space, column, row: if matches!(space, Space::Global(_)) { self.in_grid } else { self.in_block } }
    }

    fn own_place(&mut self, at: Position) -> Place {
        match self.has(Feature::Generic) && self.rng.bool() {
            true => Place::Either(self.condition(at), self.own_cell(at), self.own_cell(at)),
            false => Place::Direct(self.own_cell(at)),
        }
    }

    /// Loads round a store that may or may not overwrite their place.
    fn access(&mut self, at: Position) {
        let (read, written, value) = (self.own_place(at), self.own_place(at), self.operand(at));
        if self.rng.bool() {
            self.keep_result(|before| Statement::Load(before, read));
        }
        self.out.push(Statement::Store(written, value));
        self.keep_result(|after| Statement::Load(after, read));
    }

    /// One of four counters in the last column.
    fn counter(&mut self, at: Position, space: Space) -> Place {
        let column = Constant(if matches!(space, Space::Shared) { SHARED_COLUMNS } else { GLOBAL_COLUMNS } - 1);
        let chooser = self.operand(at);
        Place::Direct(Cell { space, column, row: self.low_bits(chooser, 3) })
    }

    fn atomic(&mut self, at: Position) {
        let space = if self.has_shared_counters() && self.rng.bool() { Space::Shared } else { Space::Global(0) };
        let statement = Statement::AtomicAdd(self.counter(at, space), self.operand(at));
        self.out.push(statement);
    }

    fn exchange(&mut self, at: Position) {
        let column = Constant(self.rng.u32(..SCRATCH_COLUMNS));
        let own = match (self.has(Feature::Shared), self.consecutive) {
            (true, _) if self.rng.u32(..4) != 0 => Cell { space: Space::Shared, column, row: self.in_block },
            (_, true) => Cell { space: Space::Global(0), column, row: self.in_grid },
            _ => {
                let condition = self.condition(at);
                return self.keep_result(|count| Statement::CountingBarrier(count, condition));
            }
        };
        match self.rng.u32(..6) {
            0 if self.has(Feature::Branches) => {
                let condition = match self.rng.bool() {
                    true => Condition(Relation::Equal, self.low_bits(self.in_block, 32), Constant(0)),
                    false => self.condition(at),
                };
                let [taken, other] = [(); 2].map(|()| {
                    vec![Statement::Store(Place::Direct(own), self.operand(at)), Statement::UnalignedBarrier]
                });
                self.out.push(Statement::If(condition, taken, other));
            }
            1 => return self.tree_sum(own),
            _ => {
                let value = self.operand(at);
                self.out.extend([Statement::Store(Place::Direct(own), value), Statement::Barrier]);
            }
        }
        let (small, data) = (Constant(self.pick(&[1, 2, 5, 16, 32, 63])), self.operand(at));
        let (operation, by) = self.pick(&[(Xor, small), (Add, small), (Add, data), (And, small)]);
        let beyond = self.compute(operation, self.in_block, by);
        let partner = self.compute(Remainder, beyond, self.block_size);
        let theirs = self.cell_of(own, partner);
        self.keep_result(|value| Statement::Load(value, theirs));
        if self.has_shared_counters() {
            let counter = self.counter(at, Space::Shared);
            self.keep_result(|value| Statement::Load(value, counter));
        }
        self.out.push(Statement::Barrier);
    }

    /// The counterpart of `own` for another thread of the block.
    fn cell_of(&mut self, own: Cell, thread: Operand) -> Place {
        if matches!(own.space, Space::Shared) {
            return Place::Direct(Cell { row: thread, ..own });
        }
        let first = self.compute(Subtract, own.row, self.in_block);
        Place::Direct(Cell { row: self.compute(Add, first, thread), ..own })
    }

    fn tree_sum(&mut self, own: Cell) {
        self.out.push(Statement::Barrier);
        let variable = self.variable();
        let step = self.assign(variable, ShiftRight(Unsigned), self.block_size, Constant(1));
        let body = self.nested(|this| {
            this.out.push(Statement::BreakIf(Condition(Relation::Equal, step, Constant(0))));
            this.only_if(Condition(Relation::Less(Unsigned), this.in_block, step), |this| {
                let partner = this.compute(Add, this.in_block, step);
                let (theirs, a, b) = (this.cell_of(own, partner), this.variable(), this.variable());
                this.out.extend([Statement::Load(a, Place::Direct(own)), Statement::Load(b, theirs)]);
                let sum = this.compute(Add, Operand::Variable(a), Operand::Variable(b));
                this.out.push(Statement::Store(Place::Direct(own), sum));
            });
            this.out.push(Statement::Barrier);
            this.assign(variable, ShiftRight(Unsigned), step, Constant(1));
        });
        self.out.push(Statement::Loop(body));
        self.keep_result(|sum| Statement::Load(sum, Place::Direct(own)));
    }

    fn collective(&mut self, at: Position) {
        use Collective::*;
        let (distance, lane, value) = (self.rng.u32(1..32), self.operand(at), self.operand(at));
        let collective =
            self.pick(&[Ballot, Any, Sum, MatchAny, ShuffleXor(distance), ShuffleDown(distance), ShuffleFrom(lane)]);
        let value = if matches!(collective, Ballot | Any | MatchAny) { self.low_bits(value, 9) } else { value };
        self.keep_result(|result| Statement::Warp(result, collective, value));
    }
}
