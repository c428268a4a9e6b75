//! A folder appears whole or not at all, and takes the place of nothing but an image.

use std::fs;
use std::path::Path;

use imagekit_core::executor::Executor;
use imagekit_io::ndarray::Array2;
use imagekit_io::{
    ErrorKind, ImageFile, ImageWriter, Metadata, PlaneIndex, Result, SampleType, Shape, WriteOptions,
};

use super::reading::Store;
use super::{contents, samples};

/// A writer of one pixel of 5, which only needs finishing.
fn started(path: &Path, overwrite: bool) -> Result<ImageWriter> {
    let metadata = Metadata::new(Shape::ONE, SampleType::U16);
    let mut writer = ImageWriter::create(path, &metadata, WriteOptions::new().overwrite(overwrite))?;
    writer.write_plane(PlaneIndex::default(), &Array2::from_elem((1, 1), 5_u16)).map(|()| writer)
}

#[track_caller]
fn assert_kept(path: &Path, words: &str) {
    let before = contents(path.parent().unwrap());
    let error = started(path, true).and_then(ImageWriter::finish).unwrap_err();
    assert!(error.to_string().contains(words), "{error}");
    assert!(path.exists() && contents(path.parent().unwrap()) == before);
}

#[test]
fn an_image_is_replaced_only_on_request_and_only_at_the_end() {
    let store = Store::new("shards-end");
    let (path, parent) = (&store.path, store.path.parent().unwrap());
    fs::write(path.join(".DS_Store"), "").unwrap();
    let before = contents(parent);
    assert_eq!(started(path, false).unwrap_err().kind(), ErrorKind::Exists);
    drop(started(path, true).unwrap());
    let (writer, executor) = (started(path, true).unwrap(), Executor::new());
    executor.cancel();
    assert!(matches!(executor.run(|| Ok(writer.finish()?)), Err::<(), _>(imagekit_core::Error::Cancelled)));
    assert!(contents(parent) == before && parent.read_dir().unwrap().count() == 1);

    started(&path.join(""), true).unwrap().finish().unwrap();
    assert_eq!(samples(&ImageFile::open(path).unwrap()).unwrap(), [5]);
    assert!(!path.join("zarr.json").exists() && parent.read_dir().unwrap().count() == 1);
}

#[test]
fn other_folders_and_files_are_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("thesis.zarr");
    fs::write(&path, "text").unwrap();
    assert_kept(&path, "no OME-Zarr image");
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    assert_kept(&path, "no OME-Zarr image");
    fs::write(path.join(".zgroup"), r#"{"zarr_format": 2}"#).unwrap();
    assert_kept(&path, "no OME-Zarr image");
    assert_kept(&Store::new("plate").path, "no single OME-Zarr image");
}

#[test]
fn what_a_user_put_into_an_image_is_never_removed() {
    for name in ["notes.txt", "7", "0/0/notes.txt", "labels/.zgroup", "5/.zarray"] {
        let store = Store::new("blosc-lz4");
        let early = started(&store.path, true).unwrap();
        let file = store.path.join(name);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, "{}")).unwrap();
        assert!(early.finish().is_err() && file.exists());
        assert_kept(&store.path, "no part of its image");
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through_and_a_private_image_stays_so() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let store = Store::new("plain");
    let link = store.path.with_file_name("link.zarr");
    symlink(&store.path, &link).unwrap();
    fs::set_permissions(&store.path, fs::Permissions::from_mode(0o700)).unwrap();
    started(&link, true).unwrap().finish().unwrap();
    assert!(link.is_symlink() && store.path.metadata().unwrap().permissions().mode() & 0o777 == 0o700);
    assert_eq!(samples(&ImageFile::open(&store.path).unwrap()).unwrap(), [5]);
}
