//! Paths inside an image, to which no host's rules apply.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use super::name;
use crate::escape::escape;

/// A path inside an image: any bytes, with `/` and nothing else between the names.
///
/// A [`Path`] follows the host's rules. On Windows it cannot hold a name that is not Unicode, and a
/// backslash in it, or in a `str`, separates names. This type behaves alike everywhere. It borrows or owns its bytes, and every
/// method that takes a path in an image takes it too.
///
/// ```
/// use backhand::{Image, ImagePath};
///
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/test-assets/firmware.bin");
/// let image = Image::open(path)?;
/// let hostname = ImagePath::new(b"/etc").join("hostname");
/// assert_eq!(image.read(&hostname)?, b"router\n");
/// assert_eq!(hostname.file_name(), Some(&b"hostname"[..]));
/// assert_eq!(ImagePath::new(b"/caf\xe9").to_string(), r"/caf\xe9");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ImagePath<'p>(Cow<'p, [u8]>);

impl<'p> ImagePath<'p> {
    /// Borrows bytes or text as a path.
    pub fn new(bytes: &'p (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self(Cow::Borrowed(bytes.as_ref()))
    }

    /// The bytes, as they were given.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The same path, free of what it borrowed.
    pub fn into_owned(self) -> ImagePath<'static> {
        self.0.into_owned().into()
    }

    /// The names along the path, without empty ones and `.`.
    pub fn components(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        name::components(&self.0)
    }

    /// The last name. The root has none.
    pub fn file_name(&self) -> Option<&[u8]> {
        self.components().next_back()
    }

    /// The path without its last name. The root has none.
    pub fn parent(&self) -> Option<ImagePath<'_>> {
        let (parent, _) = name::split_last(&self.0)?;
        let end = parent.iter().rposition(|byte| *byte != b'/').map_or(1, |last| last + 1);
        Some(ImagePath::new(&parent[..end.min(parent.len())]))
    }

    /// This path with the names of `more` behind it, even if `more` begins with `/`.
    #[must_use]
    pub fn join(&self, more: impl AsRef<[u8]>) -> ImagePath<'static> {
        let mut joined = self.0.to_vec();
        name::components(more.as_ref()).for_each(|name| name::push(&mut joined, name));
        joined.into()
    }

    /// The same as a `Path`, which names the same entry on every host. Outside Unix, characters for
    /// private use stand in for bytes that are not UTF-8, and on Windows for a backslash too.
    pub fn to_path(&self) -> Cow<'_, Path> {
        name::path_of(&self.0)
    }
}

impl From<Vec<u8>> for ImagePath<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Cow::Owned(bytes))
    }
}

impl<'p> From<&'p [u8]> for ImagePath<'p> {
    fn from(bytes: &'p [u8]) -> Self {
        Self::new(bytes)
    }
}

impl<'p> From<&'p str> for ImagePath<'p> {
    fn from(text: &'p str) -> Self {
        Self::new(text)
    }
}

/// Control characters and bytes that are not UTF-8 show as `\xNN`.
impl fmt::Display for ImagePath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&escape(&self.0))
    }
}

impl fmt::Debug for ImagePath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{self}\"")
    }
}

/// What can name an entry of an image: an [`ImagePath`], or anything that is `AsRef<Path>`.
pub trait AsImagePath {
    /// The path's bytes, of which only `/` separates names.
    fn image_path_bytes(&self) -> Cow<'_, [u8]>;
}

impl<P: AsRef<Path> + ?Sized> AsImagePath for P {
    fn image_path_bytes(&self) -> Cow<'_, [u8]> {
        name::bytes_of(self.as_ref())
    }
}

impl AsImagePath for ImagePath<'_> {
    fn image_path_bytes(&self) -> Cow<'_, [u8]> {
        self.as_bytes().into()
    }
}

impl AsImagePath for &ImagePath<'_> {
    fn image_path_bytes(&self) -> Cow<'_, [u8]> {
        self.as_bytes().into()
    }
}

#[test]
fn a_parent_keeps_the_root_and_drops_other_slashes() {
    let parent = |path: &str| ImagePath::new(path).parent().map(|it| it.to_string());
    let found = ["/a//b/", "/a", "a", "a\\b", "/"].map(parent);
    assert_eq!(
        found.each_ref().map(Option::as_deref),
        [Some("/a"), Some("/"), Some(""), Some(""), None]
    );
}
