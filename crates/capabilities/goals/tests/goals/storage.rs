use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use plugwright_goals::{GoalError, GoalStatus, Goals};
use serde_json::json;
use tempfile::tempdir;

use crate::{call, section, spend, thread};

fn stored(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}

#[tokio::test]
async fn any_id_keeps_its_own_goal_over_a_restart() {
    let home = tempdir().unwrap();
    let (folder, long) = (home.path().join("goals"), "x".repeat(5_000));
    let ids = ["a", "A", "", "..", "../out", "a/b", "con", "nul\0", &long];
    for (number, id) in ids.iter().enumerate() {
        call(
            &thread(&folder, id, json!({})),
            "create_goal",
            json!({ "objective": format!("Task {number}.") }),
        )
        .await
        .unwrap();
    }
    for (number, id) in ids.iter().enumerate() {
        assert!(
            section(&thread(&folder, id, json!({})))
                .await
                .unwrap()
                .contains(&format!("Task {number}."))
        );
    }
    assert_eq!((stored(&folder).len(), home.path().read_dir().unwrap().count()), (ids.len(), 1));
}

#[tokio::test]
async fn processes_that_write_at_once_lose_no_usage() {
    const FOLDER: &str = "GOALS_TEST_FOLDER";
    if let Some(folder) = std::env::var_os(FOLDER) {
        let context = thread(folder.as_ref(), "t", json!({}));
        for _ in 0..10 {
            spend(&context, 0, 0, 1).await;
        }
        return assert_eq!(context.take_diagnostics(), []);
    }
    let home = tempdir().unwrap();
    let goals = Goals::new(home.path());
    goals.create("t", "Count.", None).unwrap();
    let mut this_test = Command::new(std::env::current_exe().unwrap());
    this_test.arg("processes_that_write_at_once").env(FOLDER, home.path()).stdout(Stdio::null());
    let writers: Vec<_> = (0..4).map(|_| this_test.spawn().unwrap()).collect();
    for mut writer in writers {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!(goals.get("t").unwrap().unwrap().tokens_used, 40);
}

#[test]
fn of_several_who_create_at_once_one_succeeds() {
    let home = tempdir().unwrap();
    let goals = Goals::new(home.path());
    let created = std::thread::scope(|scope| {
        let tries = [(); 6].map(|()| scope.spawn(|| goals.create("t", "Mine.", None)));
        tries.into_iter().filter_map(|attempt| attempt.join().unwrap().ok()).count()
    });
    assert_eq!(created, 1);
}

#[tokio::test]
async fn a_newer_format_is_refused_and_never_rewritten() {
    let home = tempdir().unwrap();
    let goals = Goals::new(home.path());
    goals.create("t", "Old.", None).unwrap();
    let (path, newer) = (&stored(home.path())[0], r#"{ "format": 2, "goal": [] }"#);
    fs::write(path, newer).unwrap();
    for result in [
        goals.create("t", "New.", None).map(drop),
        goals.set_status("t", GoalStatus::Paused).map(drop),
        goals.clear("t"),
    ] {
        assert!(matches!(result, Err(GoalError::NewerFormat { format: 2, .. })));
    }
    let context = thread(home.path(), "t", json!({}));
    spend(&context, 0, 0, 1).await;
    assert_eq!(context.take_diagnostics()[0].hint(), Some("upgrade Plugwright"));
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}

#[test]
fn a_file_saved_by_an_editor_is_read_and_a_damaged_one_is_kept_until_cleared() {
    let home = tempdir().unwrap();
    let goals = Goals::new(home.path());
    let goal = goals.create("t", "Old.", None).unwrap();
    let path = &stored(home.path())[0];
    fs::write(path, format!("\u{feff}{}", fs::read_to_string(path).unwrap().replace('\n', "\r\n")))
        .unwrap();
    assert_eq!(goals.get("t").unwrap(), Some(goal));

    fs::write(path, "{").unwrap();
    assert!(matches!(goals.create("t", "New.", None), Err(GoalError::Damaged { .. })));
    goals.clear("t").unwrap();
    assert_eq!(goals.get("t").unwrap(), None);
}
