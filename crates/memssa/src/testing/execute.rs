//! An interpreter that reports all that it does to a [`Checker`].
//!
//! It plays the outside code too, which calls back, reads and writes all that it has seen, and
//! puts out what it reads. Only that code, branches and `Choose` draw random numbers, so a program
//! and its optimised form get the same ones.

use alloc::vec::Vec;
use core::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::Random;
use super::program::{CONSTANT, FRESH, Labels, OBJECT_SIZE, Op, PARAMETERS, Program, VARIABLES};
use crate::{Block, Callee, Checker, Class, Host, Tag, Value, tags_are_disjoint};

/// Object `n` starts at `n * STRIDE`. Object 0 is the linear memory, and the symbols follow.
const STRIDE: i64 = 1 << 24;
/// What a step gives that has broken its promise to stay in bounds.
const POISON: i64 = i64::MIN / 2;
/// The object of the function without a body. Those of the others follow.
const OUTSIDE: usize = VARIABLES + 1;
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy, Default)]
struct Byte {
    bits: u8,
    tag: Option<Tag>,
    class: Option<Class>,
    /// It may be copied to a slot, but not looked at.
    is_undefined: bool,
}

enum Stop {
    /// All functions unwind, and outside code goes on.
    Trap,
    /// The run took too long, or did something undefined.
    End,
}

struct Machine<'a, 'c, H> {
    program: &'a Program,
    checker: &'a mut Checker<'c, H>,
    random: &'a mut Random,
    /// The bytes of each object. Functions and dead slots have none.
    objects: Vec<Vec<Byte>>,
    /// What the address of each new object looks like, whichever slots a pass has removed.
    names: HashMap<usize, usize>,
    /// How many calls and objects have taken a name.
    named: usize,
    /// The slots that may hold undefined bytes.
    undefined: HashSet<usize>,
    /// The pointer that each pattern of four bytes stands for.
    pointers: HashMap<i64, i64>,
    /// The side from which each address has been touched in each run of a scope.
    sides: HashMap<(i64, usize), bool>,
    /// The objects that outside code has seen.
    seen: Vec<usize>,
    output: Vec<i64>,
    depth: usize,
    fuel: usize,
}

/// Calls the first function of `program` again and again, until `fuel` blocks have run or it does
/// something undefined, and gives the output. A correct optimisation can only add to its end.
pub fn execute(
    program: &Program,
    checker: &mut Checker<impl Host>,
    random: &mut Random,
    fuel: usize,
) -> Vec<i64> {
    let mut objects = alloc::vec![alloc::vec![Byte::default(); OBJECT_SIZE as usize]; OUTSIDE];
    objects.resize(OUTSIDE + 1 + program.functions.len(), Vec::new());
    let (names, named, undefined, pointers, sides, seen, output) = Default::default();
    let mut machine = Machine {
        program,
        checker,
        random,
        objects,
        names,
        named,
        undefined,
        pointers,
        sides,
        seen,
        output,
        depth: 0,
        fuel,
    };
    let first = object(machine.allocate());
    machine.seen.extend([first, 1, OUTSIDE + 1]);
    while let Ok(()) | Err(Stop::Trap) = machine.call_back() {
        let bytes = machine.seen.iter().chain(&[0]).flat_map(|&it| &machine.objects[it]);
        machine
            .output
            .push(bytes.fold(0, |hash: i64, it| hash.wrapping_mul(257) ^ i64::from(it.bits)));
    }
    machine.output
}

fn object(pointer: i64) -> usize {
    (pointer + STRIDE / 2).div_euclid(STRIDE) as usize
}

fn start(object: usize) -> i64 {
    object as i64 * STRIDE
}

fn defined(holds: bool) -> Result<(), Stop> {
    if holds { Ok(()) } else { Err(Stop::End) }
}

impl<H: Host> Machine<'_, '_, H> {
    fn allocate(&mut self) -> i64 {
        let address = start(self.objects.len());
        self.objects
            .push(alloc::vec![Byte { bits: FRESH, ..Byte::default() }; OBJECT_SIZE as usize]);
        self.checker.allocate(address as u64, OBJECT_SIZE as u64);
        address
    }

    /// A name for a call or an object, with room after it for the call's slots.
    fn next_name(&mut self) -> usize {
        self.named += 1;
        self.named << 16
    }

    fn undefine(&mut self, object: usize) {
        let is_undefined = self.undefined.contains(&object);
        self.objects[object].iter_mut().for_each(|byte| byte.is_undefined = is_undefined);
    }

    fn is_function(&self, object: usize) -> bool {
        (OUTSIDE..=OUTSIDE + self.program.functions.len()).contains(&object)
    }

    fn see(&mut self, pointer: i64) -> Result<(), Stop> {
        let new = Some(object(pointer))
            .filter(|it| *it != 0 && pointer != POISON && !self.seen.contains(it));
        self.seen.extend(new);
        defined(pointer != POISON)
    }

    fn seen_pointer(&mut self) -> i64 {
        let data =
            Vec::from_iter(self.seen.iter().copied().filter(|&it| !self.objects[it].is_empty()));
        start(self.random.pick(&data)) + self.random.pick(&[0, 0, 4, 8])
    }

    /// Outside code calls a function whose address it has.
    fn call_back(&mut self) -> Result<(), Stop> {
        let functions =
            Vec::from_iter(self.seen.iter().copied().filter(|&it| self.is_function(it)));
        let (callee, arguments) =
            (self.random.pick(&functions), [self.seen_pointer(), self.seen_pointer()]);
        self.call(callee, arguments).and_then(|result| self.see(result))
    }

    /// What a callee without a body does, or another thread.
    fn outside(&mut self, may_call: bool) -> Result<i64, Stop> {
        for _ in 0..self.random.below(6) {
            let (at, other, plain) = (self.seen_pointer(), self.seen_pointer(), Labels::default());
            match self.random.below(10) {
                0 if may_call && self.depth < MAX_DEPTH => self.call_back()?,
                1..4 => {
                    let bits = self.load(at, 4, plain)?;
                    self.output.push(bits);
                    self.see(self.decode(bits))?;
                }
                4 => self.load(at % 16, 4, plain).map(|bits| self.output.push(bits))?,
                5 => self.store(at % 16, 4, plain, self.output.len() as i64)?,
                _ => self.encode(other).and_then(|bits| self.store(at, 4, plain, bits))?,
            }
        }
        Ok(self.seen_pointer())
    }

    /// The four bytes for a pointer. They can be copied, but are scattered so that none is forged.
    fn encode(&mut self, pointer: i64) -> Result<i64, Stop> {
        let name = self
            .names
            .get(&object(pointer))
            .map_or(pointer, |&it| pointer - start(object(pointer)) + start(it));
        let bits = ((name as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as i64;
        self.pointers.insert(bits, pointer);
        defined(pointer != POISON).map(|()| bits)
    }

    /// A new object is full of pointers to the first that outside code has. Other bytes are null.
    fn decode(&self, bits: i64) -> i64 {
        let is_fresh = bits == i64::from(u32::from_le_bytes([FRESH; 4]));
        if is_fresh { start(self.seen[0]) } else { self.pointers.get(&bits).copied().unwrap_or(0) }
    }

    fn bytes(&mut self, address: i64, size: u64, labels: Labels) -> Result<&mut [Byte], Stop> {
        let bytes = self.objects.get_mut(object(address)).ok_or(Stop::End)?;
        let offset = usize::try_from(address - start(object(address))).map_err(|_| Stop::End)?;
        let bytes = bytes.get_mut(offset..offset + size as usize).ok_or(Stop::End)?;
        if let Some(class) = labels.class {
            defined(bytes.iter_mut().all(|byte| *byte.class.get_or_insert(class) == class))?;
        }
        Ok(bytes)
    }

    fn load(&mut self, address: i64, size: u64, labels: Labels) -> Result<i64, Stop> {
        let (host, bytes) = (self.program.host(0), self.bytes(address, size, labels)?);
        let mut tags = bytes.iter().filter_map(|byte| labels.tag.zip(byte.tag));
        defined(!tags.any(|(ours, theirs)| tags_are_disjoint(&host, ours, theirs)))?;
        defined(bytes.iter().all(|byte| !byte.is_undefined))?;
        let bits = bytes.iter().rfold(0, |bits, byte| bits << 8 | i64::from(byte.bits));
        self.checker.read(address as u64, size);
        Ok(bits)
    }

    fn store(&mut self, address: i64, size: u64, labels: Labels, bits: i64) -> Result<(), Stop> {
        defined(object(address) != 1 + CONSTANT)?;
        for (byte, bits) in self.bytes(address, size, labels)?.iter_mut().zip(bits.to_le_bytes()) {
            (byte.bits, byte.tag, byte.is_undefined) = (bits, labels.tag, false);
        }
        self.checker.write(address as u64, size);
        Ok(())
    }

    /// The address of an access, in the run of the function's scope that is named `scope`.
    fn address(
        &mut self,
        pointer: i64,
        size: u64,
        labels: Labels,
        scope: usize,
    ) -> Result<i64, Stop> {
        let address = pointer + labels.offset;
        match labels.is_linear {
            true if address + size as i64 > OBJECT_SIZE => return Err(Stop::Trap),
            true => {}
            false => defined(object(address) != 0)?,
        }
        if let Some(side) = labels.side {
            let mut bytes = address..address + size as i64;
            defined(bytes.all(|at| *self.sides.entry((at, scope)).or_insert(side) == side))?;
        }
        Ok(address)
    }

    /// The depth of this recursion is bounded by `MAX_DEPTH`.
    fn call(&mut self, callee: usize, arguments: [i64; PARAMETERS]) -> Result<i64, Stop> {
        defined(self.is_function(callee) && self.depth <= MAX_DEPTH)?;
        let Some(function) = callee.checked_sub(OUTSIDE + 1) else {
            arguments.into_iter().try_for_each(|argument| self.see(argument))?;
            return self.outside(true);
        };
        let mut slots = Vec::new();
        self.checker.call(function);
        self.depth += 1;
        let result = self.run(function, arguments, &mut slots);
        self.depth -= 1;
        slots.into_iter().for_each(|slot| self.objects[slot].clear());
        match result {
            Ok(_) => self.checker.ret(),
            Err(Stop::Trap) => self.checker.unwind(),
            Err(Stop::End) => {}
        }
        result
    }

    fn run(
        &mut self,
        function: usize,
        arguments: [i64; PARAMETERS],
        slots: &mut Vec<usize>,
    ) -> Result<i64, Stop> {
        let body = &self.program.functions[function];
        let mut values = alloc::vec![0; body.ops.len()];
        for (index, (op, _)) in body.ops.iter().enumerate() {
            let bits = match *op {
                Op::Parameter(position) => arguments[position as usize],
                Op::Symbol(symbol) => start(1 + symbol.index()),
                Op::Constant(constant) => constant,
                Op::Null => 0,
                _ => continue,
            };
            self.define(&mut values, index, bits);
        }
        let frame = self.next_name();
        let (mut from, mut block, mut scope) = (Block::new(0), Block::new(0), self.fuel);
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::End)?;
            self.checker.block(block);
            scope = if body.scope == block.index() { self.fuel } else { scope };
            let (before, edges, mut taken) = (values.clone(), &body.edges[block.index()], None);
            for &inst in &body.blocks[block.index()] {
                self.checker.instruction(inst);
                let op = &body.ops[inst.index()].0;
                let bits = match op {
                    Op::Phi(inputs) | Op::Counter(inputs) => {
                        before[inputs.iter().find(|it| it.0 == from).ok_or(Stop::End)?.1.index()]
                    }
                    Op::Return(value) => return Ok(values[value.index()]),
                    Op::Branch(value) => *taken.insert(values[value.index()]),
                    _ => self.step(op, &values, scope)?,
                };
                if *op == Op::Slot && block.index() == 0 {
                    let renamed =
                        body.renamed_slots.iter().rfind(|it| it.0.index() == inst.index());
                    self.names.insert(
                        object(bits),
                        frame + renamed.map_or(inst.index(), |it| it.1.index()),
                    );
                    if body.has_undefined_slots {
                        self.undefined.insert(object(bits));
                        self.undefine(object(bits));
                    }
                } else if matches!(op, Op::Slot | Op::Allocate) {
                    let name = self.next_name();
                    self.names.insert(object(bits), name);
                }
                slots.extend((*op == Op::Slot).then(|| object(bits)));
                self.define(&mut values, inst.index(), bits);
            }
            defined(!edges.is_empty())?;
            let edge = match taken {
                Some(bits) => bits as usize % edges.len(),
                None if edges.len() == 1 => 0,
                None => self.random.below(edges.len()),
            };
            (from, block) = (block, edges[edge]);
        }
    }

    fn define(&mut self, values: &mut [i64], index: usize, bits: i64) {
        values[index] = bits;
        if bits != POISON {
            self.checker.value(Value::new(index), bits as u64);
        }
    }

    fn step(&mut self, op: &Op, values: &[i64], scope: usize) -> Result<i64, Stop> {
        let (get, plain) = (|value: Value| values[value.index()], Labels::default());
        let at = |value: Value| defined(object(get(value)) != 0).map(|()| get(value));
        Ok(match *op {
            Op::Slot | Op::Allocate => self.allocate(),
            Op::Choose => self.random.below(4) as i64,
            Op::Add(operand, constant) => get(operand) + constant,
            Op::Multiply(operand, constant) => get(operand).wrapping_mul(constant),
            Op::Bits(operand, shift, mask) => get(operand) >> shift & mask,
            Op::Narrow(operand, constant) => (get(operand) + constant) & 0xffff_ffff,
            Op::Step { base, bytes, index, in_bounds } => {
                let end = get(base) + bytes + index.map_or(0, |(index, scale)| get(index) * scale);
                let is_inside = |it| (0..=OBJECT_SIZE).contains(&(it - start(object(get(base)))));
                let is_poison =
                    get(base) == POISON || in_bounds && !(is_inside(get(base)) && is_inside(end));
                if is_poison { POISON } else { end }
            }
            Op::Select(condition, arms) => get(arms[usize::from(get(condition) & 1 == 0)]),
            Op::Load(pointer, size, labels) => {
                let address = self.address(get(pointer), size, labels, scope)?;
                self.load(address, size, labels)?
            }
            Op::Store(pointer, value, size, labels) => {
                let address = self.address(get(pointer), size, labels, scope)?;
                self.store(address, size, labels, get(value)).map(|()| 0)?
            }
            Op::LoadPointer(from) => {
                self.load(at(from)?, 4, plain).map(|bits| self.decode(bits))?
            }
            Op::StorePointer { value, to } => self
                .encode(get(value))
                .and_then(|bits| self.store(at(to)?, 4, plain, bits))
                .map(|()| 0)?,
            Op::Fill(to, byte, ref bytes) => self.fill(at(to)?, bytes.clone(), get(byte) as u8)?,
            // As in C, a copy has the type of its source.
            Op::Copy([to, from], ref bytes) => {
                let (to, from, size) = (
                    at(to)? + bytes.start,
                    at(from)? + bytes.start,
                    bytes.end.abs_diff(bytes.start),
                );
                let read = self.bytes(from, size, plain)?.to_vec();
                self.checker.read(from as u64, size);
                self.set(to, read)?
            }
            Op::Discard(start) => {
                self.fill(at(start)?, 0..OBJECT_SIZE, FRESH)?;
                self.undefine(object(get(start)));
                0
            }
            Op::Fence => {
                self.checker.acquire();
                self.checker.release();
                self.outside(false)?
            }
            Op::Print(value) => {
                self.output.push(get(value));
                0
            }
            Op::Check(value) if get(value) & 7 != 3 => 0,
            Op::Check(_) | Op::Abort => return Err(Stop::Trap),
            Op::Call(Callee::Direct(symbol), arguments) => {
                self.call(1 + symbol.index(), arguments.map(get))?
            }
            Op::Call(Callee::Indirect(callee), arguments) => {
                self.call(object(get(callee)), arguments.map(get))?
            }
            _ => unreachable!("{op:?} is no instruction"),
        })
    }

    fn fill(&mut self, pointer: i64, bytes: Range<i64>, bits: u8) -> Result<i64, Stop> {
        self.set(pointer + bytes.start, bytes.map(|_| Byte { bits, ..Byte::default() }))
    }

    fn set(&mut self, address: i64, bytes: impl IntoIterator<Item = Byte>) -> Result<i64, Stop> {
        for (address, Byte { bits, tag, is_undefined, .. }) in (address..).zip(bytes) {
            defined(!is_undefined || self.undefined.contains(&object(address)))?;
            self.store(address, 1, Labels { tag, ..Labels::default() }, bits.into())?;
            self.bytes(address, 1, Labels::default())?[0].is_undefined = is_undefined;
        }
        Ok(0)
    }
}
