//! Plans on a card that runs out of memory or fails calls.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use cuda_sim::{Card, Usage};
use cufft::cuda_driver::{Context, Program};
use cufft::half::{bf16, f16};
use cufft::sys::cufft::cufftResult;
use cufft::sys::driver::{CUdevice_attribute, CUresult};
use cufft::{C2C, C2R, Callback, Complex, ErrorKind, Plan, R2C, Result, WorkArea};

fn new_card() -> Card {
    cuda_sim::simulate();
    Card::add()
}

fn round_trip(gpu: &Context) -> Result<Vec<f64>> {
    let (first, second, area) = (gpu.stream()?, gpu.stream()?, WorkArea::new(gpu));
    let mut forward = Plan::<f64, R2C>::builder(4).work_area(&area).build(gpu)?;
    let mut inverse = Plan::<f64, C2R>::builder(4).work_area(&area).build(gpu)?;
    let (mut data, mut spectrum) = (first.to_device(&[1.0, 2.0, 3.0, 4.0])?, first.zeros(3)?);
    forward.forward(&first, &data, &mut spectrum)?;
    inverse.inverse(&second, &mut spectrum, &mut data)?;
    Ok(first.to_vec(&data)?)
}

/// The same result, from a plan in 16 bits. The simulator refuses the callback, which must let go of its memory.
fn extended_round_trip(gpu: &Context) -> Result<Vec<f64>> {
    let (stream, builder) = (gpu.stream()?, Plan::<f16, C2C>::builder(4));
    let mut data =
        stream.to_device(&[1.0, 2.0, 3.0, 4.0].map(|re| Complex::new(f16::from_f32(re), f16::ZERO)))?;
    let callback = Callback::new(&Program::new(""), "load").data(&data);
    // SAFETY: no plan is made.
    let refused = unsafe { Plan::<f32, C2C>::builder(4).load_callback(callback) }.build(gpu).unwrap_err();
    assert!(
        refused.kind() == ErrorKind::Unsupported && refused.to_string().contains("no callbacks"),
        "{refused}"
    );

    assert_eq!(builder.estimate_work_bytes(gpu)?, 16);
    let mut plan = builder.build(gpu)?;
    plan.forward_in_place(&stream, &mut data)?;
    plan.inverse_in_place(&gpu.stream()?, &mut data)?;
    Ok(stream.to_vec(&data)?.iter().map(|value| value.re.into()).collect())
}

#[test]
fn whichever_call_fails_nothing_leaks_and_the_result_is_right_or_an_error() -> Result<()> {
    fail_each_call(round_trip)?;
    fail_each_call(extended_round_trip)
}

#[test]
fn bf16_is_refused_on_a_card_without_it() -> Result<()> {
    let card = new_card();
    card.set_attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 7);
    let error = Plan::<bf16, C2C>::new(&Context::new(card.ordinal())?, 8).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("8.0"), "{error}");
    Ok(())
}

fn fail_each_call(round_trip: fn(&Context) -> Result<Vec<f64>>) -> Result<()> {
    let card = new_card();
    for code in [CUresult::CUDA_ERROR_OUT_OF_MEMORY, CUresult::CUDA_ERROR_UNKNOWN] {
        let mut errors = 0;
        for skip in 0.. {
            let gpu = Context::new(card.ordinal())?;
            card.fail_any_call(skip, code);
            match round_trip(&gpu) {
                Ok(values) => assert_eq!(values, [4.0, 8.0, 12.0, 16.0], "{code:?} at call {skip}"),
                Err(error) => {
                    assert!(!error.to_string().contains('\n'), "{error}");
                    errors += 1;
                }
            }
            let was_past_the_last_call = card.cancel_failures() > 0;
            drop(gpu);
            assert_eq!(
                (card.findings(), card.leaks()),
                (vec![], Usage::default()),
                "{code:?} at call {skip}"
            );
            if was_past_the_last_call {
                break;
            }
        }
        assert!(errors > 0);
    }
    Ok(())
}

#[test]
fn planning_trims_the_pool_and_tries_once_more() -> Result<()> {
    let card = new_card();
    let gpu = Context::new(card.ordinal())?;
    let starve = || card.fail_call("cufftMakePlanMany64", 0, CUresult::CUDA_ERROR_OUT_OF_MEMORY);
    starve();
    Plan::<f32, C2C>::new(&gpu, 64)?;
    assert_eq!((card.calls("cuMemPoolTrimTo"), card.calls("cufftMakePlanMany64")), (1, 2));

    starve();
    card.fail_call("cufftMakePlanMany64", 1, CUresult::CUDA_ERROR_OUT_OF_MEMORY);
    let error = Plan::<f32, C2C>::new(&gpu, 64).unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::OutOfMemory, Some(cufftResult::CUFFT_ALLOC_FAILED)));
    assert!(
        error.to_string().starts_with("planning an f32 C2C transform of 64: out of memory; use a"),
        "{error}"
    );
    Ok(())
}

/// cuFFT uploads a plan's tables there, and the stream that runs the plan does not wait for it.
#[test]
fn a_new_plan_leaves_nothing_to_do_on_the_default_stream() -> Result<()> {
    let card = new_card();
    let gpu = Context::new(card.ordinal())?;
    let (default, has_run) = (gpu.default_stream(), Arc::new(AtomicBool::new(false)));
    let tell = Arc::clone(&has_run);
    default.host_function(move || tell.store(true, SeqCst))?;
    assert!(!has_run.load(SeqCst), "the simulator runs nothing before it must");
    let _plan = Plan::<f32, C2C>::new(&gpu, 64)?;
    assert!(has_run.load(SeqCst));
    Ok(())
}

#[test]
fn a_failure_during_a_capture_is_told_as_it_is() -> Result<()> {
    let card = new_card();
    let gpu = Context::new(card.ordinal())?;
    let (mut plan, mut data) = (Plan::<f32, C2C>::new(&gpu, 64)?, gpu.stream()?.zeros(64)?);
    card.fail_call("cufftMakePlanMany64", 0, CUresult::CUDA_ERROR_OUT_OF_MEMORY);
    let planning = gpu.capture(|_| Plan::<f32, C2C>::new(&gpu, 64).map(drop)).unwrap_err();
    assert_eq!(planning.kind(), ErrorKind::OutOfMemory, "{planning}");
    card.fail_call("cufftExecC2C", 0, CUresult::CUDA_ERROR_UNKNOWN);
    let running = gpu.capture(|stream| plan.forward_in_place(stream, &mut data)).unwrap_err();
    assert!(running.to_string().starts_with("running an f32 C2C transform"), "{running}");
    Ok(())
}

#[test]
fn a_work_area_that_does_not_fit_keeps_the_data_and_the_plan() -> Result<()> {
    let card = new_card();
    let gpu = Context::new(card.ordinal())?;
    let (stream, len) = (gpu.stream()?, 1 << 20);
    let mut plan = Plan::<f32, C2C>::new(&gpu, len)?;
    let mut data = stream.full(len, Complex::new(1.0, 0.0))?;
    card.set_memory(12 << 20);
    let error = plan.forward_in_place(&stream, &mut data).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{error}");

    card.set_memory(1 << 30);
    plan.forward_in_place(&stream, &mut data)?;
    assert_eq!(stream.to_vec(data.slice(..1)?)?, [Complex::new(len as f32, 0.0)]);
    Ok(())
}

#[test]
fn repeated_transforms_on_one_stream_allocate_record_and_wait_for_nothing() -> Result<()> {
    let card = new_card();
    let gpu = Context::new(card.ordinal())?;
    let stream = gpu.stream()?;
    let (mut plan, mut data) = (Plan::<f32, C2C>::new(&gpu, 64)?, stream.zeros(64)?);
    let costly = ["cuMemAllocFromPoolAsync", "cuEventRecord", "cuStreamSynchronize", "cuCtxSynchronize"];
    plan.forward_in_place(&stream, &mut data)?;
    let before = costly.map(|name| card.calls(name));
    assert_eq!(before[0], 2, "the data and the work area");
    (0..10).try_for_each(|_| plan.forward_in_place(&stream, &mut data))?;
    assert_eq!((costly.map(|name| card.calls(name)), card.calls("cufftExecC2C")), (before, 11));
    Ok(())
}
