//! Appends instructions to a function, folding them as it goes.

use super::*;
use cranelift_entity::SecondaryMap;
use std::cell::{Cell, Ref, RefCell, RefMut};

/// Shared by reference, so that values can be combined with operators.
pub struct Builder {
    function: RefCell<Function>,
    block: Cell<Block>,
    /// The value that each variable was last seen to hold, and the block in which that is so.
    known: RefCell<SecondaryMap<Var, Option<(Block, Value)>>>,
}

impl Builder {
    pub fn new(function: Function) -> Self {
        Self { function: RefCell::new(function), block: Cell::new(Function::ENTRY), known: RefCell::default() }
    }

    /// Lends `function` to a builder.
    pub fn edit<T>(function: &mut Function, change: impl FnOnce(&Self) -> T) -> T {
        let builder = Self::new(std::mem::take(function));
        let result = change(&builder);
        *function = builder.finish();
        result
    }

    pub fn finish(self) -> Function {
        self.function.into_inner()
    }

    #[inline]
    pub fn function(&self) -> Ref<'_, Function> {
        self.function.borrow()
    }

    #[inline]
    pub fn function_mut(&self) -> RefMut<'_, Function> {
        self.function.borrow_mut()
    }

    // Values

    #[inline]
    pub fn val(&self, value: Value) -> Val<'_> {
        let function = self.function();
        let id = function.resolve(value);
        Val { b: self, id, ty: function[id].ty }
    }

    #[inline]
    pub fn constant(&self, ty: Type, bits: u64) -> Val<'_> {
        Val { b: self, id: self.function_mut().constant(ty, bits), ty }
    }

    pub fn bool(&self, truth: bool) -> Val<'_> {
        self.constant(Type::Bool, truth.into())
    }

    pub fn u32(&self, value: u32) -> Val<'_> {
        self.constant(Type::B32, value.into())
    }

    pub fn u64(&self, value: u64) -> Val<'_> {
        self.constant(Type::B64, value)
    }

    /// The float of width `ty` that is nearest to `value`.
    pub fn float(&self, ty: Type, value: f64) -> Val<'_> {
        self.constant(
            ty,
            match ty {
                Type::B16 => half::f16::from_f64(value).to_bits().into(),
                Type::B32 => (value as f32).to_bits().into(),
                _ => value.to_bits(),
            },
        )
    }

    /// What replaces an instruction that has no result.
    pub fn nothing(&self) -> Val<'_> {
        self.constant(Type::Void, 0)
    }

    pub fn input(&self, input: Input) -> Val<'_> {
        use crate::Argument;
        let ty = match input {
            Input::Argument(Argument::Parameter { size, .. }) => Type::holding(8 * u32::from(size)),
            Input::Argument(Argument::Buffer(_) | Argument::Pointer(_)) | Input::WideLocalId => Type::B64,
            _ => Type::B32,
        };
        Val { b: self, id: self.function_mut().input(input, ty), ty }
    }

    pub fn argument(&self, argument: crate::Argument) -> Val<'_> {
        self.input(Input::Argument(argument))
    }

    pub fn buffer(&self, buffer: crate::Buffer) -> Val<'_> {
        self.argument(crate::Argument::Buffer(buffer))
    }

    /// The thread's number within its block.
    pub fn thread_index(&self) -> Val<'_> {
        let (thread, size) = (|axis| self.input(Input::Thread(axis)), |axis| self.input(Input::BlockSize(axis)));
        (thread(2) * size(1) + thread(1)) * size(0) + thread(0)
    }

    pub fn op<'b>(&'b self, op: Op, ty: Type, args: &[Val<'b>]) -> Val<'b> {
        fold(self, op, ty, args).unwrap_or_else(|| {
            let mut function = self.function_mut();
            let id = function.values.push(Inst { op, ty, args: gather(args, |arg| arg.id) });
            function.blocks[self.block.get()].insts.push(id);
            Val { b: self, id, ty }
        })
    }

    /// Appends `inst` with the same arguments and a different operation.
    pub fn copy(&self, inst: &Inst, op: Op) -> Val<'_> {
        self.op(op, inst.ty, &self.vals(&inst.args))
    }

    /// Appends an operation, and gives what it yields: nothing, one value, or the elements of a vector load.
    pub fn results<'b>(&'b self, op: Op, ty: Type, args: &[Val<'b>]) -> SmallVec<[Val<'b>; 4]> {
        let result = self.op(op, ty, args);
        match op {
            Op::Load(Access { count: count @ 2.., .. }) => {
                (0..count).map(|index| self.op(Op::Extract(index), ty, &[result])).collect()
            }
            _ => (ty != Type::Void).then_some(result).into_iter().collect(),
        }
    }

    pub fn vals(&self, values: &[Value]) -> SmallVec<[Val<'_>; 4]> {
        values.iter().map(|&value| self.val(value)).collect()
    }

    /// Places an existing instruction at the end of the current block.
    #[inline]
    pub fn keep(&self, value: Value) {
        let mut function = self.function_mut();
        for index in 0..function[value].args.len() {
            function.values[value].args[index] = function.resolve(function[value].args[index]);
        }
        function.blocks[self.block.get()].insts.push(value);
    }

    // Variables

    pub fn declare(&self, ty: Type) -> Var {
        self.function_mut().vars.push(ty)
    }

    pub fn var(&self, initial: Val) -> Var {
        let var = self.declare(initial.ty);
        self.set(var, initial);
        var
    }

    pub fn get(&self, var: Var) -> Val<'_> {
        let known = self.known.borrow()[var];
        match known {
            Some((block, value)) if block == self.block.get() => self.val(value),
            _ => {
                let ty = self.function().vars[var];
                let value = self.op(Op::Get(var), ty, &[]);
                self.known.borrow_mut()[var] = Some((self.block.get(), value.id));
                value
            }
        }
    }

    pub fn set(&self, var: Var, value: Val) {
        self.op(Op::Set(var), Type::Void, &[Val { b: self, ..value }]);
        self.known.borrow_mut()[var] = Some((self.block.get(), value.id));
    }

    // Memory

    fn place<'b>(&'b self, space: Space, address: Val<'b>) -> SmallVec<[Val<'b>; 4]> {
        let ty = space.address_type();
        SmallVec::from_slice(&[address.resize(ty), self.constant(ty, 0)])
    }

    pub fn load_vector<'b>(&'b self, access: Access, ty: Type, address: Val<'b>) -> SmallVec<[Val<'b>; 4]> {
        self.results(Op::Load(access), ty, &self.place(access.space, address))
    }

    pub fn load<'b>(&'b self, space: Space, ty: Type, address: Val<'b>) -> Val<'b> {
        self.load_vector(Access { space, count: 1, volatile: false }, ty, address)[0]
    }

    pub fn store_vector<'b>(&'b self, access: Access, address: Val<'b>, values: &[Val<'b>]) {
        let mut args = self.place(access.space, address);
        args.extend_from_slice(values);
        self.op(Op::Store(access), Type::Void, &args);
    }

    pub fn store<'b>(&'b self, space: Space, address: Val<'b>, value: Val<'b>) {
        self.store_vector(Access { space, count: 1, volatile: false }, address, &[value]);
    }

    pub fn atomic<'b>(&'b self, atomic: Atomic, ty: Type, address: Val<'b>, operands: &[Val<'b>]) -> Val<'b> {
        let mut args = self.place(atomic.space, address);
        args.extend_from_slice(operands);
        self.op(Op::Atomic(atomic), if atomic.op == AtomicOp::Store { Type::Void } else { ty }, &args)
    }

    /// A relaxed atomic of the widest scope that `space` has on one device.
    pub fn update<'b>(&'b self, op: AtomicOp, space: Space, address: Val<'b>, operands: &[Val<'b>]) -> Val<'b> {
        let scope = if space == Space::Shared { Scope::Block } else { Scope::Device };
        self.atomic(Atomic { op, space, scope, acquire: false, release: false }, operands[0].ty, address, operands)
    }

    pub fn effect(&self, op: Op) {
        self.op(op, Type::Void, &[]);
    }

    // Warps

    pub fn shuffle<'b>(&'b self, mask: Val<'b>, value: Val<'b>, lane: Val<'b>) -> Val<'b> {
        self.op(Op::Warp(Warp::Shuffle), Type::B32, &[mask, value, lane])
    }

    pub fn ballot<'b>(&'b self, mask: Val<'b>, predicate: Val<'b>) -> Val<'b> {
        self.op(Op::Warp(Warp::Ballot), Type::B32, &[mask, predicate])
    }

    pub fn all_lanes(&self) -> Val<'_> {
        self.u32(u32::MAX)
    }

    // Control flow

    pub fn add_block(&self) -> Block {
        self.function_mut().add_block()
    }

    pub fn current(&self) -> Block {
        self.block.get()
    }

    pub fn switch_to(&self, block: Block) {
        self.block.set(block);
    }

    pub fn terminate(&self, terminator: Terminator) {
        self.function_mut().blocks[self.block.get()].terminator = terminator;
    }

    pub fn jump(&self, to: Block) {
        self.terminate(Terminator::Jump(to.into()));
    }

    pub fn branch(&self, condition: Val, then: Block, otherwise: Block) {
        match condition.as_constant() {
            Some(truth) => self.jump(if truth != 0 { then } else { otherwise }),
            None => self.terminate(Terminator::Branch(condition.id, [then.into(), otherwise.into()])),
        }
    }

    /// Ends the block. What is built next cannot be reached.
    pub fn leave(&self, terminator: Terminator) {
        self.terminate(terminator);
        self.switch_to(self.add_block());
    }

    /// Goes to `to` if the condition holds, and otherwise carries on.
    pub fn jump_if(&self, condition: Val, to: Block) {
        let next = self.add_block();
        self.branch(condition, to, next);
        self.switch_to(next);
    }

    /// Jumps to `block` and builds on there.
    pub fn enter(&self, block: Block) {
        self.jump(block);
        self.switch_to(block);
    }

    /// Ends the block with a jump to `targets[index]`, or to the last target if there is none such.
    pub fn dispatch(&self, index: Val, targets: &[Block]) {
        let mut work = vec![(self.current(), 0, targets)];
        while let Some((block, first, targets)) = work.pop() {
            self.switch_to(block);
            let (low, high) = targets.split_at(targets.len() / 2);
            if low.is_empty() {
                high.iter().for_each(|&only| self.jump(only));
                continue;
            }
            let (below, above, middle) = (self.add_block(), self.add_block(), first + low.len() as u64);
            self.branch(index.lt_u(middle), below, above);
            work.extend([(below, first, low), (above, middle, high)]);
        }
    }

    pub fn when<T>(&self, condition: Val, body: impl FnOnce() -> T) -> T {
        let after = self.add_block();
        let inside = self.add_block();
        self.branch(condition, inside, after);
        self.switch_to(inside);
        let result = body();
        self.enter(after);
        result
    }

    /// Runs one arm, and gives its values.
    pub fn choose_all<'b, V: AsRef<[Val<'b>]>>(
        &'b self,
        condition: Val,
        then: impl FnOnce() -> V,
        otherwise: impl FnOnce() -> V,
    ) -> SmallVec<[Val<'b>; 4]> {
        if let Some(truth) = condition.as_constant() {
            return SmallVec::from_slice(if truth != 0 { then() } else { otherwise() }.as_ref());
        }
        let (first, second, after) = (self.add_block(), self.add_block(), self.add_block());
        let finish = |values: &V| {
            self.terminate(Terminator::Jump(Edge {
                to: after,
                args: values.as_ref().iter().map(|value| value.id).collect(),
            }));
        };
        self.branch(condition, first, second);
        self.switch_to(first);
        finish(&then());
        self.switch_to(second);
        let values = otherwise();
        finish(&values);
        self.switch_to(after);
        values.as_ref().iter().map(|value| self.parameter(value.ty)).collect()
    }

    pub fn choose<'b>(
        &'b self,
        condition: Val,
        then: impl FnOnce() -> Val<'b>,
        otherwise: impl FnOnce() -> Val<'b>,
    ) -> Val<'b> {
        self.choose_all(condition, || [then()], || [otherwise()])[0]
    }

    fn parameter(&self, ty: Type) -> Val<'_> {
        Val { b: self, id: self.function_mut().add_parameter(self.current(), ty), ty }
    }

    /// Runs `body` for ever. It is given the block that follows the loop.
    pub fn repeat<T>(&self, body: impl FnOnce(Block) -> T) -> T {
        let (header, after) = (self.add_block(), self.add_block());
        self.enter(header);
        let result = body(after);
        self.jump(header);
        self.switch_to(after);
        result
    }

    /// Runs `body` for each index below `count`.
    pub fn count<'b>(&'b self, count: Val<'b>, body: impl FnOnce(Val<'b>)) {
        let counter = self.var(self.constant(count.ty, 0));
        self.repeat(|done| {
            let index = self.get(counter);
            self.jump_if(count.le_u(index), done);
            body(index);
            self.set(counter, index + 1);
        });
    }
}

/// Visits the instructions of `order`, a reverse postorder, with the builder placed where each stands. An instruction
/// for which `visit` gives a value is replaced by it. The visitor may add control flow; no aliases remain in use.
pub fn rewrite<'b>(b: &'b Builder, order: &[Block], mut visit: impl FnMut(Value, &Inst) -> Option<Val<'b>>) {
    for &block in order {
        let (insts, mut terminator) = {
            let data = &mut b.function_mut().blocks[block];
            let room = Vec::with_capacity(data.insts.len());
            (std::mem::replace(&mut data.insts, room), std::mem::take(&mut data.terminator))
        };
        b.switch_to(block);
        for value in insts {
            let inst = {
                let inst = &b.function()[value];
                Inst { args: gather(&inst.args, |arg| arg), ..*inst }
            };
            if matches!(inst.op, Op::Alias) {
                continue;
            }
            match visit(value, &inst) {
                Some(replacement) => b.function_mut().alias(value, replacement.id),
                None => b.keep(value),
            }
        }
        terminator.for_each_use(|value| *value = b.val(*value).id);
        b.terminate(terminator);
    }
}

/// As [`rewrite`], for a visitor that gives [all the results](Builder::results) of what it replaces.
pub fn rewrite_accesses<'b>(
    b: &'b Builder,
    order: &[Block],
    mut visit: impl FnMut(Value, &Inst) -> Option<SmallVec<[Val<'b>; 4]>>,
) {
    let mut vectors = FxHashMap::<Value, SmallVec<[Val; 4]>>::default();
    rewrite(b, order, |value, inst| match inst.op {
        Op::Extract(index) => vectors.get(&inst.args[0]).map(|elements| elements[usize::from(index)]),
        _ => visit(value, inst).map(|results| {
            let first = results.first().copied().unwrap_or_else(|| b.nothing());
            vectors.extend((results.len() > 1).then_some((value, results)));
            first
        }),
    });
}
