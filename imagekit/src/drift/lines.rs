//! The line offset of a scan in both directions.

use imagekit_core::executor::check_cancelled;
use ndarray::{Axis, Slice};

use super::files::leading;
use crate::camera::{Plane, sample};
use crate::register::{self, Camera, RegistrarState, as_intensities};
use crate::{Crop, Engine, Region, Result, Source, View};

/// The offset is measured in so many places of the movie, each the mean of up to so many frames.
const PLACES: usize = 4;
const AVERAGED: usize = 8;
/// It is measured on the middle of a frame, of at most this side, and on no frame with a side below the least.
const LARGEST: usize = 512;
const LEAST: usize = 16;
/// The largest offset that is looked for, in pixels.
const REACH: f64 = 32.0;
/// An offset counts from this many standard errors.
const CERTAIN: f64 = 4.0;

/// How far the content of a movie's odd rows lies to the right of that of its even rows, in pixels. Rows count from 0.
///
/// A microscope that scans in both directions leaves such an offset. It is the shift between the odd rows and the mean of their neighbours
/// above and below, in a few places of the movie. It is 0 if it is within its error, and `None` if the rows do not match. Frames and the
/// `channel` are those of [`Tracker::track_file`](super::Tracker::track_file); [`Options::line_offset`](super::Options::line_offset) corrects it.
///
/// # Errors
/// If there is no such channel, or the source fails.
pub fn line_offset(input: &dyn Source, channel: Option<usize>) -> Result<Option<f64>> {
    let movie = leading(input, channel)?;
    let shape = movie.shape();
    if shape.samples() == 0 || shape.x.min(shape.y) < LEAST {
        return Ok(None);
    }
    // It begins at an even row, and ends at one.
    let middle = |side: usize| {
        let first = side.saturating_sub(LARGEST) / 4 * 2;
        first..first + (((side - first).min(LARGEST + 1) - 1) | 1)
    };
    let middle = Crop(&movie, Region { y: middle(shape.y), x: middle(shape.x), ..shape.whole() });
    as_intensities([&middle], |[movie]| measure(movie))
}

fn measure(movie: &dyn Source) -> Result<Option<f64>> {
    let mut registrar = RegistrarState::new(&Engine::cpu(), register::Options::new().max_shift(REACH))?;
    registrar.camera = Camera::Removed;
    let (count, mut found) = (movie.frame_count(), Vec::new());
    let places = count.min(PLACES);
    for place in 0..places {
        let [first, end] = [place, place + 1].map(|edge| edge * count / places);
        let averaged = if movie.size()[2] > 1 { 1 } else { AVERAGED.min(end - first) };
        // A mean has less noise, but where the frames move it shows everything several times.
        for frames in [averaged, 1].into_iter().take(averaged) {
            if let Some(offset) = of_plane(&mut registrar, &sample::plane(movie, first..first + frames, 0)?)?
            {
                found.push(offset);
                break;
            }
        }
    }
    check_cancelled()?;
    if 2 * found.len() < places {
        return Ok(None);
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    let middle = [found[(found.len() - 1) / 2], found[found.len() / 2]];
    // The same specimen shows in every place, so its share of the error does not average out.
    let (offset, error) = (0.5 * (middle[0].0 + middle[1].0), middle[0].1.max(middle[1].1));
    Ok(Some(if offset.abs() > CERTAIN * error { offset } else { 0.0 }))
}

/// The offset and its standard error.
fn of_plane(registrar: &mut RegistrarState, plane: &Plane) -> Result<Option<(f64, f64)>> {
    let rows = |first: isize| {
        plane.slice_axis(Axis(0), Slice::new(first, Some(plane.nrows() as isize - 2 + first), 2))
    };
    let (even, odd) = ((&rows(0) + &rows(2)) * 0.5, rows(1).to_owned());
    let pair = registrar.pairs(&View::new(&even), &View::new(&odd))?[0];
    // The rows lie level with one another, so any other match is an accident.
    Ok(pair.shift().filter(|shift| shift.y.abs() < 0.5).map(|shift| (shift.x, pair.standard_error().x)))
}
