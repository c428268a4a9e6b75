//! A second look at the links that the scan still needs: with the host's refinements, and without what all the tiles have in the
//! same place. Most faint links join tiles that precise ones tie together anyway.

use imagekit_core::executor::check_cancelled;
use rayon::prelude::*;

use super::measure::{Registered, measure};
use super::neighbours::Pair;
use super::solve::connect;
use crate::camera::{Fixed, LEAST_PLANES, Specimen, ripple, sample, shared_detail, shared_pattern};
use crate::register::{Matches, Parameters, Workers};
use crate::{Crop, Cuboid, Region, Result, Source};

/// So many tiles tell whether there is a pattern, and so many what it is.
const SAMPLES: [usize; 2] = [8, 32];
/// A pattern counts as noise in a link's standard error, so one with less than this, in pixels, was hardly pulled.
const PRECISE: f64 = 0.03;

pub(super) fn look_again(
    workers: &mut Workers,
    scan: Registered<'_>,
    pairs: &[Pair],
    matches: &mut [Matches],
) -> Result<()> {
    // A ripple matches itself precisely, at a place of its own.
    let has_ripple = has_ripple(scan)?;
    let error = |link: usize| {
        matches[link].sure().filter(|_| !has_ripple).map_or(f64::INFINITY, |sure| sure.covariance.in_plane())
    };
    let precise = (0..pairs.len()).filter(|&link| error(link) <= PRECISE);
    let sets = connect(scan.tiles.len(), precise.map(|link| pairs[link].tiles));
    let is_needed = |&link: &usize| sets[pairs[link].tiles[0]] != sets[pairs[link].tiles[1]];
    let mut open: Vec<_> = (0..pairs.len()).filter(is_needed).collect();
    // A lattice that repeats with the step of the stage would be taken for a pattern.
    let is_lattice = 2 * matches.iter().filter(|found| found.repeats()).count() > matches.len();
    let fixed = match open.iter().any(|&link| pairs[link].has_moved()) {
        true => find(scan, !is_lattice)?,
        false => Fixed::default(),
    };
    check_cancelled()?;
    open.retain(|&link| !fixed.is_empty() || error(link) > 2.0 * PRECISE);
    if open.is_empty() {
        return Ok(());
    }
    let specimens: Vec<_> =
        scan.sources.iter().map(|&source| Specimen { source, mask: None, fixed: Some(&fixed) }).collect();
    let sources = &Vec::from_iter(
        specimens
            .iter()
            .map(|specimen| if fixed.is_empty() { specimen.source } else { specimen as &dyn Source }),
    );
    let found = measure(
        workers,
        Registered { sources, parameters: &Parameters::LINK, ..scan },
        &Vec::from_iter(open.iter().map(|&link| pairs[link])),
        &mut |_| {},
    )?;
    for (link, found) in open.into_iter().zip(found) {
        // What matched at first may have been the pattern.
        if !found.all.is_empty() || matches[link].sure().is_none() {
            matches[link] = found;
        }
    }
    Ok(())
}

/// Whether the middles of the first and the last tile both have one.
pub(super) fn has_ripple(scan: Registered<'_>) -> Result<bool> {
    for &source in scan.sources.first().into_iter().chain(scan.sources.last()) {
        let sides = source.size();
        let size = [0, 1, 2].map(|axis| sides[axis].min([ripple::MIDDLE, ripple::MIDDLE, 1][axis]));
        let middle = Cuboid { origin: [0, 1, 2].map(|axis| (sides[axis] - size[axis]) / 2), size };
        if !ripple::shows_in(sample::plane(&Crop(source, Region::of(0, 0, middle)), 0..1, 0)?.view()) {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn find(scan: Registered<'_>, seeks_pattern: bool) -> Result<Fixed> {
    let [width, height, _] = scan.tiles[0].size;
    if scan.tiles.len() < LEAST_PLANES || scan.tiles.iter().any(|tile| tile.size[..2] != [width, height]) {
        return Ok(Fixed::default());
    }
    let read = |tiles: &[usize]| {
        let planes = tiles.par_iter().map(|&tile| sample::plane(scan.sources[tile], 0..1, 0));
        let mut planes = planes.collect::<Result<Vec<_>>>()?;
        // Strips are searched for padding and ripple anyway.
        Result::<_>::Ok((
            Fixed { has_padding: false, has_ripple: false, ..Fixed::blank(&mut planes) },
            planes,
        ))
    };
    let [few, many] = SAMPLES.map(|most| sample::spread(scan.tiles.len(), most, width * height));
    let (mut fixed, planes) = read(&few)?;
    if seeks_pattern && shared_detail(&planes).is_some() {
        drop(planes);
        let positions: Vec<_> = many.iter().map(|&tile| scan.tiles[tile].position).collect();
        fixed.pattern = shared_pattern(read(&many)?.1, &positions);
    }
    Ok(fixed)
}
