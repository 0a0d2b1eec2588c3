//! A RAUC update bundle: a filesystem, a CMS signature, and its length in 64 bits, big endian.
//!
//! A plain bundle signs the filesystem. A verity bundle has a hash tree without a superblock behind
//! the filesystem, and signs a manifest that holds the root hash.

use std::ops::Range;

use memchr::memmem;

use super::verity::tree::HashTree;
use crate::container::digest::DigestAlgorithm;
use crate::container::fields::damaged;
use crate::container::{Checksum, Layer, Offer, Payload, Rebuild, Wrapper};
use crate::error::{BackhandError, Result};
use crate::source::Region;

const NAME: &str = "RAUC bundle";
const REFUSAL: &str = "no device installs a RAUC bundle that was changed without its signing key: \
    write the filesystem alone with --bare, and make a new bundle of its files with rauc";
const TRAILER_LEN: u64 = 8;
/// RAUC's own default limit is 64 KiB.
const SIGNATURE_LENS: Range<u64> = 64..4 << 20;
const VERITY_BLOCK_LEN: u64 = 4096;

/// In DER: the start of the identifiers of CMS content types, of which the next byte tells.
const CONTENT_TYPE: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07";
const CONTENT_TYPE_WITHIN: u64 = 24;
const ENVELOPED_DATA: u8 = 3;
/// The identifier of the signed attribute with the content's digest, and the tag of its set of values.
const MESSAGE_DIGEST: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x09\x04\x31";

pub(super) struct Rauc;

struct BundleSignature {
    start: u64,
    bytes: Vec<u8>,
    is_enveloped: bool,
}

impl BundleSignature {
    fn read(bundle: &Region<'_>) -> Result<Option<Self>> {
        let end = bundle.len().saturating_sub(TRAILER_LEN);
        let len = bundle.array(end)?.map(u64::from_be_bytes);
        let Some(len) = len.filter(|len| SIGNATURE_LENS.contains(len) && *len < end) else {
            return Ok(None);
        };
        let start = end - len;
        let head = bundle.slice(start..start + CONTENT_TYPE_WITHIN).to_vec()?;
        let Some(at) = memmem::find(&head, CONTENT_TYPE) else { return Ok(None) };
        let is_enveloped = head.get(at + CONTENT_TYPE.len()) == Some(&ENVELOPED_DATA);
        Ok(Some(Self { start, bytes: bundle.slice(start..end).to_vec()?, is_enveloped }))
    }

    /// Where in the bundle the manifest's value for `key` stands, and that value.
    fn manifest_value(&self, key: &str) -> Option<(u64, &[u8])> {
        let prefix = format!("\n{key}=");
        let at = memmem::find(&self.bytes, prefix.as_bytes())? + prefix.len();
        let value = self.bytes[at..].split(|it| !it.is_ascii_alphanumeric()).next()?;
        Some((self.start + at as u64, value))
    }

    /// Where the hash tree begins, if it is a verity bundle.
    fn tree_start(&self) -> Result<Option<u64>> {
        let Some((_, digits)) = self.manifest_value("verity-size") else { return Ok(None) };
        let len = String::from_utf8_lossy(digits).parse().ok();
        let start = len.and_then(|len| self.start.checked_sub(len)).filter(|start| *start > 0);
        start.map(Some).ok_or_else(|| damaged(NAME, "the verity-size does not fit"))
    }

    fn hex_value(&self, key: &str) -> Result<(u64, Vec<u8>)> {
        let value = self.manifest_value(key);
        let decoded = value.and_then(|(at, digits)| Some((at, hex::decode(digits).ok()?)));
        decoded.ok_or_else(|| damaged(NAME, format!("the {key} is missing or not hex")))
    }

    /// Where the first signer's digest of the content stands, and its algorithm.
    fn message_digest(&self) -> Option<(u64, DigestAlgorithm)> {
        let at = memmem::find(&self.bytes, MESSAGE_DIGEST)? + MESSAGE_DIGEST.len();
        let &[_set_len, _tag, len] = self.bytes[at..].first_chunk()?;
        Some((self.start + at as u64 + 3, DigestAlgorithm::of_hex_len(2 * usize::from(len))?))
    }
}

impl Wrapper for Rauc {
    fn open<'a>(&self, offer: &Offer<'_, 'a>) -> Result<Option<Layer<'a>>> {
        let Some(signature) = BundleSignature::read(offer.region())? else { return Ok(None) };
        if offer.filesystem_len(0)?.is_none() {
            let format = signature.manifest_value("format").map(|(_, value)| value);
            if signature.is_enveloped || format == Some(b"crypt") {
                return Err(BackhandError::Unsupported(format!("the {NAME} is encrypted")));
            }
            return Ok(None);
        }
        let tree_start = signature.tree_start()?;
        let id = if tree_start.is_some() { "rauc-verity" } else { "rauc-plain" };
        let payload = Payload::at(0..tree_start.unwrap_or(signature.start));
        let layer = Layer::new(id, NAME, offer.region().len());
        Ok(Some(layer.with_payload(payload).read_only(REFUSAL)))
    }

    fn checksums(&self, layer: &Region<'_>) -> Result<Vec<Checksum>> {
        let Some(signature) = BundleSignature::read(layer)? else { return Ok(Vec::new()) };
        let Some(tree_start) = signature.tree_start()? else {
            let Some((at, algorithm)) = signature.message_digest() else { return Ok(Vec::new()) };
            let computed = algorithm.digest(&layer.slice(..signature.start))?;
            return Ok(vec![Checksum::read("RAUC signed digest", layer, at, computed)?]);
        };
        let tree = HashTree {
            algorithm: DigestAlgorithm::Sha256,
            salt: signature.hex_value("verity-salt")?.1,
            is_chrome_os: false,
            data_block_len: VERITY_BLOCK_LEN,
            hash_block_len: VERITY_BLOCK_LEN,
        };
        let data = layer.slice(..tree_start);
        let stored_tree = layer.slice(tree_start..signature.start);
        if tree.len(data.len()) != stored_tree.len() {
            return Err(damaged(NAME, "the verity-size is not that of the filesystem's tree"));
        }
        let mut checksums = tree.checksums(&data, &stored_tree, tree_start)?;
        let (at, stored) = signature.hex_value("verity-hash")?;
        let computed = tree.root_hash(&data, &stored_tree)?;
        checksums.push(Checksum::new("RAUC verity-hash", at, stored, computed));
        Ok(checksums)
    }

    fn rebuild<'a>(&self, _: &Rebuild<'_, 'a>) -> Result<Region<'a>> {
        Err(BackhandError::Unsupported(REFUSAL.into()))
    }
}
