//! `imagekit register`.

mod args;
mod report;
mod selection;
mod voxels;

use crate::io::{ImageFile, ImageWriter, Metadata, PlaneTable, Shape};
use crate::register::{Model, Registrar, Registration};
use crate::{Crop, Engine, Resampled, Resampler, Shift, Transform, Workload, Xyz, copy};
use anyhow::ensure;
use imagekit_core::{chunks, volume};

pub use self::args::Args;
use self::selection::Selection;
use super::Outcome;
use crate::command::device::Device;
use crate::command::guard::{self, Guard};
use crate::command::{console, wording};

/// With `--each-plane`, about this many pixels are registered between two steps of the progress bar.
const CHUNK_PIXELS: usize = 64 << 20;

pub fn run(args: &Args, device: Device) -> anyhow::Result<Outcome> {
    let files = args.reading.open_pair([&args.reference, &args.moving])?;
    // A file with no time axis serves at every time, but --time must choose something.
    let timeless = files.iter().all(|file| file.shape().t == 1);
    let time = |side: usize| args.time.filter(|_| timeless || files[side].shape().t > 1);
    let reference = &Selection::new(&files[0], time(0), args.channel)?;
    let moving =
        &Selection::new(&files[1], args.moving_time.or(time(1)), args.moving_channel.or(args.channel))?;
    check_pairing(reference, moving, args)?;
    let grid = Shape { z: files[usize::from(args.each_plane)].shape().z, ..files[0].shape() };
    let (whole, guard) = (files[1].shape(), Guard::default().reads([&args.reference]));
    let guard = guard.reads(&args.matching.mask).reads(&args.moving_mask);
    let is_whole =
        moving.time_points() == whole.t && grid.z >= whole.z && grid.y >= whole.y && grid.x >= whole.x;
    if is_whole {
        guard.rewrites(&files[1], args.output.as_ref())
    } else {
        guard.reads([&args.moving]).writes(&args.output)
    }
    .check()?;
    let shape = Shape { t: moving.time_points(), c: whole.c, ..grid };
    let is_3d = !args.each_plane && files.iter().any(|file| file.shape().z > 1);
    let metadata_for = |map: Transform| {
        let mut own = moving.all_channels().frames(false).metadata();
        let calibration = voxels::on_grid(files[0].calibration(), &own.calibration, map, args.model(), is_3d);
        // The first voxel's place counts in the moving image's own, which only a scale makes differ.
        if args.model() <= Model::Rigid {
            own.calibration = calibration.clone();
        }
        Metadata { calibration, ..on_grid(&files[0], own, shape, map.apply(Shift::ZERO)) }
    };
    if let Some(path) = &args.output {
        // A bad name fails before the work. The metadata depends on the shift.
        drop(ImageWriter::create(path, &metadata_for(Transform::IDENTITY), args.writing.options())?);
    }

    if let Some(output) = &args.output {
        guard::warn_if_inside(output, &args.reference);
        guard::warn_if_inside(output, &args.moving);
    }
    let voxel = voxels::common(&files, args, is_3d);
    let aligning =
        args.output.as_ref().map_or(Workload::NONE, |_| Workload::resampling(shape, files[1].sample_type()));
    let (engine, found) = find(args, [reference, moving], voxel, device, aligning)?;
    report::print(&found, args, is_3d, voxel)?;

    let doubtful = found.iter().filter(|registration| args.applied(registration).is_none()).count();
    let Some(path) = args.output.as_deref() else {
        return Ok(Outcome::of(&found));
    };
    let is_narrow = |one: &Registration| args.applied(one).is_none() && one.best_of_model().is_some();
    let or =
        if found.iter().any(is_narrow) { "; to shift all the same, give --model translation" } else { "" };
    if doubtful == found.len() {
        console::warn(format_args!("{} is not written, since no shift can be trusted{or}", path.display()));
        return Ok(Outcome::Untrustworthy);
    }
    let metadata = metadata_for(args.applied(&found[0]).unwrap_or(Transform::IDENTITY));
    let mut aligned = args.writing.create(path, &metadata)?;
    let undoing = |registration: &Registration| {
        let resampler = Resampler::undoing(args.applied(registration).unwrap_or(Transform::IDENTITY));
        resampler.interpolation(args.matching.interpolation).fill(metadata.stored_zero())
    };
    let (frames, moves) =
        (moving.all_channels().frames(args.each_plane), found.iter().map(undoing).collect());
    let resampled = Resampled::new(&engine, frames, moves, metadata)?;
    copy(&resampled, &mut aligned, console::fraction_bar("aligning").1)?;
    drop(resampled);
    crate::command::files::finish(aligned, files)?;
    if doubtful > 0 {
        console::warn(format_args!(
            "{}: {doubtful} of {} planes have no trustworthy shift, and are left unmoved{or}",
            path.display(),
            found.len()
        ));
    }
    Ok(Outcome::of(&found))
}

/// The moving image's metadata, on the reference's grid. That lies at the reference's stage position, or else `shift`
/// from the moving image's.
fn on_grid(reference: &ImageFile, moving: Metadata, shape: Shape, shift: Shift) -> Metadata {
    let (mut metadata, reference) = (moving.aligned(shape, shift, |_| 0.0), reference.metadata());
    if let (Some(x), Some(y)) = (reference.position.x, reference.position.y) {
        (metadata.position.x, metadata.position.y) = (Some(x), Some(y));
        metadata.has_unitless_position = reference.has_unitless_position;
        metadata.planes = PlaneTable::from_fn(shape, |plane| {
            let mut info = metadata.planes.get(plane);
            (info.position.x, info.position.y) = (None, None);
            info
        });
    }
    metadata
}

fn check_pairing(reference: &Selection<'_>, moving: &Selection<'_>, args: &Args) -> anyhow::Result<()> {
    if args.each_plane {
        ensure!(
            reference.planes() == 1 || reference.planes() == moving.planes(),
            "{} has {} planes and {} has {}; --each-plane needs as many in each, or a reference of one",
            reference.file.path().display(),
            reference.planes(),
            moving.file.path().display(),
            moving.planes(),
        );
        return Ok(());
    }
    for side in [reference, moving] {
        let (path, count) = (side.file.path().display(), side.time_points());
        let pairable = [1, moving.planes()].contains(&reference.planes());
        let or = if pairable { ", or give --each-plane" } else { "" };
        ensure!(count == 1, "{path} has {count} time points; choose one with --time or --moving-time{or}");
    }
    ensure!(
        args.model() == Model::Translation || (reference.planes() == 1) == (moving.planes() == 1),
        "--model {} needs two planes or two stacks, but {} has {} planes and {} has {}{}",
        args.model(),
        reference.file.path().display(),
        reference.planes(),
        moving.file.path().display(),
        moving.planes(),
        if reference.planes() == 1 { "; for a matrix for each plane, give --each-plane" } else { "" },
    );
    if reference.planes() == 1 && moving.planes() > 1 {
        console::warn(format_args!(
            "the one plane of {} is sought in 3D; for a shift of each plane, give --each-plane",
            reference.file.path().display()
        ));
    }
    Ok(())
}

/// The engine is chosen for the `later` work too.
fn find(
    args: &Args,
    [reference, moving]: [&Selection<'_>; 2],
    voxel: Xyz<f64>,
    device: Device,
    later: Workload,
) -> anyhow::Result<(Engine, Vec<Registration>)> {
    let [reference, moving] = [reference, moving].map(|side| side.frames(args.each_plane));
    let (engine, options) = device.start_during(
        || args.options([&reference, &moving].map(|side| side.size().into()), voxel),
        |options| Workload::registration(&*reference, &*moving, options) + later,
    )?;
    let mut registrar = Registrar::new(&engine, options)?;
    let progress = console::progress("registering", moving.frame_count() as u64);
    let mut found = Vec::new();
    let names = format!("{} and {}", args.reference.display(), args.moving.display());
    for frames in chunks(0..moving.frame_count(), (CHUNK_PIXELS / volume(moving.size())).max(1)) {
        let references =
            Crop::frames(&*reference, if reference.frame_count() == 1 { 0..1 } else { frames.clone() });
        let registered = registrar.sources(&references, &Crop::frames(&*moving, frames));
        found.extend(registered.map_err(|error| wording::about(&names, error))?);
        progress.set_position(found.len() as u64);
    }
    Ok((engine, found))
}
