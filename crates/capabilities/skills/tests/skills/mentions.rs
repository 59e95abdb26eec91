//! What in a message selects a skill.

use plugwright_manifest::Dialect;
use plugwright_registry::{Selection, TurnInput};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn mentions_are_found_as_people_type_them() {
    let names = [
        "blog:article",
        "notes.example:file",
        "p:Agent Development",
        "p:path",
        "p:5",
        "p:x",
        "p:debug",
        "p:3d",
        "p:git:push",
        "翻译",
    ];
    let context = thread([host(names.map(|name| skill(name, "Text.")))], json!({}));
    let file = skill("blog:article", "").locator;
    let article = [
        "$article",
        "Use $blog:article.",
        "($article), then",
        "$article: go",
        "`$article`",
        "$article's way",
        "$article...and",
        "用$article写",
        "$Article",
        "\u{feff} /article now",
        "/blog:article",
        "$article $blog:article",
        "$article—now",
    ];
    let links = [
        format!("[$other]({file})"),
        format!("[$a](<{}>)", file.replace("/skills/", "/./x/../skills/")),
        format!("[$a](file://{file})"),
    ];
    for text in article.into_iter().chain(links.iter().map(String::as_str)) {
        assert_eq!(selected(&context, text).await, ["blog:article"], "{text}");
    }
    for (text, name) in [
        ("$notes.example:file.", 1),
        ("$p:Agent Development, please", 2),
        ("$agent-development", 2),
        ("$p:path", 3),
        ("/path", 3),
        ("$3d", 7),
        ("$push", 8),
        ("$翻译。", 9),
    ] {
        assert_eq!(selected(&context, text).await, [names[name]], "{text}");
    }
    for text in [
        "$5",
        "$PATH",
        "$path",
        "$PATH:/bin",
        "${x}",
        "$DEBUG",
        "me$article@example.com",
        "$article@example.com",
        "article@example.com",
        "\\$article",
        "$$x",
        "$",
        "see /article",
        "/article/index.html",
        "[$article](app://article)",
        "[$article](mcp://article)",
    ] {
        assert!(selected(&context, text).await.is_empty(), "{text}");
    }
    assert!(codes(&context).is_empty());
}

#[tokio::test]
async fn a_near_miss_or_a_dead_link_is_explained() {
    let context = thread([host([skill("blog:article", "Text.")])], json!({}));
    assert!(selected(&context, "$artcle for $name, [$article](/gone/SKILL.md)").await.is_empty());
    let diagnostics = context.take_diagnostics();
    assert_eq!(
        diagnostics.iter().map(|diagnostic| diagnostic.hint()).collect::<Vec<_>>(),
        [Some("did you mean `article`?"), None]
    );
}

#[tokio::test]
async fn an_ambiguous_name_selects_nothing_and_names_the_candidates() {
    let context = thread([host([skill("a:review", "A."), skill("b:review", "B.")])], json!({}));
    assert!(selected(&context, "$review").await.is_empty());
    assert_eq!(
        context.take_diagnostics()[0].message(),
        "`review` fits several skills: `a:review`, `b:review`"
    );
    assert_eq!(
        plugwright_skills::report(&context).await.ambiguous[0].candidates,
        ["a:review", "b:review"]
    );
    let mut picked = TurnInput::from("$review");
    picked.selections.push(Selection::Skill(skill("b:review", "").locator));
    assert_eq!(selected(&context, picked).await, ["b:review"]);
    assert!(codes(&context).is_empty());
}

#[tokio::test]
async fn a_skill_for_the_model_alone_cannot_be_mentioned() {
    let mut background = skill("p:background", "Text.");
    background.user_invocable = false;
    let context = thread([host([background])], json!({}));
    assert!(selected(&context, "/background").await.is_empty());
    assert_eq!(codes(&context), ["skill-not-invocable"]);
}

#[tokio::test]
async fn a_skill_is_injected_once_in_a_turn() {
    let folder = tempfile::tempdir().unwrap();
    let mut skill = on_disk(&origin(folder.path(), Dialect::Codex), "folder", "Text.");
    skill.name = "p:own".to_owned();
    let text = format!("$own $folder [$a]({})", skill.locator);
    #[cfg(unix)]
    let text = {
        std::os::unix::fs::symlink(folder.path().join("skills"), folder.path().join("link"))
            .unwrap();
        format!("{text} [$a]({}/link/folder/SKILL.md)", folder.path().display())
    };
    let context = thread([host([skill])], json!({}));
    assert_eq!(injected(&context, &text).await.len(), 1);
    assert!(injected(&context.next_step(), &text).await.is_empty());
    assert_eq!(selected(&context, "$p:folder").await, ["p:own"]);
    assert!(codes(&context).is_empty());
}
