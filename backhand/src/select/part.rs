//! The parts of a pattern between its slashes.

use super::clue_index::Clue;
use super::posix_regex::PosixRegex;
use super::wildcard::Wildcard;
use crate::error::Result;

/// How each name in a [`PathPattern`](super::PathPattern) is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PatternSyntax {
    /// As it stands.
    Literal,
    /// With a shell's `*`, `?`, `[a-z]` and groups such as `!(a|b)`. None matches a leading dot.
    #[default]
    Wildcard,
    /// As a [`PosixRegex`].
    Regex,
}

#[derive(Clone, Debug)]
pub(crate) enum PatternPart {
    /// Also a wildcard pattern without wildcards, so that the name can be looked up directly.
    Literal(Vec<u8>),
    Wildcard(Wildcard),
    Regex(PosixRegex),
    /// Any number of names, also none.
    AnyDepth,
}

impl PatternPart {
    pub fn new(text: &[u8], syntax: PatternSyntax) -> Result<Self> {
        Ok(match syntax {
            PatternSyntax::Literal => Self::Literal(text.to_vec()),
            PatternSyntax::Wildcard => Self::wildcard(text),
            PatternSyntax::Regex => Self::Regex(PosixRegex::new(text)?),
        })
    }

    pub fn wildcard(text: &[u8]) -> Self {
        let wildcard = Wildcard::new(text);
        wildcard.literal().map_or(Self::Wildcard(wildcard), Self::Literal)
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        match self {
            Self::Literal(literal) => literal == name,
            Self::Wildcard(wildcard) => wildcard.matches(name),
            Self::Regex(regex) => regex.is_match(name),
            Self::AnyDepth => true,
        }
    }

    /// Equal for equal parts of one syntax.
    pub(super) fn text(&self) -> &[u8] {
        match self {
            Self::Literal(name) => name,
            Self::Wildcard(wildcard) => &wildcard.text,
            Self::Regex(regex) => regex.translation().as_bytes(),
            Self::AnyDepth => b"**",
        }
    }

    /// A name that matches has each of these.
    pub(super) fn clues(&self) -> Vec<Clue> {
        match self {
            Self::Wildcard(wildcard) => wildcard.clues(),
            Self::Regex(regex) => regex.clues(),
            Self::Literal(_) | Self::AnyDepth => Vec::new(),
        }
    }

    /// What every name that matches is known to start with.
    pub(super) fn fixed_start(&self) -> Vec<u8> {
        if let Self::Wildcard(wildcard) = self { wildcard.fixed_start() } else { Vec::new() }
    }

    pub fn is_literal(&self) -> bool {
        matches!(self, Self::Literal(_))
    }

    /// Whether it is the `.` that stands for the directory itself.
    pub fn is_dot(&self) -> bool {
        matches!(self, Self::Literal(name) if name == b".")
    }
}

/// The text between the slashes of a pattern. A `.` stays, since in a regex it is any character.
pub(super) fn split(pattern: &[u8]) -> impl Iterator<Item = &[u8]> {
    pattern.split(|&byte| byte == b'/').filter(|part| !part.is_empty())
}

/// A pattern as squashfs-tools writes it, where `... ` in front lets an exclude start at any depth.
pub(super) fn parse_exclude(pattern: &[u8], syntax: PatternSyntax) -> Result<Vec<PatternPart>> {
    let floating = pattern.strip_prefix(b"... ");
    let mut parts = parse(floating.unwrap_or(pattern), syntax)?;
    if floating.is_some() {
        parts.insert(0, PatternPart::AnyDepth);
    }
    Ok(parts)
}

pub(super) fn parse(pattern: &[u8], syntax: PatternSyntax) -> Result<Vec<PatternPart>> {
    split(pattern).map(|part| PatternPart::new(part, syntax)).collect()
}

/// Whether the pattern has no name in it, and so matches the root.
pub(super) fn names_the_root(parts: &[PatternPart]) -> bool {
    parts.iter().all(|part| part.is_dot() || matches!(part, PatternPart::AnyDepth))
}
