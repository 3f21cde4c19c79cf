//! Each check fires on a graph that is corrupted in its way.

use alloc::vec;

use super::{Level, VerifyError};
use crate::flow::{Dominators, FlowGraph};
use crate::graph::{Access, Graph, Slot};
use crate::testing::{Function, Labels, Op, Toy};
use crate::{Block, Inst, MemorySsa, Value};

const ENTRY: Block = Block::new(0);
const LEFT: Block = Block::new(1);
const RIGHT: Block = Block::new(2);
const JOIN: Block = Block::new(3);
const DEAD: Block = Block::new(4);

/// Two stores in the entry, one on the left of a diamond, and a load where it joins a dead block.
fn diamond() -> Function {
    let store =
        |block| (Op::Store(Value::new(0), Value::new(0), 4, Labels::default()), Some(block));
    let load = (Op::Load(Value::new(0), 4, Labels::default()), Some(JOIN));
    let blocks: [&[usize]; 5] = [&[1, 2], &[3], &[], &[4], &[]];
    Function {
        ops: vec![(Op::Parameter(0), None), store(ENTRY), store(ENTRY), store(LEFT), load],
        blocks: blocks.map(|block| block.iter().copied().map(Inst::new).collect()).to_vec(),
        edges: vec![vec![LEFT, RIGHT], vec![JOIN], vec![JOIN], vec![], vec![JOIN]],
        ..Function::default()
    }
}

struct Names {
    first: Access,
    second: Access,
    left: Access,
    phi: Access,
    load: Access,
}

/// `corrupt` damages the graph or the function, and says what the verifier must then report.
fn check(level: Level, corrupt: impl FnOnce(&mut MemorySsa, &mut Function, Names) -> VerifyError) {
    let mut function = diamond();
    let host = Toy { function: &function, summaries: None };
    let mut ssa = MemorySsa::new(&host);
    ssa.optimize_uses(&host);
    assert_eq!(ssa.verify(&host, Level::Thorough), Ok(()));
    let [first, second, left, load] = [1, 2, 3, 4].map(|n| ssa.graph.access(Inst::new(n)).unwrap());
    let names = Names { first, second, left, load, phi: ssa.graph.phi(JOIN).unwrap() };
    let expected = corrupt(&mut ssa, &mut function, names);
    assert_eq!(ssa.verify(&Toy { function: &function, summaries: None }, level), Err(expected));
}

fn slot(graph: &Graph, user: Access, from: Block) -> Slot {
    let mut slots = graph.nodes[user].operands.range().map(Slot::new);
    slots.find(|&slot| graph.operands[slot].from == from).unwrap()
}

/// Points an operand elsewhere, keeping the lists of users right.
fn redirect(graph: &mut Graph, user: Access, from: Block, def: Access) {
    let slot = slot(graph, user, from);
    graph.unlink(slot);
    graph.link(slot, def);
}

#[test]
fn an_edge_that_the_graph_lacks() {
    check(Level::Cheap, |_, function, _| {
        function.edges[LEFT.index()].push(RIGHT);
        VerifyError::Edges(LEFT)
    });
}

#[test]
fn a_wrong_dominator() {
    check(Level::Thorough, |ssa, function, _| {
        let mut edges = function.edges.clone();
        edges[RIGHT.index()].clear();
        let other = FlowGraph::new((0..5).map(Block::new), |block| edges[block.index()].clone());
        ssa.graph.model.flow.dominators = Dominators::new(&other);
        VerifyError::Dominator(LEFT)
    });
}

#[test]
fn instructions_in_another_order() {
    check(Level::Cheap, |_, function, _| {
        function.blocks[ENTRY.index()].reverse();
        VerifyError::Order(ENTRY)
    });
}

#[test]
fn an_access_without_its_instruction() {
    check(Level::Cheap, |_, function, _| {
        function.blocks[LEFT.index()].clear();
        VerifyError::Order(LEFT)
    });
}

#[test]
fn a_broken_list() {
    check(Level::Cheap, |ssa, _, names| {
        ssa.graph.nodes[names.second].previous = None;
        VerifyError::List(ENTRY)
    });
}

#[test]
fn local_numbers_out_of_order() {
    check(Level::Cheap, |ssa, _, names| {
        ssa.graph.nodes[names.second].order = ssa.graph.nodes[names.first].order;
        VerifyError::Numbering(names.second)
    });
}

#[test]
fn a_user_missing_from_its_list() {
    check(Level::Cheap, |ssa, _, names| {
        ssa.graph.nodes[names.left].first_user = None;
        VerifyError::Users(names.left)
    });
}

#[test]
fn a_defining_access_that_does_not_dominate() {
    check(Level::Cheap, |ssa, _, names| {
        redirect(&mut ssa.graph, names.load, JOIN, names.left);
        VerifyError::Dominance(names.load)
    });
}

#[test]
fn a_defining_access_that_skips_a_def() {
    check(Level::Cheap, |ssa, _, names| {
        redirect(&mut ssa.graph, names.left, LEFT, names.first);
        VerifyError::DefiningAccess(names.left)
    });
}

#[test]
fn two_operands_for_one_edge() {
    check(Level::Cheap, |ssa, _, names| {
        let slot = slot(&ssa.graph, names.phi, RIGHT);
        ssa.graph.operands[slot].from = LEFT;
        VerifyError::OperandCount(names.phi)
    });
}

#[test]
fn a_phi_operand_that_is_not_the_last_def() {
    check(Level::Cheap, |ssa, _, names| {
        redirect(&mut ssa.graph, names.phi, LEFT, names.second);
        VerifyError::PhiOperand(names.phi, LEFT)
    });
}

#[test]
fn a_def_from_an_unreachable_predecessor() {
    check(Level::Cheap, |ssa, _, names| {
        redirect(&mut ssa.graph, names.phi, DEAD, names.second);
        VerifyError::Dominance(names.phi)
    });
}

#[test]
fn a_needless_phi() {
    check(Level::Thorough, |ssa, _, names| {
        let graph = &mut ssa.graph;
        let needless = graph.create_phi(RIGHT);
        graph.reserve_operands(needless, 1);
        graph.push_operand(needless, ENTRY, names.second);
        redirect(graph, names.phi, RIGHT, needless);
        VerifyError::Placement(RIGHT)
    });
}

#[test]
fn a_wrong_cached_clobber() {
    check(Level::Thorough, |ssa, _, names| {
        ssa.cache.answers.set(names.load, names.second);
        VerifyError::Clobber(names.load)
    });
}
