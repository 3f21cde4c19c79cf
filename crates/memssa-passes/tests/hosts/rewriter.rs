//! The public `Rewriter`, as the writer of a pass uses it.

use memssa::testing::Op;
use memssa::{Action, Block, Inst, Kind, Level, MemorySsa, Walker};
use memssa_passes::{Capabilities, Execution, Position, Report, Rewriter, optimize};

use crate::cases::{function, listing, load, store, v};
use crate::host::Subject;
use crate::module::{Module, seeds};

fn rewrite(subject: &mut Subject, pass: impl FnOnce(&mut Rewriter<Subject>)) -> Report {
    let mut ssa = MemorySsa::new(subject);
    let mut rewriter = Rewriter::new(subject, &mut ssa);
    pass(&mut rewriter);
    let report = rewriter.finish();
    assert_eq!(ssa.verify(subject, Level::Thorough), Ok(()));
    report
}

fn clobber(rewriter: &mut Rewriter<Subject>, inst: Inst) -> Kind {
    let mut walker = rewriter.walker();
    walker.graph().kind(walker.clobber(walker.graph().access(inst).unwrap()))
}

#[test]
fn answers_follow_a_store_down_and_up() {
    let mut subject = function(&[(&[store(0, 2)], &[1, 2]), (&[], &[2]), (&[load(0)], &[])]);
    let (moved, reader) = (Inst::new(4), Inst::new(5));
    let report = rewrite(&mut subject, |rewriter| {
        for (position, expected) in [
            (Position::Start(Block::new(1)), Kind::Phi),
            (Position::End(Block::new(2)), Kind::LiveOnEntry),
            (Position::Before(reader), Kind::Def(moved)),
            (Position::End(Block::new(0)), Kind::Def(moved)),
        ] {
            assert!(rewriter.move_to(moved, position, Execution::Guaranteed));
            assert_eq!(clobber(rewriter, reader), expected);
        }
    });
    assert_eq!((report.moved, listing(&subject, 0)), (4, vec![store(0, 2)]));
}

#[test]
fn nothing_moves_above_its_operand() {
    let mut subject = function(&[(&[], &[1]), (&[Op::Choose, Op::Slot, store(5, 4)], &[])]);
    rewrite(&mut subject, |rewriter| {
        let entry = Position::End(Block::new(0));
        for position in [entry, Position::Start(Block::new(1)), Position::Before(Inst::new(5))] {
            assert!(
                !rewriter.move_to(Inst::new(6), position, Execution::Guaranteed),
                "{position:?}"
            );
        }
    });
}

#[test]
fn nothing_moves_without_the_capability() {
    let mut subject = function(&[(&[], &[1]), (&[load(0)], &[])]);
    let mut ssa = MemorySsa::new(&subject);
    let mut rewriter = Rewriter::new(&mut subject, &mut ssa).with_capabilities(Capabilities::NONE);
    assert!(!rewriter.move_to(Inst::new(4), Position::End(Block::new(0)), Execution::Guaranteed));
    assert_eq!(rewriter.set_address(Inst::new(4), v(1)), None);
    assert_eq!(rewriter.finish(), Report::default());
}

#[test]
fn answers_follow_a_new_address() {
    let ops = [Op::Slot, store(0, 2), load(0), Op::Print(v(6)), Op::Slot];
    let mut subject = function(&[(&ops, &[])]);
    rewrite(&mut subject, |rewriter| {
        assert_eq!(rewriter.set_address(Inst::new(5), v(8)), None, "it is defined too late");
        let writer = rewriter.set_address(Inst::new(5), v(4)).unwrap();
        assert_eq!(clobber(rewriter, Inst::new(6)), Kind::LiveOnEntry);
        let reader = rewriter.set_address(Inst::new(6), v(4)).unwrap();
        assert_eq!(clobber(rewriter, reader), Kind::Def(writer));
    });
    assert_eq!(listing(&subject, 0), [Op::Slot, store(4, 2), load(4), Op::Print(v(10)), Op::Slot]);
}

#[test]
fn a_pass_can_alternate_queries_and_edits() {
    let step = |at: usize| [store(0, if at == 0 { 3 } else { 3 + 2 * at }), load(0)];
    let ops = Vec::from_iter((0..50).flat_map(step).chain([Op::Print(v(103))]));
    let mut subject = function(&[(&ops, &[])]);
    let report = rewrite(&mut subject, |rewriter| {
        for reader in (5..104).step_by(2) {
            let writer = clobber(rewriter, Inst::new(reader)).inst().unwrap();
            let Action::Store(stored) = rewriter.model().action(writer) else { panic!() };
            rewriter.replace(v(reader), stored.value);
            rewriter.remove(writer);
        }
    });
    assert_eq!((report.loads_removed, report.stores_removed), (50, 50));
    assert_eq!(listing(&subject, 0), [Op::Print(v(3))]);
}

#[test]
fn output_does_not_depend_on_earlier_queries() {
    let mut total = Report::default();
    for seed in seeds(500) {
        let [cold, warm] = [false, true].map(|asks_first| {
            let mut subject = Module::random(seed, &[], None).0.swap_remove(0);
            let mut ssa = MemorySsa::new(&subject);
            if asks_first {
                ssa.optimize_uses(&subject);
            }
            total += optimize(&mut subject, &mut ssa);
            (subject.function.ops, subject.function.blocks, subject.function.edges)
        });
        assert_eq!(cold, warm, "seed {seed}");
    }
    assert!(total.loads_removed > 0 && total.moved > 0);
}
