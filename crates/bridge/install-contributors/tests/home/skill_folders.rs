use std::path::Path;

use plugwright_install_contributors::install_skill_folders;
use plugwright_registry::{ExtensionContext, ExtensionRegistryBuilder, ThreadSettings};

use crate::{codes, skill, skills, write};

fn context(root: &Path, working_folder: &str) -> ExtensionContext {
    let mut builder = ExtensionRegistryBuilder::new();
    install_skill_folders(&mut builder, vec![root.join("user")]);
    let mut settings = ThreadSettings::new("test");
    settings.working_folder = root.join(working_folder);
    ExtensionContext::new(builder.build(), settings)
}

#[test]
fn the_nearest_skill_of_a_name_wins_and_the_search_ends_at_the_repository() {
    let root = tempfile::tempdir().unwrap();
    for (path, description) in [
        (".agents/skills/outside", "Above the repository."),
        ("repo/.claude/skills/deploy", "The project's."),
        ("repo/app/.agents/skills/lint", "The nearest."),
        ("user/deploy", "The user's."),
        ("user/notes", "Only the user's."),
    ] {
        write(root.path(), &format!("{path}/SKILL.md"), skill(description));
    }
    write(root.path(), "repo/.git/HEAD", "");
    let context = context(root.path(), "repo/app");
    assert_eq!(
        skills(&context),
        ["lint: The nearest.", "deploy: The project's.", "notes: Only the user's."]
    );
    assert_eq!(codes(&context), ["skill-shadowed"]);
}

#[test]
fn a_broken_skill_is_named_by_its_full_path_and_costs_only_itself() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "user/good/SKILL.md", skill("Fine."));
    write(root.path(), "user/bad/SKILL.md", "---\ndescription: never closed\n");
    let context = context(root.path(), "work");
    assert!(skills(&context).contains(&"good: Fine.".to_owned()));
    let said = context.take_diagnostics();
    assert_eq!(said[0].path().map(Path::new), Some(&*root.path().join("user/bad/SKILL.md")));
}

#[cfg(unix)]
#[test]
fn a_skill_can_be_linked_in_from_elsewhere() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "dotfiles/notes/SKILL.md", skill("Linked."));
    std::fs::create_dir(root.path().join("user")).unwrap();
    std::os::unix::fs::symlink(root.path().join("dotfiles/notes"), root.path().join("user/notes"))
        .unwrap();
    let context = context(root.path(), "work");
    assert_eq!(skills(&context), ["notes: Linked."]);
    assert_eq!(codes(&context), [""; 0]);
}
