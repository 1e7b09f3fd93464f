//! SOPS files and mounted secrets, with real age keys and a real Vault's transit engine.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::output;
use super::vault::Vault;
use super::web::{Web, reply};
use crate::support::client::Upload;
use crate::support::fleet::{self, commit};
use crate::support::sidecar::Sidecar;
use crate::support::{BINARY, assert_contains, cases, files, write};

const PARTLY: &str = "--encrypted-regex=^(data|stringData|spec)$";
const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  password: plum-tree\n";

/// An age key for each of the projects `shop` and `other`.
pub struct Keys(TempDir);

impl Keys {
    pub fn new() -> Self {
        let keys = Self(files(&[]));
        for project in ["shop", "other"] {
            output(Command::new("age-keygen").arg("-o").arg(keys.path(project)));
        }
        keys
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn recipient(&self, project: &str) -> String {
        output(Command::new("age-keygen").arg("-y").arg(self.path(project))).trim().to_owned()
    }

    /// The file's name gives its format.
    pub fn encrypt(&self, project: &str, name: &str, text: &str, flags: &[&str]) -> String {
        write(&self.path(name), text);
        let mut sops = Command::new("sops");
        sops.args(["encrypt", "--age", &self.recipient(project)]).args(flags);
        output(sops.arg(self.path(name)))
    }
}

#[test]
fn cases() {
    let keys = Keys::new();
    let shop = |name, text: &str, flags: &[&str]| keys.encrypt("shop", name, text, flags);
    let secret = shop("a.yaml", SECRET, &[PARTLY]);
    let values = "password: plum-tree\nport: 5432\nratio: 0.25\ndebug: true\nwhen: 2020-01-02\n\
                  db: {user: quince}\nlist:\n  # A comment.\n  - medlar\n";
    let env = shop("a.env", "PASSWORD=plum-tree\nURL=\"db://${PASSWORD}\" # A comment.\n", &[]);
    let [ini, json] = [
        ("a.ini", "[db]\npassword = plum-tree\n"),
        ("a.json", r#"{"port": 5432, "password": "plum-tree"}"#),
    ]
    .map(|(name, text)| shop(name, text, &[]));
    let custom = |kind: &str| {
        let head = format!("apiVersion: example.com/v1\nkind: {kind}\nmetadata:\n  name: a\n");
        shop("a.yaml", &(head + "spec:\n  password: plum-tree\n"), &[PARTLY])
    };
    let groups = format!(
        "creation_rules:\n- key_groups: [age: [{}], age: [{}]]\n",
        keys.recipient("shop"),
        keys.recipient("other")
    );
    write(&keys.path("groups.yaml"), &groups);
    write(&keys.path("a.env"), "PASSWORD=plum-tree\n");
    let mut sops = Command::new("sops");
    let shared =
        output(sops.args(["--config=groups.yaml", "encrypt", "a.env"]).current_dir(keys.path("")));
    let as_saved_on_windows = |text: &str| format!("{{BOM}}{}", text.replace('\n', "{CR}\n"));
    cases::run(
        "sops.txt",
        &[
            ("{KEYS}", keys.0.path().to_str().unwrap()),
            ("{OTHER_RECIPIENT}", &keys.recipient("other")),
            ("{SECRET}", &secret),
            ("{WHOLE_SECRET}", &shop("a.yaml", &SECRET.replace("stringData", "data"), &[])),
            ("{OTHERS_SECRET}", &keys.encrypt("other", "a.yaml", SECRET, &[PARTLY])),
            ("{RENAMED_SECRET}", &secret.replace("name: login", "name: stolen")),
            (
                "{EDITED_SECRET}",
                &secret.replace("stringData:", "stringData:\n    pin: by-the-gate"),
            ),
            ("{BARE_SECRET}", secret.split("sops:").next().unwrap()),
            ("{WINDOWS_SECRET}", &as_saved_on_windows(&format!("# A comment.\n---\n{secret}"))),
            ("{WINDOWS_ENV}", &as_saved_on_windows(&env)),
            ("{WINDOWS_INI}", &as_saved_on_windows(&ini)),
            ("{WINDOWS_JSON}", &as_saved_on_windows(&json)),
            ("{VALUES}", &shop("a.yaml", values, &[])),
            ("{DATA_VALUES}", &shop("a.yaml", "#@data/values\n---\npassword: plum-tree\n", &[])),
            ("{NO_VALUES}", &shop("a.yaml", "# A comment.\n{}\n", &[])),
            ("{ENV}", &env),
            ("{INI}", &ini),
            ("{JSON}", &json),
            ("{BINARY}", &shop("a.bin", "plum-tree", &[])),
            ("{REPEATED_KEY}", &shop("a.bin", "#@ x = 1\nplum-tree: 1\nplum-tree: 2\n", &[])),
            ("{SHARED_ENV}", &shared),
            ("{SOPS_SECRET}", &custom("SopsSecret")),
            ("{ISSUER}", &custom("Issuer")),
        ],
    );
}

fn upload(project: &str, files: &[(&str, &str)]) -> Upload {
    Upload::of(files).env("ARGOCD_APP_PROJECT_NAME", project).env("ARGOCD_ENV_STEPS", "[sops, ytt]")
}

/// The Secret's password, or the error.
fn password(sidecar: &Sidecar, upload: &Upload) -> String {
    match sidecar.client("ytt").generate(upload) {
        Ok(objects) => objects[0]["stringData"]["password"].as_str().unwrap().to_owned(),
        Err(status) => status.message().to_owned(),
    }
}

#[test]
fn sops_runs_once_for_each_file_that_is_read_and_gets_only_its_keys() {
    let keys = Keys::new();
    let (wrapper, log) = (keys.path("sops"), keys.path("log"));
    let script = "(env | grep -o '^[A-Z_]*=' | tr -d = | sort | tr '\\n' ' '; grep -rl plum-tree \"$HOME\"; echo)";
    write(&wrapper, &format!("#!/bin/sh\n{script} >>{}\nexec sops \"$@\"\n", log.display()));
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let sidecar = Sidecar::with(&[], |command| {
        command.arg("--sops-binary").arg(&wrapper).env("SOPS_AGE_KEY_FILE", keys.path("shop"));
        command.env("AWS_SECRET_ACCESS_KEY", "a").env("SOPS_AGE_KEY_CMD", "false");
    });
    let values = keys.encrypt("shop", "a.yaml", "password: plum-tree\n", &[]);
    let template = SECRET.replace("plum-tree", "{{ .Values.password }}");
    let files = [
        ("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
        ("templates/a.yaml", &template),
        ("values.yaml", &values),
        ("second.yaml", &values),
        ("unused.yaml", &values),
    ];
    let steps = "[sops, helm: {valuesFiles: [values.yaml, second.yaml, second.yaml]}]";
    assert_eq!(
        password(&sidecar, &upload("shop", &files).env("ARGOCD_ENV_STEPS", steps)),
        "plum-tree"
    );
    let log = fs::read_to_string(log).unwrap().replace("PWD ", "");
    assert_eq!(log, "HOME PATH SOPS_AGE_KEY TMPDIR \n".repeat(2));
}

#[test]
fn rotated_keys_and_mounted_secrets_need_no_restart() {
    let keys = Keys::new();
    let mounts =
        files(&[("shop/db/..1/password", "plum-tree"), ("shop/db/..2/password", "quince")]);
    // As the kubelet lays out a Secret, and replaces it.
    let mount = |version: &str| {
        symlink(version, mounts.path().join("next")).unwrap();
        fs::rename(mounts.path().join("next"), mounts.path().join("shop/db/..data")).unwrap();
    };
    mount("..1");
    symlink("..data/password", mounts.path().join("shop/db/password")).unwrap();
    let sidecar = Sidecar::with(&[], |command| {
        command.args(["--workers=1", "--vault-paths=*={project}"]).env("AVP_TYPE", "directory");
        command.arg("--secret-dir").arg(mounts.path());
        command.arg(format!("--sops-age-keys=shop={}", keys.path("shop").display()));
    });
    let placeholder = SECRET.replace("plum-tree", "<path:shop/db#password>");
    let mounted =
        upload("shop", &[("a.yaml", &placeholder)]).env("ARGOCD_ENV_STEPS", "[ytt, vault]");
    let encrypted = upload("shop", &[("a.yaml", &keys.encrypt("other", "a.yaml", SECRET, &[]))]);
    assert_eq!(password(&sidecar, &mounted), "plum-tree");
    assert_contains(&password(&sidecar, &encrypted), &["has no key for it"]);
    mount("..2");
    fs::copy(keys.path("other"), keys.path("shop")).unwrap();
    assert_eq!(password(&sidecar, &mounted), "quince");
    assert_eq!(password(&sidecar, &encrypted), "plum-tree");
    assert!(!sidecar.server.log().contains("plum-tree"));
}

#[test]
fn a_transit_key_is_used_only_as_the_operator_allows() {
    let (vault, keys) = (Vault::start(), Keys::new());
    vault.run("secrets enable transit");
    vault.run("write -force transit/keys/shop");
    let encrypt = |name: &str, text: &str| {
        write(&keys.path(name), text);
        let key = format!("--hc-vault-transit={}/v1/transit/keys/shop", vault.address);
        output(
            vault.as_root(&mut Command::new("sops")).args(["encrypt", &key]).arg(keys.path(name)),
        )
    };
    let encrypted = encrypt("a.yaml", SECRET);
    let allowing = Sidecar::with(&[], |command| {
        vault.configure(command.args(["--sops-key-types=age,hc_vault", "--workers=1"]));
        command.arg("--vault-paths=*=transit/decrypt/{project}");
    });
    let refusing = Sidecar::with(&[], |command| _ = vault.as_root(command));
    let policy = r#"path "transit/decrypt/*" { capabilities = ["update"] }"#;
    vault.write("sys/policy/reader", json!({"policy": policy}));
    let requests = vault.audit();
    let render =
        |sidecar, project, text: &str| password(sidecar, &upload(project, &[("a.yaml", text)]));

    let elsewhere = Web::start(None, |_, _| reply(403, ""));
    for (sidecar, project, text, reason) in [
        (&refusing, "shop", encrypted.clone(), "--sops-key-types lacks hc_vault"),
        (&allowing, "other", encrypted.clone(), "'other' may not read transit/decrypt/shop"),
        (&allowing, "shop", encrypted.replace(&vault.address, &elsewhere.url()), "not VAULT_ADDR"),
        (
            &allowing,
            "shop",
            encrypted.replace("key_name: shop", "key_name: shop/../b"),
            "not the path of a transit key",
        ),
    ] {
        assert_contains(&render(sidecar, project, &text), &["cannot decrypt a.yaml", reason]);
    }
    assert_eq!(
        [requests("auth/approle/login"), requests("transit/decrypt/shop"), elsewhere.count("")],
        [0; 3]
    );

    assert_eq!(render(&allowing, "shop", &encrypted), "plum-tree");
    vault.run("lease revoke -sync -prefix auth/approle");
    assert_eq!(render(&allowing, "shop", &encrypted), "plum-tree");
    assert_eq!(requests("auth/approle/login"), 2);
}

#[test]
fn a_key_server_that_a_file_names_is_not_reached() {
    let (keys, server) = (Keys::new(), Web::start(None, |_, _| reply(403, "")));
    let sidecar = Sidecar::with(&[], |command| {
        command.arg(format!("--sops-age-keys=*={}", keys.path("{project}").display()));
        command.arg("--vault-paths=*=*");
        command.env("VAULT_ADDR", server.url()).env("VAULT_TOKEN", "t");
    });
    let key = json!({"vault_address": server.url(), "engine_path": "transit", "key_name": "a", "enc": "a", "created_at": "2020-01-01T00:00:00Z"});
    // sops matches these names whatever their case.
    for list in ["hc_vault", "HC_Vault"] {
        let flat = |prefix: &str| -> String {
            let line = |(name, value): (&String, &Value)| {
                format!("{prefix}{list}__list_0__map_{name}={}\n", value.as_str().unwrap())
            };
            key.as_object().unwrap().iter().map(line).collect()
        };
        for (name, text, place, added) in [
            ("a.yaml", "a: b", "sops:\n", format!("    {list}: [{key}]\n")),
            ("a.json", r#"{"a": "b"}"#, r#""sops": {"#, format!(r#""{list}": [{key}],"#)),
            ("a.env", "a=b", "type:str]\n", flat("sops_")),
            ("a.ini", "a=b", "[sops]\n", flat("")),
        ] {
            let file = keys.encrypt("other", name, text, &[]).replacen(
                place,
                &format!("{place}{added}"),
                1,
            );
            let steps = format!("[sops, envsubst: {{files: [{name}]}}, ytt: {{files: [b.yml]}}]");
            let render = |project| {
                let files = [(name, &*file), ("b.yml", SECRET)];
                password(&sidecar, &upload(project, &files).env("ARGOCD_ENV_STEPS", &steps))
            };
            assert_contains(&render("shop"), &[&format!("cannot decrypt {name}")]);
            assert_eq!(render("other"), "plum-tree");
        }
    }
    assert_eq!(server.count(""), 0);
}

#[test]
fn a_diff_shows_that_a_value_changed_and_neither_value() {
    let keys = Keys::new();
    let app = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, \
               spec: {project: shop, source: {repoURL: any, path: app, plugin: {name: sops-ytt}}}}";
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  token: plum-tree\n  same: quince\n";
    let root = files(&[("app.yaml", app)]);
    let objects = [
        ("secret.yaml", SECRET, "stringData\"][\"password"),
        ("settings.yaml", settings, "data\"][\"token"),
    ];
    let path = |name: &str| root.path().join("app").join(name);
    for (name, text, _) in objects {
        write(&path(name), &keys.encrypt("shop", name, text, &[PARTLY]));
    }
    commit(root.path(), "base");
    for (name, _, key) in objects {
        let mut sops = Command::new("sops");
        sops.env("SOPS_AGE_KEY_FILE", keys.path("shop")).arg("set").arg(path(name));
        output(sops.args([&format!("[\"{key}\"]"), "\"by-the-gate\""]));
    }
    let with_keys = format!("--sops-age-keys=shop={}", keys.path("shop").display());
    let with_secrets = format!("--secrets {with_keys}");
    for (flags, shown) in [
        ("--no-secrets --sops-binary=absent", "+  token: standin"),
        (&with_keys, "+  token: standin"),
        (&with_secrets, "+  token: '[redacted] (changed)'"),
    ] {
        for format in ["text", "markdown", "json"] {
            let result = fleet::run(
                root.path(),
                &format!("diff base --enable=sops-ytt --output={format} {flags}"),
                "",
            );
            let text =
                String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned();
            assert_eq!(result.status.code(), Some(1), "{text}");
            assert_contains(&text, &[shown, "+  password: '[redacted] (changed)'"]);
            for unwanted in ["plum-tree", "by-the-gate", "quince", "+  same"] {
                assert!(!text.contains(unwanted), "{text}");
            }
        }
    }
    let serve = Command::new(BINARY).args(["serve", "--no-secrets"]).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&serve.stderr), &["unexpected argument"]);
}
