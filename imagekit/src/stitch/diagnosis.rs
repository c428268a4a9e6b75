//! Why most links along an axis fail.
//!
//! Some of the failed pairs are compared again as if the layout were wrong in one of the usual ways.

use super::measure::measure;
use super::neighbours::Pair;
use super::solve::Graph;
use super::{Link, Options, Scan, Verdict};
use crate::{Engine, Result, Shift};

/// So many pairs along each axis are compared again.
const SAMPLES: usize = 8;

/// A way for a layout to be wrong.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mistake {
    Reversed,
    Across,
    AcrossReversed,
    MoreOverlap,
    LessOverlap,
}

impl Mistake {
    const ALL: [Self; 5] =
        [Self::Reversed, Self::Across, Self::AcrossReversed, Self::MoreOverlap, Self::LessOverlap];

    /// Where the second tile would lie, if the layout made this mistake along x or y.
    fn offset(self, nominal: Shift, axis: usize, sides: [f64; 3]) -> Shift {
        let step = nominal.to_array()[axis] / sides[axis];
        let (along, step) = match self {
            Self::Reversed => (axis, -step),
            Self::Across => (1 - axis, step),
            Self::AcrossReversed => (1 - axis, -step),
            Self::MoreOverlap => (axis, 0.3 * step.signum()),
            Self::LessOverlap => (axis, 0.92 * step.signum()),
        };
        Shift::from_array([0, 1, 2].map(|axis| if axis == along { step * sides[axis] } else { 0.0 }))
    }

    /// `held` is the share of the links that held as the layout has them.
    fn explain(self, axis: usize, held: f64, overlap: f64) -> String {
        let (name, line) = [("x", "row"), ("y", "column")][axis];
        match self {
            Self::Reversed if held >= 0.25 => {
                format!("every other {line} seems to run backwards: check the order (snake or comb)")
            }
            Self::Reversed => {
                format!("{name} seems to run the other way: flip {name}, or check the origin corner")
            }
            Self::Across | Self::AcrossReversed => {
                "rows and columns seem to be swapped: check the order (by rows or by columns)".into()
            }
            Self::MoreOverlap | Self::LessOverlap => {
                format!(
                    "the overlap along {name} seems to be {:.0}%: check the overlap, or the pixel size",
                    100.0 * overlap
                )
            }
        }
    }
}

/// A warning for each of x and y along which most links fail.
pub(super) fn diagnose(
    engine: &Engine,
    scan: &Scan<'_>,
    graph: &Graph<'_>,
    links: &[Link],
    options: &Options,
) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for (axis, between) in ["left and right", "upper and lower"].into_iter().enumerate() {
        let along: Vec<_> =
            (0..links.len()).filter(|&link| graph.pairs[link].axis(graph.tiles) == axis).collect();
        let failed = |&link: &usize| matches!(links[link].verdict, Verdict::Failed | Verdict::Rejected);
        let failed: Vec<_> = along.iter().copied().filter(failed).collect();
        if 2 * failed.len() <= along.len() {
            continue;
        }
        let with_content: Vec<_> = failed.iter().filter(|&&link| graph.findings[link].has_content).collect();
        let sampled = with_content
            .iter()
            .step_by(with_content.len().div_ceil(SAMPLES).max(1))
            .map(|&&link| graph.pairs[link]);
        let held = 1.0 - failed.len() as f64 / along.len() as f64;
        let cause = match find_mistake(engine, scan, &sampled.collect::<Vec<_>>(), axis, options)? {
            Some((mistake, overlap)) => mistake.explain(axis, held, overlap),
            None if 2 * with_content.len() < failed.len() => {
                "their overlaps look empty: another channel may have more to go by".into()
            }
            None => {
                let limit = if options.max_shift.is_some() { "the maximum shift, " } else { "" };
                format!(
                    "check {limit}the order of the tiles, the size of the grid, the flips and the overlap"
                )
            }
        };
        warnings.push(format!(
            "{} of the {} links between {between} neighbours failed; {cause}",
            failed.len(),
            along.len()
        ));
    }
    Ok(warnings)
}

/// The mistake that makes the most of the pairs match, and the share of a side by which one then overlaps.
fn find_mistake(
    engine: &Engine,
    scan: &Scan<'_>,
    sampled: &[Pair],
    axis: usize,
    options: &Options,
) -> Result<Option<(Mistake, f64)>> {
    let sides = |pair: &Pair| scan.tiles[pair.tiles[0]].size.map(|side| side as f64);
    let trials = Mistake::ALL.into_iter().flat_map(|mistake| {
        sampled
            .iter()
            .map(move |pair| Pair { nominal: mistake.offset(pair.nominal, axis, sides(pair)), ..*pair })
    });
    let trials: Vec<_> = trials.collect();
    let found = measure(engine, scan, &trials, &Options { max_shift: None, ..options.clone() }, &mut |_| {})?;
    let tallies =
        Mistake::ALL.into_iter().zip(found.chunks(sampled.len().max(1))).filter_map(|(mistake, found)| {
            let sure = || sampled.iter().zip(found).filter(|(_, found)| found.is_sure);
            let (pair, first) = sure().next()?;
            Some((sure().count(), mistake, 1.0 - first.matches[0].shift[axis].abs() / sides(pair)[axis]))
        });
    let best =
        tallies.rev().max_by_key(|&(count, ..)| count).filter(|&(count, ..)| 3 * count >= sampled.len());
    Ok(best.map(|(_, mistake, overlap)| (mistake, overlap)))
}
