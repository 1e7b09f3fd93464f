//! A repository's `index.yaml`. Helm takes many times its size in memory to read it, so Helm gets
//! only the part that it needs.

use crate::encoding::without_bom;

/// Whether a server's reply has the key that lists the charts, in YAML or in JSON.
pub(super) fn is_index(reply: &[u8]) -> bool {
    let start = without_bom(reply).trim_ascii_start();
    let has = |key: &&str| memchr::memmem::find(reply, key.as_bytes()).is_some();
    !start.starts_with(b"<") && ["entries:", "\"entries\"", "'entries'"].iter().any(has)
}

/// An index with only the chart `name`. `None` unless the index is laid out as Helm writes it.
pub(super) fn narrowed(index: &[u8], name: &str) -> Option<Vec<u8>> {
    let mut lines = index.split_inclusive(|&byte| byte == b'\n');
    lines.find(|line| line.trim_ascii_end() == b"entries:")?;
    let mut narrowed = b"apiVersion: v1\nentries:\n".to_vec();
    let (mut key_indent, mut is_wanted) = (None, false);
    for line in lines {
        let (text, indent) =
            (line.trim_ascii(), line.iter().take_while(|&&byte| byte == b' ').count());
        if !text.is_empty() && !text.starts_with(b"#") {
            if indent == 0 {
                break;
            }
            if indent <= *key_indent.get_or_insert(indent) && !text.starts_with(b"-") {
                let key = text.strip_suffix(b":").or_else(|| text.strip_suffix(b": []"))?;
                is_wanted = str::from_utf8(key).ok()?.trim_matches(['"', '\'']) == name;
            }
        }
        if is_wanted {
            narrowed.extend(line);
        }
    }
    // The anchor of an alias may be in another chart's part.
    let has_alias = narrowed.windows(3).any(|window| matches!(window, b": *" | b"- *"));
    (key_indent.is_some() && !has_alias).then_some(narrowed)
}

#[cfg(test)]
mod tests {
    use super::narrowed;

    #[test]
    fn keeps_one_chart_or_declines() {
        let own = "  \"b\":\r\n  - description: |\r\n      a:\r\n\r\n    version: 2.0.0\r\n";
        let index =
            format!("entries:\r\n  a:\r\n  - version: 1.0.0\r\n{own}  c: []\r\nother:\r\n  b:\r\n");
        let cut = |index: &str, name| narrowed(index.as_bytes(), name).map(String::from_utf8);
        assert_eq!(cut(&index, "b"), Some(Ok(format!("apiVersion: v1\nentries:\n{own}"))));
        assert_eq!(cut(&index, "d"), Some(Ok("apiVersion: v1\nentries:\n".into())));
        for index in
            [r#"{"entries": {}}"#, "entries:\n  b: [{version: 1}]", "entries:\n  b:\n  - *a"]
        {
            assert_eq!(cut(index, "b"), None);
        }
    }
}
