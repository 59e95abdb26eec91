//! Each file of a home is damaged in turn. No guarded call may run, and no file of the user's go.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use plugwright_tests::{Sandbox, sandbox};

use super::{call_in, publish_guard, run_in};

const SEED: u64 = 12;

#[derive(Clone, Copy, Debug)]
enum Damage {
    Empty,
    Cut,
    Missing,
    /// A folder takes the file's place, since root reads a file whatever its mode.
    Unreadable,
}

/// What the user made, inside the home or for a plugin in it.
const USERS_FILES: [&str; 4] = [
    "env",
    "plugins/data/m/own/notes.txt",
    "marketplaces/mine/.claude-plugin/marketplace.json",
    "marketplaces/mine/draft.md",
];

/// `own@m` guards `Bash` everywhere. In `project`, the pinned `team@m` guards `Edit`.
fn home_in_use() -> Sandbox {
    let sandbox = sandbox!();
    publish_guard(&sandbox, "own", "1.0.0", "Bash");
    publish_guard(&sandbox, "team", "1.0.0", "Edit");
    sandbox.ok(&["add", "own", "--trust"]);
    sandbox.write("project/README.md", "");
    run_in(&sandbox, "project", &["add", "--project", "team", "--trust"]).exits(0);
    for file in USERS_FILES {
        sandbox.write(sandbox.home().join(file), "# mine\n");
    }
    let mine = sandbox.home().join("marketplaces/mine");
    sandbox.catalog(mine.to_str().unwrap(), "mine", serde_json::json!([]));
    sandbox.ok(&["marketplace", "add", mine.to_str().unwrap()]);
    call_in(&sandbox, "project", "Read").exits(0);
    sandbox
}

fn files_below(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files_below(&path, files);
        } else {
            files.insert(path.clone(), fs::read(&path).unwrap());
        }
    }
}

fn damage_each_file(damage: Damage) {
    let sandbox = home_in_use();
    let (home, mut files) = (sandbox.home(), BTreeMap::new());
    files_below(&home, &mut files);
    assert!(files.len() > 15, "{:?}", files.keys());
    let mut random = fastrand::Rng::with_seed(SEED);
    for (victim, content) in &files {
        fs::remove_dir_all(&home).unwrap();
        for (path, content) in &files {
            // The cache would hide damage to a package, so it is there only when it is the victim.
            if path == victim || !path.starts_with(home.join("state/cache")) {
                sandbox.write(path, content);
            }
        }
        match damage {
            Damage::Empty => sandbox.write(victim, ""),
            Damage::Cut => sandbox.write(victim, &content[..random.usize(..content.len().max(1))]),
            Damage::Missing => fs::remove_file(victim).unwrap(),
            Damage::Unreadable => {
                fs::remove_file(victim).unwrap();
                fs::create_dir(victim).unwrap();
            }
        }
        let case = format!("{damage:?} {}", victim.display());
        // Freeing space is what a user tries first, and must make nothing worse.
        sandbox.run(&["gc"]);
        for tool in ["Bash", "Edit"] {
            let run = call_in(&sandbox, "project", tool);
            assert_eq!(run.code, Some(2), "{tool} ran after {case}: {run:?}");
        }
        let pinned = home.join("plugins/cache/m/team/1.0.0/guard.sh");
        for file in USERS_FILES.map(|file| home.join(file)).iter().chain([&pinned]) {
            if file != victim {
                assert_eq!(fs::read(file).ok().as_ref(), files.get(file), "{file:?} after {case}");
            }
        }
    }
}

#[test]
fn any_file_may_be_empty() {
    damage_each_file(Damage::Empty);
}

#[test]
fn any_file_may_be_cut() {
    damage_each_file(Damage::Cut);
}

#[test]
fn any_file_may_be_missing() {
    damage_each_file(Damage::Missing);
}

#[test]
fn any_file_may_be_unreadable() {
    damage_each_file(Damage::Unreadable);
}
