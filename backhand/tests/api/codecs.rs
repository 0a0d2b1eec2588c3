//! What a build can read and write, and how a codec of one's own reports damage.

use std::io::{self, Cursor};

use backhand::compression::Compressor;
use backhand::inspect::VerifyOptions;
use backhand::kind::{Codec, Kind};
use backhand::{BackhandError, Damage, FilesystemWriter, Image, OpenOptions};

use crate::support::*;

#[test]
fn can_write_and_can_read_say_what_works() {
    for compressor in Compressor::ALL {
        let mut writer = writer_with(compressor, 4096);
        writer.push_file(&text(1, 9000)[..], "file", FILE).unwrap();
        let mut bytes = Cursor::new(Vec::new());
        match writer.write(&mut bytes) {
            Ok(_) => {
                assert!(compressor.can_write() && compressor.can_read(), "{compressor}");
                assert!(verified(bytes.into_inner()).read("file").unwrap() == text(1, 9000));
            }
            Err(error) => {
                assert!(!compressor.can_write(), "{compressor}: {error}");
                assert!(matches!(error.cause(), BackhandError::NotCompiledIn(_)), "{error}");
            }
        }
        #[allow(deprecated, reason = "it must keep working")]
        let is_available = compressor.is_available();
        assert_eq!(is_available, compressor.can_read());
    }
}

/// Stores a full block of one letter as that letter, and answers the letter `b` as it is told.
struct Letters(fn() -> Result<usize, BackhandError>);

impl Codec for Letters {
    fn decode(&self, stored: &[u8], plain: &mut [u8]) -> Result<usize, BackhandError> {
        plain.fill(stored[0]);
        if stored == b"b" { self.0() } else { Ok(plain.len()) }
    }

    fn encode(&self, plain: &[u8]) -> Result<Vec<u8>, BackhandError> {
        Ok(if plain == [plain[0]; 4096] { &plain[..1] } else { plain }.to_vec())
    }
}

/// The files `a`, `b` and `c`, of which the second gets `answer` from the codec.
fn image_with(answer: fn() -> Result<usize, BackhandError>) -> Image<'static> {
    let kind = Kind::default().with_codec(Letters(answer));
    let mut writer = FilesystemWriter::default();
    writer.set_kind(kind.clone());
    writer.set_block_size(4096);
    for name in ["a", "b", "c"] {
        writer.push_file(name.repeat(4096).as_bytes(), name, FILE).unwrap();
    }
    OpenOptions::new().kind(kind).open_source(bytes_of(&mut writer)).unwrap()
}

fn damage() -> Result<usize, BackhandError> {
    Err(BackhandError::damaged(Damage::Undecodable, "a bad letter"))
}

#[test]
fn verify_lists_the_damage_that_a_codec_reports() {
    let image = image_with(damage);
    let error = image.read("b").unwrap_err();
    assert_eq!(error.damage(), Some(Damage::Undecodable));
    assert!(error.to_string().contains("a bad letter (at byte 97 "), "{error}");

    let report = image.verify(&VerifyOptions::new()).unwrap();
    let [finding] = report.errors().collect::<Vec<_>>()[..] else { panic!("{report:?}") };
    assert_eq!(finding.path_bytes(), Some(&b"/b"[..]));
    assert!(finding.message().contains("a bad letter"), "{finding:?}");
}

#[test]
fn other_errors_of_a_codec_are_no_damage() {
    let image = image_with(|| Err(io::Error::other("the helper is gone").into()));
    assert_eq!(image.verify(&VerifyOptions::new()).unwrap_err().damage(), None);
}

#[test]
fn a_length_beyond_the_block_is_damage() {
    assert_eq!(image_with(|| Ok(4097)).read("b").unwrap_err().damage(), Some(Damage::Undecodable));
}

#[cfg(unix)]
#[test]
fn salvaging_passes_over_the_damage_that_a_codec_reports() {
    use backhand::{Extractor, OnError, ProblemKind};

    let scratch = tempfile::tempdir().unwrap();
    let mut extractor = Extractor::new(&image_with(damage)).on_error(OnError::Continue);
    let report = extractor.extract(&scratch).unwrap();
    let [problem] = &report.problems[..] else { panic!("{report:?}") };
    assert_eq!(problem.kind, ProblemKind::Damaged);
    assert_eq!(problem.error.damage(), Some(Damage::Undecodable));
    assert_eq!(["a", "b", "c"].map(|name| scratch.path().join(name).exists()), [true, false, true]);
}
