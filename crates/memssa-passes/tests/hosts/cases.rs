//! Small programs that an earlier host boundary miscompiled, or could not describe.

use memssa::testing::{Function, Labels, Op, Program, VARIABLES};
use memssa::{
    Block, Callee, Class, Host, Inst, Kind, Location, MemorySsa, Size, Symbol, Value, Walker,
};

use crate::host::{Optional, Subject};
use crate::mistakes::Flaw;
use crate::module::Module;

pub fn v(index: usize) -> Value {
    Value::new(index)
}

pub fn load(pointer: usize) -> Op {
    Op::Load(v(pointer), 4, Labels::default())
}

pub fn store(pointer: usize, value: usize) -> Op {
    Op::Store(v(pointer), v(value), 4, Labels::default())
}

/// Values 0 and 1 are the parameters, 2 and 3 the constants 0 and 1. The instructions follow.
pub fn function(blocks: &[(&[Op], &[usize])]) -> Subject {
    let outside = [Op::Parameter(0), Op::Parameter(1), Op::Constant(0), Op::Constant(1)];
    let mut function = Function { ops: outside.map(|op| (op, None)).into(), ..Function::default() };
    for (block, &(ops, edges)) in blocks.iter().enumerate() {
        let first = function.ops.len();
        function.ops.extend(ops.iter().map(|op| (op.clone(), Some(Block::new(block)))));
        function.blocks.push((first..function.ops.len()).map(Inst::new).collect());
        function.edges.push(edges.iter().copied().map(Block::new).collect());
    }
    Subject { function, ..Subject::default() }
}

pub fn listing(subject: &Subject, block: usize) -> Vec<Op> {
    subject.instructions(Block::new(block)).map(|it| subject.op(it.index()).clone()).collect()
}

pub fn module<const N: usize>(
    functions: [Subject; N],
    omitted: &[Optional],
    flaw: Option<Flaw>,
) -> Module {
    let functions = functions.map(|it| it.function).into();
    Module::new(Program { functions, summaries: None }, omitted, flaw)
}

/// The first function after all passes, which must have kept its behaviour.
fn optimized<const N: usize>(functions: [Subject; N], omitted: &[Optional]) -> Subject {
    let before = module(functions, omitted, None);
    let mut after = before.clone();
    after.optimize();
    assert!(before.compare(&after) > 0);
    after.0.swap_remove(0)
}

pub const RETURN: Op = Op::Return(Value::new(0));
/// The second function.
pub const SECOND: Callee = Callee::Direct(Symbol::new(VARIABLES + 2));

#[test]
fn sums_of_different_operands_stay_apart() {
    let ops = [
        Op::Choose,
        Op::Choose,
        Op::Add(v(4), 1),
        Op::Add(v(5), 1),
        Op::Print(v(6)),
        Op::Print(v(7)),
        RETURN,
    ];
    for omitted in [&[][..], &[Optional::Compute, Optional::Operands]] {
        assert_eq!(listing(&optimized([function(&[(&ops, &[])])], omitted), 0), ops);
    }
}

#[test]
fn a_load_is_not_hoisted_above_its_address() {
    let step = Op::Step { base: v(0), bytes: 4, index: None, in_bounds: true };
    let body = [step.clone(), load(4), Op::Print(v(5))];
    let subject = || function(&[(&[], &[1]), (&body, &[1, 2]), (&[RETURN], &[])]);
    assert_eq!(listing(&optimized([subject()], &[]), 0), [step, load(4)]);
    assert_eq!(listing(&optimized([subject()], &[Optional::Compute, Optional::Operands]), 1), body);
}

#[test]
fn a_phi_without_inputs_may_alias_anything() {
    let phi = Op::Phi(vec![(Block::new(1), v(0)), (Block::new(2), v(1))]);
    let join = [phi, store(0, 2), store(4, 3), load(0), Op::Print(v(7)), RETURN];
    let subject = function(&[(&[], &[1, 2]), (&[], &[3]), (&[], &[3]), (&join, &[])]);
    assert_eq!(listing(&optimized([subject], &[Optional::Incoming]), 3), join);
}

#[test]
fn a_callee_writes_even_if_it_does_not_say_that_it_returns() {
    let caller = [store(0, 2), Op::Call(SECOND, [v(0), v(1)]), load(0), Op::Print(v(6)), RETURN];
    for omitted in [&[][..], &[Optional::Returns]] {
        let functions = [function(&[(&caller, &[])]), function(&[(&[store(0, 3), RETURN], &[])])];
        assert!(listing(&optimized(functions, omitted), 0).ends_with(&caller[1..]));
    }
}

#[test]
#[should_panic(expected = "outdated")]
fn a_location_from_before_an_edit_is_refused() {
    let subject = function(&[(&[store(0, 2), store(1, 2)], &[])]);
    let (mut ssa, at) = (MemorySsa::new(&subject), |it| Location::new(v(it), Size::Exactly(4)));
    let old = ssa.walker(&subject).aliases().decompose(at(0));
    ssa.updater(&subject).addresses_changed();
    _ = ssa.walker(&subject).aliases().decompose(at(1)).offset_of(&old);
}

#[test]
fn any_number_of_classes_hold_between_writes_and_through_summaries() {
    const FIELDS: usize = 100;
    let labels = |field| Labels { class: Some(Class::new(field)), ..Labels::default() };
    let set = |object, field| Op::Store(v(object), v(3), 8, labels(field));
    let clobber = |subject: &Subject, inst| {
        let mut ssa = MemorySsa::new(subject);
        let mut walker = ssa.walker(subject);
        walker.graph().kind(walker.clobber(walker.graph().access(Inst::new(inst)).unwrap()))
    };
    let gets = (0..FIELDS).map(|field| Op::Load(v(0), 8, labels(field)));

    let ops = Vec::from_iter((0..2 * FIELDS).map(|at| set(at / FIELDS, at % FIELDS)));
    let writes = function(&[(&ops, &[])]);
    let callee = Vec::from_iter((0..FIELDS).step_by(2).map(|field| set(1, field)).chain([RETURN]));
    let caller = Vec::from_iter([Op::Call(SECOND, [v(0), v(1)])].into_iter().chain(gets));
    let calls = module([function(&[(&caller, &[])]), function(&[(&callee, &[])])], &[], None);
    for field in 0..FIELDS {
        assert_eq!(clobber(&writes, 4 + FIELDS + field), Kind::Def(Inst::new(4 + field)));
        let expected = [Kind::Def(Inst::new(4)), Kind::LiveOnEntry][field % 2];
        assert_eq!(clobber(&calls.0[0], 5 + field), expected, "field {field}");
    }
}

#[test]
fn an_offset_that_does_not_wrap_keeps_its_trap() {
    let linear = |offset| Labels { offset, is_linear: true, ..Labels::default() };
    let after = |step, offset| {
        let (store, load) =
            (Op::Store(v(4), v(3), 4, linear(4)), Op::Load(v(5), 4, linear(offset)));
        let ops = [Op::Choose, Op::Narrow(v(4), step), store, load, Op::Print(v(7)), RETURN];
        listing(&optimized([function(&[(&ops, &[])])], &[]), 0)
    };
    // `store offset=4 (x)`, and then `load offset=8 (x - 4)`, which traps if `x` is below 4.
    assert!(after(-4, 8).contains(&Op::Load(v(5), 4, linear(8))));
    assert!(after(0, 4).contains(&Op::Print(v(3))));
}

#[test]
fn a_store_that_may_trap_goes_if_no_trap_can_show_it() {
    let linear = |offset| Labels { offset, is_linear: true, ..Labels::default() };
    let set = |offset, value| Op::Store(v(4), v(value), 4, linear(offset));
    let after = |stores: &[Op], omitted| {
        let ops = [&[Op::Choose], stores, &[RETURN]].concat();
        let mut left = listing(&optimized([function(&[(&ops, &[])])], omitted), 0);
        left.retain(|op| matches!(op, Op::Store(..)));
        left
    };
    let twice = [set(0, 2), set(0, 3)];
    assert_eq!(after(&twice, &[]), twice[1..]);
    assert_eq!(after(&twice, &[Optional::MayBeFreedBy]), twice);
    // Only the first store to each offset may trap, so nothing sees the fifth.
    let by_turns = [set(0, 2), set(4, 2), set(0, 3), set(8, 2), set(0, 2), set(4, 3), set(0, 4)];
    assert_eq!(after(&by_turns, &[]), [&by_turns[..4], &by_turns[5..]].concat());
}
