//! `verify` with the rules of every target. An image that passes must read.
//! The other questions of `inspect` go with it.

use std::sync::LazyLock;

use backhand::grep::{GrepEvent, GrepOptions, LinePattern};
use backhand::inspect::{DiffOptions, ListOptions, TarOptions, Target, VerifyOptions};
use backhand::{BackhandError, FilesystemWriter, Image, Xattr};

use crate::model::Model;
use crate::one_thread;

static OTHER: LazyLock<Vec<u8>> =
    LazyLock::new(|| crate::steps::written(&mut crate::seeds::sample("le_v4_0")).unwrap());

static PATTERN: LazyLock<LinePattern> = LazyLock::new(|| LinePattern::new(r"^$|a.*\bb").unwrap());

pub fn run(input: &[u8]) {
    let Some(image) = crate::open(input) else { return };
    inspect(&image);
    let plain = VerifyOptions::new().parallelism(one_thread());
    let strict = Target::ALL.iter().copied().fold(plain.clone(), VerifyOptions::target);
    for finding in image.verify(&strict).unwrap_or_default().findings {
        assert!(!finding.to_string().contains(char::is_control), "{finding:?}");
    }
    let Ok(report) = image.verify(&plain) else { return };
    if let Err(error) = Model::of(&image)
        && !matches!(error.cause(), BackhandError::LimitExceeded { .. })
    {
        assert!(!report.is_ok(), "verify passes an image that does not read: {error}");
    }
}

fn inspect(image: &Image<'_>) {
    let _ = image.info();
    let _ = image.list(&ListOptions::new().sha256(true).parallelism(one_thread()), |listed| {
        for text in listed.xattrs.iter().filter_map(Xattr::capabilities) {
            assert!(Xattr::from_capabilities(&text).is_some(), "{text}");
        }
        Ok(())
    });
    if let Ok(usage) = image.usage() {
        assert!(usage.total() >= image.superblock().bytes_used);
        let mut svg = Vec::new();
        usage.write_treemap(&mut svg, "title", usize::MAX).unwrap();
        assert!(
            !String::from_utf8(svg).unwrap().contains(|it: char| it.is_control() && it != '\n')
        );
        assert!(usage.largest(3).is_sorted_by(|a, b| a.stored() >= b.stored()));
    }
    for binary_as_text in [false, true] {
        let options = GrepOptions::new().binary_as_text(binary_as_text).parallelism(one_thread());
        let _ = image.grep(&PATTERN, &options, |event| {
            if let GrepEvent::Line(line) = event {
                assert!(!line.text.contains(&b'\n'));
            }
            Ok(())
        });
    }
    let options = DiffOptions::new().parallelism(one_thread());
    assert!(image.diff(image, &options).unwrap_or_default().is_empty());
    let _ = image.diff(&Image::from_bytes(&*OTHER).unwrap(), &options);
    let mut archive = Vec::new();
    if image.write_tar(&mut archive, &TarOptions::new().parallelism(one_thread())).is_ok()
        && let Err(error) =
            FilesystemWriter::default().import_tar(&archive[..], "/", &Default::default())
    {
        assert!(matches!(error.cause(), BackhandError::Unrepresentable(_)), "{error}");
    }
}
