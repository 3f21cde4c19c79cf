//! Cuts a region into statements.

use hashbrown::{HashMap, HashSet};
use memssa_ir::{Block, Inst, Opcode};

use super::Builder;
use crate::body::leader;
use crate::effects::Role;
use crate::{Granularity, Region, Statement, StatementId};

impl Builder<'_, '_, '_> {
    /// Visits the blocks depth first, and finishes each subregion before its exit.
    pub(super) fn add_statements(&mut self) {
        let (body, whole) = (self.body, self.scop.region());
        let mut seen = HashSet::new();
        let mut stack = vec![(whole.entry, whole)];
        let mut number = 0;
        while let Some((block, around)) = stack.pop() {
            if block == around.exit || !seen.insert((block, around)) {
                continue;
            }
            let is_inner = |&inner: &Region| inner != around && body.holds_region(around, inner);
            if self.candidate.non_affine.contains(&around) {
                self.add_statement(
                    format!("Stmt{number}"),
                    block,
                    Some(around),
                    self.modelled(block),
                );
            } else if let Some(inner) =
                self.candidate.tree.starting_at(block).take_while(is_inner).last()
            {
                stack.extend([(inner.exit, around), (block, inner)]);
                continue;
            } else {
                self.add_block(block, number);
                stack.extend(body.function.successors(block).rev().map(|next| (next, around)));
            }
            number += 1;
        }
    }

    fn modelled(&self, block: Block) -> Vec<Inst> {
        let body = self.body;
        let is_modelled = |&inst: &Inst| {
            !body.function[inst].opcode().is_terminator()
                && body.role(inst) != Role::Ignored
                && self.scop.synthesize(inst.into(), body.loops.of(block)).is_none()
        };
        body.function.insts(block).filter(is_modelled).collect()
    }

    fn add_statement(
        &mut self,
        name: String,
        entry: Block,
        region: Option<Region>,
        listed: Vec<Inst>,
    ) {
        let (body, scop) = (self.body, &mut self.scop);
        let id = StatementId(scop.statements.len() as u32);
        scop.homes.extend(listed.iter().map(|&inst| (inst, id)));
        for block in region
            .into_iter()
            .flat_map(|region| body.members(region))
            .filter(|&block| block != entry)
        {
            scop.homes.extend(body.function.insts(block).map(|inst| (inst, id)));
            self.block_statements.insert(block, (id, id));
        }
        self.block_statements.entry(entry).or_insert((id, id)).1 = id;
        scop.order.push(id);
        scop.statements.push(Statement {
            name,
            entry,
            region,
            scope: body.loops.of(entry),
            listed,
            accesses: Vec::new(),
        });
    }

    fn add_block(&mut self, block: Block, number: usize) {
        let body = self.body;
        let modelled = self.modelled(block);
        if self.candidate.options.granularity == Granularity::Block || modelled.is_empty() {
            return self.add_statement(format!("Stmt{number}"), block, None, modelled);
        }
        let is_main = |&inst: &Inst| match body.function[inst].opcode() {
            Opcode::Call => body.intrinsic(inst).is_none(),
            opcode => opcode == Opcode::Store,
        };
        let classes = self.independent_classes(block, &modelled);
        let main = modelled.iter().copied().find(is_main).unwrap_or(classes[0][0]);
        for (position, class) in classes.into_iter().enumerate() {
            let name = match position {
                _ if class.contains(&main) => format!("Stmt{number}"),
                0..26 => format!("Stmt{number}{}", char::from(b'a' + position as u8)),
                _ => format!("Stmt{number}{position}"),
            };
            self.add_statement(name, block, None, class);
        }
        self.add_statement(format!("Stmt{number}last"), block, None, Vec::new());
    }

    /// The finest partition in which no scalar crosses from one class to another, and no two
    /// ordered instructions change places.
    fn independent_classes(&self, block: Block, modelled: &[Inst]) -> Vec<Vec<Inst>> {
        let (body, function) = (self.body, self.body.function);
        let places: HashMap<Inst, usize> =
            modelled.iter().enumerate().map(|(at, &inst)| (inst, at)).collect();
        let place = |value: memssa_ir::Value| places.get(&value.as_inst()?).copied();
        let mut parents: Vec<_> = (0..modelled.len()).collect();
        let join = |parents: &mut [usize], a, b| parents[leader(parents, a)] = leader(parents, b);
        for (at, &inst) in modelled.iter().enumerate().filter(|&(_, &inst)| !body.is_phi(inst)) {
            function
                .operands(inst)
                .iter()
                .filter_map(|&operand| place(operand))
                .for_each(|other| join(&mut parents, at, other));
        }

        let ordered: Vec<_> =
            (0..modelled.len()).filter(|&at| body.is_ordered(modelled[at])).collect();
        let mut is_open = vec![false; modelled.len()];
        let mut open = Vec::new();
        for &at in &ordered {
            let class = leader(&mut parents, at);
            if !std::mem::replace(&mut is_open[class], true) {
                open.push(class);
            }
            while let Some(between) = open.pop_if(|last| *last != class) {
                join(&mut parents, between, class);
            }
        }

        for (at, &phi) in modelled.iter().enumerate().filter(|&(_, &inst)| body.is_phi(inst)) {
            if let Some(other) = function
                .incoming(phi)
                .find(|&(_, from)| from == block)
                .and_then(|(value, _)| place(value))
            {
                join(&mut parents, at, other);
            }
        }

        let mut members = vec![Vec::new(); modelled.len()];
        for (at, &inst) in modelled.iter().enumerate() {
            members[leader(&mut parents, at)].push(inst);
        }
        let firsts = ordered.into_iter().chain(0..modelled.len());
        firsts
            .map(|at| std::mem::take(&mut members[leader(&mut parents, at)]))
            .filter(|class| !class.is_empty())
            .collect()
    }
}
