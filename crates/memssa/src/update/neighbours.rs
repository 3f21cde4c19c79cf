//! Finding the place of a new access among those of its block.
//!
//! The place is just before the next instruction that has an access. The search for that goes
//! forward, and remembers the last long run of instructions without one. Otherwise putting a load
//! after each of these, from the top down, would pass all the rest each time:
//!
//! ```text
//! %p1 = gep %a, 1
//! %p2 = gep %a, 2
//! ...
//! ```

use crate::entity::Memo;
use crate::graph::{Access, Graph};
use crate::handles::{Block, Inst};
use crate::model::Host;

/// The first few instructions of a search are not worth remembering.
const NEAR: usize = if cfg!(test) { 0 } else { 8 };

/// A run of instructions in one block, with no access between any of them and the end of the run.
#[derive(Clone, Debug, Default)]
pub(super) struct Gap {
    /// Where each instruction stands in the run. Those before `first` are no longer part of it.
    positions: Memo<Inst, usize>,
    first: usize,
    /// The access that ends the run, unless the end of the block does.
    end: Option<Access>,
}

impl Gap {
    pub fn clear(&mut self) {
        self.positions.clear();
    }

    /// To be called when `inst` leaves its place.
    #[inline]
    pub fn remove(&mut self, graph: &Graph, inst: Inst) {
        self.positions.remove(inst);
        if self.end.is_some() && graph.access(inst) == self.end {
            self.clear();
        }
    }

    /// The first access after `inst` in `block`. The caller must then give `inst` an access.
    #[inline]
    pub fn access_after(
        &mut self,
        host: &impl Host,
        graph: &Graph,
        inst: Inst,
        block: Block,
    ) -> Option<Access> {
        let (mut passed, mut found) = (0, None);
        // A host may go through the whole block to find `inst`, which an empty list can spare it.
        if graph.first_after_phi(block).is_some() {
            for next in host.instructions_after(inst, block) {
                found = graph.access(next).filter(|&it| graph.nodes[it].block == Some(block));
                if found.is_some() {
                    break;
                }
                if let Some(position) = self.positions.get(next).filter(|&it| it >= self.first) {
                    self.first = position;
                    return self.end;
                }
                passed += 1;
            }
        }
        self.clear();
        if passed > NEAR {
            let run = host.instructions_after(inst, block).take(passed);
            run.enumerate().for_each(|(position, inst)| self.positions.set(inst, position));
            (self.first, self.end) = (0, found);
        }
        found
    }
}
