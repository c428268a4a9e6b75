//! What all methods share: sizes, empty batches, contexts and streams.

use kernels::cuda_driver::{Context, ContextFlags};
use kernels::num_complex::Complex;
use kernels::{HotPixelRule, Images, Interpolation, Level, MAX_PIXELS};

use crate::batch::Batch;
use crate::compare::{assert_close, assert_refused};
use crate::rig::open;

#[test]
fn images_are_counted_and_bad_sizes_refused() {
    let (stream, _) = open();
    let pixels = stream.zeros::<u8>(24).unwrap();
    let images = Images::new(&pixels, [3, 2, 2]).unwrap();
    assert_eq!((images.len(), images.is_empty(), images.size()), (2, false, [3, 2, 2]));
    for size in [[0, 1, 1], [4, 6, 0], [MAX_PIXELS + 1, 1, 1], [1 << 32, 1 << 32, 1], [(1 << 32) + 24, 1, 1]]
    {
        assert_refused(Images::new(&pixels, size), "it must have from 1 to");
    }
    assert_refused(Images::new(&pixels, [5, 1, 1]), "not a whole number");
    assert_refused(images.standardised(&stream.zeros::<Level>(1).unwrap()), "the levels number 1, but 2");
}

#[test]
fn empty_batches_of_any_size_do_nothing() {
    let (stream, kernels) = open();
    let [pixels, mut out, mut other] = [(); 3].map(|()| stream.zeros::<f32>(0).unwrap());
    let [a, mut b] = [(); 2].map(|()| stream.zeros::<Complex<f32>>(0).unwrap());
    for size in [[4, 1, 1], [MAX_PIXELS - 3, 1, 1], [4, MAX_PIXELS / 4, 1], [4, 1, MAX_PIXELS / 4]] {
        let images = Images::new(&pixels, size).unwrap();
        let levels = kernels.levels(&stream, &images).unwrap();
        let images = images.standardised(&levels).unwrap();
        let rule = HotPixelRule { over_roughness: 1.0, over_range: 1.0 };
        assert!(images.is_empty() && !kernels.has_hot_pixels(&stream, [&images; 2], rule).unwrap());
        kernels.lower_hot_pixels(&stream, [&images; 2], rule, [&mut out, &mut other]).unwrap();
        kernels.window(&stream, &images, 0.5, size, &mut out).unwrap();
        kernels.window_centred(&stream, &images, &[], 0.5, size, &mut out).unwrap();
        kernels.mirror(&stream, &images, &[], size, &mut out).unwrap();
        kernels.translate(&stream, &images, &[], Interpolation::Cubic, 0.0, size, &mut out).unwrap();
        kernels.cross_power(&stream, &a, &mut b, size, &[], None).unwrap();
        kernels.filter_spectra(&stream, &mut b, size, &[], Some(&[])).unwrap();
        assert_eq!(kernels.ring_sums(&stream, &a, &b, size, &[]).unwrap(), []);
        assert_eq!(kernels.overlap_sums::<_, f32>(&stream, [&images; 2], &[], 0.0).unwrap(), []);
        assert_eq!(kernels.peaks::<_, 3>(&stream, &images, size).unwrap(), []);
        assert_refused(kernels.mirror(&stream, &images, &[0], size, &mut out), "the padded images number 0");
    }
}

#[test]
fn memory_and_streams_of_another_context_are_refused() {
    let (stream, kernels) = open();
    let foreign = Context::owned(0, ContextFlags::empty()).unwrap().stream().unwrap();
    let [ours, theirs] = [&stream, &foreign].map(|stream| Batch::<f32>::random(stream, [4, 4, 1], 1, 0));
    assert_refused(kernels.levels(&stream, &theirs.images(false)), "context");
    assert_refused(kernels.levels(&foreign, &theirs.images(false)), "context");
    assert_refused(kernels.peaks::<_, 1>(&foreign, &ours.images(false), [1; 3]), "context");

    let (levels, mut out) = (foreign.zeros::<Level>(1).unwrap(), stream.zeros::<f32>(16).unwrap());
    let mixed = ours.images(false).standardised(&levels).unwrap();
    assert_refused(kernels.window(&stream, &mixed, 0.0, [4, 4, 1], &mut out), "context");
}

#[test]
fn levels_from_one_stream_serve_another() {
    let ((first, kernels), (second, _)) = (open(), open());
    let batch = Batch::<u16>::new(&first, [4, 1, 1], 0, [10.0, 30.0, 30.0, 10.0]);
    let levels = kernels.levels(&first, &batch.images(false)).unwrap();
    let images = batch.images(false).standardised(&levels).unwrap();
    let mut out = second.zeros::<f64>(4).unwrap();
    kernels.window(&second, &images, 0.0, [4, 1, 1], &mut out).unwrap();
    drop(levels);
    assert_close(&first.to_vec(&out).unwrap(), &[-1.0, 1.0, 1.0, -1.0], 1e-15);
}
