//! A progress bar on standard error, if that is a terminal and the work takes a while.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;
use std::{fs, thread};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);

static BAR: OnceLock<Option<ProgressBar>> = OnceLock::new();
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// A run over a number of items. Of nested ones, the bar follows the outermost with several.
pub struct Stage(Option<&'static ProgressBar>);

impl Stage {
    pub fn begin(items: usize) -> Self {
        let bar = BAR.get_or_init(start).as_ref();
        let bar = bar.filter(|_| items > 1 && !IS_TAKEN.swap(true, Ordering::Relaxed));
        Self(bar.inspect(|bar| reset(bar, items)))
    }

    pub fn advance(&self) {
        if let Some(bar) = self.0 {
            bar.inc(1);
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(bar) = self.0 {
            reset(bar, 1);
            IS_TAKEN.store(false, Ordering::Relaxed);
        }
    }
}

/// Clears the bar for good, so that the terminal is free for other text.
pub fn end() {
    if let Some(bar) = BAR.get_or_init(|| None) {
        bar.finish_and_clear();
    }
}

/// Ends the bar unless standard output is a file. What goes into a pipe may reach the terminal.
pub fn yield_to_output() {
    static MAY_MIX: LazyLock<bool> =
        LazyLock::new(|| !fs::metadata("/dev/stdout").is_ok_and(|it| it.is_file()));
    if BAR.get().is_some_and(|bar| bar.as_ref().is_some_and(|bar| !bar.is_finished())) && *MAY_MIX {
        end();
    }
}

fn reset(bar: &ProgressBar, items: usize) {
    bar.set_position(0);
    bar.set_length(items as u64);
}

fn start() -> Option<ProgressBar> {
    if !io::stderr().is_terminal() {
        return None;
    }
    let style = ProgressStyle::with_template("memssa [{bar:30}] {pos}/{len} {elapsed}");
    let bar = ProgressBar::with_draw_target(Some(1), ProgressDrawTarget::hidden())
        .with_style(style.expect("the template is valid").progress_chars("=> "));
    let shown = bar.clone();
    let show = move || {
        thread::sleep(DELAY);
        shown.set_draw_target(ProgressDrawTarget::stderr());
        while !shown.is_finished() {
            shown.tick();
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().spawn(show).ok().map(|_| bar)
}
