//! A filesystem with dm-verity's superblock and hash tree behind it, as `veritysetup format` leaves
//! them with `--hash-offset`. The root hash and that offset are kept outside the file.

pub(super) mod tree;

use self::tree::HashTree;
use crate::container::digest::DigestAlgorithm;
use crate::container::fields::{VERITY_MAGIC, damaged, little_endian};
use crate::container::padding::ERASED;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

const NAME: &str = "dm-verity image";
const SUPERBLOCK_LEN: u64 = 512;
const VERSION: usize = 8;
const HASH_TYPE: usize = 12;
const ALGORITHM: usize = 32;
const DATA_BLOCK_LEN: usize = 64;
const HASH_BLOCK_LEN: usize = 68;
const DATA_BLOCK_COUNT: usize = 72;
const SALT_LEN: usize = 80;
const SALT: usize = 88;
const MAX_SALT_LEN: u64 = 256;
const MAX_BLOCK_LEN: u64 = 512 << 10;
/// How much padding is read in search of the superblock, each time that a filesystem is opened.
const MAX_PADDING_LEN: u64 = 64 << 20;
const SEARCH_STEP: u64 = 128 << 10;

pub(super) struct Verity;

#[derive(Clone)]
struct VerityLayout {
    tree: HashTree,
    data_len: u64,
    /// Where the superblock stands.
    hash_offset: u64,
}

impl VerityLayout {
    fn read(image: &Region<'_>, hash_offset: u64) -> Result<Option<Self>> {
        let bytes = image.slice(hash_offset..).slice(..SUPERBLOCK_LEN).to_vec()?;
        if !bytes.starts_with(VERITY_MAGIC) {
            return Ok(None);
        }
        if bytes.len() < SUPERBLOCK_LEN as usize {
            return Err(damaged(NAME, "the superblock is cut short"));
        }
        let number = |at: usize, len: usize| little_endian(&bytes[at..][..len]);
        let checked = |field: &str, value: u64, is_possible: bool| match is_possible {
            true => Ok(value),
            false => Err(damaged(NAME, format!("the {field} of {value} is impossible"))),
        };
        let block_len = |field, at| {
            let len = number(at, 4);
            checked(field, len, len.is_power_of_two() && (512..=MAX_BLOCK_LEN).contains(&len))
        };
        checked("version", number(VERSION, 4), number(VERSION, 4) == 1)?;
        let hash_type = checked("hash type", number(HASH_TYPE, 4), number(HASH_TYPE, 4) <= 1)?;
        let salt_len = number(SALT_LEN, 2);
        checked("salt size", salt_len, salt_len <= MAX_SALT_LEN)?;
        let name = bytes[ALGORITHM..DATA_BLOCK_LEN].split(|it| *it == 0).next().unwrap_or_default();
        let algorithm = DigestAlgorithm::named(name).ok_or_else(|| {
            let name = escape(name);
            BackhandError::Unsupported(format!("the {NAME} has the unknown hash algorithm {name}"))
        })?;
        let tree = HashTree {
            algorithm,
            salt: bytes[SALT..][..salt_len as usize].to_vec(),
            is_chrome_os: hash_type == 0,
            data_block_len: block_len("data block size", DATA_BLOCK_LEN)?,
            hash_block_len: block_len("hash block size", HASH_BLOCK_LEN)?,
        };
        let count = number(DATA_BLOCK_COUNT, 8);
        let data_len = count.saturating_mul(tree.data_block_len);
        checked("number of data blocks", count, (1..=hash_offset).contains(&data_len))?;
        Ok(Some(Self { tree, data_len, hash_offset }))
    }

    /// That of a layer which has been opened: the last superblock, whose tree ends the layer.
    fn of_layer(layer: &Region<'_>) -> Result<Self> {
        for step in (0..layer.len().div_ceil(SEARCH_STEP)).rev() {
            let start = step * SEARCH_STEP;
            let bytes = layer.slice(start..start + SEARCH_STEP).to_vec()?;
            let last =
                bytes.chunks(SUPERBLOCK_LEN as usize).rposition(|it| it.starts_with(VERITY_MAGIC));
            if let Some(index) = last
                && let Some(layout) = Self::read(layer, start + index as u64 * SUPERBLOCK_LEN)?
                && layout.end() == layer.len()
            {
                return Ok(layout);
            }
        }
        Err(damaged(NAME, "the superblock is missing"))
    }

    fn tree_start(&self) -> u64 {
        (self.hash_offset + SUPERBLOCK_LEN).next_multiple_of(self.tree.hash_block_len)
    }

    fn end(&self) -> u64 {
        self.tree_start() + self.tree.len(self.data_len)
    }

    /// The superblock follows the data, unless it stood apart at an offset that still serves.
    fn around(&self, data_len: u64) -> Self {
        let hash_block_len = self.tree.hash_block_len;
        let stands_apart = self.hash_offset > self.data_len.next_multiple_of(hash_block_len);
        let stays = data_len == self.data_len || stands_apart && data_len <= self.hash_offset;
        let hash_offset =
            if stays { self.hash_offset } else { data_len.next_multiple_of(hash_block_len) };
        Self { tree: self.tree.clone(), data_len, hash_offset }
    }

    fn root_hash(&self, image: &Region<'_>) -> Result<String> {
        let tree = image.slice(self.tree_start()..self.end());
        Ok(hex::encode(self.tree.root_hash(image, &tree)?))
    }
}

impl Wrapper for Verity {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(filesystem_len) = offer.filesystem_len(0)? else { return Ok(None) };
        let image = offer.region();
        let near = image.slice(..filesystem_len.saturating_add(MAX_PADDING_LEN));
        let hash_offset = near.run_end(ERASED, near.run_end(0, filesystem_len)?)?;
        if !hash_offset.is_multiple_of(SUPERBLOCK_LEN) {
            return Ok(None);
        }
        let Some(layout) = VerityLayout::read(image, hash_offset)? else { return Ok(None) };
        if layout.data_len < filesystem_len {
            return Err(damaged(NAME, "the number of data blocks does not cover the filesystem"));
        }
        let layer = Layer::new("verity", NAME, layout.end())
            .with_fact("root_hash", layout.root_hash(image)?)
            .with_fact("hash_offset", hash_offset)
            .with_caveat(
                "the dm-verity root hash changes, and is kept outside this file: the device cannot \
                 read the filesystem until it is given the new root hash and hash offset",
            );
        let payload = Payload::at(0..layout.data_len)
            .at_address(0)
            .aligned(layout.tree.data_block_len)
            .with_layer_len(move |len| layout.around(len).end());
        Ok(Some(layer.with_payload(payload)))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let layout = VerityLayout::of_layer(layer)?;
        let start = layout.tree_start();
        layout.tree.checksums(&layer.slice(..layout.data_len), &layer.slice(start..), start)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let layer = change.layer();
        let data = change.payload();
        let old = VerityLayout::of_layer(layer)?;
        let new = old.around(data.len());
        let block_count = data.len() / new.tree.data_block_len;
        let superblock = layer
            .slice(old.hash_offset..old.tree_start())
            .patched(DATA_BLOCK_COUNT as u64, &block_count.to_le_bytes());
        let filled =
            |part: Region<'a>, len: u64| Region::join([part, Region::filled(0, len)]).slice(..len);
        let image = Region::join([
            data.clone(),
            filled(layer.slice(old.data_len..old.hash_offset), new.hash_offset - new.data_len),
            filled(superblock, new.tree_start() - new.hash_offset),
            new.tree.build(data, change)?,
        ]);
        let root_hash = new.root_hash(&image)?;
        change.renew_fact("root_hash", &root_hash);
        change.renew_fact("hash_offset", new.hash_offset);
        change.renew_fact("data_blocks", block_count);
        change.tell(format!(
            "the new dm-verity root hash is {root_hash}, with hash offset {} and {block_count} data blocks",
            new.hash_offset,
        ));
        Ok(image)
    }
}
