//! A decoder of LZO1X streams that copies in whole words, which lzokay's does not.

use crate::codec::back_reference::{STEP, copy_match};

/// The distance that long-range matches count from. Exactly this distance ends the stream.
const FAR: usize = 0x4000;

struct LzoCursor<'a> {
    input: &'a [u8],
    output: &'a mut [u8],
    written: usize,
}

impl LzoCursor<'_> {
    #[inline(always)]
    fn byte(&mut self) -> Option<usize> {
        self.input.split_off_first().map(|byte| usize::from(*byte))
    }

    #[inline(always)]
    fn word(&mut self) -> Option<usize> {
        let (word, rest) = self.input.split_first_chunk()?;
        self.input = rest;
        Some(u16::from_le_bytes(*word).into())
    }

    /// The length in the `mask` bits of an instruction. If those are zero, it goes on in the input.
    #[inline(always)]
    fn length(&mut self, instruction: usize, mask: usize) -> Option<usize> {
        if instruction & mask != 0 {
            return Some(instruction & mask);
        }
        let mut length = mask;
        loop {
            match self.byte()? {
                0 => length += 255,
                last => return Some(length + last),
            }
        }
    }

    #[inline(always)]
    fn literals(&mut self, count: usize) -> Option<()> {
        let room = self.output.get_mut(self.written..)?;
        match (self.input.first_chunk::<STEP>(), room.first_chunk_mut()) {
            (Some(from), Some(to)) if count <= STEP => *to = *from,
            _ => room.get_mut(..count)?.copy_from_slice(self.input.get(..count)?),
        }
        self.input = self.input.get(count..)?;
        self.written += count;
        Some(())
    }
}

/// Returns the expanded length, or `None` unless the stream is valid and fits.
pub(super) fn decode(input: &[u8], output: &mut [u8]) -> Option<usize> {
    let mut stream = LzoCursor { input, output, written: 0 };
    // How many literals came last, up to 4. It gives the smallest instructions their meaning.
    let mut state = 0;
    // Only the first byte can announce literals in this way.
    if *input.first()? > 17 {
        let count = stream.byte()? - 17;
        stream.literals(count)?;
        state = count.min(4);
    }
    loop {
        let instruction = stream.byte()?;
        // The instruction's highest set bit picks the form: a short match within 2 KiB, any match
        // within 16 KiB, one within 48 KiB, or else a run of literals or a tiny match.
        let (length, distance, low_bits) = if instruction >= 64 {
            (
                (instruction >> 5) + 1,
                (stream.byte()? << 3) + (instruction >> 2 & 7) + 1,
                instruction,
            )
        } else if instruction >= 32 {
            let length = stream.length(instruction, 31)? + 2;
            let word = stream.word()?;
            (length, (word >> 2) + 1, word)
        } else if instruction >= 16 {
            let length = stream.length(instruction, 7)? + 2;
            let word = stream.word()?;
            let distance = FAR + ((instruction & 8) << 11) + (word >> 2);
            if distance == FAR {
                return (length == 3 && stream.input.is_empty()).then_some(stream.written);
            }
            (length, distance, word)
        } else if state == 0 {
            let count = stream.length(instruction, 15)? + 3;
            stream.literals(count)?;
            state = 4;
            continue;
        } else {
            let distance = (stream.byte()? << 2) + (instruction >> 2) + 1;
            if state == 4 { (3, distance + 2048, instruction) } else { (2, distance, instruction) }
        };
        if distance > stream.written || length > stream.output.len() - stream.written {
            return None;
        }
        copy_match(stream.output, stream.written, distance, length);
        stream.written += length;
        // Up to three literals follow each match.
        state = low_bits & 3;
        stream.literals(state)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_lzokay_on_whole_and_damaged_streams() {
        let squares = (0..9000u32).flat_map(|it| (it * it % 1013).to_string().into_bytes());
        let plain: Vec<u8> = squares.chain([7; 700]).chain((0..=255).cycle().take(600)).collect();
        let stored = lzokay::compress::compress(&[&plain[..], &plain[..300]].concat()).unwrap();
        let mut ours = vec![0; plain.len() + 300];
        let mut theirs = vec![0; plain.len() + 300];
        assert_eq!(decode(&stored, &mut ours), Some(plain.len() + 300));
        assert_eq!(decode(&stored, &mut ours[1..]), None);
        for at in (0..stored.len()).step_by(23) {
            let mut damaged = stored.clone();
            damaged[at] ^= 1 << (at % 8);
            let wanted = lzokay::decompress::decompress(&damaged, &mut theirs).ok();
            let found = decode(&damaged, &mut ours);
            assert!(found.map(|len| &ours[..len]) == wanted.map(|len| &theirs[..len]), "at {at}");
            assert_eq!(decode(&stored[..at], &mut ours), None);
        }
    }
}
