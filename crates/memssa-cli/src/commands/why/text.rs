//! Findings as a compiler's diagnostics.

use std::collections::HashSet;
use std::io;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use memssa_why::{Change, Finding, Frame, Group, Loop, Obstacle, Place, Remedy, Situation};

use super::Report;
use crate::diagnostic::one_line;
use crate::sources::Sources;

type Section = annotate_snippets::Group<'static>;

pub fn render(report: &Report, sources: &Sources) -> String {
    let is_plain = anstream::AutoStream::choice(&io::stdout()) == anstream::ColorChoice::Never;
    let renderer = if is_plain { Renderer::plain() } else { Renderer::styled() };
    let groups = report
        .groups
        .iter()
        .map(|group| renderer.render(&Writer { sources }.group(group)) + "\n\n");
    let shown: usize = report.groups.iter().map(|group| group.findings.len()).sum();
    let summary = match report.total {
        0 if report.gone.is_some() => "Nothing is new since the baseline.\n".into(),
        0 => "No load or store stays in a loop at a constant address, and no large variable is copied.\n".into(),
        total if total > shown => {
            format!("{shown} of {total} accesses shown; `--top N` shows more groups.\n")
        }
        _ => String::new(),
    };
    groups.chain(gone(report)).chain([summary]).collect::<String>().trim_end().to_owned() + "\n"
}

/// A line for each finding, with its first obstacle and its first remedy.
pub fn render_short(report: &Report, sources: &Sources) -> String {
    let line = |finding: &Finding| {
        let place = &finding.place;
        let position = place.frame().map_or(place.function.to_string(), |it| sources.position(it));
        let obstacle = finding.obstacles.first().map(|it| format!(" [{}]", it.reason.code()));
        let remedy = finding.remedies.first().map(|it| format!("; help: {}", it.advice));
        let remarks = finding.remarks(finding.share).into_iter().map(|it| format!("; {it}"));
        let ending: String = obstacle.into_iter().chain(remarks).chain(remedy).collect();
        one_line(&format!("{position}: {}, in `{}`{ending}", finding.message, owner(place))) + "\n"
    };
    report.groups.iter().flat_map(|group| &group.findings).map(line).chain(gone(report)).collect()
}

fn gone(report: &Report) -> impl Iterator<Item = String> {
    let each = report.gone.iter().flatten();
    each.map(|it| one_line(&format!("gone: {}, in `{}`", it.message, it.function)) + "\n")
}

struct Writer<'s> {
    sources: &'s Sources,
}

impl Writer<'_> {
    fn group(&self, group: &Group) -> Vec<Section> {
        let mut alike: Vec<Vec<&Finding>> = Vec::new();
        for finding in &group.findings {
            let is_alike = |it: &&mut Vec<&Finding>| {
                finding.subject.is_some() && it[0].message == finding.message
            };
            match alike.iter_mut().find(is_alike) {
                Some(others) => others.push(finding),
                None => alike.push(vec![finding]),
            }
        }
        let mut sections: Vec<_> = alike.iter().map(|it| self.access(it)).collect();
        let first = &group.findings[0];
        if let Some(earlier) = &first.earlier {
            sections.push(self.note("the value was available here", earlier, first));
        }
        let (obstacles, omitted) = obstacles(group);
        for obstacle in obstacles {
            sections.push(self.obstacle(obstacle, first));
            sections
                .extend(obstacle.notes.iter().map(|it| self.note(&it.message, &it.place, first)));
        }
        if omitted > 0 {
            let more = format!("and {omitted} more in the way; `--at` or `--value` lists them all");
            sections.push(Section::with_title(Level::NOTE.secondary_title(more)));
        }
        let mut remedies: Vec<&Remedy> = Vec::new();
        for remedy in group.findings.iter().flat_map(|finding| &finding.remedies) {
            if !remedies.contains(&remedy) {
                remedies.push(remedy);
            }
        }
        sections.extend(remedies.into_iter().map(|remedy| self.remedy(remedy, group)));
        if let Some(share) = group.share.filter(|_| alike.len() > 1) {
            let together = format!("together these take {share} of the profile");
            sections.push(Section::with_title(Level::NOTE.secondary_title(together)));
        }
        sections
    }

    /// Findings with one message, as the first of them and the positions of the others.
    fn access(&self, alike: &[&Finding]) -> Section {
        let (finding, place) = (alike[0], &alike[0].place);
        let level =
            if finding.situation == Situation::Needed { Level::INFO } else { Level::WARNING };
        let title =
            level.primary_title(one_line(&format!("{}, in `{}`", finding.message, owner(place))));
        let library = place.library_call().map(|it| format!("inlined from `{}`", it.function));
        let mut others: Vec<_> = alike
            .iter()
            .filter_map(|it| it.place.frame())
            .filter(|&it| Some(it) != place.frame())
            .collect();
        others.sort_by_key(|frame| (frame.line, frame.column));
        others.dedup();
        let others: Vec<_> = others.into_iter().map(|it| self.sources.position(it)).collect();
        let others = (!others.is_empty()).then(|| format!("also at {}", others.join(", ")));
        let copies =
            (finding.copies > 1).then(|| format!("the IR has {} copies of it", finding.copies));
        let around = finding.around.iter().flat_map(|it| self.around(it));
        let share = finding.remarks(alike.iter().map(|it| it.share).sum());
        let notes = library
            .into_iter()
            .chain(self.callers(place))
            .chain(others)
            .chain(around)
            .chain(copies)
            .chain(share);
        title.elements(self.excerpt(place)).elements(notes.map(remark))
    }

    fn around(&self, Loop { place, heat, .. }: &Loop) -> Vec<String> {
        let start = place.frame().map(|it| format!(" starts at {} and", self.sources.position(it)));
        let count = heat
            .count
            .map(|count| format!("; LLVM's branch weights give an estimate of {count} runs"));
        let (start, count) = (start.unwrap_or_default(), count.unwrap_or_default());
        let mut lines = vec![format!("the loop{start} is at depth {}{count}", heat.depth)];
        if !heat.main_loop {
            lines.push(
                "this copy of the loop is only the remainder or fallback of a faster one".into(),
            );
        }
        lines
    }

    fn obstacle(&self, obstacle: &Obstacle, finding: &Finding) -> Section {
        let level = Level::NOTE.with_name(format!("obstacle[{}]", obstacle.reason.code()));
        let section = Section::with_title(level.secondary_title(one_line(&obstacle.message)));
        obstacle.place.iter().fold(section, |section, place| self.locate(section, place, finding))
    }

    fn note(&self, message: &str, place: &Place, finding: &Finding) -> Section {
        self.locate(
            Section::with_title(Level::NOTE.secondary_title(one_line(message))),
            place,
            finding,
        )
    }

    /// Adds an excerpt, and the calls that brought it here which the access does not share.
    fn locate(&self, section: Section, place: &Place, finding: &Finding) -> Section {
        let shared = self.callers(&finding.place);
        let own = self.callers(place).into_iter().filter(|caller| !shared.contains(caller));
        section.elements(self.excerpt(place)).elements(own.map(remark))
    }

    fn remedy(&self, remedy: &Remedy, group: &Group) -> Section {
        let helped = group.findings.iter().filter(|finding| finding.remedies.contains(remedy));
        let (helped, all) = (helped.count(), group.findings.len());
        // Advice for one variable names it.
        let is_for_one = matches!(remedy.changes[..], [Change::LocalCopy | Change::Reborrow]);
        let share = if helped < all && !is_for_one {
            format!(" (removes {helped} of these {all})")
        } else {
            String::new()
        };
        let promise = Some(one_line(&remedy.promise)).filter(|it| !it.is_empty());
        let promise = promise.map(|it| Level::NOTE.with_name("promise").message(it));
        Level::HELP.secondary_title(one_line(&remedy.advice) + &share).elements(promise)
    }

    fn callers(&self, place: &Place) -> Vec<String> {
        let link =
            |it: &Frame| format!("inlined into `{}` at {}", it.function, self.sources.position(it));
        let (callers, folded) = place.callers();
        let folded = (folded > 0).then(|| format!("and through {folded} more inlined calls"));
        callers.into_iter().map(link).chain(folded).collect()
    }

    /// The source line of `place`, or else what is known of it.
    fn excerpt(&self, place: &Place) -> Vec<Element<'static>> {
        let in_ir = || Level::NOTE.with_name("IR").message(one_line(&place.instruction)).into();
        let Some(frame) = place.frame() else { return vec![in_ir()] };
        let (path, number) = (one_line(&self.sources.name(&frame.file)), frame.line as usize);
        let Some(line) = self.sources.get(&frame.file).and_then(|it| it.line(frame.line)) else {
            let origin = Origin::path(path).line(number);
            let origin =
                if frame.column == 0 { origin } else { origin.char_column(frame.column as usize) };
            return vec![origin.into(), in_ir()];
        };
        let span = token(&line, frame);
        let shown = line.replace(|it: char| it.is_ascii_control() && it != '\t', "?");
        // Each of these takes two bytes, as its stand-in does, so that the span stays right.
        let shown = shown.replace(|it| ('\u{80}'..='\u{9f}').contains(&it), "¿");
        let snippet = Snippet::source(shown).path(path).line_start(number);
        vec![snippet.annotation(AnnotationKind::Primary.span(span)).into()]
    }
}

/// The obstacles of the first finding, those that only the others have, and how many are left out.
fn obstacles(group: &Group) -> (Vec<&Obstacle>, usize) {
    const MAX_LISTED: usize = 8;
    let key = |it: &Obstacle| (it.place.as_ref().map(|place| place.identity()), it.reason);
    let first = &group.findings[0];
    let (mut listed, mut seen): (Vec<_>, HashSet<_>) =
        first.obstacles.iter().map(|it| (it, key(it))).unzip();
    // Each finding has a branch or a reload of its own, and one example of those is enough.
    let is_access = |it: &&Obstacle| it.reason.is_conflict();
    let others = group.findings[1..].iter().flat_map(|it| &it.obstacles).filter(is_access);
    let mut others = others.filter(|it| seen.insert(key(it)));
    listed.extend(others.by_ref().take(MAX_LISTED.saturating_sub(listed.len())));
    (listed, first.omitted.max(others.count()))
}

fn remark(text: String) -> Element<'static> {
    Level::NOTE.no_name().message(one_line(&text)).into()
}

/// The function whose source the reader is shown.
fn owner(place: &Place) -> &str {
    match place.frame() {
        Some(frame) if place.lead + 1 < place.frames.len() => &frame.function,
        _ => &place.function,
    }
}

/// The bytes of the word or sign at the column of `frame`. Without a column, the whole line.
fn token(line: &str, frame: &Frame) -> std::ops::Range<usize> {
    let Some(column) = (frame.column as usize).checked_sub(1) else {
        return line.len() - line.trim_start().len()..line.len();
    };
    // Clang counts bytes, and rustc characters.
    let counts_chars = frame.file.path.extension().is_some_and(|it| it == "rs");
    let mut starts = line.char_indices().map(|it| it.0);
    let start = if counts_chars { starts.nth(column) } else { starts.find(|&at| at >= column) };
    let rest = &line[start.unwrap_or(line.len())..];
    let word =
        rest.len() - rest.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_').len();
    let start = line.len() - rest.len();
    start..start + word.max(rest.chars().next().map_or(0, char::len_utf8))
}
