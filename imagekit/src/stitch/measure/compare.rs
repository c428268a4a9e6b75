//! Comparing held tiles, on wider strips for as long as nothing is sure.

use std::collections::BTreeMap;

use imagekit_core::engine::Correlator;
use imagekit_core::volume;

use super::cuts::{Cut, Cutter, Width};
use crate::register::{self, Geometry, Matches, Parameters, Prior, as_intensities, match_frames};
use crate::stitch::neighbours::Pair;
use crate::{Buffer, Crop, Cuboid, Frames, Result, Shift, Source};

type Strip<'a> = Crop<Buffer<&'a [u8]>>;

/// The strips of one pair, with its `number` among those that are compared together.
struct Strips {
    number: usize,
    pair: usize,
    cut: Cut,
    is_searched: bool,
    /// A shift between the tiles that fitted on narrower strips.
    rival: Option<Shift>,
}

pub(super) struct Comparer<'a> {
    pub cutter: &'a Cutter<'a>,
    pub pairs: &'a [Pair],
    pub parameters: &'a Parameters,
    /// Gives a box of the tile on one side of a pair.
    pub strip: &'a (dyn Fn(usize, usize, Cuboid) -> Strip<'a> + Sync),
}

impl Comparer<'_> {
    /// The matches between the whole tiles of the pairs with these numbers. No batch has more voxels than the first strips
    /// of them all.
    pub fn compare(&self, correlator: &mut dyn Correlator, pairs: &[usize]) -> Result<Vec<Matches>> {
        let cut = |&pair: &usize, width| self.cutter.cut(&self.pairs[pair], width);
        let voxels = |[a, b]: [_; 2]| volume(a).max(volume(b));
        let room: usize = pairs.iter().map(|pair| voxels(cut(pair, Width::Expected).sizes())).sum();
        let (mut matches, mut tried) = (vec![Matches::default(); pairs.len()], vec![None; pairs.len()]);
        for width in Width::ALL {
            let mut batches = BTreeMap::<_, Vec<_>>::new();
            for (number, (pair, found)) in pairs.iter().zip(&matches).enumerate() {
                // Content that matches nothing suggests that the stage erred. The rest gets a glance at the widest.
                let is_thorough = width == Width::Expected || found.has_content;
                let cut = cut(pair, width);
                if found.sure().is_none()
                    && !found.repeats()
                    && (is_thorough || width == Width::Widest)
                    && tried[number].replace(cut) != Some(cut)
                {
                    batches.entry(cut.sizes()).or_default().push(Strips {
                        number,
                        pair: *pair,
                        cut,
                        is_searched: is_thorough,
                        rival: found.plausible_near(-self.pairs[*pair].nominal),
                    });
                }
            }
            for batch in batches.iter().flat_map(|(&sizes, all)| all.chunks((room / voxels(sizes)).max(1))) {
                for (strips, found) in batch.iter().zip(self.match_strips(correlator, batch)?) {
                    matches[strips.number].absorb(found);
                }
            }
        }
        Ok(matches)
    }

    fn match_strips(&self, correlator: &mut dyn Correlator, batch: &[Strips]) -> Result<Vec<Matches>> {
        let [reference, moving] = [0, 1].map(|side| {
            let strips: Vec<_> =
                batch.iter().map(|&Strips { pair, cut, .. }| (self.strip)(pair, side, cut.0[side])).collect();
            let sample_type = strips[0].sample_type();
            Frames(strips, sample_type)
        });
        // Every tile holds the sensor's pattern and the lamp's shading, which match where the stage did not move.
        let prior = |&Strips { pair, cut, is_searched, rival, .. }: &Strips| Prior {
            expected: cut.convert(self.pairs[pair].nominal),
            reach: self.cutter.max_shift,
            camera: self.pairs[pair].has_moved().then(|| cut.convert(Shift::ZERO)),
            rival: rival.map(|shift| cut.convert(-shift)),
            is_searched,
        };
        let priors: Vec<_> = batch.iter().map(prior).collect();
        let furthest = priors
            .iter()
            .flat_map(|prior| prior.expected.iter())
            .fold(0.0, |most, along| along.abs().max(most));
        let ([a, b], options) = (
            batch[0].cut.sizes(),
            register::Options::new().max_shift(furthest + self.cutter.max_shift + 1.0),
        );
        let geometry = &Geometry::new(a, b, &options)?;
        let mut matches = as_intensities([&reference, &moving], |strips| {
            match_frames(correlator, strips, geometry, self.parameters, &priors)
        })?;
        for (found, Strips { cut, .. }) in matches.iter_mut().zip(batch) {
            // Shifts between strips become shifts between tiles.
            found.all.iter_mut().for_each(|found| found.shift = -cut.convert(found.shift));
        }
        Ok(matches)
    }
}
