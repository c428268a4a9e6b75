//! Compares every kernel with a plain reference in `f64`, written from its documentation.

/// Calls a generic function for every type of pixel.
macro_rules! for_pixels {
    ($check:ident $arguments:tt) => {{
        $check::<u8> $arguments;
        $check::<u16> $arguments;
        $check::<f32> $arguments;
        $check::<f64> $arguments;
    }};
}

/// Calls a generic function for every type of pixel, in both precisions.
macro_rules! for_pixels_and_reals {
    ($check:ident $arguments:tt) => {{
        $check::<u8, f32> $arguments;
        $check::<u16, f32> $arguments;
        $check::<f32, f32> $arguments;
        $check::<f64, f32> $arguments;
        $check::<u8, f64> $arguments;
        $check::<u16, f64> $arguments;
        $check::<f32, f64> $arguments;
        $check::<f64, f64> $arguments;
    }};
}

mod aliasing;
mod atlas;
mod batch;
mod batches;
mod compare;
mod comparison;
mod fused;
mod hot_pixels;
mod largest;
mod layer_scores;
mod levels;
mod mirror;
mod overlap;
mod peaks;
mod resample;
mod rig;
mod rings;
mod translate;
mod vector_maths;
mod vector_reductions;
mod vectors;
mod voxelwise;
mod warp;
mod weights;
mod window;
