//! Running a program with shadow memory, to see whether claims about it come true.

use alloc::vec::Vec;

use hashbrown::HashMap;

use super::Random;
use super::program::{Labels, OBJECT_SIZE, Op, PARAMETERS, Program, VARIABLES};
use crate::{Access, Block, Callee, Graph, Host, Inst, Kind, Value};

/// What an analysis says about one function.
pub struct Claims<'a> {
    /// The accesses.
    pub graph: &'a Graph,
    /// The clobber of each def and use.
    pub clobbers: HashMap<Access, Access>,
    /// The accesses that may read what each def wrote.
    pub readers: HashMap<Access, Vec<Access>>,
}

/// An object and an offset, or a number with no object.
type Word = (Option<usize>, i64);

#[derive(Clone, Debug, Default)]
struct Byte {
    time: u64,
    labels: Labels,
    scope: u64,
    /// The calls that were under way, each with its running access.
    writers: Vec<(u64, Access)>,
    pointer: Option<Word>,
}

struct Frame {
    id: u64,
    function: usize,
    scope: u64,
    finished: HashMap<Access, u64>,
    /// The running access, and when it began.
    running: Option<(Access, u64)>,
}

/// The run is over: it took too long, ended the program, or did something undefined.
struct Stop;

struct Machine<'a> {
    program: &'a Program,
    claims: &'a [Claims<'a>],
    random: &'a mut Random,
    memory: HashMap<(usize, i64), Byte>,
    /// Whether each object is alive. The first ones are the symbols.
    objects: Vec<bool>,
    /// The objects that outside code has seen.
    seen: Vec<usize>,
    frames: Vec<Frame>,
    clock: u64,
    checks: usize,
}

const MAX_TIME: u64 = 400;
const MAX_DEPTH: usize = 4;

/// Runs the first function of `program`, and tells how many claims were put to the test.
///
/// # Panics
/// If a claim is false.
pub fn execute(program: &Program, claims: &[Claims], random: &mut Random) -> usize {
    let objects = alloc::vec![true; VARIABLES + 1 + program.functions.len()];
    let (memory, frames) = (HashMap::new(), Vec::new());
    let mut machine = Machine {
        program,
        claims,
        random,
        memory,
        objects,
        seen: alloc::vec![0, VARIABLES + 1],
        frames,
        clock: 1,
        checks: 0,
    };
    let object = machine.allocate();
    machine.seen.extend(object.0);
    while machine.call_back().is_ok() {}
    machine.checks
}

impl Machine<'_> {
    fn tick(&mut self) -> Result<u64, Stop> {
        self.clock += 1;
        if self.clock < MAX_TIME { Ok(self.clock) } else { Err(Stop) }
    }

    fn allocate(&mut self) -> Word {
        self.objects.push(true);
        (Some(self.objects.len() - 1), 0)
    }

    fn is_function(&self, object: usize) -> bool {
        (VARIABLES..=VARIABLES + self.program.functions.len()).contains(&object)
    }

    fn seen_pointer(&mut self) -> Word {
        let data: Vec<_> = self
            .seen
            .iter()
            .copied()
            .filter(|&o| self.objects[o] && !self.is_function(o))
            .collect();
        (Some(self.random.pick(&data)), self.random.pick(&[0, 0, 4, 8]))
    }

    /// Outside code calls a function whose address it has.
    fn call_back(&mut self) -> Result<(), Stop> {
        let functions: Vec<_> =
            self.seen.iter().copied().filter(|&o| self.is_function(o)).collect();
        let (callee, arguments) =
            (self.random.pick(&functions), [self.seen_pointer(), self.seen_pointer()]);
        let result = self.call(callee, arguments)?;
        self.seen.extend(result.0);
        Ok(())
    }

    fn outside(&mut self, arguments: [Word; PARAMETERS]) -> Result<Word, Stop> {
        self.seen.extend(arguments.iter().filter_map(|argument| argument.0));
        for _ in 0..self.random.below(6) {
            let (pointer, other) = (self.seen_pointer(), self.seen_pointer());
            match self.random.below(8) {
                0 if self.frames.len() < MAX_DEPTH => self.call_back()?,
                1..4 => {
                    let found = self.touch(pointer, 4, Labels::default(), None)?;
                    self.seen.extend(found.and_then(|found| found.0));
                }
                _ => drop(self.touch(pointer, 4, Labels::default(), Some(Some(other)))?),
            }
        }
        Ok(self.seen_pointer())
    }

    /// Reads, or writes bytes that may be a pointer. Gives the pointer that was there.
    fn touch(
        &mut self,
        (object, offset): Word,
        size: u64,
        labels: Labels,
        write: Option<Option<Word>>,
    ) -> Result<Option<Word>, Stop> {
        let object = object
            .filter(|&object| self.objects[object] && !self.is_function(object))
            .ok_or(Stop)?;
        let (time, bytes) = (self.tick()?, offset..offset + size as i64);
        if bytes.start < 0 || bytes.end > OBJECT_SIZE {
            return Err(Stop);
        }
        let scope = self.frames.last().map_or(0, |frame| frame.scope);
        let old: Vec<Byte> = bytes
            .clone()
            .map(|at| self.memory.get(&(object, at)).cloned().unwrap_or_default())
            .collect();
        for byte in &old {
            let tags = labels.tag.zip(byte.labels.tag).filter(|_| write.is_none());
            let sides = labels.side.zip(byte.labels.side).filter(|_| byte.scope == scope);
            if tags.is_some_and(|(a, b)| self.program.host(0).tags_are_disjoint(a, b))
                || sides.is_some_and(|(a, b)| a != b)
            {
                return Err(Stop);
            }
        }
        old.iter().for_each(|byte| self.check(byte, write.is_none()));
        if let Some(pointer) = write {
            let writers: Vec<_> =
                self.frames.iter().filter_map(|frame| Some((frame.id, frame.running?.0))).collect();
            for at in bytes {
                let pointer = pointer.filter(|_| at == offset);
                self.memory.insert(
                    (object, at),
                    Byte { time, labels, scope, writers: writers.clone(), pointer },
                );
            }
        }
        Ok(old[0].pointer)
    }

    /// Every access under way touches `byte`: the load or store itself, and the calls around it.
    fn check(&mut self, byte: &Byte, is_read: bool) {
        for frame in &self.frames {
            let Some((access, began)) = frame.running.filter(|&(_, began)| byte.time <= began)
            else {
                continue;
            };
            let claims = &self.claims[frame.function];
            let clobber = claims.clobbers[&access];
            self.checks += 1;
            assert!(
                byte.time <= frame.finished[&clobber],
                "function {}: {:?} at {began} sees a write after {:?}",
                frame.function,
                claims.graph.kind(access),
                (claims.graph.kind(clobber), claims.graph.block(clobber)),
            );
            if let Some((_, writer)) =
                byte.writers.iter().find(|writer| is_read && writer.0 == frame.id)
            {
                let kinds = (claims.graph.kind(access), claims.graph.kind(*writer));
                assert!(
                    claims.readers[writer].contains(&access),
                    "function {}: unlisted reader in {kinds:?}",
                    frame.function
                );
            }
        }
    }

    /// The depth of this recursion is bounded by `MAX_DEPTH`.
    fn call(&mut self, callee: usize, arguments: [Word; PARAMETERS]) -> Result<Word, Stop> {
        if !self.is_function(callee) || self.frames.len() > MAX_DEPTH {
            return Err(Stop);
        }
        let Some(function) = callee.checked_sub(VARIABLES + 1) else {
            return self.outside(arguments);
        };
        let (body, graph) = (&self.program.functions[function], self.claims[function].graph);
        let id = self.tick()?;
        let finished = [(Access::LIVE_ON_ENTRY, id)].into_iter().collect();
        self.frames.push(Frame { id, function, scope: id, finished, running: None });
        let constants = body.ops.iter().map(|(op, _)| match *op {
            Op::Parameter(position) => arguments[position as usize],
            Op::Symbol(symbol) => (Some(symbol.index()), 0),
            _ => (None, 0),
        });
        let (mut values, mut slots): (Vec<Word>, _) = (constants.collect(), Vec::new());
        let (mut from, mut block) = (Block::new(0), Block::new(0));
        loop {
            let (time, before, depth) = (self.tick()?, values.clone(), self.frames.len() - 1);
            let frame = &mut self.frames[depth];
            frame.finished.extend(graph.phi(block).map(|phi| (phi, time)));
            frame.scope = if body.scope == block.index() { time } else { frame.scope };
            for &inst in &body.blocks[block.index()] {
                self.frames[depth].running = graph.access(inst).map(|access| (access, self.clock));
                values[inst.index()] = match &body.ops[inst.index()].0 {
                    Op::Phi(inputs) | Op::Counter(inputs) => {
                        before[inputs.iter().find(|input| input.0 == from).ok_or(Stop)?.1.index()]
                    }
                    Op::Return(value) => {
                        slots.into_iter().for_each(|slot: usize| self.objects[slot] = false);
                        self.frames.pop();
                        return Ok(values[value.index()]);
                    }
                    op => self.step(op, inst, &values, &mut slots)?,
                };
                let def =
                    graph.access(inst).filter(|&access| matches!(graph.kind(access), Kind::Def(_)));
                self.frames[depth].finished.extend(def.map(|def| (def, self.clock)));
            }
            let successors =
                Some(&body.edges[block.index()]).filter(|edges| !edges.is_empty()).ok_or(Stop)?;
            (from, block) = (block, self.random.pick(successors));
        }
    }

    fn step(
        &mut self,
        op: &Op,
        inst: Inst,
        values: &[Word],
        slots: &mut Vec<usize>,
    ) -> Result<Word, Stop> {
        let get = |value: Value| values[value.index()];
        let plain = Labels::default();
        Ok(match *op {
            Op::Slot | Op::Allocate => {
                let object = self.allocate();
                slots.extend(object.0.filter(|_| *op == Op::Slot));
                object
            }
            Op::Choose => (None, self.random.below(4) as i64),
            Op::Add(operand, constant) => (None, get(operand).1 + constant),
            Op::Step { base, bytes, index, in_bounds } => {
                let (object, start) = get(base);
                let end = start + bytes + index.map_or(0, |(index, scale)| get(index).1 * scale);
                let is_inside =
                    [start, end].iter().all(|offset| (0..=OBJECT_SIZE).contains(offset));
                (object.filter(|_| is_inside || !in_bounds), end)
            }
            Op::Select(condition, arms) => get(arms[usize::from(get(condition).1 & 1 == 0)]),
            Op::Load(pointer, size, labels) => {
                self.touch(get(pointer), size, labels, None).map(|_| (None, 0))?
            }
            Op::Store(pointer, size, labels) => {
                self.touch(get(pointer), size, labels, Some(None)).map(|_| (None, 0))?
            }
            Op::StorePointer { value, to } => {
                self.touch(get(to), 4, plain, Some(Some(get(value)))).map(|_| (None, 0))?
            }
            Op::LoadPointer(from) => match self.touch(get(from), 4, plain, None)? {
                Some(pointer) => pointer,
                None if get(from).0 < Some(VARIABLES) => (None, 0),
                None => self.seen_pointer(),
            },
            Op::Call(Callee::Direct(symbol), arguments) => {
                self.call(symbol.index(), arguments.map(get))?
            }
            Op::Call(Callee::Indirect(callee), arguments) => {
                self.call(get(callee).0.ok_or(Stop)?, arguments.map(get))?
            }
            _ => values[inst.index()],
        })
    }
}
