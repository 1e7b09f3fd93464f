//! Packages from URLs.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::*;
use crate::git::servers::{Certificates, listen};
use crate::git::{basic, secrets};
use crate::pipelines::output;
use crate::support::client::Tar;
use crate::support::wait_until;

#[test]
fn a_file_that_changes_is_an_error_until_the_lock_is_updated() {
    let served = Arc::new(Mutex::new(config_map("old")));
    let content = served.clone();
    let web = Web::start(None, move |_, _| reply(200, content.lock().unwrap().clone()));
    let mut checkout =
        Checkout::fetching(&[&format!("url: '{}/a.yaml?v=1', into: a.yaml", web.url())]);
    checkout.run("lock", 0);
    *served.lock().unwrap() = config_map("new");
    checkout.assert_renders(&["old"]);
    assert_eq!(web.count("GET"), 1);
    checkout.empty_cache();
    checkout.assert_fails("render app", &["a.yaml", "but it is pinned to", "lock --update"]);
    checkout.assert_fails("render app --offline", &["not in the cache"]);
    checkout.run("lock --update", 0);
    checkout.assert_renders(&["new"]);
}

#[test]
fn an_archive_is_unpacked_and_its_parts_share_a_download() {
    let repository = library("a");
    for name in ["a.tar.gz", "a.tgz", "a.zip"] {
        repository.git(&format!("archive --prefix=lib-1.0/ --output {name} HEAD"));
    }
    let root = repository.path().to_owned();
    let web = Web::start(None, move |path, _| reply(200, fs::read(root.join(&path[1..])).unwrap()));
    for name in ["a.tar.gz", "a.tgz", "a.zip"] {
        let url = format!("url: '{}/{name}'", web.url());
        let checkout = Checkout::fetching(&[
            &format!("{url}, path: lib-1.0/config, into: one"),
            &format!("{url}, path: lib-1.0/other/b.yml, into: two.yml"),
        ]);
        checkout.run("lock", 0);
        checkout.assert_renders(&["a", "other"]);
        checkout.write("app/ytt-cmp.yaml", &steps(&[&format!("{url}, path: config, into: one")]));
        checkout.assert_fails("render app", &["it has no config", "lib-1.0"]);
        assert_eq!(web.count(name), 1);
    }
}

#[test]
fn a_download_that_cannot_be_used_is_refused_and_not_pinned() {
    let web = Web::start(None, |path, _| match path {
        "/climbs.tgz" => reply(200, Tar::of(&[("../a.yml", "")]).packed()),
        "/links.tgz" => reply(200, Tar::default().link("a.yml", "../b.yml").packed()),
        "/swells.tgz" => reply(200, Tar::of(&[("a.yml", &" ".repeat(200_000))]).packed()),
        "/large.yaml" => reply(200, " ".repeat(200_000)),
        "/page.zip" => reply(200, "<p>back soon</p>"),
        _ => reply(404, ""),
    });
    for (name, error) in [
        ("climbs.tgz", "../a.yml"),
        ("links.tgz", "a.yml"),
        ("swells.tgz", "--max-package-size"),
        ("large.yaml", "--max-package-size"),
        ("page.zip", "not a tar"),
        ("none.yaml", "404"),
    ] {
        let checkout = Checkout::fetching(&[&format!("url: '{}/{name}', into: a.yml", web.url())]);
        checkout.assert_fails("lock --max-package-size 100k", &[name, error]);
        assert_eq!(checkout.lock_file(), "");
    }
}

#[test]
fn a_download_that_is_cut_or_killed_leaves_nothing_to_trip_over() {
    let requests = Arc::new(AtomicUsize::new(0));
    let (count, content) = (requests.clone(), config_map("whole"));
    let host = listen(move |mut socket| {
        _ = socket.read(&mut [0; 4096])?;
        let (first, second) = content.split_at(20);
        write!(socket, "HTTP/1.1 200 \r\nContent-Length: {}\r\n\r\n{first}", content.len())?;
        match count.fetch_add(1, Ordering::SeqCst) {
            0 => socket.read_to_end(&mut Vec::new()).map(drop),
            1 => Ok(()),
            _ => socket.write_all(second.as_bytes()),
        }
    });
    let checkout =
        Checkout::fetching(&[&from_url(&format!("http://{host}/a"), &config_map("whole"))]);
    let mut render = checkout.command("render app").spawn().unwrap();
    wait_until("half is sent", || requests.load(Ordering::SeqCst) == 1);
    render.kill().unwrap();
    render.wait().unwrap();
    checkout.assert_renders(&["whole"]);
    assert_eq!(requests.load(Ordering::SeqCst), 3);
}

#[test]
fn a_kept_package_that_is_damaged_is_fetched_again() {
    let web = site("whole");
    let checkout = Checkout::fetching(&[&from_url(&web.url(), &config_map("whole"))]);
    checkout.assert_renders(&["whole"]);
    let damage = "sed -i s/whole/wrong/ packages/entry-*";
    output(Command::new("sh").args(["-c", damage]).current_dir(&checkout.cache));
    checkout.assert_renders(&["whole"]);
    assert_eq!(web.count("GET"), 2);
}

#[test]
fn a_login_goes_only_to_the_server_that_it_is_for() {
    let (certificates, store) = (Certificates::new(), site("private"));
    let [certificate, key] = ["server.crt", "server.key"].map(|name| certificates.path(name));
    let (target, accepted) = (store.url(), [basic("reader", "plum"), "Bearer pear".into()]);
    let web = Web::start(Some([&certificate, &key]), move |_, head| {
        match accepted.iter().any(|login| head.contains(login)) {
            true => redirect(&target),
            false => reply(401, ""),
        }
    });
    let (origin, authority) = (format!("https://{}", web.host), certificates.text("ca.crt"));
    let mut checkout =
        Checkout::fetching(&[&from_url(&format!("{origin}/team/a"), &config_map("private"))]);
    checkout.assert_fails("render app", &["certificate"]);
    for (login, is_let_in) in [
        (&[("username", "reader"), ("password", "plum")][..], true),
        (&[("bearerToken", "pear")], true),
        (&[], false),
    ] {
        let given =
            secrets(&[
                &[login, &[("url", &format!("{origin}/team")), ("ca.crt", &authority)]].concat()
            ]);
        checkout.variables = vec![("YTT_CMP_GIT_CREDENTIALS", given.path().into())];
        match is_let_in {
            true => checkout.assert_renders(&["private"]),
            false => checkout.assert_fails("render app", &["401", "--git-credentials"]),
        }
    }
    assert_eq!([store.count("GET"), store.count("uthorization")], [2, 0]);
}
