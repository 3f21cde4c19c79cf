//! The memory that random functions run on, and what they can call.

use std::mem::offset_of;

use fastrand::Rng;

pub const FIELDS: u32 = offset_of!(World, memory.fields) as u32;
pub const CELL: u32 = offset_of!(World, cell) as u32;

/// From this offset in the heap stores trap, and from the next loads do too.
const READ_ONLY: usize = 72;
const UNMAPPED: usize = 80;
/// A callee may unmap all from this offset on. No access that is promised not to trap gets there.
const REVOKED: usize = 56;

#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Memory {
    heap: [u64; 16],
    fields: [u64; 4],
    /// A digest of what callees have read.
    seen: u64,
}

/// What the heap's pages may do.
#[derive(Clone, Copy)]
pub struct Pages {
    /// Callees never unmap anything.
    pub are_lasting: bool,
    /// What can be read can be written.
    pub are_writable: bool,
}

#[repr(C)]
pub struct World {
    base: *mut u64,
    memory: Memory,
    /// A pointer that the function has stored.
    cell: *mut u64,
    /// The pointer that the last callee was given.
    kept: *mut u64,
    trap: Option<Outcome>,
    pages: Pages,
    is_revoked: bool,
}

/// A result or a trap code, with memory at that time.
pub type Outcome = (Result<u64, u64>, Memory);

type Callee = unsafe extern "C" fn(*mut World, *mut u64) -> u64;
pub type Compiled = unsafe extern "C" fn(*mut World, *mut u64, *mut u64, u64, Callee) -> u64;

/// # Safety
/// `function` must be a generated function, made observable.
pub unsafe fn run(function: Compiled, seed: u64, pages: Pages) -> Outcome {
    let mut rng = Rng::with_seed(seed);
    let (heap, fields) = ([(); 16].map(|()| rng.u64(..)), [(); 4].map(|()| rng.u64(..)));
    let null = std::ptr::null_mut();
    let memory = Memory { heap, fields, seen: 0 };
    let mut state =
        World { base: null, memory, cell: null, kept: null, trap: None, pages, is_revoked: false };
    let world = &raw mut state;
    // SAFETY: the generator keeps every access inside the world or the function's own slots.
    let result = unsafe {
        let base = (&raw mut (*world).memory.heap).cast::<u64>();
        ((*world).base, (*world).cell, (*world).kept) = (base, base, base);
        function(world, base.add(rng.usize(..3)), base.add(rng.usize(..3)), rng.u64(..), callee)
    };
    state.trap.unwrap_or((Ok(result), state.memory))
}

/// Reads and writes through every pointer that it has, keeps its argument, and may unmap.
unsafe extern "C" fn callee(world: *mut World, pointer: *mut u64) -> u64 {
    // SAFETY: all of these are aligned and have 32 bytes after them.
    unsafe {
        let fields = (&raw mut (*world).memory.fields).cast();
        for base in [pointer, (*world).kept, (*world).cell, fields] {
            let seen =
                (0..4).fold((*world).memory.seen, |seen, at| seen.rotate_left(9) ^ *base.add(at));
            (*world).memory.seen = seen;
            *base.add(seen as usize % 3) = seen;
        }
        (*world).kept = pointer;
        (*world).is_revoked = !(*world).pages.are_lasting && (*world).memory.seen % 8 < 6;
        (*world).memory.seen
    }
}

/// Records the first trap. The function runs on, but nothing that it does later counts.
pub unsafe extern "C" fn trap_if_zero(world: *mut World, value: u64, code: u64) {
    // SAFETY: the function passes its own world.
    let world = unsafe { &mut *world };
    if value == 0 && world.trap.is_none() {
        world.trap = Some((Err(code), world.memory.clone()));
    }
}

/// Traps if an access that stops just before `end` would.
pub unsafe extern "C" fn check<const IS_STORE: bool>(world: *mut World, end: u64, code: u64) {
    // SAFETY: the function passes its own world.
    unsafe {
        let offset = (end as usize).wrapping_sub((*world).base.addr());
        let limit = if IS_STORE && !(*world).pages.are_writable { READ_ONLY } else { UNMAPPED };
        let limit = if (*world).is_revoked { REVOKED } else { limit };
        trap_if_zero(world, u64::from(offset <= limit || offset > size_of::<[u64; 16]>()), code);
    }
}
