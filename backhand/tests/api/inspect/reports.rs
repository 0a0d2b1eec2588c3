//! Verdicts on whole files, text diffs, and what reports serialize to.

use backhand::compression::Compressor;
use backhand::inspect::{ListOptions, VerifyOptions};
use backhand::{BackhandError, Damage, Image, ImagePath, OpenOptions};

use super::patch::plain_writer;
use crate::support::{FILE, bytes_of};

fn image_with(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = plain_writer(Compressor::Gzip);
    for (name, content) in files {
        writer.push_file(std::io::Cursor::new(content.to_vec()), name, FILE).unwrap();
    }
    bytes_of(&mut writer)
}

#[test]
fn every_filesystem_of_a_file_gets_a_verdict() {
    let whole = image_with(&[("a", &[7; 900])]);
    let dump = [&whole[..], &whole[..200]].concat();
    let verify = |open: OpenOptions| open.verify(&dump[..], &VerifyOptions::new()).unwrap();

    let verdict = verify(OpenOptions::new());
    let found = verdict.filesystems.iter().map(|it| (it.offset, it.opens, it.report.is_ok()));
    assert_eq!(found.collect::<Vec<_>>(), [(0, true, true), (whole.len() as u64, false, false)]);
    assert_eq!(verdict.filesystems[1].report.findings[0].damage(), Some(Damage::Truncated));
    assert!(!verdict.is_ok());
    assert!(verify(OpenOptions::new().offset(0)).is_ok());

    let nothing = OpenOptions::new().verify(&[0; 4096][..], &VerifyOptions::new());
    assert!(matches!(nothing, Err(BackhandError::NotSquashfs { .. })));
}

#[test]
fn a_finding_tells_the_sort_of_damage() {
    let mut writer = crate::support::writer_with(Compressor::Gzip, 4096);
    writer.push_file(&crate::support::text(1, 8192)[..], "a", FILE).unwrap();
    let mut bytes = bytes_of(&mut writer);
    bytes[200..220].fill(0xff);
    let report = Image::from_bytes(bytes).unwrap().verify(&VerifyOptions::new()).unwrap();
    let found: Vec<_> = report.findings.iter().map(|it| (it.path_bytes(), it.damage())).collect();
    assert_eq!(found, [(Some(&b"/a"[..]), Some(Damage::Undecodable))]);
}

#[test]
fn a_listing_starts_at_a_path_of_bytes() {
    let image = Image::from_bytes(image_with(&[("a", b""), ("b", b"")])).unwrap();
    let mut paths = Vec::new();
    let listed = image.list(&ListOptions::new().image_path(ImagePath::new(b"/b")), |listed| {
        paths.push(listed.entry.path_bytes().to_vec());
        Ok(())
    });
    listed.unwrap();
    assert_eq!(paths, [b"/b"]);
}

#[cfg(feature = "text-diff")]
#[test]
fn only_text_gets_a_patch_and_only_on_request() {
    let old = Image::from_bytes(image_with(&[("bin", b"\0a"), ("text", b"a\nb\n")])).unwrap();
    let new = Image::from_bytes(image_with(&[("bin", b"\0b"), ("text", b"a\nc")])).unwrap();
    let patches = |text| -> Vec<_> {
        let options = backhand::inspect::DiffOptions::new().ignore_times(true).text(text);
        old.diff(&new, &options).unwrap().into_iter().map(|it| it.patch).collect()
    };
    let patch =
        b"--- a/text\n+++ b/text\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n\\ No newline at end of file\n";
    assert_eq!(patches(true), [None, Some(patch.to_vec())]);
    assert_eq!(patches(false), [None, None]);
}

#[cfg(feature = "serde")]
#[test]
fn bytes_that_are_not_text_are_serialized_in_hex_too() {
    let xattr = backhand::Xattr::new("user.a", *b"\xff");
    let expected = "{\"name\":\"user.a\",\"value\":\"\u{fffd}\",\"value_hex\":\"ff\"}";
    assert_eq!(serde_json::to_string(&xattr).unwrap(), expected);
}

#[cfg(feature = "serde")]
#[test]
fn entries_are_serialized_with_their_keys_sorted() {
    let [old, new] =
        ["gzip.sqfs", "firmware.bin"].map(|name| Image::open(crate::support::asset(name)).unwrap());
    let differences = old.diff(&new, &Default::default()).unwrap();
    assert!(differences.len() > 10);
    for difference in differences {
        let both = (&difference, &difference.old);
        let sorted = serde_json::to_value(both).unwrap().to_string();
        assert_eq!(serde_json::to_string(&both).unwrap(), sorted);
    }
}
