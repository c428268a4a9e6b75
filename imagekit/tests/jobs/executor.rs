//! Every job obeys the executor.

use std::collections::HashSet;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use imagekit::drift::Tracker;
use imagekit::filter::{Filter, Filterer};
use imagekit::register::Registrar;
use imagekit::stitch::{FirstRound, FuseOptions, Mosaic, Placement, Position, Scan, place};
use imagekit::{
    Buffer, Crop, Engine, Error, Executor, Metadata, Resampled, Resampler, Result, Shape, Shift, Source, Xyz,
    copy,
};

use crate::foreign::Formula;
use crate::{engines, texture};

type Job = fn(&Engine, &dyn Source) -> Result<()>;

fn scan(movie: &dyn Source) -> Result<Scan<'_>> {
    let tile = |t: usize| (Crop::frame(movie, t), Position::xy((t * movie.size()[0] / 2) as f64, 0.0));
    Scan::from_sources((0..movie.frame_count()).map(tile))
}

fn keep(source: &dyn Source) -> Result<()> {
    copy(source, &mut Buffer::zeros(source.shape(), source.sample_type())?, |_| ())
}

const JOBS: [(&str, Job); 9] = [
    ("copy", |_, movie| keep(movie)),
    ("filter", |engine, movie| {
        let mut out = Buffer::zeros(movie.shape(), movie.sample_type())?;
        let filter = Filter::median(Xyz::all(movie.size()[0] as f32 / 128.0));
        Filterer::new(engine, filter, Default::default())?.apply_to_file(movie, &mut out, |_| ())
    }),
    ("register", |engine, movie| {
        Registrar::new(engine, Default::default())?.sources(&Crop::frame(movie, 0), movie).map(drop)
    }),
    ("track", |engine, movie| {
        Tracker::new(engine, Default::default())?.track_file(movie, None, |_| ()).map(drop)
    }),
    ("piecewise", |engine, movie| {
        let options = imagekit::drift::Options::new().model(imagekit::drift::Model::Piecewise);
        Tracker::new(engine, options)?.track_file(movie, None, |_| ()).map(drop)
    }),
    ("resample", |engine, movie| {
        let moves = vec![Resampler::by(Shift::xy(0.5, 0.5)); movie.frame_count()];
        keep(&Resampled::new(engine, movie, moves, Metadata::new(movie.shape(), movie.sample_type()))?)
    }),
    ("place", |engine, movie| place(engine, &scan(movie)?, Default::default(), |_| ()).map(drop)),
    ("align", |engine, movie| {
        let scan = scan(movie)?;
        let mut first = FirstRound::new(engine, &scan, &Placement::of_layout(&scan), Default::default())?;
        first.align(&scan, Default::default(), |_| ()).map(drop)
    }),
    ("fuse", |_, movie| {
        let scan = scan(movie)?;
        keep(&Mosaic::new(&scan, Placement::of_layout(&scan).positions(), FuseOptions::new())?)
    }),
];

/// A small movie that calls `watch` as each row is read.
fn movie(watch: impl Fn() + Send + Sync) -> impl Source {
    Formula(Shape { t: 4, ..Shape::of([48, 48, 1]) }, move |[t, .., y, x]: [usize; 5]| {
        (x % 16 == 0).then(&watch);
        texture(y, x + t).into()
    })
}

#[test]
fn progress_rises_to_one() {
    for (name, job) in JOBS {
        let told = Arc::new(Mutex::new(Vec::new()));
        let tell = Arc::clone(&told);
        Executor::new()
            .progress(move |done| tell.lock().unwrap().push(done))
            .run(|| job(&Engine::cpu(), &movie(|| ())))
            .unwrap();
        let told = told.lock().unwrap();
        assert!(told.is_sorted() && told[0] >= 0.0 && told.last() == Some(&1.0), "{name}: {told:?}");
    }
}

#[test]
fn one_thread_does_all() {
    for (name, job) in JOBS {
        let threads = Mutex::new(HashSet::new());
        let movie = movie(|| _ = threads.lock().unwrap().insert(thread::current().id()));
        Executor::new().threads(1).memory_limit(1 << 16).run(|| job(&Engine::cpu(), &movie)).unwrap();
        assert_eq!(threads.lock().unwrap().len(), 1, "{name}");
    }
}

#[test]
fn a_job_that_is_cancelled_at_any_read_says_so() {
    for engine in engines() {
        for (name, job) in JOBS {
            for at in [0, 100, 200] {
                let (executor, reads) = (Executor::new(), AtomicUsize::new(0));
                let movie = movie(|| _ = (reads.fetch_add(1, Relaxed) == at).then(|| executor.cancel()));
                let outcome = executor.run(|| job(&engine, &movie));
                assert!(
                    matches!(outcome, Err(Error::Cancelled)),
                    "{name} on {engine} at read {at}: {outcome:?}"
                );
            }
        }
    }
}

#[cfg(feature = "io")]
#[test]
fn a_cancelled_mosaic_leaves_no_file() {
    let (folder, movie) = (tempfile::tempdir().unwrap(), movie(|| ()));
    let scan = scan(&movie).unwrap();
    let mosaic = Mosaic::new(&scan, Placement::of_layout(&scan).positions(), FuseOptions::new()).unwrap();
    for name in ["mosaic.tif", "mosaic.png"] {
        let executor = Executor::new();
        // As the last region is written.
        let outcome = executor
            .run(|| mosaic.write(folder.path().join(name), Default::default(), |_| executor.cancel()));
        assert!(matches!(outcome, Err(Error::Cancelled)), "{outcome:?}");
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
#[ignore = "times long jobs, so it needs a quiet machine"]
fn cancellations_take_under_a_fifth_of_a_second() {
    let card = (cuda_sim::select() == cuda_sim::Target::Gpu).then(|| Engine::gpu(0).unwrap());
    let mut slow = Vec::new();
    for size in [[4096, 4096, 1], [512, 512, 96]] {
        let noise = |[t, z, _, y, x]: [usize; 5]| u16::from(texture(y + 600 * z, x + 3 * t));
        let movie = &Buffer::of(&Formula(Shape { t: 12, ..Shape::of(size) }, noise)).unwrap();
        for engine in [Engine::cpu()].iter().chain(&card) {
            for (name, job) in JOBS {
                // A first run loads kernels and has cuFFT compile its own, which cannot be stopped.
                if engine.context().is_some() {
                    time_to_stop(job, engine, movie, 6000);
                }
                let delays = [600, 20, 70, 250].map(|wait| time_to_stop(job, engine, movie, wait));
                let line = format!("{name} of {size:?} on {engine}: {delays:.0?}");
                println!("{line}");
                slow.extend(delays.iter().any(|delay| delay.as_millis() >= 200).then_some(line));
            }
        }
    }
    assert!(slow.is_empty(), "{slow:#?}");
}

/// How long a job goes on once it is cancelled, after so many milliseconds.
fn time_to_stop(job: Job, engine: &Engine, movie: &dyn Source, wait: u64) -> Duration {
    let (executor, (tell, told)) = (&Executor::new(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || tell.send(executor.run(|| job(engine, movie))));
        if let Ok(outcome) = told.recv_timeout(Duration::from_millis(wait)) {
            outcome.unwrap();
            return Duration::ZERO;
        }
        executor.cancel();
        let (cancelled, outcome) = (Instant::now(), told.recv().unwrap());
        assert!(matches!(outcome, Ok(()) | Err(Error::Cancelled)), "{outcome:?}");
        cancelled.elapsed()
    })
}

#[test]
fn a_bound_on_memory_hides_no_match() {
    fn grain(place: [usize; 3]) -> u16 {
        place.iter().fold(0, |key, &at| fastrand::Rng::with_seed(key ^ at as u64).u64(..)) as u8 as u16
    }
    // Only the top of the tiles has content.
    let tile = |left: usize| {
        Formula(Shape::of([200, 400, 16]), move |[_, z, _, y, x]: [usize; 5]| {
            if y < 60 {
                (0..27)
                    .map(|n| grain([x + left + n % 3, y + n / 3 % 3, z + n / 9]))
                    .sum::<u16>()
                    .saturating_sub(2400)
            } else {
                0
            }
        })
    };
    let scan =
        Scan::from_sources([(tile(0), Position::ZERO), (tile(131), Position::xy(128.0, 0.0))]).unwrap();
    let [free, bound] = [1 << 40, 1 << 20].map(|limit| {
        Executor::new()
            .memory_limit(limit)
            .run(|| place(&Engine::cpu(), &scan, Default::default(), |_| ()))
            .unwrap()
    });
    assert!((free.positions()[1].x - 131.0).abs() < 0.05 && free.warnings().is_empty(), "{free:?}");
    assert!((bound.positions()[1].x - 131.0).abs() < 0.05 && bound.warnings().is_empty(), "{bound:?}");
}
