//! Serving: Argo CD's config management plugin API on Unix sockets.
#![allow(dead_code, unused_imports)]

mod api {
    tonic::include_proto!("plugin");
}
pub mod definition;

pub use api::ParameterAnnouncement as Parameter;
