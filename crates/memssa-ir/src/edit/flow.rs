//! Edits of blocks and edges. Each leaves every phi with one value for each edge.

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::{NewInst, Position};
use crate::function::{BlockData, link};
use crate::value::NONE;
use crate::{Block, Constant, Function, Inst, MetadataKind, Module, Opcode, Span, Value};

type Few<T> = SmallVec<[T; 8]>;

impl Function {
    /// Adds an empty block after `after` in the layout. It needs a terminator before it is written.
    pub fn add_block(&mut self, after: Block) -> Block {
        self.begin_edit();
        let block = Block::new(self.blocks.len());
        let next = std::mem::replace(&mut self.blocks[after.index()].next, block.0);
        self.blocks.push(BlockData {
            label: Span::default(),
            first: NONE,
            last: NONE,
            prev: after.0,
            next,
        });
        if next != NONE {
            self.blocks[next as usize].prev = block.0;
        }
        self.grow_uses();
        block
    }

    /// Whether an edit has removed `block`.
    #[inline]
    pub fn is_removed(&self, block: Block) -> bool {
        block != self.entry() && self.blocks[block.index()].prev == NONE
    }

    /// Whether a `blockaddress` anywhere in the module names `block`.
    pub fn is_address_taken(&self, module: &Module<'_>, block: Block) -> bool {
        if let Some(bitcode) = &module.bitcode {
            return bitcode.is_address_taken(self.global(), block);
        }
        let taken = module.taken_blocks().get(&self.global());
        taken.is_some_and(|names| {
            self.name(module, block.into()).is_some_and(|name| names.contains(&name))
        })
    }

    /// The position among the [`incoming`](Self::incoming) pairs of `phi` of one that is for `from`.
    pub(crate) fn find_incoming(&self, phi: Inst, from: Block) -> Option<usize> {
        // Either list holds the answer, and either may be long, so both are searched in step.
        let mut steps = self.incoming(phi).enumerate().zip(self.uses(from.into()));
        steps.find_map(|((position, (_, block)), one_use)| match () {
            () if block == from => Some(position),
            () => (one_use.user == phi).then_some(one_use.index / 2),
        })
    }

    /// For each phi of `to`, the position of a pair for `from`.
    fn entries(&self, from: Block, to: Block) -> Few<(Inst, usize)> {
        self.phis(to).filter_map(|phi| Some((phi, self.find_incoming(phi, from)?))).collect()
    }

    fn edge_added(&mut self, module: &Module<'_>, from: Block, to: Block) {
        for phi in self.phis(to).collect::<Few<_>>() {
            let value = match self.find_incoming(phi, from) {
                Some(position) => self.operands(phi)[2 * position],
                None => module.make_constant(self[phi].ty, Constant::Poison, &[]),
            };
            self.add_incoming(phi, value, from);
        }
    }

    fn edge_removed(&mut self, from: Block, to: Block) {
        for (phi, position) in self.entries(from, to) {
            self.remove_incoming(phi, position);
        }
    }

    /// One edge into `to` now comes from `new` instead of `old`.
    fn edge_moved(&mut self, old: Block, new: Block, to: Block) {
        for (phi, position) in self.entries(old, to) {
            self.set_operand(phi, 2 * position + 1, new.into());
        }
    }

    /// Points an edge at `to` without telling any phi, and gives its old target.
    fn retarget(&mut self, from: Block, edge: usize, to: Block) -> Block {
        let old = self.successors(from).nth(edge).expect("the edge exists");
        let last = Inst(self.blocks[from.index()].last);
        self.set_operand(
            last,
            self.operands(last).len() - self.successor_count(last) + edge,
            to.into(),
        );
        old
    }

    /// Points the edge at position `edge` among the successors of `from` at `to`. Each phi of `to`
    /// gets the value that it has for `from` already, or else `poison` for the caller to replace.
    pub fn set_successor(&mut self, module: &Module<'_>, from: Block, edge: usize, to: Block) {
        self.edge_added(module, from, to);
        let old = self.retarget(from, edge, to);
        self.edge_removed(from, old);
    }

    /// Ends `block` with `new` in place of its terminator, if it has one. Phis change as for
    /// [`set_successor`](Self::set_successor).
    pub fn set_terminator(&mut self, module: &Module<'_>, block: Block, new: NewInst) -> Inst {
        assert!(new.data.opcode.is_terminator());
        for to in new.operands.iter().filter_map(|value| value.as_block()) {
            self.edge_added(module, block, to);
        }
        let location = self.terminator(block).and_then(|old| {
            self.attachments(old).iter().copied().find(|old| old.kind == Some(MetadataKind::Dbg))
        });
        self.erase_terminator(block);
        let inst = self.insert(Position::End(block), new);
        location.into_iter().for_each(|location| self.attach(inst, location));
        inst
    }

    fn erase_terminator(&mut self, block: Block) {
        for to in self.successors(block).collect::<Few<_>>() {
            self.edge_removed(block, to);
        }
        if let Some(old) = self.terminator(block) {
            self.erase(old);
        }
    }

    /// Replaces `inst`, which is no phi, and all that follows it in its block with `unreachable`.
    pub fn cut_short(&mut self, inst: Inst) -> Inst {
        let block = self[inst].block();
        self.erase_terminator(block);
        while let Some(last) = self.last_inst(block).filter(|_| !self[inst].is_erased()) {
            self.erase(last);
        }
        self.insert(Position::End(block), NewInst::unreachable())
    }

    /// Moves `first` and all that follows it to the end of `to`, with their debug records.
    fn move_tail(&mut self, first: Inst, to: Block) {
        let from = self[first].block();
        for successor in self.successors(from).collect::<Few<_>>() {
            self.edge_moved(from, to, successor);
        }
        let last = self.blocks[from.index()].last;
        self.join(from, self[first].prev, NONE);
        self.join(to, self.blocks[to.index()].last, first.0);
        self.join(to, last, NONE);
        let mut next = Some(first);
        while let Some(inst) = next {
            self.insts[inst.index()].block = to.0;
            next = self.next_inst(inst);
        }
        self.begin_edit().pass_records(to.into(), first.into());
    }

    /// Moves `first`, which is no phi or pad, and all that follows it into a new block. The old
    /// block jumps there.
    pub fn split_block(&mut self, first: Inst) -> Block {
        assert!(self[first].opcode != Opcode::Phi && !self[first].opcode.is_pad());
        let head = self[first].block();
        let tail = self.add_block(head);
        self.move_tail(first, tail);
        self.insert(Position::End(head), NewInst::jump(tail));
        tail
    }

    /// Whether a new block can stand between `from` and `to`: not before a pad, nor after a jump
    /// to an address.
    pub fn can_split_edge(&self, from: Block, to: Block) -> bool {
        let leader =
            self.insts(to).map(|inst| self[inst].opcode).find(|&opcode| opcode != Opcode::Phi);
        let exit = self.terminator(from).map(|last| self[last].opcode);
        !leader.is_some_and(Opcode::is_pad)
            && !matches!(exit, None | Some(Opcode::IndirectBr | Opcode::CallBr))
    }

    /// Puts a new block on the edge at position `edge` among the successors of `from`, if
    /// [it can](Self::can_split_edge).
    pub fn split_edge(&mut self, from: Block, edge: usize) -> Option<Block> {
        let to = self.successors(from).nth(edge).filter(|&to| self.can_split_edge(from, to))?;
        let middle = self.add_block(from);
        self.insert(Position::End(middle), NewInst::jump(to));
        self.retarget(from, edge, middle);
        self.edge_moved(from, middle, to);
        Some(middle)
    }

    /// Routes all edges from `sources` to `to` through one new block, if there are some and all
    /// [can be split](Self::can_split_edge). Where their values differ, the new block gets phis.
    pub fn split_predecessors(&mut self, to: Block, sources: &[Block]) -> Option<Block> {
        let mut seen = HashSet::new();
        let mut edges = Vec::new();
        for &from in sources.iter().filter(|&&from| seen.insert(from)) {
            let to_target = self.successors(from).enumerate().filter(|&(_, target)| target == to);
            edges.extend(to_target.map(|(edge, _)| (from, edge)));
        }
        if edges.is_empty() || !edges.iter().all(|&(from, _)| self.can_split_edge(from, to)) {
            return None;
        }
        let middle = self.add_block(Block(self.blocks[to.index()].prev));
        self.insert(Position::End(middle), NewInst::jump(to));
        for phi in self.phis(to).collect::<Few<_>>() {
            let mut pairs = Few::<Value>::new();
            for &(from, _) in &edges {
                let position =
                    self.find_incoming(phi, from).expect("a phi has a value for each edge");
                pairs.extend([self.operands(phi)[2 * position], from.into()]);
                self.remove_incoming(phi, position);
            }
            let mut value = pairs[0];
            if pairs.iter().step_by(2).any(|&other| other != value) {
                value = self
                    .insert(Position::End(middle), NewInst::new(Opcode::Phi, self[phi].ty, &pairs))
                    .into();
            }
            self.add_incoming(phi, value, middle);
        }
        for (from, edge) in edges {
            self.retarget(from, edge, middle);
        }
        Some(middle)
    }

    /// Appends `block` to its predecessor and gives that, if the only way into `block` is a plain
    /// jump from another block and its address is not taken. Its phis give way to their one value.
    pub fn merge_into_predecessor(&mut self, module: &Module<'_>, block: Block) -> Option<Block> {
        let &[head] = &self.predecessors(block).take(2).collect::<Few<_>>()[..] else {
            return None;
        };
        let jump = self
            .terminator(head)
            .filter(|&last| self[last].opcode == Opcode::Br && self.operands(last).len() == 1)?;
        if head == block || self.is_address_taken(module, block) {
            return None;
        }
        for phi in self.phis(block).collect::<Few<_>>() {
            self.replace_all_uses(phi.into(), self.operands(phi)[0]);
            self.erase(phi);
        }
        self.erase(jump);
        if let Some(first) = self.first_inst(block) {
            self.move_tail(first, head);
        }
        self.unlink_block(block);
        Some(head)
    }

    /// Removes `block` and its instructions. Whatever branches to it must be removed as well. If its
    /// address is taken, the block stays, with only `unreachable` in it.
    pub fn remove_block(&mut self, module: &Module<'_>, block: Block) {
        assert!(block != self.entry() && !self.is_removed(block));
        self.erase_terminator(block);
        while let Some(last) = self.last_inst(block) {
            self.erase(last);
        }
        if self.is_address_taken(module, block) {
            self.insert(Position::End(block), NewInst::unreachable());
        } else {
            self.unlink_block(block);
        }
    }

    fn unlink_block(&mut self, block: Block) {
        self.begin_edit();
        let BlockData { prev, next, .. } = self.blocks[block.index()];
        self.blocks[block.index()].prev = NONE;
        self.blocks[prev as usize].next = next;
        if let Some(next) = link(next) {
            self.blocks[next as usize].prev = prev;
        }
    }
}
