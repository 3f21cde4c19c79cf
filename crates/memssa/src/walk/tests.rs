//! The walkers against each other and against execution. `MEMSSA_SEEDS` sets the length of a run.

use alloc::vec::Vec;

use super::{Cache, Effort, TrivialWalker, Walker};
use crate::testing::{Op, Program, Random, execute};
use crate::{Checker, Location, MemorySsa, Placement, Size, Value};

fn for_random_programs(blocks: usize, mut check: impl FnMut(&Program, &mut Random, u64)) {
    let seeds = std::env::var("MEMSSA_SEEDS").map_or(3000, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut Random::new(seed);
        let mut program = Program::random(random, blocks);
        if seed % 4 != 0 {
            program.summarise();
        }
        check(&program, random, seed);
    }
}

fn with_effort(program: &Program, function: usize, effort: Effort) -> MemorySsa {
    let placement = [Placement::Minimal, Placement::Pruned][program.functions[0].ops.len() % 2];
    let mut ssa = MemorySsa::with_placement(&program.host(function), placement);
    ssa.cache = Cache::with_effort(effort);
    ssa
}

#[test]
fn the_index_gives_the_answers_of_the_plain_walk() {
    for_random_programs(40, |program, random, seed| {
        let host = program.host(0);
        let [mut plain, mut indexed] =
            [Effort::Plain, [Effort::Indexed, Effort::default()][usize::from(seed % 3 == 0)]]
                .map(|effort| with_effort(program, 0, effort));
        let (mut plain, mut indexed) = (plain.walker(&host), indexed.walker(&host));
        let (graph, mut pointers) = (plain.graph(), alloc::vec![Value::new(0)]);
        for access in graph.all() {
            let kind = graph.kind(access);
            assert_eq!(
                indexed.clobber(access),
                plain.clobber(access),
                "seed {seed}, {kind:?}: {program}"
            );
            if let Some((Op::Load(pointer, ..) | Op::Store(pointer, ..), _)) =
                kind.inst().map(|inst| &host.function.ops[inst.index()])
            {
                pointers.push(*pointer);
            }
            let pointer = random.pick(&pointers);
            let site = crate::Host::site(&host, pointer).block();
            if site
                .is_none_or(|block| graph.flow().dominators().dominates(block, graph.block(access)))
            {
                let location = Location::new(
                    pointer,
                    random.pick(&[Size::Exactly(4), Size::AtMost(16), Size::Onward]),
                );
                assert_eq!(
                    indexed.clobber_of(location, access),
                    plain.clobber_of(location, access),
                    "seed {seed}, {location:?} at {kind:?}: {program}"
                );
                assert_eq!(
                    indexed.clobber_above(location, access),
                    plain.clobber_above(location, access),
                    "seed {seed}, {location:?} at {kind:?}: {program}"
                );
            }
        }
    });
}

#[test]
fn clobbers_and_readers_hold_when_programs_run() {
    let (mut checks, mut improved) = (0, 0);
    for_random_programs(12, |program, random, seed| {
        let effort = [Effort::Plain, Effort::Indexed, Effort::default()][seed as usize % 3];
        let mut all: Vec<_> =
            (0..program.functions.len()).map(|f| with_effort(program, f, effort)).collect();
        let hosts: Vec<_> = (0..all.len()).map(|function| program.host(function)).collect();
        let walkers = all.iter_mut().zip(&hosts).map(|(ssa, host)| {
            let mut walker = ssa.walker(host);
            let graph = walker.graph();
            improved += graph
                .all()
                .filter(|&it| walker.clobber(it) != TrivialWalker(graph).clobber(it))
                .count();
            walker
        });
        let mut checker = Checker::new(walkers);
        for _ in 0..12 {
            execute(program, &mut checker, random, 100);
            checks += checker.finish().unwrap_or_else(|it| panic!("seed {seed}: {it}\n{program}"));
        }
    });
    assert!(
        checks > 100_000 && improved > 1000,
        "the test checks too little: {checks}, {improved}"
    );
}
