//! A spectrum's power on a polar grid.

use imagekit_core::Size;
use imagekit_core::engine::{PolarGrid, half_spectrum};

use crate::correlate::Real;
use crate::correlate::spectra::{bins_of_rows, parts, row_len};

pub(super) fn sample<T: Real>(spectrum: &[T], shape: Size, grid: &PolarGrid, out: &mut [f32]) {
    let ([width, height, _], bins_of) = (half_spectrum(shape), bins_of_rows(shape));
    let mut rows = vec![[&spectrum[..0]; 2]; height];
    for (number, row) in spectrum.chunks_exact(row_len(shape)).enumerate() {
        rows[bins_of(number)[0]] = parts(row, width);
    }
    let wrapped = |y: usize| if y >= height { y - height } else { y };
    for (out, &[radius, weight]) in out.chunks_exact_mut(grid.directions.len()).zip(&grid.radii) {
        for (out, &[cos, sin]) in out.iter_mut().zip(&grid.directions) {
            let (x, y) = (radius * cos * shape[0] as f32, (1.0 + radius * sin) * height as f32);
            let (left, top) = (x as usize, y as usize);
            let along_x = |[re, im]: [&[T]; 2]| {
                let power = |x: usize| Into::<f64>::into(re[x] * re[x] + im[x] * im[x]) as f32;
                let (first, second) = (power(left.min(width - 1)), power((left + 1).min(width - 1)));
                first + (x - left as f32) * (second - first)
            };
            let (above, below) = (along_x(rows[wrapped(top)]), along_x(rows[wrapped(wrapped(top) + 1)]));
            *out = weight * (1.0 + above + (y - top as f32) * (below - above)).ln();
        }
    }
}
