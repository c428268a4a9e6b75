use std::cell::Cell;

use ndarray::Array2;
use rayon::ThreadPoolBuilder;

use super::{FuseOptions, Mosaic, estimate_flat};
use crate::stitch::{Placement, Position, Scan};
use crate::{Region, Result, SampleType, Shape, Source, Xyz};

/// Takes up the pool's other jobs during a read, as a decoder does that waits for its strips.
struct Yielding;

impl Source for Yielding {
    fn shape(&self) -> Shape {
        Shape::of([2, 2, 1])
    }

    fn sample_type(&self) -> SampleType {
        SampleType::U8
    }

    fn read(&self, _: &Region, out: &mut [u8]) -> Result<()> {
        thread_local!(static IS_READING: Cell<bool> = const { Cell::new(false) });
        assert!(!IS_READING.replace(true), "a read began within another");
        rayon::yield_now();
        IS_READING.set(false);
        out.fill(7);
        Ok(())
    }
}

#[test]
fn reads_do_not_pile_up_on_one_stack() {
    let scan = Scan::from_sources((0..100).map(|n| (Yielding, Position::xy(f64::from(2 * n), 0.0)))).unwrap();
    let mosaic = Mosaic::new(&scan, Placement::of_layout(&scan).positions(), FuseOptions::new()).unwrap();
    for threads in [1, 4] {
        ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut pixels = Array2::<u8>::zeros((2, 200));
            mosaic.read_into(0, 0, Xyz::all(0), pixels.view_mut()).unwrap();
            assert!(pixels.iter().all(|&value| value == 7));
            assert!(
                estimate_flat(&scan, Placement::of_layout(&scan).positions(), None, None)
                    .unwrap()
                    .0
                    .iter()
                    .all(|value| (value - 7.0).abs() < 1e-3)
            );
        });
    }
}
