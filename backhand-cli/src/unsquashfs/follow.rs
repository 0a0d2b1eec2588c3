//! `-follow-symlinks`: what must be extracted for a path to work in the destination.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use backhand::text::escape;
use backhand::{BackhandError, Image};

use crate::common::pattern::components;
use crate::failure::Result;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// Each name costs a lookup with limits of its own, so those that links add need a bound.
const MAX_LINKED_NAMES: usize = 256;

/// The links on the way and then the target, or why there is no way. An absolute link is no way,
/// since once extracted it leads out of the destination.
pub fn resolve(image: &Image<'_>, path: &[u8]) -> Result<Result<Vec<Vec<u8>>, String>> {
    let reversed = |path: &[u8]| {
        let mut names: Vec<Vec<u8>> = components(path).map(<[u8]>::to_vec).collect();
        names.reverse();
        names
    };
    let (mut pending, mut trail, mut needed) = (reversed(path), Vec::new(), Vec::new());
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
        let metadata = match image.symlink_metadata(OsStr::from_bytes(&here)) {
            Ok(metadata) => metadata,
            Err(error) if matches!(error.cause(), BackhandError::NotFound) => {
                return no_way("is not in the image");
            }
            Err(error) => return Err(error.into()),
        };
        match metadata.link_target_bytes() {
            Some([b'/', ..]) => return no_way("is an absolute link"),
            Some(_) if needed.len() == MAX_LINKS => return no_way("is one link too many"),
            Some(target) => {
                linked_names += components(target).count();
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
