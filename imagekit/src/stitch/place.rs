use super::diagnosis::diagnose;
use super::measure::{self, Registered, measure};
use super::second_look::look_again;
use super::solve::{Graph, solve};
use super::{Basis, PlaceOptions, Placement, Scan, Tile, neighbours, stage_axes};
use crate::camera::Specimen;
use crate::register::{Intensity, Parameters};
use crate::{Crop, Cuboid, Engine, Region, Result, Source, Warning};

/// A warning names at most this many tiles.
const MOST_NAMES: usize = 100;

/// Finds where the tiles of a scan lie, to a fraction of a pixel.
///
/// Neighbours are compared where they should overlap, and on wider strips if nothing matches there. All the links are
/// then chosen and fitted together. Before that, a few pairs show whether the axes of a stage are
/// [flipped or swapped](super::StageAxes). `progress` is told the fraction of the links that is done, from 0 to 1.
///
/// # Errors
/// If an option is out of range, a tile cannot be read, or the GPU fails. Tiles that do not match are no error: see
/// [`Placement::warnings`].
pub fn place(
    engine: &Engine,
    scan: &Scan<'_>,
    options: PlaceOptions,
    progress: impl FnMut(f64) + Send,
) -> Result<Placement> {
    let placement = run(engine, scan, &options, &mut imagekit_core::executor::progress(progress))?;
    #[cfg(feature = "io")]
    let placement = {
        let joined = super::files::offsets::warnings(scan, &options, placement.channel)?;
        Placement { warnings: [joined, placement.warnings].concat(), ..placement }
    };
    Ok(placement)
}

pub(super) fn run(
    engine: &Engine,
    scan: &Scan<'_>,
    options: &PlaceOptions,
    progress: &mut dyn FnMut(f64),
) -> Result<Placement> {
    let channel = options.channel_in(scan)?;
    let crop =
        |source| Crop(source, Region::of(options.time, channel, Cuboid::whole(Source::shape(source).size())));
    let crops: Vec<_> = scan.sources.iter().map(crop).collect();
    // A mask makes samples `f32`, which would round a faint signal on a huge pedestal away.
    let intensities: Vec<_> = crops.iter().map(|crop| Intensity(crop)).collect();
    let masked: Vec<_> =
        intensities.iter().map(|tile| Specimen::masked(tile, options.mask.as_ref())).collect();
    let sources = &Vec::from_iter(
        masked
            .iter()
            .zip(&crops)
            .map(|(masked, crop)| if masked.mask.is_some() { masked as &dyn Source } else { crop }),
    );
    let registered = Registered {
        tiles: &scan.tiles,
        sources,
        max_shift: options.max_shift,
        parameters: &Parameters::ROUGH_LINK,
    };

    let abutting_and_overlapping = |tiles: &[Tile]| -> (Vec<_>, Vec<_>) {
        neighbours::pairs(tiles).into_iter().partition(|pair| pair.abuts(tiles))
    };
    let (mut abutting, mut pairs) = abutting_and_overlapping(&scan.tiles);
    if pairs.is_empty() && !abutting.is_empty() {
        let warnings =
            vec!["the tiles touch without overlapping, so they stay where the layout has them".into()];
        return Ok(Placement { warnings, channel, ..Placement::of_layout(scan) });
    }
    let workers = &mut measure::workers(engine)?;
    let reading = stage_axes::find(workers, registered, &pairs, scan.unconfirmed)?;
    let tiles = reading.as_ref().map_or(&scan.tiles, |reading| &reading.tiles);
    if reading.is_some() {
        (abutting, pairs) = abutting_and_overlapping(tiles);
    }
    let registered = Registered { tiles, ..registered };
    let mut matches = measure(workers, registered, &pairs, progress)?;
    look_again(workers, registered, &pairs, &mut matches)?;
    let graph = Graph { tiles, pairs: &pairs, matches: &matches };
    let mut placement = Placement { channel, ..solve(&graph) };
    if let Some(reading) = &reading {
        placement.stage_axes = reading.axes;
        placement.warnings.push(reading.warning.clone());
    }

    if pairs.is_empty() && scan.tiles.len() > 1 {
        placement
            .warnings
            .push("no two tiles touch; check the overlap, and that the positions are in pixels".into());
    }
    if !abutting.is_empty() && placement.bases.contains(&Basis::Group) {
        placement
            .warnings
            .push("some tiles touch without overlapping, so the layout says how those lie".into());
    }
    if 2 * pairs.iter().filter(|pair| !pair.has_moved() && pair.nominal.z == 0.0).count() > pairs.len() {
        placement.warnings.push("the layout has most tiles in one place, where a sensor's pattern matches too; check that the positions are in pixels".into());
    }
    placement.warnings.extend(diagnose(workers, registered, &graph, &placement.links, scan.channel_count())?);
    let used = || placement.links.iter().filter(|link| link.is_used());
    let without_z =
        used().filter(|link| link.standard_error().is_some_and(|error| error.z.is_infinite())).count();
    if without_z > 0 {
        let warning = format!(
            "{without_z} of the {} links that are used say nothing of z, and keep the layout's",
            used().count()
        );
        placement.warnings.push(warning.into());
    }
    for (basis, what) in [
        (Basis::Stage, "no trustworthy link, so placed by the stage model"),
        (Basis::Group, "not linked to the main part, so placed in groups by the stage model"),
        (
            Basis::Ambiguous,
            "faint, blurry, fibrous or repeating overlaps, so the position may be imprecise or a period off",
        ),
    ] {
        let tiles = scan.tiles.iter().zip(&placement.bases).filter(|&(_, &its)| its == basis);
        placement.warnings.extend(naming(what, tiles.map(|(tile, _)| tile)));
    }
    Ok(placement)
}

/// A warning that names some tiles, if there are any.
pub(super) fn naming<'a>(what: &str, tiles: impl Iterator<Item = &'a Tile>) -> Option<Warning> {
    let mut names: Vec<_> = tiles.map(|tile| tile.name.escape_debug().to_string()).collect();
    if names.len() > MOST_NAMES {
        names.splice(MOST_NAMES.., [format!("and {} more", names.len() - MOST_NAMES)]);
    }
    (!names.is_empty()).then(|| format!("{what}: {}", names.join(", ")).into())
}
