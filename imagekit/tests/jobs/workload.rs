//! Choosing the engine by the size of a job. Each job here is several times quicker on one engine than on the other.

use imagekit::filter::Filter;
use imagekit::stitch::{Position, Scan};
use imagekit::{
    Engine, Error, Executor, Region, Result, SampleType, Shape, Source, Workload, Xyz, drift, register,
};

/// An image that must not be read.
struct Unread(Shape, SampleType);

impl Source for Unread {
    fn shape(&self) -> Shape {
        self.0
    }

    fn sample_type(&self) -> SampleType {
        self.1
    }

    fn read(&self, _: &Region, _: &mut [u8]) -> Result<()> {
        unreachable!("an estimate reads no pixel")
    }
}

fn frames(t: usize) -> Unread {
    Unread(Shape { t, y: 512, x: 512, ..Shape::ONE }, SampleType::U16)
}

fn scan(side: usize) -> Scan<'static> {
    let tile = |n| (frames(1), Position::xy((n % side) as f64, (n / side) as f64) * 460.0);
    Scan::from_sources((0..side * side).map(tile)).unwrap()
}

/// Each kind of job, for about so many frames.
fn jobs(count: usize) -> [Workload; 5] {
    [
        Workload::registration(&frames(1), &frames(count), &register::Options::new()),
        Workload::tracking(&frames(count), &drift::Options::new()),
        Workload::placing(&scan(count.isqrt())),
        Workload::aligning(&scan(count.isqrt())),
        Workload::filtering(&frames(count), Filter::median(Xyz::all(10.0))),
    ]
}

fn on_two_threads<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    Executor::new().threads(2).run(|| Ok::<_, Error>(work())).unwrap()
}

#[test]
fn small_jobs_take_the_cpu_and_large_ones_the_gpu() {
    cuda_sim::select();
    for (count, takes_gpu) in [(4, false), (4000, true)] {
        for work in on_two_threads(|| jobs(count)) {
            let engine = Engine::quickest(work);
            assert_eq!(engine.context().is_some(), takes_gpu, "{count} frames, {work:?}");
            assert!(engine.why_not_gpu().is_none());
        }
    }
}

#[test]
fn many_small_jobs_add_up_to_a_large_one() {
    for work in on_two_threads(|| jobs(4)) {
        assert!(std::iter::repeat_n(work, 1000).sum::<Workload>().is_worth_a_gpu(), "{work:?}");
    }
}

#[test]
fn what_a_gpu_leaves_to_the_cpu_is_not_worth_one() {
    let doubles = Unread(frames(1 << 20).0, SampleType::F64);
    assert!(!Workload::filtering(&doubles, Filter::median(Xyz::all(10.0))).is_worth_a_gpu());
    assert!(!Workload::resampling(doubles.0, doubles.1).is_worth_a_gpu());
}
