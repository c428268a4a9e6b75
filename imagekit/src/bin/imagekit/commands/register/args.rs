//! The arguments of `imagekit register`.

use std::path::PathBuf;

use imagekit::Extent;
use imagekit::register::Options;

use crate::files::{InputArgs, OutputArgs};
use crate::matching::{MatchingArgs, read_mask};

#[derive(clap::Args)]
#[command(
    after_help = "The shift is how far the content moved from REFERENCE to MOVING, with x to the right and y \
    down. Two stacks are registered in 3D. The exit status is 3 if some shift cannot be trusted."
)]
pub struct Args {
    /// The image that stays put: any file that 'info' reads, a folder of numbered planes, a pattern such as "z{z}_{ch}_*.tif", or a table of files
    pub reference: PathBuf,

    /// The image whose shift is sought. It may have another size
    pub moving: PathBuf,

    /// Print JSON
    #[arg(long)]
    pub json: bool,

    /// Pair plane i with plane i, in 2D. A reference of one plane serves for all
    #[arg(long)]
    pub each_plane: bool,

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

    /// Use this mask for MOVING, whatever --mask says
    #[arg(long, value_name = "IMAGE")]
    pub moving_mask: Option<PathBuf>,

    /// Write every channel of MOVING, moved back onto the reference's grid
    #[arg(short, long, value_name = "ALIGNED")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub matching: MatchingArgs,

    #[command(flatten)]
    pub reading: InputArgs,

    #[command(flatten)]
    pub writing: OutputArgs,
}

impl Args {
    /// For frames of these sizes.
    pub fn options(&self, [reference, moving]: [Extent; 2]) -> anyhow::Result<Options> {
        let matching = &self.matching;
        let mut options = Options::new()
            .method(matching.method)
            .precision(matching.precision)
            .max_shift(matching.max_shift());
        if let Some(path) = &matching.mask {
            options = options.mask(read_mask(
                path,
                [reference].into_iter().chain(self.moving_mask.is_none().then_some(moving)),
            )?);
        }
        if let Some(path) = &self.moving_mask {
            options = options.moving_mask(read_mask(path, [moving])?);
        }
        Ok(options)
    }
}
