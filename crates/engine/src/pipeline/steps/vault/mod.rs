//! The `vault` step: argocd-vault-plugin's placeholders, filled from HashiCorp Vault.

mod json_path;
pub(in crate::pipeline) mod modifiers;
pub(in crate::pipeline) mod placeholder;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;

use self::placeholder::{Filled, Placeholder, fill};
use crate::encoding::decode_base64;
use crate::error::{Cause, Error, Result, refuse};
use crate::pipeline::context::Context;
use crate::pipeline::keys::{Fields, Key, Shape};
use crate::pipeline::kind::{Kind, Outcome, Step};
use crate::pipeline::rewrite::{Edit, Form, Node, files_to_rewrite, rewrite_file, rewrite_tree};
use crate::pipeline::stream::Stream;
use crate::repository::path::is_yaml;
use crate::secrets::{Reference, is_true};
use crate::source::error::Error as SourceError;
use crate::yaml::{self, Value};

pub(super) const KIND: Kind = Kind {
    name: "vault",
    summary: "Fills argocd-vault-plugin's placeholders from Vault.",
    keys: &[Key::new(
        "files",
        Shape::Texts,
        "The files to rewrite. Without any, the stream is rewritten.",
    )],
    settings: &[],
    has_settings: |_| false,
    read,
};

#[derive(Debug)]
struct Vault {
    files: Vec<String>,
}

fn read(fields: &Fields<'_>) -> Result<Box<dyn Step>, SourceError> {
    Ok(Box::new(Vault { files: fields.texts("files").unwrap_or_default() }))
}

impl Step for Vault {
    fn has_output(&self) -> bool {
        self.files.is_empty()
    }

    fn run(&self, context: &mut Context<'_>, stream: &Stream) -> Result<Outcome> {
        if self.has_output() {
            return Ok(Outcome::Replace(fill_objects(stream, context)?.into()));
        }
        for (name, path) in files_to_rewrite(&self.files, &context.workspace)? {
            let content = context.workspace.read(&path)?;
            let objects = (is_yaml(&name) && memmem::find(&content, b"#@").is_none())
                .then(|| Stream::parse(&name, content.clone(), context.config))
                .transpose()?
                .filter(|file| file.documents.iter().any(|it| it.value.get("kind").is_some()));
            let filled = match objects {
                Some(objects) => match fill_objects(&objects, context)? {
                    filled if filled.values().eq(objects.values()) => content,
                    filled => {
                        filled.check_size(context.config)?;
                        filled.to_yaml()?.into()
                    }
                },
                None => rewrite_file(&name, content, &mut |scalar| {
                    let only_text = scalar.form == Form::Line;
                    match scalar.form {
                        Form::Key => Ok(None),
                        _ => Object::default().fill(scalar.text, only_text, context)?.required(),
                    }
                })?,
            };
            context.workspace.replace(path, filled);
        }
        Ok(Outcome::Unchanged)
    }
}

fn fill_objects(stream: &Stream, context: &mut Context<'_>) -> Result<Stream> {
    stream.check_size(context.config)?;
    let mut output = stream.clone();
    output.flatten_lists();
    for document in &mut output.documents {
        let object =
            Object::of(&document.value).map_err(|it| it.context(stream.origin(document.pos)))?;
        if let Some(object) = object {
            *document = rewrite_tree(document, stream, &mut |node| {
                object.edit(node, context).map_err(|error| error.context(object.describe(node)))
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
        // The text of a key's value, where `yes` is `true`.
        let text = |map: &Value, key: &str| {
            let item = map.items().iter().find(|item| item.key.as_str() == Some(key))?;
            let value = Some(yaml::resolved(&item.value, item.spelling));
            let bytes = modifiers::to_text(&value.filter(|it| *it != Value::Null)?).ok()?;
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

    fn describe(&self, node: &Node<'_>) -> String {
        format!("{} {}, {}", self.kind, self.name, node.keys.join("."))
            .trim_start_matches([' ', ','])
            .to_owned()
    }

    fn edit(&self, node: &Node<'_>, context: &mut Context<'_>) -> Result<Edit> {
        if node.is_key {
            return Ok(Edit::Keep);
        }
        let is_secret = self.kind == "Secret";
        let decoded = is_secret.then(|| decode_base64(node.text.as_bytes()));
        let decoded = decoded.flatten().and_then(|bytes| String::from_utf8(bytes).ok());
        let value =
            match self.fill(decoded.as_deref().unwrap_or(node.text), decoded.is_some(), context)? {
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

    fn fill(&self, text: &str, only_text: bool, context: &mut Context<'_>) -> Result<Filled> {
        let limit = context.config.max_output_bytes;
        fill(text, self.path.is_some(), only_text, limit, &mut |placeholder| {
            self.look_up(placeholder, context)
        })
    }

    fn look_up(
        &self,
        placeholder: &Placeholder<'_>,
        context: &mut Context<'_>,
    ) -> Result<Option<Value>> {
        let (path, version) = match placeholder.path {
            Some(path) => (path, placeholder.version),
            None => (self.path.as_deref().unwrap_or_default(), self.version.as_deref()),
        };
        let reference = Reference {
            path: path.trim_matches('/').to_owned(),
            version: version.filter(|version| !version.is_empty()).map(str::to_owned),
            kv_version: self.kv_version.clone(),
        };
        let Some(mut value) = context.secrets.get(&reference, placeholder.key)? else {
            return Ok(None);
        };
        for modifier in &placeholder.modifiers {
            value = modifiers::apply(modifier, &value, context.config.max_output_bytes)?;
            context.secrets.redactor.add_stored(&value);
        }
        Ok(Some(value))
    }
}
