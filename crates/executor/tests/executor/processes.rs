//! What holds of processes in any environment. `interop` runs the same checks through Codex.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use plugwright_executor::{
    EnvironmentCommand, EnvironmentError, EnvironmentProcess, InheritedVariables,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};

use super::*;

/// A wrapper whose grandchild ignores `SIGTERM` and prints its id.
const STUBBORN: &str = r#"sh -c 'sh -c "trap \"\" TERM; echo \$\$; exec sleep 120"; :' & wait"#;

fn shell(script: &str) -> EnvironmentCommand {
    EnvironmentCommand::new("/bin/sh").args(["-c", script])
}

async fn run(environment: &Environment, request: EnvironmentCommand) -> (i32, String, String) {
    let mut process = environment.start(request).await.unwrap();
    let (mut stdout, mut stderr) = (process.stdout.take().unwrap(), process.stderr.take().unwrap());
    let (mut output, mut errors) = (String::new(), String::new());
    tokio::try_join!(stdout.read_to_string(&mut output), stderr.read_to_string(&mut errors))
        .unwrap();
    (process.wait().await.unwrap().code(), output, errors)
}

async fn first_line(process: &mut EnvironmentProcess) -> String {
    let mut lines = tokio::io::BufReader::new(process.stdout.as_mut().unwrap()).lines();
    lines.next_line().await.unwrap().unwrap()
}

async fn expect_gone(id: &str) {
    assert!(id.parse::<u32>().is_ok(), "`{id}` is no process id");
    for _ in 0..300 {
        let state = Command::new("ps").args(["-o", "stat=", "-p", id]).output().unwrap().stdout;
        if matches!(state.trim_ascii().first(), None | Some(b'Z')) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    panic!("process {id} is still running");
}

pub(crate) async fn check_settings(environment: &Environment) {
    let request =
        shell(r#"pwd; printf %s "$1" >&2; cat; exit 3"#).args(["sh", "a $b 'c'"]).cwd("/");
    assert_eq!(run(environment, request).await, (3, "/\n".into(), "a $b 'c'".into()));
    for (inherit, expected) in [
        (InheritedVariables::All, "y y set\n"),
        (InheritedVariables::Only(vec!["HOME".into()]), "y  set\n"),
        (InheritedVariables::Only(Vec::new()), "  set\n"),
        (InheritedVariables::Only(vec!["*".into()]), "  set\n"),
    ] {
        let request = shell(r#"echo "${HOME+y} ${CARGO_PKG_NAME+y} $OWN""#)
            .inherit(inherit)
            .env("OWN", "set");
        assert_eq!(run(environment, request).await.1, expected);
    }
    let missing = environment.start(EnvironmentCommand::new("no-such-program").piped_stdin()).await;
    assert_eq!(missing.unwrap_err(), EnvironmentError::ProgramNotFound("no-such-program".into()));
    let homeless = environment.start(shell("true").cwd("/no/such/folder")).await.unwrap_err();
    assert!(homeless.to_string().contains("working folder"), "{homeless}");
}

pub(crate) async fn check_input(environment: &Environment) {
    let large = "0123456789abcdef".repeat(128 << 10);
    assert!(
        run(environment, EnvironmentCommand::new("cat").input(large.clone())).await
            == (0, large.clone(), String::new())
    );
    assert_eq!(run(environment, shell("exit 2").input(large.clone())).await.0, 2);

    let deaf = environment.start(shell("exec sleep 120").input(large)).await.unwrap();
    assert_eq!(run(environment, shell("cat").input("beside")).await.1, "beside");
    assert!(!deaf.kill().await.unwrap().success());

    let mut process =
        environment.start(EnvironmentCommand::new("cat").piped_stdin()).await.unwrap();
    for line in ["one", "one", "two"] {
        process.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
        assert_eq!(first_line(&mut process).await, line);
    }
}

pub(crate) async fn check_a_flood_holds_up_nobody(environment: &Environment) {
    let mut flood = environment.start(EnvironmentCommand::new("yes").piped_stdin()).await.unwrap();
    assert_eq!(first_line(&mut flood).await, "y");
    assert_eq!(run(environment, shell("echo beside")).await.1, "beside\n");
    assert!(!flood.kill().await.unwrap().success());
}

pub(crate) async fn check_the_tree_ends(environment: &Environment) {
    let lease = Arc::new(());
    let mut killed = environment.start(shell(STUBBORN).keep_alive(lease.clone())).await.unwrap();
    let mut dropped = environment.start(shell(STUBBORN).piped_stdin()).await.unwrap();
    let mut exited = environment.start(shell("trap '' TERM; sleep 120 & echo $!")).await.unwrap();
    let ids = [
        first_line(&mut killed).await,
        first_line(&mut dropped).await,
        first_line(&mut exited).await,
    ];
    drop(dropped);
    assert_eq!(Arc::strong_count(&lease), 2);
    assert!(!killed.kill().await.unwrap().success());
    assert_eq!(Arc::strong_count(&lease), 1);
    assert!(exited.wait().await.unwrap().success());
    for id in ids {
        expect_gone(&id).await;
    }
}

#[tokio::test]
async fn a_process_gets_its_arguments_folder_and_variables() {
    check_settings(&Environment::local()).await;
}

#[tokio::test]
async fn input_arrives_whole_and_may_be_ignored() {
    check_input(&Environment::local()).await;
}

#[tokio::test]
async fn a_flood_holds_up_nobody() {
    check_a_flood_holds_up_nobody(&Environment::local()).await;
}

#[tokio::test]
async fn killing_dropping_or_exiting_ends_the_tree() {
    check_the_tree_ends(&Environment::local()).await;
}

#[tokio::test]
async fn a_process_may_clean_up_before_it_is_killed() {
    let script = "trap 'echo cleaned; exit 7' TERM; echo ready; while :; do sleep 0.1; done";
    let mut process = Environment::local().start(shell(script)).await.unwrap();
    assert_eq!(first_line(&mut process).await, "ready");
    assert_eq!(process.kill().await.unwrap().code(), 7);
    assert_eq!(first_line(&mut process).await, "cleaned");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_descendant_that_leaves_the_group_is_ended_too() {
    let script = r#"sh -c 'trap "" TERM; echo $$; exec sleep 120'"#;
    let mut ids = Vec::new();
    for script in [format!("setsid {script} & wait"), format!("exec setsid {script}")] {
        ids.push(first_line(&mut Environment::local().start(shell(&script)).await.unwrap()).await);
    }
    for id in ids {
        expect_gone(&id).await;
    }
}

#[test]
fn a_process_outlives_the_thread_that_started_it() {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let start = || {
        runtime.block_on(Environment::local().start(shell("read line; echo $line").piped_stdin()))
    };
    let mut process = std::thread::scope(|scope| scope.spawn(start).join()).unwrap().unwrap();
    runtime.block_on(async {
        process.stdin.as_mut().unwrap().write_all(b"alive\n").await.unwrap();
        assert_eq!(first_line(&mut process).await, "alive");
    });
}

/// Runs itself a second time, as the host.
#[tokio::test]
async fn no_descendant_outlives_a_host_that_is_killed() {
    const AS_HOST: &str = "PLUGWRIGHT_TEST_AS_HOST";
    if std::env::var_os(AS_HOST).is_some() {
        let mut process = Environment::local().start(shell(STUBBORN)).await.unwrap();
        println!("\ngrandchild {}", first_line(&mut process).await);
        process.wait().await.unwrap();
        return;
    }
    let mut host = Command::new(std::env::current_exe().unwrap())
        .args(["no_descendant_outlives_a_host_that_is_killed", "--nocapture"])
        .env(AS_HOST, "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(host.stdout.take().unwrap()).lines().map(Result::unwrap);
    let id = lines.find_map(|line| line.strip_prefix("grandchild ").map(str::to_owned)).unwrap();
    host.kill().unwrap();
    host.wait().unwrap();
    expect_gone(&id).await;
}
