//! A small web server on loopback, which remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Reply {
    pub status: u16,
    /// Each ends with CRLF.
    pub headers: String,
    pub body: Vec<u8>,
}

pub fn reply(status: u16, body: impl Into<Vec<u8>>) -> Reply {
    Reply { status, headers: String::new(), body: body.into() }
}

/// Gets a request's path, and the whole request.
type Handler = dyn Fn(&str, &str) -> Reply + Send + Sync;

pub struct Web {
    /// With the port.
    pub host: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Web {
    /// `tls` is a certificate's file and its key's.
    pub fn start(
        tls: Option<[&Path; 2]>,
        handler: impl Fn(&str, &str) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let tls = tls.map(|[certificate, key]| {
            let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
            let key = PrivateKeyDer::from_pem_file(key).unwrap();
            let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
            let builder =
                ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
            Arc::new(builder.unwrap().with_no_client_auth().with_single_cert(chain, key).unwrap())
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self { host: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let (heads, handler) = (web.heads.clone(), Arc::new(handler));
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (heads, handler, tls) = (heads.clone(), handler.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => answer(
                        StreamOwned::new(ServerConnection::new(tls).unwrap(), socket),
                        &*handler,
                        &heads,
                    ),
                    None => answer(socket, &*handler, &heads),
                });
            }
        });
        web
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host)
    }

    /// How many requests had `text` in their heads.
    pub fn count(&self, text: &str) -> usize {
        self.heads.lock().unwrap().iter().filter(|head| head.contains(text)).count()
    }
}

fn answer(
    stream: impl Read + Write,
    handler: &Handler,
    heads: &Mutex<Vec<String>>,
) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    if stream.fill_buf()?.first().is_some_and(|it| !it.is_ascii_uppercase()) {
        // A TLS handshake, which gets the answer that a real server gives.
        return stream.get_mut().write_all(b"HTTP/1.1 400 \r\n\r\n");
    }
    let mut head = String::new();
    while stream.read_line(&mut head)? > 2 {}
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    stream.read_exact(&mut body)?;
    let request = head.clone() + &String::from_utf8_lossy(&body);
    heads.lock().unwrap().push(head.clone());
    let Reply { status, headers, body } =
        handler(head.split(' ').nth(1).unwrap_or_default(), &request);
    let stream = stream.get_mut();
    write!(
        stream,
        "HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
        body.len()
    )?;
    if !head.starts_with("HEAD") {
        stream.write_all(&body)?;
    }
    stream.flush()
}
