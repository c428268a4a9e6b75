//! Every pixel of compressed strips. Each reader prints, for each file, the CRC-32 of each of its levels in the order t, z, c, y, x.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use imagekit::io::{ColorModel, Compression, ImageWriter, Metadata, Sample, Shape, TiffLayout, WriteOptions};
use imagekit::ndarray::Array3;
use serde_json::{Value, json};
use tempfile::tempdir;

const CODECS: [Compression; 3] = [Compression::Deflate, Compression::Lzw, Compression::Zstd];

fn java(folder: &Path, jar: &str, name: &str, source: &str) -> Command {
    fs::write(folder.join(name), source).unwrap();
    let mut java = Command::new("java");
    java.args(["-Djava.awt.headless=true", "-cp", jar]).arg(folder.join(name));
    java
}

pub fn bio_formats(folder: &Path) -> Command {
    let jar = env::var("BIOFORMATS_JAR").expect("BIOFORMATS_JAR names bioformats_package.jar");
    java(folder, &jar, "BioFormatsLevels.java", include_str!("../readers/BioFormatsLevels.java"))
}

pub fn assert_finds(mut reader: Command, files: &[(PathBuf, Value)]) {
    let output = reader.args(files.iter().map(|(path, _)| path)).output().expect("the reader is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = String::from_utf8(output.stdout).unwrap();
    assert_eq!(lines.lines().count(), files.len(), "{lines}");
    for (line, (path, crcs)) in lines.lines().zip(files) {
        assert_eq!(&serde_json::from_str::<Value>(line).expect(line), crcs, "{}", path.display());
    }
}

/// Writes the planes of `[t × z × c, y, x]` from the last to the first.
fn write<T: Sample>(
    path: PathBuf,
    options: WriteOptions,
    ([t, z, c], color): ([usize; 3], ColorModel),
    pixels: &Array3<T>,
) -> (PathBuf, Value) {
    let shape = Shape { t, z, c, y: pixels.dim().1, x: pixels.dim().2 };
    let mut metadata = Metadata::new(shape, T::SAMPLE_TYPE);
    metadata.color = color;
    let mut writer = ImageWriter::create(&path, &metadata, options).unwrap();
    for (plane, pixels) in Vec::from_iter(shape.planes().zip(pixels.outer_iter())).into_iter().rev() {
        writer.write_plane(plane, pixels).unwrap();
    }
    writer.finish().unwrap();
    (path, json!([crc32fast::hash(bytemuck::cast_slice(pixels.as_slice().unwrap()))]))
}

/// Images of several types and colours, some with several strips to a page, in each of these kinds of file.
fn write_all(folder: &Path, kinds: &[(&str, TiffLayout)], codecs: &[Compression]) -> Vec<(PathBuf, Value)> {
    let mut random = fastrand::Rng::with_seed(1);
    let [large, small] = [(3, 310, 431), (12, 9, 33)]
        .map(|sides| Array3::from_shape_simple_fn(sides, || random.u16(30_000..34_000)));
    let (plain, rgb) = (|planes| (planes, ColorModel::Channels), |z| ([1, z, 3], ColorModel::Rgb));
    let mut files = Vec::new();
    for (&(extension, layout), &codec) in
        kinds.iter().flat_map(|kind| codecs.iter().map(move |codec| (kind, codec)))
    {
        let options = WriteOptions::new().tiff_layout(layout).compression(codec);
        let path = |name: &str| folder.join(format!("{name}_{codec}_{layout:?}.{extension}"));
        files.extend([
            write(path("u16"), options, plain([1, 3, 1]), &large),
            write(path("rgb"), options, rgb(1), &large.mapv(|value| value as u8)),
            write(path("rgb_stack"), options, rgb(4), &small.mapv(|value| value as u8)),
            write(path("u8"), options, plain([2, 3, 2]), &small.mapv(|value| value as u8)),
            write(path("i16"), options, plain([3, 2, 2]), &small.mapv(u16::cast_signed)),
            write(
                path("i32"),
                options,
                plain([12, 1, 1]),
                &small.mapv(|value| 500 * i32::from(value) - 16_000_000),
            ),
            write(
                path("f32"),
                options,
                plain([1, 6, 2]),
                &small.mapv(|value| f32::from(value) / 7.0 - 4500.0),
            ),
        ]);
    }
    files
}

const KINDS: [(&str, TiffLayout); 3] =
    [("tif", TiffLayout::Auto), ("ome.tif", TiffLayout::Auto), ("ome.tif", TiffLayout::BigTiff)];

#[test]
#[ignore = "needs Python with tifffile and imagecodecs, a JDK, and BIOFORMATS_JAR"]
fn tifffile_and_bio_formats_read_every_codec() {
    let folder = tempdir().unwrap();
    let mut files = write_all(folder.path(), &KINDS, &CODECS);
    let mut random = fastrand::Rng::with_seed(1);
    let doubles = Array3::from_shape_simple_fn((3, 5, 7), || random.f64() - 0.5);
    for codec in CODECS {
        let (path, options) = (
            |name| folder.path().join(format!("{name}_{codec}.ome.tif")),
            WriteOptions::new().compression(codec),
        );
        files.push(write(path("f64"), options, ([1, 3, 1], ColorModel::Channels), &doubles));
        files.push(write(
            path("rgb_f32"),
            options,
            ([1, 1, 3], ColorModel::Rgb),
            &doubles.mapv(|value| value as f32),
        ));
        // Among these planes, some compress to a byte for each pixel, which Bio-Formats takes for a wrong count.
        let ramp = Array3::from_shape_fn((400, 8, 16), |(z, y, x)| {
            if y * 16 + x < 40 + z % 40 { random.u16(..) >> (z / 40) } else { 0 }
        });
        files.push(write(path("ramp"), options, ([1, 400, 1], ColorModel::Channels), &ramp));
    }
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("../readers/pixels.py")]);
    assert_finds(python, &files);
    assert_finds(bio_formats(folder.path()), &files);
}

#[test]
#[ignore = "needs a JDK and Debian's libij-java"]
fn imagej_reads_deflate_and_lzw() {
    let folder = tempdir().unwrap();
    let files = write_all(folder.path(), &KINDS[..2], &[Compression::Deflate, Compression::Lzw]);
    let source = include_str!("../readers/ImageJPixels.java");
    assert_finds(java(folder.path(), "/usr/share/java/ij.jar", "ImageJPixels.java", source), &files);
}
