//! `AliasAnalysis`, `Checker` and `Dump`, on a function of one block.

use memssa::{
    AliasAnalysis, AliasResult, Block, Call, Callee, Checker, Dump, Effects, Format, Host, Inst,
    Location, MemorySsa, Mode, Object, Offset, Origin, Pointer, Site, Size, Value,
};

const PARAMETER: Value = Value::new(0);
const SLOT: Value = Value::new(1);
/// Four bytes into the slot.
const FIELD: Value = Value::new(2);
const LOADED: Value = Value::new(3);

#[derive(Clone, Copy)]
enum Op {
    Load(Value),
    Store(Value),
    Call(Value),
}

struct Line(Vec<Op>);

fn at(pointer: Value, size: u64) -> Location {
    Location::new(pointer, Size::Exactly(size))
}

impl Host for Line {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        [Block::new(0)].into_iter()
    }

    fn successors(&self, _: Block) -> impl Iterator<Item = Block> {
        [].into_iter()
    }

    fn instructions(&self, _: Block) -> impl Iterator<Item = Inst> {
        (0..self.0.len()).map(Inst::new)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        match self.0[inst.index()] {
            Op::Load(from) => effects.load(LOADED, at(from, 4), Format(0)),
            Op::Store(to) => effects.store(PARAMETER, at(to, 4), Format(0)),
            Op::Call(with) => effects.call(Call::new(Callee::Unknown, None), [with.into()]),
        }
    }

    fn site(&self, value: Value) -> Site {
        let load = self.0.iter().position(|op| matches!(op, Op::Load(_)) && value == LOADED);
        load.map_or(Site::Outside, |load| Site::Inst(Inst::new(load), Block::new(0)))
    }

    fn pointer(&self, value: Value) -> Pointer {
        match value {
            PARAMETER => Pointer::Object(Object::new(Origin::Parameter(0))),
            SLOT => Pointer::Object(Object::new(Origin::Stack)),
            FIELD => Pointer::Offset(Offset::new(SLOT, 4)),
            _ => Pointer::Opaque,
        }
    }
}

#[test]
fn alias_compares_objects_and_offsets() {
    let line = Line(vec![]);
    let mut analysis = AliasAnalysis::new(&line);
    let mut with_field = |other| analysis.queries(&line).alias(at(FIELD, 4), other);
    assert_eq!(with_field(Location { offset: 4, ..at(SLOT, 4) }), AliasResult::MustAlias);
    assert_eq!(with_field(at(SLOT, 8)), AliasResult::MayAlias);
    assert_eq!(with_field(at(SLOT, 4)), AliasResult::NoAlias);
    assert_eq!(with_field(at(PARAMETER, 8)), AliasResult::NoAlias);
}

#[test]
fn mod_ref_knows_when_a_slot_escapes() {
    let mut analysis = AliasAnalysis::default();
    let mut modes = |ops: [Op; 4]| {
        let line = Line(ops.into());
        analysis.rebuild(&line);
        [0, 1, 2, 3].map(|it| analysis.queries(&line).mod_ref(Inst::new(it), at(FIELD, 4), None))
    };
    let call = Op::Call(PARAMETER);
    assert_eq!(
        modes([Op::Store(FIELD), Op::Store(SLOT), Op::Load(FIELD), call]),
        [Mode::WRITE, Mode::NONE, Mode::READ, Mode::NONE]
    );
    // A call may release, which publishes even what escapes later.
    assert_eq!(
        modes([call, Op::Store(PARAMETER), Op::Call(SLOT), call]),
        [Mode::READ, Mode::NONE, Mode::BOTH, Mode::BOTH]
    );
}

#[test]
fn the_basic_reports_are_enough_to_refute_an_answer() {
    let line = Line(vec![Op::Store(SLOT), Op::Store(PARAMETER), Op::Load(SLOT)]);
    let mut ssa = MemorySsa::new(&line);
    let mut checker = Checker::new([ssa.walker(&line)]);
    let mut run = |slot, parameter| {
        checker.call(0);
        checker.block(Block::new(0));
        for (inst, address) in [slot, parameter].into_iter().enumerate() {
            checker.instruction(Inst::new(inst));
            checker.write(address, 4);
        }
        checker.instruction(Inst::new(2));
        checker.read(slot, 4);
        checker.ret();
        checker.finish().map_err(|mistake| mistake.to_string())
    };
    let message = "in function 0, inst1 writes the byte at 0x10 that inst0 wrote, but has a \
        clobber above that: value0 and value1 are described as different objects";
    assert_eq!(run(16, 16), Err(message.into()));
    assert_eq!(run(16, 32), Ok(4));
}

#[test]
fn the_dump_has_instructions_and_values() {
    let dump = Dump(&Line(vec![Op::Load(FIELD), Op::Call(LOADED)])).to_string();
    let expected = [
        "block0 -> []\n  inst0: MayLeave; Load value3; reads Exactly(4) at value2+0; format 0; Use\n",
        "  inst1: MayLeave; argument 0, capture All, reads and writes Anywhere at value3+0",
        "value1: Outside\n  pointer Object(Object { origin: Stack,",
        "value2: Outside\n  pointer Offset(Offset { base: value1, bytes: 4,",
        "value3: Inst(inst0, block0)\n  pointer Opaque\n",
    ];
    assert!(expected.iter().all(|part| dump.contains(part)), "{dump}");
}
