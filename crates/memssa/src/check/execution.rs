//! A description against a run of the program: control flow and values. `shadow` does the bytes.
//!
//! A check is made only if all that it rests on has been reported, so a report that is left out
//! hides mistakes and never invents one.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use hashbrown::HashMap;

use super::shadow::Shadow;
use super::values::{Question, allows, questions};
use super::{describe, verify_description};
use crate::graph::Access;
use crate::handles::{Block, Inst, Value};
use crate::model::{Action, Detail, Fact, Host, Mode, Model, Operation, Site};
use crate::walk::CachingWalker;

/// The first thing that a run has shown to be false.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The number of the function.
    pub function: usize,
    /// What is wrong, in a sentence that names the instruction.
    pub message: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in function {}, {}", self.function, self.message)
    }
}

impl core::error::Error for Mistake {}

/// Checks a host's description, and the answers that follow from it, against what really runs.
///
/// An interpreter or instrumented code reports each [`call`](Self::call), [`ret`](Self::ret),
/// [`block`](Self::block), [`instruction`](Self::instruction), [`read`](Self::read) and
/// [`write`](Self::write) of one thread, in order, and each [`allocate`](Self::allocate) if there
/// are stack frames or a heap. The other reports are optional, and each lets more be checked.
/// [`finish`](Self::finish) gives the verdict.
///
/// The run must be free of undefined behaviour, and no call may return twice. Addresses are in the
/// terms of the pointers' values. Code that has no description reports only its memory and its
/// orderings, which count for the instruction that called it.
pub struct Checker<'a, H> {
    pub(super) functions: Vec<Function<'a, H>>,
    pub(super) frames: Vec<Frame>,
    pub(super) shadow: Shadow,
    /// The result of each deterministic operation, by function and operands.
    results: HashMap<(usize, Operation, Vec<u64>), (Inst, u64)>,
    pub(super) clock: u64,
    /// The first one that needs no run, and the first one of this run.
    mistakes: [Option<Mistake>; 2],
}

pub(super) struct Function<'a, H> {
    pub walker: CachingWalker<'a, H>,
    /// Fresh and in full detail.
    pub model: Model,
    pub readers: HashMap<Access, Vec<Access>>,
    questions: BTreeSet<(Value, Question)>,
}

/// One call of a function.
#[derive(Default)]
pub(super) struct Frame {
    pub function: usize,
    /// When it began, which also names it.
    pub start: u64,
    block: Option<Block>,
    from: Option<Block>,
    /// The access of the block that must run next.
    next: Option<Access>,
    /// The running instruction, when it began, and the bytes that it has touched.
    pub running: Option<(Inst, u64)>,
    pub touched: Vec<(Mode, Range<u64>)>,
    /// When each def and phi last finished.
    pub finished: HashMap<Access, u64>,
    pub values: HashMap<Value, u64>,
    /// What the values that this block has defined were before it, since phis act all at once.
    shadowed: HashMap<Value, Option<u64>>,
}

pub(super) type Verdict = Result<(), String>;

/// Ends a check with a message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(alloc::format!($($message)*));
        }
    };
}
pub(super) use ensure;

impl<'a, H: Host> Checker<'a, H> {
    /// A checker for the functions of these walkers, numbered from 0. It first validates their
    /// descriptions as [`verify`](crate::MemorySsa::verify) does.
    pub fn new(walkers: impl IntoIterator<Item = CachingWalker<'a, H>>) -> Self {
        let (mut functions, mut mistakes) = (Vec::new(), [None, None]);
        for (function, walker) in walkers.into_iter().enumerate() {
            let (host, graph) = (walker.cx.host, walker.graph());
            let verdict = graph.verify(host, crate::graph::Level::Cheap);
            if let Err(error) = verdict.and_then(|()| verify_description(host, &graph.model)) {
                mistakes[0].get_or_insert(Mistake { function, message: format!("{error}") });
            }
            let model = describe(host, Detail::Full);
            let questions = questions(host, &model);
            functions.push(Function { walker, model, readers: HashMap::new(), questions });
        }
        let (frames, shadow, results) = Default::default();
        Self { functions, frames, shadow, results, clock: 0, mistakes }
    }

    /// Ends the run, wherever it is, and gets ready for another. Tells how many times an answer
    /// was tested against a byte.
    ///
    /// # Errors
    /// The first mistake.
    pub fn finish(&mut self) -> Result<usize, Mistake> {
        self.frames.clear();
        let (checks, found) = (core::mem::take(&mut self.shadow).checks, self.mistakes[1].take());
        self.mistakes[0].clone().or(found).map_or(Ok(checks), Err)
    }

    /// A function begins. Its entry block is reported next.
    ///
    /// # Panics
    /// If there is no function of this number.
    pub fn call(&mut self, function: usize) {
        assert!(function < self.functions.len(), "the checker has no function {function}");
        self.clock += 1;
        let finished = [(Access::LIVE_ON_ENTRY, self.clock)].into_iter().collect();
        self.frames.push(Frame { function, start: self.clock, finished, ..Frame::default() });
    }

    /// The function returns.
    pub fn ret(&mut self) {
        self.in_frame(|this, top| {
            this.end_block(top)?;
            let (frame, model) = (&this.frames[top], &this.function(top).model);
            let block = frame.block.ok_or("no block has been reported")?;
            ensure!(
                model.flow.graph.successors(block).is_empty(),
                "{block:?} returns, but is described with successors"
            );
            let Some(last) = model.last_instruction(block) else { return Ok(()) };
            ensure!(
                !facts(model, last).contains(&Fact::NeverReturns),
                "{last:?} returns, but is described as never returning"
            );
            Ok(())
        });
        self.frames.pop();
    }

    /// The running instruction leaves the function by a trap or an exception. Report this once for
    /// each function that is left.
    pub fn unwind(&mut self) {
        self.in_frame(|this, top| {
            let (frame, model) = (&this.frames[top], &this.function(top).model);
            let (Some((inst, _)), Some(block)) = (frame.running, frame.block) else {
                return Ok(());
            };
            let is_exit = model.flow.graph.successors(block).is_empty()
                && model.last_instruction(block) == Some(inst);
            let may_leave = model.record(inst).is_some() && model.control(inst).may_leave();
            ensure!(
                is_exit || may_leave,
                "{inst:?} traps or unwinds, but its description rules that out"
            );
            Ok(())
        });
        self.frames.pop();
    }

    /// A block begins.
    pub fn block(&mut self, block: Block) {
        self.in_frame(|this, top| {
            this.end_block(top)?;
            let (graph, frame) = (this.function(top).walker.graph(), &mut this.frames[top]);
            let edges = graph.flow().graph();
            match frame.block {
                Some(from) => ensure!(
                    edges.successors(from).contains(&block),
                    "{from:?} goes to {block:?}, which is not among its successors"
                ),
                None => {
                    ensure!(block == edges.entry(), "{block:?} runs first, but is not the entry")
                }
            }
            (frame.from, frame.block) = (frame.block, Some(block));
            frame.next = graph.accesses(block).find(|&it| graph.kind(it).inst().is_some());
            frame.finished.extend(graph.phi(block).map(|phi| (phi, this.clock)));
            frame.shadowed.clear();
            Ok(())
        });
    }

    /// An instruction begins, and the one before it is complete.
    pub fn instruction(&mut self, inst: Inst) {
        self.in_frame(|this, top| {
            this.complete(top)?;
            let (function, frame) =
                (&this.functions[this.frames[top].function], &mut this.frames[top]);
            let (graph, block) =
                (function.walker.graph(), frame.block.ok_or("no block has been reported")?);
            let listed = function.model.block_of(inst).unwrap_or(block);
            ensure!(listed == block, "{inst:?} runs in {block:?}, but is listed in {listed:?}");
            if let Some(access) = graph.access(inst) {
                ensure!(
                    frame.next == Some(access),
                    "{inst:?} does not run in the order in which it is listed"
                );
                frame.next = graph.next(access);
            }
            frame.running = Some((inst, this.clock));
            Ok(())
        });
    }

    /// Optional: `value` is defined as `bits`. Report a parameter after the call, a phi after its
    /// block, and a result after the reads of its instruction. Report a value each time or never.
    ///
    /// Pointers let sizes, offsets and [`Host::dereferenceable`] be checked, and other values operands and formats.
    pub fn value(&mut self, value: Value, bits: u64) {
        self.in_frame(|this, top| {
            let frame = &mut this.frames[top];
            let old = frame.values.insert(value, bits);
            frame.shadowed.entry(value).or_insert(old);
            let (function, frame) = (this.function(top), &this.frames[top]);
            let (host, inst) = (function.walker.cx.host, frame.running.map(|it| it.0));
            let is_asked = |question| function.questions.contains(&(value, question));
            match is_asked(Question::Site).then(|| host.site(value)) {
                Some(Site::Outside) => ensure!(
                    old.is_none_or(|old| old == bits),
                    "{value:?} changes, but its site is outside the function"
                ),
                Some(site @ Site::Inst(own, block)) => {
                    let is_here = frame.block == Some(block)
                        && (inst == Some(own) || function.model.record(own).is_none());
                    ensure!(is_here, "{value:?} is not defined at its site, {site:?}");
                }
                Some(Site::Entry(block)) => {
                    ensure!(
                        frame.block.is_none_or(|it| it == block),
                        "{value:?} is not defined at its site, the start of {block:?}"
                    );
                    let inputs = function.model.phi_inputs(host, value).unwrap_or_default();
                    if let Some(&(from, input)) = inputs.iter().find(|it| Some(it.0) == frame.from)
                    {
                        let passed = frame
                            .shadowed
                            .get(&input)
                            .copied()
                            .unwrap_or(frame.values.get(&input).copied());
                        ensure!(
                            passed.is_none_or(|it| it == bits),
                            "{value:?} is not {input:?}, its input from {from:?}"
                        );
                    }
                }
                None => {}
            }
            for (question, method) in
                [(Question::Pointer, "pointer"), (Question::Integer, "integer")]
            {
                let known = |value| frame.values.get(&value).copied();
                let is_false = is_asked(question)
                    && allows(host, (value, question), bits, known) == Some(false);
                ensure!(!is_false, "{value:?} is {bits:#x}, which `{method}` rules out");
            }
            let promised = if is_asked(Question::Pointer) { host.dereferenceable(value) } else { 0 };
            ensure!(
                !this.shadow.leaves_allocation(bits, promised),
                "{value:?} is described with {promised} dereferenceable bytes, but its object ends sooner"
            );
            inst.map_or(Ok(()), |inst| this.check_computation(top, inst, (value, bits)))
        });
    }

    fn check_computation(
        &mut self,
        top: usize,
        inst: Inst,
        (value, bits): (Value, u64),
    ) -> Verdict {
        let (frame, model) = (&self.frames[top], &self.functions[self.frames[top].function].model);
        if let Action::Compute { operation, result } = model.action(inst)
            && result == value
            && model.is_deterministic(inst)
            && model.ordered(inst).is_none()
            && let Some(operands) =
                model.operands(inst).map(|it| frame.values.get(&it).copied()).collect()
        {
            let (first, known) =
                *self.results.entry((frame.function, operation, operands)).or_insert((inst, bits));
            ensure!(
                known == bits,
                "{inst:?} gives {bits:#x} where {first:?} gave {known:#x}, so an operand or a part of the operation is not described"
            );
        }
        Ok(())
    }

    fn end_block(&mut self, top: usize) -> Verdict {
        self.complete(top)?;
        let graph = self.function(top).walker.graph();
        let skipped = self.frames[top].next.and_then(|access| graph.kind(access).inst());
        skipped.map_or(Ok(()), |inst| Err(format!("{inst:?} has not run when its block ends")))
    }

    pub(super) fn function(&self, depth: usize) -> &Function<'a, H> {
        &self.functions[self.frames[depth].function]
    }

    fn in_frame(&mut self, check: impl FnOnce(&mut Self, usize) -> Verdict) {
        if let Some(top) = self.frames.len().checked_sub(1) {
            self.at_depth(top, check);
        }
    }

    /// Makes a check in one frame. After a mistake the state means nothing, so none is made.
    pub(super) fn at_depth(
        &mut self,
        depth: usize,
        check: impl FnOnce(&mut Self, usize) -> Verdict,
    ) {
        if self.mistakes == [None, None]
            && let Err(message) = check(self, depth)
        {
            self.mistakes[1] = Some(Mistake { function: self.frames[depth].function, message });
        }
    }
}

pub(super) fn facts(model: &Model, inst: Inst) -> &[Fact] {
    model.record(inst).map_or(&[], |record| model.facts(&model[record]))
}
