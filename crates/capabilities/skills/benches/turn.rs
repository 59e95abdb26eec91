//! Preparing a turn, beside loading its skills and beside a turn over ten times as many.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use plugwright_manifest::{
    Discovery, EntryKind, FolderListing, LoadScope, PackagePath, PackageReader, ReadError,
};
use plugwright_registry::*;

const SKILLS: usize = 731;
const SKILLS_PER_PLUGIN: usize = 3;
const RUNS: usize = if cfg!(debug_assertions) { 3 } else { 25 };

type Outcome<T> = Result<T, Box<dyn Error>>;

struct Folder<'a>(&'a Path);

impl PackageReader for Folder<'_> {
    async fn list(&self, folders: &[PackagePath]) -> Vec<Result<FolderListing, ReadError>> {
        let list = |folder: &PackagePath| {
            let entries = std::fs::read_dir(folder.under(self.0))?.map(|entry| {
                let entry = entry?;
                let kind =
                    if entry.file_type()?.is_dir() { EntryKind::Folder } else { EntryKind::File };
                Ok((entry.file_name().to_string_lossy().into_owned(), kind))
            });
            Ok(FolderListing::new(folder.clone(), entries.collect::<std::io::Result<_>>()?))
        };
        folders.iter().map(list).collect()
    }

    async fn read(&self, files: &[PackagePath]) -> Vec<Result<Vec<u8>, ReadError>> {
        files.iter().map(|file| Ok(std::fs::read(file.under(self.0))?)).collect()
    }
}

struct Installed(Arc<[Skill]>);

#[async_trait]
impl SkillProvider for Installed {
    fn name(&self) -> &str {
        "installed"
    }

    fn authority(&self) -> Authority {
        Authority::Host
    }

    async fn catalog(&self, _: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        Ok(self.0.clone())
    }
}

fn generate(home: &Path, count: usize) -> Outcome<Vec<PathBuf>> {
    let (description, body) =
        ("Use this when the task calls for it. ".repeat(8), "One step of many.\n".repeat(300));
    let mut roots = Vec::new();
    for number in 0..count {
        let plugin = format!("plugin-{}", number / SKILLS_PER_PLUGIN);
        let root = home.join("plugins/cache/market").join(&plugin).join("1.0.0");
        let folder = root.join(format!("skills/skill-{number}"));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(
            folder.join("SKILL.md"),
            format!("---\nname: skill-{number}\ndescription: {description}\n---\n{body}"),
        )?;
        if number % SKILLS_PER_PLUGIN == 0 {
            std::fs::create_dir(root.join(".claude-plugin"))?;
            std::fs::write(
                root.join(".claude-plugin/plugin.json"),
                format!(r#"{{"name":"{plugin}"}}"#),
            )?;
            roots.push(root);
        }
    }
    Ok(roots)
}

async fn load(roots: &[PathBuf]) -> Outcome<Arc<[Skill]>> {
    let mut skills = Vec::new();
    for root in roots {
        let found =
            Discovery::new("plugin").find_manifest(&Folder(root)).await?.ok_or("no manifest")?;
        let origin = Arc::new(testing::origin(&found.manifest().name, root));
        for skill in
            found.declarations(&Folder(root), LoadScope::AllCapabilities).await.components.skills
        {
            skills.push(Skill::declared(&skill, &origin, skill.path.under(root).to_string_lossy()));
        }
    }
    Ok(skills.into())
}

fn registry(skills: &Arc<[Skill]>) -> ExtensionRegistry {
    let mut builder = ExtensionRegistryBuilder::new();
    plugwright_skills::install(builder.add_skills(Installed(skills.clone())));
    builder.build()
}

/// The first turn of a new thread: the catalog, one mention and the menu.
async fn turn(registry: &ExtensionRegistry, window: u64) -> Outcome<()> {
    let mut settings = ThreadSettings::new("bench");
    settings.model.context_window = Some(window);
    let context = ExtensionContext::new(registry.clone(), settings).next_turn();
    black_box(registry.all::<dyn ContextContributor>()[0].sections(&context).await?);
    let fragments = registry.all::<dyn TurnInputContributor>()[0]
        .fragments(&context, &"Use $skill-700.".into())
        .await?;
    black_box(registry.all::<dyn ToolContributor>()[0].tools(&context).await?);
    if fragments.len() == 1 { Ok(()) } else { Err("the mention selected nothing".into()) }
}

async fn fastest<T>(work: impl AsyncFn() -> Outcome<T>) -> Outcome<Duration> {
    let mut best = Duration::MAX;
    for _ in 0..RUNS {
        let start = Instant::now();
        black_box(work().await?);
        best = best.min(start.elapsed());
    }
    Ok(best)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let roots = generate(small.path(), SKILLS)?;
    let (few, many) = (load(&roots).await?, load(&generate(large.path(), SKILLS * 10)?).await?);
    let loading = fastest(async || load(&roots).await).await?;
    println!("loading {} skills: {loading:.2?}", few.len());
    // The first window leaves skills out. The second shortens every description, and grows with the skills.
    for (window, large_window) in [(100_000, 100_000), (1_000_000, 10_000_000)] {
        let cold = fastest(async || turn(&registry(&few), window).await).await?;
        let tenfold = fastest(async || turn(&registry(&many), large_window).await).await?;
        let shared = registry(&few);
        let warm = fastest(async || turn(&shared, window).await).await?;
        println!("window {window}: first turn {cold:.2?}, in a further thread {warm:.2?}");
        println!(
            "  first turn / loading: {:.2} (target: at most 1)",
            cold.div_duration_f64(loading)
        );
        println!(
            "  ten times the skills / first turn: {:.1} (target: at most 12)",
            tenfold.div_duration_f64(cold)
        );
    }
    Ok(())
}
