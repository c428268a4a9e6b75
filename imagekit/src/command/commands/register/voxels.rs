//! The voxel sizes of the two files.

use crate::io::ImageFile;
use crate::register::Model;
use crate::{Transform, Xyz};
use imagekit_core::Calibration;

use super::Args;
use crate::command::console;

/// Files round their pixel sizes, so smaller differences mean nothing.
const ROUNDING: f64 = 1e-3;
/// The scales that are searched in planes and in stacks, and how far an affine map's may differ among axes.
const MOST_SCALE: [f64; 2] = [2.0, 1.25];
const MOST_STRETCH: f64 = 1.1;

/// The proportions of a voxel, with a warning if the files differ by more than the model can undo.
pub fn common(files: &[ImageFile; 2], args: &Args, is_3d: bool) -> Xyz<f64> {
    let [reference, moving] = files.each_ref().map(|file| file.path().display());
    let [a, b] = files.each_ref().map(|file| {
        let own = &file.metadata().calibration;
        [own.x, own.y.or(own.x), own.z.filter(|_| is_3d)]
            .map(|side| side.filter(|side| side.is_normal()).map(f64::abs))
    });
    let ratios = [0, 1, 2].map(|axis| Some(a[axis]? / b[axis]?));
    let mut all = [Model::Translation, Model::Rigid, Model::Similarity, Model::Affine].into_iter();
    // A shift along z counts in slices, whatever their distance.
    let own = if args.model() == Model::Translation { [ratios[0], ratios[1], None] } else { ratios };
    if let Some(axis) = beyond(own, args.model(), is_3d) {
        let [a, b] = [a, b].map(|sides| sides[axis].unwrap_or_default());
        let (what, model) = (["pixels", "pixels", "slices"][axis], args.model());
        let own = if model == Model::Translation { "a shift".into() } else { format!("--model {model}") };
        let remedy = match all.find(|&wider| beyond(ratios, wider, is_3d).is_none()) {
            Some(wider) => format!("but --model {wider} can"),
            None => "and this one is beyond every model; resample one of them first".into(),
        };
        console::warn(format_args!(
            "{reference} has {what} of {a} µm and {moving} of {b} µm; {own} cannot undo a difference of scale, {remedy}"
        ));
    }
    let proportion = |axis: usize| [a, b].iter().find_map(|sides| Some(sides[axis]? / sides[0]?));
    if is_3d && args.model() != Model::Translation && args.voxel_size.is_none() && proportion(2).is_none() {
        console::warn(
            "neither file gives the size of a voxel, which is taken for a cube; --voxel-size states it",
        );
    }
    // Proportions that no microscope has are a file's mistake.
    let is_sound = |ratio: &f64| (1e-4..1e4).contains(ratio);
    args.voxel_size.unwrap_or(Xyz::from_fn(|axis| proportion(axis).filter(is_sound).unwrap_or(1.0)))
}

/// An axis along which the ratio of the voxels' sides is more than a model can undo.
fn beyond(ratios: [Option<f64>; 3], model: Model, is_3d: bool) -> Option<usize> {
    let most = if model > Model::Rigid { MOST_SCALE[usize::from(is_3d)] } else { 1.0 };
    let scale = ratios.into_iter().flatten().next()?.clamp(most.recip(), most);
    let stretch = ROUNDING + if model == Model::Affine { MOST_STRETCH.ln() } else { 0.0 };
    ratios.iter().position(|ratio| ratio.is_some_and(|ratio| (ratio / scale).ln().abs() > stretch))
}

/// The calibration of the moving image once it lies on the reference's grid by `map`.
pub fn on_grid(
    reference: &Calibration,
    moving: &Calibration,
    map: Transform,
    model: Model,
    is_3d: bool,
) -> Calibration {
    let sides = [moving.x, moving.y, moving.z];
    // A step along an axis of the grid is so long in the moving image.
    let scaled = |axis: usize| {
        let steps = (0..3).map(|row| (map.rows()[row][axis], sides[row])).filter(|&(step, _)| step != 0.0);
        let squares = steps.map(|(step, side)| Some((step * side?).powi(2))).sum::<Option<f64>>();
        if model > Model::Rigid { squares.map(f64::sqrt) } else { sides[axis] }
    };
    Calibration {
        x: reference.x.or(scaled(0)),
        y: reference.y.or(scaled(1)),
        z: if is_3d && model != Model::Translation {
            reference.z.or(scaled(2))
        } else {
            moving.z.or(reference.z)
        },
        ..moving.clone()
    }
}
