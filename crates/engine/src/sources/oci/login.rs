//! Answers a registry's challenge: with a password, or with a token from the server that it names.

use base64::prelude::{BASE64_STANDARD, Engine};
use http_auth::ChallengeParser;
use serde_json::Value as Json;

use crate::encoding::query_escape;
use crate::tools::http::Response;

#[derive(Clone, Default)]
pub struct RegistryLogin {
    pub username: String,
    pub password: String,
    /// Whether the registry has no TLS. One on this machine need not say so.
    pub is_plain_http: bool,
}

impl RegistryLogin {
    /// The value of `Authorization`, unless this is anonymous.
    pub(super) fn basic(&self) -> Option<String> {
        let pair = format!("{}:{}", self.username, self.password);
        (pair != ":").then(|| format!("Basic {}", BASE64_STANDARD.encode(pair)))
    }
}

pub(super) enum Challenge {
    Basic,
    /// With the URL that gives a token.
    Bearer(String),
}

impl Challenge {
    /// The first that we can answer.
    pub fn of(reply: &Response<Vec<u8>>, repository: &str) -> Option<Self> {
        let headers = reply.headers().get_all("www-authenticate").iter();
        let texts = headers.filter_map(|header| header.to_str().ok());
        texts.flat_map(ChallengeParser::new).flatten().find_map(|challenge| {
            let parameter = |wanted: &str| {
                let mut all = challenge.params.iter();
                Some(all.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?.1.to_unescaped())
            };
            match &*challenge.scheme.to_ascii_lowercase() {
                "basic" => Some(Self::Basic),
                "bearer" => {
                    let mut url = parameter("realm")?;
                    let scope = format!("repository:{repository}:pull");
                    for (name, text) in [("service", parameter("service")), ("scope", Some(scope))]
                    {
                        let separator = if url.contains('?') { '&' } else { '?' };
                        let escaped = text.map(|text| query_escape(text.as_bytes()));
                        url.extend(escaped.map(|text| format!("{separator}{name}={text}")));
                    }
                    Some(Self::Bearer(url))
                }
                _ => None,
            }
        })
    }
}

/// The value of `Authorization`, from a token server's answer.
pub(super) fn bearer(answer: &[u8]) -> Option<String> {
    let answer: Json = serde_json::from_slice(answer).ok()?;
    let mut tokens = ["token", "access_token"].into_iter().filter_map(|key| answer[key].as_str());
    tokens.find(|token| !token.is_empty()).map(|token| format!("Bearer {token}"))
}
