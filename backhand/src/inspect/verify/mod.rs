//! Whether an image is whole, and whether a kernel or a boot loader can read it.

mod boot;
mod content;
mod directory;
mod inodes;
mod report;
mod rules;
mod settings;
mod streams;
mod tables;

pub use report::{Finding, VerifyReport};
pub use rules::{Severity, Target};

use crate::error::Result;
use crate::image::Image;
use crate::model::Body;
use crate::parallel::Parallelism;
use boot::Links;
use content::Content;
use inodes::Inodes;
use report::{Findings, sift};
use tables::Tables;

/// What [`Image::verify`] checks beside damage.
#[derive(Debug, Clone, Default)]
pub struct VerifyOptions {
    targets: rules::Targets,
    skips_container: bool,
    parallelism: Parallelism,
}

impl VerifyOptions {
    /// Looks for damage and wrong container checksums, on all processors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also applies the rules of `target`. Call it once for each.
    #[must_use]
    pub fn target(self, target: Target) -> Self {
        Self { targets: self.targets | target.bit(), ..self }
    }

    /// Whether to check the checksums of the firmware around the filesystem. The default is to.
    #[must_use]
    pub fn container(self, check: bool) -> Self {
        Self { skips_container: !check, ..self }
    }

    /// Sets the threads that decode.
    #[must_use]
    pub fn parallelism(self, parallelism: Parallelism) -> Self {
        Self { parallelism, ..self }
    }
}

impl Image<'_> {
    /// Decodes every block and checks every table and entry.
    ///
    /// What is wrong with the image is in the report. An error means that the check could not be
    /// finished: the input failed, a codec is not compiled in, or a [limit](crate::Limits) was passed.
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
        let mut findings = Findings::new(options.targets, self.metadata_budget());
        if !options.skips_container {
            settings::check_container(self, &mut findings)?;
        }
        let streams = settings::check(self, &mut findings)?;
        let intact = Tables { image: self, streams, findings: &mut findings }.check()?;
        options.parallelism.run(|pool| {
            let (mut content, mut inodes) = (Content::new(self, streams, pool), Inodes::default());
            let (mut entries, mut links) = (0, Links::default());
            for entry in self.walk() {
                let Some(entry) = findings.absorb(entry)? else { continue };
                entries += 1;
                let is_first_name = inodes.visit(self, &entry, &mut findings)?;
                links.visit(&entry, &mut findings)?;
                match &entry.metadata.body {
                    Body::File(_) if is_first_name => {
                        content.add_file(&entry.metadata, &mut findings)?;
                    }
                    Body::Dir(dir) => {
                        let index = directory::check_index(self, &entry, dir, &mut findings);
                        findings.absorb(index.map_err(|error| error.for_path(entry.path())))?;
                        if findings.has_targets() {
                            let listing = directory::check_listing(
                                self,
                                &entry,
                                dir,
                                &mut links,
                                &mut findings,
                            );
                            sift(listing)?.unwrap_or_default();
                        }
                    }
                    _ => {}
                }
            }
            if intact.fragments {
                (0..self.superblock().frag_count)
                    .try_for_each(|number| content.add_fragment(number, 0, &mut findings))?;
            }
            content.finish(&mut findings)?;
            if !findings.has_damage() {
                inodes.finish(self, intact.exports, &mut findings)?;
                boot::check_tables(self, &mut findings)?;
                links.finish(&mut findings)?;
            }
            let Content { blocks, bytes, .. } = content;
            Ok(VerifyReport { findings: findings.finish(), entries, blocks, bytes })
        })
    }
}
