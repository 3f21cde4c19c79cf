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
        progress::yield_to_output();
        self.0.write_all(bytes).context(FAILURE)
    }

    pub fn finish(mut self) -> Result<()> {
        progress::end();
        self.0.flush().context(FAILURE)
    }
}
