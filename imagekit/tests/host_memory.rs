//! The bound on memory, as the allocator sees it. One test has the process to itself.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use imagekit::drift::{Correction, Tracker};
use imagekit::filter::{Filter, Filterer};
use imagekit::stitch::{FuseOptions, Mosaic, PlaceOptions, Position, Scan, place};
use imagekit::{Engine, Executor, Region, Result, SampleType, Shape, Sink, Source, Xyz, copy};

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

/// What imagekit asks for after a large allocation, and never touches, to see that some room is left.
const PROBE: usize = 40 << 20;

struct Counting;

// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let bytes = if layout.size() == PROBE { 0 } else { layout.size() };
        PEAK.fetch_max(HELD.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HELD.fetch_sub(if layout.size() == PROBE { 0 } else { layout.size() }, Relaxed);
        // SAFETY: likewise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A view of an endless noise from some column on, which moves by a pixel at each time point. As a sink it keeps nothing.
struct Noise(Shape, usize);

impl Source for Noise {
    fn shape(&self) -> Shape {
        self.0
    }

    fn sample_type(&self) -> SampleType {
        SampleType::U16
    }

    fn read(&self, region: &Region, out: &mut [u8]) -> Result<()> {
        let rows = region.planes().flat_map(|plane| region.y.clone().map(move |y| (plane, y)));
        for ((plane, y), row) in rows.zip(out.as_chunks_mut().0.chunks_mut(region.x.len())) {
            for (x, out) in region.x.clone().zip(row) {
                let place = (plane.z << 40) + (y << 20) + x + plane.t + self.1;
                *out = fastrand::Rng::with_seed(place as u64).u16(..).to_ne_bytes();
            }
        }
        Ok(())
    }
}

impl Sink for Noise {
    fn shape(&self) -> Shape {
        self.0
    }

    fn sample_type(&self) -> SampleType {
        SampleType::U16
    }

    fn write(&mut self, _: &Region, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// A sink of `f32` that keeps nothing.
struct Floats(Shape);

impl Sink for Floats {
    fn shape(&self) -> Shape {
        self.0
    }

    fn sample_type(&self) -> SampleType {
        SampleType::F32
    }

    fn write(&mut self, _: &Region, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

#[test]
fn jobs_on_far_more_data_stay_within_the_bound() {
    const LIMIT: usize = 64 << 20;
    fn bounded<R: Send>(name: &str, job: impl FnOnce() -> Result<R> + Send) -> R {
        let before = HELD.load(Relaxed);
        PEAK.store(before, Relaxed);
        let result = Executor::new().threads(4).memory_limit(LIMIT).run(job).unwrap();
        let taken = PEAK.load(Relaxed) - before;
        assert!(taken <= LIMIT, "{name} took {} MiB", taken >> 20);
        result
    }
    let (engine, tile) = (&Engine::cpu(), Shape::of([640, 640, 100]));
    let tiles = [(0, 0.0), (570, 575.0), (1140, 1138.0)]
        .map(|(left, stage)| (Noise(tile, left), Position::xy(stage, 0.0)));
    let scan = Scan::from_sources(tiles).unwrap();
    let placement = bounded("placing", || place(engine, &scan, PlaceOptions::new(), |_| ()));
    assert!(
        (placement.positions()[2] - Position::xy(1140.0, 0.0)).length() < 0.05,
        "{:?}",
        placement.positions()
    );
    let mosaic = Mosaic::new(&scan, placement.positions(), FuseOptions::new()).unwrap();
    bounded("fusing", || copy(&mosaic, &mut Noise(mosaic.shape(), 0), |_| ()));

    let mut filterer = Filterer::new(engine, Filter::minimum(Xyz::all(1.0)), Default::default()).unwrap();
    bounded("filtering", || filterer.apply_to_file(&Noise(tile, 0), &mut Noise(tile, 0), |_| ()));

    let chain =
        Filter::top_hat(Xyz::all(1.0)).then(Filter::difference_of_gaussians(Xyz::all(0.3), Xyz::all(0.5)));
    let mut filterer = Filterer::new(engine, chain, Default::default()).unwrap();
    let stack = Shape { z: 20, ..tile };
    bounded("a chain", || filterer.apply_to_file(&Noise(stack, 0), &mut Floats(stack), |_| ()));

    let movie = Noise(Shape { t: 150, ..Shape::of([512, 512, 1]) }, 0);
    let drift =
        bounded("tracking", || Tracker::new(engine, Default::default())?.track_file(&movie, None, |_| ()));
    bounded("correcting", || {
        Correction::new(&drift).apply_to_file(engine, &movie, &mut Noise(movie.0, 0), |_| ())
    });
}
