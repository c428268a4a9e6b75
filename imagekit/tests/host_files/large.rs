use std::fs::File;
use std::io::Read;

use imagekit::io::{
    Compression, ImageFile, ImageWriter, Metadata, PlaneIndex, SampleType, Samples, Shape, TiffLayout,
    WriteOptions,
};
use imagekit::ndarray::{Array2, s};
use imagekit::stitch::{FuseOptions, Mosaic, Position, Scan};
use serde_json::json;
use tempfile::tempdir;

use crate::pyramid;

/// Writes a stack whose last plane lies beyond 4 GiB, checks its TIFF version, and reads it back.
fn round_trip(layout: TiffLayout, version: u16) {
    let folder = tempdir().unwrap();
    let (path, shape) = (folder.path().join("a.tif"), Shape { t: 1, z: 257, c: 1, y: 4096, x: 4096 });
    let mut writer = ImageWriter::create(
        &path,
        &Metadata::new(shape, SampleType::U8),
        WriteOptions::new().tiff_layout(layout),
    )
    .unwrap();
    let pixels = |z: usize| Array2::from_elem((shape.y, shape.x), (z % 255) as u8 + 1);
    shape.planes().for_each(|plane| writer.write_plane(plane, pixels(plane.z).view()).unwrap());
    writer.finish().unwrap();

    let mut header = [0; 4];
    File::open(&path).unwrap().read_exact(&mut header).unwrap();
    assert_eq!(u16::from_ne_bytes([header[2], header[3]]), version);
    let image = ImageFile::open(path).unwrap();
    for z in [0, 255, 256] {
        assert!(
            image.read_plane(PlaneIndex { t: 0, z, c: 0 }).unwrap() == Samples::U8(pixels(z)),
            "slice {z}"
        );
    }
}

#[test]
#[ignore = "needs 4.3 GB of disk"]
fn four_gibibytes_turn_to_bigtiff_or_keep_a_single_ifd() {
    round_trip(TiffLayout::Auto, 43);
    round_trip(TiffLayout::SingleIfd, 42);
}

#[test]
#[ignore = "needs 4.3 GB of disk"]
fn compressed_strips_turn_to_bigtiff_only_where_the_file_needs_it() {
    let folder = tempdir().unwrap();
    let (path, shape) = (folder.path().join("a.tif"), Shape { t: 1, z: 257, c: 1, y: 4096, x: 4096 });
    let mut random = fastrand::Rng::with_seed(1);
    let noise = Array2::from_shape_simple_fn((shape.y, shape.x), || random.u8(..));
    let blank = Array2::zeros(noise.dim());
    for (blanks, version) in [(0, 43), (2, 42)] {
        let options = WriteOptions::new().overwrite(true).compression(Compression::Zstd);
        let mut writer = ImageWriter::create(&path, &Metadata::new(shape, SampleType::U8), options).unwrap();
        for plane in shape.planes() {
            writer.write_plane(plane, if plane.z < blanks { &blank } else { &noise }).unwrap();
        }
        writer.finish().unwrap();

        let mut header = [0; 4];
        File::open(&path).unwrap().read_exact(&mut header).unwrap();
        assert_eq!(u16::from_ne_bytes([header[2], header[3]]), version);
        let last = ImageFile::open(&path).unwrap().read_plane(PlaneIndex { t: 0, z: 256, c: 0 }).unwrap();
        assert!(last == Samples::U8(noise.clone()));
        std::fs::remove_file(&path).unwrap();
    }
}

#[test]
#[ignore = "needs Python with tifffile, and 6 GB of disk and of memory"]
fn tifffile_reads_every_level_of_a_mosaic_above_four_gibibytes() {
    const PERIODS: [usize; 2] = [1009, 997];
    let ([width, height], [step_x, step_y], [columns, rows]) = ([1392, 1040], [1253, 936], [42, 44]);
    let mut random = fastrand::Rng::with_seed(1);
    let cell = Array2::from_shape_simple_fn((PERIODS[1], PERIODS[0]), || random.u16(..));
    let scene = |y: usize, x: usize| cell[[y % PERIODS[1], x % PERIODS[0]]];
    let patch = Array2::from_shape_fn((PERIODS[1] + height, PERIODS[0] + width), |(y, x)| scene(y, x));
    let corners = Vec::from_iter((0..columns * rows).map(|n| [n % columns * step_x, n / columns * step_y]));
    let positions = Vec::from_iter(corners.iter().map(|&[x, y]| Position::xy(x as f64, y as f64)));
    let tiles = corners.iter().map(|[x, y]| {
        let [x, y] = [x % PERIODS[0], y % PERIODS[1]];
        patch.slice(s![y..y + height, x..x + width])
    });
    let scan = Scan::from_arrays(tiles.zip(positions.clone())).unwrap();
    let folder = tempdir().unwrap();
    let path = folder.path().join("mosaic.ome.tif");
    Mosaic::new(&scan, &positions, FuseOptions::new())
        .unwrap()
        .write(&path, WriteOptions::new(), |_| ())
        .unwrap();

    let [width, height] = [(columns - 1) * step_x + width, (rows - 1) * step_y + height];
    assert!(2 * width * height > 1 << 32);
    let lines = Array2::from_shape_fn((PERIODS[1], width), |(y, x)| scene(y, x));
    let line = |y: usize| lines.row(y % PERIODS[1]).to_slice().unwrap();
    let mut crc = crc32fast::Hasher::new();
    (0..height).for_each(|y| crc.update(bytemuck::cast_slice(line(y))));
    let wanted =
        json!({"shape": [1, 1, 1, height, width], "levels": 9, "steps": [null, null], "crc": crc.finalize()});
    assert_eq!(pyramid::read(&path).0, wanted);

    let mut last = vec![0_u16; width];
    ImageFile::open(&path)
        .unwrap()
        .read_rows_into(PlaneIndex::default(), height - 1..height, &mut last)
        .unwrap();
    assert!(last == line(height - 1));
}
