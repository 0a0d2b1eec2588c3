//! The form of compressed blocks, beyond their decoding to the right bytes.

use super::rules::{
    CODEC, GROWN_BLOCK, TRAILING_BYTES, Target, VerifyRule, XZ_CHECK, XZ_DICTIONARY, XZ_FILTER,
    ZSTD_TRAILER, ZSTD_WINDOW,
};
use crate::codec::{XzHeader, ZstdFrame, compressor_by_signature};
use crate::compression::Xz;
use crate::error::Result;
use crate::image::Image;
use crate::model::{Block, Compressor, METADATA_SIZE};

const FILTERS_THAT_GRUB_LACKS: [&str; 2] = ["arm64", "riscv"];

pub(super) type BrokenRules = Vec<(VerifyRule, String)>;

#[derive(Clone, Copy)]
pub(super) struct StreamRules {
    pub compressor: Compressor,
    pub block_size: u32,
    /// The largest xz dictionary or zstd window that Linux sets memory aside for.
    pub window: u32,
}

impl StreamRules {
    /// The rules broken by a block that has decoded to `plain`. Linux decodes it into `room` bytes.
    pub fn check(
        &self,
        image: &Image<'_>,
        block: &Block,
        plain: &[u8],
        room: usize,
    ) -> Result<BrokenRules> {
        let mut broken = BrokenRules::new();
        if !block.compressed {
            return Ok(broken);
        }
        let mut stored = vec![0; block.stored_len as usize];
        image.window().read(&mut stored, block.position, "a block")?;
        let mut flag = |rule, fault: &str| {
            broken.push((rule, format!("the block at byte {} {fault}", block.position)));
        };
        if stored.len() > room.max(self.block_size as usize) {
            flag(GROWN_BLOCK, "has grown beyond the block size");
        } else if stored.len() > room {
            let fault = "is longer than its content, which fails with SQUASHFS_FILE_DIRECT";
            flag(GROWN_BLOCK.as_warning(), fault);
        }
        match (self.compressor, compressor_by_signature(&stored)) {
            (Compressor::Xz, Some(Compressor::Xz)) => self.check_xz(&stored, &mut flag),
            (Compressor::Zstd, Some(Compressor::Zstd)) => self.check_zstd(&stored, &mut flag),
            (Compressor::Gzip, Some(Compressor::Gzip)) => {
                // A zlib stream ends with the Adler-32 of its content.
                if !stored.ends_with(&adler2::adler32_slice(plain).to_be_bytes()) {
                    flag(TRAILING_BYTES.as_warning(), "goes on after its stream");
                }
            }
            // These streams have no signature. That they decoded is all that can be checked.
            (Compressor::Lzo | Compressor::Lz4, _) if image.compressor() == self.compressor => {}
            (Compressor::Lzma, _) => {}
            (declared, _) => flag(CODEC, &format!("is not {declared}, as the superblock says")),
        }
        Ok(broken)
    }

    fn check_xz(&self, stored: &[u8], flag: &mut impl FnMut(VerifyRule, &str)) {
        let Some(header) = XzHeader::parse(stored) else { return };
        // 0 is no check and 1 is CRC32, the only two that Linux's decoder has.
        if header.check > 1 {
            flag(XZ_CHECK, "has a check other than CRC32");
        }
        if header.dictionary_size > self.window {
            let size = header.dictionary_size;
            let most = self.window;
            flag(XZ_DICTIONARY, &format!("needs a dictionary of {size} bytes, and gets {most}"));
        }
        if header.unusual_chain {
            flag(XZ_FILTER, "has more than LZMA2 after one plain branch filter");
        } else if let Some(filter) = Xz::FILTERS.get(header.filters.trailing_zeros() as usize) {
            let fault = format!("needs a kernel with the {filter} filter");
            flag(XZ_FILTER.only_for(Target::Linux).as_warning(), &fault);
            if FILTERS_THAT_GRUB_LACKS.contains(filter) {
                flag(XZ_FILTER.only_for(Target::Grub), &format!("needs the {filter} filter"));
            }
        }
        // The magic of an xz stream's footer.
        if !stored.ends_with(b"YZ") {
            flag(TRAILING_BYTES.as_warning(), "goes on after its stream");
        }
    }

    fn check_zstd(&self, stored: &[u8], flag: &mut impl FnMut(VerifyRule, &str)) {
        let Some(frame) = ZstdFrame::parse(stored) else { return };
        let most = self.block_size.max(METADATA_SIZE as u32);
        if frame.window > most.into() {
            // A declared size caps the buffers, which may then fit after all.
            let rule = if frame.declares_size { ZSTD_WINDOW.as_warning() } else { ZSTD_WINDOW };
            flag(rule, &format!("needs a window of {} bytes, and gets {most}", frame.window));
        }
        if frame.has_trailer {
            flag(ZSTD_TRAILER, "ends in a checksum or an empty block, which fails across pages");
        }
        if frame.len < stored.len() {
            flag(TRAILING_BYTES, "has more than one frame");
        }
    }
}
