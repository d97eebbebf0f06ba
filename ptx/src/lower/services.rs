//! The functions that the driver gives to device code, and faults. They write to the [service
//! block](crate::abi::services).

use super::calls::Call;
use super::prelude::*;
use super::{heap, sync};
use crate::Buffer;
use crate::abi::services::{CONVERSIONS, Fault, Header, RecordKind};
use crate::ir::{AtomicOp, Block, Terminator, Var};
use std::mem::offset_of;

fn header_field(b: &Builder, offset: usize) -> Val<'_> {
    b.buffer(Buffer::Services) + offset as u64
}

/// Reports a fault and ends the thread.
pub fn fail(b: &Builder, fault: Fault) {
    b.update(AtomicOp::Store, Space::Global, header_field(b, offset_of!(Header, fault)), &[b.u32(fault as u32)]);
    b.leave(Terminator::Return);
}

pub fn call_builtin(call: &Call, name: &str) -> Result<()> {
    let b = call.i.b;
    let argument = |index: usize, ty| match call.arguments.get(index) {
        Some(&argument) => Ok(call.read(argument, (ty, 1))?[0]),
        None => Err(invalid!("`{name}` needs more arguments")),
    };
    let result = match name {
        "vprintf" => print(argument(0, B64)?, argument(1, B64)?),
        "malloc" => heap::allocate(argument(0, B64)?),
        "free" => heap::free(argument(0, B64)?),
        "__assertfail" => {
            let details = [argument(1, B64)?, argument(3, B64)?, argument(0, B64)?, argument(2, B32)?];
            let report = call.i.frame.lowering.assertion_report.get_or_init(|| AssertionReport::new(b));
            report.details.iter().zip(details).for_each(|(&var, detail)| b.set(var, detail));
            b.leave(Terminator::Jump(report.start.into()));
            b.nothing()
        }
        // A conditional handle is the address of its value.
        "cudaGraphSetConditional" => {
            b.store(Space::Global, argument(0, B64)?, argument(1, B32)?);
            b.nothing()
        }
        // With one device to a launch, there is only one grid that a handle can mean.
        "cudaCGGetIntrinsicHandle" => b.u64(1),
        "cudaCGSynchronize" | "cudaCGSynchronizeGrid" => sync::grid_barrier(b),
        _ if name.starts_with("cuda") || name.starts_with("__cudaCDP") => {
            return Err(unsupported!(
                "`{name}` belongs to the device runtime, and launches from the device are not supported"
            ));
        }
        _ => return Err(super::undefined(name)),
    };
    call.results.iter().try_for_each(|&destination| {
        call.write(destination, &[if result.ty == Type::Void { b.u32(0) } else { result }])
    })
}

/// Appends to a record. Its contents are produced twice: to measure them, and then to write them.
struct Record<'b> {
    b: &'b Builder,
    position: Var,
    /// Zero while measuring, and when there is no room.
    end: Var,
}

impl<'b> Record<'b> {
    fn write(b: &'b Builder, kind: RecordKind, contents: impl FnOnce(&Self)) {
        let record = Self { b, position: b.var(b.u32(0)), end: b.var(b.u32(0)) };
        b.repeat(|done| {
            record.number(b.get(record.end) - b.get(record.position), 4);
            record.byte(b.constant(B8, kind as u64));
            contents(&record);
            b.jump_if(b.get(record.end).ne(0), done);
            let (size, used) = (b.get(record.position), header_field(b, offset_of!(Header, used)));
            let capacity = b.load(Space::Global, B32, header_field(b, offset_of!(Header, capacity)));
            let start = b.update(AtomicOp::Integer(Binary::Add), Space::Global, used, &[size]);
            // Once full, the count stops growing, so it cannot wrap.
            b.when(capacity.le_u(start), || {
                b.update(AtomicOp::Integer(Binary::MinU), Space::Global, used, &[capacity])
            });
            b.set(record.position, start);
            b.set(record.end, start + size);
        });
    }

    fn byte(&self, byte: Val<'b>) {
        let (b, position) = (self.b, self.b.get(self.position));
        b.when(position.lt_u(b.get(self.end)), || {
            let capacity = b.load(Space::Global, B32, header_field(b, offset_of!(Header, capacity)));
            b.when(position.lt_u(capacity), || {
                b.store(Space::Global, header_field(b, size_of::<Header>()) + position.resize(B64), byte)
            });
        });
        b.set(self.position, position + 1);
    }

    fn number(&self, value: Val<'b>, bytes: u32) {
        self.b.count(self.b.u32(bytes), |index| self.byte((value >> (index << 3)).resize(B8)));
    }

    /// A byte that says whether the pointer is null, then the text and a NUL.
    fn string(&self, pointer: Val<'b>) {
        let b = self.b;
        self.byte(pointer.eq(0).resize(B8));
        let index = b.var(b.u32(0));
        b.repeat(|done| {
            let n = b.get(index);
            let byte = b.choose(
                pointer.ne(0) & n.lt_u(LONGEST_STRING),
                || b.load(Space::Generic, B8, pointer + n.resize(B64)),
                || b.constant(B8, 0),
            );
            self.byte(byte);
            b.set(index, n + 1);
            b.jump_if(byte.eq(0), done);
        });
    }
}

const LONGEST_STRING: u64 = 1 << 24;

fn is_one_of<'b>(byte: Val<'b>, letters: &[u8]) -> Val<'b> {
    let set = letters.iter().fold(0, |set, letter| set | 1 << (letter - b'@'));
    (byte & 0xc0).eq(0x40) & (byte.b.u64(set) >> (byte & 63)).has(1)
}

/// Copies the format, with each argument straight after the character that asks for it. Gives the number of arguments.
fn print<'b>(format: Val<'b>, arguments: Val<'b>) -> Val<'b> {
    let b = format.b;
    let count = b.var(b.u32(u32::MAX));
    b.when(format.ne(0), || {
        Record::write(b, RecordKind::Print, |record| {
            let (cursor, argument) = (b.var(format), b.var(arguments));
            let (in_directive, is_long) = (b.var(b.bool(false)), b.var(b.bool(false)));
            b.set(count, b.u32(0));
            b.repeat(|done| {
                let byte = b.load(Space::Generic, B8, b.get(cursor));
                b.set(cursor, b.get(cursor) + 1);
                record.byte(byte);
                b.jump_if(byte.eq(0), done);
                let (inside, long) = (b.get(in_directive), b.get(is_long));
                let (converts, is_star) = (is_one_of(byte, CONVERSIONS), byte.eq(u64::from(b'*')));
                b.set(in_directive, (inside & !converts) ^ byte.eq(u64::from(b'%')));
                b.set(is_long, inside & (long | is_one_of(byte, b"lzjt")));
                b.when(inside & (converts | is_star) & arguments.ne(0), || {
                    let is_wide = is_one_of(byte, b"aAeEfFgGpsn") | (long & is_one_of(byte, b"diouxX"));
                    let size = is_wide.select(b.u64(8), 4);
                    let at = (b.get(argument) + size - 1) & -size;
                    let value = b.choose(
                        is_wide,
                        || b.load(Space::Generic, B64, at),
                        || b.load(Space::Generic, B32, at).resize(B64),
                    );
                    b.set(argument, at + size);
                    b.set(count, b.get(count) + 1);
                    let is_string = byte.eq(u64::from(b's'));
                    b.when(is_string, || record.string(value));
                    b.when(!is_string, || record.number(value, 8));
                });
            });
        });
    });
    b.get(count)
}

/// The code that all of a kernel's failed assertions lead to. A debug build has hundreds.
pub struct AssertionReport {
    start: Block,
    /// The file, the function, the condition and the line.
    details: [Var; 4],
}

impl AssertionReport {
    fn new(b: &Builder) -> Self {
        let (resume, start, details) = (b.current(), b.add_block(), [B64, B64, B64, B32].map(|ty| b.declare(ty)));
        b.switch_to(start);
        let [texts @ .., line] = details.map(|var| b.get(var));
        report_assertion(texts, line);
        b.switch_to(resume);
        Self { start, details }
    }
}

fn report_assertion<'b>(texts: [Val<'b>; 3], line: Val<'b>) {
    let b = line.b;
    Record::write(b, RecordKind::Assert, |record| {
        let coordinates =
            [Input::Block, Input::Thread].into_iter().flat_map(|input| (0..3).map(move |axis| b.input(input(axis))));
        let numbers: Vec<_> = std::iter::once(line).chain(coordinates).collect();
        let nth = |values: &[Val<'b>], index: Val<'b>| {
            values.iter().zip(0..).fold(values[0], |chosen, (&value, n)| chosen.unless(index.eq(n), value))
        };
        b.count(b.u32(7), |index| record.number(nth(&numbers, index), 4));
        b.count(b.u32(3), |index| record.string(nth(&texts, index)));
    });
    fail(b, Fault::Assert);
}
