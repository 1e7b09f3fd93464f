//! Tests against real programs, which they find on the `PATH`.

mod differential;
