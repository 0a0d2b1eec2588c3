//! Reading the files of a draft, as earlier changes have left them.

use sha2::{Digest, Sha256};

use super::Draft;
use crate::error::{BackhandError, Result};
use crate::limits::{Budget, Limits};
use crate::model::MAX_BLOCK_SIZE;
use crate::tree::{Content, NodeId};

/// A file that is edited by lines is held in memory, twice.
pub(crate) const MAX_EDITED_LEN: u64 = 256 << 20;

impl Draft<'_> {
    /// How much content one operation may read.
    pub fn reading_budget(&self) -> Budget {
        self.original().map_or_else(|| Limits::default().output(0), |it| it.output_budget())
    }

    fn content_of(&self, node: NodeId, budget: &mut Budget) -> Result<&Content> {
        let content = self.tree[node].content().ok_or(BackhandError::NotAFile)?;
        budget.spend(content.size()).map(|()| content)
    }

    pub fn read_file(&self, node: NodeId, budget: &mut Budget) -> Result<Vec<u8>> {
        let content = self.content_of(node, budget)?;
        if content.size() > MAX_EDITED_LEN {
            let fault = "a file of over 256 MiB cannot be edited by lines";
            return Err(BackhandError::Unsupported(fault.into()));
        }
        let mut bytes = Vec::new();
        self.tree.open(content, 0)?.read(0, content.size() as usize, &mut bytes)?;
        Ok(bytes)
    }

    pub fn sha256(&self, node: NodeId, budget: &mut Budget) -> Result<[u8; 32]> {
        self.sha256_of(self.content_of(node, budget)?)
    }

    pub fn sha256_of(&self, content: &Content) -> Result<[u8; 32]> {
        let open = self.tree.open(content, 0)?;
        let mut digest = Sha256::new();
        let mut buffer = Vec::new();
        // A multiple of every block size, so that no block is decoded twice.
        for offset in (0..content.size()).step_by(MAX_BLOCK_SIZE as usize) {
            self.tree.cancellation.check()?;
            buffer.clear();
            let len = (content.size() - offset).min(MAX_BLOCK_SIZE.into());
            open.read(offset, len as usize, &mut buffer)?;
            digest.update(&buffer);
        }
        Ok(digest.finalize().into())
    }
}
