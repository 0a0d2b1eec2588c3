//! Hashing each file of the image once, however many of its names a change set has statements for.

use std::collections::HashMap;

use super::body::ContentDigest;
use crate::draft::Draft;
use crate::error::Result;
use crate::limits::Budget;
use crate::model::StoredFile;
use crate::tree::NodeId;

/// By the stored content and not by the node, whose content a statement may replace.
#[derive(Default)]
pub(super) struct StoredDigests(HashMap<StoredFile, ContentDigest>);

impl StoredDigests {
    pub fn of(
        &mut self,
        draft: &Draft<'_>,
        node: NodeId,
        budget: &mut Budget,
    ) -> Result<ContentDigest> {
        let stored = draft.tree[node].stored();
        if let Some(known) = stored.and_then(|file| self.0.get(&file)) {
            return Ok(*known);
        }
        let digest = ContentDigest(draft.sha256(node, budget)?);
        self.0.extend(stored.map(|file| (file, digest)));
        Ok(digest)
    }
}
