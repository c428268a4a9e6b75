//! A layout's positions in pixels, which only its tiles can tell.

use std::collections::HashMap;
use std::ops::Mul;

use imagekit_core::Size;

use crate::io::Calibration;
use crate::io::limits::MAX_SIDE;
use crate::stitch::layout::{Entry, Unit, some_of};
use crate::stitch::position::absurd;
use crate::stitch::{Layout, Position};
use crate::{Error, Remedy, Result, Warning, Xyz};

/// How many times the length of all tiles in a row a tile may lie from the middle one.
const MAX_DISTANCE: f64 = 100.0;

/// How many pixels a step of 1 in the layout is. Along z it is 0 if that is unknown, or means nothing.
pub fn scale(layout: &Layout, sizes: &[Size], calibration: &Calibration) -> Result<Xyz<f64>> {
    let largest = Xyz::from_fn(|axis| sizes.iter().map(|size| size[axis]).max().unwrap_or(1) as f64);
    let scale = match (layout.unit, layout.pixel_size.or(calibration.x), layout.pixel_size.or(calibration.y))
    {
        (Unit::Sample, ..) => Xyz::all(1.0),
        (Unit::Cell([x, y]), ..) => Xyz::new(x * largest.x, y * largest.y, largest.z),
        (Unit::Micrometre, Some(x), y) => {
            Xyz::new(1.0 / x, 1.0 / y.unwrap_or(x), calibration.z.map_or(0.0, f64::recip))
        }
        (Unit::Micrometre, None, _) => {
            let cause = "its positions are lengths, but the tiles have no calibration";
            return Err(layout.refusal(Warning::new(cause, Remedy::PixelSize)));
        }
    };
    // A single plane's z is its focus.
    Ok(Xyz { z: if largest.z == 1.0 { 0.0 } else { scale.z }, ..scale })
}

pub fn in_pixels(
    layout: &Layout,
    sizes: &[Size],
    scale: Xyz<f64>,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Position>> {
    let entries = &layout.entries;
    let varies_in_z = entries.iter().any(|entry| entry.position.z != entries[0].position.z);
    match (sizes.iter().any(|size| size[2] > 1), layout.unit) {
        (true, _) if varies_in_z && scale.z == 0.0 => {
            warnings.push(layout.remark(None, "z is ignored, since the distance between slices is unknown"));
        }
        (false, Unit::Sample) if varies_in_z => {
            warnings.push(layout.remark(None, "z is ignored, since the tiles are single planes"));
        }
        _ => {}
    }
    let positions: Vec<_> = entries.iter().map(|entry| entry.position.zip_with(scale, f64::mul)).collect();
    check_distances(layout, sizes, &positions)?;

    let mut taken = HashMap::with_capacity(positions.len());
    let mut repeated = Vec::new();
    for (n, position) in positions.iter().enumerate() {
        // Adding zero turns -0 into 0.
        let first = *taken.entry(position.to_array().map(|along| (along + 0.0).to_bits())).or_insert(n);
        repeated.extend((first != n).then_some([first, n]));
    }
    if !repeated.is_empty() && taken.len() > 1 {
        let pair = |&[first, n]: &[usize; 2]| format!("{} with {}", entries[n].name(), entries[first].name());
        let cause = format!(
            "images share a position, and would be blended: {}; if they are tiles, correct the position, or leave one out",
            some_of(repeated.iter().map(pair), repeated.len())
        );
        let problem = layout.remark(entries[repeated[0][1]].line, Warning::new(cause, Remedy::PartsOrRounds));
        return Err(Error::Layout { problems: vec![problem] });
    } else if !repeated.is_empty() {
        // One place for all tiles says only that they are unknown, as in Fiji.
        let names = some_of(repeated.iter().map(|&[_, n]| entries[n].name()), repeated.len());
        let cause = format!("an earlier tile has the very position of {names}, and is blended with it");
        warnings.push(layout.remark(None, Warning::new(cause, Remedy::Parts)));
    }
    Ok(positions)
}

/// Refuses tiles that a slip of the hand or a wrong unit has put far away.
fn check_distances(layout: &Layout, sizes: &[Size], positions: &[Position]) -> Result<()> {
    let bounds = [0, 1, 2].map(|axis| {
        let mut along: Vec<_> = positions.iter().map(|position| position[axis]).collect();
        let middle = *along.select_nth_unstable_by((positions.len() - 1) / 2, f64::total_cmp).1;
        let in_a_row: f64 = sizes.iter().map(|size| size[axis] as f64).sum();
        (middle, (MAX_DISTANCE * in_a_row).min(MAX_SIDE as f64))
    });
    let problem = |(position, entry): (&Position, &Entry)| {
        let is_near =
            position.iter().zip(bounds).all(|(along, (middle, most))| (along - middle).abs() <= most);
        (!is_near || absurd(*position).is_some()).then(|| {
            let message = format!(
                "{} lies at {position} px, far from the other tiles; check its position and the unit",
                entry.name()
            );
            layout.remark(entry.line, message)
        })
    };
    let problems: Vec<_> = positions.iter().zip(&layout.entries).filter_map(problem).collect();
    if problems.is_empty() { Ok(()) } else { Err(Error::Layout { problems }) }
}
