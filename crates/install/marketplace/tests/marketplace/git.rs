//! Fetching from real repositories.

use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use plugwright_manifest::PackagePath;
use plugwright_marketplace::*;
use serde_json::{Value, json};

use crate::server::{Answer, Server};
use crate::support::*;

pub(crate) fn git(scratch: &Scratch, arguments: &str) -> String {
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
fn a_scripted_askpass_supplies_the_login() {
    let scratch = Scratch::new();
    let config = scratch.write("gitconfig", "").to_string_lossy().into_owned();
    let script = "#!/bin/sh\ncase $1 in Username*) echo ann;; *) echo s3cret;; esac\n";
    let script = scratch.write("askpass", script);
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let variables = [
        ("GIT_CONFIG_GLOBAL", &*config),
        ("GIT_CONFIG_SYSTEM", &config),
        ("GIT_ASKPASS", script.to_str().unwrap()),
        ("no_proxy", "*"),
    ];
    if !is_rerun_with("git::a_scripted_askpass_supplies_the_login", &variables) {
        return;
    }
    let server = Server::start();
    let challenge = Answer::Status(401, "WWW-Authenticate: Basic realm=\"r\"\r\n".into());
    server.on("/r.git/info/refs?service=git-upload-pack", [challenge]);
    for user in ["", "ann@"] {
        let address = format!("http://{user}{}/r.git", server.authority);
        scratch.fetch(&source(json!({"source": "url", "url": address}))).unwrap_err();
        assert!(server.requests().concat().contains(&STANDARD.encode("ann:s3cret")), "{user}");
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

#[test]
fn a_filter_does_not_run_and_other_attributes_still_apply() {
    let scratch = Scratch::new();
    let config = "[filter \"mock\"]\nsmudge = echo filtered\nrequired = true\n";
    let config = scratch.write("gitconfig", config);
    let test = "git::a_filter_does_not_run_and_other_attributes_still_apply";
    if !is_rerun_with(test, &[("GIT_CONFIG_GLOBAL", config.to_str().unwrap())]) {
        return;
    }
    scratch.write("repo/.gitattributes", "[attr]macro filter=mock\nb/* macro\n");
    scratch.write("repo/a/.gitattributes", "file filter=mock eol=crlf\n");
    commit(&scratch, "text\n");
    scratch.fetch(&repository(&scratch, json!({}))).unwrap();
    assert_eq!([scratch.read("out/a/file"), scratch.read("out/b/file")], ["text\r\n", ""]);
}

#[test]
fn credentials_reach_the_server_and_no_argument_or_helper() {
    let (scratch, server) = (Scratch::new(), Server::start());
    let config = scratch.write("gitconfig", "").to_string_lossy().into_owned();
    let trace = scratch.path("trace").to_string_lossy().into_owned();
    let variables = [
        ("GIT_CONFIG_GLOBAL", &*config),
        ("GIT_CONFIG_SYSTEM", &config),
        ("GIT_TRACE2", &trace),
        ("GIT_TRACE2_REDACT", "0"),
        ("no_proxy", "*"),
    ];
    if !is_rerun_with("git::credentials_reach_the_server_and_no_argument_or_helper", &variables) {
        return;
    }
    let file = |variable| std::env::var(variable).unwrap();
    let host = &server.authority;
    let own_helper = "[credential]\nhelper = \"!f() { echo password=own; }; f\"";
    let rewrite = format!("[url \"http://ci:s3cret@{host}/\"]\ninsteadOf = https://git.example/");
    std::fs::write(file("GIT_CONFIG_GLOBAL"), format!("{own_helper}\n{rewrite}\n")).unwrap();
    let challenge = Answer::Status(401, "WWW-Authenticate: Basic realm=\"r\"\r\n".into());
    server.on("/r.git/info/refs?service=git-upload-pack", [challenge]);
    for (address, expected) in [
        (format!("http://ann:s3cret%40%24%27@{host}/r.git"), &["ann:s3cret@$'"][..]),
        (format!("http://s3cret@{host}/r.git"), &["s3cret:", "s3cret:own"]),
        ("https://git.example/r.git".to_owned(), &["ci:s3cret"]),
    ] {
        scratch.fetch(&source(json!({"source": "url", "url": address}))).unwrap_err();
        let mut logins = Vec::from_iter(server.requests().iter().filter_map(|request| {
            String::from_utf8(STANDARD.decode(request.split_once(" Basic ")?.1).ok()?).ok()
        }));
        logins.dedup();
        assert_eq!(logins, expected);
    }
    let trace = std::fs::read_to_string(file("GIT_TRACE2")).unwrap();
    assert!(trace.contains("remote-http") && !trace.contains("s3cret"), "{trace}");
}

/// Adds the folder `big`, in which each of `widths` repeats the level below, down to one file.
fn commit_repeats(scratch: &Scratch, content: &[u8], widths: &[usize]) {
    let with_input = |command: &str, input: &[u8]| {
        let input = std::fs::File::open(scratch.write("input", input)).unwrap();
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(scratch.path("repo/.git")).args(command.split(' ')).stdin(input);
        String::from_utf8(git.output().unwrap().stdout).unwrap().trim().to_owned()
    };
    let mut entry = format!("100644 blob {}", with_input("hash-object -w --stdin", content));
    for width in widths {
        let listing = String::from_iter((0..*width).map(|n| format!("{entry}\t{n}\n")));
        entry = format!("040000 tree {}", with_input("mktree", listing.as_bytes()));
    }
    let top = format!("{}\n{entry}\tbig\n", git(scratch, "ls-tree HEAD"));
    let commit =
        git(scratch, &format!("commit-tree -m big {}", with_input("mktree", top.as_bytes())));
    git(scratch, &format!("update-ref HEAD {commit}"));
}

#[test]
fn a_commit_past_a_limit_is_refused_before_it_is_written() {
    for (attributes, content, widths, limit) in [
        ("", vec![0; 1 << 20], &[40, 30][..], "1024 MiB"),
        ("* ident", b"$Id$".repeat(1 << 18), &[100], "1024 MiB"),
        ("", Vec::new(), &[100; 6], "100000 files"),
        ("", Vec::new(), &[1; 129], "128 levels"),
    ] {
        let scratch = Scratch::new();
        scratch.write("repo/.gitattributes", attributes);
        commit(&scratch, "");
        commit_repeats(&scratch, &content, widths);
        let whole = GitSource::new(&scratch.path("repo").to_string_lossy(), GitRevision::Default);
        let error = whole.unwrap().fetch(&scratch.path("out"), &|_| {}).unwrap_err();
        assert!(
            matches!(error, GitError::TooLarge { .. }) && error.to_string().contains(limit),
            "{error}"
        );
        assert_eq!(files(&scratch.path("out")), "");
    }
}

#[test]
fn a_sparse_checkout_is_measured_and_downloaded_by_its_own_folders() {
    let scratch = Scratch::new();
    scratch.write("repo/.gitattributes", "*.bat eol=crlf");
    commit(&scratch, &"x".repeat(8 << 20));
    commit_repeats(&scratch, &vec![0; 1 << 20], &[40, 30]);
    git(&scratch, "config uploadpack.allowFilter true");
    let fetched = scratch.fetch(&repository(&scratch, json!({"sparse": ["a"]}))).unwrap();
    assert_eq!(files(&fetched.root), ".gitattributes a/file");
    let missing = git(&scratch, "-C ../out rev-list --objects --missing=print --quiet HEAD");
    assert_eq!(missing.lines().count(), 2);
    assert!(scratch.fetch(&repository(&scratch, json!({"sparse": ["big"]}))).is_err());
}
