//! The answers to the kernel's requests.
//!
//! A request costs two switches between processes, which is far more than most take to answer. An
//! image never changes, so the kernel is told to keep everything, and to ask as little as it can.

use std::ffi::OsStr;
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Duration;

use fuser::{
    AccessFlags, Errno, FileAttr, FileHandle, Filesystem, FopenFlags, Generation, INodeNo,
    InitFlags, KernelConfig, LockOwner, OpenFlags, ReplyAttr, ReplyData, ReplyDirectoryPlus,
    ReplyEmpty, ReplyEntry, ReplyLseek, ReplyOpen, ReplyStatfs, ReplyXattr, Request,
};

use super::ahead::DecodeAhead;
use super::attributes::{attributes_of, kind_of, xattr_names};
use super::content::CachedRange;
use super::nodes::NodeTable;
use super::options::MountOptions;
use super::push::FilePusher;
use crate::error::{BackhandError, Damage, Result};
use crate::image::Image;
use crate::model::name::MAX_NAME_LEN;
use crate::model::{ABSENT, Metadata, Xattr};

/// A hundred years.
const FOR_GOOD: Duration = Duration::from_secs(100 * 365 * 86400);
const GENERATION: Generation = Generation(0);
/// The offsets 1 and 2 follow `.` and `..`, which SquashFS does not store.
const DOTS: u64 = 2;
const MAX_PUSHED_LEN: u32 = 128 << 10;

pub(super) struct FuseServer {
    image: Image<'static>,
    options: MountOptions,
    nodes: NodeTable,
    ahead: DecodeAhead,
    pub pusher: Arc<FilePusher>,
    /// Those that the kernel has.
    capabilities: InitFlags,
}

impl FuseServer {
    pub fn new(image: &Image<'static>, options: MountOptions) -> Result<Self> {
        let root = image.metadata(&options.subdirectory)?;
        if !root.is_dir() {
            return Err(BackhandError::NotADirectory.for_entry(options.subdirectory.as_bytes()));
        }
        Ok(Self {
            image: image.clone(),
            nodes: NodeTable::new(&root),
            ahead: DecodeAhead::start(image, options.threads())?,
            pusher: Arc::default(),
            capabilities: InitFlags::empty(),
            options,
        })
    }

    fn inode(&self, node: INodeNo) -> Result<Metadata> {
        self.image.inode(self.nodes.id_of(node).ok_or(BackhandError::NotFound)?)
    }

    fn attributes(&self, inode: &Metadata, ino: INodeNo) -> Result<FileAttr> {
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
    fn failure(&self, node: INodeNo, error: BackhandError) -> Errno {
        if let Some(report) = &self.options.on_error {
            report(&error.located(format_args!("inode {}", self.nodes.shown_number(node).0)));
        }
        Errno::EIO
    }

    fn content(&self, file: &Metadata, range: Range<u64>) -> Result<CachedRange> {
        let in_order = self.ahead.note(file, range.clone());
        CachedRange::of(&self.image, file, range, in_order)
    }

    fn push_files_after(&self, node: INodeNo) {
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
    fn list(&self, node: INodeNo, offset: u64, reply: &mut ReplyDirectoryPlus) -> Result<()> {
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
    fn seek(&self, node: INodeNo, offset: u64, wants_hole: bool) -> Result<Option<u64>> {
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

    /// Answers with what `select` makes of the node's xattrs, or with its length for a `size` of 0.
    fn answer_xattrs(
        &self,
        node: INodeNo,
        size: u32,
        reply: ReplyXattr,
        select: impl FnOnce(Vec<Xattr>) -> Option<Vec<u8>>,
    ) {
        match self.inode(node).and_then(|inode| self.image.xattrs_of(&inode)).map(select) {
            Ok(Some(bytes)) if size == 0 => {
                reply.size(u32::try_from(bytes.len()).unwrap_or(u32::MAX))
            }
            Ok(Some(bytes)) if bytes.len() <= size as usize => reply.data(&bytes),
            Ok(Some(_)) => reply.error(Errno::ERANGE),
            Ok(None) => reply.error(Errno::ENODATA),
            Err(error) => reply.error(self.failure(node, error)),
        }
    }

    /// Told that opening is not implemented, a kernel with `capability` never asks again, nor to
    /// close, and keeps what it has read.
    fn answer_open(&self, capability: InitFlags, flags: FopenFlags, reply: ReplyOpen) {
        match self.capabilities.contains(capability) {
            true => reply.error(Errno::ENOSYS),
            false => reply.opened(FileHandle(0), flags | FopenFlags::FOPEN_KEEP_CACHE),
        }
    }
}

impl Filesystem for FuseServer {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        self.capabilities = config.capabilities();
        let helpful = InitFlags::FUSE_PARALLEL_DIROPS | InitFlags::FUSE_CACHE_SYMLINKS;
        config
            .add_capabilities(InitFlags::FUSE_DO_READDIRPLUS | helpful & self.capabilities)
            .map_err(|_| {
                io::Error::other("this kernel's FUSE has no readdirplus, which came with Linux 3.9")
            })
    }

    fn lookup(&self, _: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        if name.len() > MAX_NAME_LEN {
            return reply.error(Errno::ENAMETOOLONG);
        }
        let attributes = self.inode(parent).and_then(|directory| {
            match self.image.child(&directory, name.as_bytes()) {
                Ok(inode) => self.attributes(&inode, self.nodes.node_of(&inode)),
                // Node 0 lets the kernel remember that the name is missing.
                Err(BackhandError::NotFound) => self.attributes(&directory, INodeNo(0)),
                Err(error) => Err(error.for_entry(name.as_bytes())),
            }
        });
        match attributes {
            Ok(attributes) => {
                // A node that is not its inode's number gets that from the `getattr` which then follows.
                let is_number = self.nodes.shown_number(attributes.ino) == attributes.ino;
                let valid = if is_number { FOR_GOOD } else { Duration::ZERO };
                reply.entry_with_ttls(&valid, &FOR_GOOD, &attributes, GENERATION);
            }
            Err(error) => reply.error(self.failure(parent, error)),
        }
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        match self
            .inode(node)
            .and_then(|inode| self.attributes(&inode, self.nodes.shown_number(node)))
        {
            Ok(attributes) => reply.attr(&FOR_GOOD, &attributes),
            Err(error) => reply.error(self.failure(node, error)),
        }
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        match self.inode(node) {
            Ok(inode) => reply.data(inode.link_target_bytes().unwrap_or_default()),
            Err(error) => reply.error(self.failure(node, error)),
        }
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        self.answer_open(InitFlags::FUSE_NO_OPEN_SUPPORT, FopenFlags::empty(), reply);
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        self.answer_open(InitFlags::FUSE_NO_OPENDIR_SUPPORT, FopenFlags::FOPEN_CACHE_DIR, reply);
    }

    fn read(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        self.pusher.during_read(|| {
            let content = self.inode(node).and_then(|file| {
                let content = self.content(&file, offset..offset.saturating_add(size.into()))?;
                if offset == 0 && file.len() <= size.into() {
                    self.push_files_after(node);
                }
                Ok(content)
            });
            match content {
                Ok(content) => reply.data_vectored(&content.slices()),
                Err(error) => reply.error(self.failure(node, error)),
            }
        });
    }

    fn readdirplus(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        mut reply: ReplyDirectoryPlus,
    ) {
        match self.list(node, offset, &mut reply) {
            Ok(()) => reply.ok(),
            Err(error) => reply.error(self.failure(node, error)),
        }
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        let superblock = self.image.superblock();
        let block_size = superblock.block_size;
        let blocks = superblock.bytes_used.div_ceil(block_size.into());
        reply.statfs(
            blocks,
            0,
            0,
            superblock.inode_count.into(),
            0,
            block_size,
            MAX_NAME_LEN as u32,
            block_size,
        );
    }

    fn getxattr(&self, _: &Request, node: INodeNo, name: &OsStr, size: u32, reply: ReplyXattr) {
        // After this the kernel refuses by itself, as its own driver does for such an image.
        if self.image.superblock().xattr_table == ABSENT {
            return reply.error(Errno::ENOSYS);
        }
        // Told this of ACLs, `ls` stops asking for those of every file.
        if name.as_bytes().starts_with(b"system.") {
            return reply.error(Errno::EOPNOTSUPP);
        }
        self.answer_xattrs(node, size, reply, |xattrs| {
            xattrs.into_iter().find(|it| it.name == name.as_bytes()).map(|it| it.value)
        });
    }

    fn listxattr(&self, request: &Request, node: INodeNo, size: u32, reply: ReplyXattr) {
        self.answer_xattrs(node, size, reply, |xattrs| {
            Some(xattr_names(&xattrs, request.uid() == Some(0)))
        });
    }

    /// Asked only where the kernel checks no modes. The user then has the rights that root would have.
    fn access(&self, _: &Request, node: INodeNo, wanted: AccessFlags, reply: ReplyEmpty) {
        let is_plain =
            |inode: &Metadata| !inode.is_dir() && inode.header().permissions & 0o111 == 0;
        match self.inode(node) {
            Ok(inode) if wanted.contains(AccessFlags::X_OK) && is_plain(&inode) => {
                reply.error(Errno::EACCES)
            }
            Ok(_) => reply.ok(),
            Err(error) => reply.error(self.failure(node, error)),
        }
    }

    fn lseek(
        &self,
        _: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: i64,
        whence: i32,
        reply: ReplyLseek,
    ) {
        // A negative offset becomes one beyond the end.
        match self.seek(node, offset.cast_unsigned(), whence == libc::SEEK_HOLE) {
            Ok(Some(found)) => reply.offset(found.cast_signed()),
            Ok(None) => reply.error(Errno::ENXIO),
            Err(error) => reply.error(self.failure(node, error)),
        }
    }
}
