//! All that a host says of one function, as text.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::fmt::{self, Formatter};

use super::describe;
use super::values::{Question, questions};
use crate::model::facts::PackedLocation;
use crate::model::{
    Capture, Detail, Fact, Host, Mode, Model, RecordData, ScopeInfo, Shape, Spaces,
};

/// Displays the blocks, instructions, values, tags and scopes of a function as its host describes
/// them, so that a bug report needs no compiler. The text is for people, and may change.
#[derive(Debug)]
pub struct Dump<'a, H>(pub &'a H);

impl<H: Host> fmt::Display for Dump<'_, H> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (host, model) = (self.0, &describe(self.0, Detail::Full));
        for block in host.blocks() {
            writeln!(f, "{block:?} -> {:?}", model.flow.graph.successors(block))?;
            for record in host.instructions(block).filter_map(|inst| model.record(inst)) {
                instruction(f, model, &model[record])?;
            }
        }
        for (value, question) in questions(host, model) {
            match question {
                Question::Site => writeln!(f, "{value:?}: {:?}", host.site(value)),
                Question::Pointer => match (host.pointer(value), host.dereferenceable(value)) {
                    (pointer, 0) => writeln!(f, "  pointer {pointer:?}"),
                    (pointer, bytes) => {
                        writeln!(f, "  pointer {pointer:?} to {bytes} bytes or more")
                    }
                },
                Question::Integer if value.is_immediate() => {
                    writeln!(f, "{value:?}: integer {:?}", host.integer(value))
                }
                Question::Integer => writeln!(f, "  integer {:?}", host.integer(value)),
                Question::Incoming => {
                    writeln!(f, "  incoming {:?}", Vec::from_iter(host.incoming(value)))
                }
            }?;
        }
        let mut tags = BTreeSet::new();
        for mut tag in model.records().map(|record| model[record].tag) {
            while let Some(child) = tag.filter(|&tag| tags.insert(tag)) {
                tag = host.tag_parent(child);
                writeln!(f, "{child:?}: parent {tag:?}")?;
            }
        }
        let facts = model.records().flat_map(|record| model.facts(&model[record]));
        let scopes = BTreeSet::from_iter(facts.filter_map(|fact| match fact {
            Fact::Scopes(words) => Some(words.number() as u64),
            _ => None,
        }));
        for (&first, &second) in scopes.iter().flat_map(|a| scopes.range(a..).map(move |b| (a, b)))
        {
            let starts = RefCell::new(BTreeSet::new());
            let holds = |block| (starts.borrow_mut().insert(block), true).1;
            if host.scopes_are_disjoint(ScopeInfo(first), ScopeInfo(second), holds) {
                writeln!(
                    f,
                    "scopes {first} and {second}: disjoint, starting in {:?}",
                    starts.borrow()
                )?;
            }
        }
        host.summaries().map_or(Ok(()), |_| writeln!(f, "with summaries"))
    }
}

fn instruction(f: &mut Formatter<'_>, model: &Model, data: &RecordData) -> fmt::Result {
    write!(f, "  {:?}: {:?}", data.inst, data.control)?;
    if data.shape != Shape::Other {
        write!(f, "; {:?}", data.shape)?;
        data.value.map_or(Ok(()), |value| write!(f, " {value:?}"))?;
    }
    for &fact in model.facts(data) {
        f.write_str("; ")?;
        match fact {
            Fact::Access(mode, at) => location(f, mode, at),
            Fact::Argument { at, position, mode, capture } => {
                write!(f, "argument {position}, capture {capture:?}, ")?;
                location(f, mode, at)
            }
            Fact::Shared(mode, spaces) => write!(f, "{} shared in {:#x}", verb(mode), spaces.0),
            Fact::All(mode, spaces) => write!(f, "{} all in {:#x}", verb(mode), spaces.0),
            Fact::Call { callee, result, pointers, catches } => {
                write!(
                    f,
                    "calls {callee:?}, result {result:?}, pointers {:#b}, catches {catches}",
                    pointers.number()
                )
            }
            Fact::Format(words) => write!(f, "format {}", words.number()),
            Fact::Operation(words) => write!(f, "operation {:#x}", words.number()),
            Fact::Scopes(words) => write!(f, "scopes {}", words.number()),
            other => write!(f, "{other:?}"),
        }?;
    }
    data.tag.map_or(Ok(()), |tag| write!(f, "; {tag:?}"))?;
    let flags = [
        (data.capture == Capture::None, "captures nothing"),
        (data.capture == Capture::Read, "captures for reading"),
        (data.is_deterministic, "deterministic"),
        (data.affects_others, "affects others"),
        (!data.is_complete, "operands unknown"),
    ];
    flags.iter().filter(|flag| flag.0).try_for_each(|flag| write!(f, "; {}", flag.1))?;
    data.role.map_or(Ok(()), |role| write!(f, "; {role:?}"))?;
    writeln!(f)
}

fn location(f: &mut Formatter<'_>, mode: Mode, at: PackedLocation) -> fmt::Result {
    let at = at.unpack();
    write!(f, "{} {:?} at {:?}{:+}", verb(mode), at.size, at.pointer, at.offset)?;
    if at.spaces == Spaces::MAIN { Ok(()) } else { write!(f, " in {:#x}", at.spaces.0) }
}

pub(super) fn verb(mode: Mode) -> &'static str {
    ["ignores", "reads", "writes", "reads and writes"]
        [usize::from(mode.reads()) + 2 * usize::from(mode.writes())]
}
