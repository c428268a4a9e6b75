//! OME-Zarr as the input and the output of every command.

use std::fs;

use imagekit::Xyz;
use imagekit::io::{
    ImageFile, ImageWriter, Metadata, PlaneIndex, SampleType, Shape, WriteOptions, write_image,
};
use imagekit::ndarray::{Array2, s};
use test_support::command::Folder;

use crate::command::IMAGEKIT;
use crate::inspect::{listing, planes};

/// A folder with `movie.tif`, and with the two overlapping halves of the scene that is returned in `tiles/`.
fn inputs() -> (Folder, Array2<u16>) {
    let (folder, mut random) = (IMAGEKIT.folder(), fastrand::Rng::with_seed(1));
    let scene = Array2::from_shape_simple_fn((64, 100), || random.u16(100..4000));
    let movie = scene.slice(s![..32, ..32]);
    write_image(folder.path("movie.tif"), movie.broadcast((3, 1, 1, 32, 32)).unwrap(), WriteOptions::new())
        .unwrap();
    fs::create_dir(folder.path("tiles")).unwrap();
    for (n, left) in [0, 36].into_iter().enumerate() {
        let mut metadata = Metadata::new(Shape::of([64, 64, 1]), SampleType::U16);
        [metadata.calibration.x, metadata.calibration.y] = [Some(0.5); 2];
        metadata.position = Xyz::new(Some(10.0 + left as f64 * 0.5), Some(20.0), None);
        let path = folder.path(&format!("tiles/t{n}.ome.zarr"));
        let mut writer = ImageWriter::create(path, &metadata, WriteOptions::new()).unwrap();
        writer.write_plane(PlaneIndex::default(), scene.slice(s![.., left..left + 64])).unwrap();
        writer.finish().unwrap();
    }
    (folder, scene)
}

#[test]
fn every_command_gives_the_same_as_with_tiff() {
    let (folder, _) = inputs();
    folder.run("convert movie.tif movie.ome.zarr/ --zarr-version 0.5 --compression zstd", 0);
    assert!(folder.path("movie.ome.zarr/zarr.json").exists());
    assert!(folder.run("info movie.ome.zarr --json", 0).0.contains("\"OME-Zarr\""));
    for line in [
        "convert IN OUT",
        "filter median IN OUT --radius 1",
        "drift IN -o OUT",
        "register IN IN --each-plane -o OUT",
    ] {
        let [tiff, zarr] = ["tif", "ome.zarr"].map(|kind| {
            let line = line.replace("IN", &format!("movie.{kind}")).replace("OUT", &format!("out.{kind}"));
            folder.run(&format!("{line} --overwrite"), 0);
            let image = ImageFile::open(folder.path(&format!("out.{kind}"))).unwrap();
            (image.shape(), planes(&image))
        });
        assert!(tiff == zarr, "{line}");
    }
}

#[test]
fn stores_are_tiles_and_mosaics() {
    let (folder, scene) = inputs();
    fs::write(
        folder.path("layout.txt"),
        "dim = 2\ntiles/t0.ome.zarr; ; (0, 0)\ntiles/t1.ome.zarr; ; (35, 1)",
    )
    .unwrap();
    for tiles in [
        "tiles",
        "tiles/t0.ome.zarr tiles/t1.ome.zarr",
        "layout.txt",
        "tiles --pattern t{c}.ome.zarr --overlap 44",
    ] {
        folder.run(&format!("stitch {tiles} -o mosaic.ome.zarr --overwrite"), 0);
        let mosaic = ImageFile::open(folder.path("mosaic.ome.zarr")).unwrap();
        assert_eq!(
            mosaic.read_plane(PlaneIndex::default()).unwrap().into_f32(),
            scene.mapv(f32::from),
            "{tiles}"
        );
        assert_eq!(mosaic.calibration().x, Some(0.5));
    }
}

#[test]
fn no_output_lies_in_a_store_that_is_used_or_holds_an_input() {
    let (folder, _) = inputs();
    folder.run("convert movie.tif a.zarr", 0);
    folder.run("convert movie.tif b.zarr", 0);
    fs::copy(folder.path("movie.tif"), folder.path("b.zarr/movie.tif")).unwrap();
    let before = crate::guard::contents(&folder.path(""));
    for (line, status, words) in [
        ("convert a.zarr a.zarr", 1, "this is the input"),
        ("convert a.zarr a.zarr/new.tif", 1, "lies in the input"),
        ("convert a.zarr ./a.zarr/0/../new.zarr", 1, "lies in the input"),
        ("drift a.zarr --shifts a.zarr/0/.zarray", 1, "lies in the input"),
        ("drift a.zarr/0 --shifts a.zarr/.zattrs", 1, "part of the input"),
        ("convert a.zarr/0 a.zarr", 1, "input"),
        ("convert b.zarr/movie.tif b.zarr", 1, "holds the input"),
        ("convert movie.tif b.zarr", 1, "movie.tif, which is no part of its image"),
        ("drift movie.tif -o a.zarr --shifts a.zarr/shifts.csv", 2, "lies in the output"),
        ("stitch tiles -o tiles/t0.ome.zarr", 1, "part of the input"),
        ("stitch tiles --positions tiles/t1.ome.zarr/.zattrs", 1, "lies in the input"),
    ] {
        let said = folder.run(&format!("{line} --overwrite"), status).1;
        assert!(said.contains(words) && crate::guard::contents(&folder.path("")) == before, "{line}: {said}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_folder() {
    use nix::sys::signal::{Signal, kill};
    use test_support::tiff_builder::{Page, save};

    let folder = IMAGEKIT.folder();
    let root = folder.path("");
    save(
        &root,
        "in.tif",
        &[Page::filled(1).pixels(vec![1; 600_000]).described("ImageJ=1.53t\nimages=100000")],
    );
    let mut child =
        folder.command("convert in.tif out.zarr").stderr(std::process::Stdio::null()).spawn().unwrap();
    while !listing(&root).iter().any(|name| root.join(name).join("output/0").exists()) {
        assert!(child.try_wait().unwrap().is_none(), "no output was started");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    kill(nix::unistd::Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert_eq!((child.wait().unwrap().code(), listing(&root)), (Some(143), vec!["in.tif".into()]));
}
