//! Whether a description agrees with itself, and with what the host says now.
//!
//! Only code that can run is checked, since dominance means nothing elsewhere. A host may leave
//! instructions out, so a value whose instruction is not listed is placed by its block alone.

use hashbrown::{HashMap, HashSet};

use super::describe;
use super::values::{Question, parts, questions};
use crate::entity::Run;
use crate::graph::{VerifyError, require};
use crate::handles::{Block, Inst, Value};
use crate::model::facts::Usage;
use crate::model::{
    Action, Detail, Fact, Host, Model, Object, Origin, Pointer, Record, RecordData, Shape, Site,
    Size, offset_steps,
};

type Verdict = Result<(), VerifyError>;

pub(crate) fn verify_description(host: &impl Host, stored: &Model) -> Verdict {
    let mut listed = HashSet::new();
    for inst in host.blocks().flat_map(|block| host.instructions(block)) {
        require(listed.insert(inst), VerifyError::Repeated(inst))?;
    }
    verify_is_current(host, stored)?;
    let model = &describe(host, Detail::Full);
    let mut verifier = Verifier { host, model, inputs: HashSet::new(), operands: operands(model) };
    for (value, question) in questions(host, model) {
        verifier.value(value, question)?;
    }
    let mut sizes = HashMap::new();
    for record in model.reachable_records() {
        verifier.instruction(record)?;
        let inst = model[record].inst;
        if let Action::Load(transfer) | Action::Store(transfer) = model.action(inst)
            && let Size::Exactly(size) = transfer.location.size
        {
            let first = *sizes.entry(transfer.format).or_insert((inst, size));
            require(first.1 == size, VerifyError::Format(first.0, inst))?;
        }
    }
    Ok(())
}

/// Each listed operand with its block, unless some list is missing and so everything escapes.
fn operands(model: &Model) -> Option<HashSet<(Value, Block)>> {
    let mut operands = HashSet::new();
    for record in model.reachable_records() {
        model[record].is_complete.then_some(())?;
        operands.extend(model.operands(model[record].inst).map(|it| (it, model.block(record))));
    }
    Some(operands)
}

/// Compares the stored description with a fresh one.
pub(crate) fn verify_is_current(host: &impl Host, stored: &Model) -> Verdict {
    /// `None` for an instruction that the analysis takes no notice of.
    fn said(model: &Model, inst: Inst) -> Option<(RecordData, &[Fact])> {
        let data = Some(&model[model.record(inst)?]).filter(|data| data.block.is_some())?;
        let is_blank = data.facts.is_empty() && data.is_complete && data.role.is_none();
        let matters = !is_blank || data.affects_others || model.detail == Detail::Full;
        matters.then(|| (RecordData { facts: Run::default(), ..*data }, model.facts(data)))
    }
    // The library knows that these lag behind, and makes up for it.
    if stored.is_stale || stored.has_replacements() {
        return Ok(());
    }
    let fresh = &describe(host, stored.detail);
    let mut all =
        [fresh, stored].into_iter().flat_map(|it| it.records().map(|record| it[record].inst));
    all.try_for_each(|inst| {
        require(said(stored, inst) == said(fresh, inst), VerifyError::Outdated(inst))
    })
}

struct Verifier<'a, H> {
    host: &'a H,
    /// Fresh and in full detail, so each listed instruction has a record, in layout order.
    model: &'a Model,
    /// For each phi whose inputs count: itself, each input, and each input with its predecessor.
    inputs: HashSet<(Value, Option<Value>, Option<Block>)>,
    operands: Option<HashSet<(Value, Block)>>,
}

impl<H: Host> Verifier<'_, H> {
    fn site(&self, value: Value) -> Site {
        if value.is_immediate() { Site::Outside } else { self.host.site(value) }
    }

    /// Whether `value` is defined at `site`, or on every path to it.
    fn is_available(&self, value: Value, site: Site) -> bool {
        let (model, defined) = (self.model, self.site(value));
        match (defined, site) {
            (Site::Outside, _) => true,
            (Site::Inst(first, upper), Site::Inst(second, lower)) if upper == lower => model
                .record(first)
                .zip(model.record(second))
                .is_none_or(|(first, second)| first <= second),
            (Site::Inst(_, upper), Site::Entry(lower)) if upper == lower => false,
            _ => site.block().is_some_and(|block| self.reaches_end(value, block)),
        }
    }

    fn reaches_end(&self, value: Value, block: Block) -> bool {
        let dominators = &self.model.flow.dominators;
        !dominators.is_reachable(block)
            || self.site(value).block().is_none_or(|it| dominators.dominates(it, block))
    }

    fn value(&mut self, value: Value, question: Question) -> Verdict {
        let (host, flow, site) = (self.host, &self.model.flow, self.site(value));
        require(
            site.block().is_none_or(|block| flow.graph.contains(block)),
            VerifyError::Site(value),
        )?;
        let is_width = |bits| require((1..=64).contains(&bits), VerifyError::Width(value));
        match (question, site) {
            (Question::Site, Site::Inst(inst, block)) => {
                require(
                    self.model.block_of(inst).is_none_or(|it| it == block),
                    VerifyError::Site(value),
                )?;
            }
            (Question::Incoming, Site::Entry(block)) => {
                let predecessors: HashSet<_> = flow.graph.predecessors(block).iter().collect();
                let is_whole = self.model.phi_inputs(host, value).is_some();
                for (from, input) in host.incoming(value) {
                    let can_run = flow.graph.contains(from) && flow.dominators.is_reachable(from);
                    let fits =
                        !can_run || predecessors.contains(&from) && self.reaches_end(input, from);
                    require(fits, VerifyError::Input(value, from))?;
                    let keys = [(None, None), (Some(input), None), (Some(input), Some(from))];
                    self.inputs
                        .extend(keys.iter().filter(|_| is_whole).map(|it| (value, it.0, it.1)));
                }
            }
            (Question::Pointer, _) => match host.pointer(value) {
                Pointer::Phi if self.model.phi_inputs(host, value).is_some() => {}
                Pointer::Phi if !matches!(site, Site::Entry(_)) => {
                    return Err(VerifyError::Site(value));
                }
                Pointer::Phi | Pointer::Opaque => self.opaque_inputs(value, site)?,
                Pointer::Offset(offset) => is_width(offset.bits)?,
                _ => {}
            },
            (Question::Integer, _) => is_width(host.integer(value).1)?,
            _ => {}
        }
        let can_run = site.block().is_none_or(|block| flow.dominators.is_reachable(block));
        parts(host, value, question).into_iter().try_for_each(|(part, _)| {
            require(
                !can_run || part != value && self.is_available(part, site),
                VerifyError::Part(value, part),
            )
        })
    }

    /// The function's own objects escape into an opaque phi, so they must be listed as operands.
    fn opaque_inputs(&self, phi: Value, site: Site) -> Verdict {
        let (Site::Entry(block), Some(operands)) = (site, &self.operands) else { return Ok(()) };
        let (host, flow) = (self.host, &self.model.flow);
        let is_own = |input| {
            let start = offset_steps(host, input).last().map_or(input, |(_, step)| step.base);
            matches!(
                host.pointer(start),
                Pointer::Object(Object { origin: Origin::Stack | Origin::Heap, .. })
            )
        };
        host.incoming(phi).try_for_each(|(from, input)| {
            let can_run = flow.graph.contains(from) && flow.dominators.is_reachable(from);
            let is_listed = [from, block].iter().any(|&it| operands.contains(&(input, it)));
            require(
                !can_run || is_listed || input.is_immediate() || !is_own(input),
                VerifyError::NotPassed(phi, input),
            )
        })
    }

    fn instruction(&self, record: Record) -> Verdict {
        let (data, block) = (&self.model[record], self.model.block(record));
        let (inst, here) = (data.inst, Site::Inst(data.inst, block));
        let uses = |value| {
            require(
                self.site(value) != here && self.is_available(value, here),
                VerifyError::Operand(inst, value),
            )
        };
        // A computation without operands may count as a constant.
        let is_constant = data.role.is_none() && self.model.operands(inst).next().is_none();
        let defines = |value| {
            let site = self.site(value);
            require(
                site == here || is_constant && site == Site::Outside,
                VerifyError::Result(inst, value),
            )
        };
        match data.shape {
            Shape::Load | Shape::Compute => data.value.map_or(Ok(()), defines)?,
            _ => data.value.map_or(Ok(()), uses)?,
        }
        self.model.facts(data).iter().try_for_each(|fact| match *fact {
            Fact::Operand(input, Usage::Input(phi)) => {
                let Site::Entry(target) = self.site(phi) else {
                    return Err(VerifyError::Site(phi));
                };
                // Either the branch or the phi itself may pass the input.
                let from = Some(block).filter(|&block| block != target);
                let is_listed = self.inputs.contains(&(phi, Some(input), from));
                // The inputs from blocks that never run may be left out.
                let (flow, is_opaque) =
                    (&self.model.flow, !self.inputs.contains(&(phi, None, None)));
                let mut sources = flow.graph.predecessors(target).iter().filter(|_| from.is_none());
                let fits =
                    is_listed || is_opaque || sources.any(|&it| !flow.dominators.is_reachable(it));
                require(fits, VerifyError::Passes(inst, phi))
            }
            // An effect may name an object that is no operand, such as a slot that it frees.
            Fact::Access(_, at)
                if data.shape == Shape::Other
                    && matches!(self.host.pointer(at.pointer), Pointer::Object(_)) =>
            {
                Ok(())
            }
            Fact::Access(_, at) if data.shape == Shape::Other && self.site(at.pointer) == here => {
                Ok(())
            }
            Fact::Access(_, at) | Fact::Argument { at, .. } => uses(at.pointer),
            // A phi may list its inputs as plain operands.
            Fact::Operand(value, Usage::Listed)
                if data.shape == Shape::Other && data.role.is_none() =>
            {
                let mut predecessors = self.model.flow.graph.predecessors(block).iter();
                uses(value).or_else(|error| {
                    require(predecessors.any(|&from| self.reaches_end(value, from)), error)
                })
            }
            Fact::Operand(value, _) | Fact::Length(value) => uses(value),
            Fact::Call { result: Some(result), .. } => defines(result),
            _ => Ok(()),
        })
    }
}
