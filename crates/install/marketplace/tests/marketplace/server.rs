//! An HTTP server on loopback that answers as it is told to, well or badly.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

#[derive(Clone)]
pub(crate) enum Answer {
    Body(Vec<u8>),
    /// A status, and one header line or none.
    Status(u16, String),
    /// Half of the body, and then the connection closes.
    CutOff(Vec<u8>),
    /// The headers, and then nothing until the client leaves.
    Stall,
    /// The body in this many pieces, with this pause before each.
    Trickle(Vec<u8>, usize, Duration),
}

pub(crate) fn redirect(to: &str) -> Answer {
    Answer::Status(302, format!("Location: {to}\r\n"))
}

pub(crate) fn status(code: u16) -> Answer {
    Answer::Status(code, String::new())
}

#[derive(Default)]
struct State {
    answers: HashMap<String, Vec<Answer>>,
    requests: Vec<String>,
}

pub(crate) struct Server {
    pub(crate) authority: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::start_over(|stream| stream)
    }

    /// Speaks HTTP over what `wrap` makes of each connection.
    pub(crate) fn start_over<S: Read + Write + Send + 'static>(
        wrap: impl Fn(TcpStream) -> S + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { authority: listener.local_addr().unwrap().to_string(), state: Arc::default() };
        let state = server.state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten().map(wrap) {
                let state = state.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        server
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.authority)
    }

    /// Gives these answers in turn, and the last from then on. Returns the address.
    pub(crate) fn on(&self, path: &str, answers: impl Into<Vec<Answer>>) -> String {
        self.state.lock().unwrap().answers.insert(path.to_owned(), answers.into());
        self.url(path)
    }

    pub(crate) fn file(&self, path: &str, content: impl Into<Vec<u8>>) -> String {
        self.on(path, [Answer::Body(content.into())])
    }

    /// The target of each request since the last call, with its `Authorization` if it had one.
    pub(crate) fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn serve(mut stream: impl Read + Write, state: &Mutex<State>) -> io::Result<()> {
    let head: Vec<_> = BufReader::new(&mut stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let credential =
        head.iter().find(|line| line.to_ascii_lowercase().starts_with("authorization:"));
    let answer = {
        let mut state = state.lock().unwrap();
        state.requests.push(format!("{target}{}", credential.map_or("", |line| &line[14..])));
        match state.answers.get_mut(target) {
            Some(answers) if answers.len() > 1 => answers.remove(0),
            Some(answers) => answers[0].clone(),
            None => status(404),
        }
    };
    let length = |length: usize| format!("Content-Length: {length}\r\n");
    let (code, header) = match &answer {
        Answer::Status(code, header) => (*code, header.clone()),
        Answer::Stall => (200, length(1)),
        Answer::Body(body) | Answer::CutOff(body) | Answer::Trickle(body, ..) => {
            (200, length(body.len()))
        }
    };
    stream
        .write_all(format!("HTTP/1.1 {code} X\r\nConnection: close\r\n{header}\r\n").as_bytes())?;
    match answer {
        Answer::Body(body) => stream.write_all(&body),
        Answer::CutOff(body) => stream.write_all(&body[..body.len() / 2]),
        Answer::Stall => io::copy(&mut stream, &mut io::sink()).map(drop),
        Answer::Trickle(body, pieces, pause) => {
            body.chunks(body.len().div_ceil(pieces)).try_for_each(|piece| {
                thread::sleep(pause);
                stream.write_all(piece)
            })
        }
        Answer::Status(..) => Ok(()),
    }
}
