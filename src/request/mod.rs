//! What the user asked for: raw options in, validated types out.

pub mod connection;
