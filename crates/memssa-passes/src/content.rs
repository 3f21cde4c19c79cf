//! What the last write left in some bytes.

use memssa::{Access, CachingWalker, Graph, Location, Origin, Point, Site, Size, Span, Value};

use crate::editor::{Action, Content, Editor, Transfer};

/// The value in `content`, if `transfer` moves it as it is.
pub(crate) fn whole(content: Content, transfer: &Transfer) -> Option<Value> {
    match content {
        Content::Part { value, format, offset: 0 } if format == transfer.format => Some(value),
        _ => None,
    }
}

/// What lies `offset` bytes into the value of `transfer`.
pub(crate) fn part(store: &Transfer, offset: u64) -> Content {
    Content::Part { value: store.value, format: store.format, offset }
}

/// What `span` holds at `point` by the doing of `clobber`, its clobber there, or from the start.
pub(crate) fn written<E: Editor>(
    host: &E,
    walker: &mut CachingWalker<E>,
    span: &Span,
    point: Point,
    clobber: Access,
) -> Option<Content> {
    let graph = walker.graph();
    let initial = |object| Content::Initial { object, offset: span.bytes().start };
    let blank = match walker.fixed_object(span) {
        Some((start, object)) if object.constant => return Some(initial(start)),
        Some((start, object))
            if matches!(object.origin, Origin::Stack | Origin::Heap)
                && precedes(graph, clobber, host.site(start)) =>
        {
            initial(start)
        }
        _ => {
            let inst = graph.kind(clobber).inst()?;
            match host.action(inst) {
                Action::Store(store) => {
                    return Some(part(&store, walker.span(store.location).offset_of(span)?));
                }
                Action::Fill(to) => {
                    walker.span(to).offset_of(span).map(|_| Content::Filled(inst))?
                }
                Action::Discard(start) => {
                    let start = walker.span(Location::new(start, Size::Anywhere));
                    walker.is_in_object(span, &start, None).then_some(Content::Discarded)?
                }
                _ => return None,
            }
        }
    };
    // A load that is punned or called invariant must not pass for one that nothing has written.
    let plainly = walker.clobber_at(&span.untagged(), graph.reaching_def(point));
    graph.dominates(plainly, clobber).then_some(blank)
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
