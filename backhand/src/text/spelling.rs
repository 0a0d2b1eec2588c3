//! Names in lists, which may not be spelt as they were meant.
//!
//! A file name may end in a space or a CR, or have a backslash in it, but far more often those come
//! from an editor or from a shell habit. So the exact spelling wins, and another counts only if the
//! exact one names nothing.

use std::borrow::Cow;

use super::words::unescape;

/// A way in which a listed name may differ from the one that was meant.
#[derive(Clone, Copy)]
pub(crate) enum SpellingSlip {
    /// Spaces at the end, unless a backslash protects the first of them.
    TrailingSpace,
    /// The CR of a CRLF line ending.
    CarriageReturn,
    /// Backslashes that protect the next byte.
    Backslashes,
}

impl SpellingSlip {
    /// `text` without this slip, unless it shows none.
    pub fn undo(self, text: &[u8]) -> Option<Cow<'_, [u8]>> {
        let meant: Cow<'_, [u8]> = match self {
            Self::TrailingSpace => {
                Some(text.trim_ascii_end()).filter(|it| !it.ends_with(b"\\"))?.into()
            }
            Self::CarriageReturn => text.strip_suffix(b"\r")?.into(),
            Self::Backslashes => unescape(text).into(),
        };
        (*meant != *text).then_some(meant)
    }
}

/// The spelling to use: `text` itself if it names something, and otherwise the first that does once
/// one of the `slips` is undone. The last one is not tested, since nothing else is left to choose.
pub(crate) fn choose<'t>(
    text: &'t [u8],
    slips: &[SpellingSlip],
    mut names_something: impl FnMut(&[u8]) -> bool,
) -> Cow<'t, [u8]> {
    let mut chosen = Cow::Borrowed(text);
    for other in slips.iter().filter_map(|slip| slip.undo(text)) {
        if names_something(&chosen) {
            break;
        }
        chosen = other;
    }
    chosen
}

#[test]
fn the_exact_spelling_wins() {
    let choose = |existing: &[&str]| {
        let exists = |name: &[u8]| existing.iter().any(|it| it.as_bytes() == name);
        choose(br"a\b ", &[SpellingSlip::TrailingSpace, SpellingSlip::Backslashes], exists)
            .into_owned()
    };
    assert_eq!(choose(&[r"a\b ", r"a\b", "ab "]), br"a\b ");
    assert_eq!(choose(&[r"a\b", "ab "]), br"a\b");
    assert_eq!(choose(&["ab "]), b"ab ");
}
