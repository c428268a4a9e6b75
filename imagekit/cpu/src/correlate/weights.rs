//! Weighting spectra by functions of the frequency's magnitude.

use num_complex::Complex;

use super::spectra::{bins_of_rows, frequency, parts, parts_mut, row_len};
use super::{Real, is_cancelled, rows, vectorised};
use imagekit_core::engine::{Gains, RINGS_PER_CYCLE};
use imagekit_core::executor::zeros;
use imagekit_core::{Result, Size, volume};

/// The gain of each bin that has no negative frequency. It is kept for as long as the gains stay the same.
#[derive(Default)]
pub(super) struct Table<T> {
    gains: Vec<T>,
    made_for: Option<(Size, Gains)>,
}

impl<T: Real> Table<T> {
    fn size(shape: Size) -> Size {
        [row_len(shape) / 2, shape[1] / 2 + 1, shape[2] / 2 + 1]
    }

    /// Allocates the table for a shape, which must be done before it is used with one.
    pub fn make_room(&mut self, shape: Size) -> Result<()> {
        let len = volume(Self::size(shape));
        if self.gains.len() < len {
            *self = Self::default();
            self.gains = zeros(len)?;
        }
        Ok(())
    }

    fn fill(&mut self, shape: Size, gains: &Gains) {
        let in_rings =
            |bin, axis: usize| (frequency(bin, shape[axis]) * RINGS_PER_CYCLE as f64).powi(2) as f32;
        let size @ [width, height, _] = Self::size(shape);
        let along_x: Vec<f32> = (0..width).map(|x| in_rings(x, 0)).collect();
        let gains = gains.map(T::nearest);
        rows::for_each(&mut self.gains[..volume(size)], width, |number, row| {
            let across = in_rings(number % height, 1) + in_rings(number / height, 2);
            for (gain, x) in row.iter_mut().zip(&along_x) {
                *gain = between(&gains, (x + across).sqrt());
            }
        });
    }

    /// Gives the gains of a row of bins, by its number.
    pub fn of_rows<'a>(&'a mut self, shape: Size, gains: &Gains) -> impl Fn(usize) -> &'a [T] + use<'a, T> {
        if self.made_for.replace((shape, *gains)) != Some((shape, *gains)) {
            self.fill(shape, gains);
            // A cancelled job leaves rows out.
            self.made_for.take_if(|_| is_cancelled());
        }
        let ([_, height, depth], len, bins_of) = (shape, row_len(shape) / 2, bins_of_rows(shape));
        let table = &self.gains[..];
        move |number| {
            let [y, z] = bins_of(number);
            &table[(z.min(depth - z) * (height / 2 + 1) + y.min(height - y)) * len..][..len]
        }
    }

    /// Replaces a row of bins by its weighted cross-power with that of `a`, whitened if there is a `guard`.
    pub fn cross_power(
        &mut self,
        a: &[T],
        shape: Size,
        gains: &Gains,
        guard: Option<f64>,
    ) -> impl Fn(usize, &mut [T]) + Sync {
        let gains_of = self.of_rows(shape, gains);
        move |number, row| {
            let gains = gains_of(number);
            let ([a_re, a_im], [b_re, b_im]) =
                (parts(&a[number * row.len()..][..row.len()], gains.len()), parts_mut(row, gains.len()));
            vectorised(
                #[inline(always)]
                move || {
                    let guard = guard.map(T::nearest);
                    for (((a_re, a_im), (re, im)), &gain) in
                        a_re.iter().zip(a_im).zip(b_re.iter_mut().zip(b_im)).zip(gains)
                    {
                        let cross = Complex::new(*re, *im) * Complex::new(*a_re, *a_im).conj();
                        let gain = guard.map_or(gain, |guard| gain / (cross.norm_sqr().sqrt() + guard));
                        (*re, *im) = (cross.re * gain, cross.im * gain);
                    }
                },
            );
        }
    }

    /// Weighs a row of bins. Those that lie on an axis take the gains `on_axes`, if there are any.
    pub fn filter(
        &mut self,
        shape: Size,
        gains: &Gains,
        on_axes: Option<&Gains>,
    ) -> impl Fn(usize, &mut [T]) + Sync {
        let (gains_of, bins_of) = (self.of_rows(shape, gains), bins_of_rows(shape));
        move |number, row| {
            let (gains, [y, z]) = (gains_of(number), bins_of(number));
            let count = if on_axes.is_none() || (y > 0 && z > 0) {
                0
            } else if y + z > 0 {
                1
            } else {
                shape[0] / 2 + 1
            };
            let on_axis = |x: usize| {
                let in_rings = (frequency(x, shape[0]) + frequency(y, shape[1]) + frequency(z, shape[2]))
                    .abs()
                    * RINGS_PER_CYCLE as f64;
                on_axes.map_or(T::zero(), |gains| T::nearest(between(gains, in_rings as f32)))
            };
            for part in parts_mut(row, gains.len()) {
                (0..count).for_each(|x| part[x] *= on_axis(x));
                part.iter_mut().zip(gains).skip(count).for_each(|(value, &gain)| *value *= gain);
            }
        }
    }
}

/// Interpolates between the middles of rings.
#[inline(always)]
fn between<T: Real>(gains: &[T; RINGS_PER_CYCLE], in_rings: f32) -> T {
    let radius = (in_rings - 0.5).max(0.0);
    let ring = usize::from(radius as u8).min(RINGS_PER_CYCLE - 2);
    gains[ring] + (gains[ring + 1] - gains[ring]) * T::nearest((radius - ring as f32).into())
}

#[cfg(test)]
mod tests {
    use imagekit_core::executor::Executor;

    use super::*;

    #[test]
    fn a_table_that_was_cut_short_is_made_again() -> Result<()> {
        let (mut table, executor, gains) = (Table::<f32>::default(), Executor::new(), [2.0; RINGS_PER_CYCLE]);
        table.make_room([8, 8, 1])?;
        executor.cancel();
        executor.run(|| Result::<_>::Ok(table.of_rows([8, 8, 1], &gains)(0)[0]))?;
        assert_eq!(table.of_rows([8, 8, 1], &gains)(0)[0], 2.0);
        Ok(())
    }
}
