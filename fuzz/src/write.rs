//! A tree and settings made from the input must come back from the image, also after an edit.

use arbitrary::Unstructured;
use backhand::compression::Compressor;
use backhand::inspect::{Target, VerifyOptions};
use backhand::kind::Kind;
use backhand::{BackhandError, FilesystemWriter, Image, OpenOptions};

use crate::model::Model;
use crate::steps;

pub fn run(input: &[u8]) {
    let mut input = Unstructured::new(input);
    let mut model = Model::empty();
    let Some(first) = round(&mut input, FilesystemWriter::default(), &mut model) else { return };
    if !input.is_empty() {
        let image = Image::from_bytes(first).unwrap();
        // Version 2 has dropped the times that it cannot store.
        model = Model::of(&image).unwrap();
        round(&mut input, FilesystemWriter::from_image(&image).unwrap(), &mut model);
    }
}

fn round(
    input: &mut Unstructured<'_>,
    mut writer: FilesystemWriter<'_>,
    model: &mut Model,
) -> Option<Vec<u8>> {
    steps::choose_settings(input, &mut writer);
    steps::change(input, &mut writer, model);
    let refusal = match steps::written(&mut writer) {
        Ok(bytes) => {
            let image = check(&bytes, model);
            if image.kind() == Kind::default() && image.compressor() != Compressor::Lzma {
                assert_verifies(&image, VerifyOptions::new().target(Target::Linux));
            }
            drop(image);
            return Some(bytes);
        }
        Err(error) => error,
    };
    use BackhandError::{InvalidInput, Unrepresentable};
    assert!(matches!(refusal.cause(), InvalidInput(_) | Unrepresentable(_)), "{refusal}");
    None
}

/// Opens what the writer made, which must be sound and hold the tree of `model`.
pub(crate) fn check<'a>(bytes: &'a [u8], model: &Model) -> Image<'a> {
    let image = OpenOptions::new().offset(0).open_source(bytes).expect("the image must open");
    model.assert_is_tree_of(&image);
    assert_verifies(&image, VerifyOptions::new());
    image
}

pub(crate) fn assert_verifies(image: &Image<'_>, options: VerifyOptions) {
    let report = image.verify(&options.parallelism(crate::one_thread())).unwrap();
    assert!(report.is_ok(), "{:?}", report.findings);
}
