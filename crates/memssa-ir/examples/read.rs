//! Reads modules, and prints how fast: `cargo run --release --example read -- FILE...`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use memssa_ir::{Error, Module};

/// The time for the outline and for the bodies.
fn read(text: &[u8]) -> Result<(Duration, Duration), Error> {
    let start = Instant::now();
    let module = Module::read(text)?;
    let outline = start.elapsed();
    let mut reader = module.reader();
    for global in module.definitions() {
        reader.read_in_place(global)?;
    }
    Ok((outline, start.elapsed() - outline))
}

fn main() -> std::io::Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        let text = std::fs::read(&path)?;
        match (0..5).map(|_| read(&text)).collect::<Result<Vec<_>, _>>() {
            Ok(runs) => {
                let (outline, bodies) =
                    runs.into_iter().min_by_key(|run| run.0 + run.1).unwrap_or_default();
                let speed = text.len() as f64 / 1e6 / (outline + bodies).as_secs_f64();
                println!("{path}: outline {outline:.1?}, bodies {bodies:.1?}, {speed:.0} MB/s");
            }
            Err(error) => {
                let place = error.location(&text);
                eprintln!("{path}:{}:{}: {error}", place.line, place.column);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
