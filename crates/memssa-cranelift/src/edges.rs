//! Edits to block parameters and to the edges that feed them.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::{self, BlockArg, BlockCall, Function, InstBuilder, InstructionData};
use smallvec::SmallVec;

use crate::host::FunctionHost;

type Arguments = SmallVec<[BlockArg; 8]>;

/// Gives each branch a table of its own, so that its arguments can change alone.
pub(crate) fn unshare_tables(function: &mut Function) {
    let (mut jump_tables, mut exception_tables) = (EntitySet::new(), EntitySet::new());
    let ir::function::FunctionStencil { layout, dfg, .. } = &mut function.stencil;
    if dfg.jump_tables.is_empty() && dfg.exception_tables.is_empty() {
        return;
    }
    for last in layout.blocks().filter_map(|block| layout.last_inst(block)) {
        match &mut dfg.insts[last] {
            InstructionData::BranchTable { table, .. } if !jump_tables.insert(*table) => {
                *table = dfg.jump_tables.push(dfg.jump_tables[*table].clone());
            }
            InstructionData::TryCall { exception, .. }
            | InstructionData::TryCallIndirect { exception, .. }
                if !exception_tables.insert(*exception) =>
            {
                *exception = dfg.exception_tables.push(dfg.exception_tables[*exception].clone());
            }
            _ => {}
        }
    }
}

impl FunctionHost<&mut Function> {
    /// Lets `change` alter the arguments of each edge into `block`, given the edge's source.
    pub(crate) fn rewrite_edges(
        &mut self,
        block: ir::Block,
        mut change: impl FnMut(ir::Block, &mut Arguments),
    ) {
        let ir::function::FunctionStencil { layout, dfg, .. } = &mut self.function.stencil;
        for &(from, position) in &self.scan.edges[block] {
            let Some(last) = layout.last_inst(from) else { continue };
            let calls = dfg.insts[last]
                .branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables);
            let call = &mut calls[position as usize];
            let mut arguments = call.args(&dfg.value_lists).collect();
            change(from, &mut arguments);
            // Several edges may share one list.
            *call = BlockCall::new(block, arguments, &mut dfg.value_lists);
        }
    }

    /// Leads the edges into `block` whose source is chosen through a new block.
    pub(crate) fn split(
        &mut self,
        block: ir::Block,
        is_chosen: impl Fn(ir::Block) -> bool,
    ) -> ir::Block {
        let at = &mut FuncCursor::new(self.function);
        let middle = at.func.dfg.make_block();
        at.func.layout.insert_block(middle, block);
        let mut arguments = Arguments::new();
        for old in at.func.dfg.block_params(block).to_vec() {
            let ty = at.func.dfg.value_type(old);
            let new = at.func.dfg.append_block_param(middle, ty);
            let is_unlike = self.scan.unlike_phis.contains(old);
            self.scan.unlike_phis.extend(is_unlike.then_some(new));
            arguments.push(new.into());
        }
        at.goto_bottom(middle);
        at.ins().jump(block, &arguments);

        let edges = core::mem::take(&mut self.scan.edges[block]);
        (self.scan.edges[middle], self.scan.edges[block]) =
            edges.into_iter().partition(|edge| is_chosen(edge.0));
        self.scan.edges[block].push((middle, 0));
        self.rewrite_edges(middle, |_, _| {});
        middle
    }
}
