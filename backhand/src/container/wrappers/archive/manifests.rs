//! Digests of the edited member in files that are no digest list, such as SWUpdate's `sw-description`.
//! Their formats are many and they are often signed, so they are named and not renewed.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;

use crate::container::Rebuild;
use crate::container::digest::DigestAlgorithm;
use crate::error::Result;
use crate::escape::escape;
use crate::source::Region;

/// A longer member is not taken for a manifest.
const MAX_MANIFEST_LEN: u64 = 1 << 20;
const MAX_MEMBERS_READ: usize = 1024;

/// Tells of each member that still has a digest of the old payload, in hex or base64. `members` gives
/// the path and the length of each, `content` its old bytes, and `renewed` the new bytes of lists.
pub(super) fn tell_of_stale_digests<'m, 'a>(
    change: &Rebuild<'_, 'a>,
    members: impl Iterator<Item = (&'m [u8], u64)>,
    content: impl Fn(usize) -> Result<Region<'a>>,
    renewed: &BTreeMap<usize, Region<'a>>,
) -> Result<()> {
    if change.is_unchanged()? {
        return Ok(());
    }
    let mut old_digests = HashMap::new();
    let small = members.enumerate().filter(|(_, (_, len))| *len <= MAX_MANIFEST_LEN);
    for (number, (path, _)) in small.take(MAX_MEMBERS_READ) {
        let text = match renewed.get(&number).cloned().map_or_else(|| content(number), Ok) {
            Ok(bytes) => bytes.slice(..MAX_MANIFEST_LEN).to_vec()?,
            // Damage to another member is reported with the checksums.
            Err(error) if error.damage().is_some() => continue,
            Err(error) => return Err(error),
        };
        for (algorithm, digest) in digests_in(&text) {
            let old = match old_digests.remove(&algorithm) {
                Some(known) => known,
                None => algorithm.digest(&change.old_payload)?,
            };
            let is_stale = old == digest;
            old_digests.insert(algorithm, old);
            if is_stale {
                change.tell(format!(
                    "{} still has the {} of the old content, and was kept as it is: a device that \
                     checks it will refuse the file",
                    escape(path),
                    algorithm.name(),
                ));
                break;
            }
        }
    }
    Ok(())
}

/// Each word of `text` that could be a digest.
fn digests_in(text: &[u8]) -> impl Iterator<Item = (DigestAlgorithm, Vec<u8>)> {
    let in_hex = text.split(|it| !it.is_ascii_hexdigit()).filter_map(|word| {
        Some((DigestAlgorithm::of_hex_len(word.len())?, hex::decode(word).ok()?))
    });
    let words = text.split(|it| !it.is_ascii_alphanumeric() && !b"+/".contains(it));
    let in_base64 = words.filter_map(|word| {
        Some((DigestAlgorithm::of_hex_len(word.len() * 3 / 4 * 2)?, BASE64.decode(word).ok()?))
    });
    in_hex.chain(in_base64)
}
