//! Source expressions for addresses, such as `s->items[…].len`, from full debug information.

use hashbrown::HashMap;
use memssa::offset_steps;
use memssa_ir::{DebugKind, Function, Inst, Metadata, MetadataKind, Module, Node, Opcode, Value};
use memssa_llvm::FunctionHost;

use crate::address::Address;
use crate::demangle::demangle;
use crate::expressions::{Expression, Reach, Types};
use crate::finding::Place;
use crate::positions::{Positions, text};

/// The most pointers that one expression goes through.
const MAX_LOADS: u8 = 4;

pub(crate) struct Names<'h, 's, 'a> {
    host: FunctionHost<'s, 'a>,
    positions: &'h Positions<'s, 'a>,
    /// The variables that each value is, or is the address of.
    variables: HashMap<Value, Vec<(Node, bool)>>,
    types: Types<'h, 's, 'a>,
}

impl<'h, 's, 'a> Names<'h, 's, 'a> {
    pub fn new(
        host: FunctionHost<'s, 'a>,
        positions: &'h Positions<'s, 'a>,
        is_rust: bool,
    ) -> Self {
        let (function, module) = (host.function(), host.module());
        let mut variables: HashMap<_, Vec<_>> = HashMap::new();
        for record in function.debug_records(module) {
            let is_object = matches!(record.kind, DebugKind::Declare | DebugKind::Assign);
            let value =
                if record.kind == DebugKind::Assign { record.address } else { record.value };
            let Some((value, variable)) = value.zip(record.variable) else { continue };
            if !value.is_local() || !module.types().is_pointer(function.type_of(module, value)) {
                continue;
            }
            let operations = record.expression.and_then(|it| module.node(it)).unwrap_or_default();
            let is_object = match operations.operands[..] {
                [] => is_object,
                [Metadata::Words(b"DW_OP_deref")] if !is_object => true,
                _ => continue,
            };
            let known = variables.entry(value).or_default();
            if !known.contains(&(variable, is_object)) {
                known.push((variable, is_object));
            }
        }
        Self {
            host,
            positions,
            variables,
            types: Types { positions, is_rust, members: Default::default() },
        }
    }

    fn module(&self) -> &'s Module<'a> {
        self.host.module()
    }

    fn function(&self) -> &Function {
        self.host.function()
    }

    /// What the load or store `inst` touches, in the words of the code at `place`.
    pub fn subject(&self, inst: Inst, place: &Place) -> Option<String> {
        self.accessed(inst, place, MAX_LOADS).map(Expression::into_text)
    }

    /// The name of the variable that is `pointer` or lies at it, or of where it was loaded from.
    pub fn pointer(&self, pointer: Value, place: &Place) -> Option<String> {
        let object = self.variables(pointer, place).map(|it| it.1).find(|it| it.is_object);
        let named = object
            .or_else(|| self.variable(pointer, place))
            .or_else(|| self.source(pointer, place, MAX_LOADS));
        named.map(Expression::into_text)
    }

    /// The name of a parameter of the function itself.
    pub fn parameter(&self, parameter: Value) -> Option<String> {
        self.own_variable(parameter).map(|(name, _)| name)
    }

    /// Whether a parameter is the address of a class that the source passes by value.
    pub fn is_passed_by_value(&self, parameter: Value) -> bool {
        self.own_variable(parameter).is_some_and(|(_, is_object)| is_object)
    }

    fn own_variable(&self, parameter: Value) -> Option<(String, bool)> {
        let own = self.module().attachment(self.function().global(), MetadataKind::Dbg)?;
        self.variables.get(&parameter)?.iter().find_map(|&(variable, is_object)| {
            let data = self.positions.node(Some(variable))?;
            let is_own =
                data.field("scope") == Metadata::Node(own) && data.field("arg") != Metadata::Null;
            Some((text(&data, "name").filter(|_| is_own)?, is_object))
        })
    }

    /// The variables for `value` in code that is no further from the user than `place`. Each has
    /// the distance of its frame from the leading one, if it belongs to that or to one around it.
    fn variables(
        &self,
        value: Value,
        place: &Place,
    ) -> impl Iterator<Item = (Option<usize>, Expression)> {
        self.variables.get(&value).into_iter().flatten().filter_map(|&(variable, is_object)| {
            let data = self.positions.node(Some(variable))?;
            let scope = self.positions.scope(data.field("scope").as_node()?)?;
            let is_near = place.frame().is_none_or(|it| scope.file.distance <= it.file.distance);
            let text = text(&data, "name").filter(|name| is_near && !name.starts_with("__"))?;
            let rank =
                place.frames[place.lead..].iter().position(|it| it.subprogram == scope.subprogram);
            Some((rank, Expression { text, ty: data.field("type").as_node(), is_object }))
        })
    }

    /// The nearest variable for `value` that the reader of `place` has in sight.
    fn variable(&self, value: Value, place: &Place) -> Option<Expression> {
        let in_sight =
            self.variables(value, place).filter(|it| it.0.is_some() || place.frames.is_empty());
        in_sight.min_by_key(|it| it.0).map(|it| it.1)
    }

    /// An expression for a pointer that no variable in sight holds.
    fn source(&self, pointer: Value, place: &Place, loads: u8) -> Option<Expression> {
        if let Some(global) = pointer.as_global() {
            let field = |node: Option<Node>, name| self.module().node(node?)?.field(name).as_node();
            let variable = field(self.module().attachment(global, MetadataKind::Dbg), "var");
            let written = variable.and_then(|it| text(&self.module().node(it)?, "name"));
            let text = written.unwrap_or_else(|| demangle(self.module()[global].name.bytes()));
            return Some(Expression { text, ty: field(variable, "type"), is_object: true });
        }
        let load = pointer.as_inst().filter(|&it| self.function()[it].opcode() == Opcode::Load);
        let loaded = load.filter(|_| loads > 0).and_then(|it| self.accessed(it, place, loads - 1));
        loaded.or_else(|| self.variables(pointer, place).next().map(|it| it.1))
    }

    fn accessed(&self, inst: Inst, place: &Place, loads: u8) -> Option<Expression> {
        let size = Address::of(&self.host, inst)?.size? as i64;
        let (mut pointer, mut reach) = (self.function().address(inst)?, Reach::default());
        let mut indirect = None;
        let mut steps = offset_steps(&self.host, self.host.id(pointer));
        loop {
            let variable = self.variable(pointer, place);
            match variable.and_then(|it| self.types.part(it, reach.clone(), size)) {
                // A pointer to a field says less than the field, and often holds it only later.
                Some(part) if part.text.starts_with('*') => indirect = indirect.or(Some(part)),
                Some(part) => return Some(part),
                None => {}
            }
            let Some((_, step)) = steps.next() else { break };
            reach.offset = reach.offset.wrapping_add(step.bytes);
            reach.strides.extend(step.terms.iter().map(|term| term.scale));
            pointer = self.host.ir_value(step.base);
        }
        indirect.or_else(|| self.types.part(self.source(pointer, place, loads)?, reach, size))
    }
}
