//! The kernels of `cuda/image4d_user.cu`, which include the shipped header.

use imagekit::cuda_driver::{Function, Grid, Pod, Texel};
use imagekit::image4d::{HEADER, Part};
use imagekit::ndarray::Array4;
use imagekit::{Image4d, Result, Xyz};

use crate::model::extent;
use crate::open;

fn kernel(name: &str) -> Result<Function> {
    Ok(open().0.load_ptx(include_str!("../ptx/image4d_user.ptx"))?.function(name)?)
}

fn load<T: Texel>(model: &Array4<T>) -> Result<Image4d<T>> {
    let ((gpu, stream), (layers, images, height, width)) = (open(), model.dim());
    let mut subject = Image4d::new(&gpu, extent([width, height, images, layers]))?;
    subject.upload_array(&stream, Part::All, model)?;
    Ok(subject)
}

fn sample<T: Texel, P: Pod, V: Pod>(name: &str, images: &Image4d<T>, points: &[[P; 4]]) -> Result<Vec<V>> {
    let stream = open().1;
    let (mut out, grid) = (stream.zeros(points.len())?, Grid::new(points.len(), 1));
    // SAFETY: each block reads one point and writes one value.
    unsafe { stream.launch(&kernel(name)?, grid, (&mut out, images.texture(), &stream.to_device(points)?)) }?;
    Ok(stream.to_vec(&out)?)
}

#[test]
fn the_header_is_shipped_as_text() {
    assert!(HEADER.contains("struct Image4dTexture") && HEADER.contains("struct Image4dSurface"));
}

#[test]
fn reads_outside_are_clamped_and_writes_outside_are_dropped() -> Result<()> {
    let model =
        Array4::from_shape_fn((2, 6, 3, 4), |(l, i, y, x)| (1 + 1000 * l + 100 * i + 10 * y + x) as i16);
    let (mut images, stream) = (load(&model)?, open().1);
    let around = |side: i32| (-1..=side).chain([i32::MIN, i32::MAX]);
    let points: Vec<_> = around(4)
        .flat_map(|x| {
            around(3).flat_map(move |y| around(6).flat_map(move |i| around(2).map(move |l| [x, y, i, l])))
        })
        .collect();
    let clamped = |&[x, y, i, l]: &[i32; 4]| {
        model[[(l, 1), (i, 5), (y, 2), (x, 3)].map(|(at, last)| at.clamp(0, last) as usize)]
    };
    assert_eq!(
        sample::<_, _, i16>("read_i16", &images, &points)?,
        points.iter().map(clamped).collect::<Vec<_>>()
    );

    // Image 1 gets no write of its own, so any change there came from outside another.
    let points: Vec<_> = points.into_iter().filter(|point| point[2] != 1).collect();
    let arguments = (images.surface(), &stream.to_device(&points)?);
    // SAFETY: each block reads one point.
    unsafe { stream.launch(&kernel("negate_i16")?, Grid::new(points.len(), 1), arguments) }?;
    let expected = Array4::from_shape_fn(model.dim(), |at| if at.1 == 1 { model[at] } else { -model[at] });
    assert_eq!(images.to_array(&open().1, Part::All)?, expected.into_dyn());
    Ok(())
}

#[test]
fn interpolation_reproduces_a_multilinear_function() -> Result<()> {
    let function =
        |x: f32, y: f32, image: f32, layer: f32| (1.0 + x) * (2.0 + y) * (3.0 + layer) + 200.0 * image;
    let model =
        Array4::from_shape_fn((3, 7, 4, 5), |(l, i, y, x)| function(x as f32, y as f32, i as f32, l as f32));
    let mut random = fastrand::Rng::with_seed(0);
    let mut between = |low: f32, high: f32| low + (high - low) * random.f32();
    let points: Vec<_> = (0..500)
        .map(|_| [between(-2.0, 6.0), between(-2.0, 5.0), between(0.0, 6.9).floor(), between(-1.0, 3.0)])
        .collect();
    let floats: Vec<f32> = sample("sample_f32", &load(&model)?, &points)?;
    let integers: Vec<f32> = sample("sample_u16", &load(&model.mapv(|value| value as u16))?, &points)?;
    for (at, &[x, y, image, layer]) in points.iter().enumerate() {
        let expected = function(x.clamp(0.0, 4.0), y.clamp(0.0, 3.0), image, layer.clamp(0.0, 2.0));
        assert!(
            (floats[at] - expected).abs() < 1e-3 && (integers[at] - expected).abs() < 1e-3,
            "{:?}",
            points[at]
        );
    }
    Ok(())
}

#[test]
fn channels_are_interpolated_apart() -> Result<()> {
    let model = Array4::from_shape_vec((1, 1, 1, 2), vec![[0_u8, 10, 255, 4], [100, 10, 255, 0]]).unwrap();
    let found: Vec<[f32; 4]> = sample("sample_rgba", &load(&model)?, &[[0.25_f32, 0.0, 0.0, 0.0]])?;
    assert_eq!(found, [[25.0, 10.0, 255.0, 3.0]]);
    Ok(())
}

#[test]
fn sampling_at_or_past_an_edge_never_touches_a_neighbour() -> Result<()> {
    let model =
        Array4::from_shape_fn((3, 9, 4, 4), |(l, i, ..)| if (l, i) == (1, 4) { 1.0 } else { f32::NAN });
    let images = load(&model)?;
    assert_eq!(images.place(4, 1)?, Xyz::new(4, 4, 1), "it has neighbours on every side");
    let edge = [
        f32::NAN,
        f32::NEG_INFINITY,
        -1e9,
        -1.0,
        -0.5,
        -1e-6,
        0.0,
        3.0,
        3.000001,
        3.5,
        4.0,
        1e9,
        f32::INFINITY,
    ];
    let points: Vec<_> = edge.iter().flat_map(|&x| edge.map(|y| [x, y, 4.0, 1.0])).collect();
    assert_eq!(sample::<_, _, f32>("sample_f32", &images, &points)?, vec![1.0; points.len()]);
    Ok(())
}

#[test]
fn a_texture_in_place_of_a_surface_is_refused() -> Result<()> {
    let (images, stream) = (load(&Array4::<i16>::zeros((1, 1, 1, 1)))?, open().1);
    let arguments = (images.texture(), &stream.zeros::<[i32; 4]>(1)?);
    // SAFETY: the launch is refused.
    let error = unsafe { stream.launch(&kernel("negate_i16")?, Grid::new(1, 1), arguments) }.unwrap_err();
    assert!(error.to_string().contains("Image4dTexture"), "{error}");
    Ok(())
}
