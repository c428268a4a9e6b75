//! Scratch memory: when it is allocated, and that plans which share it take turns.

use std::thread;

use cufft::{C2C, Complex, ErrorKind, Plan, WorkArea};
use rustfft::FftDirection::Forward;
use workspace_tests::{open_alone, stall};

use crate::Result;
use crate::reference::{assert_close, noise, transform};

/// A prime so large that cuFFT cannot do without a work area.
const LEN: usize = 20_011;

fn plan_in(area: &WorkArea, batch: usize) -> Result<Plan<f32, C2C>> {
    let plan = Plan::builder(LEN).batch(batch).work_area(area).build(area.context())?;
    assert!(plan.work_bytes() > 0);
    Ok(plan)
}

#[test]
fn an_area_grows_to_the_largest_plan_that_has_run() -> Result<()> {
    let (gpu, stream) = open_alone()?;
    let area = WorkArea::new(&gpu);
    let (mut small, mut large) = (plan_in(&area, 1)?, plan_in(&area, 4)?);
    assert!(small.work_bytes() < large.work_bytes());
    assert_eq!(area.bytes(), 0);

    let signal = noise::<Complex<f32>>(4 * LEN, 1);
    let (input, expected) = (stream.to_device(&signal)?, transform(&signal, [LEN, 1, 1], Forward));
    let (mut one, mut four, mut again) = (stream.zeros(LEN)?, stream.zeros(4 * LEN)?, stream.zeros(LEN)?);
    // The area is replaced, and then released, while transforms that use it are still queued.
    stall(&stream)?;
    small.forward(&stream, &input, &mut one)?;
    assert_eq!(area.bytes(), small.work_bytes());
    large.forward(&gpu.stream()?, &input, &mut four)?;
    small.forward(&stream, &input, &mut again)?;
    assert_eq!(area.bytes(), large.work_bytes());
    area.release();
    assert_eq!(small.work_area().bytes(), 0);

    assert_close(&stream.to_vec(&one)?, &expected[..LEN], "before growing");
    assert_close(&stream.to_vec(&four)?, &expected, "the larger plan");
    assert_close(&stream.to_vec(&again)?, &expected[..LEN], "after growing");
    Ok(())
}

#[test]
fn a_transform_waits_for_the_last_user_of_its_area() -> Result<()> {
    let (gpu, slow) = open_alone()?;
    let (fast, area) = (gpu.stream()?, WorkArea::new(&gpu));
    let (mut first, mut second) = (plan_in(&area, 1)?, plan_in(&area, 1)?);
    let (mut a, mut b) = (slow.zeros(LEN)?, fast.zeros(LEN)?);
    // The first round loads cuFFT's kernels, which may wait for the whole device.
    for _ in 0..2 {
        stall(&slow)?;
        let before_first = slow.record()?;
        first.forward_in_place(&slow, &mut a)?;
        second.forward_in_place(&fast, &mut b)?;
        fast.synchronize()?;
        assert!(before_first.is_done()?, "the second plan overtook the first");
    }
    Ok(())
}

#[test]
fn threads_share_an_area_across_their_streams() -> Result<()> {
    let (gpu, _) = open_alone()?;
    let area = WorkArea::new(&gpu);
    let work = |batch: usize| -> Result<()> {
        let (stream, mut plan) = (gpu.stream()?, plan_in(&area, batch)?);
        let signal = noise::<Complex<f32>>(batch * LEN, batch as u64);
        let input = stream.to_device(&signal)?;
        let mut outputs = (0..6).map(|_| stream.zeros(signal.len())).collect::<Result<Vec<_>, _>>()?;
        outputs.iter_mut().try_for_each(|output| plan.forward(&stream, &input, output))?;
        let expected = transform(&signal, [LEN, 1, 1], Forward);
        for output in &outputs {
            assert_close(&stream.to_vec(output)?, &expected, &format!("batch of {batch}"));
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [1, 2, 3].map(|batch| scope.spawn(move || work(batch)));
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn running_out_of_memory_is_told_apart_and_leaves_the_area_usable() -> Result<()> {
    let (gpu, stream) = open_alone()?;
    let area = WorkArea::new(&gpu);
    let error = area.reserve(&stream, 1 << 42).unwrap_err();
    let message = error.to_string();
    assert!(
        error.kind() == ErrorKind::OutOfMemory && message.contains("work area") && !message.contains('\n'),
        "{message}"
    );

    let signal = noise::<Complex<f32>>(LEN, 2);
    let mut data = stream.to_device(&signal)?;
    plan_in(&area, 1)?.forward_in_place(&stream, &mut data)?;
    assert_close(&stream.to_vec(&data)?, &transform(&signal, [LEN, 1, 1], Forward), "afterwards");
    Ok(())
}
