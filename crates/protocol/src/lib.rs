//! Serving: Argo CD's config management plugin API on Unix sockets.
