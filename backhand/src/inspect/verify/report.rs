//! What a verification found.

use std::borrow::Cow;

use std::fmt;
use std::path::Path;

use super::rules::{Severity, Target, VerifyRule};
use crate::error::Damage;
use crate::escape::escape;

use crate::model::name;

/// One thing that is wrong with an image. It displays as a line that is safe to print.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub(super) rule: VerifyRule,
    pub(super) damage: Option<Damage>,
    path: Option<Vec<u8>>,
    message: String,
    pub(super) count: u64,
    pub(super) is_allowed: bool,
}

impl Finding {
    pub(super) fn new(rule: VerifyRule, path: Option<&[u8]>, message: String) -> Self {
        Self {
            rule,
            damage: None,
            path: path.map(<[u8]>::to_vec),
            message,
            count: 1,
            is_allowed: false,
        }
    }

    /// The name of the rule, such as `damage` or `xz-dictionary`. Names do not change.
    pub fn rule(&self) -> &'static str {
        self.rule.name
    }

    /// The sort of fault, for a finding of the rule `damage`.
    pub fn damage(&self) -> Option<Damage> {
        self.damage
    }

    /// Whether the finding fails the image, unless it [is allowed](Self::is_allowed).
    pub fn severity(&self) -> Severity {
        self.rule.severity
    }

    /// Whether its rule has been [allowed](super::VerifyOptions::allow).
    pub fn is_allowed(&self) -> bool {
        self.is_allowed
    }

    /// Those of the requested targets that the finding affects. It is empty if any reader is affected.
    pub fn targets(&self) -> impl Iterator<Item = Target> + use<> {
        let targets = self.rule.targets;
        Target::ALL.iter().copied().filter(move |target| targets & target.bit() != 0)
    }

    /// The entry concerned, if it is about one.
    pub fn path(&self) -> Option<Cow<'_, Path>> {
        self.path_bytes().map(name::path_of)
    }

    /// That path as stored.
    pub fn path_bytes(&self) -> Option<&[u8]> {
        self.path.as_deref()
    }

    /// What is wrong, without the path.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// In how many places the rule is broken. The path and the message are those of the first.
    /// Damage is never summed up: each damaged entry has a finding of its own.
    pub fn count(&self) -> u64 {
        self.count
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", escape(path))?;
        }
        f.write_str(&self.message)?;
        if self.count > 1 {
            write!(f, " (and {} more like it)", self.count - 1)?;
        }
        Ok(())
    }
}

/// The result of [`Image::verify`](crate::Image::verify).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerifyReport {
    /// Errors first, then warnings.
    pub findings: Vec<Finding>,
    /// How many entries were read, the root included.
    pub entries: u64,
    /// How many distinct data and fragment blocks were decoded.
    pub blocks: u64,
    /// What those blocks expand to.
    pub bytes: u64,
}

impl VerifyReport {
    /// Whether the image passes: it has no finding, or only warnings and allowed ones.
    pub fn is_ok(&self) -> bool {
        self.errors().next().is_none()
    }

    /// The findings that fail the image.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|it| it.severity() == Severity::Error && !it.is_allowed)
    }
}
