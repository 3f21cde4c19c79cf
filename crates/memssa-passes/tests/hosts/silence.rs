//! Whatever a host leaves unsaid may cost precision, and never correctness.

use memssa::testing::{Labels, Op, Program, Random};
use memssa::{Host, Value};
use memssa_passes::Report;

use crate::cases::listing;
use crate::host::{OPTIONAL, Optional};
use crate::module::{Module, Reports, seeds};

/// Optimises a random program for each seed. Tells what each pass did.
fn check(count: u64, omitted: impl Fn(u64) -> Vec<Optional>) -> Reports {
    let (mut total, mut outputs, mut failures) = (Reports::default(), 0, Vec::new());
    for seed in seeds(count) {
        let omitted = omitted(seed);
        let outcome = std::panic::catch_unwind(|| {
            let before = Module::random(seed, &omitted, None);
            let mut after = before.clone();
            (after.optimize(), before.compare(&after))
        });
        let Ok((reports, compared)) = outcome else {
            failures.push((seed, omitted));
            continue;
        };
        total.iter_mut().zip(reports).for_each(|(total, report)| *total += report);
        outputs += compared;
    }
    println!("{outputs} outputs; {}", total.map(|it| it.to_string()).join(" | "));
    assert!(failures.is_empty(), "{} seeds fail: {failures:?}", failures.len());
    assert!(outputs > 20 * seeds(count).count(), "the programs put out too little: {outputs}");
    assert!(!total.contains(&Report::default()), "a pass did nothing: {total:?}");
    total
}

#[test]
fn a_host_that_says_everything() {
    let [sroa, memcpy, loads, dse, licm, hoist, sink] = check(1200, |_| Vec::new());
    let counts = [
        [sroa.loads_removed, sroa.merges_added, sroa.slots_added, sroa.stores_added],
        [memcpy.slots_removed, memcpy.redirected, memcpy.bulk_writes_added, loads.loads_added],
        [sink.moved, sink.stores_added, sink.loads_added, sink.slots_added],
        [loads.loads_removed, loads.others_removed, loads.merges_added, loads.branches_folded],
        [dse.stores_removed, dse.bulk_writes_removed, dse.trimmed, hoist.moved],
        [licm.moved, licm.loads_added, licm.stores_added, licm.blocks_added],
    ];
    assert!(!counts.as_flattened().contains(&0), "some edit is never made: {counts:?}");
}

#[test]
fn each_statement_and_capability_left_out_alone() {
    check(16 * OPTIONAL.len() as u64, |seed| vec![OPTIONAL[seed as usize % OPTIONAL.len()]]);
}

#[test]
fn random_sets_left_out() {
    check(600, |seed| {
        let random = &mut Random::new(!seed);
        let rarity = random.pick(&[2, 4, 8]);
        OPTIONAL.iter().copied().filter(|_| random.one_in(rarity)).collect()
    });
}

/// A random program whose loads and stores go to a few words of linear memory, some at its end.
fn in_linear_memory(seed: u64) -> Module {
    let random = &mut Random::new(seed);
    let mut program = Program::random(random, 10);
    for function in &mut program.functions {
        let index = Value::new(function.blocks[0][0].index());
        for (op, _) in &mut function.ops {
            if let Op::Load(pointer, _, labels) | Op::Store(pointer, _, _, labels) = op {
                let offset = random.pick(&[4, 4, 23, 26, 28]);
                (*pointer, *labels) =
                    (index, Labels { offset, is_linear: true, ..Labels::default() });
            }
        }
    }
    // No block is removed, so a store that goes is a dead one.
    Module::new(program, &[Optional::FlowEdits], None)
}

#[test]
fn stores_that_may_trap_leave_the_same_memory() {
    let stores = |module: &Module| {
        let ops =
            module.0.iter().flat_map(|it| it.blocks().flat_map(|block| listing(it, block.index())));
        ops.filter(|op| matches!(op, Op::Store(..))).count()
    };
    let mut removed = 0;
    for seed in seeds(500) {
        let before = in_linear_memory(seed);
        let mut after = before.clone();
        after.optimize();
        before.compare(&after);
        removed += stores(&before) - stores(&after);
    }
    println!("{removed} stores that may trap were removed");
    assert!(removed > seeds(500).count() / 10, "too few stores are removed: {removed}");
}
