//! Whether a region's addresses are affine, its loads invariant and its arrays separable.

use memssa_ir::{Inst, Opcode, Value};

use super::Reason;
use super::check::{Candidate, Checked};
use crate::effects::Role;
use crate::evolution::{Expr, ExprKind};
use crate::loops::Loop;

/// Where an instruction reads or writes.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub inst: Inst,
    base: Value,
    offset: Expr,
    /// Why the offset is not affine as it stands.
    obstacle: Option<Reason>,
}

impl Candidate<'_, '_> {
    pub(super) fn require(&mut self, load: Inst) {
        if self.is_required.insert(load) {
            self.required.push(load);
        }
    }

    /// Succeeds if `expr` is affine, and then requires the loads that it depends on.
    pub(super) fn require_affine(
        &mut self,
        expr: Expr,
        scope: Option<Loop>,
        otherwise: Reason,
    ) -> Result<(), Reason> {
        let mut loads = Vec::new();
        self.area.affine(expr, scope, &mut loads).ok_or(otherwise)?;
        let is_invariant = |&load: &Inst| {
            let block = self.body.block_of(load);
            let is_conditional = || {
                self.non_affine.iter().any(|&non_affine| {
                    non_affine.entry != block && self.body.holds(non_affine, block)
                })
            };
            self.is_required.contains(&load)
                || self.may_hoist(load, &self.required)
                    && (!is_conditional() || self.body.host.is_speculatable(load))
        };
        if !loads.is_empty() && !self.options.hoist_loads {
            return Err(if loads.iter().all(|&load| self.has_fixed_address(load)) {
                Reason::NeedsHoisting
            } else {
                otherwise
            });
        }
        if !loads.iter().all(is_invariant) {
            return Err(otherwise);
        }
        loads.into_iter().for_each(|load| self.require(load));
        Ok(())
    }

    fn is_fixed(&self, value: Value, scope: Option<Loop>) -> bool {
        self.area
            .loops_around(scope)
            .last()
            .is_none_or(|of| self.evolution.is_invariant(self.evolution.at(value, scope), of))
    }

    fn has_fixed_address(&self, load: Inst) -> bool {
        self.is_fixed(self.body.function.operands(load)[0], self.body.scope_of(load))
    }

    /// Whether the address of `load` is fixed, and nothing plainly writes to it.
    fn may_hoist(&self, load: Inst, invariant: &[Inst]) -> bool {
        let (body, function) = (self.body, self.body.function);
        let pointer = function.operands(load)[0];
        let scope = body.scope_of(load);
        let is_fixed_index = |&index: &Value| match self.area.loops_around(scope).next() {
            Some(_) => self.is_fixed(index, scope),
            None => self.evolution.is_known_on_entry(self.evolution.at(index, scope)),
        };
        if let Some([base, indices @ ..]) = body.operands_if(pointer, Opcode::GetElementPtr)
            && base.as_inst().is_some_and(|base| invariant.contains(&base))
            && indices.iter().all(is_fixed_index)
        {
            return true;
        }
        let overwrites = |&writer: &Inst| {
            let block = body.block_of(writer);
            self.area.holds(block)
                && (body.dominates(block, body.block_of(load)) || self.area.always_runs(block))
        };
        self.has_fixed_address(load) && !body.writers_through(pointer).iter().any(overwrites)
    }

    /// Whether `exprs` mention pointers into different objects that may overlap.
    pub(super) fn mixes_pointers(&self, exprs: &[Expr], scope: Option<Loop>) -> bool {
        let evolution = self.evolution;
        let mut bases = smallvec::SmallVec::<[Value; 4]>::new();
        let mut is_second = |part: Expr| {
            let ExprKind::Opaque(base) = evolution[part].kind else { return false };
            if !evolution[part].is_pointer || bases.contains(&base) {
                return false;
            }
            let overlaps = bases.iter().any(|&other| self.body.may_alias(other, base));
            bases.push(base);
            overlaps
        };
        exprs
            .iter()
            .any(|&expr| evolution.any_part(evolution.at_scope(expr, scope), &mut is_second))
    }

    pub(super) fn check_address(&mut self, inst: Inst, pointer: Value) -> Checked {
        let (body, evolution) = (self.body, self.evolution);
        let scope = body.scope_of(inst);
        let address = evolution.at(pointer, scope);
        let is_sound = |&base: &Value| {
            !body.module.is_undefined(base) && body.operands_if(base, Opcode::IntToPtr).is_none()
        };
        let base = evolution
            .as_opaque(evolution.pointer_base(address))
            .filter(is_sound)
            .ok_or(Reason::BasePointer.at(inst))?;
        if let Some(source) = self.area.inst(base) {
            Reason::BasePointer.unless(body.function[source].opcode() == Opcode::Load, inst)?;
            self.require(source);
        }
        let offset = evolution.pointer_offset(address);
        let obstacle = self.require_affine(offset, scope, Reason::Subscript).err();
        if let (Some(reason), Role::Fill | Role::Copy) = (obstacle, body.role(inst)) {
            return Err(reason.at(inst));
        }
        self.addresses.push(Address { inst, base, offset, obstacle });
        Ok(())
    }

    /// Arrays that may overlap are checked before the region runs, so their bases must be known there.
    pub(super) fn check_aliases(&mut self) -> Checked {
        let mut loaded = self.addresses.iter().filter_map(|address| self.area.inst(address.base));
        if loaded.all(|load| self.may_hoist(load, &[])) {
            return Ok(());
        }
        let accesses: Vec<_> =
            self.addresses.iter().map(|address| (address.base, address.inst)).collect();
        for group in self.body.alias_groups(&accesses) {
            let mut loads: Vec<_> =
                group.iter().filter_map(|&at| self.area.inst(accesses[at].0)).collect();
            let mut invariant = Vec::new();
            loads.sort_unstable();
            loads.dedup();
            while let Some(at) = loads.iter().position(|&load| self.may_hoist(load, &invariant)) {
                invariant.push(loads.remove(at));
            }
            Reason::Alias.unless(loads.is_empty(), loads.first().copied())?;
        }
        Ok(())
    }

    /// Gives each array whose offsets are not affine dimensions in which its subscripts are.
    pub(super) fn delinearize(&mut self) -> Checked {
        for at in 0..self.addresses.len() {
            let Address { inst, base, obstacle: Some(reason), .. } = self.addresses[at] else {
                continue;
            };
            if !self.shapes.contains_key(&inst) {
                self.delinearize_array(base, self.body.scope_of(inst), reason)
                    .map_err(|reason| reason.at(inst))?;
            }
        }
        Ok(())
    }

    fn delinearize_array(
        &mut self,
        base: Value,
        scope: Option<Loop>,
        otherwise: Reason,
    ) -> Result<(), Reason> {
        let addresses: Vec<_> =
            self.addresses.iter().copied().filter(|address| address.base == base).collect();
        let offsets: Vec<_> = addresses.iter().map(|address| address.offset).collect();
        let element_size =
            addresses.iter().map(|address| self.body.element_size(address.inst).unwrap_or(8)).min();
        let sizes = self.area.dimension_sizes(&offsets).ok_or(otherwise)?;
        for &size in &sizes {
            self.require_affine(size, scope, otherwise)?;
            if !self.area.can_synthesize(size, scope, &self.required) {
                return Err(otherwise);
            }
        }
        for Address { inst, offset, .. } in addresses {
            let subscripts = self
                .evolution
                .subscripts(offset, &sizes, element_size.unwrap_or(1))
                .ok_or(otherwise)?;
            for &subscript in &subscripts {
                self.require_affine(subscript, self.body.scope_of(inst), otherwise)?;
            }
            self.shapes.insert(inst, (subscripts, sizes.clone()));
        }
        Ok(())
    }
}
