use std::fmt::{Debug, Display};

use imagekit::cuda_driver::{Context, ContextFlags, PinnedBuffer};
use imagekit::image4d::Part;
use imagekit::ndarray::Array3;
use imagekit::{Image4d, Result, Xy};

use crate::model::extent;
use crate::open;

#[track_caller]
fn refused<T: Debug>(outcome: Result<T, impl Display>, words: &str) {
    match outcome {
        Ok(value) => panic!("{value:?} was not refused"),
        Err(error) => assert!(error.to_string().contains(words), "{error}"),
    }
}

#[test]
fn impossible_extents_name_the_limit() {
    let new = |sides| Image4d::<f32>::new(&open().0, extent(sides));
    refused(new([4, 4, 0, 1]), "1 layer of 0 images of 4×4: no axis may be 0");
    refused(new([4, 32769, 1, 1]), "allows images of 32768×32768");
    refused(new([usize::MAX, 1, 1, 1]), "allows images of 32768×32768");
    refused(new([20000, 20000, 3, 1000]), "holds 2048 such images");
    refused(new([1, 1, usize::MAX, 2]), "holds 2147483647 such images");
    assert!(new([16384, 16384, 4, 1024]).unwrap_err().is_out_of_device_memory());
}

#[test]
fn wrong_parts_and_sizes_change_nothing() -> Result<()> {
    let (gpu, stream) = open();
    let mut images = Image4d::<u8>::new(&gpu, extent([4, 3, 2, 5]))?;
    let (layer, mut linear) = (Part::Layer(0), stream.full(25, 1_u8)?);
    refused(images.fill(&stream, Part::Layer(5), 1), "no layer 5 in 5 layers of 2 images of 4×3");
    refused(images.fill(&stream, Part::Stack(2), 1), "no stack 2");
    refused(images.image(2, 0), "no image 2 of layer 0");
    refused(images.place(0, usize::MAX), "no image 0 of layer");
    refused(images.upload(&stream, layer, &[1; 23]), "has 24 pixels, but the buffer has 23");
    refused(images.download(&stream, layer, &mut []), "has 24 pixels, but the buffer has 0");
    refused(images.copy_from_linear(&stream, layer, &linear), "the buffer has 25");
    refused(images.copy_to_linear(&stream, layer, &mut linear), "the buffer has 25");
    let mut transposed = Array3::ones((2, 4, 3));
    refused(images.upload_array(&stream, layer, &transposed), "shape [2, 3, 4], but the array has [2, 4, 3]");
    refused(images.download_array(&stream, layer, &mut transposed), "axes end in [y, x]");
    refused(
        images.cut_crops(&stream, layer, &linear, [5, 5].into(), &[Xy::all(0)]),
        "number 1, but 2 are needed",
    );
    refused(
        images.cut_crops(&stream, layer, &linear, [5, 1, 5].into(), &[Xy::all(0); 2]),
        "the frame is 5×1×5",
    );
    refused(
        images.cut_crops(&stream, layer, &linear, [6, 5].into(), &[Xy::all(0); 2]),
        "number 25, but 30 are needed",
    );
    refused(images.best_layers(&stream, &transposed), "each crop is 3×4, but 4×3 is needed");
    refused(
        images.best_layers(&stream, &Array3::<u8>::ones((3, 3, 4))),
        "3 crops cannot be paired with 2 stacks",
    );
    assert_eq!(images.to_vec(&stream, Part::All)?, [0; 120]);
    Ok(())
}

#[test]
fn a_refused_transfer_hands_its_buffer_back() -> Result<()> {
    let (gpu, stream) = open();
    let mut images = Image4d::<u8>::new(&gpu, extent([2, 1, 1, 2]))?;
    let foreign = Context::owned(0, ContextFlags::empty())?.stream()?;
    let mut buffer = PinnedBuffer::from_slice(&gpu, &[7, 8])?;
    for (stream, part, words) in [
        (&stream, Part::All, "has 4 pixels, but the buffer has 2"),
        (&stream, Part::Layer(2), "no layer 2"),
        (&foreign, Part::Layer(0), "context"),
    ] {
        let failure = images.upload_pinned(stream, part, buffer).unwrap_err();
        assert!(failure.to_string().contains(words), "{failure}");
        let failure = images.download_pinned(stream, part, failure.into_buffer()).unwrap_err();
        assert!(failure.to_string().contains(words), "{failure}");
        buffer = failure.into_buffer();
    }
    assert_eq!((&*buffer, images.to_vec(&stream, Part::All)?), (&[7, 8][..], vec![0; 4]));
    Ok(())
}
