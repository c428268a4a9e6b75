//! Transforms are ordered with kernels, copies and drops, with no synchronisation by the caller.

use std::thread;

use cufft::cuda_driver::{Context, ContextFlags, Grid};
use cufft::{C2R, Complex, Plan, R2C};
use workspace_tests::{open, open_alone, stall};

use crate::Result;
use crate::reference::{Element, assert_close, half_spectrum, noise};

pub const DELAY_PTX: &str = include_str!("../../ptx/delay.ptx");
const LEN: usize = 1000;
const BINS: usize = LEN / 2 + 1;

#[test]
fn a_kernel_runs_between_two_transforms_each_on_its_own_stream() -> Result<()> {
    let (gpu, first) = open_alone()?;
    let (second, third) = (gpu.stream()?, gpu.default_stream());
    let kernel = gpu.load_ptx(DELAY_PTX)?.function("delay")?;
    let (mut forward, mut inverse) = (Plan::<f64, R2C>::new(&gpu, LEN)?, Plan::<f64, C2R>::new(&gpu, LEN)?);
    let mut signal = noise::<f64>(LEN, 1);
    let (mut data, mut spectrum) = (first.to_device(&signal)?, first.zeros(BINS)?);

    for delay in [7u32, 123, 500] {
        stall(&first)?;
        forward.forward(&first, &data, &mut spectrum)?;
        let arguments = (&mut spectrum, LEN as u32, delay, inverse.inverse_scale());
        // SAFETY: the kernel touches `len / 2 + 1` bins.
        unsafe { second.launch(&kernel, Grid::covering([BINS], [128]), arguments) }?;
        inverse.inverse(&third, &mut spectrum, &mut data)?;
        signal.rotate_right(delay as usize);
    }
    let expected: Vec<_> = signal.iter().map(|value| value.widen()).collect();
    assert_close(&second.to_vec(&data)?, &expected, "the delayed signal");
    Ok(())
}

#[test]
fn a_write_waits_for_the_transform_that_reads() -> Result<()> {
    let (gpu, slow) = open_alone()?;
    let (fast, mut plan) = (gpu.stream()?, Plan::<f32, R2C>::new(&gpu, LEN)?);
    // The first round loads cuFFT's kernels, which may wait for the whole device.
    for seed in 0..2 {
        let signal = noise::<f32>(LEN, seed);
        let (mut input, mut output) = (fast.to_device(&signal)?, slow.zeros(BINS)?);
        stall(&slow)?;
        plan.forward(&slow, &input, &mut output)?;
        fast.fill(&mut input, f32::NAN)?;
        fast.synchronize()?;
        assert_close(&slow.to_vec(&output)?, &half_spectrum(&signal, [LEN, 1, 1]), "the spectrum");
    }
    Ok(())
}

#[test]
fn c2r_waits_for_readers_of_the_input_that_it_destroys() -> Result<()> {
    let (gpu, slow) = open_alone()?;
    let (fast, shape) = (gpu.stream()?, [40, 25, 1]);
    let mut plan = Plan::<f64, C2R>::new(&gpu, shape)?;
    for seed in 0..2 {
        let spectrum = half_spectrum(&noise::<f64>(LEN, seed), shape);
        let (mut input, mut output) = (fast.to_device(&spectrum)?, fast.zeros(LEN)?);
        let mut kept = slow.zeros::<Complex<f64>>(spectrum.len())?;
        stall(&slow)?;
        slow.copy(&input, &mut kept)?;
        plan.inverse(&fast, &mut input, &mut output)?;
        fast.synchronize()?;
        assert!(slow.to_vec(&kept)? == spectrum, "the copy saw the destroyed input");
    }
    Ok(())
}

#[test]
fn all_may_be_dropped_on_another_thread_while_a_transform_is_queued() -> Result<()> {
    let (gpu, stream) = open_alone()?;
    let (reader, len) = (gpu.stream()?, 20_011);
    let mut plan = Plan::<f32, R2C>::new(&gpu, len)?;
    drop(gpu);

    let signal = noise::<f32>(len, 3);
    let (input, mut output) = (stream.to_device(&signal)?, stream.zeros(plan.output_len())?);
    plan.forward(&stream, &input, &mut output)?;
    stream.fill(&mut output, Complex::new(0.0, 0.0))?;
    stall(&stream)?;
    plan.forward(&stream, &input, &mut output)?;
    thread::spawn(move || drop((stream, input, plan))).join().unwrap();

    let _reused = reader.full(len, f32::NAN)?;
    assert_close(&reader.to_vec(&output)?, &half_spectrum(&signal, [len, 1, 1]), "the spectrum");
    Ok(())
}

#[test]
fn plans_of_two_contexts_alternate_on_a_thread_that_made_neither() -> Result<()> {
    let contexts = [open()?.0, Context::owned(0, ContextFlags::NO_POOL)?];
    let mut plans = contexts.iter().map(|gpu| Plan::<f32, R2C>::new(gpu, LEN)).collect::<Result<Vec<_>>>()?;
    let alternate = move || {
        for seed in 0..4 {
            let plan = &mut plans[seed % 2];
            let (stream, signal) = (plan.context().stream()?, noise::<f32>(LEN, seed as u64));
            let mut output = stream.zeros(BINS)?;
            plan.forward(&stream, &stream.to_device(&signal)?, &mut output)?;
            assert_close(&stream.to_vec(&output)?, &half_spectrum(&signal, [LEN, 1, 1]), "the spectrum");
        }
        Ok(())
    };
    thread::spawn(alternate).join().unwrap()
}

#[test]
fn dropping_a_plan_waits_for_its_transform() -> Result<()> {
    let (gpu, stream) = open_alone()?;
    let mut plan = Plan::<f32, R2C>::new(&gpu, LEN)?;
    let (input, mut output) = (stream.zeros(LEN)?, stream.zeros(BINS)?);
    plan.forward(&stream, &input, &mut output)?;
    stall(&stream)?;
    let before_transform = stream.record()?;
    plan.forward(&stream, &input, &mut output)?;
    drop(plan);
    assert!(before_transform.is_done()?);
    Ok(())
}

#[test]
fn a_graph_replays_transforms_whose_plans_were_dropped() -> Result<()> {
    let (gpu, stream) = open_alone()?;
    let (mut forward, mut inverse) = (Plan::<f64, R2C>::new(&gpu, LEN)?, Plan::<f64, C2R>::new(&gpu, LEN)?);
    let (mut input, mut output) = (stream.zeros(LEN)?, stream.zeros(LEN)?);
    let graph = gpu.capture(|stream| {
        let mut spectrum = stream.zeros(BINS)?;
        forward.forward(stream, &input, &mut spectrum)?;
        inverse.inverse(stream, &mut spectrum, &mut output)
    })?;
    drop((forward, inverse));
    for seed in 1..3 {
        let signal = noise::<f64>(LEN, seed);
        stream.copy(&signal, &mut input)?;
        stream.replay(&graph)?;
        let expected: Vec<_> = signal.iter().map(|value| (value * LEN as f64).widen()).collect();
        assert_close(&stream.to_vec(&output)?, &expected, "the round trip");
    }
    Ok(())
}

#[test]
fn planning_takes_turns_with_whatever_else_loads_code() -> Result<()> {
    let (gpu, _) = open_alone()?;
    Plan::<f32, R2C>::new(&gpu, LEN)?;
    thread::scope(|scope| {
        let planner = gpu.loading_alone(|| {
            let planner = scope.spawn(|| Plan::<f32, R2C>::new(&gpu, LEN));
            thread::sleep(std::time::Duration::from_millis(200));
            assert!(!planner.is_finished());
            planner
        });
        assert_eq!(planner.join().unwrap()?.output_len(), BINS);
        Ok(())
    })
}
