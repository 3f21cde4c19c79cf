//! What a summary tells of parameters, globals and other memory.

use super::*;

const EXPOSED: Symbol = Symbol::new(2);
const PRIVATE: Symbol = Symbol::new(3);
const DECLARED: Symbol = Symbol::new(4);

/// Solves a module whose first function is made by `body` from a parameter and the private global.
/// The second is exposed, and writes that global.
fn solve(body: impl Fn(&mut Function, Value, Value)) -> Summaries {
    let info = |body: &dyn Fn(&mut Function, Value, Value)| {
        let mut f = Function::default();
        let [p, global] = [Op::Parameter(0), Op::Global(PRIVATE)].map(|op| f.node(op, &[]));
        body(&mut f, p, global);
        f.push(0, Op::Return, &[], &[]);
        let facts = Some(Summariser::default().facts(&f, [p]));
        SymbolInfo { facts, replaceable: false, ..SymbolInfo::default() }
    };
    let callback = info(&|f, p, global| _ = f.push(0, Op::Store, &[global, p], &[]));
    let private = SymbolInfo { exposed: false, ..SymbolInfo::default() };
    Summaries::solve([info(&body), callback, SymbolInfo::default(), private, SymbolInfo::default()])
}

/// The modes for the parameter, the two globals and other memory, and the text.
fn summary(body: impl Fn(&mut Function, Value, Value)) -> ([Mode; 4], String) {
    let summaries = solve(body);
    let it = summaries.function(Symbol::new(0)).unwrap();
    ([it.parameter(0), it.global(EXPOSED), it.global(PRIVATE), it.other_memory()], it.to_string())
}

#[test]
fn a_loaded_pointer_may_lead_to_exposed_globals_only() {
    let (modes, text) = summary(|f, p, _| {
        let element = f.push(0, Op::Load, &[p], &[]);
        f.push(0, Op::Store, &[element, element], &[]);
    });
    assert_eq!(modes, [Mode::READ, Mode::WRITE, Mode::NONE, Mode::WRITE]);
    assert_eq!(
        text,
        "reads parameter 0 at 0..8\nwrites shared memory in 0x1\ndoes not capture parameter 0\n"
    );
}

#[test]
fn a_stored_parameter_is_captured() {
    let (modes, text) = summary(|f, p, global| _ = f.push(0, Op::Store, &[global, p], &[]));
    assert_eq!(modes, [Mode::NONE, Mode::NONE, Mode::WRITE, Mode::NONE]);
    assert_eq!(text, "writes symbol3\n");
}

#[test]
fn outside_code_reaches_a_private_global_through_callbacks() {
    let (modes, text) = summary(|f, _, _| _ = f.push(0, Op::Call(DECLARED), &[], &[]));
    assert_eq!(modes, [Mode::NONE, Mode::BOTH, Mode::WRITE, Mode::BOTH]);
    assert!(text.contains("writes what callbacks do\n"), "{text}");
}

#[test]
fn a_function_without_a_body_may_do_anything() {
    let summaries = solve(|_, _, _| {});
    let declared = summaries.function(DECLARED).unwrap();
    assert_eq!((declared.parameter(70), declared.captures(70)), (Mode::BOTH, true));
    assert!(summaries.function(Symbol::new(5)).is_none());
}

/// One block, whose instructions touch the private global in a space of its own, or call function 0.
struct Elsewhere<'s>(&'s [Option<Mode>], Option<&'s Summaries>);

impl Host for Elsewhere<'_> {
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
        let global =
            Location { spaces: Spaces(1 << 1), ..Location::new(Value::new(0), Size::Exactly(8)) };
        match self.0[inst.index()] {
            Some(mode) => effects.add(mode, global),
            None => {
                effects.call(memssa::Call::new(memssa::Callee::Direct(Symbol::new(0)), None), [])
            }
        }
        effects.operands([]);
    }

    fn site(&self, _: Value) -> Site {
        Site::Outside
    }

    fn pointer(&self, _: Value) -> Pointer {
        Pointer::Object(Object::new(Origin::Global(Symbol::new(1))))
    }

    fn summaries(&self) -> Option<&Summaries> {
        self.1
    }
}

#[test]
fn a_global_whose_spaces_are_not_given_may_lie_in_any() {
    let facts = Some(Summariser::default().facts(&Elsewhere(&[Some(Mode::WRITE)], None), []));
    let callee = SymbolInfo { facts, replaceable: false, ..SymbolInfo::default() };
    let summaries =
        Summaries::solve([callee, SymbolInfo { exposed: false, ..SymbolInfo::default() }]);
    let caller = Elsewhere(&[None, Some(Mode::READ)], Some(&summaries));
    let mut ssa = MemorySsa::new(&caller);
    let [call, load] = [0, 1].map(|inst| ssa.graph().access(Inst::new(inst)).unwrap());
    assert_eq!(ssa.walker(&caller).clobber(load), call);
}
