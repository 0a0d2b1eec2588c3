//! What two files differ in outside their filesystems.

use backhand::Image;

use super::styles;
use super::support::{KERNEL, filesystems, join, open, paged, wrap};

fn differences(old: &[u8], new: &[u8]) -> Vec<String> {
    let [old, new] = [old, new].map(|file| Image::from_bytes(file).unwrap());
    let found = old.diff_layers(&new).unwrap().into_iter();
    found.map(|it| format!("{} {} {}", it.status().name(), it.layer, it.part.name())).collect()
}

#[test]
fn another_filesystem_alone_is_no_difference() {
    let filesystems = filesystems();
    for style in styles() {
        let files = filesystems.each_ref().map(|filesystem| (style.build)(filesystem));
        for (from, to) in [(0, 0), (0, 2), (2, 0), (1, 2)] {
            let found = differences(&files[from], &files[to]);
            assert_eq!(found, [""; 0], "{}: {from} to {to}", style.name);
        }
    }
}

#[test]
fn a_changed_kernel_is_found_beside_a_changed_filesystem() {
    let [small, _, large] = filesystems();
    let mut tried = 0;
    for style in styles() {
        let old = (style.build)(&small);
        let mut new = (style.build)(&large);
        let Some(at) = new.windows(KERNEL.len()).position(|it| it == KERNEL) else { continue };
        new[at + 500] ^= 1;
        let found = differences(&old, &new);
        let is_kernel = |it: &String| it.ends_with(" member") || it.ends_with(" before");
        assert!(found.iter().any(is_kernel), "{}: {found:?}", style.name);
        tried += 1;
    }
    assert!(tried > 15, "{tried}");
}

#[test]
fn unknown_bytes_count_and_their_padding_does_not() {
    let [small, _, large] = filesystems();
    let file = |before: &[u8], filesystem: &[u8], after: &[u8]| {
        let mut file = join(&[before, filesystem]);
        file.resize(1 << 20, 0xff);
        join(&[&file, after])
    };
    let old = file(b"boot", &large, b"calibration");
    let edited = wrap(&open(&old), &small).unwrap().0;
    assert_eq!(differences(&old, &edited), [""; 0]);
    assert_eq!(differences(&old, &file(b"BOOT", &small, b"calibration")), ["changed file before"]);
    assert_eq!(differences(&old, &file(b"boot", &small, b"CALIBRATION")), ["changed file after"]);
    assert_eq!(differences(&old, &paged(&small)), ["removed file before", "removed file after"]);
}

#[test]
fn a_layer_that_one_file_lacks_is_named() {
    let [small, _, large] = filesystems();
    for style in styles() {
        let file = (style.build)(&large);
        let added = differences(&paged(&small), &file);
        let added: Vec<_> = added
            .iter()
            .filter_map(|it| it.strip_prefix("added ")?.strip_suffix(" layer"))
            .collect();
        assert_eq!(added, style.layers, "{}", style.name);
    }
}
