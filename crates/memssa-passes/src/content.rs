//! What the last write left in some bytes.

use memssa::{
    Access, Action, CachingWalker, DecomposedLocation, Graph, Inst, Location, Model, Origin, Point,
    Site, Size, Spaces, Transfer, Value,
};

use crate::editor::{Content, Editor};
use crate::function::Function;

/// The value in `content`, if `transfer` moves it as it is.
pub(crate) fn whole(content: Content, transfer: &Transfer) -> Option<Value> {
    match content {
        Content::Part { value, format, offset: 0, .. } if format == transfer.format => Some(value),
        _ => None,
    }
}

/// What lies `offset` bytes into the value of `transfer`, taken as it is in a register.
pub(crate) fn part(transfer: &Transfer, offset: u64) -> Content {
    Content::Part { value: transfer.value, format: transfer.format, offset, is_loaded: false }
}

/// `content` in terms of the values that have replaced its own.
#[inline]
pub(crate) fn current(model: &Model, mut content: Content) -> Content {
    if let Content::Part { value, .. } | Content::Filled(value) = &mut content {
        *value = model.current(*value);
    }
    content
}

/// What `location` holds at `point`, where its clobber is `clobber`.
pub(crate) fn written<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    location: &DecomposedLocation,
    point: Point,
    clobber: Access,
) -> Option<Content> {
    let graph = walker.graph();
    let initial = |object| Content::Initial { object, offset: location.bytes().start };
    let blank = match walker.aliases().fixed_object(location) {
        Some((start, object)) if object.constant => return Some(initial(start)),
        Some((start, object))
            if matches!(object.origin, Origin::Stack | Origin::Heap)
                && precedes(graph, clobber, function.site(start)) =>
        {
            initial(start)
        }
        _ => {
            let inst = graph.kind(clobber).inst()?;
            match function.action(inst) {
                Action::Store(store) => {
                    return Some(part(
                        &store,
                        walker.aliases().decompose(store.location).offset_of(location)?,
                    ));
                }
                Action::Fill { to, byte } => walker
                    .aliases()
                    .decompose(to)
                    .offset_of(location)
                    .map(|_| Content::Filled(byte))?,
                Action::Discard(start) => {
                    let start = walker.aliases().decompose(Location::new(start, Size::Anywhere));
                    walker
                        .aliases()
                        .is_in_object(location, &start, None)
                        .then_some(Content::Discarded)?
                }
                _ => return None,
            }
        }
    };
    // A type tag or an invariant load can hide a store. The bytes are then not blank:
    //     store float 1.0, %slot
    //     load i32, %slot       ; its clobber lies above the store
    let untagged = walker.clobber_at(&location.without_tag(), graph.reaching_def(point));
    graph.dominates(untagged, clobber).then_some(blank)
}

/// If `copy` is a copy that covers `location`: the bytes that it takes those from, all that it
/// reads, and how far into that they lie.
pub(crate) fn copied_from<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    location: &DecomposedLocation,
    copy: Inst,
) -> Option<(DecomposedLocation, Location, i64)> {
    let Action::Copy { to, from } = function.action(copy) else { return None };
    let skipped = i64::try_from(walker.aliases().decompose(to).offset_of(location)?).ok()?;
    let (source, bytes) = (walker.aliases().decompose(from), location.bytes());
    let start = source.bytes().start + skipped;
    source
        .is_exact()
        .then(|| (source.narrowed(start..start + bytes.end - bytes.start), from, skipped))
}

/// Whether `access` is the allocation at `site`, or is known to dominate it.
fn precedes(graph: &Graph, access: Access, site: Site) -> bool {
    let Site::Inst(inst, block) = site else { return false };
    match graph.access(inst) {
        Some(allocation) => graph.dominates(access, allocation),
        None if graph.block(access) == block => graph.kind(access).inst().is_none(),
        None => graph.dominates_end(access, block),
    }
}

/// Whether `location`, which `witness` has accessed, is still there in a later `state` of memory,
/// given that only a write to `freed_by` can take it away.
pub(crate) fn stays_accessible<E: Editor>(
    walker: &mut CachingWalker<E>,
    location: &DecomposedLocation,
    freed_by: Spaces,
    witness: Access,
    state: Access,
) -> bool {
    freed_by == Spaces::NONE || {
        let last_free = walker.clobber_at(&location.in_spaces(freed_by), state);
        walker.graph().dominates(last_free, witness)
    }
}
