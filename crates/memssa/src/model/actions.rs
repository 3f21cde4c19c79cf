//! What an instruction is to a pass, read from its description.
//!
//! An instruction that has not been described, or that does more than its action would tell, is
//! [`Action::Other`]. So no action can contradict the effects that the analysis goes by.

use super::facts::{Fact, PackedLocation, RecordData, Usage, Words};
use super::{Location, Mode, Model, Role, Spaces};
use crate::handles::{Block, Inst, Value};

/// How a value lies in memory: its type, with any byte order, extension or truncation. A load
/// gives the very value that an access of the same format last moved at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format(pub u64);

/// All that decides what an instruction computes, apart from its operands and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation(pub u128);

/// A kind of trap, such as an access out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap(pub u8);

/// Whether control goes on from an instruction, to the next one or along an edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Control {
    /// Always, unless its behaviour is undefined.
    Continues,
    /// It may hang or end the program, and nothing then looks at memory.
    MayStop,
    /// It may trap, unwind or jump out of the function, which exposes earlier stores.
    #[default]
    MayLeave,
    /// The same, but only by this trap. Loads with the same one may change places or be merged
    /// where nothing is written between them, so the trap may come from another of them.
    MayTrap(Trap),
}

impl Control {
    /// Whether it may leave the function in a way that exposes earlier stores.
    #[inline]
    #[must_use]
    pub fn may_leave(self) -> bool {
        matches!(self, Self::MayLeave | Self::MayTrap(_))
    }
}

/// A load or store that is neither volatile nor atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The bytes.
    pub location: Location,
    /// What is loaded or stored.
    pub value: Value,
    /// How it lies there.
    pub format: Format,
}

/// What an instruction is, by the method of [`Effects`](crate::Effects) that described it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A plain load.
    Load(Transfer),
    /// A plain store.
    Store(Transfer),
    /// Sets each byte of a location to one value.
    Fill {
        /// What is written.
        to: Location,
        /// The value of each byte.
        byte: Value,
    },
    /// Copies bytes.
    Copy {
        /// What is written.
        to: Location,
        /// What is read.
        from: Location,
    },
    /// Leaves nothing worth reading in the object that starts at this pointer.
    Discard(Value),
    /// Arithmetic, or a read-only call.
    Compute {
        /// What it computes.
        operation: Operation,
        /// Its only result.
        result: Value,
    },
    /// Anything else. No pass moves, merges or removes it.
    Other,
}

/// The kind of an [`Action`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Shape {
    Load,
    Store,
    Fill,
    Copy,
    Discard,
    Compute,
    #[default]
    Other,
}

impl Shape {
    /// The action with this shape, value and facts. `current` gives what stands for an operand.
    pub(super) fn action(
        self,
        value: Option<Value>,
        facts: &[Fact],
        current: impl Fn(Value) -> Value,
    ) -> Action {
        let location = |wanted| {
            facts.iter().find_map(|fact| match *fact {
                Fact::Access(mode, at) if mode == wanted => {
                    Some(Location { pointer: current(at.pointer), ..at.unpack() })
                }
                _ => None,
            })
        };
        let transfer = |mode, value| {
            let format = facts.iter().find_map(|fact| match *fact {
                Fact::Format(words) => Some(Format(words.number() as u64)),
                _ => None,
            })?;
            Some(Transfer { location: location(mode)?, value, format })
        };
        let operand = || value.map(&current);
        let action = || {
            Some(match self {
                Self::Load => Action::Load(transfer(Mode::READ, value?)?),
                Self::Store => Action::Store(transfer(Mode::WRITE, operand()?)?),
                Self::Fill => Action::Fill { to: location(Mode::WRITE)?, byte: operand()? },
                Self::Copy => {
                    Action::Copy { to: location(Mode::WRITE)?, from: location(Mode::READ)? }
                }
                Self::Discard => Action::Discard(operand()?),
                Self::Compute => facts.iter().find_map(|fact| match *fact {
                    Fact::Operation(words) => Some(Action::Compute {
                        operation: Operation(words.number()),
                        result: value?,
                    }),
                    _ => None,
                })?,
                Self::Other => Action::Other,
            })
        };
        action().unwrap_or(Action::Other)
    }

    /// Whether an instruction with this role and these facts does no more than the shape says.
    #[inline]
    pub(super) fn fits(self, role: Option<Role>, facts: &[Fact]) -> bool {
        use Fact::{
            Class, Format, Invariant, InvariantGroup, Length, MayBeFreedBy, Operand, Scopes,
        };
        let is_effect = |fact: &&Fact| {
            !matches!(
                fact,
                Operand(..)
                    | Length(_)
                    | Format(_)
                    | Class(_)
                    | Scopes(_)
                    | InvariantGroup(_)
                    | MayBeFreedBy(_)
                    | Invariant
            )
        };
        let effects = || facts.iter().filter(is_effect).count();
        match self {
            Self::Load => effects() == 1 && role == Some(Role::Use),
            Self::Store | Self::Fill => effects() == 1,
            Self::Copy => effects() == 2,
            Self::Compute => role != Some(Role::Def),
            Self::Discard | Self::Other => true,
        }
    }
}

/// These need [`Detail::Full`](crate::Detail::Full). With less, they assume the worst.
impl Model {
    /// What `inst` is.
    #[inline]
    #[must_use]
    pub fn action(&self, inst: Inst) -> Action {
        let Some(data) = self.data(inst) else { return Action::Other };
        match (data.shape, data.value, self.facts(data)) {
            (Shape::Load, Some(value), &[Fact::Access(_, at), Fact::Format(format), ..]) => {
                Action::Load(self.transfer(at, format, value))
            }
            (Shape::Store, Some(value), &[Fact::Access(_, at), Fact::Format(format), ..]) => {
                Action::Store(self.transfer(at, format, self.current(value)))
            }
            (Shape::Other, ..) => Action::Other,
            _ => data.shape.action(data.value, self.facts(data), |it| self.current(it)),
        }
    }

    #[inline(always)]
    fn transfer(&self, at: PackedLocation, format: Words<2>, value: Value) -> Transfer {
        Transfer { location: self.location(at), value, format: Format(format.number() as u64) }
    }

    /// Whether any instruction is an [`Action::Compute`].
    #[must_use]
    pub fn has_computations(&self) -> bool {
        self.records.as_slice().iter().any(|data| data.shape == Shape::Compute)
    }

    /// Whether some call can return twice.
    #[must_use]
    pub fn calls_setjmp(&self) -> bool {
        self.facts.contains(&Fact::ReturnsTwice)
    }

    /// Whether control goes on from `inst`. A block without successors always leaves.
    #[inline]
    #[must_use]
    pub fn control(&self, inst: Inst) -> Control {
        self.data(inst).map_or(Control::MayLeave, |data| data.control)
    }

    /// The trap of `inst`, if it is a load that may leave the function only by that.
    #[inline]
    #[must_use]
    pub fn trap(&self, inst: Inst) -> Option<Trap> {
        match *self.data(inst)? {
            RecordData { shape: Shape::Load, control: Control::MayTrap(trap), .. } => Some(trap),
            _ => None,
        }
    }

    /// The operands of `inst`, in an order that is the same for all instructions of one action.
    #[inline]
    pub fn operands(&self, inst: Inst) -> impl Iterator<Item = Value> {
        let described = self.data(inst).into_iter().flat_map(|data| self.described_operands(data));
        described.map(|value| self.current(value))
    }

    /// The same as they were described, before any replacement.
    #[inline]
    pub(super) fn described_operands(&self, data: &RecordData) -> impl Iterator<Item = Value> {
        // Other accesses may name objects that are no operands, such as the slots that one frees.
        let has_addresses = !matches!(data.shape, Shape::Compute | Shape::Other);
        let listed = self.facts(data).iter().filter_map(move |fact| match *fact {
            Fact::Access(_, at) => has_addresses.then_some(at.pointer),
            Fact::Argument { at, .. } => Some(at.pointer),
            Fact::Operand(value, _) | Fact::Length(value) => Some(value),
            _ => None,
        });
        data.value
            .filter(|_| matches!(data.shape, Shape::Store | Shape::Fill))
            .into_iter()
            .chain(listed)
    }

    /// The operand of a fill or copy that gives the number of bytes.
    #[must_use]
    pub fn length(&self, inst: Inst) -> Option<Value> {
        self.facts(self.data(inst)?).iter().find_map(|fact| match *fact {
            Fact::Length(length) => Some(self.current(length)),
            _ => None,
        })
    }

    /// See [`Effects::may_be_freed_by`](crate::Effects::may_be_freed_by).
    #[inline]
    #[must_use]
    pub fn may_be_freed_by(&self, access: Inst) -> Option<Spaces> {
        self.facts(self.data(access)?).iter().rev().find_map(|fact| match *fact {
            Fact::MayBeFreedBy(spaces) => Some(spaces),
            _ => None,
        })
    }

    /// See [`Effects::deterministic`](crate::Effects::deterministic).
    #[must_use]
    pub fn is_deterministic(&self, inst: Inst) -> bool {
        self.data(inst).is_some_and(|data| data.is_deterministic)
    }

    /// The last instruction of `block`, as of the last time that all were described.
    #[inline]
    #[must_use]
    pub fn last_instruction(&self, block: Block) -> Option<Inst> {
        *self.last_instructions.get(block)?
    }

    /// See [`Effects::disables_licm`](crate::Effects::disables_licm).
    #[must_use]
    pub fn disables_licm(&self, latch: Block) -> bool {
        let last = self.last_instruction(latch).and_then(|last| self.data(last));
        last.is_some_and(|data| self.facts(data).contains(&Fact::DisablesLicm))
    }

    /// The block of `inst`, unless it has been removed or has not been described.
    #[must_use]
    pub fn block_of(&self, inst: Inst) -> Option<Block> {
        self.data(inst)?.block
    }

    /// The phis that some instruction [passes](crate::Effects::passes) an input to, each perhaps
    /// several times.
    pub fn phis(&self) -> impl Iterator<Item = Value> {
        let facts = self.records().flat_map(|record| self.facts(&self[record]));
        facts.filter_map(|fact| match *fact {
            Fact::Operand(_, Usage::Input(phi)) => Some(phi),
            _ => None,
        })
    }
}
