//! Filters on simulated cards that are small or failing.

use cuda_sim::{Card, Usage};
use imagekit::cuda_driver::sys::driver::CUresult;
use imagekit::filter::{Filter, Filterer, Options};
use imagekit::ndarray::{Array3, ShapeBuilder, s};
use imagekit::{Engine, Executor, Image, View, ViewMut, Xyz};

fn card() -> Card {
    cuda_sim::simulate();
    Card::add()
}

fn noise(shape: (usize, usize, usize)) -> Array3<u16> {
    let mut random = fastrand::Rng::with_seed(1);
    Array3::from_shape_simple_fn(shape, || random.u16(..))
}

fn maximum(engine: &Engine, options: Options) -> Filterer {
    Filterer::new(engine, Filter::maximum(Xyz::all(1.0)), options).unwrap()
}

#[track_caller]
fn assert_clean(card: Card) {
    assert_eq!((card.findings(), card.leaks()), (vec![], Usage::default()));
}

#[test]
fn a_stack_larger_than_the_device_goes_through_in_slabs() {
    let (card, stack) = (card(), noise((40, 64, 64)));
    card.set_memory(stack.len() * size_of::<u16>() - 1);
    let found = maximum(&Engine::gpu(card.ordinal()).unwrap(), Options::new()).apply(&stack).unwrap();
    assert!(found == maximum(&Engine::cpu(), Options::new()).apply(&stack).unwrap());
    // The pool is trimmed whenever an allocation fails. Windows would have granted it, in slow system memory.
    assert_eq!(card.calls("cuMemPoolTrimTo"), 0);
    assert_clean(card);
}

/// It takes two cores.
#[test]
fn packed_images_on_the_host_are_filtered_in_any_layout() {
    let card = card();
    let engine = Engine::gpu(card.ordinal()).unwrap();
    let chain = Filter::maximum(Xyz::all(1.0)).then(Filter::top_hat(Xyz::all(1.0)));
    // Time points, one plane in bands, and channels that lie apart, and that take turns.
    for (shape, is_by_channel) in [
        ([2, 60, 1, 5, 8], false),
        ([2, 1, 2, 300, 8], false),
        ([2, 60, 2, 5, 8], true),
        ([1, 60, 2, 5, 8], false),
    ] {
        let arrange = |image: Array3<u16>| {
            let ([t, z, c, y, x], order) =
                (shape, if is_by_channel { [0, 2, 1, 3, 4] } else { [0, 1, 2, 3, 4] });
            image.into_shape_with_order(order.map(|axis| [t, z, c, y, x][axis])).unwrap().permuted_axes(order)
        };
        let image = arrange(noise((shape.iter().product(), 1, 1)));
        let halos_before = card.calls("cuMemcpyDtoDAsync_v2");
        let [found, expected] = [(&engine, 14_000), (&Engine::cpu(), 1 << 30)].map(|(engine, limit)| {
            let (mut out, mut shares) = (arrange(Array3::zeros((image.len(), 1, 1))), Vec::new());
            let mut filterer =
                Filterer::new(engine, chain.clone(), Options::new().memory_limit(limit)).unwrap();
            filterer
                .apply_to_file(&View(image.view()), &mut ViewMut(out.view_mut()), |share| shares.push(share))
                .unwrap();
            assert!(shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
            out
        });
        assert!(found == expected, "{shape:?}");
        let halos_stay = card.calls("cuMemcpyDtoDAsync_v2") > halos_before;
        assert_eq!(halos_stay, is_by_channel || shape[1] == 1 || shape[2] == 1, "{shape:?}");
    }
    drop(engine);
    assert_clean(card);
}

#[test]
fn a_failure_between_packed_images_on_the_host_is_an_error_and_the_filterer_goes_on() {
    let (card, stack) = (card(), noise((40, 8, 16)));
    let expected = maximum(&Engine::cpu(), Options::new()).apply(&stack).unwrap();
    for (name, skip) in [
        ("cuMemHostAlloc", 2),
        ("cuMemcpyHtoDAsync_v2", 3),
        ("cuMemcpyDtoDAsync_v2", 1),
        ("cuLaunchKernel", 2),
        ("cuMemcpyDtoHAsync_v2", 3),
        ("cuEventQuery", 5),
    ] {
        let engine = Engine::gpu(card.ordinal()).unwrap();
        let mut filterer = maximum(&engine, Options::new().memory_limit(8000));
        let mut in_pool = || Executor::new().threads(2).run(|| filterer.apply(&stack));
        card.fail_call(name, skip, CUresult::CUDA_ERROR_UNKNOWN);
        assert!(in_pool().is_err(), "{name}");
        assert_eq!(in_pool().unwrap(), expected);
    }
    assert_clean(card);
}

#[test]
fn a_stack_on_the_device_is_neither_copied_nor_waited_for() {
    let card = card();
    let engine = Engine::gpu(card.ordinal()).unwrap();
    let mut filterer = maximum(&engine, Options::new());
    let [stack, mut out] = [(); 2].map(|()| engine.stream().unwrap().zeros::<u16>(16 * 8 * 4).unwrap());
    let mut calls_after_a_run = || {
        filterer.apply_into(Image::on_device(&stack, [16, 8, 4].into()).unwrap(), &mut out).unwrap();
        [
            "cuEventRecord",
            "cuMemGetInfo_v2",
            "cuMemcpy3DAsync_v2",
            "cuMemcpyDtoDAsync_v2",
            "cuStreamSynchronize",
            "cuEventSynchronize",
        ]
        .map(|name| card.calls(name))
    };
    assert_eq!(calls_after_a_run(), calls_after_a_run());
}

#[test]
fn a_failing_call_in_any_stage_is_an_error_and_the_filterer_goes_on() {
    let (card, padded) = (card(), noise((12, 8, 17)));
    let stack = padded.slice(s![.., .., 1..]);
    let expected = maximum(&Engine::cpu(), Options::new()).apply(stack).unwrap();
    let engine = Engine::gpu(card.ordinal()).unwrap();
    for (name, skip) in
        [("cuMemAllocFromPoolAsync", 1), ("cuMemHostAlloc", 0), ("cuMemHostAlloc", 1), ("cuLaunchKernel", 2)]
    {
        let mut filterer = maximum(&engine, Options::new().memory_limit(5000));
        card.fail_call(name, skip, CUresult::CUDA_ERROR_UNKNOWN);
        let mut out = Array3::<u16>::zeros(stack.dim().f());
        assert!(filterer.apply_into(stack, &mut out).is_err(), "{name}");
        filterer.apply_into(stack, &mut out).unwrap();
        assert_eq!(out, expected);
    }
    drop(engine);
    assert_clean(card);
}
