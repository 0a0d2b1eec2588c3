//! The attributes that every entry has.

/// Mode, owner and time of an entry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct NodeHeader {
    /// The twelve permission bits. Type bits are ignored when writing.
    pub permissions: u16,
    /// The owning user.
    pub uid: u32,
    /// The owning group.
    pub gid: u32,
    /// The modification time, in seconds since 1970.
    pub mtime: u32,
}

impl NodeHeader {
    /// A header with these values.
    pub const fn new(permissions: u16, uid: u32, gid: u32, mtime: u32) -> Self {
        Self { permissions, uid, gid, mtime }
    }
}
