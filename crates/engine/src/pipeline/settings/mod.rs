//! What an Application sends, and the settings in it. Knows nothing of steps.

mod app;
pub(super) mod folded;
pub(super) mod foreign;
pub(super) mod helm;
pub(super) mod setting;
pub(super) mod ytt;

pub use app::App;
pub use helm::HelmSettings;
pub use setting::{Setting, SettingType};
pub use ytt::{DataValue, YttSettings};
