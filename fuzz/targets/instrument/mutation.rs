//! Changes that leave a file's offsets and lengths true. Those of libFuzzer seldom get past them.

pub use fastrand::Rng as Random;

pub const ND2_MAGIC: &[u8] = b"\xda\xce\xbe\x0a";

/// Changes a file, or gives `None` if it finds nothing to change.
pub type Rewrite = fn(&mut Vec<u8>, &mut Random) -> Option<()>;

/// Where `needle` occurs.
pub fn find<'a>(bytes: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    // Comparing slices goes through a hook of libFuzzer's, which is slow.
    let firsts = (0..bytes.len()).filter(|&at| bytes[at] == needle[0]);
    firsts.filter(|&at| bytes[at..].starts_with(needle))
}

/// The little-endian number of 32 bits at `at`.
fn get(file: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize)
}

fn set(file: &mut [u8], at: usize, number: usize) -> Option<()> {
    *file.get_mut(at..)?.first_chunk_mut()? = (number as u32).to_le_bytes();
    Some(())
}

/// Puts a small or an extreme number where there is likely to be one.
#[expect(clippy::ptr_arg, reason = "it is a Rewrite")]
pub fn binary_number(file: &mut Vec<u8>, random: &mut Random) -> Option<()> {
    let bytes = 1 << random.usize(..4);
    let places = file.len().checked_sub(bytes)? + 1;
    let mut places = std::iter::repeat_with(|| random.usize(..places)).take(8);
    let at = places.find(|&at| file[at] != 0 && (at == 0 || file[at - 1] == 0))?;
    let number = match random.u8(..4) {
        0 => random.u64(..12),
        1 => u64::MAX - random.u64(..3),
        2 => [f64::MAX, f64::NAN, f64::INFINITY, 5e-324][random.usize(..4)].to_bits() >> (64 - 8 * bytes),
        _ => (1 << random.usize(..8 * bytes)) - random.u64(..2),
    };
    file[at..at + bytes].copy_from_slice(&number.to_le_bytes()[..bytes]);
    Some(())
}

/// A part of a file with another decimal number, or as libFuzzer changes it.
fn changed(part: &[u8], random: &mut Random) -> Vec<u8> {
    const NUMBERS: &str = "0 1 2 3 5 -1 65536 1048576 2147483647 -2147483648 4294967295 4294967296 \
        9223372036854775807 9223372036854775808 18446744073709551615 1e308 -1e308 1e-320 NaN inf";
    let mut part = part.to_vec();
    let is_number = |&at: &usize| part[at].is_ascii_digit() && !part[at - 1].is_ascii_alphanumeric();
    let numbers: Vec<_> = (1..part.len()).filter(is_number).collect();
    if let Some(start) = random.choice(numbers).filter(|_| random.bool()) {
        let length = part[start..].iter().take_while(|&&byte| byte.is_ascii_digit() || byte == b'.').count();
        let number = random.choice(NUMBERS.split(' ').collect::<Vec<_>>()).unwrap();
        part.splice(start..start + length, number.bytes());
    } else {
        let (size, most) = (part.len(), part.len() + 256);
        part.resize(most, 0);
        let size = libfuzzer_sys::fuzzer_mutate(&mut part, size, most);
        part.truncate(size);
    }
    part
}

/// Changes the `length` bytes that follow a `header` at `start`, and moves both to the end. Gives the new
/// offset of the header, and the new length.
fn move_to_end(
    file: &mut Vec<u8>,
    [start, header, length]: [usize; 3],
    random: &mut Random,
) -> Option<[usize; 2]> {
    let (head, part) = file.get(start..start + header + length)?.split_at(header);
    let moved = [head, &changed(part, random)].concat();
    if start + header + length == file.len() {
        file.truncate(start);
    }
    file.extend(&moved);
    Some([file.len() - moved.len(), moved.len() - header])
}

pub fn czi_xml(file: &mut Vec<u8>, random: &mut Random) -> Option<()> {
    const OFFSET_AT: usize = 92;
    let segment = get(file, OFFSET_AT)?;
    let length = get(file, segment + 32)?;
    let [segment, length] = move_to_end(file, [segment, 32 + 256, length], random)?;
    set(file, OFFSET_AT, segment)?;
    set(file, segment + 16, 256 + length)?;
    set(file, segment + 24, 256 + length)?;
    set(file, segment + 32, length)
}

pub fn lif_xml(file: &mut Vec<u8>, random: &mut Random) -> Option<()> {
    const START: usize = 13;
    let end = START + 2 * get(file, 9)?;
    let narrow: Vec<_> = file.get(START..end)?.iter().step_by(2).copied().collect();
    let xml = changed(&narrow, random);
    file.splice(START..end, xml.iter().flat_map(|&byte| [byte, 0]));
    set(file, 4, 5 + 2 * xml.len())?;
    set(file, 9, xml.len())
}

pub fn nd2_chunk(file: &mut Vec<u8>, random: &mut Random) -> Option<()> {
    let chunks: Vec<_> = find(file, ND2_MAGIC).collect();
    let (&map, others) = chunks.split_last()?;
    let chunk = *random.choice(others)?;
    let (start, length) = (chunk + 16 + get(file, chunk + 4)?, get(file, chunk + 8)?);
    let data = changed(file[..map].get(start..start + length)?, random);
    let moved = |offset: usize| offset + data.len() - length;
    // In the map, each offset follows a name that ends with this mark.
    for at in find(&file[map..], b"!").map(|at| map + at + 1).collect::<Vec<_>>() {
        if let Some(offset) =
            get(file, at).filter(|offset| *offset >= start + length && chunks.contains(offset))
        {
            set(file, at, moved(offset))?;
        }
    }
    set(file, chunk + 8, data.len())?;
    file.splice(start..start + length, data);
    Some(())
}

/// Changes a tag of text in a little-endian classic TIFF.
pub fn tiff_text(file: &mut Vec<u8>, random: &mut Random) -> Option<()> {
    const ASCII: usize = 2;
    let (mut directory, mut texts) = (get(file, 4)?, Vec::new());
    for _ in 0..random.usize(1..5) {
        let Some(count) = get(file, directory).filter(|_| directory != 0) else { break };
        let entries = directory + 2..directory + 2 + 12 * (count & 0xff);
        directory = get(file, entries.end)?;
        texts.extend(entries.step_by(12).filter(|&at| get(file, at).is_some_and(|tag| tag >> 16 == ASCII)));
    }
    let entry = random.choice(texts)?;
    let text = [get(file, entry + 8)?, 0, get(file, entry + 4)?];
    let [offset, length] = move_to_end(file, text, random)?;
    set(file, entry + 4, length)?;
    set(file, entry + 8, offset)
}
