//! Each tool against its definition, on random graphs.

use alloc::vec::Vec;

use super::*;
use crate::handles::Block;
use crate::testing::{Random, random_edges};

fn for_random_flows(mut check: impl FnMut(&Flow, &[Block])) {
    for seed in 0..3000 {
        let edges = random_edges(&mut Random::new(seed), 1 + seed as usize % 14);
        let graph = FlowGraph::new((0..edges.len()).map(Block::new), |b| edges[b.index()].clone());
        let flow = Flow { dominators: Dominators::new(&graph), graph, ..Flow::default() };
        check(&flow, flow.dominators.preorder());
    }
}

/// Whether a path of one or more edges leads from `from` to `to` with no `avoided` block on it.
fn leads(graph: &FlowGraph, from: Block, to: Block, avoided: Option<Block>) -> bool {
    let mut seen = Vec::new();
    let mut stack = graph.successors(from).to_vec();
    while let Some(block) = stack.pop() {
        if Some(block) != avoided && !seen.contains(&block) {
            seen.push(block);
            stack.extend(graph.successors(block));
        }
    }
    Some(from) != avoided && seen.contains(&to)
}

#[test]
fn a_dominator_cuts_every_path() {
    for_random_flows(|Flow { graph, dominators, .. }, _| {
        let entry = graph.entry();
        for below in graph.blocks() {
            let reachable = below == entry || leads(graph, entry, below, None);
            assert_eq!(dominators.is_reachable(below), reachable);
            for above in graph.blocks() {
                let cuts =
                    above == below || below != entry && !leads(graph, entry, below, Some(above));
                assert_eq!(dominators.dominates(above, below), reachable && cuts);
            }
        }
    });
}

#[test]
fn the_iterated_frontier_is_the_closure_of_frontiers() {
    for_random_flows(|Flow { graph, dominators, .. }, blocks| {
        let start: Vec<_> = blocks.iter().copied().filter(|block| block.index() % 3 == 1).collect();
        let (mut expected, mut pending) = (Vec::new(), start.clone());
        while let Some(block) = pending.pop() {
            for &next in dominators.subtree(block).iter().flat_map(|&b| graph.successors(b)) {
                if !dominators.strictly_dominates(block, next) && !expected.contains(&next) {
                    expected.push(next);
                    pending.push(next);
                }
            }
        }
        let mut found = Frontier::default().iterated(graph, dominators, start).to_vec();
        found.sort();
        expected.sort();
        assert_eq!(found, expected);
    });
}

#[test]
fn a_cycle_is_what_returns_to_an_entry_without_its_dominator() {
    for_random_flows(|flow, blocks| {
        for &entry in blocks {
            let (above, cycle) = (flow.dominators.parent(entry), flow.cycles().entered_at(entry));
            for &block in blocks {
                let inside = leads(&flow.graph, entry, block, above)
                    && leads(&flow.graph, block, entry, above);
                assert_eq!(cycle.is_some_and(|c| flow.cycles().contains(c, block)), inside);
                assert_eq!(cycle.is_some_and(|c| flow.cycles().blocks(c).contains(&block)), inside);
            }
        }
    });
}

#[test]
fn regions_and_reachability_follow_paths() {
    for_random_flows(|flow, blocks| {
        let regions = flow.regions();
        for &to in blocks {
            for &from in blocks {
                assert_eq!(regions.reaches(flow, from, to), leads(&flow.graph, from, to, None));
                let above = flow.dominators.parent(to);
                let between = above.is_some_and(|above| flow.dominators.dominates(above, from))
                    && leads(&flow.graph, from, to, above);
                let rank = regions.rank(from) as usize;
                assert_eq!(regions.of(flow, to).iter().any(|r| r.range().contains(&rank)), between);
            }
        }
    });
}

#[test]
fn every_block_has_a_place_among_the_post_dominators() {
    for_random_flows(|Flow { graph, .. }, _| {
        let post = Dominators::new(&graph.reversed());
        for block in graph.blocks() {
            assert!(post.is_reachable(block));
            if graph.successors(block).is_empty() {
                assert_eq!(post.parent(block), Some(Block::new(graph.bound())));
            }
        }
    });
}
