use imagekit_io::{ColorModel, Format};

use super::*;

/// Two channels of 3 x 2 bytes. Channel `c` of page `n` holds `10 n + c`.
#[derive(Default)]
struct Lsm {
    times: u32,
    slices: u32,
    positions: u32,
    tiles: u32,
    is_compressed: bool,
    /// The offset of each page's pixels, where they are not to lie in the file's first bytes.
    far: Vec<u64>,
}

impl Lsm {
    fn header(&self) -> Vec<u8> {
        let doubles = |values: &[f64]| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
        let names =
            [longs(&[48, 2, 2, 24, 32, 0, 0xff00, 0xff, 4]), b"Ch1\0".into(), longs(&[4]), b"Ch2\0".into()];
        let list = |count: u32, at: fn(f64) -> [f64; 3]| {
            [longs(&[count]), (0..count).flat_map(|n| doubles(&at(n.into()))).collect()].concat()
        };
        let mut header = vec![0; 700];
        for (at, bytes) in [
            (0, longs(&[0x0400_494c, 464, 3, 2, self.slices, 2, self.times])),
            (40, doubles(&[2e-7, 3e-7, 1e-6])),
            (88, vec![6]),
            (108, [longs(&[8 + 470]), doubles(&[1.5])].concat()),
            (264, longs(&[self.positions, self.tiles])),
            (336, longs(&[8 + 530])),
            (376, longs(&[8 + 600])),
            (470, names.concat()),
            (530, list(self.tiles, |n| [n * 1e-5, 0.0, 0.0])),
            (600, list(self.positions, |n| [0.0, n * 1e-3, 0.0])),
        ] {
            header[at..at + bytes.len()].copy_from_slice(&bytes);
        }
        header
    }

    fn bytes(&self) -> Vec<u8> {
        // The header and all pixels come first. PackBits stores a run as its length and value.
        let (mut start, mut pages) = ([self.header(), vec![8, 0, 8, 0]].concat(), Vec::new());
        for n in 0..(self.times * self.slices * self.positions.max(1) * self.tiles.max(1)) as usize {
            let strips = [0, 1].map(|c| {
                let (at, value) = (8 + start.len() as u32, 10 * n as u8 + c);
                start.extend(if self.is_compressed { vec![251, value] } else { vec![value; 6] });
                self.far.get(n).map_or(at, |&far| (far + 6 * u64::from(c)) as u32)
            });
            let page = Page::filled(0).pixels(Vec::new()).short(262, 2).short(277, 2).short(284, 2);
            let page =
                if self.is_compressed { page.short(259, 32773) } else { page.short(259, 1).short(317, 2) };
            let page = page.tag(258, 3, 2, longs(&[8 + 700])).tag(279, 4, 2, longs(&[6, 6]));
            pages.extend([page.tag(273, 4, 2, longs(&strips)), Page::filled(255).long(254, 1)]);
        }
        pages[0] = pages[0].clone().pixels(start).tag(34412, 1, 464, longs(&[8]));
        encode(&pages)
    }
}

#[test]
fn notes_are_read_and_overlays_and_events_noticed() {
    let folder = tempdir().unwrap();
    let open = |field: usize, block: &[u8]| {
        let mut bytes = Lsm { times: 1, slices: 1, ..Lsm::default() }.bytes();
        let end = longs(&[bytes.len() as u32]);
        bytes[8 + field..][..4].copy_from_slice(&end);
        let image = ImageFile::open(write(folder.path(), "noted.lsm", &[&bytes, block].concat())).unwrap();
        image.metadata().clone()
    };
    for (field, block, expected) in [
        (96, [0, 200], [false, false]),
        (144, [1, 400], [true, false]),
        (136, [8, 0], [false, false]),
        (136, [40, 1], [false, true]),
    ] {
        let found = open(field, &longs(&block));
        assert_eq!([found.has_rois, found.has_annotations], expected, "{field}");
    }
    let notes = [longs(&[0x1000_0002, 2, 2]), b" \0".into(), longs(&[0x1000_0003, 2, 5]), b"FRAP\0".into()];
    assert_eq!(open(124, &notes.concat()).info.as_deref(), Some("FRAP"));
}

#[test]
fn axes_calibration_and_names_are_read() {
    let folder = tempdir().unwrap();
    for is_compressed in [true, false] {
        let bytes = Lsm { times: 3, slices: 2, is_compressed, ..Lsm::default() }.bytes();
        let path = write(folder.path(), "stack.lsm", &bytes);
        let image = ImageFile::open(&path).unwrap();
        assert_eq!(contents(&image), ([3, 2, 2], vec![0, 1, 10, 11, 20, 21, 30, 31, 40, 41, 50, 51]));
        assert_eq!((image.format(), image.metadata().color), (Format::Lsm, ColorModel::Channels));
        assert_eq!((steps(&image), image.warnings()), ([0.2, 0.3, 1.0, 1.5], &[][..]));
        assert_eq!(image.metadata().channel_names, ["Ch1", "Ch2"]);
        assert_eq!(
            [0, 1].map(|c| image.metadata().channel(c).color()),
            [Some([0, 255, 0]), Some([255, 0, 0])]
        );
        survives_damage(&path, &path);
    }
}

#[test]
fn tiles_and_positions_are_series() {
    let folder = tempdir().unwrap();
    let bytes = Lsm { times: 1, slices: 2, positions: 2, tiles: 2, ..Lsm::default() }.bytes();
    let path = write(folder.path(), "tiles.lsm", &bytes);
    assert_eq!(contents(&series(&path, 2)), ([1, 2, 2], vec![40, 41, 50, 51]));
    assert_eq!(positions(&path), [[0.0; 3], [0.0, 1e3, 0.0], [10.0, 0.0, 0.0], [10.0, 1e3, 0.0]]);
    assert_eq!(staged_images(&path).unwrap()[3].place.scene.as_deref(), Some("position 2"));
    survives_damage(&path, &path);
}

#[test]
fn a_header_that_does_not_fit_leaves_a_stack() {
    let folder = tempdir().unwrap();
    let mut bytes = Lsm { times: 2, slices: 1, ..Lsm::default() }.bytes();
    bytes[8 + 24] = 5;
    let image = ImageFile::open(write(folder.path(), "a.lsm", &bytes)).unwrap();
    assert_eq!((contents(&image).0, image.has_axes()), ([1, 2, 2], false));
    assert_warns(&image, "its LSM header counts 5 pages, and it has 2");
    (bytes[8 + 24], bytes[8 + 8]) = (2, 6);
    assert_warns(&ImageFile::open(write(folder.path(), "a.lsm", &bytes)).unwrap(), "another width");
}

/// The file is sparse. Its pages are listed by position, and were written by time.
#[test]
#[cfg(target_os = "linux")]
fn offsets_wrap_at_4_gib() {
    use std::os::unix::fs::FileExt;

    let folder = tempdir().unwrap();
    let far = vec![1 << 30, 5 << 30, 3 << 30, (6 << 30) + 7];
    let lsm = Lsm { times: 2, slices: 1, positions: 2, far, ..Lsm::default() };
    let path = write(folder.path(), "large.lsm", &lsm.bytes());
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    for (&at, value) in lsm.far.iter().zip([1, 3, 5, 7]) {
        file.write_all_at(&[[value; 6], [value + 1; 6]].concat(), at).unwrap();
    }
    assert_eq!([0, 1].map(|n| contents(&series(&path, n)).1), [[1, 2, 3, 4], [5, 6, 7, 8]]);
    for length in [11 << 29, 5 << 29] {
        file.set_len(length).unwrap();
        assert_eq!(ImageFile::open(&path).unwrap_err().kind(), imagekit_io::ErrorKind::Truncated);
    }
}
