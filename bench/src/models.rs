//! Rigid registration of 16-bit pairs, on the device and on one core, against OpenCV's ECC.

use imagekit::cuda_driver::Context;
use imagekit::ndarray::{Array2, Array3, Axis, Zip, s};
use imagekit::register::{Model, Options, Registrar, Registration};
use imagekit::{Batch, Engine, Shift, Transform};

use crate::table::Table;
use crate::{pairs, peers, timing};

const SIDE: usize = 512;
/// The pairs of a batch on the device, and those of them that one core is given and whose errors are compared.
const COUNT: usize = 256;
const FEW: usize = 16;
/// The largest turn in degrees, and shift in pixels. ECC needs a start that is near, and is given only the first.
const CASES: [(f64, f64); 2] = [(2.0, 4.0), (180.0, 24.0)];

const ON_DEVICE: &str = "imagekit, on the device, batched";
const ONE_CORE: &str = "imagekit (CPU, one core)";
/// As `peers/models.py` names them.
const PEERS: [&str; 2] = ["OpenCV's ECC (CPU, one core)", "OpenCV's ECC until it gains under 1e-6"];
const COLUMNS: [&str; 4] = ["µs a pair", "median error, px", "worst error, px", "found, %"];

pub fn run(gpu: Option<&Context>, python: Option<&str>) -> anyhow::Result<()> {
    let count = if gpu.is_some() { COUNT } else { FEW };
    for (case, (degrees, reach)) in CASES.into_iter().enumerate() {
        let title = format!("rigid, {SIDE}×{SIDE}, up to {degrees}° and {reach} px");
        let (mut table, (stacks, truths)) =
            (Table::new(&title, COLUMNS), turned_pairs(degrees, reach, count));
        let options = Options::new().model(Model::Rigid);
        let mut record = |row: &str, seconds: f64, found: Vec<Registration>| {
            let errors = found.iter().zip(&truths).map(|(found, &truth)| error(found, truth));
            let errors = Vec::from_iter(errors.take(FEW));
            let trusted = found.iter().filter_map(Registration::transform).count() as f64;
            let figures = [
                1e6 * seconds / found.len() as f64,
                timing::middle(errors.clone()),
                errors.into_iter().fold(0.0, f64::max),
                100.0 * trusted / found.len() as f64,
            ];
            figures.into_iter().enumerate().for_each(|(column, figure)| table.set(row, column, figure));
        };

        let packed = stacks.each_ref().map(|stack| stack.as_slice().expect("in standard layout"));
        if let Some(gpu) = gpu {
            let (stream, engine) = (gpu.stream()?, Engine::in_context(gpu)?);
            let (references, moving) = (stream.to_device(packed[0])?, stream.to_device(packed[1])?);
            let limited = ("the same, told the largest turn", options.clone().max_turn(degrees));
            for (row, options) in
                [(ON_DEVICE, options.clone())].into_iter().chain((case == 0).then_some(limited))
            {
                let (mut registrar, size) = (Registrar::new(&engine, options)?, [SIDE; 2].into());
                let mut register = || {
                    registrar.pairs(Batch::on_device(&references, size)?, Batch::on_device(&moving, size)?)
                };
                record(row, timing::median(&mut register)?, register()?);
            }
        }
        let (seconds, found) = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
            let mut registrar = Registrar::new(&Engine::cpu(), options)?;
            let mut register =
                || registrar.pairs(stacks[0].slice(s![..FEW, .., ..]), stacks[1].slice(s![..FEW, .., ..]));
            imagekit::Result::<_>::Ok((timing::median(&mut register)?, register()?))
        })?;
        record(ONE_CORE, seconds, found);

        if let Some(python) = python.filter(|_| case == 0) {
            let matrices = Vec::from_iter(truths[..FEW].iter().map(Transform::rows));
            let [a, b] = packed.map(|stack| bytemuck::cast_slice(&stack[..FEW * SIDE * SIDE]));
            let (script, inputs) =
                (include_str!("../peers/models.py"), [bytemuck::cast_slice(&matrices), a, b]);
            for (at, (peer, figure)) in
                peers::run(python, script, &[FEW, SIDE], &inputs)?.into_iter().enumerate()
            {
                table.set(&peer, at % COLUMNS.len(), figure);
            }
        }
        println!("{table}\n");
        for (ours, peer) in [ON_DEVICE, ONE_CORE].into_iter().flat_map(|ours| PEERS.map(|peer| (ours, peer)))
        {
            if let Some((own, theirs)) = table.get(ours, 0).zip(table.get(peer, 0)) {
                println!("- {ours}: {:.1} times as fast as {peer}", theirs / own);
            }
        }
    }
    Ok(())
}

/// At the worst corner.
fn error(found: &Registration, truth: Transform) -> f64 {
    let corners = [[0, 0, 0], [SIDE - 1, 0, 0], [0, SIDE - 1, 0], [SIDE - 1, SIDE - 1, 0]].map(Shift::of);
    let at = |map: Transform| corners.map(|corner| (map.apply(corner) - truth.apply(corner)).length());
    found.transform().map_or(f64::INFINITY, |map| at(map).into_iter().fold(0.0, f64::max))
}

/// Noisy views of a textured scene, and the transform from each reference to its moving image.
fn turned_pairs(degrees: f64, reach: f64, count: usize) -> ([Array3<u16>; 2], Vec<Transform>) {
    let random = &mut fastrand::Rng::with_seed(degrees as u64).fork();
    let (scene, middle) =
        (pairs::texture((2 * SIDE, 2 * SIDE), random), Shift::xy(0.5, 0.5) * (SIDE - 1) as f64);
    let mut stacks = [(); 2].map(|()| Array3::zeros((count, SIDE, SIDE)));
    let (mut truths, mut view) = (Vec::new(), Array2::zeros((SIDE, SIDE)));
    for pair in 0..count {
        let mut within = |most: f64| most * (2.0 * random.f64() - 1.0);
        let truth = Transform::from(Shift::xy(within(reach), within(reach)))
            * Transform::turn(within(degrees), 1.0).about(middle);
        let corner = Transform::from(middle + Shift::xy(within(64.0), within(64.0)));
        for (stack, map) in stacks.iter_mut().zip([corner, corner * truth.inverse()]) {
            Zip::indexed(&mut view)
                .par_for_each(|(y, x), value| *value = between(&scene, map.apply(Shift::of([x, y, 0]))));
            Zip::from(stack.index_axis_mut(Axis(0), pair)).and(&view).for_each(|pixel, value| {
                *pixel = (2000.0 + value + 100.0 * (random.f32() - random.f32())) as u16
            });
        }
        truths.push(truth);
    }
    (stacks, truths)
}

/// Lagrange's interpolation through 12×12 pixels. A cubic would itself displace fine detail by about as much as the errors to be measured.
fn between(scene: &Array2<f32>, at: Shift) -> f32 {
    /// The barycentric weights of equally spaced points.
    const BINOMIALS: [f64; 12] = [1., -11., 55., -165., 330., -462., 462., -330., 165., -55., 11., -1.];
    let [(left, along_x), (top, along_y)] = [at.x, at.y].map(|at| {
        let first = at as usize + 1 - BINOMIALS.len() / 2;
        let weights: [f64; 12] = std::array::from_fn(|n| BINOMIALS[n] / (at - (first + n) as f64 + 1e-12));
        let sum: f64 = weights.iter().sum();
        (first, weights.map(|weight| (weight / sum) as f32))
    });
    let of_row = |y: usize| (left..).zip(along_x).map(|(x, weight)| weight * scene[[y, x]]).sum::<f32>();
    (top..).zip(along_y).map(|(y, weight)| weight * of_row(y)).sum()
}

#[cfg(test)]
mod tests {
    use super::{Array2, Shift, between};

    #[test]
    fn a_wave_of_five_pixels_is_not_displaced() {
        let wave = |x: f64, y: f64| (1.2 * x + 0.7 * y).sin() as f32;
        let scene = Array2::from_shape_fn((24, 24), |(y, x)| wave(x as f64, y as f64));
        for [x, y] in [[10.0, 11.0], [10.25, 11.5], [12.8, 9.1]] {
            assert!((between(&scene, Shift::xy(x, y)) - wave(x, y)).abs() < 5e-4, "{x}, {y}");
        }
    }
}
