//! Whole files of the microscopes' own formats. `FUZZ_FORMAT` names the one that a run keeps to.

#![no_main]

mod mutation;

use std::path::Path;
use std::sync::LazyLock;

use imagekit_core::{Region, Source};
use imagekit_io::{ImageFile, ReadOptions};
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};

use self::mutation::{Random, Rewrite};

/// What follows this in the input is the index beside an NDTiff file.
const INDEX: &[u8] = b"NDTiff.index";

struct Format {
    /// An input begins with one of these.
    signatures: &'static [&'static [u8]],
    rewrite: Rewrite,
    has_index: bool,
}

static FORMAT: LazyLock<Format> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_FORMAT").expect("FUZZ_FORMAT");
    let (signatures, rewrite): (&[&[u8]], Rewrite) = match name.as_str() {
        "czi" => (&[b"ZISRAWFILE"], mutation::czi_xml),
        "nd2" => (&[mutation::ND2_MAGIC], mutation::nd2_chunk),
        "lif" => (&[b"\x70\0\0\0"], mutation::lif_xml),
        "mrc" => (&[b""], mutation::binary_number),
        "dialects" => (&[b"II", b"MM", b"<"], mutation::tiff_text),
        _ => panic!("no format {name}"),
    };
    Format { signatures, rewrite, has_index: name == "dialects" }
});

/// Checks that the corner of the last slice, in all channels at once, is as in its planes.
fn check_corner(image: &ImageFile) {
    let shape = image.shape();
    let last = |length: usize, count: usize| length.saturating_sub(count)..length;
    let region = Region {
        t: last(shape.t, 1),
        z: last(shape.z, 1),
        c: last(shape.c, 4),
        y: last(shape.y, 2),
        x: last(shape.x, 2),
    };
    let read = |region: &Region| {
        let samples = region.c.len() * region.y.len() * region.x.len();
        let mut out = vec![0; samples * image.sample_type().bytes()];
        image.read(region, &mut out).map(|()| out)
    };
    match read(&region) {
        Err(error) => fuzz::check_message(&error.to_string()),
        Ok(all) => assert!(all.ends_with(&read(&Region { c: last(shape.c, 1), ..region }).unwrap())),
    }
}

fn check_file(path: &Path) {
    let first = fuzz::check_image(ImageFile::open(path));
    let count = match imagekit_io::staged_images(path) {
        Ok(images) => {
            let positions = images.iter().filter_map(|image| image.place.position.as_ref().ok());
            assert!(positions.flatten().all(|coordinate| coordinate.is_finite()));
            images.len()
        }
        Err(error) => {
            fuzz::check_message(&error.to_string());
            0
        }
    };
    let count = count.max(first.as_ref().map_or(0, ImageFile::series_count));
    let open_last = || fuzz::check_image(ImageFile::open_with(path, ReadOptions::new().series(count - 1)));
    first.into_iter().chain((count > 1).then(open_last).flatten()).for_each(|image| check_corner(&image));
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if !FORMAT.signatures.iter().any(|signature| bytes.starts_with(signature)) {
        return Corpus::Reject;
    }
    let path = fuzz::folder().join("image");
    std::fs::write(&path, bytes).unwrap();
    if FORMAT.has_index {
        let index = mutation::find(bytes, INDEX).next().map_or(bytes.len(), |at| at + INDEX.len());
        std::fs::write(fuzz::folder().join("NDTiff.index"), &bytes[index..]).unwrap();
    }
    check_file(&path);
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let (mut random, mut file) = (Random::with_seed(seed.into()), data[..size].to_vec());
    let rewritten = match random.u8(..3) {
        0 => (FORMAT.rewrite)(&mut file, &mut random),
        1 => mutation::binary_number(&mut file, &mut random),
        _ => None,
    };
    if rewritten.is_none() || file.len() > max_size {
        return fuzzer_mutate(data, size, max_size);
    }
    data[..file.len()].copy_from_slice(&file);
    file.len()
});
