//! Reads modules, and prints how fast: `cargo run --release --example read -- FILE...`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use memssa_ir::{Error, Source};

/// The time for the outlines, for reading the bodies and for printing them.
fn read(file: &[u8]) -> Result<[Duration; 3], Error> {
    let (mut times, mut last) = ([Duration::ZERO; 3], Instant::now());
    let mut finish = |phase: usize| {
        let now = Instant::now();
        times[phase] += now - std::mem::replace(&mut last, now);
    };
    for source in Source::all(file)? {
        let module = source.read()?;
        finish(0);
        let (mut reader, mut text) = (module.reader(), Vec::new());
        for global in module.definitions() {
            let function = reader.read_in_place(global)?;
            finish(1);
            text.clear();
            function.printer(&module).finish(&mut text);
            finish(2);
        }
    }
    Ok(times)
}

fn main() -> std::io::Result<ExitCode> {
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        let file = std::fs::read(&path)?;
        match (0..5).map(|_| read(&file)).collect::<Result<Vec<_>, _>>() {
            Ok(runs) => {
                let best =
                    |phase: usize| runs.iter().map(|run| run[phase]).min().unwrap_or_default();
                let [outline, bodies, printing] = [0, 1, 2].map(best);
                let speed = file.len() as f64 / 1e6 / (outline + bodies).as_secs_f64();
                print!("{path}: outline {outline:.1?}, bodies {bodies:.1?}, {speed:.0} MB/s");
                println!("; printing {printing:.1?}");
            }
            Err(error) if error.span() == Default::default() => {
                eprintln!("{path}: {error}");
                status = ExitCode::FAILURE;
            }
            Err(error) => {
                let place = error.location(&file);
                eprintln!("{path}:{}:{}: {error}", place.line, place.column);
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
