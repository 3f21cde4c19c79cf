use std::hint::black_box;

#[inline(never)]
pub fn build(seed: u64) -> [u64; 129] { black_box([seed; 129]) }
#[inline(never)]
pub fn edit(t: &mut [u64; 129]) { black_box(t)[3] += 1 }

#[unsafe(no_mangle)]
pub fn made(seed: u64) -> [u64; 129] {
    let mut t = build(seed);
    edit(&mut t); // obstacle built-in-steps
    t // access t
}

#[cfg(driver)]
fn main() {
    let table = made(7);
    println!("{:?}", &table[..5]);
}

// in-place: made(seed: u64) -> [u64; 129] => made(mut t: &mut [u64; 129])
// in-place: let mut t = build(seed); => //
// in-place: t // access => // access
// in-place: table = made(7); => mut table = build(7); made(&mut table);
