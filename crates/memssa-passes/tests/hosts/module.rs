//! Whole programs: summarised, optimised and run under the checker.

use std::fmt;

use memssa::testing::{Op, Program, Random, execute};
use memssa::{Checker, Dump, Level, MemorySsa, Mistake, Summariser};
use memssa_passes::{Capabilities, Pass, Report, Rewriter};

use crate::host::{Optional, Subject};
use crate::mistakes::Flaw;

pub fn seeds(default: u64) -> std::ops::Range<u64> {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let first = setting("MEMSSA_FIRST_SEED", 0);
    first..first + setting("MEMSSA_SEEDS", default)
}

/// What each pass did.
pub type Reports = [Report; Pass::ALL.len()];

#[derive(Clone)]
pub struct Module(pub Vec<Subject>);

impl Module {
    pub fn new(program: Program, omitted: &[Optional], flaw: Option<Flaw>) -> Self {
        let subject =
            |function| Subject { function, omitted: omitted.to_vec(), flaw, ..Subject::default() };
        let mut module = Self(program.functions.into_iter().map(subject).collect());
        module.summarise();
        module
    }

    pub fn random(seed: u64, omitted: &[Optional], flaw: Option<Flaw>) -> Self {
        let mut program = Program::random(&mut Random::new(seed), 10);
        let has_class =
            |op: &Op| matches!(op, Op::Load(.., it) | Op::Store(.., it) if it.class.is_some());
        let has_classes =
            program.functions.iter().flat_map(|it| &it.ops).any(|it| has_class(&it.0));
        // Only these slots are offered to the passes. Some programs keep theirs for the other passes.
        let offers_slots = flaw.is_none() && !has_classes && !seed.is_multiple_of(3);
        program.functions.iter_mut().for_each(|it| it.has_undefined_slots = offers_slots);
        Self::new(program, omitted, flaw)
    }

    fn summarise(&mut self) {
        self.0.iter_mut().for_each(|it| it.summaries = None);
        if self.0[0].has(Optional::Summaries) {
            let facts = |it: &Subject| Summariser::default().facts(it, it.function.parameters());
            let summaries = Program::solve(self.0.iter().map(facts));
            self.0.iter_mut().for_each(|it| it.summaries = Some(summaries.clone()));
        }
    }

    fn program(&self) -> Program {
        Program {
            functions: self.0.iter().map(|it| it.function.clone()).collect(),
            summaries: None,
        }
    }

    /// The output of a few runs, each of at most `fuel` blocks.
    pub fn run(&self, fuel: usize) -> Result<Vec<Vec<i64>>, Mistake> {
        let (program, mut all) =
            (self.program(), Vec::from_iter(self.0.iter().map(MemorySsa::new)));
        let mut checker = Checker::new(all.iter_mut().zip(&self.0).map(|(ssa, it)| ssa.walker(it)));
        let run = |seed| {
            let output = execute(&program, &mut checker, &mut Random::new(seed), fuel);
            checker.finish().map(|_| output)
        };
        (0..6).map(run).collect()
    }

    /// Runs all passes twice, and tells what each did.
    pub fn optimize(&mut self) -> Reports {
        let mut reports = Reports::default();
        for subject in &mut self.0 {
            let (mut ssa, capabilities) = (MemorySsa::new(subject), capabilities(subject));
            // The first passes would leave the others too little to do.
            let early: [&[Pass]; 3] = [&[], &[Pass::Memcpy, Pass::Sink], &[Pass::Licm]];
            let early = early[subject.function.ops.len() % early.len()];
            for &pass in early.iter().chain(&Pass::ALL).chain(&Pass::ALL) {
                let mut rewriter = Rewriter::new(subject, &mut ssa).with_capabilities(capabilities);
                pass.run_in(&mut rewriter);
                reports[pass as usize] += rewriter.finish();
                if let Err(error) = ssa.verify(subject, Level::Thorough) {
                    panic!("after {pass}: {error}\n{}", Dump(subject));
                }
            }
            // A pass may load bytes whose value it then does not use.
            subject.function.has_undefined_slots = false;
        }
        self.summarise();
        reports
    }

    /// Checks that `after` does what this does, and tells how many outputs it compared.
    pub fn compare(&self, after: &Self) -> usize {
        const FUEL: usize = 40;
        let old = self.run(FUEL).unwrap_or_else(|it| panic!("{it}\n{self}"));
        // New blocks take fuel too.
        let new = after.run(4 * FUEL).unwrap_or_else(|it| panic!("{it}\n{self}\nafter\n{after}"));
        for (old, new) in old.iter().zip(&new) {
            assert!(
                new.starts_with(old),
                "the output differs\n{old:x?}\n{new:x?}\n{self}\nafter\n{after}"
            );
        }
        old.iter().map(Vec::len).sum()
    }
}

fn capabilities(subject: &Subject) -> Capabilities<Subject> {
    let all: [(_, fn(_) -> _); 6] = [
        (Optional::Phis, Capabilities::with_phis),
        (Optional::Motion, Capabilities::with_motion),
        (Optional::Conversion, Capabilities::with_conversion),
        (Optional::FlowEdits, Capabilities::with_flow_edits),
        (Optional::Folding, Capabilities::with_folding),
        (Optional::Slots, Capabilities::with_slots),
    ];
    all.iter().filter(|it| subject.has(it.0)).fold(Capabilities::NONE, |so_far, it| it.1(so_far))
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program().fmt(f)
    }
}
