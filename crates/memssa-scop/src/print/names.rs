//! Values, spelled as LLVM prints them.

use std::iter::successors;

use hashbrown::HashMap;
use memssa_ir::{DebugRecord, Name, Node, Type, Value, ValueKind};

use crate::body::Body;

/// Deeper inlining than this is not told apart.
const MAX_DEPTH: usize = 8;

impl Body<'_, '_> {
    /// An instruction without a result goes by its block and position.
    pub fn name(&self, value: Value) -> String {
        let (module, function) = (self.module, self.function);
        match value.kind() {
            ValueKind::Inst(inst) if function[inst].ty() == Type::VOID => {
                let position = self.positions.get_or_init(|| self.find_positions())[inst.index()];
                format!("{}#{position}", self.name(self.block_of(inst).into()))
            }
            ValueKind::Metadata => "metadata".into(),
            ValueKind::Constant => module.display_constant(value).to_string(),
            kind => {
                let sigil = if matches!(kind, ValueKind::Global(_)) { '@' } else { '%' };
                function
                    .name(module, value)
                    .map_or_else(|| "<unnamed>".into(), |name| format!("{sigil}{name}"))
            }
        }
    }

    pub fn source_name(&self, value: Value) -> String {
        match (self.variable(value), self.function.name(self.module, value)) {
            (Some(variable), Some(Name::Number(_))) if value.as_arg().is_some() => {
                format!("%{variable}")
            }
            (Some(variable), Some(Name::Number(number))) => format!("%{variable}.{number}"),
            _ => self.name(value),
        }
    }

    /// The variable in the source that `value` is.
    pub fn variable(&self, value: Value) -> Option<&str> {
        self.variables.get_or_init(|| self.find_variables()).get(&value).map(String::as_str)
    }

    fn find_positions(&self) -> Vec<u32> {
        let mut positions = vec![0; self.function.inst_count()];
        for block in self.function.blocks() {
            let mut before = 0;
            for inst in self.function.insts(block) {
                positions[inst.index()] = before;
                before += u32::from(!self.is_debug_intrinsic(inst));
            }
        }
        positions
    }

    fn find_variables(&self) -> HashMap<Value, String> {
        let variable = |record: DebugRecord| {
            let is_whole = self.module.node(record.expression?)?.operands.is_empty();
            let value = record.value.filter(|value| is_whole && value.is_local())?;
            let name = self.module.node(record.variable?)?.field("name").as_string()?;
            Some((value, Name::Text(name.bytes()).to_string()))
        };
        let inlined_at = |location: Node| self.module.node(location)?.field("inlinedAt").as_node();
        let depth = |record: &DebugRecord| {
            successors(record.location, |&it| inlined_at(it)).take(MAX_DEPTH).count()
        };
        // Of the least deeply inlined records of a value, the first wins.
        let mut records = self.function.debug_records(self.module);
        records.sort_by_cached_key(depth);
        records.into_iter().rev().filter_map(variable).collect()
    }
}
