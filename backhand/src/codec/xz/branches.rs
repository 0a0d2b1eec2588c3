//! What each branch filter does to a block, closely enough to estimate its gain. These bytes are
//! never stored.
//!
//! A call holds the distance to its target, so calls of one function all differ. A filter adds the
//! position to whatever looks like a call, which makes them alike, and spoils what only looks so.

use crate::codec::repeats::slot_of;

const TALLY_BITS: u32 = 12;

/// How many of the instructions that a filter changes equal an earlier one.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Repeats {
    pub before: usize,
    pub after: usize,
}

impl Repeats {
    pub fn gained(self) -> isize {
        self.after.cast_signed() - self.before.cast_signed()
    }
}

/// Filters `block` with the filter that has this bit in the options.
pub(super) fn make_absolute(filter: u8, block: &mut [u8]) -> Repeats {
    match filter {
        0 => x86(block),
        1 => words(block, |word, at| powerpc(word.swap_bytes(), at).map(u32::swap_bytes)),
        2 => ia64(block),
        3 => words(block, arm),
        4 => thumb(block),
        5 => words(block, |word, at| sparc(word.swap_bytes(), at).map(u32::swap_bytes)),
        6 => words(block, arm64),
        _ => riscv(block),
    }
}

/// Adds `amount` within the bits of `mask`, which are adjacent.
fn add_within(word: u32, mask: u32, amount: u32) -> u32 {
    word & !mask | (word & mask).wrapping_add(amount) & mask
}

/// Offers `convert` each aligned little-endian word, with its position.
fn words(block: &mut [u8], convert: impl Fn(u32, u32) -> Option<u32>) -> Repeats {
    scan(block, 4, |word, at| convert(u32::from_le_bytes(word), at).map(u32::to_le_bytes))
}

/// Offers `convert` the `N` bytes at every `step`, but none that it has changed.
fn scan<const N: usize>(
    block: &mut [u8],
    step: usize,
    convert: impl Fn([u8; N], u32) -> Option<[u8; N]>,
) -> Repeats {
    let mut seen = [[0; 1 << TALLY_BITS]; 2];
    let (mut at, mut repeats) = (0, Repeats::default());
    while let Some(bytes) = block.get_mut(at..).and_then(<[u8]>::first_chunk_mut) {
        let Some(converted) = convert(*bytes, at as u32) else {
            at += step;
            continue;
        };
        repeats.before += usize::from(is_repeat(&mut seen[0], bytes));
        repeats.after += usize::from(is_repeat(&mut seen[1], &converted));
        *bytes = converted;
        at += N;
    }
    repeats
}

fn is_repeat(seen: &mut [u32; 1 << TALLY_BITS], instruction: &[u8]) -> bool {
    let hash =
        instruction.iter().fold(1u32, |it, &byte| it.wrapping_mul(0x0100_0193) ^ u32::from(byte));
    std::mem::replace(&mut seen[slot_of(hash, TALLY_BITS)], hash) == hash
}

/// A call or jump within 16 MiB.
fn x86(block: &mut [u8]) -> Repeats {
    scan(block, 1, |[opcode, operand @ ..]: [u8; 5], at| {
        (opcode & 0xfe == 0xe8 && matches!(operand[3], 0 | 0xff)).then(|| {
            let [a, b, c, d] = u32::from_le_bytes(operand).wrapping_add(at + 5).to_le_bytes();
            [opcode, a, b, c, (d & 1).wrapping_neg()]
        })
    })
}

fn powerpc(word: u32, at: u32) -> Option<u32> {
    (word & 0xfc00_0003 == 0x4800_0001).then(|| add_within(word, 0x03ff_fffc, at))
}

fn arm(word: u32, at: u32) -> Option<u32> {
    (word >> 24 == 0xeb).then(|| add_within(word, 0x00ff_ffff, at / 4 + 2))
}

/// A call within 16 MiB, whose upper bits all hold the sign.
fn sparc(word: u32, at: u32) -> Option<u32> {
    matches!(word >> 22, 0x100 | 0x1ff).then(|| {
        let target = (word.wrapping_add(at / 4) << 9).cast_signed() >> 9;
        0x4000_0000 | target.cast_unsigned() & 0x3fff_ffff
    })
}

/// A call, or the address of a page within 512 MiB, whose lowest two bits lie apart.
fn arm64(word: u32, at: u32) -> Option<u32> {
    if word >> 26 == 0x25 {
        return Some(add_within(word, 0x03ff_ffff, at / 4));
    }
    (word & 0x9f00_0000 == 0x9000_0000 && matches!(word >> 20 & 15, 0 | 15)).then(|| {
        let page = (word >> 29 & 3 | word >> 3 & 0x1f_fffc) + (at >> 12);
        word & 0x9f00_001f | (page & 3) << 29 | (page & 0x1f_fffc) << 3
    })
}

/// A call is two halves, each with 11 bits of the distance.
fn thumb(block: &mut [u8]) -> Repeats {
    scan(block, 2, |bytes, at| {
        let word = u32::from_le_bytes(bytes);
        (word & 0xf800_f800 == 0xf800_f000).then(|| {
            let target = ((word & 0x7ff) << 11 | word >> 16 & 0x7ff) + at / 2 + 2;
            (0xf800_f000 | target >> 11 & 0x7ff | (target & 0x7ff) << 16).to_le_bytes()
        })
    })
}

/// A bundle has three slots of 41 bits, after five bits that say which of them are branches.
fn ia64(block: &mut [u8]) -> Repeats {
    const BRANCH_SLOTS: [u8; 16] = [0, 0, 0, 0, 0, 0, 0, 0, 4, 6, 0, 7, 4, 0, 4, 0];
    scan(block, 16, |bytes, at| {
        let before = u128::from_le_bytes(bytes);
        let branches = BRANCH_SLOTS[usize::from(bytes[0] >> 1 & 15)];
        let mut bundle = before;
        for start in (0..3).filter(|slot| branches >> slot & 1 != 0).map(|slot| 5 + 41 * slot) {
            let instruction = bundle >> start;
            if instruction >> 37 & 15 == 5 && instruction >> 9 & 7 == 0 {
                let distance = (instruction >> 13) as u32;
                let change = distance ^ add_within(distance, 0xf_ffff, at / 16);
                bundle ^= u128::from(change) << (start + 13);
            }
        }
        (bundle != before).then(|| bundle.to_le_bytes())
    })
}

/// A call, or two instructions that build an address in a register. Both get the target with its
/// highest bits first.
fn riscv(block: &mut [u8]) -> Repeats {
    let calls = scan(block, 2, |bytes, at| {
        let word = u32::from_le_bytes(bytes);
        (word & 0xdff == 0x0ef).then(|| {
            let distance =
                word >> 11 & 0x10_0000 | word & 0xf_f000 | word >> 9 & 0x800 | word >> 20 & 0x7fe;
            let target = distance + at;
            let first = bytes[1] & 15 | (target >> 13) as u8 & 0xf0;
            [bytes[0], first, (target >> 9) as u8, (target >> 1) as u8]
        })
    });
    let addresses = scan(block, 2, |bytes, at| {
        let pair = u64::from_le_bytes(bytes);
        let (upper, lower) = (pair as u32, (pair >> 32) as u32);
        let register = upper >> 7 & 31;
        let is_pair = upper & 0x7f == 0x17 && lower & 3 == 3 && lower >> 15 & 31 == register;
        (is_pair && !matches!(register, 0 | 2)).then(|| {
            let target = (upper & !0xfff).wrapping_add_signed(lower.cast_signed() >> 20);
            let target = target.wrapping_add(at).swap_bytes();
            (u64::from(target) << 32 | u64::from(0x117 | lower << 12)).to_le_bytes()
        })
    });
    Repeats { before: calls.before + addresses.before, after: calls.after + addresses.after }
}
