//! The 3D filters on both engines, against a brute-force model.

mod chains;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "io")]
mod files;
mod memories;
mod model;
mod properties;
mod refusals;
mod stacks;

use std::sync::LazyLock;

use imagekit::filter::{Filter, Filterer, Kind, Neighbourhood, Options};
use imagekit::ndarray::{Array3, ArrayView3};
use imagekit::{Engine, Error, Result, Sample, Xyz};

const KINDS: [Kind; 6] =
    [Kind::Minimum, Kind::Maximum, Kind::Mean, Kind::Median, Kind::Variance, Kind::Gaussian];
/// The filters that are made of those.
const COMPOUNDS: [Kind; 4] = [Kind::Opening, Kind::Closing, Kind::TopHat, Kind::DifferenceOfGaussians];

fn gpu() -> Engine {
    // One for all tests, so that the kernels are compiled once.
    static GPU: LazyLock<Engine> = LazyLock::new(|| Engine::gpu(0).unwrap());
    cuda_sim::select();
    GPU.clone()
}

fn engines() -> [Engine; 2] {
    [Engine::cpu(), gpu()]
}

/// A filter, as the model takes it.
#[derive(Clone, Copy, Debug)]
struct Case {
    kind: Kind,
    radii: [f32; 3],
    is_box: bool,
}

impl Case {
    fn new(kind: Kind, radii: [f32; 3]) -> Self {
        Self { kind, radii, is_box: false }
    }

    fn gives_floats(self) -> bool {
        matches!(self.kind, Kind::Variance | Kind::DifferenceOfGaussians)
    }

    fn filter(self) -> Filter {
        let neighbourhood = if self.is_box { Neighbourhood::Box } else { Neighbourhood::Ellipsoid };
        Filter::new(self.kind, Xyz::from_array(self.radii)).neighbourhood(neighbourhood)
    }

    fn filterer(self, engine: &Engine, options: Options) -> Filterer {
        Filterer::new(engine, self.filter(), options).unwrap()
    }

    /// The result, in whichever type it has, as `f64`.
    fn apply<P: Sample + Into<f64>>(
        self,
        engine: &Engine,
        options: Options,
        stack: ArrayView3<'_, P>,
    ) -> Result<Array3<f64>> {
        let mut filterer = self.filterer(engine, options);
        if !self.gives_floats() {
            return Ok(filterer.apply(stack)?.mapv(Into::into));
        }
        let mut out = Array3::<f32>::from_elem(stack.dim(), -1.0);
        filterer.apply_into(stack, &mut out)?;
        Ok(out.mapv(Into::into))
    }
}

/// Runs `work` with `spare` bytes more than the least memory that it can do with.
fn in_little_memory<T>(spare: usize, mut work: impl FnMut(Options) -> Result<T>) -> T {
    match work(Options::new().memory_limit(0)) {
        Err(Error::MemoryLimit { needed, .. }) => work(Options::new().memory_limit(needed + spare)),
        outcome => outcome,
    }
    .unwrap()
}
