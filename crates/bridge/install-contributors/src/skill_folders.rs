//! Standalone skills in the folders of the user and the project.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use plugwright_loaders::PackageFolder;
use plugwright_manager::delivered;
use plugwright_manifest::{PackagePath, Severity, SkillDeclaration, codes as manifest_codes};
use plugwright_registry::{
    Authority, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, Skill, SkillProvider,
    async_trait, unblock,
};

use crate::codes;
use crate::files::origin_at;

const PROJECT_FOLDERS: [&str; 4] = [".agents", ".claude", ".codex", ".cursor"];

/// Offers standalone skills as Host skills. Of two with one name, the first of these stays:
///
/// 1. `skills` in `.agents`, `.claude`, `.codex` and `.cursor`, from the thread's working folder up
///    to the root of its git repository;
/// 2. the folders that the setting `skills.folders` lists;
/// 3. `folders`, such as the user's own and those that the host bundles.
pub fn install_skill_folders(builder: &mut ExtensionRegistryBuilder, folders: Vec<PathBuf>) {
    builder.add_skills(SkillFolders { folders: folders.into(), latest: Mutex::default() });
}

struct SkillFolders {
    folders: Arc<[PathBuf]>,
    latest: Mutex<Catalog>,
}

/// The result of a scan, kept so that an equal one gives the same `Arc`.
#[derive(Default)]
struct Catalog {
    found: Vec<FoundSkill>,
    skills: Arc<[Skill]>,
}

/// A skill, and the folder that it may not leave.
#[derive(PartialEq)]
struct FoundSkill {
    root: PathBuf,
    declaration: SkillDeclaration,
}

#[async_trait]
impl SkillProvider for SkillFolders {
    fn name(&self) -> &str {
        "skill folders"
    }

    fn authority(&self) -> Authority {
        Authority::Host
    }

    async fn catalog(&self, context: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
        context.prepare().await;
        let context = context.clone();
        let folders = self.folders.clone();
        let found = unblock(move || scan(&context, &folders)).await;
        let mut latest = self.latest.lock();
        if latest.found != found {
            *latest = Catalog { skills: found.iter().map(FoundSkill::skill).collect(), found };
        }
        Ok(latest.skills.clone())
    }
}

/// The first skill of each name.
fn scan(context: &ExtensionContext, host_folders: &[PathBuf]) -> Vec<FoundSkill> {
    let real_path = |file: &Path| dunce::canonicalize(file).ok();
    let mut skills = Vec::new();
    let mut files_by_name = HashMap::<String, PathBuf>::new();
    for found in roots(context, host_folders).iter().flat_map(|root| read(context, root)) {
        let name = &found.declaration.name;
        let file = found.file();
        if delivered::contains(&file) {
            continue;
        }
        match files_by_name.get(name) {
            Some(first) if real_path(first) == real_path(&file) => {}
            Some(first) => {
                let message = format!("the skill `{name}` gives way to `{}`", first.display());
                context.report(
                    Diagnostic::new(codes::SKILL_SHADOWED, message).in_file(file.display()),
                );
            }
            None => {
                files_by_name.insert(name.clone(), file);
                skills.push(found);
            }
        }
    }
    tracing::debug!(skills = skills.len(), "scanned the skill folders");
    skills
}

/// The folders that exist, each once. A link in one is a root of its own, since people link
/// skills in from wherever they keep them.
fn roots(context: &ExtensionContext, host_folders: &[PathBuf]) -> Vec<PathBuf> {
    let working_folder = &context.settings().working_folder;
    let levels =
        working_folder.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let project = working_folder.ancestors().take(levels + 1);
    let project =
        project.flat_map(|folder| PROJECT_FOLDERS.map(|name| folder.join(name).join("skills")));
    let listed =
        context.setting::<Vec<PathBuf>>(&["skills", "folders"]).unwrap_or_default().into_iter();
    let listed = listed.map(|folder| {
        match (folder.strip_prefix("~"), context.host_variables().home_folder()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => working_folder.join(folder),
        }
    });
    let folders = project.chain(listed).chain(host_folders.iter().cloned());
    let mut seen = HashSet::new();
    let roots = folders.flat_map(|folder| [folder.clone()].into_iter().chain(links_in(&folder)));
    roots
        .filter(|root| {
            dunce::canonicalize(root).is_ok_and(|real| real.is_dir() && seen.insert(real))
                && !delivered::contains(root)
        })
        .collect()
}

fn links_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut links: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| path.is_symlink()).collect();
    links.sort();
    links
}

fn read(context: &ExtensionContext, root: &Path) -> Vec<FoundSkill> {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let found = match PackageFolder::open(root) {
        Ok(folder) => folder.standalone_skills(&name),
        Err(error) => {
            context.report(error.at(root.display()));
            return Vec::new();
        }
    };
    for diagnostic in
        found.diagnostics.into_iter().filter(|diagnostic| diagnostic.severity() > Severity::Note)
    {
        let path = root.join(diagnostic.path().unwrap_or_default());
        let is_own_root = path.parent() == Some(root) && path.is_dir();
        if !(is_own_root && diagnostic.code() == manifest_codes::LINK_OUTSIDE_ROOT.name()) {
            context.report(diagnostic.in_file(path.display()));
        }
    }
    found
        .components
        .skills
        .into_iter()
        .map(|declaration| FoundSkill::new(root, declaration))
        .collect()
}

impl FoundSkill {
    /// A skill of a plugin that lies below `root` has that plugin's folder as its own root.
    fn new(root: &Path, mut declaration: SkillDeclaration) -> Self {
        let file = declaration.path.under(root);
        let root = std::mem::take(&mut declaration.root).under(root);
        if let Some(path) = PackagePath::between(&root, &file) {
            declaration.path = path;
        }
        Self { root, declaration }
    }

    fn file(&self) -> PathBuf {
        self.declaration.path.under(&self.root)
    }

    fn skill(&self) -> Skill {
        let origin = Arc::new(origin_at(&self.root.to_string_lossy(), &self.root));
        Skill::declared(&self.declaration, &origin, self.file().to_string_lossy())
    }
}
