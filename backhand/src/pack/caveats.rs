//! WriteSettings that may leave an edited image unreadable to its device.

use super::WriteSettings;
use super::plan::WritePlan;
use crate::error::Result;
use crate::image::Image;

/// What an edit of `original` under `settings` risks, as sentences for the user.
pub(crate) fn caveats(settings: &WriteSettings, original: &Image<'_>) -> Result<Vec<String>> {
    let plan = WritePlan::new(settings, Some(original))?;
    let old_kind = original.kind();
    let old_codec = original.compressor();
    let changes = [
        ("compressor", old_codec.to_string(), plan.compressor().to_string()),
        ("dialect", old_kind.to_string(), plan.kind.to_string()),
    ];
    let changes = changes.into_iter().filter(|(_, old, new)| old != new).map(|(what, old, new)| {
        format!("the {what} changes from {old} to {new}, which the device's kernel may lack")
    });
    let plain = plan.encoder.stores_plain().then(|| {
        "LZMA blocks like this image's cannot be made, so new ones are stored uncompressed".into()
    });
    Ok(changes.chain(plain).collect())
}
