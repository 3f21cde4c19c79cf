//! Whether one region is valid: its shape, loops, branches and instructions.

use hashbrown::{HashMap, HashSet};
use memssa_ir::{Block, Inst, Opcode, Predicate, Value};

use super::addresses::Address;
use super::{Area, Reason, Rejection};
use crate::Options;
use crate::body::{Body, only};
use crate::effects::Role;
use crate::evolution::{Evolution, Expr};
use crate::loops::Loop;
use crate::regions::{Region, RegionTree};

pub(super) const MAX_BLOCKS: usize = 4096;
const MAX_LOOP_DEPTH: u32 = 32;
/// A condition of more parts than this is not taken as affine.
const MAX_CONDITIONS: usize = 64;
/// Loops that take no more back edges than this are not worth optimising.
const MAX_TINY_BACKEDGE_COUNT: i128 = 8;

pub(crate) type Checked = Result<(), Rejection>;

/// A region under examination, and what has been learnt about it.
pub(crate) struct Candidate<'a, 't> {
    pub area: Area<'a, 't>,
    pub(super) evolution: &'a Evolution<'a, 't>,
    pub(super) body: &'a Body<'a, 't>,
    pub tree: &'a RegionTree,
    pub options: Options,
    /// The subregions whose control flow is not affine.
    pub non_affine: Vec<Region>,
    /// The loads that must be invariant.
    pub required: Vec<Inst>,
    /// The same as a set.
    pub is_required: HashSet<Inst>,
    pub(super) addresses: Vec<Address>,
    /// How many times the region has grown.
    pub(super) growth: usize,
    /// The subscripts and dimension sizes of the accesses that were delinearised.
    pub shapes: HashMap<Inst, (Vec<Expr>, Vec<Expr>)>,
}

impl<'a, 't> Candidate<'a, 't> {
    pub(super) fn new(
        evolution: &'a Evolution<'a, 't>,
        tree: &'a RegionTree,
        options: Options,
        region: Region,
    ) -> Self {
        Self {
            area: Area::new(evolution, region),
            evolution,
            body: &evolution.body,
            tree,
            options,
            non_affine: Vec::new(),
            required: Vec::new(),
            is_required: HashSet::new(),
            addresses: Vec::new(),
            growth: 0,
            shapes: HashMap::new(),
        }
    }

    pub(crate) fn check_shape(&self) -> Checked {
        let (body, region) = (self.body, self.area.region);
        Reason::TooLarge.unless(body.block_count(region) <= MAX_BLOCKS, None)?;
        Reason::UnreachableExit.unless(!body.ends_with(region.exit, Opcode::Unreachable), None)?;
        let is_indirect =
            |from| body.ends_with(from, Opcode::IndirectBr) || body.ends_with(from, Opcode::CallBr);
        Reason::IndirectEntry.unless(!body.predecessors(region.entry).any(is_indirect), None)?;
        Reason::FunctionEntry.unless(region.entry != body.function.entry(), None)?;
        let is_irreducible =
            |block| block != region.entry && body.loops.is_irreducible_entry(block);
        Reason::Irreducible.unless(!body.members(region).any(is_irreducible), None)
    }

    pub(super) fn check_contents(&mut self) -> Checked {
        let (body, region) = (self.body, self.area.region);
        Reason::TooLarge.unless(body.block_count(region) <= MAX_BLOCKS, None)?;
        // Calls reject most regions, and take no scalar evolution to find.
        let must_run =
            |block| self.area.always_runs(block) || body.loops.headed_by(block).is_some();
        if let Some(call) = body
            .members(region)
            .filter(|&block| must_run(block))
            .find_map(|block| body.opaque_call(block))
        {
            return Err(Reason::Call.at(call));
        }
        for of in body.members(region).filter_map(|block| body.loops.headed_by(block)) {
            self.check_loop(of)?;
        }
        for block in body.blocks_of(region) {
            self.check_terminator(block, false)?;
            if !self.area.is_error_block(block) {
                let insts = body.function.insts(block);
                insts
                    .filter(|&inst| !body.function[inst].opcode().is_terminator())
                    .try_for_each(|inst| self.check_inst(inst))?;
            }
        }
        self.check_aliases()?;
        self.delinearize()
    }

    fn check_loop(&mut self, of: Loop) -> Checked {
        let data = &self.body.loops[of];
        let at = self.body.function.terminator(data.latches[0]);
        if !self.area.holds_loop(of) {
            return Reason::PartialLoop
                .unless(!data.latches.iter().any(|&latch| self.area.holds(latch)), at);
        }
        Reason::TooLarge.unless(data.height <= MAX_LOOP_DEPTH, None)?;
        Reason::EndlessLoop.unless(!data.exits.is_empty(), at)?;
        Reason::SeveralExits.unless(only(data.exits.iter().map(|&(_, to)| to)).is_some(), at)?;
        let mut controls =
            data.exits.iter().map(|&(from, _)| from).chain(data.latches.iter().copied());
        controls.try_for_each(|block| self.check_terminator(block, true))
    }

    fn check_terminator(&mut self, block: Block, controls_loop: bool) -> Checked {
        let body = self.body;
        let at = body.function.terminator(block);
        let is_switch = body.ends_with(block, Opcode::Switch);
        Reason::Terminator.unless(is_switch || body.ends_with(block, Opcode::Br), at)?;
        let Some(condition) = body.condition(block) else { return Ok(()) };
        Reason::UndefinedCondition.unless(!body.module.is_undefined(condition), at)?;
        let scope = body.loops.of(block);
        let reason = if controls_loop { Reason::LoopBound } else { Reason::Condition };
        if is_switch {
            let is_latch = scope.is_some_and(|of| body.loops[of].latches.contains(&block));
            Reason::LoopBound.unless(!controls_loop || !is_latch, at)?;
            let expr = self.evolution.at(condition, scope);
            Reason::PointerComparison.unless(!self.mixes_pointers(&[expr], scope), at)?;
            return self
                .require_affine(expr, scope, reason)
                .or_else(|reason| self.add_non_affine_region(block, reason));
        }
        let mut conditions = smallvec::SmallVec::<[Value; 4]>::from_elem(condition, 1);
        for count in 0.. {
            let Some(condition) = conditions.pop() else { break };
            if let Some((_, sides)) = body.as_and_or(condition).filter(|_| count < MAX_CONDITIONS) {
                conditions.extend(sides.into_iter().rev());
                continue;
            }
            match self.check_condition(condition, scope, reason) {
                Err(reason @ (Reason::Condition | Reason::NeedsHoisting)) if !controls_loop => {
                    self.add_non_affine_region(block, reason)?
                }
                checked => checked.map_err(|reason| reason.at(at))?,
            }
        }
        Ok(())
    }

    fn check_condition(
        &mut self,
        condition: Value,
        scope: Option<Loop>,
        reason: Reason,
    ) -> Result<(), Reason> {
        let body = self.body;
        if body.int(self.area.value_without_errors(condition).unwrap_or(condition)).is_some() {
            return Ok(());
        }
        if let Some(load) =
            self.area.inst(condition).filter(|&inst| body.function[inst].opcode() == Opcode::Load)
            && reason != Reason::LoopBound
        {
            self.require(load);
            return Ok(());
        }
        let (predicate, left, right) = body.comparison(condition).ok_or(reason)?;
        if body.module.is_undefined(left) || body.module.is_undefined(right) {
            return Err(Reason::UndefinedCondition);
        }
        let sides = [left, right].map(|side| self.area.compared(side, scope));
        let mixes_pointers = match predicate {
            Predicate::Eq | Predicate::Ne => {
                sides.iter().all(|&side| self.mixes_pointers(&[side], scope))
            }
            _ => self.mixes_pointers(&sides, scope),
        };
        if mixes_pointers {
            return Err(Reason::PointerComparison);
        }
        sides.into_iter().try_for_each(|side| self.require_affine(side, scope, reason))
    }

    /// Makes the smallest region around `block` one statement.
    fn add_non_affine_region(&mut self, block: Block, reason: Reason) -> Checked {
        let body = self.body;
        let rejection = reason.at(body.function.terminator(block));
        let region = self.tree.around(block).next().ok_or(rejection)?;
        if !self.non_affine.contains(&region) {
            if body.has_loop(region) {
                return Err(rejection);
            }
            self.non_affine.push(region);
        }
        Ok(())
    }

    fn check_inst(&mut self, inst: Inst) -> Checked {
        let (body, function) = (self.body, self.body.function);
        let operands = function.operands(inst);
        for source in operands.iter().filter_map(|operand| operand.as_inst()) {
            let only_feeds_branches = || {
                function[source].opcode() == Opcode::Phi
                    && function
                        .uses(source.into())
                        .all(|used| function[used.user].opcode().is_terminator())
            };
            Reason::ErrorValue.unless(
                !self.area.is_error_block(body.block_of(source)) || only_feeds_branches(),
                inst,
            )?;
        }
        match body.role(inst) {
            Role::Pure | Role::Ignored => {
                Reason::Alloca.unless(function[inst].opcode() != Opcode::Alloca, inst)
            }
            Role::OpaqueCall => Err(Reason::Call.at(inst)),
            Role::Unsupported => Err(Reason::Instruction.at(inst)),
            Role::Load => self.check_address(inst, operands[0]),
            Role::Store => self.check_address(inst, operands[1]),
            role @ (Role::Fill | Role::Copy) => {
                if role == Role::Copy {
                    self.check_address(inst, operands[1])?;
                }
                self.check_address(inst, operands[0])?;
                let scope = body.scope_of(inst);
                self.require_affine(self.evolution.at(operands[2], scope), scope, Reason::Subscript)
                    .map_err(|reason| reason.at(inst))
            }
        }
    }

    /// As in Polly, a region that has grown twice skips this test. The builder has a weaker one.
    pub(super) fn is_profitable(&self) -> bool {
        if self.growth >= 2 {
            return true;
        }
        let (body, region) = (self.body, self.area.region);
        let has = |role| self.addresses.iter().any(|address| body.role(address.inst) == role);
        let own_loop = |block| body.loops.headed_by(block).filter(|&of| self.area.holds_loop(of));
        let is_long = |&of: &Loop| {
            let count = self
                .evolution
                .backedge_count(of)
                .exact
                .and_then(|count| self.evolution.as_constant(count));
            count.is_none_or(|count| !(0..=MAX_TINY_BACKEDGE_COUNT).contains(&count))
        };
        let can_be_split = |of| {
            let stores = |&block: &Block| {
                body.function.insts(block).any(|inst| body.role(inst) == Role::Store)
            };
            body.members(region).filter(|&block| body.loops.holds(of, block)).filter(stores).count()
                > 1
        };
        has(Role::Load)
            && has(Role::Store)
            && match body.members(region).filter_map(own_loop).filter(is_long).count() {
                0 => false,
                1 => body.blocks_of(region).find_map(own_loop).is_some_and(can_be_split),
                _ => true,
            }
    }
}
