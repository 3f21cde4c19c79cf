//! Each module of any bitcode, object file or archive is either refused, or analysed, printed,
//! explained and optimised.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use memssa_fuzz::{analyse, bodies, optimise};
use memssa_ir::Source;

fuzz_target!(|file: &[u8]| {
    for source in Source::all(file).iter().flatten().filter(|it| it.text().is_none()) {
        if let Ok(module) = source.read()
            && let Ok(functions) = bodies(&module)
        {
            analyse(&module, &functions);
            optimise(&module, functions);
        }
    }
});

// Fields are not whole bytes, and a block must keep its length. So most changes are made in place,
// to a few bits: they are set at random, or copied from elsewhere.
fuzz_mutator!(|file: &mut [u8], len: usize, max_len: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if len < 64 || random.u8(..8) == 0 {
        return fuzzer_mutate(file, len, max_len);
    }
    let is_copy = random.u8(..4) == 0;
    let count = if is_copy { random.usize(1..128) } else { random.usize(1..7) };
    let [from, to] = [(); 2].map(|()| random.usize(..8 * len - count));
    for (from, to) in (from..).zip(to..to + count) {
        let bit = if is_copy { file[from / 8] >> (from % 8) & 1 } else { random.u8(..2) };
        file[to / 8] = file[to / 8] & !(1 << (to % 8)) | bit << (to % 8);
    }
    len
});
