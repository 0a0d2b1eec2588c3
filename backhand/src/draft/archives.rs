//! Taking tar archives and OCI layers.

use std::io::Read;

use super::Draft;
use crate::error::Result;
use crate::model::{NodeHeader, name};
use crate::stream::open_tar;
use crate::tar::import::{ArchiveRole, Listing, merge};
use crate::tree::{ImportOptions, ImportReport};

impl Draft<'_> {
    /// Imports an archive into the root, and compresses it meanwhile under the present settings.
    #[cfg_attr(not(feature = "tools"), allow(dead_code, reason = "only a build asks"))]
    pub fn compress_archive(
        &mut self,
        archive: &mut dyn Read,
        options: &ImportOptions<'_>,
    ) -> Result<ImportReport> {
        let mut input = crate::stream::plain_tar(archive)?;
        let reusable = self.reusable.as_ref();
        crate::pack::compress_arrivals(
            &mut self.tree,
            &mut self.settings,
            reusable,
            |tree, keeper| crate::tar::import::import(tree, &mut input, b"/", options, keeper),
        )
    }

    /// Merges all the members of `archive` below `path`.
    pub fn take_archive(
        &mut self,
        archive: &mut dyn Read,
        path: &[u8],
        role: ArchiveRole,
    ) -> Result<()> {
        let defaults = &self.new_entries;
        let options = ImportOptions::new().xattrs(defaults.takes_host_xattrs);
        let options = defaults.time.into_iter().fold(options, ImportOptions::mtime);
        let options = defaults.latest_time.into_iter().fold(options, ImportOptions::latest_mtime);

        let (mut input, compression) = open_tar(archive)?;
        // `umoci insert` writes layers without an end. The end of a compressed stream shows that such
        // a layer has arrived whole, and nothing shows it for a plain one.
        let may_stop_short = role == ArchiveRole::Layer && compression.is_some();
        let base = name::absolute(path);
        let listing = Listing::read(&mut self.tree, &mut input, base, &options, may_stop_short)?;

        let implied = NodeHeader::new(0o755, 0, 0, self.new_time());
        merge(&mut self.tree, &self.settings.parallelism, &listing, role, implied)?;
        self.warnings.extend(listing.warnings.iter().map(ToString::to_string));
        if listing.stops_short {
            let warning = "the layer has no end marker, so it may have been cut short before it was compressed";
            self.warnings.push(warning.into());
        }
        Ok(())
    }
}
