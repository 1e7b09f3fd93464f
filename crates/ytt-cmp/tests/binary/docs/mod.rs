//! The manual's examples and links. `src/reference.rs` checks its generated tables.

mod examples;
mod links;
