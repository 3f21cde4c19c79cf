//! The grammar of metadata, and the merging of equal nodes.

use std::sync::PoisonError;

use hashbrown::{HashMap, HashSet};

use super::parser::Parser;
use super::scan::{byte, word};
use crate::debug::DebugUse;
use crate::error::Result;
use crate::keywords::Word;
use crate::{Attachment, Escaped, Metadata, MetadataKind, Module, Node, NodeData};

impl<'a> Parser<'_, 'a> {
    /// `!kind !node`. The outline cannot resolve the node yet, and reads it again later.
    #[inline(always)]
    pub fn attachment(&mut self) -> Result<Attachment> {
        let at = self.at as u32;
        let kind = match () {
            () if self.eat_printed(b"!dbg ") => Some(MetadataKind::Dbg),
            () if self.eat_printed(b"!tbaa ") => Some(MetadataKind::Tbaa),
            () => self.attachment_kind()?,
        };
        Ok(Attachment { kind, node: self.node()?, at })
    }

    #[inline(never)]
    fn attachment_kind(&mut self) -> Result<Option<MetadataKind>> {
        if self.next != b'!' {
            return Err(self.expected("`!` and a kind of metadata"));
        }
        let name = word(self.text, self.at + 1);
        if byte(self.text, self.at + 1 + name.text.len()) == b'\\' {
            return Ok(MetadataKind::WORDS.get(Word::new(&Escaped(self.metadata_name()).bytes())));
        }
        self.advance(1 + name.text.len());
        Ok(MetadataKind::WORDS.get(name))
    }

    /// A reference to a node, or a node spelled in place.
    #[inline(always)]
    pub fn node(&mut self) -> Result<Node> {
        let start = self.at;
        if self.next != b'!' || !self.second().is_ascii_digit() {
            return self.skip_node().map(|()| Node(start as u32));
        }
        let number = self.number_after(1)?;
        match self.module.nodes.get(number) {
            Some(node) => Ok(node),
            None if self.draft.is_some() => Ok(Node(0)),
            None => Err(self.error_since(start, format!("undefined metadata `!{number}`"))),
        }
    }

    #[inline(never)]
    pub fn skip_node(&mut self) -> Result<()> {
        self.eat_word(b"distinct");
        if self.next != b'!' {
            return Err(self.expected("a metadata node"));
        }
        let open = if self.metadata_name().is_empty() { b'{' } else { b'(' };
        self.skip_group(open)
    }

    /// An operand of a tuple, call or debug record. A local must be among `locals`.
    pub fn metadata(&mut self, locals: &[DebugUse]) -> Result<Metadata<'a>> {
        Ok(match (self.next, self.second()) {
            (b'!', b'"') => Metadata::String(self.string_after(1)?),
            (b'!', b'0'..=b'9') => {
                self.module.nodes.get(self.number_after(1)?).map_or(Metadata::Null, Metadata::Node)
            }
            (b'!', _) | (b'd', b'i') => Metadata::Node(self.node()?),
            _ if self.eat_word(b"null") => Metadata::Null,
            _ => {
                let ty = self.any_type()?;
                match locals.binary_search_by_key(&(self.at as u32), |local| local.at) {
                    Ok(index) => self.name().map(|_| Metadata::Value(locals[index].value))?,
                    Err(_) => Metadata::Value(self.constant(ty)?),
                }
            }
        })
    }

    /// An operand of a specialised node.
    fn field(&mut self) -> Result<Metadata<'a>> {
        let start = self.cursor;
        match self.next {
            b'"' => return self.string().map(Metadata::String),
            b'A'..=b'Z' | b'0'..=b'9' | b'-' => {}
            _ if self.at_word(b"true") || self.at_word(b"false") => {}
            _ => match self.metadata(&[]) {
                Ok(operand) => return Ok(operand),
                Err(_) => self.cursor = start,
            },
        }
        while !matches!(self.next, b',' | b')') {
            if self.next == b'{' { self.skip_group(b'{')? } else { self.skip_token()? }
        }
        let words = self.module.slice(self.since(start.at));
        let number = str::from_utf8(words).ok().and_then(|words| words.parse().ok());
        Ok(number.map_or(Metadata::Words(words), Metadata::Int))
    }

    fn node_data(&mut self) -> Result<NodeData<'a>> {
        let distinct = self.eat_word(b"distinct");
        let kind = str::from_utf8(self.metadata_name()).unwrap_or_default();
        let (mut operands, mut names) = (Vec::new(), Vec::new());
        if self.eat(b'{') {
            self.list(b'}', |this| this.metadata(&[]).map(|operand| operands.push(operand)))?;
        } else {
            self.expect(b'(')?;
            self.list(b')', |this| {
                let name = this.word();
                names.extend(this.label().map(|_| name));
                this.field().map(|operand| operands.push(operand))
            })?;
        }
        Ok(NodeData { kind, distinct, operands, names })
    }
}

/// The nodes that have been merged so far.
#[derive(Default)]
pub(crate) struct UniqueNodes<'a> {
    by_node: HashMap<Node, Node>,
    by_data: HashMap<NodeData<'a>, Node>,
}

impl<'a> Module<'a> {
    /// Decodes `node`, anew at each call. A malformed node gives `None`.
    pub fn node(&self, node: Node) -> Option<NodeData<'a>> {
        match &self.bitcode {
            Some(bitcode) => bitcode.node(self, node),
            None => Parser::new(self, node.0).node_data().ok(),
        }
    }

    /// One node for all those that LLVM would merge with `node`. Which one may differ from run to
    /// run, so compare or decode it, but do not order by it.
    pub fn unique(&self, node: Node) -> Node {
        let mut unique = self.unique_nodes.lock().unwrap_or_else(PoisonError::into_inner);
        let UniqueNodes { by_node, by_data } = &mut *unique;
        if let Some(&known) = by_node.get(&node) {
            return known;
        }
        let mut open = HashSet::new();
        let mut stack = vec![(node, None::<NodeData<'a>>)];
        while let Some((node, decoded)) = stack.pop() {
            if by_node.contains_key(&node) {
                continue;
            }
            if let Some(mut data) = decoded {
                for operand in &mut data.operands {
                    if let Metadata::Node(child) = operand {
                        *child = by_node[child];
                    }
                }
                by_node.insert(node, *by_data.entry(data).or_insert(node));
            } else if let Some(data) =
                open.insert(node).then(|| self.node(node)).flatten().filter(|data| !data.distinct)
            {
                let children: Vec<_> =
                    data.operands.iter().filter_map(|operand| operand.as_node()).collect();
                stack.push((node, Some(data)));
                stack.extend(children.into_iter().map(|child| (child, None)));
            } else {
                // It is distinct, malformed or its own descendant.
                by_node.insert(node, node);
            }
        }
        by_node[&node]
    }
}
