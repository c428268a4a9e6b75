//! From file to file.

use std::fs;
use std::path::Path;

use imagekit::filter::{Kind, Options};
use imagekit::io::{
    ColorModel, ErrorKind, ImageFile, ImageWriter, Metadata, PlaneIndex, Sample, SampleType, Shape,
    ValueScale, WriteOptions, write_image,
};
use imagekit::ndarray::{Array3, Array5};
use imagekit::{Engine, Error, Result};
use tempfile::tempdir;

use crate::model::assert_filtered;
use crate::stacks::{Values, stack};
use crate::{COMPOUNDS, Case, KINDS, engines, in_little_memory};

/// Writes a calibrated image of noise.
pub fn write_noise<T: Sample>(
    path: &Path,
    shape: Shape,
    color: ColorModel,
    sample: fn(u16) -> T,
) -> ImageFile {
    let mut metadata = Metadata::new(shape, T::SAMPLE_TYPE);
    metadata.color = color;
    let calibration = &mut metadata.calibration;
    [calibration.x, calibration.y, calibration.z, calibration.t] = [0.325, 0.325, 1.3, 2.5].map(Some);
    calibration.values =
        (T::SAMPLE_TYPE == SampleType::U16).then(|| ValueScale { offset: 3.0, slope: 2.0, unit: "e".into() });
    let mut writer = ImageWriter::create(path, &metadata, WriteOptions::new()).unwrap();
    for n in 0..shape.t * shape.c {
        let noise = stack([shape.x, shape.y, shape.z], Values::Noise, n as u64).mapv(sample);
        writer.write_slab(PlaneIndex { t: n / shape.c, z: 0, c: n % shape.c }, noise.view()).unwrap();
    }
    writer.finish().unwrap();
    ImageFile::open(path).unwrap()
}

/// Compares each channel and time point of `output` with the model.
#[track_caller]
pub fn assert_file_filtered(case: Case, input: &ImageFile, output: &Path) {
    let (output, shape) = (ImageFile::open(output).unwrap(), input.shape());
    let sample_type = if case.gives_floats() { SampleType::F32 } else { input.sample_type() };
    assert_eq!((output.shape(), output.sample_type()), (shape, sample_type));
    for PlaneIndex { t, c, .. } in shape.planes().filter(|plane| plane.z == 0) {
        let [stack, found] =
            [input, &output].map(|file| file.read_stack(t, c).unwrap().into_f32().mapv(f64::from));
        assert_filtered(case, stack.view(), input.sample_type() != SampleType::F32, found.view());
    }
}

/// Filters a file, and returns the progress that was told.
fn filter(
    case: Case,
    engine: &Engine,
    options: Options,
    input: &ImageFile,
    output: &Path,
) -> Result<Vec<f64>> {
    let (mut filterer, mut shares) = (case.filterer(engine, options), Vec::new());
    let metadata = filterer.filter().output_metadata(input)?;
    let mut writer = ImageWriter::create(output, &metadata, WriteOptions::new().overwrite(true))?;
    filterer.apply_to_file(input, &mut writer, |share| shares.push(share))?;
    writer.finish()?;
    Ok(shares)
}

#[test]
fn each_channel_and_time_point_is_filtered_alone_and_the_metadata_kept() {
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 2, z: 4, c: 3, y: 5, x: 6 });
    let path = |name| folder.path().join(name);
    let inputs = [
        write_noise(&path("u16.tif"), shape, ColorModel::Channels, |noise| noise),
        write_noise(&path("i16.tif"), shape, ColorModel::Channels, u16::cast_signed),
        write_noise(&path("rgb.tif"), shape, ColorModel::Rgb, |noise| noise as u8),
        write_noise(&path("f32.ome.tif"), shape, ColorModel::Channels, |noise| f32::from(noise) / 7.0),
    ];
    let [cpu, gpu] = engines();
    for (engine, kind) in KINDS.map(|kind| (&cpu, kind)).into_iter().chain([(&gpu, Kind::Median)]) {
        for input in &inputs {
            let case = Case::new(kind, [1.5, 1.0, 1.0]);
            filter(case, engine, Options::new(), input, &path("out.tif")).unwrap();
            assert_file_filtered(case, input, &path("out.tif"));
            let mut calibration = input.calibration().clone();
            calibration.values.take_if(|_| kind == Kind::Variance);
            assert_eq!(ImageFile::open(path("out.tif")).unwrap().calibration(), &calibration);
        }
    }
}

#[test]
fn a_difference_keeps_the_slope_of_a_calibration_and_not_its_offset() {
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 1, z: 3, c: 2, y: 5, x: 6 });
    let path = |name| folder.path().join(name);
    let scaled = write_noise(&path("scaled.tif"), shape, ColorModel::Channels, |noise| noise);
    let mut metadata = scaled.metadata().clone();
    metadata.calibration.values =
        Some(ValueScale { offset: -32768.0, slope: 1.0, unit: "Gray Value".into() });
    let mut writer = ImageWriter::create(path("signed.tif"), &metadata, WriteOptions::new()).unwrap();
    imagekit::copy(&scaled, &mut writer, drop).unwrap();
    writer.finish().unwrap();
    let signed = ImageFile::open(path("signed.tif")).unwrap();
    for kind in COMPOUNDS {
        let lines = match kind {
            Kind::Opening | Kind::Closing => [[3.0, 2.0], [-32768.0, 1.0]],
            _ => [[0.0, 2.0], [0.0, 1.0]],
        };
        for (input, line) in [&scaled, &signed].into_iter().zip(lines) {
            let case = Case::new(kind, [1.0; 3]);
            filter(case, &Engine::cpu(), Options::new(), input, &path("out.tif")).unwrap();
            assert_file_filtered(case, input, &path("out.tif"));
            assert_eq!(ImageFile::open(path("out.tif")).unwrap().calibration().value_line(), line);
        }
    }
    let hounsfield = |offset| Some(ValueScale { offset, slope: 1.0, unit: "HU".into() });
    metadata.calibration.values = hounsfield(-1024.0);
    let mut writer = ImageWriter::create(path("ct.tif"), &metadata, WriteOptions::new()).unwrap();
    imagekit::copy(&scaled, &mut writer, drop).unwrap();
    writer.finish().unwrap();
    let (case, ct) = (Case::new(Kind::TopHat, [1.0; 3]), ImageFile::open(path("ct.tif")).unwrap());
    filter(case, &Engine::cpu(), Options::new(), &ct, &path("out.tif")).unwrap();
    assert_eq!(ImageFile::open(path("out.tif")).unwrap().calibration().values, hounsfield(0.0));
}

#[test]
fn slabs_bands_and_tiles_give_the_same_file() {
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 1, z: 5, c: 2, y: 4, x: 40 });
    let path = |name| folder.path().join(name);
    let input = write_noise(&path("in.tif"), shape, ColorModel::Channels, u16::cast_signed);
    for engine in engines() {
        for kind in [Kind::Mean, Kind::Variance] {
            let case = Case::new(kind, [2.0, 1.0, 1.0]);
            assert_eq!(
                filter(case, &engine, Options::new(), &input, &path("whole.tif")).unwrap(),
                [0.5, 1.0]
            );
            let mut most_pieces = 0;
            for spare in [800, 2000, 3000] {
                let shares = in_little_memory(spare, |options| {
                    filter(case, &engine, options, &input, &path("cut.tif"))
                });
                assert!(shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
                assert_eq!(fs::read(path("cut.tif")).unwrap(), fs::read(path("whole.tif")).unwrap());
                most_pieces = most_pieces.max(shares.len());
            }
            assert!(most_pieces > shape.c * shape.z * shape.y, "no row was cut in {most_pieces} pieces");
        }
    }
}

#[test]
fn a_failure_at_either_end_stops_the_work_and_leaves_nothing() {
    let folder = tempdir().unwrap();
    let (path, case) = (|name| folder.path().join(name), Case::new(Kind::Maximum, [1.0; 3]));
    let kind =
        |outcome: Result<()>| outcome.unwrap_err().downcast_ref::<imagekit::io::Error>().unwrap().kind();
    for engine in engines() {
        let ones = Array5::<u8>::ones((9, 2, 1, 8, 8));
        write_image(path("in.tif"), ones.view(), WriteOptions::new().overwrite(true)).unwrap();
        let (input, mut filterer) =
            (ImageFile::open(path("in.tif")).unwrap(), case.filterer(&engine, Options::new()));
        let create = |metadata| ImageWriter::create(path("out.tif"), metadata, WriteOptions::new()).unwrap();

        let other = Metadata::new(input.shape(), SampleType::F32);
        assert!(matches!(
            filterer.apply_to_file(&input, &mut create(&other), drop),
            Err(Error::WrongOutput { .. })
        ));

        let mut writer = create(input.metadata());
        let written = PlaneIndex { t: 3, z: 0, c: 0 };
        writer.write_samples(written, 0, &input.read_plane(written).unwrap()).unwrap();
        assert_eq!(kind(filterer.apply_to_file(&input, &mut writer, drop)), ErrorKind::InvalidRequest);
        drop(writer);

        fs::File::options().write(true).open(path("in.tif")).unwrap().set_len(900).unwrap();
        assert_eq!(
            kind(filterer.apply_to_file(&input, &mut create(input.metadata()), drop)),
            ErrorKind::Truncated
        );
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert_eq!(filterer.apply(&Array3::<u8>::ones((2, 8, 8))).unwrap().sum(), 128);
    }
}

#[test]
fn every_thread_of_the_global_pool_may_filter_a_file() {
    let (folder, shape) = (tempdir().unwrap(), Shape { t: 3, z: 4, c: 1, y: 5, x: 6 });
    let input = write_noise(&folder.path().join("in.tif"), shape, ColorModel::Channels, |noise| noise);
    rayon::broadcast(|thread| {
        let (case, output) =
            (Case::new(Kind::Mean, [1.0; 3]), folder.path().join(format!("{}.tif", thread.index())));
        filter(case, &Engine::cpu(), Options::new(), &input, &output).unwrap();
        assert_file_filtered(case, &input, &output);
    });
}
