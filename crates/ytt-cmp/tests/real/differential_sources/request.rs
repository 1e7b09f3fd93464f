//! Asks the repo-server about an Application's sources, as the application controller does.

use prost::bytes::{Buf, BufMut};
use prost::encoding::{DecodeContext, WireType, encode_key, encode_varint, skip_field};
use prost::{DecodeError, Message};
use serde_json::{Value, json};

use super::{API_VERSIONS, KUBE_VERSION, Outcome};
use crate::repo_server::RepoServer;
use crate::support::PATIENCE;
use crate::support::client::{Client, Manifests};

/// The fields of each of Argo CD's messages: `name=number`, with `:Message` unless it is a scalar.
/// A `Map` is one of Protobuf's own.
const MESSAGES: &[(&str, &str)] = &[
    (
        "Request",
        "repo=1:Repo revision=2 noCache=3 appName=5 namespace=8 source=10:Source \
         kustomizeOptions=13:Options kubeVersion=14 apiVersions=15 hasMultipleSources=22 \
         refSources=23:RefEntry projectSourceRepos=24 project=25 helmOptions=21:HelmOptions",
    ),
    ("Repo", "url=1 insecureOCIForceHttp=26"),
    ("Options", "buildOptions=1"),
    ("HelmOptions", "valuesFileSchemes=1"),
    ("RefEntry", "name=1 target=2:Ref"),
    ("Ref", "repo=1:Repo targetRevision=2 chart=3"),
    (
        "Source",
        "repoURL=1 path=2 targetRevision=4 helm=7:Helm kustomize=8:Kustomize \
         directory=10:Directory plugin=11:Plugin chart=12 ref=13 name=14",
    ),
    (
        "Helm",
        "valueFiles=1 parameters=2:Parameter releaseName=3 values=4 fileParameters=5:Parameter \
         version=6 passCredentials=7 ignoreMissingValueFiles=8 skipCrds=9 valuesObject=10:Raw \
         namespace=11 kubeVersion=12 apiVersions=13 skipTests=14 skipSchemaValidation=15",
    ),
    ("Parameter", "name=1 value=2 path=2 forceString=3 code=3"),
    ("Plugin", "name=1 env=2:Parameter"),
    ("Raw", "json=1"),
    (
        "Kustomize",
        "namePrefix=1 nameSuffix=2 images=3 commonLabels=4:Map version=5 commonAnnotations=6:Map \
         forceCommonLabels=7 forceCommonAnnotations=8 namespace=9 commonAnnotationsEnvsubst=10 \
         replicas=11:Replica patches=12:Patch components=13 labelWithoutSelector=14 kubeVersion=15 \
         apiVersions=16 ignoreMissingComponents=17 labelIncludeTemplates=18",
    ),
    ("Replica", "name=1 count=2:IntOrString"),
    ("IntOrString", "isString=1 number=2 text=3"),
    ("Patch", "path=1 patch=2 target=3:Selector options=4:Map"),
    ("Selector", "id=1:Id annotationSelector=2 labelSelector=3"),
    ("Id", "type=1:Type name=2 namespace=3"),
    ("Type", "group=1 version=2 kind=3"),
    ("Directory", "recurse=1 jsonnet=2:Jsonnet exclude=3 include=4"),
    ("Jsonnet", "extVars=1:Parameter tlas=2:Parameter libs=3"),
];

/// The objects of all of the Application's sources.
pub fn manifests(server: &RepoServer, application: &Value, build_options: &str) -> Outcome {
    let spec = &application["spec"];
    let sources = spec["sources"].as_array().cloned().unwrap_or(vec![spec["source"].clone()]);
    let reference = |source: &Value| {
        let target = json!({
            "repo": {"url": source["repoURL"]},
            "targetRevision": source["targetRevision"],
            "chart": source["chart"],
        });
        Some(json!({"name": format!("${}", source["ref"].as_str()?), "target": target}))
    };
    let references: Vec<_> = sources.iter().filter_map(reference).collect();
    let client = Client::at(format!("http://{}", server.address)).deadline(PATIENCE);
    let mut objects = Vec::new();
    for source in &sources {
        let request = json!({
            "repo": {"url": source["repoURL"], "insecureOCIForceHttp": true},
            "revision": source["targetRevision"],
            "noCache": true,
            "appName": application["metadata"]["name"],
            "namespace": spec["destination"]["namespace"],
            "source": source,
            "kustomizeOptions": {"buildOptions": build_options},
            "helmOptions": {"valuesFileSchemes": ["https", "http"]},
            "kubeVersion": KUBE_VERSION,
            "apiVersions": API_VERSIONS.split(',').collect::<Vec<_>>(),
            "hasMultipleSources": spec.get("sources").is_some(),
            "refSources": references,
            "projectSourceRepos": "*",
            "project": spec["project"],
        });
        let request = vec![Encoded(encode("Request", &request))];
        let reply: Manifests = client
            .call("/repository.RepoServerService/GenerateManifest", request)
            .map_err(|status| status.message().to_owned())?;
        objects.extend(reply.manifests);
    }
    Ok(objects)
}

fn encode(message: &str, value: &Value) -> Vec<u8> {
    // These have another shape in Protobuf than in JSON.
    let value = match message {
        // The API server's JSON has this character escaped.
        "Raw" => &json!({"json": value.to_string().replace('\u{2028}', r"\u2028")}),
        "IntOrString" if value.is_string() => &json!({"isString": true, "text": value}),
        "IntOrString" => &json!({"number": value}),
        "Selector" => &json!({
            "id": {
                "type": {"group": value["group"], "version": value["version"], "kind": value["kind"]},
                "name": value["name"],
                "namespace": value["namespace"],
            },
            "annotationSelector": value["annotationSelector"],
            "labelSelector": value["labelSelector"],
        }),
        _ => value,
    };
    let (_, fields) = MESSAGES.iter().find(|(name, _)| *name == message).unwrap();
    let mut out = Vec::new();
    for (key, member) in value.as_object().unwrap() {
        let field = fields.split(' ').find_map(|field| field.strip_prefix(&format!("{key}=")));
        let field = field.unwrap_or_else(|| panic!("{message} has no field {key}"));
        let (number, inner) = field.split_once(':').unwrap_or((field, ""));
        let number = number.parse().unwrap();
        for item in member.as_array().map_or(std::slice::from_ref(member), Vec::as_slice) {
            match (inner, item) {
                (_, Value::Null) => {}
                ("", scalar) => put_scalar(number, scalar, &mut out),
                ("Map", map) => {
                    for (key, value) in map.as_object().unwrap() {
                        let mut entry = Vec::new();
                        put_bytes(1, key.as_bytes(), &mut entry);
                        put_scalar(2, value, &mut entry);
                        put_bytes(number, &entry, &mut out);
                    }
                }
                _ => put_bytes(number, &encode(inner, item), &mut out),
            }
        }
    }
    out
}

fn put_scalar(number: u32, value: &Value, out: &mut Vec<u8>) {
    if let Some(text) = value.as_str() {
        return put_bytes(number, text.as_bytes(), out);
    }
    encode_key(number, WireType::Varint, out);
    encode_varint(value.as_i64().unwrap_or((value == true).into()) as u64, out);
}

fn put_bytes(number: u32, bytes: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(bytes.len() as u64, out);
    out.extend(bytes);
}

/// A message that is sent as it is.
#[derive(Debug)]
struct Encoded(Vec<u8>);

impl Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        skip_field(wire_type, tag, buffer, context)
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}
