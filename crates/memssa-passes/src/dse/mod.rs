//! Dead store elimination: removes writes that change nothing or that nothing reads, and trims
//! fills and copies that are partly dead.
//!
//! A byte is dead if every path overwrites it, or ends its object, before anything may read it. No
//! read then sees a dead byte, so all dead writes can go together. No-op stores go first, because
//! one must not count as overwriting the store that makes it a no-op:
//!
//! ```text
//! store 1, @p    ; dead only while the next one stays
//! store 1, @p    ; a no-op only while the last one stays
//! ```

mod counted;
mod events;
mod liveness;
mod remaining;
mod traps;

use alloc::vec::Vec;

use hashbrown::HashSet;
use memssa::{
    Access, Action, CachingWalker, Control, DecomposedLocation, Inst, Point, Site, Transfer, Value,
};

use self::events::Effect;
pub(crate) use self::events::Events;
pub(crate) use self::liveness::Liveness;
use crate::content::{part, whole, written};
use crate::editor::{Content, Converted, Editor};
use crate::function::Function;
use crate::rewriter::Rewriter;

/// Removing a store can leave a load unused, and so kill more stores. Real code needs three rounds.
const MAX_ROUNDS: usize = 6;

pub(crate) fn run<E: Editor>(rewriter: &mut Rewriter<E>) {
    for _ in 0..MAX_ROUNDS.min(rewriter.effort.rounds) {
        let (function, mut walker) = rewriter.analyse();
        let Edits { removals, trims } = plan(&function, &mut walker);
        trims.into_iter().for_each(|(inst, skip, length)| rewriter.trim(inst, skip, length));
        removals.into_iter().for_each(|inst| rewriter.mark_dead(inst));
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

fn plan<E: Editor>(function: &Function<E>, walker: &mut CachingWalker<E>) -> Edits {
    let mut edits = Edits::default();
    let mut events = Events::new(function, walker);
    traps::simplify(function, walker, &mut events, &mut edits.removals);
    // A write that may trap must stay, even if it changes no byte.
    let writes = events.writes().filter(|write| events[write.0].control == Control::Continues);
    let writes = Vec::from_iter(writes);

    for &(index, inst, access, location) in &writes {
        let has_overlapping_store =
            events.has_overlapping_store(index, &location) || walker.aliases().is_own(&location);
        if is_noop_store(function, walker, (inst, access), &location, has_overlapping_store) {
            events.erase(index);
            edits.removals.push(inst);
        }
    }

    let mut read_objects = None;
    let mut liveness = Liveness::new(&events);
    for &(index, inst, _, location) in writes.iter().rev() {
        let is_own = walker.aliases().is_own(&location);
        if !matches!(events[index].effect, Effect::Write(_))
            || !is_own && !events.has_overlapping_store(index, &location)
        {
            continue;
        }
        let is_unread = walker.aliases().object(&location).is_some_and(|(object, _)| {
            walker.aliases().is_private(&location)
                && read_objects
                    .get_or_insert_with(|| objects_read(walker, &events))
                    .as_ref()
                    .is_some_and(|read| !read.contains(&object))
        });
        let can_trim = location.is_exact() && !matches!(function.action(inst), Action::Store(_));
        let live =
            (!is_unread).then(|| liveness.live_bytes(walker, &events, index, location, can_trim));
        match live.flatten() {
            None => {
                events[index].reads = false;
                edits.removals.push(inst);
            }
            Some(live) if live != location.bytes() => {
                debug_assert!(
                    can_trim && !live.is_empty(),
                    "only a part of a fill or copy is live"
                );
                let skip = live.start.abs_diff(location.bytes().start);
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
    let is_known = events.readers().all(|inst| walker.aliases().objects_read(inst, &mut add));
    is_known.then_some(objects)
}

/// Whether a write leaves its bytes as they were. Without `has_overlapping_store`, only a store of
/// a loaded value can, which saves a query.
fn is_noop_store<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    (inst, access): (Inst, Access),
    location: &DecomposedLocation,
    has_overlapping_store: bool,
) -> bool {
    let graph = walker.graph();
    let (store, value) = match function.action(inst) {
        Action::Store(store) => (Some(store), store.value),
        Action::Fill { byte, .. } => (None, byte),
        Action::Copy { from, .. } => {
            return walker.aliases().decompose(from).offset_of(location) == Some(0);
        }
        _ => return false,
    };
    let loaded = store.and_then(|store| loaded_from(function, walker, &store, location));
    if !location.is_exact() || loaded.is_none() && !has_overlapping_store {
        return false;
    }
    let plain = location.without_tag();
    let clobber = walker.clobber_at(&plain, graph.defining_access(access));
    let content = match loaded.filter(|&(load, _)| graph.dominates(clobber, load)) {
        Some((_, content)) => Some(content),
        None => written(function, walker, &plain, Point::Before(access), clobber).filter(|_| {
            // A store may change the type of memory, and later loads rely on that.
            let Some(earlier) = graph.kind(clobber).inst() else { return true };
            let (Action::Store(Transfer { location: to, .. }) | Action::Fill { to, .. }) =
                function.action(earlier)
            else {
                return true;
            };
            let earlier = walker.aliases().location_of(earlier, to).tag();
            earlier.is_none() || earlier == location.tag()
        }),
    };
    content.is_some_and(|content| {
        store.is_some_and(|store| whole(content, &store) == Some(value))
            || function.conversion(content, inst) == Some(Converted::Existing(value))
    })
}

/// The load that gave the value of `store`, if it read the same bytes under the same tag.
fn loaded_from<E: Editor>(
    function: &Function<E>,
    walker: &mut CachingWalker<E>,
    store: &Transfer,
    location: &DecomposedLocation,
) -> Option<(Access, Content)> {
    let Site::Inst(inst, _) = function.site(store.value) else { return None };
    let access = walker.graph().access(inst)?;
    let Action::Load(load) = function.action(inst) else { return None };
    let loaded = walker.aliases().location_of(inst, load.location);
    let offset = loaded.offset_of(location).filter(|_| loaded.tag() == location.tag())?;
    Some((access, part(&load, offset)))
}
