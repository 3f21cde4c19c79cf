//! Which loads keep a loop from being vectorised.
//!
//! LLVM can test at run time whether arrays overlap, but only if it knows their bounds before the
//! loop. A reloaded length or pointer hides them. Such a load is blamed if the loop has, apart from
//! it, the plainest shape that LLVM vectorises: straight-line code over consecutive elements.

use hashbrown::{HashMap, HashSet};
use memssa::flow::Cycle;
use memssa::offset_steps;
use memssa_ir::{Flags, Inst, Opcode, TypeKind, Value};
use memssa_llvm::block_id;

use crate::address::Address;
use crate::callees::is_marker;
use crate::finding::Action;
use crate::inquiry::Inquiry;

/// The most casts and additions that are followed from a value to its counter, the phi included.
const MAX_COUNTER_STEPS: usize = 4;

impl Inquiry<'_, '_, '_> {
    pub(crate) fn blocks_vectorisation(&self, cycle: Cycle, inst: Inst) -> bool {
        let find = || {
            let mut shape = Shape { inquiry: self, cycle, blamed: HashSet::new() };
            shape.check().map(|()| shape.blamed).unwrap_or_default()
        };
        self.vector_blockers.borrow_mut().entry(cycle).or_insert_with(find).contains(&inst)
    }
}

/// Each test gives `None` if the loop would not be vectorised anyway.
struct Shape<'i, 'e, 's, 'a> {
    inquiry: &'i Inquiry<'e, 's, 'a>,
    cycle: Cycle,
    /// The loads that the bounds depend on.
    blamed: HashSet<Inst>,
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Shape<'_, '_, '_, '_> {
    fn check(&mut self) -> Option<()> {
        let Self { inquiry, cycle, .. } = *self;
        let (function, loops, cycles) =
            (inquiry.function, &inquiry.loops, inquiry.loops.flow.cycles());
        let hints = loops.info(cycle).hints;
        require(loops.is_innermost(cycle) && !hints.is_vectorised && !hints.has_vector_width)?;
        let is_straight = |block| {
            function.successors(block).filter(|&to| cycles.contains(cycle, block_id(to))).count()
                == 1
        };
        require(loops.blocks(cycle).all(is_straight))?;
        loops.exit_conditions(cycle).try_for_each(|condition| self.exit(condition))?;

        // Accesses of one array at two places may depend on each other from one iteration to the next.
        let (mut arrays, mut written) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for inst in loops.insts(cycle) {
            let kind = inquiry.host.module().types().kind(function[inst].ty());
            require(!matches!(kind, TypeKind::Vector { .. }))?;
            match inquiry.action(inst) {
                Action::Load if inquiry.is_invariant_in(cycle, inst) => {
                    require(inquiry.may_be_invariant(cycle, inst))?
                }
                action @ (Action::Load | Action::Store) => {
                    let array = self.array(inst)?;
                    arrays.entry(array).or_default().push(inst);
                    written.extend((action == Action::Store).then_some(array));
                }
                _ if function[inst].opcode() == Opcode::Phi => {
                    require(self.step(inst.into()).is_some() || self.is_reduction(inst))?
                }
                _ if function[inst].opcode() == Opcode::Br => {}
                _ => require(inquiry.host.is_speculatable(inst) || is_marker(&inquiry.host, inst))?,
            }
        }
        let has_one_address =
            |all: &[Inst]| all.iter().all(|&it| inquiry.is_same_expression(all[0], it));
        require(
            !written.is_empty()
                && written
                    .iter()
                    .all(|array| has_one_address(&arrays.remove(array).unwrap_or_default())),
        )
    }

    /// Blames the loads that `value` comes from, provided that it would be constant without them.
    fn constant(&mut self, value: Value) -> Option<()> {
        let loads = self.inquiry.loops.loads_behind(self.cycle, value)?;
        require(loads.iter().all(|&load| self.inquiry.may_be_invariant(self.cycle, load)))?;
        self.blamed.extend(loads);
        Some(())
    }

    /// An exit must compare a counter with a bound.
    fn exit(&mut self, condition: Value) -> Option<()> {
        if self.constant(condition).is_some() {
            return Some(());
        }
        let function = self.inquiry.function;
        let test = condition.as_inst().filter(|&it| function[it].opcode() == Opcode::ICmp)?;
        let &[left, right] = function.operands(test) else { return None };
        let bound = self.step(left).map(|_| right).or(self.step(right).map(|_| left))?;
        self.constant(bound)
    }

    /// The pointer to the array whose consecutive elements `access` touches.
    fn array(&mut self, access: Inst) -> Option<Value> {
        let (host, address) = (&self.inquiry.host, self.inquiry.address(access)?);
        require(self.inquiry.inherent(access).is_none())?;
        let (mut base, mut stride) = (address.base, 0_i64);
        for (_, offset) in offset_steps(host, host.id(address.base)) {
            for term in &offset.terms {
                let index = host.ir_value(term.index);
                let step = self.step(index).or_else(|| self.constant(index).map(|()| 0))?;
                stride = stride.checked_add(step.checked_mul(term.scale)?)?;
            }
            base = host.ir_value(offset.base);
        }
        let step = self.step(base).or_else(|| self.constant(base).map(|()| 0))?;
        require(Some(stride.checked_add(step)?.unsigned_abs()) == address.size)?;
        Some(self.inquiry.leader(base))
    }

    /// How much `value` grows in each iteration, if it is a counter plus something invariant.
    fn step(&self, value: Value) -> Option<i64> {
        let (function, module) = (self.inquiry.function, self.inquiry.host.module());
        let inside = |value: Value| {
            value.as_inst().filter(|&it| self.inquiry.loops.contains(self.cycle, it))
        };
        let source = |&inst: &Inst| match (function[inst].opcode(), function.operands(inst)) {
            (Opcode::SExt | Opcode::ZExt | Opcode::Trunc, &[from]) => inside(from),
            (Opcode::Add | Opcode::GetElementPtr, &[left, right]) => {
                inside(left).xor(inside(right))
            }
            _ => None,
        };
        let phi = std::iter::successors(inside(value), source)
            .take(MAX_COUNTER_STEPS)
            .find(|&it| function[it].opcode() == Opcode::Phi)?;
        let next = function.incoming(phi).find_map(|(value, _)| inside(value))?;
        match (function[next].opcode(), function.operands(next)) {
            (Opcode::Add, &[from, by]) if from == phi.into() => module.as_int(by),
            (Opcode::GetElementPtr, _) => {
                let next = Address::at(&self.inquiry.host, next.into());
                (next.base == phi.into()).then_some(next.offset)
            }
            _ => None,
        }
    }

    /// Whether `phi` is a reduction: its only use in the loop is one associative operation.
    fn is_reduction(&self, phi: Inst) -> bool {
        let function = self.inquiry.function;
        let mut users = function.uses(phi.into()).map(|it| it.user);
        let Some(next) = users.next().filter(|_| users.next().is_none()) else { return false };
        let is_associative = match function[next].opcode() {
            Opcode::Add | Opcode::And | Opcode::Mul | Opcode::Or | Opcode::Xor => true,
            Opcode::FAdd | Opcode::FMul => function[next].flags().contains(Flags::REASSOC),
            _ => false,
        };
        let mut inside = function
            .uses(next.into())
            .filter(|it| self.inquiry.loops.contains(self.cycle, it.user));
        is_associative && inside.next().is_some_and(|it| it.user == phi) && inside.next().is_none()
    }
}
