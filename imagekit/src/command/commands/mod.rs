//! The commands, a file each.

mod convert;
mod demo;
mod devices;
mod drift;
mod filter;
mod info;
mod register;
mod stitch;

use crate::register::{Registration, Status};

use crate::command::device::Device;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the GPUs, the driver and the libraries found, or what to install
    Devices,
    /// Make a scan with known positions, stitch it, and print the error
    Demo(demo::Args),
    /// Show an image's shape, sample type and calibration
    Info(info::Args),
    /// Rewrite an image as ImageJ TIFF, OME-TIFF, OME-Zarr or PNG, or change its sample type or calibration
    Convert(convert::Args),
    /// Find how far the content moved from one image or stack to another
    Register(register::Args),
    /// Measure and undo the drift of a 2D or 3D movie, of any length
    Drift(drift::Args),
    /// Place overlapping tiles, and fuse them into one mosaic
    Stitch(Box<stitch::Args>),
    /// Apply one of ImageJ's 3D filters to each channel and time point, of a stack of any size
    #[command(subcommand, subcommand_value_name = "FILTER", subcommand_help_heading = "Filters")]
    Filter(filter::Args),
}

/// How a command that did not fail ended.
pub enum Outcome {
    /// Exit status 0.
    Done,
    /// Exit status 3: the result is printed, but should not be relied on.
    Untrustworthy,
}

impl Outcome {
    fn of(registrations: &[Registration]) -> Self {
        let trusted = registrations.iter().all(|registration| registration.status() == Status::Ok);
        if trusted { Self::Done } else { Self::Untrustworthy }
    }
}

impl Command {
    pub fn run(self, device: Device) -> anyhow::Result<Outcome> {
        match self {
            Self::Devices => devices::run(),
            Self::Demo(args) => demo::run(&args, device),
            Self::Register(args) => register::run(&args, device),
            Self::Drift(args) => drift::run(&args, device),
            Self::Stitch(args) => stitch::run(&args, device),
            Self::Filter(args) => filter::run(&args, device),
            Self::Info(args) => info::run(&args),
            Self::Convert(args) => convert::run(&args),
        }
    }
}
