use std::io::Write;

use imagekit_io::{ColorModel, ErrorKind};

use crate::built::{Built, assert_real, assert_samples, assert_survives_damage, indices, sample};
use Value::{Count, Flags, Level, Real, Text};

/// A value of the metadata. The items of a list have no names.
#[derive(Clone)]
enum Value {
    Count(usize),
    Real(f64),
    Text(String),
    Flags(Vec<u8>),
    Level(Vec<(&'static str, Value)>),
}

fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Level(items.into_iter().map(|item| ("", item)).collect())
}

impl Value {
    /// As in version 3.
    fn binary(&self, name: &str) -> Vec<u8> {
        let text = |text: &str| text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let (kind, value) = match self {
            Count(count) => (3, (*count as u32).to_le_bytes().into()),
            Real(real) => (6, real.to_le_bytes().into()),
            Text(own) => (8, text(own)),
            Flags(flags) => (9, [&(flags.len() as u64).to_le_bytes(), &flags[..]].concat()),
            Level(items) => {
                let inside: Vec<_> = items.iter().flat_map(|(name, item)| item.binary(name)).collect();
                let length = (2 * name.len() + 16 + inside.len()) as u64;
                let count = (items.len() as u32).to_le_bytes();
                (11, [&count[..], &length.to_le_bytes(), &inside, &vec![0; 8 * items.len()]].concat())
            }
        };
        [vec![kind, name.len() as u8 + 1], text(name), value].concat()
    }

    /// As in version 2.
    fn xml(&self, name: &str) -> String {
        let name = if name.is_empty() { "no_name" } else { name };
        let scalar =
            |kind, value: &dyn std::fmt::Display| format!(r#"<{name} runtype="{kind}" value="{value}"/>"#);
        let inside: String = match self {
            Count(count) => return scalar("lx_uint32", count),
            Real(real) => return scalar("double", real),
            Text(text) => return scalar("CLxStringW", text),
            Flags(flags) => (0..)
                .zip(flags)
                .map(|(n, &flag)| format!(r#"<_{n:02} runtype="bool" value="{}"/>"#, flag == 1))
                .collect(),
            Level(items) => items.iter().map(|(name, item)| item.xml(name)).collect(),
        };
        format!(r#"<{name} runtype="CLxListVariant">{inside}</{name}>"#)
    }
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// An acquisition of 16-bit [`sample`]s, in frames of 4 rows and 5 columns. It has 3 positions, 2 time points
/// and 4 slices, if it has those loops.
#[derive(Clone, Copy)]
struct Draft {
    /// The loops, outermost first: P, Z, T, N for time in phases, L for a spectrum, and C for a custom loop.
    loops: &'static str,
    /// The samples of each channel.
    planes: &'static [usize],
    version: u8,
    compression: usize,
    row_padding: usize,
    is_written: fn(usize) -> bool,
    /// Whether frames begin on pages, as Nikon writes them and some readers assume.
    is_aligned: bool,
}

const DRAFT: Draft = Draft {
    loops: "TPZ",
    planes: &[1, 1],
    version: 3,
    compression: 2,
    row_padding: 0,
    is_written: |_| true,
    is_aligned: true,
};

fn experiment(loops: &str) -> Value {
    let phase = |count| {
        Level(vec![
            ("uiCount", Count(count)),
            ("dStart", Real(0.0)),
            ("dPeriod", Real(250.0)),
            ("dDuration", Real(0.0)),
        ])
    };
    let point = |(x, name): (f64, &str)| {
        Level(vec![
            ("dPosX", Real(x)),
            ("dPosY", Real(7.0)),
            ("dPosZ", Real(9.0)),
            ("dPosName", Text(name.into())),
        ])
    };
    let points = [(10.0, "B2_0"), (-1.0, "unused"), (20.0, "B2_1"), (30.0, "C11_0")].map(point);
    let (kind, parameters) = match &loops[..1] {
        "T" => (1, phase(2)),
        "N" => (
            8,
            Level(vec![
                ("uiCount", Count(7)),
                ("pPeriod", list([2, 5].map(phase))),
                ("pPeriodValid", Flags(vec![1, 0])),
            ]),
        ),
        "P" => (2, Level(vec![("uiCount", Count(4)), ("bUseZ", Count(1)), ("Points", list(points))])),
        "Z" => (4, Level(vec![("uiCount", Count(4)), ("dZStep", Real(1.5))])),
        "L" => (6, Level(vec![("uiCount", Count(2))])),
        _ => (7, Level(vec![("uiCount", Count(2))])),
    };
    let mut items = vec![("eType", Count(kind)), ("uLoopPars", parameters)];
    items.extend((kind == 2).then(|| ("pItemValid", Flags(vec![1, 0, 1, 1]))));
    items.extend((loops.len() > 1).then(|| ("ppNextLevelEx", list([experiment(&loops[1..])]))));
    Level(items)
}

impl Draft {
    /// The camera is turned by a quarter, and the stage counts y upward.
    fn picture(self) -> Value {
        let plane = |(name, &count): (&'static str, _)| {
            (
                name,
                Level(vec![
                    ("uiCompCount", Count(count)),
                    ("sDescription", Text(name.into())),
                    ("uiColor", Count(0x00_ff07)),
                ]),
            )
        };
        let device = Level(vec![
            ("m_iXYUse0", Count(1)),
            ("m_iXOrientation0", Real(1.0)),
            ("m_iYOrientation0", Real(-1.0)),
        ]);
        let planes = vec![
            ("uiCount", Count(self.planes.len())),
            ("sPlaneNew", Level(["a0", "a1"].into_iter().zip(self.planes).map(plane).collect())),
            (
                "sSampleSetting",
                Level(vec![("a0", Level(vec![("pDeviceSetting", device), ("dExposureTime", Real(20.0))]))]),
            ),
        ];
        let mut items = vec![
            ("sPicturePlanes", Level(planes)),
            ("bCalibrated", Count(1)),
            ("dCalibration", Real(0.5)),
            ("dTimeAbsolute", Real(2_451_545.0)),
        ];
        items.extend(
            ["dStgLgCT11", "dStgLgCT12", "dStgLgCT21", "dStgLgCT22"]
                .into_iter()
                .zip([0.0, -1.0, 1.0, 0.0].map(Real)),
        );
        Level(items)
    }

    fn frames(self) -> Vec<Vec<u8>> {
        let letters: Vec<_> =
            self.loops.replace('N', "T").chars().filter(|letter| "PTZ".contains(*letter)).collect();
        let lengths =
            [0, 1, 2].map(|n| letters.get(n).map_or(1, |&letter| [3, 2, 4]["PTZ".find(letter).unwrap()]));
        let mut channels = Vec::new();
        for &count in self.planes {
            channels.extend((channels.len()..channels.len() + count).rev());
        }
        let frame = |index: [usize; 3]| {
            let [p, t, z] = ['P', 'T', 'Z']
                .map(|axis| letters.iter().position(|&own| own == axis).map_or(0, |n| index[n]));
            let mut pixels = Vec::new();
            for y in 0..4 {
                pixels.extend(
                    indices([5, channels.len()])
                        .flat_map(|[x, n]| sample([p, t, z, channels[n], y, x]).to_le_bytes()),
                );
                pixels.extend(vec![0xee; self.row_padding]);
            }
            [vec![0; 8], if self.compression == 0 { zlib(&pixels) } else { pixels }].concat()
        };
        indices(lengths).map(frame).collect()
    }

    fn bytes(self) -> Vec<u8> {
        self.with_chunks(&[])
    }

    fn with_chunks(self, more: &[(&str, Vec<u8>)]) -> Vec<u8> {
        let (mut file, mut map) = (Vec::new(), Vec::new());
        let chunk = |file: &mut Vec<u8>, name: &str, room: usize, data: &[u8]| {
            let offset = (file.len() as u64).to_le_bytes();
            let (mut padded, length) = (name.as_bytes().to_vec(), (data.len() as u64).to_le_bytes());
            padded.resize(room.max(name.len()), 0);
            file.extend(
                [&[0xda, 0xce, 0xbe, 0x0a], &(padded.len() as u32).to_le_bytes(), &length[..], &padded, data]
                    .concat(),
            );
            [name.as_bytes(), &offset, &length].concat()
        };
        chunk(
            &mut file,
            "ND2 FILE SIGNATURE CHUNK NAME01!",
            0,
            format!("{:\0<64}", format!("Ver{}.0", self.version)).as_bytes(),
        );

        let (frames, samples) = (self.frames(), self.planes.iter().sum());
        for (n, frame) in frames.iter().enumerate().filter(|(n, _)| (self.is_written)(*n)) {
            map.extend(chunk(
                &mut file,
                &format!("ImageDataSeq|{n}!"),
                if self.is_aligned { 4072 } else { 0 },
                frame,
            ));
        }
        let attributes = [
            ("uiWidth", 5),
            ("uiWidthBytes", 10 * samples + self.row_padding),
            ("uiHeight", 4),
            ("uiComp", samples),
            ("uiBpcInMemory", 16),
            ("uiBpcSignificant", 16),
            ("uiSequenceCount", frames.len()),
            ("eCompression", self.compression),
            ("ePixelType", 1),
        ];
        let mut metadata = vec![
            (
                "ImageAttributesLV!",
                "SLxImageAttributes",
                Level(attributes.map(|(name, count)| (name, Count(count))).into()),
            ),
            ("ImageMetadataSeqLV|0!", "SLxPictureMetadata", self.picture()),
        ];
        metadata.extend(
            (!self.loops.is_empty()).then(|| ("ImageMetadataLV!", "SLxExperiment", experiment(self.loops))),
        );
        for (name, root, value) in metadata {
            let (name, data) = match (self.version, self.compression) {
                (2, _) => (
                    name.replace("LV", ""),
                    format!(r#"<?xml version="1.0"?><variant version="1.0">{}</variant>"#, value.xml(""))
                        .into(),
                ),
                (_, 0) => {
                    (name.into(), [&b"L\0\0\0\0\0\0\0\0\0\0\0"[..], &zlib(&value.binary(root))].concat())
                }
                _ => (name.into(), value.binary(root)),
            };
            map.extend(chunk(&mut file, &name, 0, &data));
        }
        more.iter().for_each(|(name, data)| map.extend(chunk(&mut file, name, 0, data)));
        map.extend([&b"ND2 CHUNK MAP SIGNATURE 0000001!"[..], &(file.len() as u64).to_le_bytes()].concat());
        chunk(&mut file, "ND2 FILEMAP SIGNATURE NAME 0001!", 0, &map);
        file
    }

    fn built(self) -> Built {
        let Self { loops, planes, version, compression, .. } = self;
        Built::named(
            &format!("{loops}-{}-{version}-{compression}.nd2", planes.iter().sum::<usize>()),
            &self.bytes(),
        )
    }
}

#[test]
fn notes_are_read_and_rois_and_events_noticed() {
    let open =
        |name, data| Built::new(&DRAFT.with_chunks(&[(name, data)])).open(0).unwrap().metadata().clone();
    let level = |items| Level(items).binary("root");
    let page = |drawn: &str| {
        format!("<ReportObjects><Container><PicturePage/>{drawn}</Container></ReportObjects>").into()
    };
    let of_position = |count| {
        level(vec![
            ("m_vect2PerMPoint_Size", Count(1)),
            ("m_vect2PerMPoint_0", Level(vec![("Size", Count(count))])),
        ])
    };
    for (name, data, expected) in [
        ("CustomData|RoiMetadata_v1!", of_position(0), [false, false]),
        ("CustomData|RoiMetadata_v1!", of_position(2), [true, false]),
        ("CustomData|RoiMetadata_v1!", level(vec![("m_vectGlobal_Size", Count(1))]), [true, false]),
        ("CustomData|RoiMetadata_v1!", vec![99], [true, false]),
        ("CustomDataSeq|RleZipBinarySequence_1bd900c|0!", vec![0], [true, false]),
        ("ReportObjects!", page(""), [false, false]),
        ("ReportObjects!", page("<Arrow/>"), [true, false]),
        ("ImageEventsLV!", level(vec![("uiCount", Count(0))]), [false, false]),
        ("CustomData|ExperimentEventsV1_0!", level(vec![("uiCount", Count(3))]), [false, true]),
    ] {
        let found = open(name, data);
        assert_eq!([found.has_rois, found.has_annotations], expected, "{name}");
    }
    let fields = [("TextInfoItem_3", "mouse 7"), ("TextInfoItem_4", ""), ("TextInfoItem_6", "Binning: 2x2")];
    let found = open("ImageTextInfoLV!", level(fields.map(|(name, text)| (name, Text(text.into()))).into()));
    assert_eq!(found.info.as_deref(), Some("Sample ID: mouse 7"));
}

#[test]
fn the_date_colours_and_exposures_are_read() {
    let image = Built::new(&DRAFT.bytes()).open(1).unwrap();
    let (channel, plane) = (image.metadata().channel(1), image.metadata().planes.get(Default::default()));
    assert_eq!(crate::built::date(&image), "2000-01-01T12:00:00Z");
    assert_eq!(
        (channel.color(), plane.exposure, image.metadata().name.as_deref()),
        (Some([7, 255, 0]), Some(0.02), Some("B2_1"))
    );
}

#[test]
fn loops_are_read_in_any_order_and_in_both_versions() {
    for loops in ["TPZ", "TZP", "PTZ", "PZT", "ZTP", "ZPT", "NPLZ"] {
        for version in [2, 3] {
            let built = Draft { loops, version, ..DRAFT }.built();
            (0..3).for_each(|position| {
                assert_samples(&built.open(position).unwrap(), position, [2, 4, 2, 4, 5])
            });
            let image = built.open(0).unwrap();
            let size = image.calibration();
            assert_eq!([size.x, size.y, size.z, size.t], [0.5, 0.5, 1.5, 0.25].map(Some));
            assert_eq!(image.metadata().channel_names, ["a0", "a1"]);
            assert!(image.warnings().is_empty() && image.has_axes() && image.series_count() == 3);
        }
    }
}

#[test]
fn positions_lie_along_the_images_axes_and_wells_are_scenes() {
    let built = DRAFT.built();
    assert_eq!(built.positions(), [[-7.0, -10.0, 9.0], [-7.0, -20.0, 9.0], [-7.0, -30.0, 9.0]]);
    let scenes: Vec<_> = built.places().into_iter().map(|place| place.scene.unwrap()).collect();
    assert_eq!(scenes, ["B2", "B2", "C11"]);
}

#[test]
fn colours_padded_rows_and_lossless_compression_are_read() {
    for compression in [0, 2] {
        let draft = Draft { loops: "Z", planes: &[3], row_padding: 2, compression, ..DRAFT };
        let image = draft.built().open(0).unwrap();
        assert_samples(&image, 0, [1, 4, 3, 4, 5]);
        assert_eq!(image.metadata().color, ColorModel::Rgb);

        let image = Draft { loops: "", planes: &[3, 3], row_padding: 0, ..draft }.built().open(0).unwrap();
        assert_samples(&image, 0, [1, 1, 6, 4, 5]);
        assert_eq!(image.metadata().channel_names[2..4], ["a0 blue", "a1 red"]);
    }
}

#[test]
fn a_stopped_acquisition_gives_what_is_complete() {
    let built = Built::new(&Draft { is_written: |frame| frame < 18, ..DRAFT }.bytes());
    for (position, t) in [2, 1, 1].into_iter().enumerate() {
        let image = built.open(position).unwrap();
        assert_samples(&image, position, [t, 4, 2, 4, 5]);
        assert!(image.warnings()[0].contains("after 18 of 24 frames"));
    }
    let image = Built::new(&Draft { is_written: |frame| frame < 7, ..DRAFT }.bytes()).open(1).unwrap();
    assert_samples(&image, 1, [1, 3, 2, 4, 5]);
    assert_eq!(image.series_count(), 2);
}

#[test]
fn what_is_not_supported_is_named() {
    const JP2: &[u8] = b"\0\0\0\x0cjP  \r\n\x87\n\0\0\0\x14ftypjp2 ";
    for (bytes, words) in [
        (Draft { compression: 1, ..DRAFT }.bytes(), "lossy"),
        (Draft { loops: "CZ", ..DRAFT }.bytes(), "custom loop"),
        (Draft { loops: "TN", ..DRAFT }.bytes(), "one loop inside another"),
        (Draft { is_written: |frame| frame != 2, ..DRAFT }.bytes(), "lacks frame 2"),
        ([JP2, b"LABORATORY IMAGING ND BOX MAP 00", &[0; 8]].concat(), "legacy ND2"),
        (JP2.into(), ": JPEG 2000 is not"),
    ] {
        Built::new(&bytes).assert_refused(0, ErrorKind::Unsupported, words);
    }
}

#[test]
fn damage_is_survived() {
    for (version, compression) in [(3, 2), (3, 0), (2, 0)] {
        let bytes = Draft { loops: "NP", version, compression, is_aligned: false, ..DRAFT }.bytes();
        assert_samples(
            &Built::named(&format!("small-{version}-{compression}.nd2"), &bytes).open(2).unwrap(),
            2,
            [2, 1, 2, 4, 5],
        );
        assert_survives_damage(&bytes);
    }
}

#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn real_files_are_read() {
    assert_real("nd2/example-multichannel.nd2", 0, [1, 1, 4, 256, 256], 0xa50b918c, 0.32339);
    assert_real("nd2/example-timelapse.nd2", 0, [53, 1, 1, 64, 64], 0xb9423c40, 0.325);
    assert_real("nd2/example-zstack.nd2", 0, [1, 11, 1, 128, 128], 0x7068a125, 0.32339);
}
