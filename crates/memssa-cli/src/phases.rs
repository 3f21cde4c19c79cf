//! The clock behind `--time-phases`.

use std::fmt;
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub enum Phase {
    Read,
    Analyse,
    Write,
}

/// The time that each phase has taken.
#[derive(Default)]
pub struct Phases {
    spent: [Duration; 3],
    shares: [Duration; 3],
    /// `None` if nobody has asked, since reading the clock takes 5% of a tiny function's time.
    since: Option<Instant>,
}

impl Phases {
    pub fn start(is_timed: bool) -> Self {
        Self { since: is_timed.then(Instant::now), ..Self::default() }
    }

    pub fn is_timed(&self) -> bool {
        self.since.is_some()
    }

    /// Leaves out the time since the last step.
    pub fn resume(&mut self) {
        self.lap();
    }

    /// Counts the time since the last step towards `phase`.
    pub fn finish(&mut self, phase: Phase) {
        let lap = self.lap();
        self.spent[phase as usize] += lap;
    }

    /// Notes how one piece of a parallel step spent its time.
    pub fn add_share(&mut self, piece: &Self) {
        self.shares.iter_mut().zip(piece.spent).for_each(|(share, spent)| *share += spent);
    }

    /// Divides the time since the last step among the phases, as its pieces spent theirs.
    pub fn finish_shared(&mut self) {
        let total = self.shares.iter().sum::<Duration>().max(Duration::from_nanos(1));
        let scale = self.lap().div_duration_f64(total);
        for (spent, share) in self.spent.iter_mut().zip(std::mem::take(&mut self.shares)) {
            *spent += share.mul_f64(scale);
        }
    }

    fn lap(&mut self) -> Duration {
        let Some(since) = &mut self.since else { return Duration::ZERO };
        let now = Instant::now();
        now - std::mem::replace(since, now)
    }
}

impl fmt::Display for Phases {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [read, analyse, write] = self.spent.map(|spent| spent.as_secs_f64());
        write!(f, "read={read:.6} analyse={analyse:.6} write={write:.6}")
    }
}
