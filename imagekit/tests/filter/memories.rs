//! Images and outputs wherever they may lie.

use imagekit::cuda_driver::{Context, ContextFlags};
use imagekit::filter::{Kind, Options};
use imagekit::ndarray::{Array3, Axis, ShapeBuilder, s};
use imagekit::{Engine, Image};

use crate::model::assert_filtered;
use crate::stacks::{Random, Values, stack};
use crate::{Case, engines, gpu, in_little_memory};

const SIZE: [usize; 3] = [9, 6, 8];
const MEAN: Case = Case { kind: Kind::Mean, radii: [1.0, 2.0, 1.0], is_box: false };

#[track_caller]
fn assert_mean<P: Random>(stack: &Array3<P>, found: &Array3<P>) {
    assert_filtered(MEAN, stack.mapv(Into::into).view(), P::IS_INTEGER, found.mapv(Into::into).view());
}

#[test]
fn either_end_may_be_on_a_device() {
    let (stack, [cpu, gpu]) = (stack::<u16>(SIZE, Values::Noise, 3), engines());
    let other = Context::owned(0, ContextFlags::empty()).unwrap();
    for (engine, context) in [(&gpu, gpu.context().unwrap()), (&cpu, gpu.context().unwrap()), (&gpu, &other)]
    {
        let stream = context.stream().unwrap();
        let pixels = stream.to_device(stack.as_slice().unwrap()).unwrap();
        for (spare, from_device, to_device) in [1500, 1 << 30]
            .into_iter()
            .flat_map(|spare| [(spare, true, true), (spare, true, false), (spare, false, true)])
        {
            let found = in_little_memory(spare, |options| {
                let image =
                    if from_device { Image::on_device(&pixels, SIZE.into())? } else { Image::from(&stack) };
                let (mut filterer, mut out) =
                    (MEAN.filterer(engine, options), Array3::<u16>::zeros(stack.dim()));
                if to_device {
                    // An odd start, so that the output is aligned for its elements only.
                    let mut buffer = stream.zeros::<u16>(stack.len() + 1)?;
                    filterer.apply_into(image, buffer.slice_mut(1..)?)?;
                    stream.copy(buffer.slice(1..)?, out.as_slice_mut().unwrap())?;
                } else {
                    filterer.apply_into(image, &mut out)?;
                }
                Ok(out)
            });
            assert_mean(&stack, &found);
        }
    }
}

#[test]
fn views_may_have_any_strides() {
    let larger = stack::<u8>([18, 6, 8], Values::Noise, 4);
    let view = larger.slice(s![..;-1, .., ..;2]);
    for engine in engines() {
        for spare in [600, 1 << 30] {
            let mut out = Array3::<u8>::zeros(view.dim().f());
            in_little_memory(spare, |options| MEAN.filterer(&engine, options).apply_into(view, &mut out));
            assert_mean(&view.to_owned(), &out);
        }
    }
}

#[test]
fn a_plane_is_a_stack_of_one() {
    let stack = stack::<f32>([9, 6, 1], Values::Noise, 5);
    for engine in engines() {
        let found = MEAN.filterer(&engine, Options::new()).apply(stack.index_axis(Axis(0), 0)).unwrap();
        assert_mean(&stack, &found.insert_axis(Axis(0)));
    }
}

#[test]
fn a_plane_is_not_blurred_along_z() {
    let (plane, deep) =
        (stack::<f32>([9, 6, 1], Values::Noise, 5), stack::<f32>([9, 6, 3], Values::Noise, 5));
    for engine in engines() {
        let cases = [1.0, 0.0].map(|z| Case::new(Kind::Gaussian, [1.0, 1.0, z]));
        let [mut all, mut flat] = cases.map(|case| case.filterer(&engine, Options::new()));
        assert_eq!(all.apply(&plane).unwrap(), flat.apply(&plane).unwrap());
        assert_filtered(
            cases[0],
            deep.mapv(f64::from).view(),
            false,
            all.apply(&deep).unwrap().mapv(f64::from).view(),
        );
    }
}

#[test]
fn a_filterer_serves_changing_sizes_and_types() {
    for engine in engines() {
        let mut filterer = MEAN.filterer(&engine, Options::new());
        for (seed, size) in (0..).zip([[4, 4, 4], [4, 4, 4], [11, 5, 6], [2, 3, 1]]) {
            let stack = stack::<u16>(size, Values::Noise, seed);
            assert_mean(&stack, &filterer.apply(&stack).unwrap());
        }
        let floats = stack::<f32>([2, 3, 1], Values::Noise, 6);
        assert_mean(&floats, &filterer.apply(&floats).unwrap());
    }
}

#[test]
fn an_image_on_the_device_may_start_at_any_element() {
    let (engine, stack) = (gpu(), stack::<u16>([8, 6, 5], Values::Noise, 8));
    let mut filterer = MEAN.filterer(&engine, Options::new());
    let stream = engine.stream().unwrap().clone();
    let [mut pixels, mut out] = [1, 0].map(|skipped| stream.zeros::<u16>(skipped + stack.len()).unwrap());
    stream.copy(stack.as_slice().unwrap(), pixels.slice_mut(1..).unwrap()).unwrap();
    filterer
        .apply_into(Image::on_device(pixels.slice(1..).unwrap(), [8, 6, 5].into()).unwrap(), &mut out)
        .unwrap();
    assert_mean(&stack, &Array3::from_shape_vec(stack.dim(), stream.to_vec(&out).unwrap()).unwrap());
}

#[test]
fn filters_chain_on_the_device_without_waiting() {
    let (engine, stack) = (gpu(), stack::<u16>(SIZE, Values::Noise, 7));
    let opening = [Kind::Minimum, Kind::Maximum].map(|kind| Case::new(kind, [1.0; 3]));
    let stream = engine.context().unwrap().stream().unwrap();
    let [mut eroded, mut opened] = [(); 2].map(|()| stream.zeros::<u16>(stack.len()).unwrap());
    let [mut erode, mut dilate] = opening.map(|case| case.filterer(&engine, Options::new()));
    erode.apply_into(&stack, &mut eroded).unwrap();
    dilate.apply_into(Image::on_device(&eroded, SIZE.into()).unwrap(), &mut opened).unwrap();

    let on_cpu = |stack, case: Case| case.filterer(&Engine::cpu(), Options::new()).apply(&stack).unwrap();
    assert_eq!(stream.to_vec(&opened).unwrap(), opening.into_iter().fold(stack, on_cpu).as_slice().unwrap());
}
