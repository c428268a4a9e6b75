//! Random operations on an `Image4d` and on an ndarray array, which must stay equal bit for bit.

use bytemuck::cast_slice;
use imagekit::cuda_driver::{Context, PinnedBuffer, Texel};
use imagekit::image4d::{Extent4d, Part};
use imagekit::ndarray::{Array4, ArrayD, ArrayViewMutD, Axis, IxDyn, ShapeBuilder, s};
use imagekit::{Image4d, Result, Xy, Xyz};

pub fn extent([width, height, images, layers]: [usize; 4]) -> Extent4d {
    Extent4d { width, height, images, layers }
}

pub fn noise<T: Texel>(random: &mut fastrand::Rng, len: usize) -> Vec<T> {
    let mut pixels = vec![T::zeroed(); len];
    random.fill(bytemuck::cast_slice_mut(&mut pixels));
    pixels
}

#[track_caller]
pub fn assert_same<'a, T: Texel>(
    found: impl IntoIterator<Item = &'a T>,
    expected: impl IntoIterator<Item = &'a T>,
) {
    let (found, expected): (Vec<T>, Vec<T>) =
        (found.into_iter().copied().collect(), expected.into_iter().copied().collect());
    assert!(cast_slice::<_, u8>(&found) == cast_slice::<_, u8>(&expected), "the pixels differ");
}

fn pick<'a, T>(random: &mut fastrand::Rng, model: &'a mut Array4<T>) -> (Part, ArrayViewMutD<'a, T>) {
    let (layer, image) = (random.usize(..model.dim().0), random.usize(..model.dim().1));
    match random.u8(..4) {
        0 => (Part::All, model.view_mut().into_dyn()),
        1 => (Part::Layer(layer), model.index_axis_mut(Axis(0), layer).into_dyn()),
        2 => (Part::Stack(image), model.index_axis_mut(Axis(1), image).into_dyn()),
        _ => (Part::Image { image, layer }, model.slice_mut(s![layer, image, .., ..]).into_dyn()),
    }
}

/// Writes and reads random parts in every way, changing streams at random. After each write the whole array is
/// read by a plain copy, so that neither a stray write nor a mistake that reading undoes can hide.
pub fn exercise<T: Texel>(gpu: &Context, extent: Extent4d, seed: u64) -> Result<()> {
    let Extent4d { width, height, images, layers } = extent;
    let (random, streams) = (&mut fastrand::Rng::with_seed(seed), [gpu.stream()?, gpu.stream()?]);
    let mut subject = Image4d::<T>::new(gpu, extent)?;
    let mut model = Array4::from_elem((layers, images, height, width), T::zeroed());
    let mut ways = [0, 1, 2, 3, 4, 5, 6];
    random.shuffle(&mut ways);
    for way in ways {
        let (stream, (part, mut view)) = (&streams[random.usize(..2)], pick(random, &mut model));
        let mut pixels = noise::<T>(random, view.len());
        let mut in_flight = None;
        match way {
            0 => subject.upload(stream, part, &pixels)?,
            1 => {
                in_flight =
                    Some(subject.upload_pinned(stream, part, PinnedBuffer::from_slice(gpu, &pixels)?)?)
            }
            2 => subject.copy_from_linear(stream, part, &stream.to_device(&pixels)?)?,
            3 => {
                let mut strided = ArrayD::from_shape_vec(IxDyn(view.shape()).f(), pixels).unwrap();
                strided.invert_axis(Axis(random.usize(..view.ndim())));
                subject.upload_array(stream, part, &strided)?;
                pixels = strided.iter().copied().collect();
            }
            4 => {
                let value = pixels[0];
                pixels.fill(value);
                subject.fill(stream, part, value)?;
            }
            5 => {
                let size = [random.usize(1..30), random.usize(1..30)];
                let frame = noise::<T>(random, size[0] * size[1]);
                let mut coordinate =
                    || [i32::MIN, i32::MAX].get(random.usize(..20)).copied().unwrap_or(random.i32(-8..30));
                let origins: Vec<_> =
                    (0..view.len() / (width * height)).map(|_| Xy::new(coordinate(), coordinate())).collect();
                subject.cut_crops(stream, part, &stream.to_device(&frame)?, size.into(), &origins)?;
                for (at, pixel) in pixels.iter_mut().enumerate() {
                    let Xy { x: left, y: top } = origins[at / (width * height)];
                    let (origin, within) = ([left, top], [at % width, at / width % height]);
                    let [x, y] = [0, 1].map(|axis| {
                        (i64::from(origin[axis]) + within[axis] as i64).clamp(0, size[axis] as i64 - 1)
                            as usize
                    });
                    *pixel = frame[y * size[0] + x];
                }
            }
            _ => subject.upload_array(
                stream,
                part,
                &ArrayD::from_shape_vec(view.shape(), pixels.clone()).unwrap(),
            )?,
        }
        view.iter_mut().zip(pixels).for_each(|(to, from)| *to = from);

        let (stream, (part, view)) = (&streams[random.usize(..2)], pick(random, &mut model));
        match random.u8(..5) {
            0 => assert_same(&subject.to_vec(stream, part)?, &view),
            1 => {
                let download =
                    subject.download_pinned(stream, part, PinnedBuffer::zeros(gpu, view.len())?)?;
                assert_same(download.wait()?.iter(), &view);
            }
            2 => {
                let mut linear = stream.zeros(view.len())?;
                subject.copy_to_linear(stream, part, &mut linear)?;
                assert_same(&stream.to_vec(&linear)?, &view);
            }
            3 => {
                let mut strided = ArrayD::from_elem(IxDyn(view.shape()).f(), T::zeroed());
                subject.download_array(stream, part, &mut strided)?;
                assert_same(&strided, &view);
            }
            _ => {
                let array = subject.to_array(stream, part)?;
                assert_eq!(array.shape(), view.shape());
                assert_same(&array, &view);
            }
        }
        assert_same(&stream.to_vec(subject.array())?, &packed(&subject, &model)?);
        drop(in_flight);
    }
    subject.clear(&streams[0])?;
    assert!(cast_slice::<_, u8>(&streams[1].to_vec(subject.array())?).iter().all(|&byte| byte == 0));
    Ok(())
}

/// What the array should hold: each image at its place, and zero in the gaps.
fn packed<T: Texel>(subject: &Image4d<T>, model: &Array4<T>) -> Result<Vec<T>> {
    let size = subject.array().extent();
    let mut pixels = vec![T::zeroed(); size.volume().unwrap()];
    for ((layer, image, y, x), &pixel) in model.indexed_iter() {
        let Xyz { x: left, y: top, z } = subject.place(image, layer)?;
        pixels[(z * size.height + top + y) * size.width + left + x] = pixel;
    }
    Ok(pixels)
}
