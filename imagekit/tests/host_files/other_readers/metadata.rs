//! ImageJ must show our files as their metadata says, and our OME-XML must follow its schema.

use std::process::Command;
use std::{env, fs};

use imagekit::io::{
    ChannelInfo, DateTime, DisplayMode, ImageWriter, Lut, Metadata, PlaneIndex, PlaneInfo, PlaneTable,
    SampleType, Shape, StagePosition, WriteOptions,
};
use imagekit::{Converted, View, copy};
use tempfile::tempdir;

fn described(sample_type: SampleType, luts: &[Lut]) -> Metadata {
    let shape = Shape { t: 2, z: 1, c: luts.len(), y: 5, x: 7 };
    let mut metadata = Metadata::new(shape, sample_type);
    metadata.set_channels(luts.iter().zip([10.0, 20.0]).map(|(lut, low)| ChannelInfo {
        lut: Some(lut.clone()),
        range: Some([low, 200.0]),
        excitation: Some(488.0),
        emission: Some(510.5),
    }));
    metadata.position = StagePosition::new(Some(1.5), Some(-2.0), None);
    metadata.planes = PlaneTable::from_fn(shape, |PlaneIndex { t, c, .. }| PlaneInfo {
        time: Some(t as f64),
        exposure: Some(0.1),
        label: Some(format!("<t{t} c{c}>").into()),
        ..PlaneInfo::default()
    });
    (metadata.name, metadata.info) = (Some("images=9 & mode=gray".into()), Some("a & b".into()));
    (metadata.acquired, metadata.display_mode) =
        (DateTime::parse("2024-01-01T10:00:00.5+01:00"), Some(DisplayMode::Color));
    metadata
}

#[test]
#[ignore = "needs a JDK, Debian's libij-java and BIOFORMATS_JAR"]
fn imagej_shows_our_tables_ranges_and_labels_and_our_xml_is_valid() {
    let folder = tempdir().unwrap();
    let program = folder.path().join("Shown.java");
    fs::write(&program, include_str!("../readers/Shown.java")).unwrap();
    let mut java = Command::new("java");
    java.args(["-Djava.awt.headless=true", "-cp", "/usr/share/java/ij.jar"]).arg(program);
    java.arg(env::var_os("BIOFORMATS_JAR").unwrap());

    let (green, white, mut expected) = (Lut::ramp([0, 255, 0]), Lut::inverted(), Vec::new());
    for sample_type in [SampleType::U8, SampleType::U16, SampleType::I16, SampleType::F32] {
        for (luts, shown) in [
            (vec![green.clone()], "000000-00ff00 10-200, <t1 c0>, a & b, -1"),
            (vec![white.clone()], "ffffff-000000 10-200, <t1 c0>, a & b, -1"),
            (
                vec![white.clone(), green.clone()],
                "ffffff-000000 10-200, 000000-00ff00 20-200, <t1 c1>, a & b, 2",
            ),
        ] {
            let (metadata, pixels) = (described(sample_type, &luts), vec![1; 70 * luts.len()]);
            for (extension, line) in [("tif", shown), ("ome.tif", "valid")] {
                let path = folder.path().join(format!("{}.{extension}", expected.len()));
                let mut writer = ImageWriter::create(&path, &metadata, WriteOptions::new()).unwrap();
                copy(
                    &Converted::new(View::<u8>::packed_as(metadata.shape, &pixels), sample_type),
                    &mut writer,
                    |_| (),
                )
                .unwrap();
                writer.finish().unwrap();
                java.arg(path);
                expected.push(line);
            }
        }
    }
    let output = java.output().expect("Java is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(Vec::from_iter(String::from_utf8(output.stdout).unwrap().lines()), expected);
}
