//! A filter by its name and options, after `filter` or `--then`.

use std::str::FromStr;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use super::sizes::Sizes;
use crate::command::usage::tip_on_size;
use crate::filter::{Filter, Kind, Neighbourhood};

/// The filters, each with its own options and the `Rest`.
#[derive(clap::Subcommand)]
pub enum Named<Rest: clap::Args> {
    /// The least value around each voxel
    #[command(aliases = ["minimum", "erode"])]
    Min(RadiusArgs<Rest>),
    /// The greatest value around each voxel
    #[command(aliases = ["maximum", "dilate"])]
    Max(RadiusArgs<Rest>),
    /// The mean around each voxel
    Mean(RadiusArgs<Rest>),
    /// The median around each voxel
    Median(RadiusArgs<Rest>),
    /// The sample variance around each voxel, as float32
    Variance(RadiusArgs<Rest>),
    /// A Gaussian blur
    Gaussian(GaussianArgs<Rest>),
    /// Remove small bright objects: min, then max
    #[command(alias = "opening")]
    Open(RadiusArgs<Rest>),
    /// Fill small dark holes: max, then min
    #[command(alias = "closing")]
    Close(RadiusArgs<Rest>),
    /// Subtract the background, which is the opening; give a radius above that of the objects
    #[command(aliases = ["tophat", "top_hat"])]
    TopHat(RadiusArgs<Rest>),
    /// The difference of two Gaussian blurs, as floats
    #[command(aliases = ["DoG", "difference-of-gaussians", "difference_of_gaussians"])]
    Dog(DogArgs<Rest>),
}

#[derive(clap::Args)]
pub struct RadiusArgs<Rest: clap::Args> {
    /// How far the neighbourhood reaches, up to 32 voxels; in a plane, up to 128 for min, max, open, close and top-hat. One number sets all axes, and 0 leaves one out
    #[arg(long, value_name = "X[,Y,Z]", allow_hyphen_values = true)]
    radius: Sizes,

    /// Take the box of the radii, in place of ImageJ's ellipsoid. Each --then has its own
    #[arg(long = "box")]
    is_box: bool,

    #[command(flatten)]
    rest: Rest,
}

#[derive(clap::Args)]
pub struct GaussianArgs<Rest: clap::Args> {
    /// The standard deviation, up to 64 voxels. One number sets all axes, and 0 leaves one out
    #[arg(long, value_name = "X[,Y,Z]", allow_hyphen_values = true)]
    sigma: Sizes,

    #[command(flatten)]
    rest: Rest,
}

#[derive(clap::Args)]
pub struct DogArgs<Rest: clap::Args> {
    /// The standard deviation of the first blur, up to 64 voxels. One number sets all axes, and 0 leaves one out
    #[arg(long, value_name = "X[,Y,Z]", allow_hyphen_values = true)]
    sigma: Sizes,

    /// That of the blur which is subtracted, likewise [default: 1.6 times --sigma]
    #[arg(long, value_name = "X[,Y,Z]", allow_hyphen_values = true)]
    sigma2: Option<Sizes>,

    #[command(flatten)]
    rest: Rest,
}

/// One filter of the command.
#[derive(Clone, Copy)]
pub struct Step {
    pub filter: Filter,
    /// Its size as it was given; of two sigmas, the larger.
    pub asked: Sizes,
}

impl<Rest: clap::Args> Named<Rest> {
    pub fn parts(&self) -> (Step, &Rest) {
        let (kind, RadiusArgs { radius, is_box, rest }) = match self {
            Self::Min(args) => (Kind::Minimum, args),
            Self::Max(args) => (Kind::Maximum, args),
            Self::Mean(args) => (Kind::Mean, args),
            Self::Median(args) => (Kind::Median, args),
            Self::Variance(args) => (Kind::Variance, args),
            Self::Open(args) => (Kind::Opening, args),
            Self::Close(args) => (Kind::Closing, args),
            Self::TopHat(args) => (Kind::TopHat, args),
            Self::Gaussian(GaussianArgs { sigma, rest }) => {
                return (Step { filter: Filter::gaussian(sigma.values), asked: *sigma }, rest);
            }
            Self::Dog(DogArgs { sigma, sigma2, rest }) => {
                let filter = match sigma2 {
                    Some(second) => Filter::difference_of_gaussians(sigma.values, second.values),
                    None => Filter::new(Kind::DifferenceOfGaussians, sigma.values),
                };
                return (Step { filter, asked: sigma.larger(sigma2.unwrap_or(*sigma)) }, rest);
            }
        };
        let neighbourhood = if *is_box { Neighbourhood::Box } else { Neighbourhood::Ellipsoid };
        (Step { filter: Filter::new(kind, radius.values).neighbourhood(neighbourhood), asked: *radius }, rest)
    }
}

/// The value of `--then`.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true, disable_help_subcommand = true)]
struct Then {
    #[command(subcommand)]
    named: Named<Nothing>,
}

#[derive(clap::Args)]
struct Nothing {}

impl FromStr for Step {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Then::try_parse_from(text.split_whitespace()).map(|then| then.named.parts().0).map_err(|error| {
            let names =
                Vec::from_iter(Then::command().get_subcommands().map(|each| each.get_name().to_owned()));
            let said = error.to_string();
            let cause = said.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            let cause = Vec::from_iter(cause.split_whitespace()).join(" ");
            let example = r#"as in --then "median --radius 1""#;
            if let Some(tip) = tip_on_size(&error) {
                return format!("{cause}; {tip}");
            }
            match error.kind() {
                ErrorKind::ValueValidation => cause,
                ErrorKind::InvalidSubcommand | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
                    format!("expected one of {}, and its size, {example}", names.join(", "))
                }
                _ => format!(
                    "{cause}; put a filter and its size in quotes, {example}, and other options outside"
                ),
            }
        })
    }
}
