//! The median by fine steps of the radius, which shows any cliff between its methods.

use imagekit::cuda_driver::Context;
use imagekit::filter::Filter;
use imagekit::{Engine, Xyz};

use crate::filters::{Stack, noise};
use crate::table::Table;

const SIZE: [usize; 3] = [128; 3];

/// Every ball up to this squared radius is timed, and then those of `LARGE`.
const ALL_UP_TO: i32 = 30;
const LARGE: [i32; 11] = [6, 7, 8, 10, 12, 16, 18, 20, 22, 26, 32];

pub fn run(gpu: &Context) -> anyhow::Result<()> {
    let mut balls: Vec<_> = (1..=ALL_UP_TO).chain(LARGE.map(|radius| radius * radius)).map(ball).collect();
    balls.dedup_by_key(|(_, voxels)| *voxels);
    let title = format!("ms for the median of {}×{}×{}, by radius (voxels)", SIZE[0], SIZE[1], SIZE[2]);
    let mut table = Table::new(&title, ["u8", "u16", "u16 of 10 bits", "f32"]);
    let (engine, noise) = (&Engine::in_context(gpu)?, noise(SIZE));
    let bytes = Vec::from_iter(noise.iter().map(|voxel| (voxel >> 8) as u8));
    let dim = Vec::from_iter(noise.iter().map(|voxel| voxel >> 6));
    let floats = Vec::from_iter(noise.iter().map(|&voxel| f32::from(voxel).sqrt()));
    let (bytes, floats) = (Stack::new(engine, &bytes, SIZE)?, Stack::new(engine, &floats, SIZE)?);
    let (noise, dim) = (Stack::new(engine, &noise, SIZE)?, Stack::new(engine, &dim, SIZE)?);

    println!("{table}");
    let mut print = |row: &str, cells: [f64; 4]| {
        cells.into_iter().enumerate().for_each(|(column, cell)| table.set(row, column, cell));
        println!("{}", table.to_string().lines().last().expect("the row"));
    };
    let (mut before, mut steepest) = ([f64::INFINITY; 4], [0.0_f64; 4]);
    for (radius, voxels) in balls {
        let median = Filter::median(Xyz::all(radius));
        let seconds = [
            bytes.time(median, false)?,
            noise.time(median, false)?,
            dim.time(median, false)?,
            floats.time(median, false)?,
        ];
        print(&format!("{radius} ({voxels})"), seconds.map(|seconds| 1e3 * seconds));
        let each = seconds.map(|seconds| seconds / voxels as f64);
        steepest = std::array::from_fn(|column| steepest[column].max(each[column] / before[column]));
        before = each;
    }
    print("the largest step, over that in voxels", steepest);
    Ok(())
}

/// A radius with two decimals that just reaches this squared distance, and the voxels within it.
fn ball(square: i32) -> (f32, usize) {
    let along = || (-square.isqrt()..=square.isqrt()).map(|offset| offset * offset);
    let squares = along().flat_map(|z| along().flat_map(move |y| along().map(move |x| x + y + z)));
    ((100.0 * (square as f32).sqrt()).ceil() / 100.0, squares.filter(|&sum| sum <= square).count())
}
