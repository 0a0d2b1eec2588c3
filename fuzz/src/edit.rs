//! Edit, then read again: all that the edit did not touch must be as it was.

use arbitrary::Unstructured;
use backhand::FilesystemWriter;

use crate::model::Model;
use crate::steps;

/// The input is the edit, in this many bytes, and then the image.
pub const EDIT_LEN: usize = 32;

pub fn run(input: &[u8]) {
    let Some((edit, image)) = input.split_at_checked(EDIT_LEN) else { return };
    let Some(image) = crate::open(image) else { return };
    let Ok(mut writer) = FilesystemWriter::from_image(&image) else { return };
    let (mut edit, mut model) = (Unstructured::new(edit), Model::of(&image));
    steps::choose_settings(&mut edit, &mut writer);
    if let Ok(model) = &mut model {
        steps::change(&mut edit, &mut writer, model);
    }
    // Blocks are copied unread, so an image with damaged content may well be written.
    if let (Ok(bytes), Ok(model)) = (steps::written(&mut writer), model) {
        crate::write::check(&bytes, &model);
    }
}
