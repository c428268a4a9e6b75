//! ImageJ, Bio-Formats and tifffile must find in our files what we put there.

mod compressed;
mod metadata;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use imagekit::io::{ColorModel, Compression, ImageWriter, Metadata, Sample, Shape, TiffLayout, WriteOptions};
use imagekit::ndarray::{Array2, Array3, s};
use imagekit::stitch::{FuseOptions, Layout, Mosaic, Position, Scan};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::pyramid;

/// Shapes as t, z, c, and what the channels are.
const CASES: [([usize; 3], ColorModel); 7] = [
    ([2, 4, 3], ColorModel::Channels),
    ([1, 1, 1], ColorModel::Channels),
    ([3, 1, 1], ColorModel::Channels),
    ([1, 3, 1], ColorModel::Channels),
    ([1, 1, 9], ColorModel::Channels),
    ([2, 3, 3], ColorModel::Rgb),
    ([1, 1, 4], ColorModel::Rgba),
];

/// Writes an image in which each plane's last pixel is its place in the order t, z, c, plus 1. Returns what a
/// reader should say of it.
fn write<T: Sample + From<u8>>(
    path: &Path,
    ([t, z, c], color): ([usize; 3], ColorModel),
    layout: TiffLayout,
) -> Value {
    let shape = Shape { t, z, c, y: 5, x: 7 };
    let mut metadata = Metadata::new(shape, T::SAMPLE_TYPE);
    metadata.color = color;
    let calibration = &mut metadata.calibration;
    [calibration.x, calibration.y, calibration.z, calibration.t] = [0.325, 0.5, 1.5, 2.5].map(Some);
    let options = WriteOptions::new().overwrite(true).tiff_layout(layout);
    let mut writer = ImageWriter::create(path, &metadata, options).unwrap();
    for (place, plane) in (1u8..).zip(shape.planes()) {
        let mut pixels = Array2::from_elem((5, 7), T::from(0));
        pixels[[4, 6]] = place.into();
        writer.write_plane(plane, pixels.view()).unwrap();
    }
    writer.finish().unwrap();
    let last_pixels = Vec::from_iter(1..=shape.plane_count());
    json!({"shape": [t, z, c, 5, 7], "steps": [0.325, 0.5, 1.5, 2.5], "last_pixels": last_pixels})
}

/// Writes every case in every type and kind of file. `reader` gets their paths, and prints a line for each.
fn check(mut reader: Command, folder: &Path, kinds: &[(&str, TiffLayout)]) {
    let mut expected = Vec::new();
    for &(extension, layout) in kinds {
        for case in CASES {
            for (n, write) in
                [write::<u8>, write::<u16>, write::<u32>, write::<i32>, write::<f32>].into_iter().enumerate()
            {
                let path = folder.join(format!("{}.{extension}", expected.len()));
                let mut said = write(&path, case, layout);
                // ImageJ opens 8-bit RGBA as its RGB.
                if (n, case.1) == (0, ColorModel::Rgba) && reader.get_program() == "java" {
                    (said["shape"][2], said["last_pixels"]) = (json!(3), json!([1, 2, 3]));
                }
                expected.push(said);
                reader.arg(path);
            }
        }
    }
    let output = reader.output().expect("the reader is installed");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let lines = String::from_utf8(output.stdout).unwrap();
    assert_eq!(lines.lines().count(), expected.len(), "{lines}");
    for (n, (line, expected)) in lines.lines().zip(expected).enumerate() {
        assert_eq!(serde_json::from_str::<Value>(line).expect(line), expected, "file {n}");
    }
}

#[test]
#[ignore = "needs Python with tifffile"]
fn tifffile_reads_our_axes_and_voxel_size() {
    let folder = tempdir().unwrap();
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("readers/report.py")]);
    let kinds = [
        ("tif", TiffLayout::Auto),
        ("tif", TiffLayout::BigTiff),
        ("tif", TiffLayout::SingleIfd),
        ("ome.tif", TiffLayout::Auto),
        ("ome.tif", TiffLayout::BigTiff),
    ];
    check(python, folder.path(), &kinds);
}

/// Fuses three copies of a tile that do not overlap, and has tifffile read the mosaic. Returns the CRC-32 of each level.
fn check_mosaic<T: Sample + Default>(
    (path, options): (PathBuf, WriteOptions),
    ([t, z, c], color): ([usize; 3], ColorModel),
    far: [usize; 2],
    levels: usize,
    value: fn(u16) -> T,
) -> (PathBuf, Value) {
    let (folder, shape) = (tempdir().unwrap(), Shape { t, z, c, y: 37, x: 61 });
    let mut metadata = Metadata::new(shape, T::SAMPLE_TYPE);
    metadata.color = color;
    [metadata.calibration.x, metadata.calibration.y] = [Some(0.325), Some(0.5)];
    let corners = [[0, 0], [far[0] / 2, far[1]], [far[0], far[1] / 2]];
    let files = ["a", "b", "c"].map(|name| folder.path().join(name).with_extension("ome.tif"));
    let (height, width) = (far[1] + shape.y, far[0] + shape.x);
    let mut wanted = Array3::<T>::default((shape.plane_count(), height, width));
    let mut random = fastrand::Rng::with_seed(1);
    for (file, [x, y]) in files.iter().zip(corners) {
        let mut writer = ImageWriter::create(file, &metadata, WriteOptions::new()).unwrap();
        for (place, plane) in shape.planes().enumerate() {
            let mut pixels = wanted.slice_mut(s![place, y..y + shape.y, x..x + shape.x]);
            pixels.map_inplace(|pixel| *pixel = value(random.u16(..)));
            writer.write_plane(plane, pixels.view()).unwrap();
        }
        writer.finish().unwrap();
    }

    let positions = corners.map(|[x, y]| Position::xy(x as f64, y as f64));
    let scan = Scan::open(&Layout::from_files(files.into_iter().zip(positions)).unwrap()).unwrap();
    Mosaic::new(&scan, &positions, FuseOptions::new()).unwrap().write(&path, options, |_| ()).unwrap();
    let crc = crc32fast::hash(bytemuck::cast_slice(wanted.as_slice().unwrap()));
    let wanted =
        json!({"shape": [t, z, c, height, width], "levels": levels, "steps": [0.325, 0.5], "crc": crc});
    let (found, crcs) = pyramid::read(&path);
    assert_eq!(found, wanted);
    (path, crcs)
}

#[test]
#[ignore = "needs Python with tifffile and imagecodecs, a JDK, and BIOFORMATS_JAR"]
fn tifffile_and_bio_formats_read_every_level_of_our_mosaics() {
    let (folder, mut mosaics) = (tempdir().unwrap(), Vec::new());
    let plain = |planes| (planes, ColorModel::Channels);
    for compression in Compression::ALL {
        let file = |name: &str| {
            let path = folder.path().join(format!("{name}_{compression}.ome.tif"));
            (path, WriteOptions::new().compression(compression))
        };
        let with_gaps = |value| if value < 20_000 { f32::NAN } else { f32::from(value) };
        mosaics.extend([
            check_mosaic(file("stack"), plain([2, 3, 2]), [530, 250], 3, |value| value),
            check_mosaic(file("small"), plain([1, 1, 1]), [130, 0], 1, |value| value),
            check_mosaic(file("signed"), plain([1, 1, 2]), [240, 4070], 6, u16::cast_signed),
            check_mosaic(file("float"), plain([1, 2, 1]), [2040, 1000], 5, with_gaps),
            check_mosaic(file("rgb"), ([1, 2, 3], ColorModel::Rgb), [2040, 490], 5, |value| value as u8),
            check_mosaic(file("rgba"), ([1, 1, 4], ColorModel::Rgba), [200, 100], 2, |value| value),
        ]);
    }
    compressed::assert_finds(compressed::bio_formats(folder.path()), &mosaics);
}

#[test]
#[ignore = "needs a JDK and Debian's libij-java"]
fn imagej_reads_our_axes_and_voxel_size() {
    let folder = tempdir().unwrap();
    let program = folder.path().join("Report.java");
    fs::write(&program, include_str!("readers/Report.java")).unwrap();
    let mut java = Command::new("java");
    java.args(["-Djava.awt.headless=true", "-cp", "/usr/share/java/ij.jar"]).arg(program);
    check(java, folder.path(), &[("tif", TiffLayout::Auto), ("tif", TiffLayout::SingleIfd)]);
}
