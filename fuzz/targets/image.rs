//! Whole TIFF, PNG and JPEG files: tags, headers and pixels.

#![no_main]

use imagekit_io::ImageFile;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = fuzz::folder().join("image");
    std::fs::write(&path, bytes).unwrap();
    fuzz::check_image(ImageFile::open(&path));
    if let Err(error) = imagekit_io::staged_images(&path) {
        fuzz::check_message(&error.to_string());
    }
});
