//! Fills the strings of one object, as its kind and annotations ask.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::json_path::to_text;
use super::modifiers;
use super::placeholder::{Filled, Placeholder, fill};
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::encoding::decode_base64;
use crate::pipeline::context::Context;
use crate::pipeline::encoded::{fill_encoded, is_binary};
use crate::pipeline::rewrite::{Edit, Node};
use crate::secrets::{Reference, Stored, is_true, stand_in};
use crate::yaml::{self, Value};

/// What an object's kind and annotations say about its placeholders.
#[derive(Default)]
pub(super) struct Object {
    kind: String,
    name: String,
    path: Option<String>,
    version: Option<String>,
    kv_version: Option<String>,
    remove_missing: bool,
}

impl Object {
    /// `None` for an object that is to be left alone.
    pub fn of(value: &Value) -> Result<Option<Self>> {
        // The text of a key's value, where `yes` is `true`.
        let text = |map: &Value, key: &str| {
            let item = map.items().iter().find(|item| item.key.as_str() == Some(key))?;
            let value = Some(yaml::resolved(&item.value, item.spelling));
            let bytes = to_text(&value.filter(|it| *it != Value::Null)?).ok()?;
            String::from_utf8(bytes).ok()
        };
        let metadata = value.get("metadata").unwrap_or(&Value::Null);
        let annotation =
            |name| text(metadata.get("annotations")?, &format!("avp.kubernetes.io/{name}"));
        let is_on = |name| annotation(name).is_some_and(|flag| is_true(&flag));
        if is_on("ignore") {
            return Ok(None);
        }
        let object = Self {
            kind: text(value, "kind").unwrap_or_default(),
            name: text(metadata, "name").unwrap_or_default(),
            path: annotation("path"),
            version: annotation("secret-version"),
            kv_version: annotation("kv-version"),
            remove_missing: is_on("remove-missing"),
        };
        if object.remove_missing && !matches!(object.kind.as_str(), "Secret" | "ConfigMap") {
            refuse!(
                Template,
                "avp.kubernetes.io/remove-missing is only for a Secret or a ConfigMap"
            );
        }
        Ok(Some(object))
    }

    pub fn describe(&self, node: &Node<'_>) -> String {
        format!("{} {}, {}", self.kind, self.name, node.keys.join("."))
            .trim_start_matches([' ', ','])
            .to_owned()
    }

    pub fn edit(&self, node: &Node<'_>, context: &Context<'_>) -> Result<Edit> {
        let is_secret = self.kind == "Secret";
        let may_be_base64 =
            is_secret || self.kind == "ConfigMap" && node.keys.first() == Some(&"binaryData");
        let decoded = may_be_base64.then(|| decode_base64(node.text.as_bytes())).flatten();
        let text = decoded.as_deref().unwrap_or(node.text.as_bytes());
        let filled = match node.is_key {
            true => Filled::Unchanged,
            false if may_be_base64 => self.fill_deeply(text, decoded.is_some(), context)?,
            false => self.fill(text, false, context)?,
        };
        let stored = match filled {
            Filled::Value(stored) => stored,
            Filled::Missing(_) if self.remove_missing => return Ok(Edit::Remove),
            Filled::Missing(names) => return Err(self.missing(&names, context)),
            Filled::Unchanged => return Ok(Edit::Keep),
        };
        if decoded.is_some() {
            return Ok(Edit::Set(STANDARD.encode(stored.text()?).into()));
        }
        // A placeholder that stands for the whole of `data` has to stay a map.
        let is_entry = matches!(node.keys, ["data" | "stringData", _]);
        if !(self.kind == "ConfigMap" && !stored.value.is_collection()
            || is_entry && (is_secret || self.kind == "ConfigMap"))
        {
            return require_text(stored.value, node.text).map(Edit::Set);
        }
        let text = stored.text()?;
        let needs_base64 = is_secret && node.keys[0] == "data";
        // The real value would be stored in base64.
        if needs_base64 && context.config.no_secrets && stand_in::is_text(&text) {
            return Ok(Edit::Set(STANDARD.encode(text).into()));
        }
        if needs_base64 && decode_base64(&text).is_none() {
            return Err(Diagnostic::new(Code::Template, "the value is not base64")
                .hint("add `| base64encode` to the placeholder, or move it to stringData"));
        }
        require_text(Value::from_bytes(&text), node.text).map(Edit::Set)
    }

    /// Fills a scalar or a line of a file that holds no objects.
    pub fn fill_scalar(
        &self,
        text: &str,
        only_text: bool,
        context: &Context<'_>,
    ) -> Result<Option<Value>> {
        match self.fill(text.as_bytes(), only_text, context)? {
            Filled::Unchanged => Ok(None),
            Filled::Value(stored) => require_text(stored.value, text).map(Some),
            Filled::Missing(names) => Err(self.missing(&names, context)),
        }
    }

    /// Also fills the placeholders that are encoded within `text`.
    fn fill_deeply(&self, text: &[u8], only_text: bool, context: &Context<'_>) -> Result<Filled> {
        let mut absent = Vec::new();
        // First, so that no value is searched. What is encoded has no `<` for the second pass.
        let inner = fill_encoded(text, &mut |part| match self.fill_deeply(part, true, context)? {
            Filled::Value(stored) => stored.text().map(Some),
            Filled::Unchanged => Ok(None),
            Filled::Missing(names) => {
                absent.extend(names);
                Ok(None)
            }
        })?;
        Ok(match (self.fill(inner.as_deref().unwrap_or(text), only_text, context)?, inner) {
            _ if !absent.is_empty() => Filled::Missing(absent),
            (Filled::Unchanged, Some(inner)) => Filled::Value(Value::from_bytes(&inner).into()),
            (filled, _) => filled,
        })
    }

    fn fill(&self, text: &[u8], only_text: bool, context: &Context<'_>) -> Result<Filled> {
        let allow_bare = self.path.is_some() && !is_binary(text);
        fill(text, allow_bare, only_text, context.config.max_output_bytes, &mut |placeholder| {
            self.look_up(placeholder, context)
        })
    }

    fn look_up(
        &self,
        placeholder: &Placeholder<'_>,
        context: &Context<'_>,
    ) -> Result<Option<Stored>> {
        let (path, version) = match placeholder.path {
            Some(path) => (path, placeholder.version),
            None => (self.path.as_deref().unwrap_or_default(), self.version.as_deref()),
        };
        let reference = Reference {
            path: path.trim_matches('/').to_owned(),
            version: version
                .filter(|version| !matches!(*version, "" | "latest"))
                .map(str::to_owned),
            kv_version: self.kv_version.clone(),
        };
        let secrets = &context.secrets;
        if reference.version.is_some() && secrets.are_files() {
            let message = format!("{path} is a file, which has no versions");
            return Err(Diagnostic::new(Code::Template, message).hint("remove the version"));
        }
        let Some(mut value) = secrets.get(&reference, placeholder.key, &context.workspace)? else {
            return Ok(None);
        };
        let limit = context.config.max_output_bytes;
        for modifier in &placeholder.modifiers {
            value = match context.config.no_secrets {
                true => modifiers::apply_to_stand_in(modifier, &value, limit)?,
                false => modifiers::apply(modifier, &value, limit)?,
            };
            secrets.remember(&value);
        }
        Ok(Some(value))
    }

    fn missing(&self, placeholders: &[String], context: &Context<'_>) -> Diagnostic {
        let store = if context.secrets.are_files() { "the secret" } else { "Vault" };
        let with_path = |written: &String| match &self.path {
            Some(path) if !written.contains("path:") => format!("{written} in {path}"),
            _ => written.clone(),
        };
        let names: Vec<_> = placeholders.iter().map(with_path).collect();
        Diagnostic::new(Code::Vault, format!("{store} has no value for {}", names.join(", ")))
    }
}

/// YAML and JSON cannot hold other bytes. `written` has the placeholders.
fn require_text(value: Value, written: &str) -> Result<Value> {
    if !matches!(value, Value::Binary(_)) {
        return Ok(value);
    }
    let mut names = Vec::new();
    fill(written.as_bytes(), true, true, usize::MAX, &mut |placeholder| {
        names.push(placeholder.key.to_owned());
        Ok(None)
    })?;
    let message = format!("the value of {} is not UTF-8 text", names.join(" or "));
    Err(Diagnostic::new(Code::Template, message).hint("keep it in base64, as a Secret's data does"))
}
