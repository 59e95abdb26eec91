use std::sync::Arc;

use super::*;

#[tokio::test]
async fn threads_see_neither_each_others_roots_nor_their_trust() {
    let (_, registry) = host();
    let first = thread(&registry, &[("root", "/a", true)]);
    let second = thread(&registry, &[("root", "/b", false)]);
    let third = thread(&registry, &[("root", "/a", false)]);
    assert_eq!(servers(&first).await, [("a".into(), true)]);
    assert_eq!(servers(&second).await, [("b".into(), false)]);
    assert_eq!(servers(&third).await, [("a".into(), false)]);
    assert_eq!(skill_names(&second).await, ["b:s"]);
    assert_eq!(skill_names(&thread(&registry, &[])).await, [""; 0]);
}

#[tokio::test]
async fn a_root_is_read_once_in_a_turn() {
    let (files, registry) = host();
    let context = thread(&registry, &[("a", "/a", false)]);
    let catalog = skills(&context).catalog(&context).await.unwrap();
    files.write("/a/skills/new/SKILL.md", SKILL).unwrap();
    let step = context.next_step();
    assert!(Arc::ptr_eq(&catalog, &skills(&step).catalog(&step).await.unwrap()));

    let wider = step.next_step_with(settings(&[("a", "/a", true), ("b", "/b", false)]));
    assert_eq!(skill_names(&wider).await, ["a:s", "b:s"]);
    assert_eq!(servers(&wider).await, [("a".into(), true), ("b".into(), false)]);
    assert_eq!(servers(&context).await, [("a".into(), false)]);
    assert_eq!(skill_names(&wider.next_turn()).await, ["a:new", "a:s", "b:s"]);
}

#[tokio::test]
async fn an_id_that_names_two_folders_trusts_neither() {
    let (_, registry) = host();
    let context = thread(&registry, &[("same", "/a", false), ("same", "/b", true)]);
    assert_eq!(servers(&context).await, [("a".into(), false)]);
    assert_eq!(context.take_diagnostics()[0].code(), "root-id-taken");
}
