//! What a draft holds, and writing it as an image.

use std::collections::HashMap;
use std::io::{BufWriter, Write};

use super::file_content::{ContentOrigin, FileContent, Producer};
use crate::compression::{Compressor, FilesystemCompressor};
use crate::error::{BackhandError, Result};
use crate::host::FileVersion;
use crate::image::Image;
use crate::model::{NodeHeader, SuperBlock};
use crate::pack::{self, ImageSink, ProgressCallback, ReusableImage, WriteSettings, WriteStats};
use crate::tree::{Content, NodeId, NodeKind, SourceContent, Tree};

/// A producer's small writes are gathered into pieces of this size, in which holes can be seen.
const PRODUCER_BUFFER_LEN: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Draft<'a> {
    pub tree: Tree<'a>,
    pub settings: WriteSettings,
    pub reusable: Option<ReusableImage<'a>>,
    pub new_entries: NewEntryDefaults,
    pub exclusions: super::exclusions::Exclusions,
    /// What could not be taken from the host, as sentences for the user.
    pub warnings: Vec<String>,
    pub progress: Option<Box<ProgressCallback<'a>>>,
    /// Of the latest write.
    pub stats: WriteStats,
    pub superblock: Option<SuperBlock>,
    /// By the numbers in [`Content::Unproduced`]. Each is taken out when its work is done.
    producers: HashMap<usize, Producer<'a>>,
    producer_count: usize,
    /// What the file that the image came from has become through this draft.
    pub(super) saved: Option<FileVersion>,
}

/// The attributes of entries for which the caller gives none.
pub(crate) struct NewEntryDefaults {
    /// With `None`, files of the host keep theirs.
    pub owner: Option<(u32, u32)>,
    pub time: Option<u32>,
    pub latest_time: Option<u32>,
    pub takes_host_xattrs: bool,
}

impl Default for NewEntryDefaults {
    fn default() -> Self {
        Self { owner: Some((0, 0)), time: None, latest_time: None, takes_host_xattrs: true }
    }
}

impl<'a> Draft<'a> {
    pub fn of(image: &Image<'a>) -> Result<Self> {
        Ok(Self {
            tree: Tree::load(image)?,
            settings: WriteSettings::of(image)?,
            ..Self::default()
        })
    }

    /// The image that is being edited, unless this is a new one.
    pub fn original(&self) -> Option<&Image<'a>> {
        self.tree.origin.as_ref().map(|origin| &origin.image)
    }

    pub fn new_time(&self) -> u32 {
        self.new_entries.time.or(self.new_entries.latest_time).unwrap_or(self.settings.time)
    }

    pub fn new_header(&self, mode: u16) -> NodeHeader {
        let (uid, gid) = self.new_entries.owner.unwrap_or_default();
        NodeHeader::new(mode, uid, gid, self.new_time())
    }

    /// Chooses the defaults of `compressor`, unless the original uses it and keeps its dialect.
    pub fn switch_compressor(&mut self, compressor: Compressor) -> Result<()> {
        let stays = self.original().is_some_and(|image| {
            compressor == image.compressor()
                && self.settings.kind.as_ref().is_none_or(|kind| *kind == image.kind())
        });
        let options = FilesystemCompressor::new(compressor, None)?.options();
        self.settings.compression = (!stays).then_some(options);
        Ok(())
    }

    #[cfg(feature = "tools")]
    pub fn block_size(&self) -> u32 {
        let own = self.original().map(Image::block_size);
        self.settings.block_size.or(own).unwrap_or(crate::model::DEFAULT_BLOCK_SIZE)
    }

    #[cfg(feature = "tools")]
    pub fn set_creation_time(&mut self, seconds: u32) -> Result<()> {
        let kind = self.settings.kind.clone().or_else(|| self.original().map(Image::kind));
        if kind.is_some_and(|kind| kind.dialect.size_in_time) {
            let fault = "AVM's dialect has no creation time: it keeps the size in that field";
            return Err(BackhandError::Unrepresentable(fault.into()));
        }
        self.settings.time = seconds;
        Ok(())
    }

    /// What the settings risk for an edit, as sentences for the user.
    pub fn caveats(&self) -> Result<Vec<String>> {
        self.original().map_or(Ok(Vec::new()), |image| pack::caveats(&self.settings, image))
    }

    pub fn adopt(&mut self, content: FileContent<'a>) -> Result<Content> {
        match content.0 {
            ContentOrigin::Bytes(bytes) => self.tree.content_from(&mut &bytes[..]),
            ContentOrigin::Source(source) => {
                let content = SourceContent { index: self.tree.sources.len(), size: source.len() };
                self.tree.sources.push(source);
                Ok(Content::Source(content.into()))
            }
            ContentOrigin::Producer(producer) => {
                self.producer_count += 1;
                self.producers.insert(self.producer_count, producer);
                Ok(Content::Unproduced(self.producer_count))
            }
        }
    }

    /// Returns the superblock, and the length with padding.
    pub fn write(&mut self, sink: ImageSink<'_>) -> Result<(SuperBlock, u64)> {
        self.produce()?;
        let mut report =
            |stats: &WriteStats| self.progress.iter_mut().for_each(|callback| callback(stats));
        let written =
            pack::pack(&self.tree, &self.settings, self.reusable.as_ref(), sink, &mut report)?;
        self.stats = written.stats;
        self.superblock = Some(written.superblock);
        Ok((written.superblock, written.len))
    }

    /// Runs the producers of the files that have a name, in path order.
    fn produce(&mut self) -> Result<()> {
        if self.producers.is_empty() {
            return Ok(());
        }
        // A merge may have given one producer's content to several nodes.
        let mut order = Vec::new();
        let mut nodes = HashMap::<usize, Vec<NodeId>>::new();
        for id in self.tree.walk(NodeId::ROOT, b"/") {
            if let Some(&Content::Unproduced(number)) = self.tree[id].content() {
                nodes.entry(number).or_default().push(id);
                order.push(number);
            }
        }
        for number in order {
            let (Some(producer), Some(ids)) = (self.producers.get_mut(&number), nodes.get(&number))
            else {
                continue;
            };
            let mut file = self.tree.spool.begin(&self.tree.cancellation);
            let mut out = BufWriter::with_capacity(PRODUCER_BUFFER_LEN, &mut file);
            let produced = producer(&mut out).and_then(|()| out.flush());
            drop(out);
            let content = Content::Spooled(file.finish());
            produced
                .map_err(|error| BackhandError::from(error).for_path(self.tree.path_of(ids[0])))?;
            ids.iter().for_each(|id| self.tree[*id].kind = NodeKind::File(content.clone()));
            self.producers.remove(&number);
        }
        Ok(())
    }
}
