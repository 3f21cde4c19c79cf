//! Standard output, buffered, with errors that say what failed.

use std::io::{self, BufWriter, Stdout, Write};

use anyhow::{Context, Result};

use crate::progress;

const FAILURE: &str = "cannot write to standard output";

pub struct Output(BufWriter<Stdout>);

impl Output {
    pub fn stdout() -> Self {
        Self(BufWriter::with_capacity(1 << 16, io::stdout()))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_with(|out| out.write_all(bytes))
    }

    pub fn write_with(
        &mut self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        progress::yield_to_output();
        fill(&mut self.0).context(FAILURE)
    }

    pub fn finish(mut self) -> Result<()> {
        progress::end();
        self.0.flush().context(FAILURE)
    }
}
