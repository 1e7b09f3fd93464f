//! Metadata as dotenv and INI files hold it, with names such as `age__list_0__map_enc`.

use serde_json::Value as Json;

const MAP: &str = "__map_";
const LIST: &str = "__list_";
/// The deepest name is that of a KMS context in a key group.
const MAX_DEPTH: usize = 6;
/// The items that lists may lack, as they do when a key's lines were deleted by hand.
const MAX_GAPS: usize = 1000;

/// `None` if the names contradict each other.
pub(super) fn to_tree(entries: Vec<(&str, &str)>) -> Option<Json> {
    let (mut tree, mut room) = (Json::Null, entries.len() * MAX_DEPTH + MAX_GAPS);
    for (name, value) in entries {
        let (mut node, mut depth) = (&mut tree, 0);
        for member in name.split(MAP) {
            let mut parts = member.split(LIST);
            depth += parts.clone().count();
            if depth > MAX_DEPTH || !(node.is_null() || node.is_object()) {
                return None;
            }
            node = &mut node[parts.next()?];
            for index in parts {
                let index: usize = index.parse().ok()?;
                if node.is_null() {
                    *node = Json::Array(Vec::new());
                }
                let items = node.as_array_mut()?;
                room = room.checked_sub(index.checked_add(1)?.saturating_sub(items.len()))?;
                items.resize(items.len().max(index + 1), Json::Null);
                node = &mut items[index];
            }
        }
        *node = value.replace(r"\n", "\n").into();
    }
    Some(tree)
}

/// `None` if a name or a value could break out of its quotes or its line.
pub(super) fn from_tree(tree: &Json) -> Option<Vec<(String, String)>> {
    fn add(name: String, node: &Json, out: &mut Vec<(String, String)>) {
        match node {
            Json::Object(members) => {
                members.iter().for_each(|(key, it)| add(format!("{name}{MAP}{key}"), it, out));
            }
            Json::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(at, it)| add(format!("{name}{LIST}{at}"), it, out));
            }
            _ => out.push((name, node.as_str().unwrap_or_default().to_owned())),
        }
    }
    let mut entries = Vec::new();
    tree.as_object()?.iter().for_each(|(name, node)| add(name.clone(), node, &mut entries));
    let is_plain = |(name, value): &(String, String)| {
        !name.contains(['=', '`', '\n', '\r']) && !value.contains('\r') && !value.contains("\"\"\"")
    };
    entries.iter().all(is_plain).then_some(entries)
}

#[test]
fn large_indexes_cannot_fill_the_memory() {
    assert!(to_tree(vec![("a__list_999", "")]).is_some());
    assert!(to_tree(vec![("a__list_999__list_999", "")]).is_none());
    assert!(to_tree(vec![("a__list_18446744073709551615", "")]).is_none());
}
