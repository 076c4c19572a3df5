//! Why an input could not be read. Never quotes the input, which may be secret.

use std::{fmt, io, path::Path};

use super::{MAX_DEPTH, Position};
use crate::printable;

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    position: Option<Position>,
    cause: String,
    io_kind: Option<io::ErrorKind>,
}

impl Error {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { position: None, cause: cause.into(), io_kind: None }
    }

    pub fn at(position: Position, cause: impl Into<String>) -> Self {
        Self { position: Some(position), ..Self::new(cause) }
    }

    pub(super) fn too_large(limit: usize) -> Self {
        Self::new(format!("larger than the limit of {} MiB", limit >> 20))
    }

    pub(super) fn too_deep(position: Position) -> Self {
        Self::at(position, format!("nested too deeply: the limit is {} levels", MAX_DEPTH - 1))
    }

    pub fn position(&self) -> Option<Position> {
        self.position
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// Set when the file could not be opened or read at all.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io_kind
    }

    /// `path:3:7: cause`.
    pub fn in_file(&self, path: impl AsRef<Path>) -> String {
        let path = match path.as_ref().to_string_lossy().as_ref() {
            "-" => "standard input".to_owned(),
            path => printable(path),
        };
        match self.position {
            Some(Position { line, column }) => format!("{path}:{line}:{column}: {}", self.cause),
            None => format!("{path}: {}", self.cause),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let cause = match error.kind() {
            io::ErrorKind::NotFound => "no such file or directory".to_owned(),
            io::ErrorKind::PermissionDenied => "cannot be read: permission denied".to_owned(),
            io::ErrorKind::IsADirectory => "is a directory, not a file".to_owned(),
            _ => format!("cannot be read: {error}"),
        };
        Self { io_kind: Some(error.kind()), ..Self::new(cause) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Position { line, column }) = self.position {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}
