//! The work of stitching the files of an OME-TIFF set, measured in the bytes that are allocated.

use std::alloc::{self, GlobalAlloc, System};
use std::cell::Cell;
use std::fs;
use std::path::Path;

use imagekit::ndarray::Array2;
use imagekit::stitch::{Blend, FuseOptions, Grid, Layout, Mosaic, Placement, Scan};
use imagekit::{Xy, Xyz};
use tempfile::tempdir;
use test_support::tiff_builder::{save, stack};

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: alloc::Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: alloc::Layout) {
        // SAFETY: the pointer came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[derive(Clone, Copy, Debug, PartialEq)]
enum XmlIn {
    EachFile,
    FirstFile,
    Companion,
}

/// A row of tiles, each filled with its number. Even and odd ones are two sets. Returns the bytes of the files.
fn save_sets(folder: &Path, count: usize, xml: XmlIn) -> usize {
    let name = |n: usize| format!("t{n:03}.ome.tif");
    let image = |n| {
        format!(
            r#"<Image><Pixels SizeX="3" SizeY="2" SizeZ="1" SizeC="1" SizeT="1" PhysicalSizeX="1"><TiffData IFD="0">
            <UUID FileName="{}">urn:uuid:{n}</UUID></TiffData><Plane PositionX="{}" PositionY="0"/></Pixels></Image>"#,
            name(n),
            3 * n
        )
    };
    for set in 0..2 {
        let images: String = (set..count).step_by(2).map(image).collect();
        let companion = if xml == XmlIn::Companion { format!("{set}.companion.ome") } else { name(set) };
        if xml == XmlIn::Companion {
            fs::write(folder.join(&companion), format!("<OME>{images}</OME>")).unwrap();
        }
        let pointer = format!(r#"<BinaryOnly MetadataFile="{companion}"/>"#);
        for n in (set..count).step_by(2) {
            let content = if xml == XmlIn::EachFile || name(n) == companion { &images } else { &pointer };
            let text =
                format!(r#"<?xml version="1.0"?><!-- <a> --><OME UUID="urn:uuid:{n}">{content}</OME>"#);
            save(folder, &name(n), &stack(&text, [n as u8]));
        }
    }
    folder.read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len() as usize).sum()
}

/// Opens the tiles and reads each, and returns how many bytes opening allocated, and how many reading did.
fn stitch(layout: &Layout, count: usize) -> [usize; 2] {
    let allocated = |pool: &rayon::ThreadPool| pool.install(|| ALLOCATED.get());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let scan = pool.install(|| Scan::open(layout)).unwrap();
    let opening = allocated(&pool);
    let options = FuseOptions::new().blend(Blend::Overlay);
    let mosaic = Mosaic::new(&scan, Placement::of_layout(&scan).positions(), options).unwrap();
    let mut row = Array2::<u8>::zeros((1, 3 * count));
    pool.install(|| mosaic.read_into(0, 0, Xyz::all(0), &mut row)).unwrap();
    assert!(row.iter().enumerate().all(|(x, &value)| value == (x / 3) as u8), "{row}");
    [opening, allocated(&pool) - opening]
}

#[test]
fn work_grows_no_faster_than_the_files() {
    // Both are more files than stay open.
    let counts = [200, 600];
    for xml in [XmlIn::EachFile, XmlIn::FirstFile, XmlIn::Companion] {
        let [few, many] = counts.map(|count| {
            let folder = tempdir().unwrap();
            let bytes = save_sets(folder.path(), count, xml);
            let listed = |header: &str, line: fn(usize) -> String| {
                let path = folder.path().join("layout.txt");
                fs::write(&path, header.to_owned() + &(0..count).map(line).collect::<String>()).unwrap();
                Layout::read(path)
            };
            let layouts = [
                listed("dim = 2\n", |n| format!("t{n:03}.ome.tif; ; ({}, 0)\n", 3 * n)),
                listed("file,x,y\n", |n| format!("t{n:03}.ome.tif,{},0\n", 3 * n)),
                Layout::from_grid(
                    &folder,
                    &Grid::new("t{ppp}.ome.tif", Xy { x: 0.0, y: 0.0 }).size(count, 1),
                ),
                Layout::from_stage([&folder]),
            ];
            (bytes / count, layouts.map(|layout| stitch(&layout.unwrap(), count).map(|bytes| bytes / count)))
        });
        // Per tile. A description is read once, which makes three copies of it.
        let allowed = [3 * many.0.saturating_sub(few.0), 0];
        for (kind, (few, many)) in few.1.into_iter().zip(many.1).enumerate() {
            for step in 0..2 {
                let most = (few[step] + allowed[step]) * 11 / 10;
                assert!(many[step] <= most, "{xml:?}, layout {kind}: {few:?} grew to {many:?}");
            }
        }
    }
}

#[test]
fn a_folder_parses_the_xml_of_its_sets_once() {
    let [few, many] = [50, 200].map(|count| {
        let folder = tempdir().unwrap();
        save_sets(folder.path(), count, XmlIn::Companion);
        let before = ALLOCATED.get();
        let image = imagekit::io::ImageFile::open(folder.path()).unwrap();
        assert!(crate::inspect::corners(&image).into_iter().eq(0..count as u8));
        (ALLOCATED.get() - before) / count
    });
    assert!(many <= few * 11 / 10, "{few} bytes for each file grew to {many}");
}

#[test]
fn a_member_is_known_by_its_own_uuid_and_its_own_xml() {
    let folder = tempdir().unwrap();
    save_sets(folder.path(), 6, XmlIn::EachFile);
    let path = |name: &str| folder.path().join(name);
    fs::rename(path("t004.ome.tif"), path("renamed.tif")).unwrap();
    let mut edited = fs::read(path("t003.ome.tif")).unwrap();
    let at =
        edited.windows(17).enumerate().filter(|(_, text)| text == br#"PhysicalSizeX="1""#).nth(1).unwrap().0;
    edited[at + 15] = b'2';
    fs::write(path("t003.ome.tif"), edited).unwrap();

    let names = ["t000.ome.tif", "t001.ome.tif", "t002.ome.tif", "t003.ome.tif", "renamed.tif"];
    let lines: String = names.iter().zip(0..).map(|(name, n)| format!("{name},{},0\n", 3 * n)).collect();
    fs::write(path("layout.csv"), lines).unwrap();
    let layout = Layout::read(path("layout.csv")).unwrap();
    stitch(&layout, 5);
    assert!(Scan::open(&layout).unwrap().warnings().concat().contains("t003.ome.tif has 2 µm"));
}
