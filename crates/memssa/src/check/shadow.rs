//! Shadow memory: who last wrote each byte and when, against descriptions and answers.
//!
//! A byte is touched by the running instruction of every frame: the load or store itself, and the
//! calls around it. Each must be described as doing so, its clobber must have finished since the
//! byte was written, and a read must be among the readers of that write.

use alloc::format;
use alloc::rc::Rc;
use alloc::string::String;
use core::ops::Range;

use hashbrown::HashMap;

use super::dump::verb;
use super::execution::{Checker, Verdict, ensure, facts};
use crate::handles::Inst;
use crate::model::{Action, Fact, Format, Host, Mode, Origin, Size, Spaces, tags_are_disjoint};
use crate::walk::Walker;

#[derive(Default)]
pub(super) struct Shadow {
    bytes: HashMap<u64, Byte>,
    /// What a load or store last moved at an address in a function's format, and when.
    moved: HashMap<(u64, usize, Format), (Inst, u64, u64)>,
    pub checks: usize,
}

impl Shadow {
    /// Whether these bytes start in a reported allocation and end outside it.
    pub fn leaves_allocation(&self, address: u64, size: u64) -> bool {
        let allocated = |at| self.bytes.get(&at).map_or(0, |byte| byte.allocated);
        let last = range(address, size).next_back();
        allocated(address) != 0 && last.is_some_and(|last| allocated(last) != allocated(address))
    }
}

#[derive(Clone, Default)]
struct Byte {
    allocated: u64,
    written: u64,
    /// The frames that were under way then, each with its running instruction.
    writers: Option<Rc<[(u64, Inst)]>>,
}

impl<H: Host> Checker<'_, H> {
    /// These bytes become a new stack slot or allocation. The calls under way need not describe
    /// what they do to them, and earlier writes are forgotten.
    pub fn allocate(&mut self, address: u64, size: u64) {
        self.clock += 1;
        let byte = Byte { allocated: self.clock, ..Byte::default() };
        self.shadow.bytes.extend(range(address, size).map(|at| (at, byte.clone())));
    }

    /// The running instruction reads these bytes.
    pub fn read(&mut self, address: u64, size: u64) {
        self.touch(Mode::READ, range(address, size));
    }

    /// The running instruction writes these bytes, or acquires another thread's write to them.
    pub fn write(&mut self, address: u64, size: u64) {
        self.touch(Mode::WRITE, range(address, size));
        self.clock += 1;
        let writers = self.frames.iter().filter_map(|it| Some((it.start, it.running?.0)));
        let writers = Some(writers.collect());
        for at in range(address, size) {
            let byte = self.shadow.bytes.entry(at).or_default();
            (byte.written, byte.writers) = (self.clock, writers.clone());
        }
    }

    /// Optional: the running instruction lets other threads' writes be seen.
    pub fn acquire(&mut self) {
        self.order(Mode::WRITE, "acquires");
    }

    /// Optional: the running instruction publishes earlier writes.
    pub fn release(&mut self) {
        self.order(Mode::READ, "releases");
    }

    fn order(&mut self, mode: Mode, verb: &str) {
        self.in_each_frame(|this, depth, (inst, _)| {
            let is_said =
                facts(&this.function(depth).model, inst).iter().any(|it| is_unbounded(it, mode));
            ensure!(is_said, "{inst:?} {verb}, but is not described as doing so");
            Ok(())
        });
    }

    fn in_each_frame(&mut self, check: impl Fn(&mut Self, usize, (Inst, u64)) -> Verdict) {
        for depth in (0..self.frames.len()).rev() {
            if let Some(running) = self.frames[depth].running {
                self.at_depth(depth, |this, depth| check(this, depth, running));
            }
        }
    }

    fn touch(&mut self, mode: Mode, bytes: Range<u64>) {
        self.in_each_frame(|this, depth, (inst, began)| {
            this.frames[depth].touched.push((mode, bytes.clone()));
            for at in bytes.clone() {
                let byte = this.shadow.bytes.get(&at).cloned().unwrap_or_default();
                // What an instruction has itself made or written tells it nothing of earlier state.
                if byte.allocated <= began && (mode.writes() || byte.written <= began) {
                    let is_said = this.is_described(depth, inst, mode, at);
                    ensure!(
                        is_said,
                        "{inst:?} {} the byte at {at:#x}, which its description leaves out",
                        verb(mode)
                    );
                }
                if (1..=began).contains(&byte.written) {
                    this.check_answers(depth, inst, (mode, at), &byte)?;
                }
            }
            Ok(())
        });
    }

    fn is_described(&self, depth: usize, inst: Inst, wanted: Mode, address: u64) -> bool {
        facts(&self.function(depth).model, inst).iter().any(|fact| match *fact {
            Fact::Access(mode, at) | Fact::Argument { at, mode, .. } if mode & wanted == wanted => {
                let (at, pointer) = (at.unpack(), self.frames[depth].values.get(&at.pointer));
                pointer.is_none_or(|pointer| {
                    let distance = address.wrapping_sub(pointer.wrapping_add_signed(at.offset));
                    match at.size {
                        // The sum may have wrapped at 32 bits.
                        Size::Exactly(size) | Size::AtMost(size) => {
                            u64::from(distance as u32) < size
                        }
                        Size::Onward => distance as i32 >= 0,
                        Size::Anywhere => true,
                    }
                })
            }
            _ => is_unbounded(fact, wanted),
        })
    }

    fn check_answers(
        &mut self,
        depth: usize,
        inst: Inst,
        (mode, at): (Mode, u64),
        byte: &Byte,
    ) -> Verdict {
        let frame = &self.frames[depth];
        let function = &mut self.functions[frame.function];
        let graph = function.walker.graph();
        // These promise an equal value, and not that nothing is written.
        let is_exempt = |it: &Fact| matches!(it, Fact::Invariant | Fact::InvariantGroup(_));
        let writer = byte.writers.iter().flat_map(|it| it.iter()).find(|it| it.0 == frame.start);
        let (Some(access), Some(&(_, writer))) = (graph.access(inst), writer) else {
            return Ok(());
        };
        if facts(&function.model, inst).iter().any(is_exempt) {
            return Ok(());
        }
        self.shadow.checks += 1;
        let clobber = function.walker.clobber(access);
        let is_seen = clobber == access && facts(&function.model, inst).contains(&Fact::Fence)
            || frame.finished.get(&clobber).is_some_and(|&time| byte.written <= time);
        let is_listed = mode.writes()
            || graph.access(writer).is_some_and(|def| {
                function
                    .readers
                    .entry(def)
                    .or_insert_with(|| function.walker.readers(def))
                    .contains(&access)
            });
        let answer =
            if is_seen { "is not among the readers of that" } else { "has a clobber above that" };
        ensure!(
            is_seen && is_listed,
            "{inst:?} {} the byte at {at:#x} that {writer:?} wrote, but {answer}: {}",
            verb(mode),
            self.cause(depth, [inst, writer])
        );
        Ok(())
    }

    /// The statement that most likely keeps two instructions apart.
    fn cause(&mut self, depth: usize, pair: [Inst; 2]) -> String {
        let function = &mut self.functions[self.frames[depth].function];
        let (model, host) = (&function.model, function.walker.cx.host);
        let differ = |is_kind: fn(&&Fact) -> bool| {
            let found = pair.map(|inst| facts(model, inst).iter().find(is_kind));
            matches!(found, [Some(a), Some(b)] if a != b)
        };
        let tags = pair.map(|inst| model[model.record(inst)?].tag);
        let places = pair.map(|inst| {
            facts(model, inst).iter().find_map(|fact| match fact {
                Fact::Access(_, at) => Some(at.unpack()),
                _ => None,
            })
        });
        let mut aliases = function.walker.aliases();
        let objects = places.map(|place| {
            let place = aliases.decompose(place?);
            aliases.object(&place).map(|it| (it.0, it.1.origin))
        });
        let local = objects
            .iter()
            .flatten()
            .find(|it| matches!(it.1, Origin::Stack | Origin::Heap | Origin::Exclusive(_)));
        match (places, tags, objects, local) {
            _ if differ(|it| matches!(it, Fact::Class(_))) => "their classes differ".into(),
            ([Some(a), Some(b)], ..) if !a.spaces.meets(b.spaces) => "their spaces differ".into(),
            (_, [Some(a), Some(b)], ..) if tags_are_disjoint(host, a, b) => {
                "their tags are disjoint".into()
            }
            _ if differ(|it| matches!(it, Fact::Scopes(_))) => {
                "their scopes may be disjoint".into()
            }
            (.., [Some(a), Some(b)], _) if a.0 != b.0 => {
                format!("{:?} and {:?} are described as different objects", a.0, b.0)
            }
            (.., [None, _] | [_, None], Some((local, _))) => {
                format!(
                    "{local:?} escapes by an operand, argument or returned value that is not described"
                )
            }
            _ => "an address or a callee is described wrongly, or the library is at fault".into(),
        }
    }

    /// The running instruction has done all that it does.
    pub(super) fn complete(&mut self, top: usize) -> Verdict {
        let frame = &mut self.frames[top];
        let Some((inst, _)) = frame.running.take() else { return Ok(()) };
        let (function, touched) =
            (&self.functions[frame.function], core::mem::take(&mut frame.touched));
        frame.finished.extend(function.walker.graph().access(inst).map(|it| (it, self.clock)));
        let action = function.model.action(inst);
        for fact in facts(&function.model, inst) {
            if let Fact::Access(mode @ (Mode::READ | Mode::WRITE), at) = *fact
                && let Size::Exactly(size) = at.unpack().size
                && !matches!(action, Action::Discard(_))
            {
                let real: u64 =
                    touched.iter().filter(|it| it.0 == mode).map(|it| it.1.end - it.1.start).sum();
                ensure!(
                    real >= size,
                    "{inst:?} {} {real} bytes, but is described with exactly {size}",
                    verb(mode)
                );
            }
        }
        if let Action::Load(transfer) | Action::Store(transfer) = action
            && let (Some(&bits), Some((mode, bytes))) =
                (frame.values.get(&transfer.value), touched.first())
            && let Some((last, known, time)) = self
                .shadow
                .moved
                .insert((bytes.start, frame.function, transfer.format), (inst, bits, self.clock))
        {
            let is_newer = |at| {
                self.shadow.bytes.get(&at).is_some_and(|it| it.written.max(it.allocated) > time)
            };
            let may_differ =
                mode.writes() || touched.iter().flat_map(|it| it.1.clone()).any(is_newer);
            ensure!(
                may_differ || known == bits,
                "{inst:?} loads {bits:#x} where {last:?} moved {known:#x}, so their formats must differ"
            );
        }
        Ok(())
    }
}

fn range(address: u64, size: u64) -> Range<u64> {
    address..address.saturating_add(size)
}

/// Whether `fact` allows `wanted` on memory that it does not name.
fn is_unbounded(fact: &Fact, wanted: Mode) -> bool {
    match *fact {
        Fact::Shared(mode, spaces) | Fact::All(mode, spaces) => {
            spaces != Spaces::VOLATILE && mode & wanted == wanted
        }
        Fact::Acquires(_) => wanted.writes(),
        Fact::Releases(_) => wanted.reads(),
        _ => false,
    }
}
