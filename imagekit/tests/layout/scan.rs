//! Opening and reading the tiles of a layout.

use std::fs;

use imagekit::Xyz;
use imagekit::ndarray::{Array2, Array3, Array5, s};
use imagekit::stitch::{Blend, FuseOptions, Layout, Mosaic, Placement, Position, Scan};

use crate::{Folder, assert_says, assert_tiles};

fn mosaic<'a>(scan: &'a Scan<'_>) -> Mosaic<'a> {
    Mosaic::new(scan, Placement::of_layout(scan).positions(), FuseOptions::new().blend(Blend::Overlay))
        .unwrap()
}

#[test]
fn every_unusable_tile_is_listed_with_its_line() {
    let folder = Folder::with_tiles(["a.tif", "b.tif"]);
    folder.save("deep.tif", Array2::<u16>::zeros((5, 5)).view());
    folder.save("wide.ome.tif", Array2::<f64>::zeros((5, 5)).view());
    fs::write(folder.join("cut.tif"), &fs::read(folder.join("a.tif")).unwrap()[..2000]).unwrap();
    fs::write(folder.join("text.tif"), "text").unwrap();
    let names = ["deep", "a", "gone", "cut", "b", "text", "wide.ome"];
    let error =
        folder.scan(names.map(|name| format!("{name}.tif; ; (0, 0)\n")).concat()).unwrap_err().to_string();
    let expected = [
        &["5 problems"][..],
        &["layout.txt, line 1: deep.tif is uint16", "other tiles are uint8"],
        &["line 3", "gone.tif: no such file"],
        &["line 4", "cut.tif: the file is truncated"],
        &["line 6", "text.tif: not an image"],
        &["line 7", "wide.ome.tif is float64"],
    ];
    assert_eq!(error.lines().count(), expected.len(), "{error}");
    error.lines().zip(expected).for_each(|(line, words)| assert_says(line, words));
}

#[test]
fn far_and_repeated_positions_and_the_z_of_planes_are_remarked() {
    let folder = Folder::with_tiles(["a.tif", "b.tif", "c.tif"]);
    let error = folder.scan("a.tif,0,0\nb.tif,9000000,0\nc.tif,180,0").unwrap_err();
    assert_says(error, &["layout.txt, line 2: b.tif lies at", "far from the other tiles"]);
    let error = folder.scan("a.tif,0,0\nb.tif,180,0\nc.tif,180,-0").unwrap_err();
    assert_says(error, &["line 3", "would be blended: c.tif with b.tif;"]);
    let scan = folder.scan("a.tif,0,0,1\nb.tif,90,0,2").unwrap();
    assert_tiles(&scan, &[("a.tif", [0.0; 3]), ("b.tif", [90.0, 0.0, 0.0])]);
    assert_says(scan.warnings().concat(), &["z is ignored"]);
    let scan = folder.scan("a.tif,5e8,0,1\nb.tif,5e8,0,1").unwrap();
    assert_tiles(&scan, &[("a.tif", [5e8, 0.0, 0.0]), ("b.tif", [5e8, 0.0, 0.0])]);
    assert_says(scan.warnings().concat(), &["the very position of b.tif"]);
}

#[test]
fn each_channel_time_and_slice_of_unequal_tiles_is_read() {
    let folder = Folder::empty();
    let whole = Array5::from_shape_fn((2, 3, 2, 6, 9), |(t, z, c, y, x)| {
        (t * 1000 + z * 200 + c * 100 + y * 10 + x) as u16
    });
    folder.save("a.tif", whole.slice(s![.., .., .., .., ..5]));
    folder.save("b.ome.tif", whole.slice(s![.., 1.., .., 2.., 4..]));
    let scan = folder.scan("dim = 3\na.tif; ; (0, 0, 0)\nb.ome.tif; ; (4, 2, 1)").unwrap();
    assert_eq!((scan.time_point_count(), scan.channel_count()), (2, 2));
    let mut part = Array3::<u16>::zeros((2, 3, 9));
    mosaic(&scan).read_into(1, 1, Xyz { x: 0, y: 3, z: 1 }, &mut part).unwrap();
    assert_eq!(part, whole.slice(s![1, 1.., 1, 3.., ..]));
}

#[test]
fn files_are_opened_again_and_a_change_is_noticed() {
    let names: Vec<_> = (0..600).map(|n| format!("{n}.tif")).collect();
    let folder = Folder::with_tiles(&names);
    let at = |(n, name)| (folder.join(name), Position::xy(n as f64 * 100.0, 0.0));
    let scan = Scan::open(&Layout::from_files(names.iter().enumerate().map(at)).unwrap()).unwrap();
    let mut row = Array2::<u8>::ones((1, 60_000));
    mosaic(&scan).read_into(0, 0, Xyz::all(0), &mut row).unwrap();
    assert!(row.iter().all(|&value| value == 0));
    #[cfg(target_os = "linux")]
    {
        let open =
            fs::read_dir("/proc/self/fd").unwrap().filter_map(|fd| fs::read_link(fd.ok()?.path()).ok());
        assert!((1..=128).contains(&open.filter(|file| file.starts_with(folder.path())).count()));
    }
    folder.save("small.tif", Array2::<u8>::zeros((2, 2)).view());
    for name in &names {
        fs::remove_file(folder.join(name)).unwrap();
        fs::copy(folder.join("small.tif"), folder.join(name)).unwrap();
    }
    assert_says(
        mosaic(&scan).read_into(0, 0, Xyz::all(0), &mut row).unwrap_err(),
        &["it changed after the scan was opened"],
    );
}

#[test]
fn reordered_channels_are_refused_and_other_names_and_pixel_sizes_remarked() {
    let folder = Folder::empty();
    for (name, channels, size) in [
        ("a", &["DAPI", "GFP"][..], Some(0.5)),
        ("close", &["DAPI", "GFP"], Some(0.5001)),
        ("bare", &[], None),
        ("turned", &["GFP", "DAPI"], Some(0.5)),
        ("other", &["DAPI", "RFP"], Some(1.0)),
    ] {
        folder.save_described(&format!("{name}.ome.tif"), Array3::zeros((2, 4, 4)).view(), |metadata| {
            metadata.channel_names = channels.iter().map(|&name| name.into()).collect();
            (metadata.calibration.x, metadata.calibration.y) = (size, size);
        });
    }
    let layout = |names: [&str; 3]| {
        folder.layout([0, 1, 2].map(|n| format!("{}.ome.tif,{n},0\n", names[n])).concat()).unwrap()
    };
    assert_says(
        Scan::open(&layout(["turned", "a", "close"])).unwrap_err(),
        &[r#"line 1: turned.ome.tif has the channels ["GFP", "DAPI"], but other tiles have ["DAPI", "GFP"]"#],
    );
    assert!(Scan::open(&layout(["bare", "a", "close"])).unwrap().warnings().is_empty());
    let mixed = layout(["a", "close", "other"]);
    assert_says(
        Scan::open(&mixed).unwrap().warnings().concat(),
        &[r#"but other.ome.tif has ["DAPI", "RFP"];"#, "a.ome.tif has 0.5 µm, but other.ome.tif has 1 µm;"],
    );
    assert_eq!(Scan::open(&mixed.pixel_size(0.5)).unwrap().warnings().len(), 1);
}
