//! What an import takes and how it changes it.

use std::borrow::Cow;
use std::path::Path;

use super::{ImportWarning, MergePolicy};
use crate::error::{BackhandError, Result};
use crate::model::name::path_of;
use crate::model::{FileType, NodeHeader, Xattr};

type EntryFilter<'a> = dyn Fn(&ImportEntry<'_>) -> bool + Sync + 'a;
type Adjuster<'a> =
    dyn Fn(&ImportEntry<'_>, &mut NodeHeader, &mut Vec<Xattr>) -> Result<()> + Sync + 'a;
type IdLookup<'a> = dyn Fn(&str) -> Option<u32> + Sync + 'a;

/// How to import files of the host or a tar archive.
///
/// By default everything is taken as it is: modes, numeric owners, times, xattrs and hard links.
#[derive(Default)]
#[must_use]
pub struct ImportOptions<'a> {
    filter: Option<Box<EntryFilter<'a>>>,
    adjust: Option<Box<Adjuster<'a>>>,
    owner: Option<(u32, u32)>,
    mtime: Option<u32>,
    latest_mtime: Option<u32>,
    pub(crate) no_xattrs: bool,
    pub(crate) no_hard_links: bool,
    keep_existing: bool,
    pub(crate) max_depth: Option<usize>,
    pub(crate) one_file_system: bool,
    pub(crate) ignore_zeros: bool,
    pub(crate) owner_names: Option<[Box<IdLookup<'a>>; 2]>,
    pub(crate) implied: Option<NodeHeader>,
}

/// An entry on its way into the image, as the callbacks of [`ImportOptions`] see it.
#[derive(Debug, Clone, Copy)]
pub struct ImportEntry<'a> {
    pub(crate) path: &'a [u8],
    pub(crate) file_type: Option<FileType>,
    pub(crate) host_id: Option<(u64, u64)>,
    pub(crate) crosses_mount: bool,
    pub(crate) is_implied: bool,
}

impl<'a> ImportEntry<'a> {
    /// Its absolute path in the image.
    pub fn path(&self) -> Cow<'a, Path> {
        path_of(self.path)
    }

    /// The same, as bytes.
    pub fn path_bytes(&self) -> &'a [u8] {
        self.path
    }

    /// Its type. `None` is for a hard link in an archive, and for a file that the host would not
    /// describe, which is an error unless the filter rejects it.
    pub fn file_type(&self) -> Option<FileType> {
        self.file_type
    }

    /// Its device and inode numbers on the host.
    pub fn host_id(&self) -> Option<(u64, u64)> {
        self.host_id
    }

    /// Whether it lies on another filesystem of the host than its directory does.
    pub fn is_mount_point(&self) -> bool {
        self.crosses_mount
    }

    /// Whether it is a directory that an archive has not listed, but that a member lies in.
    pub fn is_implied(&self) -> bool {
        self.is_implied
    }
}

/// Attributes as a source gives them, before they are known to fit.
pub(crate) struct SourceAttributes {
    pub mode: u16,
    pub uid: u64,
    pub gid: u64,
    pub mtime: i64,
    pub xattrs: Vec<Xattr>,
}

impl<'a> ImportOptions<'a> {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only the entries that `keep` accepts. Rejecting a directory leaves out all below it.
    /// The calls come from several threads, in no set order.
    pub fn filter(mut self, keep: impl Fn(&ImportEntry<'_>) -> bool + Sync + 'a) -> Self {
        self.filter = Some(Box::new(keep));
        self
    }

    /// Lets `change` edit each entry's attributes and xattrs, after the other options have.
    /// Of two xattrs with one name, the later is stored.
    pub fn adjust(
        mut self,
        change: impl Fn(&ImportEntry<'_>, &mut NodeHeader, &mut Vec<Xattr>) -> Result<()> + Sync + 'a,
    ) -> Self {
        self.adjust = Some(Box::new(change));
        self
    }

    /// Gives every imported entry this owner: `owner(0, 0)` makes them root's.
    pub fn owner(mut self, uid: u32, gid: u32) -> Self {
        self.owner = Some((uid, gid));
        self
    }

    /// Gives every imported entry this time.
    pub fn mtime(mut self, seconds: u32) -> Self {
        self.mtime = Some(seconds);
        self
    }

    /// Lowers later times to this one, as `SOURCE_DATE_EPOCH` asks.
    pub fn latest_mtime(mut self, seconds: u32) -> Self {
        self.latest_mtime = Some(seconds);
        self
    }

    /// Whether to read xattrs.
    pub fn xattrs(mut self, read: bool) -> Self {
        self.no_xattrs = !read;
        self
    }

    /// Whether the names of one file stay one inode. If not, each gets a copy.
    pub fn hard_links(mut self, keep: bool) -> Self {
        self.no_hard_links = !keep;
        self
    }

    /// Whether an entry that the image has already, with the same type, keeps its mode, owner,
    /// xattrs and hard links, and a directory its time too. A directory then also merges through a
    /// link to one, and any other clash of a directory with a non-directory is an error.
    ///
    /// By default the imported entry wins in everything but that directories merge.
    pub fn keep_existing_attributes(mut self, keep: bool) -> Self {
        self.keep_existing = keep;
        self
    }

    /// For the host: goes at most this many levels below a source. With 0, only the source is taken.
    pub fn max_depth(mut self, levels: usize) -> Self {
        self.max_depth = Some(levels);
        self
    }

    /// For the host: makes mount points empty directories, and leaves out mounted files.
    pub fn one_file_system(mut self, stay: bool) -> Self {
        self.one_file_system = stay;
        self
    }

    /// For tar: reads on after the end of an archive, for several that are joined.
    pub fn ignore_zeros(mut self, ignore: bool) -> Self {
        self.ignore_zeros = ignore;
        self
    }

    /// For tar: finds owners by name. Where a lookup gives `None`, the archive's number stands.
    pub fn owner_names(
        mut self,
        user: impl Fn(&str) -> Option<u32> + Sync + 'a,
        group: impl Fn(&str) -> Option<u32> + Sync + 'a,
    ) -> Self {
        self.owner_names = Some([Box::new(user), Box::new(group)]);
        self
    }

    /// For tar: the attributes of directories that the archive uses but does not list. The default
    /// is mode 755, root, and time 0.
    pub fn implied_directories(mut self, header: NodeHeader) -> Self {
        self.implied = Some(header);
        self
    }

    pub(crate) fn merge_policy(&self) -> MergePolicy<'static> {
        if self.keep_existing { MergePolicy::KeepAttributes } else { MergePolicy::Overwrite }
    }

    pub(crate) fn keeps(&self, entry: &ImportEntry<'_>) -> bool {
        self.filter.as_ref().is_none_or(|keep| keep(entry))
    }

    /// The attributes that `entry` gets in the image.
    pub(crate) fn settle(
        &self,
        entry: &ImportEntry<'_>,
        found: SourceAttributes,
        warnings: &mut Vec<ImportWarning>,
    ) -> Result<(NodeHeader, Vec<Xattr>)> {
        let beyond = BackhandError::Unrepresentable;
        let id =
            |id: u64| id.try_into().map_err(|_| beyond(format!("the id {id} is over 32 bits")));
        let (uid, gid) = match self.owner {
            Some(owner) => owner,
            None => (id(found.uid)?, id(found.gid)?),
        };
        let mtime = self.mtime.map_or(found.mtime, i64::from);
        let mtime = self.latest_mtime.map_or(mtime, |latest| mtime.min(latest.into()));
        // The usual cause is the first midnight of 1970 in a zone east of Greenwich.
        if mtime < 0 {
            warnings.push(ImportWarning::Time { path: entry.path().into(), seconds: mtime });
        }
        let mtime = mtime.max(0).try_into().map_err(|_| {
            beyond(format!("the time {mtime} is outside those that SquashFS holds (1970 to 2106)"))
        })?;
        let mut header = NodeHeader::new(found.mode, uid, gid, mtime);
        let mut xattrs = if self.no_xattrs { Vec::new() } else { found.xattrs };
        if let Some(adjust) = &self.adjust {
            adjust(entry, &mut header, &mut xattrs)?;
        }
        // The sort is stable, so of two with one name this keeps the later.
        xattrs.reverse();
        xattrs.sort_by(|a, b| a.name.cmp(&b.name));
        xattrs.dedup_by(|a, b| a.name == b.name);
        let lost = xattrs.extract_if(.., |xattr| !xattr.is_storable());
        warnings.extend(
            lost.map(|it| ImportWarning::Xattr { path: entry.path().into(), name: it.name }),
        );
        Ok((header, xattrs))
    }
}
