//! Source expressions for addresses, such as `s->items[i].len`, from full debug information.

use hashbrown::HashMap;
use memssa::offset_steps;
use memssa_ir::{DebugKind, Function, Inst, Metadata, MetadataKind, Module, Node, Opcode, Value};
use memssa_llvm::FunctionHost;

use crate::address::Address;
use crate::demangle::demangle;
use crate::expressions::{Displacement, Expression, Form, Types};
use crate::finding::Place;
use crate::positions::{Positions, text};

/// The most pointers that one expression goes through.
const MAX_LOADS: u8 = 4;
/// The most inputs of a phi that are compared.
const MAX_INPUTS: usize = 8;
/// The most variables that are kept for one value. Each inlined call adds its parameters.
const MAX_VARIABLES: usize = 64;

/// What a value is to a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Value,
    Address,
    /// So many bytes at this offset of it.
    Fragment(i64, i64),
}

pub(crate) struct Names<'h, 's, 'a> {
    host: FunctionHost<'s, 'a>,
    positions: &'h Positions<'s, 'a>,
    variables: HashMap<Value, Vec<(Node, Role)>>,
    pub types: Types<'h, 's, 'a>,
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
            let Some((value, variable)) = value.zip(record.variable).filter(|it| it.0.is_local())
            else {
                continue;
            };
            let operations = record.expression.and_then(|it| module.node(it)).unwrap_or_default();
            let bytes = |bits: Metadata<'_>| bits.as_int(module).unwrap_or(0) / 8;
            let role = match (&operations.operands[..], is_object) {
                ([], true) | ([Metadata::Words(b"DW_OP_deref")], false) => Role::Address,
                ([], false) => Role::Value,
                (&[Metadata::Words(b"DW_OP_LLVM_fragment"), offset, size], false) => {
                    Role::Fragment(bytes(offset), bytes(size))
                }
                _ => continue,
            };
            let known = variables.entry(value).or_default();
            if known.len() < MAX_VARIABLES && !known.contains(&(variable, role)) {
                known.push((variable, role));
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
    pub fn subject(&self, inst: Inst, place: &Place) -> Option<Expression> {
        self.accessed(inst, place, MAX_LOADS)
    }

    /// The `size` bytes at `pointer`.
    pub fn bytes(&self, pointer: Value, size: u64, place: &Place) -> Option<Expression> {
        self.pointee(pointer, size as i64, place, MAX_LOADS)
    }

    /// Whether debug information names any variable.
    pub fn has_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    /// The name of the variable that is `pointer` or lies at it, or of where it was loaded from.
    pub fn pointer(&self, pointer: Value, place: &Place) -> Option<Expression> {
        let object = self.variables(pointer, place).map(|it| it.1).find(|it| it.is_object);
        let named = object
            .or_else(|| self.variable(pointer, place))
            .or_else(|| self.source(pointer, place, MAX_LOADS));
        named.map(|it| match it.form {
            Form::Of { container, .. } => Expression { text: container, ..Expression::default() },
            _ => it,
        })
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
        self.variables.get(&parameter)?.iter().find_map(|&(variable, role)| {
            let data = self.positions.node(Some(variable))?;
            let is_own =
                data.field("scope") == Metadata::Node(own) && data.field("arg") != Metadata::Null;
            Some((text(&data, "name").filter(|_| is_own)?, role == Role::Address))
        })
    }

    /// The variables for `value` in code that is no further from the user than `place`. Each has
    /// the distance of its frame from the leading one, if it belongs to that or to one around it.
    fn variables(
        &self,
        value: Value,
        place: &Place,
    ) -> impl Iterator<Item = (Option<usize>, Expression)> {
        self.variables.get(&value).into_iter().flatten().filter_map(|&(variable, role)| {
            let data = self.positions.node(Some(variable))?;
            let scope = self.positions.scope(data.field("scope").as_node()?)?;
            let is_near = place.frame().is_none_or(|it| scope.file.distance <= it.file.distance);
            let text = text(&data, "name").filter(|name| is_near && !name.starts_with("__"))?;
            // A Rust closure that captures `self.field` calls it `self__field`.
            let text = if self.types.is_rust { text.replace("__", ".") } else { text };
            let rank =
                place.frames[place.lead..].iter().position(|it| it.subprogram == scope.subprogram);
            let (ty, is_object) = (data.field("type").as_node(), role != Role::Value);
            let whole = Expression { text, ty, is_object, form: Form::Plain };
            let Role::Fragment(offset, size) = role else { return Some((rank, whole)) };
            let part = self.types.part(whole, Displacement { offset, indices: Vec::new() }, size);
            Some((rank, part.filter(|part| part.form != Form::Private)?))
        })
    }

    /// The nearest variable for `value` that is in scope at `place`.
    fn variable(&self, value: Value, place: &Place) -> Option<Expression> {
        let in_scope =
            self.variables(value, place).filter(|it| it.0.is_some() || place.frames.is_empty());
        in_scope.min_by_key(|it| it.0).map(|it| it.1)
    }

    /// An expression for a pointer that no variable in scope holds.
    fn source(&self, pointer: Value, place: &Place, loads: u8) -> Option<Expression> {
        if let Some(global) = pointer.as_global() {
            let field = |node: Option<Node>, name| self.module().node(node?)?.field(name).as_node();
            let variable = field(self.module().attachment(global, MetadataKind::Dbg), "var");
            let written = variable.and_then(|it| text(&self.module().node(it)?, "name"));
            let text = written.unwrap_or_else(|| demangle(self.module()[global].name.bytes()));
            return Some(Expression {
                text,
                ty: field(variable, "type"),
                is_object: true,
                form: Form::Plain,
            });
        }
        let load = pointer.as_inst().filter(|&it| self.function()[it].opcode() == Opcode::Load);
        let loaded = load.filter(|_| loads > 0).and_then(|it| self.accessed(it, place, loads - 1));
        let loaded = loaded.or_else(|| self.phi_source(pointer.as_inst()?, place, loads));
        loaded.or_else(|| self.variables(pointer, place).next().map(|it| it.1))
    }

    /// The expression that all the few inputs of a phi are loaded from, if they agree.
    fn phi_source(&self, phi: Inst, place: &Place, loads: u8) -> Option<Expression> {
        let function = self.function();
        if function[phi].opcode() != Opcode::Phi
            || function.incoming(phi).len() > MAX_INPUTS
            || loads < MAX_LOADS
        {
            return None;
        }
        let inputs = function.incoming(phi).filter(|input| input.0 != phi.into());
        let mut sources = inputs.map(|(input, _)| self.source(input, place, loads - 1));
        let first = sources.next()??;
        sources.all(|other| other.is_some_and(|it| it.text == first.text)).then_some(first)
    }

    fn accessed(&self, inst: Inst, place: &Place, loads: u8) -> Option<Expression> {
        let size = Address::of(&self.host, inst)?.size? as i64;
        self.pointee(self.function().address(inst)?, size, place, loads)
    }

    fn pointee(
        &self,
        mut pointer: Value,
        size: i64,
        place: &Place,
        loads: u8,
    ) -> Option<Expression> {
        let (mut displacement, mut indirect) = (Displacement::default(), None);
        let mut steps = offset_steps(&self.host, self.host.id(pointer));
        loop {
            let variable = self.variable(pointer, place);
            match variable.and_then(|it| self.types.part(it, displacement.clone(), size)) {
                // A pointer to a field says less than the field, and often holds it only later.
                Some(part) if part.text.starts_with('*') => indirect = indirect.or(Some(part)),
                Some(part) => return Some(part),
                None => {}
            }
            let Some((_, step)) = steps.next() else { break };
            displacement.offset = displacement.offset.wrapping_add(step.bytes);
            let name = |index| self.index(self.host.ir_value(index), place, loads);
            displacement
                .indices
                .extend(step.terms.iter().map(|term| (term.scale, name(term.index))));
            pointer = self.host.ir_value(step.base);
        }
        indirect
            .or_else(|| self.types.part(self.source(pointer, place, loads)?, displacement, size))
    }

    /// The variable that an index is, or the field that it was loaded from.
    fn index(&self, index: Value, place: &Place, loads: u8) -> Option<String> {
        let function = self.function();
        let is_cast = |&inst: &Inst| {
            matches!(function[inst].opcode(), Opcode::ZExt | Opcode::SExt | Opcode::Freeze)
        };
        let narrow = index.as_inst().filter(is_cast).map_or(index, |it| function.operands(it)[0]);
        let variable = self.variable(index, place).or_else(|| self.variable(narrow, place));
        let load =
            narrow.as_inst().filter(|&it| loads > 0 && function[it].opcode() == Opcode::Load);
        let found = variable.or_else(|| self.accessed(load?, place, 0));
        found.filter(|it| it.form != Form::Private).map(|it| it.text)
    }
}
