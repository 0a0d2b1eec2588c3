//! What the names in a layer mean, by the OCI image specification.

use super::listing::ListedMember;
use crate::error::{BackhandError, Result};
use crate::model::name;

const WHITEOUT_PREFIX: &[u8] = b".wh.";
const OPAQUE_MARKER: &[u8] = b".wh..wh..opq";
/// Old layers come from aufs, which keeps its own books under such names.
const AUFS_PREFIX: &[u8] = b".wh..wh.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberMeaning<'p> {
    Entry,
    /// Hides this name of the lower layers, in the member's directory.
    Whiteout(&'p [u8]),
    /// Hides all that the lower layers have in the member's directory.
    Opaque,
    Nothing,
}

impl<'p> MemberMeaning<'p> {
    pub fn in_layer(path: &'p [u8]) -> Result<Self> {
        let mut names = name::components(path);
        let Some(marker) = names.find(|name| name.starts_with(WHITEOUT_PREFIX)) else {
            return Ok(Self::Entry);
        };
        let is_last = names.next().is_none();
        match &marker[WHITEOUT_PREFIX.len()..] {
            _ if marker == OPAQUE_MARKER && is_last => Ok(Self::Opaque),
            _ if marker.starts_with(AUFS_PREFIX) => Ok(Self::Nothing),
            _ if !is_last => Err(BackhandError::invalid("a member cannot lie below a whiteout")),
            b"" | b"." | b".." => Err(BackhandError::invalid("this whiteout names no entry")),
            hidden => Ok(Self::Whiteout(hidden)),
        }
    }
}

/// Refuses what `docker save` and its like write, whose members are layers and not files.
pub(super) fn refuse_whole_image(members: &[ListedMember]) -> Result<()> {
    let has = |path: &[u8]| members.iter().any(|member| member.path == path);
    let is_old_layer = |member: &ListedMember| {
        member.path.ends_with(b"/layer.tar") && name::components(&member.path).count() == 2
    };
    let index = if has(b"/oci-layout") && has(b"/index.json") {
        "index.json"
    } else if has(b"/manifest.json") && members.iter().any(is_old_layer) {
        "manifest.json"
    } else {
        return Ok(());
    };
    Err(BackhandError::invalid(format!(
        "this is a whole container image, not a layer: unpack it with tar, and apply the layers \
         that its {index} leads to, in their order"
    )))
}
