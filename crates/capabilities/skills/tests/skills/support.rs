//! Providers to test with, and the calls that a thread makes.

use std::path::Path;
use std::sync::Arc;

use plugwright_manifest::{Dialect, PackagePath};
use plugwright_registry::*;
use plugwright_skills::Listing;
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Shelf(pub(crate) &'static str, pub(crate) Authority, pub(crate) Arc<[Skill]>);

#[async_trait]
impl SkillProvider for Shelf {
    fn name(&self) -> &str {
        self.0
    }

    fn authority(&self) -> Authority {
        self.1
    }

    async fn catalog(&self, _: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        Ok(self.2.clone())
    }
}

pub(crate) fn host(skills: impl IntoIterator<Item = Skill>) -> Shelf {
    Shelf("installed", Authority::Host, skills.into_iter().collect())
}

pub(crate) fn executor(skills: impl IntoIterator<Item = Skill>) -> Shelf {
    Shelf("roots", Authority::Executor, skills.into_iter().collect())
}

/// A skill in a plugin cache, whose text is `Body of <name>.`
pub(crate) fn skill(name: &str, description: &str) -> Skill {
    let (plugin, own) = name.split_once(':').unwrap_or(("own", name));
    let mut skill = Skill::new(
        name,
        description,
        format!("/home/user/plugins/cache/market/{plugin}/1.0.0/skills/{own}/SKILL.md"),
    );
    skill.body = Some(format!("Body of {name}."));
    skill
}

pub(crate) fn remote(name: &str) -> Skill {
    let mut skill = skill(name, "Remote.");
    skill.locator =
        format!("skill://root/srv/p/skills/{}/SKILL.md", name.rsplit(':').next().unwrap());
    skill
}

pub(crate) fn write(root: &Path, path: &str, bytes: impl AsRef<[u8]>) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, bytes).unwrap();
}

pub(crate) fn origin(root: &Path, dialect: Dialect) -> Origin {
    let mut origin = testing::origin("p", root);
    origin.dialect = Some(dialect);
    origin
}

/// The skill `p:<name>`, written to its plugin's folder.
pub(crate) fn on_disk(origin: &Origin, name: &str, text: impl AsRef<[u8]>) -> Skill {
    let (root, path) =
        (Path::new(&origin.root), PackagePath::parse(&format!("skills/{name}/SKILL.md")).unwrap());
    write(root, path.as_str(), text);
    let mut skill = Skill::new(format!("p:{name}"), "On disk.", path.under(root).to_str().unwrap());
    skill.package = Some((Arc::new(origin.clone()), path));
    skill
}

pub(crate) fn builder(
    shelves: impl IntoIterator<Item = Shelf>,
    settings: Value,
) -> ExtensionRegistryBuilder {
    let mut builder = ExtensionRegistryBuilder::new();
    plugwright_skills::install(builder.add_config(Arc::new(json!({ "skills": settings }))));
    for shelf in shelves {
        builder.add_skills(shelf);
    }
    builder
}

pub(crate) fn thread(
    shelves: impl IntoIterator<Item = Shelf>,
    settings: Value,
) -> ExtensionContext {
    testing::context(builder(shelves, settings))
}

pub(crate) async fn sections(context: &ExtensionContext) -> Vec<Section> {
    context.registry().all::<dyn ContextContributor>()[0].sections(context).await.unwrap()
}

pub(crate) async fn catalog(context: &ExtensionContext) -> String {
    sections(context).await.iter().map(|section| section.fragment.text()).collect()
}

pub(crate) async fn listings(context: &ExtensionContext) -> Vec<Listing> {
    plugwright_skills::report(context).await.skills.into_iter().map(|skill| skill.listing).collect()
}

pub(crate) async fn injected(
    context: &ExtensionContext,
    input: impl Into<TurnInput>,
) -> Vec<String> {
    let fragments = context.registry().all::<dyn TurnInputContributor>()[0]
        .fragments(context, &input.into())
        .await
        .unwrap();
    assert!(fragments.iter().all(|fragment| (fragment.role(), fragment.kind())
        == (Role::User, "skills.selected_skill_instructions")));
    fragments.iter().map(|fragment| fragment.text().to_owned()).collect()
}

/// The names of the skills that a message selects in a turn of its own.
pub(crate) async fn selected(
    context: &ExtensionContext,
    input: impl Into<TurnInput>,
) -> Vec<String> {
    let name = |text: &String| {
        text.split_once("<name>").unwrap().1.split_once("</name>").unwrap().0.to_owned()
    };
    injected(&context.next_turn(), input).await.iter().map(name).collect()
}

pub(crate) async fn menu(context: &ExtensionContext) -> Arc<[Tool]> {
    context.registry().all::<dyn ToolContributor>()[0].tools(context).await.unwrap()
}

pub(crate) async fn call(
    context: &ExtensionContext,
    name: &str,
    input: Value,
) -> Result<String, Diagnostic> {
    let tools = menu(context).await;
    Ok(tools.iter().find(|tool| tool.name == name).unwrap().run(context, input).await?.to_text())
}

pub(crate) fn codes(context: &ExtensionContext) -> Vec<String> {
    context.take_diagnostics().iter().map(|diagnostic| diagnostic.code().to_owned()).collect()
}
