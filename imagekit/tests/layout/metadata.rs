//! What a mosaic keeps of its tiles' metadata.

use imagekit::io::{ChannelInfo, DateTime, ImageFile, Metadata, PlaneInfo, PlaneTable, WriteOptions};
use imagekit::ndarray::Array3;
use imagekit::stitch::{FuseOptions, Layout, Mosaic, Placement, Scan};
use imagekit::{Source, Xyz};

use crate::{Folder, assert_says};

/// Tiles of 10 × 10 pixels of 0.5 µm, in two channels, at these places on the stage. Each is taken a minute before the last.
fn tiles(places: &[[f64; 2]], change: impl Fn(usize, &mut Metadata)) -> Folder {
    let folder = Folder::empty();
    for (n, &[x, y]) in places.iter().enumerate() {
        folder.save_described(&format!("{n}.ome.tif"), Array3::zeros((2, 10, 10)).view(), |tile| {
            (tile.calibration.x, tile.calibration.y) = (Some(0.5), Some(0.5));
            (tile.name, tile.info) = (Some("liver".into()), Some("day 3".into()));
            tile.position = Xyz::new(Some(x), Some(y), Some(7.0));
            tile.acquired = DateTime::new([2024, 1, 1, 10, 30 - n as u32], 0.0);
            tile.planes = PlaneTable::from_fn(tile.shape, |plane| PlaneInfo {
                time: Some(1.0 + plane.c as f64),
                exposure: Some(0.25),
                ..PlaneInfo::default()
            });
            let range = Some([n as f64, 100.0 + n as f64]);
            tile.set_channels(vec![ChannelInfo { range, ..ChannelInfo::default() }; 2]);
            change(n, tile);
        });
    }
    folder
}

fn mosaic<'a>(scan: &'a Scan<'_>) -> Mosaic<'a> {
    Mosaic::new(scan, Placement::of_layout(scan).positions(), FuseOptions::new()).unwrap()
}

#[test]
fn a_mosaic_begins_with_its_earliest_tile_and_is_no_tile_itself() {
    let folder = tiles(&[[104.0, 50.0], [100.0, 50.0]], |_, _| ());
    let open = || Scan::open(&Layout::read(folder.path()).unwrap()).unwrap();
    let scan = open();
    assert_eq!(mosaic(&scan).check_output(folder.join("m.ome.tif"), WriteOptions::new()).unwrap(), [""; 0]);
    let names = ["m.ome.tif", "m.ome.zarr", "plain.tif"];
    for name in names {
        let single = WriteOptions::new().tiff_layout(imagekit::io::TiffLayout::SingleIfd);
        let options = if name == "plain.tif" { single } else { WriteOptions::new() };
        mosaic(&scan).write(folder.join(name), options, |_| ()).unwrap();
        let found = ImageFile::open(folder.join(name)).unwrap().metadata().clone();
        assert_eq!(
            (found.position.to_array(), found.name.as_deref()),
            ([100.0, 50.0, 7.0].map(Some), Some("liver"))
        );
        assert_eq!((found.channel(1).range, found.is_mosaic), (Some([0.0, 101.0]), true), "{name}");
    }
    let found = ImageFile::open(folder.join("m.ome.tif")).unwrap().metadata().clone();
    assert_eq!(
        (found.acquired.unwrap().to_string(), found.info.as_deref()),
        ("2024-01-01T10:29:00".into(), Some("day 3"))
    );
    let planes = Vec::from_iter(found.planes.iter().map(|plane| (plane.time, plane.exposure)));
    assert_eq!(planes, [(Some(1.0), Some(0.25)), (Some(2.0), Some(0.25))]);

    assert_eq!(open().tiles(), scan.tiles());
    let all =
        Layout::from_stage(names.into_iter().chain(["0.ome.tif"]).map(|name| folder.join(name))).unwrap();
    assert_eq!(Scan::open(&all).unwrap().warnings().concat().matches("(it is a mosaic)").count(), 3);
}

#[test]
fn a_mosaic_lies_at_its_corner_however_the_stage_counts() {
    let folder = tiles(&[[100.0, 50.0], [104.0, 50.0], [104.0, 46.0]], |_, _| ());
    let layout = || Layout::read(folder.path()).unwrap();
    for (layout, corner) in [
        (layout(), [100.0, 46.0]),
        (layout().flip_y(), [100.0, 50.0]),
        (layout().flip_x().flip_y(), [104.0, 50.0]),
        (layout().swap_xy(), [100.0, 46.0]),
    ] {
        let position = mosaic(&Scan::open(&layout).unwrap()).metadata().position;
        assert_eq!([position.x, position.y], corner.map(Some));
    }
}

#[test]
fn what_holds_only_for_single_tiles_is_named() {
    let folder = tiles(&[[100.0, 50.0], [104.0, 50.0]], |n, tile| {
        let exposure = Some(1.0 + n as f64);
        tile.planes = PlaneTable::from_fn(tile.shape, |_| PlaneInfo { exposure, ..PlaneInfo::default() });
        tile.info = Some(n.to_string().into());
    });
    let path = folder.join("1.ome.tif");
    let mut bytes = std::fs::read(&path).unwrap();
    // An ROI takes the place of the last tile's annotation.
    let at = bytes.windows(14).position(|word| word == b"<AnnotationRef").unwrap();
    bytes[at..at + 14].copy_from_slice(b"<ROIRef       ");
    std::fs::write(path, bytes).unwrap();
    let scan = Scan::open(&Layout::read(folder.path()).unwrap()).unwrap();
    for name in ["m.ome.tif", "m.ome.zarr"] {
        let warnings = mosaic(&scan).check_output(folder.join(name), WriteOptions::new()).unwrap();
        assert_says(
            warnings.concat(),
            &["ROIs or overlays are not", "not for the mosaic: exposure times, info text;"],
        );
    }
}
