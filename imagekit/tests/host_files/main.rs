//! Tests of written files that need other programs or gigabytes of disk.

#![cfg(feature = "io")]

mod large;
mod other_readers;
mod other_readers_of_zarr;
mod pyramid;
