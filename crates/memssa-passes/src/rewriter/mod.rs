//! Edits that reach the host, the updater and the report together.
//!
//! A replaced instruction stays in place until the next [`Rewriter::sweep`], and still gives its
//! value there. All that the walker has decoded therefore stays true, and a pass can alternate
//! queries and edits without the walker starting afresh each time.

mod slots;

use alloc::vec::Vec;
use core::iter::once;

use hashbrown::HashSet;
use memssa::{
    Action, Block, CachingWalker, Detail, Edit, Graph, Inst, MemorySsa, Model, Site, Transfer,
    Value,
};

use crate::capabilities::Capabilities;
use crate::editor::{Content, Editor, Effort, Execution, NewAccess, Position, Reason, Weakened};
use crate::function::Function;
use crate::report::Report;

/// What is to be removed.
#[derive(Clone, Copy)]
enum Dead {
    Inst(Inst),
    Phi(Value),
}

#[derive(Default)]
pub(crate) struct Buffers {
    dead: Vec<Dead>,
    /// In a sweep, the values that are gone and those that have lost a user.
    removed: Vec<Value>,
    operands: Vec<Value>,
    /// The edits that have not been reported to the updater yet.
    deferred: Vec<Edit>,
}

/// Edits a function and keeps its Memory SSA true. All passes are written with it.
///
/// It checks that the host agrees to each edit, and has it drop the flags that the edit breaks.
/// That the program means the same afterwards is for the pass to prove.
#[must_use = "replaced instructions are removed only by `sweep` or `finish`"]
pub struct Rewriter<'a, E> {
    host: &'a mut E,
    ssa: &'a mut MemorySsa,
    capabilities: Capabilities<E>,
    pub(crate) effort: Effort,
    pub(crate) report: Report,
    pub(crate) buffers: Buffers,
    /// Moves are reported to the updater only at the next sweep.
    pub(crate) defers_moves: bool,
    /// The walker has started afresh since this was last cleared.
    pub(crate) has_forgotten: bool,
    /// The host has made or changed instructions that the model knows nothing of.
    is_model_outdated: bool,
    /// The host has had edits that the updater knows nothing of.
    needs_rebuild: bool,
    /// The values that have been replaced since the last sweep.
    pub(crate) replaced: Vec<Value>,
}

impl<'a, E: Editor> Rewriter<'a, E> {
    /// A rewriter for `host`. `ssa` must have been built from it, with its phis in the default
    /// [`Placement`](memssa::Placement).
    pub fn new(host: &'a mut E, ssa: &'a mut MemorySsa) -> Self {
        ssa.set_detail(Detail::Full);
        // What earlier queries have decoded must not decide what a pass finds.
        ssa.updater(host).values_changed();
        // Edits go by the description, which must be current even if no query comes first.
        ssa.walker(host);
        let (report, buffers, replaced) = Default::default();
        Self {
            host,
            ssa,
            capabilities: E::CAPABILITIES,
            effort: E::EFFORT,
            report,
            buffers,
            defers_moves: false,
            has_forgotten: false,
            is_model_outdated: false,
            needs_rebuild: false,
            replaced,
        }
    }

    /// Uses these capabilities in place of the host's own list.
    pub fn with_capabilities(self, capabilities: Capabilities<E>) -> Self {
        Self { capabilities, ..self }
    }

    /// Lets passes try this hard, in place of the host's own choice.
    pub fn with_effort(self, effort: Effort) -> Self {
        Self { effort, ..self }
    }

    /// The function.
    pub fn host(&self) -> &E {
        self.host
    }

    /// Its defs, uses and phis.
    #[inline]
    pub fn graph(&self) -> &Graph {
        self.ssa.graph()
    }

    /// What each instruction is.
    pub fn model(&mut self) -> &Model {
        self.walker().graph().model()
    }

    /// The walker, for clobbers and alias questions.
    #[inline]
    pub fn walker(&mut self) -> CachingWalker<'_, E> {
        self.ssa.walker(self.host)
    }

    /// The function as it was last described, which is enough between the edits of one plan.
    #[inline]
    pub(crate) fn function(&self) -> Function<'_, E> {
        let Self { host, capabilities, effort, .. } = self;
        Function { host, graph: self.ssa.graph(), capabilities, effort: *effort }
    }

    /// The function as it is, and its walker.
    #[inline]
    pub(crate) fn analyse(&mut self) -> (Function<'_, E>, CachingWalker<'_, E>) {
        let Self { host, ssa, capabilities, effort, .. } = self;
        let walker = ssa.walker(*host);
        (Function { host, graph: walker.graph(), capabilities, effort: *effort }, walker)
    }

    /// What stands for `value`, which may have been replaced since the last sweep.
    #[inline]
    pub fn current(&self, value: Value) -> Value {
        self.graph().model().current(value)
    }

    /// Gives the users of `old` the equal value `new`, which must dominate them. What defines `old`
    /// goes at the next sweep. If `new` is the result of a load or computation that those users did
    /// not rely on so far, first [`weaken`](Self::weaken) that for [`Reason::GainsUsers`].
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.current(new);
        debug_assert_ne!(old, new, "a value is replaced by itself");
        debug_assert_eq!(self.current(old), old, "a value is replaced twice");
        self.mark_value_dead(old);
        self.host.replace_uses(old, new);
        self.ssa.updater(self.host).replaced(old, new);
        self.replaced.push(old);
    }

    /// Removes a store, or any other instruction whose result is not used.
    pub fn remove(&mut self, inst: Inst) {
        self.remove_from_host(inst);
        self.ssa.updater(self.host).removed(inst);
    }

    fn remove_from_host(&mut self, inst: Inst) {
        let model = self.ssa.graph().model();
        let action = model.action(inst);
        self.report.count_removal(&action);
        // Only such a host can tell whether an operand has become unused.
        if self.capabilities.has_folding() {
            if let Action::Load(Transfer { value, .. }) | Action::Compute { result: value, .. } =
                action
            {
                self.buffers.removed.push(value);
            }
            self.buffers.operands.extend(model.operands(inst));
        }
        self.host.remove(inst);
    }

    /// Has the host drop what will not hold of `inst` after an edit, and tells whether it could.
    pub fn weaken(&mut self, inst: Inst, reason: Reason) -> bool {
        let weakened = self.host.weaken(inst, reason);
        if weakened == Weakened::Values {
            self.forget();
        }
        // A move describes the instruction again.
        self.is_model_outdated |=
            weakened != Weakened::Refused && !matches!(reason, Reason::Moves(_));
        weakened != Weakened::Refused
    }

    /// Moves `inst` up or down, and tells whether it did. It does not if the host refuses, or if an
    /// operand has a definition that does not dominate the new place. The new place must
    /// dominate all users of its result.
    pub fn move_to(&mut self, inst: Inst, position: Position, execution: Execution) -> bool {
        let block = self.block_at(position);
        let has_operands =
            self.function().operands(inst).all(|it| self.is_available_at(it, position, inst));
        if !(has_operands
            && self.capabilities.has_motion()
            && self.weaken(inst, Reason::Moves(execution)))
        {
            return false;
        }
        let is_moved =
            self.capabilities.motion(self.host).is_some_and(|it| it.move_to(inst, position));
        match is_moved {
            true if self.defers_moves => self.buffers.deferred.push(Edit::Moved(inst, block)),
            true => _ = self.ssa.updater(self.host).moved(inst, block),
            false => self.is_model_outdated = true,
        }
        self.report.moved += usize::from(is_moved);
        is_moved
    }

    /// Adds a load or store that is modelled on others, as [`Motion::insert_access`](crate::Motion::insert_access)
    /// says, unless the host refuses.
    pub fn insert_access(
        &mut self,
        like: &[Inst],
        new: NewAccess,
        position: Position,
    ) -> Option<Inst> {
        let block = self.block_at(position);
        let inst = self.capabilities.motion(self.host)?.insert_access(like, new, position)?;
        self.ssa.updater(self.host).inserted(inst, block);
        match new.stored {
            Some(_) => self.report.stores_added += 1,
            None => self.report.loads_added += 1,
        }
        Some(inst)
    }

    /// Makes a load or store go through `pointer`, which must be as well aligned as its own, unless
    /// the host refuses. Gives the instruction that takes its place.
    pub fn set_address(&mut self, access: Inst, pointer: Value) -> Option<Inst> {
        let (old, stored) = match self.model().action(access) {
            Action::Load(load) => (load.value, None),
            Action::Store(store) => (store.value, Some(store.value)),
            _ => return None,
        };
        let position = Position::Before(access);
        self.is_available_at(pointer, position, access).then_some(())?;
        // The type tag and the like spoke of the old bytes, so the new access gets none.
        let new = NewAccess { stored, pointer: Some(pointer), execution: Execution::Speculative };
        let inst = self.insert_access(&[access], new, position)?;
        match self.model().action(inst) {
            Action::Load(load) => self.replace(old, load.value),
            _ => self.remove(access),
        }
        Some(inst)
    }

    /// Leads the edges from `predecessors` to `block` through a new block, if they are all still
    /// there and the host agrees.
    pub fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block> {
        let flow = self.graph().flow().graph();
        let current: HashSet<_> = flow.predecessors(block).iter().copied().collect();
        predecessors.iter().all(|from| current.contains(from)).then_some(())?;
        let middle = self.capabilities.flow_edits(self.host)?.split_edges(predecessors, block)?;
        self.ssa.updater(self.host).rerouted(predecessors.iter().copied(), middle);
        self.report.blocks_added += 1;
        Some(middle)
    }

    /// Removes what has been replaced, and what only removed instructions used. Tells whether
    /// anything had been replaced. The walker then starts afresh, so sweep once after many edits.
    pub fn sweep(&mut self) -> bool {
        let has_work = !self.buffers.dead.is_empty() || !self.buffers.deferred.is_empty();
        if has_work | core::mem::take(&mut self.is_model_outdated) {
            self.forget();
            self.ssa.updater(self.host).addresses_changed();
        }
        self.replaced.clear();
        for position in 0..self.buffers.dead.len() {
            self.remove_dead(self.buffers.dead[position]);
        }
        self.buffers.dead.clear();
        let mut removed = HashSet::new();
        while let Some(value) = self.buffers.operands.pop() {
            if self.capabilities.is_unused(self.host, value) {
                removed.extend(self.buffers.removed.drain(..));
                let dead = (!removed.contains(&value)).then(|| self.definition(value)).flatten();
                if let Some(dead) = dead.filter(|&dead| self.is_removable(dead)) {
                    self.remove_dead(dead);
                }
            }
        }
        self.buffers.removed.clear();
        // One by one, each removal of a store could repair the phis of all the loops after it.
        self.report_deferred();
        has_work
    }

    /// Sweeps, and tells what has been done.
    pub fn finish(mut self) -> Report {
        self.sweep();
        self.report
    }

    fn block_at(&self, position: Position) -> Block {
        match position {
            Position::Start(block) | Position::End(block) => block,
            Position::Before(inst) => {
                self.graph().model().block_of(inst).expect("the position is in the function")
            }
        }
    }

    /// Whether the block that defines `value` dominates `block`.
    pub(crate) fn is_available(&self, value: Value, block: Block) -> bool {
        let dominators = self.graph().flow().dominators();
        self.host.site(value).block().is_none_or(|above| dominators.dominates(above, block))
    }

    /// Whether the definition of `value` dominates `position`. `near` may be a user of it.
    fn is_available_at(&self, value: Value, position: Position, near: Inst) -> bool {
        let (function, block) = (self.function(), self.block_at(position));
        match (self.host.site(value), position) {
            (Site::Inst(inst, own), _) if own == block => match position {
                Position::Start(_) => false,
                Position::Before(next) => {
                    let user = function.operands(near).any(|it| it == value).then_some(near);
                    self.precedes(inst, next, block, user)
                }
                Position::End(_) => {
                    function.last_instruction(block) != Some(inst) || function.ends_plainly(block)
                }
            },
            _ => self.is_available(value, block),
        }
    }

    /// Whether `first` comes before `second` in `block`. It searches down from both at once, so it
    /// is quick if `second` is near `first`, near the end of the block, or near a `user` of `first`.
    fn precedes(&self, first: Inst, second: Inst, block: Block, user: Option<Inst>) -> bool {
        let mut after_first = self.host.instructions_after(first, block).peekable();
        // The host may not list `first`, so the instruction after it stands for it too.
        let successor = after_first.peek().copied();
        let mut from_second = once(second).chain(self.host.instructions_after(second, block));
        let verdict = after_first.find_map(|inst| match from_second.next() {
            _ if inst == second => Some(true),
            below if below == Some(first) || below == successor => Some(false),
            below => (below.is_none() || below == user).then_some(true),
        });
        verdict == Some(true)
    }

    fn definition(&self, value: Value) -> Option<Dead> {
        match self.host.site(value) {
            Site::Inst(inst, _) => Some(Dead::Inst(inst)),
            Site::Entry(_) => self.capabilities.has_phis().then_some(Dead::Phi(value)),
            Site::Outside => None,
        }
    }

    fn is_removable(&self, dead: Dead) -> bool {
        let function = self.function();
        match dead {
            Dead::Inst(inst) => {
                matches!(function.action(inst), Action::Load(_) | Action::Compute { .. })
                    && function.continues(inst)
            }
            Dead::Phi(phi) => function.phi_inputs(function.host, phi).is_some(),
        }
    }

    fn remove_dead(&mut self, dead: Dead) {
        match dead {
            Dead::Inst(inst) => {
                self.remove_from_host(inst);
                self.buffers.deferred.push(Edit::Removed(inst));
            }
            Dead::Phi(phi) => {
                self.buffers.removed.push(phi);
                self.buffers.operands.extend(self.host.incoming(phi).map(|(_, input)| input));
                self.report.others_removed += 1;
                self.capabilities.phis(self.host).into_iter().for_each(|it| it.remove_phi(phi));
            }
        }
    }
}

/// The edits that only the passes of this crate make.
impl<E: Editor> Rewriter<'_, E> {
    /// Makes the walker start afresh, after which edits cost it nothing.
    pub(crate) fn forget(&mut self) {
        self.ssa.updater(self.host).values_changed();
        self.report_deferred();
        self.has_forgotten = true;
    }

    fn report_deferred(&mut self) {
        if !self.buffers.deferred.is_empty() {
            self.ssa.updater(self.host).batch(self.buffers.deferred.drain(..));
        }
    }

    /// Asks about what defines `value`, if that is arithmetic which the host has not listed.
    pub(crate) fn describe_definition(&mut self, value: Value) {
        if let Site::Inst(inst, block) = self.host.site(value)
            && self.graph().model().block_of(inst).is_none()
        {
            self.ssa.updater(self.host).describe_unlisted(inst, block);
        }
    }

    /// Marks an instruction for the next sweep.
    pub(crate) fn mark_dead(&mut self, inst: Inst) {
        self.buffers.dead.push(Dead::Inst(inst));
    }

    /// Marks what defines `value` for the next sweep.
    pub(crate) fn mark_value_dead(&mut self, value: Value) {
        self.buffers.dead.extend(self.definition(value));
    }

    /// Prepares the load or computation that gives `result` for new users, if the host agrees.
    pub(crate) fn drop_poison_flags(&mut self, result: Value) -> bool {
        match self.host.site(self.current(result)) {
            Site::Inst(inst, _) => self.weaken(inst, Reason::GainsUsers),
            _ => true,
        }
    }

    pub(crate) fn simplify(&mut self, inst: Inst) -> Option<Value> {
        self.capabilities.folding(self.host)?.simplify(inst)
    }

    pub(crate) fn trim(&mut self, inst: Inst, skip: u64, length: u64) {
        if self.capabilities.folding(self.host).is_some_and(|it| it.trim(inst, skip, length)) {
            self.is_model_outdated = true;
            self.report.trimmed += 1;
        }
    }

    pub(crate) fn widen(&mut self, store: Inst, length: u64) -> Option<Inst> {
        let block = self.block_at(Position::Before(store));
        let wider = self.capabilities.folding(self.host)?.widen(store, length)?;
        self.buffers.deferred.push(Edit::Inserted(wider, block));
        self.report.stores_added += 1;
        Some(wider)
    }

    /// The result of `load`, which makes `transfer`, from a `content` that can supply it.
    pub(crate) fn convert(
        &mut self,
        content: Content,
        (load, transfer): (Inst, &Transfer),
        position: Position,
    ) -> Value {
        let content = crate::content::current(self.graph().model(), content);
        crate::content::whole(content, transfer).unwrap_or_else(|| {
            let conversion = self.capabilities.conversion(self.host);
            conversion
                .expect("the host has offered the conversion")
                .convert(content, load, position)
        })
    }

    /// Lets the host keep the bytes of `loaded` apart, before another load takes some of them.
    pub(crate) fn split_load(&mut self, loaded: Value) {
        let loaded = self.current(loaded);
        if let Some(block) = self.host.site(loaded).block()
            && let Some(conversion) = self.capabilities.conversion(self.host)
            && let Some((inst, value)) = conversion.split_load(loaded)
        {
            self.buffers.deferred.push(Edit::Inserted(inst, block));
            self.report.loads_added += 1;
            self.replace(loaded, value);
        }
    }

    pub(crate) fn add_phis(&mut self, like: Value, blocks: &[Block]) -> Option<Vec<Value>> {
        let phis = self.capabilities.phis(self.host)?.add_phis(like, blocks)?;
        assert_eq!(phis.len(), blocks.len(), "`add_phis` must give one phi for each block");
        self.report.merges_added += phis.len();
        self.is_model_outdated = true;
        Some(phis)
    }

    pub(crate) fn set_inputs(&mut self, phi: Value, inputs: &[(Block, Value)]) {
        self.capabilities.phis(self.host).into_iter().for_each(|it| it.set_inputs(phi, inputs));
    }

    /// Folds the branches on constants among `blocks`, and removes what can then no longer run.
    /// Tells whether there were any.
    pub(crate) fn fold_branches(&mut self, blocks: &[Block]) -> bool {
        let Some(flow_edits) = self.capabilities.flow_edits(self.host) else { return false };
        let folded = blocks.iter().copied().filter(|&block| flow_edits.fold_branch(block));
        let edits: Vec<_> = folded.map(Edit::Edges).collect();
        if edits.is_empty() {
            return false;
        }
        self.report.branches_folded += edits.len();
        self.ssa.updater(self.host).batch(edits);
        let (function, mut lost) = (self.function(), Report::default());
        let is_dead = |&block: &Block| !function.flow().dominators().is_reachable(block);
        let dead: Vec<_> = function.host.blocks().filter(is_dead).collect();
        for inst in dead.iter().flat_map(|&block| function.instructions(block)) {
            lost.count_removal(&function.action(inst));
        }
        let flow_edits = self.capabilities.flow_edits(self.host).filter(|_| !dead.is_empty());
        if flow_edits.is_some_and(|it| it.remove_blocks(&dead)) {
            self.ssa.updater(self.host).blocks_removed(dead);
            self.report += lost;
        }
        true
    }
}
