//! `model download`, against a hub on loopback that answers as Hugging Face does.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use plugwright_tests::{Run, Sandbox, sandbox};
use sha2::{Digest, Sha256};

use super::support::{Files, find_tools, model_files, write_tools};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
/// What `git hash-object` gives for `{}`.
const GIT_ID_OF_EMPTY_OBJECT: &str = "9e26dfeeb6e641a33dae4961196235bdb965b21b";
const TOKEN: &str = "hf_secret";

struct Server {
    address: String,
    /// The head of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` turns a request's head into a status with further headers, and a body.
    fn start(answer: impl Fn(&str) -> (String, Vec<u8>) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let (status, body) = answer(&head);
                seen.lock().unwrap().push(head);
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
                );
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        Self { address, requests }
    }

    fn saw(&self, text: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|head| head.contains(text))
    }
}

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A hub with the private model `owner/name`, and the storage that it sends the weights from.
fn start_hub(files: Files, stored_weights: Vec<u8>) -> (Server, Server) {
    let storage = Server::start(move |_| ("200 OK".to_owned(), stored_weights.clone()));
    let location = storage.address.clone();
    let hub = Server::start(move |head| {
        if !head.contains(&format!("authorization: Bearer {TOKEN}")) {
            return ("401 Unauthorized".to_owned(), Vec::new());
        }
        let path = head.split(' ').nth(1).unwrap().strip_prefix("/owner/name/resolve/");
        let file = path.and_then(|path| files.get_key_value(path.split_once('/')?.1));
        let Some((&name, content)) = file else { return ("404 Not Found".to_owned(), Vec::new()) };
        let hash =
            if content == b"{}" { GIT_ID_OF_EMPTY_OBJECT.to_owned() } else { sha256(content) };
        if name == "model.safetensors" {
            (
                format!("302 Found\r\nlocation: {location}/blob\r\nx-linked-etag: \"{hash}\""),
                Vec::new(),
            )
        } else if head.starts_with("GET") {
            ("200 OK".to_owned(), content.clone())
        } else {
            (format!("200 OK\r\nx-repo-commit: {COMMIT}\r\netag: W/\"{hash}\""), Vec::new())
        }
    });
    (hub, storage)
}

fn weights() -> Vec<u8> {
    model_files().remove("model.safetensors").unwrap()
}

/// Runs `model download` with these arguments against `hub`.
fn download(sandbox: &Sandbox, hub: &Server, arguments: &[&str]) -> Run {
    let mut command = sandbox.command(&[&["model", "download"], arguments].concat());
    Run::of(command.env("HF_ENDPOINT", &hub.address).env("HF_TOKEN", TOKEN))
}

fn models(sandbox: &Sandbox) -> Vec<String> {
    let mut names = sandbox.names_in(sandbox.home().join("models"));
    names.retain(|name| !name.ends_with(".lock"));
    names
}

#[test]
fn a_model_is_downloaded_only_when_asked_and_then_used() {
    let (hub, storage) = start_hub(model_files(), weights());
    let sandbox = sandbox!();
    write_tools(&sandbox);
    sandbox.ok(&["config", "set", "search.model", "owner/name"]);
    for arguments in
        [&["tools", "search", "--from", "tools.json", "weather"][..], &["model", "status"]]
    {
        Run::of(sandbox.command(arguments).env("HF_ENDPOINT", &hub.address))
            .says("plugwright model download");
    }
    assert!(!hub.saw("HTTP"));

    let run = download(&sandbox, &hub, &["-vv"]).exits(0).says("Fetching model.safetensors");
    assert!(!run.says(&sha256(&weights())).mentions(TOKEN));
    assert!(hub.saw(&format!("{COMMIT}/model.safetensors")));
    assert!(storage.saw("GET /blob") && !storage.saw(TOKEN));
    assert_eq!(find_tools(&sandbox, "umbrella"), (vec!["forecast".to_owned()], String::new()));
    download(&sandbox, &hub, &[]).exits(0).says("already downloaded");

    sandbox.write(sandbox.home().join("models/owner--name/model.safetensors"), "damaged");
    sandbox.run(&["model", "status"]).exits(1).says("plugwright model download");
    download(&sandbox, &hub, &[]).exits(0).says("Downloaded");
    assert_eq!(models(&sandbox), ["owner--name"]);

    sandbox.ok(&["model", "remove"]);
    assert_eq!(models(&sandbox), [""; 0]);
    sandbox.ok(&["model", "status"]).says("is not set");
}

#[test]
fn a_download_names_its_model_in_the_config_unless_that_has_another() {
    let (hub, _storage) = start_hub(model_files(), weights());
    let sandbox = sandbox!();
    download(&sandbox, &hub, &["owner/name"]).exits(0);
    sandbox.ok(&["config", "get", "search.model"]).says("owner/name");

    let own = sandbox.path("own");
    sandbox.write(own.join("kept"), "");
    sandbox.ok(&["config", "set", "search.model", own.to_str().unwrap()]);
    download(&sandbox, &hub, &["owner/name"]).exits(0).says("config set search.model owner/name");
    sandbox.run(&["model", "remove"]).exits(1).says("folder of your own");
    assert!(own.join("kept").exists());
}

#[test]
fn a_download_that_fails_leaves_nothing() {
    let fails = |hub: &Server, name: &str, cause: &str| {
        let sandbox = sandbox!();
        download(&sandbox, hub, &[name]).exits(1).says(cause);
        assert_eq!(models(&sandbox), [""; 0]);
        sandbox.run(&["config", "get", "search.model"]).exits(1);
    };
    let mut altered = weights();
    *altered.last_mut().unwrap() ^= 1;
    let (hub, _storage) = start_hub(model_files(), altered);
    fails(&hub, "owner/name", "checksum");
    fails(&hub, "owner/absent", "check the name");
    fails(&hub, "../name", "OWNER/NAME");
    fails(&Server::start(|_| ("200 OK".to_owned(), b"{}".to_vec())), "owner/name", "no checksum");

    let mut other_kind = model_files();
    other_kind.insert("config.json", br#"{"model_type": "mpnet"}"#.to_vec());
    let (hub, storage) = start_hub(other_kind, weights());
    fails(&hub, "owner/name", "mpnet");
    assert!(!storage.saw("GET"));
}

#[cfg(unix)]
#[test]
fn the_token_may_come_from_the_env_file_or_the_hubs_own_login() {
    use std::os::unix::fs::PermissionsExt;

    let (hub, _storage) = start_hub(model_files(), weights());
    let download = |sandbox: &Sandbox| {
        let mut command = sandbox.command(&["model", "download", "owner/name"]);
        Run::of(command.env("HF_ENDPOINT", &hub.address))
    };
    let sandbox = sandbox!();
    download(&sandbox).exits(1).says("HF_TOKEN");
    sandbox.write(".cache/huggingface/token", format!("{TOKEN}\r\n"));
    download(&sandbox).exits(0);

    let sandbox = sandbox!();
    let file = sandbox.home().join("env");
    sandbox.write(&file, format!("HF_TOKEN={TOKEN}"));
    let set_mode = |mode| std::fs::set_permissions(&file, PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o644);
    download(&sandbox).exits(1).says("chmod 600");
    set_mode(0o600);
    download(&sandbox).exits(0);
}
