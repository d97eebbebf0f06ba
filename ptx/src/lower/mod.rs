//! Turns a kernel, with all that it calls, into one IR function.
//!
//! Each family of opcodes has a file, which starts with its rows of the opcode table. The result uses variables for
//! registers, CUDA's own thread numbers and barriers, and generic addresses wherever the PTX did.

mod atomic;
mod bits;
mod calls;
mod cluster;
mod compare;
mod control;
mod convert;
mod copy;
pub mod division;
mod float;
mod frame;
mod heap;
mod integer;
mod interval;
mod matrix;
mod memory;
mod narrow;
mod operands;
mod rounding;
mod services;
mod sparse;
mod special;
mod subroutine;
mod sync;
mod table;
mod texture;
mod transcendental;
mod video;
mod warp;

pub use rounding::fma_down;
pub use special::is_special_register;
pub use table::{Mnemonic, coverage};
pub use transcendental::normal_exp2;

use crate::error::{Result, invalid};
use crate::ir::{self, Builder, Input, Layout, Slot, Type, Val, Var};
use crate::program::{Program, SymbolId};
use crate::syntax::{Definition, Linkage, Space};
use crate::{Buffer, Data, Signature, Target, limits};
use frame::{Frame, Place};
use rustc_hash::FxHashMap;
use std::cell::{Cell, OnceCell, RefCell};

/// What the opcode families have in common.
mod prelude {
    pub(super) use super::operands::Ins;
    pub(super) use super::table::{Opcode, op};
    pub(crate) use crate::error::{Result, invalid, unsupported};
    pub use crate::ir::{Binary, Builder, Float, Input, Op, Rounding, Space, Type, Unary, Val};
    pub use crate::syntax::{Class, Scalar};
    pub use Type::{B8, B16, B32, B64};
}

/// The kernel to lower, and its surroundings.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub program: &'a Program,
    pub data: &'a Data,
    pub kernel: SymbolId,
    pub signature: &'a Signature,
    pub target: &'a Target,
    pub stack_bytes: u32,
}

struct Lowering<'b> {
    b: &'b Builder,
    request: Request<'b>,
    /// The addresses given to module-level shared and local variables, on first use.
    addresses: RefCell<FxHashMap<SymbolId, ir::Value>>,
    stack: Slot,
    stack_pointer: Var,
    /// Where the stack ends. Not known until every function has been seen.
    stack_end: Var,
    /// The frames of all subroutines, added up.
    frame_bytes: Cell<u64>,
    calls: RefCell<calls::History>,
    region: RefCell<subroutine::Region>,
    /// The size of the regions that have been closed.
    region_values: Cell<usize>,
    assertion_report: OnceCell<services::AssertionReport>,
}

/// Our frames hold every live register in full, where NVIDIA's compiler keeps few.
const STACK_SLACK: u64 = 4;

pub fn lower(request: Request) -> Result<ir::Function> {
    let b = &Builder::new(ir::Function::new());
    let instructions = request.program.function(request.kernel).map_or(0, |kernel| kernel.instructions.len());
    b.function_mut().values.reserve(4 * instructions);
    b.function_mut().flushes_subnormals = request.target.flush_mode;
    let stack = b.function_mut().slots.push(Layout { size: 0, alignment: 16 });
    let lowering = Lowering {
        b,
        request,
        addresses: RefCell::default(),
        stack,
        stack_pointer: b.declare(Type::B32),
        stack_end: b.declare(Type::B32),
        frame_bytes: Cell::new(0),
        calls: RefCell::default(),
        region: RefCell::default(),
        region_values: Cell::new(0),
        assertion_report: OnceCell::new(),
    };
    lowering.kernel()?;
    let function = std::mem::take(&mut *b.function_mut());
    if function.shared_bytes > limits::SHARED_BYTES {
        return Err(invalid!("the kernel has more than {} bytes of shared variables", limits::SHARED_BYTES));
    }
    Ok(function)
}

impl<'b> Lowering<'b> {
    fn kernel(&self) -> Result<()> {
        if self.request.program.function(self.request.kernel).is_some_and(|kernel| kernel.needs_cluster) {
            return Err(crate::error::unsupported!("clusters of more than one block are not supported"));
        }
        let (b, body) = (self.b, self.b.add_block());
        b.switch_to(body);
        let mut frame = Frame::new(self, self.request.kernel)?;
        frame.bind_kernel_parameters(&self.request.signature.parameters);
        frame.place_variables(|layout| Place::Slot(b.function_mut().slots.push(layout)));
        frame.lower_body()?;
        self.close_region()?;

        let size =
            (u64::from(self.request.stack_bytes) * STACK_SLACK + self.frame_bytes.get()).min(limits::LOCAL_BYTES);
        b.function_mut().slots[self.stack].size = size;
        b.switch_to(ir::Function::ENTRY);
        let start = b.input(Input::Slot(self.stack));
        b.set(self.stack_pointer, start);
        b.set(self.stack_end, start + size);
        b.jump(body);
        Ok(())
    }

    /// The address of a module-level symbol within its own state space.
    fn symbol_address(&self, id: SymbolId) -> Result<(Space, Val<'b>)> {
        let (b, symbol) = (self.b, self.request.program.symbol(id));
        let Definition::Variable(variable) = &symbol.definition else {
            return Ok((Space::Global, b.u64(id.function_address())));
        };
        let layout = Layout { size: variable.size, alignment: variable.alignment };
        let address = match (variable.space, self.request.data.offset(id)) {
            _ if let Some(index) = self.request.data.reference_index(id) => {
                b.load(ir::Space::Parameter, Type::B64, b.u32(self.request.signature.references.start + 8 * index))
            }
            _ if variable.opaque.is_some() => {
                return Err(crate::error::unsupported!("`{}` is a separate sampler", symbol.name));
            }
            (Space::Const, Some(offset)) => b.u64(offset),
            (_, Some(offset)) => b.buffer(Buffer::Variables) + offset,
            (Space::Shared, _) if symbol.linkage == Linkage::Extern => {
                let alignment = b.function().dynamic_shared_alignment.max(variable.alignment);
                b.function_mut().dynamic_shared_alignment = alignment;
                b.input(Input::DynamicShared)
            }
            (Space::Shared | Space::Local, _) => b.val(*self.addresses.borrow_mut().entry(id).or_insert_with(|| {
                if variable.space == Space::Shared {
                    let offset = b.function_mut().add_shared(layout);
                    b.u32(offset as u32).id
                } else {
                    let slot = b.function_mut().slots.push(layout);
                    b.input(Input::Slot(slot)).id
                }
            })),
            _ => return Err(undefined(&symbol.name)),
        };
        Ok((variable.space, address))
    }
}

fn undefined(name: &str) -> crate::Error {
    crate::error::unsupported!("`{name}` is declared, but nothing that was linked defines it")
}
