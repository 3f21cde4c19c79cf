//! Reading a file that another program may be writing.

use std::fs::File;
use std::io::{self, Read};

use memssa_ir::MAX_TEXT_LEN;

/// A copy of the rest of `file`. A mapping would change with the file, or fault if that shrank.
pub fn read(file: &File) -> io::Result<Vec<u8>> {
    let too_long = || io::Error::other("an input must be shorter than 4 GiB");
    let before = file.metadata()?;
    if before.len() > MAX_TEXT_LEN as u64 {
        return Err(too_long());
    }
    let mut bytes = Vec::new();
    // The spare byte lets the end be found without growing the buffer.
    bytes.try_reserve_exact(before.len() as usize + 1)?;
    if file.take(MAX_TEXT_LEN as u64 + 1).read_to_end(&mut bytes)? > MAX_TEXT_LEN {
        return Err(too_long());
    }
    let after = file.metadata()?;
    if before.is_file() && (before.len(), before.modified()?) != (after.len(), after.modified()?) {
        return Err(io::Error::other("it changed while it was being read"));
    }
    Ok(bytes)
}

/// `bytes` without the byte-order mark that Windows tools put before UTF-8.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
