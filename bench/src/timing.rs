//! Wall-clock medians, taken as `peers/timing.py` takes them.

use std::time::{Duration, Instant};

const BUDGET: Duration = Duration::from_millis(500);
const RUNS: std::ops::Range<usize> = 3..200;

/// The median time of `work`, in seconds, after one run to warm up. `work` must wait for the GPU.
pub fn median<T, E>(work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    median_within(BUDGET, work)
}

/// The same, but repeating for only about `budget`.
pub fn median_within<T, E>(budget: Duration, mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    work()?;
    let (mut times, begun) = (Vec::new(), Instant::now());
    while times.len() < RUNS.start || (times.len() < RUNS.end && begun.elapsed() < budget) {
        let start = Instant::now();
        let outcome = work()?;
        times.push(start.elapsed().as_secs_f64());
        drop(outcome);
    }
    Ok(middle(times))
}

pub fn middle(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
