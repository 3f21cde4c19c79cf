//! The outline of a module: everything but the insides of functions.

use std::ops::{Index, Range};
use std::sync::{Arc, Mutex, OnceLock};

use hashbrown::HashMap;

use crate::bitcode::Bitcode;
use crate::constant::ConstantData;
use crate::error::{Error, Result};
use crate::function::prefetch;
use crate::interner::Interner;
use crate::named::NameIndex;
use crate::numbered::Numbered;
use crate::read::{AttrGroup, Cursor, UniqueNodes};
use crate::write::TakenBlocks;
use crate::{
    Attachment, DataLayout, Escaped, Global, GlobalData, GlobalKind, MetadataKind, Name, Node,
    ParamAttrs, Signature, Span, Type, TypeKind, Types, Value,
};

/// A module's text or bitcode with its outline. It can be shared between threads.
pub struct Module<'a> {
    /// For bitcode, this holds only the names of types, the attributes and some other words.
    pub(crate) text: &'a [u8],
    pub(crate) bitcode: Option<Box<Bitcode<'a>>>,
    pub(crate) types: Types,
    pub(crate) constants: Interner<ConstantData<'a>>,
    pub(crate) strings: Mutex<HashMap<Value, Arc<[u8]>>>,
    pub(crate) triple: Escaped<'a>,
    pub(crate) assembly: Vec<Escaped<'a>>,
    pub(crate) globals: Vec<GlobalData<'a>>,
    pub(crate) named_globals: NameIndex,
    pub(crate) numbered_globals: Numbered<Global>,
    pub(crate) type_names: HashMap<Name<'a>, Type>,
    pub(crate) param_attrs: Vec<ParamAttrs>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) mentions: Vec<Global>,
    pub(crate) named_nodes: HashMap<&'a [u8], Node>,
    pub(crate) nodes: Numbered<Node>,
    pub(crate) unique_nodes: Mutex<UniqueNodes<'a>>,
    pub(crate) attr_groups: Numbered<AttrGroup>,
    /// The `uselistorder` directives outside functions.
    pub(crate) use_orders: Vec<Span>,
    pub(crate) taken_blocks: OnceLock<TakenBlocks<'a>>,
}

/// The part of `table` that `range` covers.
#[inline]
pub(crate) fn part<'t, T>(table: &'t [T], range: &Range<u32>) -> &'t [T] {
    &table[range.start as usize..range.end as usize]
}

impl<'a> Module<'a> {
    pub(crate) fn empty(text: &'a [u8]) -> Self {
        let module = Self {
            text,
            bitcode: None,
            types: Types::new(),
            constants: Interner::new(),
            strings: Mutex::default(),
            triple: Escaped::default(),
            assembly: Vec::default(),
            globals: Vec::default(),
            named_globals: NameIndex::default(),
            numbered_globals: Numbered::default(),
            type_names: HashMap::default(),
            param_attrs: Vec::default(),
            attachments: Vec::default(),
            mentions: Vec::default(),
            named_nodes: HashMap::default(),
            nodes: Numbered::default(),
            unique_nodes: Mutex::default(),
            attr_groups: Numbered::default(),
            use_orders: Vec::default(),
            taken_blocks: OnceLock::new(),
        };
        // The first constant is the one that `Value::NULL` names.
        module.zero(Type::PTR);
        module
    }

    /// Files the globals under their names.
    pub(crate) fn index_globals(&mut self) -> Result<()> {
        self.named_globals.reserve(self.globals.len());
        prefetch(&self.globals, |data| data.name.bytes().last().copied());
        for (index, data) in self.globals.iter().enumerate() {
            let is_new = match data.name {
                Name::Text(_) => {
                    self.named_globals.insert(index, |at| self.globals[at].name.bytes())
                }
                Name::Number(number) => {
                    let is_new = self.numbered_globals.get(number).is_none();
                    self.numbered_globals.insert(number, Global::new(index));
                    is_new
                }
            };
            if !is_new {
                let first_token = Cursor::new(self.text, data.span.start as usize);
                return Err(first_token.error(format!("`@{}` is defined twice", data.name)));
            }
        }
        Ok(())
    }

    pub(crate) fn no_body(&self, global: Global) -> Error {
        Error::new(self[global].span, format!("`@{}` has no body", self[global].name))
    }

    /// The text that was read: empty for bitcode, as all its spans are.
    #[inline]
    pub fn text(&self) -> &'a [u8] {
        if self.bitcode.is_some() { &[] } else { self.text }
    }

    /// The text that `span` covers.
    #[inline]
    pub fn slice(&self, span: Span) -> &'a [u8] {
        &self.text[span.range()]
    }

    /// About how many bytes the module takes as text, as a measure of the work on it.
    pub fn size(&self) -> usize {
        self.bitcode.as_ref().map_or(self.text.len(), |bitcode| bitcode.size(None))
    }

    /// The same for one function.
    pub fn size_of(&self, function: Global) -> usize {
        let len = self[function].span.range().len();
        self.bitcode.as_ref().map_or(len, |bitcode| bitcode.size(Some(function)))
    }

    /// The types.
    #[inline]
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// The data layout: as written, or else the usual one of the triple, or else LLVM's default.
    #[inline]
    pub fn data_layout(&self) -> &DataLayout {
        &self.types.data_layout
    }

    /// The target triple: empty if there is none.
    pub fn triple(&self) -> Escaped<'a> {
        self.triple
    }

    /// The lines of `module asm`.
    pub fn assembly(&self) -> &[Escaped<'a>] {
        &self.assembly
    }

    /// All globals, in the order of the text.
    pub fn globals(&self) -> impl ExactSizeIterator<Item = Global> + Clone + use<> {
        (0..self.globals.len()).map(Global::new)
    }

    /// The functions that have a body, in the order of the text.
    pub fn definitions(&self) -> impl Iterator<Item = Global> + Clone {
        self.globals().filter(|&global| self.has_body(global))
    }

    /// Whether `global` is a function with a body.
    #[inline]
    pub fn has_body(&self, global: Global) -> bool {
        self[global].kind == GlobalKind::Function && self[global].definition.is_some()
    }

    /// The global called `name`, which is given without `@`, quotes or escapes.
    #[inline]
    pub fn find_global(&self, name: &[u8]) -> Option<Global> {
        self.named_globals.get(name, |at| self.globals[at].name.bytes()).map(Global::new)
    }

    #[inline]
    pub(crate) fn global_called(&self, name: &Name<'_>) -> Option<Global> {
        match name {
            Name::Number(number) => self.numbered_globals.get(*number),
            Name::Text(text) => self.find_global(text),
        }
    }

    /// The signature of `global`, if it is a function.
    #[inline]
    pub fn signature(&self, global: Global) -> Option<Signature<'_>> {
        let data = &self[global];
        let (result_attrs, param_attrs) = part(&self.param_attrs, &data.params).split_first()?;
        match *self.types.kind(data.value_type) {
            TypeKind::Function { result, ref params, variadic } => {
                Some(Signature { result, params, variadic, result_attrs, param_attrs })
            }
            _ => None,
        }
    }

    /// The globals named in the initialiser or aliasee of `global`, or in a function's `prefix`,
    /// `prologue` and `personality`, perhaps more than once. Nothing is decoded for this.
    pub fn mentions(&self, global: Global) -> &[Global] {
        part(&self.mentions, &self[global].mentions)
    }

    /// The node attached to `global` as `kind`.
    pub fn attachment(&self, global: Global, kind: MetadataKind) -> Option<Node> {
        let in_body = self.bitcode.as_ref().and_then(|bitcode| bitcode.attachments(global));
        let attachments = in_body.unwrap_or(part(&self.attachments, &self[global].attachments));
        attachments.iter().find(|attachment| attachment.kind == Some(kind)).map(|found| found.node)
    }

    /// The tuple of named metadata such as `llvm.module.flags`.
    pub fn named_node(&self, name: &str) -> Option<Node> {
        self.named_nodes.get(name.as_bytes()).copied()
    }
}

impl<'a> Index<Global> for Module<'a> {
    type Output = GlobalData<'a>;

    #[inline]
    fn index(&self, global: Global) -> &GlobalData<'a> {
        &self.globals[global.index()]
    }
}
