//! What is shown of a function, as plain data. The JSON is exactly this.

use std::cell::RefCell;
use std::collections::HashMap;

use memssa_ir::{Function, Inst};
use memssa_scop::{
    AccessId, Analysis, Found, Loop, Marking, Mode, Rejection, Scop, StatementId, UseKind,
    VirtualInstruction,
};
use serde::Serialize;

use super::places::{Place, Places};
use super::reshaped::{self, Reshaping};

#[derive(Serialize)]
pub struct FunctionReport {
    pub function: String,
    pub scops: Vec<ScopReport>,
    pub rejected: Vec<RejectedLoop>,
}

#[derive(Serialize)]
pub struct ScopReport {
    pub entry: String,
    pub exit: String,
    pub hoisted: Vec<Vec<HoistedLoad>>,
    pub statements: Vec<StatementReport>,
    pub dependences: Vec<Dependence>,
}

#[derive(Serialize)]
pub struct HoistedLoad {
    pub name: String,
    pub required: bool,
}

#[derive(Serialize)]
pub struct LoopReport {
    pub header: String,
    pub place: Place,
    pub counter: String,
    /// The variable of the source in terms of the counter, if the two differ.
    pub variable: Option<String>,
    /// The last value of the counter, which starts from 0.
    pub last: Option<String>,
    /// Whether the last iteration runs to the end of the body.
    pub completes_last: bool,
}

#[derive(Serialize)]
pub struct StatementReport {
    pub name: String,
    pub entry: String,
    /// The exit of a region statement.
    pub exit: Option<String>,
    pub place: Option<Place>,
    pub loops: Vec<LoopReport>,
    pub accesses: Vec<AccessReport>,
    pub instructions: Vec<InstructionReport>,
}

#[derive(Serialize)]
pub struct AccessReport {
    pub kind: String,
    pub direction: String,
    pub target: String,
    pub base: String,
    pub subscripts: Vec<String>,
    pub sizes: Vec<String>,
    pub live: bool,
    pub live_locally: bool,
}

#[derive(Serialize)]
pub struct InstructionReport {
    pub name: String,
    pub text: String,
    pub live: bool,
    pub live_locally: bool,
    pub uses: Vec<UseReport>,
}

#[derive(Serialize)]
pub struct UseReport {
    pub value: String,
    pub kind: String,
    pub non_virtual_kind: String,
    pub expression: Option<String>,
}

#[derive(Serialize)]
pub struct Dependence {
    pub scalar: String,
    pub kind: String,
    pub from: String,
    pub to: String,
}

#[derive(Serialize)]
pub struct RejectedLoop {
    pub header: String,
    pub place: Place,
    pub reason: String,
    /// The option that lifts this obstacle, if one does.
    pub option: Option<&'static str>,
    pub culprit: Option<Culprit>,
    /// What LLVM has done to the nest that leads to such a rejection.
    pub reshaped: Option<Reshaping>,
}

#[derive(Serialize)]
pub struct Culprit {
    pub text: String,
    pub place: Place,
}

struct Reporter<'r, 'a, 't> {
    places: &'r Places<'r, 't>,
    function: &'r Function,
    analysis: &'r Analysis<'a, 't>,
    loop_places: RefCell<HashMap<Loop, Place>>,
}

impl FunctionReport {
    /// `None` if the function has neither a loop nor a SCoP.
    pub fn new<'t>(
        places: &Places<'_, 't>,
        function: &Function,
        analysis: &Analysis<'_, 't>,
        found: &Found<'_, '_>,
    ) -> Option<Self> {
        let reporter = Reporter { places, function, analysis, loop_places: RefCell::default() };
        let scops: Vec<_> = found.scops().map(|scop| reporter.scop(scop)).collect();
        let rejections = analysis.rejections(found);
        let reshaped = if rejections.is_empty() {
            HashMap::new()
        } else {
            reshaped::loops(places.module, function, analysis)
        };
        let rejected = |(of, why)| reporter.rejected(of, why, reshaped.get(&of).copied());
        let rejected: Vec<_> = rejections.into_iter().map(rejected).collect();
        let is_empty = scops.is_empty() && rejected.is_empty();
        (!is_empty).then(|| Self {
            function: places.module[function.global()].name.to_string(),
            scops,
            rejected,
        })
    }
}

impl Reporter<'_, '_, '_> {
    fn place(&self, of: Loop) -> Place {
        let find = || self.places.of_loop(self.function, self.analysis, of);
        self.loop_places.borrow_mut().entry(of).or_insert_with(find).clone()
    }

    /// The first line of an instruction, without its metadata.
    fn text(&self, inst: Inst) -> String {
        let text = self.function.bare_text(self.places.module, inst);
        String::from_utf8_lossy(&text).lines().next().unwrap_or_default().into()
    }

    fn rejected(
        &self,
        of: Loop,
        Rejection { reason, at }: Rejection,
        reshaped: Option<Reshaping>,
    ) -> RejectedLoop {
        let culprit = |inst| {
            Some(Culprit {
                text: self.text(inst),
                place: self.places.of_first(self.function, [inst].into_iter())?,
            })
        };
        RejectedLoop {
            header: self.analysis.name(self.analysis.header(of)),
            place: self.place(of),
            reason: reason.to_string(),
            option: match reason {
                memssa_scop::Reason::Unprofitable => Some("--unprofitable"),
                memssa_scop::Reason::NeedsHoisting => Some("--hoist-loads"),
                _ => None,
            },
            reshaped: reshaped.filter(|_| reshaped::may_cause(reason)),
            culprit: at.and_then(culprit),
        }
    }

    fn scop(&self, scop: &Scop<'_, '_>) -> ScopReport {
        let global = scop.mark();
        let hoisted = |load: &Inst| HoistedLoad {
            name: self.analysis.source_name(*load),
            required: scop.required_loads().contains(load),
        };
        let dependence = |(write, read): (AccessId, AccessId)| Dependence {
            scalar: scop.target_text(read),
            kind: scop[read].latest_kind().to_string(),
            from: scop[scop[write].statement].name.clone(),
            to: scop[scop[read].statement].name.clone(),
        };
        ScopReport {
            entry: self.analysis.name(scop.region().entry),
            exit: self.analysis.name(scop.region().exit),
            hoisted: scop
                .hoisted_classes()
                .iter()
                .map(|class| class.iter().map(hoisted).collect())
                .collect(),
            statements: scop
                .statements()
                .iter()
                .map(|&id| self.statement(scop, id, [&global, &scop.mark_local(id)]))
                .collect(),
            dependences: scop.scalar_dependences().into_iter().map(dependence).collect(),
        }
    }

    fn statement(
        &self,
        scop: &Scop<'_, '_>,
        id: StatementId,
        markings: [&Marking; 2],
    ) -> StatementReport {
        let (analysis, statement) = (self.analysis, &scop[id]);
        let loop_report = |of| LoopReport {
            header: analysis.name(analysis.header(of)),
            place: self.place(of),
            counter: scop.counter_name(of),
            variable: scop.counter_equation(of),
            last: scop.last_counter_value(of).map(|count| scop.expr_text(count)),
            completes_last: analysis
                .exits(of)
                .iter()
                .all(|(from, _)| analysis.latches(of).contains(from)),
        };
        let own =
            statement.listed.iter().rev().copied().chain(self.function.terminator(statement.entry));
        StatementReport {
            name: statement.name.clone(),
            entry: analysis.name(statement.entry),
            exit: statement.region.map(|region| analysis.name(region.exit)),
            place: self.places.of_first(self.function, own),
            loops: scop.loops_around(statement.scope).into_iter().map(loop_report).collect(),
            accesses: statement
                .accesses
                .iter()
                .map(|&access| self.access(scop, access, markings))
                .collect(),
            instructions: scop
                .instructions(id)
                .map(|inst| {
                    self.instruction(scop, VirtualInstruction { statement: id, inst }, markings)
                })
                .collect(),
        }
    }

    fn access(&self, scop: &Scop<'_, '_>, id: AccessId, markings: [&Marking; 2]) -> AccessReport {
        let access = &scop[id];
        let [live, live_locally] = markings.map(|marking| marking.has_access(id));
        let lists = access.element.as_ref().map(|element| [&element.subscripts, &element.sizes]);
        let texts = lists
            .map(|lists| lists.map(|list| list.iter().map(|&expr| scop.expr_text(expr)).collect()));
        let [subscripts, sizes] = texts.unwrap_or_default();
        AccessReport {
            kind: access.latest_kind().to_string(),
            direction: access.direction.to_string(),
            target: scop.target_text(id),
            base: self.analysis.source_name(access.base()),
            subscripts,
            sizes,
            live,
            live_locally,
        }
    }

    fn instruction(
        &self,
        scop: &Scop<'_, '_>,
        user: VirtualInstruction,
        markings: [&Marking; 2],
    ) -> InstructionReport {
        let [live, live_locally] = markings.map(|marking| marking.has_instruction(user));
        let uses = scop
            .operands(user, Mode::Virtual)
            .zip(scop.operands(user, Mode::NonVirtual))
            .map(|(used, plain)| UseReport {
                value: self.analysis.name(used.value),
                kind: used.kind.to_string(),
                non_virtual_kind: plain.kind.to_string(),
                expression: if let UseKind::Synthesizable(expr) = used.kind {
                    Some(scop.expr_text(expr))
                } else {
                    None
                },
            });
        InstructionReport {
            name: self.analysis.name(user.inst),
            text: self.text(user.inst),
            live,
            live_locally,
            uses: uses.collect(),
        }
    }
}
