//! The contrast of pictures that are made for the eye.

/// The fraction of pixels that become black, and that become white.
const SATURATED: f64 = 0.002;

/// The values to show as black and as white.
pub(crate) fn contrast(values: impl Iterator<Item = f32>) -> [f32; 2] {
    let mut values: Vec<_> = values.filter(|value| value.is_finite()).collect();
    let Some(last) = values.len().checked_sub(1) else { return [0.0, 1.0] };
    let saturated = (SATURATED * last as f64) as usize;
    [saturated, last - saturated].map(|rank| *values.select_nth_unstable_by(rank, f32::total_cmp).1)
}
