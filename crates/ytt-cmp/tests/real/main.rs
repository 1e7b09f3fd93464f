//! Tests against real programs, which they find on the `PATH`.

mod differential;
mod ytt_command;
