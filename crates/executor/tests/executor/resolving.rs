use std::convert::Infallible;

use plugwright_executor::{
    EnvironmentPath, MemoryFileSystem, PathStyle, ResolveError, ResolvedPlugin,
};
use plugwright_manifest::{Dialect, McpTransport, PackagePath, PluginManifest, ReadError};

use super::*;

const MANIFEST: &str = "/p/.codex-plugin/plugin.json";

fn with_files(
    style: PathStyle,
    written: &[(&str, &str)],
) -> (MemoryFileSystem, ExecutorPluginProvider) {
    let files = MemoryFileSystem::new(style);
    for (path, text) in written {
        files.write(path, *text).unwrap();
    }
    (files.clone(), provider(Environment::from_file_system(files)))
}

#[tokio::test]
async fn every_resource_is_bound_to_its_environment() {
    let manifest = r#"{"name": "p", "skills": "./s", "mcpServers": "./m.json", "apps": "./a.json",
        "hooks": "./h.json", "interface": {"logo": "./l.png", "composerIcon": "./i.png", "screenshots": ["./x/s.png"]}}"#;
    let (_, provider) = with_files(PathStyle::Windows, &[(MANIFEST, manifest)]);
    let plugin = provider.resolve(&in_box("c:/p/")).await.unwrap().unwrap();
    assert_eq!(plugin.selected_root_id(), "root");
    assert_eq!(plugin.manifest_path().path().as_str(), r"C:\p\.codex-plugin\plugin.json");
    let mut bound = Vec::new();
    let Ok(_) = plugin.manifest().clone().try_map_resources(|resource| {
        bound.push(format!("{} {}", resource.environment_id(), resource.path()));
        Ok::<_, Infallible>(())
    });
    bound.sort();
    let expected = ["a.json", "h.json", "i.png", "l.png", "m.json", "s", r"x\s.png"];
    assert_eq!(bound, expected.map(|rest| format!(r"box C:\p\{rest}")));
}

#[test]
fn a_resource_outside_the_root_is_refused() {
    let path = |text| EnvironmentPath::parse(PathStyle::Posix, text).unwrap();
    for (file, skills, is_inside) in [
        ("/p/m", "/p/s", true),
        ("/p/m", "/p-evil/s", false),
        ("/p/m", "/p/../s", false),
        ("/q/m", "/p/s", false),
    ] {
        let mut manifest = PluginManifest::new(Dialect::Codex, "p");
        manifest.skills.push(path(skills));
        let result = ResolvedPlugin::from_environment("r", "box", path("/p"), path(file), manifest);
        assert_eq!(!matches!(result, Err(ResolveError::ResourceOutsideRoot { .. })), is_inside);
    }
}

#[tokio::test]
async fn a_link_that_leaves_the_root_is_refused_when_it_is_read() {
    let written =
        [(MANIFEST, r#"{"name": "p"}"#), ("/p/real/SKILL.md", SKILL), ("/p-evil/SKILL.md", SKILL)];
    let (files, provider) = with_files(PathStyle::Posix, &written);
    files.link("/p/skills/in", "../real").unwrap();
    files.link("/p/skills/out", "/p-evil").unwrap();
    files.link("/alias", "p").unwrap();
    let read = provider.read(&in_box("/alias")).await.unwrap();
    assert_eq!(Vec::from_iter(read.declarations.skills.iter().map(|skill| &skill.name)), ["p:in"]);
    assert_eq!(read.declarations.diagnostics[0].code(), "link-outside-root");

    files.link("/p/later", "/p-evil/SKILL.md").unwrap();
    for (path, limit, expected) in [
        ("skills/in/SKILL.md", 100, Ok(SKILL.into())),
        ("skills/in/SKILL.md", 3, Err(ReadError::TooLarge(3))),
        ("skills/out/SKILL.md", 100, Err(ReadError::OutsideRoot)),
        ("later", 100, Err(ReadError::OutsideRoot)),
        ("real", 100, Err(ReadError::NotAFile)),
        ("none", 100, Err(ReadError::NotFound)),
    ] {
        let found = read.root.read_file(&PackagePath::parse(path).unwrap(), limit).await;
        let found = found.map_err(|error| match error {
            ResolveError::UnreadableFile { path: named, cause, .. } if named == path => cause,
            other => panic!("{path}: {other}"),
        });
        assert_eq!(found, expected);
    }
}

#[tokio::test]
async fn the_host_never_stands_in_for_another_environment() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), ".codex-plugin/plugin.json", r#"{"name": "p"}"#);
    let (_, provider) = with_files(PathStyle::HOST, &[]);
    let resolve = async |id| {
        provider
            .resolve(&SelectedCapabilityRoot::new("r", id, folder.path().to_str().unwrap()))
            .await
    };
    assert!(resolve("local").await.unwrap().is_some());
    assert!(matches!(resolve("typo").await, Err(ResolveError::UnavailableEnvironment { .. })));
    assert!(matches!(resolve("box").await, Err(ResolveError::InvalidRoot { .. })));
}

#[tokio::test]
async fn a_broken_first_manifest_has_no_fallback() {
    let written = [(MANIFEST, "{"), ("/p/.claude-plugin/plugin.json", r#"{"name": "p"}"#)];
    let (_, provider) = with_files(PathStyle::Posix, &written);
    let error = provider.resolve(&in_box("/p")).await.unwrap_err().to_diagnostic();
    assert_eq!((error.code(), error.path()), ("json-invalid", Some(".codex-plugin/plugin.json")));
}

#[tokio::test]
async fn a_root_must_be_the_absolute_path_of_a_folder() {
    let (_, provider) = with_files(PathStyle::Posix, &[("/p/file", "")]);
    for (path, reason) in
        [("p", "not an absolute POSIX path"), ("/p/file", "not a folder"), ("/q", "does not exist")]
    {
        let error = provider.resolve(&in_box(path)).await.unwrap_err();
        assert!(error.to_string().ends_with(reason), "{error}");
    }
}

#[tokio::test]
async fn a_folder_with_no_manifest_is_a_standalone_root() {
    let (_, provider) = with_files(PathStyle::Posix, &[("/p/deep/tip/SKILL.md", SKILL)]);
    assert_eq!(provider.resolve(&in_box("/p")).await, Ok(None));
    let read = provider.inspect("box", "./p").await.unwrap();
    assert_eq!((read.root.path().as_str(), read.manifest), ("/p", None));
    assert_eq!(read.declarations.skills[0].name, "tip");
}

#[tokio::test]
async fn server_settings_name_the_root_by_its_own_convention() {
    let manifest = r#"{"name": "p", "mcpServers": {"s": {"command": "x", "args": ["${PLUGIN_ROOT}", "${KEY}"]}}}"#;
    let (_, provider) = with_files(PathStyle::Windows, &[(MANIFEST, manifest)]);
    let read = provider.inspect("box", "p").await.unwrap();
    let McpTransport::Stdio(server) = &read.declarations.mcp_servers[0].transport else { panic!() };
    assert_eq!(server.args, [r"C:\p", "${KEY}"]);
}

#[tokio::test]
async fn a_folder_made_in_memory_is_a_root_without_a_plugin() {
    let (files, provider) = with_files(PathStyle::Posix, &[]);
    let missing = provider.resolve(&in_box("/a/b")).await;
    assert!(matches!(missing, Err(ResolveError::InvalidRoot { .. })));
    files.create_folder("/a/b").unwrap();
    assert!(provider.resolve(&in_box("/a/b")).await.unwrap().is_none());

    files.write(MANIFEST, r#"{"name": "p"}"#).unwrap();
    files.create_folder("/p").unwrap();
    assert!(provider.resolve(&in_box("/p")).await.unwrap().is_some(), "its files were lost");
}
