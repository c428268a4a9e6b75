//! BloscLZ, a relative of FastLZ: runs of literals and matches, each after a control byte.

/// The greatest distance that a control byte and one more can hold. It says that two further bytes add to it.
const FAR: usize = 8191;

/// How many bytes of `out` the stream fills, if it is valid.
pub fn decode(mut data: &[u8], out: &mut [u8]) -> Option<usize> {
    let next = |data: &mut &[u8]| data.split_off_first().map(|&byte| usize::from(byte));
    // The first is always a run of literals.
    let (mut control, mut filled) = (next(&mut data)? & 31, 0);
    loop {
        let (kind, low) = (control >> 5, control & 31);
        if kind == 0 {
            out.get_mut(filled..=filled + low)?.copy_from_slice(data.split_off(..=low)?);
            filled += low + 1;
        } else {
            let (mut length, mut goes_on) = (kind + 2, kind == 7);
            while goes_on {
                let more = next(&mut data)?;
                (length, goes_on) = (length + more, more == 255);
            }
            let mut distance = low << 8 | next(&mut data)?;
            if distance == FAR {
                distance += next(&mut data)? << 8 | next(&mut data)?;
            }
            let (start, end) = (filled.checked_sub(distance + 1)?, filled + length);
            let out = out.get_mut(..end)?;
            // A match may overlap itself, and what is copied then doubles.
            while filled < end {
                let count = (filled - start).min(end - filled);
                out.copy_within(start..start + count, filled);
                filled += count;
            }
        }
        let Some(following) = next(&mut data) else { return Some(filled) };
        control = following;
    }
}
