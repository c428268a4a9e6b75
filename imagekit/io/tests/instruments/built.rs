//! Writing a file that a test has built, and checking what is read of it.

use std::path::{Path, PathBuf};

use imagekit_core::{Region, Source};
use imagekit_io::{ErrorKind, ImageFile, Place, ReadOptions, Result, Shape, staged_images};

pub struct Built {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Built {
    pub fn new(bytes: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("image");
        std::fs::write(&path, bytes).unwrap();
        Self { path, _folder: folder }
    }

    /// Also leaves a copy in the folder `IMAGEKIT_BUILT`, for other readers and as a seed for the fuzzer.
    pub fn named(name: &str, bytes: &[u8]) -> Self {
        if let Some(folder) = std::env::var_os("IMAGEKIT_BUILT") {
            std::fs::write(Path::new(&folder).join(name), bytes).unwrap();
        }
        Self::new(bytes)
    }

    pub fn open(&self, series: usize) -> Result<ImageFile> {
        ImageFile::open_with(&self.path, ReadOptions::new().series(series))
    }

    pub fn places(&self) -> Vec<Place> {
        staged_images(&self.path).unwrap().into_iter().map(|image| image.place).collect()
    }

    pub fn positions(&self) -> Vec<[f64; 3]> {
        let rounded = |place: Place| place.position.unwrap().map(|um| (um * 1e6).round() / 1e6);
        self.places().into_iter().map(rounded).collect()
    }

    #[track_caller]
    pub fn assert_refused(&self, series: usize, kind: ErrorKind, words: &str) {
        let error = self.open(series).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
}

/// A sample that tells where it belongs: at a position, t, z, c, y and x.
pub fn sample(at: [usize; 6]) -> u16 {
    at.iter().fold(0, |value, &index| value * 6 + index) as u16
}

/// Every index of an array with these lengths, the last changing fastest.
pub fn indices<const N: usize>(lengths: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    let index = move |n: usize| {
        std::array::from_fn(|axis| n / lengths[axis + 1..].iter().product::<usize>() % lengths[axis])
    };
    (0..lengths.iter().product()).map(index)
}

fn whole(Shape { t, z, c, y, x }: Shape) -> Region {
    Region { t: 0..t, z: 0..z, c: 0..c, y: 0..y, x: 0..x }
}

fn read(image: &ImageFile, region: &Region) -> imagekit_core::Result<Vec<u8>> {
    let count = region.planes().count() * region.y.len() * region.x.len();
    let mut out = vec![0; count * image.sample_type().bytes()];
    image.read(region, &mut out).map(|()| out)
}

/// Checks that an image has these lengths and the [`sample`]s of a position: whole, in a corner, and by planes.
#[track_caller]
pub fn assert_samples(image: &ImageFile, position: usize, [t, z, c, y, x]: [usize; 5]) {
    let shape = Shape { t, z, c, y, x };
    assert_eq!(image.shape(), shape);
    let expected = |region: &Region| -> Vec<u16> {
        let ranges = [&region.t, &region.z, &region.c, &region.y, &region.x];
        let is_inside = |at: &[usize; 5]| ranges.iter().zip(at).all(|(range, index)| range.contains(index));
        indices([t, z, c, y, x])
            .filter(is_inside)
            .map(|[t, z, c, y, x]| sample([position, t, z, c, y, x]))
            .collect()
    };
    let corner = Region { c: c / 2..c, y: y / 2..y, x: x / 2..x, ..whole(shape) };
    for region in [whole(shape), corner] {
        assert_eq!(read(image, &region).unwrap(), bytemuck::cast_slice::<_, u8>(&expected(&region)));
    }
    let planes: Vec<_> =
        shape.planes().flat_map(|plane| image.read_plane(plane).unwrap().into_f32()).collect();
    assert!(planes.into_iter().eq(expected(&whole(shape)).into_iter().map(f32::from)));
}

/// Checks that the file is refused when it is cut short, and that changing its bytes causes no panic and no
/// image larger than the file can hold.
pub fn assert_survives_damage(bytes: &[u8]) {
    let (built, mut state) = (Built::new(bytes), 1_u64);
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    for length in (1..bytes.len()).rev().step_by(bytes.len() / 60) {
        std::fs::write(&built.path, &bytes[..length]).unwrap();
        let kind = built.open(0).unwrap_err().kind();
        assert!(
            kind == ErrorKind::Truncated || length < 256 && kind == ErrorKind::NotAnImage,
            "{length}: {kind:?}"
        );
    }
    let filled: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] != 0).collect();
    for _ in 0..400 {
        let mut changed = bytes.to_vec();
        for _ in 0..=random(3) {
            let at = (filled[random(filled.len())] + [0, 0, 1, 3][random(4)]).min(bytes.len() - 1);
            changed[at] = [0, 1, 0x7f, 0xff, b'0' + random(10) as u8, random(256) as u8][random(6)];
        }
        std::fs::write(&built.path, &changed).unwrap();
        let count = staged_images(&built.path).map_or(1, |images| images.len());
        if let Ok(image) = built.open(random(count)) {
            assert!(image.shape().bytes(image.sample_type()) <= 2048 * bytes.len());
            drop(read(&image, &whole(image.shape())));
        }
    }
}

/// Checks a series of a file in `IMAGEKIT_DATA` against what its Python reader gives.
#[track_caller]
pub fn assert_real(file: &str, series: usize, [t, z, c, y, x]: [usize; 5], crc: u32, pixel_size: f64) {
    let path = Path::new(&std::env::var_os("IMAGEKIT_DATA").unwrap()).join("instruments").join(file);
    let image = ImageFile::open_with(path, ReadOptions::new().series(series)).unwrap();
    let mut found = flate2::Crc::new();
    found.update(&read(&image, &whole(image.shape())).unwrap());
    assert_eq!((image.shape(), found.sum()), (Shape { t, z, c, y, x }, crc));
    assert!((image.calibration().x.unwrap() - pixel_size).abs() < 1e-5);
}

/// The time of each plane to the millisecond, or -1.
pub fn times(image: &ImageFile) -> Vec<f64> {
    image
        .metadata()
        .planes
        .iter()
        .map(|plane| plane.time.map_or(-1.0, |time| (time * 1e3).round() / 1e3))
        .collect()
}

pub fn date(image: &ImageFile) -> String {
    image.metadata().acquired.unwrap().to_string()
}
