//! Means of 2 × 2 pixels.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use imagekit_core::{Real, Sample, vectorised, with_sample_type};

use crate::SampleType;

/// Halves two rows, of pixels with `samples` samples, into the start of `out`. An odd last column stands alone.
/// Integers round half up, and NaN is left out.
pub fn halve(sample_type: SampleType, samples: usize, rows: [&[u8]; 2], out: &mut [u8]) {
    match sample_type {
        SampleType::U8 => halve_as(samples, rows, out, |four: [u8; 4]| rounded_mean(four) as u8),
        SampleType::U16 => halve_as(samples, rows, out, |four: [u16; 4]| rounded_mean(four) as u16),
        SampleType::I16 => halve_as(samples, rows, out, |four: [i16; 4]| rounded_mean(four) as i16),
        SampleType::F32 => halve_as(samples, rows, out, mean_of_numbers::<f32>),
        SampleType::U64 => halve_as(samples, rows, out, |four: [u64; 4]| rounded_wide_mean(four) as u64),
        SampleType::I64 => halve_as(samples, rows, out, |four: [i64; 4]| rounded_wide_mean(four) as i64),
        other => with_sample_type!(other, T in [U32 u32, I32 i32, F64 f64] => {
            halve_as(samples, rows, out, |four: [T; 4]| T::nearest(mean_of_numbers(four.map(T::to_real))))
        }),
    }
}

#[inline(always)]
fn rounded_mean([a, b, c, d]: [impl Into<i32>; 4]) -> i32 {
    a.into().wrapping_add(b.into()).wrapping_add(c.into()).wrapping_add(d.into()).wrapping_add(2) >> 2
}

fn rounded_wide_mean(four: [impl Into<i128>; 4]) -> i128 {
    (four.map(Into::into).iter().sum::<i128>() + 2) >> 2
}

#[inline(always)]
fn mean_of_numbers<T: Real>(four: [T; 4]) -> T {
    let (mut sum, mut count, quarter) = (T::zero(), T::zero(), T::nearest(0.25));
    for value in four {
        sum += if value.is_nan() { T::zero() } else { quarter * value };
        count += if value.is_nan() { T::zero() } else { quarter };
    }
    sum / count
}

fn halve_as<T: Pod>(samples: usize, rows: [&[u8]; 2], out: &mut [u8], mean: impl Fn([T; 4]) -> T) {
    let ([upper, lower], out) = (rows.map(cast_slice::<_, T>), cast_slice_mut::<_, T>(out));
    let width = upper.len() / samples;
    let done = if samples == 1 { width / 2 } else { 0 };
    vectorised(
        #[inline(always)]
        || {
            for ((out, &[a, b]), &[c, d]) in
                out[..done].iter_mut().zip(upper.as_chunks().0).zip(lower.as_chunks().0)
            {
                *out = mean([a, b, c, d]);
            }
        },
    );
    for (x, out) in out.chunks_mut(samples).enumerate().take(width.div_ceil(2)).skip(done) {
        let [left, right] = [2 * x, (2 * x + 1).min(width - 1)].map(|x| x * samples);
        for (n, out) in out.iter_mut().enumerate() {
            *out = mean([upper[left + n], upper[right + n], lower[left + n], lower[right + n]]);
        }
    }
}
