//! Edit, then read again: all that the edit did not touch must be as it was.

use arbitrary::Unstructured;
use backhand::FilesystemWriter;

use crate::model::Model;
use crate::steps;

/// The input is the edit, in this many bytes, and then the image.
pub const EDIT_LEN: usize = 32;

pub fn run(input: &[u8]) {
    let Some((edit, bytes)) = input.split_at_checked(EDIT_LEN) else { return };
    let Some(image) = crate::open(bytes) else { return };
    let mut edit = Unstructured::new(edit);
    let mut model = Model::of(&image);
    let mut writer = match FilesystemWriter::from_image(&image) {
        Ok(writer) => writer,
        Err(error) => {
            assert!(model.is_err() || crate::is_limit(&error), "it reads whole, but: {error}");
            return;
        }
    };
    steps::choose_settings(&mut edit, &mut writer);
    if let Ok(model) = &mut model {
        steps::change(&mut edit, &mut writer, model);
    }
    // Blocks are copied unread, so an image with damaged content may well be written.
    match (steps::written(&mut writer), model) {
        (Ok(bytes), Ok(model)) => drop(crate::write::check(&bytes, &model)),
        (Err(error), Ok(_)) => assert!(!crate::is_damage(&error), "it reads whole, but: {error}"),
        (_, Err(_)) => {}
    }
}
