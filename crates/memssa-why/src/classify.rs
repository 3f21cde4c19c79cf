//! Classifies an access without alias analysis: its name, its situation and its cost.

use std::sync::Arc;

use memssa::flow::Cycle;
use memssa_ir::Inst;

use crate::expressions::Expression;
use crate::finding::{Action, Finding, Heat, Loop, Place, Situation};
use crate::inquiry::Inquiry;
use crate::shares::{Share, Shares};

impl Finding {
    /// What the access costs, as sentences. `share` is its own, or that of all that are shown with it.
    pub fn remarks(&self, share: Option<Share>) -> Vec<String> {
        let around = self.around.as_ref();
        let whole = around.and_then(|it| it.share).map(|it| format!(", and its loop {it}"));
        let share =
            share.map(|it| format!("it takes {it} of the profile{}", whole.unwrap_or_default()));
        let blocking = around.filter(|it| it.heat.blocks_vectorisation);
        share
            .into_iter()
            .chain(blocking.map(|_| "it keeps the loop from being vectorised".into()))
            .collect()
    }
}

impl Inquiry<'_, '_, '_> {
    /// The plain loads and stores whose address stays the same in their loop, and the large copies
    /// of local variables. They have no obstacles or remedies until they are [completed](Self::complete).
    pub fn survey(&self) -> Vec<Finding> {
        let stays = |&inst: &Inst| match self.action(inst) {
            Action::Load | Action::Store => {
                self.is_invariant(inst) && self.inherent(inst).is_none()
            }
            Action::Copy => self.is_large_local_copy(inst),
            Action::Other => false,
        };
        self.loops.reachable().filter(stays).map(|inst| self.classify(inst)).collect()
    }

    /// The function's part of the profile, without its callees.
    pub fn share(&self) -> Option<Share> {
        self.shares().map(Shares::total)
    }

    /// What can be said of `inst` at little cost: a finding without obstacles or remedies.
    pub fn classify(&self, inst: Inst) -> Finding {
        self.classify_at(self.place(inst))
    }

    pub(crate) fn classify_at(&self, place: Arc<Place>) -> Finding {
        let (inst, action) = (place.handle.1, self.action(place.handle.1));
        let is_plain_load = || action == Action::Load && self.inherent(inst).is_none();
        let situation = match action {
            Action::Copy if self.is_local_copy(inst) => Situation::Copied,
            Action::Load | Action::Store if self.is_invariant(inst) => Situation::Invariant,
            _ if is_plain_load() && self.earlier(inst, None).is_some() => Situation::Repeated,
            _ => Situation::Needed,
        };
        let (subject, message) = if action == Action::Copy {
            self.copy_headline(inst, &place)
        } else {
            let subject = self.names().subject(inst, &place);
            let message = self.headline(inst, situation, subject.as_ref());
            (subject, message)
        };
        Finding {
            action,
            subject: subject.map(|it| it.text),
            situation,
            message,
            place,
            copies: 1,
            share: self.shares().map(|shares| shares.of(self.function, inst)),
            bytes: self.copied_bytes(inst),
            around: self.loops.around(inst).map(|cycle| self.around(cycle, inst)),
            earlier: None,
            obstacles: Vec::new(),
            omitted: 0,
            remedies: Vec::new(),
            is_updated: situation == Situation::Invariant && self.is_updated(inst),
            kept_in: None,
        }
    }

    fn is_invariant(&self, inst: Inst) -> bool {
        self.loops.around(inst).is_some_and(|cycle| self.is_invariant_in(cycle, inst))
    }

    /// Whether the address of `inst` is the same throughout `cycle`, as far as the loop's own
    /// stores tell. The load of a method from a vtable is left to the finding for the vtable pointer.
    pub(crate) fn is_invariant_in(&self, cycle: Cycle, inst: Inst) -> bool {
        let is_invariant =
            |&load: &Inst| self.may_be_invariant(cycle, load) && !self.loads_vtable(load);
        self.reloads(cycle, inst).is_some_and(|loads| loads.iter().all(is_invariant))
    }

    /// Whether `load` is neither volatile nor atomic, and `cycle` does not assign its expression.
    pub(crate) fn may_be_invariant(&self, cycle: Cycle, load: Inst) -> bool {
        self.inherent(load).is_none() && self.store_in(cycle, load).is_none()
    }

    fn around(&self, cycle: Cycle, inst: Inst) -> Loop {
        let blocks_vectorisation = self.blocks_vectorisation(cycle, inst);
        Loop {
            place: self.start(cycle),
            share: self.shares().map(|shares| shares.of_loop(cycle)),
            heat: Heat { blocks_vectorisation, ..self.loops.heat(cycle, inst) },
        }
    }

    pub(crate) fn shares(&self) -> Option<&Shares> {
        let (profile, positions) = (self.explainer.study.profile?, &self.explainer.positions);
        Some(
            self.shares
                .get_or_init(|| Shares::new(profile, &self.host, &self.loops.flow, positions)),
        )
    }

    fn headline(&self, inst: Inst, situation: Situation, subject: Option<&Expression>) -> String {
        let name = |otherwise: &str| subject.map_or(otherwise.into(), Expression::quoted);
        match (situation, self.action(inst)) {
            (_, Action::Other) => "this instruction touches memory".into(),
            (Situation::Invariant, _) if self.is_updated(inst) => {
                format!("{} is loaded and stored inside a loop", name("one address"))
            }
            (Situation::Invariant, Action::Load) if self.loads_vtable(inst) => {
                format!("the vtable pointer of {} is loaded inside a loop", self.receiver(inst))
            }
            (Situation::Invariant, Action::Load) => {
                format!("{} is loaded inside a loop", name("one address"))
            }
            (Situation::Invariant, _) => format!("{} is stored inside a loop", name("one address")),
            (Situation::Repeated, _) => format!("{} is loaded again", name("a known value")),
            (_, Action::Load) => {
                format!("{} is loaded, with no earlier value to use", name("a value"))
            }
            _ => format!("{} is stored", name("a value")),
        }
    }
}
