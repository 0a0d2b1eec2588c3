//! An image by the kernel's node numbers: its attributes, listings and content.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use fuser::{Errno, FileAttr, Generation, INodeNo, ReplyDirectoryPlus};

use super::ahead::DecodeAhead;
use super::attributes::{attributes_of, kind_of};
use super::content::CachedRange;
use super::nodes::NodeTable;
use super::options::MountOptions;
use super::push::FilePusher;
use crate::error::{BackhandError, Damage, Result};
use crate::image::Image;
use crate::model::Metadata;

/// A hundred years.
pub(super) const FOR_GOOD: Duration = Duration::from_secs(100 * 365 * 86400);
pub(super) const GENERATION: Generation = Generation(0);
/// The offsets 1 and 2 follow `.` and `..`, which SquashFS does not store.
const DOTS: u64 = 2;
const MAX_PUSHED_LEN: u32 = 128 << 10;

pub(super) struct ServedImage {
    pub image: Image<'static>,
    options: MountOptions,
    pub nodes: NodeTable,
    ahead: DecodeAhead,
    pub pusher: Arc<FilePusher>,
}

impl ServedImage {
    pub fn new(image: &Image<'static>, options: MountOptions) -> Result<Self> {
        let root = image.metadata(&options.subdirectory)?;
        if !root.is_dir() {
            return Err(BackhandError::NotADirectory.for_entry(options.subdirectory.as_bytes()));
        }
        Ok(Self {
            image: image.clone(),
            nodes: NodeTable::new(&root),
            ahead: DecodeAhead::start(image, options.threads(image.block_size()))?,
            pusher: Arc::default(),
            options,
        })
    }

    pub fn inode(&self, node: INodeNo) -> Result<Metadata> {
        self.image.inode(self.nodes.id_of(node).ok_or(BackhandError::NotFound)?)
    }

    pub fn attributes(&self, inode: &Metadata, ino: INodeNo) -> Result<FileAttr> {
        // The kernel would take such a size for a fault of ours, and drop the rest of the answer.
        if i64::try_from(inode.len()).is_err() {
            return Err(BackhandError::damaged(Damage::Inode, "a file's size is over 63 bits"));
        }
        let own = attributes_of(&self.image, inode, ino);
        Ok(FileAttr {
            uid: self.options.uid.unwrap_or(own.uid),
            gid: self.options.gid.unwrap_or(own.gid),
            ..own
        })
    }

    /// Reports `error`, and gives what a program is told of it.
    pub fn failure(&self, node: INodeNo, error: BackhandError) -> Errno {
        if let Some(report) = &self.options.on_error {
            report(&error.located(format_args!("inode {}", self.nodes.shown_number(node).0)));
        }
        Errno::EIO
    }

    pub fn content(&self, file: &Metadata, range: Range<u64>) -> Result<CachedRange> {
        let in_order = self.ahead.note(file, range.clone());
        CachedRange::of(&self.image, file, range, in_order)
    }

    pub fn push_files_after(&self, node: INodeNo) {
        self.pusher.follow(node, |node, store| {
            let Ok(inode) = self.inode(node) else { return false };
            if !inode.is_file() {
                return !inode.is_dir();
            }
            if inode.len() > self.image.block_size().min(MAX_PUSHED_LEN).into() {
                self.ahead.expect(&inode);
                return false;
            }
            let content = self.content(&inode, 0..inode.len()).ok();
            // A file of at most one block has at most one slice.
            content.map(|content| content.slices().first().map(|whole| store(whole))).is_some()
        });
    }

    /// Adds the entries from `offset` on until the reply is full. Fails only if it could add none.
    pub fn list(&self, node: INodeNo, offset: u64, reply: &mut ReplyDirectoryPlus) -> Result<()> {
        let directory = self.inode(node)?;
        let own = self.attributes(&directory, self.nodes.shown_number(node))?;
        let parent =
            FileAttr { ino: INodeNo(directory.parent_ino().unwrap_or(1).max(1).into()), ..own };
        let dots = [(1, ".", own), (2, "..", parent)].into_iter().filter(|dot| dot.0 > offset);
        let mut has_entries = false;
        for (next, name, attributes) in dots {
            if reply.add(attributes.ino, next, name, &FOR_GOOD, &attributes, GENERATION) {
                return Ok(());
            }
            has_entries = true;
        }
        let mut inodes = self.image.inode_cursor();
        for child in self.image.children(&directory, offset.saturating_sub(DOTS))? {
            let child = match child {
                Err(_) if has_entries => break,
                child => child?,
            };
            // The kernel lists an entry whose node is the root's, but keeps nothing of it, and looks it
            // up when it is used. That suits inode 1, whose node has another number, and a damaged inode.
            let inode = self.image.listed_inode(&mut inodes, child.id, child.file_type);
            let attributes = inode.and_then(|inode| {
                let node = self.nodes.node_of(&inode);
                self.attributes(
                    &inode,
                    if self.nodes.shown_number(node) == node { node } else { INodeNo::ROOT },
                )
            });
            let attributes = attributes.unwrap_or(FileAttr {
                ino: INodeNo::ROOT,
                kind: kind_of(child.file_type),
                ..own
            });
            let name = OsStr::from_bytes(&child.name);
            if reply.add(
                attributes.ino,
                child.next_offset + DOTS,
                name,
                &FOR_GOOD,
                &attributes,
                GENERATION,
            ) {
                break;
            }
            has_entries = true;
        }
        Ok(())
    }

    /// Where the first hole, or the first data, from `offset` on begins. The end counts as a hole.
    pub fn seek(&self, node: INodeNo, offset: u64, wants_hole: bool) -> Result<Option<u64>> {
        let file = self.inode(node)?.stored_file()?;
        if offset >= file.body.size {
            return Ok(None);
        }
        for piece in self.image.pieces_from(&file, offset)? {
            let piece = piece?;
            if piece.is_hole() == wants_hole {
                return Ok(Some(piece.offset.max(offset)));
            }
        }
        Ok(wants_hole.then_some(file.body.size))
    }
}
