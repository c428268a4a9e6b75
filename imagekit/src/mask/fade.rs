//! Fading an image towards its gaps, as a window does towards its edges.

use imagekit_core::Size;
use imagekit_core::executor::{is_cancelled, until_cancelled};

use super::fill;

/// The radii of the three box filters that blur the mask, so that it rises over about 8 pixels, and of those that give the
/// background. Shading is background, and would otherwise take the shape of the mask.
const RADII: [usize; 2] = [3, 6];
/// Every so many pixels tell how dense the valid ones are. It is prime, to fall in with no mesh.
const STRIDE: usize = 37;

/// Replaces an image by its detail under a soft mask, and returns that mask, and the background with NaN in the gaps. The mask is 0 at the edge of a gap and within it, but
/// hardly falls for a stray pixel, which is [filled](fill()).
pub(crate) fn fade(pixels: &mut [f32], size @ [width, height, _]: Size) -> [Vec<f32>; 2] {
    let [mut weights, mut backgrounds] = [(); 2].map(|()| Vec::with_capacity(pixels.len()));
    for row in until_cancelled(pixels.chunks(width)) {
        weights.extend(row.iter().map(|pixel| f32::from(pixel.is_finite())));
        backgrounds.extend(row.iter().map(|pixel| pixel * 0.0));
    }
    fill(pixels, size);
    let planes = pixels.chunks_mut(width * height).zip(weights.chunks_mut(width * height));
    for ((pixels, weights), kept) in until_cancelled(planes).zip(backgrounds.chunks_mut(width * height)) {
        if weights.contains(&0.0) {
            let are_valid: Vec<_> = weights.iter().step_by(STRIDE).map(|&weight| weight > 0.0).collect();
            blur(weights, width, RADII[0]);
            // Gaps that are spread finely over the plane have no edge.
            let at_valid = weights.iter().step_by(STRIDE).zip(are_valid).filter(|(_, is_valid)| *is_valid);
            let mut around: Vec<_> = at_valid.map(|(&weight, _)| weight).collect();
            around.sort_unstable_by(f32::total_cmp);
            let usual = around.get(around.len() * 3 / 4).copied().unwrap_or(1.0);
            weights.iter_mut().for_each(|weight| {
                let t = (2.0 * *weight / usual - 1.0).clamp(0.0, 1.0);
                *weight = t * t * (3.0 - 2.0 * t);
            });
        }
        if is_cancelled() {
            break;
        }
        // A large offset would round the background more than the pixels.
        let origin = pixels[pixels.len() / 2];
        let mut background: Vec<_> = pixels.iter().map(|pixel| pixel - origin).collect();
        blur(&mut background, width, RADII[1]);
        for ((pixel, background), weight) in pixels.iter_mut().zip(&background).zip(weights) {
            *pixel = *weight * (*pixel - origin - background);
        }
        kept.iter_mut().zip(background).for_each(|(kept, background)| *kept += background);
    }
    [weights, backgrounds]
}

/// Three box filters along each axis of a plane, which are nearly a Gaussian. Edges repeat.
fn blur(plane: &mut [f32], width: usize, radius: usize) {
    let mut other = plane.to_vec();
    // Rows are summed whole, which vectorises, so the plane is transposed for the other axis.
    for width in [width, plane.len() / width] {
        box_down(plane, &mut other, width, radius);
        box_down(&other, plane, width, radius);
        box_down(plane, &mut other, width, radius);
        let height = plane.len() / width;
        for (band, rows) in until_cancelled(other.chunks(16 * width)).enumerate() {
            for (x, column) in plane.chunks_mut(height).enumerate() {
                column[16 * band..].iter_mut().zip(rows.chunks(width)).for_each(|(out, row)| *out = row[x]);
            }
        }
    }
}

fn box_down(plane: &[f32], out: &mut [f32], width: usize, radius: usize) {
    let row = |y: usize| &plane[y.saturating_sub(radius).min(plane.len() / width - 1) * width..][..width];
    let (mut sums, scale) = (vec![0.0; width], 1.0 / (2 * radius + 1) as f64);
    (0..2 * radius)
        .for_each(|y| sums.iter_mut().zip(row(y)).for_each(|(sum, &pixel)| *sum += f64::from(pixel)));
    for (y, out) in until_cancelled(out.chunks_mut(width)).enumerate() {
        for ((out, sum), (&entering, &leaving)) in
            out.iter_mut().zip(&mut sums).zip(row(y + 2 * radius).iter().zip(row(y)))
        {
            *out = ((*sum + f64::from(entering)) * scale) as f32;
            *sum += f64::from(entering) - f64::from(leaving);
        }
    }
}
