//! The arguments of `imagekit register`.

use std::path::PathBuf;

use imagekit::Interpolation;
use imagekit::register::{Method, Options, Precision};

use crate::files::{InputArgs, OutputArgs};
use crate::values::{interpolation, not_negative, one_of};

#[derive(clap::Args)]
#[command(
    after_help = "The shift is how far the content moved from REFERENCE to MOVING, with x to the right and y \
    down. Two stacks are registered in 3D. The exit status is 3 if some shift cannot be trusted."
)]
pub struct Args {
    /// The image that stays put: a TIFF, PNG or JPEG file, or a folder of numbered planes
    pub reference: PathBuf,

    /// The image whose shift is sought. It may have another size
    pub moving: PathBuf,

    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// Pair plane i with plane i, in 2D. A reference of one plane serves for all
    #[arg(long)]
    pub each_plane: bool,

    /// `fast` is for images of good contrast that overlap by half or more
    #[arg(long, default_value = "robust", value_parser = one_of([("robust", Method::Robust), ("fast", Method::Fast)]))]
    method: Method,

    /// Look only at shifts of at most this many pixels along each axis
    #[arg(long, value_name = "PX", value_parser = not_negative, allow_negative_numbers = true)]
    max_shift: Option<f64>,

    /// The type that transforms are computed in
    #[arg(long, default_value = "f32", value_parser = one_of([("f32", Precision::F32), ("f64", Precision::F64)]))]
    precision: Precision,

    /// Use this channel, from 0, and not the mean of all
    #[arg(long, value_name = "N")]
    pub channel: Option<usize>,

    /// Use this channel of MOVING, whatever --channel says
    #[arg(long, value_name = "N")]
    pub moving_channel: Option<usize>,

    /// Use this time point, from 0, of a file that has several
    #[arg(long, value_name = "N")]
    pub time: Option<usize>,

    /// Use this time point of MOVING, whatever --time says
    #[arg(long, value_name = "N")]
    pub moving_time: Option<usize>,

    /// Write every channel of MOVING, moved back onto the reference's grid
    #[arg(short, long, value_name = "ALIGNED")]
    pub output: Option<PathBuf>,

    /// How ALIGNED is resampled. `nearest` keeps the measured values
    #[arg(long, default_value = "cubic", value_parser = interpolation())]
    pub interpolation: Interpolation,

    #[command(flatten)]
    pub reading: InputArgs,

    #[command(flatten)]
    pub writing: OutputArgs,
}

impl Args {
    pub fn options(&self) -> Options {
        let options = Options::new().method(self.method).precision(self.precision);
        options.max_shift(self.max_shift.unwrap_or(f64::INFINITY))
    }
}
