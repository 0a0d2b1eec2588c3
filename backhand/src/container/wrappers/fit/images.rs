//! The children of `/images`: where their bytes lie, and what vouches for them.

use std::collections::HashSet;
use std::ops::Range;

use super::tree::{DeviceTree, DeviceTreeNode, NAME, WORD};
use crate::container::checksum::{crc32, feed};
use crate::container::digest::DigestAlgorithm;
use crate::container::fields::{big_endian, damaged};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

const MAX_IMAGES: usize = 1024;
const MAX_HASHES: usize = 16;
/// Images may share bytes, but hashing them all must not take many passes over the file.
const MAX_SHARING: u64 = 4;

pub(super) struct FitImage {
    pub name: String,
    pub image_type: String,
    pub data: Range<u64>,
    /// `None` if the data is the value of a property.
    pub external: Option<ExternalFields>,
    pub hashes: Vec<ImageHash>,
    pub is_signed: bool,
    /// The algorithm with which it is encrypted.
    pub cipher: Option<String>,
}

/// Where the fields stand that locate data behind the tree.
#[derive(Clone, Copy)]
pub(super) struct ExternalFields {
    pub size: u64,
    pub start: u64,
    /// Whether the start is a `data-offset`, which counts from the tree's end, or a `data-position`.
    pub is_relative: bool,
}

pub(super) struct ImageHash {
    pub algorithm: String,
    pub value: Range<u64>,
}

impl ImageHash {
    /// `None` if the algorithm is unknown.
    pub fn compute(&self, data: &Region<'_>) -> Result<Option<Vec<u8>>> {
        Ok(match self.algorithm.as_str() {
            "crc32" => Some(crc32(data)?.to_be_bytes().into()),
            "crc16-ccitt" => Some(crc16_ccitt(data)?.to_be_bytes().into()),
            name => {
                DigestAlgorithm::named(name.as_bytes()).map(|it| it.digest(data)).transpose()?
            }
        })
    }

    /// Why it cannot be renewed, as the end of a sentence about its image.
    pub fn fault(&self) -> Result<Option<String>> {
        let algorithm = escape(self.algorithm.as_bytes());
        let len = self.value.end - self.value.start;
        Ok(match self.compute(&Region::default())? {
            None => Some(format!("has a hash of the unknown algorithm `{algorithm}`")),
            Some(digest) if digest.len() as u64 == len => None,
            Some(_) => Some(format!("has a {algorithm} hash whose value has {len} bytes")),
        })
    }
}

/// Polynomial 0x1021 from zero, a byte at a time.
fn crc16_ccitt(data: &Region<'_>) -> Result<u16> {
    let step = |crc: u16, byte: &u8| {
        let high = (crc >> 8) ^ u16::from(*byte);
        let folded = high ^ (high >> 4);
        (crc << 8) ^ (folded << 12) ^ (folded << 5) ^ folded
    };
    let mut crc = 0;
    feed(data, |chunk| crc = chunk.iter().fold(crc, step))?;
    Ok(crc)
}

/// The images that have data, in the order of the tree.
pub(super) fn read(tree: &DeviceTree<'_>) -> Result<Vec<FitImage>> {
    let mut images = Vec::new();
    for node in tree.top_level("images").into_iter().flat_map(|it| tree.children(it, "")) {
        images.extend(read_image(tree, node)?);
        if images.len() > MAX_IMAGES || images.last().is_some_and(|it| it.hashes.len() > MAX_HASHES)
        {
            return Err(BackhandError::Unsupported(format!(
                "the {NAME} passes the limit of {MAX_IMAGES} images with {MAX_HASHES} hashes each"
            )));
        }
    }
    let total: u64 = images.iter().map(|it| it.data.end - it.data.start).sum();
    if total > MAX_SHARING * end(tree, &images) {
        return Err(damaged(NAME, "the data-size fields make the images overlap many times"));
    }
    Ok(images)
}

/// Where the FIT ends.
pub(super) fn end(tree: &DeviceTree<'_>, images: &[FitImage]) -> u64 {
    images.iter().map(|image| image.data.end).fold(tree.len(), u64::max)
}

fn read_image(tree: &DeviceTree<'_>, node: &DeviceTreeNode) -> Result<Option<FitImage>> {
    let fault =
        |what: &str| damaged(NAME, format!("image {} {what}", escape(node.name.as_bytes())));
    let number = |name: &str| match tree.value(node, name) {
        Some(field) if field.end - field.start == WORD => {
            Ok(Some((field.start, big_endian(&tree.region.slice(field).to_vec()?))))
        }
        Some(_) => Err(fault(&format!("has a {name} that is not 32 bits long"))),
        None => Ok(None),
    };
    // U-Boot looks for the three in this order.
    let position = number("data-position")?;
    let is_relative = position.is_none();
    let (data, external) = match (position.or(number("data-offset")?), tree.value(node, "data")) {
        (Some((start_field, stated)), _) => {
            let (size_field, size) =
                number("data-size")?.ok_or_else(|| fault("has no data-size"))?;
            let start = stated + if is_relative { tree.len().next_multiple_of(WORD) } else { 0 };
            if start < tree.len() {
                return Err(fault("has a data-position within the tree"));
            }
            let fields = ExternalFields { size: size_field, start: start_field, is_relative };
            (start..start + size, Some(fields))
        }
        (None, Some(data)) => (data, None),
        (None, None) => return Ok(None),
    };
    let mut hashes = Vec::new();
    for hash in tree.children(node, "hash") {
        if let Some(value) = tree.value(hash, "value") {
            hashes.push(ImageHash { algorithm: tree.text(hash, "algo")?, value });
        }
    }
    let cipher = tree.children(node, "cipher").next();
    Ok(Some(FitImage {
        name: node.name.clone(),
        image_type: tree.text(node, "type")?,
        is_signed: signatures(tree, node).next().is_some(),
        cipher: cipher.map(|it| tree.text(it, "algo")).transpose()?,
        data,
        external,
        hashes,
    }))
}

/// A signature's node has no value until it has been signed.
fn signatures<'t>(
    tree: &'t DeviceTree<'_>,
    node: &DeviceTreeNode,
) -> impl Iterator<Item = &'t DeviceTreeNode> {
    tree.children(node, "signature").filter(|it| tree.value(it, "value").is_some())
}

/// Marks the images whose hashes the signature of a configuration covers.
pub(super) fn mark_signed(tree: &DeviceTree<'_>, images: &mut [FitImage]) -> Result<()> {
    let all = tree.top_level("configurations").into_iter().flat_map(|it| tree.children(it, ""));
    let mut unsigned: HashSet<_> =
        images.iter().map(|it| format!("/images/{}", it.name).into_bytes()).collect();
    for signature in all.flat_map(|configuration| signatures(tree, configuration)) {
        match tree.list(signature, "hashed-nodes")? {
            Some(paths) => paths.split(|it| *it == 0).for_each(|path| _ = unsigned.remove(path)),
            None => unsigned.clear(),
        }
    }
    for image in images {
        image.is_signed |= !unsigned.contains(format!("/images/{}", image.name).as_bytes());
    }
    Ok(())
}
