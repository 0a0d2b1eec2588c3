//! The pattern language of the `backhand` subcommands.

use std::fmt;

use super::expand::{Listable, expand};
use super::matcher::{PathMatcher, Reach};
use super::part::{self, PatternPart};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::AsImagePath;

/// A path whose names may have wildcards in them.
///
/// | Pattern | Matches |
/// |---|---|
/// | `*`, `?` | any bytes or any one byte of a name, but no leading dot |
/// | `[a-z]`, `[!a-z]`, `[[:digit:]]` | one byte of the set, or not of it |
/// | `@(a\|b)`, `?(a)`, `*(a)`, `+(a)`, `!(a)` | as with bash's `extglob` |
/// | `\*` | the byte after the backslash |
/// | `**` as a whole name | any number of names, also none |
///
/// A glob [starts at the root](Self::new), as the operations of an edit need: `rm lib` must not remove
/// `/usr/lib`. A [filter](Self::filter) only reports, and takes a bare name at any depth.
///
/// ```
/// use backhand::select::Glob;
///
/// assert!(Glob::new("usr/**/*.so")?.selects("/usr/lib/lua/a.so"));
/// assert!(!Glob::new("*.so")?.selects("/usr/lib/lua/a.so"));
/// assert_eq!(Glob::filter("*.so")?, Glob::new("**/*.so")?);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone)]
pub struct Glob {
    text: Vec<u8>,
    matcher: PathMatcher,
}

impl Glob {
    /// A pattern that starts at the root, with or without a leading `/`. An unclosed bracket or group
    /// stands for itself.
    ///
    /// # Errors
    ///
    /// If it is empty, as an unset shell variable would be.
    pub fn new(pattern: impl AsRef<[u8]>) -> Result<Self> {
        let text = pattern.as_ref().to_vec();
        if text.is_empty() {
            return Err(BackhandError::invalid("the pattern is empty"));
        }
        let mut matcher = PathMatcher::default();
        matcher.add(parts(&text));
        Ok(Self { text, matcher })
    }

    /// As in `.gitignore`: a pattern with no slash but at its end matches at any depth, and any other
    /// starts at the root.
    ///
    /// # Errors
    ///
    /// If it is empty.
    pub fn filter(pattern: impl AsRef<[u8]>) -> Result<Self> {
        let text = pattern.as_ref();
        let is_bare_name = part::split(text).count() == 1 && !text.starts_with(b"/");
        if is_bare_name { Self::new([b"**/", text].concat()) } else { Self::new(text) }
    }

    /// The pattern, as [`new`](Self::new) takes it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.text
    }

    /// Whether it matches `path` or a directory above it.
    pub fn selects(&self, path: impl AsImagePath) -> bool {
        self.matcher.reach(&path.image_path_bytes(), |_| ()) == Reach::Inside
    }

    pub(super) fn add_to(&self, matcher: &mut PathMatcher) {
        matcher.add(parts(&self.text));
    }
}

impl Glob {
    pub(crate) fn has_wildcard(&self) -> bool {
        !parts(&self.text).all(|part| part.is_literal())
    }

    pub(crate) fn expand(&self, tree: &mut dyn Listable) -> Result<Vec<Vec<u8>>> {
        expand(&parts(&self.text).collect::<Vec<_>>(), tree)
    }
}

fn parts(text: &[u8]) -> impl Iterator<Item = PatternPart> {
    part::split(text).map(|part| match part {
        b"**" => PatternPart::AnyDepth,
        _ => PatternPart::wildcard(part),
    })
}

impl PartialEq for Glob {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for Glob {}

impl fmt::Debug for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Glob(\"{}\")", escape(&self.text))
    }
}

#[test]
fn patterns_float_or_start_at_the_root() {
    let selects = |text: &str| Glob::filter(text).unwrap().selects("/usr/lib/lua/a.so");
    for text in ["*.so", "lib", "lib/", "/usr", "./usr", "usr/*/lua", "/**/lua/*.so", "usr/**", "/"]
    {
        assert!(selects(text), "{text}");
    }
    for text in ["*.ko", "/lib", "lib/lua", "/*.so", "usr/**/bin", "/usr/lib/lua/a.so/x"] {
        assert!(!selects(text), "{text}");
    }
}
