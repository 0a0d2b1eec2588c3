//! Extended attributes.

/// One extended attribute.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Xattr {
    /// The whole name, such as `security.capability`.
    pub name: Vec<u8>,
    /// The value.
    pub value: Vec<u8>,
}

impl Xattr {
    /// The namespaces that the format can store; a name's position here is its stored type.
    pub(crate) const PREFIXES: [&[u8]; 3] = [b"user.", b"trusted.", b"security."];

    /// An attribute with this name and value.
    pub fn new(name: impl Into<Vec<u8>>, value: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    /// Whether SquashFS can hold it: the name is in the `user.`, `trusted.` or `security.`
    /// namespace, and name and value are within Linux's 255 bytes and 64 KiB.
    pub fn is_storable(&self) -> bool {
        self.split_name().is_some_and(|(_, rest)| !rest.is_empty())
            && !self.name.contains(&0)
            && self.name.len() <= 255
            && self.value.len() <= 1 << 16
    }

    /// The whole name for a stored type and the rest. Vendors have further types, such as for ACLs.
    /// So that an edit can write those back, they get a name that begins with a NUL and the type.
    pub(crate) fn join_name(type_code: u16, rest: &[u8]) -> Vec<u8> {
        match Self::PREFIXES.get(usize::from(type_code)) {
            Some(prefix) => [prefix, rest].concat(),
            None => [&[0], &type_code.to_be_bytes()[..], rest].concat(),
        }
    }

    /// Whether it is of such a further type. The public API never shows those.
    pub(crate) fn is_foreign(&self) -> bool {
        self.name.starts_with(&[0])
    }

    /// The name for a message. A further type has no prefix, and shows as its number.
    pub(crate) fn shown_name(&self) -> Vec<u8> {
        match self.split_name().filter(|_| self.is_foreign()) {
            Some((type_code, rest)) => [format!("type-{type_code}.").as_bytes(), rest].concat(),
            None => self.name.clone(),
        }
    }

    /// The stored type and the rest of the name.
    pub(crate) fn split_name(&self) -> Option<(u16, &[u8])> {
        if let [0, high, low, rest @ ..] = &self.name[..] {
            return Some((u16::from_be_bytes([*high, *low]), rest));
        }
        (0..)
            .zip(Self::PREFIXES)
            .find_map(|(id, prefix)| Some((id, self.name.strip_prefix(prefix)?)))
    }
}
