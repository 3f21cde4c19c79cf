//! What the inquiries into one module share.

use std::cell::RefCell;
use std::sync::{Arc, OnceLock};

use hashbrown::{HashMap, HashSet};
use memssa_ir::{FnFlags, Function, Global, Inst, MetadataKind, Module, Node, Opcode};
use memssa_llvm::{Context, Rules};

use crate::analysis::Spares;
use crate::callees::Callees;
use crate::demangle::{demangle, short_name};
use crate::finding::{Action, Place};
use crate::inquiry::Inquiry;
use crate::passes::Passes;
use crate::positions::{Frame, Positions, lead};
use crate::profile::Profile;

/// How many characters of an instruction a place quotes. Each case of a `switch` may quote it.
const MAX_QUOTED: usize = 240;

/// A module under LLVM's rules and under ours. Threads can share one.
pub struct Study<'c, 'a> {
    pub(crate) ours: &'c Context<'c, 'a>,
    pub(crate) llvm: Context<'c, 'a>,
    pub(crate) profile: Option<&'c Profile>,
    /// The type information of the classes that others derive from.
    pub(crate) base_classes: OnceLock<HashSet<Global>>,
    /// The compiler names itself as rustc.
    pub(crate) is_rust: bool,
    pub(crate) functions: &'c [Function],
    /// By global.
    bodies: Vec<Option<&'c Function>>,
}

impl<'c, 'a> Study<'c, 'a> {
    /// Takes every body of the module, and a context that has its summaries if they are wanted.
    pub fn new(context: &'c Context<'c, 'a>, functions: &'c [Function]) -> Self {
        let mut bodies = vec![None; context.module().globals().len()];
        functions.iter().for_each(|function| bodies[function.global().index()] = Some(function));
        let llvm = Context::new(context.module(), context.rules() & Rules::LLVM);
        let (profile, base_classes) = Default::default();
        let is_rust = is_from_rustc(context.module());
        Self { ours: context, llvm, profile, base_classes, is_rust, functions, bodies }
    }

    /// The same, giving each finding its share of `profile` if there is one.
    #[must_use]
    pub fn with_profile(self, profile: Option<&'c Profile>) -> Self {
        Self { profile, ..self }
    }

    /// An explainer for one thread.
    pub fn explainer(&self) -> Explainer<'_, 'a> {
        Explainer {
            study: self,
            positions: Positions::new(self.module()),
            callees: Callees::default(),
            spares: Spares::default(),
            passes: Passes::default(),
            names: RefCell::default(),
            places: RefCell::default(),
        }
    }

    /// Whether the optimiser has run on nearly all of the module. If not, few of its loads would stay.
    pub fn is_optimised(&self) -> bool {
        const SAMPLE: usize = 256;
        let is_raw = |function: &&Function| {
            self.module()[function.global()].attrs.flags.contains(FnFlags::OPTNONE)
                || function.insts(function.entry()).any(|inst| is_plain_variable(function, inst))
        };
        let sample = self.functions.iter().step_by(self.functions.len() / SAMPLE + 1);
        sample.clone().filter(is_raw).count() * 16 <= sample.count()
    }

    pub(crate) fn module(&self) -> &'c Module<'a> {
        self.ours.module()
    }

    pub(crate) fn body(&self, global: Global) -> Option<&'c Function> {
        self.bodies[global.index()]
    }
}

fn is_from_rustc(module: &Module<'_>) -> bool {
    let first = |node: Option<Node>| Some(module.node(node?)?.operand(0));
    let producer = first(first(module.named_node("llvm.ident")).and_then(|it| it.as_node()));
    producer.and_then(|it| it.as_string()).is_some_and(|it| it.bytes().starts_with(b"rustc"))
}

/// Whether `inst` is a stack slot that the first pass would have made a register.
fn is_plain_variable(function: &Function, inst: Inst) -> bool {
    let data = &function[inst];
    let is_access = |it: memssa_ir::Use| function.address(it.user) == Some(inst.into());
    data.opcode() == Opcode::Alloca
        && function.uses(inst.into()).any(is_access)
        && function.uses(inst.into()).all(|it| is_access(it) && !function[it.user].is_volatile())
}

/// One thread's handle on a [`Study`]. It remembers what it has decoded.
pub struct Explainer<'s, 'a> {
    pub(crate) study: &'s Study<'s, 'a>,
    pub(crate) positions: Positions<'s, 'a>,
    pub(crate) callees: Callees<'s, 'a>,
    pub(crate) spares: Spares,
    pub(crate) passes: Passes<'s, 'a>,
    names: RefCell<HashMap<Global, [Arc<str>; 2]>>,
    places: RefCell<HashMap<(Global, Inst), Arc<Place>>>,
}

impl<'s, 'a> Explainer<'s, 'a> {
    /// Starts to look into `function`, which must be one of the study's.
    pub fn open(&self, function: &'s Function) -> Inquiry<'_, 's, 'a> {
        self.places.borrow_mut().clear();
        self.callees.trim();
        Inquiry::new(self, function)
    }

    /// The instructions that can be explained: loads, stores and copies.
    pub fn accesses(
        &self,
        function: &'s Function,
    ) -> impl Iterator<Item = Inst> + Clone + use<'s, 'a> {
        let host = self.study.llvm.host(function);
        function.all_insts().filter(move |&inst| Action::of(&host, inst) != Action::Other)
    }

    /// The inlining chain of `inst`, innermost first.
    pub fn frames(&self, function: &Function, inst: Inst) -> Vec<Frame> {
        self.positions.frames(function.attachment(inst, MetadataKind::Dbg))
    }

    /// The text of `inst` on one line, without attachments.
    pub fn text(&self, function: &Function, inst: Inst) -> String {
        let text = function.bare_text(self.study.module(), inst);
        String::from_utf8_lossy(&text).lines().map(str::trim).collect::<Vec<_>>().join(" ")
    }

    /// Where `inst` came from.
    pub fn place(&self, function: &Function, inst: Inst) -> Arc<Place> {
        let decode = || self.place_at(function, inst, function.attachment(inst, MetadataKind::Dbg));
        self.places.borrow_mut().entry((function.global(), inst)).or_insert_with(decode).clone()
    }

    pub(crate) fn place_at(&self, function: &Function, inst: Inst, at: Option<Node>) -> Arc<Place> {
        let frames = self.positions.frames(at);
        let mut instruction = self.text(function, inst);
        if let Some((end, _)) = instruction.char_indices().nth(MAX_QUOTED) {
            instruction = format!("{}…", &instruction[..end]);
        }
        Arc::new(Place {
            function: self.names(function.global())[0].clone(),
            instruction,
            lead: lead(&frames),
            frames,
            handle: (function.global(), inst),
        })
    }

    /// The name of a function without its parameters.
    pub(crate) fn short_name(&self, global: Global) -> Arc<str> {
        self.names(global)[1].clone()
    }

    fn names(&self, global: Global) -> [Arc<str>; 2] {
        let name = &self.study.module()[global].name;
        let spell = || {
            [demangle, short_name].map(|spell| match name.bytes() {
                [] => format!("@{name}").into(),
                symbol => spell(symbol).into(),
            })
        };
        self.names.borrow_mut().entry(global).or_insert_with(spell).clone()
    }
}
