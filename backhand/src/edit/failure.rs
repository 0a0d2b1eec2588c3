//! Why an operation was not carried out.

use crate::error::BackhandError;

pub(super) type StepResult<T = ()> = Result<T, StepFailure>;

pub(super) enum StepFailure {
    /// What it is about is not in the image, and nothing was changed. `optional` forgives this.
    NoMatch(BackhandError),
    Other(BackhandError),
}

impl StepFailure {
    pub fn no_match(fault: &str) -> Self {
        Self::NoMatch(BackhandError::invalid(fault))
    }

    /// For an error in looking up what the operation is about.
    pub fn of_lookup(error: BackhandError) -> Self {
        match error.cause() {
            BackhandError::NotFound | BackhandError::NotADirectory => Self::NoMatch(error),
            _ => Self::Other(error),
        }
    }

    pub fn into_error(self) -> BackhandError {
        let (Self::NoMatch(error) | Self::Other(error)) = self;
        error
    }
}

impl From<BackhandError> for StepFailure {
    fn from(error: BackhandError) -> Self {
        Self::Other(error)
    }
}
