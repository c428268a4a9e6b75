//! TIFF's LZW encoder (TIFF 6.0, section 13).
//!
//! The strings lie in a hash table with two probes. The rare string that another displaces is no longer found, which
//! misleads no decoder. A trie takes three times as long on a camera's noise.

const CLEAR: u16 = 256;
const END: u16 = 257;
const FIRST_CODE: usize = 258;
/// The table is cleared when this would be the next code, as libtiff does.
const FULL: usize = 4094;

/// Sixteen slots for each code, so that about one string in 32 needs its second.
const HASH_BITS: u32 = 16;
/// 2³² over the golden ratio, for Fibonacci hashing.
const MULTIPLIER: u32 = 0x9e37_79b9;
const CODE_BITS: u32 = 12;
/// A key is a string's last byte, and this bit in its second slot.
const SECOND: u32 = 1 << 8;
const KEY_BITS: u32 = 9;
/// A round ends at each clear code. Its entries have its number, so the table is wiped only when the numbers run out.
const ROUNDS: u32 = 1 << (32 - KEY_BITS - CODE_BITS);

/// For one key, no two prefixes have the same.
#[inline(always)]
fn slot(prefix: u16, key: u32) -> usize {
    usize::from(prefix ^ (key.wrapping_mul(MULTIPLIER) >> (32 - HASH_BITS)) as u16)
}

/// Appends one stream.
pub fn encode(bytes: &[u8], out: &mut Vec<u8>) {
    // From the high bits down: a string's round, its key, and its code.
    let mut table: Box<[u32; 1 << HASH_BITS]> = vec![0; 1 << HASH_BITS].try_into().expect("of that length");
    // What a round emits, each at the code that was next by then, which sets its width.
    let mut emitted = [0; 1 << CODE_BITS];
    let (mut word, mut held) = (u64::from(CLEAR), 9);
    let mut rest = bytes.iter();
    let mut prefix = rest.next().map_or(END, |&byte| byte.into());
    for round in (1..ROUNDS).cycle() {
        let mut next = FIRST_CODE;
        for &byte in rest.by_ref() {
            let key = u32::from(byte);
            let (mut at, mut tag) = (slot(prefix, key), round << KEY_BITS | key);
            let mut entry = table[at];
            if entry >> CODE_BITS != tag && entry >> (CODE_BITS + KEY_BITS) == round {
                (at, tag) = (slot(prefix, key | SECOND), tag | SECOND);
                entry = table[at];
            }
            if entry >> CODE_BITS == tag {
                prefix = entry as u16 % (1 << CODE_BITS);
                continue;
            }
            (emitted[next], table[at]) = (prefix, tag << CODE_BITS | next as u32);
            (prefix, next) = (byte.into(), next + 1);
            if next == FULL {
                break;
            }
        }
        let last: &[u16] = match next {
            FULL => &[CLEAR],
            _ if bytes.is_empty() => &[END],
            _ => &[prefix, END],
        };
        emitted[next..][..last.len()].copy_from_slice(last);
        for (next, &code) in emitted.iter().enumerate().take(next + last.len()).skip(FIRST_CODE) {
            let width = next.ilog2() + 1;
            (word, held) = (word << width | u64::from(code), held + width);
            if held >= 32 {
                held -= 32;
                out.extend(((word >> held) as u32).to_be_bytes());
            }
        }
        if next < FULL {
            break;
        } else if round + 1 == ROUNDS {
            table.fill(0);
        }
    }
    out.extend(&((word << (32 - held)) as u32).to_be_bytes()[..held.div_ceil(8) as usize]);
}
