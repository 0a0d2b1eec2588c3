//! Choosing among the filesystems of one file.

use super::{Image, OpenOptions};
use crate::container::Location;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::ReadAt;

/// How many filesystems an error lists.
const MAX_LISTED: usize = 8;

impl Image<'_> {
    /// What [selects](OpenOptions::select) this filesystem and no other in its file: the names of the
    /// partitions, volumes and members on the way, joined by `:`. `part2` stands for a second part that has no
    /// name of its own, and `@512` for a position within a part. An image that was opened by its offset
    /// has only that.
    pub fn selector(&self) -> String {
        self.location().map_or_else(|| format!("@{}", self.offset()), Location::selector)
    }

    /// Whether it is better told by its [selector](Self::selector) than by its offset, since it lies
    /// in something that has a name, or [was decoded](Self::is_decoded).
    pub fn has_name(&self) -> bool {
        self.is_decoded() || self.location().is_some_and(Location::has_name)
    }

    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.location().map_or_else(|| self.selector() == name, |it| it.answers_to(name))
    }
}

impl OpenOptions {
    /// As [`open_source`](Self::open_source), but never chooses among several filesystems, as an edit
    /// must not. So without an [offset](Self::offset) it searches the whole source.
    ///
    /// # Errors
    ///
    /// Also if there are several, damaged ones included. The message lists them.
    pub fn open_only<'a>(&self, source: impl ReadAt + 'a) -> Result<Image<'a>> {
        if self.offset.is_some() || self.selected.is_some() {
            return self.open_source(source);
        }
        let mut scan = self.scan(source);
        let mut images = vec![scan.first()?];
        for other in scan.by_ref().take(MAX_LISTED) {
            images.push(other?);
        }
        if images.len() == 1 && scan.damaged().is_empty() {
            return Ok(images.remove(0));
        }
        let by_name = images.iter().any(Image::has_name);
        let sound =
            images.iter().map(|it| if by_name { describe(it) } else { it.offset().to_string() });
        let others = scan.damaged().iter().map(|(offset, why)| match why.damage() {
            _ if by_name => format!("one that does not open ({why})"),
            Some(_) => format!("{offset} (damaged)"),
            None => format!("{offset} (unreadable)"),
        });
        let list = listed(sound.chain(others));
        Err(BackhandError::invalid(match by_name {
            true => format!("there are several filesystems: {list}; {}", advice(&images)),
            false => format!("there are filesystems at {list}: choose one with --offset"),
        }))
    }

    /// Opens the one filesystem that answers to `name`.
    pub(super) fn open_selected<'a>(
        &self,
        source: impl ReadAt + 'a,
        name: &str,
    ) -> Result<Image<'a>> {
        let mut scan = Self { selected: None, ..self.clone() }.scan(source);
        let mut matches = Vec::new();
        let mut others = Vec::new();
        for image in [scan.first()].into_iter().chain(scan.by_ref()) {
            let image = image?;
            if image.selector() == name {
                return Ok(image);
            } else if !image.answers_to(name) {
                others.extend((others.len() <= MAX_LISTED).then(|| describe(&image)));
            } else if matches.len() <= MAX_LISTED {
                matches.push(image);
            }
        }
        let name = escape(name.as_bytes());
        let damaged =
            scan.damaged().iter().map(|(_, why)| format!("one that does not open ({why})"));
        Err(BackhandError::invalid(match matches.len() {
            1 => return Ok(matches.remove(0)),
            0 => format!(
                "no filesystem is named '{name}'; the file has {}",
                listed(others.into_iter().chain(damaged))
            ),
            _ => format!(
                "several filesystems are named '{name}': {}; {}",
                listed(matches.iter().map(describe)),
                advice(&matches)
            ),
        }))
    }
}

fn describe(image: &Image<'_>) -> String {
    let selector = escape(image.selector().as_bytes());
    if image.is_decoded() {
        format!("'{selector}'")
    } else {
        format!("'{selector}' at offset {}", image.offset())
    }
}

fn listed(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.take(MAX_LISTED + 1).collect();
    items.iter_mut().skip(MAX_LISTED).for_each(|surplus| *surplus = "...".into());
    items.join(", ")
}

fn advice(images: &[Image<'_>]) -> &'static str {
    match images.iter().any(Image::is_decoded) {
        true => "choose one with --select NAME",
        false => "choose one with --select NAME or --offset",
    }
}
