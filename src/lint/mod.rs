//! The linter is in the crate `playbook`.
