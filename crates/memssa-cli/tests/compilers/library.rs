use std::sync::atomic::{AtomicUsize, Ordering};

#[inline(never)]
pub fn probe(first: &mut i32, second: &mut i32) -> i32 {
    *first = 12345;
    *second = 2;
    *first
}

pub fn labels(rows: &[&[u16]], name: &dyn Fn(u32) -> String, seen: &AtomicUsize) -> Vec<String> {
    let mut labels = Vec::new();
    for row in rows {
        seen.fetch_add(1, Ordering::AcqRel);
        labels.push(name(row.iter().map(|&cell| u32::from(cell)).sum()));
    }
    labels
}
