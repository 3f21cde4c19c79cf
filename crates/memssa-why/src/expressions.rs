//! Spells the part of an object that some bytes are, by following its type in debug information.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use memssa_ir::{Metadata, Node, NodeData};

use crate::positions::{Positions, text};

/// The most levels of a type that are followed, since malformed ones may not end.
const MAX_STEPS: usize = 32;
/// Stands for an index or a field that cannot be told.
const UNKNOWN: &str = "…";

/// The private fields of the standard vectors, and what their users would write.
const IDIOMS: [(&str, &str); 8] = [
    (".buf.inner.ptr[", "["),
    (".buf.inner.ptr.", "[0]."),
    (".buf.inner.ptr", ".as_ptr()"),
    (".data_ptr[", "["),
    ("._M_impl._M_start[", "["),
    ("._M_impl._M_start->", "[0]."),
    ("._M_impl._M_start", ".data()"),
    ("._M_impl._M_finish", ".end()"),
];

/// A source expression and its type.
pub(crate) struct Expression {
    pub text: String,
    pub ty: Option<Node>,
    /// The IR value is the address of the expression, not its value.
    pub is_object: bool,
}

impl Expression {
    pub fn into_text(self) -> String {
        IDIOMS.iter().fold(self.text, |text, (private, public)| {
            if text.contains(private) { text.replace(private, public) } else { text }
        })
    }
}

/// How far from a base some bytes are.
#[derive(Clone, Default)]
pub(crate) struct Reach {
    pub offset: i64,
    /// The steps of the variable indices.
    pub strides: Vec<i64>,
}

impl Reach {
    /// Takes out the whole elements of `size` bytes, and spells their number unless it is 0.
    fn take_index(&mut self, size: i64) -> Option<String> {
        if size <= 0 {
            return None;
        }
        let (strides, whole) = (self.strides.len(), self.offset.div_euclid(size));
        self.strides.retain(|stride| stride % size != 0);
        self.offset = self.offset.rem_euclid(size);
        let is_variable = self.strides.len() < strides;
        if is_variable { Some(UNKNOWN.into()) } else { (whole != 0).then(|| whole.to_string()) }
    }
}

type Member<'a> = Option<Rc<NodeData<'a>>>;

pub(crate) struct Types<'p, 's, 'a> {
    pub positions: &'p Positions<'s, 'a>,
    pub is_rust: bool,
    /// What [`Self::member`] has found, by the list of members and the offset.
    pub members: RefCell<HashMap<(Node, i64), Member<'a>>>,
}

impl<'a> Types<'_, '_, 'a> {
    /// The part of what `base` points to that holds `size` bytes at `reach`.
    pub fn part(&self, base: Expression, mut reach: Reach, size: i64) -> Option<Expression> {
        let Expression { mut text, mut ty, is_object } = base;
        let mut is_pointer = false;
        if !is_object {
            let pointer = self.bare(ty).filter(|it| it.kind == "DIDerivedType")?;
            ty = pointer.field("baseType").as_node();
            let whole = self.bare(ty)?;
            let is_open =
                self.elements(&whole).next_back().is_some_and(|last| self.is_flexible(&last));
            match reach.take_index(if is_open { 0 } else { self.bytes(&whole, "size") }) {
                Some(index) => text = format!("{}[{index}]", grouped(&text)),
                None => is_pointer = has_tag(&pointer, b"DW_TAG_pointer_type"),
            }
        }
        let mut is_settled = false;
        for _ in 0..MAX_STEPS {
            let Some(whole) = self.bare(ty) else { break };
            let length = self.bytes(&whole, "size");
            let is_exact = length == size && reach.offset == 0;
            // A wrapper around one value keeps its name, but the type inside is still wanted.
            is_settled |= is_exact && (self.is_rust || has_tag(&whole, b"DW_TAG_union_type"));
            let dot = if is_pointer && !self.is_rust { "->" } else { "." };
            if whole.kind != "DICompositeType" || has_tag(&whole, b"DW_TAG_enumeration_type") {
                // The pointer has been cast to another type, so its own says nothing.
                if length < size && !is_object && reach.offset != 0 || !reach.strides.is_empty() {
                    return None;
                }
                break;
            } else if has_tag(&whole, b"DW_TAG_array_type") {
                ty = whole.field("baseType").as_node();
                let element = self.bare(ty).map_or(0, |it| self.bytes(&it, "size"));
                let index = reach.take_index(element).unwrap_or_else(|| "0".into());
                let is_flat = self.elements(&whole).count() <= 1;
                let index = if is_flat { &index } else { UNKNOWN };
                (text, is_pointer) = (format!("{}[{index}]", grouped(&text)), false);
            } else if let Some(member) = self.member(&whole, reach.offset) {
                is_settled |= is_exact && (1..size).contains(&self.bytes(&member, "size"));
                reach.offset -= self.bytes(&member, "offset");
                ty = member.field("baseType").as_node();
                if let Some(name) = self::text(&member, "name").filter(|_| !is_settled) {
                    let name = name.strip_prefix("__").filter(|_| self.is_rust).unwrap_or(&name);
                    (text, is_pointer) = (format!("{}{dot}{name}", grouped(&text)), false);
                }
            } else {
                if !is_exact {
                    (text, is_pointer) = (format!("{}{dot}{UNKNOWN}", grouped(&text)), false);
                }
                ty = None;
            }
        }
        let text = if is_pointer { format!("*{text}") } else { text };
        Some(Expression { text, ty, is_object: false })
    }

    /// The only member of a structure that holds the byte at `offset`. Where bit fields or the
    /// members of a union share it, there is no telling which is meant.
    fn member(&self, whole: &NodeData<'a>, offset: i64) -> Option<Rc<NodeData<'a>>> {
        let key = (whole.field("elements").as_node()?, offset);
        let mut known = self.members.borrow_mut();
        known.entry(key).or_insert_with(|| self.find_member(whole, offset)).clone()
    }

    fn find_member(&self, whole: &NodeData<'a>, offset: i64) -> Option<Rc<NodeData<'a>>> {
        let mut holders = self.elements(whole).filter(|member| {
            let Some(within) =
                offset.checked_sub(self.bytes(member, "offset")).filter(|&it| it >= 0)
            else {
                return false;
            };
            let ty = || self.bare(member.field("baseType").as_node());
            if has_tag(member, b"DW_TAG_inheritance") {
                // An empty base class has one byte, which it shares.
                return ty()
                    .map(|it| self.bytes(&it, "size"))
                    .is_some_and(|size| within < size && size > 1);
            }
            let bits = member.field("size").as_int(self.positions.module).unwrap_or(0);
            let is_last =
                || self.elements(whole).next_back().is_some_and(|it| Rc::ptr_eq(&it, member));
            has_tag(member, b"DW_TAG_member")
                && (within.saturating_mul(8) < bits || is_last() && self.is_flexible(member))
        });
        holders.next().filter(|_| holders.next().is_none())
    }

    fn elements(&self, whole: &NodeData<'a>) -> impl DoubleEndedIterator<Item = Rc<NodeData<'a>>> {
        let list = self.positions.node(whole.field("elements").as_node()).unwrap_or_default();
        (0..list.operands.len())
            .filter_map(move |it| self.positions.node(list.operand(it).as_node()))
    }

    /// Whether a member is an array of no element or one, which may go on past its structure.
    fn is_flexible(&self, member: &NodeData<'a>) -> bool {
        let inner = |data: &NodeData<'a>| self.bare(data.field("baseType").as_node());
        let array = inner(member).filter(|it| has_tag(it, b"DW_TAG_array_type"));
        array
            .and_then(|it| inner(&it))
            .is_some_and(|it| self.bytes(member, "size") <= self.bytes(&it, "size"))
    }

    /// A type without its typedefs and qualifiers.
    fn bare(&self, ty: Option<Node>) -> Option<Rc<NodeData<'a>>> {
        let decode = |node| self.positions.node(node);
        std::iter::successors(decode(ty), |data| decode(data.field("baseType").as_node()))
            .take(MAX_STEPS)
            .find(|data| {
                let is_pointer = matches!(data.field("tag"), Metadata::Words(tag)
                    if tag.ends_with(b"pointer_type") || tag.ends_with(b"reference_type"));
                data.kind != "DIDerivedType" || is_pointer
            })
    }

    fn bytes(&self, data: &NodeData<'a>, field: &str) -> i64 {
        data.field(field).as_int(self.positions.module).unwrap_or(0) / 8
    }
}

fn has_tag(data: &NodeData<'_>, tag: &[u8]) -> bool {
    data.field("tag") == Metadata::Words(tag)
}

fn grouped(text: &str) -> String {
    if text.starts_with('*') { format!("({text})") } else { text.to_owned() }
}
