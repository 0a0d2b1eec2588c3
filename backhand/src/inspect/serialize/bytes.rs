//! Names and values are any bytes, and formats such as JSON hold only Unicode. So each has a key with
//! the bytes as lossy text, and a second key, ending in `_hex`, only where the text is not exact.

use std::borrow::Cow;

pub(super) fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

pub(super) fn hex_unless_text(bytes: &[u8]) -> Option<String> {
    str::from_utf8(bytes).is_err().then(|| hex::encode(bytes))
}
