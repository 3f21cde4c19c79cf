//! Times the library's calls for `tools/bench.py`: `timing queries|stores|rounds|flow|alternating FILE`.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::time::Instant;

use memssa::testing::Random;
use memssa::{Action, Edit, Graph, Kind, Level, MemorySsa, Walker};
use memssa_ir::{Inst, Module, NewInst, Opcode, Position, Type, Value, ValueKind};
use memssa_llvm::{Context, FunctionHost, Rules, block_id, inst_id, ir_block};
use memssa_passes::Position::Before;
use memssa_passes::{Execution, NewAccess, Rewriter};

/// The command's allocator, so that all figures are taken with the same one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The least constant that a marked store of `tools/corpus/shapes.py` writes.
const MARK: i64 = 1_000_000_000;
const ROUNDS: usize = 10_000;

#[derive(Default)]
struct Seconds(BTreeMap<&'static str, f64>);

impl Seconds {
    fn time<T>(&mut self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        let seconds = start.elapsed().as_secs_f64();
        *self.0.entry(name).or_default() += seconds;
        result
    }
}

fn all(host: &FunctionHost, opcode: Opcode) -> Vec<Inst> {
    host.function().all_insts().filter(|&inst| host.function()[inst].opcode() == opcode).collect()
}

fn ask_all(host: &FunctionHost, ssa: &mut MemorySsa) {
    for load in all(host, Opcode::Load) {
        let access = ssa.graph().access(inst_id(load)).expect("a load has an access");
        std::hint::black_box(ssa.walker(host).clobber(access));
    }
}

/// Builds each graph and finds the clobbers of its uses, clocked as `referee time` does.
fn queries(module: &Module, seconds: &mut Seconds) -> Result<(), memssa_ir::Error> {
    let context = seconds.time("build", || Context::new(module, Rules::LLVM));
    let (mut reader, mut ssa) = (module.reader(), MemorySsa::default());
    for global in module.definitions() {
        let function = reader.read_in_place(global)?;
        let host = seconds.time("build", || context.host(function));
        seconds.time("build", || ssa.rebuild(&host));
        seconds.time("query", || ssa.optimize_uses(&host));
    }
    Ok(())
}

/// Takes each store out and puts it back, clocked as `referee edits` does: once on a fresh graph,
/// and once on one whose walker has answered every load.
fn stores(host: &mut FunctionHost, ssa: &mut MemorySsa, seconds: &mut Seconds) {
    for name in ["fresh", "asked"] {
        for store in all(host, Opcode::Store) {
            let block = block_id(host.function()[store].block());
            seconds.time(name, || {
                let mut updater = ssa.updater(host);
                updater.removed(inst_id(store));
                updater.inserted(inst_id(store), block);
            });
        }
        ssa.rebuild(host);
        ask_all(host, ssa);
    }
}

/// Replaces random marked stores of a shape by copies, and checks the answer of each one's load.
fn rounds(host: &mut FunctionHost, ssa: &mut MemorySsa, seconds: &mut Seconds) {
    let (function, random) = (host.function(), &mut Random::new(0));
    let loads = all(host, Opcode::Load).into_iter().map(|load| (function.address(load), load));
    let loads: HashMap<_, _> = loads.collect();
    let value = |store| host.module().as_int(function.operands(store)[0]);
    let marked = all(host, Opcode::Store).into_iter().filter(|&store| value(store) >= Some(MARK));
    let mut pairs: Vec<_> = marked.map(|store| (store, loads[&function.address(store)])).collect();
    ask_all(host, ssa);
    let mut round = || {
        let picked = random.below(pairs.len());
        let (store, load) = &mut pairs[picked];
        let next = host.function().next_inst(*store).expect("a store ends no block");
        host.function_mut().erase(*store);
        ssa.updater(host).removed(inst_id(*store));
        *store = host.function_mut().insert_copy(Position::Before(next), *store);
        ssa.updater(host).inserted(inst_id(*store), block_id(host.function()[next].block()));
        let load = ssa.graph().access(inst_id(*load)).expect("a load has an access");
        let clobber = ssa.walker(host).clobber(load);
        assert_eq!(ssa.graph().kind(clobber), Kind::Def(inst_id(*store)));
    };
    seconds.time("rounds", || (0..ROUNDS).for_each(|_| round()));
}

/// The place one step above `inst`: before its neighbour, or at the end of its block's immediate
/// dominator. `None` if an operand would not be available there.
fn step_up(host: &FunctionHost, graph: &Graph, inst: Inst) -> Option<Inst> {
    let (function, block) = (host.function(), host.function()[inst].block());
    let previous = function.prev_inst(inst).filter(|&it| function[it].opcode() != Opcode::Phi);
    let above = || graph.flow().dominators().parent(block_id(block));
    let place = previous.or_else(|| function.terminator(ir_block(above()?)))?;
    let is_left = |operand: &Value| match operand.kind() {
        ValueKind::Inst(it) => it == place || previous.is_none() && function[it].block() == block,
        _ => false,
    };
    let is_pad = function[place].opcode() == Opcode::LandingPad;
    (!is_pad && !function.operands(inst).iter().any(is_left)).then_some(place)
}

/// Moves each instruction of a kind up and down again, then inserts a copy and removes it. After
/// every edit it asks for the clobber of a load. Then it edits the loads through a `Rewriter`.
fn alternating(host: &mut FunctionHost, ssa: &mut MemorySsa, seconds: &mut Seconds) {
    let loads = all(host, Opcode::Load);
    let mut next_load = loads.iter().copied().map(inst_id).cycle();
    let mut ask = |host: &FunctionHost, ssa: &mut MemorySsa| {
        let access = next_load.next().and_then(|load| ssa.graph().access(load));
        std::hint::black_box(access.map(|access| ssa.walker(host).clobber(access)));
    };
    let kinds = [
        ("loads", Opcode::Load),
        ("stores", Opcode::Store),
        ("calls", Opcode::Call),
        ("addresses", Opcode::GetElementPtr),
    ];
    for (name, opcode) in kinds {
        let insts = all(host, opcode);
        ssa.rebuild(host);
        let mut edit = |inst: Inst| {
            let Some(next) = host.function().next_inst(inst) else { return };
            for place in step_up(host, ssa.graph(), inst).into_iter().chain([next]) {
                host.function_mut().move_to(inst, Position::Before(place));
                ssa.updater(host).moved(inst_id(inst), block_id(host.function()[inst].block()));
                ask(host, ssa);
            }
            let copy = host.function_mut().insert_copy(Position::Before(inst), inst);
            ssa.updater(host).inserted(inst_id(copy), block_id(host.function()[inst].block()));
            ask(host, ssa);
            host.function_mut().erase(copy);
            ssa.updater(host).removed(inst_id(copy));
            ask(host, ssa);
        };
        if !insts.is_empty() {
            seconds.time(name, || insts.into_iter().for_each(&mut edit));
        }
    }

    let mut rewriter = Rewriter::new(host, ssa);
    let mut rewrite = |&load: &Inst| {
        let place = step_up(rewriter.host(), rewriter.graph(), load);
        let (load, execution) = (inst_id(load), Execution::Guaranteed);
        let ask = |rewriter: &mut Rewriter<_>| {
            let access = rewriter.graph().access(load).expect("a load has an access");
            std::hint::black_box(rewriter.walker().clobber(access));
        };
        ask(&mut rewriter);
        let new = NewAccess { stored: None, pointer: None, execution };
        let copy = rewriter.insert_access(&[load], new, Before(load));
        copy.into_iter().for_each(|copy| rewriter.remove(copy));
        if let Some(place) = place {
            rewriter.move_to(load, Before(inst_id(place)), execution);
        }
        ask(&mut rewriter);
        if let Action::Load(transfer) = rewriter.model().action(load) {
            rewriter.set_address(load, transfer.location.pointer);
        }
    };
    seconds.time("rewriter", || loads.iter().for_each(&mut rewrite));
    rewriter.finish();
}

/// Makes and undoes flow edits at random branches, with one rebuild for each edit of a kind. Then
/// splits every edge in one batch.
fn flow(host: &mut FunctionHost, ssa: &mut MemorySsa, seconds: &mut Seconds) {
    let (module, random, mut fresh) = (host.module(), &mut Random::new(0), ssa.clone());
    let mut forks: Vec<_> = host.function().blocks().collect();
    forks.retain(|&block| {
        let last = host.function().terminator(block).expect("a block has a terminator");
        host.function()[last].opcode() == Opcode::Br && host.function().operands(last).len() == 3
    });
    for _ in 0..forks.len().min(20) {
        let block = random.pick(&forks);
        let id = block_id(block);
        seconds.time("rebuild", || fresh.rebuild(host));

        let last = host.function().terminator(block).expect("a block has a terminator");
        let tail = host.function_mut().split_block(last);
        seconds.time("split_block", || ssa.updater(host).block_split(id, block_id(tail)));
        host.function_mut().merge_into_predecessor(module, tail).expect("the tail is mergeable");
        seconds.time("merge", || ssa.updater(host).merged(block_id(tail), id));

        let middle = host.function_mut().split_edge(block, 0).expect("a branch can be split");
        seconds.time("split_edge", || ssa.updater(host).edge_split(id, block_id(middle)));

        let targets: Vec<_> = host.function().successors(block).collect();
        let both = NewInst::branch(module.int(Type::I1, 1), targets[0], targets[1]);
        for (name, new) in
            [("remove_edge", NewInst::jump(random.pick(&targets))), ("add_edge", both)]
        {
            host.function_mut().set_terminator(module, block, new);
            seconds.time(name, || ssa.updater(host).edges_changed(id));
        }
    }
    forks.iter().for_each(|&block| _ = host.function_mut().split_edge(block, 1));
    let edits = forks.iter().map(|&block| Edit::Edges(block_id(block)));
    seconds.time("batch", || ssa.updater(host).batch(edits));
    seconds.time("batch_rebuild", || fresh.rebuild(host));
}

/// Lets `measure` edit each function, and checks what it leaves.
fn edits(
    module: &Module,
    seconds: &mut Seconds,
    measure: fn(&mut FunctionHost, &mut MemorySsa, &mut Seconds),
) -> Result<(), Box<dyn Error>> {
    let context = Context::new(module, Rules::all() - Rules::SLOTS);
    for global in module.definitions() {
        let mut host = context.owning_host(module.reader().read(global)?);
        let mut ssa = MemorySsa::new(&host);
        measure(&mut host, &mut ssa, seconds);
        ssa.verify(&host, Level::Cheap)?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "usage: timing queries|stores|rounds|flow|alternating FILE";
    let [_, mode, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err(USAGE.into());
    };
    let text = std::fs::read(path)?;
    let (module, mut seconds) = (Module::read(&text)?, Seconds::default());
    match mode.as_str() {
        "queries" => queries(&module, &mut seconds)?,
        "stores" => edits(&module, &mut seconds, stores)?,
        "rounds" => edits(&module, &mut seconds, rounds)?,
        "alternating" => edits(&module, &mut seconds, alternating)?,
        "flow" => edits(&module, &mut seconds, flow)?,
        _ => return Err(USAGE.into()),
    }
    seconds.0.iter().for_each(|(name, seconds)| print!("{name}={seconds:.9} "));
    println!();
    Ok(())
}
