//! Mistakes, and what is said of them.

use imagekit::filter::{Filter, Filterer, Kind, Options};
use imagekit::ndarray::{Array3, s};
use imagekit::{Engine, Result, Xyz};

use crate::{Case, engines, gpu};

#[track_caller]
fn assert_says<T: std::fmt::Debug>(outcome: Result<T>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words) && !message.contains('\n'), "{message}");
}

#[test]
fn a_size_out_of_range_names_its_axis_and_the_limit() {
    let new = |filter| Filterer::new(&Engine::cpu(), filter, Options::new());
    assert_says(
        new(Filter::median(Xyz::new(1.0, 1.0, 32.5))),
        "the radius along z is 32.5 voxels; give one from 0 to 32",
    );
    assert_says(new(Filter::mean(Xyz::new(-1.0, 1.0, 1.0))), "the radius along x is -1 voxels");
    assert_says(
        new(Filter::gaussian(Xyz::new(1.0, f32::NAN, 1.0))),
        "the sigma along y is NaN voxels; give one from 0 to 64",
    );
    assert_says(new(Filter::mean(Xyz::all(1.0)).in_micrometres(Xyz::new(0.5, 0.0, 0.5))), "along y is inf");
    assert_says(new(Filter::top_hat(Xyz::all(40.0))), "from 0 to 32, or to 128 with a radius of 0 along z");
    assert_says(new(Filter::closing(Xyz::xy(1.0, 129.0))), "along y is 129 voxels; give one from 0 to 128");
    assert_says(new(Filter::mean(Xyz::xy(33.0, 1.0))), "give one from 0 to 32");
    assert_says(
        new(Filter::difference_of_gaussians(Xyz::all(1.0), Xyz::all(65.0))),
        "the sigma2 along x is 65",
    );
    let chain = Filter::mean(Xyz::all(1.0)).then(Filter::median(Xyz::all(33.0)));
    assert_says(Filterer::new(&Engine::cpu(), chain, Options::new()), "the radius along x is 33");
}

#[test]
fn an_output_must_have_the_results_size_and_type() {
    let stack = Array3::<u16>::zeros((2, 3, 4));
    for engine in engines() {
        let [mut mean, mut variance] = [Kind::Mean, Kind::Variance]
            .map(|kind| Case::new(kind, [1.0; 3]).filterer(&engine, Options::new()));
        assert_says(variance.apply(&stack), "the variance of u16 is f32, not u16");
        assert_says(
            mean.apply_into(&stack, &mut Array3::<f32>::zeros((2, 3, 4))),
            "the mean of u16 is u16, not f32",
        );
        assert_says(
            mean.apply_into(&stack, &mut Array3::<u16>::zeros((4, 3, 2))),
            "is 2×3×4, but 4×3×2 is needed (width first)",
        );
        let mut short = gpu().context().unwrap().default_stream().zeros::<u16>(23).unwrap();
        assert_says(mean.apply_into(&stack, &mut short), "but 4×3×2 is needed");
        assert_says(mean.apply(stack.slice(s![..0, .., ..])), "is empty");
        assert_eq!(mean.apply(&stack).unwrap(), stack);
    }
}

#[test]
fn a_memory_limit_below_one_halo_says_what_is_needed() {
    let stack = Array3::<u16>::zeros((40, 40, 40));
    for engine in engines() {
        let mut filterer =
            Case::new(Kind::Mean, [10.0; 3]).filterer(&engine, Options::new().memory_limit(4096));
        assert_says(filterer.apply(stack.t()), "only 4 KiB are allowed or free; raise the memory limit");
    }
}
