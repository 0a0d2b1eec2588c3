//! What a verification found.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use super::rules::{ALWAYS, DAMAGE, Rule, Severity, Target, Targets};
use crate::error::{BackhandError, Result};
use crate::escape::escape_path;
use crate::limits::Budget;
use crate::model::name;

/// One thing that is wrong with an image. It displays as a line that is safe to print.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    rule: Rule,
    path: Option<Vec<u8>>,
    message: String,
    count: u64,
}

impl Finding {
    /// The name of the rule, such as `damage` or `xz-dictionary`. Names do not change.
    pub fn rule(&self) -> &'static str {
        self.rule.name
    }

    /// Whether the finding fails the image.
    pub fn severity(&self) -> Severity {
        self.rule.severity
    }

    /// The targets that mind, of those asked for. None means that the rule holds for any reader.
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
        if let Some(path) = self.path() {
            write!(f, "{}: ", escape_path(&path))?;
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
    /// Whether the image passes: it has no finding, or only warnings.
    pub fn is_ok(&self) -> bool {
        self.errors().next().is_none()
    }

    /// The findings that fail the image.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity() == Severity::Error)
    }
}

/// Collects findings, and keeps count of the metadata that the checks handle.
pub(super) struct Findings {
    pub targets: Targets,
    pub budget: Budget,
    list: Vec<Finding>,
    first_of: HashMap<Rule, usize>,
}

impl Findings {
    pub fn new(targets: Targets, budget: Budget) -> Self {
        Self { targets, budget, list: Vec::new(), first_of: HashMap::new() }
    }

    pub fn has_targets(&self) -> bool {
        self.targets != 0
    }

    pub fn minds(&self, rule: Rule) -> bool {
        rule.targets == ALWAYS || rule.targets & self.targets != 0
    }

    pub fn has_damage(&self) -> bool {
        self.list.iter().any(|finding| finding.rule == DAMAGE)
    }

    /// Notes a broken rule, if anyone minds.
    pub fn flag(&mut self, rule: Rule, path: Option<&[u8]>, message: impl fmt::Display) {
        if !self.minds(rule) {
            return;
        }
        let rule = Rule { targets: rule.targets & self.targets, ..rule };
        let place = *self.first_of.entry(rule).or_insert(self.list.len());
        match self.list.get_mut(place) {
            Some(first) => first.count += 1,
            None => self.push(rule, path, message.to_string()),
        }
    }

    pub fn push(&mut self, rule: Rule, path: Option<&[u8]>, message: String) {
        self.list.push(Finding { rule, path: path.map(<[u8]>::to_vec), message, count: 1 });
    }

    pub fn damage(&mut self, path: Option<&[u8]>, message: String) -> Result<()> {
        let size = 2 * size_of::<Finding>() + path.map_or(0, <[u8]>::len) + message.len();
        self.budget.spend(size as u64)?;
        self.push(DAMAGE, path, message);
        Ok(())
    }

    /// Turns damage into a finding. Any other error means that verifying cannot go on.
    pub fn absorb<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                let path = error.path().map(|path| name::bytes_of(path).to_vec());
                self.damage(path.as_deref(), damage_in(error)?).map(|()| None)
            }
        }
    }

    pub fn finish(mut self) -> Vec<Finding> {
        self.list.sort_by_key(Finding::severity);
        self.list
    }
}

/// The words for an error that is damage. Any other error is passed on.
pub(super) fn damage_in(error: BackhandError) -> Result<String> {
    match error.cause() {
        BackhandError::Corrupt { what, position: Some(at), .. } => {
            Ok(format!("{what} (at byte {at})"))
        }
        BackhandError::Corrupt { what, .. } => Ok(what.clone()),
        _ => Err(error),
    }
}

/// Separates damage, as the inner error, from what stops the verification.
pub(super) fn sift<T>(result: Result<T>) -> Result<Result<T, String>> {
    result.map(Ok).or_else(|error| damage_in(error).map(Err))
}
