//! The `imagekit` command.

#![forbid(unsafe_code)]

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

use std::num::NonZero;
use std::process::ExitCode;
use std::sync::atomic::Ordering::Relaxed;

use clap::Parser;
use imagekit::Executor;

use commands::{Command, Outcome};
use device::Device;

/// Stitches, registers, filters and converts microscope images, on the GPU or the CPU.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 failed, 2 wrong usage, 3 no trustworthy result, 130 interrupted."
)]
struct Cli {
    /// Where to compute. `auto` takes the GPU if one is usable; `gpu` never falls back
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

    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    address_space::share_one_heap();
    let (cli, matches) = usage::parse::<Cli>();
    console::IS_QUIET.store(cli.quiet, Relaxed);
    idle::warn(&matches);
    let executor = cli.threads.into_iter().map(NonZero::get).fold(Executor::new(), Executor::threads);
    let executor = cli.memory_limit.into_iter().fold(executor, Executor::memory_limit);
    match interrupt::install().and_then(|()| executor.run(|| cli.command.run(cli.device))) {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Untrustworthy) => ExitCode::from(3),
        Err(error) => {
            console::alert(format_args!("error: {}", wording::error(&error)));
            if error.is::<usage::WrongUsage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}
