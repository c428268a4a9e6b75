use imagekit_io::{ColorModel, ErrorKind};

use crate::built::{
    Built, assert_real, assert_samples, assert_survives_damage, date, indices, sample, times,
};

struct Image {
    xml: String,
    pixels: Vec<u8>,
}

/// An image of 16-bit [`sample`]s with these numbers of tiles, time points, slices, channels, rows and columns.
/// `order` names them as stored, slowest first, by M, T, Z, C, Y and X. L is the channels as a spectrum, and
/// S as a camera's blue, green and red. Neighbours are 2 µm, 2 s or 10 nm apart.
fn image(order: &str, lengths: [usize; 6], row_padding: usize) -> Image {
    let (mut steps, mut step, mut dimensions) = ([0; 6], 2, String::new());
    let channel = |tag, offset, name: &str| {
        format!(
            r#"<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="16" NameOfMeasuredQuantity="" Min="0" Max="65535" Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="{offset}" BitInc="0"><ChannelProperty><Key>DyeName</Key><Value>{name}</Value></ChannelProperty></ChannelDescription>"#
        )
    };
    let mut channels = channel(0, 0, "");
    for letter in order.chars().rev() {
        let axis = "MTZCYX".find(letter).unwrap_or(3);
        let count = lengths[axis];
        steps[axis] = step;
        let mut dimension = |id, origin, spacing: f64, unit| {
            let length = spacing * (count - 1) as f64;
            dimensions += &format!(
                r#"<DimensionDescription DimID="{id}" NumberOfElements="{count}" Origin="{origin}" Length="{length}" Unit="{unit}" BitInc="0" BytesInc="{step}"/>"#
            );
        };
        match letter {
            'C' => channels = (0..count).map(|c| channel(0, c * step, &format!("Leica/dye {c}"))).collect(),
            'S' => channels = (0..3).map(|c| channel(3 - c, c * step, "")).collect(),
            'L' => dimension(5, 5e-7, 1e-8, "m"),
            'M' => dimension(10, 0.0, 0.0, ""),
            'T' => dimension(4, 0.0, 2.0, "s"),
            _ => dimension("XYZ".find(letter).unwrap() + 1, 0.0, 2e-6, "m"),
        }
        step = step * count + if letter == 'X' { row_padding } else { 0 };
    }
    let mut pixels = vec![0; step];
    for mut at in indices(lengths) {
        let value = sample(at);
        if order.contains('S') {
            at[3] = 2 - at[3];
        }
        let offset: usize = at.iter().zip(steps).map(|(index, step)| index * step).sum();
        pixels[offset..offset + 2].copy_from_slice(&value.to_le_bytes());
    }
    let tiles: String = (0..lengths[0])
        .map(|m| format!(r#"<Tile FieldX="{m}" FieldY="0" PosX="0.00{m}" PosY="0.005"/>"#))
        .collect();
    let xml = format!(
        r#"<Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}</Dimensions></ImageDescription><Attachment Name="TileScanInfo" FlipX="0" FlipY="0" SwapXY="0">{tiles}</Attachment></Image>"#
    );
    Image { xml, pixels }
}

impl Image {
    fn replacing(self, from: &str, to: &str) -> Self {
        Self { xml: self.xml.replacen(from, to, 1), ..self }
    }
}

/// A project whose images lie in one folder.
fn project(version: u32, images: &[Image]) -> Vec<u8> {
    let text = |text: &str| -> Vec<u8> {
        let units = text.encode_utf16().flat_map(u16::to_le_bytes);
        [0x2a].into_iter().chain((text.len() as u32).to_le_bytes()).chain(units).collect()
    };
    let block =
        |header: Vec<u8>| [&[0x70, 0, 0, 0], &(header.len() as u32).to_le_bytes(), &header[..]].concat();
    let (mut elements, mut blocks) = (String::new(), Vec::new());
    for (n, Image { xml, pixels }) in images.iter().enumerate() {
        let size = pixels.len() as u64;
        elements += &format!(
            r#"<Element Name="R{n}"><Data>{xml}</Data><Memory Size="{size}" MemoryBlockID="MemBlock_{n}"/><Children/></Element>"#
        );
        blocks.extend(block(
            [&[0x2a], &size.to_le_bytes()[..4 * version as usize], &text(&format!("MemBlock_{n}"))].concat(),
        ));
        blocks.extend(pixels);
    }
    let xml = format!(
        r#"<LMSDataContainerHeader Version="{version}"><Element Name="project"><Data/><Children><Element Name="slide"><Data/><Children>{elements}</Children></Element></Children></Element></LMSDataContainerHeader>"#
    );
    [block(text(&xml)), blocks].concat()
}

#[test]
fn time_stamps_follow_the_stored_order_of_the_frames() {
    // A second apart, from the start of 2021.
    let stamps: String =
        (0..8_u64).map(|n| format!("{:x} ", 132_539_328_000_000_000 + n * 10_000_000)).collect();
    let more = format!(
        r#"<TimeStampList>{stamps}</TimeStampList><Attachment><ChannelScalingInfo BlackValue="0" WhiteValue="0.2"/></Attachment></Image>"#
    );
    let scan =
        image("CTMYX", [2, 2, 1, 2, 4, 5], 0).replacing("</Image>", &more).replacing("Gray", "Magenta");
    let built = Built::named("stamps.lif", &project(2, &[scan]));
    let tile = built.open(1).unwrap();
    assert_eq!((date(&tile), times(&tile)), ("2021-01-01T00:00:00Z".into(), vec![1.0, 5.0, 3.0, 7.0]));
    let channel = tile.metadata().channel(0);
    assert_eq!((channel.color(), channel.range), (Some([255, 0, 255]), Some([0.0, 13107.0])));
}

#[test]
fn comments_are_read_and_rois_noticed_in_their_own_image() {
    let images = [
        "<Attachment><Annotation type=\"2\"/></Attachment>",
        "<Attachment><User-Comment>GFP &amp; RFP</User-Comment></Attachment>",
        "<Attachment><ROI><Children><Element><Data><ROISingle/></Data></Element></Children></ROI></Attachment>",
    ];
    let images = images
        .map(|more| image("YX", [1, 1, 1, 1, 4, 5], 0).replacing("</Image>", &format!("{more}</Image>")));
    let built = Built::new(&project(2, &images));
    let found = [0, 1, 2].map(|series| built.open(series).unwrap().metadata().clone());
    let found = found.each_ref().map(|image| (image.has_rois, image.info.as_deref()));
    assert_eq!(found, [(true, None), (false, Some("GFP & RFP")), (true, None)]);
}

#[test]
fn axes_are_read_in_any_order() {
    let orders = ["TZCYX", "CTZYX", "TCZYX", "TYCZX", "ZTYCX"];
    for version in [1, 2] {
        let images = orders.map(|order| image(order, [1, 2, 3, 2, 4, 5], 0));
        let built = Built::named(&format!("orders-{version}.lif"), &project(version, &images));
        for series in 0..orders.len() {
            let image = built.open(series).unwrap();
            assert_samples(&image, 0, [2, 3, 2, 4, 5]);
            let size = image.calibration();
            assert!([size.x, size.y, size.z, size.t].iter().all(|step| (step.unwrap() - 2.0).abs() < 1e-9));
            assert_eq!(image.metadata().channel_names, ["dye 0", "dye 1"]);
        }
    }
}

#[test]
fn xz_scans_spectra_and_colours_have_their_true_axes() {
    let images = [
        image("CZX", [1, 1, 3, 2, 1, 5], 0),
        image("LZYX", [1, 1, 2, 3, 4, 5], 0),
        image("TYXS", [1, 2, 1, 3, 4, 5], 6),
    ];
    let built = Built::named("kinds.lif", &project(2, &images));
    let [xz, spectrum, colour] = [0, 1, 2].map(|series| built.open(series).unwrap());
    assert_samples(&xz, 0, [1, 3, 2, 1, 5]);
    assert_samples(&spectrum, 0, [1, 2, 3, 4, 5]);
    assert_eq!(spectrum.metadata().channel_names, ["500 nm", "510 nm", "520 nm"]);
    assert_samples(&colour, 0, [2, 1, 3, 4, 5]);
    assert_eq!(colour.metadata().color, ColorModel::Rgb);
}

#[test]
fn a_coordinate_that_is_not_finite_is_no_position() {
    let scan = image("MYX", [3, 1, 1, 1, 4, 5], 0)
        .replacing(r#"PosX="0.000""#, r#"PosX="1e308""#)
        .replacing(r#"PosX="0.001""#, r#"PosX="NaN""#)
        .replacing(r#"PosX="0.002""#, r#"PosX="0.002" PosZ="inf""#);
    let positions = Built::new(&project(2, &[scan])).places().into_iter().map(|place| place.position.ok());
    assert_eq!(Vec::from_iter(positions), [None, None, Some([2000.0, 5000.0, 0.0])]);
}

#[test]
fn each_tile_is_a_series_and_each_scan_a_scene() {
    let turned =
        image("MYX", [2, 1, 1, 1, 4, 5], 0).replacing(r#"FlipY="0" SwapXY="0""#, r#"FlipY="1" SwapXY="1""#);
    let images = [image("TMCYX", [3, 2, 1, 2, 4, 5], 0), turned, image("YX", [1, 1, 1, 1, 4, 5], 0)];
    let built = Built::named("tiles.lif", &project(2, &images));
    (0..3).for_each(|tile| assert_samples(&built.open(tile).unwrap(), tile, [2, 1, 2, 4, 5]));
    assert_samples(&built.open(4).unwrap(), 1, [1, 1, 1, 4, 5]);

    let places = built.places();
    let scenes: Vec<_> = places.iter().map(|place| place.scene.as_deref().unwrap_or("")).collect();
    assert_eq!(scenes, ["slide/R0", "slide/R0", "slide/R0", "slide/R1", "slide/R1", ""]);
    assert_eq!(places[2].position, Ok([2000.0, 5000.0, 0.0]));
    assert_eq!(places[4].position, Ok([5000.0, -1000.0, 0.0]));
    assert!(places[5].position.is_err());
}

#[test]
fn a_stopped_acquisition_gives_its_complete_time_points() {
    let mut stopped = image("TZYX", [1, 5, 3, 1, 4, 5], 0);
    stopped.pixels.truncate(7 * 40);
    let image = Built::new(&project(2, &[stopped])).open(0).unwrap();
    assert_samples(&image, 0, [2, 3, 1, 4, 5]);
    assert!(image.warnings()[0].contains("2 of 5 time points"));
}

#[test]
fn what_is_not_supported_is_named_and_the_other_images_are_read() {
    let stack = || image("CZYX", [1, 1, 3, 2, 4, 5], 0);
    let images = [
        stack().replacing(r#"DimID="3""#, r#"DimID="6""#),
        stack().replacing(r#"Resolution="16""#, r#"Resolution="8""#),
        Image { xml: r#"<SingleMoleculeDetection IsImage="true"/>"#.into(), pixels: vec![0; 8] },
        stack().replacing(r#"NumberOfElements="3""#, r#"NumberOfElements="300""#),
        stack(),
    ];
    let built = Built::new(&project(2, &images));
    built.assert_refused(0, ErrorKind::Unsupported, "rotation, as in its image 'slide/R0'");
    built.assert_refused(1, ErrorKind::Unsupported, "channels of several types");
    built.assert_refused(2, ErrorKind::Unsupported, "FLIM");
    built.assert_refused(3, ErrorKind::Damaged, "does not fit");
    assert_samples(&built.open(4).unwrap(), 0, [1, 3, 2, 4, 5]);

    let deep = Image { xml: "<a>".repeat(200), pixels: Vec::new() };
    Built::new(&project(2, &[deep])).assert_refused(0, ErrorKind::TooLarge, "100 levels");
}

#[test]
fn damage_is_survived() {
    assert_survives_damage(&project(2, &[image("TMYXS", [2, 2, 1, 3, 4, 5], 2)]));
}

#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn a_real_xzy_scan_is_read() {
    assert_real("lif/xz-example.lif", 1, [1, 128, 2, 23, 128], 0xd97411cd, 0.14028);
}
