//! Random edits that leave a function valid, though not with the same meaning.

use std::collections::HashMap;

use memssa::Edit;
use memssa::flow::{Dominators, FlowGraph};
use memssa::testing::Random;
use memssa_ir::{Block, Constant, Function, Inst, Module, NewInst, Opcode, Position, Type, Value};
use memssa_llvm::{block_id, inst_id};

pub struct Editor<'e, 'a> {
    pub module: &'e Module<'a>,
    pub function: &'e mut Function,
    pub random: &'e mut Random,
    /// What has been done so far.
    pub edits: Vec<Edit>,
}

impl Editor<'_, '_> {
    /// Tries one edit of some kind.
    pub fn edit(&mut self) {
        let insts: Vec<_> = self.function.all_insts().collect();
        let inst = self.random.pick(&insts);
        let block = self.function[inst].block();
        let blocks: Vec<_> = self.function.blocks().collect();
        let other = self.random.pick(&blocks);
        let movable: Vec<_> = insts.into_iter().filter(|&inst| self.is_movable(inst)).collect();
        match self.random.below(20) {
            0..10 if !movable.is_empty() => self.edit_inst(&movable),
            10 if !self.leads(inst) => {
                let tail = self.function.split_block(inst);
                self.edits.extend([Edit::Edges(block_id(block)), Edit::Rewritten(block_id(tail))]);
            }
            11 | 12 => self.reroute(block),
            13 => self.merge(block),
            14 | 15 => self.branch(block, other),
            16 if !self.leads(inst) && self.random.one_in(3) => {
                self.function.cut_short(inst);
                self.edits.push(Edit::Rewritten(block_id(block)));
            }
            17 => self.remove_dead_blocks(),
            18 | 19 => self.clone_behind(block),
            _ => {}
        }
    }

    fn is_movable(&self, inst: Inst) -> bool {
        let opcode = self.function[inst].opcode();
        matches!(opcode, Opcode::Load | Opcode::Store | Opcode::Call | Opcode::GetElementPtr)
    }

    /// Whether `inst` must stay at the start of its block.
    fn leads(&self, inst: Inst) -> bool {
        self.function[inst].opcode() == Opcode::Phi || self.function[inst].opcode().is_pad()
    }

    fn edit_inst(&mut self, movable: &[Inst]) {
        let at = self.random.below(movable.len());
        let near = at.saturating_sub(6)..movable.len().min(at + 7);
        let (inst, beside) = (movable[at], self.random.pick(&movable[near]));
        let block = self.function[beside].block();
        let position = self.random.pick(&[
            Position::Before(beside),
            Position::After(beside),
            Position::AfterPhis(block),
            Position::End(block),
        ]);
        let edit = match self.random.below(7) {
            0 | 1 => {
                let copy = self.function.insert_copy(position, inst);
                Edit::Inserted(inst_id(copy), block_id(block))
            }
            2 | 3 => {
                self.function.move_to(inst, position);
                Edit::Moved(inst_id(inst), block_id(block))
            }
            4 | 5 => {
                self.function.erase(inst);
                Edit::Removed(inst_id(inst))
            }
            _ => {
                let addresses = self.function.address(inst).zip(self.function.address(beside));
                let Some((_, address)) = addresses else { return };
                let index = usize::from(self.function[inst].opcode() == Opcode::Store);
                return self.set_operand(inst, index, address);
            }
        };
        self.edits.push(edit);
    }

    fn set_operand(&mut self, inst: Inst, index: usize, value: Value) {
        self.function.set_operand(inst, index, value);
        self.edits.push(Edit::Changed(inst_id(inst), block_id(self.function[inst].block())));
    }

    fn merge(&mut self, block: Block) {
        if let Some(head) = self.function.merge_into_predecessor(self.module, block) {
            self.edits
                .extend([Edit::Rewritten(block_id(head)), Edit::BlockRemoved(block_id(block))]);
        }
    }

    fn reroute(&mut self, to: Block) {
        let mut sources: Vec<_> = self.function.predecessors(to).collect();
        sources.retain(|_| !self.random.one_in(3));
        if let Some(middle) = self.function.split_predecessors(to, &sources) {
            self.edits.extend(sources.into_iter().map(|source| Edit::Edges(block_id(source))));
            self.edits.push(Edit::Rewritten(block_id(middle)));
        }
    }

    /// Keeps one edge of a branch or switch, and may add one to `other`.
    fn branch(&mut self, block: Block, other: Block) {
        let last = self.function.terminator(block).expect("a block has a terminator");
        if !matches!(self.function[last].opcode(), Opcode::Br | Opcode::Switch) {
            return;
        }
        let kept = self.random.pick(&self.function.successors(block).collect::<Vec<_>>());
        let is_open = other != self.function.entry() && self.function.can_split_edge(block, other);
        let new = if is_open && self.random.one_in(2) {
            NewInst::branch(self.module.int(Type::I1, 1), kept, other)
        } else {
            NewInst::jump(kept)
        };
        self.function.set_terminator(self.module, block, new);
        self.edits.push(Edit::Edges(block_id(block)));
    }

    fn dominators(&self) -> Dominators {
        let successors =
            |block| self.function.successors(memssa_llvm::ir_block(block)).map(block_id);
        Dominators::new(&FlowGraph::new(self.function.blocks().map(block_id), successors))
    }

    fn remove_dead_blocks(&mut self) {
        let dominators = self.dominators();
        let mut dead: Vec<_> = self.function.blocks().collect();
        dead.retain(|&block| !dominators.is_reachable(block_id(block)));
        for block in dead {
            self.function.remove_block(self.module, block);
            let is_gone = self.function.is_removed(block);
            self.edits
                .push(if is_gone { Edit::BlockRemoved } else { Edit::Rewritten }(block_id(block)));
        }
    }

    /// Leads an edge of `source` to a copy of a few blocks, and merges the first if it can.
    fn clone_behind(&mut self, source: Block) {
        let Some(first) = self.function.successors(source).next() else { return };
        let mut region = vec![first];
        for _ in 0..self.random.below(6) {
            let block = self.random.pick(&region);
            for next in self.function.successors(block).take(2) {
                if !region.contains(&next) {
                    region.push(next);
                }
            }
        }

        let mut copies = HashMap::<Value, Value>::new();
        let clones: Vec<_> = region.iter().map(|&block| self.function.add_block(block)).collect();
        for (&block, &clone) in region.iter().zip(&clones) {
            copies.insert(block.into(), clone.into());
            for inst in self.function.insts(block).collect::<Vec<_>>() {
                let copy = match self.function[inst].opcode() {
                    Opcode::Store if self.random.one_in(4) => continue,
                    Opcode::Phi => self
                        .function
                        .insert(Position::End(clone), NewInst::phi(self.function[inst].ty())),
                    _ => self.function.insert_copy(Position::End(clone), inst),
                };
                copies.insert(inst.into(), copy.into());
            }
        }
        let copy_of = |value: Value| *copies.get(&value).unwrap_or(&value);
        for &clone in &clones {
            for inst in self.function.insts(clone).collect::<Vec<_>>() {
                for (index, value) in self.function.operands(inst).to_vec().into_iter().enumerate()
                {
                    self.function.set_operand(inst, index, copy_of(value));
                }
            }
        }
        for (&block, &clone) in region.iter().zip(&clones) {
            let phis = self.function.successors(block).flat_map(|next| self.function.phis(next));
            for phi in phis.collect::<Vec<_>>() {
                let (value, _) =
                    self.function.incoming(phi).find(|&(_, from)| from == block).unwrap();
                self.function.add_incoming(
                    copy_of(phi.into()).as_inst().unwrap(),
                    copy_of(value),
                    clone,
                );
            }
        }
        self.function.set_successor(self.module, source, 0, clones[0]);

        self.edits.extend(clones.iter().map(|&clone| Edit::Rewritten(block_id(clone))));
        self.edits.push(Edit::Edges(block_id(source)));
        self.merge(clones[0]);
    }

    /// Replaces by `poison` each operand that its definition no longer dominates.
    pub fn mend(&mut self) {
        let (function, dominators) = (&*self.function, self.dominators());
        let dominates = |above, below| dominators.dominates(block_id(above), block_id(below));
        let mut is_passed = vec![false; function.inst_count()];
        let mut broken = Vec::new();
        for user in function.all_insts() {
            let operands = function.operands(user);
            let is_available = |index: usize, def: Inst| {
                let (home, here) = (function[def].block(), function[user].block());
                let source =
                    operands.get(index + 1).filter(|_| function[user].opcode() == Opcode::Phi);
                let source = source.and_then(|source| source.as_block());
                let block = source.unwrap_or(here);
                if function[def].opcode() == Opcode::Invoke {
                    // Its result exists only beyond its first edge.
                    let normal = function.successors(home).next().unwrap();
                    let is_sole = |from| from == home || dominates(normal, from);
                    let is_beyond =
                        dominates(normal, block) && function.predecessors(normal).all(is_sole);
                    is_beyond || source == Some(home) && here == normal
                } else if home == block {
                    source.is_some() || is_passed[def.index()]
                } else {
                    dominates(home, block) || !dominators.is_reachable(block_id(block))
                }
            };
            for (index, operand) in operands.iter().enumerate() {
                if let Some(def) = operand.as_inst()
                    && (function[def].is_erased() || !is_available(index, def))
                {
                    broken.push((user, index, function[def].ty()));
                }
            }
            is_passed[user.index()] = true;
        }
        for (user, index, ty) in broken {
            self.set_operand(user, index, self.module.make_constant(ty, Constant::Poison, &[]));
        }
    }
}
