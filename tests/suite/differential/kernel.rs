//! The small structured language in which random kernels are written. All values are 32-bit.

/// Memory is a set of tables with a row for each thread, so that ownership is easy to keep race-free.
pub const SHARED_COLUMNS: u32 = 5;
pub const SHARED_ROWS: u32 = 1024;
pub const LOCAL_COLUMNS: u32 = 4;
pub const GLOBAL_COLUMNS: u32 = 16;

/// The read-only table repeats with this period, so what a look-up finds does not depend on where its window lies.
pub const TABLE_PERIOD: u32 = 1024;

pub fn table_entry(index: u32) -> u32 {
    (index % TABLE_PERIOD + 1).wrapping_mul(0x9e37_79b1).rotate_left(13)
}

pub type Variable = usize;

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Constant(u32),
    Variable(Variable),
    /// A 32-bit kernel parameter.
    Scalar(usize),
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub fn extend(self, value: u32) -> i64 {
        match self {
            Self::Signed => (value as i32).into(),
            Self::Unsigned => value.into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight(Sign),
    Min(Sign),
    Max(Sign),
    /// The second operand is never zero.
    Divide,
    Remainder,
    /// Bits 16 to 47 of the 64-bit product.
    WideProduct(Sign),
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Equal,
    NotEqual,
    Less(Sign),
    AtLeast(Sign),
}

#[derive(Clone, Copy, Debug)]
pub struct Condition(pub Relation, pub Operand, pub Operand);

#[derive(Clone, Copy, Debug)]
pub enum Space {
    /// Through one of [`Kernel::views`], which may overlap.
    Global(usize),
    Shared,
    Local,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub space: Space,
    pub column: Operand,
    pub row: Operand,
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Direct(Cell),
    /// A generic address, chosen at run time.
    Either(Condition, Cell, Cell),
}

#[derive(Clone, Copy, Debug)]
pub enum Collective {
    Ballot,
    Any,
    Sum,
    MatchAny,
    /// A shuffle from a lane that takes no part leaves the thread's own value.
    ShuffleXor(u32),
    ShuffleDown(u32),
    ShuffleFrom(Operand),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Assign(Variable, Operation, Operand, Operand),
    Select(Variable, Condition, Operand, Operand),
    If(Condition, Vec<Statement>, Vec<Statement>),
    /// Repeats its body until a `BreakIf`, which is always directly in that body.
    Loop(Vec<Statement>),
    BreakIf(Condition),
    Exit,
    Load(Variable, Place),
    Store(Place, Operand),
    /// Calls a function that multiplies the place by 3, adds the operand and returns the old value.
    Call(Variable, Place, Operand),
    AtomicAdd(Place, Operand),
    /// Reads the table at a 32-bit index, through one of [`Kernel::windows`].
    LookUp(Variable, usize, Operand),
    Barrier,
    /// A barrier that threads reach at different instructions.
    UnalignedBarrier,
    /// A barrier that counts the threads for which the condition holds.
    CountingBarrier(Variable, Condition),
    /// Among the threads of a warp that are on the same path.
    Warp(Variable, Collective, Operand),
}

/// A pointer parameter that is indexed by a sum with two scalars in it. A launch may choose scalars whose sum
/// wraps, and biases the pointer to match.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub sign: Sign,
    pub biases: [usize; 2],
}

/// A pointer into the read-only table.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub pointer: Pointer,
    /// The scalar that multiplies the thread's number, and the shift that follows.
    pub stride: (usize, u32),
    /// The scalars between which the kernel checks the index to lie, if it checks.
    pub bounds: Option<[usize; 2]>,
}

#[derive(Default)]
pub struct Kernel {
    pub body: Vec<Statement>,
    pub random_statements: u32,
    pub variables: usize,
    /// Scalar 0 is the number of threads in the grid, and scalars that no pointer names are free.
    pub scalars: usize,
    pub views: Vec<Pointer>,
    pub windows: Vec<Window>,
    pub uses_warps: bool,
    pub dynamic_shared: bool,
}
