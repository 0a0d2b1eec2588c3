//! The text that users hand us: pseudo files, edit scripts, manifests and the names of kinds.

use backhand::Manifest;
use backhand::build::PseudoDefinitions;
use backhand::edit::Script;
use backhand::kind::Kind;
use backhand::text::TextFile;

/// The first byte picks the parser.
pub fn run(input: &[u8]) {
    let Some((choice, text)) = input.split_first() else { return };
    let file = || TextFile::new("input", text);
    match choice % 4 {
        0 => drop(file().and_then(|file| PseudoDefinitions::default().add_text(&file))),
        1 => {
            if let Ok(script) = file().and_then(|file| Script::parse(&file)) {
                let printed = script.to_string();
                assert_eq!(printed.parse::<Script>().unwrap().to_string(), printed);
            }
        }
        2 => drop(Manifest::parse(text)),
        _ => {
            if let Ok(kind) = Kind::from_target(&String::from_utf8_lossy(text)) {
                let name = kind.to_string();
                assert_eq!(Kind::from_target(&name).unwrap().version(), kind.version());
            }
        }
    }
}
