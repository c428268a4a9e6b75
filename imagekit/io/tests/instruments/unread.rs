//! Files that are taken for images, but are not read.

use imagekit_io::{ErrorKind, ImageFile, WriteOptions, is_image, ndarray::Array2, write_image};

#[test]
fn the_error_says_what_the_file_is() {
    let folder = tempfile::tempdir().unwrap();
    for (name, kind, words) in [
        (".zattrs", ErrorKind::NotAnImage, "the store's folder"),
        ("zarr.json", ErrorKind::NotAnImage, "the store's folder"),
        ("NDTiff.index", ErrorKind::NotAnImage, "a TIFF file beside it"),
        ("plate.HTD", ErrorKind::NotAnImage, "quoted pattern"),
        ("cells.1.OIR", ErrorKind::Unsupported, "Olympus's OIR"),
    ] {
        let path = folder.path().join(name);
        // This could pass for the header of a table.
        std::fs::write(&path, "{\n\"name\":\n\"x\"}").unwrap();
        let error = ImageFile::open(&path).unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
        assert!(is_image(&path), "{name} would be read as a layout");
    }
}

#[test]
fn the_content_outranks_the_name() {
    let folder = tempfile::tempdir().unwrap();
    let [written, renamed] = ["a.tif", "a.ims"].map(|name| folder.path().join(name));
    write_image(&written, &Array2::<u8>::zeros((2, 3)), WriteOptions::new()).unwrap();
    std::fs::rename(written, &renamed).unwrap();
    assert_eq!(ImageFile::open(renamed).unwrap().shape().x, 3);
}

#[test]
fn a_pngs_texts_are_noticed_unless_they_only_name_a_program() {
    for (keyword, expected) in [("Software", false), ("date:create", false), ("Comment", true)] {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 1, 1);
        encoder.add_text_chunk(keyword.into(), "text".into()).unwrap();
        encoder.write_header().unwrap().write_image_data(&[0]).unwrap();
        let image = crate::built::Built::new(&bytes).open(0).unwrap();
        assert_eq!(image.metadata().has_annotations, expected, "{keyword}");
    }
}
