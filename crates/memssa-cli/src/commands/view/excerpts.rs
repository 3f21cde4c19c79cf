//! The source lines that a page holds for a function: its own, and those inlined into it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use memssa_ir::{Function, Inst, MetadataKind};
use memssa_why::{Explainer, Frame, Place};
use serde::Serialize;

use super::extent;
use crate::sources::Sources;

/// Some of the lines of one function in the source.
#[derive(Serialize)]
pub struct Excerpt {
    file: String,
    function: String,
    lines: Vec<(u32, String)>,
}

/// The place of `inst`, if debug information gives it one.
pub fn located(
    function: &Function,
    inst: Inst,
    explainer: &Explainer<'_, '_>,
) -> Option<Arc<Place>> {
    function.attachment(inst, MetadataKind::Dbg).map(|_| explainer.place(function, inst))
}

/// The function's own excerpt comes first.
pub fn of(function: &Function, explainer: &Explainer<'_, '_>, sources: &Sources) -> Vec<Excerpt> {
    let mut parts: BTreeMap<_, (Frame, BTreeSet<u32>)> = BTreeMap::new();
    for place in function.all_insts().filter_map(|inst| located(function, inst, explainer)) {
        for (index, frame) in place.frames.iter().enumerate().skip(place.lead) {
            let is_inlined = index + 1 < place.frames.len();
            let key =
                (is_inlined, frame.function_line, frame.function.clone(), frame.file.path.clone());
            parts
                .entry(key)
                .or_insert_with(|| (frame.clone(), BTreeSet::new()))
                .1
                .insert(frame.line);
        }
    }
    let excerpt = |(frame, mut numbers): (Frame, BTreeSet<u32>)| {
        let source = sources.get(&frame.file)?;
        if frame.function_line != 0 {
            numbers = extent::lines(&source, frame.function_line, &numbers);
        }
        let lines = numbers.into_iter().filter_map(|it| Some((it, source.line(it)?))).collect();
        Some(Excerpt {
            file: sources.name(&frame.file),
            function: frame.function.to_string(),
            lines,
        })
    };
    parts.into_values().filter_map(excerpt).collect()
}
