//! The table of operations, which feeds scripts, the command line and the help.

use std::ops::RangeInclusive;

use super::operation::Operation;
use crate::error::{BackhandError, Result};
use crate::facade::SpecialFile;
use crate::model::name::path_of;
use crate::model::{Device, ImagePath, Xattr};
use crate::select::Glob;
use crate::text::{self, parse_block_size, parse_in_range, parse_mode, parse_owner};

/// How an [`Operation`] is written, for a program that offers the operations in its own interface.
#[derive(Debug)]
#[non_exhaustive]
pub struct OperationSyntax {
    /// The word that starts it.
    pub name: &'static str,
    /// The words that follow.
    pub arguments: &'static [OperationArgument],
    /// What it does, in one line.
    pub help: &'static str,
    /// Gets a number of words that `arguments` allows.
    parse: fn(&[&[u8]]) -> Result<Operation>,
}

/// A word that follows the name of an operation.
#[derive(Debug)]
#[non_exhaustive]
pub struct OperationArgument {
    /// Its placeholder, such as `GLOB`.
    pub name: &'static str,
    /// Whether it may be left out.
    pub is_optional: bool,
    /// Most may not: an unset shell variable must not come to mean the root.
    may_be_empty: bool,
}

const fn required(name: &'static str) -> OperationArgument {
    OperationArgument { name, is_optional: false, may_be_empty: false }
}

const fn optional(name: &'static str) -> OperationArgument {
    OperationArgument { is_optional: true, ..required(name) }
}

const VALUE: OperationArgument = OperationArgument { may_be_empty: true, ..required("VALUE") };

const OPERATIONS: &[OperationSyntax] = &[
    OperationSyntax {
        name: "put",
        arguments: &[required("SRC"), required("DEST")],
        help: "Add or replace a file, or merge a tree; what exists keeps its mode, owner and xattrs",
        parse: |words| {
            Ok(Operation::Put { source: path_of(words[0]).into(), destination: path(words[1]) })
        },
    },
    OperationSyntax {
        name: "sync",
        arguments: &[required("DIR"), required("DEST")],
        help: "Make DEST equal to DIR, keeping the stored blocks of the files that are the same",
        parse: |words| {
            Ok(Operation::Sync { source: path_of(words[0]).into(), destination: path(words[1]) })
        },
    },
    OperationSyntax {
        name: "rm",
        arguments: &[required("GLOB")],
        help: "Remove entries, with all that is in them",
        parse: |words| Ok(Operation::Remove { glob: Glob::new(words[0])? }),
    },
    OperationSyntax {
        name: "mv",
        arguments: &[required("FROM"), required("TO")],
        help: "Give an entry another path",
        parse: |words| Ok(Operation::Move { from: path(words[0]), to: path(words[1]) }),
    },
    OperationSyntax {
        name: "mkdir",
        arguments: &[required("PATH")],
        help: "Make a directory and its missing parents",
        parse: |words| Ok(Operation::MakeDirectory { path: path(words[0]) }),
    },
    OperationSyntax {
        name: "symlink",
        arguments: &[required("TARGET"), required("PATH")],
        help: "Make a symbolic link",
        parse: |words| Ok(Operation::Symlink { target: path(words[0]), path: path(words[1]) }),
    },
    OperationSyntax {
        name: "link",
        arguments: &[required("EXISTING"), required("PATH")],
        help: "Make a hard link",
        parse: |words| Ok(Operation::Link { existing: path(words[0]), path: path(words[1]) }),
    },
    OperationSyntax {
        name: "mknod",
        arguments: &[required("PATH"), required("TYPE"), optional("MAJOR"), optional("MINOR")],
        help: "Make a device (c or b, with its numbers), a named pipe (p) or a socket (s)",
        parse: |words| Ok(Operation::MakeNode { path: path(words[0]), node: node(&words[1..])? }),
    },
    OperationSyntax {
        name: "chmod",
        arguments: &[required("MODE"), required("GLOB")],
        help: "Set the mode, in octal",
        parse: |words| {
            Ok(Operation::Chmod { mode: parse_mode(text(words[0])?)?, glob: Glob::new(words[1])? })
        },
    },
    OperationSyntax {
        name: "chown",
        arguments: &[required("UID:GID"), required("GLOB")],
        help: "Set the owner, the group or both, by number",
        parse: |words| {
            let (uid, gid) = parse_owner(text(words[0])?)?;
            Ok(Operation::Chown { uid, gid, glob: Glob::new(words[1])? })
        },
    },
    OperationSyntax {
        name: "touch",
        arguments: &[optional("TIME"), required("GLOB")],
        help: "Set the modification time, by default to that of new entries",
        parse: |words| {
            let time = (words.len() == 2).then(|| text(words[0])?.parse());
            Ok(Operation::Touch {
                time: time.transpose()?,
                glob: Glob::new(words[words.len() - 1])?,
            })
        },
    },
    OperationSyntax {
        name: "set-xattr",
        arguments: &[required("NAME"), VALUE, required("GLOB")],
        help: "Set an extended attribute to text, 0xHEX or 0sBASE64",
        parse: |words| {
            Ok(Operation::SetXattr {
                xattr: xattr(words[0], words[1])?,
                glob: Glob::new(words[2])?,
            })
        },
    },
    OperationSyntax {
        name: "rm-xattr",
        arguments: &[required("NAME"), required("GLOB")],
        help: "Remove an extended attribute",
        parse: |words| {
            let name = words[0].to_vec();
            Ok(Operation::RemoveXattr { name, glob: Glob::new(words[1])? })
        },
    },
    OperationSyntax {
        name: "comp",
        arguments: &[required("CODEC")],
        help: "Recompress with gzip, lzma, lzo, xz, lz4 or zstd",
        parse: |words| text(words[0])?.parse().map(Operation::Compressor),
    },
    OperationSyntax {
        name: "block-size",
        arguments: &[required("SIZE")],
        help: "Recompress in blocks of this size, from 4K to 1M",
        parse: |words| parse_block_size(text(words[0])?).map(Operation::BlockSize),
    },
];

impl OperationSyntax {
    /// Every operation, in the order of the help.
    pub const ALL: &[Self] = OPERATIONS;

    /// How many words may follow the name.
    pub fn arity(&self) -> RangeInclusive<usize> {
        self.arguments.iter().filter(|it| !it.is_optional).count()..=self.arguments.len()
    }

    /// The placeholders, such as `[TIME] GLOB`.
    pub fn placeholders(&self) -> String {
        let names = self.arguments.iter().map(|it| match it.is_optional {
            true => format!("[{}]", it.name),
            false => it.name.to_owned(),
        });
        names.collect::<Vec<_>>().join(" ")
    }

    /// Reads the words that follow the name, without touching anything outside.
    ///
    /// # Errors
    ///
    /// If there are too few or too many, or one is empty or no value of its kind.
    pub fn parse(&self, words: &[impl AsRef<[u8]>]) -> Result<Operation> {
        let words: Vec<&[u8]> = words.iter().map(AsRef::as_ref).collect();
        let usage = || format!("'{} {}'", self.name, self.placeholders());
        let mut paired = self.arguments.iter().zip(&words);
        Err(BackhandError::invalid(if words.len() < *self.arity().start() {
            format!("expected {}", usage())
        } else if words.len() > *self.arity().end() {
            format!("expected {}; quote a name with spaces", usage())
        } else if paired.any(|(argument, word)| word.is_empty() && !argument.may_be_empty) {
            format!("an argument of {} is empty", usage())
        } else {
            return (self.parse)(&words);
        }))
    }
}

impl Operation {
    /// Reads an operation from its name, with or without `--`, and the words that follow.
    ///
    /// # Errors
    ///
    /// If there is no such operation, and as for [`OperationSyntax::parse`].
    pub fn from_words(words: &[impl AsRef<[u8]>]) -> Result<Self> {
        let (first, arguments) =
            words.split_first().ok_or_else(|| BackhandError::invalid("expected an operation"))?;
        let first = String::from_utf8_lossy(first.as_ref());
        let name = first.strip_prefix("--").unwrap_or(&first);
        let Some(syntax) = OPERATIONS.iter().find(|syntax| syntax.name == name) else {
            let names: Vec<_> = OPERATIONS.iter().map(|syntax| syntax.name).collect();
            let fault = format!("'{first}' is not an operation: choose from {}", names.join(", "));
            return Err(BackhandError::invalid(fault));
        };
        syntax.parse(arguments)
    }
}

fn path(word: &[u8]) -> ImagePath<'static> {
    word.to_vec().into()
}

fn text(word: &[u8]) -> Result<&str> {
    str::from_utf8(word).map_err(|_| {
        BackhandError::invalid(format!("'{}' is not UTF-8", String::from_utf8_lossy(word)))
    })
}

fn node(words: &[&[u8]]) -> Result<SpecialFile> {
    let number = |word| parse_in_range(text(word)?, 0..=u32::MAX);
    let device = |major, minor| Device::new(number(major)?, number(minor)?);
    match *words {
        [b"c" | b"u", major, minor] => device(major, minor).map(SpecialFile::CharacterDevice),
        [b"b", major, minor] => device(major, minor).map(SpecialFile::BlockDevice),
        [b"p"] => Ok(SpecialFile::NamedPipe),
        [b"s"] => Ok(SpecialFile::Socket),
        _ => Err(BackhandError::invalid(
            "after the path, expected 'c MAJOR MINOR', 'b MAJOR MINOR', 'p' or 's'",
        )),
    }
}

fn xattr(name: &[u8], value: &[u8]) -> Result<Xattr> {
    if name.contains(&b'=') {
        let advice = "give the xattr's name and its value as two words, without '='";
        return Err(BackhandError::invalid(advice));
    }
    text::xattr::from_parts(name, value)
}
