//! `skill_read` and `skill_search`.

use plugwright_manifest::Dialect;
use plugwright_skills::Listing;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_menu_has_what_is_needed() {
    for (count, settings, expected) in [
        (0, json!({}), 0),
        (1, json!({}), 1),
        (400, json!({}), 2),
        (0, json!({ "always_search": true }), 2),
    ] {
        let context = thread(
            [host((0..count).map(|number| skill(&format!("p:s{number}"), "Text.")))],
            settings,
        );
        let tools = menu(&context).await;
        assert_eq!(
            tools.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>(),
            ["skill_read", "skill_search"][..expected]
        );
        assert!(tools.iter().all(|tool| tool.surfaces.direct && !tool.surfaces.deferred));
        assert!(std::sync::Arc::ptr_eq(&tools, &menu(&context.next_turn()).await));
    }
}

#[tokio::test]
async fn a_left_out_skill_is_found_mentioned_and_read() {
    let filler = (0..400).map(|number| skill(&format!("p:s{number}"), "Formats code."));
    let context = thread([host(filler.chain([skill("p:harbour", "Forecasts tides.")]))], json!({}));
    assert_eq!(listings(&context).await[400], Listing::LeftOut);
    assert!(
        call(&context, "skill_search", json!({ "query": "tide forecasting", "limit": 1 }))
            .await
            .unwrap()
            .contains("p:harbour")
    );
    assert_eq!(selected(&context, "$harbour").await, ["p:harbour"]);
    assert!(
        call(&context, "skill_read", json!({ "skill": "p:harbour" }))
            .await
            .unwrap()
            .ends_with("Body of p:harbour.")
    );
}

#[tokio::test]
async fn an_aliased_locator_works_wherever_a_locator_does() {
    let context =
        thread([host((0..400).map(|number| skill(&format!("p:s{number}"), "Text.")))], json!({}));
    assert!(catalog(&context).await.contains("- p:s1: (file: r0/s1/SKILL.md)"));
    for locator in ["r0/s1/SKILL.md", "r0/s1", "r7/s1/SKILL.md"] {
        assert!(
            call(&context, "skill_read", json!({ "skill": locator }))
                .await
                .unwrap()
                .ends_with("Body of p:s1.")
        );
        assert_eq!(selected(&context, format!("[$s]({locator})")).await, ["p:s1"]);
    }
}

#[tokio::test]
async fn supporting_files_are_read_inside_the_package_only() {
    let home = tempfile::tempdir().unwrap();
    let root = home.path().join("p");
    let origin = origin(&root, Dialect::Claude);
    let context = thread([host([on_disk(&origin, "a", "Main $ARGUMENTS.")])], json!({}));
    on_disk(&origin, "disabled", "Off.");
    for (path, text) in [
        ("p/skills/a/more/b.md", "Own."),
        ("p/shared.md", "Shared."),
        ("outside.md", "Outside."),
        ("p/skills/a/x.png", "\0PNG"),
    ] {
        write(home.path(), path, text);
    }
    let read = async |file: &str| {
        call(&context, "skill_read", json!({ "skill": "a", "file": file })).await
    };
    let whole = |path: &str| home.path().join(path).to_str().unwrap().to_owned();
    for (file, expected) in [
        ("./more/b.md", "Own."),
        ("../../shared.md", "Shared."),
        (&whole("p/shared.md"), "Shared."),
        ("SKILL.md", "Main $ARGUMENTS."),
    ] {
        assert!(read(file).await.unwrap().ends_with(expected), "{file}");
    }
    assert_eq!(
        call(&context, "skill_read", json!({ "skill": whole("p/skills/a/more/b.md") }))
            .await
            .unwrap(),
        "Own."
    );
    for file in [
        "../../../outside.md",
        &whole("outside.md"),
        "skill://other/x",
        "../disabled/SKILL.md",
        "x.png",
        "missing.md",
    ] {
        assert_eq!(read(file).await.unwrap_err().code(), "skill-unreadable", "{file}");
    }
}

#[tokio::test]
async fn pages_add_up_to_the_file() {
    let (folder, text) = (tempfile::tempdir().unwrap(), "€".repeat(30_000));
    let context =
        thread([host([on_disk(&origin(folder.path(), Dialect::Codex), "a", "Main.")])], json!({}));
    write(folder.path(), "skills/a/long.md", &text);
    let read = async |offset: usize| {
        call(&context, "skill_read", json!({ "skill": "a", "file": "long.md", "offset": offset }))
            .await
    };
    let mut joined = String::new();
    while joined.len() < text.len() {
        let page = read(joined.len()).await.unwrap();
        joined += page.split('\n').next().unwrap();
        assert_eq!(
            page.ends_with(&format!("`offset` {}.]", joined.len())),
            joined.len() < text.len()
        );
    }
    assert_eq!(joined, text);
    assert_eq!(read(usize::MAX).await.unwrap_err().code(), "tool-input-invalid");
}
