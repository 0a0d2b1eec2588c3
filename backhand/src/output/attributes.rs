//! What a new file takes over from the one that it replaces.

use std::fs::File;
use std::io;

/// Gives `new` the owner, mode, ACL and other xattrs of `old`. After an error, `new` would not give
/// the same people the same rights, and so must not take its place.
#[cfg(unix)]
pub(super) fn pass_on(old: &File, new: &File) -> io::Result<()> {
    use crate::host::XattrOwner;
    use std::os::fd::AsFd;
    use std::os::unix::fs::{MetadataExt, fchown};

    const ACL: &[u8] = b"system.posix_acl_access";
    /// These vouch for the old content.
    const STALE: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

    let (wanted, present) = (old.metadata()?, new.metadata()?);
    if (wanted.uid(), wanted.gid()) != (present.uid(), present.gid()) {
        fchown(new, Some(wanted.uid()), Some(wanted.gid()))?;
    }
    let xattrs = XattrOwner::Open(old.as_fd()).read()?;
    let owner = XattrOwner::Open(new.as_fd());
    // The directory's default ACL, or a security module, may have given it some already.
    let inherited = owner.read()?;
    if inherited.iter().any(|it| it.name == ACL) && xattrs.iter().all(|it| it.name != ACL) {
        owner.remove(ACL)?;
    }
    let is_needed = |it: &&crate::Xattr| !STALE.contains(&&it.name[..]) && !inherited.contains(it);
    xattrs.iter().filter(is_needed).try_for_each(|xattr| owner.set(xattr))?;
    if wanted.mode() != new.metadata()?.mode() {
        new.set_permissions(wanted.permissions())?;
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn pass_on(old: &File, new: &File) -> io::Result<()> {
    new.set_permissions(old.metadata()?.permissions())
}

/// Adds those of the execute `bits` whose class may read the file.
#[cfg(unix)]
pub(super) fn allow_executing(file: &File, bits: u32) {
    use std::os::unix::fs::PermissionsExt;
    if let Ok(mode) = file.metadata().map(|it| it.permissions().mode())
        && let missing @ 1.. = bits & mode >> 2 & !mode
    {
        // FAT has no modes, and the mode of another user's file is not ours to set.
        let _ = file.set_permissions(std::fs::Permissions::from_mode(mode | missing));
    }
}

#[cfg(not(unix))]
pub(super) fn allow_executing(_: &File, _: u32) {}
