//! ksops generators, without the plugin. Their objects go into private components, which Kustomize
//! applies at the same point: after its own generators, and before everything else.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use serde_json::{Value as Json, json};

use super::dotenv;
use super::kustomization::{as_json, members, set};
use super::mirror::{Generated, Mirror};
use crate::diagnostics::source::Pos;
use crate::diagnostics::{Code, Diagnostic, Result, refuse};
use crate::pipeline::objects::flatten_lists;
use crate::pipeline::stream::Stream;
use crate::repository::path::{join, split};
use crate::secrets::sops::require_step;
use crate::secrets::{is_true, stand_in};
use crate::yaml::{Item, Value, from_json, resolve_spellings, to_json};

const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";
/// How Kustomize marks a generated object that needs a hash, until the end of the build.
const HASH_MARK: &str = "internal.config.kubernetes.io/needsHashSuffix";

fn is_ksops(plugin: &Value) -> bool {
    let text = |key| plugin.get(key).and_then(Value::as_str).unwrap_or_default();
    text("apiVersion").starts_with("viaduct.ai/") && text("kind") == "ksops"
}

impl Mirror<'_, '_> {
    /// Runs the ksops generators among `plugins`, and takes them out.
    pub(super) fn run_ksops(&mut self, plugins: &mut Stream, name: &str, user: &str) -> Result<()> {
        for mut generator in plugins.documents.extract_if(.., |it| is_ksops(&it.value)) {
            resolve_spellings(&mut generator);
            self.generate(&mut as_json(&generator.value)?, user).map_err(|it| it.context(name))?;
        }
        Ok(())
    }

    fn generate(&mut self, generator: &mut Json, user: &str) -> Result<()> {
        let [_, _, _, files, secrets] =
            fields(generator, ["apiVersion", "kind", "metadata", "files", "secretFrom"])?;
        if files.is_null() && secrets.is_null() {
            refuse!(Tool, "a ksops generator needs files or secretFrom");
        }
        let mut objects = Vec::new();
        for file in list::<String>(files, "files")? {
            let (path, text) = self.decrypt(user, &file)?;
            let mut stream = Stream::parse(&path, text, self.context.config)?;
            stream.check_size(self.context.config)?;
            flatten_lists(&mut stream)?;
            objects.extend(stream.values().cloned());
        }
        for mut secret in list::<Json>(secrets, "secretFrom")? {
            objects.push(from_json(&self.secret_from(&mut secret, user)?));
        }
        for mut object in objects {
            let flag = take_annotation(&mut object, NEEDS_HASH).unwrap_or_else(|| "false".into());
            let is_false = matches!(&*flag, "0" | "f" | "F" | "false" | "False" | "FALSE");
            if !(is_true(&flag) || is_false || stand_in::is_text(flag.as_bytes())) {
                refuse!(Tool, "{NEEDS_HASH} must be true or false");
            }
            let behavior = take_annotation(&mut object, BEHAVIOR)
                .filter(|it| it == "merge" || it == "replace");
            self.generated.push(Generated {
                user: user.into(),
                object,
                needs_hash: is_true(&flag),
                behavior,
            });
        }
        Ok(())
    }

    fn secret_from(&mut self, entry: &mut Json, user: &str) -> Result<Json> {
        let [mut metadata, kind, files, binary_files, envs] =
            fields(entry, ["metadata", "type", "files", "binaryFiles", "envs"])?;
        let [name, namespace, labels, annotations] =
            fields(&mut metadata, ["name", "namespace", "labels", "annotations"])?;
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "type": as_text(kind)});
        secret["metadata"] = json!({"name": as_text(name), "namespace": as_text(namespace)});
        for (key, mut map) in [("labels", labels), ("annotations", annotations)] {
            for value in map.as_object_mut().into_iter().flat_map(|map| map.values_mut()) {
                *value = as_text(value.take());
            }
            secret["metadata"][key] = map;
        }
        let text = |path: &str, content: &[u8]| {
            str::from_utf8(content).map(str::to_owned).map_err(|_| {
                Diagnostic::new(Code::Tool, format!("{path} is not UTF-8 text"))
                    .hint("list it in binaryFiles")
            })
        };
        for (field, sources) in [
            ("stringData", list::<String>(files, "files")?),
            ("data", list(binary_files, "binaryFiles")?),
        ] {
            for source in sources {
                let (key, file) = source.split_once('=').unwrap_or((split(&source).1, &source));
                let (path, content) = self.decrypt(user, file)?;
                let value =
                    if field == "data" { STANDARD.encode(content) } else { text(&path, &content)? };
                secret[field][key] = value.into();
            }
        }
        for file in list::<String>(envs, "envs")? {
            let (path, content) = self.decrypt(user, &file)?;
            for (key, value) in dotenv::parse(&path, &text(&path, &content)?)? {
                self.context.secrets.remember(&Value::from(value.as_str()).into());
                secret["stringData"][key] = value.into();
            }
        }
        for place in ["", "/metadata"] {
            let members = secret.pointer_mut(place).and_then(Json::as_object_mut);
            let is_empty = |value: &Json| value.is_null() || *value == "" || *value == json!({});
            members.into_iter().for_each(|map| map.retain(|_, value| !is_empty(value)));
        }
        Ok(secret)
    }

    /// The file's resolved path, and its plain text.
    fn decrypt(&mut self, user: &str, reference: &str) -> Result<(String, Bytes)> {
        let workspace = self.workspace;
        let path = workspace.require_from(user, reference)?.path;
        match self.source {
            None => require_step(&path, workspace)?,
            Some(source) if source.enables_plugins() => {}
            Some(_) => {
                return Err(Diagnostic::new(Code::Setting, "ksops needs plugins to be enabled").hint(
                    "give --argocd-cm a ConfigMap with --enable-alpha-plugins in kustomize.buildOptions",
                ));
            }
        }
        let text = self.context.secrets.sops.decrypt(&path, workspace.read_undecrypted(&path)?)?;
        self.other_inputs.insert(path.clone());
        Ok((path, text))
    }

    /// Gives the kustomization in `base` what its generators made.
    pub(super) fn add_generated(&mut self, kustomization: &mut Json, base: &str) -> Result<()> {
        let generated: Vec<_> = self.generated.extract_if(.., |it| it.user == base).collect();
        if generated.is_empty() {
            return Ok(());
        }
        let mut components = Vec::new();
        for run in generated.chunk_by(|a, b| a.behavior.is_none() && b.behavior.is_none()) {
            let name = self.private_name(base)?;
            let (mut component, objects) = match &run[0].behavior {
                None => {
                    (json!({"resources": ["ksops.yaml"]}), run.iter().map(as_resource).collect())
                }
                Some(behavior) => as_replacement(&run[0], behavior)?,
            };
            component["apiVersion"] = "kustomize.config.k8s.io/v1alpha1".into();
            component["kind"] = "Component".into();
            let objects = Stream::new(objects, Default::default()).to_yaml()?;
            for (file, text) in [
                ("kustomization.yaml", to_json(&from_json(&component))?),
                ("ksops.yaml", String::from_utf8_lossy(&objects).into_owned()),
            ] {
                self.write_checked(&join(&join(base, &name), file), text);
            }
            components.push(name.into());
        }
        let own = members(kustomization)?.remove("components").map(Json::take);
        components.extend(list::<Json>(own.unwrap_or_default(), "components")?);
        set(kustomization, "components", Some(components.into()));
        Ok(())
    }
}

/// The members of `object` with these names, in any case. ksops would ignore any other.
fn fields<const N: usize>(object: &mut Json, names: [&str; N]) -> Result<[Json; N]> {
    let mut members = members(object)?;
    let fields =
        names.map(|name| members.remove(&name.to_lowercase()).map(Json::take).unwrap_or_default());
    match members.iter().find(|(_, value)| !value.is_null()) {
        Some((key, _)) => Err(Diagnostic::new(
            Code::Tool,
            format!("a ksops generator has no key '{key:.100}' here"),
        )
        .hint(format_args!("remove it, or write one of {}", names.join(", ")))),
        None => Ok(fields),
    }
}

/// Where ksops expects a string, it takes any scalar for one, and a fraction with 32 bits.
fn as_text(value: Json) -> Json {
    match (&value, from_json(&value)) {
        (_, Value::Float(number)) => (number as f32).to_string().into(),
        (Json::Number(_) | Json::Bool(_), _) => value.to_string().into(),
        (Json::Null, _) => "".into(),
        _ => value,
    }
}

fn as_resource(Generated { object, needs_hash, .. }: &Generated) -> Item {
    let mut object = object.clone();
    if *needs_hash {
        *member(member(member(&mut object, "metadata"), "annotations"), HASH_MARK) =
            "enabled".into();
    }
    Item::new(object, Pos::default())
}

/// Only a generator can take an object's place. An empty one does, and a patch then fills it.
fn as_replacement(generated: &Generated, behavior: &str) -> Result<(Json, Vec<Item>)> {
    let (mut patch, json) = (generated.object.clone(), as_json(&generated.object)?);
    let key = match json["kind"].as_str() {
        Some("Secret") => "secretGenerator",
        Some("ConfigMap") => "configMapGenerator",
        _ => refuse!(Tool, "{BEHAVIOR} is only for a Secret or a ConfigMap; use a patch"),
    };
    // Where the object has no such key, a null removes the generator's default.
    member(&mut patch, "type");
    if behavior == "replace" {
        member(&mut patch, "data");
    }
    let generator = json!({
        "name": json["metadata"]["name"],
        "namespace": json["metadata"]["namespace"],
        "behavior": behavior,
        "options": {"disableNameSuffixHash": !generated.needs_hash},
    });
    let component = json!({key: [generator], "patches": [{"path": "ksops.yaml"}]});
    Ok((component, vec![Item::new(patch, Pos::default())]))
}

/// The value of a map's key, which is added as a null if it is absent.
fn member<'v>(map: &'v mut Value, key: &str) -> &'v mut Value {
    let mut items = if matches!(map, Value::Map(_)) { map.items().to_vec() } else { Vec::new() };
    let at = items.iter().position(|item| item.key.as_str() == Some(key)).unwrap_or_else(|| {
        items.push(Item::keyed(key, Value::Null, Pos::default()));
        items.len() - 1
    });
    *map = Value::map(items);
    &mut map.items_mut().expect("a map has items")[at].value
}

fn take_annotation(object: &mut Value, name: &str) -> Option<String> {
    let value = object.get("metadata")?.get("annotations")?.get(name)?;
    let text = value.as_str().map(str::to_owned).or_else(|| to_json(value).ok());
    let metadata = member(object, "metadata");
    member(metadata, "annotations").items_mut()?.retain(|item| item.key.as_str() != Some(name));
    metadata
        .items_mut()?
        .retain(|it| it.key.as_str() != Some("annotations") || !it.value.items().is_empty());
    text
}

fn list<T: serde::de::DeserializeOwned>(value: Json, name: &str) -> Result<Vec<T>> {
    let items = serde_json::from_value::<Option<Vec<T>>>(value).map(Option::unwrap_or_default);
    items.map_err(|_| Diagnostic::new(Code::Tool, format!("{name} must be a list")))
}
