//! Collects findings, and tells damage from what ends a verification.

use std::collections::HashMap;
use std::fmt;

use super::report::Finding;
use super::rules::{ALWAYS, DAMAGE, TargetSet, VerifyRule};
use crate::error::{BackhandError, Damage, Result};
use crate::limits::Budget;
use crate::model::name;

/// Damage that has been met, apart from the path that it hit.
#[derive(Clone)]
pub(super) struct DamageNote {
    pub reason: Damage,
    pub message: String,
}

/// The findings so far, and the metadata limit that all checks share.
pub(super) struct Findings {
    pub targets: TargetSet,
    pub budget: Budget,
    list: Vec<Finding>,
    /// Where in `list` each rule was first broken. Later cases only raise its count.
    first_of: HashMap<VerifyRule, usize>,
}

impl Findings {
    pub fn new(targets: TargetSet, budget: Budget) -> Self {
        Self { targets, budget, list: Vec::new(), first_of: HashMap::new() }
    }

    pub fn has_targets(&self) -> bool {
        self.targets != 0
    }

    /// Whether the rule holds for any reader, or for a target that was asked for.
    pub fn applies(&self, rule: VerifyRule) -> bool {
        rule.targets == ALWAYS || rule.targets & self.targets != 0
    }

    pub fn has_damage(&self) -> bool {
        self.list.iter().any(|finding| finding.rule == DAMAGE)
    }

    /// Notes a broken rule, if it applies.
    pub fn flag(&mut self, rule: VerifyRule, path: Option<&[u8]>, message: impl fmt::Display) {
        if !self.applies(rule) {
            return;
        }
        let rule = VerifyRule { targets: rule.targets & self.targets, ..rule };
        let place = *self.first_of.entry(rule).or_insert(self.list.len());
        match self.list.get_mut(place) {
            Some(first) => first.count += 1,
            None => self.push(rule, path, message.to_string()),
        }
    }

    pub fn push(&mut self, rule: VerifyRule, path: Option<&[u8]>, message: String) {
        self.list.push(Finding::new(rule, path, message));
    }

    pub fn damage(&mut self, path: Option<&[u8]>, note: DamageNote) -> Result<()> {
        let size = 2 * size_of::<Finding>() + path.map_or(0, <[u8]>::len) + note.message.len();
        self.budget.spend(size as u64)?;
        let mut finding = Finding::new(DAMAGE, path, note.message);
        finding.damage = Some(note.reason);
        self.list.push(finding);
        Ok(())
    }

    /// Turns damage into a finding. Any other error means that verifying cannot go on.
    pub fn note_damage<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(error) => {
                let path = error.path().map(|path| name::bytes_of(path).to_vec());
                self.damage(path.as_deref(), damage_in(error)?).map(|()| None)
            }
        }
    }

    pub fn finish(mut self, allowed: &[&str]) -> Vec<Finding> {
        self.list.iter_mut().for_each(|it| it.is_allowed = allowed.contains(&it.rule()));
        self.list.sort_by_key(Finding::severity);
        self.list
    }
}

/// Describes an error that is damage. Any other error is passed on.
fn damage_in(error: BackhandError) -> Result<DamageNote> {
    let BackhandError::Corrupt { reason, what, position } = error.cause() else {
        return Err(error);
    };
    let message = position.map_or_else(|| what.clone(), |at| format!("{what} (at byte {at})"));
    Ok(DamageNote { reason: *reason, message })
}

/// Separates damage, as the inner error, from what stops the verification.
pub(super) fn split_damage<T>(result: Result<T>) -> Result<Result<T, DamageNote>> {
    result.map(Ok).or_else(|error| damage_in(error).map(Err))
}
