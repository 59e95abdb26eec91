//! A service that does as it is told: `{"do": ACTION, "with": TEXT}`.
//!
//! It uses only the standard library, so that `rustc` alone can make a static program of it. Tests
//! of remote services and the benchmark use it as a module.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, fs, process, thread};

/// What a service has seen, and how it feels.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) is_ill: AtomicBool,
    pub(crate) health_checks: AtomicUsize,
    pub(crate) connections: AtomicUsize,
    /// The head and body of each call.
    pub(crate) calls: Mutex<Vec<(String, String)>>,
}

#[allow(dead_code, reason = "only some of those who include this file start it as a program")]
pub(crate) fn main() -> io::Result<()> {
    if env::args().any(|argument| argument == "--exit") {
        return Ok(());
    }
    if let Ok(data) = env::var("PLUGIN_DATA") {
        fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(format!("{data}/starts"))?
            .write_all(b".")?;
    }
    if let Ok(action) = env::var("AT_START") {
        act(&action, &env::var("WITH").unwrap_or_default(), "", &State::default());
    }
    let state = Arc::new(State::default());
    state.is_ill.store(env::var("ILL").is_ok(), SeqCst);
    #[cfg(unix)]
    if let Ok(path) = env::var("PLUGIN_SOCKET") {
        accept(std::os::unix::net::UnixListener::bind(path)?.incoming().flatten(), &state);
    }
    let host = env::var("HOST").unwrap_or_else(|_| "127.0.0.1".to_owned());
    accept(
        TcpListener::bind(format!("{host}:{}", env::var("PORT").unwrap_or_default()))?
            .incoming()
            .flatten(),
        &state,
    );
    Ok(())
}

pub(crate) fn accept(
    streams: impl Iterator<Item = impl Read + Write + Send + 'static>,
    state: &Arc<State>,
) {
    for stream in streams {
        let state = state.clone();
        state.connections.fetch_add(1, SeqCst);
        thread::spawn(move || converse(stream, &state));
    }
}

fn converse(stream: impl Read + Write, state: &State) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if stream.read_line(&mut head)? == 0 {
                return Ok(());
            }
        }
        let mut body = vec![0; between(&head, "content-length: ", '\r').parse().unwrap_or(0)];
        stream.read_exact(&mut body)?;
        let body = String::from_utf8_lossy(&body).into_owned();
        let (status, answer) = if head.starts_with("GET") {
            state.health_checks.fetch_add(1, SeqCst);
            (if state.is_ill.load(SeqCst) { 503 } else { 200 }, String::new())
        } else {
            let _ = state.calls.lock().map(|mut calls| calls.push((head.clone(), body.clone())));
            match between(&body, r#""do":""#, '"') {
                "hang up" => return Ok(()),
                "endless" => {
                    stream.get_mut().write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                    return io::copy(&mut io::repeat(b' '), stream.get_mut()).map(drop);
                }
                "reflect" => {
                    (200, format!(r#"{{"error":{:?}}}"#, between(&head, "authorization: ", '\r')))
                }
                action => act(action, between(&body, r#""with":""#, '"'), &body, state),
            }
        };
        let answer = format!(
            "HTTP/1.1 {status} X\r\nlocation: /invoke\r\ncontent-length: {}\r\n\r\n{answer}",
            answer.len()
        );
        stream.get_mut().write_all(answer.as_bytes())?;
        stream.get_mut().flush()?;
    }
}

fn between<'a>(text: &'a str, start: &str, end: char) -> &'a str {
    text.split_once(start).and_then(|(_, rest)| rest.split(end).next()).unwrap_or_default()
}

fn act(action: &str, with: &str, request: &str, state: &State) -> (u16, String) {
    let data = |json: String| (200, format!(r#"{{"status":"success","data":{json}}}"#));
    let outcome = |result: io::Result<String>| {
        data(result.map_or("null".to_owned(), |text| format!("{text:?}")))
    };
    let fill = |bytes: u64| {
        fs::File::create("/tmp/full")
            .and_then(|mut file| io::copy(&mut io::repeat(1).take(bytes), &mut file))
    };
    match action {
        // A status, a space, and a body with `'` for each `"`.
        "answer" => with.split_once(' ').map_or((500, String::new()), |(status, body)| {
            (status.parse().unwrap_or(500), body.replace('\'', "\""))
        }),
        "answer bytes" => data(format!(
            "{:?}",
            "x".repeat(with.parse::<usize>().unwrap_or(0) - data(r#""""#.to_owned()).1.len())
        )),
        "sleep" => {
            if let Ok(data) = env::var("PLUGIN_DATA") {
                let _ = fs::write(format!("{data}/asleep"), "");
            }
            thread::sleep(Duration::from_secs(600));
            data("null".to_owned())
        }
        "crash" => {
            eprintln!("giving up: {with}");
            process::exit(3)
        }
        "fall ill" => data(state.is_ill.swap(true, SeqCst).to_string()),
        "variable" => outcome(env::var(with).map_err(io::Error::other)),
        "read" => {
            outcome(fs::read(with).map(|bytes| String::from_utf8_lossy(&bytes).replace('\0', " ")))
        }
        "write" => outcome(fs::write(with, "written").map(|()| "written".to_owned())),
        "connect" => outcome(TcpStream::connect(with).map(|_| "connected".to_owned())),
        "allocate" => data(std::hint::black_box(vec![1_u8; 700 << 20]).len().to_string()),
        "allocate in a child" => {
            let _ = env::current_exe().and_then(|program| {
                process::Command::new(program).env("AT_START", "allocate").status()
            });
            act("sleep", with, request, state)
        }
        "store 700 MiB" => data(fill(700 << 20).unwrap_or_default().to_string()),
        "fill" => match (fill(64 << 20), with) {
            (Ok(_), _) => data("null".to_owned()),
            (Err(_), "") => (200, r#"{"error":"cannot save"}"#.to_owned()),
            (Err(_), next) => act(next, "", request, state),
        },
        _ => data(request.to_owned()),
    }
}
