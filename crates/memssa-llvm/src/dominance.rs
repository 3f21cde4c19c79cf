//! The rule of SSA that the reader cannot check, as it has no dominators.

use memssa::flow::Dominators;
use memssa_ir::{Block, Error, Function, Opcode, Value};

use crate::host::block_id;

/// Refuses a function in which a reachable instruction uses a value that is erased, or whose block
/// does not dominate the use. Passes could turn such a function into text that does not read again.
pub fn check_dominance(function: &Function, dominators: &Dominators) -> Result<(), Error> {
    // Within a block, the reader has checked the order.
    let is_defined = |value: Value, at: Block| {
        value.as_inst().map(|def| &function[def]).is_none_or(|def| {
            !dominators.is_reachable(block_id(at))
                || !def.is_erased() && dominators.dominates(block_id(def.block()), block_id(at))
        })
    };
    let fault = function.all_insts().find(|&inst| match function[inst].opcode() {
        Opcode::Phi => !function.incoming(inst).all(|(value, from)| is_defined(value, from)),
        _ => !function.operands(inst).iter().all(|&it| is_defined(it, function[inst].block())),
    });
    let message = "this instruction can run before one of its operands is defined";
    fault.map_or(Ok(()), |inst| Err(Error::new(function[inst].span(), message)))
}
