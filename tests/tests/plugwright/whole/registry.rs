//! An npm registry on loopback, and plugins that depend on its packages.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    /// Each request's line and headers.
    requests: Vec<String>,
}

pub(super) struct Registry {
    pub(super) authority: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let authority = listener.local_addr().unwrap().to_string();
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                let mut state = shared.lock().unwrap();
                let file = state.files.get(head.split(' ').nth(1).unwrap_or_default()).cloned();
                state.requests.push(head);
                let status = if file.is_some() { 200 } else { 404 };
                let body = file.unwrap_or_default();
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
                );
                stream.write_all(&[head.as_bytes(), &body].concat()).ok();
            }
        });
        Self { authority, state }
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.authority)
    }

    pub(super) fn serve(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state.lock().unwrap().files.insert(path.to_owned(), content.into());
    }

    /// The requests since the last call.
    pub(super) fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// Publishes a package whose module exports `<name> <version>`, and returns its lock entry.
    pub(super) fn publish(&self, name: &str, version: &str) -> Value {
        let manifest = json!({
            "name": name, "version": version, "bin": "index.js",
            "scripts": { "postinstall": "touch $HOME/ran" },
        });
        let mut tar = tar::Builder::new(Vec::new());
        for (path, content) in [
            ("package/package.json", manifest.to_string()),
            ("package/index.js", format!("module.exports = '{name} {version}'")),
        ] {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            header.set_mode(0o644);
            header.set_entry_type(tar::EntryType::Regular);
            tar.append_data(&mut header, path, content.as_bytes()).unwrap();
        }
        let tarball = tar.into_inner().unwrap();
        let integrity = format!("sha512-{}", STANDARD.encode(Sha512::digest(&tarball)));
        let path = format!("/{name}/-/{name}-{version}.tgz");
        self.serve(&path, tarball);
        let resolved = format!("{}{path}", self.url());
        let dist = json!({ "tarball": resolved, "integrity": integrity });
        let release = json!({ "name": name, "version": version, "dist": dist });
        let document = json!({ "name": name, "dist-tags": { "latest": version }, "versions": { version: release } });
        self.serve(&format!("/{name}"), document.to_string());
        json!({ "version": version, "resolved": resolved, "integrity": integrity })
    }
}

pub(super) const MANIFEST: &str = r#"{"dependencies": {"helper": "*"}}"#;

pub(super) fn lock(packages: &Value) -> String {
    json!({ "lockfileVersion": 3, "packages": packages }).to_string()
}
