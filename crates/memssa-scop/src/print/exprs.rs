//! Expressions for people: `2*i + n - 1`, with a name for each loop's counter.

use crate::detect::Area;
use crate::evolution::{Expr, ExprKind};
use crate::loops::Loop;

const COUNTERS: [char; 3] = ['i', 'j', 'k'];
/// How many phis of a header are searched for the loop's variable.
const MAX_PHIS: usize = 16;

impl Area<'_, '_> {
    /// The counters of the region's loops go by their variables or else by depth, and those of other
    /// loops by their header. A counter starts from 0, and gets a prime if its variable does not.
    pub fn counter_name(&self, of: Loop) -> String {
        let body = &self.evolution.body;
        let names: Vec<_> =
            self.loops_around(Some(of)).map(|it| self.plain_counter_name(it)).collect();
        match &names[..] {
            [] => format!("iteration({})", body.name(body.loops[of].header.into())),
            [own, outer @ ..] if outer.contains(own) => format!("{own}_{}", names.len()),
            [own, ..] => own.clone(),
        }
    }

    fn plain_counter_name(&self, of: Loop) -> String {
        let depth = self.loops_around(Some(of)).count();
        match self.induction_variable(of) {
            Some((name, expr)) if self.is_counter(expr) => name.into(),
            Some((name, _)) => format!("{name}'"),
            None => COUNTERS.get(depth - 1).map_or_else(|| format!("i{depth}"), char::to_string),
        }
    }

    /// The loop's variable in terms of the counter, such as `r = r' + 1`, unless it is the counter.
    pub fn counter_equation(&self, of: Loop) -> Option<String> {
        let (name, expr) = self.induction_variable(of).filter(|it| !self.is_counter(it.1))?;
        Some(format!("{name} = {}", self.expr_text(expr)))
    }

    /// An integer variable of the source that grows evenly in `of`, and its value.
    fn induction_variable(&self, of: Loop) -> Option<(&str, Expr)> {
        let (evolution, body) = (self.evolution, &self.evolution.body);
        let variables =
            body.function.phis(body.loops[of].header).take(MAX_PHIS).filter_map(|phi| {
                let name =
                    body.variable(phi.into()).filter(|_| evolution.is_evolvable(phi.into()))?;
                let expr = evolution.of(phi.into());
                (evolution[expr].kind == ExprKind::Recurrence(of) && !evolution[expr].is_pointer)
                    .then_some((name, expr))
            });
        variables.min_by_key(|&(_, expr)| !self.is_counter(expr))
    }

    /// Whether a recurrence goes from 0 in steps of 1.
    fn is_counter(&self, recurrence: Expr) -> bool {
        let operands = self.evolution[recurrence].operands.iter();
        operands.map(|&it| self.evolution.as_constant(it)).eq([Some(0), Some(1)])
    }

    pub fn expr_text(&self, expr: Expr) -> String {
        let mut terms = Vec::new();
        self.collect_printed_terms(expr, &mut terms);
        // Positive terms go first, so that a sum seldom starts with a minus sign.
        terms.sort_by_key(|(factor, text)| {
            (text.is_empty() && *factor < 0, *factor < 0, text.is_empty())
        });
        let mut sum = String::new();
        for (factor, text) in terms.into_iter().filter(|&(factor, _)| factor != 0) {
            sum += match (sum.is_empty(), factor < 0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            sum += &match factor.unsigned_abs() {
                size if text.is_empty() => size.to_string(),
                1 => text,
                size => format!("{size}*{text}"),
            };
        }
        if sum.is_empty() { "0".into() } else { sum }
    }

    /// Each term is a constant factor and the text of the rest.
    fn collect_printed_terms(&self, expr: Expr, terms: &mut Vec<(i128, String)>) {
        let evolution = self.evolution;
        let node = &evolution[expr];
        let list = || {
            node.operands
                .iter()
                .map(|&operand| self.expr_text(operand))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let text = match node.kind {
            ExprKind::Constant(value) => return terms.push((value, String::new())),
            ExprKind::Add => {
                return node
                    .operands
                    .iter()
                    .for_each(|&operand| self.collect_printed_terms(operand, terms));
            }
            // A SCoP assumes that widening changes no value of a byte or more.
            ExprKind::SExt | ExprKind::ZExt | ExprKind::PtrToInt
                if evolution[node.operands[0]].bits >= 8 =>
            {
                return self.collect_printed_terms(node.operands[0], terms);
            }
            ExprKind::Mul => {
                let (factor, rest) = evolution.split_factor(expr);
                let factors: Vec<_> = evolution
                    .parts_of(ExprKind::Mul, &rest)
                    .iter()
                    .map(|&part| self.factor_text(part))
                    .collect();
                return terms.push((factor, factors.join("*")));
            }
            ExprKind::Recurrence(of) if evolution[node.operands[1]].kind != node.kind => {
                self.collect_printed_terms(node.operands[0], terms);
                let (step, counter) = (node.operands[1], self.counter_name(of));
                let (factor, rest) = evolution.split_factor(step);
                let scaled = || (factor, format!("{}*{counter}", self.factor_text(rest)));
                return terms.push(
                    evolution
                        .as_constant(step)
                        .map_or_else(scaled, |factor| (factor, counter.clone())),
                );
            }
            ExprKind::Recurrence(of) => {
                self.collect_printed_terms(node.operands[0], terms);
                format!(
                    "sum({} before {})",
                    self.expr_text(node.operands[1]),
                    self.counter_name(of)
                )
            }
            ExprKind::Opaque(value) => evolution.body.source_name(value),
            ExprKind::UDiv => format!(
                "floor({}/{})",
                self.factor_text(node.operands[0]),
                self.factor_text(node.operands[1])
            ),
            ExprKind::SMax => format!("max({})", list()),
            ExprKind::SMin => format!("min({})", list()),
            ExprKind::UMax => format!("umax({})", list()),
            ExprKind::UMin => format!("umin({})", list()),
            ExprKind::Trunc => format!("i{}({})", node.bits, list()),
            ExprKind::ZExt => format!("zext({})", list()),
            ExprKind::SExt | ExprKind::PtrToInt => format!("sext({})", list()),
        };
        terms.push((1, text));
    }

    fn factor_text(&self, expr: Expr) -> String {
        let text = self.expr_text(expr);
        let is_call = matches!(
            self.evolution[expr].kind,
            ExprKind::UDiv | ExprKind::SMax | ExprKind::SMin | ExprKind::UMax | ExprKind::UMin
        );
        if !is_call && text.contains([' ', '*']) { format!("({text})") } else { text }
    }
}
