//! The report as indented text.

use super::report::{FunctionReport, LoopReport, RejectedLoop, ScopReport, StatementReport};
use crate::diagnostic::one_line;

#[derive(Default)]
struct Indented(String);

pub fn render(report: &FunctionReport) -> String {
    let mut out = Indented::default();
    out.line(0, &format!("function {}", report.function));
    report.scops.iter().for_each(|scop| out.scop(scop));
    report.rejected.iter().for_each(|rejected| out.rejected(rejected));
    out.0
}

impl Indented {
    fn line(&mut self, depth: usize, text: &str) {
        self.0 += &format!("{}{}\n", "  ".repeat(depth), one_line(text));
    }

    fn scop(&mut self, scop: &ScopReport) {
        self.line(1, &format!("SCoP from {} to {}", scop.entry, scop.exit));
        for class in &scop.hoisted {
            let names: Vec<_> = class.iter().map(|load| &*load.name).collect();
            let note = if class.iter().any(|load| load.required) { " (required)" } else { "" };
            self.line(2, &format!("hoisted {}{note}", names.join(" = ")));
        }
        let mut open: &[LoopReport] = &[];
        for statement in &scop.statements {
            let shared = statement
                .loops
                .iter()
                .zip(open)
                .take_while(|(new, old)| new.header == old.header)
                .count();
            for (depth, entered) in statement.loops.iter().enumerate().skip(shared) {
                let word = if entered.completes_last { "to" } else { "until" };
                let last = entered
                    .last
                    .as_ref()
                    .map_or_else(String::new, |last| format!(" {word} {last}"));
                let variable = entered
                    .variable
                    .as_ref()
                    .map_or_else(String::new, |it| format!(", where {it}"));
                self.line(
                    2 + depth,
                    &format!("for {} from 0{last}{variable}  ({})", entered.counter, entered.place),
                );
            }
            open = &statement.loops;
            self.statement(2 + open.len(), statement);
        }
        if !scop.dependences.is_empty() {
            self.line(2, "scalar dependences");
        }
        for dependence in &scop.dependences {
            self.line(
                3,
                &format!(
                    "{} -> {}: {} {}",
                    dependence.from, dependence.to, dependence.kind, dependence.scalar
                ),
            );
        }
    }

    fn statement(&mut self, depth: usize, statement: &StatementReport) {
        let shape =
            if statement.exit.is_some() { ", with branches that are not affine" } else { "" };
        let place =
            statement.place.as_ref().map_or_else(String::new, |place| format!("  ({place})"));
        self.line(depth, &format!("{}{shape}{place}", statement.name));
        for access in &statement.accesses {
            let direction = access.direction.trim_start_matches("must-");
            let kind = if access.subscripts.is_empty() {
                format!("{} ", access.kind)
            } else {
                String::new()
            };
            let shape = if access.sizes.is_empty() {
                String::new()
            } else {
                format!("  of [*][{}]", access.sizes.join("]["))
            };
            let note = if access.live { "" } else { "  (dead)" };
            self.line(depth + 1, &format!("{direction:5} {kind}{}{shape}{note}", access.target));
        }
        for dead in statement.instructions.iter().filter(|instruction| !instruction.live) {
            self.line(depth + 1, &format!("dead  {}", dead.text));
        }
    }

    fn rejected(&mut self, rejected: &RejectedLoop) {
        let hint = rejected.option.map_or_else(String::new, |option| format!("; try {option}"));
        self.line(1, &format!("loop at {} is rejected: {}{hint}", rejected.place, rejected.reason));
        if let Some(culprit) = &rejected.culprit {
            self.line(2, &format!("{}: {}", culprit.place, culprit.text));
        }
        if let Some(reshaping) = rejected.reshaped {
            self.line(2, &reshaping.to_string());
        }
    }
}
