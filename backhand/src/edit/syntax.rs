//! The table of operations, which feeds scripts, the command line and the help.

use std::ops::RangeInclusive;

use super::operation::Operation;
use super::substitution::Substitution;
use super::values::{node, path, sha256, text, xattr};
use crate::error::{BackhandError, Result};
use crate::host::names::host_path_of;
use crate::select::Glob;
use crate::text::parse_block_size;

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
    /// Whether it is text in which a first `-` is usual, and must not be taken for an option.
    pub may_start_with_dash: bool,
    /// Most may not: an unset shell variable must not come to mean the root.
    may_be_empty: bool,
}

const fn required(name: &'static str) -> OperationArgument {
    OperationArgument { name, is_optional: false, may_start_with_dash: false, may_be_empty: false }
}

const fn optional(name: &'static str) -> OperationArgument {
    OperationArgument { is_optional: true, ..required(name) }
}

const fn dashed(name: &'static str) -> OperationArgument {
    OperationArgument { may_start_with_dash: true, ..required(name) }
}

const fn any_text(name: &'static str) -> OperationArgument {
    OperationArgument { may_be_empty: true, ..dashed(name) }
}

const VALUE: OperationArgument = OperationArgument { may_be_empty: true, ..required("VALUE") };

const OPERATIONS: &[OperationSyntax] = &[
    OperationSyntax {
        name: "put",
        arguments: &[required("SRC"), required("DEST")],
        help: "Add or replace a file, or merge a tree; what exists keeps its mode, owner and xattrs",
        parse: |words| {
            Ok(Operation::Put {
                source: host_path_of(words[0]).into(),
                destination: path(words[1]),
            })
        },
    },
    OperationSyntax {
        name: "sync",
        arguments: &[required("DIR"), required("DEST")],
        help: "Make DEST equal to DIR, keeping the stored blocks of the files that are the same",
        parse: |words| {
            Ok(Operation::Sync {
                source: host_path_of(words[0]).into(),
                destination: path(words[1]),
            })
        },
    },
    OperationSyntax {
        name: "exclude",
        arguments: &[required("GLOB")],
        help: "Keep such entries as .git out of each put and sync; a sync leaves them in the image",
        parse: |words| Ok(Operation::Exclude { glob: Glob::filter(words[0])? }),
    },
    OperationSyntax {
        name: "put-tar",
        arguments: &[required("ARCHIVE"), required("DEST")],
        help: "Merge a tar archive, compressed or not, with its owners, devices and xattrs",
        parse: |words| {
            Ok(Operation::PutTar {
                archive: host_path_of(words[0]).into(),
                destination: path(words[1]),
            })
        },
    },
    OperationSyntax {
        name: "layer",
        arguments: &[required("ARCHIVE")],
        help: "Apply an OCI or Docker layer, with its whiteouts and opaque directories",
        parse: |words| Ok(Operation::Layer { archive: host_path_of(words[0]).into() }),
    },
    OperationSyntax {
        name: "write",
        arguments: &[required("PATH"), any_text("TEXT")],
        help: "Make or replace a file, with TEXT and a newline",
        parse: |words| Ok(Operation::Write { path: path(words[0]), text: words[1].to_vec() }),
    },
    OperationSyntax {
        name: "append",
        arguments: &[required("PATH"), dashed("LINE")],
        help: "Add the line, unless the file has it",
        parse: |words| Ok(Operation::Append { path: path(words[0]), line: words[1].to_vec() }),
    },
    OperationSyntax {
        name: "sub",
        arguments: &[required("GLOB"), dashed("REGEX"), any_text("REPLACEMENT")],
        help: "Replace every match in every line; ${1} is the first group",
        parse: |words| {
            let substitution = Substitution::new(text(words[1])?, words[2])?;
            Ok(Operation::Substitute { glob: Glob::new(words[0])?, substitution })
        },
    },
    OperationSyntax {
        name: "patch",
        arguments: &[required("FILE")],
        help: "Apply what git diff or diff -ruN writes, as -p1",
        parse: |words| Ok(Operation::Patch { file: host_path_of(words[0]).into() }),
    },
    OperationSyntax {
        name: "changes",
        arguments: &[required("DIR")],
        help: "Apply a change set that diff --save wrote, or list all its conflicts",
        parse: |words| Ok(Operation::Changes { directory: host_path_of(words[0]).into() }),
    },
    OperationSyntax {
        name: "expect",
        arguments: &[required("PATH"), required("SHA256")],
        help: "Fail unless the file has this content",
        parse: |words| Ok(Operation::Expect { path: path(words[0]), sha256: sha256(words[1])? }),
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
        arguments: &[dashed("MODE"), required("GLOB")],
        help: "Set the mode, in octal or as in u+x,go-w",
        parse: |words| {
            Ok(Operation::Chmod { mode: text(words[0])?.parse()?, glob: Glob::new(words[1])? })
        },
    },
    OperationSyntax {
        name: "chown",
        arguments: &[required("USER:GROUP"), required("GLOB")],
        help: "Set the owner, the group or both, by number or by a name in the image",
        parse: |words| {
            Ok(Operation::Chown { owner: text(words[0])?.parse()?, glob: Glob::new(words[1])? })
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
        help: "Recompress with gzip, lzma, lzo, xz, lz4 or zstd; options follow as in zstd:level=19",
        parse: |words| text(words[0])?.parse().map(Operation::Compressor),
    },
    OperationSyntax {
        name: "block-size",
        arguments: &[required("SIZE")],
        help: "Recompress in blocks of this size, from 4K to 1M",
        parse: |words| parse_block_size(text(words[0])?).map(Operation::BlockSize),
    },
    OperationSyntax {
        name: "created",
        arguments: &[required("TIME")],
        help: "Set the creation time of the image",
        parse: |words| text(words[0])?.parse().map(Operation::Created),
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
    /// Reads an operation from its name, with or without `--`, and the words that follow. The word
    /// `optional` may stand before it.
    ///
    /// # Errors
    ///
    /// If there is no such operation, and as for [`OperationSyntax::parse`].
    pub fn from_words(words: &[impl AsRef<[u8]>]) -> Result<Self> {
        let is_optional =
            words.first().is_some_and(|it| matches!(it.as_ref(), b"optional" | b"--optional"));
        let (first, arguments) = words[usize::from(is_optional)..]
            .split_first()
            .ok_or_else(|| BackhandError::invalid("expected an operation"))?;
        let first = String::from_utf8_lossy(first.as_ref());
        let name = first.strip_prefix("--").unwrap_or(&first);
        let Some(syntax) = OPERATIONS.iter().find(|syntax| syntax.name == name) else {
            let names: Vec<_> = OPERATIONS.iter().map(|syntax| syntax.name).collect();
            let fault = format!("'{first}' is not an operation: choose from {}", names.join(", "));
            return Err(BackhandError::invalid(fault));
        };
        syntax.parse(arguments).map(|it| if is_optional { Self::Optional(it.into()) } else { it })
    }
}
