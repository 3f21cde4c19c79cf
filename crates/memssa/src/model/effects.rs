//! The one description that a host gives of each instruction.
//!
//! A host must name the memory that an instruction touches. All else that it leaves unsaid is
//! taken at its worst: the instruction may trap, it lets every pointer escape, and no pass touches
//! it. Facts that only make sense together are arguments of one method, so that half of them
//! cannot be given.

use alloc::vec::Vec;

use super::actions::{Action, Control, Format, Operation, Shape};
use super::calls::{Argument, Call, Callee};
use super::facts::{Fact, Usage};
use super::{Host, Location, Mode, Spaces, Target};
use crate::handles::{Class, Inst, Tag, Value};

/// Whether an instruction makes a new state of memory or only looks at one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It reads only.
    Use,
    /// It writes, or orders other accesses.
    Def,
}

/// What other code may do with a pointer after an instruction has used it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Capture {
    /// Nothing. It is at most compared or accessed, or it is no pointer.
    None,
    /// Read through it.
    Read,
    /// Read and write through it.
    #[default]
    All,
}

/// A host's own name for the alias scopes of an instruction. Only
/// [`Host::scopes_are_disjoint`] reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeInfo(pub u64);

/// How much of a description will be read. A host may ignore this and always say all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// What the analysis needs: memory, and the operands that let a pointer escape.
    #[default]
    Memory,
    /// What the passes need as well: computations, all operands, and [`Control`].
    Full,
}

/// Everything that one instruction does.
///
/// Most instructions take one call: [`load`](Self::load), [`store`](Self::store),
/// [`compute`](Self::compute), [`call`](Self::call), [`returns`](Self::returns), or
/// [`operands`](Self::operands) for any other. Each lists all the operands. The fields then say
/// what is special.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    /// Whether control goes on from it. By default it may trap or unwind.
    pub control: Control,
    /// How far the stored value of a [`store`](Self::store), and the operands given to
    /// [`compute`](Self::compute), [`operands`](Self::operands) and [`passes`](Self::passes), escape.
    pub capture: Capture,
    /// The alias class of all that it reads and writes. Without one it may touch any class.
    pub class: Option<Class>,
    /// The type of what it reads or writes. A tag separates a read from an earlier write in the
    /// same function and nothing else, because a store may change the type of memory.
    pub tag: Option<Tag>,
    /// Its alias scopes.
    pub scopes: Option<ScopeInfo>,
    /// The spaces in which it lets other threads' writes be seen. It counts as writing all of
    /// them that is shared. A call that may write shared memory may acquire, and need not say so.
    pub acquires: Option<Spaces>,
    /// The spaces in which it publishes earlier writes. It counts as reading all of them that is
    /// shared, now or later. A call that may read shared memory may release, and need not say so.
    pub releases: Option<Spaces>,
    /// It is a fence, and so its own clobber.
    pub fence: bool,
    /// It is a call that can return a second time, and so writes all that may be written after it.
    pub returns_twice: bool,
    /// It ends its block by trapping or unwinding. Otherwise a block without successors returns.
    pub never_returns: bool,
    /// It reads a value that never changes, so nothing clobbers it.
    pub invariant: bool,
    /// All accesses that name the same pointer here read or write the same value.
    pub invariant_group: Option<Value>,
    /// It is a computation that gives the same bits whenever it has the same operands.
    pub deterministic: bool,
    /// It is a load or store that traps only if its bytes cannot be read or written, and that changes
    /// only when something writes to these spaces. One load can then serve several branches, and a
    /// store that may trap can be dead.
    pub may_be_freed_by: Option<Spaces>,
    /// No pass may move, merge or remove it, whatever method describes it.
    pub pinned: bool,
    /// It gets this access even if its effects call for less.
    pub least_role: Option<Role>,
    /// Inserting, moving or removing it can change how others are described, as a store does in a
    /// host that looks through loads. Such an edit implies
    /// [`addresses_changed`](crate::Updater::addresses_changed).
    pub affects_others: bool,
    /// It ends a block with a back edge, and `licm` must take nothing out of that loop.
    pub disables_licm: bool,
    /// A runtime may finish the function in other code from here on, so it gets no summary.
    pub deoptimizes: bool,
    /// It runs no function of the module but its callee and those that are exposed. Otherwise all
    /// count as exposed if it touches shared memory and is no [direct](Callee::Direct) call.
    pub calls_only_exposed: bool,
    /// It touches shared memory, and names no function that does so.
    pub(super) is_anonymous: bool,
    pub(super) detail: Detail,
    /// The model's pool, of which this instruction has the part from `start` on.
    pub(super) facts: Vec<Fact>,
    pub(super) start: usize,
    /// All modes among the facts.
    pub(super) mode: Mode,
    pub(super) shape: Shape,
    /// What is loaded, stored, filled in or computed.
    pub(super) value: Option<Value>,
    /// All its operands have been given.
    pub(super) is_complete: bool,
}

impl Effects {
    /// The description of `inst` in full detail.
    #[must_use]
    pub fn of(host: &impl Host, inst: Inst) -> Self {
        let mut effects = Self { detail: Detail::Full, ..Self::default() };
        host.effects(inst, &mut effects);
        effects
    }

    /// What the instruction is to a pass, if it has been described in full detail.
    #[must_use]
    pub fn action(mut self) -> Action {
        self.finish();
        self.shape.action(self.value, &self.facts[self.start..], |value| value)
    }

    /// How much will be read. Leaving out the rest saves time and changes no answer's soundness.
    #[inline]
    #[must_use]
    pub fn detail(&self) -> Detail {
        self.detail
    }

    /// The access that the instruction gets.
    #[inline]
    #[must_use]
    pub fn role(&self) -> Option<Role> {
        let orders = self.acquires.is_some() | self.releases.is_some() | self.fence;
        if self.mode.writes() | orders | self.returns_twice {
            Some(Role::Def)
        } else {
            self.least_role.or(self.mode.reads().then_some(Role::Use))
        }
    }

    /// It is a load, neither volatile nor atomic, whose only operand is the pointer of `from`.
    #[inline]
    pub fn load(&mut self, result: Value, from: Location, format: Format) {
        self.read(from);
        self.transfer(Shape::Load, result, format);
    }

    /// It is a store, neither volatile nor atomic, whose only operands are `value` and the pointer
    /// of `to`.
    #[inline]
    pub fn store(&mut self, value: Value, to: Location, format: Format) {
        self.write(to);
        self.transfer(Shape::Store, value, format);
    }

    /// It sets each byte of `to` to `byte`, as `memset` does. `length` is its operand for the
    /// number of bytes, if it has one.
    pub fn fill(&mut self, to: Location, byte: Value, length: Option<Value>) {
        self.write(to);
        self.push_detail(length.map(Fact::Length));
        self.is(Shape::Fill, Some(byte));
    }

    /// It copies bytes, as `memcpy` and `memmove` do. `length` is as for [`fill`](Self::fill).
    pub fn copy(&mut self, to: Location, from: Location, length: Option<Value>) {
        self.write(to);
        self.read(from);
        self.push_detail(length.map(Fact::Length));
        self.is(Shape::Copy, None);
    }

    /// It leaves nothing worth reading in the object that starts at the pointer of `object`, as
    /// `free` and lifetime markers do. That counts as a write. It must hold even if the instruction
    /// traps or unwinds, so describe one that can fail first with [`write`](Self::write).
    pub fn discard(&mut self, object: Location) {
        self.write(object);
        self.is(Shape::Discard, Some(object.pointer));
    }

    /// It writes nothing, and its only result rests on `operands` and on any memory that it reads.
    /// It must not matter which threads run it together.
    ///
    /// An operand escapes unless [`Host::pointer`] describes `result` in terms of it.
    #[inline]
    pub fn compute(
        &mut self,
        result: Value,
        operation: Operation,
        operands: impl IntoIterator<Item = Value>,
    ) {
        self.push_detail(Some(Fact::Operation(operation.into())));
        self.operands(operands);
        self.is(Shape::Compute, Some(result));
    }

    /// It is a call with these arguments, in the order of the callee's parameters.
    #[inline]
    pub fn call(&mut self, call: Call, arguments: impl IntoIterator<Item = Argument>) {
        let mut pointers = 0;
        for (position, argument) in (0..).zip(arguments) {
            let Some(reach) = argument.reach else {
                self.operand(argument.value, Capture::None);
                continue;
            };
            pointers |= 1 << u32::min(position, 63);
            let (at, capture) = (reach.location(argument.value).into(), reach.capture);
            self.mode = self.mode | reach.mode;
            self.facts.push(Fact::Argument { at, position, mode: reach.mode, capture });
        }
        self.shared(call.reads, call.writes);
        self.is_anonymous = !matches!(call.callee, Callee::Direct(_));
        self.facts.push(call.fact(pointers));
        self.is_complete = true;
    }

    /// It returns these values to the caller.
    #[inline]
    pub fn returns(&mut self, values: impl IntoIterator<Item = Value>) {
        self.facts.push(Fact::Returns);
        self.facts.extend(values.into_iter().map(|value| Fact::Operand(value, Usage::Returned)));
        self.is_complete = true;
    }

    /// These are all its operands, apart from the addresses of its effects and those that other
    /// methods are given. Without this or one of the methods above, every pointer escapes.
    #[inline]
    pub fn operands(&mut self, operands: impl IntoIterator<Item = Value>) {
        self.facts.extend(operands.into_iter().map(|value| Fact::Operand(value, Usage::Listed)));
        self.is_complete = true;
    }

    /// Adds an operand that escapes only as far as `capture` says.
    #[inline]
    pub fn operand(&mut self, value: Value, capture: Capture) {
        if capture != Capture::None || self.detail == Detail::Full {
            self.facts.push(Fact::Operand(value, Usage::Captured(capture)));
        }
    }

    /// Adds an operand that it hands to a phi or block parameter. `input` escapes unless
    /// [`Host::pointer`] and [`Host::incoming`] describe `phi`.
    #[inline]
    pub fn passes(&mut self, input: Value, phi: Value) {
        self.facts.push(Fact::Operand(input, Usage::Input(phi)));
    }

    /// Takes back that its operands have been listed, so that every pointer of the function escapes.
    pub fn leaks_everything(&mut self) {
        self.is_complete = false;
    }

    /// Adds an effect on memory.
    #[inline]
    pub fn add(&mut self, mode: Mode, target: impl Into<Target>) {
        self.mode = self.mode | mode;
        self.facts.push(match target.into() {
            Target::Location(location) => Fact::Access(mode, location.into()),
            Target::Shared(spaces) => {
                self.is_anonymous |= spaces != Spaces::VOLATILE;
                Fact::Shared(mode, spaces)
            }
            Target::All(spaces) => Fact::All(mode, spaces),
        });
    }

    /// Adds reads and writes of what other functions and threads can reach in these spaces.
    #[inline]
    pub fn shared(&mut self, reads: Spaces, writes: Spaces) {
        let parts = [(Mode::READ, reads - writes), (Mode::WRITE, writes - reads)];
        for (mode, spaces) in parts.into_iter().chain([(Mode::BOTH, reads & writes)]) {
            if spaces != Spaces::NONE {
                self.add(mode, Target::Shared(spaces));
            }
        }
    }

    /// Adds a read.
    #[inline]
    pub fn read(&mut self, target: impl Into<Target>) {
        self.add(Mode::READ, target);
    }

    /// Adds a write.
    #[inline]
    pub fn write(&mut self, target: impl Into<Target>) {
        self.add(Mode::WRITE, target);
    }

    /// Keeps the instruction in order with the other volatile ones.
    pub fn volatile(&mut self) {
        self.add(Mode::BOTH, Target::Shared(Spaces::VOLATILE));
    }

    /// Takes back the writes that have been added so far, for a host that wraps another and knows
    /// better. The instruction keeps its role.
    pub fn only_reads(&mut self) {
        self.least_role = self.role();
        self.facts[self.start..].iter_mut().for_each(Fact::drop_write);
        self.mode = self.mode & Mode::READ;
        self.drop_shape();
    }

    #[inline]
    fn transfer(&mut self, shape: Shape, value: Value, format: Format) {
        self.push_detail(Some(Fact::Format(format.into())));
        self.is(shape, Some(value));
    }

    #[inline]
    fn is(&mut self, shape: Shape, value: Option<Value>) {
        debug_assert!(self.shape == Shape::Other, "an instruction is described twice");
        (self.shape, self.value, self.is_complete) = (shape, value, true);
    }

    #[inline]
    fn push_detail(&mut self, fact: Option<Fact>) {
        if let (Some(fact), Detail::Full) = (fact, self.detail) {
            self.facts.push(fact);
        }
    }

    /// Starts the description of another instruction, after the facts of the last.
    #[inline(always)]
    pub(super) fn restart(&mut self) {
        let (start, facts) = (self.facts.len(), core::mem::take(&mut self.facts));
        *self = Self { facts, start, detail: self.detail, ..Self::default() };
    }

    /// Turns the rarely used fields into facts.
    #[inline]
    pub(super) fn finish(&mut self) {
        let flags = self.fence | self.returns_twice | self.never_returns | self.invariant;
        let options = self.class.is_some() | self.invariant_group.is_some();
        let orders = self.acquires.is_some() | self.releases.is_some();
        if flags | options | orders | self.disables_licm | self.deoptimizes | self.calls_any() {
            self.push_rare_facts();
        }
        // A lone fact is the one that the shape brought.
        if self.shape != Shape::Other
            && (self.facts.len() > self.start + 1) | self.least_role.is_some() | self.pinned
        {
            self.check_shape();
        }
        // These are common, and fit every shape.
        if let Some(scopes) = self.scopes {
            self.facts.push(Fact::Scopes(scopes.into()));
        }
        self.push_detail(self.may_be_freed_by.map(Fact::MayBeFreedBy));
    }

    #[inline]
    fn calls_any(&self) -> bool {
        self.is_anonymous & !self.calls_only_exposed
    }

    /// An instruction that does more than its shape would tell a pass has none.
    #[inline(never)]
    fn check_shape(&mut self) {
        if self.pinned || !self.shape.fits(self.role(), &self.facts[self.start..]) {
            self.drop_shape();
        }
    }

    fn drop_shape(&mut self) {
        let operand = self.value.filter(|_| matches!(self.shape, Shape::Store | Shape::Fill));
        self.facts.extend(operand.map(|value| Fact::Operand(value, Usage::Listed)));
        (self.shape, self.value) = (Shape::Other, None);
    }

    #[inline(never)]
    fn push_rare_facts(&mut self) {
        let facts = [
            self.acquires.map(Fact::Acquires),
            self.releases.map(Fact::Releases),
            self.class.map(Fact::Class),
            self.invariant_group.map(Fact::InvariantGroup),
            self.fence.then_some(Fact::Fence),
            self.returns_twice.then_some(Fact::ReturnsTwice),
            self.never_returns.then_some(Fact::NeverReturns),
            self.invariant.then_some(Fact::Invariant),
            self.disables_licm.then_some(Fact::DisablesLicm),
            self.deoptimizes.then_some(Fact::Deoptimizes),
            self.calls_any().then_some(Fact::CallsAny),
        ];
        facts.iter().for_each(|fact| self.facts.extend(*fact));
    }
}
