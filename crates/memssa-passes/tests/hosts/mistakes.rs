//! Mistakes that a host can make, and what comes of each.
//!
//! Others cannot be written: a computation, load, store, call or return without its list of
//! operands, an action that contradicts the effects, or a capability with a method missing.

use memssa::testing::{Op, VARIABLES};
use memssa::{
    Argument, Block, Call, Capture, Class, Control, Effects, Format, Host, Inst, Level, Location,
    MemorySsa, Operation, Site, Size, Symbol, Tag, Value, VerifyError,
};

use crate::cases::{RETURN, SECOND, function, load, module, store, v};
use crate::host::{Optional, Subject};
use crate::module::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    SizeTooSmall,
    SizeTooLarge,
    Read,
    Write,
    Escape,
    Operand,
    Argument,
    Returned,
    NeverReturns,
    Ordering,
    Trap,
    Edge,
    Order,
    Repeat,
    OneFormat,
    SharedFormat,
    Class,
    Tag,
    Offset,
    Range,
    Width,
    Dereferenceable,
    Base,
    ResultOutside,
    Passes,
    NotPassed,
    SiteOutside,
    SiteTooEarly,
    PhiOutside,
    PhiInput,
    PhiEdge,
    PhiInputMissing,
}

impl Flaw {
    /// Describes `inst` wrongly, if it is of the kind that this flaw is about.
    pub fn effects(self, subject: &Subject, inst: Inst, effects: &mut Effects) -> bool {
        let (op, result) = (subject.op(inst.index()), Value::new(inst.index()));
        let at = |index: usize| op.accesses()[index].1;
        let sized = |size| Location { size: Size::Exactly(size), ..at(0) };
        match (self, op) {
            (Self::SizeTooSmall, &Op::Load(_, 8, _)) => effects.load(result, sized(4), Format(9)),
            (Self::SizeTooLarge, &Op::Store(_, value, 4, _)) => {
                effects.store(value, sized(8), Format(9))
            }
            (Self::Read, Op::Copy(..)) => effects.write(at(0)),
            (Self::Write, Op::Fill(..)) | (Self::Ordering, Op::Fence) => effects.operands([]),
            (Self::Returned, Op::Return(_)) => effects.returns([]),
            (Self::Operand, &Op::Add(..)) => {
                effects.compute(result, Operation(u128::MAX), []);
                effects.deterministic = true;
            }
            (Self::Argument, &Op::Call(callee, [first, _])) => {
                effects.call(Call::new(callee, Some(result)), [Argument::from(first)]);
            }
            (Self::Passes, Op::Phi(_)) => effects.passes(v(0), result),
            (Self::NotPassed, Op::Phi(_)) => effects.operands([]),
            (Self::OneFormat, Op::Load(..)) => effects.load(result, at(0), Format(9)),
            (Self::SharedFormat, Op::LoadPointer(_)) => effects.load(result, at(0), Format(4)),
            _ => {
                subject.toy().effects(inst, effects);
                match (self, op) {
                    (Self::Escape, Op::StorePointer { .. }) => effects.capture = Capture::None,
                    (Self::NeverReturns, Op::Return(_)) => effects.never_returns = true,
                    (Self::Trap, Op::Check(_)) => effects.control = Control::Continues,
                    (Self::Class, Op::Load(..) | Op::Store(..)) => {
                        effects.class = Some(Class::new(inst.index()))
                    }
                    (Self::Tag, Op::Load(..)) => effects.tag = Some(Tag::new(1)),
                    (Self::Tag, Op::Store(..)) => effects.tag = Some(Tag::new(2)),
                    _ => {}
                }
            }
        }
        true
    }

    pub fn instructions(self, subject: &Subject, insts: &mut Vec<Inst>) {
        let is_store = |it: &Inst| matches!(subject.op(it.index()), Op::Store(..));
        let pair = insts.windows(2).position(|pair| pair.iter().all(is_store));
        match (self, pair) {
            (Self::Order, Some(at)) => insts.swap(at, at + 1),
            (Self::Repeat, _) => insts
                .extend(insts.first().copied().filter(|it| *subject.op(it.index()) == Op::Choose)),
            _ => {}
        }
    }

    pub fn site(self, op: &Op, site: Site) -> Site {
        match (self, op, site) {
            (Self::ResultOutside, Op::Load(..), _)
            | (Self::SiteOutside, Op::Choose, _)
            | (Self::PhiOutside, Op::Phi(_), _) => Site::Outside,
            (Self::SiteTooEarly, Op::LoadPointer(_), Site::Inst(inst, _)) => {
                Site::Inst(inst, Block::new(0))
            }
            _ => site,
        }
    }

    pub fn incoming(self, inputs: &mut Vec<(Block, Value)>) {
        match (self, &mut inputs[..]) {
            (Self::PhiInput, [first, second]) => (first.1, second.1) = (second.1, first.1),
            (Self::PhiEdge, [first, ..]) => first.0 = Block::new(0),
            (Self::PhiInputMissing | Self::NotPassed, [first, ..]) => {
                let from = first.0;
                inputs.retain(|it| it.0 != from);
            }
            _ => {}
        }
    }
}

/// Each flaw, with words that the checker must come to say of it.
const REPORTED: &[(Flaw, &str, &str)] = &[
    (Flaw::SizeTooSmall, "reads the byte at", "which its description leaves out"),
    (Flaw::SizeTooLarge, "writes 4 bytes", "but is described with exactly 8"),
    (Flaw::Read, "reads the byte at", "which its description leaves out"),
    (Flaw::Write, "writes the byte at", "which its description leaves out"),
    (Flaw::Escape, "wrote, but", "escapes by an operand, argument or returned value"),
    (Flaw::Operand, "gives", "so an operand or a part of the operation is not described"),
    (Flaw::Argument, "wrote, but", "escapes by an operand, argument or returned value"),
    (Flaw::Returned, "wrote, but", "escapes by an operand, argument or returned value"),
    (Flaw::NeverReturns, "returns", "but is described as never returning"),
    (Flaw::Ordering, "acquires", "but is not described as doing so"),
    (Flaw::Trap, "traps or unwinds", "but its description rules that out"),
    (Flaw::Edge, "goes to", "which is not among its successors"),
    (Flaw::Order, "does not run", "in the order in which it is listed"),
    (Flaw::Repeat, "inst", "is listed twice"),
    (Flaw::OneFormat, "inst", "have one format and different sizes"),
    (Flaw::SharedFormat, "loads", "so their formats must differ"),
    (Flaw::Class, "wrote, but", "their classes differ"),
    (Flaw::Tag, "wrote, but", "their tags are disjoint"),
    (Flaw::Offset, "value", "which `pointer` rules out"),
    (Flaw::Range, "is 0x3", "which `integer` rules out"),
    (Flaw::Dereferenceable, "33 dereferenceable bytes", "but its object ends sooner"),
    (Flaw::Base, "is made of", "whose site does not dominate it"),
    (Flaw::ResultOutside, "gives value", "whose site is elsewhere"),
    (Flaw::Passes, "passes to value", "is not among the inputs of that"),
    (Flaw::NotPassed, "escapes into the opaque", "but no instruction passes it"),
    (Flaw::SiteOutside, "changes", "but its site is outside the function"),
    (Flaw::SiteTooEarly, "the site of", "is not where it is defined"),
    (Flaw::PhiOutside, "the site of", "is not where it is defined"),
    (Flaw::PhiInput, "is not value", "its input from block"),
    (Flaw::PhiEdge, "value", "cannot get its input from block0"),
];

/// A slot that is written through other pointers, which few random programs have.
fn escaping_slot(flaw: Flaw) -> Module {
    let stored = Op::StorePointer { value: v(4), to: v(0) };
    let call = Op::Call(SECOND, [v(4), v(1)]);
    let by = |ops: &[Op]| [&[Op::Slot], ops, &[store(6, 3), load(4), RETURN]].concat();
    let ops = if flaw == Flaw::Returned {
        by(&[Op::Choose, call])
    } else {
        by(&[stored, Op::LoadPointer(v(0))])
    };
    module([function(&[(&ops, &[])]), function(&[(&[RETURN], &[])])], &[], Some(flaw))
}

#[test]
fn the_checker_names_each_harmful_mistake() {
    let is_reported = |&&(flaw, subject, complaint): &&(Flaw, &str, &str)| {
        let random = (0..2000).map(|seed| Module::random(seed, &[], Some(flaw)));
        let mut mistakes =
            [escaping_slot(flaw)].into_iter().chain(random).filter_map(|it| it.run(40).err());
        mistakes.any(|it| it.message.contains(subject) && it.message.contains(complaint))
    };
    let missed = Vec::from_iter(REPORTED.iter().filter(|it| !is_reported(it)));
    assert!(missed.is_empty(), "{missed:?}");
}

#[test]
fn a_call_that_does_not_name_a_private_callee_is_harmless() {
    let run = |operand: Op| {
        let mut functions = [
            function(&[(&[Op::Call(SECOND, [v(0), v(0)]), load(1), RETURN], &[])]),
            function(&[(&[store(1, 3), RETURN], &[])]),
        ];
        functions.iter_mut().for_each(|it| it.function.ops[1].0 = Op::Symbol(Symbol::new(1)));
        functions[0].function.ops[2].0 = operand;
        module(functions, &[Optional::Call], None).run(40).err().map(|it| it.message)
    };
    assert_eq!(run(Op::Null), None);
    assert_eq!(run(Op::Symbol(Symbol::new(VARIABLES + 2))), None);
}

#[test]
fn a_missing_phi_input_is_harmless() {
    for seed in 0..100 {
        let before = Module::random(seed, &[], Some(Flaw::PhiInputMissing));
        let mut after = before.clone();
        after.optimize();
        before.compare(&after);
    }
}

#[test]
fn verify_finds_an_edit_that_was_not_reported() {
    let mut subject = function(&[(&[store(0, 2)], &[])]);
    let ssa = MemorySsa::new(&subject);
    subject.function.ops[4].0 = store(1, 2);
    let error = ssa.verify(&subject, Level::Thorough).unwrap_err();
    assert_eq!(error, VerifyError::Outdated(Inst::new(4)));
    assert_eq!(error.to_string(), "inst4 has changed, and the updater was not told");
}

#[test]
fn verify_finds_a_width_of_no_bits() {
    let step = Op::Step { base: v(0), bytes: 0, index: Some((v(4), 4)), in_bounds: true };
    let mut subject = function(&[(&[Op::Choose, step, load(5)], &[])]);
    subject.flaw = Some(Flaw::Width);
    assert_eq!(
        MemorySsa::new(&subject).verify(&subject, Level::Thorough),
        Err(VerifyError::Width(v(4)))
    );
}

#[test]
fn verify_finds_a_use_before_its_definition() {
    let mut subject = function(&[(&[Op::Print(Value::new(5)), Op::Choose], &[])]);
    let verdict = |subject: &Subject| MemorySsa::new(subject).verify(subject, Level::Thorough);
    assert_eq!(verdict(&subject), Err(VerifyError::Operand(Inst::new(4), Value::new(5))));
    subject.function.blocks[0].reverse();
    assert_eq!(verdict(&subject), Ok(()));
}
