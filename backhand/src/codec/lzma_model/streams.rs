//! Writes what the parser chooses, as raw LZMA or as the chunks of LZMA2.

use super::coder::RangeEncoder;
use super::model::Model;
use super::parser::Parser;
use super::sections::divide;
use crate::kind::LzmaProperties;

/// The most stored bytes in a chunk of either sort.
const CHUNK_LEN: usize = 1 << 16;
/// More than any one step is stored in.
const STEP_LEN: usize = 64;

/// The first byte of a chunk. It says what the decoder must forget.
const END: u8 = 0;
const FIRST_PLAIN: u8 = 1;
const NEXT_PLAIN: u8 = 2;
const SAME_MODEL: u8 = 0x80;
const NEW_PROPERTIES: u8 = 0xc0;
const FIRST_LZMA: u8 = 0xe0;

pub(in crate::codec) fn encode_lzma(
    plain: &[u8],
    properties: LzmaProperties,
    dictionary: u32,
    end_marker: bool,
) -> Vec<u8> {
    let mut parser = Parser::new(plain, dictionary as usize);
    let mut model = Model::new(properties);
    let mut coder = RangeEncoder::new();
    let mut at = 0;
    while at < plain.len() {
        for step in parser.next_steps(&mut model, at, plain.len()) {
            model.code(&mut coder, plain, at, step);
            at += step.len as usize;
        }
    }
    if end_marker {
        model.matches.code_end_marker(&mut coder, &model.history, at);
    }
    coder.finish()
}

/// Chooses the properties itself. `plain` is at most 2 MiB, which one chunk can hold.
pub(in crate::codec) fn encode_lzma2(plain: &[u8], dictionary: u32) -> Vec<u8> {
    let mut parser = Parser::new(plain, dictionary as usize);
    let mut model = Model::new(LzmaProperties::USUAL);
    let mut declared = None;
    let mut stored = Vec::new();
    let mut at = 0;
    for section in divide(plain, dictionary) {
        while at < section.end {
            let start = at;
            let Some(properties) = section.properties else {
                at = section.end.min(start + CHUNK_LEN);
                stored.push(if start == 0 { FIRST_PLAIN } else { NEXT_PLAIN });
                stored.extend(size_field(at - start));
                stored.extend(&plain[start..at]);
                continue;
            };
            let is_new = declared.replace(properties) != Some(properties);
            if is_new {
                model = Model::new(properties);
            }
            let mut coder = RangeEncoder::new();
            'chunk: while at < section.end {
                for step in parser.next_steps(&mut model, at, section.end) {
                    model.code(&mut coder, plain, at, step);
                    at += step.len as usize;
                    if coder.len() + STEP_LEN > CHUNK_LEN {
                        break 'chunk;
                    }
                }
            }
            let control = match (start, is_new) {
                (0, _) => FIRST_LZMA,
                (_, true) => NEW_PROPERTIES,
                (_, false) => SAME_MODEL,
            };
            stored.push(control | ((at - start - 1) >> 16) as u8);
            stored.extend(size_field(at - start));
            stored.extend(size_field(coder.len()));
            stored.extend(is_new.then(|| properties.to_byte()));
            stored.extend(coder.finish());
        }
    }
    stored.push(END);
    stored
}

fn size_field(size: usize) -> [u8; 2] {
    ((size - 1) as u16).to_be_bytes()
}

/// The LZMA2 stream that `bytes` begin with.
pub(in crate::codec) fn lzma2_stream_in(bytes: &[u8]) -> Option<&[u8]> {
    let size = |high, low| usize::from(u16::from_be_bytes([high, low])) + 1;
    let mut len = 0;
    loop {
        len += match *bytes.get(len..)? {
            [END, ..] => return Some(&bytes[..=len]),
            [FIRST_PLAIN | NEXT_PLAIN, high, low, ..] => 3 + size(high, low),
            [NEW_PROPERTIES..=u8::MAX, _, _, high, low, ..] => 6 + size(high, low),
            [SAME_MODEL..NEW_PROPERTIES, _, _, high, low, ..] => 5 + size(high, low),
            _ => return None,
        };
    }
}
