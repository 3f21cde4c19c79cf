//! Keeps track of debug records while a function is edited.

use std::ops::Range;

use hashbrown::HashMap;

use crate::function::link;
use crate::value::NONE;
use crate::{Function, Inst, Span, Value};

/// Some bytes of a variable.
#[derive(Clone, Debug)]
pub(crate) struct Fragment {
    /// The text of the declaration's variable and location, and of its expression's operations.
    pub variable: Span,
    pub location: Span,
    pub operations: Span,
    pub bytes: Range<u64>,
    /// The size of the whole variable.
    pub size: u64,
    pub can_split: bool,
}

/// A record that an edit has added.
#[derive(Clone, Debug)]
pub(crate) struct NewRecord {
    pub fragment: Fragment,
    /// The entry of `debug_uses` that has its value or address.
    pub mention: u32,
    /// For a declaration, the bytes to add to the address.
    pub offset: Option<u64>,
}

/// The fragments that lie in each slot, with their offsets there.
pub(crate) type Declared = HashMap<Value, Vec<(u64, Fragment)>>;

/// What only an edited function needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Edits {
    /// The first and last debug record before an instruction, or at the end of an unfinished block.
    pub records_before: HashMap<Value, (u32, u32)>,
    pub next_record: Vec<u32>,
    /// The records that edits have added. Their numbers follow those of the function's own.
    pub new_records: Vec<NewRecord>,
    /// The source variables in each slot, once a slot has been replaced.
    pub declared: Option<Declared>,
    /// The entries of `debug_uses` that name each local.
    pub debug_uses_of: HashMap<Value, Vec<u32>>,
}

impl Edits {
    pub fn new(function: &Function) -> Self {
        let mut edits = Self { next_record: vec![NONE; function.records.len()], ..Self::default() };
        for (index, record) in function.records.iter().enumerate().rev() {
            edits.prepend_records(record.before.into(), (index as u32, index as u32));
        }
        for (index, debug_use) in function.debug_uses.iter().enumerate() {
            edits.debug_uses_of.entry(debug_use.value).or_default().push(index as u32);
        }
        edits
    }

    pub fn prepend_records(&mut self, to: Value, (first, last): (u32, u32)) {
        let list = self.records_before.entry(to).or_insert((NONE, last));
        self.next_record[last as usize] = std::mem::replace(&mut list.0, first);
    }

    pub fn append_record(&mut self, to: Value, record: NewRecord) {
        let (number, earlier) = (self.next_record.len() as u32, self.records_before.remove(&to));
        self.next_record.push(NONE);
        self.new_records.push(record);
        for list in [(number, number)].into_iter().chain(earlier) {
            self.prepend_records(to, list);
        }
    }

    pub fn pass_records(&mut self, from: Value, to: Value) {
        if let Some(records) = self.records_before.remove(&from) {
            self.prepend_records(to, records);
        }
    }

    pub fn records_before(&self, inst: Inst) -> impl Iterator<Item = u32> {
        let first = self.records_before.get(&Value::from(inst)).map(|list| list.0);
        std::iter::successors(first, |&record| link(self.next_record[record as usize]))
    }
}
