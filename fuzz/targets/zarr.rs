//! OME-Zarr stores: their JSON, shards and chunks. The input has a mark, a name, a line feed and the bytes for each file.

#![no_main]

use std::fs;

use imagekit_io::{ImageFile, ReadOptions, staged_images};

const MARK: &[u8] = b"\0FILE ";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (store, mut packed) = (fuzz::folder().join("store"), bytes);
    _ = fs::remove_dir_all(&store);
    while let Some(start) = packed.windows(MARK.len()).rposition(|bytes| bytes == MARK) {
        let mut file = packed.split_off(start..).unwrap()[MARK.len()..].splitn(2, |&byte| byte == b'\n');
        let name = String::from_utf8_lossy(file.next().unwrap());
        let is_plain = |part: &str| {
            !["", ".", ".."].contains(&part) && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
        };
        if name.len() < 100 && name.split('/').all(is_plain) {
            let path = store.join(&*name);
            _ = fs::create_dir_all(path.parent().unwrap())
                .and_then(|()| fs::write(path, file.next().unwrap_or_default()));
        }
    }
    if let Some(count @ 2..) = fuzz::check_image(ImageFile::open(&store)).map(|image| image.series_count()) {
        fuzz::check_image(ImageFile::open_with(&store, ReadOptions::new().series(count - 1)));
    }
    if let Err(error) = staged_images(&store) {
        fuzz::check_message(&error.to_string());
    }
});
