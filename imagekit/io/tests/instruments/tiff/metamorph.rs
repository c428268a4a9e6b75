use super::*;

/// Three planes, 2 s and `distance` µm apart.
fn stk(distance: u32, wavelengths: [u32; 3]) -> Vec<u8> {
    let planes = [0, 2000, 4000].map(|ms| [distance, 1, 2_459_000, ms, 2_459_000, ms]).concat();
    let stage = [(-25i32).cast_unsigned(), 10, 7, 1].repeat(3);
    // The settings point to values, which lie between the header and the pixels.
    let values = [longs(&[650, 1, 3]), b"nm\0\0".into()].concat();
    let page = Page::filled(0).pixels([values, [[1; 6], [2; 6], [3; 6]].concat()].concat()).long(273, 24);
    encode(&[page
        .described("stimulated")
        .tag(33628, 4, 4, longs(&[3, 1, 4, 8, 5, 8, 6, 16]))
        .tag(33629, 5, 3, longs(&planes))
        .tag(33630, 5, 3, longs(&wavelengths.map(|nm| [nm, 1]).concat()))
        .tag(
            33631,
            4,
            3,
            [vec![28, 0], longs(&stage), vec![40, 0], longs(&[9, 1].repeat(3)), vec![0, 0]].concat(),
        )])
}

#[test]
fn an_stk_file_is_a_stack_or_a_movie() {
    let folder = tempdir().unwrap();
    let open = |bytes: Vec<u8>| ImageFile::open(write(folder.path(), "stack.stk", &bytes)).unwrap();
    let movie = open(stk(0, [488; 3]));
    assert_eq!((contents(&movie), steps(&movie)), (([3, 1, 1], vec![1, 2, 3]), [0.65, 0.65, 0.0, 2.0]));
    // The date is the one that tifffile gives for this day's number.
    assert_eq!((date(&movie), times(&movie)), ("2020-05-31T00:00:00".into(), vec![0.0, 2.0, 4.0]));
    assert_eq!(
        (movie.metadata().channel(0).emission, movie.metadata().position.x),
        (Some(488.0), Some(-2.5))
    );
    assert_eq!(movie.metadata().info.as_deref(), Some("stimulated"));
    let mixed = open(stk(0, [488, 561, 488]));
    assert!(!mixed.has_axes());
    assert_warns(&mixed, "differ in wavelength");
    let stack = open(stk(5, [488; 3]));
    assert_eq!((contents(&stack), steps(&stack)), (([1, 3, 1], vec![1, 2, 3]), [0.65, 0.65, 5.0, 0.0]));
    assert_eq!(positions(stack.path()), [[-2.5, 7.0, 9.0]]);
    survives_damage(stack.path(), stack.path());
}

#[test]
fn one_plane_with_the_tags_of_a_stack_is_that_plane() {
    let folder = tempdir().unwrap();
    let page = Page::filled(7).tag(33629, 5, 3, longs(&[1; 18]));
    let image = ImageFile::open(save(folder.path(), "plane.tif", &[page])).unwrap();
    assert_eq!(contents(&image), ([1, 1, 1], vec![7]));
    assert_warns(&image, "its STK tags count 3 planes");
}

fn metaseries(planes: &[(&str, f64, &str)]) -> Vec<u8> {
    let page = |(&(light, z, time), value): (&(&str, f64, &str), u8)| {
        let properties = [
            ("Description", "Plate&#10;A &#38; B"),
            ("spatial-calibration-state", "on"),
            ("spatial-calibration-x", "0.5"),
            ("spatial-calibration-y", "0.5"),
            ("spatial-calibration-units", "um"),
            ("stage-position-x", "10"),
            ("stage-position-y", "-20"),
            ("stage-label", "B02 : Site 3"),
            ("z-position", &z.to_string()),
            ("acquisition-time-local", &format!("20230221 {time}")),
            ("_IllumSetting_", light),
        ];
        let list =
            properties.map(|(id, value)| format!(r#"<prop id="{id}" type="string" value="{value}"/>"#));
        Page::filled(value)
            .described(&format!("<MetaData><PlaneInfo>{}</PlaneInfo></MetaData>", list.concat()))
    };
    encode(&Vec::from_iter(planes.iter().zip(0..).map(page)))
}

#[test]
fn the_axes_of_metaseries_follow_from_its_planes() {
    let folder = tempdir().unwrap();
    let open =
        |planes: &[_]| ImageFile::open(write(folder.path(), "metaseries.tif", &metaseries(planes))).unwrap();
    let movie = open(&[("GFP", 1.0, "23:59:58.500"), ("GFP", 1.0, "00:00:01.000")]);
    assert_eq!((contents(&movie).0, steps(&movie)), ([2, 1, 1], [0.5, 0.5, 0.0, 2.5]));
    assert_warns(&open(&[("GFP", 1.0, ""), ("GFP", 2.0, ""), ("RFP", 1.0, "")]), "differ in illumination");
    let stack = open(&[("GFP", 1.0, ""), ("RFP", 1.0, ""), ("GFP", 3.0, ""), ("RFP", 3.0, "")]);
    assert_eq!((contents(&stack), steps(&stack)), (([1, 2, 2], vec![0, 1, 2, 3]), [0.5, 0.5, 2.0, 0.0]));
    assert_eq!(stack.metadata().channel_names, ["GFP", "RFP"]);
    assert_eq!(stack.metadata().info.as_deref(), Some("Plate\nA & B"));
    assert_eq!(positions(stack.path()), [[10.0, -20.0, 1.0]]);
    assert_eq!(staged_images(stack.path()).unwrap()[0].place.scene.as_deref(), Some("B02"));
    survives_damage(stack.path(), stack.path());
}
