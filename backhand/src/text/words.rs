//! The one splitter of a line into words. What differs between the formats is a [`Quoting`].

use std::borrow::Cow;

use crate::error::{BackhandError, Result};
use crate::escape::{Notation, spell};

/// How a format protects the spaces in a word.
#[derive(Clone, Copy)]
pub(crate) struct Quoting {
    /// The bytes that open and close a quotation.
    quotes: &'static [u8],
    /// Whether a `#` at the start of a word ends the line.
    has_comments: bool,
    backslash: Backslash,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backslash {
    /// It stays in the word, for the caller to interpret.
    Stays,
    /// It protects whatever byte follows.
    ProtectsAll,
    /// It protects only what has a meaning where it stands, and otherwise stays, as a glob needs.
    /// Within double quotes `\xNN` is any byte, and within single ones it means nothing.
    AsInShell,
}

impl Quoting {
    /// Edit scripts: as in a shell that expands nothing.
    pub const SCRIPT: Self =
        Self { quotes: b"\"'", has_comments: true, backslash: Backslash::AsInShell };
    /// Pseudo and sort files, as squashfs-tools defines them.
    pub const PSEUDO: Self =
        Self { quotes: b"\"", has_comments: false, backslash: Backslash::ProtectsAll };
    /// Manifests, which spell a space as `\x20`.
    pub const MANIFEST: Self =
        Self { quotes: b"", has_comments: true, backslash: Backslash::Stays };
}

/// Why a word cannot be read.
enum BadWord {
    Unclosed(u8),
    FinalBackslash,
    TypographicQuote,
}

/// The words of a line, in order.
pub(crate) struct Words<'a> {
    rest: &'a [u8],
    quoting: Quoting,
}

impl<'a> Words<'a> {
    pub fn new(line: &'a [u8], quoting: Quoting) -> Self {
        Self { rest: line, quoting }
    }

    /// All the words of a line. Those that needed no unquoting are borrowed.
    pub fn split(line: &'a [u8], quoting: Quoting) -> Result<Vec<Cow<'a, [u8]>>> {
        let mut words = Self::new(line, quoting);
        let all: Result<_, _> = std::iter::from_fn(|| words.next().transpose()).collect();
        all.map_err(|fault| match fault {
            BadWord::Unclosed(quote) => format!("a {} is not closed", char::from(quote)),
            BadWord::FinalBackslash => {
                "the line ends in a backslash; an operation takes one line".into()
            }
            BadWord::TypographicQuote => {
                "a word begins with a typographic quote: use \" or '".into()
            }
        })
        .map_err(BackhandError::invalid)
    }

    /// The next word, which must be there; `what` names it in errors.
    pub fn word(&mut self, what: &str) -> Result<Vec<u8>> {
        Err(BackhandError::invalid(match self.next() {
            Ok(Some(word)) => return Ok(word.into_owned()),
            Ok(None) => format!("{what} is missing"),
            Err(BadWord::FinalBackslash) => "nothing follows the backslash".into(),
            Err(_) => format!("{what} has no closing quote"),
        }))
    }

    pub fn text(&mut self, what: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.word(what)?).into_owned())
    }

    pub fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        let text = self.text(what)?;
        text.parse().map_err(|_| {
            BackhandError::invalid(format!("'{text}' is not a number that fits {what}"))
        })
    }

    /// What is left of the line, as it stands.
    pub fn rest(&self) -> &'a [u8] {
        self.rest.trim_ascii_start()
    }

    /// Takes [the rest](Self::rest), which must not be empty.
    pub fn take_rest(&mut self, what: &str) -> Result<Vec<u8>> {
        match std::mem::take(&mut self.rest).trim_ascii_start() {
            [] => Err(BackhandError::invalid(format!("{what} is missing"))),
            rest => Ok(rest.to_vec()),
        }
    }

    /// Fails unless the line is used up.
    pub fn end(&self) -> Result<()> {
        match String::from_utf8_lossy(self.rest()) {
            rest if rest.is_empty() => Ok(()),
            rest => Err(BackhandError::invalid(format!("unexpected '{rest}' at the end"))),
        }
    }

    fn next(&mut self) -> Result<Option<Cow<'a, [u8]>>, BadWord> {
        let Quoting { quotes, has_comments, backslash } = self.quoting;
        let line = self.rest();
        match line {
            [] => return Ok(None),
            [b'#', ..] if has_comments => return Ok(None),
            // U+2018 and U+201C, which a word processor makes of ' and ".
            [0xe2, 0x80, 0x98 | 0x9c, ..] if backslash == Backslash::AsInShell => {
                return Err(BadWord::TypographicQuote);
            }
            _ => {}
        }
        let is_escape = |byte: u8| byte == b'\\' && backslash != Backslash::Stays;
        let is_special =
            |byte: &u8| byte.is_ascii_whitespace() || quotes.contains(byte) || is_escape(*byte);
        let (plain, rest) = line.split_at(line.iter().position(is_special).unwrap_or(line.len()));
        self.rest = rest;
        let mut word = Cow::Borrowed(plain);
        let mut open_quote = None;
        while let Some(&byte) = self.rest.split_off_first() {
            match open_quote {
                None if byte.is_ascii_whitespace() => break,
                None if quotes.contains(&byte) => open_quote = Some(byte),
                Some(quote) if byte == quote => open_quote = None,
                None | Some(b'"') if is_escape(byte) => {
                    word.to_mut().push(self.escaped(open_quote.is_some())?);
                }
                _ => word.to_mut().push(byte),
            }
        }
        open_quote.map_or(Ok(Some(word)), |quote| Err(BadWord::Unclosed(quote)))
    }

    /// Takes what follows a backslash, and returns the byte that the two stand for.
    fn escaped(&mut self, is_quoted: bool) -> Result<u8, BadWord> {
        let mut decoded = [0];
        let (byte, len) = match *self.rest {
            [] => return Err(BadWord::FinalBackslash),
            [byte, ..] if self.quoting.backslash == Backslash::ProtectsAll => (byte, 1),
            [b'x', high, low, ..]
                if is_quoted && hex::decode_to_slice([high, low], &mut decoded).is_ok() =>
            {
                (decoded[0], 3)
            }
            [byte @ (b'"' | b'\\'), ..] => (byte, 1),
            [byte @ (b' ' | b'\t' | b'\'' | b'#'), ..] if !is_quoted => (byte, 1),
            _ => (b'\\', 0),
        };
        self.rest = &self.rest[len..];
        Ok(byte)
    }
}

/// Any bytes as one word of a [script](Quoting::SCRIPT), in text that is safe to show.
pub(crate) fn quote_for_script(word: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() && !b"\"'\\#".contains(byte);
    if !word.is_empty() && word.iter().all(is_plain) {
        return String::from_utf8_lossy(word).into_owned();
    }
    let protected = protect(word, |_, byte| b"\"\\".contains(&byte));
    let keeps = |it: char| it == ' ' || it.is_ascii_graphic() || it.is_alphanumeric();
    format!("\"{}\"", spell(&protected, Notation::Hex, keeps))
}

/// Bytes without a line break as the first word of a [pseudo definition](Quoting::PSEUDO).
pub(crate) fn quote_for_pseudo(word: &[u8]) -> Vec<u8> {
    protect(word, |at, byte| is_c_space(byte) || b"\"\\".contains(&byte) || (at, byte) == (0, b'#'))
}

/// C's `isspace`, by which squashfs-tools splits. Unlike Rust's, it includes the vertical tab.
pub(crate) fn is_c_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0b
}

/// Puts a backslash before each byte that `needs_it`, which is also given the byte's position.
fn protect(word: &[u8], needs_it: impl Fn(usize, u8) -> bool) -> Vec<u8> {
    let bytes = word.iter().copied().enumerate();
    bytes.flat_map(|(at, it)| needs_it(at, it).then_some(b'\\').into_iter().chain([it])).collect()
}

/// Removes the backslash from each protected byte.
pub(crate) fn unescape(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.iter().copied();
    let next = || bytes.next().map(|b| if b == b'\\' { bytes.next().unwrap_or(b) } else { b });
    std::iter::from_fn(next).collect()
}

#[test]
fn words_are_split_as_in_a_shell() {
    let line = br#"a\ b  'c "d\'"e\"\xe9" "" f#g \* # comment"#;
    let words = Words::split(line, Quoting::SCRIPT).unwrap();
    assert_eq!(words, [&b"a b"[..], b"c \"d\\e\"\xe9", b"", b"f#g", b"\\*"]);
}

#[test]
fn the_other_formats_give_fewer_bytes_a_meaning() {
    let split = |quoting| Words::split(br#"'a \x20 "b c" #d"#, quoting).unwrap();
    assert_eq!(split(Quoting::PSEUDO), [&b"'a"[..], b"x20", b"b c", b"#d"]);
    assert_eq!(split(Quoting::MANIFEST), [&b"'a"[..], br"\x20", b"\"b", b"c\""]);
}
