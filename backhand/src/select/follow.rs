//! `-follow-symlinks`: what must be extracted for a path to work in the destination.

use super::part::split;
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::image::Image;
use crate::model::name::path_of;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Each name costs a look-up from the root, so the names that link targets add are bounded too.
const MAX_LINKED_NAMES: usize = 256;

/// The paths of the links on the way to `path`, and then that of its target; or else why it has none.
/// An absolute link leads nowhere, since once extracted it points out of the destination.
pub(super) fn resolve(image: &Image<'_>, path: &[u8]) -> Result<Result<Vec<Vec<u8>>, String>> {
    let reversed = |path: &[u8]| {
        let mut names: Vec<Vec<u8>> = split(path).map(<[u8]>::to_vec).collect();
        names.reverse();
        names
    };
    let mut pending = reversed(path);
    let mut trail = Vec::new();
    let mut needed = Vec::new();
    let mut linked_names = 0;
    while let Some(name) = pending.pop() {
        match name.as_slice() {
            b"." => continue,
            b".." if trail.pop().is_some() => continue,
            b".." => return Ok(Err("it leads above the root".into())),
            _ => trail.push(name),
        }
        let here = trail.join(&b'/');
        let no_way = |why: &str| Ok(Err(format!("/{} {why}", escape(&here))));
        let metadata = match image.symlink_metadata(path_of(&here)) {
            Ok(metadata) => metadata,
            Err(error) if matches!(error.cause(), BackhandError::NotFound) => {
                return no_way("is not in the image");
            }
            Err(error) => return Err(error),
        };
        match metadata.link_target_bytes() {
            Some([b'/', ..]) => return no_way("is an absolute link"),
            Some(_) if needed.len() == MAX_LINKS => return no_way("is one link too many"),
            Some(target) => {
                linked_names += split(target).count();
                if linked_names > MAX_LINKED_NAMES {
                    return no_way("makes the way too long");
                }
                pending.extend(reversed(target));
                trail.pop();
                needed.push(here);
            }
            None if !metadata.is_dir() && !pending.is_empty() => {
                return no_way("is not a directory");
            }
            None => {}
        }
    }
    needed.push(trail.join(&b'/'));
    Ok(Ok(needed))
}
