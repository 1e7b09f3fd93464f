//! Every stage of the Dockerfile, built by buildah without a registry, and the images running.
//!
//! The bases are made from Debian's packages and this machine's Rust, the profile is `dev`, and Helm
//! and Kustomize come from archives of the programs on the `PATH`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::build_cache::BuildCache;
use super::installers::SOCKETS;
use super::{attempt, command, project, run};
use crate::support::client::{Client, Upload};
use crate::support::sidecar::{Server, children, entries, send};
use crate::support::{assert_contains, config_map, definition, files, write};

/// A store of images that ends with the test.
struct Buildah(TempDir);

impl Buildah {
    fn new() -> Self {
        let store = Self(files(&[]));
        let [graph, state] = ["graph", "state"].map(|name| json!(store.path(name)));
        let config = format!("[storage]\ndriver = 'vfs'\ngraphroot = {graph}\nrunroot = {state}\n");
        write(&store.path("storage.conf"), &config);
        store
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, line: &str) -> Command {
        let mut buildah = command(&format!("buildah {line}"));
        buildah.env("CONTAINERS_STORAGE_CONF", self.path("storage.conf"));
        buildah.env("BUILDAH_ISOLATION", "chroot");
        buildah
    }

    fn run(&self, line: &str) -> String {
        run(&mut self.command(line)).trim().to_owned()
    }

    /// An image of Debian's essential packages, apt and `packages`. Its files are kept between runs.
    fn add_base(&self, name: &str, packages: &str, variables: &[(&str, &str)]) {
        let archive = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("debian-{packages}.tar"));
        if !archive.exists() {
            let partial = archive.with_extension("partial.tar");
            run(command(&format!("mmdebstrap --variant=apt --include={packages} bookworm"))
                .arg(&partial));
            fs::rename(partial, &archive).unwrap();
        }
        let container = self.run("from scratch");
        run(self.command(&format!("add {container}")).arg(archive).arg("/"));
        let variables = variables.iter().map(|(name, value)| format!("--env={name}={value}"));
        run(self.command("config").args(variables).arg(&container));
        self.run(&format!("commit --rm {container} localhost/{name}"));
    }

    /// A new container's root, and its image's configuration.
    fn container(&self, image: &str) -> (PathBuf, Value) {
        let container = self.run(&format!("from --pull-never localhost/{image}"));
        let details: Value =
            serde_json::from_str(&self.run(&format!("inspect {container}"))).unwrap();
        (self.run(&format!("mount {container}")).into(), details["OCIv1"]["config"].clone())
    }
}

/// Lays out Helm and Kustomize as their download sites do. Returns the arguments that give their checksums.
fn make_downloads(directory: &Path) -> Vec<String> {
    let architecture = run(&mut command("dpkg --print-architecture")).trim().to_owned();
    let helm =
        ("version --template {{.Version}}", "helm-VERSION-linux-ARCH.tar.gz", "linux-ARCH/helm");
    let kustomize =
        ("version", "kustomize/VERSION/kustomize_VERSION_linux_ARCH.tar.gz", "kustomize");
    let downloads = [("helm", helm), ("helm3", helm), ("kustomize", kustomize)];
    let arguments = downloads.map(|(program, (ask_version, archive, member))| {
        // The archive's name has the tested version, so the build fails if the Dockerfile pins another.
        let version = run(&mut command(&format!("{program} {ask_version}")));
        let version = version.trim().split('+').next().unwrap();
        let fill = |text: &str| text.replace("VERSION", version).replace("ARCH", &architecture);
        let archive = directory.join(fill(archive));
        fs::create_dir_all(archive.parent().unwrap()).unwrap();
        let path = env::var_os("PATH").unwrap();
        let home = env::split_paths(&path).find(|it| it.join(program).exists()).unwrap();
        let mut tar = command(&format!("tar --dereference --transform s,.*,{}, -I", fill(member)));
        run(tar.args(["gzip -1", "-cf"]).arg(&archive).arg(program).current_dir(home));
        let name = format!("{program}_sha256_{architecture}").to_uppercase();
        let checksum =
            format!("--build-arg={name}={}", &run(command("sha256sum").arg(archive))[..64]);
        match program {
            // conda-forge has not the patch release that Argo CD ships, but the same minor one.
            "helm3" => format!("{checksum} --build-arg=HELM3_VERSION={}", &version[1..]),
            _ => checksum,
        }
    });
    let mut arguments = Vec::from(arguments);
    arguments.push(copy_sops(directory, &architecture));
    arguments
}

/// SOPS is not released in an archive.
fn copy_sops(directory: &Path, architecture: &str) -> String {
    let version = run(&mut command("sops --version --disable-version-check"));
    let version = version.split_whitespace().nth(1).unwrap();
    let copy = directory.join(format!("v{version}/sops-v{version}.linux.{architecture}"));
    fs::create_dir_all(copy.parent().unwrap()).unwrap();
    run(command("sh -c").arg(r#"cp "$(command -v sops)" "$0""#).arg(&copy));
    let checksum = run(command("sha256sum").arg(copy));
    format!("--build-arg=SOPS_SHA256_{}={}", architecture.to_uppercase(), &checksum[..64])
}

fn build_images() -> Buildah {
    let buildah = Buildah::new();
    let downloads = buildah.path("downloads");
    let checksums = make_downloads(&downloads);

    let cache = BuildCache::take();
    let rust = PathBuf::from(run(&mut command("rustc --print sysroot")).trim());
    let cargo_home = env::var_os("CARGO_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let system_path = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
    let path = format!("{}/bin:{system_path}", rust.display());
    let variables = [
        ("PATH", &*path),
        ("CARGO_HOME", cargo_home.to_str().unwrap()),
        ("CARGO_NET_OFFLINE", "true"),
    ];
    buildah.add_base(
        "rust",
        "ca-certificates,curl,gcc,libc6-dev",
        &[variables, cache.variables()].concat(),
    );
    buildah.add_base("debian", "apt", &[("PATH", system_path)]);

    let build = |flags: &str| {
        let mut build = buildah.command(&format!(
            "build --pull-never --build-arg BUILD_BASE=localhost/rust \
             --build-arg RUNTIME_BASE=localhost/debian --build-arg CARGO_PROFILE=dev \
             --build-arg HELM_URL=file:///downloads --build-arg KUSTOMIZE_URL=file:///downloads \
             --build-arg SOPS_URL=file:///downloads {flags}"
        ));
        build.arg(format!("--volume={}:/downloads", downloads.display()));
        for directory in [&rust, &cargo_home.join("registry"), &cache.directory] {
            build.arg(format!("--volume={0}:{0}", directory.display()));
        }
        attempt(build.arg(project("")), "")
    };
    let helm3_version = checksums[1].split(' ').nth(1).unwrap();
    // On a busy machine, buildah can lose the end of a failed command's output.
    let mut refusals =
        (0..3).map(|_| build(&format!("--target tools {helm3_version}")).unwrap_err());
    let refusal = refusals.find(|log| log.contains("did NOT match")).expect("a whole log");
    assert_contains(
        &refusal,
        &[
            "helm.tar.gz: FAILED",
            "helm3.tar.gz: FAILED",
            "kustomize.tar.gz: FAILED",
            "sops: FAILED",
        ],
    );
    for flags in ["--tag localhost/full", "--tag localhost/slim --target slim"] {
        build(&format!("{flags} {}", checksums.join(" "))).unwrap_or_else(|log| panic!("{log}"));
    }
    buildah
}

/// An image's own command and variables, as PID 1 on a read-only root with the chart's three volumes.
struct Container {
    server: Server,
    volumes: TempDir,
}

impl Container {
    fn start(root: &Path, config: &Value, user: &str, definitions: &[(&str, &str)]) -> Self {
        let volumes = files(definitions);
        let script = r#"set -e; root=$1 sockets=$2; shift 2
mkdir -p -m 777 sockets tmp config
mkdir -p "$root/proc" "$root/dev" "$root/${sockets%/*}/config"
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount --bind sockets "$root/$sockets"
mount --bind config "$root/${sockets%/*}/config"
mount --bind tmp "$root/tmp"
mount -o remount,bind,ro "$root"
if touch "$root/file" 2>/dev/null; then exit 1; fi
exec "$@""#;
        let list =
            |key: &str| config[key].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        let mut unshare = command("unshare --mount --net --pid --fork sh -c");
        unshare.args([script, "sh"]).arg(root).arg(SOCKETS).current_dir(&volumes);
        unshare.args(["env", "-i"]).args(list("Env"));
        unshare.args(["/usr/sbin/chroot", "--groups=", "--userspec", user]).arg(root);
        unshare.args(list("Entrypoint")).args(list("Cmd"));
        let server = Server::start(&mut unshare, volumes.path().join("log"));
        let mut container = Self { server, volumes };
        container.server.wait_until("it is ready", |it| it.log().contains(r#""message":"ready""#));
        container
    }

    fn client(&self, plugin: &str) -> Client {
        Client::new(self.volumes.path().join(format!("sockets/{plugin}.sock")))
    }

    fn signal(&self, signal: Signal) {
        children(self.server.pid()).into_iter().for_each(|init| send(signal, init));
    }
}

impl Drop for Container {
    /// A process that has changed its user no longer ends with its parent.
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

#[test]
fn both_images_build_and_render_as_any_user_on_a_read_only_root() {
    let buildah = build_images();
    for image in ["full", "slim"] {
        let (root, config) = buildah.container(image);
        assert_eq!(config["User"], "999:999");
        assert!(root.join("etc/ssl/certs/ca-certificates.crt").is_file());
        for user in ["999:999", "1000660000:0"] {
            let mut container = Container::start(&root, &config, user, &[]);
            let upload = Upload::of(&[("app.yml", &config_map("#@ 'a' + 'b'"))]);
            assert_eq!(container.client("ytt").names(&upload), ["ab"], "{image} as {user}");
            container.signal(Signal::TERM);
            assert!(container.server.wait_for_exit().success());
            if image == "full" {
                assert_its_programs_work(&root, &config, user);
            }
        }
        if image == "slim" {
            assert_eq!(entries(&root.join("usr/local/bin")), [root.join("usr/local/bin/ytt-cmp")]);
            assert!(!root.join("bin").exists() && !root.join("usr/bin").exists());
        }
    }
}

fn assert_its_programs_work(root: &Path, config: &Value, user: &str) {
    let script = "git init --quiet && ssh -G localhost >&2 && type connect-proxy >&2 && \
        /usr/local/bin/ytt -f app.yml -v user=$(id -u)";
    let spec = json!({"generate": {"command": ["bash", "-c", script]}});
    let plugin = definition("script", &spec.to_string());
    let container = Container::start(root, config, user, &[("config/script.yaml", &plugin)]);

    let template =
        format!("#@ load('@ytt:data', 'data')\n---\n{}", config_map("#@ data.values.user"));
    let id = user.split(':').next().unwrap();
    assert_eq!(container.client("script").names(&Upload::of(&[("app.yml", &template)])), [id]);

    let chart = Upload::of(&[
        (
            "ytt-cmp.yaml",
            "steps: [helm, helm: {helmMajorVersion: v3}, helm: {helmMajorVersion: v4, releaseName: b}, kustomize]",
        ),
        ("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"),
        (
            "templates/app.yaml",
            &config_map("{{ .Release.Name }}-{{ .Capabilities.HelmVersion.Version | trunc 2 }}"),
        ),
        ("kustomization.yaml", "namePrefix: big-"),
    ]);
    let mut names = container.client("ytt").names(&chart.env("ARGOCD_APP_NAME", "shop"));
    names.sort();
    assert_eq!(names, ["big-b-v4", "big-shop-v3", "big-shop-v4"]);
}
