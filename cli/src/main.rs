//! The `whyledger` binary.

use std::process::ExitCode;

/// A server frees on one thread what it allocates on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    whyledger_cli::run(&Vec::from_iter(std::env::args_os())).into()
}
