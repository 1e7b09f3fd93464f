//! The keys that a file names. sops would try every one, so it is given a copy with only those that
//! were checked. The integrity check covers the values, not the keys.

use serde_json::{Map, Value as Json};

/// What sops needs besides the keys.
const SETTINGS: [&str; 11] = [
    "lastmodified",
    "mac",
    "version",
    "shamir_threshold",
    "mac_only_encrypted",
    "encrypted_suffix",
    "unencrypted_suffix",
    "encrypted_regex",
    "unencrypted_regex",
    "encrypted_comment_regex",
    "unencrypted_comment_regex",
];

pub(super) struct KeyType {
    /// In the metadata, and in `--sops-key-types`.
    pub name: &'static str,
    /// The fields that say which key it is.
    identity: &'static [&'static str],
    other_fields: &'static [&'static str],
    /// How the names of the operator's variables for it start.
    pub variables: &'static [&'static str],
}

pub(super) const AGE: &str = "age";
pub(super) const PGP: &str = "pgp";
pub(super) const VAULT: &str = "hc_vault";
pub(super) const AZURE: &str = "azure_kv";

pub(super) const KEY_TYPES: [KeyType; 7] = [
    KeyType { name: AGE, identity: &["recipient"], other_fields: &[], variables: &[] },
    KeyType {
        name: PGP,
        identity: &["fp"],
        other_fields: &[],
        variables: &["GNUPGHOME", "SOPS_GPG_EXEC"],
    },
    KeyType {
        name: VAULT,
        identity: &["vault_address", "engine_path", "key_name"],
        other_fields: &[],
        variables: &["VAULT_"],
    },
    KeyType {
        name: "kms",
        identity: &["arn"],
        other_fields: &["role", "context", "aws_profile"],
        variables: &["AWS_"],
    },
    KeyType {
        name: "gcp_kms",
        identity: &["resource_id"],
        other_fields: &[],
        variables: &["GOOGLE_", "SOPS_GCP_KMS_"],
    },
    KeyType {
        name: AZURE,
        identity: &["vault_url", "name"],
        other_fields: &["version"],
        variables: &["AZURE_", "IDENTITY_", "MSI_"],
    },
    KeyType {
        name: "hckms",
        identity: &["key_id"],
        other_fields: &[],
        variables: &["HUAWEICLOUD_"],
    },
];

/// One way to get a file's data key, or a share of it.
pub(super) struct MasterKey {
    pub kind: &'static KeyType,
    /// Shamir's scheme needs a key from each of several groups.
    group: usize,
    fields: Map<String, Json>,
}

impl MasterKey {
    pub fn field(&self, name: &str) -> &str {
        self.fields.get(name).and_then(Json::as_str).unwrap_or_default()
    }
}

impl std::fmt::Display for MasterKey {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.kind.name)?;
        let mut parts = self.kind.identity.iter().map(|name| self.field(name).trim());
        parts.try_for_each(|part| write!(formatter, " {:.200}", part.escape_debug().to_string()))
    }
}

pub(super) fn master_keys(metadata: &Json) -> Vec<MasterKey> {
    let mut keys = Vec::new();
    let groups =
        std::iter::once(metadata).chain(metadata["key_groups"].as_array().into_iter().flatten());
    for (group, lists) in groups.enumerate() {
        for kind in &KEY_TYPES {
            let names = [kind.identity, kind.other_fields, &["enc", "created_at"]].concat();
            let entries = lists[kind.name].as_array().into_iter().flatten();
            keys.extend(entries.map(|entry| MasterKey {
                kind,
                group,
                fields: pick(entry, &names),
            }));
        }
        // sops ignores the groups of a file that has keys outside them.
        if group == 0 && !keys.is_empty() {
            break;
        }
    }
    keys
}

/// The metadata with only these keys, which are in their order. `None` if they are too few.
pub(super) fn with_keys(metadata: &Json, keys: &[&MasterKey]) -> Option<Json> {
    let groups = keys.chunk_by(|a, b| a.group == b.group).map(|group| {
        let lists = group.chunk_by(|a, b| a.kind.name == b.kind.name);
        let list =
            |keys: &[&MasterKey]| keys.iter().map(|key| Json::from(key.fields.clone())).collect();
        lists.map(|keys| (keys[0].kind.name.to_owned(), list(keys))).collect()
    });
    let mut groups: Vec<Map<String, Json>> = groups.collect();
    let named = metadata["key_groups"].as_array().map_or(1, Vec::len);
    // A threshold of several groups is at least two, and sops checks the exact one.
    if groups.len() < if keys.first()?.group > 0 { named.min(2) } else { 1 } {
        return None;
    }
    let mut checked = pick(metadata, &SETTINGS);
    match &mut groups[..] {
        [only] => checked.append(only),
        _ => _ = checked.insert("key_groups".into(), groups.into()),
    }
    Some(checked.into())
}

fn pick(map: &Json, names: &[&str]) -> Map<String, Json> {
    let members = names.iter().map(|&name| (name.to_owned(), map[name].clone()));
    members.filter(|(_, value)| !value.is_null()).collect()
}
