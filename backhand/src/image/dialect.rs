//! What an image's blocks really are, learnt from a sample of them.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use super::Image;
use super::learning::{SampleBlock, SampleBlocks};
use crate::codec::{BlockRole, LzmaStyle, XzHeader};
use crate::compression::{CompressionOptions, Compressor};
use crate::error::{BackhandError, Result};
use crate::format::options;
use crate::kind::{Dialect, Framing, Kind};
use crate::model::{Block, MAX_BLOCK_SIZE, METADATA_SIZE, Metadata, Storage, flag};

/// How many blocks of each sort are looked at, and among how many entries.
const SAMPLE_SIZE: usize = 64;
const SAMPLED_ENTRIES: usize = 4096;

/// The first error of the input while sampling. Damage is passed over.
#[derive(Default)]
struct ReadFailure(OnceCell<BackhandError>);

impl ReadFailure {
    fn note<T>(&self, outcome: Result<T>) -> Option<T> {
        if let Err(error) = &outcome
            && error.is_read_failure()
        {
            self.0.get_or_init(|| error.duplicate());
        }
        outcome.ok()
    }
}

impl Image<'_> {
    /// The dialect, as detected.
    pub fn kind(&self) -> Kind {
        let standard = self.superblock().compressor == Compressor::Lzma;
        let framing =
            self.samples().decoder.framing().filter(|it| !(standard && *it == Framing::LZMA13));
        Kind { dialect: Dialect { framing, ..*self.dialect() }, codec: self.0.kind.codec.clone() }
    }

    /// The compressor that the blocks really use; LZMA where they mix it with gzip.
    pub fn compressor(&self) -> Compressor {
        self.samples().decoder.compressor()
    }

    /// Says what the blocks leave undecided about the dialect, if anything. Content that has been
    /// read is right either way, but an edit may not suit the device unless the kind is named.
    pub fn ambiguity(&self) -> Option<&'static str> {
        let decoder = self.decoder();
        if self.0.kind.codec.is_some()
            || self.dialect().has_compressor_field()
                && decoder.has_seen(self.superblock().compressor)
                && !decoder.has_seen(Compressor::Lzma)
        {
            return None;
        }
        let SampleBlocks { blocks, decoder, .. } = self.samples();
        let has_samples = !blocks.is_empty();
        match decoder.framing() {
            Some(_) => None,
            None if decoder.has_seen(Compressor::Lzma) => {
                Some("several LZMA framings fit the blocks, and all give the same content")
            }
            None if has_samples || self.dialect().has_compressor_field() => None,
            None => Some("no block is compressed, so the compressor is unknown; gzip is assumed"),
        }
    }

    /// The block of compressor options after the superblock, as stored.
    ///
    /// # Errors
    ///
    /// If that block cannot be read.
    pub fn compression_option_bytes(&self) -> Result<Option<Vec<u8>>> {
        if !self.superblock().has(flag::OPTIONS) {
            return Ok(None);
        }
        let position = self.dialect().superblock_len() as u64;
        Ok(Some(self.metadata_block(position, "the compressor options")?.bytes.clone()))
    }

    /// As [`compression_option_bytes`](Self::compression_option_bytes), but `None` if that block is
    /// damaged: decoding does not need it.
    pub(crate) fn readable_option_bytes(&self) -> Result<Option<Vec<u8>>> {
        match self.compression_option_bytes() {
            Err(BackhandError::Corrupt { .. }) => Ok(None),
            other => other,
        }
    }

    /// The settings that the blocks were made with: the stored options, completed from the streams
    /// where those tell more.
    ///
    /// # Errors
    ///
    /// If the input fails. Damaged options count as the defaults.
    pub fn compression_options(&self) -> Result<CompressionOptions> {
        let compressor = self.compressor();
        if let Some(failure) = &self.samples().failure {
            return Err(failure.duplicate());
        }
        let bytes = self.readable_option_bytes()?;
        let stored =
            bytes.and_then(|bytes| options::read(compressor, &bytes, self.dialect().endian));
        let mut options = stored.unwrap_or(CompressionOptions::default_for(compressor));
        if let CompressionOptions::Xz(xz) = &mut options {
            let headers = self
                .samples()
                .blocks
                .iter()
                .filter_map(|it| Some((it.role, XzHeader::parse(&it.start)?)));
            let mut dictionary = None;
            let mut properties = Vec::new();
            for (role, header) in headers {
                xz.filters |= header.filters;
                // squashfs-tools picks lc, lp and pb anew for each branch filter, so an unfiltered
                // data block shows best what the user chose.
                let rank = (role == BlockRole::Data, header.filters == 0);
                let own = header.properties.filter(|it| it.lc + it.lp <= 4);
                properties.extend(own.map(|it| (rank, (it.lc, it.lp, it.pb))));
                dictionary =
                    dictionary.max((role == BlockRole::Data).then_some(header.dictionary_size));
            }
            // In the smallest image each block has its own, and nobody chose those.
            properties.sort_unstable();
            let telling = properties.chunk_by(|one, other| one.0 == other.0).next_back();
            let telling = telling.unwrap_or_default();
            let mut alike = telling.chunk_by(PartialEq::eq);
            if let Some([(_, chosen), ..]) = alike.find(|it| 3 * it.len() > 2 * telling.len()) {
                (xz.lzma.lc, xz.lzma.lp, xz.lzma.pb) = *chosen;
            }
            // A dictionary as large as the block is the default, and no setting.
            let smaller =
                dictionary.filter(|size| (METADATA_SIZE as u32..self.block_size()).contains(size));
            xz.lzma.dictionary_size = xz.lzma.dictionary_size.or(smaller);
        } else if let Some(tuning) = options.lzma_mut() {
            self.lzma_style()?.inspect(|style| style.describe(tuning));
        }
        Ok(options)
    }

    /// How to make LZMA blocks like this image's, if it has any.
    pub(crate) fn lzma_style(&self) -> Result<Option<LzmaStyle>> {
        if self.0.kind.codec.is_some() || self.compressor() != Compressor::Lzma {
            return Ok(None);
        }
        let mut blocks = Vec::new();
        for role in [BlockRole::Metadata, BlockRole::Data] {
            // The shortest blocks tell as much as any, and decode fastest.
            let mut samples: Vec<_> =
                self.samples().blocks.iter().filter(|it| it.role == role).collect();
            samples.sort_by_key(|it| (Self::is_self_describing(it), it.block.stored_len));
            samples.retain(|sample| sample.block.stored_len <= 2 * MAX_BLOCK_SIZE);
            for sample in samples.into_iter().take(2) {
                let mut stored = vec![0; sample.block.stored_len as usize];
                match self.window().read(&mut stored, sample.block.position, "a block") {
                    Err(BackhandError::Corrupt { .. }) => {}
                    read => blocks.push((role, read.map(|()| stored)?)),
                }
            }
        }
        let mut framings = self.samples().decoder.framing().into_iter().chain(Framing::LISTED);
        Ok(framings.find_map(|framing| LzmaStyle::learn(framing, &blocks)))
    }

    fn is_self_describing(sample: &SampleBlock) -> bool {
        crate::codec::compressor_by_signature(&sample.start).is_some()
    }

    /// Takes the sample, decoding only the blocks that can teach the decoder something. Damage is
    /// left for whoever reads the block to report.
    fn samples(&self) -> &SampleBlocks {
        self.0.samples.get_or_init(|| {
            let mut plain = Vec::new();
            let failure = ReadFailure::default();
            let learner = self.with_learning_decoder();
            let metadata = self
                .metadata_sample(&failure)
                .into_iter()
                .map(|block| (BlockRole::Metadata, block));
            let blocks = metadata.chain(
                self.data_sample(&failure).into_iter().map(|block| (BlockRole::Data, block)),
            );
            let samples =
                blocks.filter(|(_, block)| block.compressed).filter_map(|(role, block)| {
                    let mut start = [0; 64];
                    let len = start.len().min(block.stored_len as usize);
                    failure.note(self.window().read(
                        &mut start[..len],
                        block.position,
                        "a block",
                    ))?;
                    if learner.decoder().could_learn_from(&start) {
                        plain.resize(METADATA_SIZE.max(self.block_size() as usize), 0);
                        failure.note(learner.expand(&block, &mut plain, "a block"))?;
                    }
                    Some(SampleBlock { role, block, start })
                });
            let blocks = samples.collect();
            Arc::new(SampleBlocks {
                blocks,
                decoder: learner.decoder(),
                failure: failure.0.into_inner(),
            })
        })
    }

    /// The first blocks of the inode table, and the first of the directory table.
    fn metadata_sample(&self, failure: &ReadFailure) -> Vec<Block> {
        let superblock = self.superblock();
        let at = |position| failure.note(self.metadata_payload(position, "metadata"));
        let inodes = std::iter::successors(at(superblock.inode_table), |block| {
            at(Some(block.position + u64::from(block.stored_len))
                .filter(|it| *it < superblock.dir_table)?)
        });
        let has_listing = superblock.inode_count > 1;
        inodes.take(8).chain(at(superblock.dir_table).filter(|_| has_listing)).collect()
    }

    /// Fragment blocks from all over the table, and the first blocks of the first large files.
    fn data_sample(&self, failure: &ReadFailure) -> Vec<Block> {
        let count = self.superblock().frag_count;
        let numbers = (0..count).step_by((count as usize).div_ceil(SAMPLE_SIZE).max(1));
        let fragments = numbers.map_while(|number| failure.note(self.fragment_block(number)));
        let inodes = self.first_inodes(failure);
        let pieces = inodes.filter_map(|inode| self.pieces(&inode.stored_file().ok()?).ok());
        let blocks = pieces.flat_map(|it| it.take(2)).filter_map(|piece| {
            match failure.note(piece)?.storage {
                Storage::Block(block) if block.compressed => Some(block),
                _ => None,
            }
        });
        fragments.chain(blocks.take(SAMPLE_SIZE)).collect()
    }

    /// Depth first. A walk would read each directory to its end, to sort it.
    fn first_inodes(&self, failure: &ReadFailure) -> impl Iterator<Item = Metadata> {
        let enter = |directory: &Metadata| failure.note(self.children(directory, 0));
        let mut open = Vec::from_iter(failure.note(self.root()).as_ref().and_then(enter));
        let mut entered = HashSet::new();
        let attempts = std::iter::from_fn(move || {
            let child = loop {
                match open.last_mut()?.next() {
                    Some(child) => break child,
                    None => open.pop(),
                };
            };
            let inode = failure.note(child.and_then(|child| self.inode(child.id)));
            let directory = inode.as_ref().filter(|it| it.is_dir() && entered.insert(it.id()));
            open.extend(directory.and_then(enter));
            Some(inode)
        });
        attempts.take(SAMPLED_ENTRIES).flatten()
    }
}
