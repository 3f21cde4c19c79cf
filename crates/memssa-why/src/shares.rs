//! The part of a profile's cost that each instruction bears.
//!
//! A profile knows lines, and inlining or a macro puts one line into both hot and cold blocks. So
//! each block gets a cost per instruction, such that the instructions of each line add up to what
//! was measured there. The fit is by expectation-maximisation, and starts from the depth of loops.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Div};

use hashbrown::HashMap;
use memssa::flow::{Cycle, Flow};
use memssa_ir::{Function, Inst, MetadataKind, Opcode};
use memssa_llvm::{FunctionHost, block_id};

use crate::callees::is_marker;
use crate::finding::Action;
use crate::positions::Positions;
use crate::profile::{self, Costs, Line, Profile};

/// How often the fit is improved.
const ROUNDS: usize = 64;
/// The guess at how many iterations a loop has, and the depth from which more counts for nothing.
const ITERATIONS: f64 = 8.0;
const MAX_DEPTH: u32 = 8;

/// A part of all that a profile measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(u64);

impl Share {
    /// Shares are whole numbers, so that their sums do not depend on their order.
    const WHOLE: f64 = 1e9;

    fn new(fraction: f64) -> Self {
        Self((fraction * Self::WHOLE).round() as u64)
    }

    /// From 0 to 1.
    pub fn fraction(self) -> f64 {
        self.0 as f64 / Self::WHOLE
    }
}

impl Add for Share {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Div<u64> for Share {
    type Output = Self;

    fn div(self, parts: u64) -> Self {
        Self(self.0 / parts)
    }
}

impl Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fraction() * 100.0 {
            0.0 => f.write_str("0%"),
            ..0.01 => f.write_str("under 0.01%"),
            percent @ ..1.0 => write!(f, "{percent:.2}%"),
            percent => write!(f, "{percent:.1}%"),
        }
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for Share {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.fraction())
    }
}

/// The shares of one function.
pub(crate) struct Shares {
    /// Of one instruction, by block.
    blocks: Vec<f64>,
    /// Of the library's routine, for the copies that call it.
    copies: HashMap<Inst, f64>,
    /// With their inner loops, and without.
    loops: HashMap<Cycle, f64>,
    bodies: HashMap<Cycle, f64>,
    total: f64,
}

/// The instructions on one line, and their measured cost.
type Measured = (Vec<Inst>, f64);

impl Shares {
    pub fn new(
        profile: &Profile,
        host: &FunctionHost<'_, '_>,
        flow: &Flow,
        positions: &Positions<'_, '_>,
    ) -> Self {
        let (function, cycles) = (host.function(), flow.cycles());
        let costs = profile.costs(host.module()[function.global()].name.bytes());
        let lines = lines(host, positions, costs.is_some());
        let own = costs.map_or(&profile.lines, |costs| &costs.lines);
        let measure = |(line, insts): &(Line, Vec<Inst>)| {
            (insts.clone(), own.get(line).copied().unwrap_or(0.0))
        };
        let mut measured: Vec<_> = lines.iter().map(measure).collect();
        if let Some(costs) = costs.filter(|_| measured.iter().all(|line| line.1 == 0.0)) {
            measured = vec![(function.all_insts().collect(), costs.total)];
        }
        let mut sizes = vec![0.0; function.block_count()];
        for &inst in measured.iter().flat_map(|line| &line.0) {
            sizes[function[inst].block().index()] += 1.0;
        }
        let depth = |block| cycles.innermost(block_id(block)).map_or(0, |it| cycles.depth(it) + 1);
        let guesses = function.blocks().map(|it| ITERATIONS.powi(depth(it).min(MAX_DEPTH) as i32));
        let mut blocks = fit(function, &measured, &sizes, guesses.collect());
        let mut copies = costs.map(|it| copies(host, it, &lines, &blocks)).unwrap_or_default();
        blocks.iter_mut().chain(copies.values_mut()).for_each(|cost| *cost /= profile.total);

        let (mut loops, mut total) = (HashMap::new(), 0.0);
        for block in function.blocks() {
            let calls: f64 = function.insts(block).filter_map(|it| copies.get(&it)).sum();
            let share = blocks[block.index()] * sizes[block.index()] + calls;
            total += share;
            if let Some(cycle) = cycles.innermost(block_id(block)) {
                *loops.entry(cycle).or_default() += share;
            }
        }
        let bodies = loops.clone();
        for cycle in cycles.all() {
            if let Some((parent, &share)) = cycles.parent(cycle).zip(loops.get(&cycle)) {
                *loops.entry(parent).or_default() += share;
            }
        }
        Self { blocks, copies, loops, bodies, total }
    }

    pub fn of(&self, function: &Function, inst: Inst) -> Share {
        Share::new(
            self.blocks[function[inst].block().index()] + self.copies.get(&inst).unwrap_or(&0.0),
        )
    }

    pub fn of_loop(&self, cycle: Cycle) -> Share {
        Share::new(self.loops.get(&cycle).copied().unwrap_or(0.0))
    }

    /// The same without its inner loops.
    pub fn of_body(&self, cycle: Cycle) -> Share {
        Share::new(self.bodies.get(&cycle).copied().unwrap_or(0.0))
    }

    pub fn total(&self) -> Share {
        Share::new(self.total)
    }
}

/// The instructions that become code, by their innermost line. A function that the profile lacks
/// may have been inlined in the binary. Its own lines then count, whichever function they ran in.
fn lines(
    host: &FunctionHost<'_, '_>,
    positions: &Positions<'_, '_>,
    with_inlined: bool,
) -> Vec<(Line, Vec<Inst>)> {
    let function = host.function();
    let is_free = |inst: Inst| {
        matches!(function[inst].opcode(), Opcode::Phi | Opcode::GetElementPtr)
            || is_marker(host, inst)
    };
    let own = host.module().attachment(function.global(), MetadataKind::Dbg);
    let mut lines = std::collections::BTreeMap::<_, Vec<_>>::new();
    for inst in function.all_insts().filter(|&inst| !is_free(inst)) {
        let frame = function.attachment(inst, MetadataKind::Dbg).and_then(|it| positions.frame(it));
        let frame = frame.filter(|frame| with_inlined || Some(frame.subprogram) == own);
        if let Some(line) = frame.and_then(|it| profile::line(&it.file.name, it.line)) {
            lines.entry(line).or_default().push(inst);
        }
    }
    lines.into_iter().collect()
}

/// Hands each line's cost to its instructions by the weights of their blocks, and takes the mean
/// of each block for its next weight.
fn fit(function: &Function, lines: &[Measured], sizes: &[f64], mut weights: Vec<f64>) -> Vec<f64> {
    for _ in 0..ROUNDS {
        let mut next = vec![0.0; weights.len()];
        for (insts, cost) in lines.iter().filter(|line| line.1 > 0.0) {
            let blocks = insts.iter().map(|&inst| function[inst].block().index());
            let sum: f64 = blocks.clone().map(|block| weights[block]).sum();
            blocks.for_each(|block| next[block] += cost * weights[block] / sum / sizes[block]);
        }
        weights = next;
    }
    weights
}

fn copies(
    host: &FunctionHost<'_, '_>,
    costs: &Costs,
    lines: &[(Line, Vec<Inst>)],
    weights: &[f64],
) -> HashMap<Inst, f64> {
    let is_copy = |&inst: &Inst| Action::of(host, inst) == Action::Copy;
    let weight = |inst: Inst| weights[host.function()[inst].block().index()].max(f64::EPSILON);
    let mut shares = HashMap::new();
    for (insts, cost) in
        lines.iter().filter_map(|(line, insts)| Some((insts, costs.copies.get(line)?)))
    {
        let copies = insts.iter().copied().filter(is_copy);
        let sum: f64 = copies.clone().map(weight).sum();
        shares.extend(copies.map(|copy| (copy, cost * weight(copy) / sum)));
    }
    shares
}
