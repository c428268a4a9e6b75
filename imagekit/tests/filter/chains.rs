//! Several filters in one pass, and the types that only the filters made of others treat apart.

use imagekit::filter::{Chain, Filter, Filterer, Kind, Options};
use imagekit::ndarray::{Array3, array};
use imagekit::{Buffer, Converted, Engine, Image, Result, SampleType, Source, View, Xyz};
use proptest::prelude::*;
use proptest::sample::select;

use crate::model::{exact, is_same};
use crate::properties::{cases, config};
use crate::stacks::{Values, stack};
use crate::{Case, engines, gpu, in_little_memory};

fn apply(chain: Chain, engine: &Engine, options: Options, image: &dyn Source) -> Result<Buffer> {
    let mut out = Buffer::zeros(image.shape(), chain.output_type(image.sample_type()))?;
    Filterer::new(engine, chain, options)?.apply_to_file(image, &mut out, drop).map(|()| out)
}

fn values(image: &Buffer) -> Vec<f64> {
    bytemuck::cast_slice(&Buffer::of(&Converted::new(image, SampleType::F64)).unwrap().bytes).to_vec()
}

/// A chain, and the stack to apply it to.
#[derive(Debug)]
struct Trial {
    cases: Vec<Case>,
    size: [usize; 3],
    sample_type: SampleType,
    seed: u64,
    /// The memory for slabs, as a share of what one piece takes.
    share: f64,
}

impl Trial {
    fn check(&self, engine: &Engine) {
        let noise = stack::<f32>(self.size, Values::Extremes, self.seed);
        // It lends no memory, and so goes through buffers on either engine.
        let unpacked = Converted::new(View::new(&noise), self.sample_type);
        let packed = Buffer::of(&unpacked).unwrap();
        let filters = self.cases.iter().map(|case| case.filter());
        let expected = filters.clone().fold(Buffer::of(&packed).unwrap(), |image, filter| {
            apply(filter.into(), engine, Options::new(), &image).unwrap()
        });
        let (chain, spare) =
            (Chain::of(filters).unwrap(), (self.share * 8.0 * packed.bytes.len() as f64) as usize);
        let cut = |image| in_little_memory(spare, |options| apply(chain.clone(), engine, options, image));
        for found in
            [apply(chain.clone(), engine, Options::new(), &packed).unwrap(), cut(&packed), cut(&unpacked)]
        {
            assert_eq!(found.sample_type, expected.sample_type);
            for (index, (found, expected)) in values(&found).into_iter().zip(values(&expected)).enumerate() {
                assert!(
                    is_same(found, expected),
                    "voxel {index} is {found} in a chain, and {expected} step by step"
                );
            }
        }
    }
}

fn trials(types: &'static [SampleType], sides: [usize; 3]) -> impl Strategy<Value = Trial> {
    // Halos are soon as large as the stack, so one side is long.
    let size = (sides.map(|most| 1..=most), 0..3_usize).prop_map(|(mut size, long)| {
        size[long] += 20;
        size
    });
    (prop::collection::vec(cases(2), 2..=4), size, select(types), any::<u64>(), 0.2..1.0)
        .prop_map(|(cases, size, sample_type, seed, share)| Trial { cases, size, sample_type, seed, share })
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn a_chain_has_the_values_of_its_steps_on_the_cpu(trial in trials(&SampleType::ALL, [16, 12, 12])) {
        trial.check(&Engine::cpu());
    }
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn a_chain_has_the_values_of_its_steps_on_the_gpu(
        trial in trials(&[SampleType::U8, SampleType::U16, SampleType::I16, SampleType::F32], [8, 4, 4]),
    ) {
        trial.check(&gpu());
    }
}

#[test]
fn a_chain_runs_from_device_to_device() {
    let (engine, size, radii) = (gpu(), [9, 6, 14], [1.0; 3]);
    let (stack, stream) = (stack::<u16>(size, Values::Noise, 1), engine.stream().unwrap());
    let cases = [Kind::Closing, Kind::Minimum, Kind::TopHat].map(|kind| Case::new(kind, radii));
    let expected = cases.into_iter().fold(stack.mapv(f64::from), |stack, case| exact(case, stack.view()));
    let pixels = stream.to_device(stack.as_slice().unwrap()).unwrap();
    for spare in [3000, 1 << 30] {
        let mut out = stream.zeros::<u16>(stack.len()).unwrap();
        in_little_memory(spare, |options| {
            let chain = cases[0].filter().then(cases[1].filter().then(cases[2].filter()));
            Filterer::new(&engine, chain, options)?
                .apply_into(Image::on_device(&pixels, size.into())?, &mut out)
        });
        assert!(stream.to_vec(&out).unwrap().into_iter().map(f64::from).eq(expected.iter().copied()));
    }
}

#[test]
fn a_signed_top_hat_stops_at_the_greatest_value() {
    let row = array![[i16::MIN, 30_000, i16::MIN, -500, -500, -500, -493, -500, -500]];
    for engine in engines() {
        let found = Case::new(Kind::TopHat, [1.0; 3]).filterer(&engine, Options::new()).apply(&row).unwrap();
        assert_eq!(found, array![[0, i16::MAX, 0, 0, 0, 0, 7, 0, 0]]);
    }
}

#[test]
fn a_difference_of_gaussians_of_wide_integers_keeps_their_small_steps() {
    let steps = stack::<u8>([12, 9, 1], Values::Noise, 2);
    let blur = |sigma| exact(Case::new(Kind::Gaussian, [sigma, sigma, 0.0]), steps.mapv(f64::from).view());
    let (filter, mut found) = (
        Filter::difference_of_gaussians(Xyz::xy(0.5, 0.5), Xyz::xy(2.0, 2.0)),
        Array3::<f64>::zeros(steps.dim()),
    );
    let mut filterer = Filterer::new(&Engine::cpu(), filter, Options::new()).unwrap();
    filterer.apply_into(&steps.mapv(|step| i32::from(step) - 2_000_000_000), &mut found).unwrap();
    assert!((found - (blur(0.5) - blur(2.0))).iter().all(|error| error.abs() < 1e-4));
}
