//! Type tags (`!tbaa`), in all three formats, as a forest.
//!
//! A tag is a type and an offset in it. Its parent is the field that lies there, at the offset that
//! remains, and above a scalar come its more general types: `(pair, 4)`, `(int, 0)`, `(char, 0)`.

use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;
use memssa::Tag;
use memssa_ir::{Metadata, Module, Node, NodeData};
use smallvec::SmallVec;

use crate::cache::{Cache, Numbers};

/// A longer path to the root gives no tag: each comparison would cost as many steps.
const MAX_DEPTH: usize = 256;
/// An access to a whole aggregate with more parts, at all levels, gets no tag.
const MAX_PARTS: usize = 256;

/// What a `!tbaa` attachment says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tagged {
    pub tag: Option<Tag>,
    /// The memory never changes.
    pub immutable: bool,
}

/// A type, and an offset in it.
type Place = (Node, i64);

#[derive(Default)]
pub(crate) struct Tags {
    /// Twice the successor of the tag, if any, plus one if it is immutable.
    attachments: Numbers,
    types: Cache<TypeNode>,
    by_place: Mutex<HashMap<Place, Tag>>,
    parents: boxcar::Vec<Option<Tag>>,
}

impl Tags {
    #[inline]
    pub fn get(&self, module: &Module<'_>, node: Node) -> Tagged {
        let packed = self.attachments.get(node.to_bits(), || {
            let Tagged { tag, immutable } = self.decode(module, node).unwrap_or_default();
            tag.map_or(0, |tag| tag.index() as u32 + 1) << 1 | u32::from(immutable)
        });
        Tagged {
            tag: (packed as usize >> 1).checked_sub(1).map(Tag::new),
            immutable: packed & 1 == 1,
        }
    }

    #[inline]
    pub fn parent(&self, tag: Tag) -> Option<Tag> {
        self.parents[tag.index()]
    }

    fn decode(&self, module: &Module<'_>, node: Node) -> Option<Tagged> {
        let data = module.node(node)?;
        let is_set = |index| data.operand(index).as_int(module).is_some_and(|flag| flag & 1 == 1);
        let (Some(base), Some(offset)) =
            (data.operand(0).as_node(), data.operand(2).as_int(module))
        else {
            // The oldest format attaches the scalar type itself, with its flag.
            let scalar = module.unique(node);
            let tag = self.tag_at(module, (scalar, 0), scalar);
            return Some(Tagged { tag, immutable: data.operands.len() == 3 && is_set(2) });
        };
        let access = module.unique(data.operand(1).as_node()?);
        let accessed = self.type_node(module, access);
        let tag = match accessed.is_aggregate() {
            true => self.tag_of_fields(module, access),
            false => self.tag_at(module, (module.unique(base), offset), access),
        };
        Some(Tagged { tag, immutable: is_set(if accessed.is_sized { 4 } else { 3 }) })
    }

    /// A whole aggregate overlaps each of its scalars, so it gets their nearest common ancestor.
    fn tag_of_fields(&self, module: &Module<'_>, aggregate: Node) -> Option<Tag> {
        let path = |tag| std::iter::successors(Some(tag), |&tag| self.parent(tag));
        let parent = self.type_node(module, aggregate).parent?;
        let parent = self.tag_at(module, (parent, 0), parent)?;
        let (mut parts, mut common) = (vec![aggregate], Vec::new());
        for _ in 0..MAX_PARTS {
            let Some(part) = parts.pop() else {
                // It overlaps its own parent too, which need not be an ancestor of its scalars.
                return common.contains(&parent).then(|| common[0]);
            };
            let node = self.type_node(module, part);
            if node.is_aggregate() {
                parts.extend(node.fields.iter().map(|field| field.0));
                continue;
            }
            let scalar = self.tag_at(module, (part, 0), part)?;
            if common.is_empty() {
                common.extend(path(scalar));
            }
            common.drain(..path(scalar).find_map(|it| common.iter().position(|&tag| tag == it))?);
        }
        None
    }

    /// The tag of `place`, unless its path is too long, as a circular one is, or misses `access`.
    fn tag_at(&self, module: &Module<'_>, place: Place, access: Node) -> Option<Tag> {
        let mut path = SmallVec::<[Place; 8]>::new();
        let mut next = Some(place);
        while let Some((ty, offset)) = next {
            let offset = if ty == access { 0 } else { offset };
            path.push((ty, offset));
            next = self.type_node(module, ty).step(offset);
            (path.len() <= MAX_DEPTH).then_some(())?;
        }
        path.iter().find(|place| place.0 == access)?;
        let mut by_place = self.by_place.lock().unwrap_or_else(PoisonError::into_inner);
        path.into_iter().rev().fold(None, |parent: Option<Tag>, place| {
            Some(*by_place.entry(place).or_insert_with(|| Tag::new(self.parents.push(parent))))
        })
    }

    fn type_node(&self, module: &Module<'_>, node: Node) -> &TypeNode {
        self.types
            .get(node.to_bits(), || TypeNode::new(module, &module.node(node).unwrap_or_default()))
    }
}

struct TypeNode {
    /// It is in the newest format, where a type starts with its parent and its size.
    is_sized: bool,
    parent: Option<Node>,
    /// By rising offset.
    fields: Vec<Place>,
}

impl TypeNode {
    fn new(module: &Module<'_>, data: &NodeData<'_>) -> Self {
        let node = |operand: Metadata<'_>| Some(module.unique(operand.as_node()?));
        let is_sized = data.operands.len() >= 3 && data.operand(0).as_node().is_some();
        let (first, stride) = if is_sized { (3, 3) } else { (1, 2) };
        let fields = data.operands.get(first..).unwrap_or_default().chunks_exact(stride);
        Self {
            is_sized,
            parent: node(data.operand(usize::from(!is_sized))),
            fields: fields
                .filter_map(|field| Some((node(field[0])?, field[1].as_int(module)?)))
                .collect(),
        }
    }

    fn is_aggregate(&self) -> bool {
        self.is_sized && !self.fields.is_empty()
    }

    /// The field at `offset`, or else the more general type.
    fn step(&self, offset: i64) -> Option<Place> {
        match self.fields[..self.fields.partition_point(|field| field.1 <= offset)].last() {
            Some(&(ty, start)) => Some((ty, offset.checked_sub(start)?)),
            None => Some((self.parent?, 0)),
        }
    }
}
