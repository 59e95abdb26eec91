//! The text of a selected skill.

use std::sync::Arc;

use plugwright_manifest::Dialect;
use plugwright_registry::testing;
use plugwright_skills::render;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_long_body_is_cut_between_characters_and_can_be_read_on() {
    let mut long = remote("p:long");
    long.body = Some("€".repeat(3000) + "end");
    let context = thread([executor([long])], json!({}));
    let text = injected(&context, "$long").await.remove(0);
    assert_eq!(text.matches('€').count(), 2666);
    assert!(text.contains("`offset` 7998."));
    assert_eq!(codes(&context), ["skill-body-cut"]);
    assert_eq!(
        call(&context, "skill_read", json!({ "skill": "long", "offset": 7998 })).await.unwrap(),
        "€".repeat(334) + "end"
    );
}

#[tokio::test]
async fn an_unreadable_body_costs_only_its_skill() {
    let folder = tempfile::tempdir().unwrap();
    let skills =
        ["gone", "here"].map(|name| on_disk(&origin(folder.path(), Dialect::Codex), name, "Text."));
    std::fs::remove_file(&skills[0].locator).unwrap();
    let context = thread([host(skills)], json!({}));
    assert_eq!(selected(&context, "$gone $here").await, ["p:here"]);
    assert_eq!(codes(&context), ["skill-unreadable"]);
}

#[tokio::test]
async fn a_file_reads_the_same_however_it_was_saved() {
    let (folder, clean) = (tempfile::tempdir().unwrap(), "---\nname: a\n---\nOne.\nTwo.");
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    for bytes in [
        clean.as_bytes().to_vec(),
        windows.as_bytes().to_vec(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let skill = on_disk(&origin(folder.path(), Dialect::Claude), "a", bytes);
        let expected =
            format!("<skill>\n<name>p:a</name>\n<path>{}</path>\n{clean}\n</skill>", skill.locator);
        assert_eq!(injected(&thread([host([skill])], json!({})), "$a").await, [expected]);
    }
}

#[tokio::test]
async fn placeholders_are_filled_as_the_skills_own_host_would() {
    use Dialect::*;
    let folder = tempfile::tempdir().unwrap();
    for (dialect, body, arguments, expected) in [
        (Claude, "All: $ARGUMENTS.", "a  b", "All: a  b."),
        (
            Claude,
            "$1|$0|$ARGUMENTS[2]|$ARGUMENTS[3]|$7|$0.50",
            "#12 'two words' it's",
            "two words|#12|it's||$7|$0.50",
        ),
        (
            Claude,
            "---\narguments: [issue, branch]\n---\n$issue on $branch $other",
            "7 main",
            "7 on main $other",
        ),
        (Claude, "---\narguments:\n  - issue\nname: a\n---\n$issue $name", "7", "7 $name"),
        (
            Claude,
            r"awk '{print \$1}' $0 \$ARGUMENTS \$9",
            "a b",
            "awk '{print $1}' a $ARGUMENTS $9",
        ),
        (Claude, r"\$1 \$HOME", "", r"$1 \$HOME"),
        (Claude, r"\\$0", "a", r"\\a"),
        (Claude, r"\$0", "a", "$0\n\nARGUMENTS: a"),
        (Codex, r"\$1", "", r"\$1"),
        (Claude, "No placeholder.\n", "x", "No placeholder.\n\nARGUMENTS: x"),
        (Claude, "$ARGUMENTS", "$0 ${CLAUDE_PLUGIN_ROOT}", "$0 ${CLAUDE_PLUGIN_ROOT}"),
        (Claude, "${CLAUDE_PLUGIN_ROOT}/x ${CLAUDE_SESSION_ID}", "", "~/x test"),
        (Claude, "${PATH} $HOME ${NONE:-x} !`echo hi`", "", "${PATH} $HOME ${NONE:-x} !`echo hi`"),
        (Cursor, "${CURSOR_PLUGIN_ROOT} $ARGUMENTS", "", "~ $ARGUMENTS"),
        (Codex, "${CLAUDE_PLUGIN_ROOT} $0", "x", "${CLAUDE_PLUGIN_ROOT} $0\n\nARGUMENTS: x"),
    ] {
        let context =
            thread([host([on_disk(&origin(folder.path(), dialect), "a", body)])], json!({}));
        assert_eq!(
            render(&context, "p:a", arguments).await.unwrap(),
            expected.replace('~', folder.path().to_str().unwrap())
        );
    }
}

#[tokio::test]
async fn arguments_come_from_the_message() {
    let folder = tempfile::tempdir().unwrap();
    let origin = origin(folder.path(), Dialect::Claude);
    let context = thread(
        [host([on_disk(&origin, "fix", "Fix [$ARGUMENTS]"), on_disk(&origin, "awk", "print $1")])],
        json!({}),
    );
    for (message, expected) in [
        ("/fix 12\nand 13", "Fix [12\nand 13]"),
        ("Please $fix 12 $awk\nthanks", "Fix [12]"),
        ("Use $fix. Thanks", "Fix []"),
        ("Use $awk on this file", "print $1\n</skill>"),
    ] {
        assert!(injected(&context.next_turn(), message).await[0].contains(expected), "{message}");
    }
}

#[tokio::test]
async fn no_secret_enters_a_skill() {
    let folder = tempfile::tempdir().unwrap();
    let mut origin = origin(folder.path(), Dialect::Claude);
    let option = |key, sensitive| {
        serde_json::from_value(
            json!({ "key": key, "default": "d", "required": false, "sensitive": sensitive }),
        )
        .unwrap()
    };
    origin.options = vec![
        option("set", false),
        option("unset", false),
        option("key", true),
        option("indirect", false),
    ];
    let body = "${user_config.set} ${user_config.unset} ${user_config.key} ${user_config.indirect} ${user_config.stray}";
    let mut builder = builder([host([on_disk(&origin, "a", body)])], json!({}));
    let options = |options| Arc::new(json!({ "plugins": { "p@test": { "options": options } } }));
    let of_user = json!({ "key": "secret", "indirect": "${PATH}", "stray": "secret" });
    builder.add_config(plugwright_registry::UserConfig(options(of_user)));
    builder.add_config(options(json!({ "set": "${HOME}" })));
    let context = testing::context(builder);
    assert_eq!(
        render(&context, "a", "").await.unwrap(),
        "${HOME} d ${user_config.key} ${user_config.indirect} ${user_config.stray}"
    );
    assert_eq!(codes(&context), ["skill-option-withheld"; 2]);
}

#[tokio::test]
async fn a_remote_root_never_becomes_a_local_path() {
    let folder = tempfile::tempdir().unwrap();
    let mut origin = origin(folder.path(), Dialect::Claude);
    origin.environment_id = "far".to_owned();
    let mut skill = on_disk(
        &origin,
        "a",
        "${CLAUDE_PLUGIN_ROOT}/notes.md ${CLAUDE_SKILL_DIR} ${CLAUDE_PROJECT_DIR}",
    );
    skill.locator = "skill://root/srv/p/skills/a/SKILL.md".to_owned();
    write(folder.path(), "notes.md", "Notes.");
    let context = thread([executor([skill])], json!({}));
    let access = r#"{"authority":"executor","package":"skill://root/srv/p/skills/a","main_resource":"skill://root/srv/p/skills/a/SKILL.md","environment":"far"}"#;
    let expected = format!(
        "<resource_access>{access}</resource_access>\nskill://root/srv/p/notes.md skill://root/srv/p/skills/a ${{CLAUDE_PROJECT_DIR}}\n"
    );
    assert!(injected(&context, "$a").await[0].contains(&expected));
    assert_eq!(
        call(
            &context,
            "skill_read",
            json!({ "skill": "a", "file": "skill://root/srv/p/notes.md" })
        )
        .await
        .unwrap(),
        "Notes."
    );
}
