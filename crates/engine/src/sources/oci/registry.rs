//! Requests to one repository of a registry, and where they and their credentials may go.

use std::cell::{Cell, OnceCell, RefCell};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::login::{self, Challenge, RegistryLogin};
use super::manifest::{Descriptor, MEDIA_TYPES, Manifest};
use super::reference::{ImageReference, is_digest};
use super::{bundle, digest_of, layers, unusable};
use crate::deadline::Deadline;
use crate::diagnostics::{Code, Diagnostic, Result};
use crate::repository::tree::TreeLimits;
use crate::sources::archive::PackageFiles;
use crate::sources::url::{Url, origin};
use crate::tools::http::{Headers, HttpClient, HttpError, Request, Response, is_loopback};

/// For a manifest or a token, with every try.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
const BLOB_TIMEOUT: Duration = Duration::from_secs(600);
/// The size that registries must accept of a manifest. It is also the room for an error's text.
const MAX_ANSWER_BYTES: u64 = 4 << 20;
const MAX_TAG_PAGES: usize = 1000;
const MAX_NESTED_INDEXES: usize = 4;

type Reply = Response<Vec<u8>>;

pub struct Registry<'a> {
    pub(super) image: &'a ImageReference,
    login: &'a RegistryLogin,
    client: &'a HttpClient,
    is_allowed: &'a dyn Fn(&str) -> bool,
    deadline: Deadline,
    origin: OnceCell<String>,
    /// The answer to the registry's last challenge.
    authorization: RefCell<Option<String>>,
    is_down: Cell<bool>,
}

#[derive(Clone, Copy)]
enum Wanted {
    /// A manifest, or a list of tags.
    Metadata,
    Blob {
        size: u64,
    },
    Token,
}

impl<'a> Registry<'a> {
    /// `is_allowed` judges a manifest's redirect. It gets `oci://HOST/REPOSITORY` if that leads to a
    /// registry, and otherwise the URL.
    pub(crate) fn new(
        image: &'a ImageReference,
        login: &'a RegistryLogin,
        client: &'a HttpClient,
        is_allowed: &'a dyn Fn(&str) -> bool,
        deadline: Deadline,
    ) -> Self {
        let (origin, authorization, is_down) = Default::default();
        Self { image, login, client, is_allowed, deadline, origin, authorization, is_down }
    }

    /// The digest of the image's manifest. The registry is asked even if the name has one.
    pub fn resolve(&self) -> Result<String> {
        let name = self.image.digest.as_ref().or(self.image.tag.as_ref());
        Ok(self.manifest(name.map_or("latest", String::as_str))?.0)
    }

    /// The files of the image with this digest.
    pub fn pull(&self, digest: &str, limits: &TreeLimits) -> Result<PackageFiles> {
        if !is_digest(digest) {
            return Err(Diagnostic::new(Code::Setting, format!("{digest} is not a digest")));
        }
        let mut manifest = self.manifest(digest)?.1;
        for _ in 0..MAX_NESTED_INDEXES {
            let Some(child) = manifest.chosen_child()? else {
                let mut files = layers::unpack(&manifest, limits, &|layer| self.blob(layer))?;
                bundle::relocate(self, digest, &manifest, &mut files)?;
                return Ok(files);
            };
            manifest = self.manifest(&child.digest)?.1;
        }
        Err(unusable(format!("it has {MAX_NESTED_INDEXES} indexes inside each other")))
    }

    /// Whether a request has failed because the registry itself could not be reached.
    pub fn is_down(&self) -> bool {
        self.is_down.get()
    }

    /// With its digest. `name` is a tag or a digest.
    pub(super) fn manifest(&self, name: &str) -> Result<(String, Manifest)> {
        let reply = self.get(&format!("manifests/{name}"), Wanted::Metadata)?;
        self.check_status(&reply, "the manifest")?;
        let digest = digest_of(reply.body());
        let stated =
            reply.headers().get("docker-content-digest").and_then(|text| text.to_str().ok());
        let expected = [Some(name), stated].into_iter().flatten().find(|text| is_digest(text));
        let manifest = match expected {
            Some(expected) if expected != digest => Err(mismatch("the manifest", expected)),
            _ => Manifest::parse(reply.body()),
        };
        Ok((digest, manifest?))
    }

    /// As for imgpkg, a refusal means no: some registries answer so for what they lack.
    pub(super) fn has_manifest(&self, name: &str) -> Result<bool> {
        let reply = self.get(&format!("manifests/{name}"), Wanted::Metadata)?;
        match reply.status().as_u16() {
            401 | 403 | 404 => Ok(false),
            _ => self.check_status(&reply, "a manifest").map(|()| true),
        }
    }

    pub(super) fn tags(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let (mut tags, mut query, mut bytes) = (Vec::new(), String::new(), 0);
        for _ in 0..MAX_TAG_PAGES {
            let reply = self.get(&format!("tags/list{query}"), Wanted::Metadata)?;
            self.check_status(&reply, "the repository")?;
            bytes += reply.body().len() as u64;
            if bytes > MAX_ANSWER_BYTES {
                break;
            }
            let page: Page = serde_json::from_slice(reply.body()).map_err(|_| {
                Diagnostic::public(Code::BadDownload, "the registry's answer is not a list of tags")
            })?;
            tags.extend(page.tags.into_iter().flatten());
            // Only the query is taken, so that the next page is on this registry too.
            let link = reply.headers().get("link").and_then(|link| link.to_str().ok());
            match link.and_then(|link| link.split_once('>')?.0.split_once('?')) {
                Some((_, next)) => query = format!("?{next}"),
                None => return Ok(tags),
            }
        }
        Err(Diagnostic::public(Code::Limit, "its list of tags is too long"))
    }

    /// The caller has checked the size.
    pub(super) fn blob(&self, Descriptor { digest, size, .. }: &Descriptor) -> Result<Vec<u8>> {
        let reply = self.get(&format!("blobs/{digest}"), Wanted::Blob { size: *size })?;
        self.check_status(&reply, &format!("the blob {digest}"))?;
        if reply.body().len() as u64 != *size || digest_of(reply.body()) != *digest {
            return Err(mismatch("a blob", digest));
        }
        Ok(reply.into_body())
    }

    /// Logs in if the registry asks for it. A token may also have expired.
    fn get(&self, path: &str, wanted: Wanted) -> Result<Reply> {
        let url = format!("{}/v2/{}/{path}", self.origin(), self.image.repository);
        let attempt = || self.exchange(&url, wanted, self.authorization.borrow().as_deref());
        let (reply, is_redirected) = attempt()?;
        // Another server's challenge could name any place for the password.
        let is_challenge = reply.status() == 401 && !is_redirected;
        let answer = match Challenge::of(&reply, &self.image.repository).filter(|_| is_challenge) {
            Some(Challenge::Basic) => self.login.basic(),
            Some(Challenge::Bearer(realm)) => Some(self.token(&realm)?),
            None => None,
        };
        if answer.is_none() || self.authorization.replace(answer.clone()) == answer {
            return Ok(reply);
        }
        Ok(attempt()?.0)
    }

    /// The registry could ask for the password itself, so the server that it names may have it too.
    fn token(&self, realm: &str) -> Result<String> {
        let (reply, _) = self.exchange(realm, Wanted::Token, self.login.basic().as_deref())?;
        self.check_status(&reply, "a token")?;
        let no_token = || format!("the answer of {} has no token", origin(realm));
        login::bearer(reply.body()).ok_or_else(|| Diagnostic::public(Code::NotAtHand, no_token()))
    }

    /// The last reply, and whether a redirect led to another server. That one gets no credentials.
    fn exchange(
        &self,
        url: &str,
        wanted: Wanted,
        authorization: Option<&str>,
    ) -> Result<(Reply, bool)> {
        let (timeout, max_bytes) = match wanted {
            Wanted::Blob { size } => (BLOB_TIMEOUT, size.max(MAX_ANSWER_BYTES)),
            Wanted::Metadata | Wanted::Token => (ANSWER_TIMEOUT, MAX_ANSWER_BYTES),
        };
        let deadline = Deadline(Some(Instant::now() + timeout.min(self.deadline.left())));
        let mut other_server = None;
        let attempt = || {
            other_server = None;
            let prepare = |next: &str| {
                self.check_place(next, wanted).map_err(HttpError::Invalid)?;
                if other_server.is_some() || origin(next) != origin(url) {
                    other_server = Some(origin(next));
                }
                Ok(headers(wanted, authorization.filter(|_| other_server.is_none())))
            };
            let limit = max_bytes.saturating_add(1);
            let reply = self.client.follow(url, Some(deadline.left()), limit, prepare)?;
            let failure = HttpError::Status(reply.status().as_u16());
            if failure.is_transient() { Err(failure) } else { Ok(reply) }
        };
        let is_transient =
            |result: &Result<_, _>| result.as_ref().is_err_and(HttpError::is_transient);
        match deadline.retry(attempt, is_transient) {
            Ok(reply) => Ok((reply, other_server.is_some())),
            Err(error) => {
                self.deadline.check()?;
                Err(self.failure(error, &other_server.unwrap_or_else(|| origin(url))))
            }
        }
    }

    /// `server` may be a blob store or a token server, which a firewall can block on its own.
    fn failure(&self, error: HttpError, server: &str) -> Diagnostic {
        self.is_down.set(matches!(error, HttpError::Unreachable(_)) && server == self.origin());
        match error {
            HttpError::TooLarge(_) => Diagnostic::public(Code::BadDownload, error),
            HttpError::Invalid(_) => Diagnostic::new(Code::NotAtHand, error),
            _ => Diagnostic::public(Code::NotAtHand, error).context(server),
        }
    }

    /// Says why a request must not go to `url`. It quotes no path, which may hold a signature.
    fn check_place(&self, url: &str, wanted: Wanted) -> Result<(), String> {
        let Url { scheme, login, host, path } = Url::parse(url);
        let is_local = is_loopback(url);
        let is_private = scheme == Some("https") || is_local || self.login.is_plain_http;
        let why = match wanted {
            _ if !matches!(scheme, Some("https" | "http")) || login.is_some() => {
                "which is not a plain https or http URL"
            }
            _ if is_local && !is_loopback(self.origin()) => "which is this machine",
            Wanted::Metadata | Wanted::Token if !is_private => "which has no TLS",
            // A blob is checked against its digest, so its store may be anywhere.
            Wanted::Blob { .. } | Wanted::Token => return Ok(()),
            Wanted::Metadata => {
                let place =
                    repository_in(path).map_or(url.into(), |name| format!("oci://{host}/{name}"));
                let own = format!("oci://{}/{}", self.image.api_host(), self.image.repository);
                if place == own || (self.is_allowed)(&place) {
                    return Ok(());
                }
                "which is not an allowed place"
            }
        };
        Err(format!("the registry points to {}, {why}", origin(url)))
    }

    /// `scheme://host`. A registry on this machine has no TLS if it answers without.
    fn origin(&self) -> &str {
        self.origin.get_or_init(|| {
            let [plain, secure] =
                ["http", "https"].map(|scheme| format!("{scheme}://{}", self.image.api_host()));
            let answers_plainly = || {
                let timeout = ANSWER_TIMEOUT.min(self.deadline.left());
                let request = Request::get(format!("{plain}/v2/")).body(Vec::new()).ok()?;
                let reply = self.client.send(request, Some(timeout), MAX_ANSWER_BYTES).ok()?;
                // That is how servers with TLS refuse plain HTTP.
                Some(reply.status() != 400)
            };
            let is_plain =
                self.login.is_plain_http || is_loopback(&plain) && answers_plainly() == Some(true);
            if is_plain { plain } else { secure }
        })
    }

    /// The server's own text stays out, since it must not get into a report.
    fn check_status(&self, reply: &Reply, what: &str) -> Result<()> {
        let status = reply.status().as_u16();
        let message = match status {
            200 => return Ok(()),
            401 | 403 if self.login.basic().is_some() => "the registry refuses the login".into(),
            401 | 403 => "the registry wants a login, or has no such image".into(),
            404 => format!("the registry does not have {what}"),
            _ => format!("the registry did not give {what}"),
        };
        let code = if status == 404 { Code::Setting } else { Code::NotAtHand };
        Err(Diagnostic::public(code, format!("{message} (HTTP {status})")))
    }
}

fn headers(wanted: Wanted, authorization: Option<&str>) -> Headers {
    let accept = matches!(wanted, Wanted::Metadata).then_some(MEDIA_TYPES);
    let all = [("accept", accept), ("authorization", authorization)].into_iter();
    all.filter_map(|(name, text)| Some((name, text?.into()))).collect()
}

/// The repository that a path of the registries' API is about.
fn repository_in(path: &str) -> Option<&str> {
    let (front, name) = path.split('?').next()?.strip_prefix("v2/")?.rsplit_once('/')?;
    let repository = front.strip_suffix("/manifests").or(front.strip_suffix("/tags"));
    // An escaped name could lead to another repository.
    repository.filter(|_| !name.contains('%'))
}

fn mismatch(what: &str, digest: &str) -> Diagnostic {
    Diagnostic::public(Code::BadDownload, format!("{what} does not match its digest {digest}"))
}

#[test]
fn requests_go_only_where_it_is_safe() {
    let image = ImageReference::parse("registry.test/team/shop").unwrap();
    let (login, client) = (RegistryLogin::default(), HttpClient::from_environment());
    let is_allowed = |place: &str| place == "oci://mirror.test/team/shop";
    let registry = Registry::new(&image, &login, &client, &is_allowed, Deadline::default());
    let blob = Wanted::Blob { size: 1 };
    for (wanted, url, expected) in [
        (Wanted::Metadata, "https://registry.test/v2/team/shop/manifests/1", ""),
        (Wanted::Metadata, "https://mirror.test/v2/team/shop/manifests/1", ""),
        (Wanted::Metadata, "https://registry.test/v2/other/manifests/1", "not an allowed place"),
        (Wanted::Metadata, "http://mirror.test/v2/team/shop/manifests/1", "has no TLS"),
        (Wanted::Token, "https://login.test/token", ""),
        (Wanted::Token, "http://login.test/token", "has no TLS"),
        (Wanted::Token, "https://localhost/token", "is this machine"),
        (blob, "http://store.test/a?signature=b", ""),
        (blob, "http://127.0.0.1:8080/a", "is this machine"),
        (blob, "file:///a", "not a plain https or http URL"),
    ] {
        let refusal = registry.check_place(url, wanted).err().unwrap_or_default();
        assert!(refusal.ends_with(expected) && refusal.is_empty() == expected.is_empty(), "{url}");
    }
}
