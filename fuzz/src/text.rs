//! The text that users hand us: pseudo files, edit scripts, manifests and the names of kinds.

use backhand::Manifest;
use backhand::kind::Kind;
use backhand_cli::edit::script;
use backhand_cli::mksquashfs::pseudo;

/// The first byte picks the parser.
pub fn run(input: &[u8]) {
    let Some((choice, text)) = input.split_first() else { return };
    match choice % 4 {
        0 => drop(pseudo::parse_file("input", text.to_vec())),
        1 => drop(script::parse_bytes("input", text.to_vec())),
        2 => drop(Manifest::parse(text)),
        _ => {
            if let Ok(kind) = Kind::from_target(&String::from_utf8_lossy(text)) {
                let name = kind.to_string();
                assert_eq!(Kind::from_target(&name).unwrap().version(), kind.version());
            }
        }
    }
}
