//! Random filters of random stacks, whole and in slabs.

use imagekit::Engine;
use imagekit::filter::{Kind, MAX_PLANAR_RADIUS, MAX_RADIUS, MAX_SIGMA, Options};
use imagekit::ndarray::{Array3, s};
use proptest::array::uniform3;
use proptest::prelude::*;
use proptest::sample::select;

use crate::model::{assert_filtered, is_same};
use crate::stacks::{Random, Values, stack};
use crate::{COMPOUNDS, Case, KINDS, engines, gpu, in_little_memory};

/// A filter, and the stack to apply it to.
#[derive(Clone, Copy, Debug)]
struct Trial {
    case: Case,
    size: [usize; 3],
    values: Values,
    seed: u64,
}

impl Trial {
    /// Compares the stack, filtered in one piece, with the model.
    fn whole<P: Random>(self, engine: &Engine) -> Array3<f64> {
        let stack = stack::<P>(self.size, self.values, self.seed);
        let found = self.case.apply(engine, Options::new(), stack.view()).unwrap();
        assert_filtered(self.case, stack.mapv(Into::into).view(), P::IS_INTEGER, found.view());
        found
    }

    /// Also filters it with memory for about `share` of it, which must change no bit.
    fn in_slabs<P: Random>(self, engine: &Engine, share: f64) {
        let whole = self.whole::<P>(engine);
        let packed = stack::<P>(self.size, self.values, self.seed);
        // Rows with gaps go through buffers on either engine.
        let mut padded = Array3::from_elem((self.size[2], self.size[1], self.size[0] + 1), packed[[0, 0, 0]]);
        padded.slice_mut(s![.., .., 1..]).assign(&packed);
        for stack in [packed.view(), padded.slice(s![.., .., 1..])] {
            let spare = (share * (4 * stack.len() * size_of::<P>()) as f64) as usize;
            let cut = in_little_memory(spare, |options| self.case.apply(engine, options, stack));
            for ((place, &cut), &whole) in cut.indexed_iter().zip(&whole) {
                assert!(is_same(cut, whole), "at {place:?}: {cut} in slabs, {whole} in one piece");
            }
        }
    }

    fn in_every_type(self, engine: &Engine) {
        self.whole::<u8>(engine);
        self.whole::<u16>(engine);
        self.whole::<f32>(engine);
    }

    fn in_slabs_of_type(self, engine: &Engine, pixel_type: usize, share: f64) {
        [Self::in_slabs::<u8>, Self::in_slabs::<u16>, Self::in_slabs::<f32>][pixel_type](self, engine, share);
    }
}

pub fn cases(most: u8) -> impl Strategy<Value = Case> {
    let radius =
        move || prop_oneof![(0..=2 * most).prop_map(|halves| f32::from(halves) / 2.0), 0.01..f32::from(most)];
    let radii = prop_oneof![radius().prop_map(|radius| [radius; 3]), uniform3(radius())];
    (select([&KINDS[..], &COMPOUNDS].concat()), radii, prop::bool::weighted(0.25)).prop_map(
        |(kind, radii, is_box)| {
            // A Gaussian reaches four times as far.
            let scale = match kind {
                Kind::Gaussian => 0.4,
                Kind::DifferenceOfGaussians => 0.25,
                _ => 1.0,
            };
            Case { kind, radii: radii.map(|radius| scale * radius), is_box }
        },
    )
}

/// Sides are often 1, and often below the radius.
fn trials(radius: u8, sides: [usize; 3]) -> impl Strategy<Value = Trial> {
    let size = sides.map(|most| prop_oneof![1 => Just(1), 1 => 2..4_usize, 3 => 1..=most]);
    let values = select(&[Values::Noise, Values::Bright, Values::Extremes]);
    (cases(radius), size, values, any::<u64>()).prop_map(|(case, size, values, seed)| Trial {
        case,
        size,
        values,
        seed,
    })
}

pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { max_shrink_time: 20_000, ..test_support::seeded(cases) }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn the_cpu_agrees_with_the_model(trial in trials(5, [70, 12, 9])) {
        trial.in_every_type(&Engine::cpu());
    }

    #[test]
    fn slabs_change_nothing_on_the_cpu(trial in trials(3, [20, 12, 12]), pixel_type in 0..3_usize, share in 0.0..1.0) {
        trial.in_slabs_of_type(&Engine::cpu(), pixel_type, share);
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_gpu_agrees_with_the_model(trial in trials(4, [40, 10, 7])) {
        trial.in_every_type(&gpu());
    }

    #[test]
    fn slabs_change_nothing_on_the_gpu(trial in trials(2, [10, 8, 12]), pixel_type in 0..3_usize, share in 0.2..1.0) {
        trial.in_slabs_of_type(&gpu(), pixel_type, share);
    }
}

#[test]
fn the_usual_radii_agree_with_the_model() {
    for engine in engines() {
        for kind in KINDS.into_iter().chain([Kind::TopHat]) {
            for radii in [[1.0; 3], [2.0; 3], [2.5, 2.5, 1.0]] {
                let trial =
                    Trial { case: Case::new(kind, radii), size: [16, 7, 6], values: Values::Noise, seed: 1 };
                trial.in_every_type(&engine);
            }
        }
    }
}

#[test]
fn the_largest_radius_works_along_each_axis_and_all() {
    for engine in engines() {
        for kind in KINDS {
            let most = if kind == Kind::Gaussian { MAX_SIGMA } else { MAX_RADIUS };
            let along = [
                ([most, 1.0, 0.0], [70, 2, 1]),
                ([0.0, most, 1.0], [1, 70, 2]),
                ([1.0, 0.0, most], [2, 1, 70]),
            ];
            let all = (kind != Kind::Gaussian).then_some(([most; 3], [3, 2, 2]));
            for (radii, size) in along.into_iter().chain(all) {
                let trial = Trial { case: Case::new(kind, radii), size, values: Values::Noise, seed: 2 };
                trial.in_every_type(&engine);
            }
        }
    }
}

#[test]
fn the_largest_radius_in_a_plane_erodes_and_dilates_by_its_footprint() {
    // One odd voxel spreads to exactly the footprint around it.
    let (size, [y, x]) = ((2, 140, 270), [5_usize, 133_usize]);
    for engine in engines() {
        for (kind, odd, usual, radii, is_box) in [
            (Kind::Minimum, 3, 900, [MAX_PLANAR_RADIUS, MAX_PLANAR_RADIUS, 0.0], false),
            (Kind::Maximum, 900, 3, [64.0, MAX_PLANAR_RADIUS, 0.5], false),
            (Kind::Maximum, 900, 3, [MAX_PLANAR_RADIUS, 100.0, 0.0], true),
        ] {
            let stack = Array3::<u16>::from_shape_fn(size, |at| if at == (1, y, x) { odd } else { usual });
            let expected = Array3::from_shape_fn(size, |(z, j, i)| {
                let [a, b] = [(i.abs_diff(x), radii[0]), (j.abs_diff(y), radii[1])]
                    .map(|(step, radius)| (step as f64 / f64::from(radius)).powi(2));
                if z == 1 && (if is_box { a.max(b) } else { a + b }) <= 1.0 { odd } else { usual }
            });
            let found = Case { kind, radii, is_box }.filterer(&engine, Options::new()).apply(&stack).unwrap();
            assert!(found == expected, "the {kind} of {radii:?} on {engine}");
        }
    }
}
