//! A decoder of raw LZMA1 streams that reports how each one ended.
//!
//! LZMA has no checksum, but a stream that was decoded with the right parameters leaves the range
//! coder at zero, which a wrong guess or damage does once in 2^32 tries. General decoders do not
//! expose that for streams without a length, nor do they all take `lc + lp` above 4.

use std::cell::RefCell;
use std::hint::select_unpredictable;

use super::back_reference::copy_match;
use crate::kind::LzmaProperties;

/// How likely the next bit is to be clear, out of 2^11. Each bit moves it a 32nd of the way.
type Probability = u16;
const PROBABILITY_BITS: u32 = 11;
const EVEN: Probability = 1 << (PROBABILITY_BITS - 1);
const END_MARKER: u32 = u32::MAX;
/// The states below this one follow a literal, and the others a match.
const AFTER_MATCH: usize = 7;

/// How a stream ended.
#[derive(Debug, Clone, Copy)]
pub(super) struct StreamEnd {
    pub written: usize,
    pub end_marker: bool,
    /// The input bytes that the stream left unread.
    pub unread: usize,
}

/// The arithmetic decoder. Each bit splits `range` by its probability, and `code` lies in one part.
struct RangeCoder<'a> {
    input: &'a [u8],
    /// Passes the end of the input when that runs out; zeros are read there.
    position: usize,
    range: u32,
    code: u32,
}

impl RangeCoder<'_> {
    #[inline(always)]
    fn normalize(&mut self) {
        if self.range < 1 << 24 {
            let byte = self.input.get(self.position).copied().unwrap_or(0);
            self.position += 1;
            self.range <<= 8;
            self.code = self.code << 8 | u32::from(byte);
        }
    }

    /// For a bit that the caller branches on.
    #[inline(always)]
    fn flag(&mut self, probability: &mut Probability) -> bool {
        let bound = (self.range >> PROBABILITY_BITS) * u32::from(*probability);
        let set = self.code >= bound;
        if set {
            self.range -= bound;
            self.code -= bound;
            *probability -= *probability >> 5;
        } else {
            self.range = bound;
            *probability += ((1 << PROBABILITY_BITS) - *probability) >> 5;
        }
        self.normalize();
        set
    }

    /// Without a branch, for the bits of a value, which no processor predicts. Returns the bit and
    /// the probability's next value.
    #[inline(always)]
    fn bit(&mut self, probability: u32) -> (bool, Probability) {
        let bound = (self.range >> PROBABILITY_BITS) * probability;
        let set = self.code >= bound;
        self.range = select_unpredictable(set, self.range.wrapping_sub(bound), bound);
        self.code = select_unpredictable(set, self.code.wrapping_sub(bound), self.code);
        // Both updates in one: the shift rounds down, and 31 undoes that for a clear bit.
        let target = select_unpredictable(set, 0, (1 << PROBABILITY_BITS) - 31);
        self.normalize();
        (set, (probability as i32 - ((probability as i32 - target) >> 5)) as Probability)
    }

    #[inline(always)]
    fn bit_at(&mut self, probability: &mut Probability) -> usize {
        let (set, next) = self.bit((*probability).into());
        *probability = next;
        usize::from(set)
    }

    /// Reads a value below `N`, highest bit first.
    #[inline(always)]
    fn tree<const N: usize>(&mut self, probabilities: &mut [Probability; N]) -> usize {
        let mut node = 1;
        let mut probability = u32::from(probabilities[1]);
        for _ in 0..N.ilog2() {
            // Both children are fetched before the bit is known, which hides the load's latency.
            let [clear, set] = [0, 1].map(|bit| u32::from(probabilities[(node * 2 + bit) % N]));
            let (bit, next) = self.bit(probability);
            probabilities[node % N] = next;
            node = node * 2 + usize::from(bit);
            probability = select_unpredictable(bit, set, clear);
        }
        node - N
    }

    /// Reads a value of `bits` bits, lowest first.
    #[inline(always)]
    fn reverse_tree<const N: usize>(&mut self, tree: &mut [Probability; N], bits: u32) -> u32 {
        let mut node = 1;
        let mut value = 0;
        for place in 0..bits {
            let bit = self.bit_at(&mut tree[node % N]);
            node = node * 2 + bit;
            value |= (bit as u32) << place;
        }
        value
    }

    /// Reads bits that are as likely set as clear, and so have no probability.
    #[inline(always)]
    fn even_bits(&mut self, bits: u32) -> u32 {
        (0..bits).fold(0, |value, _| {
            self.range >>= 1;
            let set = self.code >= self.range;
            self.code = select_unpredictable(set, self.code.wrapping_sub(self.range), self.code);
            self.normalize();
            value << 1 | u32::from(set)
        })
    }

    /// Reads a literal whose bits are predicted by those of `expected` for as long as they agree.
    #[inline(always)]
    fn matched_literal(&mut self, trees: &mut LiteralTrees, expected: u8) -> u8 {
        let probabilities = trees.as_flattened_mut();
        let mut node = 1;
        let mut agreeing = 0x100;
        let mut expected = usize::from(expected);
        for _ in 0..8 {
            expected <<= 1;
            let expected_bit = expected & agreeing;
            let bit = self.bit_at(&mut probabilities[(agreeing + expected_bit + node) % 0x400]);
            node = node * 2 + bit;
            agreeing = select_unpredictable(bit == 1, expected_bit, agreeing ^ expected_bit);
        }
        node as u8
    }

    #[inline(always)]
    fn length(&mut self, model: &mut LengthModel, position_state: usize) -> usize {
        if !self.flag(&mut model.choices[0]) {
            2 + self.tree(&mut model.short[position_state % 16])
        } else if !self.flag(&mut model.choices[1]) {
            10 + self.tree(&mut model.medium[position_state % 16])
        } else {
            18 + self.tree(&mut model.long)
        }
    }

    #[inline(always)]
    fn distance(&mut self, model: &mut SymbolModel, length: usize) -> u32 {
        let slot = self.tree(&mut model.slots[(length - 2).min(3)]) as u32;
        // The slot gives the top two bits of the distance, and how many more follow.
        if slot < 4 {
            return slot;
        }
        let bits = slot / 2 - 1;
        let base = (2 | slot & 1) << bits;
        if slot < 14 {
            base + self.reverse_tree(&mut model.near[slot as usize], bits)
        } else {
            base + (self.even_bits(bits - 4) << 4) + self.reverse_tree(&mut model.alignment, 4)
        }
    }
}

/// Three trees for each context; the fourth makes the size a power of two.
type LiteralTrees = [[Probability; 256]; 4];

struct LengthModel {
    choices: [Probability; 2],
    short: [[Probability; 8]; 16],
    medium: [[Probability; 8]; 16],
    long: [Probability; 256],
}

const FRESH_LENGTHS: LengthModel = LengthModel {
    choices: [EVEN; 2],
    short: [[EVEN; 8]; 16],
    medium: [[EVEN; 8]; 16],
    long: [EVEN; 256],
};

/// The probabilities of everything but literals. Arrays by state have 16 rows for the 12 states, so
/// that `% 16` can replace the bounds check.
struct SymbolModel {
    is_match: [[Probability; 16]; 16],
    is_long_repeat: [[Probability; 16]; 16],
    /// By state: whether a match repeats a distance, then which of the last four.
    repeats: [[Probability; 4]; 16],
    slots: [[Probability; 64]; 4],
    near: [[Probability; 32]; 14],
    alignment: [Probability; 16],
    lengths: LengthModel,
    repeat_lengths: LengthModel,
}

const FRESH_MODEL: SymbolModel = SymbolModel {
    is_match: [[EVEN; 16]; 16],
    is_long_repeat: [[EVEN; 16]; 16],
    repeats: [[EVEN; 4]; 16],
    slots: [[EVEN; 64]; 4],
    near: [[EVEN; 32]; 14],
    alignment: [EVEN; 16],
    lengths: FRESH_LENGTHS,
    repeat_lengths: FRESH_LENGTHS,
};

/// Decodes until the end marker, the end of `input` or the end of `output`. Returns `None` unless
/// the stream ends cleanly there.
pub(super) fn decode(
    input: &[u8],
    output: &mut [u8],
    properties: LzmaProperties,
) -> Option<StreamEnd> {
    thread_local! {
        static LITERALS: RefCell<Vec<LiteralTrees>> = RefCell::default();
    }
    let [0, code @ ..] = *input.first_chunk::<5>()? else { return None };
    let coder = RangeCoder { input, position: 5, range: u32::MAX, code: u32::from_be_bytes(code) };
    LITERALS.with_borrow_mut(|literals| {
        literals.clear();
        literals.resize(1 << (properties.lc + properties.lp), [[EVEN; 256]; 4]);
        // A header can ask for megabytes of tables, though filling is far faster than decoding.
        crate::limits::note_effort(size_of_val(&literals[..]) / 16);
        decode_symbols(coder, output, literals, properties)
    })
}

fn decode_symbols(
    mut coder: RangeCoder<'_>,
    output: &mut [u8],
    literals: &mut [LiteralTrees],
    LzmaProperties { lc, lp, pb }: LzmaProperties,
) -> Option<StreamEnd> {
    // lp and pb say how many low bits of the position, and lc how many high bits of the previous
    // byte, choose the probabilities. The state, from 0 to 11, recalls the sorts of the last few
    // symbols.
    let literal_mask = (1 << lp) - 1;
    let position_mask = (1 << pb) - 1;
    let mut model = FRESH_MODEL;
    let mut state = 0;
    let mut written = 0;
    let mut previous = 0;
    // The last four distances, each less one.
    let mut recent = [0u32; 4];
    // The last place at which a stream without a marker could have ended. After its true end such
    // a stream yields a few more zeros, which is harmless where the length is not known.
    let mut clean_end = None;
    loop {
        if coder.code == 0 || coder.position > coder.input.len() {
            let Some(unread) = coder.input.len().checked_sub(coder.position) else {
                return clean_end;
            };
            if unread == 0 || written == output.len() {
                clean_end = Some(StreamEnd { written, end_marker: false, unread });
            }
        }
        let position_state = written & position_mask;
        if !coder.flag(&mut model.is_match[state % 16][position_state % 16]) {
            if written >= output.len() {
                return clean_end;
            }
            let context = (written & literal_mask) << lc | usize::from(previous) >> (8 - lc);
            let trees = literals.get_mut(context)?;
            previous = if state < AFTER_MATCH {
                coder.tree(&mut trees[0]) as u8
            } else {
                coder.matched_literal(
                    trees,
                    *output.get(written.wrapping_sub(recent[0] as usize + 1))?,
                )
            };
            output[written] = previous;
            written += 1;
            state = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 4, 5, 0, 0, 0, 0][state % 16];
            continue;
        }

        // A match, at a new distance or at one of the last four.
        let after_literal = state < AFTER_MATCH;
        let repeats = &mut model.repeats[state % 16];
        let length;
        if !coder.flag(&mut repeats[0]) {
            length = coder.length(&mut model.lengths, position_state);
            recent = [coder.distance(&mut model, length), recent[0], recent[1], recent[2]];
            state = if after_literal { 7 } else { 10 };
            // One writer cuts off the last four bytes of the marker, which blurs only its low bits.
            let is_cut_short = written == output.len() && coder.position > coder.input.len();
            if is_cut_short && length == 2 && recent[0] | 0xffff == END_MARKER {
                return Some(StreamEnd { written, end_marker: false, unread: 0 });
            }
            if recent[0] == END_MARKER {
                let unread =
                    coder.input.len().checked_sub(coder.position).filter(|_| coder.code == 0);
                return unread.map(|unread| StreamEnd { written, end_marker: true, unread });
            }
        } else {
            let mut single_byte = false;
            if !coder.flag(&mut repeats[1]) {
                single_byte =
                    !coder.flag(&mut model.is_long_repeat[state % 16][position_state % 16]);
            } else if !coder.flag(&mut repeats[2]) {
                recent = [recent[1], recent[0], recent[2], recent[3]];
            } else if !coder.flag(&mut repeats[3]) {
                recent = [recent[2], recent[0], recent[1], recent[3]];
            } else {
                recent = [recent[3], recent[0], recent[1], recent[2]];
            }
            (length, state) = if single_byte {
                (1, if after_literal { 9 } else { 11 })
            } else {
                let length = coder.length(&mut model.repeat_lengths, position_state);
                (length, if after_literal { 8 } else { 11 })
            };
        }
        if recent[0] as usize >= written || length > output.len() - written {
            return None;
        }
        copy_match(output, written, recent[0] as usize + 1, length);
        written += length;
        previous = output[written - 1];
    }
}
