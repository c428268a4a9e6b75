//! Where patches lie in their grid, in which they are numbered with x changing fastest.

use imagekit_core::Size;

/// So many pixels of the plane, in patches of this size.
pub(super) fn reach(pixels: usize, [x, y, _]: Size) -> Size {
    [pixels.div_ceil(x), pixels.div_ceil(y), 0]
}

/// The patches within a `reach` of one, itself among them, in a grid of so many.
pub(super) fn around(patch: usize, reach: Size, counts: Size) -> impl Iterator<Item = usize> {
    let at = place(patch, counts);
    let near =
        move |axis: usize| at[axis].saturating_sub(reach[axis])..counts[axis].min(at[axis] + reach[axis] + 1);
    near(2).flat_map(move |z| {
        near(1).flat_map(move |y| near(0).map(move |x| (z * counts[1] + y) * counts[0] + x))
    })
}

/// The column, row and layer of a patch, or of a pixel.
pub(super) fn place(patch: usize, [across, down, _]: Size) -> Size {
    [patch % across, patch / across % down, patch / (across * down)]
}
