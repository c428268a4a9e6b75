//! LZ77: finding bytes that have come before.

use std::ops::Range;

use super::BLOCK_BYTES;
use super::token::{LONGEST, Token, WINDOW};

/// The table has a place for each byte of the window.
const HASH_BITS: u32 = 15;
/// 2⁶⁴ over the golden ratio, for Fibonacci hashing.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// About what a match costs: 13 extra bits of distance, and two codes.
const MATCH_BITS: f32 = 22.0;
/// The bytes whose entropy stands for a block's are this far apart. A prime meets each byte of a pixel alike.
const SAMPLE_STEP: usize = 61;
/// Most runs of literals in a camera's image are no longer.
const FEW_LITERALS: usize = 32;

/// For each slot, 16 further bits of the last hash that led to it, and below them the low bits of its position.
type Table = [u32; 1 << HASH_BITS];

pub struct Matcher<'a> {
    bytes: &'a [u8],
    latest: Box<Table>,
    /// Room for a block's.
    tokens: Vec<Token>,
}

impl<'a> Matcher<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let latest = vec![0; 1 << HASH_BITS].try_into().expect("of that length");
        Self { bytes, latest, tokens: vec![Token::default(); bytes.len().min(BLOCK_BYTES)] }
    }

    /// Those of a block, which follows the one before. Only every `STEP`th position is looked up, and a match grows backward from there.
    pub fn tokens<const STEP: usize>(&mut self, block: Range<usize>) -> &[Token] {
        let (bytes, latest, tokens) = (&self.bytes[..block.end], &mut *self.latest, &mut self.tokens[..]);
        let shortest = shortest_match(&bytes[block.start..]);
        // The shift leaves the later bytes of a word out of its hash.
        let multiplier = MULTIPLIER << (64 - 8 * shortest);
        // Enters a position, and tells how far back its hash last came.
        let mut enter = |at: usize, word: &[u8; 8]| {
            let hash = u64::from_le_bytes(*word).wrapping_mul(multiplier) >> (64 - HASH_BITS - 16);
            let entry = (hash as u32) << 16 | u32::from(at as u16);
            let before = std::mem::replace(&mut latest[(hash >> 16) as usize], entry);
            ((entry ^ before) >> 16 == 0).then_some(usize::from(entry.wrapping_sub(before) as u16))
        };
        // The tokens stand for the bytes before `done`.
        let (mut done, mut count) = (block.start, 0);
        let mut at = done.next_multiple_of(STEP);
        while let Some(word) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let Some(distance) = enter(at, word).filter(|distance| (1..=at.min(WINDOW)).contains(distance))
            else {
                at += STEP;
                continue;
            };
            let grows = STEP > 1 && at > done.max(distance) && bytes[at - 1] == bytes[at - 1 - distance];
            let start = at - usize::from(grows);
            let length =
                common_length(&bytes[start - distance..], &bytes[start..bytes.len().min(start + LONGEST)]);
            if length < shortest {
                at += STEP;
                continue;
            }
            copy_literals(&bytes[done..], start - done, &mut tokens[count..]);
            count += start - done;
            tokens[count..count + 2].copy_from_slice(&Token::repeat(length, distance));
            (done, count) = (start + length, count + 2);
            at = done.next_multiple_of(STEP);
            for within in (1..4).filter(|back| back % STEP == 0).map(|back| at - back).rev() {
                bytes[within..].first_chunk().map(|word| enter(within, word));
            }
        }
        copy_literals(&bytes[done..], bytes.len() - done, &mut tokens[count..]);
        &tokens[..count + bytes.len() - done]
    }
}

/// May copy more than `count`, since a fixed number takes no branch that depends on the noise.
#[inline(always)]
fn copy_literals(bytes: &[u8], count: usize, tokens: &mut [Token]) {
    let mut copy = |count: usize| {
        tokens[..count]
            .iter_mut()
            .zip(&bytes[..count])
            .for_each(|(token, &byte)| *token = Token::literal(byte));
    };
    if count <= FEW_LITERALS && bytes.len() >= FEW_LITERALS { copy(FEW_LITERALS) } else { copy(count) }
}

/// How many bytes, from 4 to 8, cost as much as a match, by their entropy `−Σ p log₂ p`.
fn shortest_match(bytes: &[u8]) -> usize {
    let mut counts = [0_u16; 256];
    bytes.iter().step_by(SAMPLE_STEP).for_each(|&byte| counts[usize::from(byte)] += 1);
    let total = bytes.len().div_ceil(SAMPLE_STEP) as f32;
    let shares = counts.into_iter().filter(|&count| count > 0).map(|count| f32::from(count) / total);
    let entropy: f32 = shares.map(|share| share * share.recip().log2()).sum();
    ((MATCH_BITS / entropy.abs()).round() as usize).clamp(4, 8)
}

/// `earlier` is the longer.
fn common_length(earlier: &[u8], own: &[u8]) -> usize {
    let mut length = 0;
    for (&a, &b) in earlier.as_chunks().0.iter().zip(own.as_chunks().0) {
        match u64::from_le_bytes(a) ^ u64::from_le_bytes(b) {
            0 => length += 8,
            differing => return length + differing.trailing_zeros() as usize / 8,
        }
    }
    length + earlier[length..].iter().zip(&own[length..]).take_while(|(a, b)| a == b).count()
}
