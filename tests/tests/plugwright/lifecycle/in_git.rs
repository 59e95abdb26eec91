//! One lock for everybody, whatever their git does to a checkout.

use std::fs;
use std::path::PathBuf;

use plugwright_tests::{Sandbox, hook, sandbox, skill};

use super::support::{Person, release, with_git_market};

/// What people have in `~/.gitconfig`, and in their global attributes.
const CONFIGURATIONS: &[(&str, &str, &str)] = &[
    ("plain", "", ""),
    ("autocrlf", "autocrlf = true", ""),
    ("input", "autocrlf = input\nignorecase = true", ""),
    ("eol", "eol = crlf", "* text=auto"),
    ("links", "symlinks = false", ""),
    ("attributes", "", "*.md text eol=crlf ident\n*.txt text eol=crlf"),
    ("modes", "fileMode = false", ""),
];

fn configure_git(sandbox: &Sandbox, core: &str, attributes: &str) {
    sandbox.write(".gitconfig", format!("[core]\n{core}\n"));
    sandbox.write(".config/git/attributes", attributes);
}

fn installed(person: &Person<'_>, path: &str) -> PathBuf {
    person.plugin("p@m").unwrap().root.unwrap().join(path)
}

/// The project `market`, which is its own marketplace, with nothing committed or locked yet.
fn project(sandbox: &Sandbox) -> Person<'_> {
    release(sandbox, "p", "1.0.0", "one");
    let marketplace = "[marketplaces.m]\nsource_type = 'local'\nsource = './'\n";
    sandbox.write("market/plugwright.toml", format!("{marketplace}[plugins]\n'p@m' = '*'\n"));
    sandbox.git("market", &["init", "--quiet", "--initial-branch=main"]);
    Person::new(sandbox).within("market")
}

/// Clones the project for somebody with an empty home.
fn teammate<'a>(sandbox: &'a Sandbox, name: &str) -> Person<'a> {
    sandbox.git("", &["clone", "--quiet", "market", name]);
    Person::new(sandbox).within(name).with_home(&format!("homes/{name}"))
}

/// The identity of the plugin when it is fetched from the project's last commit.
fn fetched_identity(sandbox: &Sandbox, home: &str) -> Option<String> {
    let person = Person::new(sandbox).with_home(&format!("homes/{home}"));
    person.ok(&format!("marketplace add {}", sandbox.url("market")));
    person.ok("add p");
    person.plugin("p@m").unwrap().identity
}

#[cfg(unix)]
#[test]
fn a_lock_from_any_git_configuration_syncs_on_every_other() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = sandbox!();
    project(&sandbox);
    let plugin = sandbox.path("market/plugins/p");
    let files = [
        ("notes.md", "$Id$\ntwo\n", "$Id$\ntwo\n"),
        ("run.sh", "echo\n", "echo\n"),
        ("run.bat", "echo\n", "echo\r\n"),
        ("mixed.txt", "one\r\ntwo\n", "one\r\ntwo\n"),
        ("image.png", "\0\r\n\n", "\0\r\n\n"),
        ("../../shared/deep/common.txt", "common\n", "common\n"),
    ];
    for (path, content, _) in files {
        sandbox.write(plugin.join(path), content);
    }
    fs::set_permissions(plugin.join("run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    symlink("shared", sandbox.path("market/alias")).unwrap();
    symlink("../../alias/deep", plugin.join("linked")).unwrap();
    sandbox.write("market/.gitattributes", "*.bat text eol=crlf\n");
    sandbox.write("market/.gitignore", ".env\n");
    sandbox.commit("market");

    let mut locks = Vec::new();
    let mut people = Vec::new();
    for (name, core, attributes) in CONFIGURATIONS {
        configure_git(&sandbox, core, attributes);
        let person = teammate(&sandbox, name);
        sandbox.write(format!("{name}/plugins/p/.env"), name);
        if *name == "modes" {
            sandbox.git(name, &["config", "core.fileMode", "false"]);
            for (file, mode) in [("run.sh", 0o644), ("notes.md", 0o755)] {
                let file = sandbox.path("modes/plugins/p").join(file);
                fs::set_permissions(file, PermissionsExt::from_mode(mode)).unwrap();
            }
        }
        // Each syncs from the first lock, and then locks afresh. All locks are equal, so this
        // covers every pair.
        if let Some(lock) = locks.first() {
            sandbox.write(format!("{name}/plugwright.lock"), lock);
            person.with_home(&format!("homes/{name}-synced")).ok("sync --locked");
            fs::remove_file(sandbox.path(format!("{name}/plugwright.lock"))).unwrap();
        }
        person.ok("sync");
        person.ok("verify");
        locks.push(sandbox.read(format!("{name}/plugwright.lock")));
        assert_eq!(locks.last(), locks.first(), "{name}");
        let identity = fetched_identity(&sandbox, &format!("{name}-fetched"));
        assert_eq!(identity, person.plugin("p@m").unwrap().identity, "{name}");
        people.push(person);
    }
    for person in &people {
        for (path, _, expected) in files {
            let path = path.replace("../../shared/deep", "linked");
            assert_eq!(sandbox.read(installed(person, &path)), expected, "{path}");
        }
        assert_ne!(installed(person, "run.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
    }
}

#[cfg(unix)]
#[test]
fn a_linked_catalog_and_a_link_into_a_submodule_need_no_core_symlinks() {
    use std::os::unix::fs::symlink;
    let sandbox = sandbox!();
    project(&sandbox);
    let catalog = sandbox.path("market/.claude-plugin/marketplace.json");
    fs::rename(&catalog, sandbox.path("market/catalog.json")).unwrap();
    symlink("../catalog.json", catalog).unwrap();
    sandbox.write("library/code.txt", "code\n");
    sandbox.commit("library");
    let allowed = ["-c", "protocol.file.allow=always", "submodule"];
    sandbox.git("market", &[&allowed[..], &["add", "../library", "vendor"]].concat());
    symlink("../../vendor", sandbox.path("market/plugins/p/library")).unwrap();
    sandbox.commit("market");
    let expected = fetched_identity(&sandbox, "with");

    configure_git(&sandbox, "symlinks = false", "");
    assert_eq!(fetched_identity(&sandbox, "without"), expected);
    let mate = teammate(&sandbox, "mate");
    sandbox.git("mate", &[&allowed[..], &["update", "--init"]].concat());
    mate.ok("sync");
    assert_eq!(mate.plugin("p@m").unwrap().identity, expected);
    assert_eq!(sandbox.read(installed(&mate, "library/code.txt")), "code\n");
}

#[cfg(unix)]
#[test]
fn the_first_releases_lock_of_a_link_as_a_plain_file_still_syncs() {
    const FIRST: &str = "sha256:38094f82e7a87d6c98474693b1ef3f34f2fc3eea15ce2df5b65b2d44cd236a0c";
    let sandbox = sandbox!();
    sandbox.publish("p", "1.0.0", &[("notes.md", "one\n")]);
    std::os::unix::fs::symlink("notes.md", sandbox.path("market/plugins/p/alias")).unwrap();
    configure_git(&sandbox, "symlinks = false", "");
    let me = with_git_market(&sandbox).within("project");
    me.ok("add --project p");
    let today = me.plugin("p@m").unwrap().identity.unwrap();
    let lock = sandbox.read("project/plugwright.lock").replace(&today, FIRST);
    sandbox.write("project/plugwright.lock", lock);
    let mate = me.with_home("theirs");
    mate.ok("sync --locked");
    assert_eq!(sandbox.read(installed(&mate, "alias")), "notes.md");
    mate.ok("update");
    assert_eq!(sandbox.read(installed(&mate, "alias")), "one\n");
}

#[test]
fn uncommitted_edits_and_new_files_count_as_they_will_be_committed() {
    for (autocrlf, ending) in [("true", "\n"), ("false", "\r\n")] {
        let sandbox = sandbox!();
        let me = project(&sandbox);
        sandbox.write("market/plugins/p/edited.txt", "old\n");
        sandbox.write("market/plugins/p/deleted.txt", "old\n");
        sandbox.commit("market");
        sandbox.git("market", &["config", "core.autocrlf", autocrlf]);
        sandbox.write("market/plugins/p/edited.txt", "edited\r\n");
        sandbox.write("market/plugins/p/new [1].txt", "new\r\n");
        fs::remove_file(sandbox.path("market/plugins/p/deleted.txt")).unwrap();
        me.ok("sync");
        assert_eq!(sandbox.read(installed(&me, "edited.txt")), format!("edited{ending}"));
        assert_eq!(sandbox.read(installed(&me, "new [1].txt")), format!("new{ending}"));
        assert_eq!(sandbox.git("market", &["diff", "--cached", "--name-only"]), "");
        sandbox.commit("market");
        teammate(&sandbox, "mate").ok("sync --locked");
    }
}

#[test]
fn a_sha256_work_tree_gives_the_identity_of_its_commit() {
    let sandbox = sandbox!();
    let me = project(&sandbox);
    fs::remove_dir_all(sandbox.path("market/.git")).unwrap();
    sandbox.git("market", &["init", "--quiet", "--object-format=sha256"]);
    sandbox.write("market/plugins/p/old.txt", "old\n");
    sandbox.commit("market");
    configure_git(&sandbox, "autocrlf = true", "");
    sandbox.write("market/plugins/p/old.txt", "old\r\n");
    sandbox.write("market/plugins/p/new.txt", "new\r\n");
    assert!(!me.ok("sync").mentions("warning"));
    sandbox.commit("market");
    assert_eq!(fetched_identity(&sandbox, "fetched"), me.plugin("p@m").unwrap().identity);
}

#[test]
fn ignored_files_are_named_and_a_part_that_needs_one_points_to_link() {
    let sandbox = sandbox!();
    let me = project(&sandbox);
    sandbox.write("market/.gitignore", ".env\ndist/\n*.log\n");
    for path in [".env", "dist/main.js", "kept.log"] {
        sandbox.write(format!("market/plugins/p/{path}"), "x");
    }
    sandbox.git("market", &["add", "--force", "plugins/p/kept.log"]);
    assert!(!me.ok("sync").says("is not installed: `.env`, `dist`").mentions("--link"));
    let copied = [".env", "dist", "kept.log"].map(|path| installed(&me, path).exists());
    assert_eq!(copied, [false, false, true]);

    let command = r#"node "${CLAUDE_PLUGIN_ROOT}/dist/main.js""#;
    sandbox.write("market/plugins/p/hooks/hooks.json", hook("Stop", command));
    me.ok("update --dry-run").says("the hook `Stop` needs `dist/main.js`");
    me.ok("update").says("the hook `Stop` needs `dist/main.js`").says("add --link");

    release(&sandbox, "p", "1.0.0", "two");
    sandbox.write("market/plugins/p/skills/dist/SKILL.md", skill("built"));
    me.ok("update").says("declared in ignored files").says("add --link");
}

#[test]
fn a_plugin_that_an_enclosing_repository_ignores_is_copied_whole() {
    for rules in ["*\n", "market/\n", "market/plugins/p/*\n", "*\n!*/\n!.gitignore\n"] {
        let sandbox = sandbox!();
        sandbox.git("", &["init", "--quiet"]);
        sandbox.write(".gitignore", rules);
        sandbox.install("p", &[("data.txt", "one\r\n"), (".gitignore", "")]);
        assert_eq!(
            sandbox.read(installed(&Person::new(&sandbox), "data.txt")),
            "one\r\n",
            "{rules}"
        );
    }
}

#[test]
fn a_submodule_has_its_own_rules_and_is_named_where_it_is_missing() {
    let sandbox = sandbox!();
    let me = project(&sandbox);
    sandbox.git("", &["config", "--global", "protocol.file.allow", "always"]);
    sandbox.write("library/code.txt", "code\n");
    sandbox.write("library/.gitignore", "cache\n");
    sandbox.commit("library");
    sandbox.git("market", &["submodule", "add", &sandbox.url("library"), "plugins/p/library"]);
    sandbox.write("market/plugins/p/library/cache", "x");
    me.ok("sync").says("`library/cache`");
    sandbox.commit("market");
    assert_eq!(fetched_identity(&sandbox, "fetched"), me.plugin("p@m").unwrap().identity);

    let mate = teammate(&sandbox, "mate");
    mate.fails("sync --locked").says("`library` is not checked out").says("git submodule update");
    sandbox.git("mate", &["submodule", "update", "--init", "--recursive"]);
    mate.ok("sync --locked");
}

#[cfg(unix)]
#[test]
fn no_program_that_a_repository_selects_is_run() {
    let sandbox = sandbox!();
    let me = project(&sandbox);
    sandbox.write("market/.gitattributes", "* text filter=own\n*.md filter=global\n");
    sandbox.commit("market");
    sandbox.write("market/plugins/p/new.md", "new\r\n");
    sandbox.write("market/plugins/p/new.txt", "new\r\n");
    let program = format!("touch {}; cat", sandbox.path("ran").display());
    for key in ["filter.own.clean", "filter.own.smudge", "core.fsmonitor"] {
        sandbox.git("market", &["config", key, &program]);
    }
    for key in ["filter.global.clean", "filter.global.smudge"] {
        sandbox.git("market", &["config", "--global", key, &program]);
    }
    me.ok("sync");
    assert_eq!(sandbox.read(installed(&me, "new.md")), "new\n");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_lock_of_the_files_as_they_lay_on_disk_holds_until_an_update() {
    let sandbox = sandbox!();
    let me = project(&sandbox);
    sandbox.write("market/.gitignore", "cache\n");
    sandbox.write("market/plugins/p/cache", "x");
    sandbox.write("market/plugins/p/notes.txt", "one\r\n");
    // Outside git, a folder is hashed as the first release hashed every folder.
    fs::remove_dir_all(sandbox.path("market/.git")).unwrap();
    me.ok("sync --trust");
    let lock = sandbox.read("market/plugwright.lock");
    configure_git(&sandbox, "autocrlf = true", "");
    sandbox.commit("market");

    fs::remove_dir_all(me.home.join("plugins/cache")).unwrap();
    me.ok("sync --locked");
    assert!(me.plugin("p@m").unwrap().trusted);
    me.fails("update").says("what git ignores is not installed: `cache`");
    assert_eq!(sandbox.read("market/plugwright.lock"), lock);
    me.ok("update --trust");
    assert_eq!(sandbox.read(installed(&me, "notes.txt")), "one\n");
    assert!(!installed(&me, "cache").exists());
}

#[test]
fn going_back_to_the_previous_lock_fetches_nothing() {
    let sandbox = sandbox!();
    release(&sandbox, "p", "1.0.0", "one");
    release(&sandbox, "q", "1.0.0", "other");
    with_git_market(&sandbox).within("project").ok("add --project p q");
    let files = ["project/plugwright.toml", "project/plugwright.lock"];
    let before = files.map(|file| sandbox.read(file));
    // This home has the marketplace only through the project.
    let me = Person::new(&sandbox).within("project").with_home("mine");
    me.ok("sync --locked --trust");
    release(&sandbox, "p", "2.0.0", "two");
    sandbox.commit("market");
    sandbox.git("market", &["branch", "next"]);
    sandbox.write(files[0], before[0].replace("source_type", "ref = 'next'\nsource_type"));
    me.ok("update --trust");
    me.ok("gc");
    me.ok("remove --project q");
    assert_eq!([me.mark("p@m"), me.mark("q@m")], ["two", "-"]);

    fs::rename(sandbox.path("market"), sandbox.path("gone")).unwrap();
    for (file, text) in files.iter().zip(&before) {
        sandbox.write(file, text);
    }
    me.ok("sync --locked");
    assert_eq!([me.mark("p@m"), me.mark("q@m")], ["one", "other"]);
    assert_eq!(me.revisions("p@m"), ["1.0.0", "2.0.0"]);
    me.ok("remove --project p q");
    me.ok("gc");
    me.has_left_nothing();
}

mod interop {
    use super::*;

    #[test]
    #[ignore = "needs git-lfs"]
    fn a_lock_is_the_same_with_lfs_files_and_with_their_pointers() {
        let sandbox = sandbox!();
        let me = project(&sandbox);
        sandbox.git("", &["lfs", "install", "--skip-repo"]);
        sandbox.write("market/.gitattributes", "*.bin filter=lfs -text\n*.csv filter=lfs\n");
        sandbox.write("market/plugins/p/table.csv", "not declared binary\r\n");
        sandbox.write("market/plugins/p/model.bin", "weights\r\n");
        me.ok("sync");
        sandbox.commit("market");
        assert_eq!(fetched_identity(&sandbox, "fetched"), me.plugin("p@m").unwrap().identity);
        teammate(&sandbox, "filled").ok("sync --locked");

        configure_git(&sandbox, "autocrlf = true", "");
        assert_eq!(fetched_identity(&sandbox, "converted"), me.plugin("p@m").unwrap().identity);
        let mate = teammate(&sandbox, "pointers");
        mate.fails("sync --locked --offline").says("`model.bin`").says("git lfs pull");
        mate.ok("sync --locked");
        assert_eq!(sandbox.read(installed(&mate, "model.bin")), "weights\r\n");
        assert!(sandbox.read("pointers/plugins/p/model.bin").starts_with("version "));
        sandbox.git("pointers", &["lfs", "fetch"]);
        mate.with_home("homes/offline").ok("sync --locked --offline");
    }

    #[cfg(unix)]
    #[test]
    #[ignore = "needs git-lfs"]
    fn a_pointer_behind_a_link_is_not_installed_as_the_file() {
        let sandbox = sandbox!();
        project(&sandbox);
        sandbox.git("market", &["lfs", "install", "--local"]);
        sandbox.write("market/.gitattributes", "*.bin filter=lfs -text\n");
        sandbox.write("market/shared/model.bin", "weights");
        std::os::unix::fs::symlink("../../shared", sandbox.path("market/plugins/p/data")).unwrap();
        sandbox.commit("market");
        let mate = teammate(&sandbox, "mate");
        mate.fails("sync --offline").says("pointer of `data/model.bin`");
        mate.ok("sync");
        assert_eq!(sandbox.read(installed(&mate, "data/model.bin")), "weights");
    }

    /// The identities are those that the first release locked, on a machine with these settings.
    #[test]
    #[ignore = "needs git-lfs"]
    fn the_first_releases_locks_sync_and_then_update_to_one_identity() {
        let sandbox = sandbox!();
        sandbox.publish("p", "1.0.0", &[("notes.md", "one\n"), ("model.bin", "weights\n")]);
        sandbox.write("market/.gitattributes", "*.bin filter=lfs -text\n");
        sandbox.write("market/.gitignore", ".env\n");
        sandbox.write("library/code.txt", "code\n");
        sandbox.commit("library");
        let allow_files =
            || sandbox.git("", &["config", "--global", "protocol.file.allow", "always"]);
        allow_files();
        sandbox.git("market", &["init", "--quiet"]);
        sandbox.git("market", &["lfs", "install", "--local"]);
        sandbox.git("market", &["submodule", "add", &sandbox.url("library"), "plugins/p/library"]);
        sandbox.commit("market");

        let fetched = format!("source_type = 'git'\nsource = '{}'", sandbox.url("market"));
        let in_clone = "source_type = 'local'\nsource = './'";
        let mut updated = std::collections::BTreeSet::new();
        for (number, (marketplace, machine, hash)) in [
            (in_clone, "lfs", "ada0ed0ede9e24e852e2f46a1fa14470770f17a4721a98aa9b1f001a2769296e"),
            (in_clone, "plain", "7b6f3c68f79eb8bb08d098612f5fffd797d6477279865e5568f62d8fd2d57e56"),
            (in_clone, "crlf", "accca4f1cbf46b9558356cf4a14a76d918983398f24fefcab5ac7420962f530f"),
            (&fetched, "lfs", "c93f93e92d18aecd4dc40a8a35cb95457101e108a850c91e81694bc3bed16dc5"),
            (&fetched, "plain", "96630782e7704ef248b8a17755c9bd89d5a3cad81e3c1469a30608ddc65b6af9"),
            (&fetched, "attr", "dee0e98258ad42cbae872b8a444c659c69804a5db44472c282515aaed2955433"),
        ]
        .into_iter()
        .enumerate()
        {
            let core = if machine == "crlf" { "autocrlf = true" } else { "" };
            configure_git(
                &sandbox,
                core,
                if machine == "attr" { "*.md text eol=crlf" } else { "" },
            );
            allow_files();
            if machine != "plain" {
                sandbox.git("", &["lfs", "install", "--skip-repo"]);
            }
            let name = format!("clone-{number}");
            let me = teammate(&sandbox, &name);
            sandbox.git(&name, &["submodule", "update", "--init"]);
            sandbox.write(format!("{name}/plugins/p/.env"), "S");
            let manifest = format!("[marketplaces.m]\n{marketplace}\n[plugins]\n'p@m' = '*'\n");
            sandbox.write(format!("{name}/plugwright.toml"), manifest);
            me.ok("sync");
            let today = me.plugin("p@m").unwrap().identity.unwrap();
            let first = format!("sha256:{hash}");
            let lock = format!("{name}/plugwright.lock");
            sandbox.write(&lock, sandbox.read(&lock).replace(&today, &first));

            let me = me.with_home(&format!("homes/empty-{number}"));
            me.ok("sync --locked");
            assert_eq!(me.plugin("p@m").unwrap().identity, Some(first));
            me.ok("update");
            updated.extend([today, me.plugin("p@m").unwrap().identity.unwrap()]);
        }
        assert_eq!(updated.len(), 1, "{updated:?}");
    }
}
