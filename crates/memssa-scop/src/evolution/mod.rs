//! Scalar evolution: integers and pointers as closed expressions of loop counters.
//!
//! Expressions are interned and folded as they are made, so equal handles mean equal values. A
//! value whose expression would grow past [`MAX_SIZE`] nodes stays opaque, which bounds every
//! recursion over expressions.

mod casts;
mod fold;
mod phis;
mod poison;
mod range;
mod trips;
mod values;

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::ops::Index;

use bitflags::bitflags;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use memssa_ir::{Block, Inst, Type, TypeKind, Value};
use smallvec::SmallVec;

pub(crate) use self::range::{Range, Sign};
use crate::body::Body;
use crate::loops::Loop;

/// The most nodes in the expression of a value.
const MAX_SIZE: u32 = 400;

/// An expression of scalar evolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr(u32);

/// What an expression does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// An integer, sign-extended.
    Constant(i128),
    /// A value that is not taken apart.
    Opaque(Value),
    /// The sum. A constant operand comes first.
    Add,
    /// The product. A constant operand comes first.
    Mul,
    /// The unsigned quotient.
    UDiv,
    /// The signed maximum.
    SMax,
    /// The signed minimum.
    SMin,
    /// The unsigned maximum.
    UMax,
    /// The unsigned minimum.
    UMin,
    /// The low bits.
    Trunc,
    /// The operand, widened with zeros.
    ZExt,
    /// The operand, widened with its sign.
    SExt,
    /// The address of an opaque pointer.
    PtrToInt,
    /// Starts as the first operand, and grows by the second with each iteration of the loop.
    Recurrence(Loop),
}

bitflags! {
    /// The ways in which an expression is known not to overflow.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct NoWrap: u8 {
        const SIGNED = 1;
        const UNSIGNED = 2;
        /// A recurrence never wraps past its start. This is LLVM's `nw`.
        const SELF = 4;
    }
}

pub(crate) type Operands = SmallVec<[Expr; 4]>;

pub(crate) struct Node {
    pub kind: ExprKind,
    pub bits: u32,
    pub is_pointer: bool,
    pub operands: Operands,
    pub no_wrap: Cell<NoWrap>,
    pub has_recurrence: bool,
    size: u32,
    /// The lowest block in the dominator tree that defines a part of it.
    defined_in: Option<Block>,
    ranges: [Cell<Option<Range>>; 2],
}

/// The expressions of one function, made on demand.
pub(crate) struct Evolution<'a, 't> {
    pub body: Body<'a, 't>,
    nodes: boxcar::Vec<Node>,
    interned: RefCell<HashTable<(u64, Expr)>>,
    hasher: DefaultHashBuilder,
    values: RefCell<values::Values>,
    backedge_counts: RefCell<HashMap<Loop, trips::BackedgeCount>>,
    /// How many trip counts are being worked out, each for the sake of the one before.
    count_depth: Cell<u32>,
    scoped: RefCell<HashMap<(Expr, Option<Loop>), Expr>>,
}

impl Index<Expr> for Evolution<'_, '_> {
    type Output = Node;

    fn index(&self, expr: Expr) -> &Node {
        &self.nodes[expr.0 as usize]
    }
}

impl<'a, 't> Evolution<'a, 't> {
    pub fn new(body: Body<'a, 't>) -> Self {
        Self {
            body,
            nodes: boxcar::Vec::new(),
            interned: RefCell::default(),
            hasher: DefaultHashBuilder::default(),
            values: RefCell::default(),
            backedge_counts: RefCell::default(),
            count_depth: Cell::new(0),
            scoped: RefCell::default(),
        }
    }

    /// The width in which values of `ty` are computed, if it is an integer or a pointer.
    pub fn width(&self, ty: Type) -> Option<u32> {
        match *self.body.module.types().kind(ty) {
            TypeKind::Int(bits) => Some(bits),
            TypeKind::Pointer(space) => Some(self.body.module.data_layout().index_bits(space)),
            _ => None,
        }
    }

    pub fn is_evolvable(&self, value: Value) -> bool {
        self.width(self.body.type_of(value)).is_some()
    }

    fn intern(&self, kind: ExprKind, bits: u32, operands: &[Expr], no_wrap: NoWrap) -> Expr {
        let mut interned = self.interned.borrow_mut();
        let hash = self.hasher.hash_one((kind, bits, operands));
        let is_same = |&(known, expr): &(u64, Expr)| {
            known == hash && {
                let node = &self[expr];
                (node.kind, node.bits, &node.operands[..]) == (kind, bits, operands)
            }
        };
        let create = || (hash, Expr(self.nodes.push(self.node(kind, bits, operands)) as u32));
        let (_, expr) =
            *interned.entry(hash, is_same, |&(hash, _)| hash).or_insert_with(create).get();
        self.add_flags(expr, no_wrap);
        expr
    }

    fn node(&self, kind: ExprKind, bits: u32, operands: &[Expr]) -> Node {
        let parts = || operands.iter().map(|&operand| &self[operand]);
        let (own_block, is_pointer) = match kind {
            ExprKind::Opaque(value) => (
                value.as_inst().map(|inst| self.body.block_of(inst)),
                self.body.module.types().is_pointer(self.body.type_of(value)),
            ),
            ExprKind::Recurrence(of) => {
                (Some(self.body.loops[of].header), self[operands[0]].is_pointer)
            }
            _ => (None, kind != ExprKind::PtrToInt && parts().any(|part| part.is_pointer)),
        };
        let blocks = parts().filter_map(|part| part.defined_in).chain(own_block);
        Node {
            kind,
            bits,
            is_pointer,
            operands: operands.into(),
            no_wrap: Cell::new(NoWrap::empty()),
            has_recurrence: matches!(kind, ExprKind::Recurrence(_))
                || parts().any(|part| part.has_recurrence),
            size: parts().fold(1, |size, part| size.saturating_add(part.size)),
            defined_in: blocks.max_by_key(|&block| self.body.tree_order(block)),
            ranges: Default::default(),
        }
    }

    fn add_flags(&self, expr: Expr, no_wrap: NoWrap) {
        let known = &self[expr].no_wrap;
        known.set(known.get() | no_wrap);
    }

    pub fn never_wraps(&self, expr: Expr, sign: Sign) -> bool {
        self[expr].no_wrap.get().contains(sign.no_wrap())
    }

    pub fn constant(&self, bits: u32, value: i128) -> Expr {
        self.intern(ExprKind::Constant(wrap(value, bits)), bits, &[], NoWrap::empty())
    }

    fn opaque(&self, value: Value) -> Expr {
        let bits = self.width(self.body.type_of(value)).unwrap_or(1);
        self.intern(ExprKind::Opaque(value), bits, &[], NoWrap::empty())
    }

    pub fn as_constant(&self, expr: Expr) -> Option<i128> {
        if let ExprKind::Constant(value) = self[expr].kind { Some(value) } else { None }
    }

    pub fn as_opaque(&self, expr: Expr) -> Option<Value> {
        if let ExprKind::Opaque(value) = self[expr].kind { Some(value) } else { None }
    }

    pub fn as_inst(&self, expr: Expr) -> Option<Inst> {
        self.as_opaque(expr)?.as_inst()
    }

    /// The loop, start and step of a recurrence.
    pub fn as_recurrence(&self, expr: Expr) -> Option<(Loop, Expr, Expr)> {
        let ExprKind::Recurrence(of) = self[expr].kind else { return None };
        Some((of, self[expr].operands[0], self[expr].operands[1]))
    }

    /// The start and step of a recurrence of `of` whose step does not change in that loop.
    fn as_linear(&self, expr: Expr, of: Loop) -> Option<(Expr, Expr)> {
        let (found, start, step) = self.as_recurrence(expr)?;
        (found == of && self[step].kind != ExprKind::Recurrence(of)).then_some((start, step))
    }

    /// Whether `test` holds for `expr` or any part of it.
    pub fn any_part(&self, expr: Expr, test: &mut impl FnMut(Expr) -> bool) -> bool {
        test(expr) || self[expr].operands.iter().any(|&operand| self.any_part(operand, test))
    }

    pub fn for_each_part(&self, expr: Expr, mut visit: impl FnMut(Expr)) {
        self.any_part(expr, &mut |part| {
            visit(part);
            false
        });
    }

    /// Whether `expr` has one value throughout each run of the loop.
    pub fn is_invariant(&self, expr: Expr, of: Loop) -> bool {
        self[expr]
            .defined_in
            .is_none_or(|block| !self.body.dominates(self.body.loops[of].header, block))
    }

    /// Whether `expr` depends on nothing but constants, globals and arguments.
    pub fn is_known_on_entry(&self, expr: Expr) -> bool {
        self[expr].defined_in.is_none()
    }

    /// Whether all parts of `expr` are known before `block` starts.
    fn is_available(&self, expr: Expr, block: Block) -> bool {
        self[expr].defined_in.is_none_or(|from| from != block && self.body.dominates(from, block))
    }

    /// The pointer that the rest of `expr` is an offset from.
    pub fn pointer_base(&self, mut expr: Expr) -> Expr {
        while matches!(self[expr].kind, ExprKind::Add | ExprKind::Recurrence(_))
            && let Some(&pointer) = self[expr].operands.iter().find(|&&part| self[part].is_pointer)
        {
            expr = pointer;
        }
        expr
    }

    /// The bytes from the base of `pointer` to it.
    pub fn pointer_offset(&self, pointer: Expr) -> Expr {
        match self[pointer].kind {
            ExprKind::Add | ExprKind::Recurrence(_) => self.map_operands(pointer, |part| {
                if self[part].is_pointer { self.pointer_offset(part) } else { part }
            }),
            _ => self.constant(self[pointer].bits, 0),
        }
    }

    /// `expr` with other operands, folded again. What was known about wrapping is lost.
    pub fn map_operands(&self, expr: Expr, map: impl FnMut(Expr) -> Expr) -> Expr {
        let Node { kind, bits, ref operands, .. } = self[expr];
        let new: Operands = operands.iter().copied().map(map).collect();
        match kind {
            _ if new == *operands => expr,
            ExprKind::Constant(_) | ExprKind::Opaque(_) => expr,
            ExprKind::Add => self.add(&new),
            ExprKind::Mul => self.mul(&new),
            ExprKind::UDiv => self.udiv(new[0], new[1]),
            ExprKind::SMax | ExprKind::SMin | ExprKind::UMax | ExprKind::UMin => {
                self.min_or_max(kind, &new)
            }
            ExprKind::Trunc | ExprKind::ZExt => self.resize(new[0], bits, Sign::Unsigned),
            ExprKind::SExt => self.resize(new[0], bits, Sign::Signed),
            ExprKind::PtrToInt => self.address(new[0]),
            ExprKind::Recurrence(of) => {
                self.recurrence(of, new[0], new[1], self[expr].no_wrap.get() & NoWrap::SELF)
            }
        }
    }
}

/// The low `bits` of `value`, sign-extended.
fn wrap(value: i128, bits: u32) -> i128 {
    let spare = 128u32.saturating_sub(bits);
    value << spare >> spare
}

/// The low `bits` of `value`, zero-extended.
pub(crate) fn unsigned(value: i128, bits: u32) -> u128 {
    value as u128 & u128::MAX >> 128u32.saturating_sub(bits)
}
