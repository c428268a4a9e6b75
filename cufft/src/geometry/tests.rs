//! Every small layout, against the addressing that cuFFT documents.

use std::collections::HashSet;

use cuda_driver::Extent;

use super::{Footprint, Layout};

const BATCH: usize = 3;

fn accepted() -> impl Iterator<Item = Footprint> {
    let shapes = [[3, 1, 1], [2, 3, 1], [2, 2, 2], [1, 3, 1], [2, 1, 3], [1, 1, 1]];
    let steps = (0..4 * 10 * 20 * 26).map(|n| [n % 4, n / 4 % 10, n / 40 % 20, n / 800].map(Some));
    steps.flat_map(move |steps| {
        shapes
            .into_iter()
            .filter_map(move |extent| Footprint::new("", extent.into(), BATCH, Layout { steps }).ok())
    })
}

fn indices(footprint: &Footprint) -> Vec<usize> {
    let [width, height, depth] = footprint.extent().into();
    let position = |n| [n % width, n / width % height, n / (width * height) % depth];
    let count = width * height * depth;
    (0..count * BATCH).map(|n| footprint.index(position(n), n / count).unwrap()).collect()
}

#[test]
fn cufft_is_told_of_the_same_elements_and_none_lies_past_the_length() {
    let mut seen = 0;
    for footprint in accepted() {
        // b × dist + ((x × nembed[1] + y) × nembed[2] + z) × stride, with no nembed below its length.
        let mut offsets = vec![0];
        for (len, room) in footprint.raw_lengths().into_iter().zip(footprint.raw_storage()) {
            assert!(room >= len, "{footprint:?}");
            offsets =
                offsets.iter().flat_map(|outer| (0..len).map(move |inner| outer * room + inner)).collect();
        }
        let address = |item, offset| item * footprint.distance() + offset as usize * footprint.stride();
        let told: Vec<_> =
            (0..BATCH).flat_map(|item| offsets.iter().map(move |&offset| address(item, offset))).collect();
        assert_eq!(told, indices(&footprint), "{footprint:?}");
        assert_eq!(told.iter().max(), Some(&(footprint.buffer_len() - 1)), "{footprint:?}");
        seen += 1;
    }
    assert!(seen > 10_000);
}

#[test]
fn what_may_be_written_has_no_index_twice() {
    let mut seen = 0;
    for footprint in accepted().filter(Footprint::is_nested) {
        let indices = indices(&footprint);
        assert_eq!(indices.iter().collect::<HashSet<_>>().len(), indices.len(), "{footprint:?}");
        seen += 1;
    }
    assert!(seen > 10_000);
}

#[test]
fn a_position_outside_the_shape_or_batch_has_no_index() {
    let footprint = Footprint::new("", Extent::from([4, 3]), 2, Layout::packed().row_stride(10)).unwrap();
    assert_eq!(footprint.index([3, 2, 0], 1), Some(53));
    for (position, item) in
        [([4, 0, 0], 0), ([0, 3, 0], 0), ([0, 0, 1], 0), ([0; 3], 2), ([0, usize::MAX, 0], 0)]
    {
        assert_eq!(footprint.index(position, item), None);
    }
}
