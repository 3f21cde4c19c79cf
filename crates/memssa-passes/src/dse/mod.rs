//! Removes writes that change nothing or that nothing reads, and trims those that are partly dead.

mod events;
mod liveness;
mod remaining;

use alloc::vec::Vec;

use hashbrown::HashSet;
use memssa::{Access, CachingWalker, Inst, Point, Site, Span, Value};

use self::events::{Effect, Events};
use self::liveness::Liveness;
use crate::content::{part, whole, written};
use crate::editor::{Action, Content, Control, Editor, Transfer};
use crate::rewriter::Rewriter;

/// A removal can free a load, and so kill or expose other writes. Real code needs two or three.
const MAX_ROUNDS: usize = 6;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    for _ in 0..MAX_ROUNDS.min(rewriter.host.effort().rounds) {
        let host = &*rewriter.host;
        let Edits { removals, trims } = plan(host, &mut rewriter.ssa.walker(host));
        for (inst, skip, length) in trims {
            if rewriter.host.trim(inst, skip, length) {
                rewriter.forget();
                rewriter.report.trimmed += 1;
            }
        }
        removals.into_iter().for_each(|inst| rewriter.doom(inst));
        if !rewriter.sweep() {
            break;
        }
    }
}

#[derive(Default)]
struct Edits {
    removals: Vec<Inst>,
    /// A fill or copy, the bytes to skip and the bytes to keep.
    trims: Vec<(Inst, u64, u64)>,
}

fn plan<E: Editor>(host: &E, walker: &mut CachingWalker<E>) -> Edits {
    let mut edits = Edits::default();
    let mut events = Events::new(host, walker);
    let writes: Vec<_> = events.writes().collect();

    // An idle write must not count as overwriting the one that makes it idle, so those go first.
    for &(index, inst, access, span) in &writes {
        let has_rival = events.has_rival(index, &span) || walker.is_own(&span);
        if is_idle(host, walker, (inst, access), &span, has_rival) {
            events.erase(index);
            edits.removals.push(inst);
        }
    }

    let mut read_objects = None;
    let mut liveness = Liveness::new(&events);
    for &(index, inst, _, span) in writes.iter().rev() {
        let is_own = walker.is_own(&span);
        if !matches!(events[index].effect, Effect::Write(_))
            || events[index].control != Control::Continues
            || !is_own && !events.has_rival(index, &span)
        {
            continue;
        }
        let is_unread = walker.object(&span).is_some_and(|(object, _)| {
            walker.is_private(&span)
                && read_objects
                    .get_or_insert_with(|| objects_read(walker, &events))
                    .as_ref()
                    .is_some_and(|read| !read.contains(&object))
        });
        let can_trim = span.is_exact() && !matches!(host.action(inst), Action::Store(_));
        let live =
            (!is_unread).then(|| liveness.live_bytes(walker, &events, index, span, can_trim));
        match live.flatten() {
            None => {
                events[index].reads = false;
                edits.removals.push(inst);
            }
            Some(live) if live != span.bytes() => {
                let skip = live.start.abs_diff(span.bytes().start);
                edits.trims.push((inst, skip, live.end.abs_diff(live.start)));
            }
            Some(_) => {}
        }
    }
    edits
}

/// The starts of all objects that something reads, unless any may be read.
fn objects_read<E: Editor>(
    walker: &mut CachingWalker<E>,
    events: &Events,
) -> Option<HashSet<Value>> {
    let mut objects = HashSet::new();
    let mut add = |object| _ = objects.insert(object);
    let is_known = events.readers().all(|access| walker.objects_read(access, &mut add));
    is_known.then_some(objects)
}

/// Whether a write leaves its bytes as they were. `has_rival` tells that another may have set them.
fn is_idle<E: Editor>(
    host: &E,
    walker: &mut CachingWalker<E>,
    (inst, access): (Inst, Access),
    span: &Span,
    has_rival: bool,
) -> bool {
    let graph = walker.graph();
    let store = match host.action(inst) {
        Action::Store(store) => Some(store),
        Action::Fill(_) => None,
        Action::Copy { from, .. } => return walker.span(from).offset_of(span) == Some(0),
        _ => return false,
    };
    let loaded = store.and_then(|store| loaded_from(host, walker, &store, span));
    if !span.is_exact() || loaded.is_none() && !has_rival {
        return false;
    }
    let plain = span.untagged();
    let clobber = walker.clobber_at(&plain, graph.defining_access(access));
    let content = match loaded.filter(|&(load, _)| graph.dominates(clobber, load)) {
        Some((_, content)) => Some(content),
        None => written(host, walker, &plain, Point::Before(access), clobber).filter(|_| {
            // A store may change the type of memory, and later loads rely on that.
            let (Some(Action::Store(Transfer { location, .. })) | Some(Action::Fill(location))) =
                graph.kind(clobber).inst().map(|it| host.action(it))
            else {
                return true;
            };
            let earlier = walker.span_of(clobber, location).tag();
            earlier.is_none() || earlier == span.tag()
        }),
    };
    content.is_some_and(|content| {
        let is_same = store.is_some_and(|store| whole(content, &store) == Some(store.value));
        is_same && host.control(inst) == Control::Continues || host.rewrites(content, inst)
    })
}

/// The load that gave the value of `store`, if it read the same bytes under the same tag.
fn loaded_from<E: Editor>(
    host: &E,
    walker: &mut CachingWalker<E>,
    store: &Transfer,
    span: &Span,
) -> Option<(Access, Content)> {
    let Site::Inst(inst, _) = host.site(store.value) else { return None };
    let access = walker.graph().access(inst)?;
    let Action::Load(load) = host.action(inst) else { return None };
    let loaded = walker.span_of(access, load.location);
    let offset = loaded.offset_of(span).filter(|_| loaded.tag() == span.tag())?;
    Some((access, part(&load, offset)))
}
