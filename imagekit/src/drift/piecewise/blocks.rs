//! A start for a frame that deforms further than a gradient reaches: phase correlation of overlapping blocks, made into a smooth field.

use glam::{Mat3A, Vec3A};
use imagekit_core::{Size, volume};

use super::evidence::Evidence;
use super::fit::{Fit, Stage};
use super::prior::Prior;
use super::template::{Template, moments};
use crate::drift::session::Session;
use crate::register::{Method, SHALLOW};
use crate::{Buffer, Result, SampleType, Shape, Source};

/// A block has about this side, in pixels, or half of the frame's. The next begins half a block further on.
const SIDE: usize = 64;
/// Blocks are cut out and registered about so many bytes at a time.
const BATCH_BYTES: usize = 32 << 20;
/// A block may lie this fraction of its side from where the frame's shift puts it.
const REACH: f64 = 1.0 / 3.0;
/// A block's shift stands for its middle to within about this many pixels, and the field is about this many large. Both heuristic.
const ROUGHNESS: f32 = 0.5;
const AMPLITUDE: f32 = 4.0;

/// Gives the pixels of a block that are not finite the mean of the others.
pub(in crate::drift) fn fill_with_mean(block: &mut [f32]) {
    if block.iter().any(|pixel| !pixel.is_finite()) {
        let [mean, _] = moments(block, |&pixel| pixel);
        block.iter_mut().filter(|pixel| !pixel.is_finite()).for_each(|pixel| *pixel = mean);
    }
}

/// The fit of a frame, with the coefficients that its blocks give.
pub(super) fn start(
    session: &mut Session<'_>,
    stage: Stage<'_>,
    template: &Template,
    frame: &dyn Source,
    fit: &Fit,
) -> Result<Fit> {
    let lattice = stage.lattice;
    let mut fit = Fit { in_template: fit.in_template.clone(), ..Fit::new(lattice, fit.frame, fit.level) };
    let (patch, counts, window) = (lattice.patches.size, lattice.patches.counts, lattice.patches.window());
    let overlay = stage.in_window(&fit)?;
    let laid = stage.backend.add_frames(frame, std::slice::from_ref(&overlay), window)?;

    let deep = if patch[2] == 1 { 1 } else { SHALLOW.div_ceil(patch[2]) };
    let sides: Size = std::array::from_fn(|axis| {
        if axis == 2 { deep.min(counts[2]) } else { SIDE.div_ceil(patch[axis]).min(counts[axis].div_ceil(2)) }
    });
    let size: Size = std::array::from_fn(|axis| sides[axis] * patch[axis]);
    let [xs, ys, zs] = [0, 1, 2].map(|axis| {
        let (last, stride) = (counts[axis] - sides[axis], sides[axis].div_ceil(2));
        Vec::from_iter((0..last).step_by(stride).chain([last]))
    });
    let all = zs.iter().flat_map(|&z| ys.iter().map(move |&y| [y, z]));
    let all: Vec<Size> = all.flat_map(|[y, z]| xs.iter().map(move |&x| [x, y, z])).collect();

    let mut evidence = Evidence::none(lattice);
    for firsts in all.chunks((session.chunk_bytes.min(BATCH_BYTES) / (8 * volume(size))).max(1)) {
        let cut = |[width, height, _]: Size, corner: Size, pixel: &dyn Fn(usize) -> f32| {
            let mut blocks = Buffer::zeros(Shape { t: firsts.len(), ..Shape::of(size) }, SampleType::F32)?;
            for (block, first) in
                bytemuck::cast_slice_mut::<_, f32>(&mut blocks.bytes).chunks_mut(volume(size)).zip(firsts)
            {
                let [left, top, front] = [0, 1, 2].map(|axis| corner[axis] + first[axis] * patch[axis]);
                for (row, out) in block.chunks_mut(size[0]).enumerate() {
                    let start = ((front + row / size[1]) * height + top + row % size[1]) * width + left;
                    out.iter_mut().zip(start..).for_each(|(out, at)| *out = pixel(at));
                }
                fill_with_mean(block);
            }
            Result::<_>::Ok(blocks)
        };
        let references = cut(template.size, overlay.corner, &|at| template.pixels[at])?;
        let moving = cut(window, [0; 3], &|at| laid[at][0] / laid[at][1])?;
        let found = session.registrar.with_options(
            |options| options.method(Method::Fast).max_shift(REACH * size[0].max(size[1]) as f64),
            |registrar| registrar.pairs(&references, &moving),
        )?;
        for (first, found) in firsts.iter().zip(found) {
            let Some(shift) = found.shift() else { continue };
            let [shift, errors] = [shift, found.standard_error()]
                .map(|each| Vec3A::from_array(each.map(|along| along as f32).to_array()));
            // A block speaks for the one or two patches in its middle along each axis.
            let information = (errors * errors + ROUGHNESS * ROUGHNESS).recip()
                * Vec3A::new(1.0, 1.0, f32::from(size[2] > 1));
            for corner in 0..8_usize {
                let [x, y, z] = [0, 1, 2].map(|axis| first[axis] + (sides[axis] - (corner >> axis & 1)) / 2);
                let information = Mat3A::from_diagonal((information / 8.0).into());
                evidence.add(
                    lattice.components,
                    (z * counts[1] + y) * counts[0] + x,
                    information,
                    shift,
                    Vec3A::ZERO,
                );
            }
        }
    }
    let mut prior = Prior::smooth(lattice, AMPLITUDE);
    prior.couple(lattice, &evidence);
    prior.fit(lattice, &evidence, &mut prior.variances.clone(), &mut fit.coefficients);
    Ok(fit)
}
