//! The names of dialects, such as `be_v3_1_qshs_lzma13`.

use std::fmt::Write;

use super::dialect::{Dialect, Endian, is_known_magic};
use super::framing::{Framing, LzmaProperties, PropertySource};
use crate::error::{BackhandError, Result};

pub(super) fn parse(name: &str) -> Result<Dialect> {
    parse_words(name).ok_or_else(|| {
        BackhandError::invalid(format!(
            "unknown kind {name:?}: expected a name such as le_v4_0, be_v4_0, avm_be_v4_0, \
             le_v2_1, be_v3_0_lzma0_lc0 or le_v3_0_hsqt_lzma4"
        ))
    })
}

fn parse_words(name: &str) -> Option<Dialect> {
    let mut words = name.split('_').peekable();
    let avm = words.next_if_eq(&"avm").is_some();
    let endian = match words.next()? {
        "le" => Endian::Little,
        "be" => Endian::Big,
        _ => return None,
    };
    let major = words.next()?.strip_prefix('v')?.parse().ok().filter(|it| (1..=4).contains(it))?;
    let mut dialect = Dialect::standard(endian, major, words.next()?.parse().ok()?);
    if major == 4 && dialect.minor != 0 || major != 4 && avm {
        return None;
    }
    if avm {
        dialect = dialect.avm();
    } else if dialect.minor == u16::from(b'L') {
        // AVM announces LZMA without a header by the minor version 76, the letter L.
        dialect.framing = Some(Framing::skipping(0, LzmaProperties::USUAL));
    }
    words.try_for_each(|word| apply(&mut dialect, word)).map(|()| dialect)
}

/// Applies one of the words that follow the version.
fn apply(dialect: &mut Dialect, word: &str) -> Option<()> {
    let number = |prefix: &str| word.strip_prefix(prefix)?.parse::<u8>().ok();
    if word == "check" && dialect.major < 4 {
        dialect.check_bytes = true;
    } else if let Some(len) = number("lzma") {
        dialect.framing =
            Some(*Framing::LISTED.iter().find(|it| it.header_len == usize::from(len))?);
    } else if let Some(len) = number("skip") {
        dialect.framing = Some(Framing::skipping(len.into(), LzmaProperties::USUAL));
    } else if let Some(value) = ["lc", "lp", "pb"].into_iter().find_map(number) {
        let PropertySource::Implied(old) = &mut dialect.framing.as_mut()?.properties else {
            return None;
        };
        let pick = |prefix: &str, old: u8| if word.starts_with(prefix) { value } else { old };
        *old = LzmaProperties::new(pick("lc", old.lc), pick("lp", old.lp), pick("pb", old.pb))?;
    } else if let Some(digits) = word.strip_prefix("magic").filter(|it| it.len() == 8) {
        dialect.magic = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    } else {
        dialect.magic = word.as_bytes().try_into().ok().filter(|it| is_known_magic(*it))?;
    }
    Some(())
}

pub(super) fn name(dialect: &Dialect) -> String {
    let mut name = format!(
        "{}{}_v{}_{}",
        if dialect.size_in_time || dialect.length_endian != dialect.endian { "avm_" } else { "" },
        if dialect.endian == Endian::Big { "be" } else { "le" },
        dialect.major,
        dialect.minor
    );
    let mut add = |word: &str, value: &dyn std::fmt::Display| {
        // Writing to a string cannot fail.
        let _ = write!(name, "_{word}{value}");
    };
    if !is_known_magic(dialect.magic) {
        add("magic", &format_args!("{:08x}", u32::from_be_bytes(dialect.magic)));
    } else if !dialect.has_standard_magic() {
        add("", &dialect.magic.escape_ascii());
    }
    if dialect.check_bytes {
        add("check", &"");
    }
    if let Some(framing) = dialect.framing {
        add(if framing.is_opaque() { "skip" } else { "lzma" }, &framing.header_len);
        if let PropertySource::Implied(LzmaProperties { lc, lp, pb }) = framing.properties {
            for (word, value, usual) in [("lc", lc, 3), ("lp", lp, 0), ("pb", pb, 2)] {
                if value != usual {
                    add(word, &value);
                }
            }
        }
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        for target in [
            "le_v4_0",
            "avm_be_v4_0",
            "le_v2_1_check",
            "be_v3_0_lzma0_lc0",
            "le_v3_0_hsqt_lzma4",
            "be_v3_1_magic41424344_skip7_lp2_pb0",
        ] {
            assert_eq!(name(&parse(target).unwrap()), target);
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for target in ["", "le_v5_0", "le_v4_1", "le_v3_0_lzma6", "le_v3_0_lc0", "le_v3_0_lzam"] {
            assert!(parse(target).is_err(), "{target}");
        }
    }
}
