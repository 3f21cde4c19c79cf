//! What a pass did.

use core::fmt;
use core::ops::AddAssign;

use memssa::Action;

/// Counts of the edits that were made. The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Loads that were removed.
    pub loads_removed: usize,
    /// Stores that were removed.
    pub stores_removed: usize,
    /// Fills and copies that were removed.
    pub bulk_writes_removed: usize,
    /// Stack slots that were removed.
    pub slots_removed: usize,
    /// Other instructions and phis that were removed.
    pub others_removed: usize,
    /// Fills and copies that were made shorter.
    pub trimmed: usize,
    /// Branches on constants that were folded.
    pub branches_folded: usize,
    /// Instructions that were moved.
    pub moved: usize,
    /// Instructions that were given another address.
    pub redirected: usize,
    /// Loads that were added.
    pub loads_added: usize,
    /// Stores that were added.
    pub stores_added: usize,
    /// Fills and copies that were added in place of others.
    pub bulk_writes_added: usize,
    /// Stack slots that were added.
    pub slots_added: usize,
    /// Phis or block parameters that were added.
    pub merges_added: usize,
    /// Blocks that were added before and after loops.
    pub blocks_added: usize,
}

impl Report {
    pub(crate) fn count_removal(&mut self, action: &Action) {
        *match action {
            Action::Load(_) => &mut self.loads_removed,
            Action::Store(_) => &mut self.stores_removed,
            Action::Fill { .. } | Action::Copy { .. } => &mut self.bulk_writes_removed,
            _ => &mut self.others_removed,
        } += 1;
    }
}

impl AddAssign for Report {
    fn add_assign(&mut self, other: Self) {
        self.loads_removed += other.loads_removed;
        self.stores_removed += other.stores_removed;
        self.bulk_writes_removed += other.bulk_writes_removed;
        self.others_removed += other.others_removed;
        self.trimmed += other.trimmed;
        self.slots_removed += other.slots_removed;
        self.redirected += other.redirected;
        self.bulk_writes_added += other.bulk_writes_added;
        self.slots_added += other.slots_added;
        self.branches_folded += other.branches_folded;
        self.moved += other.moved;
        self.loads_added += other.loads_added;
        self.stores_added += other.stores_added;
        self.merges_added += other.merges_added;
        self.blocks_added += other.blocks_added;
    }
}

/// For example `removed 3 loads, 1 store; added 1 phi`.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            ("removed", self.loads_removed, "load"),
            ("removed", self.stores_removed, "store"),
            ("removed", self.bulk_writes_removed, "bulk write"),
            ("removed", self.slots_removed, "slot"),
            ("removed", self.others_removed, "other instruction"),
            ("trimmed", self.trimmed, "bulk write"),
            ("folded", self.branches_folded, "condition"),
            ("moved", self.moved, "instruction"),
            ("redirected", self.redirected, "operand"),
            ("added", self.loads_added, "load"),
            ("added", self.stores_added, "store"),
            ("added", self.bulk_writes_added, "bulk write"),
            ("added", self.slots_added, "slot"),
            ("added", self.merges_added, "phi"),
            ("added", self.blocks_added, "block"),
        ];
        let mut last = None;
        for (verb, count, noun) in counts.into_iter().filter(|&(_, count, _)| count > 0) {
            match last.replace(verb) {
                None => f.write_str(verb),
                Some(last) if last == verb => f.write_str(","),
                Some(_) => write!(f, "; {verb}"),
            }?;
            write!(f, " {count} {noun}{}", if count == 1 { "" } else { "s" })?;
        }
        if last.is_none() { f.write_str("changed nothing") } else { Ok(()) }
    }
}
