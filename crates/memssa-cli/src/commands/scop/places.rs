//! Where instructions and loops stand: in the source if there is debug information, or else in the IR.

use std::fmt;
use std::sync::OnceLock;

use memssa_ir::{Function, Inst, MetadataKind, Module, Node};
use memssa_scop::{Analysis, Loop};
use memssa_why::Positions;

#[derive(Clone, serde::Serialize)]
pub struct Place {
    file: String,
    /// From 1. Bitcode has no lines, and gives 0.
    line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

pub struct Places<'m, 'a> {
    pub module: &'m Module<'a>,
    name: &'m str,
    line_ends: OnceLock<Vec<usize>>,
}

impl<'m, 'a> Places<'m, 'a> {
    pub fn new(name: &'m str, module: &'m Module<'a>) -> Self {
        Self { module, name, line_ends: OnceLock::new() }
    }

    fn decode(&self, location: Option<Node>) -> Option<Place> {
        let innermost = location.and_then(|it| Positions::new(self.module).frame(it))?;
        Some(Place { file: innermost.file.name.clone(), line: innermost.line.into() })
    }

    fn in_source(&self, function: &Function, inst: Inst) -> Option<Place> {
        self.decode(function.attachment(inst, MetadataKind::Dbg))
    }

    fn in_text(&self, offset: u32) -> Place {
        let ends =
            self.line_ends.get_or_init(|| memchr::memchr_iter(b'\n', self.module.text()).collect());
        let before = ends.partition_point(|&end| end < offset as usize) as u64;
        Place { file: self.name.into(), line: before + u64::from(!self.module.text().is_empty()) }
    }

    /// The first of `insts` that has a place in the source, or else the place of the first in the IR.
    pub fn of_first(
        &self,
        function: &Function,
        mut insts: impl Iterator<Item = Inst> + Clone,
    ) -> Option<Place> {
        let in_source = insts.clone().find_map(|inst| self.in_source(function, inst));
        in_source.or_else(|| Some(self.in_text(function[insts.next()?].span().start)))
    }

    pub fn of_loop(&self, function: &Function, analysis: &Analysis<'_, '_>, of: Loop) -> Place {
        let header = analysis.header(of);
        let latches =
            || analysis.latches(of).iter().filter_map(|&latch| function.terminator(latch));
        let positions = Positions::new(self.module);
        let stated =
            latches().find_map(|latch| self.decode(positions.loop_hints(function, latch).start));
        let nearby = || {
            latches().chain(function.insts(header)).find_map(|inst| self.in_source(function, inst))
        };
        stated.or_else(nearby).unwrap_or_else(|| self.in_text(function.label_span(header).start))
    }
}
