//! Between the seam's types and those of `kernels`, which knows nothing of imagekit.

use imagekit_core::engine::{Overlap, PEAKS, Peak, Surface, Whitening, Window};

pub(super) fn window(&Window { image, start, end }: &Window) -> kernels::Window {
    kernels::Window { image, start, end }
}

pub(super) fn overlap(&Overlap { images, start, size, shift }: &Overlap) -> kernels::Overlap {
    kernels::Overlap { images, start, size, shift }
}

pub(super) fn whitening(&Whitening { gains, guard, reach }: &Whitening) -> kernels::Whitening {
    kernels::Whitening { gains, guard, reach }
}

pub(super) fn surface(kernels::Surface { peaks, rms }: kernels::Surface<PEAKS>) -> Surface {
    let peak = |kernels::Peak { position, height, beside }| Peak { position, height, beside };
    Surface { peaks: peaks.map(|found| found.map(peak)), rms }
}
