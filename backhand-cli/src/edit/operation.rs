//! The operations of `backhand edit`: one table for the command line, scripts and the help.

use std::ffi::{OsStr, OsString};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use backhand::compression::Compressor;
use backhand::{Device, SpecialFile, Xattr};

use super::values::{parse_block_size, parse_mode, parse_owner, text};
use crate::common::numbers::parse_in_range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    Put {
        source: PathBuf,
        destination: PathBuf,
    },
    Sync {
        source: PathBuf,
        destination: PathBuf,
    },
    Remove {
        pattern: PathBuf,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    MakeDirectory {
        path: PathBuf,
    },
    Symlink {
        target: PathBuf,
        path: PathBuf,
    },
    Link {
        existing: PathBuf,
        path: PathBuf,
    },
    MakeNode {
        path: PathBuf,
        node: SpecialFile,
    },
    Chmod {
        mode: u16,
        pattern: PathBuf,
    },
    Chown {
        uid: Option<u32>,
        gid: Option<u32>,
        pattern: PathBuf,
    },
    /// The time stays text here, since reading it may take the clock or the `date` command.
    Touch {
        time: Option<String>,
        pattern: PathBuf,
    },
    SetXattr {
        xattr: Xattr,
        pattern: PathBuf,
    },
    RemoveXattr {
        name: Vec<u8>,
        pattern: PathBuf,
    },
    Compressor(Compressor),
    BlockSize(u32),
}

/// An operation, and what its errors call it: the option as typed, or a script's line.
#[derive(Clone, Debug)]
pub struct Step {
    pub operation: Operation,
    pub place: String,
}

pub struct Syntax {
    pub name: &'static str,
    pub arguments: &'static str,
    pub help: &'static str,
    parse: fn(&[OsString]) -> Result<Operation, String>,
}

pub const OPERATIONS: &[Syntax] = &[
    Syntax {
        name: "put",
        arguments: "SRC DEST",
        help: "Add or replace a file, or merge a tree; what exists keeps its mode, owner and xattrs",
        parse: |words| Ok(Operation::Put { source: at(words, 0), destination: at(words, 1) }),
    },
    Syntax {
        name: "sync",
        arguments: "DIR DEST",
        help: "Make DEST equal to DIR, keeping the stored blocks of the files that are the same",
        parse: |words| Ok(Operation::Sync { source: at(words, 0), destination: at(words, 1) }),
    },
    Syntax {
        name: "rm",
        arguments: "GLOB",
        help: "Remove entries, with all that is in them",
        parse: |words| Ok(Operation::Remove { pattern: at(words, 0) }),
    },
    Syntax {
        name: "mv",
        arguments: "FROM TO",
        help: "Give an entry another path",
        parse: |words| Ok(Operation::Move { from: at(words, 0), to: at(words, 1) }),
    },
    Syntax {
        name: "mkdir",
        arguments: "PATH",
        help: "Make a directory and its missing parents",
        parse: |words| Ok(Operation::MakeDirectory { path: at(words, 0) }),
    },
    Syntax {
        name: "symlink",
        arguments: "TARGET PATH",
        help: "Make a symbolic link",
        parse: |words| Ok(Operation::Symlink { target: at(words, 0), path: at(words, 1) }),
    },
    Syntax {
        name: "link",
        arguments: "EXISTING PATH",
        help: "Make a hard link",
        parse: |words| Ok(Operation::Link { existing: at(words, 0), path: at(words, 1) }),
    },
    Syntax {
        name: "mknod",
        arguments: "PATH TYPE [MAJOR] [MINOR]",
        help: "Make a device (c or b, with its numbers), a named pipe (p) or a socket (s)",
        parse: |words| Ok(Operation::MakeNode { path: at(words, 0), node: node(&words[1..])? }),
    },
    Syntax {
        name: "chmod",
        arguments: "MODE GLOB",
        help: "Set the mode, in octal",
        parse: |words| {
            Ok(Operation::Chmod { mode: parse_mode(text(&words[0])?)?, pattern: at(words, 1) })
        },
    },
    Syntax {
        name: "chown",
        arguments: "UID:GID GLOB",
        help: "Set the owner, the group or both, by number",
        parse: |words| {
            let (uid, gid) = parse_owner(text(&words[0])?)?;
            Ok(Operation::Chown { uid, gid, pattern: at(words, 1) })
        },
    },
    Syntax {
        name: "touch",
        arguments: "[TIME] GLOB",
        help: "Set the modification time, by default to that of new entries",
        parse: |words| {
            let time = (words.len() == 2).then(|| text(&words[0]).map(str::to_owned));
            Ok(Operation::Touch { time: time.transpose()?, pattern: at(words, words.len() - 1) })
        },
    },
    Syntax {
        name: "set-xattr",
        arguments: "NAME VALUE GLOB",
        help: "Set an extended attribute to text, 0xHEX or 0sBASE64",
        parse: |words| {
            Ok(Operation::SetXattr { xattr: xattr(&words[0], &words[1])?, pattern: at(words, 2) })
        },
    },
    Syntax {
        name: "rm-xattr",
        arguments: "NAME GLOB",
        help: "Remove an extended attribute",
        parse: |words| {
            let name = words[0].as_encoded_bytes().to_vec();
            Ok(Operation::RemoveXattr { name, pattern: at(words, 1) })
        },
    },
    Syntax {
        name: "comp",
        arguments: "CODEC",
        help: "Recompress with gzip, lzma, lzo, xz, lz4 or zstd",
        parse: |words| {
            text(&words[0])?.parse().map(Operation::Compressor).map_err(|error| error.to_string())
        },
    },
    Syntax {
        name: "block-size",
        arguments: "SIZE",
        help: "Recompress in blocks of this size, from 4K to 1M",
        parse: |words| parse_block_size(text(&words[0])?).map(Operation::BlockSize),
    },
];

impl Syntax {
    pub fn arity(&self) -> RangeInclusive<usize> {
        let names = self.arguments.split(' ');
        names.clone().filter(|name| !name.starts_with('[')).count()..=names.count()
    }

    pub fn parse(&self, words: &[OsString]) -> Result<Operation, String> {
        let Self { name, arguments, .. } = self;
        if !self.arity().contains(&words.len()) {
            let hint =
                if words.len() > *self.arity().end() { "; quote a name with spaces" } else { "" };
            return Err(format!("expected '{name} {arguments}'{hint}"));
        }
        // An unset shell variable must not come to mean the root.
        let mut named = arguments.split(' ').zip(words);
        match named.find(|(argument, word)| word.is_empty() && *argument != "VALUE") {
            Some(_) => Err(format!("an argument of '{name} {arguments}' is empty")),
            None => (self.parse)(words),
        }
    }
}

fn at(words: &[OsString], index: usize) -> PathBuf {
    PathBuf::from(&words[index])
}

fn node(words: &[OsString]) -> Result<SpecialFile, String> {
    let number = |word: &OsString| parse_in_range(text(word)?, 0..=u32::MAX);
    let device = |major, minor| {
        Device::new(number(major)?, number(minor)?).map_err(|error| error.to_string())
    };
    match (text(&words[0])?, &words[1..]) {
        ("c" | "u", [major, minor]) => device(major, minor).map(SpecialFile::CharacterDevice),
        ("b", [major, minor]) => device(major, minor).map(SpecialFile::BlockDevice),
        ("p", []) => Ok(SpecialFile::NamedPipe),
        ("s", []) => Ok(SpecialFile::Socket),
        _ => Err("after the path, expected 'c MAJOR MINOR', 'b MAJOR MINOR', 'p' or 's'".into()),
    }
}

fn xattr(name: &OsStr, value: &OsStr) -> Result<Xattr, String> {
    if name.as_encoded_bytes().contains(&b'=') {
        return Err("give the xattr's name and its value as two words, without '='".into());
    }
    crate::common::xattrs::parse(&[name.as_encoded_bytes(), value.as_encoded_bytes()].join(&b'='))
}
