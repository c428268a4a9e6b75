//! The `imagekit` command. It is part of the library, since the Python package installs it too.

mod address_space;
mod commands;
mod console;
mod device;
mod files;
mod guard;
mod idle;
mod interrupt;
mod matching;
mod usage;
mod values;
mod wording;

use std::ffi::OsString;
use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;

use clap::Parser;

use self::commands::{Command, Outcome};
pub use self::device::Device;
pub use self::guard::Guard;
use self::values::one_of;
use crate::Executor;

/// Stitches, registers, filters and converts microscope images, on the GPU or the CPU.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 no trustworthy result, 130 interrupted."
)]
struct Cli {
    /// Where to compute. `auto` takes the usable engine that will finish first; `gpu` never falls back
    #[arg(long, global = true, default_value = "auto", value_name = "auto|cpu|gpu|gpu:N")]
    device: Device,

    /// Keep at most this many threads busy [default: one for each core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZero<usize>>,

    /// Bound the buffers and scratch memory, on the host and on the GPU each, as in 500M or 2G. A file's decoder comes on top
    #[arg(long, global = true, value_name = "SIZE", value_parser = values::memory)]
    memory_limit: Option<usize>,

    /// Show no progress and no notes. Results, warnings and errors are still printed
    #[arg(long, global = true)]
    quiet: bool,

    /// Where notes, warnings and errors are printed. `stdout` is for callers that read nothing else, as ImageJ's macros
    #[arg(long, global = true, default_value = "stderr", value_name = "STREAM", action = clap::ArgAction::Set)]
    #[arg(value_parser = one_of([("stderr", false), ("stdout", true)]))]
    messages: bool,

    #[command(subcommand)]
    command: Command,
}

/// Runs a command line, which begins with the program's name, and returns the exit status.
///
/// It takes over the signals of the process, and may end it. So call it once, before any thread starts.
pub fn run(words: &[OsString]) -> u8 {
    address_space::share_one_heap();
    let (cli, matches) = usage::parse::<Cli>(words);
    console::IS_QUIET.store(cli.quiet, Relaxed);
    console::HAS_ONE_STREAM.store(cli.messages, Relaxed);
    idle::warn(&matches);
    let executor = cli.threads.into_iter().map(NonZero::get).fold(Executor::new(), Executor::threads);
    let executor = cli.memory_limit.into_iter().fold(executor, Executor::memory_limit);
    match interrupt::install().and_then(|()| executor.run(|| cli.command.run(cli.device))) {
        Ok(Outcome::Done) => 0,
        Ok(Outcome::Untrustworthy) => 3,
        Err(error) => {
            console::alert(format_args!("error: {}", wording::error(&error)));
            if error.is::<usage::WrongUsage>() { 2 } else { 1 }
        }
    }
}
