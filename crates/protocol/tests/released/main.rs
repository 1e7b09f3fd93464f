//! What is released. A later release may add to these tests, but never change or drop a line.

mod stored_definitions;
