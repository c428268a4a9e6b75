//! Scenes, wells and far-apart groups, and images that are no tiles.

use std::fs;

use imagekit::stitch::{Layout, Scan};
use test_support::tiff_builder::{Page, save, stack};

use crate::parts::{image, values};
use crate::{Folder, assert_says};

/// One file with an image at each x and y, which is filled with its number.
fn plate(folder: &Folder, positions: &[[f64; 2]], more: &str) -> Layout {
    let images: String =
        positions.iter().enumerate().map(|(n, &[x, y])| image(n, [x, y, 0.0], "", None)).collect();
    let pages = stack(&format!("<OME>{more}{images}</OME>"), 0..positions.len() as u8);
    Layout::read(save(folder.path(), "s.ome.tif", &pages)).unwrap()
}

const WELLS: [[f64; 2]; 4] = [[0.0, 0.0], [90.0, 0.0], [3.0, 0.0], [93.0, 0.0]];

#[test]
fn groups_that_lie_far_apart_are_scenes() {
    let folder = Folder::empty();
    let layout = plate(&folder, &WELLS, "");
    assert_eq!(layout.scenes(), ["group1", "group2"]);
    let scans = Scan::open_scenes(&layout).unwrap();
    let found: Vec<_> = scans.iter().map(|scan| (scan.scene().unwrap(), values(scan))).collect();
    assert_eq!(found, [("group1", vec![vec![0, 2]]), ("group2", vec![vec![1, 3]])]);
    assert_eq!(values(&Scan::open(&layout.clone().scene("group2").unwrap()).unwrap()), [[1, 3]]);
    assert_eq!(Scan::open(&layout.clone().one_mosaic()).unwrap().tiles().len(), 4);
    assert!(layout.pixel_size(30.0).scenes().is_empty());

    // A scan with a gap, and wells whose fields do not touch.
    assert!(plate(&folder, &[0.0, 3.0, 12.0, 15.0].map(|x| [x, 0.0]), "").scenes().is_empty());
    assert_eq!(plate(&folder, &[0.0, 8.0, 200.0, 208.0].map(|y| [0.0, y]), "").scenes().len(), 2);
    let fields = plate(&folder, &[0.0, 100.0, 200.0].map(|x| [x, x]), "");
    assert_says(Scan::open_scenes(&fields).unwrap_err(), &["3 images all lie far apart"]);
}

#[test]
fn the_wells_of_an_ome_plate_are_scenes_however_near() {
    let well = |row, column, images: [usize; 2]| {
        let samples =
            images.map(|n| format!(r#"<WellSample><ImageRef ID="Image:{n}"/></WellSample>"#)).concat();
        format!(r#"<Well Row="{row}" Column="{column}">{samples}</Well>"#)
    };
    let wells = format!("<Plate>{}{}</Plate>", well(1, 1, [0, 2]), well(26, 11, [1, 3]));
    let folder = Folder::empty();
    let layout = plate(&folder, &[0.0, 0.0, 3.0, 3.0].map(|x| [x, 0.0]), &wells);
    assert_eq!(layout.scenes(), ["B2", "AA12"]);
    assert_eq!(values(&Scan::open(&layout.scene("AA12").unwrap()).unwrap()), [[1, 3]]);
}

#[test]
fn overviews_are_no_tiles() {
    let add = |folder: &Folder, name: &str, x: f64, [width, height]: [u32; 2], pixel: &str| {
        let xml = image(0, [x, 0.0, 0.0], "", None)
            .replace(r#"SizeX="3" SizeY="2""#, &format!(r#"SizeX="{width}" SizeY="{height}""#))
            .replace(r#"PhysicalSizeX="1""#, &format!(r#"PhysicalSizeX="{pixel}""#));
        let page =
            Page::filled(0).pixels(vec![0; (width * height) as usize]).long(256, width).long(257, height);
        save(folder.path(), name, &[page.long(279, width * height).described(&format!("<OME>{xml}</OME>"))]);
    };
    for (x, size, pixel, reason) in [
        (0.0, [30, 20], "4", Some("its pixels are 4 µm, not 1 µm")),
        (0.0, [57, 20], "1", Some("it has 57×20 pixels, not 30×20")),
        (500.0, [64, 64], "1", Some("it has 64×64")),
        (10.0, [8, 8], "1", Some("it has 8×8")),
        (54.0, [9, 20], "1", None),
        (54.0, [36, 24], "1.01", None),
    ] {
        let folder = Folder::empty();
        add(&folder, "a.tif", x, size, pixel);
        add(&folder, "t0.tif", 0.0, [30, 20], "1");
        add(&folder, "t1.tif", 27.0, [30, 20], "1");
        let scan = Scan::open(&Layout::read(folder.path()).unwrap()).unwrap();
        assert_eq!(scan.tiles().len(), if reason.is_some() { 2 } else { 3 }, "{size:?}");
        reason.inspect(|reason| assert_says(scan.warnings().concat(), &["left out: a.tif (no tile", reason]));
    }
}

#[test]
fn a_folder_of_a_vendors_files_has_their_tiles() {
    let folder = Folder::with_tiles(["mosaic.tif"]);
    fs::write(folder.join("scenes.czi"), include_bytes!("../files/fixtures/czi/scenes.czi")).unwrap();
    assert_eq!(Layout::read(folder.path()).unwrap().scenes(), ["0", "1"]);
}

/// Saves a DeltaVision file of one wavelength, with a panel of 3 × 2 bytes of 1 µm at each x.
fn deltavision(folder: &Folder, name: &str, wavelength: u16, places: &[f32], value: u8) {
    let count = places.len() as u32;
    let mut bytes = vec![0; 1024 + 88 * places.len()];
    let mut put = |at: usize, field: &[u8]| bytes[at..at + field.len()].copy_from_slice(field);
    for (at, words) in [(0, &[3, 2, count][..]), (64, &[1, 2, 3]), (92, &[88 * count]), (880, &[count])] {
        put(at, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
    }
    for (at, shorts) in
        [(96, &[0xc0a0_u16][..]), (128, &[8, 14]), (160, &[100]), (180, &[1, 3]), (196, &[1, wavelength])]
    {
        put(at, &Vec::from_iter(shorts.iter().flat_map(|short| short.to_le_bytes())));
    }
    put(40, &[1_f32.to_le_bytes(); 3].concat());
    places.iter().enumerate().for_each(|(panel, x)| put(1024 + 88 * panel + 40, &x.to_le_bytes()));
    bytes.extend((value..).take(places.len()).flat_map(|value| [value; 6]));
    fs::write(folder.join(name), bytes).unwrap();
}

#[test]
fn a_vendors_files_are_tiles_channels_or_scans() {
    let scans = |folder: &Folder| {
        let scans = Scan::open_scenes(&Layout::read(folder.path()).unwrap()).unwrap();
        Vec::from_iter(scans.iter().map(|scan| (scan.scene().unwrap_or_default().to_owned(), values(scan))))
    };
    let folder = Folder::empty();
    deltavision(&folder, "a.dv", 525, &[10.0], 1);
    deltavision(&folder, "b.dv", 525, &[13.0], 2);
    assert_eq!(scans(&folder), [(String::new(), vec![vec![1, 2]])]);

    deltavision(&folder, "a.dv", 525, &[10.0, 13.0], 1);
    deltavision(&folder, "b.dv", 632, &[10.0, 13.0], 3);
    assert_eq!(scans(&folder), [(String::new(), vec![vec![1, 2], vec![3, 4]])]);

    deltavision(&folder, "b.dv", 525, &[11.0, 14.0, 211.0, 214.0], 3);
    let expected = [("a", [1, 2]), ("b/group1", [3, 4]), ("b/group2", [5, 6])];
    assert_eq!(scans(&folder), expected.map(|(name, row)| (name.to_owned(), vec![row.to_vec()])));
}

#[test]
#[cfg(feature = "cli")]
fn each_scene_gets_its_own_outputs_and_all_are_checked_first() {
    let folder = Folder::empty();
    _ = plate(&folder, &WELLS, "");
    let line = "stitch s.ome.tif --no-register -o m.ome.tif --positions p.csv --report r.html";
    fs::write(folder.join("r_group2.html"), "old").unwrap();
    assert_says(&folder.run(line, 1)[1], &["r_group2.html: the file exists"]);
    fs::hard_link(folder.join("s.ome.tif"), folder.join("m_group2.ome.tif")).unwrap();
    assert_says(
        &folder.run(&format!("{line} --overwrite"), 1)[1],
        &["m_group2.ome.tif: this is part of the input"],
    );
    fs::remove_file(folder.join("m_group2.ome.tif")).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

    let [told, _] = folder.run(&format!("{line} --overwrite"), 0);
    for (group, expected) in [("group1", [[0, 2]]), ("group2", [[1, 3]])] {
        assert_says(&told, &[&format!("m_{group}.ome.tif: 6×2 pixels"), &format!("r_{group}.html")]);
        let positions = Layout::read(folder.join(format!("p_{group}.csv"))).unwrap();
        assert_eq!(values(&Scan::open(&positions).unwrap()), expected);
    }
    assert_says(&folder.run(&format!("{line} --scene group2"), 0)[0], &["m.ome.tif: 6×2"]);
    assert_says(
        &folder.run("stitch s.ome.tif --no-register --one-mosaic -o all.tif", 0)[0],
        &["all.tif: 96×2"],
    );
    let [printed, _] = folder.run("stitch s.ome.tif --no-register --json --positions q.txt", 0);
    let scenes: serde_json::Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((&scenes[1]["scene"], &scenes[1]["outputs"][0]), (&"group2".into(), &"q_group2.txt".into()));
}
