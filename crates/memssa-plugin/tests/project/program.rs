//! It links only if the load in `deposit` is removed, which LLVM alone does not do.

unsafe extern "C" {
    safe fn load_was_kept();
}

#[inline(never)]
fn note(account: &mut [u32; 2]) {
    account[1] += 1;
}

#[inline(never)]
fn deposit(account: &mut [u32; 2]) {
    account[0] = 7;
    note(account);
    if account[0] != 7 {
        load_was_kept();
    }
}

fn main() {
    let mut account = [0, 0];
    deposit(std::hint::black_box(&mut account));
    assert_eq!(account, [7, 1]);
}
