//! The corners of the statistics.

use kernels::cuda_driver::ErrorKind;
use kernels::{Block, Filter, MAX_PLANAR_RADIUS, Neighbourhood, Statistic};

use crate::check::{STATISTICS, Sample, ellipsoid, noise, random};
use crate::{open, reference};

#[test]
fn the_longest_reach_along_each_axis() {
    let rig = open();
    for statistic in STATISTICS {
        rig.check_random(&ellipsoid(statistic, [32.0, 1.5, 0.0]), &Block::whole([280, 3, 1]), 1);
        rig.check_random(&ellipsoid(statistic, [0.0, 32.0, 1.0]), &Block::whole([3, 70, 2]), 2);
        rig.check_random(&ellipsoid(statistic, [1.0, 0.0, 32.0]), &Block::whole([3, 2, 70]), 3);
    }
}

#[test]
fn the_largest_ball_around_a_small_image() {
    for statistic in STATISTICS {
        open().check_random(&ellipsoid(statistic, [32.0; 3]), &Block::whole([30, 3, 2]), 4);
    }
}

#[test]
fn sums_past_32_bits_are_exact() {
    let block = Block { size: [56, 65, 65], rows: 32..33, planes: 32..33 };
    let voxels: Vec<u16> =
        noise(5).take(56 * 65 * 65).map(|fraction| 65535 - (3.0 * fraction) as u16).collect();
    for statistic in [Statistic::Mean, Statistic::Variance] {
        // The first has 65,025 voxels, nearly the most whose sum fits in a word.
        for radii in [[25.0, 12.0, 25.0], [32.0; 3]] {
            open().check(
                &Filter::Statistic(statistic, Neighbourhood::cuboid(radii).unwrap()),
                &block,
                &voxels,
            );
        }
    }
}

#[test]
fn nan_and_infinity_follow_the_rules() {
    let size = [21, 9, 5];
    let odd = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    for fraction in [0.01, 0.9] {
        let mut voxels = random::<f32>(size, 6);
        for (at, (voxel, chance)) in voxels.iter_mut().zip(noise(7)).enumerate() {
            if chance < fraction {
                *voxel = odd[at % 7 % 4];
            }
        }
        for statistic in STATISTICS {
            for radii in [[0.0; 3], [1.0, 1.0, 0.0], [3.5, 3.5, 3.0], [8.0, 6.0, 3.0]] {
                open().check(&ellipsoid(statistic, radii), &Block::whole(size), &voxels);
            }
        }
    }
}

#[test]
fn a_flat_bright_patch_has_no_variance() {
    let (rig, block) = (open(), Block::whole([20, 12, 9]));
    for radii in [[1.0; 3], [5.0, 4.5, 3.0], [32.0, 5.0, 5.0]] {
        let filter = ellipsoid(Statistic::Variance, radii);
        assert_eq!(rig.filtered(&filter, &block, &[65535_u16; 2160]), [0.0; 2160]);
        for value in [0.1_f32, 54321.79, -3.3e30, f32::MAX, 7.7e-18, 1e-42] {
            assert_eq!(rig.filtered(&filter, &block, &[value; 2160]), [0.0; 2160]);
        }
    }
}

/// A few spots, since the extreme of much noise is the end of its range.
fn check_spots<P: Sample>(filter: &Filter, block: &Block) {
    let spots = random::<P>(block.size, 8).into_iter().zip(noise(9));
    let voxels: Vec<P> =
        spots.map(|(spot, chance)| if chance < 0.002 { spot } else { P::of(100.0) }).collect();
    open().check(filter, block, &voxels);
}

#[test]
fn extremes_reach_far_in_a_plane() {
    let (far, disc, square) = (MAX_PLANAR_RADIUS, Neighbourhood::ellipsoid, Neighbourhood::cuboid);
    for (around, block) in [
        (disc([far, 2.5, 0.0]), Block::whole([1100, 10, 2])),
        (square([49.0, 1.0, 0.5]), Block::whole([75, 30, 2])),
        (disc([1.0, far, 0.0]), Block::whole([9, 300, 1])),
        (disc([far, far, 0.0]), Block { size: [150, 140, 1], rows: 5..7, planes: 0..1 }),
    ] {
        for statistic in [Statistic::Minimum, Statistic::Maximum] {
            let filter = Filter::Statistic(statistic, around.as_ref().unwrap().clone());
            check_spots::<u8>(&filter, &block);
            check_spots::<u16>(&filter, &block);
            check_spots::<f32>(&filter, &block);
        }
    }
}

#[test]
fn nothing_else_reaches_as_far() {
    for radii in [[128.5, 1.0, 0.0], [1.0, 33.0, 1.0], [0.0, 0.0, 33.0]] {
        assert_eq!(Neighbourhood::ellipsoid(radii).unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    let rig = open();
    for statistic in [Statistic::Mean, Statistic::Median, Statistic::Variance] {
        let error =
            rig.kernels.plan_filter::<u8>(&rig.stream, &ellipsoid(statistic, [1.0, 33.0, 0.0])).unwrap_err();
        assert!(error.to_string().contains("only a minimum or maximum"), "{error}");
    }
}

/// Voxels a few places apart, or of any size up to a bound, from the subnormals to the largest.
#[test]
fn floats_keep_their_precision_at_every_size() {
    let (rig, block) = (open(), Block::whole([12, 7, 6]));
    for size in [1e-40_f32, 3e-22, 2e-15, 1e-12, 1.0, 16_777_214.0, 1e17, 2e19, 1e24, 3.4e38] {
        let near = noise(10).map(|fraction| f32::from_bits(size.to_bits() + (5.0 * fraction) as u32));
        let wide = noise(11).map(|fraction| size * fraction.powi(6) as f32);
        for voxels in [near.take(504).collect::<Vec<_>>(), wide.take(504).collect()] {
            let values: Vec<f64> = voxels.iter().map(|&voxel| voxel.into()).collect();
            for statistic in [Statistic::Mean, Statistic::Variance] {
                for filter in [[1.0, 0.0, 0.0], [2.0; 3], [9.0; 3]].map(|radii| ellipsoid(statistic, radii)) {
                    let found = rig.filtered(&filter, &block, &voxels);
                    for (found, exact) in found.into_iter().zip(reference::filtered(&filter, &block, &values))
                    {
                        let margin = 6.1e-8 * exact + f64::from(f32::from_bits(1));
                        assert!(
                            (found - exact).abs() <= margin || found == f64::from(exact as f32),
                            "{statistic:?} near {size:e} is {found:e}, not {exact:e}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn the_greatest_spread_of_integers_is_exact() {
    let block = Block { size: [65, 65, 65], rows: 32..33, planes: 32..33 };
    let voxels: Vec<u16> =
        noise(12).take(65 * 65 * 65).map(|chance| if chance < 0.5 { 0 } else { 65535 }).collect();
    let filter = Filter::Statistic(Statistic::Variance, Neighbourhood::cuboid([32.0; 3]).unwrap());
    open().check(&filter, &block, &voxels);
    open().check(&filter, &block, &voxels.iter().map(|&voxel| voxel as u8).collect::<Vec<_>>());
    assert!(
        open().filtered(&filter, &block, &vec![54321.79_f32; voxels.len()]).iter().all(|&found| found == 0.0)
    );
}

/// The kernels for large sums also meet the smallest counts.
#[test]
fn a_large_box_around_a_few_voxels() {
    for statistic in [Statistic::Mean, Statistic::Variance] {
        let filter = Filter::Statistic(statistic, Neighbourhood::cuboid([20.0; 3]).unwrap());
        open().check(&filter, &Block::whole([1, 1, 1]), &[7_u16]);
        for width in 2..14 {
            open().check_random(&filter, &Block::whole([width, 1, 1]), width as u64);
        }
    }
}
