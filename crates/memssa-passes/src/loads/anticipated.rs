//! Hoists one load to serve several on different paths, where that adds no trap.
//!
//! ```text
//!         store @p                store @p
//!         store @q                store @q
//!         /   |   \       =>      %x = load @p     ; the store showed that @p is there
//!  load @p   ...  load @p         /   |   \
//! ```
//!
//! Without such an earlier access, the load must be *anticipated*: every path must reach an
//! equivalent load before it does anything else.

use memssa::{Access, Block, DecomposedLocation, Inst, Kind, Point, Site, Spaces, Value};
use smallvec::{SmallVec, smallvec};

use super::available::{Clobber, Source};
use super::search::Search;
use crate::content::stays_accessible;
use crate::editor::Editor;

/// A load is hoisted past this many dominators at most, since its value then holds a register.
const MAX_HEIGHT: u32 = 16;
/// Equivalent loads are looked for among this many of the last accesses to the same bytes.
pub(super) const MAX_CANDIDATES: usize = 32;
/// The most blocks between a hoisted load and those that make it anticipated.
const MAX_BLOCKS: usize = 24;

/// An earlier load that must stand no lower than the end of `top`.
#[derive(Clone, Copy)]
pub(super) struct Anticipated {
    pub inst: Inst,
    pub value: Value,
    pub top: Block,
    pub clobber: Access,
}

impl<E: Editor> Search<'_, E> {
    /// A load of the same bytes that can be hoisted to serve in `block`, below `clobber`.
    #[inline]
    pub(super) fn anticipated(
        &mut self,
        location: &DecomposedLocation,
        place: (Point, Block),
        clobber: Access,
    ) -> Option<Anticipated> {
        let freed_by = self.function.may_be_freed_by(self.load.inst)?;
        let graph = self.walker.graph();
        let highest = self.order.position(graph.block(clobber));
        let recent = self.available.of(self.load.filed.group).iter().rev().take(MAX_CANDIDATES);
        // Several candidates often need the same block, which is checked only once.
        let (mut found, mut refused) = (None, None);
        for source in recent.take_while(|it| it.position > highest) {
            let has_same_clobber = match source.clobber {
                Clobber::Known(theirs) => theirs == clobber,
                Clobber::Unasked => self.clobber_of(source.access) == clobber,
                Clobber::Irrelevant => false,
            };
            let Some((earlier, def_block)) =
                has_same_clobber.then(|| self.meet(source, place, clobber)).flatten()
            else {
                continue;
            };
            if def_block == earlier.top {
                return Some(earlier);
            }
            // A loop gains no load that only its exits made.
            let cycles = graph.flow().cycles();
            let is_cheap = (cycles.innermost(earlier.top))
                .is_none_or(|it| cycles.contains(it, def_block) || cycles.contains(it, place.1));
            if found.is_none()
                && refused.replace((earlier.top, is_cheap)) != Some((earlier.top, is_cheap))
            {
                // Hoisting an anticipated load only saves code. In a loop that is worth a register
                // only if the bytes have been accessed before.
                let is_safe = is_cheap && self.was_accessed(earlier.top, location, freed_by)
                    || (cycles.innermost(earlier.top).is_none()
                        || self.was_accessed(earlier.top, location, Spaces::NONE))
                        && self.is_anticipated(earlier);
                found = is_safe.then_some(earlier);
            }
        }
        found
    }

    fn clobber_of(&mut self, load: Access) -> Access {
        self.walker.clobber_from(load, self.walker.graph().defining_access(load))
    }

    /// Where the load `source` would serve `point` too, and the block that it is in now.
    fn meet(
        &self,
        &Source { access, value, .. }: &Source,
        (point, block): (Point, Block),
        clobber: Access,
    ) -> Option<(Anticipated, Block)> {
        let (function, graph) = (self.function, self.walker.graph());
        let is_kept = access != self.load.access && self.function.current(value) == value;
        let Site::Inst(inst, def_block) = is_kept.then(|| function.site(value))? else {
            return None;
        };
        let dominators = graph.flow().dominators();
        let top = dominators.common(def_block, block)?;
        let is_near = |below| dominators.depth(below) - dominators.depth(top) <= MAX_HEIGHT;
        let is_above = top != block || point == Point::End(block);
        // The load goes before the branch, which must be no access itself.
        (is_above && is_near(block) && is_near(def_block) && graph.dominates_end(clobber, top))
            .then(|| function.last_instruction(top))?
            .is_some_and(|it| function.has_no_effects(it))
            .then_some((Anticipated { inst, value, top, clobber }, def_block))
    }

    /// Whether an earlier access shows that `location` can be read at the end of `top`.
    fn was_accessed(
        &mut self,
        top: Block,
        location: &DecomposedLocation,
        freed_by: Spaces,
    ) -> bool {
        let (graph, end) = (self.walker.graph(), Point::End(top));
        let groups = self.available.covering(location, Some(self.load.filed));
        groups.filter_map(|group| self.available.nearest(group, graph, self.order, (end, top))).any(
            |it| {
                stays_accessible(
                    &mut self.walker,
                    location,
                    freed_by,
                    it.access,
                    graph.reaching_def(end),
                )
            },
        )
    }

    /// Whether each path from the end of `top` comes to a load of the same bytes that traps like it,
    /// before any write or other way out.
    fn is_anticipated(&self, Anticipated { inst, top, .. }: Anticipated) -> bool {
        let (function, graph, trap) =
            (self.function, self.walker.graph(), self.function.trap(inst));
        let recent = self.available.of(self.load.filed.group).iter().rev().take(MAX_CANDIDATES);
        let is_equivalent =
            |access| access == self.load.access || recent.clone().any(|it| it.access == access);
        let mut blocks: SmallVec<[Block; MAX_BLOCKS]> = smallvec![top];
        let mut done = 0;
        'blocks: while let Some(&block) = blocks.get(done) {
            done += 1;
            for inst in function.instructions(block).take_while(|_| block != top) {
                let is_sure = function.continues(inst);
                match graph.access(inst).map(|access| (access, graph.kind(access))) {
                    Some((_, Kind::Def(_))) => return false,
                    _ if !is_sure && (trap.is_none() || function.trap(inst) != trap) => {
                        return false;
                    }
                    Some((access, _)) if is_equivalent(access) && is_sure == trap.is_none() => {
                        continue 'blocks;
                    }
                    _ => {}
                }
            }
            let successors = graph.flow().graph().successors(block);
            if successors.is_empty() || blocks.len() + successors.len() > MAX_BLOCKS {
                return false;
            }
            for &next in successors {
                if self.order.position(next) <= self.order.position(block) {
                    return false;
                }
                if !blocks.contains(&next) {
                    blocks.push(next);
                }
            }
        }
        true
    }
}
