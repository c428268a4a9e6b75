//! What is written reads back, at every level and however it came. Python's readers are in imagekit's `host_files`.

use std::path::Path;

use imagekit_core::executor::Executor;
use imagekit_core::image::{ChannelInfo, Lut, View, copy};
use imagekit_core::{Cuboid, Sink, Source, Xyz};
use imagekit_io::ndarray::{Array5, array, s};
use imagekit_io::{
    ColorModel, Compression, ErrorKind, ImageFile, ImageWriter, Metadata, PlaneIndex, SampleType, Samples,
    Shape, WriteOptions, ZarrVersion, ZarrWriter, write_image,
};
use tempfile::tempdir;

use super::{contents, samples};

const VERSIONS: [ZarrVersion; 2] = [ZarrVersion::V0_4, ZarrVersion::V0_5];

fn noise(shape: [usize; 5]) -> Array5<u16> {
    let mut random = fastrand::Rng::with_seed(1);
    Array5::from_shape_simple_fn(shape, || random.u16(200..300))
}

/// Means of 2 × 2 pixels, of which an odd last row or column stands alone.
fn halved(image: &Array5<u16>) -> Array5<u16> {
    let (t, z, c, height, width) = image.dim();
    Array5::from_shape_fn((t, z, c, height.div_ceil(2), width.div_ceil(2)), |(t, z, c, y, x)| {
        let at = |[down, right]: [usize; 2]| {
            image[[t, z, c, (2 * y + down).min(height - 1), (2 * x + right).min(width - 1)]]
        };
        ([[0, 0], [0, 1], [1, 0], [1, 1]].map(at).iter().sum::<u16>() + 2) / 4
    })
}

#[track_caller]
fn assert_pyramid(path: &Path, image: &Array5<u16>, levels: usize) {
    let mut expected = image.clone();
    for level in 0..levels {
        let found = ImageFile::open(path.join(level.to_string())).unwrap();
        assert_eq!(found.shape().to_array(), expected.shape());
        assert!(samples(&found).unwrap() == expected.as_slice().unwrap(), "level {level}");
        expected = halved(&expected);
    }
    assert!(!path.join(levels.to_string()).exists());
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn every_compression_and_version_has_every_level() {
    let (folder, image) = (tempdir().unwrap(), noise([2, 3, 2, 5, 1101]));
    let path = folder.path().join("image.ome.zarr");
    for options in VERSIONS.map(|version| WriteOptions::new().zarr_version(version).overwrite(true)) {
        let stated = [Compression::None, Compression::Deflate, Compression::Zstd]
            .map(|each| options.compression(each));
        let sizes = [stated[0], stated[1], stated[2], options].map(|options| {
            write_image(&path, &image, options).unwrap();
            assert_pyramid(&path, &image, 4);
            contents(&path).values().map(Vec::len).sum::<usize>()
        });
        assert!(sizes[1..].iter().all(|&size| size < sizes[0] * 9 / 10), "{sizes:?}");
    }
    let error = write_image(&path, &image, WriteOptions::new().overwrite(true).compression(Compression::Lzw))
        .unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("lzw"), "{error}");
}

#[test]
fn regions_may_have_any_size_and_wait_on_the_disk() {
    let image = noise([1, 1, 2, 531, 1043]);
    let source = View(image.view());
    for (version, limit) in VERSIONS.into_iter().zip([1 << 30, 1 << 18]) {
        let folder = tempdir().unwrap();
        let path = folder.path().join("image.zarr");
        let write = || {
            let mut writer =
                ImageWriter::create(&path, &source.metadata(), WriteOptions::new().zarr_version(version))?;
            for region in source.shape().tiled(Shape { t: 1, z: 1, c: 2, y: 97, x: 401 }) {
                let pixels: Vec<_> = region.slice(image.view()).iter().copied().collect();
                writer.write(&region, bytemuck::cast_slice(&pixels))?;
                assert!(writer.write(&region, bytemuck::cast_slice(&pixels)).is_err());
            }
            Ok::<_, imagekit_core::Error>(writer.finish()?)
        };
        Executor::new().memory_limit(limit).run(write).unwrap();
        assert_pyramid(&path, &image, 4);
    }
}

#[test]
fn empty_space_is_neither_read_nor_stored() {
    let mut image = Array5::zeros((1, 1, 1, 3, 9001));
    image.slice_mut(s![.., .., .., .., 5000..5010]).fill(7_u16);
    let source = View(image.view());
    for version in VERSIONS {
        let folder = tempdir().unwrap();
        let path = folder.path().join("image.zarr");
        let writer =
            ZarrWriter::create(&path, &source.metadata(), WriteOptions::new().zarr_version(version)).unwrap();
        let mut writer = writer.covering([Cuboid { origin: [5000, 0, 0], size: [10, 3, 1] }].into_iter());
        assert_eq!(writer.needed(source.shape().whole()).unwrap().x.end, 5120);
        copy(&source, &mut writer, |_| ()).unwrap();
        writer.finish().unwrap();
        assert_pyramid(&path, &image, 7);
        assert_eq!(contents(&path.join("0")).len(), 2);
    }
}

#[test]
fn integers_of_64_bits_are_halved_exactly() {
    let folder = tempdir().unwrap();
    let (path, row) = (folder.path().join("image.zarr"), array![u64::MAX, u64::MAX - 3]);
    let image = imagekit_io::ndarray::Array2::from_shape_fn((2, 258), |(_, x)| row[x % 2]);
    write_image(&path, &image, WriteOptions::new()).unwrap();
    let level = ImageFile::open(path.join("1")).unwrap().read_plane(PlaneIndex::default()).unwrap();
    assert!(matches!(level, Samples::U64(means) if means.iter().all(|&mean| mean == u64::MAX - 1)));
}

#[test]
fn metadata_comes_back_and_the_rest_is_named() {
    let image = noise([2, 2, 3, 4, 300]);
    let plain = Metadata::new(View(image.view()).shape(), SampleType::U16);
    let mut rich = Metadata { name: Some("well \"A1\"".into()), ..plain.clone() };
    rich.channel_names = ["DAPI", "\\ µ\n", "far red"].map(Into::into).into();
    [rich.calibration.x, rich.calibration.y, rich.calibration.t] = [0.325, 0.5, 2.5].map(Some);
    rich.position = Xyz::new(Some(100.5), Some(-20.0), Some(3.0));
    let shown = |lut, range| ChannelInfo { lut: Some(lut), range, ..ChannelInfo::default() };
    rich.set_channels([
        shown(Lut::ramp([0, 10, 255]), Some([5.0, 900.0])),
        shown(Lut::inverted(), None),
        ChannelInfo::default(),
    ]);
    let color = Metadata { color: ColorModel::Rgb, has_assumed_axes: true, ..plain.clone() };

    let folder = tempdir().unwrap();
    let path = folder.path().join("image.zarr");
    for options in VERSIONS.map(|version| WriteOptions::new().zarr_version(version).overwrite(true)) {
        for metadata in [&plain, &color, &rich] {
            let mut writer = ImageWriter::create(&path, metadata, options).unwrap();
            assert!(writer.warnings().is_empty(), "{:?}", writer.warnings());
            copy(&View(image.view()), &mut writer, |_| ()).unwrap();
            writer.finish().unwrap();
            let found = ImageFile::open(&path).unwrap();
            assert_eq!((found.metadata(), found.warnings()), (metadata, &[][..]));
        }
    }
    // A channel with no display range gets that of its samples.
    let json: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path.join("zarr.json")).unwrap()).unwrap();
    let window = &json["attributes"]["ome"]["omero"]["channels"][2]["window"];
    assert_eq!([window["start"].as_f64(), window["end"].as_f64()], [200.0, 299.0].map(Some));

    rich.info = Some("text".into());
    let warnings =
        ImageWriter::create(folder.path().join("other.zarr"), &rich, WriteOptions::new()).unwrap().warnings();
    assert!(warnings[0].starts_with("OME-Zarr cannot hold the info text"), "{warnings:?}");
}

#[test]
fn scratch_files_go_with_the_writer_and_a_failed_one_cannot_finish() {
    let image = noise([1, 1, 1, 400, 1500]);
    let source = View(image.view());
    for fails in [false, true] {
        let folder = tempdir().unwrap();
        let path = folder.path().join("image.zarr");
        let write = || {
            let mut writer = ZarrWriter::create(&path, &source.metadata(), WriteOptions::new())?;
            let mut regions = source.shape().tiled(Shape { y: 100, ..source.shape() });
            let mut write_next = || {
                let region = regions.next().unwrap();
                let pixels: Vec<_> = region.slice(image.view()).iter().copied().collect();
                writer.write(&region, bytemuck::cast_slice(&pixels))
            };
            write_next()?;
            let scratch = folder.path().read_dir().unwrap().next().unwrap().unwrap().path().join("scratch");
            assert_eq!(scratch.read_dir().unwrap().count(), 2);
            if fails {
                // The disk is away for one write.
                let aside = scratch.with_extension("aside");
                std::fs::rename(&scratch, &aside).unwrap();
                assert!(write_next().is_err());
                std::fs::rename(&aside, &scratch).unwrap();
                assert!(write_next().is_err());
                assert!(writer.finish().unwrap_err().to_string().contains("an earlier write failed"));
            }
            Ok::<_, imagekit_core::Error>(())
        };
        Executor::new().memory_limit(1 << 18).run(write).unwrap();
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
