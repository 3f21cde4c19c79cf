//! Text for the parts of a SCoP, and records that can be compared with Polly's.

mod exprs;
mod names;

use std::fmt::{self, Display, Write};

use memssa_ir::Value;

use crate::{
    AccessId, AccessKind, Analysis, Direction, Element, Expr, Found, Loop, Marking, Mode, Scop,
    StatementId, UseKind, VirtualInstruction, VirtualUse,
};

impl Display for AccessKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Array => "Array",
            Self::Value => "Value",
            Self::Phi => "PHI",
            Self::ExitPhi => "ExitPHI",
        })
    }
}

impl Display for Direction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::MustWrite => "must-write",
            Self::MayWrite => "may-write",
        })
    }
}

impl Display for UseKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Constant => "Constant",
            Self::Block => "Block",
            Self::Synthesizable(_) => "Synthesizable",
            Self::Hoisted => "Hoisted",
            Self::ReadOnly(_) => "ReadOnly",
            Self::Intra => "Intra",
            Self::Inter(_) => "Inter",
        })
    }
}

impl Scop<'_, '_> {
    /// The name of a loop's counter, which starts from 0: that of its variable in the source, or else
    /// `i`, `j`, `k`, `i4` and so on by depth.
    pub fn counter_name(&self, of: Loop) -> String {
        self.area.counter_name(of)
    }

    /// The loop's variable in terms of its counter, such as `r = r' + 1`, if the two differ.
    pub fn counter_equation(&self, of: Loop) -> Option<String> {
        self.area.counter_equation(of)
    }

    /// An expression in terms of counters and parameters, such as `2*i + %n - 1`.
    pub fn expr_text(&self, expr: Expr) -> String {
        self.area.expr_text(expr)
    }

    /// What an access goes to now, such as `%A[i][j + 1]` or `%sum`.
    pub fn target_text(&self, access: AccessId) -> String {
        let Some(Element { subscripts, unit, .. }) = &self[access].element else {
            return self.body.source_name(self[access].base());
        };
        let is_in_bytes = self[access]
            .inst
            .is_some_and(|inst| self.body.element_size(inst).is_some_and(|size| size != *unit));
        let prefix = if is_in_bytes { "byte " } else { "" };
        let subscripts =
            subscripts.iter().map(|&subscript| format!("[{prefix}{}]", self.expr_text(subscript)));
        subscripts
            .fold(self.body.source_name(self[access].base()), |text, subscript| text + &subscript)
    }

    /// A use with what it carries, such as `Synthesizable %next = i + 1`.
    pub fn use_text(&self, used: VirtualUse) -> String {
        let text = format!("{} {}", used.kind, self.body.source_name(used.value));
        match used.kind {
            UseKind::Synthesizable(expr) => format!("{text} = {}", self.expr_text(expr)),
            UseKind::ReadOnly(Some(read)) | UseKind::Inter(Some(read)) => {
                format!(
                    "{text} from {} read of {}",
                    self[read].latest_kind(),
                    self.target_text(read)
                )
            }
            _ => text,
        }
    }

    /// An instruction with its statement, such as `Stmt2: %sum = fadd double %a, %b`.
    pub fn instruction_text(
        &self,
        VirtualInstruction { statement, inst }: VirtualInstruction,
    ) -> String {
        let text = self.body.function.text(self.body.module, inst);
        format!("{}: {}", self[statement].name, String::from_utf8_lossy(&text))
    }

    fn write_records(&self, out: &mut String) -> fmt::Result {
        let line = |load| {
            format!(
                "{}{}",
                self.body.name(Value::from(load)),
                if self.required.contains(&load) { " required" } else { "" }
            )
        };
        let mut hoisted: Vec<_> = self.hoisted.iter().flatten().copied().map(line).collect();
        hoisted.sort_unstable();
        hoisted.iter().try_for_each(|line| writeln!(out, "hoisted {line}"))?;
        let global = self.mark();
        self.statements()
            .iter()
            .try_for_each(|&statement| self.write_statement(out, statement, &global))
    }

    fn write_statement(
        &self,
        out: &mut String,
        statement: StatementId,
        global: &Marking,
    ) -> fmt::Result {
        let (body, data) = (self.body, &self[statement]);
        let local = self.mark_local(statement);
        let live = |test: &dyn Fn(&Marking) -> bool| {
            ["--", "-L", "G-", "GL"][2 * usize::from(test(global)) + usize::from(test(&local))]
        };
        let shape = if data.region.is_some() { "region" } else { "block" };
        writeln!(out, "stmt {} {shape} {}", data.name, body.name(data.entry.into()))?;
        for &id in &data.accesses {
            let access = &self[id];
            let inst = access.inst.filter(|_| access.element.is_some());
            let base = body.name(access.base());
            let inst = inst.map_or_else(|| "-".into(), |inst| body.name(inst.into()));
            writeln!(
                out,
                "  access {} {} {} {base} {inst}",
                live(&|marking| marking.has_access(id)),
                access.latest_kind(),
                access.direction
            )?;
        }
        for inst in self.instructions(statement) {
            let user = VirtualInstruction { statement, inst };
            let live = live(&|marking| marking.has_instruction(user));
            writeln!(
                out,
                "  inst {live} {} {}",
                body.name(inst.into()),
                body.function[inst].opcode()
            )?;
            for (index, (used, plain)) in self
                .operands(user, Mode::Virtual)
                .zip(self.operands(user, Mode::NonVirtual))
                .enumerate()
            {
                writeln!(
                    out,
                    "    use {index} {} {} {}",
                    used.kind,
                    plain.kind,
                    body.name(used.value)
                )?;
            }
        }
        Ok(())
    }
}

impl Analysis<'_, '_> {
    /// The name of a value or block as LLVM prints it. An instruction without a result is `%block#position`.
    pub fn name(&self, value: impl Into<Value>) -> String {
        self.evolution().body.name(value.into())
    }

    /// The same, but a numbered value takes the name of its variable if there is debug information:
    /// `%n` for an argument, and `%sum.12` for `%12`.
    pub fn source_name(&self, value: impl Into<Value>) -> String {
        self.evolution().body.source_name(value.into())
    }

    /// The SCoPs and dismissed regions in the format of `referee polly`, one record a line.
    pub fn records(&self, found: &Found<'_, '_>) -> String {
        let symbol = self.context.module()[self.function.global()].name.bytes();
        let function = String::from_utf8_lossy(symbol).replace(char::is_control, "\u{fffd}");
        let mut out = String::new();
        for (region, outcome) in &found.regions {
            let word = if outcome.is_ok() { "scop" } else { "dismissed" };
            out += &format!(
                "{word} {function} {} {}\n",
                self.name(region.entry),
                self.name(region.exit)
            );
            if let Ok(scop) = outcome {
                scop.write_records(&mut out).expect("a string takes any text");
            }
        }
        out
    }
}
