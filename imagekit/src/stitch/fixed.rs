//! A second look at the links that are not sure or not precise, without what all the tiles have in the same place.

use rayon::prelude::*;

use super::measure::{Registered, measure};
use super::neighbours::Pair;
use crate::camera::{Fixed, Halves, LEAST_PLANES, Specimen, sample, shared_detail};
use crate::register::Matches;
use crate::{Engine, Result, Source};

/// So many tiles tell whether there is a pattern, and so many what it is.
const SAMPLES: [usize; 2] = [8, 32];
/// A pattern counts as noise in a link's standard error, so one with less than this, in pixels, was hardly pulled.
const PRECISE: f64 = 0.03;

pub(super) fn look_again(
    engine: &Engine,
    scan: Registered<'_>,
    pairs: &[Pair],
    matches: &mut [Matches],
) -> Result<()> {
    // A lattice that repeats with the step of the stage would be taken for a pattern.
    let is_lattice = 2 * matches.iter().filter(|found| found.repeats()).count() > matches.len();
    let is_open = |&link: &usize| {
        matches[link].sure().is_none_or(|sure| sure.covariance.in_plane() > PRECISE)
            && !(is_lattice && matches[link].repeats())
            && pairs[link].has_moved()
    };
    let open: Vec<_> = (0..pairs.len()).filter(is_open).collect();
    let [width, height, _] = scan.tiles[0].size;
    if open.is_empty()
        || scan.tiles.len() < LEAST_PLANES
        || scan.tiles.iter().any(|tile| tile.size[..2] != [width, height])
    {
        return Ok(());
    }
    let read = |most: usize| {
        let tiles = sample::spread(scan.tiles.len(), most, width * height).into_par_iter();
        let mut planes =
            tiles.map(|tile| sample::plane(scan.sources[tile], 0..1, 0)).collect::<Result<Vec<_>>>()?;
        // Strips are searched for padding anyway.
        Result::<_>::Ok((Fixed { has_padding: false, ..Fixed::blank(&mut planes) }, planes))
    };
    let (mut fixed, planes) = read(SAMPLES[0])?;
    if shared_detail(&planes).is_some() {
        drop(planes);
        let planes = read(SAMPLES[1])?.1;
        fixed.pattern = Halves::of(&planes).denoised(&planes[0]);
    }
    if fixed.is_empty() {
        return Ok(());
    }
    let specimens: Vec<_> =
        scan.sources.iter().map(|&source| Specimen { source, mask: None, fixed: Some(&fixed) }).collect();
    let sources = &Vec::from_iter(specimens.iter().map(|specimen| specimen as &dyn Source));
    let found = measure(
        engine,
        Registered { sources, ..scan },
        &Vec::from_iter(open.iter().map(|&link| pairs[link])),
        &mut |_| {},
    )?;
    for (link, found) in open.into_iter().zip(found) {
        // What was doubtful at first may have been the pattern.
        if found.sure().is_some() || matches[link].sure().is_none() {
            matches[link] = found;
        }
    }
    Ok(())
}
