//! Values, spelled as LLVM prints them.

use hashbrown::HashMap;
use memssa_ir::{Constant, DebugRecord, Name, Type, Value, ValueKind};

use crate::body::Body;

impl Body<'_, '_> {
    /// An instruction without a result goes by its block and position.
    pub fn name(&self, value: Value) -> String {
        let (module, function) = (self.module, self.function);
        match value.kind() {
            ValueKind::Inst(inst) if function[inst].ty() == Type::VOID => {
                let block = self.block_of(inst);
                let before = function.insts(block).take_while(|&other| other != inst);
                format!(
                    "{}#{}",
                    self.name(block.into()),
                    before.filter(|&other| !self.is_vanishing(other)).count()
                )
            }
            ValueKind::Metadata => "metadata".into(),
            ValueKind::Constant => self.constant_name(value),
            kind => {
                let sigil = if matches!(kind, ValueKind::Global(_)) { '@' } else { '%' };
                function
                    .name(module, value)
                    .map_or_else(|| "<unnamed>".into(), |name| format!("{sigil}{name}"))
            }
        }
    }

    pub fn source_name(&self, value: Value) -> String {
        let variable = self.variables.get_or_init(|| self.find_variables()).get(&value);
        match (variable, self.function.name(self.module, value)) {
            (Some(variable), Some(Name::Number(_))) if value.as_arg().is_some() => {
                format!("%{variable}")
            }
            (Some(variable), Some(Name::Number(number))) => format!("%{variable}.{number}"),
            _ => self.name(value),
        }
    }

    fn find_variables(&self) -> HashMap<Value, String> {
        let variable = |record: DebugRecord| {
            let is_whole = self.module.node(record.expression?)?.operands.is_empty();
            let value = record.value.filter(|value| is_whole && value.is_local())?;
            let name = self.module.node(record.variable?)?.field("name").as_string()?;
            Some((value, Name::Text(name.bytes()).to_string()))
        };
        // The first record of a value wins.
        self.function.debug_records(self.module).into_iter().rev().filter_map(variable).collect()
    }

    fn constant_name(&self, value: Value) -> String {
        let ty = self.type_of(value);
        match self.module.constant(value) {
            Some(Constant::Float(bits)) if ty == Type::DOUBLE => float(f64::from_bits(bits)),
            Some(Constant::Float(bits)) if ty == Type::FLOAT => {
                float(f32::from_bits(bits as u32).into())
            }
            _ => self.module.display_constant(value).to_string(),
        }
    }
}

/// Six significant digits if they are exact, and otherwise the bits.
fn float(value: f64) -> String {
    let short = format!("{value:.5e}");
    let exact = short.split_once('e').filter(|_| short.parse() == Ok(value));
    match exact.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}0e{exponent:+03}"),
        None => format!("0x{:X}", value.to_bits()),
    }
}
