//! Edit, then read again: all that the edit did not touch must be as it was.

use arbitrary::Unstructured;
use backhand::compression::Compressor;
use backhand::{BackhandError, FilesystemWriter, Image};

use crate::model::Model;
use crate::steps;

/// The input is the edit, in this many bytes, and then the image.
pub const EDIT_LEN: usize = 32;

pub fn run(input: &[u8]) {
    let Some((edit, bytes)) = input.split_at_checked(EDIT_LEN) else { return };
    let Some(image) = crate::open(bytes) else { return };
    let Ok(mut writer) = FilesystemWriter::from_image(&image) else { return };
    let (mut edit, mut model) = (Unstructured::new(edit), strict_model(bytes, &image));
    steps::choose_settings(&mut edit, &mut writer);
    if let Ok(model) = &mut model {
        steps::change(&mut edit, &mut writer, model);
    }
    // Blocks are copied unread, so an image with damaged content may well be written.
    if let (Ok(bytes), Ok(model)) = (steps::written(&mut writer), model) {
        crate::write::check(&bytes, &model);
    }
}

/// Detection may read a block with a damaged header by luck, before it settles on a framing. Such
/// a block is damage all the same, so the tree is read again with the framing named.
fn strict_model(bytes: &[u8], image: &Image<'_>) -> Result<Model, BackhandError> {
    let model = Model::of(image)?;
    if image.compressor() != Compressor::Lzma {
        return Ok(model);
    }
    let name = image.kind().to_string();
    let is_named = name.contains("_lzma") || name.contains("_skip");
    let kind = if is_named { image.kind() } else { format!("{name}_lzma13").parse()? };
    Model::of(&crate::options().offset(0).kind(kind).open_source(bytes)?)
}
