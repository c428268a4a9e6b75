use std::fs;
use std::path::Path;

use imagekit::io::{
    self, ColorModel, Format, ImageFile, ImageWriter, Metadata, Sample, Samples, Shape, TiffLayout,
    WriteOptions,
};
use imagekit::ndarray::{Array2, Array3, array};
use imagekit::stitch::{FuseOptions, Layout, Mosaic, Position, Scan};
use tempfile::tempdir;

use crate::refusals::assert_refused;
use crate::{Tiles, fused, noise, whole, with_mosaic};

/// Tiles in a row that is longer than a region, and has a gap of whole blocks.
fn row(depth: usize) -> Tiles<u16> {
    let positions = [(0.0, 0.0), (700.0, 9.0), (15_900.0, 3.0)].map(|(x, y)| Position::xy(x, y));
    (0..).zip(positions).map(|(seed, at)| (noise((depth, 20, 801), seed), at)).collect()
}

fn write(tiles: &Tiles<u16>, path: &Path, options: WriteOptions) -> imagekit::Result<Vec<f64>> {
    let mut shares = Vec::new();
    with_mosaic(tiles, FuseOptions::new(), |mosaic| mosaic.write(path, options, |share| shares.push(share)))?;
    Ok(shares)
}

#[test]
fn each_format_holds_the_fused_pixels() {
    let folder = tempdir().unwrap();
    for (name, layout, depth, format) in [
        ("a.ome.tif", TiffLayout::Auto, 2, Format::OmeTiff),
        ("b.tif", TiffLayout::Auto, 1, Format::OmeTiff),
        ("c.tif", TiffLayout::SingleIfd, 2, Format::ImageJTiff),
        ("d.png", TiffLayout::Auto, 1, Format::Png),
    ] {
        let (tiles, path) = (row(depth), folder.path().join(name));
        let shares = write(&tiles, &path, WriteOptions::new().tiff_layout(layout)).unwrap();
        assert!(shares.is_sorted() && shares.last() == Some(&1.0), "{shares:?}");
        let file = ImageFile::open(path).unwrap();
        assert_eq!((file.format(), file.warnings()), (format, &[][..]));
        assert!(file.read_stack(0, 0).unwrap() == Samples::U16(fused(&tiles, FuseOptions::new())), "{name}");
    }
}

#[test]
fn empty_space_takes_no_room() {
    let folder = tempdir().unwrap();
    let (path, tile) = (folder.path().join("a.ome.tif"), noise((1, 30, 40), 0));
    let tiles = vec![(tile.clone(), Position::default()), (tile.clone(), Position::xy(1e5, 1e5))];
    write(&tiles, &path, WriteOptions::new()).unwrap();
    assert!(path.metadata().unwrap().len() < 6_000_000);
    let rows =
        ImageFile::open(path).unwrap().read_rows(Default::default(), 100_029..100_030).unwrap().into_f32();
    let wanted = std::iter::repeat_n(0, 100_000).chain(tile.iter().skip(29 * 40).copied());
    assert!(rows.into_iter().eq(wanted.map(f32::from)));
}

#[test]
fn an_output_is_refused_early_and_leaves_nothing() {
    let folder = tempdir().unwrap();
    let [taken, free] = ["taken.tif", "free.tif"].map(|name| folder.path().join(name));
    fs::write(&taken, "earlier").unwrap();
    let tiles = vec![(Array3::ones((2, 3, 4)), Position::default())];
    let check = |path: &Path| {
        with_mosaic(&tiles, FuseOptions::new(), |mosaic| mosaic.check_output(path, WriteOptions::new()))
    };
    assert_eq!(check(&free).unwrap(), [""; 0]);
    assert_refused(check(&taken), "the file exists");
    assert_refused(check(&free.with_extension("png")), "PNG cannot hold a stack");
    assert_refused(check(&free.with_extension("jpg")), "cannot be written");
    assert_refused(write(&tiles, &taken, WriteOptions::new()), "the file exists");
    assert_eq!((fs::read_dir(&folder).unwrap().count(), fs::read(&taken).unwrap()), (1, b"earlier".into()));
    write(&tiles, &taken, WriteOptions::new().overwrite(true)).unwrap();
    assert_eq!(ImageFile::open(taken).unwrap().shape().z, 2);
}

/// Two tiles side by side with a gap of one pixel, whose planes are filled with `value` of their place.
fn open_pair<T: Sample>(
    folder: &Path,
    metadata: &Metadata,
    value: fn(usize) -> T,
) -> (Scan<'static>, [Position; 2]) {
    let (files, shape) = (["a.ome.tif", "b.ome.tif"].map(|name| folder.join(name)), metadata.shape);
    for file in &files {
        let mut writer = ImageWriter::create(file, metadata, WriteOptions::new()).unwrap();
        for (place, plane) in shape.planes().enumerate() {
            writer.write_plane(plane, Array2::from_elem((shape.y, shape.x), value(place)).view()).unwrap();
        }
        writer.finish().unwrap();
    }
    let positions = [0, shape.x + 1].map(|x| Position::xy(x as f64, 0.0));
    (Scan::open(&Layout::from_files(files.into_iter().zip(positions)).unwrap()).unwrap(), positions)
}

#[test]
fn axes_calibration_names_and_colour_are_kept() {
    for (color, names) in
        [(ColorModel::Channels, vec!["DAPI", "<GFP>", "Cy5"]), (ColorModel::Rgb, Vec::new())]
    {
        let (folder, shape) = (tempdir().unwrap(), Shape { t: 2, z: 2, c: 3, y: 1, x: 2 });
        let mut metadata = Metadata::new(shape, u8::SAMPLE_TYPE);
        (metadata.color, metadata.channel_names) = (color, names.into_iter().map(String::from).collect());
        let calibration = &mut metadata.calibration;
        [calibration.x, calibration.y, calibration.z, calibration.t] = [0.325, 0.5, 1.5, 2.5].map(Some);
        let (scan, positions) = open_pair(folder.path(), &metadata, |place| 10 + place as u8);
        let dark = Array3::from_shape_fn((3, 1, 2), |(c, _, _)| 2.0 * c as f32);
        let mosaic = Mosaic::new(&scan, &positions, FuseOptions::new().dark(dark)).unwrap();
        let path = folder.path().join("mosaic.ome.tif");
        mosaic.write(&path, WriteOptions::new(), |_| ()).unwrap();

        let file = ImageFile::open(path).unwrap();
        (metadata.shape.x, metadata.is_mosaic) = (5, true);
        assert_eq!(file.metadata(), &metadata);
        for (place, plane) in (10..).zip(shape.planes()) {
            let value = place - 2 * plane.c as u8;
            assert_eq!(file.read_plane(plane).unwrap(), Samples::U8(array![[value, value, 0, value, value]]));
        }
    }
}

#[test]
fn signed_samples_are_corrected_about_zero_and_stay_signed() {
    let folder = tempdir().unwrap();
    let metadata = Metadata::new(Shape { t: 1, z: 1, c: 1, y: 1, x: 2 }, i16::SAMPLE_TYPE);
    let (scan, positions) = open_pair(folder.path(), &metadata, |_| -300_i16);
    let mosaic = Mosaic::new(&scan, &positions, FuseOptions::new().flat(array![[[1.0, 3.0]]])).unwrap();
    let wanted = array![[[-600_i16, -200, 0, -600, -200]]];
    assert_eq!(whole::<i16>(&mosaic, 0, 0).unwrap(), wanted);
    for (name, layout) in [("c.tif", TiffLayout::Auto), ("d.tif", TiffLayout::SingleIfd)] {
        let path = folder.path().join(name);
        mosaic.write(&path, WriteOptions::new().tiff_layout(layout), |_| ()).unwrap();
        assert_eq!(ImageFile::open(path).unwrap().read_stack(0, 0).unwrap(), Samples::I16(wanted.clone()));
    }
}

#[test]
fn a_tile_that_fails_midway_leaves_no_mosaic() {
    let folder = tempdir().unwrap();
    let [tile, path] = ["tile.tif", "mosaic.tif"].map(|name| folder.path().join(name));
    io::write_image(&tile, noise((1, 50, 50), 0).view(), WriteOptions::new()).unwrap();
    let scan = Scan::open(&Layout::from_files([(&tile, Position::default())]).unwrap()).unwrap();
    fs::write(&tile, "").unwrap();
    let mosaic = Mosaic::new(&scan, &[Position::default()], FuseOptions::new()).unwrap();
    assert_refused(mosaic.write(path, WriteOptions::new(), |_| ()), "tile.tif");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
