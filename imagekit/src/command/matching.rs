//! The options that `register` and `drift` share.

use std::path::{Path, PathBuf};

use crate::io::ImageFile;
use crate::register::{Method, Precision};
use crate::{Interpolation, Mask};
use anyhow::Context;

use crate::command::values::{interpolation, not_negative, one_of};

#[derive(clap::Args)]
pub struct MatchingArgs {
    /// `fast` is for images of good contrast that overlap by half or more
    #[arg(long, default_value = "robust", value_parser = one_of([("robust", Method::Robust), ("fast", Method::Fast)]))]
    pub method: Method,

    /// Look only at shifts of at most this many pixels along each axis
    #[arg(long, value_name = "PX", value_parser = not_negative, allow_negative_numbers = true)]
    max_shift: Option<f64>,

    /// Leave out the pixels that are 0 in this image. NaN, constant rims and overlays are left out anyway
    #[arg(long, value_name = "IMAGE")]
    pub mask: Option<PathBuf>,

    /// The type that transforms are computed in
    #[arg(long, default_value = "f32", value_parser = one_of([("f32", Precision::F32), ("f64", Precision::F64)]))]
    pub precision: Precision,

    /// How the output is resampled. `nearest` keeps the measured values
    #[arg(long, default_value = "cubic", value_parser = interpolation())]
    pub interpolation: Interpolation,
}

impl MatchingArgs {
    pub fn max_shift(&self) -> f64 {
        self.max_shift.unwrap_or(f64::INFINITY)
    }
}

/// Reads a mask for images of these widths, heights and depths.
pub fn read_mask(path: &Path, sizes: impl IntoIterator<Item = crate::Extent>) -> anyhow::Result<Mask> {
    let mask = Mask::read(&ImageFile::open(path)?)
        .map_err(|error| crate::command::wording::about(path.display(), error))?;
    sizes
        .into_iter()
        .try_for_each(|size| mask.check_fits(size))
        .with_context(|| path.display().to_string())?;
    Ok(mask)
}
