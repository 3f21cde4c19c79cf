//! Finding what a load will read.
//!
//! The value of some bytes at a point is that of any access to them that dominates the point and
//! that their clobber dominates. Failing that, the search climbs to the lowest merge at which the
//! paths may differ, and asks again at the end of each predecessor.
//!
//! ```text
//! left:  store 1, @a      right: %y = load @b
//! join:  %p = phi [@a, left], [@b, right]
//!        %x = load %p     ; phi [1, left], [%y, right]
//! ```

use alloc::vec::Vec;

use memssa::{Access, Block, CachingWalker, Inst, Kind, Line, Point, Span, Value};

use super::sources::{Filed, Source, Sources};
use super::twins::Twin;
use crate::content::{part, whole, written};
use crate::editor::{Action, Content, Editor, Transfer};
use crate::order::Order;
use crate::rewriter::Replacements;
use crate::web::{Input, Web};

/// The most copies that one value is followed back through.
const MAX_COPIES: usize = 8;

/// The first merge gives the value of the load itself.
const ROOT: Input<Content> = Input::Merge(0);

#[derive(Clone, Copy)]
pub(super) struct Load {
    pub inst: Inst,
    pub access: Access,
    pub transfer: Transfer,
    pub span: Span,
    pub filed: Filed,
}

/// How the value of one load can be had.
#[derive(Default)]
pub(super) struct Plan {
    pub web: Web<Content>,
    /// The results of other loads that it takes.
    pub reused: Vec<Value>,
    /// Those of which it takes only a part, or another format, each with the offset.
    pub parts: Vec<(Value, u64)>,
    /// The search has failed at the end of a block that the round may not have passed yet.
    pub failed_on_back_edge: bool,
    /// The last answer of [`Search::home`].
    home: Option<(Line, Option<u32>)>,
    /// The clobber of the load, if the search asked for it.
    pub clobber: Option<Access>,
    /// The loads that it needs higher up.
    pub twins: Vec<Twin>,
    /// The first merge stands for its bytes not at the start of its block, but past a store.
    pub is_past_store: bool,
    /// The bytes that each merge stands for.
    pub spans: Vec<Span>,
}

pub(super) struct Search<'a, E> {
    pub host: &'a E,
    pub walker: CachingWalker<'a, E>,
    pub replacements: &'a Replacements,
    pub order: &'a Order,
    pub sources: &'a Sources,
    pub plan: &'a mut Plan,
    pub load: &'a mut Load,
}

impl<E: Editor> Search<'_, E> {
    /// Where the value comes from, if it is known on every path.
    pub fn run(mut self) -> Option<Input<Content>> {
        if !self.plan.spans.is_empty() {
            self.plan.web.clear();
            self.plan.spans.clear();
        }
        self.plan.reused.clear();
        self.plan.parts.clear();
        self.plan.twins.clear();
        (self.plan.is_past_store, self.plan.clobber, self.plan.home) = (false, None, None);
        self.plan.failed_on_back_edge = false;
        let (graph, Load { access, span, .. }) = (self.walker.graph(), *self.load);
        let (state, place) =
            (graph.defining_access(access), (Point::Before(access), graph.block(access)));
        if let Some(found) = self.just_accessed(place, state) {
            return Some(found);
        }
        let clobber = if self.host.has_labels(self.load.inst) {
            self.load.span = self.walker.labelled(access, span);
            self.walker.clobber_from(access, state)
        } else {
            self.walker.clobber_at(&span, state)
        };
        let span = self.load.span;
        self.plan.clobber = Some(clobber);
        let root = self.find(span, place, clobber).or_else(|| self.through_store(clobber))?;
        while let Some((merge, block)) = self.plan.web.next_open() {
            let span = self.plan.spans[merge];
            let is_fixed = self.home(&span).is_none_or(|home| home < self.order.position(block));
            self.connect(merge, block, |search, from| {
                let span =
                    if is_fixed { span } else { search.walker.on_edge(&span, from, block)? };
                search.find_at_end(span, from)
            })?;
        }
        Some(root)
    }

    /// The value of the last like access, if nothing has been written since. That needs no walk.
    #[inline]
    fn just_accessed(&mut self, place: (Point, Block), state: Access) -> Option<Input<Content>> {
        let (graph, pile) = (self.walker.graph(), self.load.filed.pile);
        let &Source { access, value, .. } = self.sources.of(pile).last()?;
        let is_above = match place.0 {
            Point::Before(load) => access != load && graph.dominates(access, load),
            _ => graph.dominates_end(access, place.1),
        };
        (is_above && graph.dominates(state, access)).then_some(())?;
        let value = self.replacements.current(value);
        self.plan.reused.extend(matches!(graph.kind(access), Kind::Use(_)).then_some(value));
        Some(self.whole(value))
    }

    /// The position of the lowest block that defines a part of the address.
    #[inline]
    fn home(&mut self, span: &Span) -> Option<u32> {
        if self.plan.home.is_none_or(|known| known.0 != span.line()) {
            let home = self.walker.home(span).map(|home| self.order.position(home));
            self.plan.home = Some((span.line(), home));
        }
        self.plan.home?.1
    }

    #[inline]
    fn is_own(&self, span: &Span) -> bool {
        span.line() == self.load.span.line() && span.bytes() == self.load.span.bytes()
    }

    /// Gives the open merge the input that `on_edge` finds for each predecessor.
    fn connect(
        &mut self,
        merge: usize,
        block: Block,
        mut on_edge: impl FnMut(&mut Self, Block) -> Option<Input<Content>>,
    ) -> Option<()> {
        let flow = self.walker.graph().flow();
        let here = self.order.position(self.walker.graph().block(self.load.access));
        let predecessors = flow.graph().predecessors(block);
        (self.plan.web.edge_count() + predecessors.len() <= self.host.effort().edges)
            .then_some(())?;
        for &from in predecessors {
            let can_run = flow.dominators().is_reachable(from);
            let input = if can_run { on_edge(self, from) } else { Some(Input::Merge(merge)) };
            self.plan.failed_on_back_edge = input.is_none() && self.order.position(from) >= here;
            self.plan.web.connect(from, input?);
        }
        Some(())
    }

    fn find_at_end(&mut self, span: Span, block: Block) -> Option<Input<Content>> {
        let (graph, end) = (self.walker.graph(), Point::End(block));
        let state = graph.reaching_def(end);
        if self.is_own(&span)
            && let Some(found) = self.just_accessed((end, block), state)
        {
            return Some(found);
        }
        let (clobber, load) = (self.walker.clobber_at(&span, state), &*self.load);
        let is_last_trip = load.span.offset_of(&span) == Some(0)
            && graph.dominates_end(load.access, block)
            && graph.dominates(clobber, load.access);
        if is_last_trip { Some(ROOT) } else { self.find(span, (end, block), clobber) }
    }

    /// The value of `span` at a point in a block, where `clobber` is its clobber.
    fn find(
        &mut self,
        mut span: Span,
        mut place: (Point, Block),
        mut clobber: Access,
    ) -> Option<Input<Content>> {
        let graph = self.walker.graph();
        for _ in 0..MAX_COPIES {
            let filed = self.is_own(&span).then_some(self.load.filed);
            if let Some(found) = self.accessed(&span, filed, place, clobber) {
                return Some(found);
            }
            // The stores that the round has passed are among the sources.
            let (has_bulk, is_passed) = (self.sources.has_bulk(&span), self.has_passed(clobber));
            if (has_bulk || !is_passed || self.walker.fixed_object(&span).is_some())
                && let Some(content) = written(self.host, &mut self.walker, &span, place.0, clobber)
                && let Some(found) = self.leaf(content)
            {
                return Some(found);
            }
            if filed.is_some()
                && let Some(twin) = self.twin(&span, place, clobber)
            {
                self.plan.twins.push(twin);
                return Some(self.whole(twin.value));
            }
            if let Some(found) = self.merged(&span, filed, place.1, clobber) {
                return Some(found);
            }
            span = (has_bulk || !is_passed).then(|| self.copied_from(&span, clobber))??;
            place = (Point::Before(clobber), graph.block(clobber));
            clobber = self.walker.clobber_at(&span, graph.defining_access(clobber));
        }
        None
    }

    /// Whether the round has passed `access`, and still knows of all that it has passed.
    #[inline]
    fn has_passed(&self, access: Access) -> bool {
        let (graph, load) = (self.walker.graph(), self.load.access);
        let position = |access| self.order.position(graph.block(access));
        self.sources.is_complete
            && (position(access) < position(load) || graph.dominates(access, load))
    }

    /// A value in the load's own format, which nothing has replaced, as an input.
    #[inline]
    fn whole(&self, value: Value) -> Input<Content> {
        let Transfer { value: own, format, .. } = self.load.transfer;
        if value == own { ROOT } else { Input::Leaf(Content::Part { value, format, offset: 0 }) }
    }

    /// `content` as an input, if the host can make the load's value from it.
    fn leaf(&self, mut content: Content) -> Option<Input<Content>> {
        if let Content::Part { value, .. } = &mut content {
            *value = self.replacements.current(*value);
        }
        match whole(content, &self.load.transfer) {
            Some(value) if value == self.load.transfer.value => Some(ROOT),
            Some(_) => Some(Input::Leaf(content)),
            None => self.host.can_convert(content, self.load.inst).then_some(Input::Leaf(content)),
        }
    }

    /// The value that the lowest access at or below `clobber` moved.
    fn accessed(
        &mut self,
        span: &Span,
        filed: Option<Filed>,
        place: (Point, Block),
        clobber: Access,
    ) -> Option<Input<Content>> {
        let graph = self.walker.graph();
        let mut best: Option<(Access, _)> = None;
        for pile in self.sources.covering(span, filed) {
            if let Some(Source { access, value, .. }) =
                self.sources.nearest(pile, graph, self.order, place)
                && graph.dominates(best.map_or(clobber, |best| best.0), access)
                && let Some(found) = self.leaf(self.sources.content(pile, value, span))
                && (self.loaded_part(access, found))
                    .is_none_or(|(value, at)| self.host.can_take_part(value, at, self.load.inst))
            {
                best = Some((access, found));
            }
        }
        let (access, found) = best?;
        if let (Kind::Use(_), Input::Leaf(Content::Part { value, .. })) =
            (graph.kind(access), found)
        {
            self.plan.reused.push(value);
            self.plan.parts.extend(self.loaded_part(access, found));
        }
        Some(found)
    }

    /// The value and the offset, if `found` needs a conversion of what the load `access` gave.
    fn loaded_part(&self, access: Access, found: Input<Content>) -> Option<(Value, u64)> {
        let Input::Leaf(content @ Content::Part { value, offset, .. }) = found else { return None };
        let is_loaded = matches!(self.walker.graph().kind(access), Kind::Use(_));
        (is_loaded && whole(content, &self.load.transfer).is_none()).then_some((value, offset))
    }

    /// The lowest merge above `block` at which the paths may differ in what they know of `span`.
    fn merged(
        &mut self,
        span: &Span,
        filed: Option<Filed>,
        block: Block,
        clobber: Access,
    ) -> Option<Input<Content>> {
        let (graph, order, sources) = (self.walker.graph(), self.order, self.sources);
        let (flow, top) = (graph.flow(), graph.block(clobber));
        let is_def = graph.kind(clobber) != Kind::Phi;
        let piles = sources.covering(span, filed);
        if is_def && top == block {
            return None;
        }
        // Past the write in the way, some access must show the bytes again.
        let above = flow.dominators().parent(top).map_or(0, |above| order.position(above) + 1);
        let is_missing = |latest| {
            latest < above
                && self.has_passed(clobber)
                && order.position(block) <= order.position(graph.block(self.load.access))
                && flow.cycles().entered_at(top).is_none()
        };
        let latest =
            piles.clone().filter_map(|it| self.sources.of(it).last()).map(|it| it.position);
        if latest.max().is_none_or(is_missing)
            && !self.sources.has_bulk(span)
            && !self.walker.rests_on_merge(span)
        {
            return None;
        }
        let accessed = piles.filter_map(|it| sources.last_before(it, order.position(block)));
        let home = self.home(span);
        let floor = accessed.chain(home).fold(order.position(top), u32::max);
        let merge = flow.dominators().climb(block, |above| order.position(above) >= floor);
        if is_def && merge == top {
            return None;
        }
        let is_cycle = flow.cycles().entered_at(merge).is_some();
        let span = if is_cycle { span.unmarked() } else { *span };
        if let Some(known) = self.sources.merge(self.load.filed.pile, merge, &span) {
            return Some(self.whole(self.replacements.current(known)));
        }
        let merge = self.plan.web.merge_at(merge);
        if merge == self.plan.spans.len() {
            self.plan.spans.push(span);
        }
        (self.plan.spans[merge] == span).then_some(Input::Merge(merge))
    }

    /// The bytes that `clobber` copied to `span`, if it is a copy that covers it.
    fn copied_from(&mut self, span: &Span, clobber: Access) -> Option<Span> {
        let inst = self.walker.graph().kind(clobber).inst()?;
        let Action::Copy { to, from } = self.host.action(inst) else { return None };
        let (to, from) = (self.walker.span(to), self.walker.span(from));
        let start = from.bytes().start + i64::try_from(to.offset_of(span)?).ok()?;
        let length = span.bytes().end - span.bytes().start;
        from.is_exact().then(|| from.narrowed(start..start + length))
    }

    /// Looks past a store through a phi, which on each edge either hits the load or misses it.
    ///
    /// ```text
    /// join:  %p = phi [@a, left], [@b, right]
    ///        store 8, %p
    ///        %x = load @a     ; phi [8, left], [what @a held, right]
    /// ```
    fn through_store(&mut self, clobber: Access) -> Option<Input<Content>> {
        let graph = self.walker.graph();
        // This is rare, and asks about each store in the way, so a compiler in a hurry goes without.
        (self.host.effort().rounds > 1).then_some(())?;
        let Action::Store(store) = self.host.action(graph.kind(clobber).inst()?) else {
            return None;
        };
        let (stored, loaded) = (self.walker.span(store.location), self.load.span.unmarked());
        let block = self.walker.home(&stored).filter(|_| self.walker.rests_on_merge(&stored))?;
        let dominators = graph.flow().dominators();
        let is_above = |other: Block| dominators.strictly_dominates(other, block);
        self.host.site(store.value).block().is_none_or(is_above).then_some(())?;
        let earlier = self.walker.clobber_at(&loaded, graph.defining_access(clobber));
        let is_clear = graph.phi(block) == Some(earlier) || is_above(graph.block(earlier));
        (is_clear && self.plan.spans.is_empty()).then_some(())?;

        self.plan.spans.push(loaded);
        self.plan.is_past_store = true;
        self.plan.web.plan(block);
        let (merge, _) = self.plan.web.next_open()?;
        self.connect(merge, block, |search, from| {
            let stored = search.walker.on_edge(&stored, from, block)?;
            let loaded = search.walker.on_edge(&loaded, from, block)?;
            match stored.offset_of(&loaded) {
                Some(offset) => search.leaf(part(&store, offset)),
                None if search.walker.spans_meet(&stored, &loaded) => None,
                None => search.find_at_end(loaded, from),
            }
        })?;
        Some(ROOT)
    }
}
