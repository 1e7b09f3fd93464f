//! Vault's settings, from the operator's `AVP_*` and `VAULT_*` variables.

use std::path::PathBuf;

use serde_json::json;

use crate::diagnostics::{Result, refuse};
use crate::secrets::policy::PathPolicy;
use crate::tools::http::{Pem, Proxies, Tls};

const SERVICE_ACCOUNT_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// Where Vault is, how to log in, and what may be read.
#[derive(Clone)]
pub struct VaultConfig {
    pub(in crate::secrets) connection: Connection,
    pub(in crate::secrets) policy: PathPolicy,
}

#[derive(Clone)]
pub(in crate::secrets) struct Connection {
    pub(super) address: String,
    pub(super) namespace: Option<String>,
    pub(super) login: Login,
    pub(super) kv_version: String,
    pub(super) tls: Tls,
    pub(super) proxies: Proxies,
}

#[derive(Clone)]
pub(super) enum Login {
    Token(String),
    /// Posts `body` to `path`, with the content of `jwt_file` if there is one.
    Request {
        path: String,
        body: serde_json::Value,
        jwt_file: Option<PathBuf>,
    },
}

impl VaultConfig {
    /// Whether any project may read all that the login can.
    pub fn is_unguarded(&self) -> bool {
        self.policy.is_empty()
    }

    /// With no slash at its end.
    pub(in crate::secrets) fn address(&self) -> &str {
        &self.connection.address
    }

    /// `None` unless a login is configured. `paths` are `PROJECT=PREFIX` rules; with none, every
    /// project may read what Vault's policy allows. The error has a line for each problem.
    pub fn from_variables(
        variable: &dyn Fn(&str) -> Option<String>,
        paths: &[String],
    ) -> Result<Option<Self>> {
        let get =
            |name: &str| variable(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let implied = get("VAULT_ADDR").and(get("VAULT_TOKEN")).map(|_| "token".to_owned());
        let backend = get("AVP_TYPE");
        // Another backend's variables may be meant for the real argocd-vault-plugin in a script.
        if backend.as_ref().is_some_and(|backend| backend != "vault") {
            return Ok(None);
        }
        let Some(method) = get("AVP_AUTH_TYPE").or(implied).or(backend.map(|_| String::new()))
        else {
            return Ok(None);
        };
        let mut problems = Vec::new();
        let mut need = |name: &str| {
            get(name).unwrap_or_else(|| {
                problems.push(format!("{name} must be set to use Vault"));
                String::new()
            })
        };
        let address = need("VAULT_ADDR").trim_end_matches('/').to_owned();
        let request = |mount: Option<String>, default: &str, suffix: &str, body, jwt_file| {
            let mount = mount
                .or_else(|| get("AVP_MOUNT_PATH"))
                .unwrap_or_else(|| format!("auth/{default}"));
            Some(Login::Request {
                path: format!("{}/login{suffix}", mount.trim_matches('/')),
                body,
                jwt_file,
            })
        };
        let login = match method.as_str() {
            "token" => Some(Login::Token(need("VAULT_TOKEN"))),
            "approle" => {
                let body =
                    json!({"role_id": need("AVP_ROLE_ID"), "secret_id": need("AVP_SECRET_ID")});
                request(None, "approle", "", body, None)
            }
            "k8s" => {
                let file =
                    get("AVP_K8S_TOKEN_PATH").unwrap_or_else(|| SERVICE_ACCOUNT_TOKEN.into());
                let body = json!({"role": need("AVP_K8S_ROLE")});
                request(get("AVP_K8S_MOUNT_PATH"), "kubernetes", "", body, Some(file.into()))
            }
            "github" => {
                request(None, "github", "", json!({"token": need("AVP_GITHUB_TOKEN")}), None)
            }
            "userpass" => {
                let user = format!("/{}", need("AVP_USERNAME"));
                request(None, "userpass", &user, json!({"password": need("AVP_PASSWORD")}), None)
            }
            "cert" => {
                need("VAULT_CLIENT_CERT");
                let body = json!({"name": get("AVP_CERT_ROLE").unwrap_or_default()});
                request(None, "cert", "", body, None)
            }
            _ => None,
        };
        if login.is_none() {
            problems
                .push("AVP_AUTH_TYPE must be token, approle, k8s, github, userpass or cert".into());
        }
        if !(address.is_empty()
            || address.starts_with("https://")
            || address.starts_with("http://"))
        {
            problems.push("VAULT_ADDR must start with https:// or http://".into());
        }
        let kv_version = get("AVP_KV_VERSION").unwrap_or_else(|| "2".into());
        if !matches!(kv_version.as_str(), "1" | "2") {
            problems.push("AVP_KV_VERSION must be 1 or 2".into());
        }
        let client = match ["VAULT_CLIENT_CERT", "VAULT_CLIENT_KEY"].map(get) {
            [Some(certificate), Some(key)] => Some((certificate.into(), key.into())),
            [None, None] => None,
            _ => {
                problems.push("VAULT_CLIENT_CERT and VAULT_CLIENT_KEY must be set together".into());
                None
            }
        };
        let always = get("VAULT_PROXY_ADDR").or_else(|| get("VAULT_HTTP_PROXY"));
        let always = always.map(|url| Proxies::always(&url));
        if let Some(None) = always {
            // The URL may hold a password.
            problems.push("VAULT_PROXY_ADDR is not a URL".into());
        }
        let proxies = always.flatten().unwrap_or_else(|| Proxies::new(&get));
        let policy = PathPolicy::new(get("AVP_PATH_VALIDATION").as_deref(), paths, &mut problems);
        let Some(login) = login.filter(|_| problems.is_empty()) else {
            refuse!(Setting, "{}", problems.join("\n"))
        };
        let authorities = ["VAULT_CACERT", "VAULT_CAPATH"].into_iter().filter_map(get);
        let tls = Tls {
            own_authorities: authorities.map(PathBuf::from).collect(),
            other_authorities: Vec::new(),
            client: client.map(|(certificate, key)| (Pem::File(certificate), Pem::File(key))),
            server_name: get("VAULT_TLS_SERVER_NAME"),
            skip_verify: get("VAULT_SKIP_VERIFY").is_some_and(|flag| is_true(&flag)),
        };
        let namespace = get("VAULT_NAMESPACE");
        let connection = Connection { address, namespace, login, kv_version, tls, proxies };
        Ok(Some(Self { connection, policy }))
    }
}

/// As Go's `strconv.ParseBool`, with anything invalid false.
pub(crate) fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE")
}
