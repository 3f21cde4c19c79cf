//! The recipes give the answers that the guide promises.

use super::*;

type Step<'a> = &'a dyn Fn(&mut Effects);

/// One block. The first values are described by `pointers`, and the last instruction is a load.
struct StraightLine<'a> {
    pointers: &'a [Pointer],
    steps: &'a [Step<'a>],
}

const A: Value = Value::new(0);
const B: Value = Value::new(1);
const C: Value = Value::new(2);
const RESULT: Value = Value::new(3);

impl Host for StraightLine<'_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        [Block::new(0)].into_iter()
    }

    fn successors(&self, _: Block) -> impl Iterator<Item = Block> {
        [].into_iter()
    }

    fn instructions(&self, _: Block) -> impl Iterator<Item = Inst> {
        (0..self.steps.len()).map(Inst::new)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        self.steps[inst.index()](effects);
    }

    fn site(&self, value: Value) -> Site {
        let last = Site::Inst(Inst::new(self.steps.len() - 1), Block::new(0));
        if value == RESULT { last } else { Site::Outside }
    }

    fn pointer(&self, value: Value) -> Pointer {
        self.pointers.get(value.index()).cloned().unwrap_or(Pointer::Opaque)
    }
}

/// The clobber of the last step, and the steps that read what the first one writes.
fn answers(pointers: &[Pointer], steps: &[Step]) -> (usize, Vec<usize>) {
    let host = StraightLine { pointers, steps };
    let mut ssa = MemorySsa::new(&host);
    ssa.verify(&host, Level::Thorough).unwrap();
    let mut walker = ssa.walker(&host);
    let graph = walker.graph();
    let access = |step| graph.access(Inst::new(step)).unwrap();
    let step = |access| graph.kind(access).inst().unwrap().index();
    let mut readers: Vec<_> = walker.readers(access(0)).into_iter().map(step).collect();
    readers.sort_unstable();
    (step(walker.clobber(access(steps.len() - 1))), readers)
}

fn store(at: impl Fn(&mut Effects) -> Location) -> impl Fn(&mut Effects) {
    move |effects| {
        let at = at(effects);
        effects.store(C, at, Format(8));
    }
}

fn load(at: impl Fn(&mut Effects) -> Location) -> impl Fn(&mut Effects) {
    move |effects| {
        let at = at(effects);
        effects.load(RESULT, at, Format(8));
    }
}

fn call(effects: &mut Effects) {
    effects.call(Call::new(Callee::Unknown, None), []);
}

#[test]
fn a_safepoint_reads_only_references_and_clobbers_nothing() {
    for (is_reference, readers) in [(true, vec![2, 3]), (false, vec![3])] {
        let [own, other] =
            [100, 200].map(|it| Field { class: Class::new(it), offset: 8, is_reference });
        let (own, other) = (|it: &mut _| field(it, A, &own), |it: &mut _| field(it, B, &other));
        assert_eq!(
            answers(&[], &[&store(own), &store(other), &safepoint, &load(own)]),
            (0, readers)
        );
    }
}

#[test]
fn a_call_touches_a_frame_only_once_it_has_escaped() {
    let slot = |_: &mut _| Location::new(A, Size::Exactly(8));
    let enter = |effects: &mut _| set_stack_pointer(effects, B, A);
    let link =
        |effects: &mut Effects| effects.store(A, Location::new(B, Size::Exactly(8)), Format(8));
    assert_eq!(answers(&[frame(16)], &[&store(slot), &enter, &call, &load(slot)]).0, 0);
    assert_eq!(answers(&[frame(16)], &[&store(slot), &link, &call, &load(slot)]).0, 2);
}

#[test]
fn a_read_of_a_local_sees_its_assignment() {
    let (first, second) = (|it: &mut _| local(it, A), |it: &mut _| local(it, B));
    let steps: [Step; 4] = [&store(first), &store(second), &call, &load(first)];
    assert_eq!(answers(&[local_address(), local_address()], &steps), (0, vec![3]));
}
