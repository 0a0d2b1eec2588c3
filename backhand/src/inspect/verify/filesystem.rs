//! Runs all checks over one filesystem.

use super::boot::{self, SymlinkChecker};
use super::content::BlockChecker;
use super::findings::{Findings, split_damage};
use super::inodes::InodeChecker;
use super::options::VerifyOptions;
use super::report::VerifyReport;
use super::tables::TableChecker;
use super::{directory, settings};
use crate::error::Result;
use crate::image::Image;
use crate::model::Body;

impl Image<'_> {
    /// Decodes every block and checks every table and entry.
    ///
    /// What is wrong with the image is in the report.
    ///
    /// # Errors
    ///
    /// If the check could not be finished: the input failed, a codec is not compiled in, or a
    /// [limit](crate::Limits) was passed.
    ///
    /// # Examples
    ///
    /// ```
    /// use backhand::inspect::{Target, VerifyOptions};
    ///
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/xz.sqfs");
    /// let image = backhand::Image::open(path)?;
    /// assert!(image.verify(&VerifyOptions::new().target(Target::Linux))?.is_ok());
    ///
    /// let report = image.verify(&VerifyOptions::new().target(Target::UBoot))?;
    /// assert_eq!(report.findings[0].to_string(), "xz is not supported");
    /// # Ok::<(), backhand::BackhandError>(())
    /// ```
    pub fn verify(&self, options: &VerifyOptions) -> Result<VerifyReport> {
        let _span = tracing::debug_span!("verify", offset = self.offset()).entered();
        let mut findings = Findings::new(options.targets, self.metadata_budget());
        if !options.skips_container {
            settings::check_container(self, &mut findings)?;
        }
        let streams = settings::check(self, &mut findings)?;
        let readable = TableChecker { image: self, streams, findings: &mut findings }.check()?;
        options.parallelism.run(|pool| {
            let mut content = BlockChecker::new(self, streams, pool);
            let mut inodes = InodeChecker::default();
            let mut entries = 0;
            let mut links = SymlinkChecker::default();
            for entry in self.walk() {
                let Some(entry) = findings.note_damage(entry)? else { continue };
                entries += 1;
                let is_first_name = inodes.visit(self, &entry, &mut findings)?;
                links.visit(&entry, &mut findings)?;
                match &entry.metadata.body {
                    Body::File(_) if is_first_name => {
                        content.add_file(&entry.metadata, &mut findings)?;
                    }
                    Body::Dir(dir) => {
                        let index = directory::check_index(self, &entry, dir, &mut findings);
                        findings
                            .note_damage(index.map_err(|error| error.for_path(entry.path())))?;
                        if findings.has_targets() {
                            let listing = directory::check_listing(
                                self,
                                &entry,
                                dir,
                                &mut links,
                                &mut findings,
                            );
                            split_damage(listing)?.unwrap_or_default();
                        }
                    }
                    _ => {}
                }
            }
            // Fragment blocks that no file uses are decoded too.
            if readable.fragments {
                (0..self.superblock().frag_count)
                    .try_for_each(|number| content.add_fragment(number, 0, &mut findings))?;
            }
            content.finish(&mut findings)?;
            // These compare totals, which entries that could not be read would falsify.
            if !findings.has_damage() {
                inodes.finish(self, readable.exports, &mut findings)?;
                boot::check_tables(self, &mut findings)?;
                links.finish(&mut findings)?;
            }
            let BlockChecker { blocks, bytes, .. } = content;
            tracing::debug!(entries, blocks, bytes, "verified a filesystem");
            Ok(VerifyReport { findings: findings.finish(&options.allowed), entries, blocks, bytes })
        })
    }
}
