//! Each way of finding the median.

use kernels::{Block, Filter, Neighbourhood, Statistic};

use crate::check::{ellipsoid, noise, random};
use crate::open;

#[test]
fn the_least_and_the_greatest_count_of_each_network() {
    let block = Block::whole([35, 9, 6]);
    let line = |count: usize| Neighbourhood::cuboid([(count / 2) as f32, 0.0, 0.0]);
    let lines = [1, 7, 9, 15, 17, 23, 25, 33, 35, 57, 59].map(line);
    let boxes = [[4.0, 1.0, 1.0], [2.0, 1.0, 2.0], [2.0, 8.0, 0.0], [2.0; 3]].map(Neighbourhood::cuboid);
    let balls = [1.0, 2.0, 2.3, 2.5, 3.0].map(|radius| Neighbourhood::ellipsoid([radius; 3]));
    for around in lines.into_iter().chain(boxes).chain(balls) {
        open().check_random(&Filter::Statistic(Statistic::Median, around.unwrap()), &block, 1);
    }
}

#[test]
fn more_voxels_than_a_network_takes() {
    let (rig, block) = (open(), Block { size: [35, 10, 9], rows: 1..10, planes: 4..7 });
    rig.check_random(&ellipsoid(Statistic::Median, [3.2; 3]), &block, 2);
    let middle = Block { size: [35, 11, 12], rows: 4..7, planes: 5..7 };
    for radius in [4.0, 5.0, 5.5] {
        rig.check_random(&ellipsoid(Statistic::Median, [radius; 3]), &middle, 2);
    }
    // Few values, with bits that none has.
    let voxels: Vec<u16> = noise(3).take(3150).map(|fraction| 0x0410 * (4.0 * fraction) as u16).collect();
    for voxels in [voxels, vec![0; 3150], vec![65535; 3150]] {
        rig.check(&ellipsoid(Statistic::Median, [3.5; 3]), &block, &voxels);
    }
}

/// The neighbourhoods take several warps, and then rows of threads that are shorter than a warp.
#[test]
fn the_largest_neighbourhoods() {
    let block = Block { size: [2, 25, 27], rows: 5..6, planes: 3..4 };
    for around in [9.0, 21.0].map(|radius| Neighbourhood::ellipsoid([radius; 3])) {
        open().check(
            &Filter::Statistic(Statistic::Median, around.unwrap()),
            &block,
            &random::<f32>(block.size, 4),
        );
    }
}

#[test]
fn bricks_of_every_shape() {
    let block = Block { size: [11, 10, 9], rows: 1..9, planes: 2..9 };
    for radii in [[7.0, 7.0, 0.0], [0.0, 9.0, 6.0], [8.0, 0.0, 7.0], [1.0, 2.0, 32.0], [32.0, 1.0, 2.0]] {
        open().check(&ellipsoid(Statistic::Median, radii), &block, &random::<u8>(block.size, 5));
    }
}

#[test]
fn thin_blocks_go_to_histograms() {
    for (size, radius) in [([70, 1, 1], 4.0), ([9, 8, 1], 12.0)] {
        open().check_random(&ellipsoid(Statistic::Median, [radius; 3]), &Block::whole(size), 6);
    }
}

#[test]
fn rough_and_smooth_integers_each_get_one_method() {
    let (block, filter) = (Block::whole([6, 5, 5]), ellipsoid(Statistic::Median, [7.5; 3]));
    for shift in [0, 9] {
        let voxels: Vec<_> = random::<u16>(block.size, 7).iter().map(|voxel| voxel >> shift).collect();
        open().check(&filter, &block, &voxels);
    }
}

#[test]
fn tiles_meet_along_z() {
    open().check_random(&ellipsoid(Statistic::Median, [4.0, 3.0, 3.0]), &Block::whole([5, 3, 37]), 2);
    open().check_random(&ellipsoid(Statistic::Median, [1.0, 1.0, 2.0]), &Block::whole([5, 10, 37]), 2);
}

/// The image is tall enough for a histogram to slide on any device.
#[test]
fn a_histogram_follows_a_slope_and_starts_anew_at_a_step() {
    let rig = open();
    let height = 100 * rig.stream.context().device().limits().unwrap().multiprocessors;
    let (block, filter) = (Block::whole([7, height, 1]), ellipsoid(Statistic::Median, [12.0, 15.0, 1.0]));
    let values = noise(3).take(7 * height).enumerate().map(|(at, fraction)| {
        let y = at / 7 % 400;
        (40.0 * fraction) as usize + [0, 7 * y, 65495, 3000 - 9 * (y % 100)][y / 100]
    });
    let voxels: Vec<u16> = values.map(|value| value as u16).collect();
    rig.check(&filter, &block, &voxels);
    rig.check(&filter, &block, &voxels.iter().map(|&voxel| voxel as u8).collect::<Vec<_>>());
}

#[test]
fn the_middle_two_may_lie_far_apart() {
    let (rig, block) = (open(), Block::whole([2, 2, 2]));
    for filter in [2.0, 4.0, 9.0].map(|radius| ellipsoid(Statistic::Median, [radius; 3])) {
        assert_eq!(rig.filtered(&filter, &block, &[[3_u16; 4], [60000; 4]].concat()), [30002.0; 8]);
        assert_eq!(rig.filtered(&filter, &block, &[[-8.0_f32; 4], [1.0; 4]].concat()), [-3.5; 8]);
    }
}

/// Every way of lying near the image's faces, for every choice of tips, and then tiles that meet.
#[test]
fn a_cube_with_any_tips() {
    let tipped = (1..8).map(|tips| [0, 1, 2].map(|axis| if tips >> axis & 1 == 1 { 2.0 } else { 1.9 }));
    for (number, radii) in tipped.chain([[1.9; 3]]).enumerate() {
        let filter = ellipsoid(Statistic::Median, radii);
        for size in (0..27).map(|at| [at % 3, at / 3 % 3, at / 9].map(|choice| [1, 2, 5][choice])) {
            open().check_random(&filter, &Block::whole(size), number as u64);
        }
    }
    let block = Block { size: [100, 19, 40], rows: 1..19, planes: 1..38 };
    open().check_random(&ellipsoid(Statistic::Median, [2.0; 3]), &block, 8);
}
