//! Resampling under a displacement field, and the sums over frames that are so resampled.

mod sampler;
mod sums;

use imagekit_core::engine::{Deformation, Interpolation};
use imagekit_core::executor::is_cancelled;
use imagekit_core::{Sample, Size};
use rayon::prelude::*;

use self::sampler::{Kernel, Sampler};
pub(crate) use self::sums::{add_frames, patch_sums};
use crate::resample::{self, update};

/// A thread takes at least this many rows, for which it makes a sampler.
const LEAST_ROWS: usize = 16;

/// Fills `out` from `image`. Each is packed, and comes with its size.
pub(crate) fn image<P: Sample>(
    (image, size): (&[P], Size),
    deformation: &Deformation,
    (out, out_size @ [width, height, _]): (&mut [P], Size),
) {
    if let Some(how) = deformation.as_affine() {
        return resample::image((image, size), how, (out, out_size));
    }
    let (fill, interpolation) = (P::nearest(deformation.how.fill), deformation.how.interpolation);
    let read = |start: usize, line: &mut [P::Real]| update(line, &image[start..], |_, pixel| pixel.to_real());
    let rows = out.par_chunks_mut(width).enumerate().with_min_len(LEAST_ROWS);
    rows.for_each_init(Sampler::default, |sampler, (number, out)| {
        if is_cancelled() {
            return;
        }
        sampler.locate(
            deformation,
            Kernel::Of(interpolation),
            size,
            [width, number % height, number / height],
        );
        if interpolation == Interpolation::Nearest {
            sampler.nearest().for_each(|(x, from)| out[x] = image[from]);
        } else {
            update(out, sampler.interpolate(&read), |_, value| P::from_real(value));
        }
        sampler.outside().for_each(|run| out[run].fill(fill));
    });
}
