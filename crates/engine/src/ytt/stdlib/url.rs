//! `@ytt:url`, which escapes and parses as Go's `net/url` does, not as browsers do.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

use super::encodings::argument;
use crate::diagnostics::source::Pos;
use crate::diagnostics::source::error::{Error, Result, fail};
use crate::yaml::{self, Item};
use crate::ytt::runtime::{Functions, Maps, Value, to_starlark, to_yaml};

const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const USER: &AsciiSet =
    &QUERY.remove(b'$').remove(b'&').remove(b'+').remove(b',').remove(b';').remove(b'=');
const SEGMENT: &AsciiSet = &USER.add(b',').add(b';').remove(b':').remove(b'@');
const PATH: &AsciiSet = &USER.remove(b':').remove(b'@').remove(b'/');
const FRAGMENT: &AsciiSet = &PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');
const HOST: &AsciiSet = &FRAGMENT
    .add(b'/')
    .add(b'?')
    .add(b'@')
    .remove(b'\'')
    .remove(b'[')
    .remove(b']')
    .remove(b'<')
    .remove(b'>')
    .remove(b'"');

pub(super) const FUNCTIONS: Functions = &[
    ("path_segment_encode", |_, args| Ok(Value::str(&escape(argument(args)?, SEGMENT)))),
    ("path_segment_decode", |_, args| Ok(Value::string(&unescape(argument(args)?)?))),
    ("query_param_value_encode", |_, args| Ok(Value::str(&escape_query(argument(args)?)))),
    ("query_param_value_decode", |_, args| Ok(Value::string(&unescape_query(argument(args)?)?))),
    ("query_params_encode", |vm, args| {
        Ok(Value::str(&encode_parameters(&to_yaml(vm, args.exactly::<1>()?[0], Pos::default())?)?))
    }),
    ("query_params_decode", |vm, args| {
        to_starlark(vm, &decode_parameters(argument(args)?)?, Maps::Dicts)
    }),
    ("parse", |_, args| {
        let text = args.exactly::<1>()?[0].expect_str()?;
        Url::parse(text).map(url_value).map_err(|error| without_credentials(error, text))
    }),
];

const URL: Functions = &[
    ("without_user", |_, args| {
        Ok(url_value(Url { user: None, ..args.receiver::<Url>()?.clone() }))
    }),
    ("string", |_, args| Ok(Value::str(&args.receiver::<Url>()?.to_text()))),
    ("hostname", |_, args| Ok(Value::string(args.receiver::<Url>()?.hostname()))),
];

const URL_USER: Functions =
    &[("string", |_, args| Ok(Value::str(&args.receiver::<User>()?.to_text())))];

/// A URL may hold a password or a token, and an unescaped one is often why it is invalid.
fn without_credentials(error: Error, url: &str) -> Error {
    if !url.contains(['@', '?']) {
        return error.context(format_args!("parse {url:?}"));
    }
    let cause = error.message().split('"').next().unwrap_or_default().trim_end();
    Error::new(format!("cannot parse the URL: {cause}"))
        .hint("the URL is not shown, as it may hold a password; escape any '/', '#' or '%' in that")
}

fn url_value(url: Url) -> Value {
    let user = url.user.clone().map_or(Value::None, |user| {
        let password = user.password.as_ref().map_or(Value::None, |it| Value::string(it));
        let fields = [("name", Value::string(&user.name)), ("password", password)];
        Value::library_value("@ytt:url.user", URL_USER, Value::native(user), fields)
    });
    Value::library_value("@ytt:url.value", URL, Value::native(url), [("user", user)])
}

fn escape(bytes: &[u8], escaped: &'static AsciiSet) -> String {
    percent_encode(bytes, escaped).to_string()
}

fn escape_query(bytes: &[u8]) -> String {
    escape(bytes, QUERY).replace("%20", "+")
}

fn unescape(bytes: &[u8]) -> Result<Vec<u8>> {
    for at in memchr::memchr_iter(b'%', bytes) {
        let sequence = &bytes[at..bytes.len().min(at + 3)];
        if sequence.iter().filter(|byte| byte.is_ascii_hexdigit()).count() != 2 {
            fail!("invalid URL escape {:?}", String::from_utf8_lossy(sequence));
        }
    }
    Ok(percent_decode(bytes).collect())
}

fn unescape_query(bytes: &[u8]) -> Result<Vec<u8>> {
    unescape(&bytes.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect::<Vec<_>>())
}

fn encode_parameters(parameters: &yaml::Value) -> Result<String> {
    let invalid = || Error::new("expected a map of strings to lists of strings");
    let yaml::Value::Map(map) = parameters else { return Err(invalid()) };
    let mut pairs = Vec::new();
    for item in map.items() {
        let (Some(key), yaml::Value::Array(values)) = (item.key.as_bytes(), &item.value) else {
            return Err(invalid());
        };
        for value in values.iter() {
            pairs.push((key, value.value.as_bytes().ok_or_else(invalid)?));
        }
    }
    pairs.sort_by_key(|&(key, _)| key);
    let pairs = pairs
        .into_iter()
        .map(|(key, value)| format!("{}={}", escape_query(key), escape_query(value)));
    Ok(pairs.collect::<Vec<_>>().join("&"))
}

fn decode_parameters(query: &[u8]) -> Result<yaml::Value> {
    let mut parameters: BTreeMap<Vec<u8>, Vec<Item>> = BTreeMap::new();
    for pair in query.split(|byte| b"&;".contains(byte)).filter(|pair| !pair.is_empty()) {
        let mut parts = pair.splitn(2, |&byte| byte == b'=');
        let mut next = || unescape_query(parts.next().unwrap_or_default());
        parameters
            .entry(next()?)
            .or_default()
            .push(Item::new(yaml::Value::from_bytes(&next()?), Pos::default()));
    }
    let item = |(key, values): (Vec<u8>, _)| {
        Item::keyed(yaml::Value::from_bytes(&key), yaml::Value::array(values), Pos::default())
    };
    Ok(yaml::Value::map(parameters.into_iter().map(item).collect()))
}

#[derive(Clone, Default)]
struct Url {
    scheme: String,
    /// Present if the URL had `//`.
    host: Option<Vec<u8>>,
    user: Option<User>,
    /// Escaped.
    path: String,
    /// The query and the fragment, with their `?` and `#`.
    tail: String,
}

#[derive(Clone)]
struct User {
    name: Vec<u8>,
    password: Option<Vec<u8>>,
}

impl User {
    fn parse(text: &str) -> Result<Self> {
        if !text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&byte))
        {
            fail!("net/url: invalid userinfo");
        }
        let (name, password) =
            text.split_once(':').map_or((text, None), |(name, it)| (name, Some(it)));
        Ok(Self {
            name: unescape(name.as_bytes())?,
            password: password.map(|it| unescape(it.as_bytes())).transpose()?,
        })
    }

    fn to_text(&self) -> String {
        let password =
            self.password.as_ref().map(|password| format!(":{}", escape(password, USER)));
        escape(&self.name, USER) + &password.unwrap_or_default()
    }
}

/// `text` as it was written if that is a valid escaping, and otherwise escaped anew.
fn escaped_part(text: &str, escaped: &'static AsciiSet) -> Result<String> {
    let plain = unescape(text.as_bytes())?;
    let is_valid =
        text.bytes().all(|byte| b"!'()*[]%".contains(&byte) || escape(&[byte], escaped).len() == 1);
    Ok(if is_valid { text.to_owned() } else { escape(&plain, escaped) })
}

impl Url {
    fn parse(text: &str) -> Result<Self> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        if rest.bytes().any(|byte| byte.is_ascii_control()) {
            fail!("net/url: invalid control character in URL");
        }
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic())
                && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
        };
        let (scheme, rest) = match rest.split_once(':') {
            Some(("", _)) => fail!("missing protocol scheme"),
            Some((scheme, rest)) if is_scheme(scheme) => (scheme, rest),
            _ => ("", rest),
        };
        let (mut path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let mut url =
            Self { scheme: scheme.to_ascii_lowercase(), tail: query.into(), ..Self::default() };
        if !fragment.is_empty() {
            url.tail += &format!("#{}", escaped_part(fragment, FRAGMENT)?);
        }
        if !path.starts_with('/') && !scheme.is_empty() {
            return Ok(Self { path: path.into(), ..url });
        }
        if path.split('/').next().is_some_and(|first| first.contains(':')) {
            fail!("first path segment in URL cannot contain colon");
        }
        if let Some(rest) =
            path.strip_prefix("//").filter(|rest| !scheme.is_empty() || !rest.starts_with('/'))
        {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority
                .rsplit_once('@')
                .map_or((None, authority), |(user, host)| (Some(user), host));
            url.host = Some(parse_host(host)?);
            url.user = user.map(User::parse).transpose()?;
        }
        Ok(Self { path: escaped_part(path, PATH)?, ..url })
    }

    fn hostname(&self) -> &[u8] {
        let mut host = self.host.as_deref().unwrap_or_default();
        if let Some(colon) =
            memchr::memrchr(b':', host).filter(|&at| host[at + 1..].iter().all(u8::is_ascii_digit))
        {
            host = &host[..colon];
        }
        host.strip_prefix(b"[").and_then(|host| host.strip_suffix(b"]")).unwrap_or(host)
    }

    fn to_text(&self) -> String {
        let mut text =
            if self.scheme.is_empty() { String::new() } else { format!("{}:", self.scheme) };
        if let Some(host) = &self.host
            && (!host.is_empty()
                || self.user.is_some()
                || !(self.scheme.is_empty() || self.path.is_empty()))
        {
            let user = self.user.as_ref().map(|user| user.to_text() + "@");
            text.extend(["//", &user.unwrap_or_default(), &escape(host, HOST)]);
        }
        text + &self.path + &self.tail
    }
}

fn parse_host(host: &str) -> Result<Vec<u8>> {
    let port = match host.strip_prefix('[') {
        Some(bracketed) => {
            bracketed.rsplit_once(']').ok_or_else(|| Error::new("missing ']' in host"))?.1
        }
        None => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    if !port.is_empty()
        && !port.strip_prefix(':').is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_digit()))
    {
        fail!("invalid port {port:?} after host");
    }
    if let Some(invalid) =
        host.chars().find(|&c| c.is_ascii() && c != '%' && escape(&[c as u8], HOST).len() > 1)
    {
        fail!("invalid character \"{invalid}\" in host name");
    }
    let before_zone = host.split("%25").next().filter(|_| host.starts_with('[')).unwrap_or(host);
    let escapes_ascii = |after: &str| after.starts_with(|c| c < '8') && !after.starts_with("25");
    if before_zone.split('%').skip(1).any(escapes_ascii) {
        fail!("invalid URL escape in host name");
    }
    unescape(host.as_bytes())
}
