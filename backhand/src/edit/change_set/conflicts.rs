//! The conflicts of a change set, each with all the lines that hang on it.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::conflict::Conflict;
use crate::error::BackhandError;
use crate::model::name;

/// Why a statement is not carried out.
pub(super) enum Refusal {
    /// The reason, and what to do about it instead of deleting the line.
    Conflict(String, String),
    /// It follows from the conflicts at these paths.
    Consequence(Vec<Vec<u8>>),
    Error(BackhandError),
}

impl From<BackhandError> for Refusal {
    fn from(error: BackhandError) -> Self {
        Self::Error(error)
    }
}

pub(super) type Guarded<T = ()> = Result<T, Refusal>;

pub(super) fn conflict<T>(reason: impl Into<String>, remedy: impl Into<String>) -> Guarded<T> {
    Err(Refusal::Conflict(reason.into(), remedy.into()))
}

struct LoggedConflict {
    path: Vec<u8>,
    reason: String,
    remedy: String,
    lines: Vec<RangeInclusive<usize>>,
}

#[derive(Default)]
pub(super) struct ConflictLog {
    conflicts: Vec<LoggedConflict>,
    /// The paths whose removal, addition or presence is refused, each with the conflict that is to blame.
    blocked: HashMap<Vec<u8>, usize>,
}

impl ConflictLog {
    pub fn is_blocked(&self, path: &[u8]) -> bool {
        self.blocked.contains_key(path)
    }

    /// Fails if what is done to `path` would only follow up a change that was refused.
    pub fn check(&self, path: &[u8]) -> Guarded {
        if self.is_blocked(path) { Err(Refusal::Consequence(vec![path.to_vec()])) } else { Ok(()) }
    }

    /// Takes note that the statement on `line` is refused. With `blocks`, so are later ones for its path.
    pub fn add(
        &mut self,
        path: &[u8],
        line: usize,
        refusal: Refusal,
        blocks: bool,
    ) -> Result<(), BackhandError> {
        let causes = match refusal {
            Refusal::Error(error) => return Err(error.for_entry(path)),
            Refusal::Consequence(paths) => {
                paths.iter().filter_map(|it| self.blocked.get(it).copied()).collect()
            }
            Refusal::Conflict(reason, remedy) => {
                self.conflicts.push(LoggedConflict {
                    path: path.to_vec(),
                    reason,
                    remedy,
                    lines: Vec::new(),
                });
                vec![self.conflicts.len() - 1]
            }
        };
        for cause in &causes {
            let lines = &mut self.conflicts[*cause].lines;
            let start =
                lines.pop_if(|last| last.end() + 1 >= line).map_or(line, |last| *last.start());
            lines.push(start..=line);
        }
        self.blocked.extend(causes.first().filter(|_| blocks).map(|cause| (path.to_vec(), *cause)));
        Ok(())
    }

    /// `script` is the name of the file that has the lines.
    pub fn into_conflicts(self, script: &str) -> impl Iterator<Item = Conflict> {
        self.conflicts.into_iter().map(move |LoggedConflict { path, reason, remedy, lines }| {
            let plural =
                if matches!(&lines[..], [only] if only.start() == only.end()) { "" } else { "s" };
            let spelt = lines.into_iter().map(|lines| match lines.into_inner() {
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first} to {last}"),
            });
            let lines = spelt.collect::<Vec<_>>().join(", ");
            let advice = format!(
                "Delete line{plural} {lines} of {script} to keep the vendor's state, or {remedy}"
            );
            Conflict { path: name::path_of(&path).into_owned(), reason, advice }
        })
    }
}
