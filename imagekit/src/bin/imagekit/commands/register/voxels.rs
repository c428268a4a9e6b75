//! The voxel sizes of the two files.

use imagekit::Xyz;
use imagekit::io::ImageFile;
use imagekit::register::Model;

use super::Args;
use crate::console;

/// Files round their pixel sizes, so smaller differences mean nothing.
const ROUNDING: f64 = 1e-3;

/// The proportions of a voxel, with a warning if the files differ by more than the model can undo.
pub fn common(files: &[ImageFile; 2], args: &Args, is_3d: bool) -> Xyz<f64> {
    let [reference, moving] = files.each_ref().map(|file| file.path().display());
    let [a, b] = files.each_ref().map(|file| {
        let own = &file.metadata().calibration;
        [own.x, own.y.or(own.x), own.z.filter(|_| is_3d)]
            .map(|side| side.filter(|side| side.is_normal()).map(f64::abs))
    });
    let ratios = [0, 1, 2].map(|axis| Some(a[axis]? / b[axis]?));
    let undone = if args.model == Model::Similarity { ratios[0].unwrap_or(1.0) } else { 1.0 };
    let differs = |axis: &usize| ratios[*axis].is_some_and(|ratio| (ratio / undone - 1.0).abs() > ROUNDING);
    let axes = if args.model == Model::Translation { 2 } else { 3 };
    if let Some(axis) = (0..axes).find(differs).filter(|_| args.model != Model::Affine) {
        let [a, b] = [a, b].map(|sides| sides[axis].unwrap_or_default());
        let (what, wider) = [("pixels", "similarity"), ("pixels", "affine"), ("slices", "affine")][axis];
        let own = if args.model == Model::Translation {
            "a shift".into()
        } else {
            format!("--model {}", args.model)
        };
        console::warn(format_args!(
            "{reference} has {what} of {a} µm and {moving} of {b} µm; {own} cannot undo a difference of scale, but --model {wider} can"
        ));
    }
    let proportion = |axis: usize| [a, b].iter().find_map(|sides| Some(sides[axis]? / sides[0]?));
    if is_3d && args.model != Model::Translation && args.voxel_size.is_none() && proportion(2).is_none() {
        console::warn(
            "neither file gives the size of a voxel, which is taken for a cube; --voxel-size states it",
        );
    }
    // Proportions that no microscope has are a file's mistake.
    let is_sound = |ratio: &f64| (1e-4..1e4).contains(ratio);
    args.voxel_size.unwrap_or(Xyz::from_fn(|axis| proportion(axis).filter(is_sound).unwrap_or(1.0)))
}
