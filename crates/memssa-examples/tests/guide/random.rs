//! Random modules in the guide's IR pass the checker, and do the same after `optimize`.

use fastrand::Rng;

use super::*;

const FUNCTIONS: usize = 3;
/// The size of every object. Memory starts with the two arguments' objects and one global.
const SIZE: u64 = 32;

/// A function that calls only those before it. Each block is a loop, a branch or a jump.
fn generate(rng: &mut Rng, index: usize) -> Function {
    let mut f = Function::default();
    let global = Op::Global(Symbol::new(FUNCTIONS));
    let objects = [Op::Parameter(0), Op::Parameter(1), Op::Slot(SIZE), Op::Slot(SIZE), global];
    let objects = objects.map(|op| f.node(op, &[]));
    let constants = [0, 1, 2, 3, -1].map(|number| f.node(Op::Constant(number), &[]));
    let pick = |rng: &mut Rng, values: &[Value]| values[rng.usize(..values.len())];
    let (mut bases, mut numbers) = (objects.to_vec(), constants.to_vec());
    let fill = |f: &mut Function, rng: &mut Rng, block, bases: &[_], numbers: &mut Vec<_>| {
        for _ in 0..rng.usize(..5) {
            let (mut at, number) = (pick(rng, bases), pick(rng, numbers));
            if rng.bool() {
                at = f.push(block, Op::Element, &[at, pick(rng, &constants[..2])], &[]);
            }
            let (op, operands) = match rng.u8(..10) {
                0 if index > 0 => (
                    Op::Call(Symbol::new(rng.usize(..index))),
                    vec![pick(rng, bases), pick(rng, bases)],
                ),
                0 | 1 => (Op::Add, vec![number, pick(rng, numbers)]),
                2 => (Op::LoadByte, vec![at]),
                3..6 => (Op::Load, vec![at]),
                _ => (Op::Store, vec![at, number]),
            };
            let value = f.push(block, op, &operands, &[]);
            numbers.extend((op != Op::Store).then_some(value));
        }
    };
    let mut top = 0;
    for _ in 0..rng.usize(1..5) {
        let (side, join) = (top + 1, top + 2);
        fill(&mut f, rng, top, &bases, &mut numbers);
        f.push(top, Op::Branch, &[pick(rng, &numbers)], &[side, join]);
        let counter = rng.bool().then(|| f.push(side, Op::Phi, &[], &[]));
        let mut inner = numbers.clone();
        fill(&mut f, rng, side, &bases, &mut inner);
        if let Some(counter) = counter {
            let next = f.push(side, Op::Add, &[counter, constants[4]], &[]);
            f.set_inputs(counter, &[(Block::new(top), constants[3]), (Block::new(side), next)]);
            f.push(side, Op::Branch, &[next], &[side, join]);
        } else {
            f.push(side, Op::Branch, &[], &[join]);
        }
        let inputs = [[&bases, &bases], [&numbers, &inner]].map(|it| it.map(|it| pick(rng, it)));
        bases.push(f.push(join, Op::Phi, &inputs[0], &[top, side]));
        numbers.push(f.push(join, Op::Phi, &inputs[1], &[top, side]));
        top = join;
    }
    fill(&mut f, rng, top, &bases, &mut numbers);
    f.push(top, Op::Return, &[pick(rng, &numbers)], &[]);
    f
}

struct Machine<'a> {
    functions: &'a [Function],
    checker: Checker<'a, Function>,
    memory: Vec<u8>,
}

impl Machine<'_> {
    fn call(&mut self, index: usize, arguments: &[u64]) -> u64 {
        let f = &self.functions[index];
        self.checker.call(index);
        let mut values = vec![0; f.nodes.len()];
        for (number, node) in f.nodes.iter().enumerate() {
            values[number] = match node.op {
                Op::Parameter(position) => arguments[position as usize],
                Op::Constant(bits) => bits as u64,
                Op::Global(_) => 2 * SIZE,
                Op::Slot(size) => {
                    let address = self.memory.len();
                    self.memory.resize(address + size as usize, 0);
                    self.checker.allocate(address as u64, size);
                    address as u64
                }
                _ => continue,
            };
            self.checker.value(Value::new(number), values[number]);
        }
        let (mut from, mut block) = (Block::new(0), Block::new(0));
        loop {
            self.checker.block(block);
            let before = values.clone();
            for inst in f.instructions(block) {
                self.checker.instruction(inst);
                let (node, value) = (&f.nodes[inst.index()], Value::new(inst.index()));
                let operands: Vec<_> = node.operands.iter().map(|it| values[it.index()]).collect();
                values[inst.index()] = match node.op {
                    Op::Phi => before[f.incoming(value).find(|it| it.0 == from).unwrap().1.index()],
                    Op::Branch => {
                        (from, block) = (block, node.edges[usize::from(operands == [0])]);
                        break;
                    }
                    Op::Return => {
                        self.checker.ret();
                        return operands[0];
                    }
                    op => self.execute(op, &operands),
                };
                self.checker.value(value, values[inst.index()]);
            }
        }
    }

    fn execute(&mut self, op: Op, operands: &[u64]) -> u64 {
        match (op, operands) {
            (Op::Add, &[a, b]) => a.wrapping_add(b),
            (Op::Element, &[pointer, index]) => pointer + 8 * index,
            (Op::Byte(byte), &[word]) => (word >> (8 * byte)) & 0xff,
            (Op::Call(callee), _) => self.call(callee.index(), operands),
            (Op::Store, &[at, word]) => {
                self.checker.write(at, 8);
                self.memory[at as usize..][..8].copy_from_slice(&word.to_le_bytes());
                0
            }
            _ => {
                let size = if op == Op::Load { 8 } else { 1 };
                self.checker.read(operands[0], size as u64);
                let bytes = self.memory[operands[0] as usize..][..size].iter().rev();
                bytes.fold(0, |word, &byte| word << 8 | u64::from(byte))
            }
        }
    }
}

/// The result of the last function and the memory that it leaves, with and without equal arguments.
fn run(functions: &[Function], seed: u64) -> [(u64, Vec<u8>); 2] {
    let mut graphs: Vec<_> = functions.iter().map(MemorySsa::new).collect();
    [0, SIZE].map(|second| {
        let checker = Checker::new(graphs.iter_mut().zip(functions).map(|(ssa, f)| ssa.walker(f)));
        let mut machine = Machine { functions, checker, memory: (0..3 * SIZE as u8).collect() };
        let result = machine.call(FUNCTIONS - 1, &[0, second]);
        machine.checker.finish().unwrap_or_else(|mistake| panic!("seed {seed}: {mistake}"));
        (result, machine.memory[..3 * SIZE as usize].to_vec())
    })
}

#[test]
fn optimised_modules_do_the_same() {
    let mut total = Report::default();
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let mut functions: Vec<_> = (0..FUNCTIONS).map(|index| generate(rng, index)).collect();
        if rng.bool() {
            summarise(&mut functions, 1);
        }
        let before = run(&functions, seed);
        for function in &mut functions {
            let mut ssa = MemorySsa::new(function);
            let verdict = optimize_with(function, &mut ssa, |pass, report, function, ssa| {
                total += report;
                ssa.verify(function, Level::Thorough).map_err(|error| (pass, error))
            });
            assert_eq!(verdict, Ok(()), "seed {seed}");
        }
        assert_eq!(run(&functions, seed), before, "seed {seed}");
    }
    let Report { merges_added, moved, stores_added, blocks_added, branches_folded, .. } = total;
    assert!(![merges_added, moved, stores_added, blocks_added, branches_folded].contains(&0));
}
