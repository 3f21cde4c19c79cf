//! The output of `perf script`, with or without call chains and source lines.
//!
//! ```text
//! zip 1018 11964.406011:  200000 cpu-clock:  55d3b5b7715f deflate+0x156f (/bin/zip)
//!   deflate.c:420
//! zip 1018 11964.406212:  200000 cpu-clock:
//!         7715f deflate+0x156f (/bin/zip)
//!   deflate.c:420
//!         73275 main+0x4b5 (/bin/zip)
//!   main.c:32
//! ```

use hashbrown::HashMap;

use super::{Line, Profile, function_key, line};

#[derive(Default)]
struct Sample<'t> {
    event: &'t str,
    period: f64,
    /// Innermost first.
    frames: Vec<Frame<'t>>,
}

struct Frame<'t> {
    symbol: &'t str,
    line: Option<Line>,
    is_inlined: bool,
}

pub(super) fn read(text: &str, profile: &mut Profile) {
    let (mut keys, mut first_event) = (HashMap::<String, String>::new(), None);
    let mut finish = |sample: Sample<'_>| {
        let mut functions =
            sample.frames.split_inclusive(|frame| !frame.is_inlined).map(|frames| {
                let symbol = frames[frames.len() - 1].symbol;
                let key = keys.entry_ref(symbol).or_insert_with(|| function_key(symbol));
                (key.clone(), frames[0].line.clone())
            });
        let Some((function, line)) = functions.next() else { return };
        if first_event.get_or_insert_with(|| sample.event.to_owned()) == sample.event {
            profile.add(&function, line, sample.period);
            if let Some((caller, line)) = functions.next() {
                profile.add_call(&caller, line, &function, sample.period);
            }
        }
    };
    let mut sample = Sample::default();
    for text in text.lines().filter(|text| !text.starts_with('#')) {
        if text.starts_with('\t') {
            sample.frames.extend(frame(text));
        } else if let Some(next) = start(text) {
            finish(std::mem::replace(&mut sample, next));
        } else if let Some(frame) = sample.frames.last_mut() {
            let (place, is_inlined) = without_mark(text);
            let found =
                place.rsplit_once(':').and_then(|(path, number)| line(path, number.parse().ok()?));
            frame.line = frame.line.take().or(found);
            frame.is_inlined |= is_inlined;
        }
    }
    finish(sample);
}

/// The sample that starts on this line. `-F` may have left out all but its frame.
fn start(text: &str) -> Option<Sample<'_>> {
    let header = text.trim_end().strip_suffix(':').map(|header| (header, ""));
    let (header, rest) = header.or(text.rsplit_once(": ")).unwrap_or(("", text));
    let frames: Vec<_> = frame(rest).into_iter().collect();
    let mut words = header.split_whitespace().rev();
    let event = words.next().filter(|word| word.parse::<f64>().is_err());
    // A number before the event is the period if the time comes before it, and else the thread.
    let period = words.next().and_then(|word| word.parse::<u64>().ok());
    let period = period.filter(|_| words.next().is_none_or(|word| word.ends_with(':')));
    let sample =
        Sample { event: event.unwrap_or_default(), period: period.unwrap_or(1) as f64, frames };
    Some(sample).filter(|sample| !header.is_empty() || !sample.frames.is_empty())
}

/// `ADDRESS SYMBOL+OFFSET (FILE)`, of which the last two may be missing.
fn frame(text: &str) -> Option<Frame<'_>> {
    let (text, is_inlined) = without_mark(text);
    let (address, symbol) = text.split_once(' ')?;
    u64::from_str_radix(address, 16).ok()?;
    let symbol = symbol.split(" (/").next()?.split("+0x").next()?;
    Some(Frame { symbol, line: None, is_inlined })
}

fn without_mark(text: &str) -> (&str, bool) {
    let text = text.trim();
    text.strip_suffix(" (inlined)").map_or((text, false), |text| (text, true))
}
