//! What the passes ask of a compiler.
//!
//! Four methods are required, and give `loads` and `dse` on whole values. Each optional method
//! allows more, and its default refuses, except those that only an IR with poison needs. The passes
//! tell the updater of every edit themselves.

use memssa::{Block, Host, Inst, Location, Spaces, Value};

/// How a value lies in memory: its type, with any byte order, extension or truncation. A load
/// gives the very value that an access of the same format last moved at its address. Only accesses
/// of one format are merged, so include any flag that a merged access could neither keep nor drop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format(pub u64);

/// All that decides what an instruction computes, apart from its operands and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation(pub u128);

/// A load or store that is neither volatile nor atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The bytes, as [`Host::effects`] gives them.
    pub location: Location,
    /// What is loaded or stored.
    pub value: Value,
    /// How it lies there.
    pub format: Format,
}

/// What an instruction is to the passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A plain load.
    Load(Transfer),
    /// A plain store.
    Store(Transfer),
    /// Sets each byte of a location to one value, as `memset` does.
    Fill(Location),
    /// Copies bytes, as `memcpy` and `memmove` do.
    Copy {
        /// What is written.
        to: Location,
        /// What is read.
        from: Location,
    },
    /// Leaves nothing worth reading in the object that starts at this pointer, as `free` and
    /// lifetime markers do. Its effects must include a write of that object.
    Discard(Value),
    /// Writes nothing, and gives a result that rests only on its operands and on the memory that it
    /// reads: arithmetic, or a read-only call. It must not matter which threads run it together.
    Compute {
        /// What it computes.
        operation: Operation,
        /// Its only result.
        result: Value,
    },
    /// Anything else. It is never moved, merged or taken for a dead store.
    Other,
}

/// Whether control goes on from an instruction, to the next one or along an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Control {
    /// Always, unless its behaviour is undefined.
    Continues,
    /// It may hang or end the program, and nothing then looks at memory.
    MayStop,
    /// It may trap, unwind or jump out of the function, which exposes earlier stores.
    MayLeave,
}

/// What is known to lie in the bytes that a load reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// All or part of a value that was loaded or stored.
    Part {
        /// The value.
        value: Value,
        /// How it lies in memory.
        format: Format,
        /// The bytes from its address to the load's.
        offset: u64,
    },
    /// What this [`Action::Fill`] wrote.
    Filled(Inst),
    /// What an object holds before this function writes it. That is known for a constant global,
    /// and in some languages for a new stack slot or allocation.
    Initial {
        /// The start of the object.
        object: Value,
        /// The bytes from there to the load's address.
        offset: i64,
    },
    /// What an [`Action::Discard`] left.
    Discarded,
}

/// Where a new instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before an instruction.
    Before(Inst),
    /// Last in a block, but before its terminator.
    End(Block),
}

/// Whether a moved instruction runs where it did not before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Its old place was certain to be reached from its new one.
    Certain,
    /// It may now run in vain, so what it promised under its old conditions must go.
    Speculative,
}

/// A kind of trap, such as an access out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap(pub u32);

/// Limits for a compiler in a hurry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// The most times that a pass goes over the function. The first time finds nearly all.
    pub rounds: usize,
    /// The most edges that the search for one load's value follows.
    pub edges: usize,
}

impl Default for Effort {
    fn default() -> Self {
        Self { rounds: usize::MAX, edges: 256 }
    }
}

/// A function that the passes can rewrite.
///
/// Nested regions take part as the blocks that [`Host`] flattens them to. A host refuses an edit
/// that its structure cannot express, and the pass goes on without it.
///
/// Integer constants, and values that are no address or index, need no dense numbers.
pub trait Editor: Host {
    /// What `inst` is.
    fn action(&self, inst: Inst) -> Action;

    /// Whether control goes on from `inst`. A block without successors always leaves.
    fn control(&self, inst: Inst) -> Control;

    /// Makes all that uses `old` use `new`. What defines `old` stays in place, and
    /// [`Host::site`] still tells of it, until [`remove`](Self::remove) or
    /// [`remove_merge`](Self::remove_merge) follows. A host may put the work off until then, but
    /// chains of dependent loads then take a round for each link.
    fn replace_uses(&mut self, old: Value, new: Value);

    /// Removes an instruction whose result, if it has one, is no longer used.
    fn remove(&mut self, inst: Inst);

    /// The operands of `inst`, in order. Needed with [`Action::Compute`] and to move anything.
    fn operands(&self, _inst: Inst) -> impl Iterator<Item = Value> {
        core::iter::empty()
    }

    /// The last of [`Host::instructions`]. Override this if it can be had without the others.
    fn last_instruction(&self, block: Block) -> Option<Inst> {
        self.instructions(block).last()
    }

    /// The users of `value`, with their blocks, whose [`Host::role`] may change if it is replaced,
    /// such as calls through it.
    fn dependents(&self, _value: Value) -> impl Iterator<Item = (Inst, Block)> {
        core::iter::empty()
    }

    /// The operands that tell apart two [`Action::Compute`]s of one [`Operation`], or `None` to
    /// leave this one unnumbered. Worth overriding if the compiler numbers values itself later.
    fn numbered_by(&self, inst: Inst) -> Option<impl Iterator<Item = Value>> {
        Some(self.operands(inst))
    }

    /// Whether the effects of `load` may say more than its location does: a tag, a mark, or that it
    /// is invariant. Denying it saves the walker a look at them.
    fn has_labels(&self, _load: Inst) -> bool {
        true
    }

    /// How hard the passes try.
    fn effort(&self) -> Effort {
        Effort::default()
    }

    /// For a load that may trap, which trap that is. Loads with the same one may change places or
    /// be merged where nothing is written between them, so the trap may come from another of them.
    fn trap(&self, _load: Inst) -> Option<Trap> {
        None
    }

    /// Whether nothing uses `value`, and the load, computation or merge that gives it can simply go.
    fn is_unused(&self, _value: Value) -> bool {
        false
    }

    /// A constant or an existing value that an [`Action::Compute`] is known to give.
    fn simplify(&mut self, _inst: Inst) -> Option<Value> {
        None
    }

    /// The result of a load or computation is about to gain users that never relied on its promises.
    /// Drop those whose breach spoils the result, and tell whether there were any.
    fn share_result(&mut self, _result: Value) -> bool {
        false
    }

    /// Whether [`convert`](Self::convert) can make the result of `load` from `content`.
    /// A whole value in the load's own format needs no conversion.
    fn can_convert(&self, _content: Content, _load: Inst) -> bool {
        false
    }

    /// Makes the result of `load` from `content`, with instructions at `position` that touch no
    /// memory and let no pointer escape. Called only if [`can_convert`](Self::can_convert) agrees.
    fn convert(&mut self, _content: Content, _load: Inst, _position: Position) -> Value {
        unreachable!("`can_convert` agreed, so `convert` must be implemented")
    }

    /// Whether `load` may take its value from `offset` bytes into `loaded`, which an earlier load
    /// gave. Not so if a bad byte that only the earlier load reads can spoil all of its result,
    /// unless [`reload`](Self::reload) mends that.
    fn can_take_part(&self, _loaded: Value, _offset: u64, _load: Inst) -> bool {
        true
    }

    /// Called before `load` takes such a part. May add, just before the earlier load, one that keeps
    /// its bytes apart. Gives that, and the value made from it that is to replace `loaded`.
    fn reload(&mut self, _loaded: Value, _offset: u64, _load: Inst) -> Option<(Inst, Value)> {
        None
    }

    /// Whether a store or fill would leave memory that holds `content` as it is.
    /// Not asked about the store's own value in its own format, unless the store may trap.
    fn rewrites(&self, _content: Content, _write: Inst) -> bool {
        false
    }

    /// The phis or parameters of `block`, so that equal ones can be merged. [`Host::incoming`] must
    /// describe each, and [`remove_merge`](Self::remove_merge) must be implemented.
    fn merges(&self, _block: Block) -> impl Iterator<Item = Value> {
        core::iter::empty()
    }

    /// Removes one of [`merges`](Self::merges), which is no longer used.
    fn remove_merge(&mut self, _merge: Value) {}

    /// Whether the result of `access`, a load, or the value of a store, may be carried by a new phi
    /// or parameter in each of `blocks`. This is the place to weigh their cost.
    fn allows_merges(&self, _access: Inst, _blocks: &[Block]) -> bool {
        false
    }

    /// Adds a phi or parameter to `block`, for values like that of `access`. Called only if
    /// [`allows_merges`](Self::allows_merges) agrees. [`set_inputs`](Self::set_inputs) follows,
    /// for the merges of one block in the order in which they were added.
    fn add_merge(&mut self, _access: Inst, _block: Block) -> Value {
        unreachable!("`allows_merges` agreed, so `add_merge` must be implemented")
    }

    /// Gives a new merge its value on each edge into its block, sorted by predecessor. One with
    /// several such edges is listed once for each, with the same value.
    fn set_inputs(&mut self, _merge: Value, _inputs: &[(Block, Value)]) {}

    /// If `block` ends in a branch on a constant, drops the edges that are never taken, with their
    /// inputs to merges. Tells whether it did.
    fn fold_branch(&mut self, _block: Block) -> bool {
        false
    }

    /// Removes `blocks`, which are all the unreachable ones, with their edges. Tells whether it did.
    fn remove_blocks(&mut self, _blocks: &[Block]) -> bool {
        false
    }

    /// The number of bytes that a fill or copy writes, where its location does not tell.
    fn length(&self, _inst: Inst) -> Option<Value> {
        None
    }

    /// Makes a fill or copy write only `length` bytes, `skip` bytes in. Tells whether it did.
    fn trim(&mut self, _inst: Inst, _skip: u64, _length: u64) -> bool {
        false
    }

    /// Whether a load, store or [`Action::Compute`] is harmless wherever its operands are
    /// available: it cannot trap, and its bytes are there to be read.
    fn can_speculate(&self, _inst: Inst) -> bool {
        false
    }

    /// Whether `licm` must take nothing out of the loop whose back edge leaves `latch`.
    fn disables_licm(&self, _latch: Block) -> bool {
        false
    }

    /// Whether an [`Action::Compute`] gives the same bits each time that it has the same operands.
    fn is_deterministic(&self, _inst: Inst) -> bool {
        true
    }

    /// Moves `inst` to the end of `block`, which dominates it, before the terminator. Tells whether
    /// it did. Promises that rest on its old place, such as alias scopes, must go.
    fn move_to(&mut self, _inst: Inst, _block: Block, _motion: Motion) -> bool {
        false
    }

    /// The load or store `kept` is to lend its address to `other`, an access to the same bytes that
    /// may run where `kept` does not. Drop the promises of that address that the other's does not
    /// make, and tell whether it now holds for both.
    fn share_address(&mut self, _kept: Inst, _other: Inst) -> bool {
        true
    }

    /// `kept` has moved, and now does the work of the like load or store `gone` too. Drop all the
    /// promises that the two do not share.
    fn share_access(&mut self, _kept: Inst, _gone: Inst) {}

    /// Adds a load at the end of `block`, before the terminator. `like` are loads and stores of
    /// one location in one format: take the address of the first, and promise only what all do.
    fn insert_load(&mut self, _like: &[Inst], _block: Block, _motion: Motion) -> Option<Inst> {
        None
    }

    /// Bytes that have been accessed stay readable for `load` until something writes to these
    /// spaces. With `Some`, `loads` raises one load to serve several branches.
    fn revoked_by(&self, _load: Inst) -> Option<Spaces> {
        None
    }

    /// Adds a store of `value` at the start of `block`. `like` is as for
    /// [`insert_load`](Self::insert_load).
    fn insert_store(&mut self, _like: &[Inst], _value: Value, _block: Block) -> Option<Inst> {
        None
    }

    /// Leads all edges from `predecessors` to `block` through a new block that does nothing else.
    fn split_edges(&mut self, _predecessors: &[Block], _block: Block) -> Option<Block> {
        None
    }
}
