//! The shapes that backends transform quickly. All pad to the same ones, so that their results agree.

use crate::{MAX_PIXELS, Size, volume};

/// The smallest shape that holds `size` and whose sides have no prime factor above 7, as cuFFT's manual advises; if it is
/// within the limit. Rows are a multiple of four long, which keeps them aligned for vector stores.
pub fn smooth_shape(size @ [width, height, depth]: Size) -> Option<Size> {
    // Such a number divides a high enough power of 2 · 3 · 5 · 7.
    let is_smooth = |&len: &u64| (0..5).fold(210 % len, |power, _| power * power % len) == 0;
    let smooth = |least: usize| (least.max(1) as u64..).find(is_smooth).unwrap_or(u64::MAX) as usize;
    let fits = |size: &Size| volume(*size) <= MAX_PIXELS;
    fits(&size).then(|| [4 * smooth(width.div_ceil(4)), smooth(height), smooth(depth)]).filter(fits)
}

/// The least side of a plane whose phase correlation the backends fuse into three passes: 64 or 256 times 1 to 10.
pub fn fused_side(least: usize) -> Option<usize> {
    [64, 256].into_iter().find(|unit| least <= 10 * unit).map(|unit| least.max(1).next_multiple_of(unit))
}

/// The smallest such plane that holds `size`, or a stack of 64 times 1 to 10 of them.
pub fn fused_shape([width, height, depth]: Size) -> Option<Size> {
    let depth = if depth > 1 { fused_side(depth).filter(|&depth| depth <= 640)? } else { 1 };
    // A stack's surface is stored beside its spectrum.
    Some([fused_side(width)?, fused_side(height)?, depth]).filter(|&shape| volume(shape) <= MAX_PIXELS / 2)
}

/// The size of a real image's spectrum, without the bins that mirror others.
pub fn half_spectrum([width, height, depth]: Size) -> Size {
    [width / 2 + 1, height, depth]
}
