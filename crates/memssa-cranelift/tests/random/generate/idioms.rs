//! Shapes of several instructions, which independent choices would seldom bring about.

use std::fmt::Write;

use super::{Base, Generator, Place};
use crate::world::FIELDS;

impl Generator {
    /// A block number that no other block has.
    fn label(&mut self) -> String {
        self.values += 1;
        format!("block{}", self.values + 10)
    }

    /// A loop with few accesses, all to places from before it.
    pub(super) fn tight_loop(&mut self) {
        let mut places = [self.place(), self.place()];
        if self.rng.bool() {
            let index = define!(self, "ireduce.i32 {}", self.small(12));
            places[0].base = Base::Heap { index, bump: 0, may_trap: false };
        }
        let [header, exit] = [(); 2].map(|()| self.label());
        let [count, sum] = [(); 2].map(|()| self.fresh());
        let entry = format!("{header}({}, {})", self.small(3), self.sum);
        self.jump(&entry);
        writeln!(self.text, "{header}({count}: i64, {sum}: i64):").unwrap();
        self.sum = sum;
        self.observe("i64", count.clone());
        for _ in 0..self.rng.u8(1..4) {
            let (place, is_store) = (usize::from(self.is_wild()), self.rng.bool());
            self.access(&places[place], is_store);
        }
        let left = define!(self, "isub {count}, {}", self.constant("i64", 1));
        emit!(self, "brif {count}, {header}({left}, {}), {exit}", self.sum);
        writeln!(self.text, "{exit}:").unwrap();
    }

    /// Two branches access one address, which lies in another region for each. Stores to the same
    /// bytes stand on both sides.
    pub(super) fn either_region(&mut self) {
        let (pointer, choice) = (self.pointer(), self.small(1));
        let fields = define!(self, "iadd v0, {}", self.constant("i64", FIELDS));
        let address = define!(self, "select {choice}, {fields}, {pointer}");
        let [first, second, join] = [(); 3].map(|()| self.label());
        let (value, loaded, is_store) = (self.data("i64"), self.fresh(), self.rng.u8(..4) == 0);
        emit!(self, "store notrap {} v3, {pointer}", self.region(0));
        emit!(self, "brif {choice}, {second}, {first}");
        for (number, arm) in (0..).zip([first, second]) {
            writeln!(self.text, "{arm}:").unwrap();
            let region = self.region(number);
            if is_store {
                emit!(self, "store notrap {region} {value}, {address}");
            }
            emit!(self, "jump {join}({})", define!(self, "load.i64 notrap {region} {address}"));
        }
        writeln!(self.text, "{join}({loaded}: i64):").unwrap();
        emit!(self, "store notrap {} {value}, {pointer}", self.region(0));
        self.observe("i64", loaded);
    }

    /// Stores that may trap and overwrite one another, wholly or in part, with little between them.
    pub(super) fn overwritten_stores(&mut self) {
        // One time in four, some of the places lie past the end.
        let index = define!(self, "ireduce.i32 {}", self.small(48));
        let base = Base::Heap { index, bump: 4, may_trap: true };
        let places = [(0, ("i32", 4)), (0, ("i64", 8)), (4, ("i32", 4)), (8, ("i32", 4))];
        let start = self.rng.choice([16, 24]).unwrap();
        let places =
            places.map(|(offset, ty)| Place { base: base.clone(), offset: start + offset, ty });
        self.scope.places.extend(places.clone());
        for _ in 0..self.rng.u8(2..8) {
            let (choice, is_store) = (self.rng.usize(..6) % places.len(), self.rng.u8(..5) > 0);
            self.access(&places[choice], is_store);
            if self.rng.u8(..8) == 0 {
                self.hazard();
            }
        }
    }

    /// A store between two other accesses to its bytes, at an address that is computed otherwise.
    pub(super) fn disguised_store(&mut self) {
        let pointer = self.slot_or_pointer();
        let (disguised, ty) = (self.disguise(&pointer), ("i64", 8));
        for (pointer, is_store) in [(&pointer, true), (&disguised, true), (&pointer, false)] {
            self.access(&Place { base: Base::Pointer(pointer.clone()), offset: 8, ty }, is_store);
        }
    }

    /// `pointer` again, as the sum of another address or a constant and what looks like an index.
    pub(super) fn disguise(&mut self, pointer: &str) -> String {
        let start = match self.rng.u8(..4) {
            0 => self.constant("i64", 8),
            1 => define!(self, "load.i64 notrap aligned readonly can_move v0"),
            _ => self.slot_or_pointer(),
        };
        // All pointers are multiples of 8.
        let (distance, three) = (define!(self, "isub {pointer}, {start}"), self.constant("i64", 3));
        let words = define!(self, "sshr {distance}, {three}");
        let index = match self.rng.bool() {
            true => define!(self, "ishl {words}, {three}"),
            false => define!(self, "imul {words}, {}", self.constant("i64", 8)),
        };
        match self.rng.bool() {
            true => define!(self, "iadd {start}, {index}"),
            false => define!(self, "iadd {index}, {start}"),
        }
    }

    fn slot_or_pointer(&mut self) -> String {
        match self.is_sandboxed || self.rng.u8(..3) == 0 {
            true => self.pointer(),
            false => define!(self, "stack_addr.i64 ss{}", self.rng.u8(..2)),
        }
    }
}
