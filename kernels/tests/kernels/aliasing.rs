//! Two handles to one variable of a module, which the borrow checker takes to be apart.

use bytemuck::Pod;
use kernels::cuda_driver::{DeviceBuffer, Module, Result};
use kernels::num_complex::Complex;
use kernels::{
    Block, Filter, FusedShape, Gaussian, HotPixelRule, Images, Interpolation, Kernels, TaperedSpectra,
    Whitening, Window,
};

use crate::compare::assert_refused;
use crate::rig::open;

fn module(kernels: &Kernels) -> Result<Module> {
    const PTX: &str =
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .global .align 16 .b8 data[983040];\n";
    kernels.context().load_ptx(PTX)
}

fn handle<T: Pod>(module: &Module) -> DeviceBuffer<T> {
    module.global("data").unwrap()
}

#[test]
fn vectors_refuse_just_the_overlaps_that_a_copy_does() -> Result<()> {
    let (stream, kernels) = open();
    let (module, vectors) = (module(kernels)?, kernels.vectors(&stream));
    let (read, mut written) = (handle::<f32>(&module), handle::<f32>(&module));
    let values: Vec<_> = (0..9).map(|at| at as f32).collect();
    for start in 0..=6 {
        stream.copy(&values, written.slice_mut(..9)?)?;
        let (x, mut result) = (read.slice(start..start + 3)?, written.slice_mut(3..6)?);
        if start == 0 || start == 6 {
            stream.copy(x, &mut result)?;
            vectors.add(&mut result, x, x)?;
            assert_eq!(stream.to_vec(&result)?, [0, 1, 2].map(|at| 2.0 * values[start + at]));
        } else {
            assert_refused(stream.copy(x, &mut result), "overlap");
            assert_refused(vectors.sqrt(&mut result, x), "x overlaps the result");
            assert_refused(vectors.add(&mut result, x, 1.0), "x overlaps the result");
            assert_refused(vectors.add(&mut result, 1.0, x), "y overlaps the result");
            assert_eq!(stream.to_vec(&result)?, values[3..6]);
        }
    }
    vectors.sqrt(written.slice_mut(1..1)?, read.slice(1..1)?)
}

#[test]
fn no_image_is_written_over_what_is_read() -> Result<()> {
    const SIZE: [usize; 3] = [4, 4, 1];
    let (stream, kernels) = open();
    let module = module(kernels)?;
    let (read, mut written, mut again) =
        (handle::<f32>(&module), handle::<f32>(&module), handle::<f32>(&module));
    let (images, mut out) = (Images::new(read.slice(..16)?, SIZE)?, written.slice_mut(12..28)?);
    let mut plan = kernels.plan_filter::<f32>(&stream, &Filter::Gaussian(Gaussian::new([1.0, 1.0, 0.0])?))?;
    for outcome in [
        kernels.filter(&stream, &mut plan, &Block::whole(SIZE), read.slice(..16)?, &mut out),
        kernels.translate(&stream, &images, &[[0.0; 3]], Interpolation::Nearest, 0.0, SIZE, &mut out),
        kernels.mirror(&stream, &images, &[0], SIZE, &mut out),
        kernels.window(&stream, &images, 0.0, SIZE, &mut out),
        kernels.window_centred(&stream, &images, &[Window::whole(0, SIZE)], 0.0, SIZE, &mut out),
    ] {
        assert_refused(outcome, "the output overlaps");
    }

    let (levels, rule) = (handle(&module), HotPixelRule { over_roughness: 1.0, over_range: 1.0 });
    let images = Images::new(read.slice(64..80)?, SIZE)?.standardised(levels.slice(..1)?)?;
    for (start, what) in [(0, "the levels"), (70, "the images"), (110, "the other output")] {
        let out = [written.slice_mut(100..116)?, again.slice_mut(start..start + 16)?];
        assert_refused(kernels.lower_hot_pixels(&stream, [&images; 2], rule, out), what);
    }
    Ok(())
}

#[test]
fn no_spectrum_is_written_over_what_is_read() -> Result<()> {
    const SIZE: [usize; 3] = [16, 16, 1];
    let (stream, kernels) = open();
    let (module, canvas) = (module(kernels)?, FusedShape::holding(SIZE).unwrap());
    let (pixels, read, mut written) = (handle::<f32>(&module), handle(&module), handle(&module));
    let images = Images::new(pixels.slice(..256)?, SIZE)?;
    let spectra = TaperedSpectra::new(read.slice(..canvas.plane_bins())?, canvas, SIZE)?;
    let whitening = Whitening { gains: std::array::from_fn(|_| 1.0), guard: 1.0, reach: [4, 4, 0] };
    let mut out = written.slice_mut(..canvas.plane_bins())?;
    assert_refused(kernels.tapered_spectra(&stream, &images, 0.0, canvas, &mut out), "overlaps the images");
    assert_refused(
        kernels.fused_peaks::<1>(&stream, [spectra; 2], &whitening, &mut out),
        "overlaps the first",
    );
    let (a, b) = (read.slice(..2 * 9 * 16)?.cast::<Complex<f32>>()?, out.slice_mut(..2 * 9 * 16)?.cast()?);
    assert_refused(kernels.cross_power(&stream, a, b, SIZE, &[whitening.gains], None), "overlaps the first");
    Ok(())
}
