use std::cell::Cell;

#[unsafe(no_mangle)]
pub fn spread(step: &Cell<u64>, totals: &[&Cell<u64>]) {
    for total in totals {
        let by = step.get(); // access *step
        total.set(total.get() + by); // obstacle may-overlap
    }
}

#[cfg(driver)]
fn main() {
    let (mut step, total) = (Cell::new(3), Cell::new(1));
    spread(&mut step, &[&total, &total]);
    println!("{total:?}");
}

// exclusive-reference 0: step: &Cell => step: &mut Cell
// local-copy: ]) { => ]) { let first = step.get();
// local-copy: by = step.get() => by = first
