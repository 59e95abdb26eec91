//! How many round trips' time it takes to read a root through a slow link.
//!
//! `cargo bench -p plugwright-executor --bench remote_root -- ["SERVER COMMAND" [FOLDER]]`
//!
//! The command may also come from `PLUGWRIGHT_EXEC_SERVER`, or the binary from `PLUGWRIGHT_CODEX`.
//! The folder may come from `PLUGWRIGHT_BENCH_PLUGIN`; without one, a plugin is generated.

use std::error::Error;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use plugwright_executor::{Environment, EnvironmentManager, ExecServer, ExecutorPluginProvider};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ADDED_DELAY: Duration = Duration::from_millis(20);
const TARGET: f64 = 10.0;
const RUNS: usize = 9;
const SKILLS: usize = 60;
const RELAY: &str = "--relay";

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [flag, program, rest @ ..] = arguments.as_slice()
        && flag == RELAY
    {
        return relay(program, rest);
    }
    let given =
        |index: usize, variable| arguments.get(index).cloned().or_else(|| env::var(variable).ok());
    let scratch = tempfile::tempdir()?;
    let server = match (given(0, "PLUGWRIGHT_EXEC_SERVER"), env::var("PLUGWRIGHT_CODEX")) {
        (Some(line), _) => shlex::split(&line).ok_or("the command has an unclosed quote")?,
        (None, Ok(codex)) => {
            let home = format!("CODEX_HOME={}", scratch.path().display());
            ["env", &home, &codex, "exec-server", "--listen", "stdio"].map(str::to_owned).to_vec()
        }
        (None, Err(_)) => {
            println!("skipped: give an exec-server command, or set PLUGWRIGHT_CODEX");
            return Ok(());
        }
    };
    let folder = match given(1, "PLUGWRIGHT_BENCH_PLUGIN") {
        Some(folder) => folder,
        None => generate(&scratch.path().join("generated"))?,
    };
    tokio::runtime::Runtime::new()?.block_on(measure(server, &folder))
}

async fn measure(server: Vec<String>, folder: &str) -> Result<()> {
    let words = [RELAY.to_owned()].into_iter().chain(server);
    let environment =
        Environment::exec_server(ExecServer::new(env::current_exe()?.to_string_lossy(), words));
    // This also connects, which is paid once for an environment and not for each root.
    let path = [environment.absolute(folder).await?];
    let (files, environments) = (environment.file_system(), EnvironmentManager::new());
    environments.insert("far", environment);
    let provider = ExecutorPluginProvider::new(environments);

    let (mut trips, mut reads, mut skills) = (Vec::new(), Vec::new(), 0);
    for _ in 0..RUNS {
        let start = Instant::now();
        files.metadata(&path).await?;
        trips.push(start.elapsed());
        let start = Instant::now();
        skills = provider.inspect("far", folder).await?.declarations.skills.len();
        reads.push(start.elapsed());
    }
    let (trip, read) = (median(trips), median(reads));
    println!("{skills} skills: a round trip takes {trip:.1?}, the whole root {read:.1?}");
    println!("root / round trip: {:.1} (target: at most {TARGET})", read.div_duration_f64(trip));
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn generate(root: &Path) -> Result<String> {
    let write = |path: &str, text: &str| {
        fs::create_dir_all(root.join(path).parent().unwrap_or(root))?;
        fs::write(root.join(path), text)
    };
    write(".codex-plugin/plugin.json", r#"{"name": "generated"}"#)?;
    write(".mcp.json", r#"{"mcpServers": {"one": {"command": "one"}}}"#)?;
    write(
        "hooks/hooks.json",
        r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#,
    )?;
    let skill =
        format!("---\ndescription: Does one thing.\n---\n{}", "Take the next step.\n".repeat(500));
    for number in 0..SKILLS {
        let folder = format!("skills/group-{}/skill-{number}", number % 4);
        write(&format!("{folder}/SKILL.md"), &skill)?;
        write(&format!("{folder}/agents/openai.yaml"), "interface:\n  display_name: One\n")?;
    }
    Ok(root.to_string_lossy().into_owned())
}

/// Runs the server, and holds its traffic for half the delay in each direction.
fn relay(program: &str, arguments: &[String]) -> Result<()> {
    let mut server = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    if let (Some(stdin), Some(stdout)) = (server.stdin.take(), server.stdout.take()) {
        thread::spawn(|| delay(io::stdin(), stdin));
        delay(stdout, io::stdout())?;
    }
    server.wait()?;
    Ok(())
}

fn delay(mut from: impl Read + Send + 'static, mut to: impl Write) -> io::Result<()> {
    let (sender, in_flight) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            sender.send((Instant::now() + ADDED_DELAY / 2, buffer[..count].to_vec())).ok();
        }
    });
    for (due, bytes) in in_flight {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        to.write_all(&bytes)?;
        to.flush()?;
    }
    Ok(())
}
