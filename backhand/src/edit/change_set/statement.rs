//! The lines of a change set's script.

use std::fmt;

use super::body::{ContentDigest, EntryBody, SuppliedFile, type_word};
use crate::edit::operation::Operation;
use crate::model::{FileType, NodeHeader, Xattr};
use crate::text::words::quote_for_script;
use crate::text::xattr;

/// Stands for the value of an xattr that the entry lacks.
pub(super) const NO_VALUE: &str = "none";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Statement {
    /// `path` is absolute, and is never a pattern.
    Guarded { path: Vec<u8>, change: GuardedChange },
    /// Someone has added it by hand.
    Operation(Operation),
}

/// A change to one entry, with what it expects to find there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum GuardedChange {
    Remove(Access, EntryBody<ContentDigest>),
    Add(Access, EntryBody<SuppliedFile>),
    Replace(EntryBody<ContentDigest>, EntryBody<SuppliedFile>),
    /// With the name of the patch.
    Merge(Vec<u8>),
    /// Of an entry that must still have this type.
    Attribute(FileType, AttributeChange),
    /// The path becomes another name of this one.
    HardLink(Vec<u8>),
    /// The path and these others leave their other hard links, and share a copy of the inode.
    Separate(Vec<Vec<u8>>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum AttributeChange {
    Mode(u16, u16),
    Owner(OwnerIds, OwnerIds),
    Xattr { name: Vec<u8>, old: Option<Xattr>, new: Option<Xattr> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct OwnerIds(pub u32, pub u32);

/// The mode and the owner of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    pub mode: u16,
    pub owner: OwnerIds,
}

impl From<NodeHeader> for Access {
    fn from(header: NodeHeader) -> Self {
        Self { mode: header.permissions & 0o7777, owner: OwnerIds(header.uid, header.gid) }
    }
}

impl fmt::Display for OwnerIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04o} {}", self.mode, self.owner)
    }
}

/// The value of an xattr as one word: as text where that reads back, and otherwise in hex.
pub(super) fn spell_xattr(xattr: Option<&Xattr>) -> String {
    let Some(xattr) = xattr else { return NO_VALUE.into() };
    let text = xattr.capabilities().or_else(|| String::from_utf8(xattr.value.clone()).ok());
    let reads_back = |text: &String| {
        text != NO_VALUE
            && xattr::from_parts(&xattr.name, text.as_bytes()).is_ok_and(|it| it == *xattr)
    };
    text.filter(reads_back).map_or_else(
        || format!("0x{}", hex::encode(&xattr.value)),
        |it| quote_for_script(it.as_bytes()),
    )
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, change) = match self {
            Self::Guarded { path, change } => (quote_for_script(path), change),
            Self::Operation(operation) => return operation.fmt(f),
        };
        match change {
            GuardedChange::Remove(access, body) => write!(f, "remove {path} {access} {body}"),
            GuardedChange::Add(access, body) => write!(f, "add {path} {access} {body}"),
            GuardedChange::Replace(old, new) => write!(f, "replace {path} {old} -> {new}"),
            GuardedChange::Merge(patch) => write!(f, "merge {path} {}", quote_for_script(patch)),
            GuardedChange::Attribute(file_type, change) => {
                let entry = format!("{path} {}", type_word(*file_type));
                match change {
                    AttributeChange::Mode(old, new) => {
                        write!(f, "mode {entry} {old:04o} -> {new:04o}")
                    }
                    AttributeChange::Owner(old, new) => write!(f, "owner {entry} {old} -> {new}"),
                    AttributeChange::Xattr { name, old, new } => {
                        let [old, new] = [old, new].map(|it| spell_xattr(it.as_ref()));
                        write!(f, "xattr {entry} {} {old} -> {new}", quote_for_script(name))
                    }
                }
            }
            GuardedChange::HardLink(existing) => {
                write!(f, "hardlink {path} {}", quote_for_script(existing))
            }
            GuardedChange::Separate(others) => {
                write!(f, "separate {path}")?;
                others.iter().try_for_each(|other| write!(f, " {}", quote_for_script(other)))
            }
        }
    }
}
