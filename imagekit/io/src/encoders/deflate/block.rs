//! The bits of a block: with codes of its own (RFC 1951, 3.2.5 and 3.2.7), or stored if that is shorter (3.2.4).

use super::huffman::{Code, codes};
use super::token::{DISTANCES, END_OF_BLOCK, LITERALS, Token, extra_bits};

/// The size of the alphabet in which a header gives the codes' lengths.
const CODE_LENGTHS: usize = 19;
const CODE_LENGTH_ORDER: [usize; CODE_LENGTHS] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

const LONGEST_CODE: u8 = 15;
/// A power of two above the number of symbols, so that a masked index needs no check.
const TABLE: usize = 512;
/// For a block's first three bits, unfinished bytes at both ends, and a whole word.
const SPARE_BYTES: usize = 16;

/// Appends bits to a vector, the lowest of each byte first.
pub struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    /// Those of an unfinished byte.
    rest: Bits,
}

#[derive(Clone, Copy, Default)]
struct Bits {
    word: u64,
    count: u32,
}

/// Writes whole words into room that was made for them.
struct Cursor<'a> {
    room: &'a mut [u8],
    at: usize,
    held: Bits,
}

impl<'a> BitWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self { out, rest: Bits::default() }
    }

    /// `write` puts less than `bytes`, by a word.
    #[inline(always)]
    fn with_room(&mut self, bytes: usize, write: impl FnOnce(&mut Cursor<'_>)) {
        let start = self.out.len();
        self.out.resize(start + bytes, 0);
        let mut cursor = Cursor { room: &mut self.out[start..], at: 0, held: self.rest };
        write(&mut cursor);
        let Cursor { at, held, .. } = cursor;
        self.rest = held;
        self.out.truncate(start + at);
    }

    /// Fills the unfinished byte with zeros.
    pub fn finish(&mut self) {
        let Bits { word, count } = std::mem::take(&mut self.rest);
        self.out.extend((count > 0).then_some(word as u8));
    }
}

impl Cursor<'_> {
    /// Takes 56 bits at most.
    #[inline(always)]
    fn put<const N: usize>(&mut self, parts: [Bits; N]) {
        let Bits { word, count } = &mut self.held;
        for part in parts {
            *word |= part.word << *count;
            *count += part.count;
        }
        self.room[self.at..self.at + 8].copy_from_slice(&word.to_le_bytes());
        self.at += *count as usize / 8;
        (*word, *count) = (*word >> (*count & 56), *count % 8);
    }
}

fn number(value: usize, count: u32) -> Bits {
    Bits { word: value as u64, count }
}

fn bits_of(code: Code) -> Bits {
    number(code.bits.into(), code.length.into())
}

/// How often each symbol occurs. Neighbours are often alike, and count apart so that neither waits for the other.
fn counts(tokens: &[Token]) -> [u32; LITERALS + DISTANCES] {
    let (mut apart, (fours, rest)) = ([[0; TABLE]; 4], tokens.as_chunks::<4>());
    let mut add = |tokens: &[Token]| {
        apart
            .iter_mut()
            .zip(tokens)
            .for_each(|(counts, token)| counts[usize::from(token.symbol) % TABLE] += 1);
    };
    fours.iter().for_each(|four| add(four));
    add(rest);
    std::array::from_fn(|symbol| apart.iter().map(|counts| counts[symbol]).sum())
}

/// `tokens` stand for `bytes`.
pub fn write(bytes: &[u8], tokens: &[Token], is_last: bool, writer: &mut BitWriter<'_>) {
    let mut counts = counts(tokens);
    counts[END_OF_BLOCK] = 1;
    let (literals, distances) =
        (codes(&counts[..LITERALS], LONGEST_CODE), codes(&counts[LITERALS..], LONGEST_CODE));
    let header = header(&literals, &distances);
    // Each symbol's code, and its length with the extra bits.
    let mut table = [(Code::default(), 0); TABLE];
    let mut bits: usize = header.iter().map(|part| part.count as usize).sum();
    for (symbol, &code) in literals.iter().chain(&distances).enumerate() {
        table[symbol] = (code, code.length + extra_bits(symbol));
        bits += counts[symbol] as usize * usize::from(table[symbol].1);
    }

    let is_stored = bits / 8 >= bytes.len();
    writer.with_room(SPARE_BYTES + if is_stored { 0 } else { bits / 8 }, |cursor| {
        cursor.put([number(is_last.into(), 1), number(if is_stored { 0 } else { 2 }, 2)]);
        if is_stored {
            return;
        }
        header.iter().for_each(|&part| cursor.put([part]));
        let coded = |Token { symbol, extra }| {
            let (code, count) = table[usize::from(symbol) % TABLE];
            Bits { word: u64::from(code.bits) | u64::from(extra) << code.length, count: count.into() }
        };
        let (pairs, rest) = tokens.as_chunks::<2>();
        pairs.iter().for_each(|&[first, second]| cursor.put([coded(first), coded(second)]));
        rest.iter().for_each(|&token| cursor.put([coded(token)]));
        cursor.put([bits_of(literals[END_OF_BLOCK])]);
    });
    if is_stored {
        writer.finish();
        let length = bytes.len() as u16;
        writer.out.extend([length, !length].map(u16::to_le_bytes).as_flattened());
        writer.out.extend_from_slice(bytes);
    }
}

/// The lengths of both alphabets' codes, in runs, and themselves in a Huffman code.
fn header(literals: &[Code], distances: &[Code]) -> Vec<Bits> {
    let used = |codes: &[Code]| codes.iter().rposition(|code| code.length > 0).map_or(0, |last| last + 1);
    let (literals, distances) = (&literals[..used(literals)], &distances[..used(distances)]);
    let lengths: Vec<_> = literals.iter().chain(distances).map(|code| usize::from(code.length)).collect();
    let (mut runs, mut counts) = (Vec::new(), [0; CODE_LENGTHS]);
    for run in lengths.chunk_by(|a, b| a == b) {
        let mut left = run.len();
        while left > 0 {
            let (symbol, least, extra) = match (run[0], left) {
                (0, 11..) => (18, 11, 7),
                (0, 3..) => (17, 3, 3),
                (_, 3..) if left < run.len() => (16, 3, 2),
                (length, _) => (length, 1, 0),
            };
            let more = (left - least).min((1 << extra) - 1);
            runs.push((symbol, number(more, extra)));
            counts[symbol] += 1;
            left -= least + more;
        }
    }
    let codes = codes(&counts, 7);
    let sizes =
        [number(literals.len() - 257, 5), number(distances.len() - 1, 5), number(CODE_LENGTHS - 4, 4)];
    let own = CODE_LENGTH_ORDER.map(|symbol| number(codes[symbol].length.into(), 3));
    sizes
        .into_iter()
        .chain(own)
        .chain(runs.into_iter().flat_map(|(symbol, extra)| [bits_of(codes[symbol]), extra]))
        .collect()
}
