//! Settings that may leave an edited image unreadable to its device.

use super::WriteSettings;
use super::plan::WritePlan;
use crate::error::Result;
use crate::image::Image;
use crate::kind::Kind;
use crate::model::Compressor;

/// What an edit of `original` under `settings` risks, as sentences for the user.
pub(crate) fn caveats(settings: &WriteSettings, original: &Image<'_>) -> Result<Vec<String>> {
    let plan = WritePlan::new(settings, Some(original))?;
    let mut caveats = changes_from(original, plan.compressor(), &plan.kind);
    caveats.extend(plan.encoder.stores_plain().then(|| {
        "LZMA blocks like this image's cannot be made, so new ones are stored uncompressed".into()
    }));
    Ok(caveats)
}

/// The same for a filesystem of `compressor` and `kind` that takes the place of `original`.
pub(crate) fn changes_from(
    original: &Image<'_>,
    compressor: Compressor,
    kind: &Kind,
) -> Vec<String> {
    let settings = [
        ("compressor", original.compressor().to_string(), compressor.to_string()),
        ("dialect", original.kind().to_string(), kind.to_string()),
    ];
    let changed = settings.into_iter().filter(|(_, old, new)| old != new);
    let caveat = |(what, old, new)| {
        format!("the {what} changes from {old} to {new}, which the device's kernel may lack")
    };
    changed.map(caveat).collect()
}
