//! The types of the standard libraries, whose fields their users cannot name.

use std::iter::successors;

use memssa_ir::{Node, NodeData};

use crate::positions::{Positions, text};

/// The most namespaces around a type.
const MAX_NESTING: usize = 16;

/// How the names of Rust's slices and boxed slices start.
const SLICES: [&str; 6] =
    ["&[", "&mut [", "&str", "&mut str", "alloc::boxed::Box<[", "alloc::boxed::Box<str"];
/// How the names of pointers that Rust does not let one copy start.
const UNIQUE_POINTERS: [&str; 4] = ["alloc::boxed::Box<", "&mut ", "Rc<", "Arc<"];

/// The part of a vector, a string or a slice that some bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Data,
    Length,
    Capacity,
}

impl Field {
    /// The method that gives it.
    pub fn method(self, is_rust: bool) -> &'static str {
        match (self, is_rust) {
            (Self::Data, true) => "as_ptr()",
            (Self::Data, false) => "data()",
            (Self::Length, true) => "len()",
            (Self::Length, false) => "size()",
            (Self::Capacity, _) => "capacity()",
        }
    }

    /// The field that a private member of this name is or holds.
    pub fn called(member: &str) -> Option<Self> {
        match member {
            "ptr" | "data_ptr" => Some(Self::Data),
            "len" | "length" => Some(Self::Length),
            "cap" => Some(Self::Capacity),
            _ => None,
        }
    }
}

/// How to tell the fields of a container.
pub(crate) enum Layout {
    /// By their names, since rustc orders them as it likes.
    Named,
    /// One word each, in this order. Clang often leaves the members out of debug information.
    Words(&'static [Field]),
}

impl<'a> Positions<'_, 'a> {
    /// The layout of `ty`, if it is a container.
    pub(crate) fn layout(&self, ty: &NodeData<'a>) -> Option<Layout> {
        let name = text(ty, "name").filter(|_| ty.kind == "DICompositeType")?;
        if SLICES.iter().any(|slice| name.starts_with(slice)) {
            return Some(Layout::Named);
        }
        let is_gnu = || self.namespaces(ty).any(|it| it == "__cxx11");
        let layout = match name.split('<').next()? {
            "Vec" | "String" => Layout::Named,
            "vector" if !name.starts_with("vector<bool,") => {
                Layout::Words(&[Field::Data, Field::Length, Field::Capacity])
            }
            "basic_string" if is_gnu() => Layout::Words(&[Field::Data, Field::Length]),
            "span" => Layout::Words(&[Field::Data, Field::Length]),
            _ => return None,
        };
        self.is_standard(ty).then_some(layout)
    }

    /// The type of the elements of a container, if debug information has it.
    pub(crate) fn element(&self, container: &NodeData<'a>) -> Option<Node> {
        let first =
            |list| self.node(self.node(container.field(list).as_node())?.operand(0).as_node());
        let pointee = || {
            self.node(first("elements")?.field("baseType").as_node())?.field("baseType").as_node()
        };
        first("templateParams").map_or_else(pointee, |parameter| parameter.field("type").as_node())
    }

    /// Whether `ty` is of a standard library, and its users cannot name its `member`.
    pub(crate) fn is_private(&self, ty: &NodeData<'a>, member: &str, is_rust: bool) -> bool {
        let is_range = || text(ty, "name").is_some_and(|name| name.starts_with("Range<"));
        (if is_rust { !is_range() } else { member.starts_with('_') }) && self.is_standard(ty)
    }

    fn is_standard(&self, ty: &NodeData<'a>) -> bool {
        let root = self.namespaces(ty).last();
        root.is_some_and(|it| matches!(&*it, "std" | "core" | "alloc" | "hashbrown" | "__gnu_cxx"))
    }

    /// The names of the scopes around `ty`, innermost first.
    fn namespaces(&self, ty: &NodeData<'a>) -> impl Iterator<Item = String> {
        let outer = |data: &NodeData<'a>| self.node(data.field("scope").as_node());
        successors(outer(ty), move |data| outer(data))
            .take(MAX_NESTING)
            .filter_map(|it| text(&it, "name"))
    }
}

pub(crate) fn is_shared_slice(ty: &NodeData<'_>) -> bool {
    text(ty, "name").is_some_and(|name| name.starts_with("&[") || name == "&str")
}

/// Whether a value of `ty` is a pointer that can be borrowed from, but not copied.
pub(crate) fn is_unique_pointer(ty: &NodeData<'_>) -> bool {
    text(ty, "name").is_some_and(|name| UNIQUE_POINTERS.iter().any(|it| name.starts_with(it)))
}

/// Whether `ty` is such a pointer, or is a generic type around one.
pub(crate) fn holds_unique_pointer(ty: &NodeData<'_>) -> bool {
    let name = text(ty, "name").filter(|_| ty.kind == "DICompositeType").unwrap_or_default();
    is_unique_pointer(ty) || UNIQUE_POINTERS.iter().any(|it| name.contains(it))
}
