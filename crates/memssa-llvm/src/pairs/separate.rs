//! Assumptions that two pointers lead into different allocations: `"separate_storage"`.

use memssa::flow::Dominators;
use memssa::{Value, offset_steps};
use memssa_ir as ir;

use super::Access;
use crate::host::{FunctionHost, block_id};

/// A function's further assumptions are ignored, since each question goes through them all.
const MAX_ASSUMPTIONS: usize = 64;
/// How far before a load an assumption in its own block is sought.
const MAX_DISTANCE: usize = 256;

/// A call of `llvm.assume`, and the pointers that it separates without their offsets.
pub(crate) type Separation = (ir::Inst, [Value; 2]);

impl FunctionHost<'_, '_> {
    #[cold]
    pub(super) fn have_separate_storage(
        &self,
        store: &Access,
        load: &Access,
        dominators: &Dominators,
    ) -> bool {
        let function = self.function();
        let [ours, theirs] = [store, load].map(|access| self.without_offsets(access.base));
        let precedes_load = |assume: ir::Inst| {
            let [above, below] = [assume, load.inst].map(|it| block_id(function[it].block()));
            let before = std::iter::successors(Some(load.inst), |&it| function.prev_inst(it));
            dominators.strictly_dominates(above, below)
                || before.take(MAX_DISTANCE).any(|inst| inst == assume)
        };
        let all = self.notes.separations.get_or_init(|| self.separations());
        all.iter().any(|&(assume, pair)| {
            (pair == [ours, theirs] || pair == [theirs, ours])
                && !function[assume].is_erased()
                && precedes_load(assume)
        })
    }

    fn separations(&self) -> Vec<Separation> {
        let function = self.function();
        let calls = function.all_insts().filter_map(|inst| Some((inst, function.call(inst)?)));
        let assumptions = calls
            .filter(|(_, call)| self.context.declaration(call.callee()).builtin == Some("assume"));
        let pairs = assumptions.flat_map(|(inst, call)| {
            call.bundles(self.module).filter_map(move |bundle| match *bundle.operands {
                [first, second] if *bundle.tag.bytes() == *b"separate_storage" => {
                    Some((inst, [first, second].map(|it| self.without_offsets(it))))
                }
                _ => None,
            })
        });
        // Offsets from null may lead into any number of allocations.
        let is_constant = |&root: &Value| self.ir_value(root).kind() == ir::ValueKind::Constant;
        pairs
            .filter(|(_, pair)| pair[0] != pair[1] && !pair.iter().any(is_constant))
            .take(MAX_ASSUMPTIONS)
            .collect()
    }

    fn without_offsets(&self, pointer: ir::Value) -> Value {
        let pointer = self.id(pointer);
        offset_steps(self, pointer).last().map_or(pointer, |(_, step)| step.base)
    }
}
