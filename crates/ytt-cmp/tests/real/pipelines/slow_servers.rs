//! A chart repository and a Vault that stop answering, and later go on.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use serde_json::json;

use super::chart_server::Served;
use super::vault::Vault;
use super::web::Web;
use crate::git::servers::listen;
use crate::support::client::Upload;
use crate::support::load::{needing_chart, needing_vault};
use crate::support::sidecar::Sidecar;
use crate::support::{assert_contains, config_map, wait_until};

const CALLS: usize = 12;

/// A TCP proxy that holds every connection until it is opened.
struct Valve {
    host: String,
    is_open: Arc<AtomicBool>,
    connections: Arc<AtomicUsize>,
}

impl Valve {
    fn before(target: &str) -> Self {
        let (is_open, connections) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default());
        let (open, count, target) = (is_open.clone(), connections.clone(), target.to_owned());
        let host = listen(move |client| {
            count.fetch_add(1, Ordering::SeqCst);
            wait_until("the valve opens", || open.load(Ordering::SeqCst));
            let server = TcpStream::connect(&target)?;
            let pipe = |mut from: &TcpStream, mut to: &TcpStream| {
                io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Write))
            };
            thread::scope(|scope| {
                scope.spawn(|| pipe(&client, &server));
                pipe(&server, &client)
            })
        });
        Self { host, is_open, connections }
    }
}

/// Has `CALLS` calls wait at `valve`, renders `others` meanwhile, and returns each call's first name.
fn names_after_waiting(
    sidecar: &Sidecar,
    valve: &Valve,
    upload: impl Fn(usize) -> Upload,
    others: &[(Upload, &str)],
) -> Vec<String> {
    thread::scope(|scope| {
        let call = |number| {
            let upload = upload(number);
            scope.spawn(move || sidecar.client("ytt").names(&upload).remove(0))
        };
        let calls: Vec<_> = (0..CALLS).map(call).collect();
        sidecar.wait_for_metric("waiting_for_servers", CALLS as f64);
        assert_eq!(sidecar.metric("renders_running"), 2.0);
        assert!(valve.connections.load(Ordering::SeqCst) <= 2);
        for (upload, name) in others {
            assert_eq!(sidecar.client("ytt").names(upload), [*name]);
        }
        valve.is_open.store(true, Ordering::SeqCst);
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    })
}

fn plain() -> (Upload, &'static str) {
    (Upload::of(&[("app.yml", &config_map("plain"))]), "plain")
}

#[test]
fn a_chart_repository_that_hangs_holds_up_no_other_app() {
    let served = Served::new();
    let web = Web::start(None, move |target, _| served.answer(target));
    let valve = Valve::before(&web.host);
    let sidecar = Sidecar::with(&[], |serve| _ = serve.arg("--workers=1"));
    let others = [plain(), (needing_chart(&format!("{}/charts", web.url()), "2.0.0"), "lib")];
    let url = format!("http://{}/charts", valve.host);
    let upload = |number: usize| needing_chart(&url, ["1.0.0", "1.1.0"][number % 2]);
    assert_eq!(names_after_waiting(&sidecar, &valve, upload, &others), ["lib"; CALLS]);
    assert_eq!(sidecar.metric(r#"render_restarts_total{reason="server"}"#), CALLS as f64 - 2.0);
    assert_eq!([web.count("lib-1.0.0.tgz"), web.count("lib-1.1.0.tgz")], [1, 1]);
}

#[test]
fn a_vault_that_hangs_holds_up_no_other_app() {
    let vault = Vault::start();
    let names: Vec<_> = (0..CALLS).map(|number| format!("secret-{number}")).collect();
    for name in &names {
        vault.write(&format!("secret/data/{name}"), json!({"data": {"name": name}}));
    }
    let valve = Valve::before(vault.address.trim_start_matches("https://"));
    let sidecar = Sidecar::with(&[], |serve| {
        vault.as_root(serve).env("VAULT_ADDR", format!("https://{}", valve.host));
        serve.env("AVP_AUTH_TYPE", "token").arg("--workers=1");
    });
    let upload = |number: usize| needing_vault(&names[number]);
    assert_eq!(names_after_waiting(&sidecar, &valve, upload, &[plain()]), names);
}

#[test]
fn calls_that_run_out_of_time_name_the_server() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let host = silent.local_addr().unwrap().to_string();
    let sidecar = Sidecar::with(&[], |serve| _ = serve.arg("--workers=1"));
    let upload = needing_chart(&format!("http://{host}"), "1.0.0");
    let client = sidecar.client("ytt").deadline(std::time::Duration::from_secs(10));
    let errors: Vec<_> = thread::scope(|scope| {
        let call = |_| scope.spawn(|| client.generate(&upload).unwrap_err().message().to_owned());
        let calls: Vec<_> = (0..CALLS).map(call).collect();
        calls.into_iter().map(|call| call.join().unwrap()).collect()
    });
    errors.iter().for_each(|error| assert_contains(error, &[&host]));
    let waiting = format!("while waiting behind other renders for the chart server {host}");
    assert_contains(&errors.concat(), &[&waiting]);
}
