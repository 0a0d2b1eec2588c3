//! Names that the destination cannot hold, and the names of our own temporary files.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::host::names::{fault_here, without_case};
use crate::host::{self, Directory};

pub(super) fn temporary_name() -> Vec<u8> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    format!(".backhand-{}-{}", host::process::id(), COUNT.fetch_add(1, Relaxed)).into_bytes()
}

/// The names that one directory has been given so far.
#[derive(Default)]
pub(super) struct GivenNames {
    /// Hashes of the names without their case. Only an overwriting extraction needs those of names
    /// in lower-case ASCII: a twin of theirs is rare, and cannot be created over them otherwise.
    seen: HashSet<u64>,
    /// Asked only once two names differ in case alone.
    ignores_case: Option<bool>,
}

impl GivenNames {
    /// Why the next name of the listing cannot be given, if it cannot. Capitals come first there.
    pub fn refuse(
        &mut self,
        name: &[u8],
        overwrites: bool,
        ignores_case: impl FnOnce() -> bool,
    ) -> Option<&'static str> {
        if let Some(fault) = fault_here(name) {
            return Some(fault);
        }
        let folded = without_case(name);
        let hash = |seen: &HashSet<u64>| seen.hasher().hash_one(&*folded);
        let has_twin = match folded {
            Cow::Borrowed(_) if !overwrites => {
                !self.seen.is_empty() && self.seen.contains(&hash(&self.seen))
            }
            _ => !self.seen.insert(hash(&self.seen)),
        };
        (has_twin && *self.ignores_case.get_or_insert_with(ignores_case))
            .then_some("another name differs from it only in case, which this filesystem ignores")
    }
}

/// Filesystems differ on every system, and on some each directory chooses, so a file has to show it.
pub(super) fn ignores_case(directory: &Directory) -> bool {
    let name = temporary_name();
    directory.create_file(&name, 0o600).map(drop).is_ok() && {
        let is_found = directory.status(&name.to_ascii_uppercase()).is_ok();
        let _ = directory.remove(&name);
        is_found
    }
}
