//! The client against Codex's own exec-server.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use plugwright_executor::{EnvironmentCommand, ExecServer, InspectedRoot};
use plugwright_manifest::{PackagePath, limits};
use tempfile::TempDir;

use super::*;

/// Codex with a throw-away home and, where this user may arrange it, no network.
fn codex() -> (TempDir, Environment) {
    let codex = std::env::var("PLUGWRIGHT_CODEX").expect("PLUGWRIGHT_CODEX names the Codex binary");
    let home = tempfile::tempdir().unwrap();
    let can_unshare =
        Command::new("unshare").args(["-n", "true"]).output().is_ok_and(|run| run.status.success());
    let setting = format!("CODEX_HOME={}", home.path().display());
    let offline = if can_unshare { &["unshare", "-n"][..] } else { &[] };
    let words =
        [&[setting.as_str()], offline, &[&codex, "exec-server", "--listen", "stdio"]].concat();
    (home, Environment::exec_server(ExecServer::new("env", words)))
}

async fn read_both_ways(provider: &ExecutorPluginProvider, folder: &Path) -> InspectedRoot {
    let folder = folder.to_str().unwrap();
    let local = provider.inspect("local", folder).await.unwrap();
    let remote = provider.inspect("box", folder).await.unwrap();
    assert_eq!(remote.root.path(), local.root.path());
    assert_eq!(remote.manifest, local.manifest, "{folder}");
    assert_eq!(remote.declarations, local.declarations, "{folder}");
    remote
}

/// `PLUGWRIGHT_PLUGINS` may list other folders of plugins, as `PATH` does.
#[tokio::test]
#[ignore = "needs Codex"]
async fn plugins_give_the_same_result_here_and_through_codex() {
    let (_home, environment) = codex();
    let provider = provider(environment);
    let folders = std::env::var_os("PLUGWRIGHT_PLUGINS")
        .unwrap_or("../../fixtures/marketplace/plugins".into());
    let plugins: Vec<PathBuf> = std::env::split_paths(&folders)
        .flat_map(|folder| folder.read_dir().unwrap().map(|entry| entry.unwrap().path()))
        .filter(|plugin| plugin.is_dir())
        .collect();
    let mut skills = 0;
    for plugin in &plugins {
        skills += read_both_ways(&provider, plugin).await.declarations.skills.len();
    }
    println!("{} plugins with {skills} skills and commands agree", plugins.len());
    assert!(skills > 0);
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn links_odd_names_and_large_files_give_the_same_result() {
    let (scratch, environment) = codex();
    let root = scratch.path().join("a b#?%é");
    write(&root, ".claude-plugin/plugin.json", r#"{"name": "p", "skills": ["./alias", "./away"]}"#);
    write(&root, "skills/plain #1/SKILL.md", SKILL);
    write(&root, "skills/huge/SKILL.md", vec![b'x'; limits::DECLARATION_BYTES as usize + 1]);
    write(&root, "kept/shared/SKILL.md", SKILL);
    write(&root, "more/extra/SKILL.md", SKILL);
    write(scratch.path(), "outside/SKILL.md", SKILL);
    for (link, target) in [
        ("skills/file-link/SKILL.md", "../../kept/shared/SKILL.md"),
        ("skills/folder-link", "../kept/shared"),
        ("skills/file-out/SKILL.md", "../../../outside/SKILL.md"),
        ("skills/folder-out", "../../outside"),
        ("skills/loop", "."),
        ("alias", "more"),
        ("away", "../outside"),
        (".mcp.json", "../outside/SKILL.md"),
    ] {
        std::fs::create_dir_all(root.join(link).parent().unwrap()).unwrap();
        symlink(target, root.join(link)).unwrap();
    }
    let read = read_both_ways(&provider(environment), &root).await;
    let names = Vec::from_iter(read.declarations.skills.iter().map(|skill| &skill.name));
    assert_eq!(names, ["p:extra", "p:file-link", "p:folder-link", "p:plain #1"]);
    let later = async |path| read.root.read_file(&PackagePath::parse(path).unwrap(), 100).await;
    assert_eq!(later("alias/extra/SKILL.md").await.unwrap(), SKILL.as_bytes());
    assert_eq!(
        later("away/SKILL.md").await.unwrap_err().to_diagnostic().code(),
        "link-outside-root"
    );
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn a_process_gets_its_arguments_folder_and_variables() {
    let (_home, environment) = codex();
    processes::check_settings(&environment).await;
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn input_arrives_whole_and_may_be_ignored() {
    let (_home, environment) = codex();
    processes::check_input(&environment).await;
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn a_flood_holds_up_nobody() {
    let (_home, environment) = codex();
    processes::check_a_flood_holds_up_nobody(&environment).await;
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn killing_dropping_or_exiting_ends_the_tree() {
    let (_home, environment) = codex();
    processes::check_the_tree_ends(&environment).await;
}

#[tokio::test]
#[ignore = "needs Codex"]
async fn unread_output_on_the_shared_connection_is_bounded() {
    let (_home, environment) = codex();
    let flood = environment.start(EnvironmentCommand::new("yes")).await.unwrap();
    assert!(flood.wait().await.unwrap_err().to_string().contains("went unread"));
    let next = environment.start(EnvironmentCommand::new("true")).await.unwrap();
    assert!(next.wait().await.unwrap().success());
}
