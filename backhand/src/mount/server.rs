//! The answers to the kernel's requests.
//!
//! A request costs two switches between processes, which is far more than most take to answer. An
//! image never changes, so the kernel is told to keep everything, and to ask as little as it can.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use fuser::{
    AccessFlags, Errno, FileHandle, Filesystem, FopenFlags, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenFlags, ReplyAttr, ReplyData, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry,
    ReplyLseek, ReplyOpen, ReplyStatfs, ReplyXattr, Request,
};

use super::attributes::xattr_names;
use super::served::{FOR_GOOD, GENERATION, ServedImage};
use crate::error::BackhandError;
use crate::model::name::MAX_NAME_LEN;
use crate::model::{Metadata, Xattr};

pub(super) struct FuseServer {
    served: ServedImage,
    /// Those that the kernel has.
    capabilities: InitFlags,
}

impl FuseServer {
    pub fn new(served: ServedImage) -> Self {
        Self { served, capabilities: InitFlags::empty() }
    }

    /// Answers with what `select` makes of the node's xattrs, or with its length for a `size` of 0.
    fn answer_xattrs(
        &self,
        node: INodeNo,
        size: u32,
        reply: ReplyXattr,
        select: impl FnOnce(Vec<Xattr>) -> Option<Vec<u8>>,
    ) {
        match self
            .served
            .inode(node)
            .and_then(|inode| self.served.image.xattrs_of(&inode))
            .map(select)
        {
            Ok(Some(bytes)) if size == 0 => {
                reply.size(u32::try_from(bytes.len()).unwrap_or(u32::MAX))
            }
            Ok(Some(bytes)) if bytes.len() <= size as usize => reply.data(&bytes),
            Ok(Some(_)) => reply.error(Errno::ERANGE),
            Ok(None) => reply.error(Errno::ENODATA),
            Err(error) => reply.error(self.served.failure(node, error)),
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
        let attributes = self.served.inode(parent).and_then(|directory| {
            match self.served.image.child(&directory, name.as_bytes()) {
                Ok(inode) => self.served.attributes(&inode, self.served.nodes.node_of(&inode)),
                // Node 0 lets the kernel remember that the name is missing.
                Err(BackhandError::NotFound) => self.served.attributes(&directory, INodeNo(0)),
                Err(error) => Err(error.for_entry(name.as_bytes())),
            }
        });
        match attributes {
            Ok(attributes) => {
                // A node that is not its inode's number gets that from the `getattr` which then follows.
                let is_number = self.served.nodes.shown_number(attributes.ino) == attributes.ino;
                let valid = if is_number { FOR_GOOD } else { Duration::ZERO };
                reply.entry_with_ttls(&valid, &FOR_GOOD, &attributes, GENERATION);
            }
            Err(error) => reply.error(self.served.failure(parent, error)),
        }
    }

    fn getattr(&self, _: &Request, node: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        match self
            .served
            .inode(node)
            .and_then(|inode| self.served.attributes(&inode, self.served.nodes.shown_number(node)))
        {
            Ok(attributes) => reply.attr(&FOR_GOOD, &attributes),
            Err(error) => reply.error(self.served.failure(node, error)),
        }
    }

    fn readlink(&self, _: &Request, node: INodeNo, reply: ReplyData) {
        match self.served.inode(node) {
            Ok(inode) => reply.data(inode.link_target_bytes().unwrap_or_default()),
            Err(error) => reply.error(self.served.failure(node, error)),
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
        request: &Request,
        node: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        self.served.pusher.during_read(request.pid(), || {
            let content = self.served.inode(node).and_then(|file| {
                let content =
                    self.served.content(&file, offset..offset.saturating_add(size.into()))?;
                if offset == 0 && file.len() <= size.into() {
                    self.served.push_files_after(node);
                }
                Ok(content)
            });
            match content {
                Ok(content) => reply.data_vectored(&content.slices()),
                Err(error) => reply.error(self.served.failure(node, error)),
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
        match self.served.list(node, offset, &mut reply) {
            Ok(()) => reply.ok(),
            Err(error) => reply.error(self.served.failure(node, error)),
        }
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        let superblock = self.served.image.superblock();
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
        match self.served.inode(node) {
            Ok(inode) if wanted.contains(AccessFlags::X_OK) && is_plain(&inode) => {
                reply.error(Errno::EACCES)
            }
            Ok(_) => reply.ok(),
            Err(error) => reply.error(self.served.failure(node, error)),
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
        match self.served.seek(node, offset.cast_unsigned(), whence == libc::SEEK_HOLE) {
            Ok(Some(found)) => reply.offset(found.cast_signed()),
            Ok(None) => reply.error(Errno::ENXIO),
            Err(error) => reply.error(self.served.failure(node, error)),
        }
    }
}
