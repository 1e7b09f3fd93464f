//! A Kubernetes API server and its etcd. Nothing runs Pods.

use std::path::PathBuf;
use std::process::Command;
use std::{env, thread};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{attempt, command, run, run_with};
use crate::support::sidecar::Server;
use crate::support::{assert_contains, files, write};

const IS_ISOLATED: &str = "YTT_CMP_TEST_IS_ISOLATED";

/// Turns on MutatingAdmissionPolicy, which is in beta in the tested Kubernetes.
pub const WITH_POLICIES: &str = "--feature-gates MutatingAdmissionPolicy=true \
    --runtime-config admissionregistration.k8s.io/v1beta1=true";

/// Runs the calling test again, with a network and processes of its own. Its servers can then have
/// fixed ports, and the application controller, which listens on every interface, finds only loopback.
pub fn isolated(test: impl FnOnce()) {
    if env::var_os(IS_ISOLATED).is_some() {
        run(&mut command("ip link set lo up"));
        return test();
    }
    let mut again = command("unshare --map-root-user --net --pid --kill-child --mount-proc");
    again.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    assert_contains(&run(again.env(IS_ISOLATED, "1")), &[" 1 passed"]);
}

/// Has the namespace `argocd`, which is the default of its commands.
pub struct Cluster {
    _servers: [Server; 2],
    directory: TempDir,
}

impl Cluster {
    /// Only for an [`isolated`] test.
    pub fn start(flags: &str) -> Self {
        let directory = files(&[("tokens.csv", "token,admin,1,system:masters\n")]);
        let start = |line: &str, log| {
            Server::start(command(line).current_dir(&directory), directory.path().join(log))
        };
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "argocd"}}],
            "users": [{"name": "test", "user": {"token": "token"}}],
            "clusters": [{"name": "test", "cluster": {
                "server": "https://127.0.0.1:6443",
                "certificate-authority": directory.path().join("certs/apiserver.crt"),
            }}],
        });
        write(&directory.path().join("kubeconfig"), &config.to_string());
        run(command("openssl genrsa -out accounts.key 2048").current_dir(&directory));

        let etcd = start(
            "etcd --data-dir etcd --listen-peer-urls http://127.0.0.1:2380 \
             --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379",
            "etcd.log",
        );
        let server = format!(
            "kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs \
             --token-auth-file tokens.csv --authorization-mode RBAC \
             --service-cluster-ip-range 10.96.0.0/24 --service-account-issuer https://127.0.0.1:6443 \
             --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
             {flags}"
        );
        let cluster = Self { _servers: [start(&server, "kube-apiserver.log"), etcd], directory };
        eventually("the API server is ready", || {
            attempt(&mut cluster.command("kubectl get --raw /readyz"), "")
        });
        cluster.add_namespace("argocd");
        cluster
    }

    /// It admits only Pods that meet the restricted Pod Security Standard.
    pub fn add_namespace(&self, name: &str) {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        self.apply(&namespace.to_string());
        self.run(&format!("kubectl -n {name} create serviceaccount default"));
    }

    pub fn add_custom_resources(&self) {
        self.apply(include_str!("crds.yaml"));
        eventually("the custom resources are served", || {
            self.get("applications,applicationsets,appprojects,podmonitors")
        });
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Points `command` at this cluster, and at no configuration of the user's.
    pub fn configure(&self, mut command: Command) -> Command {
        command.env("KUBECONFIG", self.path("kubeconfig")).env("HOME", self.directory.path());
        command
    }

    pub fn command(&self, line: &str) -> Command {
        self.configure(command(line))
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        run(&mut self.command(line))
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        run_with(&mut self.command("kubectl apply --server-side -f -"), manifests);
    }

    pub fn get(&self, object: &str) -> Result<Value, String> {
        let text = attempt(&mut self.command(&format!("kubectl get -o json {object}")), "")?;
        Ok(serde_json::from_str(&text).unwrap())
    }

    /// The object as the server made it.
    #[track_caller]
    pub fn create(&self, flags: &str, object: &Value) -> Value {
        let mut create = self.command(&format!("kubectl create -o json -f - {flags}"));
        serde_json::from_str(&run_with(&mut create, &object.to_string())).unwrap()
    }
}

/// Tries until it succeeds, at a pace that suits kubectl, and otherwise shows the last failure.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let started = std::time::Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last) => assert!(
                started.elapsed() < 2 * crate::support::PATIENCE,
                "gave up waiting until {what}:\n{last}"
            ),
        }
        thread::sleep(std::time::Duration::from_millis(500));
    }
}
