//! CZI files, built after ZEN's layout.

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

pub const GRAY8: i32 = 0;
pub const GRAY16: i32 = 1;

#[derive(Clone)]
pub struct Subblock {
    pub pixel_type: i32,
    pub compression: i32,
    pub is_pyramid: bool,
    /// Name, start, size and stored size.
    pub dimensions: Vec<(u8, [i32; 3])>,
    pub xml: String,
    pub data: Vec<u8>,
}

impl Subblock {
    pub fn new(pixel_type: i32, [width, height]: [i32; 2], data: impl Into<Vec<u8>>) -> Self {
        let dimensions = vec![(b'X', [0, width, width]), (b'Y', [0, height, height])];
        Self {
            pixel_type,
            compression: 0,
            is_pyramid: false,
            dimensions,
            xml: String::new(),
            data: data.into(),
        }
    }

    /// 3 × 2 pixels of one value.
    pub fn flat(value: u8) -> Self {
        Self::new(GRAY8, [3, 2], [value; 6])
    }

    pub fn at(mut self, coordinates: &[(u8, i32)]) -> Self {
        for &(name, start) in coordinates {
            match self.dimensions.iter_mut().find(|(other, _)| *other == name) {
                Some((_, numbers)) => numbers[0] = start,
                None => self.dimensions.push((name, [start, 1, 1])),
            }
        }
        self
    }

    /// Makes its pixels cover twice their width and height.
    pub fn halved(mut self, is_pyramid: bool) -> Self {
        self.dimensions[..2].iter_mut().for_each(|(_, numbers)| numbers[1] *= 2);
        Self { is_pyramid, ..self }
    }

    /// zstd0 with an empty header, else zstd1.
    pub fn zstd(self, header: &[u8]) -> Self {
        let mut data = self.data.clone();
        if header == [3, 1, 1] {
            data = data.iter().step_by(2).chain(data.iter().skip(1).step_by(2)).copied().collect();
        }
        let data = [header, &compress_to_vec(&data[..], CompressionLevel::Fastest)].concat();
        Self { compression: if header.is_empty() { 5 } else { 6 }, data, ..self }
    }

    pub fn entry(&self, offset: usize) -> Vec<u8> {
        let mut entry = [&b"DV"[..], &self.pixel_type.to_le_bytes(), &(offset as u64).to_le_bytes()].concat();
        entry.extend(words(&[0, self.compression]));
        entry.extend([self.is_pyramid.into(), 0, 0, 0, 0, 0]);
        entry.extend(words(&[self.dimensions.len() as i32]));
        for &(name, [start, size, stored]) in &self.dimensions {
            entry.extend(words(&[name.into(), start, size, 0, stored]));
        }
        entry
    }
}

pub fn words(numbers: &[i32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn padded(mut bytes: Vec<u8>, length: usize) -> Vec<u8> {
    bytes.resize(length.max(bytes.len()), 0);
    bytes
}

/// Appends a segment, and returns its offset.
pub fn segment(file: &mut Vec<u8>, name: &str, parts: &[&[u8]]) -> usize {
    let (offset, contents) = (file.len(), parts.concat());
    let size = (contents.len() as u64).to_le_bytes();
    file.extend([&padded(name.into(), 16), &size[..], &size, &contents].concat());
    offset
}

/// The directory comes first, as ZEN reserves room for it there.
pub fn czi(subblocks: &[Subblock], xml: &str, time_stamps: &[f64]) -> Vec<u8> {
    let mut file = Vec::new();
    segment(&mut file, "ZISRAWFILE", &[&padded(words(&[1]), 512)]);
    let link = |file: &mut Vec<u8>, at: usize, offset: usize| {
        file[32 + at..][..8].copy_from_slice(&(offset as u64).to_le_bytes());
    };
    let head = |number: usize, length| padded(words(&[number as i32]), length);
    let entries: Vec<_> = subblocks.iter().flat_map(|subblock| subblock.entry(0)).collect();
    let directory = segment(&mut file, "ZISRAWDIRECTORY", &[&head(subblocks.len(), 128), &entries]);
    link(&mut file, 52, directory);
    let metadata = segment(&mut file, "ZISRAWMETADATA", &[&head(xml.len(), 256), xml.as_bytes()]);
    link(&mut file, 60, metadata);
    if !time_stamps.is_empty() {
        let mut data = words(&[8 + 8 * time_stamps.len() as i32, time_stamps.len() as i32]);
        data.extend(time_stamps.iter().flat_map(|stamp| stamp.to_le_bytes()));
        let offset = (file.len() as u64).to_le_bytes().into();
        let names = [padded("CZTIMS".into(), 8), padded("TimeStamps".into(), 80)].concat();
        let entry = [padded("A1".into(), 12), padded(offset, 28), names].concat();
        segment(&mut file, "ZISRAWATTACH", &[&head(data.len(), 16), &padded(entry.clone(), 240), &data]);
        let attachments = segment(&mut file, "ZISRAWATTDIR", &[&head(1, 256), &entry]);
        link(&mut file, 72, attachments);
    }
    let mut at = directory + 128;
    for subblock in subblocks {
        let entry = subblock.entry(file.len());
        let sizes = words(&[subblock.xml.len() as i32, 0, subblock.data.len() as i32, 0]);
        let parts = [&sizes, &padded(entry.clone(), 240), subblock.xml.as_bytes(), &subblock.data];
        let offset = segment(&mut file, "ZISRAWSUBBLOCK", &parts);
        link(&mut file, at + 6, offset);
        at += entry.len();
    }
    file
}

/// For pixels of 0.5 µm, in slices 2 µm apart.
pub fn xml(dimensions: &str) -> String {
    let distance = |(axis, metres)| format!(r#"<Distance Id="{axis}"><Value>{metres}</Value></Distance>"#);
    let distances = [("X", "5E-07"), ("Y", "5e-007"), ("Z", "2E-06")].map(distance).concat();
    format!(
        "<ImageDocument><Metadata><Information><Image><Dimensions>{dimensions}</Dimensions></Image></Information>\
         <Scaling><Items>{distances}</Items></Scaling></Metadata></ImageDocument>"
    )
}
