//! Each kind of image gives the files that its own tool would.

use serde_json::{Value, json};

use super::servers::{IMAGE_MANIFEST, Storage};
use super::{ImageApp, layer};
use crate::support::client::Tar;
use crate::support::{assert_contains, config_map};

fn rendered(storage: &Storage, name: &str) -> Result<String, String> {
    ImageApp::new(&format!("{}/{name}", storage.open.host)).lock_and_render()
}

#[test]
fn artifacts() {
    let storage = Storage::new();
    let [a, b, c] = ["a", "b", "c"].map(config_map);
    let contents = [("a.yml", &*a), ("deep/b.yml", &b), ("tree/sub/c.yml", &c)];
    let digest = storage.push("files:1", "a.yml deep/b.yml tree", &contents);
    storage.push("whole:latest", ".", &contents);
    for name in ["files:1", &format!("files@{digest}"), "whole"] {
        assert_eq!(rendered(&storage, name).unwrap(), "a b c");
    }
    let app = ImageApp::new("");
    let fetch = json!({"image": format!("{}/files@{digest}", storage.open.host), "into": "up"});
    let steps = json!({"steps": [{"fetch": fetch}, {"ytt": {"files": ["up/tree/sub/c.yml"]}}]});
    app.write("app/ytt-cmp.yaml", &steps.to_string());
    assert_eq!(app.names().unwrap(), "c");

    // As Flux pushes it: an archive with no title.
    let config = storage.push_blob("flux", "application/vnd.cncf.flux.config.v1+json", b"{}");
    let content = layer("a.yml=a").packed();
    let content =
        storage.push_blob("flux", "application/vnd.cncf.flux.content.v1.tar+gzip", &content);
    let manifest = json!({"mediaType": IMAGE_MANIFEST, "config": config, "layers": [content]});
    storage.push_manifest("flux:1", manifest);
    assert_eq!(rendered(&storage, "flux:1").unwrap(), "a");
}

#[test]
fn images_and_indexes() {
    let storage = Storage::new();
    let layers = [
        layer("a.yml=old gone.yml=gone dir/x.yml=x opaque/y.yml=y kept/k.yml=k").packed(),
        layer("./a.yml=new .wh.gone.yml .wh.dir opaque/z.yml=z opaque/.wh..wh..opq").packed(),
        layer(r"windows\w.yml=w").0,
    ];
    let stacked = storage.push_image("image:stacked", json!({}), &layers);
    assert_eq!(rendered(&storage, "image:stacked").unwrap(), "new k z w");

    let other = storage.push_image("image:other", json!({}), &[layer("a.yml=other").packed()]);
    let index = |images: &[(&Value, &str)]| {
        let listed = |(image, platform): &(&Value, &str)| {
            let ((os, architecture), mut image) =
                (platform.split_once('/').unwrap(), (*image).clone());
            image["platform"] = json!({"os": os, "architecture": architecture});
            image
        };
        let manifests: Vec<_> = images.iter().map(listed).collect();
        let media_type = "application/vnd.oci.image.index.v1+json";
        storage
            .push_manifest("image:index", json!({"mediaType": media_type, "manifests": manifests}));
        rendered(&storage, "image:index")
    };
    assert_eq!(index(&[(&stacked, "linux/arm64"), (&other, "linux/amd64")]).unwrap(), "other");
    assert_eq!(index(&[(&stacked, "unknown/unknown"), (&other, "linux/arm64")]).unwrap(), "other");
    let refusal = index(&[(&stacked, "linux/s390x"), (&other, "linux/arm64")]).unwrap_err();
    assert_contains(&refusal, &["no image for linux/amd64"]);
}

#[test]
fn a_bundles_lock_follows_its_images() {
    let storage = Storage::new();
    let host = &storage.open.host;
    let push_web = |name| storage.push_image(name, json!({}), &[layer("web").packed()]);
    let digest = push_web("copied:web")["digest"].as_str().unwrap().to_owned();
    let original = format!("registry.example/web@{digest}");
    let images = [json!({"image": original, "annotations": {"kbld.carvel.dev/id": "web"}})];
    let lock =
        json!({"apiVersion": "imgpkg.carvel.dev/v1alpha1", "kind": "ImagesLock", "images": images});
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {image: web}}";
    let content = Tar::of(&[(".imgpkg/images.yml", &lock.to_string()), ("config/pod.yml", pod)]);
    let label = json!({"dev.carvel.imgpkg.bundle": "true"});
    let push = |name, labels: &Value| storage.push_image(name, labels.clone(), &[content.packed()]);
    push("alone:1", &label);
    push("copied:1", &label);
    push("copied:no-bundle", &json!({}));
    let bundle = push("noted:1", &label)["digest"].as_str().unwrap().replace(':', "-");
    storage.push(&format!("noted:{bundle}.image-locations.imgpkg"), "a", &[("a", "a")]);

    // One cache, since the three bundles have one digest.
    let app = ImageApp::new("");
    for (name, repository) in [
        ("alone:1", "registry.example/web"),
        ("copied:1", &format!("{host}/copied")),
        ("copied:no-bundle", "registry.example/web"),
        ("noted:1", &format!("{host}/noted")),
    ] {
        let steps = json!({"steps": [
            {"fetch": {"image": format!("{host}/{name}"), "into": "up"}},
            {"ytt": {"files": ["up/config"]}},
            {"kbld": {"files": ["up/.imgpkg/images.yml"]}},
        ]});
        app.write("app/ytt-cmp.yaml", &steps.to_string());
        app.run("lock").unwrap();
        assert_contains(&app.run("render .").unwrap(), &[&format!("image: {repository}@{digest}")]);
    }
}

#[test]
fn what_leads_out_or_is_too_large_is_refused() {
    let storage = Storage::new();
    for (content, expected) in [
        (layer("../a.yml=a").packed(), "leads outside the archive"),
        (layer("a.yml=a").link("b.yml", "/etc/passwd").packed(), "leads out of the archive"),
        (b"\x28\xb5\x2f\xfd".to_vec(), "layer 1: it is not a tar, tar.gz or zip archive"),
    ] {
        storage.push_image("bad:1", json!({}), &[content]);
        assert_contains(&rendered(&storage, "bad:1").unwrap_err(), &[expected]);
    }
    storage.push("large:1", "a.yml", &[("a.yml", &"#".repeat(2 << 20))]);
    let (app, before) =
        (ImageApp::new(&format!("{}/large:1", storage.open.host)), storage.open.blob_requests());
    assert_contains(&app.run("lock --max-package-size 1Mi").unwrap_err(), &["--max-package-size"]);
    assert_eq!(storage.open.blob_requests(), before);
    assert_contains(&rendered(&storage, "large:2").unwrap_err(), &["does not have the manifest"]);
}
