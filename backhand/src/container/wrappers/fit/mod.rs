//! U-Boot's flattened image tree: a device tree whose node `/images` has a child for each kernel,
//! hardware description or filesystem, with its hashes. The data is the value of a property, or lies
//! behind the tree. Mostly a FIT holds only a kernel, and the filesystem follows it.

mod images;
mod resize;
mod tree;

use std::sync::Arc;

use self::images::FitImage;
use self::resize::Resize;
use self::tree::{DeviceTree, MAGIC, NAME, TreeHeader, overlap};
use crate::container::fields::damaged;
use crate::container::grid::Grid;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

const UNLIKELY_TYPES: [&str; 3] = ["kernel", "kernel_noload", "flat_dt"];
/// No hash is longer.
const MAX_HASH_LEN: u64 = 64;

pub(super) struct Fit;

impl Wrapper for Fit {
    /// In a flash dump it lies behind the boot loader.
    fn magic(&self) -> Option<&[u8]> {
        Some(MAGIC)
    }

    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(header) = TreeHeader::parse(offer.head()) else { return Ok(None) };
        let Some(tree) = DeviceTree::read(offer.region(), header)? else { return Ok(None) };
        if tree.len() > offer.region().len() {
            return Ok(Some(Layer::new("fit", NAME, tree.len())));
        }
        let mut images = images::read(&tree)?;
        if images.is_empty() {
            return Ok(None);
        }
        images::mark_signed(&tree, &mut images)?;
        let len = images::end(&tree, &images);
        let mut layer = Layer::new("fit", NAME, len);
        for image in offered(&images) {
            let resize = Resize::new(&tree, &images, image, len);
            let payload = payload(&images, image)?.named(&image.name);
            layer = layer.with_payload(payload.with_layer_len(move |len| resize.layer_len(len)));
        }
        Ok(Some(layer))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let mut checksums = Vec::new();
        for image in images::read(&read_tree(layer)?)? {
            for hash in &image.hashes {
                let Some(computed) = hash.compute(&layer.slice(image.data.clone()))? else {
                    continue;
                };
                let stored = layer.slice(hash.value.clone()).slice(..=MAX_HASH_LEN).to_vec()?;
                let checksum = Checksum::new("FIT hash", hash.value.start, stored, computed);
                checksums.push(checksum.of(format!("{} ({})", image.name, hash.algorithm)));
            }
        }
        Ok(checksums)
    }

    fn rebuild<'a>(&self, change: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        let layer = change.layer();
        let tree = read_tree(layer)?;
        let images = images::read(&tree)?;
        let edited = offered(&images).get(change.payload_index()).copied();
        let edited = edited.ok_or_else(|| damaged(NAME, "the image is no longer there"))?;
        let mut values = Vec::new();
        for image in &images {
            let is_edited = image.data == edited.data;
            let data =
                if is_edited { change.payload().clone() } else { layer.slice(image.data.clone()) };
            for hash in &image.hashes {
                let fits = |it: &Vec<u8>| it.len() as u64 == hash.value.end - hash.value.start;
                values.extend(hash.compute(&data)?.filter(fits).map(|it| (hash.value.start, it)));
            }
        }
        let resize = Resize::new(&tree, &images, edited, layer.len());
        resize.apply(&tree, &images, edited, change.payload(), values)
    }
}

/// The tree of a layer that has been opened.
fn read_tree<'a>(layer: &Region<'a>) -> Result<DeviceTree<'a>> {
    let tree = TreeHeader::read(layer)?.map(|header| DeviceTree::read(layer, header));
    tree.transpose()?.flatten().ok_or_else(|| damaged(NAME, "the tree is no longer there"))
}

/// The images that are payloads. Bytes that several share are searched once.
fn offered(images: &[FitImage]) -> Vec<&FitImage> {
    let mut offered: Vec<_> = images.iter().filter(|it| !it.data.is_empty()).collect();
    offered.sort_by_key(|image| image.data.start);
    offered.dedup_by(|image, before| overlap(&image.data, &before.data));
    offered
}

fn payload<'a>(images: &[FitImage], image: &FitImage) -> Result<Payload<'a>> {
    let subject = format!("in the {NAME}, image {}", escape(image.name.as_bytes()));
    // Each image is loaded or flashed by itself.
    let mut payload = Payload::at(image.data.clone()).at_address(0);
    let is_unlikely = UNLIKELY_TYPES.contains(&image.image_type.as_str());
    if let Some(cipher) = &image.cipher {
        let sentence = format!("{subject} is encrypted (cipher `{}`)", escape(cipher.as_bytes()));
        let refuse = move || BackhandError::Unsupported(sentence.clone());
        payload = Payload::encoded(image.data.clone(), Arc::new(move |_, _| Err(refuse())));
    }
    if is_unlikely {
        payload = payload.unlikely();
    }
    // OpenWrt's kernel maps such an image as a block device, and skips one that is not in whole pages.
    let is_in_pages = (image.data.start | image.data.end).is_multiple_of(Grid::PAGE);
    if image.external.is_some() && image.image_type == "filesystem" && is_in_pages {
        payload = payload.aligned(Grid::PAGE);
    }
    if image.is_signed {
        payload = payload.with_caveat(format!(
            "{subject} is covered by a signature, which no longer holds after an edit: U-Boot \
             refuses to boot it if it has a key that is marked as required"
        ));
    }
    for hash in &image.hashes {
        if let Some(fault) = hash.fault()? {
            payload = payload.read_only(format!("{subject} {fault}, which cannot be renewed"));
        }
    }
    if images.iter().filter(|it| overlap(&it.data, &image.data)).count() > 1 {
        payload = payload.read_only(format!("{subject} shares its bytes with another image"));
    }
    Ok(payload)
}
