//! The real parts that services are tried with. The tests of the binary include them too.

#[cfg(target_os = "linux")]
pub(crate) mod machine;
pub(crate) mod sample;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde_json::{Value, json};

/// The sample service as a program, built once for all tests. On Linux it is static.
pub(crate) fn sample_program() -> PathBuf {
    const SOURCE: &str = include_str!("sample.rs");
    let mut hasher = DefaultHasher::new();
    SOURCE.hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("sample-service-{:x}", hasher.finish()));
    fs::create_dir_all(&folder).unwrap();
    let lock = fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let [source, unfinished, program] =
        ["sample.rs", "unfinished", "sample"].map(|name| folder.join(name));
    if !program.exists() {
        fs::write(&source, SOURCE).unwrap();
        let mut rustc = Command::new(std::env::var("RUSTC").unwrap_or("rustc".to_owned()));
        rustc.args(["--edition=2024", "-Cstrip=symbols"]).arg(source).arg("-o").arg(&unfinished);
        rustc.args(cfg!(target_os = "linux").then_some("-Ctarget-feature=+crt-static"));
        assert!(rustc.status().unwrap().success());
        fs::rename(unfinished, &program).unwrap();
    }
    program
}

/// The sample service in this process, and a runtime that names it.
pub(crate) fn lambda() -> (Value, Arc<sample::State>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let state = Arc::<sample::State>::default();
    let shared = state.clone();
    std::thread::spawn(move || sample::accept(listener.incoming().flatten(), &shared));
    (json!({ "type": "lambda", "url": url }), state)
}
