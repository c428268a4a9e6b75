//! Whether the files that were joined into each tile lie on one another. Those of several rounds of imaging do not, and no header tells them
//! from the channels or time points of one scan.

use crate::camera::{Plane, Specimen, sample};
use crate::io::parts::{CHANNEL, TIME};
use crate::register::{Doubt, Intensity, Options, RegistrarState, Registration};
use crate::stitch::layout::Entry;
use crate::stitch::{PlaceOptions, Scan};
use crate::{Crop, Cuboid, Engine, Region, Remedy, Result, View, Warning};

/// So many tiles are looked at, in at most so many other channels, and as many time points.
const TILES: usize = 5;
const PLANES: usize = 8;
/// Of each, the middle of at most this side.
const SIDE: usize = 512;
/// Two planes lie apart from this many pixels on, beyond three standard errors.
const APART: f64 = 1.0;

/// A warning for the joined channels, and one for the joined time points, that do not lie on the plane which the tiles are placed by.
pub fn warnings(scan: &Scan<'_>, options: &PlaceOptions, channel: usize) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    let Some(layout) = &scan.layout else { return Ok(warnings) };
    for (axis, count, own) in
        [(CHANNEL, scan.channel_count(), channel), (TIME, scan.time_point_count(), options.time)]
    {
        let is_joined =
            |Entry { parts, .. }: &Entry| parts.iter().any(|part| part.labels[axis] != parts[0].labels[axis]);
        if !layout.entries.iter().any(is_joined) {
            continue;
        }
        let others = Vec::from_iter(
            sample::spread(count - 1, PLANES, 1).into_iter().map(|n| n + usize::from(n >= own)),
        );
        let at = |n: usize| if axis == TIME { [n, channel] } else { [options.time, n] };
        let name = |n: usize| match scan.metadata.channel_names.get(n).filter(|name| !name.is_empty()) {
            _ if axis == TIME => format!("time point {n}"),
            Some(name) => format!("channel {n} ({name})"),
            None => format!("channel {n}"),
        };
        let found = measure(scan, options, at(own), &Vec::from_iter(others.iter().map(|&n| at(n))))?;
        let apart = others
            .iter()
            .zip(found)
            .filter_map(|(&n, found)| Some(format!("{} {}", name(n), movement(&found)?)));
        let apart = Vec::from_iter(apart).join(", ");
        if !apart.is_empty() {
            let cause = format!(
                "the images of each tile are joined without being aligned, but against {}, {apart}",
                name(own)
            );
            warnings.push(layout.remark(None, Warning::new(cause, Remedy::Rounds)));
        }
    }
    Ok(warnings)
}

/// Each of the `others` against the `lead`, in each of some tiles. Planes are named by their time and channel.
fn measure(
    scan: &Scan<'_>,
    options: &PlaceOptions,
    lead: [usize; 2],
    others: &[[usize; 2]],
) -> Result<Vec<Vec<Registration>>> {
    let mut registrar = RegistrarState::new(&Engine::cpu(), Options::new())?;
    registrar.names_model = true;
    let mut found = vec![Vec::new(); others.len()];
    for tile in sample::spread(scan.tiles.len(), TILES, 1) {
        let size = scan.tiles[tile].size;
        let middle = Cuboid::from_fn(|axis| {
            let side = if axis < 2 { size[axis].min(SIDE) } else { size[axis] };
            (size[axis] - side) / 2..(size[axis] + side) / 2
        });
        let plane = |[t, c]: [usize; 2]| -> Result<Plane> {
            let whole = Crop(&scan.sources[tile], Region::of(t, c, Cuboid::whole(size)));
            let intensity = Intensity(&whole);
            let masked = Specimen::masked(&intensity, options.mask.as_ref());
            sample::plane(&Crop(&masked, Region::of(0, 0, middle)), 0..1, 0)
        };
        let reference = plane(lead)?;
        for (found, &other) in found.iter_mut().zip(others) {
            found.extend(registrar.pairs(&View::new(&reference), &View::new(&plane(other)?))?);
        }
    }
    Ok(found)
}

/// How a plane has moved, if two tiles show that, and no more show that it has not. One tile may mislead where the stains differ.
fn movement(tiles: &[Registration]) -> Option<String> {
    let (mut moved, still): (Vec<_>, Vec<_>) = tiles
        .iter()
        .filter_map(|tile| Some((tile.shift()?.length(), tile.standard_error().length())))
        .partition(|&(length, error)| length > APART + 3.0 * error);
    let turned = tiles.iter().filter(|tile| matches!(tile.doubt(), Some(Doubt::Turned(_)))).count();
    moved.sort_by(|a, b| a.0.total_cmp(&b.0));
    (moved.len() + turned >= still.len().max(tiles.len().min(2))).then(|| match moved.get(moved.len() / 2) {
        Some((length, _)) if moved.len() >= turned => format!("is shifted by {length:.1} px"),
        _ => "is turned or scaled".into(),
    })
}
