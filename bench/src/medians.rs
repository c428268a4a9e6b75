//! The median by fine steps of the radius, which shows any cliff between its methods.

use imagekit::cuda_driver::Context;
use imagekit::filter::Filter;
use imagekit::{Engine, Pixel};

use crate::filters::{Stack, noise};
use crate::table::Table;

const SIZE: [usize; 3] = [256, 256, 128];

/// Every ball up to this squared radius is timed, and then those of `LARGE`.
const ALL_UP_TO: i32 = 30;
const LARGE: [i32; 16] = [6, 7, 8, 9, 10, 11, 12, 14, 16, 17, 18, 20, 22, 24, 28, 32];

pub fn run(gpu: &Context) -> anyhow::Result<()> {
    let mut balls: Vec<_> = (1..=ALL_UP_TO).chain(LARGE.map(|radius| radius * radius)).map(ball).collect();
    balls.dedup_by_key(|(_, voxels)| *voxels);
    let title = format!("ms for the median of {}×{}×{}, by radius (voxels)", SIZE[0], SIZE[1], SIZE[2]);
    let mut table = Table::new(&title, ["u8", "u16", "u16 of 10 bits", "f32"]);
    let (engine, noise) = (&Engine::in_context(gpu)?, noise(SIZE));
    let columns = [
        time(engine, &balls, noise.iter().map(|voxel| (voxel >> 8) as u8))?,
        time(engine, &balls, noise.iter().copied())?,
        time(engine, &balls, noise.iter().map(|voxel| voxel >> 6))?,
        time(engine, &balls, noise.iter().map(|&voxel| f32::from(voxel).sqrt()))?,
    ];
    for (column, seconds) in columns.iter().enumerate() {
        let mut each = Vec::new();
        for ((radius, voxels), seconds) in balls.iter().zip(seconds) {
            table.set(&format!("{radius} ({voxels})"), column, 1e3 * seconds);
            each.push(seconds / *voxels as f64);
        }
        let steepest = each.windows(2).map(|two| two[1] / two[0]).fold(0.0, f64::max);
        table.set("the largest step, over that in voxels", column, steepest);
    }
    println!("{table}");
    Ok(())
}

/// A radius with two decimals that just reaches this squared distance, and the voxels within it.
fn ball(square: i32) -> (f32, usize) {
    let along = || (-square.isqrt()..=square.isqrt()).map(|offset| offset * offset);
    let squares = along().flat_map(|z| along().flat_map(move |y| along().map(move |x| x + y + z)));
    ((100.0 * (square as f32).sqrt()).ceil() / 100.0, squares.filter(|&sum| sum <= square).count())
}

fn time<P: Pixel>(
    engine: &Engine,
    balls: &[(f32, usize)],
    voxels: impl Iterator<Item = P>,
) -> anyhow::Result<Vec<f64>> {
    let voxels: Vec<P> = voxels.collect();
    let stack = Stack::new(engine, &voxels, SIZE)?;
    balls.iter().map(|&(radius, _)| stack.time(Filter::median([radius; 3]), false)).collect()
}
