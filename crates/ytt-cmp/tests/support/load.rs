//! Calls that take much memory or wait for a server, each with its right result.

use std::thread;

use serde_json::{Value, json};
use tonic::Status;

use super::client::{Client, Upload, parsed};
use super::config_map;

pub struct Call {
    pub upload: Upload,
    /// Made when it is needed, since it may be large.
    expected: Box<dyn Fn() -> Vec<Value> + Send + Sync>,
}

impl Call {
    /// Panics if the manifests are wrong.
    pub fn make(&self, client: &Client) -> Result<(), Status> {
        let manifests = parsed(&client.generate_text(&self.upload)?);
        assert!(manifests == (self.expected)(), "wrong manifests");
        Ok(())
    }
}

/// The errors of `calls`, which are all made at the same time.
pub fn at_once(client: &Client, calls: &[Call]) -> Vec<Status> {
    thread::scope(|scope| {
        let threads: Vec<_> = calls.iter().map(|call| scope.spawn(|| call.make(client))).collect();
        threads.into_iter().filter_map(|thread| thread.join().unwrap().err()).collect()
    })
}

fn object(name: String, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

/// `bytes` of values, of which the manifest holds the length.
pub fn large_values(number: usize, bytes: usize) -> Call {
    let template = format!(
        "#@ load('@ytt:data', 'data')\n---\n{}data:\n  size: #@ str(len(data.values.text))\n",
        config_map("#@ data.values.name")
    );
    let values = format!("name: app-{number}\ntext: {}\n", "x".repeat(bytes));
    let expected =
        move || vec![object(format!("app-{number}"), json!({"size": bytes.to_string()}))];
    let upload = Upload::of(&[("app.yml", &template)]).env("ARGOCD_ENV_YTT_VALUES", &values);
    Call { upload, expected: Box::new(expected) }
}

/// `count` manifests of 100 kB.
pub fn large_output(number: usize, count: usize) -> Call {
    let template = format!(
        "#@ for i in range({count}):\n---\n{}data:\n  text: #@ 'x' * 100000 + '{number}'\n#@ end\n",
        config_map("#@ 'part-' + str(i)")
    );
    let part = move |i| {
        object(format!("part-{i}"), json!({"text": format!("{}{number}", "x".repeat(100_000))}))
    };
    let expected = move || (0..count).map(part).collect();
    Call { upload: Upload::of(&[("app.yml", &template)]), expected: Box::new(expected) }
}

/// A small app beside `bytes` of other files, which no other call has and gzip cannot shrink.
pub fn large_repository(number: usize, bytes: usize) -> Call {
    let mut noise = vec![0; bytes];
    fastrand::Rng::with_seed(number as u64).fill(&mut noise);
    let app = config_map(&format!("app-{number}")) + "data: {}\n";
    let tar = super::client::Tar::of(&[("app/app.yml", &app)]).file("noise", 0o644, &noise);
    let expected = move || vec![object(format!("app-{number}"), json!({}))];
    let upload = Upload::in_chunks(&tar.packed(), 1 << 20).app("app");
    Call { upload, expected: Box::new(expected) }
}

/// A chart of `count` small manifests.
pub fn chart(number: usize, count: usize) -> Call {
    let template = format!(
        "{{{{ range until {count} }}}}\n---\n{}data:\n  app: x{number}\n{{{{ end }}}}\n",
        config_map("part-{{ . }}")
    );
    let upload = Upload::of(&[
        ("Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}"),
        ("templates/a.yaml", &template),
        ("ytt-cmp.yaml", "steps: [{helm: {chart: .}}]"),
    ]);
    let part = move |i| object(format!("part-{i}"), json!({"app": format!("x{number}")}));
    Call { upload, expected: Box::new(move || (0..count).map(part).collect()) }
}

/// An app that needs the chart `lib` of the repository `url`.
pub fn needing_chart(url: &str, version: &str) -> Upload {
    let steps = json!({"steps": [{"helm": {"repo": url, "chart": "lib", "version": version}}]});
    Upload::of(&[("ytt-cmp.yaml", &steps.to_string())])
}

/// An app whose ConfigMap is named by the key `name` of Vault's secret `secret`.
pub fn needing_vault(secret: &str) -> Upload {
    Upload::of(&[
        ("app.yml", &config_map(&format!("<path:secret/data/{secret}#name>"))),
        ("ytt-cmp.yaml", "steps: [ytt, vault]"),
    ])
}

/// Points the sidecar at a Vault.
pub fn with_vault<'c>(
    serve: &'c mut std::process::Command,
    address: &str,
    token: &str,
) -> &'c mut std::process::Command {
    serve.env("YTT_CMP_VAULT_PATHS", "*=secret");
    serve.env("VAULT_ADDR", address).env("AVP_AUTH_TYPE", "token").env("VAULT_TOKEN", token)
}
