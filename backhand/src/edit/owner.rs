//! Owners by number, or by a name in the image's own account files.

use std::fmt;
use std::str::FromStr;

use super::accounts::AccountFiles;
use crate::draft::Draft;
use crate::error::{BackhandError, Result};
use crate::text::parse_id;

/// A new user, group or both, written as for `chown`: `USER:GROUP`, `USER` or `:GROUP`.
///
/// Each is a number, or a name that is looked up when it is applied, in the `/etc/passwd` or
/// `/etc/group` of the image. `root` is always 0. A user's name and a bare colon mean that user's group.
///
/// ```
/// use backhand::edit::OwnerChange;
///
/// assert_eq!("root:0".parse::<OwnerChange>()?, OwnerChange::from_ids(Some(0), Some(0)));
/// assert_eq!("www:www".parse::<OwnerChange>()?.to_string(), "www:www");
/// # Ok::<(), backhand::BackhandError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnerChange {
    user: Option<Account>,
    group: Option<Account>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Account {
    Id(u32),
    Name(String),
    /// The group that `/etc/passwd` gives the user of this name.
    GroupOf(String),
}

impl OwnerChange {
    /// Sets the numbers that are given.
    pub fn from_ids(uid: Option<u32>, gid: Option<u32>) -> Self {
        Self { user: uid.map(Account::Id), group: gid.map(Account::Id) }
    }

    /// The uid and the gid, unless they stay.
    pub(super) fn resolve(
        &self,
        draft: &Draft<'_>,
        files: &mut AccountFiles,
    ) -> Result<(Option<u32>, Option<u32>)> {
        let mut id = |account: &Option<Account>, file| match account {
            None => Ok(None),
            Some(Account::Id(id)) => Ok(Some(*id)),
            Some(Account::Name(name)) => files.id(draft, file, name, 2).map(Some),
            Some(Account::GroupOf(name)) => files.id(draft, "/etc/passwd", name, 3).map(Some),
        };
        Ok((id(&self.user, "/etc/passwd")?, id(&self.group, "/etc/group")?))
    }
}

impl FromStr for OwnerChange {
    type Err = BackhandError;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            BackhandError::invalid(format!(
                "'{text}' is not an owner: write USER:GROUP, USER or :GROUP, by name or 32-bit number"
            ))
        };
        let account = |text: &str| match parse_id(text) {
            Ok(id) => Ok(Some(Account::Id(id))),
            Err(_) if text.is_empty() => Ok(None),
            Err(_) if text.contains(':') || !text.contains(char::is_alphabetic) => Err(malformed()),
            Err(_) => Ok(Some(Account::Name(text.to_owned()))),
        };
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        match (account(user)?, account(group)?) {
            (None, None) => Err(malformed()),
            (Some(Account::Name(name)), None) if text.ends_with(':') => Ok(Self {
                group: Some(Account::GroupOf(name.clone())),
                user: Some(Account::Name(name)),
            }),
            (user, group) => Ok(Self { user, group }),
        }
    }
}

impl fmt::Display for OwnerChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (prefix, account) in [("", &self.user), (":", &self.group)] {
            match account {
                None => {}
                Some(Account::Id(id)) => write!(f, "{prefix}{id}")?,
                Some(Account::Name(name)) => write!(f, "{prefix}{name}")?,
                Some(Account::GroupOf(_)) => f.write_str(prefix)?,
            }
        }
        Ok(())
    }
}
