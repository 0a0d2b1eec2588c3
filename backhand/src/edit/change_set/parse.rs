//! Reading a line of a change set's script.

use std::borrow::Cow;

use super::body::{ContentDigest, EntryBody, SuppliedFile, TYPE_WORDS};
use super::statement::{Access, AttributeChange, GuardedChange, NO_VALUE, OwnerIds, Statement};
use crate::edit::operation::Operation;
use crate::edit::values::{sha256, text};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::model::{Device, FileType, Xattr, name};
use crate::text::{parse_in_range, parse_mode, xattr};

impl Statement {
    pub(super) fn from_words(words: &[Cow<'_, [u8]>]) -> Result<Self> {
        let parser = |at: usize| words.get(at).and_then(|word| parser_for(word));
        let Some(parse) = parser(0) else {
            return match words.first().map(|it| &**it) {
                Some([b'<' | b'=' | b'>', b'<' | b'=' | b'>', ..]) => {
                    Err(BackhandError::invalid("git has left a conflict marker here"))
                }
                Some(b"optional") if parser(1).is_some() => Err(BackhandError::invalid(
                    "only an operation can be optional, such as rm, chmod or patch",
                )),
                _ => Operation::from_words(words).map(Self::Operation),
            };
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

/// What reads the words behind the path of the statement that starts with `keyword`.
fn parser_for(keyword: &[u8]) -> Option<fn(&mut StatementWords<'_>) -> Result<GuardedChange>> {
    use GuardedChange::{Add, Attribute, HardLink, Merge, Remove, Replace, Separate};
    Some(match keyword {
        b"remove" => |it| Ok(Remove(it.access()?, it.body(StatementWords::digest)?)),
        b"add" => |it| Ok(Add(it.access()?, it.body(StatementWords::supplied_file)?)),
        b"replace" => |it| {
            let old = it.body(StatementWords::digest)?;
            let new = it.arrow()?.body(StatementWords::supplied_file)?;
            old.check_replaceable_by(&new).map(|()| Replace(old, new))
        },
        b"merge" => |it| Ok(Merge(it.word("the patch")?.to_vec())),
        b"mode" => |it| {
            Ok(Attribute(it.file_type()?, AttributeChange::Mode(it.mode()?, it.arrow()?.mode()?)))
        },
        b"owner" => |it| {
            Ok(Attribute(
                it.file_type()?,
                AttributeChange::Owner(it.owner()?, it.arrow()?.owner()?),
            ))
        },
        b"xattr" => |it| {
            let file_type = it.file_type()?;
            let name = it.word("the name of the xattr")?;
            let old = it.xattr(name)?;
            let new = it.arrow()?.xattr(name)?;
            Ok(Attribute(file_type, AttributeChange::Xattr { name: name.to_vec(), old, new }))
        },
        b"hardlink" => |it| it.path().map(HardLink),
        b"separate" => |it| (0..it.0.len()).map(|_| it.path()).collect::<Result<_>>().map(Separate),
        _ => return None,
    })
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

    fn file_type(&mut self) -> Result<FileType> {
        let word = self.word("the type")?;
        let known = TYPE_WORDS.iter().find(|(_, known)| known.as_bytes() == word);
        known.map(|(file_type, _)| *file_type).ok_or_else(|| {
            let types = TYPE_WORDS.map(|(_, word)| word).join(", ");
            BackhandError::invalid(format!("'{}' is not a type: choose from {types}", escape(word)))
        })
    }

    fn body<F>(&mut self, content: fn(&mut Self) -> Result<F>) -> Result<EntryBody<F>> {
        Ok(match self.file_type()? {
            FileType::Dir => EntryBody::Directory,
            FileType::File => EntryBody::File(content(self)?),
            FileType::Symlink => EntryBody::Symlink(self.word("the target")?.to_vec()),
            FileType::CharDevice => EntryBody::CharDevice(self.device()?),
            FileType::BlockDevice => EntryBody::BlockDevice(self.device()?),
            FileType::Fifo => EntryBody::Fifo,
            FileType::Socket => EntryBody::Socket,
        })
    }
}
