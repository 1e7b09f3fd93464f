//! The parameters that Argo CD's UI offers.

use serde_json::Value;
use ytt_cmp_engine::argocd::definition::Parameter;
use ytt_cmp_engine::pipeline::{Request, SchemaValue, Setting, SettingType};

use super::sent::{VALUES, join_key};

/// The app's data values, then the settings.
pub(crate) fn announce(schema: Vec<SchemaValue>) -> Vec<Parameter> {
    // It has no defaults: the UI would copy them all into the Application on the first edit, where
    // they would win over every values file.
    let map = Parameter {
        name: VALUES.into(),
        title: VALUES.into(),
        tooltip: "Single data values, by dotted key, converted to the schema's types.".into(),
        item_type: "string".into(),
        collection_type: "map".into(),
        ..Parameter::default()
    };
    let values = schema.into_iter().map(of_value);
    values.chain([map]).chain(Request::settings().map(of_setting)).collect()
}

fn of_setting(setting: &Setting) -> Parameter {
    let is_flag = setting.value_type == SettingType::Boolean;
    Parameter {
        name: setting.parameter(),
        title: setting.name.into(),
        tooltip: setting.meaning.replace('`', ""),
        item_type: if is_flag { "boolean" } else { "string" }.into(),
        collection_type: if setting.value_type == SettingType::List { "array" } else { "string" }
            .into(),
        string: if is_flag { "false" } else { "" }.into(),
        ..Parameter::default()
    }
}

fn of_value(value: SchemaValue) -> Parameter {
    let key = join_key(&value.key);
    let text = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let mut parameter = Parameter {
        name: format!("{VALUES}.{key}"),
        title: if value.title.is_empty() { key } else { format!("{} ({key})", value.title) },
        tooltip: value.description,
        item_type: match value.value_type.as_str() {
            "integer" | "number" => "number",
            "boolean" => "boolean",
            _ => "string",
        }
        .into(),
        ..Parameter::default()
    };
    // Argo CD's arrays hold only strings. Any other collection is edited as JSON or YAML text.
    if value.item_type == "string" {
        parameter.collection_type = "array".into();
        parameter.array = value.default.as_array().into_iter().flatten().map(text).collect();
    } else {
        parameter.collection_type = "string".into();
        parameter.string = text(&value.default);
    }
    parameter
}
