//! The `vault` step: argocd-vault-plugin's placeholders, filled from HashiCorp Vault.

mod client;
mod config;
mod json_path;
pub(in crate::pipeline) mod modifiers;
pub(in crate::pipeline) mod placeholder;

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;

use self::client::Address;
pub(in crate::pipeline) use self::client::Client;
pub use self::config::VaultConfig;
use self::modifiers::decode_base64;
use self::placeholder::{Filled, Placeholder, fill};
use super::fields::Fields;
use crate::pipeline::error::{Result, refuse};
use crate::pipeline::rewrite::{Edit, Form, Node, rewrite_file, rewrite_tree};
use crate::pipeline::run::Run;
use crate::pipeline::stream::Stream;
use crate::pipeline::workspace::is_yaml;
use crate::pipeline::{Cause, Error};
use crate::yaml::{Item, Value};
use crate::ytt;

pub(super) const KEYS: &[&str] = &["files"];

/// The secrets that a render has read, so that it reads each once.
pub(in crate::pipeline) type Reads = BTreeMap<Address, Value>;

#[derive(Debug)]
pub(in crate::pipeline) struct Vault {
    pub(super) files: Vec<String>,
}

impl Vault {
    pub(super) fn read(body: &Item) -> Result<Self, ytt::Error> {
        let fields = Fields::of(body, "a vault step", KEYS)?;
        Ok(Self { files: fields.strings("files")?.unwrap_or_default() })
    }

    pub(super) fn run(&self, run: &mut Run<'_>, stream: &Stream) -> Result<Stream> {
        if self.files.is_empty() {
            return fill_objects(stream, run);
        }
        for (name, path) in super::files_to_rewrite(&self.files, run)? {
            let content = run.workspace.read(&path)?;
            let objects = (is_yaml(&name) && memmem::find(&content, b"#@").is_none())
                .then(|| Stream::parse(&name, content.clone(), run.config))
                .transpose()?
                .filter(|file| file.documents.iter().any(|it| it.value.get("kind").is_some()));
            let filled = match objects {
                Some(objects) => match fill_objects(&objects, run)? {
                    filled if filled.values().eq(objects.values()) => content,
                    filled => filled.to_yaml(run.config)?,
                },
                None => rewrite_file(&name, content, &mut |scalar| {
                    let only_text = scalar.form == Form::Line;
                    match scalar.form {
                        Form::Key => Ok(None),
                        _ => Object::default().fill(scalar.text, only_text, run)?.required(),
                    }
                })?,
            };
            run.workspace.replace(path, filled);
        }
        Ok(stream.clone())
    }
}

fn fill_objects(stream: &Stream, run: &mut Run<'_>) -> Result<Stream> {
    stream.check_size(run.config)?;
    let mut output = stream.clone();
    output.flatten_lists();
    for document in &mut output.documents {
        let object =
            Object::of(&document.value).map_err(|it| it.context(stream.place(document.pos)))?;
        if let Some(object) = object {
            *document = rewrite_tree(document, stream, &mut |node| {
                object.edit(node, run).map_err(|error| error.context(object.describe(node)))
            })?;
        }
    }
    Ok(output)
}

/// What an object's kind and annotations say about its placeholders.
#[derive(Default)]
struct Object {
    kind: String,
    name: String,
    path: Option<String>,
    version: Option<String>,
    kv_version: Option<String>,
    remove_missing: bool,
}

impl Object {
    /// `None` for an object that is to be left alone.
    fn of(value: &Value) -> Result<Option<Self>> {
        let text = |value: Option<&Value>| {
            let bytes = modifiers::to_text(value.filter(|it| **it != Value::Null)?).ok()?;
            String::from_utf8(bytes).ok()
        };
        let metadata = |key| value.get("metadata")?.get(key);
        let annotation =
            |name| text(metadata("annotations")?.get(&format!("avp.kubernetes.io/{name}")));
        let is_on = |name| annotation(name).is_some_and(|flag| config::is_true(&flag));
        if is_on("ignore") {
            return Ok(None);
        }
        let object = Self {
            kind: text(value.get("kind")).unwrap_or_default(),
            name: text(metadata("name")).unwrap_or_default(),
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

    fn describe(&self, node: &Node<'_>) -> String {
        format!("{} {}, {}", self.kind, self.name, node.keys.join("."))
            .trim_start_matches([' ', ','])
            .to_owned()
    }

    fn edit(&self, node: &Node<'_>, run: &mut Run<'_>) -> Result<Edit> {
        if node.is_key {
            return Ok(Edit::Keep);
        }
        let is_secret = self.kind == "Secret";
        let decoded = is_secret.then(|| decode_base64(node.text.as_bytes()));
        let decoded = decoded.flatten().and_then(|bytes| String::from_utf8(bytes).ok());
        let value =
            match self.fill(decoded.as_deref().unwrap_or(node.text), decoded.is_some(), run)? {
                Filled::Missing(_) if self.remove_missing => return Ok(Edit::Remove),
                filled => filled.required()?,
            };
        let Some(value) = value else { return Ok(Edit::Keep) };
        if decoded.is_some() {
            return Ok(Edit::Set(STANDARD.encode(modifiers::to_text(&value)?).into()));
        }
        // A placeholder that stands for the whole of `data` has to stay a map.
        let is_entry = matches!(node.keys, ["data" | "stringData", _]);
        if !(self.kind == "ConfigMap" && !value.is_collection()
            || is_entry && (is_secret || self.kind == "ConfigMap"))
        {
            return Ok(Edit::Set(value));
        }
        let text = modifiers::to_text(&value)?;
        if is_secret && node.keys[0] == "data" && decode_base64(&text).is_none() {
            return Err(Error::new(Cause::Template, "the value is not base64")
                .hint("add `| base64encode` to the placeholder, or move it to stringData"));
        }
        Ok(Edit::Set(Value::from_bytes(&text)))
    }

    fn fill(&self, text: &str, only_text: bool, run: &mut Run<'_>) -> Result<Filled> {
        let limit = run.config.max_output_bytes;
        fill(text, self.path.is_some(), only_text, limit, &mut |placeholder| {
            self.look_up(placeholder, run)
        })
    }

    fn look_up(&self, placeholder: &Placeholder<'_>, run: &mut Run<'_>) -> Result<Option<Value>> {
        let Some(client) = &run.renderer.vault else {
            return Err(Error::new(
                Cause::Vault,
                "there is a placeholder, but Vault is not configured",
            )
            .hint("the operator sets VAULT_ADDR and AVP_AUTH_TYPE on the sidecar"));
        };
        let (path, version) = match placeholder.path {
            Some(path) => (path, placeholder.version),
            None => (self.path.as_deref().unwrap_or_default(), self.version.as_deref()),
        };
        let address =
            client.address(path, version, self.kv_version.as_deref(), run.request.app.project())?;
        if !run.vault_reads.contains_key(&address) {
            let secret = client.read(&address, run.request.deadline)?;
            run.vault_reads.insert(address.clone(), secret);
        }
        let found = run.vault_reads[&address].get(placeholder.key).filter(|it| **it != Value::Null);
        let Some(mut value) = found.cloned() else { return Ok(None) };
        run.secrets.add_tree(&value);
        for modifier in &placeholder.modifiers {
            value = modifiers::apply(modifier, &value, run.config.max_output_bytes)?;
            run.secrets.add_tree(&value);
        }
        Ok(Some(value))
    }
}
