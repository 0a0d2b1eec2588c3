//! The phases of a build, in order.

use tracing::debug_span;

use super::append::OldEntries;
use super::attributes::AttributeRules;
use super::filter::SourceFilter;
use super::options::BuildOptions;
use super::source::{BuildSource, SourceStyle};
use super::warnings::Warnings;
use super::{import, pseudo};
use crate::error::{BackhandError, Result};
use crate::facade::FilesystemWriter;

/// What a [build](FilesystemWriter::build) has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BuildReport {
    /// After appending, the names that the new entries of the root have got.
    pub appended: Option<Vec<Vec<u8>>>,
    /// How many commands of pseudo definitions have failed and been ignored.
    pub failed_commands: u64,
}

impl FilesystemWriter<'_> {
    /// Adds `source` as `mksquashfs` would, and sets the creation time. The [`build`](crate::build)
    /// module has an example.
    ///
    /// A writer that came [from an image](Self::from_image), or has entries already, is appended to:
    /// what it has stays as it is, and the root takes after the new source. Whatever is passed over
    /// or renamed is told to `warn`.
    ///
    /// Pseudo definitions can run shell commands and read any file of the host, so take none from a
    /// stranger.
    ///
    /// # Errors
    ///
    /// If the source cannot be read; if an exclude, a sort line or a definition is wrong, in which case
    /// the error gives its place; or if appending would change an old entry. Discard the writer then,
    /// since it holds half a build.
    pub fn build(
        &mut self,
        source: BuildSource<'_>,
        options: &BuildOptions,
        mut warn: impl FnMut(&str),
    ) -> Result<BuildReport> {
        build(
            self,
            source,
            options,
            &mut Warnings { callback: &mut warn, is_strict: options.strict },
        )
    }
}

fn build(
    writer: &mut FilesystemWriter<'_>,
    source: BuildSource<'_>,
    options: &BuildOptions,
    warnings: &mut Warnings<'_>,
) -> Result<BuildReport> {
    let style = source.style;
    let old_image = writer.draft.tree.origin.as_ref().map(|origin| &origin.image);
    let is_appending = old_image.is_some() || writer.entry("/")?.children().next().is_some();
    let _span = debug_span!("build", ?style, is_appending).entered();

    // Mistakes in the options come out before the long work starts.
    if style == SourceStyle::Nothing && !options.pseudo.defines_root() {
        return Err(BackhandError::invalid("without a source, a pseudo definition must give /"));
    }
    options.pseudo.doubts.iter().for_each(|doubt| warnings.warn(doubt));
    let filter = SourceFilter::new(&source, options, warnings)?;
    // An image that was made without xattrs may be for a kernel that cannot read them.
    let rules = AttributeRules::new(options, old_image.is_none_or(|image| image.takes_xattrs()));
    let old =
        is_appending.then(|| OldEntries::set_aside(&mut writer.draft.tree, options)).transpose()?;

    debug_span!("sources").in_scope(|| import::add(writer, source, &filter, &rules, warnings))?;
    filter.check_spellings()?;
    let failed_commands = debug_span!("pseudo")
        .in_scope(|| pseudo::apply(writer, style, &filter, &rules, warnings))?;
    filter.set_priorities(writer)?;
    rules.settle_times(writer)?;
    let appended = old.map(|old| old.bring_back(writer, style, options, warnings)).transpose()?;
    Ok(BuildReport { appended, failed_commands })
}
