//! Finding what a load will read.
//!
//! The value of some bytes at a point is that of any access to them that dominates the point and
//! that their clobber dominates. Failing that, the search climbs to the lowest join at which the
//! paths may differ, and asks again at the end of each predecessor.
//!
//! ```text
//! left:  store 1, @a      right: %y = load @b
//! join:  %p = phi [@a, left], [@b, right]
//!        %x = load %p     ; phi [1, left], [%y, right]
//! ```

use alloc::vec::Vec;

use memssa::flow::BlockOrder;
use memssa::{
    Access, Action, Block, CachingWalker, DecomposedLocation, Inst, Kind, Point, SymbolicAddress,
    Transfer, Value,
};

use super::anticipated::Anticipated;
use super::available::{AvailableValues, Filed, Source};
use crate::content::{copied_from, current, part, whole, written};
use crate::editor::{Content, Converted, Editor};
use crate::function::Function;
use crate::phis::{Input, PhiPlacement};

/// The most copies that one value is followed back through.
const MAX_COPIES: usize = 8;

/// The first phi gives the value of the load itself.
const ROOT: Input<Content> = Input::Phi(0);

#[derive(Clone, Copy)]
pub(super) struct Load {
    pub inst: Inst,
    pub access: Access,
    pub transfer: Transfer,
    pub location: DecomposedLocation,
    pub filed: Filed,
}

/// How the value of one load can be had.
#[derive(Default)]
pub(super) struct Plan {
    pub phis: PhiPlacement<Content>,
    /// The results of other loads that it takes.
    pub reused: Vec<Value>,
    /// The last access that it has taken a value from.
    pub source: Option<Access>,
    /// Those that the host must split before a part of them is taken.
    pub to_split: Vec<Value>,
    /// The search has failed at the end of a block that the round may not have passed yet.
    pub failed_on_back_edge: bool,
    /// The last answer of [`Search::def_position`].
    def_position: Option<(SymbolicAddress, Option<u32>)>,
    /// The clobber of the load, if the search asked for it.
    pub clobber: Option<Access>,
    /// The loads that it needs higher up.
    pub anticipated: Vec<Anticipated>,
    /// The first phi stands for its bytes not at the start of its block, but past a store.
    pub is_past_store: bool,
    /// The bytes that each phi stands for.
    pub locations: Vec<DecomposedLocation>,
}

pub(super) struct Search<'a, E> {
    pub function: Function<'a, E>,
    pub walker: CachingWalker<'a, E>,
    pub order: &'a BlockOrder,
    pub available: &'a AvailableValues,
    pub plan: &'a mut Plan,
    pub load: &'a mut Load,
}

impl<E: Editor> Search<'_, E> {
    /// Where the value comes from, if it is known on every path.
    pub fn run(mut self) -> Option<Input<Content>> {
        if !self.plan.locations.is_empty() {
            self.plan.phis.clear();
            self.plan.locations.clear();
        }
        self.plan.reused.clear();
        self.plan.to_split.clear();
        self.plan.anticipated.clear();
        (self.plan.is_past_store, self.plan.clobber, self.plan.def_position) = (false, None, None);
        (self.plan.failed_on_back_edge, self.plan.source) = (false, None);
        let (graph, Load { access, location, .. }) = (self.walker.graph(), *self.load);
        let (state, place) =
            (graph.defining_access(access), (Point::Before(access), graph.block(access)));
        if let Some(found) = self.just_accessed(place, state) {
            return Some(found);
        }
        self.load.location = self.walker.aliases().with_metadata_of(self.load.inst, location);
        let clobber = self.walker.clobber_from(access, state);
        let location = self.load.location;
        self.plan.clobber = Some(clobber);
        let root = self.find(location, place, clobber).or_else(|| self.through_store(clobber))?;
        while let Some((phi, block)) = self.plan.phis.next_open() {
            let location = self.plan.locations[phi];
            let is_fixed = self
                .def_position(&location)
                .is_none_or(|def_position| def_position < self.order.position(block));
            self.connect(phi, block, |search, from| {
                let location = if is_fixed {
                    location
                } else {
                    search.walker.aliases().phi_translate(&location, from, block)?
                };
                search.find_at_end(location, from)
            })?;
        }
        Some(root)
    }

    /// The value of the last access to the same bytes in the same format, if nothing has been written since. That needs no walk.
    #[inline]
    fn just_accessed(&mut self, place: (Point, Block), state: Access) -> Option<Input<Content>> {
        let (graph, group) = (self.walker.graph(), self.load.filed.group);
        let &Source { access, value, .. } = self.available.of(group).last()?;
        let is_above = match place.0 {
            Point::Before(load) => access != load && graph.dominates(access, load),
            _ => graph.dominates_end(access, place.1),
        };
        (is_above && graph.dominates(state, access)).then_some(())?;
        let value = self.function.current(value);
        self.plan.source = Some(access);
        self.plan.reused.extend(matches!(graph.kind(access), Kind::Use(_)).then_some(value));
        Some(self.whole(value))
    }

    /// The position of the lowest block that defines a part of the address.
    #[inline]
    fn def_position(&mut self, location: &DecomposedLocation) -> Option<u32> {
        if self.plan.def_position.is_none_or(|known| known.0 != location.address()) {
            let def_position = self
                .walker
                .aliases()
                .def_block(location)
                .map(|def_position| self.order.position(def_position));
            self.plan.def_position = Some((location.address(), def_position));
        }
        self.plan.def_position?.1
    }

    #[inline]
    fn is_own(&self, location: &DecomposedLocation) -> bool {
        location.address() == self.load.location.address()
            && location.bytes() == self.load.location.bytes()
    }

    /// Gives the open phi the input that `input_from` finds for each predecessor.
    fn connect(
        &mut self,
        phi: usize,
        block: Block,
        mut input_from: impl FnMut(&mut Self, Block) -> Option<Input<Content>>,
    ) -> Option<()> {
        let flow = self.walker.graph().flow();
        let here = self.order.position(self.walker.graph().block(self.load.access));
        let predecessors = flow.graph().predecessors(block);
        (self.plan.phis.edge_count() + predecessors.len() <= self.function.effort.edges)
            .then_some(())?;
        for &from in predecessors {
            let can_run = flow.dominators().is_reachable(from);
            let input = if can_run { input_from(self, from) } else { Some(Input::Phi(phi)) };
            self.plan.failed_on_back_edge = input.is_none() && self.order.position(from) >= here;
            self.plan.phis.connect(from, input?);
        }
        Some(())
    }

    fn find_at_end(
        &mut self,
        location: DecomposedLocation,
        block: Block,
    ) -> Option<Input<Content>> {
        let (graph, end) = (self.walker.graph(), Point::End(block));
        let state = graph.reaching_def(end);
        if self.is_own(&location)
            && let Some(found) = self.just_accessed((end, block), state)
        {
            return Some(found);
        }
        let (clobber, load) = (self.walker.clobber_at(&location, state), &*self.load);
        let is_last_iteration = load.location.offset_of(&location) == Some(0)
            && graph.dominates_end(load.access, block)
            && graph.dominates(clobber, load.access);
        if is_last_iteration { Some(ROOT) } else { self.find(location, (end, block), clobber) }
    }

    /// The value of `location` at a point in a block, where `clobber` is its clobber.
    fn find(
        &mut self,
        mut location: DecomposedLocation,
        mut place: (Point, Block),
        mut clobber: Access,
    ) -> Option<Input<Content>> {
        let graph = self.walker.graph();
        for _ in 0..MAX_COPIES {
            let filed = self.is_own(&location).then_some(self.load.filed);
            if let Some(found) = self.accessed(&location, filed, place, clobber) {
                return Some(found);
            }
            // The stores that the round has passed are among the sources.
            let (has_bulk, is_passed) =
                (self.available.has_bulk(&location), self.has_passed(clobber));
            if (has_bulk || !is_passed || self.walker.aliases().fixed_object(&location).is_some())
                && let Some(content) =
                    written(&self.function, &mut self.walker, &location, place.0, clobber)
                && let Some(found) = self.leaf(content)
            {
                self.plan.source = Some(clobber);
                return Some(found);
            }
            if filed.is_some()
                && let Some(earlier) = self.anticipated(&location, place, clobber)
            {
                self.plan.anticipated.push(earlier);
                return Some(self.whole(earlier.value));
            }
            if let Some(found) = self.find_phi(&location, filed, place.1, clobber) {
                return Some(found);
            }
            let copy = graph.kind(clobber).inst().filter(|_| has_bulk || !is_passed)?;
            location = copied_from(&self.function, &mut self.walker, &location, copy)?.0;
            place = (Point::Before(clobber), graph.block(clobber));
            clobber = self.walker.clobber_at(&location, graph.defining_access(clobber));
        }
        None
    }

    /// Whether the round has passed `access`, and still knows of all that it has passed.
    #[inline]
    fn has_passed(&self, access: Access) -> bool {
        let (graph, load) = (self.walker.graph(), self.load.access);
        let position = |access| self.order.position(graph.block(access));
        self.available.is_complete
            && (position(access) < position(load) || graph.dominates(access, load))
    }

    /// A value in the load's own format, which nothing has replaced, as an input.
    #[inline]
    fn whole(&self, value: Value) -> Input<Content> {
        let Transfer { value: own, format, .. } = self.load.transfer;
        if value == own {
            ROOT
        } else {
            Input::Leaf(Content::Part { value, format, offset: 0, is_loaded: false })
        }
    }

    /// `content` as an input, if the host can make the load's value from it.
    fn leaf(&self, content: Content) -> Option<Input<Content>> {
        let content = current(&self.function, content);
        match whole(content, &self.load.transfer) {
            Some(value) => Some(self.whole(value)),
            None => self.function.conversion(content, self.load.inst).map(|_| Input::Leaf(content)),
        }
    }

    /// The value that the lowest access at or below `clobber` moved.
    fn accessed(
        &mut self,
        location: &DecomposedLocation,
        filed: Option<Filed>,
        place: (Point, Block),
        clobber: Access,
    ) -> Option<Input<Content>> {
        let graph = self.walker.graph();
        let mut best: Option<(Access, _)> = None;
        for group in self.available.covering(location, filed) {
            if let Some(Source { access, value, .. }) =
                self.available.nearest(group, graph, self.order, place)
                && graph.dominates(best.map_or(clobber, |best| best.0), access)
                && let is_loaded = matches!(graph.kind(access), Kind::Use(_))
                && let Some(found) =
                    self.leaf(self.available.content(group, value, is_loaded, location))
            {
                best = Some((access, found));
            }
        }
        let (access, found) = best?;
        self.plan.source = Some(access);
        if let (Kind::Use(_), Input::Leaf(content @ Content::Part { value, is_loaded, .. })) =
            (graph.kind(access), found)
        {
            self.plan.reused.push(value);
            let conversion = || self.function.conversion(content, self.load.inst);
            if is_loaded && conversion() == Some(Converted::AfterSplit) {
                self.plan.to_split.push(value);
            }
        }
        Some(found)
    }

    /// A phi at the lowest join above `block` at which the paths may differ in what they know of `location`.
    fn find_phi(
        &mut self,
        location: &DecomposedLocation,
        filed: Option<Filed>,
        block: Block,
        clobber: Access,
    ) -> Option<Input<Content>> {
        let (graph, order, available) = (self.walker.graph(), self.order, self.available);
        let (flow, top) = (graph.flow(), graph.block(clobber));
        let is_def = graph.kind(clobber) != Kind::Phi;
        let groups = available.covering(location, filed);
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
            groups.clone().filter_map(|it| self.available.of(it).last()).map(|it| it.position);
        if latest.max().is_none_or(is_missing)
            && !self.available.has_bulk(location)
            && !self.walker.aliases().depends_on_phi(location)
        {
            return None;
        }
        let accessed = groups.filter_map(|it| available.last_before(it, order.position(block)));
        let def_position = self.def_position(location);
        let floor = accessed.chain(def_position).fold(order.position(top), u32::max);
        let phi = flow.dominators().climb(block, |above| order.position(above) >= floor);
        if is_def && phi == top {
            return None;
        }
        let is_cycle = flow.cycles().entered_at(phi).is_some();
        let location = if is_cycle { location.without_scopes() } else { *location };
        if let Some(known) = self.available.phi(self.load.filed.group, phi, &location) {
            return Some(self.whole(self.function.current(known)));
        }
        let phi = self.plan.phis.phi_at(phi);
        if phi == self.plan.locations.len() {
            self.plan.locations.push(location);
        }
        (self.plan.locations[phi] == location).then_some(Input::Phi(phi))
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
        // This is rare, and asks about each store in the way, so it is skipped at the lowest effort.
        (self.function.effort.rounds > 1).then_some(())?;
        let Action::Store(store) = self.function.action(graph.kind(clobber).inst()?) else {
            return None;
        };
        let (stored, loaded) =
            (self.walker.aliases().decompose(store.location), self.load.location.without_scopes());
        let block = self
            .walker
            .aliases()
            .def_block(&stored)
            .filter(|_| self.walker.aliases().depends_on_phi(&stored))?;
        let dominators = graph.flow().dominators();
        let is_above = |other: Block| dominators.strictly_dominates(other, block);
        self.function.site(store.value).block().is_none_or(is_above).then_some(())?;
        let earlier = self.walker.clobber_at(&loaded, graph.defining_access(clobber));
        let is_clear = graph.phi(block) == Some(earlier) || is_above(graph.block(earlier));
        (is_clear && self.plan.locations.is_empty()).then_some(())?;

        self.plan.locations.push(loaded);
        self.plan.is_past_store = true;
        self.plan.phis.plan(block);
        let (phi, _) = self.plan.phis.next_open()?;
        self.connect(phi, block, |search, from| {
            let stored = search.walker.aliases().phi_translate(&stored, from, block)?;
            let loaded = search.walker.aliases().phi_translate(&loaded, from, block)?;
            match stored.offset_of(&loaded) {
                Some(offset) => search.leaf(part(&store, offset)),
                None if search.walker.aliases().may_overlap(&stored, &loaded) => None,
                None => search.find_at_end(loaded, from),
            }
        })?;
        Some(ROOT)
    }
}
