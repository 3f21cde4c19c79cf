//! Block parameters, and the edges that feed them.
//!
//! Cranelift lets branches share tables and argument lists, so an edit copies what it changes.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::InstructionData::{BranchTable, TryCall, TryCallIndirect};
use cranelift_codegen::ir::{self, BlockArg, BlockCall, Function, InstBuilder, ValueDef};
use memssa::{Block, Value};
use memssa_passes::{FlowEdits, Phis};
use smallvec::SmallVec;

use crate::addresses::Name;
use crate::editor::{MAX_NEW_ARGUMENTS, MAX_PARAMETERS, real};
use crate::host::{FunctionHost, block_id, ir_block};

type Arguments = SmallVec<[BlockArg; 8]>;

/// The source of each edge into a block, and its position among the source's destinations.
#[derive(Clone, Debug)]
pub(crate) struct Edges(SecondaryMap<ir::Block, SmallVec<[(ir::Block, u32); 2]>>);

impl Edges {
    pub fn new(function: &Function) -> Self {
        let mut edges = Self(SecondaryMap::with_capacity(function.dfg.num_blocks()));
        for block in function.layout.blocks() {
            for (position, call) in (0..).zip(destinations(function, block)) {
                edges.0[call.block(&function.dfg.value_lists)].push((block, position));
            }
        }
        edges
    }

    pub fn sources(&self, block: ir::Block) -> impl Iterator<Item = ir::Block> {
        self.0[block].iter().map(|edge| edge.0)
    }

    /// What each edge passes to `value`, if that is a block parameter.
    pub fn inputs(
        &self,
        function: &Function,
        value: ir::Value,
    ) -> impl Iterator<Item = (ir::Block, BlockArg)> {
        let (edges, number) = match function.dfg.value_def(value) {
            ValueDef::Param(block, number) => (&self.0[block][..], number),
            _ => (&[][..], 0),
        };
        edges.iter().filter_map(move |&(from, position)| {
            let call = destinations(function, from)[position as usize];
            Some((from, call.args(&function.dfg.value_lists).nth(number)?))
        })
    }
}

pub(crate) fn destinations(function: &Function, block: ir::Block) -> &[BlockCall] {
    let dfg = &function.dfg;
    function.layout.last_inst(block).map_or(&[], |last| {
        dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
    })
}

/// Gives each branch a table of its own, so that its arguments can change alone.
pub(crate) fn unshare_tables(function: &mut Function) {
    let (mut jump_tables, mut exception_tables) = (EntitySet::new(), EntitySet::new());
    let ir::function::FunctionStencil { layout, dfg, .. } = &mut function.stencil;
    for last in layout.blocks().filter_map(|block| layout.last_inst(block)) {
        match &mut dfg.insts[last] {
            BranchTable { table, .. } if !jump_tables.insert(*table) => {
                *table = dfg.jump_tables.push(dfg.jump_tables[*table].clone());
            }
            TryCall { exception, .. } | TryCallIndirect { exception, .. }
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
    fn rewrite_edges(&mut self, block: ir::Block, mut change: impl FnMut(Block, &mut Arguments)) {
        let ir::function::FunctionStencil { layout, dfg, .. } = &mut self.function.stencil;
        for &(from, position) in &self.edges.0[block] {
            let last = &mut dfg.insts[layout.last_inst(from).expect("an edge has a branch")];
            let calls =
                last.branch_destination_mut(&mut dfg.jump_tables, &mut dfg.exception_tables);
            let mut arguments = calls[position as usize].args(&dfg.value_lists).collect();
            change(block_id(from), &mut arguments);
            // Several edges may share one list.
            calls[position as usize] = BlockCall::new(block, arguments, &mut dfg.value_lists);
        }
    }
}

impl Phis for FunctionHost<&mut Function> {
    fn add_phis(&mut self, like: Value, blocks: &[Block]) -> Option<Vec<Value>> {
        let ty = self.function.dfg.value_type(real(like));
        let (dfg, blocks) = (&mut self.function.dfg, blocks.iter().map(|&block| ir_block(block)));
        let is_cheap = blocks.clone().map(|it| self.edges.0[it].len()).sum::<usize>()
            <= MAX_NEW_ARGUMENTS
            && blocks.clone().all(|it| dfg.num_block_params(it) < MAX_PARAMETERS);
        is_cheap.then(|| blocks.map(|it| Name::Real(dfg.append_block_param(it, ty)).id()).collect())
    }

    fn set_inputs(&mut self, phi: Value, inputs: &[(Block, Value)]) {
        self.rewrite_edges(
            self.function.dfg.value_def(real(phi)).unwrap_block(),
            |from, arguments| {
                arguments.push(real(inputs[inputs.partition_point(|it| it.0 < from)].1).into());
            },
        );
    }

    fn remove_phi(&mut self, phi: Value) {
        let (phi, made) = (real(phi), self.function.dfg.value_def(real(phi)));
        self.rewrite_edges(made.unwrap_block(), |_, arguments| _ = arguments.remove(made.num()));
        self.function.dfg.remove_block_param(phi);
        if let Some(new) = self.editing.replaced[phi].expand() {
            self.function.dfg.change_to_alias(phi, new);
        }
    }
}

/// Cranelift removes dead branches and blocks itself.
impl FlowEdits for FunctionHost<&mut Function> {
    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let (block, at) = (ir_block(block), &mut FuncCursor::new(self.function));
        let middle = at.func.dfg.make_block();
        at.func.layout.insert_block(middle, block);
        let mut arguments = Arguments::new();
        for old in at.func.dfg.block_params(block).to_vec() {
            let ty = at.func.dfg.value_type(old);
            arguments.push(at.func.dfg.append_block_param(middle, ty).into());
        }
        at.goto_bottom(middle);
        at.ins().jump(block, &arguments);

        let (Edges(edges), mut chosen) = (&mut self.edges, EntitySet::new());
        chosen.extend(predecessors.iter().map(|&it| ir_block(it)));
        (edges[middle], edges[block]) =
            edges[block].iter().copied().partition(|it| chosen.contains(it.0));
        edges[block].push((middle, 0));
        self.rewrite_edges(middle, |_, _| {});
        Some(block_id(middle))
    }

    fn fold_branch(&mut self, _: Block) -> bool {
        false
    }

    fn remove_blocks(&mut self, _: &[Block]) -> bool {
        false
    }
}
