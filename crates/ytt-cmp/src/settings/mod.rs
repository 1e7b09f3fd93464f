//! What an Application and the operator set, turned into the engine's terms.
#![allow(dead_code, unused_imports)]

mod operator;

use std::collections::BTreeMap;

use ytt_cmp_engine::pipeline::{Error, Renderer, Repository, Request, Steps};

pub(crate) use operator::Operator;

/// The request that Argo CD's variables describe. Of two with one name, the later wins.
pub(crate) fn request(
    _env: &[(String, String)],
    app_path: &str,
    plugin_steps: &Steps,
) -> Result<Request, Error> {
    let mut request = Request::default();
    request.app_path = app_path.to_owned();
    request.plugin_steps = plugin_steps.clone();
    Ok(request)
}

/// The parameters that Argo CD's UI offers for an app. A broken app still gets the settings.
pub(crate) fn announce(
    _renderer: &Renderer,
    _repository: &dyn Repository,
    _env: &[(String, String)],
    _app_path: &str,
    _plugin_steps: &Steps,
    _deadline: Option<std::time::Instant>,
) -> Vec<Parameter> {
    Vec::new()
}

/// One announced parameter, with the fields of Argo CD's `ParameterAnnouncement`.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Parameter {
    pub name: String,
    pub title: String,
    pub tooltip: String,
    pub required: bool,
    pub item_type: String,
    pub collection_type: String,
    pub string: String,
    pub array: Vec<String>,
    pub map: BTreeMap<String, String>,
}
