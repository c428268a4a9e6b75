//! Writes uncompressed CZI and ND2 files, with no more metadata than their readers need.

use std::io::{self, Write};

/// Square planes of `u16`, in the order t, c.
pub struct Movie<'a> {
    pub side: usize,
    pub channels: usize,
    pub samples: &'a [u16],
}

fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u32).to_le_bytes()).collect()
}

fn long(number: usize) -> [u8; 8] {
    (number as u64).to_le_bytes()
}

fn padded(bytes: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(length.max(bytes.len()), 0);
    bytes
}

/// Counts what is written.
struct Output<W> {
    file: W,
    length: usize,
}

impl<W: Write> Output<W> {
    fn put(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.length += parts.iter().map(|part| part.len()).sum::<usize>();
        parts.iter().try_for_each(|part| self.file.write_all(part))
    }

    fn czi_segment(&mut self, name: &str, parts: &[&[u8]]) -> io::Result<()> {
        let size = long(parts.iter().map(|part| part.len()).sum());
        self.put(&[&padded(name.as_bytes(), 16), &size, &size])?;
        self.put(parts)
    }

    /// Gives the chunk's entry in the map.
    fn nd2_chunk(&mut self, name: &str, room: usize, parts: &[&[u8]]) -> io::Result<Vec<u8>> {
        let (offset, size) = (long(self.length), long(parts.iter().map(|part| part.len()).sum()));
        let field = padded(name.as_bytes(), room);
        self.put(&[&words(&[0x0abe_ceda, field.len()]), &size, &field])?;
        self.put(parts)?;
        Ok([name.as_bytes(), &offset, &size].concat())
    }
}

/// A named value of ND2's metadata.
fn value(kind: u8, name: &str, bytes: &[u8]) -> Vec<u8> {
    let wide = name.bytes().chain([0]).flat_map(|byte| [byte, 0]);
    [kind, name.len() as u8 + 1].into_iter().chain(wide).chain(bytes.iter().copied()).collect()
}

fn count(name: &str, number: usize) -> Vec<u8> {
    value(3, name, &words(&[number]))
}

fn level(name: &str, items: &[Vec<u8>]) -> Vec<u8> {
    let inside = items.concat();
    let head = [&words(&[items.len()])[..], &long(2 * name.len() + 16 + inside.len())].concat();
    value(11, name, &[head, inside, vec![0; 8 * items.len()]].concat())
}

impl Movie<'_> {
    pub fn write_czi(&self, file: impl Write) -> io::Result<()> {
        const GRAY16: usize = 1;
        const SEGMENT_HEADER: usize = 32;
        let (side, mut out) = (self.side, Output { file, length: 0 });
        let planes = self.samples.chunks(side * side);
        let (start, subblock_bytes) = (SEGMENT_HEADER + 512, SEGMENT_HEADER + 256 + 2 * side * side);
        let header = [&padded(&[1], 52)[..], &long(start + planes.len() * subblock_bytes)].concat();
        out.czi_segment("ZISRAWFILE", &[&padded(&header, 512)])?;
        let mut directory = padded(&words(&[planes.len()]), 128);
        for (n, plane) in planes.enumerate() {
            let axes = [
                (b'X', 0, side),
                (b'Y', 0, side),
                (b'C', n % self.channels, 1),
                (b'T', n / self.channels, 1),
            ];
            let axes = axes.map(|(name, start, size)| words(&[name.into(), start, size, 0, size])).concat();
            let entry =
                [&b"DV"[..], &words(&[GRAY16]), &long(out.length), &[0; 14], &words(&[4]), &axes].concat();
            let sizes = words(&[0, 0, size_of_val(plane), 0]);
            out.czi_segment("ZISRAWSUBBLOCK", &[&sizes, &padded(&entry, 240), bytemuck::cast_slice(plane)])?;
            directory.extend(entry);
        }
        out.czi_segment("ZISRAWDIRECTORY", &[&directory])
    }

    pub fn write_nd2(&self, file: impl Write) -> io::Result<()> {
        /// With its header and time stamp, it puts a frame's pixels a page after the chunk's start.
        const FRAME_NAME_BYTES: usize = 4072;
        let (side, channels, mut out) = (self.side, self.channels, Output { file, length: 0 });
        out.nd2_chunk("ND2 FILE SIGNATURE CHUNK NAME01!", 0, &[&padded(b"Ver3.0", 64)])?;
        out.put(&[&vec![0; 4096 - out.length]])?;
        let (frames, mut map) = (self.samples.chunks(channels * side * side), Vec::new());
        let (times, mut pixels) = (frames.len(), vec![0; channels * side * side]);
        for (t, frame) in frames.enumerate() {
            for (c, plane) in frame.chunks(side * side).enumerate() {
                pixels[c..].iter_mut().step_by(channels).zip(plane).for_each(|(to, from)| *to = *from);
            }
            let name = format!("ImageDataSeq|{t}!");
            map.extend(out.nd2_chunk(&name, FRAME_NAME_BYTES, &[&[0; 8], bytemuck::cast_slice(&pixels)])?);
        }
        let attributes = [
            ("uiWidth", side),
            ("uiWidthBytes", 2 * channels * side),
            ("uiHeight", side),
            ("uiComp", channels),
            ("uiBpcInMemory", 16),
            ("uiBpcSignificant", 16),
            ("uiSequenceCount", times),
            ("eCompression", 2),
            ("ePixelType", 1),
        ];
        let seconds = ["dStart", "dPeriod", "dDuration"].map(|name| value(6, name, &1e3_f64.to_le_bytes()));
        let time_loop = level("uLoopPars", &[&[count("uiCount", times)], &seconds[..]].concat());
        let planes =
            Vec::from_iter((0..channels).map(|c| level(&format!("a{c}"), &[count("uiCompCount", 1)])));
        let planes = level("sPicturePlanes", &[count("uiCount", channels), level("sPlaneNew", &planes)]);
        for (name, data) in [
            ("ImageAttributesLV!", level("SLxImageAttributes", &attributes.map(|(name, n)| count(name, n)))),
            ("ImageMetadataLV!", level("SLxExperiment", &[count("eType", 1), time_loop])),
            ("ImageMetadataSeqLV|0!", level("SLxPictureMetadata", &[planes])),
        ] {
            map.extend(out.nd2_chunk(name, 0, &[&data])?);
        }
        let end = [&map[..], b"ND2 CHUNK MAP SIGNATURE 0000001!", &long(out.length)];
        out.nd2_chunk("ND2 FILEMAP SIGNATURE NAME 0001!", 0, &end).map(drop)
    }
}
