//! Decides which entries come in, and notes where the host files that other options name end up.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use super::host_id::{self, HostId};
use super::options::{BuildOptions, MountPoints};
use super::sort;
use super::source::{BuildSource, SourceStyle};
use super::source_lookup::SourceLookup;
use super::warnings::Warnings;
use crate::error::{BackhandError, Result};
use crate::escape::{escape, escape_path};
use crate::facade::FilesystemWriter;
use crate::model::name::{components, path_of};
use crate::select::excludes::{ExcludePatterns, is_explicit};
use crate::select::{PathPattern, PatternSyntax};
use crate::sync::lock;
use crate::text::Locate;
use crate::text::spelling::{self, SpellingSlip};
use crate::tree::ImportEntry;

pub(super) struct SourceFilter {
    patterns: ExcludePatterns,
    /// Plain excludes name files of the host, and so all their hard links.
    excluded_files: HashSet<HostId>,
    max_depth: Option<usize>,
    skips_mount_points: bool,
    /// Listed paths come in one by one, so rejecting a directory does not prune them by itself.
    checks_parents: bool,
    priorities: HashMap<HostId, i16>,
    /// The host files that pseudo definitions make hard links to.
    link_targets: HashSet<HostId>,
    notes: Mutex<FilterNotes>,
}

/// What the import has met, by absolute path in the image.
#[derive(Default)]
struct FilterNotes {
    rejected: HashSet<Vec<u8>>,
    prioritised: Vec<(Vec<u8>, i16)>,
    link_targets: HashMap<HostId, Vec<u8>>,
}

impl SourceFilter {
    pub fn new(
        source: &BuildSource<'_>,
        options: &BuildOptions,
        warnings: &mut Warnings<'_>,
    ) -> Result<Self> {
        let is_tar = source.style == SourceStyle::Tar;
        let sources = SourceLookup::new(&source.paths);
        let mut patterns = ExcludePatterns::default();
        let mut excluded_files = HashSet::from_iter(options.output_id);
        for exclude in &options.excludes {
            let place = exclude.place.as_deref().unwrap_or("-e");
            match options.exclude_syntax.or(is_tar.then_some(PatternSyntax::Wildcard)) {
                Some(syntax) => patterns.add(exclude, syntax, is_tar).located(place)?,
                None => excluded_files.extend(host_files(exclude, place, &sources, warnings)?),
            }
        }
        if let Some(output) = options.output_id
            && let Some(path) = source.paths.iter().find(|it| host_id::of(it).ok() == Some(output))
        {
            return Err(BackhandError::invalid("it is both a source and the image"))
                .located(escape_path(path));
        }
        Ok(Self {
            patterns,
            excluded_files,
            max_depth: options.max_depth,
            skips_mount_points: options.mount_points == MountPoints::Skip,
            checks_parents: source.style.keeps_paths(),
            priorities: sort::load(&options.sort_files, &sources, warnings)?,
            link_targets: options.pseudo.host_links(),
            notes: Mutex::default(),
        })
    }

    /// Once the source is imported, fails if an exclude has turned out to be ambiguous.
    pub fn check_spellings(&self) -> Result<()> {
        self.patterns.check_spellings()
    }

    pub fn keeps(&self, entry: &ImportEntry<'_>) -> bool {
        let path = entry.path_bytes();
        let parent = || &path[..path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)];
        if path != b"/"
            && (entry.host_id().is_some_and(|id| self.excluded_files.contains(&id))
                || self.patterns.matches(path)
                || self.skips_mount_points && entry.is_mount_point()
                || self.max_depth.is_some_and(|levels| components(path).count() > levels)
                || self.checks_parents && lock(&self.notes).rejected.contains(parent()))
        {
            if self.checks_parents {
                lock(&self.notes).rejected.insert(path.to_vec());
            }
            return false;
        }
        if let Some(identity) = entry.host_id() {
            if let Some(&priority) = self.priorities.get(&identity) {
                lock(&self.notes).prioritised.push((path.to_vec(), priority));
            }
            if self.link_targets.contains(&identity) {
                self.note_link_target(identity, path);
            }
        }
        true
    }

    pub fn note_link_target(&self, identity: HostId, path: &[u8]) {
        lock(&self.notes).link_targets.insert(identity, path.to_vec());
    }

    /// A path in the image of a host file that a pseudo definition links to.
    pub fn path_of_link_target(&self, identity: HostId) -> Option<Vec<u8>> {
        lock(&self.notes).link_targets.get(&identity).cloned()
    }

    /// A directory passes its priority on to whatever below it has none of its own.
    pub fn set_priorities(&self, writer: &mut FilesystemWriter<'_>) -> Result<()> {
        let mut prioritised = std::mem::take(&mut lock(&self.notes).prioritised);
        prioritised.sort();
        // A mounted file that -one-file-system leaves out is noted all the same.
        prioritised.retain(|(path, _)| writer.entry(path_of(path)).is_ok());
        for (path, priority) in prioritised {
            writer.visit_mut(path_of(&path), |mut entry| {
                entry.set_priority(priority);
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// The files that a plain exclude names.
fn host_files(
    exclude: &PathPattern,
    place: &str,
    sources: &SourceLookup<'_>,
    warnings: &mut Warnings<'_>,
) -> Result<Vec<HostId>> {
    let exists = |path: &[u8]| !sources.find(path).is_empty();
    let path = spelling::choose(
        &exclude.text,
        &[SpellingSlip::TrailingSpace, SpellingSlip::Backslashes],
        exists,
    );
    let found = sources.find(&path);
    if found.is_empty() {
        let text = escape(&exclude.text);
        if is_explicit(&exclude.text) {
            warnings.tolerate(format_args!("{place}: '{text}' does not exist"))?;
        } else {
            let hint = "patterns need -wildcards";
            warnings.warn(format_args!("{place}: no source has '{text}' in it ({hint})"));
        }
    }
    Ok(found)
}
