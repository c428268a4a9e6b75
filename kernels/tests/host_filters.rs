//! The filters on simulated cards that drive a display. `CUDA_SIM_CARD` runs the other tests on such cards.

mod filters {
    pub mod check;
    pub mod reference;
}

use cuda_sim::{Card, Model};
use kernels::cuda_driver::{Context, DeviceAttribute};
use kernels::{Block, Filter, Gaussian, Kernels, Statistic};

use crate::filters::check::{Rig, STATISTICS, ellipsoid};

/// How many launches `test` makes on a card whose one multiprocessor runs at `kilohertz`.
fn launches(model: Model, kilohertz: i32, test: impl Fn(&Rig<'_>)) -> usize {
    cuda_sim::simulate();
    let card = Card::add();
    card.set_model(model);
    card.set_attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE, kilohertz);
    card.set_attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 1);
    let gpu = Context::new(card.ordinal()).unwrap();
    test(&Rig { stream: gpu.stream().unwrap(), kernels: &Kernels::new(&gpu), skew: 0 });
    assert_eq!(card.findings(), []);
    card.calls("cuLaunchKernel")
}

/// Turing takes other kernels for integers than Hopper does.
#[test]
fn turing_gives_the_same_values() {
    launches(Model::Turing, 1_000_000, |rig| {
        for statistic in STATISTICS {
            rig.check_random(&ellipsoid(statistic, [2.5, 2.5, 1.0]), &Block::whole([35, 9, 10]), 1);
        }
    });
}

#[test]
fn a_slow_card_gets_the_same_values_from_shorter_launches() {
    let inner = |width| Block { size: [width, 19, 10], rows: 1..18, planes: 2..9 };
    let blur = |sigma| Filter::Gaussian(Gaussian::new([sigma; 3]).unwrap());
    for (filter, block) in [
        // Aligned and padded rows.
        (ellipsoid(Statistic::Minimum, [2.0; 3]), inner(32)),
        (ellipsoid(Statistic::Variance, [2.0; 3]), inner(35)),
        // By a network, a cube's shared networks, bits and histograms.
        (ellipsoid(Statistic::Median, [1.0; 3]), inner(35)),
        (ellipsoid(Statistic::Median, [2.0; 3]), inner(35)),
        (ellipsoid(Statistic::Median, [3.5; 3]), Block { rows: 1..8, planes: 4..6, ..inner(35) }),
        (ellipsoid(Statistic::Median, [4.0; 3]), Block::whole([700, 1, 1])),
        // In one pass and in two.
        (blur(1.0), inner(70)),
        (blur(3.0), inner(70)),
    ] {
        let test = |rig: &Rig<'_>| rig.check_random(&filter, &block, 1);
        let [fast, slow] = [1_000_000, 1].map(|kilohertz| launches(Model::Ada, kilohertz, test));
        assert!(slow >= 2 * fast, "{filter:?}: {fast} and {slow} launches");
    }
}
