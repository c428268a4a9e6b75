//! The arguments of `imagekit register`.

use std::path::PathBuf;

use crate::register::{Model, Options, Registration};
use crate::{Extent, Transform, Xyz};

use crate::command::files::{InputArgs, OutputArgs};
use crate::command::matching::{MatchingArgs, read_mask};
use crate::command::values::{not_negative, one_of};

#[derive(clap::Args)]
#[command(
    after_help = "The shift is how far the content moved from REFERENCE to MOVING, with x to the right and y \
    down. The matrix takes a pixel (x, y, 1) of REFERENCE to the same content in MOVING. Two stacks are \
    registered in 3D. The exit status is 3 if some shift cannot be trusted."
)]
pub struct Args {
    /// The image that stays put: any file that 'info' reads, a folder of numbered planes, a pattern such as "z{z}_{ch}_*.tif", or a table of files
    pub reference: PathBuf,

    /// The image whose shift is sought. It may have another size
    pub moving: PathBuf,

    /// `rigid` finds a turn too, `similarity` also a scale, and `affine` also a shear [default: translation]. If it is given, -o writes its best
    /// fit even where a wider model would do better
    #[arg(long, value_parser = one_of([
        ("translation", Model::Translation),
        ("rigid", Model::Rigid),
        ("similarity", Model::Similarity),
        ("affine", Model::Affine),
    ]))]
    model: Option<Model>,

    /// Look only at turns of at most this many degrees [default: any in planes, 15 in stacks]
    #[arg(long, value_name = "DEGREES", value_parser = not_negative, allow_negative_numbers = true)]
    max_turn: Option<f64>,

    /// The sides of a voxel, in any unit, for turns in 3D [default: those that the files give, or a cube]
    #[arg(long, value_name = "X,Y,Z", value_parser = voxel_size)]
    pub voxel_size: Option<Xyz<f64>>,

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
    pub fn model(&self) -> Model {
        self.model.unwrap_or_default()
    }

    /// What -o undoes: a transform that is trusted, or the best fit of a model that was asked for and is merely too narrow.
    pub fn applied(&self, registration: &Registration) -> Option<Transform> {
        if self.model.is_some() { registration.best_of_model() } else { registration.transform() }
    }

    /// For frames of these sizes, with voxels of these sides.
    pub fn options(&self, [reference, moving]: [Extent; 2], voxel: Xyz<f64>) -> anyhow::Result<Options> {
        let matching = &self.matching;
        let mut options = Options::new()
            .method(matching.method)
            .precision(matching.precision)
            .max_shift(matching.max_shift())
            .model(self.model())
            .voxel_size(voxel);
        if let Some(degrees) = self.max_turn {
            options = options.max_turn(degrees);
        }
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

fn voxel_size(text: &str) -> Result<Xyz<f64>, &'static str> {
    let side = |word: &str| word.trim().parse().ok().filter(|side: &f64| side.is_finite() && *side > 0.0);
    let sides = text.split(',').map(side).collect::<Option<Vec<_>>>().and_then(|sides| sides.try_into().ok());
    sides.map(Xyz::from_array).ok_or("expected three positive numbers, such as 0.2,0.2,1")
}
