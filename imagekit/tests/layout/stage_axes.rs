//! Stages and grids whose axes are flipped or swapped.

use imagekit::ndarray::{Array2, s};
use imagekit::stitch::{Grid, Layout, Order, PlaceOptions, Placement, Scan, StageAxes, place};
use imagekit::{Engine, Xy};

use crate::{Folder, assert_says};

/// Tiles are twice as wide as high, so that swapped axes give them other neighbours.
const SIZE: [usize; 2] = [96, 48];
const STEP: [usize; 2] = [68, 32];

/// Saves tiles `0.tif` and so on, row by row, and returns where they truly lie.
fn scan(folder: &Folder, [columns, rows]: [usize; 2], is_related: bool) -> Vec<[usize; 2]> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise =
        || Array2::from_shape_simple_fn((rows * SIZE[1] + 4, columns * SIZE[0] + 4), || random.u16(..4000));
    let mut scene = noise();
    let tile = |n: usize| {
        let [x, y] = [n % columns * STEP[0] + n % 3, n / columns * STEP[1] + n % 2];
        if !is_related {
            scene = noise();
        }
        let tile = Array2::from_shape_fn((SIZE[1], SIZE[0]), |(v, u)| {
            scene.slice(s![y + v..y + v + 2, x + u..x + u + 2]).sum()
        });
        folder.save(&format!("{n}.tif"), tile.view());
        [x, y]
    };
    (0..columns * rows).map(tile).collect()
}

/// The table of a stage that must be read by `axes`, in this unit.
fn stage(folder: &Folder, [columns, rows]: [usize; 2], axes: StageAxes, unit: &str) -> Layout {
    let line = |n: usize| {
        let sign = |is_flipped| if is_flipped { -1.0 } else { 1.0 };
        let x = sign(axes.flip_x) * (n % columns * STEP[0]) as f64;
        let y = sign(axes.flip_y) * (n / columns * STEP[1]) as f64;
        if axes.swap_xy { format!("{n}.tif,{y},{x}\n") } else { format!("{n}.tif,{x},{y}\n") }
    };
    let lines: String = (0..columns * rows).map(line).collect();
    folder.layout(format!("file,x ({unit}),y ({unit})\n{lines}")).unwrap().pixel_size(1.0)
}

fn placed(layout: &Layout) -> Placement {
    place(&Engine::cpu(), &Scan::open(layout).unwrap(), PlaceOptions::new(), |_| {}).unwrap()
}

fn axes(bits: u8) -> StageAxes {
    StageAxes { swap_xy: bits & 4 != 0, flip_x: bits & 2 != 0, flip_y: bits & 1 != 0 }
}

#[track_caller]
fn assert_read(layout: &Layout, axes: StageAxes, truth: &[[usize; 2]]) {
    let placement = placed(layout);
    assert_eq!(placement.stage_axes(), axes, "{:?}", placement.warnings());
    assert_eq!(
        placement.warnings().len(),
        usize::from(axes != StageAxes::default()),
        "{:?}",
        placement.warnings()
    );
    for (&position, &[x, y]) in placement.positions().iter().zip(truth) {
        let found = position - placement.positions()[0];
        assert!((found.x - x as f64).hypot(found.y - y as f64) < 0.2, "{axes}: {found} for ({x}, {y})");
    }
}

#[test]
fn each_of_the_eight_readings_is_found() {
    let folder = Folder::empty();
    let truth = scan(&folder, [2, 2], true);
    for axes in (0..8).map(axes) {
        assert_read(&stage(&folder, [2, 2], axes, "µm"), axes, &truth);
    }
}

#[test]
fn a_row_or_two_tiles_change_only_the_axis_that_they_show() {
    for (grid, stated, found) in
        [([3, 1], 3, 2), ([3, 1], 7, 6), ([2, 1], 1, 0), ([2, 1], 2, 2), ([1, 2], 7, 5)]
    {
        let folder = Folder::empty();
        let truth = scan(&folder, grid, true);
        assert_read(&stage(&folder, grid, axes(stated), "µm"), axes(found), &truth);
    }
}

#[test]
fn unrelated_tiles_stay_as_the_stage_has_them() {
    for grid in [[2, 1], [2, 2]] {
        let folder = Folder::empty();
        scan(&folder, grid, false);
        let placement = placed(&stage(&folder, grid, axes(2), "µm"));
        assert!(placement.stage_axes() == StageAxes::default() && placement.has_failed());
    }
}

#[test]
fn what_a_user_states_is_obeyed() {
    let folder = Folder::empty();
    let truth = scan(&folder, [2, 1], true);
    let flipped = |unit| stage(&folder, [2, 1], axes(2), unit);
    for layout in [flipped("px"), flipped("µm").keep_axes(), flipped("µm").flip_y()] {
        let placement = placed(&layout);
        assert!(placement.stage_axes() == StageAxes::default() && placement.positions()[1].x < 0.0);
    }
    assert_read(&stage(&folder, [2, 1], axes(6), "µm").swap_xy().flip_x(), axes(0), &truth);
    assert_says(
        placed(&flipped("µm").flip_z()).warnings().concat(),
        &["read with x flipped", "`Layout::keep_axes`"],
    );
}

#[test]
fn a_grid_is_read_otherwise_only_if_all_of_it_then_fits() {
    let folder = Folder::empty();
    let truth = scan(&folder, [2, 2], true);
    let grid = |order: [usize; 4], name: &str| {
        for (n, tile) in order.into_iter().enumerate() {
            std::fs::copy(folder.join(format!("{tile}.tif")), folder.join(format!("{name}{n}.tif"))).unwrap();
        }
        Grid::new(format!("{name}{{p}}.tif"), Xy::new(29.0, 33.0)).size(2, 2)
    };
    let layout = |grid: &Grid| Layout::from_grid(folder.path(), grid).unwrap();
    let by_columns = grid([0, 2, 1, 3], "columns");
    assert_read(&layout(&by_columns), axes(4), &[0, 2, 1, 3].map(|tile| truth[tile]));
    for grid in [by_columns.order(Order::Rows), grid([1, 0, 2, 3], "snake")] {
        assert_eq!(placed(&layout(&grid)).stage_axes(), StageAxes::default());
    }
}
