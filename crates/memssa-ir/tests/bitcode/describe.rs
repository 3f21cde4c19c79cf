//! All that can be learnt of a module, as lines that do not depend on the form it was read from.

use std::collections::HashMap;
use std::fmt::Write;

use memssa_ir::*;

/// The fields of debug information that both forms must give.
const FIELDS: &str = "name linkageName filename directory checksum checksumkind line column scope \
    inlinedAt file unit type baseType size offset elements arg var count";

pub struct Description<'m, 'a> {
    module: &'m Module<'a>,
    /// Nodes are numbered as they are met, and described at the end.
    numbers: HashMap<Node, usize>,
    nodes: Vec<Node>,
    text: String,
}

impl<'m, 'a> Description<'m, 'a> {
    /// With `printed`, functions are described by their text too.
    pub fn of(module: &'m Module<'a>, printed: bool) -> Result<String, Error> {
        let mut this =
            Self { module, numbers: HashMap::new(), nodes: Vec::new(), text: String::new() };
        let wide = this.ty(module.types().int(128));
        let assembly: Vec<_> = module.assembly().iter().map(|line| line.bytes()).collect();
        this.line(format!("{:?} {wide:?} {assembly:?}", module.triple().bytes()));
        for name in ["llvm.module.flags", "llvm.ident"] {
            let node = module.named_node(name).and_then(|node| module.node(node));
            let operands = node.map(|data| this.operands(&data));
            this.line(format!("{name} {operands:?}"));
        }
        let mut reader = module.reader();
        for global in module.globals() {
            this.global(global);
            if module.has_body(global) {
                this.function(reader.read_in_place(global)?, printed);
            }
        }
        let mut next = 0;
        while let Some(&node) = this.nodes.get(next) {
            let data =
                module.node(node).map(|data| (data.kind, data.distinct, this.operands(&data)));
            this.line(format!("node {next} {data:?}"));
            next += 1;
        }
        Ok(this.text)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    /// Debug information is told by its contents, since a location has a node for each use.
    fn node(&mut self, node: Node) -> String {
        match self.module.node(node) {
            Some(data) if ["DILocation", "DIExpression"].contains(&data.kind) && !data.distinct => {
                self.operands(&data)
            }
            _ => {
                let number = self.numbers.entry(node).or_insert_with(|| {
                    self.nodes.push(node);
                    self.nodes.len() - 1
                });
                format!("node {number}")
            }
        }
    }

    fn operands(&mut self, data: &NodeData<'_>) -> String {
        match data.kind {
            "" | "DIExpression" => {
                data.operands.iter().map(|&it| self.metadata(it) + ",").collect()
            }
            "DILocation"
            | "DIFile"
            | "DISubprogram"
            | "DILexicalBlock"
            | "DILocalVariable"
            | "DIDerivedType"
            | "DICompositeType"
            | "DIGlobalVariable"
            | "DINamespace"
            | "DIGlobalVariableExpression"
            | "DILexicalBlockFile" => {
                let fields = FIELDS.split(' ').chain(["tag"]).map(|name| (name, data.field(name)));
                let is_given = |it: &Metadata<'_>| {
                    !matches!(it, Metadata::Null | Metadata::Int(0))
                        && it.as_string().is_none_or(|text| !text.bytes().is_empty())
                };
                let fields = fields.filter(|(_, field)| is_given(field));
                fields.map(|(name, field)| format!("({name} {})", self.metadata(field))).collect()
            }
            "DIBasicType" => self.metadata(data.field("name")) + &self.metadata(data.field("size")),
            _ => String::new(),
        }
    }

    fn metadata(&mut self, metadata: Metadata<'_>) -> String {
        match metadata {
            Metadata::Node(node) => self.node(node),
            Metadata::String(text) => text.bytes().escape_ascii().to_string(),
            Metadata::Value(value) => self.value(value),
            Metadata::Words(words) => words.escape_ascii().to_string(),
            other => format!("{other:?}"),
        }
    }

    fn value(&self, value: Value) -> String {
        let module = self.module;
        let parts = || module.constant_operands(value).iter().map(|&part| self.value(part) + ",");
        let constant = match module.constant(value) {
            None => return format!("{value:?}"),
            Some(Constant::Other(_)) => module.display_constant(value).to_string(),
            Some(Constant::Expr { opcode, flags, source_type, predicate }) => {
                format!("{opcode} {flags:?} {} {predicate:?}", self.ty(source_type))
            }
            Some(Constant::String(text)) => text.bytes().escape_ascii().to_string(),
            Some(constant) => format!("{constant:?}"),
        };
        format!(
            "{} {constant}({})",
            self.ty(module.constant_type(value).unwrap()),
            parts().collect::<String>()
        )
    }

    fn ty(&self, ty: Type) -> String {
        let layout = self.module.types().layout(ty).map(|it| (it.bits, it.align, &it.offsets));
        let name = self.module.display_type(ty).to_string();
        format!("{} {layout:?}", without_numbers(&name, "%"))
    }

    fn fn_attrs(&self, attrs: &FnAttrs) -> String {
        let strings = self.module.string_attrs(attrs).into_iter();
        let strings: Vec<_> =
            strings.map(|(key, value)| (key.to_text(), value.to_text())).collect();
        // It also respells some old attributes that are about the frame pointer.
        let strings: Vec<_> = strings.iter().filter(|it| !it.0.contains("frame-pointer")).collect();
        format!("{:?}", (attrs.flags, attrs.memory, attrs.alloc_kind, attrs.alloc_size, strings))
    }

    fn param_attrs<'p>(&self, all: impl IntoIterator<Item = &'p ParamAttrs>) -> String {
        let describe = |it: &ParamAttrs| {
            let (pointee, range) = (it.pointee().map(|ty| self.ty(ty)), self.module.range(it));
            format!(
                "{:?}",
                (it.flags, it.captures, it.align(), it.dereferenceable(), pointee, range)
            )
        };
        all.into_iter().map(describe).collect()
    }

    fn global(&mut self, global: Global) {
        let (module, data) = (self.module, &self.module[global]);
        let types = [data.ty, data.value_type].map(|ty| self.ty(ty));
        let facts =
            (data.kind, data.linkage, data.flags, types, data.align, data.definition.is_some());
        let mentions = module.mentions(global);
        let initializer = module.initializer(global).map(|value| self.value(value));
        let debug = module.attachment(global, MetadataKind::Dbg).map(|node| self.node(node));
        let attrs = module
            .signature(global)
            .map(|it| self.param_attrs([it.result_attrs].into_iter().chain(it.param_attrs)));
        // `llvm-dis` gives an intrinsic its usual attributes, whatever optimisation added.
        let (name, mut own) = (&data.name, data.attrs);
        if name.bytes().starts_with(b"llvm.") {
            own.flags -= FnFlags::MUSTPROGRESS | FnFlags::NOSYNC | FnFlags::NOFREE;
        }
        let own = self.fn_attrs(&own);
        self.line(format!(
            "@{name} {facts:?} {mentions:?} {initializer:?} {debug:?} {own} {attrs:?}"
        ));
    }

    fn function(&mut self, function: &Function, printed: bool) {
        let module = self.module;
        if printed {
            let mut text = Vec::new();
            function.printer(module).finish(&mut text);
            for line in String::from_utf8_lossy(&text).lines() {
                let line = ["; preds =", "; No predecessors", "; ("]
                    .iter()
                    .fold(line, |line, comment| line.split(comment).next().unwrap());
                self.line(without_numbers(line.trim_end(), "!#"));
            }
        }
        for block in function.blocks() {
            let name = function.name(module, block.into());
            self.line(format!("{name:?} {}", function.is_address_taken(module, block)));
            function.insts(block).for_each(|inst| self.inst(function, inst));
        }
        for record in function.debug_records(module) {
            let values = [record.value, record.address].map(|it| it.map(|it| self.value(it)));
            let nodes = [record.variable, record.expression, record.location]
                .map(|it| it.map(|it| self.node(it)));
            self.line(format!("{} {:?} {values:?} {nodes:?}", record.kind, record.before));
        }
    }

    fn inst(&mut self, function: &Function, inst: Inst) {
        let (module, data) = (self.module, &function[inst]);
        let types = [data.ty(), data.source_type()].map(|ty| self.ty(ty));
        let atomic = (
            data.ordering(),
            data.failure_ordering(),
            function.sync_scope(module, inst),
            data.rmw_op(),
        );
        let facts = (data.opcode(), data.flags(), types, atomic, data.predicate(), data.align());
        let mut line = format!("{:?} {facts:?}", function.name(module, inst.into()));
        for &operand in function.operands(inst) {
            line += &match function.metadata(module, operand) {
                Some(Metadata::Node(node))
                    if module.node(node).is_none_or(|it| it.kind == "DIArgList") =>
                {
                    String::new()
                }
                Some(metadata) => self.metadata(metadata),
                None => self.value(operand),
            };
        }
        if let Some(call) = function.call(inst) {
            line += &(self.ty(call.function_type()) + &self.fn_attrs(call.attrs()));
            line += &self.param_attrs([call.result_attrs()].into_iter().chain(call.arg_attrs()));
            line.extend(
                call.bundles(module).map(|it| format!("{:?} {}", it.tag, it.operands.len())),
            );
        }
        for attachment in function.attachments(inst) {
            line += &format!(" {:?} {}", attachment.kind, self.node(attachment.node));
        }
        self.line(line);
    }
}

/// `text` without the digits after any of `sigils`.
fn without_numbers(text: &str, sigils: &str) -> String {
    let mut is_number = false;
    let keep = |&it: &char| {
        let is_dropped = is_number && it.is_ascii_digit();
        is_number = is_dropped || sigils.contains(it);
        !is_dropped
    };
    text.chars().filter(keep).collect()
}
