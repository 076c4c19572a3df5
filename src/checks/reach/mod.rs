//! Moved to `probe`.
