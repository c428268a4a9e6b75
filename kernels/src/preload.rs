//! Loading at once the kernels that a correlation will ask for one after another.
//!
//! On a machine's first run the driver takes up to a third of a second for each, and a job needs about twenty. So the likely ones are
//! loaded together, one on each thread, which takes no longer than the slowest. Any other is loaded when it is asked for.

use std::thread;

use crate::kernels::{Source, lock};
use crate::{
    FusedShape, Kernels, Pixel, Real, fold, fused, hot_pixels, levels, mirror, overlap, peaks, rings,
    weights, window,
};

/// The words that end the names of a template's instances.
const TYPES: [&str; 4] = ["u8", "u16", "f32", "f64"];

/// Kernels that are loaded together.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Group {
    /// For a type of pixel and a precision.
    Types([&'static str; 2]),
    Fused(FusedShape),
}

/// A kernel: its file, its name and its [constant](Kernels::specialised).
pub(crate) type Instance = (Source, String, Option<u32>);

#[doc(hidden)]
impl Kernels {
    /// Loads up to `threads` of the kernels that measure and correlate images of `P` in the precision `T`, the likeliest first.
    pub fn preload<P: Pixel, T: Real>(&self, threads: usize) {
        let (pixel, real, both) = (&[P::NAME][..], &[T::NAME][..], &[P::NAME, T::NAME][..]);
        self.load_group(Group::Types([P::NAME, T::NAME]), threads, || {
            let files = [
                (levels::SOURCE, pixel),
                (overlap::SOURCE, both),
                (fold::SOURCE, real),
                (hot_pixels::SOURCE, pixel),
                (window::SOURCE, both),
                (peaks::SOURCE, real),
                (weights::SOURCE, real),
                (rings::SOURCE, real),
                (mirror::SOURCE, both),
            ];
            files.into_iter().flat_map(|(source, types)| instances(source, types, None)).collect()
        });
    }

    /// Loads up to `threads` of the fused kernels for this shape, and images of `P` with this width.
    pub fn preload_fused<P: Pixel>(&self, shape: FusedShape, width: usize, threads: usize) {
        self.load_group(Group::Fused(shape), threads, || fused::instances::<P>(shape, width));
    }

    /// Does nothing the second time. A failure is left for the launch that needs the kernel to report.
    fn load_group(&self, group: Group, threads: usize, members: impl FnOnce() -> Vec<Instance>) {
        if threads < 2 || !lock(&self.preloaded).insert(group) {
            return;
        }
        let missing =
            members().into_iter().filter(|(_, name, constant)| !self.was_asked_for(name, *constant));
        thread::scope(|scope| {
            for (source, name, constant) in missing.take(threads) {
                let load = move || drop(self.specialised(&source, &[&name], constant));
                _ = thread::Builder::new().spawn_scoped(scope, load);
            }
        });
    }
}

/// The kernels of a file whose names have these types, or none.
pub(crate) fn instances(source: Source, types: &[&str], constant: Option<u32>) -> Vec<Instance> {
    let fits = |name: &String| {
        let own = Vec::from_iter(name.split('_').filter(|word| TYPES.contains(word)));
        own.is_empty() || own == types
    };
    let names = cuda_ptx::signatures(source.ptx).unwrap_or_default().into_iter().map(|kernel| kernel.name);
    names.filter(fits).map(|name| (source, name, constant)).collect()
}
