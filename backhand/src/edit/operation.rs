//! One change to an image, and how it is printed.

use std::fmt;
use std::path::{Path, PathBuf};

use super::owner::OwnerChange;
use super::substitution::Substitution;
use crate::facade::SpecialFile;
use crate::model::{Device, ImagePath, Xattr};
use crate::select::Glob;
use crate::text::words::quote_for_script;
use crate::text::{CompressorChoice, ModeChange, Time, xattr};

/// One change to an image, for [`Editor::apply`](crate::Editor::apply).
///
/// It displays as a line of a [`Script`](super::Script), which parses back to an equal value whatever
/// bytes its paths have. Only what no script can say does not, such as an empty path.
///
/// A [`Glob`] that is the path of an entry stands for that entry alone, so that a name such as `[`
/// needs no escape. With a final `/`, it matches only directories. A patch or an archive at the path `-`
/// is read from standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operation {
    /// `put`: adds or replaces a file, or merges a tree.
    Put {
        /// On the host.
        source: PathBuf,
        /// In the image.
        destination: ImagePath<'static>,
    },
    /// `sync`: makes a directory equal to one of the host.
    Sync {
        /// On the host.
        source: PathBuf,
        /// In the image.
        destination: ImagePath<'static>,
    },
    /// `exclude`: [keeps entries out](crate::Editor::exclude) of each later `put` and `sync`.
    Exclude {
        /// The entries. Parsing makes a [filter](Glob::filter).
        glob: Glob,
    },
    /// `write`: makes or replaces a file.
    Write {
        /// The file.
        path: ImagePath<'static>,
        /// Its content, which a newline will follow.
        text: Vec<u8>,
    },
    /// `append`: adds a line to a text file that lacks it, or makes the file. A link is followed.
    Append {
        /// The file.
        path: ImagePath<'static>,
        /// Without an ending: it gets that of the file's other lines.
        line: Vec<u8>,
    },
    /// `sub`: replaces text in lines, of which at least one must match. A link or a binary file
    /// counts if it is named outright, and is else passed over.
    Substitute {
        /// The files.
        glob: Glob,
        /// What is replaced, and by what.
        substitution: Substitution,
    },
    /// `patch`: applies what `git diff` or `diff -ru` writes, as `-p1`. Hunks may have moved, but
    /// their context must match.
    Patch {
        /// On the host.
        file: PathBuf,
    },
    /// `put-tar`: [merges an archive](crate::Editor::put_tar).
    PutTar {
        /// On the host.
        archive: PathBuf,
        /// In the image.
        destination: ImagePath<'static>,
    },
    /// `layer`: [applies an OCI or Docker layer](crate::Editor::put_layer).
    Layer {
        /// On the host.
        archive: PathBuf,
    },
    /// `changes`: applies a [`ChangeSet`](super::ChangeSet).
    Changes {
        /// On the host.
        directory: PathBuf,
    },
    /// `expect`: fails unless a file has a certain content. A link is followed.
    Expect {
        /// The file.
        path: ImagePath<'static>,
        /// The digest of that content.
        sha256: [u8; 32],
    },
    /// `rm`: removes entries, with all that is in them.
    Remove {
        /// The entries.
        glob: Glob,
    },
    /// `mv`: gives an entry another path.
    Move {
        /// The old path.
        from: ImagePath<'static>,
        /// The new path.
        to: ImagePath<'static>,
    },
    /// `mkdir`: makes a directory and its missing parents.
    MakeDirectory {
        /// The directory.
        path: ImagePath<'static>,
    },
    /// `symlink`: makes a symbolic link.
    Symlink {
        /// What it points to, which need not exist.
        target: ImagePath<'static>,
        /// The link.
        path: ImagePath<'static>,
    },
    /// `link`: makes a hard link.
    Link {
        /// A name that the inode has.
        existing: ImagePath<'static>,
        /// Its further name.
        path: ImagePath<'static>,
    },
    /// `mknod`: makes a device, a named pipe or a socket.
    MakeNode {
        /// The new entry.
        path: ImagePath<'static>,
        /// What it is.
        node: SpecialFile,
    },
    /// `chmod`: sets modes. A link is followed if it is named outright, and else passed over.
    Chmod {
        /// In octal or in symbols.
        mode: ModeChange,
        /// The entries.
        glob: Glob,
    },
    /// `chown`: sets owners, groups or both.
    Chown {
        /// By number or by name.
        owner: OwnerChange,
        /// The entries.
        glob: Glob,
    },
    /// `touch`: sets modification times.
    Touch {
        /// By default, [that of new entries](crate::Editor::new_time).
        time: Option<Time>,
        /// The entries.
        glob: Glob,
    },
    /// `set-xattr`: adds or replaces an xattr.
    SetXattr {
        /// Its name and value.
        xattr: Xattr,
        /// The entries.
        glob: Glob,
    },
    /// `rm-xattr`: removes an xattr, which at least one of the entries must have.
    RemoveXattr {
        /// Its whole name.
        name: Vec<u8>,
        /// The entries.
        glob: Glob,
    },
    /// `comp`: recompresses with another codec, or other options.
    Compressor(CompressorChoice),
    /// `block-size`: recompresses in blocks of this many bytes.
    BlockSize(u32),
    /// `created`: sets the creation time of the image.
    Created(Time),
    /// `optional`: an operation that may match nothing. Any other failure still counts.
    Optional(Box<Operation>),
}

impl Operation {
    /// The patch or the archive that it reads from the host.
    pub fn input_file(&self) -> Option<&Path> {
        match self {
            Self::Patch { file }
            | Self::PutTar { archive: file, .. }
            | Self::Layer { archive: file } => Some(file),
            Self::Optional(operation) => operation.input_file(),
            _ => None,
        }
    }

    /// The path or the glob that must match something, or else the root.
    pub(super) fn subject(&self) -> &[u8] {
        match self {
            Self::Substitute { glob, .. }
            | Self::Remove { glob }
            | Self::Chmod { glob, .. }
            | Self::Chown { glob, .. }
            | Self::Touch { glob, .. }
            | Self::SetXattr { glob, .. }
            | Self::RemoveXattr { glob, .. } => glob.as_bytes(),
            Self::Expect { path, .. }
            | Self::Move { from: path, .. }
            | Self::Link { existing: path, .. } => path.as_bytes(),
            _ => b"/",
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |name: &str, words: &[&[u8]]| {
            f.write_str(name)?;
            words.iter().try_for_each(|word| write!(f, " {}", quote_for_script(word)))
        };
        match self {
            Self::Put { source, destination } => {
                line("put", &[source.as_os_str().as_encoded_bytes(), destination.as_bytes()])
            }
            Self::Sync { source, destination } => {
                line("sync", &[source.as_os_str().as_encoded_bytes(), destination.as_bytes()])
            }
            Self::Exclude { glob } => line("exclude", &[glob.as_bytes()]),
            Self::Write { path, text } => line("write", &[path.as_bytes(), text]),
            Self::Append { path, line: text } => line("append", &[path.as_bytes(), text]),
            Self::Substitute { glob, substitution } => {
                let [pattern, replacement] = substitution.words();
                line("sub", &[glob.as_bytes(), pattern, replacement])
            }
            Self::Patch { file } => line("patch", &[file.as_os_str().as_encoded_bytes()]),
            Self::PutTar { archive, destination } => {
                line("put-tar", &[archive.as_os_str().as_encoded_bytes(), destination.as_bytes()])
            }
            Self::Layer { archive } => line("layer", &[archive.as_os_str().as_encoded_bytes()]),
            Self::Changes { directory } => {
                line("changes", &[directory.as_os_str().as_encoded_bytes()])
            }
            Self::Expect { path, sha256 } => {
                line("expect", &[path.as_bytes(), hex::encode(sha256).as_bytes()])
            }
            Self::Created(time) => line("created", &[time.to_string().as_bytes()]),
            Self::Optional(operation) => write!(f, "optional {operation}"),
            Self::Remove { glob } => line("rm", &[glob.as_bytes()]),
            Self::Move { from, to } => line("mv", &[from.as_bytes(), to.as_bytes()]),
            Self::MakeDirectory { path } => line("mkdir", &[path.as_bytes()]),
            Self::Symlink { target, path } => {
                line("symlink", &[target.as_bytes(), path.as_bytes()])
            }
            Self::Link { existing, path } => line("link", &[existing.as_bytes(), path.as_bytes()]),
            Self::MakeNode { path, node } => {
                line("mknod", &[path.as_bytes()])?;
                let numbers = |device: &Device| format!("{} {}", device.major(), device.minor());
                match node {
                    SpecialFile::CharacterDevice(device) => write!(f, " c {}", numbers(device)),
                    SpecialFile::BlockDevice(device) => write!(f, " b {}", numbers(device)),
                    SpecialFile::NamedPipe => f.write_str(" p"),
                    SpecialFile::Socket => f.write_str(" s"),
                }
            }
            Self::Chmod { mode, glob } => line(&format!("chmod {mode}"), &[glob.as_bytes()]),
            Self::Chown { owner, glob } => {
                line("chown", &[owner.to_string().as_bytes(), glob.as_bytes()])
            }
            Self::Touch { time: None, glob } => line("touch", &[glob.as_bytes()]),
            Self::Touch { time: Some(time), glob } => {
                line("touch", &[time.to_string().as_bytes(), glob.as_bytes()])
            }
            Self::SetXattr { xattr, glob } => {
                let value = xattr::spell_value(xattr);
                line("set-xattr", &[&xattr.name, value.as_bytes(), glob.as_bytes()])
            }
            Self::RemoveXattr { name, glob } => line("rm-xattr", &[name, glob.as_bytes()]),
            Self::Compressor(choice) => line("comp", &[choice.to_string().as_bytes()]),
            Self::BlockSize(size) => write!(f, "block-size {size}"),
        }
    }
}
