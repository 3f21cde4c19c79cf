//! Spells the part of an object that some bytes are, by following its type in debug information.

use std::cell::RefCell;
use std::iter::successors;
use std::rc::Rc;

use hashbrown::HashMap;
use memssa_ir::{Metadata, Node, NodeData};

use crate::containers::{Field, Layout, holds_unique_pointer, is_shared_slice, is_unique_pointer};
use crate::positions::{Positions, text};

/// The most levels of a type that are followed, since malformed ones may not end.
const MAX_STEPS: usize = 32;
/// An access of more bytes than this is taken to be of a whole structure or array.
const MAX_SCALAR: i64 = 8;
/// Stands for an index or a field that debug information does not name.
const UNKNOWN: &str = "…";

/// A source expression and its type.
#[derive(Clone, Default)]
pub(crate) struct Expression {
    pub text: String,
    pub ty: Option<Node>,
    /// The IR value is the address of the expression, not its value.
    pub is_object: bool,
    pub form: Form,
}

impl Expression {
    /// As it stands in a sentence.
    pub fn quoted(&self) -> String {
        format!("{}`{}`", if self.form == Form::Private { "part of " } else { "" }, self.text)
    }
}

/// What the source can do with an expression.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) enum Form {
    /// It can be read and assigned.
    #[default]
    Plain,
    /// A field of a container. The expression's type is that of the elements.
    Of {
        container: String,
        field: Field,
        /// The container is a shared slice, which can be copied and assigned as a whole.
        is_copy: bool,
    },
    /// A pointer that cannot be copied, such as a `Box`.
    Unique,
    /// The bytes are a part of it that the source cannot name.
    Private,
}

/// The offset of some bytes from a base.
#[derive(Clone, Default)]
pub(crate) struct Displacement {
    pub offset: i64,
    /// The steps of the variable indices, with their names.
    pub indices: Vec<(i64, Option<String>)>,
}

impl Displacement {
    /// Takes out the whole elements of `size` bytes, and spells their number unless it is 0.
    fn take_index(&mut self, size: i64) -> Option<String> {
        if size <= 0 {
            return None;
        }
        let whole = self.offset.div_euclid(size);
        let taken: Vec<_> = self.indices.extract_if(.., |(step, _)| *step % size == 0).collect();
        self.offset = self.offset.rem_euclid(size);
        match (&taken[..], whole) {
            ([], _) => (whole != 0).then(|| whole.to_string()),
            ([(step, Some(name))], 0) if *step == size => Some(name.clone()),
            _ => Some(UNKNOWN.into()),
        }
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
    /// The part of what `base` points to that holds `size` bytes at `displacement`.
    pub fn part(
        &self,
        base: Expression,
        mut displacement: Displacement,
        size: i64,
    ) -> Option<Expression> {
        let Expression { text, ty, is_object, form } = base;
        if let Form::Of { container, field: Field::Data, .. } = form {
            let known = self.bare(ty).map(|it| self.bytes(&it, "size"));
            let step = known.or(displacement.indices.first().map(|index| index.0)).unwrap_or(size);
            let index = displacement.take_index(step).unwrap_or_else(|| "0".into());
            let text = format!("{}[{index}]", grouped(&container));
            return self.descend(
                Expression { text, ty, ..Expression::default() },
                false,
                displacement,
                size,
            );
        }
        if is_object
            && ty.is_none()
            && (displacement.offset != 0 || !displacement.indices.is_empty())
        {
            // Some part of a global that is only declared.
            let is_field = displacement.indices.is_empty();
            let text =
                if is_field { format!("{text}.{UNKNOWN}") } else { format!("{text}[{UNKNOWN}]") };
            return Some(Expression { text, ..Expression::default() });
        }
        if is_object {
            return self.descend(
                Expression { text, ty, is_object, form },
                false,
                displacement,
                size,
            );
        }
        let pointer = self.bare(ty).filter(|it| it.kind == "DIDerivedType")?;
        let ty = pointer.field("baseType").as_node();
        let whole = self.bare(ty)?;
        let is_open = self.elements(&whole).next_back().is_some_and(|last| self.is_flexible(&last));
        let (text, is_pointer) =
            match displacement.take_index(if is_open { 0 } else { self.bytes(&whole, "size") }) {
                Some(index) => (format!("{}[{index}]", grouped(&text)), false),
                None => (text, has_tag(&pointer, b"DW_TAG_pointer_type")),
            };
        let form = if form == Form::Private { form } else { Form::Plain };
        self.descend(Expression { text, ty, is_object, form }, is_pointer, displacement, size)
    }

    /// The same within an object, whose text is that of a pointer to it if `is_pointer`.
    fn descend(
        &self,
        object: Expression,
        mut is_pointer: bool,
        mut displacement: Displacement,
        size: i64,
    ) -> Option<Expression> {
        let Expression { mut text, mut ty, is_object, mut form } = object;
        let mut is_name_final = form == Form::Private;
        for _ in 0..MAX_STEPS {
            let Some(whole) = self.bare(ty) else { break };
            let length = self.bytes(&whole, "size");
            let is_exact = length == size && displacement.offset == 0;
            let dot = if is_pointer && !self.is_rust { "->" } else { "." };
            if let Some(field) =
                self.field(&whole, displacement.offset, size).filter(|_| !is_name_final)
            {
                let container =
                    if is_pointer && !self.is_rust { format!("*{text}") } else { text.clone() };
                let text = format!("{}{dot}{}", grouped(&text), field.method(self.is_rust));
                let form = Form::Of { container, field, is_copy: is_shared_slice(&whole) };
                let ty = self.positions.element(&whole);
                return Some(Expression { text, ty, is_object: false, form });
            }
            if is_exact && self.is_rust && form != Form::Unique {
                // A `Box` inside an `Option` or a `Cell` can neither be copied nor be named.
                form = match is_unique_pointer(&whole) {
                    true if !is_name_final => Form::Unique,
                    _ if holds_unique_pointer(&whole) => Form::Private,
                    _ => form,
                };
            }
            // A union or a whole structure keeps its name, but the type inside is still wanted.
            is_name_final |=
                is_exact && (size > MAX_SCALAR || has_tag(&whole, b"DW_TAG_union_type"));
            if whole.kind != "DICompositeType" || has_tag(&whole, b"DW_TAG_enumeration_type") {
                // The pointer has been cast to another type, so its own says nothing.
                if length < size && !is_object && displacement.offset != 0
                    || !displacement.indices.is_empty()
                {
                    return None;
                }
                break;
            } else if has_tag(&whole, b"DW_TAG_array_type") {
                if is_exact && displacement.indices.is_empty() {
                    break;
                }
                ty = whole.field("baseType").as_node();
                let element = self.bare(ty).map_or(0, |it| self.bytes(&it, "size"));
                let index = displacement.take_index(element).unwrap_or_else(|| "0".into());
                let is_flat = self.elements(&whole).count() <= 1;
                let index = if is_flat { &index } else { UNKNOWN };
                if !is_name_final {
                    (text, is_pointer) = (format!("{}[{index}]", grouped(&text)), false);
                }
            } else if let Some(member) = self.member(&whole, displacement.offset) {
                let name = self::text(&member, "name");
                let is_newtype = self.is_rust && name.as_deref() == Some("__0");
                is_name_final |=
                    is_exact && (is_newtype || (1..size).contains(&self.bytes(&member, "size")));
                displacement.offset -= self.bytes(&member, "offset");
                ty = member.field("baseType").as_node();
                let Some(name) = name.filter(|_| !is_name_final) else {
                    continue;
                };
                if self.positions.is_private(&whole, &name, self.is_rust) {
                    is_name_final = true;
                    form = if is_exact { form } else { Form::Private };
                } else {
                    let name = name.strip_prefix("__").filter(|_| self.is_rust).unwrap_or(&name);
                    (text, is_pointer) = (format!("{}{dot}{name}", grouped(&text)), false);
                }
            } else {
                // A variant of an enumeration, a union, a bit field or a class that is only declared.
                if !is_exact && !is_name_final && !self.is_rust && self.elements(&whole).count() > 0
                {
                    (text, is_pointer) = (format!("{}{dot}{UNKNOWN}", grouped(&text)), false);
                } else if !is_exact && !is_name_final {
                    form = Form::Private;
                }
                ty = None;
            }
        }
        let text = if is_pointer { format!("*{text}") } else { text };
        Some(Expression { text, ty, is_object: false, form })
    }

    /// Which field the `size` bytes at `offset` are, if `whole` is a container.
    fn field(&self, whole: &Rc<NodeData<'a>>, offset: i64, size: i64) -> Option<Field> {
        let word = i64::from(self.positions.module.data_layout().index_bits(0) / 8).max(1);
        match self.positions.layout(whole).filter(|_| size == word)? {
            Layout::Words(fields) => fields.get(usize::try_from(offset / word).ok()?).copied(),
            Layout::Named => {
                let inner = |whole: &NodeData<'a>, offset: i64| {
                    let member = self.member(whole, offset)?;
                    Some((offset - self.bytes(&member, "offset"), member))
                };
                successors(inner(whole, offset), |(offset, member)| {
                    inner(&*self.bare(member.field("baseType").as_node())?, *offset)
                })
                .take(MAX_STEPS)
                .find_map(|(_, member)| Field::called(&text(&member, "name")?))
            }
        }
    }

    /// The class that a pointer or a reference of type `ty` leads to, or that `ty` is.
    pub fn class(&self, ty: Option<Node>) -> Option<Rc<NodeData<'a>>> {
        let data = self.bare(ty)?;
        let data = if data.kind == "DIDerivedType" {
            self.bare(data.field("baseType").as_node())?
        } else {
            data
        };
        Some(data).filter(|it| it.kind == "DICompositeType")
    }

    /// The only member of a structure that holds the byte at `offset`. Where bit fields or the
    /// members of a union share it, the one that is meant is not known.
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
        successors(decode(ty), |data| decode(data.field("baseType").as_node()))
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

pub(crate) fn grouped(text: &str) -> String {
    if text.starts_with('*') { format!("({text})") } else { text.to_owned() }
}
