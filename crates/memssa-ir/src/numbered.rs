//! A map keyed by the numbers in a text, which are mostly but not always dense.

use hashbrown::HashMap;

pub(crate) struct Numbered<T> {
    dense: Vec<Option<T>>,
    sparse: HashMap<u32, T>,
    len: usize,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { dense: Vec::new(), sparse: HashMap::new(), len: 0 }
    }
}

impl<T: Copy> Numbered<T> {
    #[inline(always)]
    pub fn get(&self, number: u32) -> Option<T> {
        match self.dense.get(number as usize) {
            Some(&Some(item)) => Some(item),
            _ if self.sparse.is_empty() => None,
            _ => self.get_sparse(number),
        }
    }

    #[cold]
    fn get_sparse(&self, number: u32) -> Option<T> {
        self.sparse.get(&number).copied()
    }

    #[inline(always)]
    pub fn insert(&mut self, number: u32, item: T) {
        self.len += 1;
        if number as usize == self.dense.len() {
            self.dense.push(Some(item));
        } else {
            self.insert_out_of_turn(number, item);
        }
    }

    #[inline(never)]
    fn insert_out_of_turn(&mut self, number: u32, item: T) {
        let index = number as usize;
        if index > self.dense.len().max(4 * self.len + 256) {
            self.sparse.insert(number, item);
        } else {
            self.dense.resize(self.dense.len().max(index + 1), None);
            self.dense[index] = Some(item);
        }
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        self.sparse = HashMap::new();
        self.len = 0;
    }
}
