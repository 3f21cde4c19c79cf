//! Comparing findings with those of an earlier report.
//!
//! Lines move when the source is edited, and messages change between releases. So findings are
//! paired in rounds, each by another key, and those that stay unpaired are new or gone.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memssa_why::{Group, Reason};
use serde::Serialize;
use serde_json::Value;

use crate::diagnostic::warn;
use crate::document::JSON_VERSION;
use crate::input::Input;
use crate::snapshot::without_bom;

/// What two findings must share to be paired, besides their file, function and kind.
#[derive(Clone, Copy)]
enum Key {
    PositionAndMessage,
    Message,
    Position,
    Column,
}

/// What is compared of a finding.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Entry {
    /// The name of the source file, without its folder, which differs between checkouts.
    pub file: Option<String>,
    pub function: String,
    pub message: String,
    /// Its action and situation, and the size of a copy.
    #[serde(skip)]
    kind: String,
    /// Its line, or its instruction if there is no debug information.
    #[serde(skip)]
    line: String,
    #[serde(skip)]
    column: Option<u64>,
    /// The findings that it stands for, by their index in the report.
    #[serde(skip)]
    indices: Vec<usize>,
}

impl Entry {
    fn new((index, finding): (usize, &Value)) -> Option<Self> {
        let place = &finding["place"];
        let frame = &place["frames"][place["lead"].as_u64()? as usize];
        let file = frame["file"].as_str().and_then(|path| path.rsplit(['/', '\\']).next());
        Some(Self {
            file: file.map(str::to_owned),
            function: frame["function"].as_str().or(place["function"].as_str())?.to_owned(),
            message: finding["message"].as_str()?.to_owned(),
            kind: ["action", "situation", "bytes"].map(|it| finding[it].to_string()).concat(),
            line: frame.get("line").unwrap_or(&place["instruction"]).to_string(),
            column: frame["column"].as_u64(),
            indices: vec![index],
        })
    }

    fn key(&self, key: Key) -> [String; 4] {
        let Self { file, function, message, kind, line, column, .. } = self;
        let rest = match key {
            Key::PositionAndMessage => format!("{line}:{column:?}:{message}"),
            Key::Message => message.clone(),
            Key::Position => format!("{line}:{column:?}"),
            Key::Column => format!("{column:?}"),
        };
        [file.clone().unwrap_or_default(), function.clone(), kind.clone(), rest]
    }
}

/// The findings of an earlier report.
pub struct Baseline {
    entries: Vec<Entry>,
    /// It is from the first release, whose findings have no `share`. That release named accesses
    /// differently, made one finding of all the accesses in a macro, and reported fewer kinds.
    is_from_first_release: bool,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let input = Input::open(path)?;
        let name = input.name();
        let not_a_report = || format!("{name} is not a report of `memssa why --format json`");
        let report: Value =
            serde_json::from_slice(without_bom(input.text())).with_context(not_a_report)?;
        let version = report["version"].as_u64().with_context(not_a_report)?;
        ensure!(
            version <= JSON_VERSION.into(),
            "{name} is of version {version}, from a newer memssa"
        );
        let findings = findings(&report["groups"]).with_context(not_a_report)?;
        let is_whole =
            report["total"].as_u64().with_context(not_a_report)? <= findings.len() as u64;
        ensure!(is_whole, "{name} holds only the first findings; write it with `--top 0`");
        ensure!(
            report["gone"].is_null(),
            "{name} holds only what was new since another report; write it without `--baseline`"
        );
        let is_from_first_release = findings.iter().any(|it| it.get("share").is_none());
        if is_from_first_release {
            warn(&format!(
                "{name} is from a release that reported no copies, and no accesses whose address \
                 is loaded in the loop; write it again to compare those too"
            ));
        }
        let entries = findings.into_iter().enumerate().map(Entry::new).collect::<Option<_>>();
        Ok(Self { entries: entries.with_context(not_a_report)?, is_from_first_release })
    }

    /// Leaves in `groups` only the new findings, and gives those that are gone.
    pub fn subtract(self, groups: &mut Vec<Group>) -> Result<Vec<Entry>> {
        let Self { entries: mut gone, is_from_first_release } = self;
        let current = serde_json::to_value(&*groups)?;
        let current = findings(&current).into_iter().flatten().enumerate();
        let comparable = current.filter(|it| !is_from_first_release || first_release_reports(it.1));
        let mut new = comparable.filter_map(Entry::new).collect();
        let keys = if is_from_first_release {
            [&mut gone, &mut new].into_iter().for_each(merge_by_position);
            [Key::Position, Key::Column, Key::Message]
        } else {
            [Key::PositionAndMessage, Key::Message, Key::Position]
        };
        keys.into_iter().for_each(|key| remove_pairs(&mut gone, &mut new, key));

        let new: HashSet<_> = new.into_iter().flat_map(|entry| entry.indices).collect();
        let mut is_new = (0..).map(|index| new.contains(&index));
        groups.retain_mut(|group| {
            group.findings.retain(|_| is_new.next() == Some(true));
            group.share = group.findings.iter().map(|finding| finding.share).sum();
            !group.findings.is_empty()
        });
        Ok(gone)
    }
}

/// The findings of all `groups`, in order.
fn findings(groups: &Value) -> Option<Vec<&Value>> {
    let lists = groups.as_array()?.iter().map(|group| group["findings"].as_array());
    Some(lists.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
}

fn first_release_reports(finding: &Value) -> bool {
    let mut obstacles = finding["obstacles"].as_array().into_iter().flatten();
    let has_loaded_address = finding["situation"] == "invariant"
        && obstacles.any(|it| it["reason"] == Reason::AddressVaries.code());
    finding["action"] != "copy" && !has_loaded_address
}

fn merge_by_position(entries: &mut Vec<Entry>) {
    entries.sort_by_cached_key(|entry| entry.key(Key::Position));
    entries.dedup_by(|entry, kept| {
        let is_same = entry.key(Key::Position) == kept.key(Key::Position);
        if is_same {
            kept.indices.append(&mut entry.indices);
        }
        is_same
    });
}

/// Removes the entries that have a partner with an equal `key` on the other side.
fn remove_pairs(old: &mut Vec<Entry>, new: &mut Vec<Entry>, key: Key) {
    let mut unpaired: HashMap<_, Vec<_>> = HashMap::new();
    old.drain(..).for_each(|entry| unpaired.entry(entry.key(key)).or_default().push(entry));
    new.retain(|entry| unpaired.get_mut(&entry.key(key)).and_then(Vec::pop).is_none());
    old.extend(unpaired.into_values().flatten());
    // The order of a hash map must not decide which entry the next round pairs.
    old.sort();
}
