//! Three-way changes to the lines and the attributes of one inode.

use std::fmt::Display;
use std::path::Path;

use super::conflicts::{Guarded, conflict};
use super::patch_file::MergePatch;
use super::statement::{Access, AttributeChange, OwnerIds, spell_xattr};
use crate::draft::Draft;
use crate::escape::escape;
use crate::limits::Budget;
use crate::model::Xattr;
use crate::patch::{self, MAX_TEXT_LEN};
use crate::tree::NodeId;

/// Whether a value must change from `old` to `new`, now that the image has `found`.
pub(super) fn is_due<T: PartialEq>(
    what: impl Display,
    [old, new, found]: [&T; 3],
    spell: impl Fn(&T) -> String,
) -> Guarded<bool> {
    if found == old || found == new {
        return Ok(found != new);
    }
    conflict(
        format!("we change {what}, and so has the vendor"),
        format!("overrule that by writing '{}' as the value before the '->'", spell(found)),
    )
}

pub(super) fn change_attribute(
    draft: &mut Draft<'_>,
    path: &[u8],
    node: NodeId,
    change: &AttributeChange,
) -> Guarded {
    let Access { mode, owner } = draft.tree[node].header.into();
    match change {
        AttributeChange::Mode(old, new) => {
            if is_due("its mode", [old, new, &mode], |it| format!("{it:04o}"))? {
                draft.change_header(path, |header| header.permissions = *new)?;
            }
        }
        AttributeChange::Owner(old, new) => {
            if is_due("its owner", [old, new, &owner], ToString::to_string)? {
                draft.change_header(path, |header| OwnerIds(header.uid, header.gid) = *new)?;
            }
        }
        AttributeChange::Xattr { name, old, new } => {
            let set = draft.tree[node].xattrs;
            let found = draft.tree.xattr_sets.find(set, name).as_deref().cloned();
            let spell = |value: &Option<Xattr>| spell_xattr(value.as_ref());
            match (
                is_due(format_args!("its xattr {}", escape(name)), [old, new, &found], spell)?,
                new,
            ) {
                (true, Some(xattr)) => draft.set_xattr(path, xattr.clone())?,
                (true, None) => draft.remove_xattr(path, name)?,
                (false, _) => {}
            }
        }
    }
    Ok(())
}

pub(super) fn merge(
    draft: &mut Draft<'_>,
    path: &[u8],
    node: NodeId,
    patch: &Path,
    budget: &mut Budget,
) -> Guarded {
    let MergePatch { name, patch, base } = MergePatch::open(patch)?;
    let remedy = "make our change again in the new release, and save it anew";
    // The vendor's file may have grown, but not out of all proportion.
    let is_small = draft.tree[node].content().is_some_and(|it| it.size() <= 8 * MAX_TEXT_LEN);
    let theirs = is_small.then(|| draft.read_file(node, budget)).transpose()?;
    let Some(theirs) = theirs.filter(|it| patch::is_text(it)) else {
        return conflict(
            "we change lines of it, and the vendor's is no longer a text file",
            remedy,
        );
    };
    let merged = patch::merge(&patch, &base, &theirs)
        .or_else(|misfit| conflict(misfit.describe(&name), remedy))?;
    Ok(draft.write_file(path, merged.into())?)
}
