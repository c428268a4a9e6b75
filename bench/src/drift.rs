//! Tracking a long 16-bit movie that lies in ordinary host memory.

use imagekit::cuda_driver::Context;
use imagekit::drift::{Against, Options, Tracker};
use imagekit::register::Method;
use imagekit::{Engine, Shift};

use crate::pairs::Scene;
use crate::table::Table;
use crate::timing;

const SIZE: [usize; 2] = [512, 512];
const REFERENCES: [(&str, Against); 3] =
    [("first", Against::First), ("previous", Against::Previous), ("mean", Against::Mean)];

pub fn run(gpu: &Context, count: usize) -> anyhow::Result<()> {
    let random = &mut fastrand::Rng::with_seed(0);
    let scene = Scene::new(SIZE, random);
    // A slow sway of 20 px, and a jitter of up to 2.
    let mut along = |turn: f64| 20.0 * turn.sin() + 4.0 * (random.f64() - 0.5);
    let times = (0..count).map(|t| t as f64 / count as f64);
    let shifts: Vec<_> = times.map(|time| Shift::xy(along(2.0 * time), along(-7.0 * time))).collect();
    let movie = scene.views(&shifts, 0);

    let columns = REFERENCES.map(|(name, _)| name);
    let mut rates =
        Table::new(&format!("frames a second ({count} of {}×{}), against", SIZE[0], SIZE[1]), columns);
    let mut errors = Table::new("RMS error, px", columns);
    let mut marked = Table::new("frames marked", columns);
    let engine = Engine::in_context(gpu)?;
    for (row, method) in [("`fast`", Method::Fast), ("`robust`", Method::Robust)] {
        for (column, (_, against)) in REFERENCES.into_iter().enumerate() {
            let mut tracker = Tracker::new(&engine, Options::new().against(against).method(method))?;
            rates.set(row, column, count as f64 / timing::median(|| tracker.track(&movie))?);
            let drift = tracker.track(&movie)?;
            let misses =
                drift.frames().iter().zip(&shifts).map(|(frame, &truth)| frame.shift() - (truth - shifts[0]));
            errors.set(
                row,
                column,
                (misses.map(|miss| miss.length().powi(2)).sum::<f64>() / count as f64).sqrt(),
            );
            marked.set(row, column, drift.marked().count() as f64);
        }
    }
    println!("{rates}\n{errors}\n{marked}");
    Ok(())
}
