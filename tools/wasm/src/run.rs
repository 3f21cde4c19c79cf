//! Runs a WASI command that only prints. It has no files, and its clock stands still, so that it
//! does the same on every run.

use std::io::{Write, stdout};
use std::time::Instant;

use wasmtime::{Caller, Extern, Instance, Linker, Module, Store, bail};

use crate::{Result, engine};

const WASI: &str = "wasi_snapshot_preview1";
const SUCCESS: u32 = 0;
const BAD_DESCRIPTOR: u32 = 8;

/// Whether `unwind` has been called, and has yet to reach its `try_call`.
struct Unwinding(bool);

type Guest<'a> = Caller<'a, Unwinding>;

/// Passes on the program's output, and prints `seconds=number` on standard error.
pub fn run(compiled: &str) -> Result<()> {
    let engine = engine()?;
    // SAFETY: the file is one that `wasm-bench compile` wrote.
    let module = unsafe { Module::deserialize_file(&engine, compiled)? };
    let mut store = Store::new(&engine, Unwinding(false));
    let main = instantiate(&mut store, &module)?.get_typed_func::<(), ()>(&mut store, "_start")?;
    let start = Instant::now();
    main.call(&mut store, ())?;
    eprintln!("seconds={:.6}", start.elapsed().as_secs_f64());
    Ok(())
}

fn instantiate(store: &mut Store<Unwinding>, module: &Module) -> wasmtime::Result<Instance> {
    let mut linker = Linker::new(store.engine());
    linker.func_wrap(WASI, "fd_write", write)?;
    linker.func_wrap(WASI, "fd_fdstat_get", |_: u32, _: u32| BAD_DESCRIPTOR)?;
    linker.func_wrap(WASI, "fd_prestat_get", |_: u32, _: u32| BAD_DESCRIPTOR)?;
    linker.func_wrap(WASI, "clock_time_get", |mut guest: Guest, _: u32, _: u64, time: u32| {
        memory(&mut guest)[time as usize..][..8].fill(0);
        SUCCESS
    })?;
    linker.func_wrap(WASI, "environ_sizes_get", |mut guest: Guest, count: u32, bytes: u32| {
        set_word(memory(&mut guest), count, 0);
        set_word(memory(&mut guest), bytes, 0);
        SUCCESS
    })?;
    linker.func_wrap("env", "try_call", try_call)?;
    linker.func_wrap("env", "unwind", |mut guest: Guest| -> wasmtime::Result<()> {
        guest.data_mut().0 = true;
        bail!("the program has unwound out of `main`")
    })?;
    linker.define_unknown_imports_as_traps(module)?;
    linker.instantiate(store, module)
}

/// Calls a function pointer, and stops what unwinds out of it. The shadow stack pointer is put right
/// when the caller returns.
fn try_call(mut guest: Guest, pointer: u32, first: u32, second: u32) -> wasmtime::Result<()> {
    let table = guest.get_export("__indirect_function_table").and_then(Extern::into_table);
    let entry = table.and_then(|table| table.get(&mut guest, pointer.into()));
    let Some(wasmtime::Ref::Func(Some(function))) = entry else { bail!("no function {pointer}") };
    let result = function.typed::<(u32, u32), ()>(&guest)?.call(&mut guest, (first, second));
    if std::mem::take(&mut guest.data_mut().0) { Ok(()) } else { result }
}

fn write(
    mut guest: Guest,
    _: u32,
    buffers: u32,
    count: u32,
    written: u32,
) -> wasmtime::Result<u32> {
    let (memory, mut total) = (memory(&mut guest), 0);
    for buffer in (0..count).map(|index| buffers + 8 * index) {
        let (start, length) = (word(memory, buffer), word(memory, buffer + 4));
        stdout().write_all(&memory[start as usize..][..length as usize])?;
        total += length;
    }
    set_word(memory, written, total);
    Ok(SUCCESS)
}

fn memory<'a>(guest: &'a mut Guest) -> &'a mut [u8] {
    let memory = guest.get_export("memory").and_then(Extern::into_memory);
    memory.expect("a WASI command exports its memory").data_mut(guest)
}

fn word(memory: &[u8], address: u32) -> u32 {
    u32::from_le_bytes(*memory[address as usize..].first_chunk().expect("it lies in the memory"))
}

fn set_word(memory: &mut [u8], address: u32, value: u32) {
    memory[address as usize..][..4].copy_from_slice(&value.to_le_bytes());
}
