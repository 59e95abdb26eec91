//! A web server on loopback, and archives to put on it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

/// Each path's content, and how many of its next answers are cut off.
type Files = HashMap<String, (Vec<u8>, usize)>;

pub(super) struct Web {
    pub(super) authority: String,
    files: Arc<Mutex<Files>>,
}

impl Web {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web =
            Self { authority: listener.local_addr().unwrap().to_string(), files: Arc::default() };
        let files = Arc::clone(&web.files);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let target =
                    head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
                let (status, length, body) = match files.lock().unwrap().get_mut(target) {
                    None => (404, 0, Vec::new()),
                    Some((body, 0)) => (200, body.len(), body.clone()),
                    Some((body, cuts)) => {
                        *cuts -= 1;
                        (200, body.len(), body[..body.len() / 2].to_vec())
                    }
                };
                let head = format!(
                    "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n"
                );
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        web
    }

    /// Returns the address.
    pub(super) fn serve(&self, path: &str, content: impl Into<Vec<u8>>) -> String {
        self.files.lock().unwrap().insert(path.to_owned(), (content.into(), 0));
        format!("http://{}{path}", self.authority)
    }

    pub(super) fn cut_off(&self, path: &str, times: usize) {
        self.files.lock().unwrap().get_mut(path).unwrap().1 = times;
    }
}

/// A tar file with the plugin `p` in the folder `package`, marked with its version.
pub(super) fn tarball(version: &str) -> Vec<u8> {
    let manifest = serde_json::json!({ "name": "p", "version": version }).to_string();
    let files = [
        (".claude-plugin/plugin.json", &*manifest, 0o644),
        ("skills/s/SKILL.md", &plugwright_tests::skill(version), 0o644),
        ("data.txt", version, 0o644),
        ("run.sh", "true", 0o755),
        ("package.json", r#"{"scripts": {"postinstall": "touch ~/script-ran"}}"#, 0o644),
    ];
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content, mode) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(mode);
        archive.append_data(&mut header, format!("package/{path}"), content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
