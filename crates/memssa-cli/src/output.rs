//! Standard output, buffered, with errors that say what failed.

use std::io::{self, BufWriter, Stdout, Write};

use anyhow::{Context, Result};

const FAILURE: &str = "cannot write to standard output";

pub struct Output(BufWriter<Stdout>);

impl Output {
    pub fn stdout() -> Self {
        Self(BufWriter::with_capacity(1 << 16, io::stdout()))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).context(FAILURE)
    }

    pub fn finish(mut self) -> Result<()> {
        self.0.flush().context(FAILURE)
    }
}
