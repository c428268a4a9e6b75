//! The paths that only some sizes and values take, against brute force. `tests/filter` covers the public interface.

use kernels::{Gaussian, Neighbourhood, Size};

use super::*;

fn run<P: Voxel, O: Voxel>(filter: &Filter, block: &Block, voxels: &[P]) -> Vec<O> {
    let pixel_type = [PixelType::U8, PixelType::U16, PixelType::F32][size_of::<P>() / 2];
    let mut output = vec![O::default(); block.output_size().iter().product()];
    CpuFilter::new(filter, pixel_type).run(block, cast_slice(voxels), cast_slice_mut(&mut output));
    output
}

/// The wanted places of a block, in order.
fn places(block: &Block) -> impl Iterator<Item = Size> {
    let rows = block.planes.clone().flat_map(|z| block.rows.clone().map(move |y| (y, z)));
    rows.flat_map(|(y, z)| (0..block.size[0]).map(move |x| [x, y, z]))
}

fn neighbours<P: Voxel>(voxels: &[P], size: Size, around: &Neighbourhood, [x, y, z]: Size) -> Vec<f64> {
    let mut values = Vec::new();
    for run in around.runs() {
        let (y, z) = (y.wrapping_add_signed(run.dy as isize), z.wrapping_add_signed(run.dz as isize));
        if y < size[1] && z < size[2] {
            let xs = x.saturating_sub(run.half_width as usize)..size[0].min(x + run.half_width as usize + 1);
            values.extend(xs.map(|x| Into::<f64>::into(voxels[(z * size[1] + y) * size[0] + x])));
        }
    }
    values
}

fn model(statistic: Statistic, mut values: Vec<f64>) -> f64 {
    let (n, count) = (values.len(), values.len() as f64);
    let mean = values.iter().sum::<f64>() / count;
    match statistic {
        Statistic::Minimum => values.into_iter().fold(f64::NAN, f64::min),
        Statistic::Maximum => values.into_iter().fold(f64::NAN, f64::max),
        Statistic::Mean => mean,
        Statistic::Median => {
            values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(a.is_nan().cmp(&b.is_nan())));
            (values[(n - 1) / 2] + values[n / 2]) / 2.0
        }
        Statistic::Variance if n == 1 => 0.0,
        Statistic::Variance => values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0),
        _ => panic!("{statistic:?} has no reference"),
    }
}

/// Compares every statistic with the model, at about 200 of the block's places.
fn check<P: Voxel>(around: &Neighbourhood, block: &Block, mut voxel: impl FnMut() -> P) {
    let voxels: Vec<P> = (0..block.size.iter().product()).map(|_| voxel()).collect();
    let (stride, is_float) = ((places(block).count() / 200) | 1, size_of::<P>() == 4);
    use Statistic::*;
    for statistic in [Minimum, Maximum, Mean, Median, Variance] {
        let filter = Filter::Statistic(statistic, around.clone());
        let results: Vec<f32> = match statistic {
            Variance => run(&filter, block, &voxels),
            _ => run::<P, P>(&filter, block, &voxels).into_iter().map(Into::into).collect(),
        };
        for (place, result) in places(block).zip(results).step_by(stride) {
            let exact = model(statistic, neighbours(&voxels, block.size, around, place));
            let wanted = if is_float || statistic == Variance { exact } else { (exact + 0.5).floor() } as f32;
            let is_rounded = statistic == Variance || is_float && statistic == Mean;
            assert!(
                result == wanted
                    || result.is_nan() && wanted.is_nan()
                    || is_rounded && (result - wanted).abs() <= 2e-7 * wanted.abs(),
                "{statistic:?} of reach {:?} at {place:?} of {block:?} is {result}, not {wanted}",
                around.reach(),
            );
        }
    }
}

fn check_each_type(around: &Neighbourhood, block: &Block) {
    let mut random = fastrand::Rng::with_seed(1);
    check(around, block, || random.u8(..));
    check(around, block, || random.u16(..));
    // Ties, with the key that also marks the outside.
    check(around, block, || random.u16(u16::MAX - 2..));
    check(around, block, || random.f32() * 200.0 - 50.0);
    let odd = [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e15];
    let rarity = odd.len() * around.count();
    check(around, block, || odd.get(random.usize(..rarity)).copied().unwrap_or_else(|| random.f32()));
    check(around, block, || if random.bool() { f32::NAN } else { random.f32() });
}

#[test]
fn statistics_hold_across_shares_and_tiles() {
    let block = Block { size: [261, 70, 12], rows: 1..69, planes: 2..12 };
    for radii in [[0.0; 3], [1.0; 3], [2.5, 2.5, 1.0], [0.0, 3.0, 2.0], [4.0; 3]] {
        check_each_type(&Neighbourhood::ellipsoid(radii).unwrap(), &block);
    }
    check_each_type(&Neighbourhood::cuboid([1.0, 3.0, 2.0]).unwrap(), &block);
}

#[test]
fn statistics_hold_for_large_neighbourhoods() {
    let block = Block { size: [37, 38, 36], rows: 2..37, planes: 1..35 };
    check_each_type(&Neighbourhood::ellipsoid([9.0, 8.0, 8.5]).unwrap(), &block);
    check_each_type(&Neighbourhood::cuboid([32.0, 9.0, 0.0]).unwrap(), &block);
}

#[test]
fn statistics_hold_for_images_smaller_than_the_reach() {
    for size in [[1, 1, 1], [1, 40, 3], [2, 2, 2], [40, 1, 1], [13, 14, 12]] {
        check_each_type(&Neighbourhood::ellipsoid([32.0; 3]).unwrap(), &Block::whole(size));
        check_each_type(&Neighbourhood::ellipsoid([2.0; 3]).unwrap(), &Block::whole(size));
    }
}

#[test]
fn the_largest_sums_do_not_overflow() {
    let block = Block { size: [65; 3], rows: 32..33, planes: 32..33 };
    for radius in [15.0, 16.0, 32.0] {
        let mean = Filter::Statistic(Statistic::Mean, Neighbourhood::cuboid([radius; 3]).unwrap());
        assert_eq!(run::<u16, u16>(&mean, &block, &vec![u16::MAX; 65 * 65 * 65]), [u16::MAX; 65]);
    }
}

#[test]
fn variance_survives_a_bright_background() {
    let (block, mut random) = (Block::whole([20, 9, 7]), fastrand::Rng::with_seed(2));
    for around in [Neighbourhood::ellipsoid([3.0; 3]).unwrap(), Neighbourhood::cuboid([2.0; 3]).unwrap()] {
        check(&around, &block, || 1e7 + f32::from(random.u8(..2)));
        let variance = Filter::Statistic(Statistic::Variance, around);
        assert_eq!(run::<f32, f32>(&variance, &block, &[54_321.12; 1260]), [0.0; 1260]);
    }
}

#[test]
fn a_blur_is_a_convolution_with_repeated_edges() {
    let mut random = fastrand::Rng::with_seed(3);
    for (size, sigmas) in
        [([19, 70, 5], [1.0, 1.3, 0.7]), ([3, 2, 4], [2.0, 3.0, 0.0]), ([9, 1, 1], [0.0; 3])]
    {
        let (block, blur) = (Block::whole(size), Gaussian::new(sigmas).unwrap());
        let voxels: Vec<u16> = places(&block).map(|_| random.u16(..)).collect();
        let mut wanted: Vec<f64> = voxels.iter().map(|&voxel| voxel.into()).collect();
        for axis in 0..3 {
            let (weights, reach) = (blur.weights(axis), blur.reach()[axis] as isize);
            let term = |mut at: Size, offset: isize| {
                at[axis] = at[axis].saturating_add_signed(offset).min(size[axis] - 1);
                f64::from(weights[offset.unsigned_abs()])
                    * wanted[(at[2] * size[1] + at[1]) * size[0] + at[0]]
            };
            wanted = places(&block).map(|at| (-reach..=reach).map(|offset| term(at, offset)).sum()).collect();
        }
        for (result, wanted) in
            run::<u16, u16>(&Filter::Gaussian(blur), &block, &voxels).into_iter().zip(wanted)
        {
            assert!((f64::from(result) - wanted).abs() < 0.53, "{result} is not {wanted}, rounded");
        }
    }
}

#[test]
fn halves_round_up() {
    assert_eq!([0.0, 0.5, 1.5, 2.5, 2.4999, 65_535.6].map(u16::from_blurred), [0, 1, 2, 3, 2, 65_535]);
    assert_eq!([0.0, 0.5, 2.5, 65_534.5, 65_534.499_999].map(u16::from_mean), [0, 1, 3, 65_535, 65_534]);
}
