//! The `imagekit` command.

#![forbid(unsafe_code)]

use std::process::ExitCode;

fn main() -> ExitCode {
    // Windows' shells leave `*.tif` for the program to expand.
    #[cfg(windows)]
    let words = wild::args_os();
    #[cfg(not(windows))]
    let words = std::env::args_os();
    imagekit::command::run(&Vec::from_iter(words)).into()
}
