//! Exec-servers that misbehave, played by shell scripts.

use std::time::Duration;

use plugwright_executor::{EnvironmentError, ExecServer, ResolveError};

use super::*;

const HANDSHAKE: &str =
    r#"read l; echo '{"id":1,"result":{"environmentInfo":{"cwd":"file:///"}}}'; read l;"#;
/// Answers the first two requests as a folder `/p` that holds `skills`.
const ROOT: &str = r#"read l; echo '{"id":2,"result":{"path":"file:///p"}}'; read l
    echo '{"id":3,"result":{"entries":[{"fileName":"skills","isDirectory":true,"isFile":false}]}}';"#;

fn scripted(script: &str) -> ExecServer {
    ExecServer::new("sh", ["-c", script])
}

/// The cause of the root's failure. A root on this machine is read meanwhile.
async fn failure(server: ExecServer) -> EnvironmentError {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "s/SKILL.md", SKILL);
    let provider = provider(Environment::exec_server(server));
    let (remote, local) = tokio::join!(
        provider.inspect("box", "/p"),
        provider.inspect("local", folder.path().to_str().unwrap())
    );
    assert_eq!(local.unwrap().declarations.skills.len(), 1);
    match remote.unwrap_err() {
        ResolveError::UnavailableEnvironment { cause, .. } => cause,
        other => panic!("{other}"),
    }
}

#[tokio::test]
async fn each_fault_is_named_at_whatever_stage_it_comes() {
    for stage in [String::new(), HANDSHAKE.to_owned(), format!("{HANDSHAKE}{ROOT}")] {
        for (fault, expected) in [
            ("echo 'no route' >&2; exit 255", "closed the connection (exit code 255): no route"),
            ("printf 'Welcome\\033[2J\\n'; cat >/dev/null", "not of its protocol: `Welcome"),
            (r#"echo '{"id":99,"result":{}}'; cat >/dev/null"#, "a request that was not made"),
            (r#"yes '{"method":"noise"}'"#, "a flood of messages"),
            ("cat /dev/zero", "a line of over 48 MiB"),
        ] {
            let message = failure(scripted(&format!("{stage} read l; {fault}"))).await.to_string();
            assert!(message.contains(expected) && !message.contains('\x1b'), "{fault}: {message}");
        }
    }
}

#[tokio::test]
async fn a_stall_ends_at_the_timeout() {
    let timeout = Duration::from_millis(300);
    for stage in [String::new(), format!("{HANDSHAKE}{ROOT}")] {
        let server = scripted(&format!("{stage} cat >/dev/null")).with_timeout(timeout);
        assert_eq!(failure(server).await, EnvironmentError::Stalled(timeout));
    }
}

#[tokio::test]
async fn an_answer_of_the_wrong_shape_is_refused() {
    let script = format!(r#"{HANDSHAKE} read l; echo '{{"id":2,"result":7}}'; cat >/dev/null"#);
    assert!(failure(scripted(&script)).await.to_string().contains("wrong shape"));
}

#[tokio::test]
async fn a_bad_command_is_named() {
    let server = ExecServer::from_command_line("'no such' --token secret").unwrap();
    assert!(!format!("{server:?}").contains("secret"));
    assert_eq!(failure(server).await, EnvironmentError::ProgramNotFound("no such".into()));
    for line in [" ", "ssh 'box"] {
        assert_eq!(
            ExecServer::from_command_line(line).unwrap_err(),
            EnvironmentError::InvalidCommand
        );
    }
}

#[tokio::test]
async fn the_next_use_connects_again() {
    let folder = tempfile::tempdir().unwrap();
    let script = format!(
        "mkdir '{}/tried' && exit; {HANDSHAKE}{ROOT} cat >/dev/null",
        folder.path().display()
    );
    let provider = provider(Environment::exec_server(scripted(&script)));
    assert!(provider.resolve(&in_box("/p")).await.is_err());
    assert_eq!(provider.resolve(&in_box("/p")).await, Ok(None));
}
