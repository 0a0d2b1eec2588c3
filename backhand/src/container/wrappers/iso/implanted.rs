//! The MD5 that Fedora's `implantisomd5` puts into the primary descriptor, as `KEY = VALUE;` text.
//!
//! It covers the volume but its last sectors, with the text as spaces. The fragment sums are samples
//! of the MD5 so far, which let a check fail early.

use std::ops::Range;

use md5::{Digest, Md5};
use memchr::memmem;

use super::descriptors::FIRST;
use super::fields::{NAME, SECTOR};
use crate::container::Checksum;
use crate::container::fields::damaged;
use crate::error::Result;
use crate::source::{Region, read_exact_at};

const VOLUME_LEN: u64 = FIRST + 80;
const TEXT: u64 = FIRST + 883;
const TEXT_LEN: usize = 512;
const MD5_KEY: &str = "ISO MD5SUM = ";
const FRAGMENT_SUMS_KEY: &str = "FRAGMENT SUMS = ";
const FRAGMENT_SUMS_LEN: u64 = 60;
const STEP: u64 = 32 << 10;

/// The part of the primary descriptor that is left to applications.
pub struct ApplicationText(Vec<u8>);

impl ApplicationText {
    pub fn read(image: &Region<'_>) -> Result<Self> {
        Ok(Self(image.slice(TEXT..TEXT + TEXT_LEN as u64).to_vec()?))
    }

    /// Whether SUSE's `tagmedia` has left a digest here.
    pub fn has_foreign_digest(&self) -> bool {
        self.value(MD5_KEY).is_none()
            && memmem::find(&self.0.to_ascii_lowercase(), b"sum=").is_some()
    }

    fn value(&self, key: &str) -> Option<Range<usize>> {
        let start = memmem::find(&self.0, key.as_bytes())? + key.len();
        Some(start..start + self.0[start..].iter().take_while(|it| it.is_ascii_hexdigit()).count())
    }

    fn number(&self, key: &str) -> Option<u64> {
        String::from_utf8_lossy(&self.0[self.value(key)?]).parse().ok()
    }

    /// The MD5 and the fragment sums that `image` should have.
    fn compute(&self, image: &Region<'_>) -> Result<(Vec<u8>, Vec<u8>)> {
        let sectors = image.array(VOLUME_LEN)?.map_or(0, u32::from_le_bytes);
        let sectors = u64::from(sectors).saturating_sub(self.number("SKIPSECTORS = ").unwrap_or(0));
        let covered = image.patched(TEXT, &[b' '; TEXT_LEN]).slice(..sectors * SECTOR);
        let count = self.number("FRAGMENT COUNT = ").unwrap_or(0).min(FRAGMENT_SUMS_LEN);
        let fragment_len = (covered.len() / (count + 1)).max(1);
        let digit_count = FRAGMENT_SUMS_LEN.checked_div(count).unwrap_or(0) as usize;
        let mut md5 = Md5::new();
        let mut sums = Vec::new();
        let mut fragment = 0;
        let mut buffer = vec![0; STEP as usize];
        for start in (0..covered.len()).step_by(STEP as usize) {
            let step = &mut buffer[..STEP.min(covered.len() - start) as usize];
            read_exact_at(&covered, step, start)?;
            md5.update(step);
            if start / fragment_len != fragment {
                fragment = start / fragment_len;
                let so_far = md5.clone().finalize();
                let first_digit = |byte: &u8| format!("{byte:x}").bytes().next();
                sums.extend(so_far.iter().take(digit_count).filter_map(first_digit));
            }
        }
        Ok((md5.finalize().to_vec(), sums))
    }

    pub fn checksums(&self, image: &Region<'_>) -> Result<Vec<Checksum>> {
        let Some(digits) = self.value(MD5_KEY) else { return Ok(Vec::new()) };
        let (md5, sums) = self.compute(image)?;
        let stored = hex::decode(&self.0[digits.clone()]).unwrap_or_default();
        let md5 = Checksum::new("implanted ISO MD5", TEXT + digits.start as u64, stored, md5);
        let sums = self.value(FRAGMENT_SUMS_KEY).map(|digits| {
            let position = TEXT + digits.start as u64;
            Checksum::new("implanted ISO fragment sum", position, self.0[digits].to_vec(), sums)
        });
        Ok([md5].into_iter().chain(sums).collect())
    }

    pub fn renew_in<'a>(mut self, image: Region<'a>) -> Result<Region<'a>> {
        if self.value(MD5_KEY).is_none() {
            return Ok(image);
        }
        let (md5, sums) = self.compute(&image)?;
        for (key, new) in [(MD5_KEY, hex::encode(md5).into_bytes()), (FRAGMENT_SUMS_KEY, sums)] {
            if let Some(old) = self.value(key) {
                self.0.splice(old, new);
            }
        }
        // A small image has fewer fragments, so the text can change its length.
        if self.0.iter().skip(TEXT_LEN).any(|it| !matches!(it, b' ' | 0)) {
            return Err(damaged(NAME, "the implanted MD5 has no room for its fragment sums"));
        }
        self.0.resize(TEXT_LEN, b' ');
        Ok(image.patched(TEXT, &self.0))
    }
}
