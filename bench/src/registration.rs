//! Registration of 16-bit pairs that are already on the device, and of one from host memory.

use imagekit::cuda_driver::Context;
use imagekit::cufft::{C2R, Complex, Plan, R2C};
use imagekit::ndarray::Axis;
use imagekit::register::{Method, Options, Registrar};
use imagekit::{Batch, Engine};

use crate::pairs::Pairs;
use crate::table::Table;
use crate::{peers, timing};

/// Sizes, and how many pairs make a batch.
const CASES: [([usize; 2], usize); 5] =
    [([256, 256], 2048), ([512, 512], 512), ([1024, 1024], 128), ([1392, 1040], 128), ([2048, 2048], 48)];

const FAST: &str = "imagekit `fast`, batched";
const ROBUST: &str = "imagekit `robust`, batched";
const UNRELATED: &str = "imagekit `robust`, batched, unrelated images";
const ONE_CORE: &str = "imagekit `fast`, one pair (CPU, one core)";
const OPENCV: &str = "OpenCV (CPU, one core)";
const CUFFT: &str = "the three cuFFT calls alone";
const TORCH: &str = "PyTorch, batched, whole pixels";
const CUCIM: &str = "cuCIM, upsample 100";

pub fn run(gpu: &Context, python: Option<&str>) -> anyhow::Result<()> {
    let columns = CASES.map(|([width, height], count)| format!("{width}×{height} ({count})"));
    let mut times = Table::new("µs a pair (pairs in a batch)", &columns);
    let mut errors = Table::new("RMS error, px", &columns);
    let mut trusted = Table::new("status `ok`, %", &columns);
    let mut ratios = Table::new("times as fast", &columns);
    for (column, (size, count)) in CASES.into_iter().enumerate() {
        let pairs = Pairs::new(size, count, 0);
        let stacks =
            [&pairs.references, &pairs.moving].map(|stack| stack.as_slice().expect("in standard layout"));
        time_ours(gpu, &pairs, stacks, size, column, [&mut times, &mut errors, &mut trusted])?;
        times.set(ONE_CORE, column, 1e6 * time_one_core(&pairs)?);
        times.set(CUFFT, column, 1e6 * time_cufft(gpu, size, count)? / count as f64);
        if let Some(python) = python {
            let (script, inputs) =
                (include_str!("../peers/registration.py"), stacks.map(bytemuck::cast_slice));
            for (peer, seconds) in peers::run(python, script, &[count, size[1], size[0]], &inputs)? {
                times.set(&peer, column, 1e6 * seconds);
            }
        }
        for (name, ours, peer) in [
            ("`fast` against PyTorch", FAST, TORCH),
            ("`fast` against the cuFFT calls alone", FAST, CUFFT),
            ("`fast` against OpenCV, on one core", ONE_CORE, OPENCV),
            ("`robust` against cuCIM", ROBUST, CUCIM),
            ("`robust` on unrelated images against cuCIM", UNRELATED, CUCIM),
        ] {
            if let Some((ours, peer)) = times.get(ours, column).zip(times.get(peer, column)) {
                ratios.set(name, column, peer / ours);
            }
        }
    }
    println!("{times}\n{ratios}\n{errors}\n{trusted}");
    Ok(())
}

fn time_one_core(pairs: &Pairs) -> anyhow::Result<f64> {
    let [reference, moving] = [&pairs.references, &pairs.moving].map(|stack| stack.index_axis(Axis(0), 0));
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let mut registrar = Registrar::new(&Engine::cpu(), Options::new().method(Method::Fast))?;
        Ok(timing::median(|| registrar.pair(reference, moving))?)
    })
}

/// Two forward transforms and one inverse of a batch: the least that any pipeline around cuFFT takes.
fn time_cufft(gpu: &Context, [width, height]: [usize; 2], count: usize) -> anyhow::Result<f64> {
    let stream = gpu.stream()?;
    let mut forward = Plan::<f32, R2C>::builder([width, height]).batch(count).build(gpu)?;
    let mut inverse = Plan::<f32, C2R>::builder([width, height]).batch(count).build(gpu)?;
    let mut pixels = stream.zeros::<f32>(count * width * height)?;
    let mut bins = stream.zeros::<Complex<f32>>(count * (width / 2 + 1) * height)?;
    timing::median(|| {
        forward.forward(&stream, &pixels, &mut bins)?;
        forward.forward(&stream, &pixels, &mut bins)?;
        inverse.inverse(&stream, &mut bins, &mut pixels)?;
        Ok(stream.synchronize()?)
    })
}

/// A registrar records a plan once a few lone pairs have come. If the driver must first compile the plan's kernels,
/// that one call outlasts the time for measuring, so it belongs to the warm-up.
fn time_settled<T>(mut register: impl FnMut() -> imagekit::Result<T>) -> imagekit::Result<f64> {
    for _ in 0..4 {
        register()?;
    }
    timing::median(register)
}

fn time_ours(
    gpu: &Context,
    pairs: &Pairs,
    [references, moving]: [&[u16]; 2],
    size: [usize; 2],
    column: usize,
    [times, errors, trusted]: [&mut Table; 3],
) -> anyhow::Result<()> {
    let (engine, stream, count) = (Engine::in_context(gpu)?, gpu.stream()?, pairs.shifts.len());
    let (references, moving) = (stream.to_device(references)?, stream.to_device(moving)?);
    let unrelated =
        stream.to_device(Pairs::new(size, count, 1).moving.as_slice().expect("in standard layout"))?;

    for (row, method, moving, count) in [
        (FAST, Method::Fast, &moving, count),
        (ROBUST, Method::Robust, &moving, count),
        (UNRELATED, Method::Robust, &unrelated, count),
        ("imagekit `fast`, one pair", Method::Fast, &moving, 1),
        ("imagekit `robust`, one pair", Method::Robust, &moving, 1),
    ] {
        let mut registrar = Registrar::new(&engine, Options::new().method(method))?;
        let pixels = ..count * size[0] * size[1];
        let mut register = || {
            let references = Batch::on_device(references.slice(pixels)?, size.into())?;
            registrar.pairs(references, Batch::on_device(moving.slice(pixels)?, size.into())?)
        };
        times.set(row, column, 1e6 * time_settled(&mut register)? / count as f64);

        let found = register()?;
        let misses =
            found.iter().zip(&pairs.shifts).filter_map(|(found, &truth)| Some(found.shift()? - truth));
        let squares: Vec<_> = misses.map(|error| error.length().powi(2)).collect();
        trusted.set(row, column, 100.0 * squares.len() as f64 / count as f64);
        if row == FAST || row == ROBUST {
            errors.set(row, column, (squares.iter().sum::<f64>() / squares.len() as f64).sqrt());
        }
    }

    let mut registrar = Registrar::new(&engine, Options::new().method(Method::Fast))?;
    let [reference, moving] = [&pairs.references, &pairs.moving].map(|stack| stack.index_axis(Axis(0), 0));
    let seconds = time_settled(|| registrar.pair(reference, moving))?;
    times.set("imagekit `fast`, one pair, host to result", column, 1e6 * seconds);
    Ok(())
}
