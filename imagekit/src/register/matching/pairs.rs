//! Pairs of images that are loaded on a correlator.

use super::gaps::Gaps;
use super::{Parameters, Prior};
use crate::register::Geometry;
use crate::{Result, Shift};
use imagekit_core::engine::{Apodization, Correlator, Images, OverlapSums, Spectra, Window};

/// One part of a batch. A reference of one image serves every pair.
#[derive(Clone, Copy)]
pub(in crate::register) struct Pairs<'p> {
    pub reference: &'p Images<'p>,
    pub moving: &'p Images<'p>,
    pub geometry: &'p Geometry,
    pub parameters: &'p Parameters,
    /// One for each pair.
    pub priors: &'p [Prior],
    /// Each pair's masks, once the images have been faded by them.
    pub gaps: Option<&'p [Gaps]>,
}

impl Pairs<'_> {
    pub fn count(&self) -> usize {
        self.priors.len()
    }

    /// The sums over the overlap at each shift, which belongs to the pair beside it.
    pub fn sums(
        &self,
        correlator: &mut dyn Correlator,
        shifts: &[(usize, Shift)],
        taper: f64,
    ) -> Result<Vec<OverlapSums>> {
        if shifts.is_empty() {
            return Ok(Vec::new());
        }
        let overlaps: Vec<_> =
            shifts.iter().map(|&(pair, shift)| self.geometry.overlap([pair; 2], shift)).collect();
        correlator.overlaps(self.reference, self.moving, &overlaps, taper)
    }

    /// The same pairs with other pixels.
    pub fn with<'a>(&'a self, [reference, moving]: &'a [Images<'static>; 2]) -> Pairs<'a> {
        Pairs { reference, moving, ..*self }
    }

    /// The spectra of the picked pairs' whole images.
    pub fn whole_spectra(
        &self,
        correlator: &mut dyn Correlator,
        picked: impl Iterator<Item = usize>,
        taper: f64,
    ) -> Result<[Spectra; 2]> {
        let picked = Vec::from_iter(picked);
        let mut transform = |images, size| {
            let windows = Vec::from_iter(picked.iter().map(|&pair| Window::whole(pair, size)));
            correlator.transform(images, Apodization::Windows(&windows, taper), self.geometry.fft_shape)
        };
        Ok([
            transform(self.reference, self.geometry.reference)?,
            transform(self.moving, self.geometry.moving)?,
        ])
    }
}
