//! Tables that are written, read back and applied.

use imagekit::drift::{Drift, Model};
use imagekit::ndarray::Array3;
use imagekit::{Shift, View};

/// As the first release wrote it.
const RELEASED: &str = "frame,x,y,z,correlation,status\n0,0.0000,0.0000,0.0000,0.9712,ok\n\
                        1,0.7481,-0.2530,0.0000,0.0000,no-signal\n2,1.4962,-0.5060,0.0000,0.9698,unreliable\n";

fn read(table: impl AsRef<[u8]>) -> imagekit::Result<Drift> {
    Drift::from_csv(table.as_ref(), &View::frames(&Array3::<u8>::zeros((3, 20, 30))))
}

#[test]
fn a_released_table_opens_as_people_save_it() {
    let drift = read(RELEASED).unwrap();
    assert_eq!((drift.to_csv().as_str(), drift.model()), (RELEASED, Model::Translation));
    assert_eq!(
        (drift.frames()[2].shift(), Vec::from_iter(drift.marked())),
        (Shift::xy(1.4962, -0.506), vec![1, 2])
    );
    let lines = Vec::from_iter(RELEASED.lines());
    let quoted = lines.iter().map(|line| format!("\"{}\"\r", line.replace(',', "\",\"").replace('.', ",")));
    for table in [
        format!("\u{feff}Mouse 7, day 2\r\n\r\n{},,,,,\r\n", RELEASED.to_uppercase().replace('\n', "\r\n"))
            .into_bytes(),
        RELEASED.replace(',', ";").replace('.', ",").into_bytes(),
        quoted.collect::<String>().into_bytes(),
        [0, 3, 1, 2].map(|at| lines[at]).join("\n").into_bytes(),
        format!("\u{feff}{}", RELEASED.replace(',', "\t"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
    ] {
        assert_eq!(read(&table).unwrap(), drift, "{}", String::from_utf8_lossy(&table));
    }
}

#[test]
fn a_table_that_does_not_fit_is_refused_by_its_cause() {
    let with = |columns: &str, cells: &str| format!("x,y,{columns}\n{}", format!("0,0,{cells}\n").repeat(3));
    let field = "knots,origin,spacing,field_x,field_y,field_z";
    for (table, text) in [
        ("frame,dx,dy\n".into(), "no header with the columns x and y"),
        (RELEASED.replace("0.7481", "nan"), "line 3: 'nan' under x"),
        (RELEASED.replace("0.7481", "0,7481"), "line 3: it has more cells"),
        (RELEASED.replace("\n2,", "\n1,"), "frame 2 is not in its place"),
        (RELEASED[..64].into(), "1 frames, but the movie has 3"),
        (with("z", "1"), "frames are planes"),
        (with("size", "30 21 1"), "30×21×1, but the movie's are 30×20×1"),
        (with("turn", "0 0 0 0 1 0 0 0 1"), "no inverse"),
        (with("size,turn", "30 20 1"), "line 2: it has fewer cells"),
        (with("degrees,turn", "5,1 0 0 0 1 0 0 0 1"), "not those of its turn"),
        (with("knots,field_x", "4 1 1,0 0 0 0"), "lack the column origin"),
        (with(field, "4 1 1,0 0 0,8 8 1,1 2 3,,"), "3 numbers under field_x, and 4 are needed"),
        (with(field, "2000000000 2000000000 2000000000,0 0 0,8 8 1,,,"), "that of its knots"),
    ] {
        let error = read(&table).map_or_else(|error| error.to_string(), |_| "no error".into());
        assert!(error.contains(text), "{table}: {error}");
    }
}
