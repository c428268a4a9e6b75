//! zarr-python and ome-zarr-py must find in our stores what we put there, and we in theirs.

use std::path::Path;
use std::process::Command;

use imagekit::io::{Compression, ImageFile, ImageWriter, Metadata, Shape, WriteOptions, ZarrVersion};
use imagekit::ndarray::Array5;
use imagekit::{Converted, SampleType, Source, View, Xyz, copy};
use imagekit_core::executor::Bytes;
use serde_json::{Value, json};
use tempfile::tempdir;

fn python(action: &str, paths: &[impl AsRef<Path>]) -> Vec<Value> {
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("readers/zarr_peer.py"), action]).args(paths.iter().map(AsRef::as_ref));
    let output = python.output().expect("Python is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect()
}

fn crc(source: &dyn Source) -> u32 {
    let mut samples = Bytes::zeros(source.shape().bytes(source.sample_type())).unwrap();
    source.read(&source.shape().whole(), &mut samples).unwrap();
    crc32fast::hash(&samples)
}

#[test]
#[ignore = "needs Python with zarr and ome-zarr"]
fn python_reads_every_level_of_our_stores() {
    let (folder, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let codecs = [None, Some(Compression::None), Some(Compression::Deflate), Some(Compression::Zstd)];
    // The second has several chunks each way, and the third several shards.
    let cases = (codecs.map(|codec| ([2, 3, 2, 7, 301], 2, SampleType::U16, codec)).into_iter())
        .chain([codecs[0], codecs[3]].map(|codec| ([1, 1, 2, 1031, 1101], 4, SampleType::U16, codec)))
        .chain(SampleType::ALL.map(|sample_type| ([1, 1, 2, 3, 4201], 6, sample_type, None)));
    let (mut paths, mut expected) = (Vec::new(), Vec::new());
    for (shape, levels, sample_type, codec) in cases {
        let pixels = Array5::from_shape_simple_fn(shape, || random.u16(150..300));
        let source = Converted::new(View(pixels.view()), sample_type);
        let mut metadata = Metadata::new(Shape::from_array(shape), sample_type);
        let steps = &mut metadata.calibration;
        [steps.x, steps.y, steps.z, steps.t] = [0.25, 0.5, 1.5, 2.5].map(Some);
        metadata.position = Xyz::new(100.0, -20.0, 3.0).map(Some);
        metadata.channel_names = vec!["DAPI".into(), "\"µ\"".into()];
        for version in [ZarrVersion::V0_4, ZarrVersion::V0_5] {
            let (path, options) =
                (folder.path().join(format!("{}.ome.zarr", paths.len())), WriteOptions::new());
            let options = codec.into_iter().fold(options.zarr_version(version), WriteOptions::compression);
            let mut writer = ImageWriter::create(&path, &metadata, options).unwrap();
            copy(&source, &mut writer, |_| ()).unwrap();
            writer.finish().unwrap();
            let [y, x] = [0.5, 0.25].map(|step| step * f64::from(1 << (levels - 1)));
            paths.push(path);
            expected.push(json!({
                "shape": shape, "dtype": sample_type.name(), "crc": crc(&source), "levels": levels,
                "is_sharded": version == ZarrVersion::V0_5, "names": metadata.channel_names,
                "coarsest": [[2.5, 1.0, 1.5, y, x], [0.0, 0.0, 3.0, -20.25 + y / 2.0, 99.875 + x / 2.0]],
            }));
        }
    }
    assert_eq!(python("read", &paths), expected);
}

#[test]
#[ignore = "needs Python with zarr and ome-zarr"]
fn we_read_the_stores_of_python() {
    let folder = tempdir().unwrap();
    let stores = python("write", &[folder.path()]);
    assert_eq!(stores.len(), 49);
    for store in stores {
        let image = ImageFile::open(store["path"].as_str().unwrap()).unwrap();
        let (shape, dtype) = (image.shape().to_array(), image.stored_type());
        assert_eq!(json!({"path": image.path(), "shape": shape, "dtype": dtype, "crc": crc(&image)}), store);
    }
}
