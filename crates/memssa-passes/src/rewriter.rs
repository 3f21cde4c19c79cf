//! Edits that reach the host, the updater and the report together.
//!
//! A pass works in rounds. Within one, uses are replaced but nothing is removed, so all that the
//! walker has decoded stays true: a replaced load still gives its value where it stands.
//! [`Rewriter::sweep`] ends the round, and the walker starts afresh once.

use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};
use memssa::{Block, CachingWalker, Edit, Inst, MemorySsa, Site, Value};

use crate::editor::{Action, Editor, Motion, Transfer};
use crate::report::Report;

/// The values that this round has replaced.
#[derive(Default)]
pub(crate) struct Replacements(HashMap<Value, Value>);

impl Replacements {
    /// What stands for `value` now.
    #[inline]
    pub fn current(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value) {
            value = next;
        }
        value
    }
}

/// What is to be removed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Doomed {
    Inst(Inst),
    Merge(Value),
}

pub(crate) struct Rewriter<'a, E> {
    pub host: &'a mut E,
    pub ssa: &'a mut MemorySsa,
    pub report: Report,
    pub replacements: Replacements,
    /// The walker has started afresh since this was last cleared.
    pub has_forgotten: bool,
    doomed: Vec<Doomed>,
    dependents: Vec<(Inst, Block)>,
    /// The loads that the updater is yet to hear of.
    added: Vec<Edit>,
}

impl<'a, E: Editor> Rewriter<'a, E> {
    pub fn new(host: &'a mut E, ssa: &'a mut MemorySsa) -> Self {
        let (report, replacements, doomed, dependents, added) = Default::default();
        Self { host, ssa, report, replacements, has_forgotten: false, doomed, dependents, added }
    }

    #[inline]
    pub fn walker(&mut self) -> CachingWalker<'_, E> {
        self.ssa.walker(self.host)
    }

    /// Makes the walker start afresh, after which edits cost it nothing.
    pub fn forget(&mut self) {
        self.ssa.updater(self.host).addresses_changed();
        self.has_forgotten = true;
    }

    /// Gives the users of `old` the value `new`, and dooms what defines `old`.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.replacements.current(new);
        self.doom_value(old);
        self.dependents.extend(self.host.dependents(old));
        self.host.replace_uses(old, new);
        self.replacements.0.insert(old, new);
    }

    /// To be called before the result of a load or computation gains users.
    pub fn share_result(&mut self, result: Value) {
        if self.host.share_result(result) {
            self.forget();
        }
    }

    /// To be called before `load` takes the part of `loaded` at `offset`.
    pub fn reload(&mut self, loaded: Value, offset: u64, load: Inst) {
        let loaded = self.replacements.current(loaded);
        if let Some(block) = self.host.site(loaded).block()
            && let Some((inst, value)) = self.host.reload(loaded, offset, load)
        {
            self.add_load(inst, block);
            self.replace(loaded, value);
        }
    }

    /// Notes a new load that replaces others. It gets its access at the next sweep.
    pub fn add_load(&mut self, inst: Inst, block: Block) {
        self.added.push(Edit::Inserted(inst, block));
        self.report.loads_added += 1;
    }

    /// Marks an instruction for the next sweep.
    pub fn doom(&mut self, inst: Inst) {
        self.doomed.push(Doomed::Inst(inst));
    }

    /// Marks what defines `value` for the next sweep.
    pub fn doom_value(&mut self, value: Value) {
        self.doomed.extend(self.definition(value));
    }

    fn definition(&self, value: Value) -> Option<Doomed> {
        match self.host.site(value) {
            Site::Inst(inst, _) => Some(Doomed::Inst(inst)),
            Site::Entry(_) => Some(Doomed::Merge(value)),
            Site::Outside => None,
        }
    }

    /// Whether the walker has seen an address in terms of a value that this round has replaced.
    pub fn has_stale_addresses(&mut self) -> bool {
        let walker = self.ssa.walker(self.host);
        self.replacements.0.keys().any(|&value| walker.has_decoded(value))
    }

    /// Folds the branches on constants among `blocks`, and removes what can then no longer run.
    /// Tells whether there were any.
    pub fn prune(&mut self, blocks: &[Block]) -> bool {
        let folded = blocks.iter().copied().filter(|&block| self.host.fold_branch(block));
        let edits: Vec<_> = folded.map(Edit::Edges).collect();
        if edits.is_empty() {
            return false;
        }
        self.report.branches_folded += edits.len();
        self.ssa.updater(self.host).batch(edits);
        let dominators = self.ssa.graph().flow().dominators();
        let dead: Vec<_> = self.host.blocks().filter(|&it| !dominators.is_reachable(it)).collect();
        let mut lost = Report::default();
        for inst in dead.iter().flat_map(|&block| self.host.instructions(block)) {
            lost.count_removal(&self.host.action(inst));
        }
        if !dead.is_empty() && self.host.remove_blocks(&dead) {
            self.ssa.updater(self.host).blocks_removed(dead);
            self.report += lost;
        }
        true
    }

    /// Removes what is doomed, and what only that used. Tells whether there was any.
    pub fn sweep(&mut self) -> bool {
        if self.doomed.is_empty() {
            return false;
        }
        self.forget();
        if !self.added.is_empty() {
            self.ssa.updater(self.host).batch(self.added.drain(..));
        }
        self.replacements.0.clear();
        for (inst, block) in self.dependents.drain(..) {
            self.ssa.updater(self.host).changed(inst, block);
        }
        let (mut removed, mut operands) = (HashSet::new(), Vec::new());
        for doomed in core::mem::take(&mut self.doomed) {
            self.remove(doomed, &mut removed, &mut operands);
        }
        while let Some(value) = operands.pop() {
            if !removed.contains(&value)
                && self.host.is_unused(value)
                && let Some(doomed) = self.definition(value)
            {
                self.remove(doomed, &mut removed, &mut operands);
            }
        }
        true
    }

    fn remove(&mut self, doomed: Doomed, removed: &mut HashSet<Value>, operands: &mut Vec<Value>) {
        let inst = match doomed {
            Doomed::Inst(inst) => inst,
            Doomed::Merge(merge) => {
                removed.insert(merge);
                operands.extend(self.host.incoming(merge).map(|(_, input)| input));
                self.report.others_removed += 1;
                return self.host.remove_merge(merge);
            }
        };
        let action = self.host.action(inst);
        self.report.count_removal(&action);
        if let Action::Load(Transfer { value, .. }) | Action::Compute { result: value, .. } = action
        {
            removed.insert(value);
        }
        operands.extend(self.host.operands(inst));
        self.host.remove(inst);
        self.ssa.updater(self.host).removed(inst);
    }

    /// Moves `inst` to the end of `block`, unless the host refuses.
    pub fn move_to(&mut self, inst: Inst, block: Block, motion: Motion) -> bool {
        let is_moved = self.host.move_to(inst, block, motion);
        if is_moved {
            self.ssa.updater(self.host).moved(inst, block);
            self.report.moved += 1;
        }
        is_moved
    }

    /// Leads the edges from `predecessors` to `block` through a new block, if they are all still
    /// there and the host agrees.
    pub fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let flow = self.ssa.graph().flow().graph();
        let current: HashSet<_> = flow.predecessors(block).iter().copied().collect();
        predecessors.iter().all(|from| current.contains(from)).then_some(())?;
        let middle = self.host.split_edges(predecessors, block)?;
        self.ssa.updater(self.host).rerouted(predecessors.iter().copied(), middle);
        self.report.blocks_added += 1;
        Some(middle)
    }
}
