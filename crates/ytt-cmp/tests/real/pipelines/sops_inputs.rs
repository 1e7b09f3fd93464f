//! The keys and files that `sops decrypt` reads, and a key server that fails.

use std::fs;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::output;
use super::sops::Keys;
use super::web::{Web, reply};
use crate::support::{BINARY, assert_contains, files, write};

/// Shows the plain text of `a.env` in base64.
const TEMPLATE: &str = "#@ load('@ytt:data', 'data')\n#@ load('@ytt:base64', 'base64')\n\
                        apiVersion: v1\nkind: Test\nmetadata: {name: a}\n\
                        text: #@ base64.encode(data.read('a.env'))\n";

/// The plain text of `encrypted` for the project `shop`, or the error.
fn read(keys: &Keys, encrypted: &[u8], variables: &[(&str, &str)]) -> Result<Vec<u8>, String> {
    let app = files(&[("a.yml", TEMPLATE), ("ytt-cmp.yaml", "steps: [sops, ytt]")]);
    fs::write(app.path().join("a.env"), encrypted).unwrap();
    let mut render = Command::new(BINARY);
    render.arg("render").arg(app.path()).current_dir(keys.path(""));
    render.env("ARGOCD_APP_PROJECT_NAME", "shop").envs(variables.iter().copied());
    let result = render.output().unwrap();
    match String::from_utf8(result.stdout).unwrap().split_once("text: ") {
        Some((_, text)) => Ok(STANDARD.decode(text.trim()).unwrap()),
        None => Err(String::from_utf8_lossy(&result.stderr).into_owned()),
    }
}

/// What sops prints for a file `a.env` with this content.
fn sops(keys: &Keys, arguments: &[&str], content: &[u8]) -> Vec<u8> {
    fs::write(keys.path("a.env"), content).unwrap();
    let mut sops = Command::new("sops");
    sops.args(arguments).arg("a.env").current_dir(keys.path("")).env("SOPS_AGE_KEY_FILE", "shop");
    let result = sops.output().unwrap();
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&result.stderr));
    result.stdout
}

#[test]
fn dotenv_files_read_as_sops_decrypts_them() {
    let keys = Keys::new();
    let recipient = keys.recipient("shop");
    let own_key = [("SOPS_AGE_KEY_FILE", "shop")];
    for plain in [
        &b"# Ours.\r\nHOST=db\r\nPASSWORD=plum-tree\r\nLAST=a\r\n"[..],
        b"HOST=db\r\r\nPORT=1\nPASSWORD=plum-tree",
        b"\xef\xbb\xbfPASSWORD=plum-tree\r\nHOST=db\r\n",
        b"\xef\xbb\xbfHOST=db\nPASSWORD=plum-tree\n",
        b"# caf\xe9\nNAME=caf\xe9\nPASSWORD=caf\xe9\n",
        b" export HOST = [sops] \n\nEMPTY=\nPASSWORD=a\\nb\n",
    ] {
        for scope in ["--encrypted-regex=PASSWORD", "--unencrypted-suffix=_plain"] {
            let encrypted = sops(&keys, &["encrypt", "--age", &recipient, scope], plain);
            let expected = sops(&keys, &["decrypt"], &encrypted);
            assert_eq!(read(&keys, &encrypted, &own_key), Ok(expected), "{}", plain.escape_ascii());
        }
    }

    let arguments = ["encrypt", "--age", &recipient, "--encrypted-regex=PASSWORD"];
    let encrypted = String::from_utf8(sops(&keys, &arguments, b"PASSWORD=a\nHOST=db\n")).unwrap();
    for edited in [format!("\u{feff}{encrypted}"), encrypted.replace("=db\n", "=db\r\n")] {
        assert_eq!(read(&keys, edited.as_bytes(), &own_key).unwrap(), b"PASSWORD=a\nHOST=db\n");
    }
    let changed = encrypted.replace("=db\n", "=other\r\n");
    let error = read(&keys, changed.as_bytes(), &own_key).unwrap_err();
    assert_contains(&error, &["the integrity check failed"]);
}

#[test]
fn ssh_keys_are_age_keys() {
    const PLAIN: &[u8] = b"PASSWORD=plum-tree\n";
    let keys = Keys::new();
    let text = |name: &str| fs::read_to_string(keys.path(name)).unwrap();
    let generate = |name: &str, flags: &str, passphrase: &str| {
        let mut keygen = Command::new("ssh-keygen");
        keygen.args(flags.split(' ')).args(["-N", passphrase, "-C", "ada@example.com", "-f"]);
        output(keygen.arg(keys.path(name)));
        text(&format!("{name}.pub")).trim().to_owned()
    };
    let [first, second, _, _] = ["a", "b", "c", "d"].map(|name| generate(name, "-t ed25519", ""));
    let rsa = generate("rsa", "-t rsa -b 2048 -m PEM", "");
    generate("locked", "-t ed25519", "open sesame");
    write(&keys.path("mixed"), &(text("shop") + &text("a")));
    write(&keys.path("two"), &(text("b") + &text("a")));
    let groups = format!("creation_rules:\n- key_groups: [age: ['{first}'], age: ['{second}']]\n");
    write(&keys.path("groups.yaml"), &groups);

    let to = |recipient: &str| sops(&keys, &["encrypt", "--age", recipient], PLAIN);
    let [to_first, to_rsa, to_age] = [&first, &rsa, &keys.recipient("shop")].map(|key| to(key));
    let to_both = sops(&keys, &["--config=groups.yaml", "encrypt"], PLAIN);
    let with_rules = |file: &[u8], rules| read(&keys, file, &[("YTT_CMP_SOPS_AGE_KEYS", rules)]);
    for (file, rules) in [
        (&to_first, "shop=a"),
        (&to_first, "shop=shop,shop=b,shop=c,shop=d,*=a"),
        (&to_first, "shop=mixed"),
        (&to_age, "shop=mixed"),
        (&to_age, "shop=a,*=shop"),
        (&to_rsa, "shop=a,shop=rsa"),
        (&to_both, "shop=a,*=b"),
    ] {
        assert_eq!(with_rules(file, rules).as_deref(), Ok(PLAIN), "{rules}");
    }
    let variable = ("SOPS_AGE_SSH_PRIVATE_KEY_FILE", "a");
    assert_eq!(read(&keys, &to_first, &[variable]).as_deref(), Ok(PLAIN));

    for (rules, reason) in [
        ("shop=b,other=a", "the project 'shop' has no key for it"),
        ("shop=locked", "its SSH key has a passphrase"),
        ("shop=two", "it has several SSH keys"),
    ] {
        let error = read(&keys, &to_first, &[("YTT_CMP_SOPS_AGE_KEYS", rules), variable]);
        assert_contains(&error.unwrap_err(), &[reason]);
    }
}

/// A file that a template may not need stays encrypted if there is no key, but an outage says
/// nothing of that.
#[test]
fn a_key_server_that_fails_is_not_a_missing_key() {
    let keys = Keys::new();
    let encrypted = keys.encrypt("other", "a.env", "PASSWORD=plum-tree\n", &[]);
    for (status, body, expected) in [
        (503, r#"{"errors": ["Vault is sealed"]}"#, "a key server failed"),
        (403, r#"{"errors": ["permission denied"]}"#, "text is encrypted with SOPS"),
    ] {
        let server = Web::start(None, move |_, _| reply(status, body));
        let address = server.url();
        let fields = format!(
            "vault_address={address} engine_path=transit key_name=a enc=a created_at=2020-01-01T00:00:00Z"
        );
        let lines = fields.split(' ').map(|field| format!("sops_hc_vault__list_0__map_{field}\n"));
        let file = encrypted.clone() + &lines.collect::<String>();
        let variables = [
            ("YTT_CMP_SOPS_KEY_TYPES", "hc_vault"),
            ("VAULT_ADDR", &address),
            ("VAULT_TOKEN", "t"),
            ("VAULT_MAX_RETRIES", "0"),
        ];
        assert_contains(&read(&keys, file.as_bytes(), &variables).unwrap_err(), &[expected]);
    }
}
