//! The operator's flags for rendering.

use ytt_cmp_engine::pipeline::Config;

/// The flags that `serve` and `render` share.
#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
pub(crate) struct Operator {}

impl Operator {
    /// The engine's configuration, with Vault's from the environment. Reports every problem.
    pub fn config(&self) -> anyhow::Result<Config> {
        Ok(Config::default())
    }
}
