//! Names that the destination cannot hold, and the names of our own temporary files.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::host::names::{fault_here, folded};
use crate::host::{self, Directory};

pub(super) fn temporary_name() -> Vec<u8> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!(".backhand-{}-{}", host::process::id(), COUNT.fetch_add(1, Relaxed)).into_bytes()
}

/// Two spellings that a filesystem may take for one.
type Twins = [&'static str; 2];

const IN_CASE: Twins = ["a", "A"];
const IN_ACCENTS: Twins = ["\u{e9}", "e\u{301}"];

/// The names that one directory has been given so far.
#[derive(Default)]
pub(super) struct GivenNames {
    /// Hashes of the folded names. Only an overwriting extraction needs those of names in
    /// lower-case ASCII: a twin of theirs is rare, and cannot be created over them otherwise.
    seen: HashSet<u64>,
    /// Asked only once there are twins.
    ignores_case: Option<bool>,
    joins_accents: Option<bool>,
}

impl GivenNames {
    /// Why the next name of the listing cannot be given, if it cannot. Capitals come first there,
    /// and ASCII before all else.
    pub fn refuse(
        &mut self,
        name: &[u8],
        overwrites: bool,
        mut takes_for_one: impl FnMut(Twins) -> bool,
    ) -> Option<&'static str> {
        if let Some(fault) = fault_here(name) {
            return Some(fault);
        }
        let folded = folded(name);
        let hash = |seen: &HashSet<u64>| seen.hasher().hash_one(&*folded);
        let has_twin = match folded {
            Cow::Borrowed(_) if !overwrites => {
                !self.seen.is_empty() && self.seen.contains(&hash(&self.seen))
            }
            _ => !self.seen.insert(hash(&self.seen)),
        };
        let collides = has_twin
            && (*self.ignores_case.get_or_insert_with(|| takes_for_one(IN_CASE))
                || !name.is_ascii()
                    && *self.joins_accents.get_or_insert_with(|| takes_for_one(IN_ACCENTS)));
        collides.then_some(
            "another name differs from it only in case or in how an accent is encoded, and this \
             filesystem may take the two for one",
        )
    }
}

/// Filesystems differ on every system, and on some each directory chooses, so a file has to show it.
pub(super) fn takes_for_one(directory: &Directory, twins: Twins) -> bool {
    let stem = temporary_name();
    let [name, twin] = twins.map(|end| [&stem, end.as_bytes()].concat());
    directory.create_file(&name, 0o600).map(drop).is_ok() && {
        let is_found = directory.status(&twin).is_ok();
        let _ = directory.remove(&name);
        is_found
    }
}

#[test]
fn twins_are_refused_only_where_they_would_collide() {
    let refused = |joined: &[Twins]| -> Vec<_> {
        let mut given = GivenNames::default();
        let is_refused =
            |name: &&str| given.refuse(name.as_bytes(), true, |it| joined.contains(&it)).is_some();
        ["A", "a", "e", "e\u{301}", "\u{e9}"].into_iter().filter(is_refused).collect()
    };
    assert_eq!(refused(&[]), [""; 0]);
    assert_eq!(refused(&[IN_ACCENTS]), ["\u{e9}"]);
    assert_eq!(refused(&[IN_CASE, IN_ACCENTS]), ["a", "\u{e9}"]);
}
