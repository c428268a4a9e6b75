//! The corners of the Gaussian blur.

use kernels::{Block, Filter, Gaussian, MAX_SIGMA};

use crate::check::random;
use crate::open;

pub fn blur(sigmas: [f32; 3]) -> Filter {
    Filter::Gaussian(Gaussian::new(sigmas).unwrap())
}

#[test]
fn every_short_reach() {
    for reach in 0..12 {
        open().check_random(&blur([reach as f32 / 4.0; 3]), &Block::whole([20, 11, 10]), reach);
    }
}

#[test]
fn tiles_meet_along_x() {
    for (width, sigma) in [(1024, 1.0), (1025, 0.3), (2100, 2.2), (1300, MAX_SIGMA)] {
        open().check_random(&blur([sigma, 0.5, 0.0]), &Block::whole([width, 2, 1]), 1);
    }
}

#[test]
fn the_largest_sigma_along_y_and_z() {
    open().check_random(&blur([0.0, MAX_SIGMA, 0.0]), &Block::whole([3, 300, 1]), 2);
    open().check_random(&blur([0.0, 0.0, MAX_SIGMA]), &Block::whole([3, 1, 300]), 3);
}

#[test]
fn flat_images_and_a_sigma_of_zero_change_nothing() {
    let (rig, block) = (open(), Block::whole([10, 3, 2]));
    assert_eq!(rig.filtered(&blur([MAX_SIGMA, 3.0, 1.0]), &block, &[65535_u16; 60]), [65535.0; 60]);
    let voxels = random::<f32>(block.size, 4);
    assert!(rig.filtered(&blur([0.0; 3]), &block, &voxels).into_iter().eq(voxels.into_iter().map(f64::from)));
}

#[test]
fn nan_spreads_as_far_as_the_weights() {
    let block = Block::whole([23, 19, 17]);
    let mut voxels = random::<f32>(block.size, 5);
    voxels[(8 * 19 + 9) * 23 + 11] = f32::NAN;
    voxels[0] = f32::INFINITY;
    open().check(&blur([1.0, 0.5, 0.8]), &block, &voxels);
}

#[test]
fn tiles_of_one_pass_meet() {
    for sigmas in [[1.0; 3], [2.0; 3], [2.5, 2.5, 1.0], [0.3, 2.0, 0.0]] {
        for width in [130, 67] {
            open().check_random(
                &blur(sigmas),
                &Block { size: [width, 40, 45], rows: 3..39, planes: 1..43 },
                6,
            );
        }
    }
}

#[test]
fn one_pass_keeps_flat_images_and_the_reach_of_nan() {
    let (rig, block) = (open(), Block::whole([23, 22, 19]));
    for sigmas in [[1.0; 3], [2.0; 3], [2.5, 2.5, 1.0]] {
        for value in [0, 1, 65535_u16] {
            assert_eq!(rig.filtered(&blur(sigmas), &block, &[value; 9614]), [f64::from(value); 9614]);
        }
        let mut voxels = random::<f32>(block.size, 7);
        voxels[(9 * 22 + 10) * 23 + 11] = f32::NAN;
        rig.check(&blur(sigmas), &block, &voxels);
    }
}

#[test]
fn slabs_of_one_pass_give_the_bits_of_the_whole() {
    let (rig, filter, area) = (open(), blur([2.0; 3]), 20 * 18);
    let voxels = random::<f32>([20, 18, 30], 8);
    let whole = rig.filtered(&filter, &Block::whole([20, 18, 30]), &voxels);
    for (read, planes) in [(0..13, 0..5), (2..22, 8..12), (17..30, 8..13)] {
        let expected = &whole[(read.start + planes.start) * area..(read.start + planes.end) * area];
        let block = Block { size: [20, 18, read.len()], rows: 0..18, planes };
        assert_eq!(rig.filtered(&filter, &block, &voxels[read.start * area..read.end * area]), expected);
    }
}
