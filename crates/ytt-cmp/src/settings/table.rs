//! Every setting of an Application. The announcement, the suggestions and the reference in
//! `docs/settings.md` all come from here.

pub(super) struct Setting {
    /// The name in `plugin.env`.
    pub name: &'static str,
    pub kind: Kind,
    pub meaning: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    List,
    Boolean,
}

impl Setting {
    /// The name in `plugin.parameters`.
    pub fn parameter(&self) -> String {
        self.name.to_lowercase().replace('_', "-")
    }
}

/// In `plugin.env`, what comes before the key of one data value.
pub(super) const VALUE_PREFIX: &str = "YTT_VALUE_";
/// In `plugin.parameters`, the map of data values. `values.KEY` is one of them.
pub(super) const VALUES: &str = "values";
pub(super) const VALUES_MEANING: &str =
    "Single data values, by dotted key, converted to the schema's types.";

macro_rules! settings {
    ($($name:ident: $kind:ident, $meaning:literal;)*) => {
        $(pub(super) const $name: Setting =
            Setting { name: stringify!($name), kind: Kind::$kind, meaning: $meaning };)*
        pub(super) const ALL: &[Setting] = &[$($name),*];
    };
}

settings! {
    YTT_FILES: List, "Files and directories to render, as ytt's `-f`. The default is the app directory.";
    YTT_VALUES_FILES: List, "Values files, the last winning.";
    YTT_VALUES: Text, "Values: a `#@data/values` document or plain YAML.";
    BRANCH_NAME: Text, "If the app has a directory of this name, its `data.yml` is a values file.";
    YTT_STRICT_COMMENTS: Boolean, "Makes a plain `#` comment in a template an error.";
    HELM_CHART: Text, "The chart: a path, a name in `HELM_REPO`, or an `oci://` URL. The default is the app directory.";
    HELM_REPO: Text, "The URL of the chart's repository.";
    HELM_VERSION: Text, "The version of a chart from a repository, or a range. The default is the latest.";
    HELM_VALUES_FILES: List, "Helm values files, the last winning.";
    HELM_VALUES: Text, "Helm values as YAML, which win over the files.";
    HELM_RELEASE_NAME: Text, "The default is the Application's name, without a `namespace_` prefix.";
    HELM_ARGS: Text, "Flags for `helm template`, such as `--set a=b --skip-tests`. Only safe ones are allowed.";
    STEPS: Text, "A pipeline as YAML, in place of the app's `ytt-cmp.yaml` and the plugin's steps.";
    ALLOW_EMPTY: Boolean, "Lets a render return no manifests, which makes Argo CD prune the app.";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_has_this_table() {
        let mut table =
            "| `plugin.env` | `plugin.parameters` | Type | Meaning |\n|---|---|---|---|\n"
                .to_owned();
        for setting in ALL {
            let Setting { name, kind, meaning } = setting;
            let kind = format!("{kind:?}").to_lowercase();
            table += &format!("| `{name}` | `{}` | {kind} | {meaning} |\n", setting.parameter());
        }
        table += &format!(
            "| `{VALUE_PREFIX}a__b` | `{VALUES}`, `{VALUES}.a.b` | map, text | {VALUES_MEANING} |\n\n"
        );
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
        let page = std::fs::read_to_string(path).unwrap();
        assert!(page.contains(&table), "docs/settings.md should have:\n\n{table}");
    }
}
