//! Lifting the doubt about the shift of a frame that deforms.
//!
//! A fit is local, and so cannot rule out a rival itself; and the template may hold the frame's own noise, or a ghost of it. So the frame is
//! corrected, and matched with another. That is the same one for all, so that those which pass agree with one another.

use std::sync::{Mutex, PoisonError};

use imagekit_core::Size;
use ndarray::Array3;

use super::TIED;
use super::fit::{Fit, Stage};
use crate::drift::session::Session;
use crate::register::{Doubt, Status};
use crate::{Crop, Cuboid, Result, Source, View};

/// The best frame of a stretch, and the next, which vouches for it.
pub(super) struct Witnesses<'a> {
    stage: Stage<'a>,
    movie: &'a dyn Source,
    best: &'a [(usize, Fit)],
    last: Mutex<Option<Corrected>>,
}

/// A witness as it was last corrected: its time and the corner of the window, and its pixels there.
type Corrected = ((usize, Size), Array3<f32>);

impl<'a> Witnesses<'a> {
    pub fn new(stage: Stage<'a>, movie: &'a dyn Source, best: &'a [(usize, Fit)]) -> Self {
        Self { stage, movie, best, last: Mutex::default() }
    }

    /// Those among some frames, each with its time.
    pub fn best_of<'b>(fits: impl Iterator<Item = (usize, &'b Fit)>) -> Vec<(usize, Fit)> {
        let merit = |fit: &Fit| f64::from(fit.frame.doubt.is_none()) + fit.likeness.correlation;
        let mut whole = Vec::from_iter(fits.filter(|(_, fit)| fit.is_whole()));
        whole.sort_by(|a, b| merit(b.1).total_cmp(&merit(a.1)));
        whole.into_iter().take(2).map(|(t, fit)| (t, fit.clone())).collect()
    }

    /// Trusts the frame at time `t` if it surely lies on a witness.
    pub fn confirm(&self, session: &mut Session<'_>, t: usize, fit: &mut Fit) -> Result<()> {
        let Self { stage, movie, .. } = *self;
        // What may be the camera, or lies past the maximum, stays so.
        let is_open = fit.frame.doubt.is_some_and(|doubt| !matches!(doubt, Doubt::Camera | Doubt::TooFar));
        let witness = self.best.iter().find(|&&(time, _)| time != t);
        let Some((time, witness)) =
            witness.filter(|_| is_open && fit.is_whole() && fit.is_deformed(stage.lattice))
        else {
            return Ok(());
        };
        let window @ [x, y, z] = stage.lattice.patches.window();
        let part = Cuboid { origin: stage.canvas.corner(fit.frame.shift), size: window };
        let corrected = |t: usize, fit: &Fit| {
            let mut overlay = stage.on_canvas(fit)?;
            overlay.deformation = overlay.deformation.between(Cuboid::whole(movie.size()), part);
            let sums = stage.backend.add_frames(&Crop::frame(movie, t), &[overlay], window)?;
            let pixels = sums.iter().map(|[sum, count]| sum / count).collect();
            Result::<Array3<f32>>::Ok(
                Array3::from_shape_vec((z, y, x), pixels).expect("as many as the window has"),
            )
        };
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let (key, kept) = ((*time, part.origin), last().take());
        let theirs = match kept {
            Some((own, pixels)) if own == key => pixels,
            _ => corrected(*time, witness)?,
        };
        let found = session.unbounded(&View::new(&theirs), &View::new(&corrected(t, fit)?))?;
        *last() = Some((key, theirs));
        if found.shift().is_some_and(|shift| shift.length() <= f64::from(TIED)) {
            (fit.frame.status, fit.frame.doubt) = (Status::Ok, None);
        }
        Ok(())
    }
}
