//! A GET with the credentials of a repository Secret, through the redirects that are allowed.

use std::time::{Duration, Instant};

use super::hosts::{ANSWER_TIMEOUT, ExchangeError};
use super::transfer::MAX_TIME;
use super::{Downloads, not_at_hand};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::sources::git::Credentials;
use crate::sources::url;
use crate::tools::http::{HttpClient, HttpError, Pem};

pub(super) struct WebReply {
    /// Where the redirects led.
    pub url: String,
    pub status: u16,
    body: Vec<u8>,
}

impl WebReply {
    /// None if the server says that it has no such file.
    pub fn content(self) -> Result<Option<Vec<u8>>> {
        let error = not_at_hand(HttpError::Status(self.status));
        match self.status {
            200..300 => Ok(Some(self.body)),
            400..500 if !matches!(self.status, 401 | 403 | 407 | 408 | 429) => Ok(None),
            _ => Err(error),
        }
    }
}

impl Downloads {
    pub(in crate::sources) fn http_client(&self) -> HttpClient {
        let authorities = self.authorities.iter().cloned().map(Pem::File);
        HttpClient::for_downloads().with_tls(|tls| tls.other_authorities.extend(authorities))
    }

    /// Only the server that `url` names gets the login.
    pub(super) fn get(
        &self,
        url: &str,
        credentials: &Credentials,
        max_bytes: u64,
    ) -> Result<WebReply, ExchangeError> {
        let client = self.client_with(credentials);
        let origin = |url: &str| url::origin(url::without_query(url));
        let (mut last, mut refusal) = (String::new(), None);
        let mut prepare = |next: &str| {
            if let Err(error) = self.visit(next) {
                refusal = Some(error.context("it is redirected"));
                return Err(HttpError::Invalid(String::new()));
            }
            last = next.to_owned();
            let login = credentials.login.authorization().filter(|_| origin(next) == origin(url));
            Ok(Vec::from_iter(login.map(|login| ("Authorization", login))))
        };
        let within = |limit: Duration| limit.min(self.deadline.left());
        let attempt = || client.follow(url, Some(within(MAX_TIME)), max_bytes, &mut prepare);
        let retries = Deadline(Some(Instant::now() + within(ANSWER_TIMEOUT)));
        let reply = retries.retry(attempt, |reply| match reply {
            Ok(reply) => HttpError::Status(reply.status().as_u16()).is_transient(),
            Err(error) => error.is_transient(),
        });
        self.deadline.check()?;
        let reply = reply.map_err(|error| match error {
            HttpError::Unreachable(reason) if origin(&last) == origin(url) => {
                ExchangeError::HostDown(reason)
            }
            HttpError::TooLarge(_) => Diagnostic::new(Code::Limit, error).into(),
            HttpError::Invalid(_) => {
                refusal.unwrap_or(Diagnostic::new(Code::Setting, error)).into()
            }
            _ => not_at_hand(error).into(),
        })?;
        Ok(WebReply { url: last, status: reply.status().as_u16(), body: reply.into_body() })
    }

    fn client_with(&self, credentials: &Credentials) -> HttpClient {
        let pem = |text: &String| (!text.is_empty()).then(|| Pem::Text(text.clone()));
        self.http_client().with_proxy(&credentials.proxy, &credentials.no_proxy).with_tls(|tls| {
            tls.other_authorities.extend(pem(&credentials.authorities));
            tls.client = pem(&credentials.client_certificate).zip(pem(&credentials.client_key));
            tls.skip_verify = credentials.is_insecure;
        })
    }
}
