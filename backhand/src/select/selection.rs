//! The entries of an image that `unsquashfs` is asked for.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::follow;
use super::matcher::{PathMatcher, PatternId, Reach};
use super::part::{self, PatternPart, PatternSyntax};
use super::path_pattern::PathPattern;
use crate::error::{BackhandError, Result};
use crate::image::{DirEntry, Image};
use crate::model::name::path_of;
use crate::text::spelling;

/// What a [`PathSelection`] takes. The default is everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SelectOptions {
    /// Take only these, with the directories above them and all that is below.
    pub includes: Vec<PathPattern>,
    /// Leave these out. One that starts with `... ` matches at any depth.
    pub excludes: Vec<PathPattern>,
    /// How to read both.
    pub syntax: PatternSyntax,
    /// Take nothing deeper than this; 0 is the root alone.
    pub max_depth: Option<usize>,
    /// Resolve each include as a plain path, and also take the links on the way and their target.
    pub follow_links: bool,
    /// With `follow_links`, fail if an include cannot be resolved.
    pub must_resolve: bool,
}

/// A choice among the entries of one image, which remembers the includes that have matched.
///
/// ```
/// use backhand::select::{PathPattern, PathSelection, SelectOptions};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let image = backhand::Image::open(path)?;
/// let mut options = SelectOptions::default();
/// options.includes = vec![PathPattern::new("etc/hostn*"), PathPattern::new("missing")];
/// let selection = PathSelection::new(&image, &options)?;
/// let entries: Vec<_> = selection.walk(&image).collect::<Result<_, _>>()?;
/// assert_eq!(entries[2].path_bytes(), b"/etc/hostname");
/// assert_eq!(selection.unmatched(), ["'missing' matches nothing"]);
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Debug)]
pub struct PathSelection {
    includes: PathMatcher,
    excludes: PathMatcher,
    max_depth: usize,
    /// Each include, with the patterns that stand for it.
    requests: Vec<(PathPattern, Vec<PatternId>)>,
    /// By the index of a [`PatternId`] of `includes`.
    has_matched: Vec<AtomicBool>,
    /// Why includes could not be resolved.
    unresolved: Vec<String>,
}

impl PathSelection {
    /// Compiles the patterns, and resolves links in `image` if `options` ask for that.
    ///
    /// # Errors
    ///
    /// If a pattern is empty or malformed, an exclude names the root, an include that must resolve
    /// does not, or a look-up in the image fails.
    pub fn new(image: &Image<'_>, options: &SelectOptions) -> Result<Self> {
        let mut selection = Self {
            includes: PathMatcher::default(),
            excludes: PathMatcher::default(),
            max_depth: options.max_depth.unwrap_or(usize::MAX),
            requests: Vec::new(),
            has_matched: Vec::new(),
            unresolved: Vec::new(),
        };
        selection.include(image, options)?;
        selection.has_matched.resize_with(selection.includes.id_count(), AtomicBool::default);
        let parse = |text: &[u8]| part::parse_exclude(text, options.syntax);
        for (pattern, text) in spell(image, &options.excludes, parse)? {
            let parts = parse(&text).map_err(|error| pattern.locate(error))?;
            if part::names_the_root(&parts) {
                return Err(pattern.locate(BackhandError::invalid("the root cannot be left out")));
            }
            selection.excludes.add(parts);
        }
        Ok(selection)
    }

    fn include(&mut self, image: &Image<'_>, options: &SelectOptions) -> Result<()> {
        let syntax = if options.follow_links { PatternSyntax::Literal } else { options.syntax };
        let parse = |text: &[u8]| part::parse(text, syntax);
        let spelt = if options.follow_links {
            let exists = |path: &[u8]| image.symlink_metadata(path_of(path)).is_ok();
            let includes = options.includes.iter();
            includes.map(|it| (it, spelling::choose(&it.text, it.slips(), exists))).collect()
        } else {
            spell(image, &options.includes, parse)?
        };
        for (pattern, text) in spelt {
            if text.is_empty() {
                return Err(pattern.locate(BackhandError::invalid("a path is empty")));
            }
            let mut add = |path: &[u8]| {
                parse(path).map(|parts| self.includes.add(parts)).map_err(|it| pattern.locate(it))
            };
            let ids =
                match options.follow_links.then(|| follow::resolve(image, &text)).transpose()? {
                    None => vec![add(&text)?],
                    Some(Ok(paths)) => paths.iter().map(|path| add(path)).collect::<Result<_>>()?,
                    Some(Err(why)) => {
                        let fault = BackhandError::invalid(why)
                            .located(format_args!("{pattern} cannot be resolved"));
                        if options.must_resolve {
                            return Err(fault);
                        }
                        add(&text)?;
                        self.unresolved.push(fault.to_string());
                        continue;
                    }
                };
            self.requests.push((pattern.clone(), ids));
        }
        Ok(())
    }

    /// Whether to take an entry whose parent was taken, as a filter of an extraction asks.
    pub fn takes(&self, entry: &DirEntry) -> bool {
        let path = entry.path_bytes();
        let note_match = |id: PatternId| self.has_matched[id.index()].store(true, Relaxed);
        let is_included = self.includes.is_empty()
            || match self.includes.reach(path, note_match) {
                Reach::Inside => true,
                Reach::OnTheWay => entry.metadata().is_dir(),
                Reach::Outside => false,
            };
        is_included
            && entry.depth() <= self.max_depth
            && (self.excludes.is_empty() || !self.excludes.matches(path, |_| ()))
    }

    /// The chosen entries, in the order of [`Image::walk`] and with its errors.
    pub fn walk(&self, image: &Image<'_>) -> impl Iterator<Item = Result<DirEntry>> {
        let mut walk = image.walk();
        std::iter::from_fn(move || {
            let mut item = walk.next();
            while let Some(Ok(entry)) = &item {
                let is_taken = self.takes(entry);
                if !is_taken || entry.depth() == self.max_depth {
                    walk.skip_children();
                }
                if is_taken {
                    break;
                }
                item = walk.next();
            }
            item
        })
    }

    /// After a walk or an extraction, a sentence for each include that chose nothing.
    pub fn unmatched(&self) -> Vec<String> {
        let has_matched = |id: &PatternId| self.has_matched[id.index()].load(Relaxed);
        let idle = self.requests.iter().filter(|(_, ids)| !ids.iter().any(has_matched));
        let idle = idle.map(|(pattern, _)| format!("{pattern} matches nothing"));
        self.unresolved.iter().cloned().chain(idle).collect()
    }
}

/// A pattern, and the spelling of it to use.
type ChosenSpelling<'p> = (&'p PathPattern, Cow<'p, [u8]>);

/// Chooses each pattern's spelling. If any line ends in a space, one walk of the directories
/// concerned shows which of those lines match something as they stand.
fn spell<'p>(
    image: &Image<'_>,
    patterns: &'p [PathPattern],
    parse: impl Fn(&[u8]) -> Result<Vec<PatternPart>>,
) -> Result<Vec<ChosenSpelling<'p>>> {
    let mut doubtful = PathMatcher::default();
    let mut ids = HashMap::new();
    for pattern in patterns {
        if pattern.slips().iter().any(|slip| slip.undo(&pattern.text).is_some()) {
            let parts = parse(&pattern.text).map_err(|error| pattern.locate(error))?;
            ids.insert(&pattern.text[..], doubtful.add(parts));
        }
    }
    let mut matched = HashSet::new();
    if !doubtful.is_empty() {
        let mut walk = image.walk();
        while let Some(entry) = walk.next() {
            match entry.map(|it| doubtful.reach(it.path_bytes(), |id| _ = matched.insert(id))) {
                Ok(Reach::Outside) => walk.skip_children(),
                Err(error) if error.ends_the_operation() => return Err(error),
                // Damage is for the walk that does the work to report.
                _ => {}
            }
        }
    }
    let has_matched = |text: &[u8]| ids.get(text).is_some_and(|id| matched.contains(id));
    Ok(patterns
        .iter()
        .map(|it| (it, spelling::choose(&it.text, it.slips(), has_matched)))
        .collect())
}
