//! The pass over a whole module. It reads what is outside functions, and only finds the ends of
//! bodies, initialisers and metadata nodes.

use hashbrown::{HashMap, HashSet};

use super::MAX_BODY_LEN;
use super::attrs::AttrGroup;
use super::constant::for_each_mention;
use super::parser::Parser;
use crate::error::Result;
use crate::function::prefetch;
use crate::keywords::Keywords;
use crate::numbered::Numbered;
use crate::{
    Attachment, DataLayout, Error, Escaped, Global, GlobalData, GlobalFlags, GlobalKind, Linkage,
    Module, Name, Node, Opcode, ParamAttrs, Span, Type, TypeKind,
};

/// What the pass finds. It goes into the module at the end, since the parser borrows that.
#[derive(Default)]
struct Found<'a> {
    triple: Escaped<'a>,
    has_data_layout: bool,
    assembly: Vec<Escaped<'a>>,
    globals: Vec<GlobalData<'a>>,
    next_number: u32,
    param_attrs: Vec<ParamAttrs>,
    attachments: Vec<Attachment>,
    /// Constants that may mention globals, in the order of their owners.
    constants: Vec<(Global, Span)>,
    /// Aliases whose type only their aliasee tells.
    untyped_aliases: Vec<(Global, Opcode, u32)>,
    struct_bodies: Vec<(Type, TypeKind)>,
    defined_types: HashSet<Type>,
    attr_groups: Numbered<AttrGroup>,
    nodes: Numbered<Node>,
    named_nodes: HashMap<&'a [u8], Node>,
    use_orders: Vec<Span>,
}

pub(super) fn read(module: &mut Module<'_>) -> Result<()> {
    let mut found = Found::default();
    let mut parser = Parser::with_cache(
        module,
        if module.text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
    );
    parser.draft = Some(Box::default());
    while parser.at < parser.text.len() {
        found.entity(&mut parser)?;
    }
    let draft = parser.draft.take().unwrap_or_default();
    let undefined = draft.type_names.iter().filter(|(_, ty)| !found.defined_types.contains(*ty));
    let undefined = undefined.filter_map(|(name, &ty)| Some((module.types.name_span(ty)?, name)));
    if let Some((span, name)) = undefined.min_by_key(|(span, _)| span.start) {
        return Err(Error::new(span, format!("undefined type `%{name}`")));
    }
    module.types.data_layout = draft.data_layout;
    module.type_names = draft.type_names;
    found.finish(module)
}

impl<'a> Found<'a> {
    fn entity(&mut self, p: &mut Parser<'_, 'a>) -> Result<()> {
        let (start, next) = (p.at, p.next);
        match next {
            b'!' => self.metadata(p),
            b'@' => self.variable(p),
            b'%' => self.type_definition(p),
            b'$' => {
                p.name()?;
                p.expect(b'=')?;
                p.expect_word(b"comdat")?;
                p.skip_choice("a known kind of comdat", &COMDAT_KINDS)
            }
            b'^' => {
                p.number_after::<u32>(1)?;
                p.expect(b'=')?;
                p.skip_token()?;
                p.expect(b':')?;
                if p.next == b'(' { p.skip_group(b'(') } else { p.number::<u64>().map(drop) }
            }
            _ if p.eat_word(b"define") => self.function(p, start, true),
            _ if p.eat_word(b"declare") => self.function(p, start, false),
            _ if p.eat_word(b"attributes") => {
                if p.next != b'#' {
                    return Err(p.expected("`#` and a number"));
                }
                let number = p.number_after(1)?;
                p.expect(b'=')?;
                p.expect(b'{')?;
                self.attr_groups.insert(number, p.attr_group()?);
                if p.eat(b'}') { Ok(()) } else { Err(p.expected("a known attribute")) }
            }
            _ if p.eat_word(b"target") => self.target(p),
            _ if p.eat_word(b"source_filename") => {
                p.expect(b'=')?;
                p.string().map(drop)
            }
            _ if p.eat_word(b"module") => {
                p.expect_word(b"asm")?;
                p.string().map(|line| self.assembly.push(line))
            }
            _ if p.skip_use_order()? => {
                self.use_orders.push(p.since(start));
                Ok(())
            }
            _ => Err(p.expected("a definition or declaration of LLVM IR")),
        }
    }

    fn target(&mut self, p: &mut Parser<'_, 'a>) -> Result<()> {
        let is_triple = p.eat_word(b"triple");
        if !is_triple {
            p.expect_word(b"datalayout")?;
        }
        p.expect(b'=')?;
        let (start, string) = (p.at, p.string()?);
        if is_triple {
            self.triple = string;
            if !self.has_data_layout
                && let Some(layout) = DataLayout::of_triple(&string.to_text())
            {
                p.draft.get_or_insert_default().data_layout = layout;
            }
        } else if !string.0.is_empty() {
            self.has_data_layout = true;
            p.draft.get_or_insert_default().data_layout = DataLayout::parse(&string.to_text())
                .map_err(|part| {
                    p.error_since(start, format!("unknown part {part:?} in the data layout"))
                })?;
        }
        Ok(())
    }

    #[inline(always)]
    fn metadata(&mut self, p: &mut Parser<'_, 'a>) -> Result<()> {
        let start = p.at;
        if p.second().is_ascii_digit() {
            let number = p.number_after(1)?;
            if self.nodes.get(number).is_some() {
                return Err(p.error_since(start, format!("`!{number}` is defined twice")));
            }
            p.expect(b'=')?;
            self.nodes.insert(number, Node(p.at as u32));
        } else {
            let name = p.metadata_name();
            p.expect(b'=')?;
            self.named_nodes.insert(name, Node(p.at as u32));
        }
        p.skip_node()
    }

    fn type_definition(&mut self, p: &mut Parser<'_, 'a>) -> Result<()> {
        let start = p.at;
        let name = p.name()?;
        let span = p.since(start);
        p.expect(b'=')?;
        p.expect_word(b"type")?;
        let body = if p.eat_word(b"opaque") { Some(TypeKind::Opaque) } else { p.struct_body()? };
        let alias = if body.is_none() { Some(p.any_type()?) } else { None };
        // Such a name is expanded wherever it is used, so chains of them could nest without bound.
        if alias.is_some_and(|alias| p.module.display_type(alias).to_string().len() > 1000) {
            return Err(Error::new(
                span,
                "a name for a type that is no struct may stand for at most 1000 bytes",
            ));
        }
        let types = &p.module.types;
        let known = p.draft.get_or_insert_default().type_names.entry(name);
        let ty = *known.or_insert_with(|| alias.unwrap_or_else(|| types.declare_struct(span)));
        match body {
            Some(body) if types.name_span(ty).is_some() && self.defined_types.insert(ty) => {
                self.struct_bodies.push((ty, body))
            }
            None if alias == Some(ty) => {}
            _ => return Err(Error::new(span, "this type is defined twice, or is used too early")),
        }
        Ok(())
    }

    /// A new global with the words that lead its definition, and whether they make it a declaration.
    fn global(&self, p: &mut Parser<'_, 'a>, kind: GlobalKind) -> Result<(GlobalData<'a>, bool)> {
        let linkage = p.eat_keyword(Linkage::WORDS);
        let mut data = GlobalData::new(kind, linkage.unwrap_or(Linkage::External));
        while let Some(flag) = p.eat_keyword(GLOBAL_FLAGS) {
            data.flags |= flag;
            p.skip_arguments_if_any(&["localdynamic", "initialexec", "localexec"])?;
        }
        data.attachments.start = self.attachments.len() as u32;
        Ok((data, matches!(linkage, Some(Linkage::External | Linkage::ExternWeak))))
    }

    fn push(&mut self, mut data: GlobalData<'a>, name: Name<'a>, span: Span) {
        data.name = if name == Name::Text([].as_slice().into()) {
            Name::Number(self.next_number)
        } else {
            name
        };
        if let Name::Number(number) = data.name {
            self.next_number = number.wrapping_add(1);
        }
        data.span = span;
        data.attachments.end = self.attachments.len() as u32;
        self.globals.push(data);
    }

    /// Passes a constant that belongs to the global being read.
    fn constant(&mut self, p: &mut Parser<'_, 'a>) -> Result<Span> {
        let start = p.at;
        p.skip_value()?;
        self.constants.push((Global::new(self.globals.len()), p.since(start)));
        Ok(p.since(start))
    }

    fn variable(&mut self, p: &mut Parser<'_, 'a>) -> Result<()> {
        let (start, name) = (p.at, p.name()?);
        p.expect(b'=')?;
        let (mut data, is_declaration) = self.global(p, GlobalKind::Variable)?;
        data.ty = p.module.types.pointer(p.address_space()?.unwrap_or(0));
        data.flags.set(GlobalFlags::EXTERNALLY_INITIALIZED, p.eat_word(b"externally_initialized"));
        data.flags.set(GlobalFlags::CONSTANT, p.at_word(b"constant"));
        data.kind = p.keyword(
            "`global`, `constant`, `alias` or `ifunc`",
            keyword_table! {
                b"global" | b"constant" => GlobalKind::Variable,
                b"alias" => GlobalKind::Alias,
                b"ifunc" => GlobalKind::IFunc,
            },
        )?;
        data.value_type = p.any_type()?;
        if data.kind != GlobalKind::Variable {
            p.expect(b',')?;
            let mut ahead = p.cursor;
            match ahead.eat_keyword(Opcode::WORDS) {
                Some(opcode) => self.untyped_aliases.push((
                    Global::new(self.globals.len()),
                    opcode,
                    ahead.end as u32,
                )),
                None => data.ty = p.any_type()?,
            }
        }
        if data.kind != GlobalKind::Variable || !is_declaration {
            data.definition = Some(self.constant(p)?);
        }
        while p.eat(b',') {
            if p.next == b'!' {
                self.attachments.push(p.attachment()?);
            } else if !self.property(p, &mut data)? {
                p.skip_choice("a property of a global", &SANITIZER_WORDS)?;
            }
        }
        data.attrs = p.fn_attrs()?;
        self.push(data, name, p.since(start));
        Ok(())
    }

    /// Reads one of the things that may trail a global, if one comes next.
    fn property(&mut self, p: &mut Parser<'_, 'a>, data: &mut GlobalData<'a>) -> Result<bool> {
        let (before, word) = (p.cursor, p.literal());
        match word {
            b"align" => data.align = Some(1 << p.alignment()?),
            b"comdat" if p.eat(b'(') => {
                if p.next != b'$' {
                    return Err(p.expected("the name of a comdat"));
                }
                p.name()?;
                p.expect(b')')?;
            }
            b"comdat" => {}
            b"section" | b"gc" | b"partition" | b"code_model" => drop(p.string()?),
            b"prefix" | b"prologue" | b"personality" if data.kind == GlobalKind::Function => {
                p.any_type()?;
                self.constant(p)?;
            }
            _ => {
                p.cursor = before;
                return Ok(false);
            }
        }
        data.flags |= match word {
            b"section" => GlobalFlags::SECTION,
            b"gc" => GlobalFlags::GC,
            b"personality" => GlobalFlags::PERSONALITY,
            _ => GlobalFlags::empty(),
        };
        Ok(true)
    }

    fn function(&mut self, p: &mut Parser<'_, 'a>, start: usize, has_body: bool) -> Result<()> {
        let first_attachment = self.attachments.len() as u32;
        while p.next == b'!' {
            self.attachments.push(p.attachment()?);
        }
        let (mut data, _) = self.global(p, GlobalKind::Function)?;
        data.attachments.start = first_attachment;
        data.params.start = self.param_attrs.len() as u32;
        data.flags |= GlobalFlags::of_convention(p.calling_convention()?);
        self.param_attrs.push(p.param_attrs()?);
        let result = p.any_type()?;
        if p.next != b'@' {
            return Err(p.expected("the name of the function"));
        }
        let name = p.name()?;
        let (mut params, mut variadic) = (Vec::new(), false);
        p.expect(b'(')?;
        p.list(b')', |p| {
            variadic = p.eat_word(b"...");
            if !variadic {
                params.push(p.ty()?);
                self.param_attrs.push(p.param_attrs()?);
                match p.next {
                    b'%' => drop(p.name()?),
                    b',' | b')' => {}
                    _ => return Err(p.expected("a known attribute or a name")),
                }
            }
            Ok(())
        })?;
        data.params.end = self.param_attrs.len() as u32;
        data.value_type =
            p.module.types.intern(TypeKind::Function { result, params: params.into(), variadic });
        data.flags |= p.eat_keyword(GLOBAL_FLAGS).unwrap_or_default();
        data.ty =
            p.module.types.pointer(p.address_space()?.unwrap_or(p.data_layout().program_space));
        let group = p.attr_group()?;
        (data.attrs, data.align) = (group.attrs, group.align_log2.map(|log2| 1 << log2));
        while self.property(p, &mut data)? {}
        if has_body {
            while p.next == b'!' {
                self.attachments.push(p.attachment()?);
            }
            if p.next != b'{' {
                return Err(p.expected("a known attribute or `{`"));
            }
            let body = p.at;
            p.skip_group(b'{')?;
            if p.end - body >= MAX_BODY_LEN {
                let message = "the body of a function must be shorter than 512 MiB";
                return Err(Error::new(Span::new(start, body), message));
            }
            data.definition = Some(p.since(body));
        }
        self.push(data, name, p.since(start));
        Ok(())
    }

    /// Fills in the module, and resolves whatever was used before its definition.
    fn finish(mut self, module: &mut Module<'a>) -> Result<()> {
        for (ty, body) in self.struct_bodies {
            module.types.define_struct(ty, body);
        }
        module.globals = self.globals;
        module.index_globals()?;
        module.attr_groups = self.attr_groups;
        module.nodes = self.nodes;
        prefetch(&module.globals, |data| module.slice(data.attrs.span).last().copied());
        for index in 0..module.globals.len() {
            let span = module.globals[index].attrs.span;
            if !span.is_empty() {
                module.globals[index].attrs = Parser::new(module, span.start).fn_attrs()?;
            }
        }
        for attachment in &mut self.attachments {
            *attachment = Parser::new(module, attachment.at).attachment()?;
        }
        let mut mentions = Vec::new();
        for constants in self.constants.chunk_by(|one, other| one.0 == other.0) {
            let start = mentions.len() as u32;
            for &(_, span) in constants {
                for_each_mention(module, span, |global| mentions.push(global))?;
            }
            module.globals[constants[0].0.index()].mentions = start..mentions.len() as u32;
        }
        module.mentions = mentions;
        module.param_attrs = self.param_attrs;
        module.attachments = self.attachments;
        module.named_nodes = self.named_nodes;
        module.use_orders = self.use_orders;
        module.assembly = self.assembly;
        module.triple = self.triple;
        for (alias, opcode, at) in self.untyped_aliases {
            let aliasee = Parser::new(module, at).expression(opcode, Type::PTR)?;
            module.globals[alias.index()].ty = module.constant_type(aliasee).unwrap_or(Type::PTR);
        }
        match module.globals.iter().find(|data| !module.types.is_pointer(data.ty)) {
            Some(data) => Err(Error::new(data.span, "an alias must refer to a pointer")),
            None => Ok(()),
        }
    }
}

const COMDAT_KINDS: [&str; 5] = ["any", "exactmatch", "largest", "nodeduplicate", "samesize"];
const SANITIZER_WORDS: [&str; 4] =
    ["no_sanitize_address", "no_sanitize_hwaddress", "sanitize_address_dyninit", "sanitize_memtag"];

const GLOBAL_FLAGS: &Keywords<GlobalFlags> = keyword_table! {
    b"dso_local" | b"hidden" | b"protected" => GlobalFlags::DSO_LOCAL,
    b"thread_local" => GlobalFlags::THREAD_LOCAL,
    b"unnamed_addr" => GlobalFlags::UNNAMED_ADDR,
    b"local_unnamed_addr" => GlobalFlags::LOCAL_UNNAMED_ADDR,
    b"dso_preemptable" | b"default" | b"dllimport" | b"dllexport" => GlobalFlags::empty(),
};

impl Parser<'_, '_> {
    /// Passes a `uselistorder` directive, if one comes next.
    pub fn skip_use_order(&mut self) -> Result<bool> {
        if self.eat_word(b"uselistorder") {
            self.any_type()?;
        } else if self.eat_word(b"uselistorder_bb") {
            self.skip_value()?;
            self.expect(b',')?;
        } else {
            return Ok(false);
        }
        self.skip_value()?;
        self.expect(b',')?;
        self.skip_group(b'{').map(|()| true)
    }
}
