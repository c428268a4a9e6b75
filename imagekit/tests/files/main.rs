//! Reading and writing files, through the library and the command.

#![cfg(feature = "cli")]

mod axes;
mod bad_input;
mod command;
mod fixture;
mod folders;
mod guard;
mod imagej;
mod inspect;
mod loose;
mod metadata;
mod ome;
mod parts;
mod reading;
mod regions;
// Its allocator counts in a thread-local, and MinGW allocates those.
#[cfg(not(all(windows, target_env = "gnu")))]
mod sets;
#[cfg(unix)]
mod stopping;
#[cfg(windows)]
mod windows;
mod writing;
mod zarr;
