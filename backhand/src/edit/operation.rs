//! One change to an image, and how it is printed.

use std::fmt;
use std::path::PathBuf;

use crate::facade::SpecialFile;
use crate::model::{Compressor, Device, ImagePath, Xattr};
use crate::select::Glob;
use crate::text::words::quote_for_script;
use crate::text::{Time, xattr};

/// One change to an image, for [`Editor::apply`](crate::Editor::apply).
///
/// It displays as a line of a [`Script`](super::Script), which parses back to an equal value whatever
/// bytes its paths have. Only what no script can say does not, such as an empty path.
///
/// A [`Glob`] that is the path of an entry stands for that entry alone, so that a name such as `[`
/// needs no escape. With a final `/`, it matches only directories.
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
        /// The twelve permission bits.
        mode: u16,
        /// The entries.
        glob: Glob,
    },
    /// `chown`: sets owners, groups or both.
    Chown {
        /// The owner, unless that stays.
        uid: Option<u32>,
        /// The group, unless that stays.
        gid: Option<u32>,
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
    /// `comp`: recompresses with another codec.
    Compressor(Compressor),
    /// `block-size`: recompresses in blocks of this many bytes.
    BlockSize(u32),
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
            Self::Chmod { mode, glob } => line(&format!("chmod {mode:o}"), &[glob.as_bytes()]),
            Self::Chown { uid, gid, glob } => {
                let uid = uid.map(|id| id.to_string()).unwrap_or_default();
                let gid = gid.map(|id| format!(":{id}")).unwrap_or_default();
                line(&format!("chown {uid}{gid}"), &[glob.as_bytes()])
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
            Self::Compressor(compressor) => line("comp", &[compressor.name().as_bytes()]),
            Self::BlockSize(size) => write!(f, "block-size {size}"),
        }
    }
}
