//! Gives statements their accesses: to arrays, and to the scalars that cross between them.

use memssa_ir::{Block, Inst, Opcode, TypeKind, Value};

use super::Builder;
use crate::effects::Role;
use crate::evolution::Sign;
use crate::{Access, AccessKind, Direction, Element, Expr, Mode, StatementId, UseKind};

impl Builder<'_, '_, '_> {
    pub(super) fn add_accesses(&mut self) {
        let (body, area) = (self.body, self.scop.area);
        let insts: Vec<_> =
            body.blocks_of(area.region).flat_map(|block| body.function.insts(block)).collect();
        let required = &self.candidate.required;
        let runs = |inst| !area.is_error_block(body.block_of(inst));
        for &load in insts.iter().filter(|&&inst| required.contains(&inst) && runs(inst)) {
            self.add_array_accesses(self.block_statements[&body.block_of(load)].0, load);
        }
        for statement in self.scop.order.clone() {
            let own = self
                .scop
                .instructions(statement)
                .filter(|&inst| runs(inst) && !required.contains(&inst));
            for inst in own.filter(|&inst| body.role(inst) != Role::Ignored).collect::<Vec<_>>() {
                if !body.is_phi(inst) {
                    self.add_array_accesses(statement, inst);
                    body.function
                        .operands(inst)
                        .iter()
                        .for_each(|&operand| self.request(statement, operand));
                } else if self.scop.synthesize(inst.into(), body.scope_of(inst)).is_none() {
                    self.add_phi_accesses(statement, inst);
                }
            }
        }
        for inst in insts {
            if self.scop.escapes(inst) {
                self.ensure_value_write(inst);
            }
        }
        if !self.scop.has_one_exit_edge() {
            for phi in body.function.phis(area.region.exit) {
                body.function
                    .incoming(phi)
                    .for_each(|edge| self.send(phi, AccessKind::ExitPhi, edge));
            }
        }
    }

    fn write_direction(&self, statement: StatementId, inst: Inst) -> Direction {
        let must_execute = self.scop[statement]
            .region
            .is_none_or(|region| self.body.dominates(self.body.block_of(inst), region.exit));
        if must_execute { Direction::MustWrite } else { Direction::MayWrite }
    }

    fn add_array_accesses(&mut self, statement: StatementId, inst: Inst) {
        let operands = self.body.function.operands(inst);
        let (written, read, value) = match self.body.role(inst) {
            Role::Load => (None, Some(operands[0]), None),
            Role::Store => (Some(operands[1]), None, Some(operands[0])),
            Role::Fill => (Some(operands[0]), None, None),
            Role::Copy => (Some(operands[0]), Some(operands[1]), None),
            _ => return,
        };
        for (pointer, direction) in
            [(written, self.write_direction(statement, inst)), (read, Direction::Read)]
        {
            // Filling or copying at the null pointer can only be of no bytes.
            let is_real =
                |&pointer: &Value| pointer != Value::NULL || self.body.element_size(inst).is_some();
            if let Some(pointer) = pointer.filter(is_real) {
                let element = Some(self.element(inst, pointer));
                let original_kind = AccessKind::Array;
                self.scop.add_access(Access {
                    statement,
                    direction,
                    original_kind,
                    inst: Some(inst),
                    value,
                    incoming: Vec::new(),
                    element,
                });
            }
        }
    }

    fn element(&self, inst: Inst, pointer: Value) -> Element {
        let evolution = self.scop.area.evolution;
        let address = evolution.at(pointer, self.body.scope_of(inst));
        let base = evolution.as_opaque(evolution.pointer_base(address)).unwrap_or(pointer);
        let unit = self.body.element_size(inst).unwrap_or(1);
        if let Some((subscripts, sizes)) = self
            .declared_shape(inst, pointer, base)
            .or_else(|| self.candidate.shapes.get(&inst).cloned())
        {
            return Element { base, subscripts, sizes, unit };
        }
        let offset = evolution.pointer_offset(address);
        let whole = evolution
            .divide_exactly(offset, evolution.constant(evolution[offset].bits, unit.into()));
        let (subscript, unit) = whole.map_or((offset, 1), |subscript| (subscript, unit));
        Element { base, subscripts: vec![subscript], sizes: Vec::new(), unit }
    }

    /// The subscripts and sizes that a `getelementptr` into nested arrays spells out.
    fn declared_shape(
        &self,
        inst: Inst,
        pointer: Value,
        base: Value,
    ) -> Option<(Vec<Expr>, Vec<Expr>)> {
        let (body, area) = (self.body, self.scop.area);
        let (evolution, types) = (area.evolution, body.module.types());
        let [_, indices @ ..] = body
            .operands_if(pointer, Opcode::GetElementPtr)
            .filter(|operands| operands[0] == base && operands.len() > 2)?
        else {
            return None;
        };
        let mut ty = body.function[pointer.as_inst()?].source_type();
        let bits = evolution.width(body.type_of(base))?;
        let mut subscripts: Vec<_> = indices
            .iter()
            .map(|&index| evolution.resize(evolution.of(index), bits, Sign::Signed))
            .collect();
        let mut sizes = Vec::new();
        for _ in 1..indices.len() {
            let TypeKind::Array { element, len } = *types.kind(ty) else { return None };
            sizes.push(evolution.constant(bits, len.into()));
            ty = element;
        }
        if evolution.as_constant(subscripts[0]) == Some(0) {
            subscripts.remove(0);
            sizes.remove(0);
        }
        let mut loads = Vec::new();
        let is_affine = subscripts
            .iter()
            .all(|&subscript| area.affine(subscript, body.scope_of(inst), &mut loads).is_some());
        let is_known = is_affine && loads.iter().all(|load| self.scop.required.contains(load));
        (is_known && !sizes.is_empty() && types.alloc_size(ty) == body.element_size(inst))
            .then_some((subscripts, sizes))
    }

    /// Makes `value` available in `statement`.
    fn request(&mut self, statement: StatementId, value: Value) {
        let kind = self
            .scop
            .use_of(Some(statement), self.scop[statement].scope, value, Mode::NonVirtual)
            .kind;
        if matches!(kind, UseKind::ReadOnly(_) | UseKind::Inter(_))
            && self.scop.ensure_value_read(statement, value)
            && let (UseKind::Inter(_), Some(inst)) = (kind, value.as_inst())
        {
            self.ensure_value_write(inst);
        }
    }

    fn ensure_value_write(&mut self, inst: Inst) {
        let statement = self
            .scop
            .home(inst)
            .unwrap_or_else(|| self.block_statements[&self.body.block_of(inst)].1);
        if self.scop.write_of(statement, AccessKind::Value, inst.into()).is_none() {
            let direction = self.write_direction(statement, inst);
            self.scop.add_access(Access::scalar(
                statement,
                direction,
                AccessKind::Value,
                inst.into(),
            ));
        }
    }

    fn add_phi_accesses(&mut self, statement: StatementId, phi: Inst) {
        let (body, region) = (self.body, self.scop[statement].region);
        let is_inside = |block| region.is_some_and(|region| body.holds(region, block));
        for (value, from) in body.function.incoming(phi) {
            if !is_inside(from) {
                self.send(phi, AccessKind::Phi, (value, from));
            } else if value.as_inst().is_none_or(|inst| !is_inside(body.block_of(inst))) {
                self.request(statement, value);
            }
        }
        if body.function.incoming(phi).any(|(_, from)| !is_inside(from)) {
            self.scop.add_access(Access::scalar(
                statement,
                Direction::Read,
                AccessKind::Phi,
                phi.into(),
            ));
        }
    }

    /// Has the statement at the start of an edge write what `phi` takes along it.
    fn send(&mut self, phi: Inst, kind: AccessKind, (value, from): (Value, Block)) {
        let Some(&(_, last)) = self.block_statements.get(&from) else { return };
        let definer = value
            .as_inst()
            .filter(|&inst| self.body.block_of(inst) == from)
            .and_then(|inst| self.scop.home(inst));
        let sender = definer.unwrap_or(last);
        self.request(sender, value);
        let write = self.scop.write_of(sender, kind, phi.into());
        let write = write.unwrap_or_else(|| {
            self.scop.add_access(Access::scalar(sender, Direction::MustWrite, kind, phi.into()))
        });
        self.scop.accesses[write.0 as usize].incoming.push((value, from));
    }
}
