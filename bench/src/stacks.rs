//! Registration of one pair of 16-bit stacks that are already on the device.

use imagekit::cuda_driver::Context;
use imagekit::ndarray::{Array3, Axis, Zip, s};
use imagekit::register::{Method, Options, Registrar};
use imagekit::{Engine, Extent, Image, Shift};

use crate::table::Table;
use crate::{peers, timing};

/// Depth, height and width.
const SIZES: [[usize; 3]; 2] = [[128, 512, 512], [100, 700, 900]];
const SHIFT: Shift = Shift { x: 11.3, y: -7.6, z: 2.4 };
/// The scene is larger than its views by so many voxels on every side.
const MARGIN: usize = 16;

const FAST: &str = "imagekit `fast`";
const TORCH: &str = "PyTorch, whole voxels";

pub fn run(gpu: &Context, python: Option<&str>) -> anyhow::Result<()> {
    let columns = SIZES.map(|[depth, height, width]| format!("{depth}×{height}×{width}"));
    let mut table = Table::new("a pair of stacks", columns);
    let (engine, stream) = (Engine::in_context(gpu)?, gpu.stream()?);
    for (column, size @ [depth, height, width]) in SIZES.into_iter().enumerate() {
        let (views, extent) = (views(size), Extent { width, height, depth });
        let [a, b] = views.each_ref().map(|view| view.as_slice().expect("in standard layout"));
        let on_device = [stream.to_device(a)?, stream.to_device(b)?];
        for (row, method) in [(FAST, Method::Fast), ("imagekit `robust`", Method::Robust)] {
            let mut registrar = Registrar::new(&engine, Options::new().method(method))?;
            let mut register = || {
                registrar
                    .pair(Image::on_device(&on_device[0], extent)?, Image::on_device(&on_device[1], extent)?)
            };
            table.set(&format!("{row}, ms"), column, 1e3 * timing::median(&mut register)?);
            let shift = register()?.shift().ok_or_else(|| anyhow::anyhow!("{row} trusts no shift"))?;
            table.set(&format!("{row}, error, px"), column, (shift - SHIFT).length());
        }
        if let Some(python) = python {
            let script = include_str!("../peers/stacks.py");
            let seconds = peers::run(python, script, &size, &[a, b].map(bytemuck::cast_slice))?[0].1;
            table.set(&format!("{TORCH}, ms"), column, 1e3 * seconds);
            let ours = table.get(&format!("{FAST}, ms"), column).expect("timed above");
            table.set("`fast` against PyTorch, times as fast", column, 1e3 * seconds / ours);
        }
    }
    println!("{table}");
    Ok(())
}

/// Two views of smoothed noise, [`SHIFT`] apart, with noise of their own.
pub fn views(size: [usize; 3]) -> [Array3<u16>; 2] {
    // Seeds that differ in a few bits give related noise, unless they are forked.
    let random = |seed: usize| fastrand::Rng::with_seed(seed as u64).fork();
    let mut scene = Array3::<f32>::zeros(size.map(|side| side + 2 * MARGIN));
    Zip::indexed(scene.outer_iter_mut()).par_for_each(|z, mut plane| {
        let mut random = random(z);
        plane.map_inplace(|voxel| *voxel = random.f32() - 0.5);
    });
    for axis in [0, 1, 2, 0, 1, 2] {
        Zip::from(scene.lanes_mut(Axis(axis))).par_for_each(|mut lane| {
            lane.iter_mut().fold(0.0, |before, voxel| {
                *voxel += 0.6 * (before - *voxel);
                *voxel
            });
        });
    }
    let gain = 300.0 / scene.slice(s![MARGIN, .., ..]).std(0.0);
    [(1, Shift::ZERO), (2, SHIFT)].map(|(seed, shift)| {
        let corner = [shift.z, shift.y, shift.x].map(|along| MARGIN as f32 - along as f32);
        let mut view = Array3::zeros(size);
        Zip::indexed(view.rows_mut()).par_for_each(|(z, y), mut row| {
            let mut noise = random(seed << 40 | z << 20 | y);
            for (x, voxel) in row.iter_mut().enumerate() {
                let of_corner = |ways: usize| {
                    let is_far = [0, 1, 2].map(|axis| ways >> axis & 1);
                    let at = [0, 1, 2].map(|axis| [z, y, x][axis] + corner[axis] as usize + is_far[axis]);
                    let share = |axis: usize| (1.0 - is_far[axis] as f32 - corner[axis].fract()).abs();
                    scene[at] * share(0) * share(1) * share(2)
                };
                *voxel = (2000.0
                    + gain * (0..8).map(of_corner).sum::<f32>()
                    + 100.0 * (noise.f32() - noise.f32())) as u16;
            }
        });
        view
    })
}
