//! What only a simulated card can show of `Image4d`: small limits, scarce memory, failing calls and call counts.

mod image4d {
    pub mod model;
}

use cuda_sim::{Card, Usage};
use imagekit::cuda_driver::sys::driver::{CUdevice_attribute as DeviceAttribute, CUresult};
use imagekit::cuda_driver::{Context, PinnedBuffer};
use imagekit::image4d::Part;
use imagekit::register::{Options, Registrar};
use imagekit::{Engine, Image4d, Result};

use self::image4d::model::{assert_same, exercise, extent, noise};

/// Runs `test` on a card of its own, and checks that it did no wrong and left nothing.
fn on_card(prepare: impl FnOnce(Card), test: impl FnOnce(Card, Context) -> Result<()>) {
    cuda_sim::simulate();
    let card = Card::add();
    prepare(card);
    test(card, Context::new(card.ordinal()).unwrap()).unwrap();
    assert_eq!(card.findings(), []);
    assert_eq!(card.leaks(), Usage::default());
}

#[test]
fn packing_follows_the_smaller_of_the_texture_and_surface_limits() {
    let prepare = |card: Card| {
        card.set_attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH, 20);
        card.set_attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT, 13);
        card.set_attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS, 5);
    };
    on_card(prepare, |_, gpu| {
        // A layer of the array holds 4×4 of these images, and the array 80.
        for (seed, [images, layers]) in
            [[16, 5], [80, 1], [1, 80], [17, 2], [3, 26], [7, 11], [13, 1]].into_iter().enumerate()
        {
            exercise::<u16>(&gpu, extent([5, 3, images, layers]), seed as u64)?;
        }
        exercise::<[f32; 2]>(&gpu, extent([20, 13, 2, 2]), 9)?;
        let error = Image4d::<u8>::new(&gpu, extent([5, 3, 9, 9])).unwrap_err();
        assert!(error.to_string().contains("holds 80 such images"), "{error}");
        Ok(())
    });
}

#[test]
fn transfers_need_no_room_for_a_second_copy() {
    on_card(
        |card| card.set_memory(5 << 20),
        |card, gpu| {
            let (stream, sides) = (gpu.stream()?, [61, 67, 9, 7]);
            let mut images = Image4d::<[u32; 4]>::new(&gpu, extent(sides))?;
            let pixels = noise(&mut fastrand::Rng::with_seed(0), sides.iter().product());
            let launches = card.calls("cuLaunchKernel");
            images.upload(&stream, Part::All, &pixels)?;
            assert!(card.calls("cuLaunchKernel") - launches >= 3, "it went in pieces");
            let download =
                images.download_pinned(&stream, Part::All, PinnedBuffer::zeros(&gpu, pixels.len())?)?;
            let mut pinned = download.wait()?;
            assert_same(pinned.iter(), &pixels);
            pinned.reverse();
            let upload = images.upload_pinned(&stream, Part::All, pinned)?;
            assert_same(&images.to_vec(&stream, Part::All)?, upload.wait()?.iter());
            Ok(())
        },
    );
}

#[test]
fn thousands_of_images_take_one_launch_and_one_copy_and_no_wait() {
    on_card(drop, |card, gpu| {
        let (stream, mut images) = (gpu.stream()?, Image4d::<u8>::new(&gpu, extent([4, 4, 256, 10]))?);
        let buffer = PinnedBuffer::zeros(&gpu, 16 * 2560)?;
        let names = ["cuLaunchKernel", "cuMemcpyHtoDAsync_v2", "cuMemcpy3DAsync_v2", "cuStreamSynchronize"];
        let before = names.map(|name| card.calls(name));
        let since = || [0, 1, 2, 3].map(|at| card.calls(names[at]) - before[at]);
        images.clear(&stream)?;
        assert_eq!(since(), [1, 0, 0, 0]);
        let _upload = images.upload_pinned(&stream, Part::All, buffer)?;
        assert_eq!(since(), [2, 1, 0, 0]);
        Ok(())
    });
}

#[test]
fn arrays_of_one_context_share_their_kernels() {
    on_card(drop, |card, gpu| {
        let _first = Image4d::<u8>::new(&gpu, extent([1; 4]))?;
        let modules = card.usage().modules;
        let _second = Image4d::<u8>::new(&gpu, extent([2; 4]))?;
        assert_eq!(card.usage().modules, modules);
        Ok(())
    });
}

#[test]
fn registration_makes_no_more_trips_to_the_host_than_from_linear_memory() {
    on_card(drop, |card, gpu| {
        let (stream, mut images) = (gpu.stream()?, Image4d::<u8>::new(&gpu, extent([32, 32, 2, 1]))?);
        let linear = stream.to_device(&noise::<u8>(&mut fastrand::Rng::with_seed(0), 2 * 32 * 32))?;
        images.copy_from_linear(&stream, Part::All, &linear)?;
        let mut registrar = Registrar::new(&Engine::in_context(&gpu)?, Options::new())?;
        let batch = || imagekit::Batch::on_device(&linear, [32, 32].into());
        let downloads = || card.calls("cuMemcpyDtoHAsync_v2") + card.calls("cuMemcpy3DAsync_v2");
        let start = downloads();
        let (expected, middle) = (registrar.pairs(batch()?, batch()?)?, downloads());
        assert_eq!(registrar.pairs(&images, &images)?, expected);
        assert_eq!(downloads() - middle, middle - start);
        Ok(())
    });
}

#[test]
fn whichever_call_fails_nothing_leaks_and_no_buffer_is_freed_in_flight() {
    let work = |gpu: &Context| -> Result<()> {
        let (stream, mut images) = (gpu.stream()?, Image4d::<u8>::new(gpu, extent([2, 1, 1, 1]))?);
        let upload = images.upload_pinned(&stream, Part::All, PinnedBuffer::from_slice(gpu, &[1, 2])?)?;
        let download = images.download_pinned(&stream, Part::All, PinnedBuffer::zeros(gpu, 2)?)?;
        assert_eq!(*download.wait()?, *upload.wait()?);
        Ok(())
    };
    on_card(drop, |card, gpu| {
        for skip in 0.. {
            card.fail_any_call(skip, CUresult::CUDA_ERROR_INVALID_VALUE);
            let outcome = work(&gpu);
            if card.cancel_failures() > 0 {
                assert!(skip > 10);
                return outcome;
            }
        }
        unreachable!()
    });
}
