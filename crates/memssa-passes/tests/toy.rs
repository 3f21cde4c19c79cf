//! A whole IR that gets all four passes: words at fixed offsets from one pointer, and block parameters.

use memssa::{
    Block, Control, Effects, Format, Host, Inst, Level, Location, MemorySsa, Site, Size, Value,
};
use memssa_passes::{
    Capabilities, Editor, Motion, NewAccess, Phis, Position, Reason, Weakened, optimize,
};

/// Value 0 is the pointer, and the others up to `FIRST` are arguments. Op `i` gives `FIRST + i`.
const FIRST: usize = 10;

#[derive(Clone, Debug, PartialEq)]
enum Op {
    Load(i64),
    Store(i64, usize),
    /// To one offset from another. It may trap.
    CheckedCopy(i64, i64),
    Print(usize),
    Parameter(Vec<(usize, usize)>),
}
use Op::{CheckedCopy, Load, Parameter, Print, Store};

struct Toy {
    /// Each with its block.
    ops: Vec<(Op, usize)>,
    /// The instructions and the successors of each block.
    blocks: Vec<(Vec<usize>, Vec<usize>)>,
}

impl Toy {
    fn add(&mut self, op: Op, block: usize) -> usize {
        self.ops.push((op, block));
        self.ops.len() - 1
    }

    fn place(&mut self, inst: usize, position: Position) {
        let (block, at) = match position {
            Position::Start(block) => (block.index(), 0),
            Position::End(block) => (block.index(), self.blocks[block.index()].0.len()),
            Position::Before(next) => {
                let block = self.ops[next.index()].1;
                (block, self.blocks[block].0.iter().position(|&it| it == next.index()).unwrap())
            }
        };
        self.ops[inst].1 = block;
        self.blocks[block].0.insert(at, inst);
    }
}

impl Host for Toy {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        (0..self.blocks.len()).map(Block::new)
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.blocks[block.index()].1.iter().copied().map(Block::new)
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.blocks[block.index()].0.iter().copied().map(Inst::new)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        let word = |offset| Location { offset, ..Location::new(Value::new(0), Size::Exactly(4)) };
        effects.control = Control::Continues;
        match self.ops[inst.index()].0 {
            Load(at) => effects.load(Value::new(FIRST + inst.index()), word(at), Format(0)),
            Store(at, value) => effects.store(Value::new(value), word(at), Format(0)),
            CheckedCopy(to, from) => {
                effects.copy(word(to), word(from), None);
                effects.control = Control::MayLeave;
            }
            Print(value) => effects.operands([Value::new(value)]),
            Parameter(_) => unreachable!("parameters are in no block's list"),
        }
    }

    fn site(&self, value: Value) -> Site {
        let Some(index) = value.index().checked_sub(FIRST) else { return Site::Outside };
        match self.ops[index] {
            (Parameter(_), block) => Site::Entry(Block::new(block)),
            (_, block) => Site::Inst(Inst::new(index), Block::new(block)),
        }
    }
}

impl Editor for Toy {
    const CAPABILITIES: Capabilities<Self> = Capabilities::NONE.with_phis().with_motion();

    fn replace_uses(&mut self, old: Value, new: Value) {
        let replace =
            |value: &mut usize| *value = if *value == old.index() { new.index() } else { *value };
        self.ops.iter_mut().for_each(|(op, _)| match op {
            Store(_, value) | Print(value) => replace(value),
            Parameter(inputs) => inputs.iter_mut().for_each(|input| replace(&mut input.1)),
            Load(_) | CheckedCopy(..) => {}
        });
    }

    fn remove(&mut self, inst: Inst) {
        self.blocks[self.ops[inst.index()].1].0.retain(|&other| other != inst.index());
    }

    fn weaken(&mut self, _: Inst, _: Reason) -> Weakened {
        Weakened::Locally
    }
}

impl Phis for Toy {
    fn add_phis(&mut self, _: Value, blocks: &[Block]) -> Option<Vec<Value>> {
        let add = |block: &Block| Value::new(FIRST + self.add(Parameter(vec![]), block.index()));
        Some(blocks.iter().map(add).collect())
    }

    fn set_inputs(&mut self, phi: Value, inputs: &[(Block, Value)]) {
        let inputs = inputs.iter().map(|(from, value)| (from.index(), value.index()));
        self.ops[phi.index() - FIRST].0 = Parameter(inputs.collect());
    }

    fn remove_phi(&mut self, phi: Value) {
        self.set_inputs(phi, &[]);
    }
}

impl Motion for Toy {
    fn can_speculate(&self, _: Inst) -> bool {
        false
    }

    fn move_to(&mut self, inst: Inst, position: Position) -> bool {
        self.remove(inst);
        self.place(inst.index(), position);
        true
    }

    fn insert_access(&mut self, like: &[Inst], new: NewAccess, position: Position) -> Option<Inst> {
        // There is only one pointer, so `new.pointer` changes nothing.
        let (Load(at) | Store(at, _)) = self.ops[like[0].index()].0 else { return None };
        let inst = self.add(new.stored.map_or(Load(at), |value| Store(at, value.index())), 0);
        self.place(inst, position);
        Some(Inst::new(inst))
    }
}

/// The instructions of each block after all passes, and then the parameters.
fn optimized(blocks: &[(&[Op], &[usize])]) -> Vec<Vec<Op>> {
    let mut toy = Toy { ops: Vec::new(), blocks: Vec::new() };
    for (block, &(ops, successors)) in blocks.iter().enumerate() {
        let insts = ops.iter().map(|op| toy.add(op.clone(), block)).collect();
        toy.blocks.push((insts, successors.to_vec()));
    }
    let (mut ssa, given) = (MemorySsa::new(&toy), toy.ops.len());
    optimize(&mut toy, &mut ssa);
    ssa.verify(&toy, Level::Thorough).unwrap();
    let lists =
        toy.blocks.iter().map(|block| block.0.clone()).chain([(given..toy.ops.len()).collect()]);
    lists.map(|list| list.iter().map(|&op| toy.ops[op].0.clone()).collect()).collect()
}

#[test]
fn merges_values_and_removes_overwritten_stores() {
    let after = optimized(&[
        (&[Store(0, 1)], &[1, 2]),
        (&[Store(0, 2)], &[3]),
        (&[Store(0, 3)], &[3]),
        (&[Load(0), Print(13)], &[]),
    ]);
    let parameter = Parameter(vec![(1, 2), (2, 3)]);
    assert_eq!(
        after,
        [vec![], vec![Store(0, 2)], vec![Store(0, 3)], vec![Print(15)], vec![parameter]]
    );
}

#[test]
fn moves_accesses_out_of_loops_and_branches() {
    let after = optimized(&[
        (&[], &[1]),
        (&[Load(0), Store(4, 10), Print(10)], &[1, 2]),
        (&[], &[3, 4]),
        (&[Load(8), Print(13)], &[]),
        (&[Load(8), Print(15)], &[]),
    ]);
    assert_eq!(after[..3], [vec![Load(0), Store(4, 10)], vec![Print(10)], vec![Load(8)]]);
    assert_eq!(after[3..5], [[Print(13)], [Print(13)]]);
}

#[test]
fn a_copy_onto_itself_stays_if_it_may_trap() {
    assert_eq!(optimized(&[(&[CheckedCopy(0, 0)], &[])])[0], [CheckedCopy(0, 0)]);
}
