//! Edits that reach the host, the updater and the report together.
//!
//! A pass works in rounds. Within one, uses are replaced but nothing is removed, so all that the
//! walker has decoded stays true: a replaced load still gives its value where it stands.
//! [`Rewriter::sweep`] ends the round, and the walker starts afresh once.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hashbrown::{HashMap, HashSet};
use memssa::{Block, CachingWalker, Edit, Inst, MemorySsa, Site, Value};

use crate::editor::{Action, Editor, Motion, Transfer};
use crate::loads;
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

/// The buffers of the passes. Keeping them for the next function saves time where most are small.
#[derive(Default)]
pub struct Buffers {
    replacements: Replacements,
    loads: Option<Box<loads::Buffers>>,
    doomed: Vec<Doomed>,
    removed: Vec<Value>,
    operands: Vec<Value>,
}

pub(crate) struct Rewriter<'a, E> {
    pub host: &'a mut E,
    pub ssa: &'a mut MemorySsa,
    pub report: Report,
    pub replacements: &'a mut Replacements,
    pub loads: &'a mut Option<Box<loads::Buffers>>,
    /// The updater hears of moves only at the next sweep.
    pub defers_moves: bool,
    /// The walker has started afresh since this was last cleared.
    pub has_forgotten: bool,
    doomed: &'a mut Vec<Doomed>,
    /// In a sweep, the values that are gone and those that have lost a user.
    removed: &'a mut Vec<Value>,
    operands: &'a mut Vec<Value>,
    dependents: Vec<(Inst, Block)>,
    /// The new and moved instructions that the updater is yet to hear of.
    added: Vec<Edit>,
}

impl<'a, E: Editor> Rewriter<'a, E> {
    pub fn new(host: &'a mut E, ssa: &'a mut MemorySsa, buffers: &'a mut Buffers) -> Self {
        let Buffers { replacements, loads, doomed, removed, operands } = buffers;
        let (report, has_forgotten, defers_moves, dependents, added) = Default::default();
        Self {
            host,
            ssa,
            report,
            replacements,
            loads,
            defers_moves,
            has_forgotten,
            doomed,
            removed,
            operands,
            dependents,
            added,
        }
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
        if self.host.share_result(self.replacements.current(result)) {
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
        if self.doomed.is_empty() && self.added.is_empty() {
            return false;
        }
        self.forget();
        if !self.added.is_empty() {
            self.ssa.updater(self.host).batch(self.added.drain(..));
        }
        loads::reset(&mut self.replacements.0, 0);
        for (inst, block) in self.dependents.drain(..) {
            self.ssa.updater(self.host).changed(inst, block);
        }
        for position in 0..self.doomed.len() {
            self.remove(self.doomed[position]);
        }
        self.doomed.clear();
        let mut removed = HashSet::new();
        while let Some(value) = self.operands.pop() {
            if self.host.is_unused(value) {
                removed.extend(self.removed.drain(..));
                if !removed.contains(&value)
                    && let Some(doomed) = self.definition(value)
                {
                    self.remove(doomed);
                }
            }
        }
        self.removed.clear();
        true
    }

    fn remove(&mut self, doomed: Doomed) {
        let inst = match doomed {
            Doomed::Inst(inst) => inst,
            Doomed::Merge(merge) => {
                self.removed.push(merge);
                self.operands.extend(self.host.incoming(merge).map(|(_, input)| input));
                self.report.others_removed += 1;
                return self.host.remove_merge(merge);
            }
        };
        let action = self.host.action(inst);
        self.report.count_removal(&action);
        if let Action::Load(Transfer { value, .. }) | Action::Compute { result: value, .. } = action
        {
            self.removed.push(value);
        }
        self.operands.extend(self.host.operands(inst));
        self.host.remove(inst);
        self.ssa.updater(self.host).removed(inst);
    }

    /// Moves `inst` to the end of `block`, unless the host refuses.
    pub fn move_to(&mut self, inst: Inst, block: Block, motion: Motion) -> bool {
        let is_moved = self.host.move_to(inst, block, motion);
        if is_moved && self.defers_moves {
            self.added.push(Edit::Moved(inst, block));
        } else if is_moved {
            self.ssa.updater(self.host).moved(inst, block);
        }
        self.report.moved += usize::from(is_moved);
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
