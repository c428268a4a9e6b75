//! Refining and judging shifts, on pairs without stripes.

use super::findings::{Findings, Match, evidence};
use crate::Result;
use crate::backend::{Backend, Gains, Overlap, RINGS_PER_CYCLE, volume};
use crate::register::pairs::Pairs;
use crate::register::robust::refine::{Fit, distance, refine};
use crate::register::robust::search::SAME;
use crate::register::robust::spots::{Spread, spreads};

/// A sure match has this significance once it is refined…
const SIGNIFICANT: f64 = 7.0;
/// …and a standard error of at most this many pixels.
pub(super) const LARGEST_ERROR: f64 = 1.0;
/// A shift with this share of the significance that trust needs is worth a mention.
pub(super) const FAINT: f64 = 0.8;
/// Pixels two apart correlate this well in an image that holds more than noise.
const CONTENT: f64 = 0.1;

/// A shift to refine, and the evidence that it has if it is not sure.
pub(super) struct Lead {
    pub pair: usize,
    pub shift: [f64; 3],
    pub doubted: Option<f64>,
}

/// The picked pairs without what varies along one axis alone: the sensor's stripes, and most of the shading.
pub(super) fn destripe<B: Backend>(
    backend: &mut B,
    pairs: &Pairs<'_, '_, '_, B>,
    picked: &[usize],
) -> Result<[B::Images<'static>; 2]> {
    let flat: Gains = [(volume(pairs.geometry.canvas) as f64).recip(); RINGS_PER_CYCLE];
    let (gains, destripe) = (vec![flat; picked.len()], pairs.geometry.dimensions() > 1);
    let [a, b] = pairs.whole_spectra(backend, picked.iter().copied(), 0.0)?;
    Ok([backend.filter(a, &gains, destripe)?, backend.filter(b, &gains, destripe)?])
}

/// Destriped pairs, and their numbers in the part, in order.
pub(super) struct Plain<'p, B: Backend> {
    pub pairs: Pairs<'p, 'static, 'static, B>,
    pub picked: &'p [usize],
}

impl<B: Backend> Plain<'_, B> {
    fn slot(&self, pair: usize) -> usize {
        self.picked.partition_point(|&other| other < pair)
    }

    /// Refines the leads, and adds those that hold to their pairs' findings.
    pub fn follow(&self, backend: &mut B, leads: &[Lead], findings: &mut [Findings]) -> Result<()> {
        let geometry = self.pairs.geometry;
        let mut fits: Vec<_> =
            leads.iter().map(|lead| Fit::starting_at(self.slot(lead.pair), lead.shift)).collect();
        // No more at once than there are pairs, for whom the memory was reckoned.
        fits.chunks_mut(findings.len()).try_for_each(|fits| refine(backend, &self.pairs, fits))?;
        let overlaps: Vec<_> = fits.iter().map(|fit| geometry.overlap([fit.pair; 2], fit.shift)).collect();
        let mut results: Vec<_> =
            leads.iter().zip(fits).zip(spreads(backend, &self.pairs, &overlaps)?).collect();
        // Of a peak's wrap-arounds, the most significant comes first, and stands alone if it is sure.
        let rank = |lead: &Lead, fit: &Fit| if lead.doubted.is_none() { -fit.significance } else { 0.0 };
        results.sort_by(|((a, of_a), _), ((b, of_b), _)| rank(a, of_a).total_cmp(&rank(b, of_b)));

        for ((lead, fit), spread) in results {
            let is_precise = fit.error <= LARGEST_ERROR && distance(fit.shift, lead.shift) <= SAME;
            let claimed = match lead.doubted {
                Some(evidence) => evidence,
                None if fit.significance < FAINT * SIGNIFICANT => continue,
                None if fit.significance < SIGNIFICANT || !is_precise => evidence::ONLY_SPOT,
                None => evidence::SURE + (fit.significance / SIGNIFICANT).ln(),
            };
            let evidence = match spread {
                Spread::Wide => claimed,
                Spread::OnlySpot => claimed.min(evidence::ONLY_SPOT),
                Spread::OneOfSeveral => claimed.min(evidence::ONE_OF_SEVERAL),
            };
            let (shift, error) =
                if is_precise { (fit.shift, fit.error) } else { (lead.shift, 2.0 * LARGEST_ERROR) };
            findings[lead.pair].absorb(Findings {
                matches: vec![Match { shift, error, correlation: fit.correlation, evidence }],
                is_sure: lead.doubted.is_none() && evidence >= evidence::SURE,
                has_content: false,
            });
        }
        Ok(())
    }

    pub fn note_content(&self, backend: &mut B, open: &[usize], findings: &mut [Findings]) -> Result<()> {
        let Pairs { reference, moving, geometry, .. } = self.pairs;
        for (images, size) in [(reference, geometry.reference), (moving, geometry.moving)] {
            let step = [0, 1, 2].map(|axis| if axis < 2 && size[axis] > 2 { 2 } else { 0 });
            let (size, shift) =
                ([0, 1, 2].map(|axis| size[axis] - step[axis]), step.map(|step| step as isize));
            let on_itself =
                |&pair: &usize| Overlap { images: [self.slot(pair); 2], start: [0; 3], size, shift };
            let sums =
                backend.overlaps(images, images, &open.iter().map(on_itself).collect::<Vec<_>>(), 0.0)?;
            for (&pair, sums) in open.iter().zip(sums) {
                findings[pair].has_content |= sums.correlation(0.0).abs() >= CONTENT;
            }
        }
        Ok(())
    }
}
