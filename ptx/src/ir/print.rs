//! The IR as text, for people.

use super::*;
use std::fmt::{self, Display, Formatter};

impl Function {
    fn name(&self, value: Value) -> String {
        match &self[self.resolve(value)] {
            Inst { op: Op::Const(bits), ty, .. } => match ty.sign_extend(*bits) {
                small @ -4096..=4096 if *ty != Type::Bool => small.to_string(),
                _ => format!("{bits:#x}"),
            },
            Inst { op: Op::Input(Input::Argument(argument)), .. } => format!("{argument:?}"),
            Inst { op: Op::Input(input), .. } => format!("{input:?}"),
            Inst { op: Op::Undefined, .. } => "undefined".into(),
            _ => self.resolve(value).to_string(),
        }
    }

    fn names(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(", ")
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut access = |verb, Access { space, count, volatile }| {
            write!(f, "{verb}.{space:?}")?;
            if count > 1 {
                write!(f, ".x{count}")?;
            }
            f.write_str(if volatile { ".Volatile" } else { "" })
        };
        match *self {
            Self::Load(load) => access("Load", load),
            Self::Store(store) => access("Store", store),
            Self::Binary(op) => write!(f, "{op:?}"),
            Self::Unary(op) => write!(f, "{op:?}"),
            Self::Compare(op) => write!(f, "{op:?}"),
            Self::Float(op) => write!(f, "Float.{op:?}"),
            Self::FloatCompare(op) => write!(f, "Float.{op:?}"),
            other => write!(f, "{other:?}"),
        }
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "; {} bytes shared, {} bytes local", self.shared_bytes, self.local_bytes)?;
        let target = |edge: &Edge| format!("{}({})", edge.to, self.names(&edge.args));
        for block in Cfg::new(self).order {
            let data = &self.blocks[block];
            let parameters: Vec<_> =
                data.parameters.iter().map(|&value| format!("{value}: {:?}", self[value].ty)).collect();
            writeln!(f, "{block}({}):", parameters.join(", "))?;
            for &value in &data.insts {
                match &self[value] {
                    Inst { op, ty: Type::Void, args } => writeln!(f, "    {op} {}", self.names(args))?,
                    Inst { op, ty, args } => writeln!(f, "    {value}: {ty:?} = {op} {}", self.names(args))?,
                }
            }
            match &data.terminator {
                Terminator::Return => writeln!(f, "    Return")?,
                Terminator::Jump(edge) => writeln!(f, "    Jump {}", target(edge))?,
                Terminator::Branch(condition, [then, otherwise]) => {
                    writeln!(f, "    Branch {}, {}, {}", self.name(*condition), target(then), target(otherwise))?;
                }
            }
        }
        Ok(())
    }
}
