//! Fetching from real repositories.

use std::process::Command;

use plugwright_manifest::PackagePath;
use plugwright_marketplace::*;
use serde_json::{Value, json};

use crate::server::{Answer, Server};
use crate::support::*;

fn git(scratch: &Scratch, arguments: &str) -> String {
    let output = Command::new("git")
        .current_dir(scratch.path("repo"))
        .envs([
            ("GIT_CONFIG_GLOBAL", scratch.path("no-config")),
            ("GIT_CONFIG_SYSTEM", scratch.path("no-config")),
        ])
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"])
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Commits `a/file` with this text, and returns the commit.
fn commit(scratch: &Scratch, text: &str) -> String {
    scratch.write("repo/a/file", text);
    scratch.write("repo/b/file", "");
    for arguments in ["-c init.defaultBranch=main init -q", "add -A", "commit -qm change"] {
        git(scratch, arguments);
    }
    git(scratch, "rev-parse HEAD")
}

fn repository(scratch: &Scratch, mut fields: Value) -> PluginSource {
    fields["source"] = "url".into();
    fields["url"] = url::Url::from_file_path(scratch.path("repo")).unwrap().as_str().into();
    source(fields)
}

#[test]
fn each_kind_of_revision_is_fetched_and_pinned() {
    let scratch = Scratch::new();
    let first = commit(&scratch, "first");
    let tagged = commit(&scratch, "tagged");
    git(&scratch, "tag -am release v1");
    git(&scratch, "branch stable");
    let tip = commit(&scratch, "tip");
    for (fields, text, expected) in [
        (json!({}), "tip", &tip),
        (json!({"ref": "v1"}), "tagged", &tagged),
        (json!({"ref": "stable"}), "tagged", &tagged),
        (json!({"ref": first[..10]}), "first", &first),
        (json!({"ref": "main", "sha": first}), "first", &first),
    ] {
        let fetched = scratch.fetch(&repository(&scratch, fields)).unwrap();
        assert_eq!(
            (scratch.read("out/a/file").as_str(), &json!(fetched.pinned)["sha"]),
            (text, &json!(expected))
        );
    }
    let pinned =
        stored(&scratch.fetch(&repository(&scratch, json!({"path": "a"}))).unwrap().pinned);
    commit(&scratch, "later");
    assert_eq!(
        std::fs::read_to_string(scratch.fetch(&pinned).unwrap().folder().join("file")).unwrap(),
        "tip"
    );
}

#[test]
fn a_pinned_commit_is_not_a_branch_of_that_name() {
    let scratch = Scratch::new();
    let first = commit(&scratch, "first");
    commit(&scratch, "second");
    let absent = "1".repeat(40);
    for name in [&first, &absent] {
        git(&scratch, &format!("update-ref refs/heads/{name} HEAD"));
    }
    scratch.fetch(&repository(&scratch, json!({"sha": first}))).unwrap();
    assert_eq!(scratch.read("out/a/file"), "first");
    assert!(scratch.fetch(&repository(&scratch, json!({"sha": absent}))).is_err());
}

#[test]
fn sparse_paths_limit_the_checkout() {
    let scratch = Scratch::new();
    let tip = commit(&scratch, "");
    let whole =
        GitSource::new(&scratch.path("repo").to_string_lossy(), GitRevision::Default).unwrap();
    let sparse = PluginSource::git(
        whole.with_sparse_paths(vec![PackagePath::parse("a").unwrap()]),
        PackagePath::ROOT,
    );
    assert_eq!(stored(&sparse), sparse);
    assert_eq!(files(&scratch.fetch(&sparse).unwrap().root), "a/file");
    assert_eq!(GitSource::checked_out_commit(&scratch.path("out")), Some(tip));
}

#[test]
fn a_missing_branch_or_folder_is_named() {
    let scratch = Scratch::new();
    commit(&scratch, "");
    for fields in [json!({"ref": "absent"}), json!({"path": "absent"})] {
        let error = scratch.fetch(&repository(&scratch, fields)).unwrap_err();
        assert!(error.to_string().contains("absent") && error.hint().is_some(), "{error}");
    }
}

#[test]
fn a_server_that_wants_a_login_gets_no_prompt_and_leaks_no_password() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let config = scratch.write("gitconfig", "").to_string_lossy().into_owned();
    let variables =
        [("GIT_CONFIG_GLOBAL", &*config), ("GIT_CONFIG_SYSTEM", &config), ("no_proxy", "*")];
    if !is_rerun_with(
        "git::a_server_that_wants_a_login_gets_no_prompt_and_leaks_no_password",
        &variables,
    ) {
        return;
    }
    server.on(
        "/r.git/info/refs?service=git-upload-pack",
        [Answer::Status(401, "WWW-Authenticate: Basic realm=\"r\"\r\n".into())],
    );
    for user in ["", "ann:hunter2@"] {
        let private = source(
            json!({"source": "url", "url": format!("http://{user}{}/r.git", server.authority)}),
        );
        let error = scratch.fetch(&private).unwrap_err();
        assert!(error.hint().is_some_and(|hint| hint.contains("credential helper")), "{error}");
        assert!(!format!("{error} {private:?} {}", json!(private)).contains("hunter2"));
    }
}

#[cfg(unix)]
#[test]
fn no_hook_runs() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let script = format!("#!/bin/sh\ntouch '{}'\n", scratch.path("ran").display());
    for hook in ["post-checkout", "reference-transaction"] {
        let hook = scratch.write(&format!("hooks/{hook}"), &script);
        std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let config = scratch
        .write("gitconfig", format!("[core]\nhooksPath = {}\n", scratch.path("hooks").display()));
    if is_rerun_with("git::no_hook_runs", &[("GIT_CONFIG_GLOBAL", config.to_str().unwrap())]) {
        commit(&scratch, "");
        scratch.fetch(&repository(&scratch, json!({}))).unwrap();
    }
    assert!(!scratch.path("ran").exists());
}

#[test]
fn version_tags_name_their_commits() {
    let scratch = Scratch::new();
    let old = commit(&scratch, "old");
    git(&scratch, "tag tide--v1.9.0");
    let new = commit(&scratch, "new");
    for tag in ["-am release tide--v1.10.0", "tide--vnext", "tide-pool--v3.0.0", "v4.0.0"] {
        git(&scratch, &format!("tag {tag}"));
    }
    let source =
        GitSource::new(&scratch.path("repo").to_string_lossy(), GitRevision::Default).unwrap();
    let tags = source.version_tags("tide").unwrap();
    let found: Vec<_> =
        tags.iter().map(|tag| (tag.version.as_str(), tag.commit.name().unwrap())).collect();
    assert_eq!(found, [("1.10.0", &*new), ("1.9.0", &*old)]);
}

#[test]
fn what_git_archives_can_be_unpacked() {
    let scratch = Scratch::new();
    let long_name = "n".repeat(150);
    scratch.write(&format!("repo/{long_name}"), "");
    commit(&scratch, "text");
    for name in ["p.zip", "p.tar", "p.tar.gz"] {
        git(&scratch, &format!("archive --prefix=tide-1.0/ -o ../{name} HEAD"));
        let fetched = scratch.fetch(&source(json!({"source": "archive", "url": name}))).unwrap();
        assert_eq!(files(&fetched.folder()), format!("a/file b/file {long_name}"));
    }
}
