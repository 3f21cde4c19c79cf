//! What one pass over an unedited body finds, kept so that no later step goes through it all again.

use memssa::{Block, Escape, Inst, Role};
use memssa_ir as ir;
use memssa_ir::Opcode;

use crate::host::{FunctionHost, block_id, inst_id};
use crate::outline::Outline;
use crate::roots::Roots;

/// An escape and where it happens.
pub(crate) type Leak = (Inst, Block, Escape);

/// Lists of items, one for each block in the order of their numbers.
#[derive(Debug)]
pub(crate) struct ByBlock<T> {
    items: Vec<T>,
    starts: Vec<u32>,
}

impl<T> ByBlock<T> {
    pub fn new(function: &ir::Function, capacity: usize) -> Self {
        Self { items: Vec::with_capacity(capacity), starts: vec![0; function.block_count() + 1] }
    }

    /// Adds to a block that is no earlier than the last.
    #[inline]
    pub fn push(&mut self, block: Block, item: T) {
        self.items.push(item);
        self.starts[block.index() + 1] = self.items.len() as u32;
    }

    /// To be called after the last `push`.
    pub fn finish(&mut self) {
        let mut end = 0;
        for start in &mut self.starts {
            end = end.max(*start);
            *start = end;
        }
    }

    #[inline]
    pub fn of(&self, block: Block) -> &[T] {
        &self.items[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The accesses of a body, and the escapes of its own objects.
#[derive(Debug)]
pub(crate) struct Digest {
    pub accesses: ByBlock<(Inst, Role)>,
    pub leaks: Vec<Leak>,
}

impl Digest {
    /// Digests the host's function, and fills in its `outline` on the way.
    pub fn new(host: &FunctionHost<'_, '_>, outline: Option<&mut Outline>) -> Self {
        let function = host.function();
        let mut pass = Pass {
            host,
            digest: Self {
                accesses: ByBlock::new(function, function.inst_count() * 2 / 3),
                leaks: Vec::new(),
            },
            roots: vec![Roots::empty(); function.inst_count()],
            wanted: if outline.is_some() { Roots::LOCAL | Roots::VISIBLE } else { Roots::LOCAL },
            outline,
        };
        // As read, instructions are numbered in layout order.
        for inst in (0..function.inst_count()).map(ir::Inst::new) {
            pass.visit(function, inst);
        }
        pass.digest.accesses.finish();
        if let Some(outline) = pass.outline {
            outline.roots = pass.roots;
        }
        pass.digest
    }
}

struct Pass<'p, 'c, 'a> {
    host: &'p FunctionHost<'c, 'a>,
    digest: Digest,
    outline: Option<&'p mut Outline>,
    /// The roots of the pointers whose escapes matter.
    wanted: Roots,
    /// By instruction. Only those up to the one at hand are known.
    roots: Vec<Roots>,
}

impl Pass<'_, '_, '_> {
    #[inline(always)]
    fn visit(&mut self, function: &ir::Function, inst: ir::Inst) {
        let (host, data) = (self.host, &function[inst]);
        let is_plain = || !data.is_volatile() && data.ordering().is_none();
        match data.opcode() {
            Opcode::Load if is_plain() => {
                self.find_roots(function, inst);
                self.add_plain(function, inst, Role::Use, function.operands(inst)[0], inst.into());
            }
            Opcode::Store if is_plain() => {
                let &[value, pointer] = function.operands(inst) else { return };
                self.add_plain(function, inst, Role::Def, pointer, value);
                if host.roots(&self.roots[..=inst.index()], value).intersects(self.wanted) {
                    self.add_leaks(inst);
                }
            }
            Opcode::Br | Opcode::ICmp => {}
            _ if host.keeps_pointers_in_sight(data) => self.find_roots(function, inst),
            _ => self.add_other(function, inst),
        }
    }

    #[inline(always)]
    fn find_roots(&mut self, function: &ir::Function, inst: ir::Inst) {
        // Its own entry is empty so far, and a cycle that leads back here adds nothing.
        if self.host.module.types().is_pointer(function[inst].ty()) {
            self.roots[inst.index()] = self.host.derive_roots(&self.roots[..=inst.index()], inst);
        }
    }

    #[inline(always)]
    fn add_plain(
        &mut self,
        function: &ir::Function,
        inst: ir::Inst,
        role: Role,
        pointer: ir::Value,
        moved: ir::Value,
    ) {
        let block = block_id(function[inst].block());
        self.digest.accesses.push(block, (inst_id(inst), role));
        if let Some(outline) = &mut self.outline {
            let roots = self.host.roots(&self.roots[..=inst.index()], pointer);
            outline.add_plain(self.host, (inst_id(inst), block, role), (pointer, roots), moved);
        }
    }

    #[inline(never)]
    fn add_other(&mut self, function: &ir::Function, inst: ir::Inst) {
        self.find_roots(function, inst);
        if let Some(role) = self.host.role_of(inst) {
            self.digest.accesses.push(block_id(function[inst].block()), (inst_id(inst), role));
            if let Some(outline) = &mut self.outline {
                outline.add(self.host, inst, &self.roots[..=inst.index()]);
            }
        }
        if let Some(outline) = self.outline.as_mut().filter(|_| self.host.may_deoptimise(inst)) {
            outline.leak((inst_id(inst), block_id(function[inst].block()), Escape::Everything));
        }
        self.add_leaks(inst);
    }

    #[inline(never)]
    fn add_leaks(&mut self, inst: ir::Inst) {
        let (host, known) = (self.host, &self.roots[..=inst.index()]);
        let is_wanted = |value| host.roots(known, value).intersects(self.wanted);
        host.report_escapes(inst, is_wanted, &mut |escape| {
            let leak = (inst_id(inst), block_id(host.function()[inst].block()), escape);
            let roots =
                escape.pointer().map_or(Roots::all(), |it| host.roots(known, host.ir_value(it)));
            if roots.intersects(Roots::LOCAL) && !matches!(escape, Escape::Returned(None)) {
                self.digest.leaks.push(leak);
            }
            let is_visible =
                roots.intersects(Roots::VISIBLE) || matches!(escape, Escape::Returned(_));
            if let Some(outline) = self.outline.as_mut().filter(|_| is_visible) {
                outline.leak(leak);
            }
        });
    }
}
