//! Marking, the sweep and forwarding on random loop nests, against plain definitions.

mod common;

use std::collections::BTreeSet;

use common::{ANY_REGION, analyse};
use fastrand::Rng;
use memssa_ir::{Function, Inst, Opcode, Value};
use memssa_scop::{
    AccessId, AccessKind, Analysis, Element, Granularity, Marking, Mode, Options, Scop,
    StatementId, Swept, UseKind, VirtualInstruction,
};

const PROGRAMS: u64 = 300;

/// Writes loops, affine and data-dependent branches, loads, stores and arithmetic.
struct Generator {
    random: Rng,
    text: String,
    block: String,
    names: usize,
    floats: Vec<String>,
    counters: Vec<String>,
}

impl Generator {
    fn program(seed: u64) -> String {
        let (floats, counters) = (vec!["%x".into(), "1.0".into()], vec!["%n".into()]);
        let mut this = Self {
            random: Rng::with_seed(seed),
            text: String::new(),
            block: "start".into(),
            names: 0,
            floats,
            counters,
        };
        this.repeat(2);
        this.sequence(2);
        let result = this.float();
        format!(
            "define double @f(ptr noalias %a, ptr noalias %b, double %x, i64 %n) {{\nentry:\n br label %start\nstart:\n{}br label %end\nend:\nret double {result}\n}}",
            this.text
        )
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn define(&mut self, rest: &str) -> String {
        let name = format!("%{}", self.name());
        self.text += &format!("{name} = {rest}\n");
        name
    }

    fn float(&mut self) -> String {
        self.random.choice(&self.floats).unwrap().clone()
    }

    fn address(&mut self) -> String {
        let (array, index) = (
            self.random.choice(["%a", "%b"]).unwrap(),
            self.random.choice(&self.counters).unwrap().clone(),
        );
        self.define(&format!("getelementptr double, ptr {array}, i64 {index}"))
    }

    /// Ends the block with `terminator`, starts `next`, and gives the name of the one that ended.
    fn end_block(&mut self, terminator: &str, next: &str) -> String {
        self.text += &format!("{terminator}\n{next}:\n");
        std::mem::replace(&mut self.block, next.into())
    }

    fn sequence(&mut self, depth: usize) {
        for _ in 0..self.random.usize(1..7) {
            let (left, right) = (self.float(), self.float());
            let value = match self.random.usize(..if depth == 0 { 5 } else { 8 }) {
                0 => {
                    let address = self.address();
                    self.text += &format!("store double {left}, ptr {address}\n");
                    continue;
                }
                1 => format!("load double, ptr {}", self.address()),
                2 => {
                    format!("sitofp i64 {} to double", self.random.choice(&self.counters).unwrap())
                }
                3 | 4 => format!("fadd double {left}, {right}"),
                5 => {
                    self.repeat(depth - 1);
                    continue;
                }
                6 => self.branch(&format!("fcmp olt double {left}, {right}"), 0),
                _ => self.branch(
                    &format!("icmp sgt i64 {}, 3", self.counters.last().unwrap()),
                    depth - 1,
                ),
            };
            let value = self.define(&value);
            self.floats.push(value);
        }
    }

    /// Gives the phi that the join starts with.
    fn branch(&mut self, test: &str, depth: usize) -> String {
        let (test, then, join, visible) =
            (self.define(test), self.name(), self.name(), self.floats.len());
        let fork = self.end_block(&format!("br i1 {test}, label %{then}, label %{join}"), &then);
        self.sequence(depth);
        let taken = self.float();
        self.floats.truncate(visible);
        let last = self.end_block(&format!("br label %{join}"), &join);
        format!("phi double [ {taken}, %{last} ], [ {}, %{fork} ]", self.float())
    }

    fn repeat(&mut self, depth: usize) {
        let (header, exit, start) = (self.name(), self.name(), self.float());
        let before = self.end_block(&format!("br label %{header}"), &header);
        let counter =
            self.define(&format!("phi i64 [ 0, %{before} ], [ %{header}.next, <{header}> ]"));
        let carried = self.define(&format!(
            "phi double [ {start}, %{before} ], [ <{header}.carried>, <{header}> ]"
        ));
        self.counters.push(counter.clone());
        self.floats.push(carried);
        self.sequence(depth);
        self.counters.pop();
        self.text += &format!("%{header}.next = add nsw i64 {counter}, 1\n");
        let (more, next) =
            (self.define(&format!("icmp slt i64 %{header}.next, 100")), self.float());
        let latch = self.end_block(&format!("br i1 {more}, label %{header}, label %{exit}"), &exit);
        self.text = self
            .text
            .replace(&format!("<{header}>"), &format!("%{latch}"))
            .replace(&format!("<{header}.carried>"), &next);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    Instruction(VirtualInstruction),
    Access(AccessId),
}

/// The definition of liveness as a relation between any two items, with no index and no work list.
struct Plain<'p, 'a, 't, 'u> {
    function: &'p Function,
    analysis: &'p Analysis<'a, 't>,
    scop: &'p Scop<'p, 'u>,
}

impl Plain<'_, '_, '_, '_> {
    fn items(&self, statements: &[StatementId]) -> Vec<Item> {
        let of = |&statement: &StatementId| {
            let instructions = self
                .scop
                .instructions(statement)
                .map(move |inst| Item::Instruction(VirtualInstruction { statement, inst }));
            instructions.chain(self.scop[statement].accesses.iter().copied().map(Item::Access))
        };
        statements.iter().flat_map(of).collect()
    }

    fn is_root(&self, item: Item, is_local: bool) -> bool {
        match item {
            Item::Instruction(VirtualInstruction { statement, inst }) => {
                !self.scop[statement].listed.contains(&inst)
            }
            Item::Access(id) => {
                let access = &self.scop[id];
                let is_visible = match access.latest_kind() {
                    AccessKind::Array | AccessKind::ExitPhi => true,
                    AccessKind::Value => access.inst.is_some_and(|inst| self.scop.escapes(inst)),
                    AccessKind::Phi => false,
                };
                access.is_write() && (is_local || is_visible)
            }
        }
    }

    fn delivers(
        &self,
        statement: StatementId,
        scope: Option<memssa_scop::Loop>,
        value: Value,
    ) -> Option<Item> {
        match self.scop.use_of(Some(statement), scope, value, Mode::Virtual).kind {
            UseKind::Intra => {
                Some(Item::Instruction(VirtualInstruction { statement, inst: value.as_inst()? }))
            }
            UseKind::Inter(read) | UseKind::ReadOnly(read) => read.map(Item::Access),
            _ => None,
        }
    }

    fn needs(&self, user: Item, other: Item) -> bool {
        let scop = self.scop;
        let access = if let Item::Access(id) = other { Some(&scop[id]) } else { None };
        match user {
            Item::Instruction(VirtualInstruction { statement, inst }) => {
                let is_own = |kind| {
                    access.is_some_and(|it| {
                        (it.statement, it.inst, it.original_kind) == (statement, Some(inst), kind)
                    })
                };
                if self.function[inst].opcode() == Opcode::Phi
                    && self.function[inst].block() == scop[statement].entry
                {
                    return is_own(AccessKind::Phi) && access.is_some_and(|it| !it.is_write());
                }
                let mut operands = self.function.operands(inst).iter();
                is_own(AccessKind::Array)
                    || operands.any(|&value| {
                        self.delivers(statement, scop[statement].scope, value) == Some(other)
                    })
            }
            Item::Access(id) if scop[id].is_write() => {
                let (write, statement) = (&scop[id], scop[id].statement);
                let sends = |&(value, from): &(Value, _)| {
                    self.delivers(statement, self.analysis.loop_of(from), value) == Some(other)
                };
                let stores = || {
                    write.value.is_some_and(|value| {
                        self.delivers(statement, scop[statement].scope, value) == Some(other)
                    })
                };
                match write.original_kind {
                    AccessKind::Phi | AccessKind::ExitPhi => write.incoming.iter().any(sends),
                    AccessKind::Value => stores(),
                    AccessKind::Array => {
                        stores()
                            || other
                                == Item::Instruction(VirtualInstruction {
                                    statement,
                                    inst: write.inst.unwrap(),
                                })
                    }
                }
            }
            Item::Access(id) => {
                let scalar = (scop[id].latest_kind(), scop[id].base());
                scalar.0 != AccessKind::Array
                    && access
                        .is_some_and(|it| it.is_write() && (it.latest_kind(), it.base()) == scalar)
            }
        }
    }

    /// Soundness is that `marking` holds all that the roots lead to, and minimality that it holds no more.
    fn check(&self, marking: &Marking, statements: &[StatementId], is_local: bool) {
        let (mut live, mut dead): (Vec<_>, Vec<_>) =
            self.items(statements).into_iter().partition(|&item| self.is_root(item, is_local));
        let mut next = 0;
        while let Some(&user) = live.get(next) {
            live.extend(dead.extract_if(.., |other| self.needs(user, *other)));
            next += 1;
        }
        let is_marked = |item: &Item| match *item {
            Item::Instruction(instruction) => marking.has_instruction(instruction),
            Item::Access(access) => marking.has_access(access),
        };
        let marked: BTreeSet<_> =
            self.items(self.scop.statements()).into_iter().filter(is_marked).collect();
        assert_eq!(marked, live.into_iter().collect());
    }

    fn check_all(&self) {
        self.check(&self.scop.mark(), self.scop.statements(), false);
        self.scop
            .statements()
            .iter()
            .for_each(|&id| self.check(&self.scop.mark_local(id), &[id], true));
    }
}

fn for_each_scop(mut test: impl FnMut(&Function, &Analysis<'_, '_>, &mut Scop<'_, '_>, &mut Rng)) {
    let mut count = 0;
    for seed in 0..PROGRAMS {
        let granularity =
            if seed % 3 == 0 { Granularity::Block } else { Granularity::ScalarIndependent };
        analyse(&Generator::program(seed), |function, analysis| {
            for scop in analysis
                .find(Options { granularity, hoist_loads: seed % 2 == 0, ..ANY_REGION })
                .scops_mut()
            {
                test(function, analysis, scop, &mut Rng::with_seed(seed));
                count += 1;
            }
        });
    }
    assert!(count > PROGRAMS * 3 / 4, "only {count} programs had a SCoP");
}

/// Sends some scalar accesses to an array element.
fn remap_some(scop: &mut Scop<'_, '_>, random: &mut Rng) {
    let scalars: Vec<_> =
        scop.accesses().filter(|&id| scop[id].element.is_none() && random.u8(..5) == 0).collect();
    for access in scalars {
        scop.remap(
            access,
            Element { base: Value::NULL, subscripts: Vec::new(), sizes: Vec::new(), unit: 8 },
        );
    }
}

#[test]
fn marking_is_sound_and_minimal() {
    let mut trees = 0;
    for_each_scop(|function, analysis, scop, random| {
        Plain { function, analysis, scop }.check_all();
        trees += scop.forward_operand_trees().trees;
        Plain { function, analysis, scop }.check_all();
        remap_some(scop, random);
        Plain { function, analysis, scop }.check_all();
    });
    assert!(trees > 50, "only {trees} trees were forwarded");
}

/// Knows nothing of accesses: a float is live if a store, a region statement or the code after the SCoP depends on it.
#[test]
fn live_floats_are_the_backward_slice_of_the_effects() {
    for_each_scop(|function, _, scop, _| {
        let is_hoisted =
            |inst: &Inst| scop.hoisted_classes().iter().any(|class| class.contains(inst));
        let owned = scop
            .statements()
            .iter()
            .flat_map(|&id| scop.instructions(id).skip(scop[id].listed.len()));
        let effects = function
            .all_insts()
            .filter(|&inst| matches!(function[inst].opcode(), Opcode::Store | Opcode::Ret));
        let mut work: Vec<_> = effects.chain(owned).collect();
        let mut slice = BTreeSet::new();
        while let Some(inst) = work.pop() {
            if slice.insert(inst) {
                work.extend(function.operands(inst).iter().filter_map(|operand| operand.as_inst()));
            }
        }
        let marking = scop.mark();
        for &statement in scop.statements() {
            for inst in scop
                .instructions(statement)
                .filter(|inst| function[*inst].ty() == memssa_ir::Type::DOUBLE && !is_hoisted(inst))
            {
                assert_eq!(
                    marking.has_instruction(VirtualInstruction { statement, inst }),
                    slice.contains(&inst),
                    "{inst:?}"
                );
            }
        }
    });
}

#[test]
fn the_sweep_leaves_only_marked_items_and_is_idempotent() {
    let mut deleted = 0;
    for_each_scop(|_, _, scop, random| {
        if random.bool() {
            scop.forward_operand_trees();
            remap_some(scop, random);
        }
        let before = scop.mark();
        let effects = |scop: &Scop<'_, '_>| {
            scop.accesses()
                .filter(|&id| scop[id].is_write() && scop[id].element.is_some())
                .collect::<Vec<_>>()
        };
        let needed = effects(scop);
        deleted += scop.sweep().instructions;
        assert!(scop.accesses().all(|access| before.has_access(access)));
        assert_eq!(effects(scop), needed);
        assert_eq!(scop.sweep(), Swept::default());
    });
    assert!(deleted > 300, "only {deleted} instructions were dead");
}
