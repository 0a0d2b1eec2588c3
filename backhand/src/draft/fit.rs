//! Making a filesystem fit its firmware, with no more work than it takes.

use super::fit_remedies::remedies;
use super::scratch_image::to_scratch;
use super::{Draft, Firmware, FirmwareSizes};
use crate::container::RebuildContext;
use crate::error::{BackhandError, Result};
use crate::pack::{self, ReusableImage, Shrinker, WriteSeek, WriteStats, WrittenImage};
use crate::source::Region;

/// The tables move with the blocks, and may then take a few bytes more.
const MARGIN: u64 = 64;

impl Draft<'_> {
    /// Writes the filesystem as usual. While that is too large, blocks of it are shrunk. When none is
    /// left, it is laid out anew at its smallest.
    pub(super) fn write_fitting(
        &mut self,
        firmware: &Firmware<'_>,
        output: &mut dyn WriteSeek,
        context: &RebuildContext<'_>,
    ) -> Result<FirmwareSizes> {
        firmware.check()?;
        let mut latest = to_scratch(context, |sink| self.write(sink))?.0;
        let mut offer = |it: &Region<'_>| firmware.write_around_region(output, it.clone(), context);
        let mut outcome = offer(&latest);
        let excess_of = |filesystem: &Region<'_>, outcome: &Result<FirmwareSizes>| {
            let Err(BackhandError::TooLarge { excess, .. }) = outcome else { return None };
            // The excess of a padded file overstates what the filesystem has to lose.
            let own = firmware.capacity().and_then(|it| filesystem.len().checked_sub(it));
            Some(own.filter(|own| (1..*excess).contains(own)).unwrap_or(*excess))
        };

        if excess_of(&latest, &outcome).is_some() && !self.settings.is_smallest {
            let first = pack::reopen(latest.clone(), &self.tree, &self.settings)?;
            let mut shrinker = Shrinker::new(&first, &self.tree, &self.settings)?;
            let mut has_more = true;
            while has_more && let Some(excess) = excess_of(&latest, &outcome) {
                has_more = shrinker.save(excess.saturating_add(MARGIN))?;
                let written;
                (latest, written) = to_scratch(context, |sink| shrinker.write(sink))?;
                self.superblock = Some(written.superblock);
                self.stats.blocks_shrunk = shrinker.block_count();
                outcome = offer(&latest);
            }
            drop(shrinker);
            if excess_of(&latest, &outcome).is_some() {
                let written;
                (latest, written) = self.write_smallest(latest, context)?;
                self.superblock = Some(written.superblock);
                let all = written.stats.blocks_copied + written.stats.blocks_encoded;
                self.stats = WriteStats {
                    blocks_copied: 0,
                    blocks_encoded: all,
                    blocks_shrunk: all,
                    ..written.stats
                };
                outcome = offer(&latest);
            }
        }

        if let Some(excess) = excess_of(&latest, &outcome)
            && let Err(BackhandError::TooLarge { remedies: slot, .. }) = &mut outcome
        {
            let smallest = pack::reopen(latest, &self.tree, &self.settings)?;
            *slot = remedies(self, &smallest, excess, context)?.into();
        }
        outcome
    }

    /// Every block of `searched` is at its smallest already, so only the fragments are left to do.
    fn write_smallest(
        &self,
        searched: Region<'static>,
        context: &RebuildContext<'_>,
    ) -> Result<(Region<'static>, WrittenImage)> {
        let searched =
            ReusableImage::new(pack::reopen(searched, &self.tree, &self.settings)?, true);
        let mut settings = self.settings.clone();
        settings.is_smallest = true;
        to_scratch(context, |sink| {
            pack::pack(&self.tree, &settings, Some(&searched), sink, &mut |_| {})
        })
    }
}
