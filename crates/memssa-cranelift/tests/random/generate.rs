//! Random functions, as text, whose behaviour is defined.
//!
//! Each takes the [`World`](crate::world::World), two pointers into its heap, a number and a function
//! to call. No result depends on an address, because those of stack slots differ between two builds.

use std::fmt::Write;

use fastrand::Rng;

use crate::world::{CELL, FIELDS};

/// Every pointer has this many bytes after it that never trap, even once moved by [`MAX_INDEX`].
const REACH: u32 = 32;
const MAX_INDEX: u32 = 8;

const SIGNATURE: &str = "function %random(i64, i64, i64, i64, i64) -> i64 system_v {";
const SLOTS: &str = "
    ss0 = explicit_slot 40, align = 16
    ss1 = explicit_slot 40, align = 16
    ss2 = explicit_slot 8";
const PREAMBLE: &str = "
    region0 = 0 \"heap and slots\"
    region1 = 1 \"fields\"
    region2 = 2 \"cells\"
    sig0 = (i64, i64) -> i64 system_v
block0(v0: i64, v1: i64, v2: i64, v3: i64, v4: i64):
";

const TYPES: [(&str, u32); 12] = [
    ("i64", 8),
    ("i64", 8),
    ("i32", 4),
    ("i32", 4),
    ("i32", 4),
    ("i16", 2),
    ("i8", 1),
    ("f32", 4),
    ("f64", 8),
    ("i128", 16),
    ("i32x4", 16),
    ("i16x8", 16),
];

/// A way to compute an address. It is followed afresh for each access.
#[derive(Clone)]
enum Base {
    Pointer(String),
    Slot(u32),
    Indexed(String, String),
    Field,
    /// As WebAssembly does, from a 32-bit number and a constant.
    Heap {
        index: String,
        bump: u32,
        may_trap: bool,
    },
    /// The same, from a number that is first loaded from a field.
    Reloaded,
}

#[derive(Clone)]
struct Place {
    base: Base,
    offset: u32,
    ty: (&'static str, u32),
}

/// What the code at some point may use.
#[derive(Clone, Default)]
struct Scope {
    data: Vec<(&'static str, String)>,
    pointers: Vec<String>,
    places: Vec<Place>,
    /// What many blocks from here on start by loading.
    favourite: Option<Place>,
}

struct Generator {
    rng: Rng,
    text: String,
    values: usize,
    scope: Scope,
    /// A digest of what has been loaded, which is returned.
    sum: String,
    /// How often, out of 16, something is left as it is most easily optimised.
    tameness: u32,
    /// Like WebAssembly, it has no stack slots, and most accesses may trap.
    is_sandboxed: bool,
    /// How often, out of 8, an access names its alias region.
    regions: u32,
}

macro_rules! emit {
    ($generator:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($generator.text, "    {line}").unwrap();
    }};
}

macro_rules! define {
    ($generator:expr, $($format:tt)*) => {{
        let (operation, value) = (format!($($format)*), $generator.fresh());
        emit!($generator, "{value} = {operation}");
        value
    }};
}

pub fn function(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let tameness = rng.u32(8..16);
    let is_sandboxed = rng.u8(..3) == 0;
    let text = [SIGNATURE, if is_sandboxed { "" } else { SLOTS }, PREAMBLE].concat();
    let (scope, sum) = (Scope::default(), "v3".to_owned());
    let regions = rng.choice([0, 4, 7, 8, 8]).unwrap();
    let mut generator =
        Generator { rng, text, values: 5, scope, sum, tameness, is_sandboxed, regions };
    generator.body();
    generator.text + "}\n"
}

mod idioms;

impl Generator {
    /// The flag for an access to bytes of this region, or none.
    fn region(&mut self, number: u32) -> String {
        if self.rng.u32(..8) < self.regions { format!("region{number}") } else { String::new() }
    }

    fn fresh(&mut self) -> String {
        self.values += 1;
        format!("v{}", self.values)
    }

    fn is_wild(&mut self) -> bool {
        self.rng.u32(..16) >= self.tameness
    }

    fn constant(&mut self, ty: &str, number: u32) -> String {
        define!(self, "iconst.{ty} {number}")
    }

    fn pointer(&mut self) -> String {
        self.rng.choice(&self.scope.pointers).unwrap().clone()
    }

    fn body(&mut self) {
        // Every block but the first has an edge from an earlier one, so those that dominate it come first.
        let count = self.rng.usize(1..9);
        let mut targets = vec![Vec::new(); count];
        for block in 1..count {
            let from = if self.rng.bool() { block - 1 } else { self.rng.usize(..block) };
            targets[from].push(block);
        }
        for (block, targets) in targets.iter_mut().enumerate().take(count - 1) {
            for _ in 0..self.rng.usize(usize::from(targets.is_empty())..2) {
                targets.push(self.rng.usize(block + 1..count));
            }
            if block > 0 && self.rng.u8(..3) == 0 {
                targets.push(self.rng.usize(1..=block));
            }
        }
        let mut dominators = vec![u32::MAX; count];
        dominators[0] = 1;
        for block in (0..count).cycle().take(count * count) {
            targets[block].iter().for_each(|&to| dominators[to] &= dominators[block] | 1 << to);
        }

        self.scope.pointers = vec!["v1".into(), "v2".into()];
        self.scope.data.push(("i64", "v3".into()));
        if !self.is_sandboxed {
            self.fill_slots();
        }
        let mut fuel = self.constant("i64", 12);
        let mut scopes: Vec<Scope> = Vec::new();
        for block in 0..count {
            if block > 0 {
                self.scope = scopes[(dominators[block] & !(1 << block)).ilog2() as usize].clone();
                let [left, sum, pointer] = [(); 3].map(|()| self.fresh());
                writeln!(self.text, "block{block}({left}: i64, {sum}: i64, {pointer}: i64):")
                    .unwrap();
                let one = self.constant("i64", 1);
                (fuel, self.sum) = (define!(self, "isub {left}, {one}"), sum);
                self.scope.data.push(("i64", left));
                self.scope.pointers.push(pointer);
            }
            self.statements();
            self.terminator(block, &targets[block], &fuel);
            scopes.push(self.scope.clone());
        }
    }

    fn fill_slots(&mut self) {
        for slot in 0..2 {
            let address = define!(self, "stack_addr.i64 ss{slot}");
            for offset in (0..REACH + MAX_INDEX).step_by(8) {
                emit!(self, "store notrap {} v3, {address}+{offset}", self.region(0));
            }
        }
        let cell = define!(self, "stack_addr.i64 ss2");
        emit!(self, "store notrap {} v1, {cell}", self.region(2));
    }

    /// Loads on sibling paths are merged if they are certain, or known not to trap.
    fn statements(&mut self) {
        if self.is_wild() {
            self.statement();
        }
        if let Some(place) = self.scope.favourite.clone().filter(|_| self.rng.u8(..3) > 0) {
            self.access(&place, false);
        }
        let most = if self.rng.bool() { 7 } else { 2 };
        (0..self.rng.u8(..most)).for_each(|_| self.statement());
        if self.scope.favourite.is_none() || self.rng.u8(..3) == 0 {
            let place = self.place();
            if self.rng.bool() {
                self.access(&place, true);
                if self.rng.bool() { self.call() } else { self.statement() }
            }
            self.scope.favourite = Some(place);
        }
    }

    fn terminator(&mut self, block: usize, targets: &[usize], fuel: &str) {
        let sum = self.sum.clone();
        let mut calls = Vec::new();
        for target in targets {
            calls.push(format!("block{target}({fuel}, {sum}, {})", self.pointer()));
        }
        let goes_back = targets.last().is_some_and(|&last| last <= block);
        let mut choice = self.small(3);
        if goes_back {
            // The last edge is the only one back, and is taken only while there is fuel.
            let (zero, last) =
                (self.constant("i64", 0), self.constant("i64", calls.len() as u32 - 1));
            let (is_left, further) =
                (define!(self, "icmp sgt {fuel}, {zero}"), define!(self, "umin {choice}, {last}"));
            choice = define!(self, "select {is_left}, {further}, {zero}");
        }
        match &calls[..] {
            [] if self.rng.u8(..16) == 0 => emit!(self, "trap user1"),
            [] => emit!(self, "return {sum}"),
            [only] => self.jump(only),
            [normal, handler] if !goes_back && self.is_wild() => {
                let normal = normal.replace(&format!(" {sum},"), " ret0,");
                let pointer = self.pointer();
                emit!(
                    self,
                    "try_call_indirect v4(v0, {pointer}), sig0, {normal}, [default: {handler}]"
                );
            }
            [first, second] => emit!(self, "brif {choice}, {second}, {first}"),
            [first, rest @ ..] => {
                let index = define!(self, "ireduce.i32 {choice}");
                emit!(self, "br_table {index}, {first}, [{first}, {}]", rest.join(", "));
            }
        }
    }

    fn jump(&mut self, target: &str) {
        if self.rng.u8(..4) > 0 {
            return emit!(self, "jump {target}");
        }
        emit!(self, "try_call_indirect v4(v0, {}), sig0, {target}, []", self.pointer());
    }

    /// A 64-bit number that has no bits but those of `mask`.
    fn small(&mut self, mask: u32) -> String {
        let (number, mask) = (self.data("i64"), self.constant("i64", mask));
        define!(self, "band {number}, {mask}")
    }

    fn data(&mut self, ty: &'static str) -> String {
        let known: Vec<_> = self.scope.data.iter().filter(|known| known.0 == ty).collect();
        if let Some((_, value)) = self.rng.choice(known).filter(|_| self.rng.u8(..3) > 0) {
            return value.clone();
        }
        let wide = match self.rng.u8(..3) {
            0 => define!(self, "iconst.i64 {}", self.rng.i64(..)),
            _ => self.sum.clone(),
        };
        let value = match ty {
            "i64" => wide,
            "f64" => define!(self, "bitcast.f64 {wide}"),
            "f32" => define!(self, "bitcast.f32 {}", self.data("i32")),
            "i128" => define!(self, "iconcat {wide}, v3"),
            "i32x4" | "i16x8" => {
                let both = define!(self, "splat.i64x2 {wide}");
                let mixed = define!(self, "insertlane {both}, v3, 1");
                define!(self, "bitcast.{ty} little {mixed}")
            }
            _ => define!(self, "ireduce.{ty} {wide}"),
        };
        self.scope.data.push((ty, value.clone()));
        value
    }

    /// Makes the result depend on `value`.
    fn observe(&mut self, ty: &'static str, value: String) {
        self.scope.data.push((ty, value.clone()));
        match ty {
            "i64" => {
                let (seven, sum) = (self.constant("i64", 7), self.sum.clone());
                self.sum = define!(self, "iadd {value}, {}", define!(self, "rotl {sum}, {seven}"));
            }
            "f32" | "f64" => {
                let integer = if ty == "f32" { "i32" } else { "i64" };
                let bits = define!(self, "bitcast.{integer} {value}");
                self.observe(integer, bits);
            }
            "i128" => {
                let (low, high) = (self.fresh(), self.fresh());
                emit!(self, "{low}, {high} = isplit {value}");
                [low, high].into_iter().for_each(|half| self.observe("i64", half));
            }
            "i32x4" | "i16x8" => {
                let halves = define!(self, "bitcast.i64x2 little {value}");
                for lane in 0..2 {
                    let half = define!(self, "extractlane {halves}, {lane}");
                    self.observe("i64", half);
                }
            }
            _ => {
                let wide = define!(self, "uextend.i64 {value}");
                self.observe("i64", wide);
            }
        }
    }

    fn place(&mut self) -> Place {
        let known = self.rng.choice(&self.scope.places).cloned();
        let base = match (known.filter(|_| self.rng.u8(..5) > 0), self.rng.u8(..9)) {
            (Some(place), 0..6) => return place,
            (Some(place), _) => place.base,
            (None, 0..2) if !self.is_sandboxed => Base::Pointer(self.pointer()),
            (None, 2..4) if !self.is_sandboxed => Base::Slot(self.rng.u32(..2)),
            (None, 4) => Base::Indexed(self.pointer(), self.small(MAX_INDEX)),
            (None, 5) => Base::Field,
            (None, 6) => Base::Reloaded,
            (None, _) => {
                let mask = self.rng.choice([60, 12, 12]).unwrap();
                let index = define!(self, "ireduce.i32 {}", self.small(mask));
                let may_trap = mask > 12 || self.rng.u8(..3) == 0;
                Base::Heap { index, bump: 4 * self.rng.u32(..2), may_trap }
            }
        };
        let ty = self.rng.choice(TYPES).unwrap();
        let offset =
            if self.is_wild() { self.rng.u32(..=REACH - ty.1) } else { 4 * self.rng.u32(..4) };
        self.scope.places.push(Place { base: base.clone(), offset, ty });
        Place { base, offset, ty }
    }

    /// Computes the address of `place`: its flags, a value, and the bytes still to add.
    fn address(&mut self, place: &Place) -> (String, String, u32) {
        let (address, region, may_trap) = match &place.base {
            Base::Pointer(pointer) => (pointer.clone(), 0, false),
            Base::Slot(slot) => (define!(self, "stack_addr.i64 ss{slot}"), 0, false),
            Base::Indexed(pointer, index) => {
                let plain = define!(self, "iadd {pointer}, {index}");
                // An index that cannot be told from a pointer, and comes first.
                let hidden =
                    define!(self, "iadd {}, {pointer}", define!(self, "bor {index}, {index}"));
                (if self.is_wild() { hidden } else { plain }, 0, false)
            }
            Base::Field => (define!(self, "iadd v0, {}", self.constant("i64", FIELDS)), 1, false),
            Base::Heap { index, bump, may_trap } => {
                // The bump comes in one step, or in two.
                let back = 16 * self.rng.u32(..2);
                let index = match back {
                    0 => index.clone(),
                    _ => define!(self, "isub {index}, {}", self.constant("i32", back)),
                };
                let index = define!(self, "iadd {index}, {}", self.constant("i32", bump + back));
                (self.in_heap(&index), 0, *may_trap)
            }
            Base::Reloaded => {
                let loaded = define!(self, "load.i32 notrap {} v0+{FIELDS}", self.region(1));
                let index = define!(self, "band {loaded}, {}", self.constant("i32", 44));
                (self.in_heap(&index), 0, true)
            }
        };
        let region = self.region(region);
        let trap = match self.is_wild() {
            false if !may_trap && self.rng.u8(..8) == 0 => "notrap can_move",
            false if !may_trap => "notrap",
            false => "",
            true => "user2",
        };
        let flags = format!("{trap} {region}");
        if self.rng.bool() {
            return (flags, address, place.offset);
        }
        (flags, define!(self, "iadd {address}, {}", self.constant("i64", place.offset)), 0)
    }

    fn in_heap(&mut self, index: &str) -> String {
        let base = define!(self, "load.i64 notrap aligned readonly can_move v0");
        define!(self, "iadd {base}, {}", define!(self, "uextend.i64 {index}"))
    }

    fn byte_order(&mut self, ty: &str) -> &'static str {
        let is_integer = matches!(ty, "i8" | "i16" | "i32" | "i64");
        if is_integer && self.is_wild() { "big" } else { self.rng.choice(["", "little"]).unwrap() }
    }

    fn statement(&mut self) {
        if self.is_wild() {
            return self.hazard();
        }
        match self.rng.u8(..25) {
            0 | 1 => return self.tight_loop(),
            2 => return self.either_region(),
            3 => return self.disguised_store(),
            4 => return self.overwritten_stores(),
            _ => {}
        }
        let (place, is_store) = (self.place(), self.rng.u8(..5) < 2);
        self.access(&place, is_store);
    }

    fn access(&mut self, place: &Place, is_store: bool) {
        let (flags, address, offset) = self.address(place);
        let (ty, bytes) = place.ty;
        let operands = format!("{flags} {} {address}+{offset}", self.byte_order(ty));
        let is_narrow = matches!(ty, "i8" | "i16" | "i32") && self.rng.u8(..3) == 0;
        let wide = if bytes < 4 && self.rng.bool() { "i32" } else { "i64" };
        let (bits, sign) = (8 * bytes, self.rng.choice(['u', 's']).unwrap());
        if is_store {
            let (opcode, value) = match is_narrow {
                true => (format!("istore{bits}"), self.data(wide)),
                false => ("store".to_owned(), self.data(ty)),
            };
            let (flags, address) = operands.rsplit_once(' ').unwrap();
            return emit!(self, "{opcode} {flags} {value}, {address}");
        }
        let (ty, value) = match ty {
            "i32" if is_narrow => ("i64", define!(self, "{sign}load32 {operands}")),
            _ if is_narrow => (wide, define!(self, "{sign}load{bits}.{wide} {operands}")),
            "f64" if self.rng.bool() => ("i32x4", define!(self, "{sign}load16x4 {operands}")),
            _ => (ty, define!(self, "load.{ty} {operands}")),
        };
        if self.rng.u8(..8) > 0 {
            self.observe(ty, value);
        }
    }

    /// Something that stands in the optimiser's way.
    fn hazard(&mut self) {
        let pointer = self.pointer();
        let cell = match !self.is_sandboxed && self.rng.bool() {
            true => define!(self, "stack_addr.i64 ss2"),
            false => define!(self, "iadd v0, {}", self.constant("i64", CELL)),
        };
        let made = match self.rng.u8(..12) {
            0 | 1 if self.is_sandboxed => return self.call(),
            0 | 1 => define!(self, "stack_addr.i64 ss{}", self.rng.u8(..2)),
            2 => define!(self, "select {}, {pointer}, {}", self.small(1), self.pointer()),
            3 => define!(self, "load.i64 notrap {} {cell}", self.region(2)),
            4 => return emit!(self, "store notrap {} {pointer}, {cell}", self.region(2)),
            5 => return emit!(self, "trapz {}, user3", self.small(7)),
            6 => return emit!(self, "fence"),
            11 => self.disguise(&pointer),
            kind => {
                let value = match kind {
                    7 => define!(self, "udiv v3, {}", self.small(7)),
                    8 => self.atomic(&pointer),
                    _ => return self.call(),
                };
                return self.observe("i64", value);
            }
        };
        self.scope.pointers.push(made);
    }

    fn call(&mut self) {
        let result = define!(self, "call_indirect sig0, v4(v0, {})", self.pointer());
        self.observe("i64", result);
    }

    fn atomic(&mut self, pointer: &str) -> String {
        let (value, region) = (self.data("i64"), self.region(0));
        match self.rng.u8(..4) {
            0 => define!(self, "atomic_load.i64 notrap {region} {pointer}"),
            1 => define!(self, "atomic_rmw.i64 notrap {region} add {pointer}, {value}"),
            2 => define!(self, "atomic_cas notrap {region} {pointer}, v3, {value}"),
            _ => {
                emit!(self, "atomic_store notrap {region} {value}, {pointer}");
                value
            }
        }
    }
}
