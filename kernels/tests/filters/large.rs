//! Blocks that are filtered in batches, and the largest.

use kernels::{Block, Filter, MAX_PIXELS, Size, Statistic};

use crate::check::{STATISTICS, Sample, ellipsoid, random};
use crate::gaussian::blur;
use crate::open;

fn every_kernel() -> impl Iterator<Item = Filter> {
    let others = [[4.0, 4.0, 2.5], [4.0, 16.0, 2.5]].map(|radii| ellipsoid(Statistic::Median, radii));
    STATISTICS
        .map(|statistic| ellipsoid(statistic, [2.0; 3]))
        .into_iter()
        .chain(others)
        .chain([blur([0.5; 3])])
}

#[test]
#[ignore = "needs a card: the block is slow to interpret"]
fn batches_of_planes_meet() {
    // Rows are padded to four floats, and there is a batch for every 64 MiB.
    let block = Block { size: [1, 50_000, 100], rows: 20_000..20_003, planes: 1..100 };
    let voxels = random::<f32>(block.size, 1);
    open().check(&ellipsoid(Statistic::Mean, [2.0; 3]), &block, &voxels);
    open().check(&ellipsoid(Statistic::Median, [4.0; 3]), &block, &voxels);
    open().check(&blur([0.5; 3]), &Block { rows: 0..50_000, ..block }, &voxels);
}

/// Filters zeros that end in random voxels. The end of the result is that of a small image with the same end.
fn check_the_end<P: Sample>(size: Size, filter: &Filter) {
    let rig = open();
    let axis = size.iter().rposition(|&side| side > 1).unwrap();
    let (len, mut small) = (size.iter().product::<usize>(), size);
    small[axis] = 12;
    let mut end = random::<P>(small, 2);
    let half = end.len() / 2;
    end[..half].fill(P::zeroed());
    let (mut input, mut out) = (rig.stream.zeros(len).unwrap(), rig.stream.zeros::<P>(len).unwrap());
    rig.stream.copy(&end, input.slice_mut(len - end.len()..).unwrap()).unwrap();
    let mut plan = rig.kernels.plan_filter::<P>(&rig.stream, filter).unwrap();
    rig.kernels.filter(&rig.stream, &mut plan, &Block::whole(size), &input, &mut out).unwrap();
    let found = rig.stream.to_vec(out.slice(len - half..).unwrap()).unwrap();
    let expected = rig.filtered(filter, &Block::whole(small), &end);
    assert!(found.into_iter().map(Into::into).eq(expected[half..].iter().copied()), "{size:?}");
}

#[test]
fn the_end_of_a_small_block() {
    every_kernel().for_each(|filter| check_the_end::<f32>([9, 5, 30], &filter));
}

#[test]
#[ignore = "needs a card with 32 GB of memory"]
fn the_end_of_the_largest_blocks() {
    for filter in every_kernel() {
        check_the_end::<f32>([1024, 511, MAX_PIXELS / 1024 / 511], &filter);
        if !matches!(filter, Filter::Statistic(Statistic::Variance, _)) {
            check_the_end::<u16>([MAX_PIXELS, 1, 1], &filter);
        }
    }
}
