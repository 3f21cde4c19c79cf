//! Comparing findings with those of an earlier report.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memssa_why::Group;
use serde::Serialize;
use serde_json::Value;

use crate::document::JSON_VERSION;

/// What tells a finding from others when lines have moved. Equal ones are counted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Identity {
    /// The name of the source file, without its folder, which differs between checkouts.
    pub file: Option<String>,
    pub function: String,
    pub message: String,
}

impl Identity {
    fn of(finding: &Value) -> Option<Self> {
        let place = &finding["place"];
        let frame = &place["frames"][place["lead"].as_u64()? as usize];
        let file = frame["file"].as_str().and_then(|path| Path::new(path).file_name()?.to_str());
        Some(Self {
            file: file.map(str::to_owned),
            function: frame["function"].as_str().or(place["function"].as_str())?.to_owned(),
            message: finding["message"].as_str()?.to_owned(),
        })
    }
}

/// The findings of an earlier report.
pub struct Baseline(BTreeMap<Identity, usize>);

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let text = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let not_a_report = || format!("{name} is no report of `memssa why --format json`");
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let report: Value = serde_json::from_slice(text).with_context(not_a_report)?;
        let version = report["version"].as_u64().with_context(not_a_report)?;
        ensure!(
            version <= JSON_VERSION.into(),
            "{name} is of version {version}, from a newer memssa"
        );
        let (mut counts, mut shown) = (BTreeMap::new(), 0);
        for group in report["groups"].as_array().with_context(not_a_report)? {
            for finding in group["findings"].as_array().with_context(not_a_report)? {
                *counts.entry(Identity::of(finding).with_context(not_a_report)?).or_default() += 1;
                shown += 1;
            }
        }
        let is_whole = report["total"].as_u64().with_context(not_a_report)? <= shown;
        ensure!(is_whole, "{name} holds only the first findings; write it with `--top 0`");
        Ok(Self(counts))
    }

    /// Leaves in `groups` only the new findings, and gives those that are gone.
    pub fn subtract(mut self, groups: &mut Vec<Group>) -> Vec<Identity> {
        groups.retain_mut(|group| {
            group.findings.retain(|finding| {
                let identity = serde_json::to_value(finding).ok().and_then(|it| Identity::of(&it));
                let count = identity.and_then(|it| self.0.get_mut(&it)).filter(|count| **count > 0);
                count.map(|count| *count -= 1).is_none()
            });
            group.share = group.findings.iter().map(|finding| finding.share).sum();
            !group.findings.is_empty()
        });
        self.0.into_iter().flat_map(|(identity, count)| vec![identity; count]).collect()
    }
}
