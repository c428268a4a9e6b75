use imagekit_io::{ColorModel, ErrorKind, Format, PlaneIndex};

use crate::built::{Built, assert_real, assert_samples, assert_survives_damage, indices, sample};

/// A file, whose fields are put at the offsets that the formats' descriptions give.
struct Draft {
    bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Draft {
    fn new(is_big_endian: bool, [x, y, sections]: [usize; 3], mode: u32) -> Self {
        let mut draft = Self { bytes: vec![0; 1024], is_big_endian };
        draft.words(0, &[x as u32, y as u32, sections as u32, mode]).words(64, &[1, 2, 3]);
        draft
    }

    fn mrc(is_big_endian: bool, lengths: [usize; 3], mode: u32) -> Self {
        let mut draft = Self::new(is_big_endian, lengths, mode);
        draft.bytes[208..214].copy_from_slice(if is_big_endian { b"MAP \x11\x11" } else { b"MAP DD" });
        draft
    }

    fn put<const N: usize>(&mut self, at: usize, values: impl Iterator<Item = [u8; N]>) -> &mut Self {
        for (at, mut value) in (at..).step_by(N).zip(values) {
            if self.is_big_endian {
                value.reverse();
            }
            self.bytes.resize(self.bytes.len().max(at + N), 0);
            self.bytes[at..at + N].copy_from_slice(&value);
        }
        self
    }

    fn shorts(&mut self, at: usize, values: &[u16]) -> &mut Self {
        self.put(at, values.iter().map(|value| value.to_le_bytes()))
    }

    fn words(&mut self, at: usize, values: &[u32]) -> &mut Self {
        self.put(at, values.iter().map(|value| value.to_le_bytes()))
    }

    fn floats(&mut self, at: usize, values: &[f32]) -> &mut Self {
        self.put(at, values.iter().map(|value| value.to_le_bytes()))
    }
}

/// Two time points, 5 s apart, of three slices and two wavelengths. `order` names the axes, slowest first.
/// Panel `p` is at (10 p, 20, 30). The header counts panels as time points if `sequence` is below 3.
fn deltavision(is_big_endian: bool, sequence: u16, order: &str, panels: usize) -> Draft {
    let axes: [usize; 4] = std::array::from_fn(|n| "PTZW".find(&order[n..=n]).unwrap());
    let count = panels * 12;
    let mut draft = Draft::new(is_big_endian, [5, 4, count], 6);
    draft
        .floats(40, &[0.1, 0.2, 0.3])
        .words(92, &[count as u32 * 88])
        .shorts(96, &[0xc0a0])
        .shorts(128, &[8, 14]);
    draft.shorts(180, &[2 * panels as u16, sequence]).shorts(196, &[2, 525, 632]);
    if sequence >= 3 {
        draft.shorts(160, &[100]).shorts(180, &[2]).words(880, &[panels as u32]);
    }
    for (section, index) in indices(axes.map(|axis| [panels, 2, 3, 2][axis])).enumerate() {
        let [p, t, z, c] = [0, 1, 2, 3].map(|axis| index[axes.iter().position(|&own| own == axis).unwrap()]);
        draft.floats(1024 + section * 88 + 36, &[5.0 * t as f32, 10.0 * p as f32, 20.0, 30.0 + z as f32]);
        let samples: Vec<_> = indices([4, 5]).map(|[y, x]| sample([p, t, z, c, y, x])).collect();
        draft.shorts(1024 + count * 88 + section * 40, &samples);
    }
    draft
}

#[test]
fn each_section_of_deltavision_has_its_time_and_position() {
    let mut draft = deltavision(false, 0, "PWTZ", 1);
    draft.floats(1024 + 32 + 32, &[0.25, 0.0, 475.0]).bytes[224..231].copy_from_slice(b"DECON3D");
    let image = Built::new(&draft.bytes).open(0).unwrap();
    let (metadata, last) = (image.metadata(), PlaneIndex { t: 1, z: 2, c: 1 });
    assert_eq!(crate::built::times(&image), [[0.0; 6], [5.0; 6]].concat());
    assert_eq!(metadata.planes.get(last).position.to_array(), [0.0, 20.0, 32.0].map(Some));
    assert_eq!(
        (metadata.planes.get(PlaneIndex::default()).exposure, metadata.info.as_deref()),
        (Some(0.25), Some("DECON3D"))
    );
    assert_eq!([metadata.channel(0).excitation, metadata.channel(1).emission], [Some(475.0), Some(632.0)]);
}

#[test]
fn deltavision_is_read_in_each_sequence_and_byte_order() {
    for (sequence, order) in (0..).zip(["PWTZ", "PTZW", "PTWZ"]) {
        for is_big_endian in [false, true] {
            let draft = deltavision(is_big_endian, sequence, order, 1);
            let built = Built::named(&format!("{order}-{is_big_endian}.dv"), &draft.bytes);
            let image = built.open(0).unwrap();
            assert_samples(&image, 0, [2, 3, 2, 4, 5]);
            let size = image.calibration();
            assert_eq!([size.x, size.y, size.z, size.t], [0.1, 0.2, 0.3, 5.0].map(Some));
            assert_eq!(image.metadata().channel_names, ["525 nm", "632 nm"]);
            assert_eq!((image.format(), built.positions()), (Format::DeltaVision, vec![[0.0, 20.0, 30.0]]));
        }
    }
}

#[test]
fn panels_are_series_whether_the_header_counts_them_or_only_the_stage_shows_them() {
    for (sequence, order) in [(0, "WTPZ"), (1, "TPZW"), (3, "TWPZ"), (4, "TPWZ"), (9, "TWZP"), (14, "ZWPT")] {
        let built =
            Built::named(&format!("panels-{sequence}.dv"), &deltavision(false, sequence, order, 3).bytes);
        assert_eq!(built.positions(), [0.0, 10.0, 20.0].map(|x| [x, 20.0, 30.0]));
        (0..3).for_each(|panel| assert_samples(&built.open(panel).unwrap(), panel, [2, 3, 2, 4, 5]));
    }
}

#[test]
fn a_stage_that_follows_a_cell_makes_no_panels() {
    let mut draft = deltavision(false, 1, "PTZW", 1);
    draft.floats(1024 + 6 * 88 + 40, &[0.05]);
    assert_samples(&Built::new(&draft.bytes).open(0).unwrap(), 0, [2, 3, 2, 4, 5]);
}

#[test]
fn a_stack_of_volumes_has_time_points_and_voxels_in_angstroms() {
    for is_big_endian in [false, true] {
        let mut draft = Draft::mrc(is_big_endian, [5, 4, 6], 6);
        let samples: Vec<_> = indices([1, 2, 3, 1, 4, 5]).map(sample).collect();
        draft.words(28, &[5, 4, 3]).floats(40, &[50.0, 80.0, 90.0]).words(88, &[401]).shorts(1024, &samples);
        let image = Built::named(&format!("volumes-{is_big_endian}.mrc"), &draft.bytes).open(0).unwrap();
        assert_samples(&image, 0, [2, 3, 1, 4, 5]);
        let size = image.calibration();
        assert_eq!([size.x, size.y, size.z], [0.001, 0.002, 0.003].map(Some));

        // Files from before 2000 have no signature.
        draft.bytes[208..214].fill(0);
        assert_samples(&Built::new(&draft.bytes).open(0).unwrap(), 0, [2, 3, 1, 4, 5]);
    }
}

#[test]
fn bytes_half_floats_and_colours_keep_their_values() {
    let values = |draft: &Draft, c| {
        let image = Built::new(&draft.bytes).open(0).unwrap();
        let plane = image.read_plane(PlaneIndex { t: 0, z: 0, c }).unwrap().into_f32();
        (image.stored_type(), image.metadata().color, plane.into_iter().collect::<Vec<_>>())
    };
    let mut bytes = Draft::mrc(false, [2, 1, 1], 0);
    bytes.bytes.extend([3, 0xfe]);
    assert_eq!(values(&bytes, 0), ("int8", ColorModel::Channels, vec![3.0, -2.0]));
    assert_eq!(
        values(bytes.words(152, &[1146047817, 0]), 0),
        ("uint8", ColorModel::Channels, vec![3.0, 254.0])
    );
    let mut halves = Draft::mrc(true, [2, 1, 1], 12);
    assert_eq!(
        values(halves.shorts(1024, &[0x3e00, 0xc000]), 0),
        ("float16", ColorModel::Channels, vec![1.5, -2.0])
    );
    let mut colours = Draft::mrc(false, [2, 1, 1], 16);
    colours.bytes.extend(1..=6);
    assert_eq!(values(&colours, 2), ("uint8", ColorModel::Rgb, vec![3.0, 6.0]));
}

fn with_fei_header() -> Draft {
    let mut draft = Draft::mrc(false, [2, 1, 1], 6);
    draft.bytes[104..108].copy_from_slice(b"FEI1");
    draft.words(92, &[768]).words(1024, &[768, 0, 0xe00]).shorts(1024 + 768, &[1, 2]);
    draft.put(1024 + 116, [1e-6, -2e-6, 3e-6].map(f64::to_le_bytes).into_iter());
    draft
}

#[test]
fn thermo_fishers_extended_header_gives_the_stage_position() {
    assert_eq!(Built::named("fei.mrc", &with_fei_header().bytes).positions(), [[1.0, -2.0, 3.0]]);
}

#[test]
fn what_is_not_supported_is_named() {
    for (mode, words) in [(4, "complex"), (101, "4-bit"), (9, "mode 9")] {
        Built::new(&Draft::mrc(false, [1, 1, 1], mode).bytes).assert_refused(
            0,
            ErrorKind::Unsupported,
            words,
        );
    }
    let mut draft = deltavision(false, 0, "PWTZ", 1);
    Built::new(&draft.shorts(182, &[15]).bytes).assert_refused(0, ErrorKind::Unsupported, "sequence 15");
    Built::new(&draft.shorts(196, &[5]).bytes).assert_refused(0, ErrorKind::Damaged, "5 wavelengths");
    Built::new(&b"MAP ".repeat(300)).assert_refused(0, ErrorKind::NotAnImage, "known format");
}

#[test]
fn damage_is_survived() {
    assert_survives_damage(&deltavision(true, 1, "TPZW", 2).bytes);
    assert_survives_damage(&with_fei_header().bytes);
}

#[test]
#[ignore = "needs IMAGEKIT_DATA"]
fn a_real_stack_is_read() {
    assert_real("dv/toxo.dv", 0, [1, 17, 2, 128, 128], 0xa91c7a0c, 0.13262);
}
