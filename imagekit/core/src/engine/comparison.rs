//! What refinement asks of a pair under two windows, and how a [`Correlator`]'s other operations give it.

use super::{
    Apodization, Correlator, Gains, Handle, Images, Overlap, OverlapSums, RingSums, Spectra, Window,
};
use crate::{Result, Size};

/// A window in either image of a pair, and the shift at which they are compared.
pub type Place = ([Window; 2], [f64; 3]);

/// The spectra that [`Correlator::compare`] made, on a backend.
#[derive(Debug)]
pub struct Comparison(pub Handle);

impl Comparison {
    /// [`Correlator::compare`], by two transforms and their ring sums.
    ///
    /// # Errors
    /// Those of the correlator.
    pub fn in_steps<C: Correlator + ?Sized>(
        correlator: &mut C,
        images: [&Images<'_>; 2],
        places: &[Place],
        taper: f64,
        shape: Size,
    ) -> Result<(Self, Vec<RingSums>)> {
        let mut transform = |side: usize| {
            let windows = Vec::from_iter(places.iter().map(|(windows, _)| windows[side]));
            correlator.transform(images[side], Apodization::Windows(&windows, taper), shape)
        };
        let [a, b] = [transform(0)?, transform(1)?];
        let sums = correlator.ring_sums(&a, &b, &Vec::from_iter(places.iter().map(|&(_, shift)| shift)))?;
        Ok((Self(Box::new([a, b])), sums))
    }

    /// [`Correlator::quadrant_sums`] of one that was made [in steps](Self::in_steps).
    ///
    /// # Errors
    /// Those of the correlator.
    pub fn quadrant_sums<C: Correlator + ?Sized>(
        self,
        correlator: &mut C,
        pairs: &[([Gains; 2], Overlap)],
    ) -> Result<Vec<[OverlapSums; 4]>> {
        let [a, b] = *self.0.downcast::<[Spectra; 2]>().expect("made in steps");
        let gains = |side: usize| Vec::from_iter(pairs.iter().map(|(gains, _)| gains[side]));
        let [a, b] = [correlator.inverse(a, &gains(0), None)?, correlator.inverse(b, &gains(1), None)?];
        let quadrants = Vec::from_iter(pairs.iter().flat_map(|&(_, overlap)| quadrants(overlap)));
        Ok(correlator.overlaps(&a, &b, &quadrants, 0.0)?.as_chunks().0.to_vec())
    }
}

/// An overlap cut in two along x and y, row by row.
fn quadrants(whole: Overlap) -> [Overlap; 4] {
    std::array::from_fn(|number| {
        let mut part = whole;
        for axis in 0..2 {
            let (half, is_second) = (whole.size[axis] / 2, number >> axis & 1 == 1);
            part.start[axis] += if is_second { half } else { 0 };
            part.size[axis] = if is_second { whole.size[axis] - half } else { half };
        }
        part
    })
}
