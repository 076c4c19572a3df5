//! One object in, one verdict out. Nothing here does I/O.
//!
//! A message leaves out the object's own name, which the caller knows.

pub mod conventional;
pub mod dependency;
mod facts;
mod freshness;
mod indicators;
mod judge;
pub mod misspelling;
pub mod object;
pub mod placement;
pub mod predicate;
mod readiness;
pub mod readiness_field;
pub mod replacement;
mod rule_builder;
pub mod rules;
mod suspension;
pub mod verdict;

#[cfg(test)]
mod properties;
#[cfg(any(test, feature = "testing"))]
pub mod testing;

pub use self::facts::Facts;
pub use self::freshness::is_finished_job_with_ttl;
pub use self::judge::Judge;
pub use self::readiness::{presence, readiness};
