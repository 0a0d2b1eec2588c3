//! Every wrapper within every other.

use std::collections::BTreeMap;

use backhand::{BackhandError, Checksum, Firmware, Image};

use super::compressed::STREAMS;
use super::every_style::filesystem_with;
use super::styles;
use super::support::{Style, wrap};
use crate::support::noise;

/// The shortest style of each wrapper that stands alone.
fn one_of_each() -> Vec<&'static Style> {
    let filesystem = filesystem_with(100);
    let writable = STREAMS.iter().filter(|it| it.name != "zstd" || cfg!(feature = "zstd"));
    let mut all: Vec<_> = styles().chain(writable).filter(|it| it.layers.len() == 1).collect();
    // A vendor's own magic in a uImage is not searched for.
    all.retain(|it| it.layers != ["uimage"] || it.name == "uimage");
    all.sort_by_cached_key(|style| std::cmp::Reverse((style.build)(&filesystem).len()));
    all.into_iter().map(|it| (it.layers[0], it)).collect::<BTreeMap<_, _>>().into_values().collect()
}

/// These have no header, and are known by the end of what holds them.
const TRAILERS: [&str; 4] = ["avm", "dni", "fwtool", "linksys"];
/// These are known only at the start of what holds them.
const WITHOUT_MAGIC: [&str; 5] = ["appimage", "mbr", "tplink", "verity", "dni"];

/// Whether the inner wrapper can be known where the outer one's builder puts it.
fn can_hold(outer: &str, inner: &str) -> bool {
    match outer {
        // One holds a filesystem by its definition, and the other splits what it holds.
        "verity" | "ubnt" => false,
        "gzip" | "xz" | "zstd" => true,
        // Among unknown bytes, a zip archive is known only by a directory near their end.
        "tplink2" if inner == "zip" => false,
        // The remaining builders pad what they hold, and these put a kernel before it.
        "avm" | "dni" | "tplink2" => !TRAILERS.contains(&inner) && !WITHOUT_MAGIC.contains(&inner),
        _ => !TRAILERS.contains(&inner),
    }
}

fn check(outer: &Style, inner: &Style) -> Result<(), String> {
    let old = filesystem_with(20_000);
    let file = (outer.build)(&(inner.build)(&old));
    let firmware =
        Image::from_bytes(&file).and_then(|it| Firmware::new(&it)).map_err(|it| it.to_string())?;
    let ids = |firmware: &Firmware| firmware.layers().iter().map(|it| it.id).collect::<Vec<_>>();
    let wanted = [outer.layers, inner.layers].concat();
    if ids(&firmware) != wanted {
        return Err(format!("it opens as {:?}", ids(&firmware)));
    }
    if wrap(&firmware, &old).map_err(|it| it.to_string())?.0 != file {
        return Err("the same filesystem gives other bytes".into());
    }
    for len in [100, 90_000] {
        let written = match wrap(&firmware, &filesystem_with(len)) {
            Err(BackhandError::TooLarge { .. }) if len > old.len() => continue,
            written => written.map_err(|it| it.to_string())?.0,
        };
        let image = Image::from_bytes(written).map_err(|it| format!("after an edit, {it}"))?;
        let again = Firmware::new(&image).unwrap();
        let is_sound = again.checksums().unwrap().iter().all(Checksum::is_valid);
        if !is_sound || ids(&again) != wanted || image.read("file").unwrap() != noise(1, len) {
            return Err(format!(
                "with {len} bytes it is {:?}, {:?}",
                ids(&again),
                again.warnings()
            ));
        }
    }
    Ok(())
}

#[test]
fn any_two_wrappers_nest() {
    let styles = one_of_each();
    let fits = |inner: &&&Style| (inner.build)(&filesystem_with(20_000)).len() <= 400 << 10;
    let inner: Vec<_> = styles.iter().filter(fits).collect();
    assert!(inner.len() >= 20, "{}", inner.len());
    let mut failures = Vec::new();
    for outer in &styles {
        for inner in inner.iter().filter(|inner| can_hold(outer.layers[0], inner.layers[0])) {
            let failure = check(outer, inner).err();
            failures.extend(
                failure.map(|why| format!("{} in {}: {why}", inner.layers[0], outer.layers[0])),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_wrapper_is_renewed_behind_an_unknown_header() {
    let header = Style {
        name: "unknown",
        layers: &[],
        build: |content| [&noise(7, 200)[..], content].concat(),
    };
    let is_findable = |style: &&Style| can_hold("avm", style.layers[0]);
    for style in one_of_each().into_iter().filter(is_findable) {
        assert_eq!(check(&header, style), Ok(()), "{}", style.name);
    }
}
