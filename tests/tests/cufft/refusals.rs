//! Mistakes that cuFFT would accept, or answer with a bare code, are refused in one line.

use std::fmt::Debug;

use cufft::cuda_driver::{Context, ContextFlags};
use cufft::{C2C, C2R, Complex, ErrorKind, Layout, Plan, R2C, WorkArea};
use workspace_tests::open;

use crate::Result;

#[track_caller]
fn assert_refused(outcome: Result<impl Debug>, words: &str) {
    let error = outcome.expect_err(words);
    let message = error.to_string();
    assert_eq!((error.kind(), error.code()), (ErrorKind::InvalidInput, None), "{error}");
    assert!(message.contains(words) && !message.contains('\n'), "{message}");
}

#[test]
fn a_buffer_one_element_short_is_refused_and_nothing_is_written() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut real = stream.full(9 * 4 * 2, 1.0f32)?;
    let mut half = stream.full(5 * 4 * 2, Complex::new(2.0f32, 3.0))?;

    let mut forward = Plan::<f32, R2C>::builder([9, 4]).batch(2).build(&gpu)?;
    assert_refused(
        forward.forward(&stream, real.slice(..71)?, &mut half),
        "running an f32 R2C transform of 9×4 (batch of 2): the input has 71 elements but needs 72; \
         allocate it with the plan's `input_len()`",
    );
    assert_refused(
        forward.forward(&stream, &real, half.slice_mut(1..)?),
        "output has 39 elements but needs 40",
    );
    assert_refused(forward.forward(&stream, real.slice(..0)?, &mut half), "input has 0 elements");

    let mut inverse = Plan::<f32, C2R>::builder([9, 4]).batch(2).build(&gpu)?;
    assert_refused(
        inverse.inverse(&stream, half.slice_mut(1..)?, &mut real),
        "input has 39 elements but needs 40",
    );
    assert_refused(inverse.inverse(&stream, &mut half, real.slice_mut(..71)?), "output has 71 elements");

    let mut complex = Plan::<f32, C2C>::new(&gpu, 41)?;
    assert_refused(complex.inverse_in_place(&stream, &mut half), "buffer has 40 elements but needs 41");

    assert_eq!(stream.to_vec(&real)?, [1.0; 72]);
    assert_eq!(stream.to_vec(&half)?, [Complex::new(2.0, 3.0); 40]);
    forward.forward(&stream, &real, &mut half)?;
    assert!((stream.to_vec(&half)?[0].re - 36.0).abs() < 1e-4);
    Ok(())
}

#[test]
fn the_length_needed_includes_strides_and_padding() -> Result<()> {
    let (gpu, stream) = open()?;
    let (mut real, mut spectrum) = (stream.zeros::<f64>(32)?, stream.zeros(20)?);
    let mut strided = Plan::<f64, R2C>::builder(12).input_layout(Layout::packed().stride(3)).build(&gpu)?;
    assert_refused(strided.forward(&stream, &real, &mut spectrum), "input has 32 elements but needs 34");
    let mut padded = Plan::<f64, R2C>::builder([8, 4]).in_place().build(&gpu)?;
    assert_refused(
        padded.forward_in_place(&stream, &mut real),
        "needs 40; allocate it with the plan's `in_place_len",
    );
    Ok(())
}

#[test]
fn data_not_aligned_as_a_complex_number_is_refused() -> Result<()> {
    let (gpu, stream) = open()?;
    let (mut single, mut spectrum) = (stream.zeros::<f32>(33)?, stream.zeros(16)?);
    let mut forward = Plan::<f32, R2C>::new(&gpu, 16)?;
    assert_refused(forward.forward(&stream, single.slice(1..)?, &mut spectrum), "(8 bytes)");
    assert_refused(forward.forward_in_place(&stream, single.slice_mut(1..)?), "the buffer starts at 0x");

    // Rust aligns a `Complex<f64>` to 8 bytes only, so this cast succeeds.
    let (mut double, mut spectrum) = (stream.zeros::<f64>(33)?, stream.zeros(16)?);
    let shifted = double.slice(1..)?.cast::<Complex<f64>>()?;
    assert_refused(Plan::<f64, C2C>::new(&gpu, 16)?.forward(&stream, shifted, &mut spectrum), "(16 bytes)");
    let mut inverse = Plan::<f64, C2R>::new(&gpu, 16)?;
    assert_refused(
        inverse.inverse(&stream, &mut spectrum, double.slice_mut(1..)?),
        "the output starts at 0x",
    );
    Ok(())
}

#[test]
fn two_handles_to_the_same_memory_are_refused() -> Result<()> {
    const PTX: &str =
        ".version 7.0\n.target sm_75\n.address_size 64\n.visible .global .align 16 .b8 data[64];\n";
    let (gpu, stream) = open()?;
    let module = gpu.load_ptx(PTX)?;
    let (signal, mut spectrum) = (module.global::<f32>("data")?, module.global::<Complex<f32>>("data")?);
    let mut plan = Plan::<f32, R2C>::new(&gpu, 4)?;
    assert_refused(plan.forward(&stream, &signal, &mut spectrum), "share memory");
    assert_refused(plan.forward(&stream, &signal, spectrum.slice_mut(1..)?), "share memory");
    assert_refused(plan.forward(&stream, signal.slice(4..)?, &mut spectrum), "share memory");
    plan.forward(&stream, &signal, spectrum.slice_mut(2..)?)?;
    plan.forward(&stream, signal.slice(6..)?, &mut spectrum)?;
    Ok(stream.synchronize()?)
}

#[test]
fn empty_and_huge_plans_are_refused() -> Result<()> {
    let (gpu, _) = open()?;
    let builder = |shape: [usize; 3]| Plan::<f32, R2C>::builder(shape);
    for shape in [[0, 4, 4], [4, 0, 4], [4, 4, 0]] {
        assert_refused(builder(shape).build(&gpu), "at least 1");
    }
    assert_refused(builder([4; 3]).batch(0).build(&gpu), "at least 1");
    for shape in [[usize::MAX; 3], [1 << 32, 1 << 32, 1], [cufft::MAX_LEN + 1, 1, 1]] {
        assert_refused(builder(shape).build(&gpu), "more than 2^40");
        assert_refused(builder(shape).in_place().build(&gpu), "more than 2^40");
    }
    assert_refused(builder([4; 3]).batch(usize::MAX).build(&gpu), "more than 2^40");
    let far_apart = Layout::packed().stride(usize::MAX);
    assert_refused(builder([4; 3]).input_layout(far_apart).build(&gpu), "input would span more than 2^40");
    Ok(())
}

#[test]
fn layouts_that_cufft_cannot_express_are_refused() -> Result<()> {
    let (gpu, _) = open()?;
    let packed = Layout::packed();
    for (layout, words) in [
        (packed.stride(0), "input's stride is 0"),
        (packed.distance(0), "input's distance is 0"),
        (packed.row_stride(7), "row stride is 7 elements; it must be at least 8"),
        (
            packed.stride(2).row_stride(17),
            "row stride is 17 elements; it must be at least 16 and a multiple of 2",
        ),
        (packed.plane_stride(24), "plane stride is 24 elements; it must be at least 32"),
        (packed.plane_stride(36), "a multiple of 8"),
    ] {
        assert_refused(Plan::<f32, C2C>::builder([8, 4, 2]).batch(2).input_layout(layout).build(&gpu), words);
    }
    Ok(())
}

#[test]
fn items_may_not_overlap_where_they_are_written() -> Result<()> {
    let (gpu, _) = open()?;
    let close = Layout::packed().distance(8);
    let (forward, inverse) = (Plan::<f32, R2C>::builder(16).batch(3), Plan::<f32, C2R>::builder(16).batch(3));
    assert_refused(
        forward.output_layout(close).build(&gpu),
        "the output is written, but its items may overlap",
    );
    assert_refused(inverse.input_layout(close).build(&gpu), "the input is written");

    let complex = Plan::<f32, C2C>::builder(16).batch(3);
    assert_refused(complex.clone().input_layout(close).in_place().build(&gpu), "overlap");
    let two_channels = Layout::packed().stride(2).distance(1);
    assert_refused(complex.output_layout(two_channels).build(&gpu), "overlap (stride 2, distance 1)");
    Ok(())
}

#[test]
fn in_place_needs_layouts_that_cover_each_other() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut buffer = stream.zeros::<Complex<f32>>(1000)?;
    let mut unpadded = Plan::<f32, C2R>::new(&gpu, [8, 4])?;
    assert_refused(unpadded.inverse_in_place(&stream, &mut buffer), "build the plan with `in_place()`");

    let strided = Layout::packed().stride(2);
    let mut gathering = Plan::<f32, C2C>::builder(8).input_layout(strided).build(&gpu)?;
    assert_refused(
        gathering.forward_in_place(&stream, &mut buffer),
        "input (stride 2) and the output (stride 1)",
    );
    assert_refused(Plan::<f32, R2C>::builder(8).output_layout(strided).in_place().build(&gpu), "contiguous");
    Ok(())
}

#[test]
fn whatever_is_of_another_context_is_refused() -> Result<()> {
    let (gpu, stream) = open()?;
    let other = Context::owned(0, ContextFlags::empty())?;
    let other_stream = other.stream()?;
    let (mut ours, mut theirs) = (stream.zeros(8)?, other_stream.zeros(8)?);

    let mut plan = Plan::<f32, C2C>::new(&gpu, 8)?;
    assert_refused(plan.forward(&stream, &theirs, &mut ours), "input belongs to another context");
    assert_refused(plan.forward(&stream, &ours, &mut theirs), "output belongs to another context");
    assert_refused(plan.forward_in_place(&other_stream, &mut ours), "stream belongs to another context");
    let area = WorkArea::new(&other);
    assert_refused(Plan::<f32, C2C>::builder(8).work_area(&area).build(&gpu), "work area belongs to another");
    assert_refused(area.reserve(&stream, 16), "stream belongs to another context");
    Ok(())
}
