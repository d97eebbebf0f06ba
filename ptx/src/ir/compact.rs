//! Renumbers a function without what is dead. Most of what lowering makes is, and every later table would pay for it.

use super::*;

impl Function {
    /// The function must be valid SSA without variables.
    pub fn compact(&mut self) {
        let order = Cfg::new(self).order;
        let (mut values, mut blocks) = (std::mem::take(&mut self.values), std::mem::take(&mut self.blocks));
        let mut block_numbers = SecondaryMap::<Block, Option<Block>>::with_capacity(blocks.len());
        order.iter().for_each(|&block| block_numbers[block] = Some(self.add_block()));
        self.constants.clear();
        self.inputs.clear();
        let mut numbers = SecondaryMap::<Value, Option<Value>>::with_capacity(values.len());
        for (&old, new) in order.iter().zip(0..) {
            let mut data = std::mem::take(&mut blocks[old]);
            for value in data.parameters.iter_mut().chain(&mut data.insts) {
                let mut inst = Inst { args: std::mem::take(&mut values[*value].args), ..values[*value] };
                inst.args.iter_mut().for_each(|arg| *arg = self.renumbered(&values, &mut numbers, *arg));
                *value = *numbers[*value].insert(self.values.push(inst));
            }
            data.terminator.for_each_use(|value| *value = self.renumbered(&values, &mut numbers, *value));
            data.terminator.edges_mut().iter_mut().for_each(|edge| edge.to = block_numbers[edge.to].unwrap_or(edge.to));
            self.blocks[Block(new)] = data;
        }
    }

    /// Anything that has no new number yet belongs to no block.
    fn renumbered(
        &mut self,
        old: &PrimaryMap<Value, Inst>,
        numbers: &mut SecondaryMap<Value, Option<Value>>,
        value: Value,
    ) -> Value {
        *numbers[value].get_or_insert_with(|| match old[value] {
            Inst { op: Op::Const(bits), ty, .. } => self.constant(ty, bits),
            Inst { op: Op::Input(input), ty, .. } => self.input(input, ty),
            Inst { op, ty, .. } => self.add_value(op, ty, &[]),
        })
    }
}
