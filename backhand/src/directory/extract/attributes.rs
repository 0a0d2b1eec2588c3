//! Owner, xattrs, mode and time. An owner or a mode that is right already is not set again.

use std::io;

use super::extraction::{Extraction, NewEntry};
use super::report::{ExtractReport, ProblemKind};
use crate::error::{BackhandError, Result};
use crate::host::{EntryHandle, OwnerAndMode};
use crate::model::{Metadata, Xattr};
use crate::sync::lock;

const SET_ID_BITS: u16 = 0o6000;

/// The mode to create an entry with: as close to its final one as is safe, which often saves a
/// `chmod`.
pub(super) fn creation_mode(metadata: &Metadata) -> u16 {
    let own = metadata.header.permissions & 0o777;
    // Nobody else may put a link into a directory while we work. Setting an xattr needs the right
    // to write. Under fakeroot a file keeps the real mode that it is created with, and must stay
    // readable to the user who pretends to be root.
    if metadata.is_dir() { own & !0o022 | 0o700 } else { own | 0o600 }
}

/// What a new entry turns out to have. The umask, a setgid directory and a default ACL all have a
/// say, so the host must be asked. But within a directory they treat alike all entries of one type
/// and creation mode, so only the first of those costs a `stat`.
///
/// `target` must be `item` as it was just created, with no attribute set yet.
pub(super) fn initial(item: &NewEntry, target: EntryHandle<'_>) -> Option<OwnerAndMode> {
    let key = (item.metadata.file_type(), creation_mode(&item.metadata));
    let mut known = lock(&item.parent.initial_attributes);
    if let Some((_, found)) = known.iter().find(|(other, _)| *other == key) {
        return Some(*found);
    }
    target.owner_and_mode().inspect(|found| known.push((key, *found)))
}

/// Gives an entry its attributes, but for what it has at `present`. `path` gives its path in the
/// image, and is called only when that is needed.
pub(super) fn restore(
    extraction: &Extraction<'_>,
    done: &mut ExtractReport,
    target: EntryHandle<'_>,
    present: Option<OwnerAndMode>,
    metadata: &Metadata,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let header = metadata.header;
    let check = |action, outcome: io::Result<()>| match outcome {
        Ok(()) => Ok(true),
        Err(error) => {
            let error = BackhandError::host(action, extraction.host_path(&path()), error);
            extraction.problem(&path(), ProblemKind::Attribute, error, None).map(|()| false)
        }
    };

    // The owner comes first, because changing it clears capabilities and set-id bits.
    let owner = (header.uid, header.gid);
    let has_owner = if matches!(extraction.user, Some((0, _))) {
        present.is_some_and(|it| it.owner == owner)
            || check("set the owner of", target.chown(header.uid, header.gid))?
    } else {
        done.owners_not_restored += u64::from(Some(owner) != extraction.user);
        false
    };
    if metadata.has_xattrs() && !extraction.settings.skip_xattrs {
        restore_xattrs(extraction, target, metadata, path)?;
    }
    if !metadata.is_symlink() {
        // With the wrong owner, a set-id bit would grant the rights of whoever extracts.
        let wanted = if has_owner { header.permissions } else { header.permissions & !SET_ID_BITS };
        done.set_id_bits_dropped += u64::from(wanted != header.permissions);
        if present.is_none_or(|it| it.mode != wanted) {
            check("set the mode of", target.chmod(wanted))?;
        }
    }
    check("set the time of", target.set_time(extraction.settings.mtime.unwrap_or(header.mtime)))
        .map(drop)
}

fn restore_xattrs(
    extraction: &Extraction<'_>,
    target: EntryHandle<'_>,
    metadata: &Metadata,
    path: &dyn Fn() -> Vec<u8>,
) -> Result<()> {
    let mut cost = extraction.image.metadata_budget();
    let stored = |index| extraction.image.stored_xattr_set(index, &mut cost);
    let xattrs = metadata.xattr_index.map_or(Ok(Vec::new()), stored);
    extraction.spend(cost.spent())?;
    let xattrs = match xattrs {
        Ok(xattrs) => xattrs,
        Err(error) => return extraction.problem(&path(), ProblemKind::Damaged, error, None),
    };
    let host_path = || extraction.host_path(&path());
    let set = |xattr: &Xattr| match xattr.is_foreign() {
        true => Err(io::Error::other("its namespace is unknown")),
        false => target.set_xattr(xattr, &host_path),
    };
    for xattr in xattrs {
        let name = xattr.shown_name();
        if extraction.settings.xattr_filter.as_ref().is_none_or(|keep| keep(&name))
            && let Err(cause) = set(&xattr)
        {
            let named = format!("{}: {cause}", name.escape_ascii());
            let cause = io::Error::new(cause.kind(), named);
            let error = BackhandError::host("set an xattr of", host_path(), cause);
            extraction.problem(&path(), ProblemKind::Xattr, error, Some(name))?;
        }
    }
    Ok(())
}
