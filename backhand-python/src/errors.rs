//! The library's errors as Python's exceptions.

use std::io::{self, ErrorKind};

use backhand::BackhandError;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

pub type Result<T, E = BackhandError> = std::result::Result<T, E>;

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T, E: Into<BackhandError>> OrRaise<T> for Result<T, E> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error.into()).unwrap_or_else(|failure| failure))
    }
}

fn exception(py: Python<'_>, error: &BackhandError) -> PyResult<PyErr> {
    let module = py.import("backhand._errors")?;
    let message = error.to_string();
    let path = error.path().map(|path| path.as_os_str());
    let os_error = |code: &str| {
        // An `OSError` prints its path itself.
        let is_located = matches!(error, BackhandError::Located { .. });
        let text = if is_located { error.to_string() } else { error.cause().to_string() };
        module.call_method1("os_error", (code, text, path))
    };
    let value = match error.cause() {
        BackhandError::Io(cause) | BackhandError::Host { error: cause, .. } => {
            if let Some(own) = raised_by_python(cause) {
                return Ok(own.clone_ref(py));
            }
            match (cause.raw_os_error(), cause.kind()) {
                (Some(number), _) => module.call_method1("system_error", (number, path, message)),
                (None, ErrorKind::OutOfMemory) => return Ok(PyMemoryError::new_err(message)),
                (None, kind) => os_error(errno_name(kind)),
            }
        }
        BackhandError::NotSquashfs { .. } => module.call_method1("NotSquashfs", (message, path)),
        BackhandError::Corrupt { .. } => module.call_method1("DamagedImage", (message, path)),
        BackhandError::LimitExceeded { .. } => {
            module.call_method1("LimitExceeded", (message, path))
        }
        BackhandError::TooLarge { excess, remedies, .. } => {
            module.call_method1("too_large", (message, excess, &remedies[..]))
        }
        BackhandError::Conflicts(conflicts) => {
            let paths: Vec<_> = conflicts.iter().map(|it| it.path().as_os_str()).collect();
            module.call_method1("Conflict", (message, paths))
        }
        BackhandError::InvalidInput(_) | BackhandError::Unrepresentable(_) => {
            return Ok(PyValueError::new_err(message));
        }
        BackhandError::SymlinkLoop => os_error("ELOOP"),
        cause => os_error(errno_name(cause.io_kind())),
    };
    value.map(PyErr::from_value)
}

/// What a method of the user's file object raised, which is to reach the user as it is.
fn raised_by_python(error: &io::Error) -> Option<&PyErr> {
    error.get_ref()?.downcast_ref()
}

/// The name in Python's `errno`, since the numbers differ between systems.
fn errno_name(kind: ErrorKind) -> &'static str {
    match kind {
        ErrorKind::AlreadyExists => "EEXIST",
        ErrorKind::DirectoryNotEmpty => "ENOTEMPTY",
        ErrorKind::FileTooLarge => "EFBIG",
        ErrorKind::InvalidInput | ErrorKind::InvalidFilename => "EINVAL",
        ErrorKind::IsADirectory => "EISDIR",
        ErrorKind::NotADirectory => "ENOTDIR",
        ErrorKind::NotFound => "ENOENT",
        ErrorKind::PermissionDenied => "EACCES",
        ErrorKind::StorageFull => "ENOSPC",
        ErrorKind::Unsupported => "ENOTSUP",
        _ => "EIO",
    }
}
