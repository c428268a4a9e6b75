//! Tiles whose channels, slices or time points are images of their own.

use std::fs;

use imagekit::stitch::{Blend, FuseOptions, Grid, Layout, Mosaic, Placement, PositionsFormat, Scan};
use imagekit::{Result, Source, Xy};
use test_support::tiff_builder::{Page, save, stack};

use crate::{Folder, assert_says, assert_tiles};

/// For each plane of the mosaic, the value of each tile in its top row. Tiles are 3 pixels wide, and touch.
pub fn values(scan: &Scan<'_>) -> Vec<Vec<u8>> {
    let options = FuseOptions::new().blend(Blend::Average);
    let mosaic = Mosaic::new(scan, Placement::of_layout(scan).positions(), options).unwrap();
    let shape = mosaic.shape();
    let mut all = vec![0; shape.samples()];
    mosaic.read(&shape.whole(), &mut all).unwrap();
    all.chunks(shape.y * shape.x).map(|plane| plane[..shape.x].iter().copied().step_by(3).collect()).collect()
}

#[track_caller]
fn assert_reads_back(folder: &Folder, scan: &Scan<'_>) {
    for format in [PositionsFormat::Fiji, PositionsFormat::Csv] {
        let text = format.text(scan, &Placement::of_layout(scan), folder.path()).unwrap();
        let again = folder.scan(&text).unwrap();
        assert_eq!((values(&again), again.metadata()), (values(scan), scan.metadata()), "{text}");
    }
}

/// An image of 3 × 2 pixels of 1 µm, on its own page.
pub fn image(page: usize, [x, y, z]: [f64; 3], channel: &str, time: Option<f64>) -> String {
    let time = time.map(|time| format!(r#"DeltaT="{time}""#)).unwrap_or_default();
    format!(
        r#"<Image ID="Image:{page}"><Pixels SizeX="3" SizeY="2" SizeZ="1" SizeC="1" SizeT="1" PhysicalSizeX="1">
        <Channel Name="{channel}"/><TiffData IFD="{page}"/><Plane TheZ="0" TheC="0" TheT="0" {time}
        PositionX="{x}" PositionXUnit="µm" PositionY="{y}" PositionYUnit="µm" PositionZ="{z}"/></Pixels></Image>"#
    )
}

/// One file with an image for each x, z, channel and time, which is filled with its number.
fn staged(folder: &Folder, images: &[(f64, f64, &str, Option<f64>)]) -> Result<Scan<'static>> {
    let xml =
        images.iter().enumerate().map(|(n, &(x, z, channel, time))| image(n, [x, 0.0, z], channel, time));
    let pages = stack(&format!("<OME>{}</OME>", xml.collect::<String>()), 0..images.len() as u8);
    Scan::open(&Layout::read(save(folder.path(), "s.ome.tif", &pages))?)
}

#[test]
fn a_pattern_joins_channels_slices_and_time_points() {
    let folder = Folder::empty();
    for n in 0..16 {
        let (t, z, channel, column) = (n / 8, n / 4 % 2, ["=GFP", "DAPI"][n / 2 % 2], n % 2);
        save(
            folder.path(),
            &format!("x{column}_{channel}_z{z}_t{t}_{}.tif", 97 * n % 16),
            &[Page::filled(n as u8)],
        );
    }
    let open = |pattern| Scan::open(&Layout::from_grid(folder.path(), &Grid::new(pattern, Xy::all(0.0)))?);
    let scan = open("x{c}_{ch}_z{z}_t{t}_*.tif").unwrap();
    assert_eq!(values(&scan), Vec::from_iter((0..8).map(|plane| [2 * plane, 2 * plane + 1])));
    assert!(scan.metadata().channel_names == ["=GFP", "DAPI"] && scan.warnings().is_empty());
    assert_reads_back(&folder, &scan);
    let text = |format: PositionsFormat| format.text(&scan, &Placement::of_layout(&scan), folder.path());
    assert!(!text(PositionsFormat::Csv).unwrap().contains(",="));
    assert_eq!(text(PositionsFormat::Fiji).unwrap().lines().filter(|line| !line.starts_with('#')).count(), 3);
    assert_says(text(PositionsFormat::Mist).unwrap_err(), &["one file for each tile"]);

    assert_eq!(values(&open("x{c}_DAPI_z1_t{t}_*.tif").unwrap()), [[6, 7], [14, 15]]);
    assert_says(open("x{c}_*_z0_t0_*.tif").unwrap_err(), &["x0_=GFP_z0_t0_0.tif and x0_DAPI_z0_t0_2.tif"]);
    fs::remove_file(folder.join("x1_DAPI_z0_t0_3.tif")).unwrap();
    assert_says(open("x{c}_{ch}_z0_t0_*.tif").unwrap_err(), &["no file is channel DAPI, to go with x1_=GFP"]);
}

#[test]
fn a_table_joins_the_rows_of_one_field() {
    let folder = Folder::empty();
    for (n, name) in ["a.tif", "b.tif", "c.tif", "d.tif", "e.tif", "f.tif"].into_iter().enumerate() {
        save(folder.path(), name, &[Page::filled(n as u8)]);
    }
    let table = |heading: &str, [a, b, c, d]: [&str; 4]| {
        folder
            .scan(format!("file,x,y,{heading}\nb.tif,0.1,0,{b}\na.tif,0,0,{a}\nc.tif,3,0,{c}\nd.tif,3,0,{d}"))
    };
    for (heading, shape) in [("Channel", [1, 1, 2]), ("slice", [1, 2, 1]), ("time", [2, 1, 1])] {
        let scan = table(heading, ["9", "10", "09", "10.0"]).unwrap();
        assert_eq!(
            (values(&scan), &scan.metadata().shape.to_array()[..3]),
            (vec![vec![0, 2], vec![1, 3]], &shape[..])
        );
        assert_reads_back(&folder, &scan);
    }
    let stamped = table("channel,time", ["0,10:01", "1,10:02", "0,10:03", "1,10:04"]).unwrap();
    assert_eq!(values(&stamped), [[0, 2], [1, 3]]);
    assert_says(
        table("channel", ["0", "1", "1", "1"]).unwrap_err(),
        &["line 4: c.tif and d.tif are both channel 1"],
    );
    assert_says(table("channel", ["0", "1", "0", ""]).unwrap_err(), &["d.tif has no channel"]);
    assert_says(
        folder.scan("file,x,y,channel\na.tif,0,0,0\nb.tif,3,0,1").unwrap_err(),
        &["no file is channel 1"],
    );

    let unnamed = folder.scan("a.tif,0,0\nb.tif,0,0\nc.tif,3,0\nd.tif,3,0");
    assert_says(unnamed.unwrap_err(), &["be blended: b.tif with a.tif, d.tif with c.tif;"]);
    let slices =
        folder.scan("a.tif,0,0,4\nb.tif,0,0,2\nc.tif,0,0,0\nd.tif,3,0,0\ne.tif,3,0,2\nf.tif,3,0,4").unwrap();
    assert_eq!(values(&slices), [[2, 3], [1, 4], [0, 5]]);

    // These columns tell no two files of a field apart.
    let noted = folder.scan("file,x,y,time,slice,channel\na.tif,0,0,5,s1,GFP\nb.tif,3,0,7,s2,GFP").unwrap();
    assert_eq!(values(&noted), [[0, 1]]);
}

#[test]
fn images_at_one_stage_position_are_what_their_headers_say() {
    let folder = Folder::empty();
    let channels = [
        (0.0, 0.0, "GFP", None),
        (0.1, 2.0, "DAPI", None),
        (3.0, 0.0, "DAPI", None),
        (3.0, 0.0, "GFP", None),
    ];
    let scan = staged(&folder, &channels).unwrap();
    assert_tiles(&scan, &[("s.ome.tif series 0", [0.0; 3]), ("s.ome.tif series 3", [3.0, 0.0, 0.0])]);
    assert!(values(&scan) == [[0, 3], [1, 2]] && scan.metadata().channel_names == ["GFP", "DAPI"]);
    assert_reads_back(&folder, &scan);
    assert_says(staged(&folder, &channels[..3]).unwrap_err(), &["no file is channel", "s.ome.tif series 2"]);

    let times =
        [(0.0, 60.0), (0.0, 0.0), (3.0, 1.0), (3.0, 61.0)].map(|(x, time)| (x, 0.0, "GFP", Some(time)));
    let scan = staged(&folder, &times).unwrap();
    assert_eq!((values(&scan), scan.time_point_count()), (vec![vec![1, 2], vec![0, 3]], 2));

    let scan = staged(&folder, &[4.0, 0.0, 2.0].map(|z| (0.0, z, "GFP", None))).unwrap();
    assert_eq!((values(&scan), scan.metadata().calibration.z), (vec![vec![1], vec![2], vec![0]], Some(2.0)));
    assert_reads_back(&folder, &scan);
}

#[test]
fn images_at_one_stage_position_are_never_blended() {
    let folder = Folder::empty();
    for images in [
        [(0.0, 0.0, "GFP", None), (0.0, 0.0, "GFP", None)],
        [(0.0, 0.0, "GFP", None), (0.0, 0.0, "", None)],
        [(0.0, 0.0, "GFP", Some(0.0)), (0.0, 0.0, "GFP", Some(1.0))],
    ] {
        let words = ["be blended: s.ome.tif series 1 with s.ome.tif series 0;", "the columns channel"];
        assert_says(staged(&folder, &images).unwrap_err(), &words);
    }
    for (channel, focus) in [("", 0.0), ("GFP", 1.0)] {
        let field = |x| [(x, 0.0, channel, Some(0.0)), (x, focus, channel, Some(1.0))];
        assert_says(staged(&folder, &[field(0.0), field(3.0)].concat()).unwrap_err(), &["be blended"]);
    }
}

#[test]
fn a_pattern_tells_apart_what_the_stage_cannot() {
    let folder = Folder::empty();
    for n in 0..4 {
        let xml = format!("<OME>{}</OME>", image(0, [3.0 * f64::from(n % 2), 0.0, 0.0], "", None));
        save(folder.path(), &format!("s{}_w{}.tif", n % 2, n / 2), &stack(&xml, [n]));
    }
    assert_says(
        Scan::open(&Layout::read(folder.path()).unwrap()).unwrap_err(),
        &["s0_w1.tif with s0_w0.tif"],
    );
    let scan = Scan::open(&Layout::read(folder.join("*_w{ch}.tif")).unwrap()).unwrap();
    assert_eq!(values(&scan), [[0, 1], [2, 3]]);
}

#[test]
fn planes_above_each_other_in_a_text_layout_are_slices_or_refused() {
    let folder = Folder::empty();
    for (n, name) in ["a.tif", "b.tif", "c.tif", "d.tif"].into_iter().enumerate() {
        save(folder.path(), name, &[Page::filled(n as u8)]);
    }
    // The stage's readings may jitter.
    for x in [0.0, 0.1] {
        let table = format!("file,x (µm),y (µm),z (µm)\na.tif,0,0,3\nb.tif,{x},0,0\nc.tif,{},0,1.5", x / 2.0);
        let scan = Scan::open(&folder.layout(table).unwrap().pixel_size(1.0)).unwrap();
        assert_eq!(
            (values(&scan), scan.metadata().calibration.z),
            (vec![vec![1], vec![2], vec![0]], Some(1.5))
        );
        assert_eq!(scan.warnings(), &[""; 0]);
    }
    let fiji = folder.scan("dim = 3\na.tif; ; (5, 5, 0)\nb.tif; ; (5, 5, 1)\nc.tif; ; (5, 5, 2)").unwrap();
    assert_eq!(values(&fiji), [[0], [1], [2]]);
    for unclear in ["a.tif,0,0,1\nb.tif,0,0,2", "a.tif,0,0,0\nb.tif,0.1,0,2\nc.tif,3,0,0\nd.tif,6,0,0"] {
        assert_says(
            folder.scan(unclear).unwrap_err(),
            &["be blended: b.tif with a.tif;", "leave z out", "slice or time"],
        );
    }
}

#[test]
fn a_table_arranges_the_files_of_a_set() {
    let folder = Folder::empty();
    for (set, first) in [("a", 0), ("b", 2)] {
        let data = |c| format!(r#"<TiffData FirstC="{c}"><UUID FileName="{set}{c}.tif"/></TiffData>"#);
        let sizes = r#"SizeX="3" SizeY="2" SizeZ="1" SizeC="2" SizeT="1""#;
        let xml = format!("<OME><Image><Pixels {sizes}>{}{}</Pixels></Image></OME>", data(0), data(1));
        (0..2).for_each(|c| drop(save(folder.path(), &format!("{set}{c}.tif"), &stack(&xml, [first + c]))));
    }
    let scan = folder.scan("file,x,y,time\na0.tif,0,0,1\na1.tif,0,0,0\nb0.tif,3,0,0\nb1.tif,3,0,1").unwrap();
    assert_eq!((values(&scan), scan.time_point_count()), (vec![vec![1, 2], vec![0, 3]], 2));
    assert_reads_back(&folder, &scan);
    let crossed = folder.scan("file,x,y,time\na0.tif,0,0,0\nb0.tif,0,0,1\na1.tif,3,0,0\nb1.tif,3,0,1");
    assert_says(crossed.unwrap_err(), &["line 2: a0.tif: it belongs to a set"]);
}

#[test]
fn each_channel_of_ndtiff_is_fused_from_the_tiles_that_have_it() {
    let longs = |numbers: &[usize]| Vec::from_iter(numbers.iter().flat_map(|&n| (n as u32).to_le_bytes()));
    let counted = |text: &str| [longs(&[text.len()]), text.into()].concat();
    // The tiles share their middle row.
    let summary = r#"{"GridPixelOverlapX": 0, "GridPixelOverlapY": 1}"#;
    let (mut start, mut pages, mut index) =
        ([longs(&[483_729, 3, 0, 2_355_492]), counted(summary)].concat(), Vec::new(), Vec::new());
    for (row, channel, value) in [(0, "GFP", 10), (0, "DAPI", 20), (1, "DAPI", 40), (1, "RFP", 60)] {
        let axes = format!(r#"{{"row": {row}, "column": 0, "channel": "{channel}"}}"#);
        index.extend(
            [counted(&axes), counted("a.tif"), longs(&[8 + start.len(), 3, 2, 0, 0, 0, 0, 0])].concat(),
        );
        pages.push(Page::filled(0).pixels(Vec::new()).long(273, 8 + start.len() as u32));
        start.extend([value; 6]);
    }
    pages[0] = pages[0].clone().pixels(start);
    let folder = Folder::empty();
    fs::write(folder.join("NDTiff.index"), index).unwrap();
    let scan = Scan::open(&Layout::read(save(folder.path(), "a.tif", &pages)).unwrap()).unwrap();
    assert_eq!(scan.metadata().channel_names, ["DAPI", "GFP", "RFP"]);
    assert_says(scan.warnings().concat(), &["only 1 of the 2 tiles have the channel RFP"]);
    let options = FuseOptions::new().blend(Blend::Average).fill(7.0);
    let mosaic = Mosaic::new(&scan, Placement::of_layout(&scan).positions(), options).unwrap();
    let mut all = [0; 27];
    mosaic.read(&mosaic.shape().whole(), &mut all).unwrap();
    assert_eq!(Vec::from_iter(all.into_iter().step_by(3)), [20, 30, 40, 10, 10, 7, 7, 60, 60]);
    assert_reads_back(&folder, &scan);
}
