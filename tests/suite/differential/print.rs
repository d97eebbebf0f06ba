//! Writes a random kernel as PTX, in the spellings that nvcc uses.

use super::kernel::*;

const FUNCTION: &str = "\
.func (.param .b32 old) bump(.param .b64 place, .param .b32 amount) {
    .reg .b32 %r<3>; .reg .b64 %d;
    ld.param.u64 %d, [place]; ld.param.u32 %r0, [amount];
    ld.u32 %r1, [%d]; mad.lo.s32 %r2, %r1, 3, %r0; st.u32 [%d], %r2;
    st.param.b32 [old], %r1;
    ret;
}";

/// The kernel is `random(views..., windows..., scalars...)`.
pub fn ptx(kernel: &Kernel) -> String {
    let mut printer = Printer { kernel, text: String::new(), names: 0, members: "-1".into(), loop_end: String::new() };
    let pointers = kernel.views.len() + kernel.windows.len();
    for index in 0..pointers {
        printer.line(format!("ld.param.u64 %g{index}, [g{index}]; cvta.to.global.u64 %g{index}, %g{index}"));
    }
    for index in 0..kernel.scalars {
        printer.line(format!("ld.param.u32 %s{index}, [s{index}]"));
    }
    printer.block(&kernel.body);

    let Printer { text, names, .. } = printer;
    let Kernel { variables, scalars, .. } = kernel;
    let parameters = (0..pointers).map(|index| format!(".param .u64 g{index}"));
    let parameters: Vec<_> = parameters.chain((0..*scalars).map(|index| format!(".param .u32 s{index}"))).collect();
    let shared = match kernel.dynamic_shared {
        true => ".extern .shared .align 4 .b8 tile[];".into(),
        false => format!(".shared .align 4 .b8 tile[{}];", 4 * SHARED_COLUMNS * SHARED_ROWS),
    };
    format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n{shared}\n{FUNCTION}\n.visible .entry random({}) {{\n    \
         .local .align 4 .b8 frame[{}];\n    \
         .reg .b32 %v<{variables}>, %s<{scalars}>, %r<{names}>; .reg .b64 %g<{pointers}>, %d<{names}>; .reg .pred %p<{names}>;\n\
         {text}    ret;\n}}\n",
        parameters.join(", "),
        4 * LOCAL_COLUMNS,
    )
}

struct Printer<'a> {
    kernel: &'a Kernel,
    text: String,
    names: usize,
    /// The mask of the warp's lanes that are on this path, or have exited.
    members: String,
    loop_end: String,
}

fn type_of(sign: Sign) -> &'static str {
    match sign {
        Sign::Signed => "s32",
        Sign::Unsigned => "u32",
    }
}

impl Printer<'_> {
    fn line(&mut self, instruction: String) {
        self.text += &format!("    {instruction};\n");
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names - 1)
    }

    /// Emits an instruction whose result goes to a new register with this prefix.
    fn emit(&mut self, prefix: &str, opcode: &str, operands: String) -> String {
        let result = self.name(prefix);
        self.line(format!("{opcode} {result}, {operands}"));
        result
    }

    fn operand(&mut self, operand: Operand) -> String {
        let (register, axis) = match operand {
            Operand::Constant(value) => return (value as i32).to_string(),
            Operand::Variable(index) => return format!("%v{index}"),
            Operand::Scalar(index) => return format!("%s{index}"),
            Operand::Thread(axis) => ("tid", axis),
            Operand::BlockSize(axis) => ("ntid", axis),
            Operand::Block(axis) => ("ctaid", axis),
            Operand::GridSize(axis) => ("nctaid", axis),
        };
        self.emit("%r", "mov.u32", format!("%{register}.{}", ["x", "y", "z"][axis]))
    }

    fn register(&mut self, operand: Operand) -> String {
        let text = self.operand(operand);
        if text.starts_with('%') { text } else { self.emit("%r", "mov.u32", text) }
    }

    fn condition(&mut self, Condition(relation, a, b): Condition) -> String {
        let opcode = match relation {
            Relation::Equal => "setp.eq.s32".into(),
            Relation::NotEqual => "setp.ne.s32".into(),
            Relation::Less(sign) => format!("setp.lt.{}", type_of(sign)),
            Relation::AtLeast(sign) => format!("setp.ge.{}", type_of(sign)),
        };
        let operands = format!("{}, {}", self.operand(a), self.operand(b));
        self.emit("%p", &opcode, operands)
    }

    fn element(&mut self, base: &str, index: &str, sign: Sign) -> String {
        let offset = if self.names.is_multiple_of(3) {
            let wide = self.emit("%d", if sign == Sign::Signed { "cvt.s64.s32" } else { "cvt.u64.u32" }, index.into());
            self.emit("%d", "shl.b64", format!("{wide}, 2"))
        } else {
            self.emit("%d", &format!("mul.wide.{}", type_of(sign)), format!("{index}, 4"))
        };
        self.emit("%d", "add.s64", format!("{base}, {offset}"))
    }

    /// The cell's state space and its address there, which is 32-bit for shared memory.
    fn cell(&mut self, cell: Cell) -> (&'static str, String) {
        let (column, row) = (self.register(cell.column), self.operand(cell.row));
        match cell.space {
            Space::Global(view) => {
                let Pointer { sign, biases } = self.kernel.views[view];
                let mut index = self.emit("%r", "mad.lo.s32", format!("{column}, %s0, {row}"));
                for bias in biases {
                    index = self.emit("%r", "add.s32", format!("{index}, %s{bias}"));
                }
                (".global", self.element(&format!("%g{view}"), &index, sign))
            }
            Space::Shared => {
                let index = self.emit("%r", "mad.lo.s32", format!("{column}, {SHARED_ROWS}, {row}"));
                let (base, offset) =
                    (self.emit("%r", "mov.u32", "tile".into()), self.emit("%r", "shl.b32", index + ", 2"));
                (".shared", self.emit("%r", "add.s32", format!("{base}, {offset}")))
            }
            Space::Local => {
                let base = self.emit("%d", "mov.u64", "frame".into());
                (".local", self.element(&base, &column, Sign::Unsigned))
            }
        }
    }

    fn generic_cell(&mut self, cell: Cell) -> String {
        let (space, mut address) = self.cell(cell);
        if matches!(cell.space, Space::Shared) {
            address = self.emit("%d", "cvt.u64.u32", address);
        }
        self.emit("%d", &format!("cvta{space}.u64"), address)
    }

    fn place(&mut self, place: Place, generic: bool) -> (&'static str, String) {
        match place {
            Place::Direct(cell) if generic => ("", self.generic_cell(cell)),
            Place::Direct(cell) => self.cell(cell),
            Place::Either(condition, a, b) => {
                let operands =
                    format!("{}, {}, {}", self.generic_cell(a), self.generic_cell(b), self.condition(condition));
                ("", self.emit("%d", "selp.b64", operands))
            }
        }
    }

    fn block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    /// The members for which `predicate` holds. Kernels without warp operations must not gain any.
    fn members_where(&mut self, predicate: &str) -> String {
        match self.kernel.uses_warps {
            true => self.emit("%r", "vote.sync.ballot.b32", format!("{predicate}, {}", self.members)),
            false => self.members.clone(),
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let instruction = match *statement {
            Statement::Assign(to, operation, a, b) => self.assign(to, operation, a, b),
            Statement::Select(to, condition, a, b) => {
                format!("selp.b32 %v{to}, {}, {}, {}", self.operand(a), self.operand(b), self.condition(condition))
            }
            Statement::If(condition, ref taken, ref other) => return self.branch(condition, taken, other),
            Statement::Loop(ref body) => return self.repeat(body),
            Statement::BreakIf(condition) => {
                let predicate = self.condition(condition);
                if self.kernel.uses_warps {
                    self.line(format!("vote.sync.ballot.b32 {0}, !{predicate}, {0}", self.members));
                }
                format!("@{predicate} bra {}", self.loop_end)
            }
            Statement::Exit => "ret".into(),
            Statement::Load(to, place) => {
                let (space, address) = self.place(place, false);
                format!("ld{space}.u32 %v{to}, [{address}]")
            }
            Statement::Store(place, value) => {
                let (space, address) = self.place(place, false);
                format!("st{space}.u32 [{address}], {}", self.register(value))
            }
            Statement::AtomicAdd(place, value) => {
                let (space, address) = self.place(place, false);
                format!("atom{space}.add.u32 {}, [{address}], {}", self.name("%r"), self.operand(value))
            }
            Statement::Call(to, place, value) => {
                let ((_, address), value) = (self.place(place, true), self.register(value));
                self.text += &format!(
                    "    {{ .param .b64 a; .param .b32 b; .param .b32 c; st.param.b64 [a], {address}; \
                     st.param.b32 [b], {value}; call (c), bump, (a, b); ld.param.b32 %v{to}, [c]; }}\n"
                );
                return;
            }
            Statement::LookUp(to, window, index) => {
                let (base, index) = (format!("%g{}", self.kernel.views.len() + window), self.register(index));
                let address = self.element(&base, &index, self.kernel.windows[window].pointer.sign);
                format!("ld.global{}.u32 %v{to}, [{address}]", ["", ".nc"][window % 2])
            }
            Statement::Barrier => "bar.sync 0".into(),
            Statement::UnalignedBarrier => "barrier.sync 0".into(),
            Statement::CountingBarrier(to, condition) => {
                format!("bar.red.popc.u32 %v{to}, 0, {}", self.condition(condition))
            }
            Statement::Warp(to, collective, value) => self.collective(to, collective, value),
        };
        self.line(instruction);
    }

    fn assign(&mut self, to: Variable, operation: Operation, a: Operand, b: Operand) -> String {
        let operands = format!("{}, {}", self.operand(a), self.operand(b));
        let (opcode, kind) = match operation {
            Operation::Add => ("add", "s32"),
            Operation::Subtract => ("sub", "s32"),
            Operation::Multiply => ("mul.lo", "s32"),
            Operation::And => ("and", "b32"),
            Operation::Or => ("or", "b32"),
            Operation::Xor => ("xor", "b32"),
            Operation::ShiftLeft => ("shl", "b32"),
            Operation::ShiftRight(sign) => ("shr", type_of(sign)),
            Operation::Min(sign) => ("min", type_of(sign)),
            Operation::Max(sign) => ("max", type_of(sign)),
            Operation::Divide => ("div", "u32"),
            Operation::Remainder => ("rem", "u32"),
            Operation::WideProduct(sign) => {
                let product = self.emit("%d", &format!("mul.wide.{}", type_of(sign)), operands);
                return format!("cvt.u32.u64 %v{to}, {}", self.emit("%d", "shr.u64", product + ", 16"));
            }
        };
        format!("{opcode}.{kind} %v{to}, {operands}")
    }

    fn branch(&mut self, condition: Condition, taken: &[Statement], other: &[Statement]) {
        let (predicate, middle, end) = (self.condition(condition), self.name("L"), self.name("L"));
        let outer = self.members.clone();
        let (yes, no) = (self.members_where(&predicate), self.members_where(&format!("!{predicate}")));
        self.line(format!("@!{predicate} bra {middle}"));
        self.members = yes;
        self.block(taken);
        self.text += &format!("    bra {end};\n{middle}:\n");
        self.members = no;
        self.block(other);
        self.text += &format!("{end}:\n");
        self.members = outer;
    }

    fn repeat(&mut self, body: &[Statement]) {
        let (start, end, members) = (self.name("L"), self.name("L"), self.emit("%r", "mov.b32", self.members.clone()));
        let outer = (std::mem::replace(&mut self.members, members), std::mem::replace(&mut self.loop_end, end));
        self.text += &format!("{start}:\n");
        self.block(body);
        self.text += &format!("    bra {start};\n{}:\n", self.loop_end);
        (self.members, self.loop_end) = outer;
    }

    fn collective(&mut self, to: Variable, collective: Collective, value: Operand) -> String {
        let (value, members) = (self.register(value), self.members.clone());
        let (mode, selector) = match collective {
            Collective::Sum => return format!("redux.sync.add.u32 %v{to}, {value}, {members}"),
            Collective::MatchAny => return format!("match.any.sync.b32 %v{to}, {value}, {members}"),
            Collective::Ballot => {
                return format!(
                    "vote.sync.ballot.b32 %v{to}, {}, {members}",
                    self.emit("%p", "setp.ne.s32", value + ", 0")
                );
            }
            Collective::Any => {
                let set = self.emit("%p", "setp.ne.s32", value + ", 0");
                return format!(
                    "selp.b32 %v{to}, 1, 0, {}",
                    self.emit("%p", "vote.sync.any.pred", format!("{set}, {members}"))
                );
            }
            Collective::ShuffleXor(mask) => ("bfly", mask.to_string()),
            Collective::ShuffleDown(distance) => ("down", distance.to_string()),
            Collective::ShuffleFrom(lane) => ("idx", self.operand(lane)),
        };
        let lane = self.emit("%r", "mov.u32", "%laneid".into());
        let (opcode, selector) = match mode {
            "idx" => ("", self.emit("%r", "and.b32", selector + ", 31")),
            "bfly" => ("xor.b32", selector),
            _ => ("add.s32", selector),
        };
        let source =
            if opcode.is_empty() { selector.clone() } else { self.emit("%r", opcode, format!("{lane}, {selector}")) };
        let always = self.emit("%p", "setp.eq.s32", format!("{lane}, {lane}"));
        let present = self.members_where(&always);
        let shifted = self.emit("%r", "shr.u32", format!("{present}, {source}"));
        let bit = self.emit("%r", "and.b32", shifted + ", 1");
        let defined = self.emit("%p", "setp.ne.s32", bit + ", 0");
        let theirs = self.emit("%r", &format!("shfl.sync.{mode}.b32"), format!("{value}, {selector}, 31, {members}"));
        format!("selp.b32 %v{to}, {theirs}, {value}, {defined}")
    }
}
