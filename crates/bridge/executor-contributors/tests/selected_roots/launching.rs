#![cfg(unix)]

use futures::{AsyncReadExt, AsyncWriteExt};
use plugwright_executor_contributors::process_launcher;
use plugwright_registry::ProcessRequest;

use super::*;

#[tokio::test]
async fn closing_the_input_ends_a_filter() {
    let launcher = process_launcher(&EnvironmentManager::with_local(), "local");
    let mut process = launcher.start(ProcessRequest::new("/bin/cat", [""; 0])).await.unwrap();
    process.stdin.write_all(b"tide").await.unwrap();
    process.stdin.close().await.unwrap();
    assert!(process.stdin.write_all(b"late").await.is_err());
    let mut output = String::new();
    process.stdout.read_to_string(&mut output).await.unwrap();
    assert_eq!((output.as_str(), process.control.wait().await.unwrap()), ("tide", 0));

    let missing = launcher.start(ProcessRequest::new("no-such-program", [""; 0])).await;
    assert_eq!(missing.unwrap_err().kind(), std::io::ErrorKind::NotFound);
}

#[tokio::test]
async fn a_process_of_another_environment_never_runs_on_the_host() {
    let (_, registry) = host();
    let server = thread(&registry, &[("a", "/a", true)]).mcp_server("a").await.unwrap();
    let refused = server.origin.start(ProcessRequest::new("/bin/cat", [""; 0])).await.unwrap_err();
    assert!(refused.message().contains("does not run processes"), "{refused}");
}
