//! What the page knows of one function. `page/types.d.ts` is the other side of these types.

use std::collections::HashMap;

use memssa_ir::{Function, Global, Inst};
use memssa_llvm::{FunctionHost, Listing};
use memssa_why::{Explainer, Finding, Frame, Inquiry, Place, Reason, Remedy, Share};
use serde::{Serialize, Serializer};

use super::excerpts::{Excerpt, located};
use crate::document::{Block, Document, NodeKind};
use crate::sources::Sources;

/// How many obstacles an access lists, if it is a finding and if it is not.
const MAX_LISTED: usize = 12;
const MAX_LISTED_IF_NEEDED: usize = 3;
/// An explanation or a search for readers may look at the whole function. So in one with more
/// accesses than this, readers are not sought, and only those that rank highest are explained.
const MAX_ACCESSES: usize = 2048;
const EXPLAINED_BEYOND_THAT: usize = 256;

/// A line of the list of functions.
#[derive(Serialize)]
pub struct Entry {
    name: String,
    demangled: String,
    /// How many accesses stay in a loop, are repeated or are large copies.
    findings: usize,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_text")]
    pub share: Option<Share>,
}

#[derive(Serialize)]
pub struct Sheet {
    blocks: Vec<Block>,
    /// The lines of the IR.
    rows: Vec<Row>,
    accesses: Vec<Access>,
    files: Vec<String>,
    pub source: Vec<Excerpt>,
}

/// Its text, the index of its access, and its file, line and column. The page tells a label from
/// an instruction by its lack of indentation.
#[derive(Serialize)]
struct Row(String, Option<usize>, Option<(usize, u32, u32)>);

#[derive(Serialize)]
struct Access {
    kind: NodeKind,
    annotation: String,
    block: usize,
    clobber: Option<usize>,
    /// The defining access, or the incoming accesses of a phi.
    operands: Vec<usize>,
    /// A [`bit_set`], since each of thousands of calls can have thousands.
    readers: Option<String>,
    chain: Vec<String>,
    why: Option<Why>,
}

#[derive(Serialize)]
struct Why {
    message: String,
    subject: Option<String>,
    is_finding: bool,
    /// False if there are only the message and the remarks.
    is_explained: bool,
    remarks: Vec<String>,
    earlier: Option<Mention>,
    obstacles: Vec<(Reason, Vec<Mention>)>,
    omitted: usize,
    remedies: Vec<Remedy>,
}

/// A sentence about a place.
#[derive(Serialize)]
struct Mention {
    message: String,
    position: Option<String>,
    access: Option<usize>,
}

impl Sheet {
    pub fn new<'s>(
        host: &FunctionHost<'_, '_>,
        function: &'s Function,
        listing: &mut Listing,
        explainer: &Explainer<'s, '_>,
        sources: &Sources,
    ) -> (Entry, Self) {
        listing.analyse(host);
        let document = Document::new(host, listing, explainer);
        let nodes = || document.accesses.iter().zip(0..);
        let by_handle: HashMap<_, _> = nodes().map(|(node, id)| (node.handle.0, id)).collect();
        let by_inst = nodes().filter_map(|(node, id)| Some((node.handle.1?, id))).collect();
        let links = Links { function: function.global(), by_inst, sources };

        let (inquiry, mut walker) = (explainer.open(function), listing.ssa_mut().walker(host));
        let is_small = document.accesses.len() <= MAX_ACCESSES;
        let explained = if is_small { MAX_ACCESSES } else { EXPLAINED_BEYOND_THAT };
        let mut whys = links.whys(&inquiry, explainer.accesses(function), explained);
        let accesses: Vec<_> = nodes()
            .map(|(node, _)| {
                let (handle, inst) = node.handle;
                let readers = (node.kind == NodeKind::Def && is_small)
                    .then(|| bit_set(walker.readers(handle).iter().map(|it| by_handle[it])));
                let incoming = node.incoming.iter().map(|edge| edge.access);
                let place = inst.and_then(|inst| located(function, inst, explainer));
                Access {
                    kind: node.kind,
                    annotation: document.annotation(node),
                    block: node.block,
                    clobber: node.clobber,
                    operands: incoming.chain(node.defining).collect(),
                    readers,
                    chain: place.map(|place| links.chain(&place)).unwrap_or_default(),
                    why: inst.and_then(|inst| whys.remove(&inst)),
                }
            })
            .collect();

        let whys = accesses.iter().filter_map(|access| access.why.as_ref());
        let findings = whys.filter(|why| why.is_finding).count();
        let (rows, files) = links.rows(&document, function, explainer);
        let Document { name, demangled, blocks, .. } = document;
        (
            Entry { name, demangled, findings, share: inquiry.share() },
            Self { blocks, rows, accesses, files, source: Vec::new() },
        )
    }
}

/// Turns places into what the page can link to.
struct Links<'s> {
    function: Global,
    by_inst: HashMap<Inst, usize>,
    sources: &'s Sources,
}

impl Links<'_> {
    fn rows(
        &self,
        document: &Document,
        function: &Function,
        explainer: &Explainer<'_, '_>,
    ) -> (Vec<Row>, Vec<String>) {
        let (mut rows, mut files, mut ids) = (Vec::new(), Vec::new(), HashMap::new());
        let mut bare =
            document.accesses.iter().enumerate().filter(|it| it.1.handle.1.is_none()).peekable();
        for block in function.blocks() {
            let label = document.blocks[block.index()].label.trim_start();
            rows.push(Row(format!("{label}:"), None, None));
            let phi = bare.next_if(|(_, node)| node.block == block.index());
            rows.extend(phi.map(|(id, _)| Row("  ".into(), Some(id), None)));
            for inst in function.insts(block) {
                let place = located(function, inst, explainer);
                let frame = place.as_deref().and_then(Place::frame);
                let position = frame.filter(|frame| frame.line != 0).map(|frame| {
                    let id = *ids.entry(frame.file.clone()).or_insert_with(|| {
                        files.push(self.sources.name(&frame.file));
                        files.len() - 1
                    });
                    (id, frame.line, frame.column)
                });
                rows.push(Row(
                    ["  ", &explainer.text(function, inst)].concat(),
                    self.by_inst.get(&inst).copied(),
                    position,
                ));
            }
        }
        (rows, files)
    }

    /// The user's frames, with those of libraries folded.
    fn chain(&self, place: &Place) -> Vec<String> {
        let link = |it: &Frame| format!("{} in {}", self.sources.position(it), it.function);
        let library = place.library_call().map(|it| format!("inlined from {}", it.function));
        let (callers, folded) = place.callers();
        let folded = (folded > 0).then(|| format!("and {folded} more inlined calls"));
        library
            .into_iter()
            .chain(place.frame().into_iter().chain(callers).map(link))
            .chain(folded)
            .collect()
    }

    /// Explains the `explained` accesses that matter most, and only classifies the others.
    fn whys(
        &self,
        inquiry: &Inquiry<'_, '_, '_>,
        accesses: impl Iterator<Item = Inst>,
        explained: usize,
    ) -> HashMap<Inst, Why> {
        let mut findings: Vec<_> = accesses.map(|inst| inquiry.classify(inst)).collect();
        findings.sort_by_key(|it| (!it.is_avoidable(), it.order()));
        let why = |(rank, mut finding): (usize, Finding)| {
            if rank < explained {
                let limit = if finding.is_avoidable() { MAX_LISTED } else { MAX_LISTED_IF_NEEDED };
                inquiry.complete(&mut finding, limit);
            }
            (finding.place.handle.1, self.why(finding, rank < explained))
        };
        findings.into_iter().enumerate().map(why).collect()
    }

    fn why(&self, finding: Finding, is_explained: bool) -> Why {
        let (is_finding, remarks) = (finding.is_avoidable(), finding.remarks(finding.share));
        let obstacles = finding.obstacles.into_iter().map(|obstacle| {
            let notes =
                obstacle.notes.into_iter().map(|it| self.mention(it.message, Some(&it.place)));
            let first = self.mention(obstacle.message, obstacle.place.as_deref());
            (obstacle.reason, [first].into_iter().chain(notes).collect())
        });
        Why {
            message: finding.message,
            subject: finding.subject,
            is_finding,
            is_explained,
            remarks,
            earlier: finding
                .earlier
                .map(|it| self.mention("the value was available here".into(), Some(&it))),
            obstacles: obstacles.collect(),
            omitted: finding.omitted,
            remedies: finding.remedies,
        }
    }

    fn mention(&self, message: String, place: Option<&Place>) -> Mention {
        let own = place.filter(|place| place.handle.0 == self.function);
        let position = |place: &Place| match place.frame() {
            Some(frame) => {
                let name = frame.file.path.file_name().unwrap_or_default();
                format!("{}:{}:{}", name.display(), frame.line, frame.column)
            }
            None => place.instruction.clone(),
        };
        let access = own.and_then(|place| self.by_inst.get(&place.handle.1).copied());
        Mention { message, position: place.map(position), access }
    }
}

fn as_text<S: Serializer>(share: &Option<Share>, serializer: S) -> Result<S::Ok, S::Error> {
    share.map(|share| share.to_string()).serialize(serializer)
}

/// Hexadecimal digits of four members each, lowest first.
fn bit_set(members: impl Iterator<Item = usize>) -> String {
    let mut digits = Vec::new();
    for member in members {
        digits.resize(digits.len().max(member / 4 + 1), 0);
        digits[member / 4] |= 1 << (member % 4);
    }
    digits.into_iter().filter_map(|digit| char::from_digit(digit, 16)).collect()
}
