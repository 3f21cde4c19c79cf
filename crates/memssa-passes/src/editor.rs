//! The edits that the passes ask of a compiler.
//!
//! [`Editor`] gives `loads` and `dse` on whole values. Each other trait is a capability, which a
//! host offers whole or not at all. The [`Rewriter`](crate::Rewriter) tells the updater of every edit.

use alloc::vec::Vec;
use core::ops::Range;

use memssa::{Block, Format, Host, Inst, Mode, Value};

use crate::capabilities::Capabilities;

/// A function that the passes can rewrite.
///
/// Nested regions take part as the blocks that [`Host`] flattens them to. A host refuses an edit
/// that its structure cannot express, and the pass goes on without it.
pub trait Editor: Host + Sized {
    /// The other traits of this module that the host implements.
    const CAPABILITIES: Capabilities<Self> = Capabilities::NONE;

    /// How hard the passes try, unless the caller [says otherwise](crate::Rewriter::with_effort).
    const EFFORT: Effort = Effort::FULL;

    /// Makes all that uses `old` use `new`. What defines `old` stays in place, and [`Host::site`]
    /// still tells of it, until it is removed.
    fn replace_uses(&mut self, old: Value, new: Value);

    /// Removes an instruction whose result, if it has one, is no longer used.
    fn remove(&mut self, inst: Inst);

    /// Drops the flags, attributes and metadata of `inst` that will not hold after an edit. An IR
    /// that has none answers [`Weakened::Locally`].
    fn weaken(&mut self, inst: Inst, reason: Reason) -> Weakened;

    /// What else is known of a call, branch, store or copy.
    fn behaviour(&self, _inst: Inst) -> Behaviour {
        Behaviour::default()
    }
}

/// What an instruction does, beyond what its effects tell. The default says nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Behaviour {
    /// It seldom runs.
    pub is_cold: bool,
    /// It seldom leads to this block.
    pub rare_successor: Option<Block>,
    /// All that could be read before it can still be read afterwards.
    pub frees_nothing: bool,
    /// It is a branch that compares an integer with a constant.
    pub counted: Option<Counted>,
    /// It is a store or copy whose bytes are all zero, and which [`Folding::widen`] may be asked to extend.
    pub stores_zero: bool,
    /// It is a copy between bytes that all other code accesses under the same [type tags](memssa::Tag),
    /// or under none.
    pub keeps_types: bool,
}

/// A branch that leads to `successor` whenever `0 <= value < end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counted {
    /// The integer that it tests.
    pub value: Value,
    /// The least value, from zero up, that may lead elsewhere.
    pub end: i64,
    /// Where smaller values lead.
    pub successor: Block,
}

/// The edit that an instruction is [weakened](Editor::weaken) for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// The result of this load or computation will gain users that never relied on its flags. Drop
    /// those that can make the result poison.
    GainsUsers,
    /// It will move. Drop what rests on its old place, such as alias scopes, and if it may now run
    /// speculatively, what rests on the conditions that guarded it.
    Moves(Execution),
    /// The address of this load or store will serve the other too, which touches the same bytes on
    /// another path. Drop the flags of that address which the other's does not have.
    SharesAddress(Inst),
    /// This load or store will do the work of the other too. Keep only what both have.
    Merges(Inst),
    /// A slot that it accesses will be merged with another. Drop its alias scopes, its type
    /// tag, and any promise that the bytes are invariant. Only a host with [`Slots`] is asked, and
    /// must not refuse.
    SharesObject,
}

/// What came of [weakening](Editor::weaken) an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weakened {
    /// It cannot be made safe, so the edit is not made.
    Refused,
    /// It is safe now, and [`Host::pointer`] and [`Host::integer`] say what they did before.
    Locally,
    /// It is safe now, and they may say less.
    Values,
}

/// Whether an instruction runs where it did not before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Execution {
    /// Whenever it runs in its new place, it would have run in its old one.
    Guaranteed,
    /// It may run although its old place is never reached.
    Speculative,
}

impl Execution {
    pub(crate) fn guaranteed_if(is_guaranteed: bool) -> Self {
        if is_guaranteed { Self::Guaranteed } else { Self::Speculative }
    }
}

/// Where an instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// First in a block, but after its phis.
    Start(Block),
    /// Just before an instruction.
    Before(Inst),
    /// Last in a block, but before its terminator.
    End(Block),
}

/// Limits that trade results for compile time or for registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    /// The most times that a pass goes over the function. The first time finds nearly all.
    pub rounds: usize,
    /// The most edges that the search for one load's value follows.
    pub edges: usize,
    /// Whether `loads` merges all equal computations and phis, or only the computations that
    /// addresses are made of. The latter suits a compiler that numbers values itself later.
    pub numbers_all_values: bool,
    /// Whether to leave an access in place if its value would have to stay in a register for long.
    /// That suits code which has been optimised already, and goes to a code generator next.
    pub weighs_live_ranges: bool,
}

impl Effort {
    /// No limit that real code reaches.
    pub const FULL: Self = Self {
        rounds: usize::MAX,
        edges: 256,
        numbers_all_values: true,
        weighs_live_ranges: false,
    };
}

/// New phis or block parameters, which carry a value along several paths.
pub trait Phis {
    /// Adds one to each of `blocks`, for values of the same type as `like`.
    /// All are needed together, so this is the place to weigh their cost and refuse.
    fn add_phis(&mut self, like: Value, blocks: &[Block]) -> Option<Vec<Value>>;

    /// Gives a new phi its value on each edge into its block, sorted by predecessor. One with
    /// several such edges is listed once for each, with the same value. The phis of one block get
    /// their inputs in the order in which they were added.
    fn set_inputs(&mut self, phi: Value, inputs: &[(Block, Value)]);

    /// Removes a phi that is no longer used, with its inputs.
    fn remove_phi(&mut self, phi: Value);
}

/// A new load or store, which is modelled on existing ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NewAccess {
    /// What it stores. `None` makes it a load.
    pub stored: Option<Value>,
    /// The pointer that takes the place of the model's, if any. It is as well aligned as that, or
    /// else aligned to the size of the access.
    pub pointer: Option<Value>,
    /// Whether it may run where none of the others would have.
    pub execution: Execution,
}

/// Moving instructions and adding accesses, for `licm` and `hoist`.
pub trait Motion {
    /// Whether a load, store or computation is safe wherever its operands are available: it
    /// cannot trap, and its bytes are dereferenceable.
    fn can_speculate(&self, inst: Inst) -> bool;

    /// Moves `inst`, and tells whether it did.
    fn move_to(&mut self, inst: Inst, position: Position) -> bool;

    /// Adds an access. `like` are loads and stores of one location in one format: take the address
    /// of the first, and only the flags and metadata that all have.
    fn insert_access(&mut self, like: &[Inst], new: NewAccess, position: Position) -> Option<Inst>;
}

/// What is known to lie in the bytes of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    /// All or part of a value that was loaded or stored.
    Part {
        /// The value.
        value: Value,
        /// How it lies in memory.
        format: Format,
        /// The bytes from its address to that of the access.
        offset: u64,
        /// It was loaded, so poison beside the wanted bytes may have made all of it poison.
        is_loaded: bool,
    },
    /// This value in each byte.
    Filled(Value),
    /// What an object holds before this function writes it. That is known for a constant global,
    /// and in some languages for a new stack slot or allocation.
    Initial {
        /// The start of the object.
        object: Value,
        /// The bytes from there to the address of the access.
        offset: i64,
    },
    /// What [discarding](memssa::Effects::discard) the object left.
    Discarded,
}

/// How a value can be made from some [`Content`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Converted {
    /// It is this value or constant.
    Existing(Value),
    /// It takes new instructions.
    Computed,
    /// The same, once the load that gave the content has been [split](Conversion::split_load).
    AfterSplit,
}

/// Values that lie in memory in another form: parts of wider ones, fills and constants.
pub trait Conversion {
    /// How the value that `access` moves can be made from `content`, if at all. `access` is a load,
    /// or a store or fill that may turn out to change nothing. For a fill the value is its byte.
    ///
    /// For a store or fill, answer only if writing that value would leave every bit as it is.
    fn conversion(&self, content: Content, access: Inst) -> Option<Converted>;

    /// Makes the result of `load` from `content`, with instructions at `position` that touch no
    /// memory. Called only if there is a [`conversion`](Self::conversion).
    fn convert(&mut self, content: Content, load: Inst, position: Position) -> Value;

    /// Adds, just before the load that gives `loaded`, one that keeps its bytes apart. Gives that,
    /// and the value made from it that is to replace `loaded`. Called only after
    /// [`Converted::AfterSplit`], and `None` says that it is no longer needed.
    fn split_load(&mut self, loaded: Value) -> Option<(Inst, Value)>;
}

/// Changes to blocks and edges.
pub trait FlowEdits {
    /// Leads all edges from `predecessors` to `block` through a new block that does nothing else.
    fn split_edges(&mut self, predecessors: &[Block], block: Block) -> Option<Block>;

    /// If `block` ends in a branch on a constant, drops the edges that are never taken, with their
    /// inputs to phis. Tells whether it did.
    fn fold_branch(&mut self, block: Block) -> bool;

    /// Removes `blocks`, which are all the unreachable ones, with their edges. Tells whether it did.
    fn remove_blocks(&mut self, blocks: &[Block]) -> bool;
}

/// Constant folding, removal of unused code, and trimming.
pub trait Folding {
    /// Whether nothing at all uses `value`.
    fn is_unused(&self, value: Value) -> bool;

    /// A constant or an existing value that a computation is known to give.
    fn simplify(&mut self, inst: Inst) -> Option<Value>;

    /// Makes a fill or copy write only `length` bytes, `skip` bytes in. Tells whether it did.
    fn trim(&mut self, inst: Inst, skip: u64, length: u64) -> bool;

    /// Adds, just before a write of zero, a store of `length` zero bytes to the same address, without
    /// alias metadata.
    fn widen(&mut self, _store: Inst, _length: u64) -> Option<Inst> {
        None
    }
}

/// Memory in which the function may keep whatever it likes. No access to it, here or in a callee,
/// may have a [class](memssa::Effects::class).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Storage {
    /// Its size in bytes.
    pub size: u64,
    /// The power of two that its address is a multiple of.
    pub align: u64,
    /// When its bytes matter.
    pub scope: Scope,
}

/// When the bytes of some [`Storage`] matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// It is a stack slot that the entry block makes. It holds any bytes at all until it is written,
    /// and again once it is [discarded](memssa::Effects::discard).
    Local,
    /// It is an argument passed by copy, which has a value on entry and dies with the function.
    Argument,
    /// It is a place for the result, which only its own pointer reaches while the function runs.
    /// The caller reads it after a return, but not after unwinding.
    Result,
}

/// How an instruction uses a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// As the address of a load, store, fill, copy or discard, or as the base of an
    /// [offset](memssa::Pointer::Offset).
    Address,
    /// In a discard that starts the object's lifetime. An object with one is dead before it, and
    /// after any other discard.
    StartsLifetime,
    /// In a call that does this through it, and neither keeps nor compares it.
    Argument(Mode),
    /// In a call that copies the whole object before it starts, and takes the pointer in no other way.
    ByValue,
    /// As in `Argument`, but the outcome may depend on the address, as that of a comparison does.
    Compared(Mode),
    /// In any other way that would work as well with the address of another object.
    Escapes,
    /// In a way that needs this very object. It is always safe to say so.
    Fixed,
}

/// A constant number of bytes from a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The pointer.
    pub pointer: Value,
    /// The bytes to add.
    pub offset: i64,
    /// A copy that has run with `pointer` as an operand, and so tells how that is aligned.
    pub aligned_as: Option<Inst>,
}

/// What takes over some bytes of a copy or fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// An instruction of the same kind. A discard can be repeated in this way too.
    Same,
    /// A load from the source of a copy, in the format of this load or store. Without one it must
    /// keep all bytes exactly, whatever they are.
    Load(Option<Inst>),
    /// A store of this value to the destination.
    Store(Value),
}

/// The loads or stores that take the place of a wider one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pieces {
    /// Each of them, and the bytes of the wider one that it moves.
    pub accesses: Vec<(Inst, Range<u64>)>,
    /// For a load, its value as made from theirs.
    pub value: Option<Value>,
}

/// Where some bytes of a slot have gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// From this position on they are a value, or are kept nowhere.
    Value(Option<Value>, Position),
    /// They lie this far into other [`Storage`].
    Memory(Value, u64),
}

/// Stack slots and copies, for `sroa` and `memcpy`.
pub trait Slots {
    /// All storage, by the pointer to its start.
    fn slots(&self) -> Vec<(Value, Storage)>;

    /// Adds to `uses` each operand that is `value`, as its instruction and its usage.
    fn uses(&self, value: Value, uses: &mut Vec<(Inst, Usage)>);

    /// Adds a [local](Scope::Local) slot, first in the entry block, whose address has the type of the
    /// pointer `like`. It may be refused only if `like` is not the start of a slot.
    fn add_slot(&mut self, storage: Storage, like: Value) -> Option<Value>;

    /// Makes `user` take `new` in place of the pointer `old`, and drops its alias metadata. Tells
    /// whether it did.
    ///
    /// It must do so if `new` lies in storage, and either `user` is an access or the two are equally
    /// far past a multiple of the old object's alignment. A local slot's alignment is raised to that,
    /// and only then. A discard needs no alignment.
    fn redirect(&mut self, user: Inst, old: Value, new: Address) -> bool;

    /// Adds, just before `next`, an instruction that does `bytes` of the work of `whole`. It may be refused only
    /// for a [`Part::Load`], or if `next` is another instruction than `whole`.
    fn split(&mut self, whole: Inst, bytes: Range<u64>, part: Part, next: Inst) -> Option<Inst>;

    /// Adds, just before a load or store, one for each of its pieces. They are best cut at the rising
    /// offsets `cuts`.
    fn cut(&mut self, _access: Inst, _cuts: &[u64]) -> Option<Pieces> {
        None
    }

    /// Updates the debug information of the source variables in these bytes of `slot`.
    fn relocate_variables(&mut self, slot: Value, bytes: Range<u64>, home: Home);
}
