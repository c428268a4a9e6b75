//! Compressed TIFF that we write. Other programs read it in `imagekit`'s tests `other_readers`.

use std::fs;
use std::path::Path;

use imagekit_core::executor::Executor;
use imagekit_core::{Cuboid, Region, Sink, Source};
use imagekit_io::{
    ColorModel, Compression, ErrorKind, ImageFile, ImageWriter, Metadata, PyramidWriter, SampleType, Shape,
    TiffLayout, WriteOptions,
};
use tempfile::tempdir;
use tiff_reader::TiffFile;

const CODECS: [Compression; 3] = [Compression::Deflate, Compression::Lzw, Compression::Zstd];

fn options(compression: Compression) -> WriteOptions {
    WriteOptions::new().overwrite(true).compression(compression)
}

struct Image {
    metadata: Metadata,
    bytes: Vec<u8>,
}

impl Image {
    /// Each byte is random in the bits of `mask`.
    fn noise([z, c, y, x]: [usize; 4], sample_type: SampleType, color: ColorModel, mask: u8) -> Self {
        let mut metadata = Metadata::new(Shape { t: 1, z, c, y, x }, sample_type);
        metadata.color = color;
        let mut bytes = vec![0; metadata.shape.bytes(sample_type)];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes.iter_mut().for_each(|byte| *byte &= mask);
        Self { metadata, bytes }
    }

    /// Sends bands of up to `most_rows` rows, each from a plane that is chosen at random.
    fn write(&self, path: &Path, options: WriteOptions, most_rows: usize) -> imagekit_core::Result<()> {
        let Metadata { shape, sample_type, .. } = self.metadata;
        let mut writer = ImageWriter::create(path, &self.metadata, options)?;
        let (mut random, row_bytes) = (fastrand::Rng::with_seed(2), shape.x * sample_type.bytes());
        let mut open = Vec::from_iter(shape.planes().map(|plane| (plane, 0)));
        while !open.is_empty() {
            let (plane, top) = open.swap_remove(random.usize(..open.len()));
            let y = top..shape.y.min(top + random.usize(1..=most_rows));
            let rows =
                &self.bytes[(shape.position(plane) * shape.y + top) * row_bytes..][..y.len() * row_bytes];
            open.extend((y.end < shape.y).then_some((plane, y.end)));
            writer.write(
                &Region { z: plane.z..plane.z + 1, c: plane.c..plane.c + 1, y, ..shape.whole() },
                rows,
            )?;
        }
        Ok(writer.finish()?)
    }

    #[track_caller]
    fn assert_is_in(&self, path: &Path) {
        let (file, mut bytes) = (ImageFile::open(path).unwrap(), vec![0_u64; self.bytes.len().div_ceil(8)]);
        let bytes = &mut bytemuck::cast_slice_mut(&mut bytes)[..self.bytes.len()];
        Source::read(&file, &self.metadata.shape.whole(), bytes).unwrap();
        assert!(file.warnings().is_empty(), "{:?}", file.warnings());
        assert!(*bytes == *self.bytes, "{} of {}", self.metadata.shape, self.metadata.sample_type);
    }
}

#[test]
fn every_type_and_colour_survives_every_codec() {
    let folder = tempdir().unwrap();
    for (compression, sample_type) in
        CODECS.into_iter().flat_map(|codec| SampleType::ALL.map(|each| (codec, each)))
    {
        let is_ome = !matches!(sample_type, SampleType::U64 | SampleType::I64);
        let path = folder.path().join(if is_ome { "a.ome.tif" } else { "a.tif" });
        for (sides, color) in [
            ([1, 1, 1, 1], ColorModel::Channels),
            ([3, 2, 5, 37], ColorModel::Channels),
            ([2, 3, 4, 1], ColorModel::Rgb),
            ([1, 4, 3, 19], ColorModel::Rgba),
        ] {
            let image = Image::noise(sides, sample_type, color, 0xff);
            image.write(&path, options(compression), 3).unwrap();
            image.assert_is_in(&path);
        }
    }
}

#[test]
fn strips_are_made_of_rows_in_any_order_within_any_bound_on_memory() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.tif");
    for image in [
        Image::noise([2, 3, 400, 301], SampleType::U8, ColorModel::Rgb, 1),
        Image::noise([3, 1, 500, 301], SampleType::U16, ColorModel::Channels, 1),
    ] {
        for most_rows in [7, 1000] {
            // With the second, no strip fits in memory.
            let files = [Executor::new(), Executor::new().threads(1).memory_limit(1 << 20)].map(|executor| {
                executor.run(|| image.write(&path, options(Compression::Deflate), most_rows)).unwrap();
                fs::read(&path).unwrap()
            });
            image.assert_is_in(&path);
            assert!(files[0] == files[1] && files[0].len() < image.bytes.len() / 3);
        }
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_file_is_classic_unless_bigtiff_is_asked_for() {
    let (folder, image) =
        (tempdir().unwrap(), Image::noise([2, 1, 9, 9], SampleType::U16, ColorModel::Channels, 7));
    for (layout, version) in [(TiffLayout::Auto, 42), (TiffLayout::BigTiff, 43)] {
        let path = folder.path().join("a.tif");
        image.write(&path, options(Compression::Zstd).tiff_layout(layout), 9).unwrap();
        image.assert_is_in(&path);
        assert_eq!(fs::read(&path).unwrap()[2..4], u16::to_ne_bytes(version));
    }
}

/// ImageJ would take them for uncompressed pages in one run.
#[test]
fn two_pages_never_lie_their_own_size_apart() {
    let (folder, mut coincidences) = (tempdir().unwrap(), 0);
    let path = folder.path().join("a.tif");
    for zeros in 0..48 {
        let mut image = Image::noise([2, 1, 1, 65], SampleType::U8, ColorModel::Channels, 0xff);
        image.bytes[..zeros].fill(0);
        let mut writer = ImageWriter::create(&path, &image.metadata, options(Compression::Lzw)).unwrap();
        writer.write(&image.metadata.shape.whole(), &image.bytes).unwrap();
        writer.finish().unwrap();
        image.assert_is_in(&path);
        let file = TiffFile::from_bytes(fs::read(&path).unwrap()).unwrap();
        let [first, second] = [0, 1].map(|page| file.ifds()[page].strip_offsets().unwrap()[0]);
        assert_ne!(second, first + 65);
        coincidences += usize::from(file.ifds()[0].strip_byte_counts().unwrap()[0] == 65);
    }
    assert!(coincidences > 0);
}

/// Bio-Formats would take that for a count of pixels.
#[test]
fn no_zstd_strip_has_a_byte_for_each_pixel() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.tif");
    let mut image = Image::noise([400, 1, 8, 16], SampleType::U16, ColorModel::Channels, 0xff);
    for (z, plane) in image.bytes.chunks_mut(256).enumerate() {
        for (n, sample) in plane.as_chunks_mut().0.iter_mut().enumerate() {
            *sample =
                u16::to_ne_bytes(if n < 40 + z % 40 { u16::from_ne_bytes(*sample) >> (z / 40) } else { 0 });
        }
    }
    image.write(&path, options(Compression::Zstd), 8).unwrap();
    image.assert_is_in(&path);
    let file = TiffFile::from_bytes(fs::read(&path).unwrap()).unwrap();
    let counts = Vec::from_iter(file.ifds().iter().flat_map(|page| page.strip_byte_counts().unwrap()));
    assert!(!counts.contains(&128) && counts.contains(&131), "{counts:?}");
}

#[test]
fn a_pyramid_keeps_its_pixels_and_its_empty_space_takes_no_room() {
    let folder = tempdir().unwrap();
    let (path, mut image) = (
        folder.path().join("a.ome.tif"),
        Image::noise([1, 2, 20, 4200], SampleType::U16, ColorModel::Channels, 3),
    );
    image.bytes.chunks_mut(2 * 4200).for_each(|row| row[2 * 300..2 * 4100].fill(0));
    for compression in CODECS {
        let covered =
            [(0, 300), (4100, 100)].map(|(x, width)| Cuboid { origin: [x, 0, 0], size: [width, 20, 1] });
        let mut writer =
            PyramidWriter::create(&path, &image.metadata, options(compression), covered.into_iter()).unwrap();
        writer.write(&image.metadata.shape.whole(), &image.bytes).unwrap();
        writer.finish().unwrap();
        image.assert_is_in(&path);
        assert!(path.metadata().unwrap().len() < 100_000, "{compression}");
    }
}

#[test]
fn what_cannot_be_compressed_is_refused_and_leaves_nothing() {
    let folder = tempdir().unwrap();
    let small = Metadata::new(Shape { y: 2, x: 3, ..Shape::ONE }, SampleType::U8);
    let huge = Metadata::new(Shape { y: 1 << 24, x: 1 << 24, ..Shape::ONE }, SampleType::U8);
    for (name, metadata, options, kind, cause) in [
        ("a.png", &small, options(Compression::Zstd), ErrorKind::Unsupported, "always deflate"),
        ("a.png", &small, options(Compression::None), ErrorKind::Unsupported, "always deflate"),
        (
            "a.tif",
            &small,
            options(Compression::Lzw).tiff_layout(TiffLayout::SingleIfd),
            ErrorKind::Unsupported,
            "uncompressed",
        ),
        ("a.tif", &huge, options(Compression::Lzw), ErrorKind::TooLarge, "16 TiB"),
    ] {
        let error = ImageWriter::create(folder.path().join(name), metadata, options).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
    }
    ImageWriter::create(folder.path().join("a.png"), &small, options(Compression::Deflate)).unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn what_imagej_may_not_open_is_warned_of() {
    let folder = tempdir().unwrap();
    for (name, compression, z, cause) in [
        ("a.tif", Compression::Zstd, 1, Some("zstd only through Bio-Formats")),
        ("a.tif", Compression::Deflate, 4096, Some("if the file reaches 4 GiB")),
        ("a.tif", Compression::Lzw, 1, None),
        ("a.ome.tif", Compression::Zstd, 4096, None),
    ] {
        let metadata = Metadata::new(Shape { z, y: 1024, x: 1024, ..Shape::ONE }, SampleType::U8);
        let warnings = ImageWriter::create(folder.path().join(name), &metadata, options(compression))
            .unwrap()
            .warnings();
        assert_eq!(warnings.len(), cause.iter().len(), "{warnings:?}");
        assert!(cause.is_none_or(|cause| warnings[0].contains(cause)), "{warnings:?}");
    }
}

#[test]
fn a_cancelled_job_leaves_no_file() {
    let (folder, executor) = (tempdir().unwrap(), Executor::new());
    let image = Image::noise([2, 1, 9, 9], SampleType::U16, ColorModel::Channels, 7);
    executor.cancel();
    assert!(
        executor.run(|| image.write(&folder.path().join("a.tif"), options(Compression::Lzw), 9)).is_err()
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
