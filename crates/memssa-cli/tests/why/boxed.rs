pub struct Table {
    pub counts: Box<[u32; 256]>,
}

#[unsafe(no_mangle)]
pub fn count(tables: &mut Vec<Table>, bytes: &[u8]) {
    let table = &mut tables[0];
    for &byte in bytes {
        table.counts[usize::from(byte)] += 1; // access table.counts, obstacle may-overlap
    }
}

#[cfg(driver)]
fn main() {
    let mut tables = vec![Table { counts: Box::new([0; 256]) }];
    count(&mut tables, b"abba");
    println!("{:?}", &tables[0].counts[96..100]);
}

// reborrow: tables[0]; => *tables[0].counts;
// reborrow: table.counts[usize => table[usize
