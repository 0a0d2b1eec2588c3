//! The lines of a change set's script.

use std::borrow::Cow;
use std::fmt;

use super::body::{ContentDigest, EntryBody, SuppliedFile};
use crate::edit::operation::Operation;
use crate::edit::values::{sha256, text};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::{Device, Xattr, name};
use crate::text::words::quote_for_script;
use crate::text::{parse_in_range, parse_mode, xattr};

/// Stands for the value of an xattr that the entry lacks.
const NO_VALUE: &str = "none";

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
    Mode(u16, u16),
    Owner(OwnerIds, OwnerIds),
    Xattr {
        name: Vec<u8>,
        old: Option<Xattr>,
        new: Option<Xattr>,
    },
    /// The path becomes another name of this one.
    HardLink(Vec<u8>),
    /// The path and these others leave their other hard links, and share a copy of the inode.
    Separate(Vec<Vec<u8>>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct OwnerIds(pub u32, pub u32);

/// The mode and the owner of an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Access {
    pub mode: u16,
    pub owner: OwnerIds,
}

impl From<crate::model::NodeHeader> for Access {
    fn from(header: crate::model::NodeHeader) -> Self {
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

/// The value of an xattr as one word.
pub(super) fn spell_xattr(xattr: Option<&Xattr>) -> String {
    match xattr.map(xattr::spell_value) {
        None => NO_VALUE.into(),
        Some(value) if value == NO_VALUE => format!("0t{value}"),
        Some(value) => quote_for_script(value.as_bytes()),
    }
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
            GuardedChange::Mode(old, new) => write!(f, "mode {path} {old:04o} -> {new:04o}"),
            GuardedChange::Owner(old, new) => write!(f, "owner {path} {old} -> {new}"),
            GuardedChange::Xattr { name, old, new } => {
                let [old, new] = [old, new].map(|it| spell_xattr(it.as_ref()));
                write!(f, "xattr {path} {} {old} -> {new}", quote_for_script(name))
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

impl Statement {
    pub fn from_words(words: &[Cow<'_, [u8]>]) -> Result<Self> {
        let parse: fn(&mut StatementWords<'_>) -> Result<GuardedChange> = match words
            .first()
            .map(|it| &**it)
        {
            Some(b"remove") => {
                |it| Ok(GuardedChange::Remove(it.access()?, it.body(StatementWords::digest)?))
            }
            Some(b"add") => {
                |it| Ok(GuardedChange::Add(it.access()?, it.body(StatementWords::supplied_file)?))
            }
            Some(b"replace") => |it| {
                let old = it.body(StatementWords::digest)?;
                let new = it.arrow()?.body(StatementWords::supplied_file)?;
                old.check_replaceable_by(&new).map(|()| GuardedChange::Replace(old, new))
            },
            Some(b"merge") => |it| Ok(GuardedChange::Merge(it.word("the patch")?.to_vec())),
            Some(b"mode") => |it| Ok(GuardedChange::Mode(it.mode()?, it.arrow()?.mode()?)),
            Some(b"owner") => |it| Ok(GuardedChange::Owner(it.owner()?, it.arrow()?.owner()?)),
            Some(b"xattr") => |it| {
                let name = it.word("the name of the xattr")?;
                let old = it.xattr(name)?;
                Ok(GuardedChange::Xattr { name: name.to_vec(), old, new: it.arrow()?.xattr(name)? })
            },
            Some(b"hardlink") => |it| it.path().map(GuardedChange::HardLink),
            Some(b"separate") => |it| {
                (0..it.0.len())
                    .map(|_| it.path())
                    .collect::<Result<_>>()
                    .map(GuardedChange::Separate)
            },
            Some([b'<' | b'=' | b'>', b'<' | b'=' | b'>', ..]) => {
                return Err(BackhandError::invalid("git has left a conflict marker here"));
            }
            _ => return Operation::from_words(words).map(Self::Operation),
        };
        let mut rest = StatementWords(&words[1..]);
        let statement = Self::Guarded { path: rest.path()?, change: parse(&mut rest)? };
        match rest.0 {
            [] => Ok(statement),
            [extra, ..] => Err(BackhandError::invalid(format!(
                "unexpected '{}'; quote a name with spaces",
                escape(extra)
            ))),
        }
    }
}

/// The words of a statement that are still to be read.
struct StatementWords<'w>(&'w [Cow<'w, [u8]>]);

impl<'w> StatementWords<'w> {
    fn word(&mut self, what: &str) -> Result<&'w [u8]> {
        let word = self.0.split_off_first().map(|word| &**word);
        word.ok_or_else(|| BackhandError::invalid(format!("{what} is missing")))
    }

    fn arrow(&mut self) -> Result<&mut Self> {
        match self.word("'->' with the new value")? {
            b"->" => Ok(self),
            other => Err(BackhandError::invalid(format!("expected '->', not '{}'", escape(other)))),
        }
    }

    fn path(&mut self) -> Result<Vec<u8>> {
        let path = self.word("the path")?;
        if !path.starts_with(b"/") || name::components(path).any(|it| name::fault(it).is_some()) {
            let fault = format!(
                "'{}' is not a path from the root of the image, without '..'",
                escape(path)
            );
            return Err(BackhandError::invalid(fault));
        }
        Ok(name::absolute(path))
    }

    fn mode(&mut self) -> Result<u16> {
        parse_mode(text(self.word("the mode")?)?)
    }

    fn owner(&mut self) -> Result<OwnerIds> {
        let owner = text(self.word("the owner")?)?;
        let ids = owner
            .split_once(':')
            .and_then(|(uid, gid)| Some(OwnerIds(uid.parse().ok()?, gid.parse().ok()?)));
        ids.ok_or_else(|| BackhandError::invalid(format!("'{owner}' is not UID:GID in numbers")))
    }

    fn access(&mut self) -> Result<Access> {
        Ok(Access { mode: self.mode()?, owner: self.owner()? })
    }

    fn xattr(&mut self, name: &[u8]) -> Result<Option<Xattr>> {
        let value = self.word("the value")?;
        (value != NO_VALUE.as_bytes()).then(|| xattr::from_parts(name, value)).transpose()
    }

    fn device(&mut self) -> Result<Device> {
        let mut number = |what| parse_in_range(text(self.word(what)?)?, 0..=u32::MAX);
        Device::new(number("the major number")?, number("the minor number")?)
    }

    fn digest(&mut self) -> Result<ContentDigest> {
        sha256(self.word("the SHA-256")?).map(ContentDigest)
    }

    fn supplied_file(&mut self) -> Result<SuppliedFile> {
        let name = self.word("the file with the content")?.to_vec();
        Ok(SuppliedFile { name, digest: (!self.0.is_empty()).then(|| self.digest()).transpose()? })
    }

    fn body<F>(&mut self, content: fn(&mut Self) -> Result<F>) -> Result<EntryBody<F>> {
        Ok(match self.word("the type")? {
            b"dir" => EntryBody::Directory,
            b"file" => EntryBody::File(content(self)?),
            b"symlink" => EntryBody::Symlink(self.word("the target")?.to_vec()),
            b"char" => EntryBody::CharDevice(self.device()?),
            b"block" => EntryBody::BlockDevice(self.device()?),
            b"fifo" => EntryBody::Fifo,
            b"socket" => EntryBody::Socket,
            other => {
                let types = "dir, file, symlink, char, block, fifo or socket";
                return Err(BackhandError::invalid(format!(
                    "'{}' is not a type: write {types}",
                    escape(other)
                )));
            }
        })
    }
}
