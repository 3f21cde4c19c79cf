//! Lays regions out as blocks, one region at a time, so that depth costs no stack.

use alloc::vec::Vec;
use core::hash::Hash;

use hashbrown::HashMap;

use super::{FlatBlock, Flattened, Nested, Route};
use crate::entity::Table;
use crate::handles::Block;
use crate::model::Site;
use crate::numbering::Numbering;

/// A region that is yet to be laid out.
struct Pending<R> {
    region: R,
    entry: Block,
    /// Where its end leads. `None` for the function's body.
    end: Option<Block>,
    /// Where a break and a continue lead.
    innermost: Option<(Block, Block)>,
}

impl<O: Copy + Eq + Hash, V: Copy + Eq + Hash> Flattened<O, V> {
    /// Flattens the function whose body is `body`. No branch may lead to the body's first block.
    ///
    /// # Panics
    /// If a branch leaves its region, or a break or continue is in no loop.
    pub fn new<N: Nested<Op = O, Value = V>>(ir: &N, body: N::Region) -> Self {
        let mut flat = Self {
            ops: Numbering::default(),
            values: Numbering::default(),
            layout: Vec::new(),
            blocks: Table::default(),
            links: Table::default(),
            sites: Table::default(),
        };
        let entry = flat.new_block();
        let mut pending = alloc::vec![Pending { region: body, entry, end: None, innermost: None }];
        while let Some(region) = pending.pop() {
            flat.lay_out(ir, &region, &mut pending);
        }
        flat
    }

    fn new_block(&mut self) -> Block {
        let block = self.blocks.push(FlatBlock::default());
        self.layout.push(block);
        block
    }

    fn connect(&mut self, from: Block, to: impl IntoIterator<Item = Block>) {
        self.blocks[from].successors.extend(to);
    }

    fn lay_out<N: Nested<Op = O, Value = V>>(
        &mut self,
        ir: &N,
        region: &Pending<N::Region>,
        pending: &mut Vec<Pending<N::Region>>,
    ) {
        let mut starts = HashMap::new();
        for block in ir.blocks(region.region) {
            starts.insert(block, if starts.is_empty() { region.entry } else { self.new_block() });
        }
        if starts.is_empty() {
            self.connect(region.entry, region.end);
        }
        for block in ir.blocks(region.region) {
            let start = starts[&block];
            let is_entry = start == region.entry && region.end.is_none();
            let site = if is_entry { Site::Outside } else { Site::Entry(start) };
            self.define(ir.arguments(block), site);

            // `None` after an operation that goes elsewhere.
            let (mut current, mut last) = (Some(start), None);
            for op in ir.operations(block) {
                let here = current.unwrap_or_else(|| self.new_block());
                (current, last) = (self.append(ir, op, here, region, pending), Some(op));
            }
            if let Some(current) = current {
                let targets = last.into_iter().flat_map(|op| ir.successors(op));
                self.connect(current, targets.map(|target| starts[&target]));
                if self.blocks[current].successors.is_empty() {
                    self.connect(current, region.end);
                }
            }
        }
    }

    /// Adds `op` to `block`, and returns the block of the next operation if control can reach it.
    fn append<N: Nested<Op = O, Value = V>>(
        &mut self,
        ir: &N,
        op: O,
        block: Block,
        parent: &Pending<N::Region>,
        pending: &mut Vec<Pending<N::Region>>,
    ) -> Option<Block> {
        let inst = self.link(ir, op, block, None);
        let route = ir.route(op);
        self.define(ir.results(op), Site::Inst(inst, block));
        let after = match route {
            Route::Next => return Some(block),
            Route::Exit => return None,
            Route::Break | Route::Continue => {
                let (after, latch) = parent.innermost.expect("a break or continue is in a loop");
                self.connect(block, [if route == Route::Break { after } else { latch }]);
                return None;
            }
            Route::OneOf | Route::AtMostOne => {
                let after = self.new_block();
                for region in ir.regions(op) {
                    let entry = self.new_block();
                    self.connect(block, [entry]);
                    pending.push(Pending { region, entry, end: Some(after), ..*parent });
                }
                self.connect(block, (route == Route::AtMostOne).then_some(after));
                after
            }
            Route::While | Route::DoWhile => {
                let (top, after) = (self.new_block(), self.new_block());
                self.connect(block, [top]);
                // Empty blocks between the regions hold the ways out.
                let mut gap = top;
                for region in ir.regions(op) {
                    let (entry, end) = (self.new_block(), self.new_block());
                    let may_stop = gap != top || route == Route::While;
                    self.connect(gap, [entry].into_iter().chain(may_stop.then_some(after)));
                    let innermost = Some((after, end));
                    pending.push(Pending { region, entry, end: Some(end), innermost });
                    gap = end;
                }
                let may_stop = gap == top || route == Route::DoWhile;
                self.connect(gap, [top].into_iter().chain(may_stop.then_some(after)));
                after
            }
        };
        self.blocks[after].follows = Some(inst);
        self.define(ir.results(op), Site::Entry(after));
        Some(after)
    }
}
