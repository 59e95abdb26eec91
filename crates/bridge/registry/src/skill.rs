//! Skills, whoever holds their files.

use std::sync::Arc;

use async_trait::async_trait;
use plugwright_manifest::{PackagePath, ReadError, SkillDeclaration, SkillFork, SkillKind};
use serde::Serialize;

use crate::{Diagnostic, ExtensionContext, Origin};

/// Who holds a skill, and so who alone can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Authority {
    /// A selected root, through its environment's file system.
    Executor,
    /// An MCP server, as resources.
    Orchestrator,
    /// This machine: installed plugins and skill folders.
    Host,
    /// Any other provider.
    Custom,
}

/// One catalog of skills. A locator always goes back to the provider that issued it.
///
/// ```
/// use std::sync::Arc;
/// use plugwright_registry::{Diagnostic, ExtensionContext, Skill, SkillProvider, async_trait};
///
/// struct Handbook;
///
/// #[async_trait]
/// impl SkillProvider for Handbook {
///     fn name(&self) -> &str {
///         "handbook"
///     }
///
///     async fn catalog(&self, _: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic> {
///         let mut skill = Skill::new("leave", "How to ask for leave.", "skill://handbook/leave");
///         skill.body = Some("Tell your team a week ahead.".to_owned());
///         Ok([skill].into())
///     }
/// }
/// ```
#[async_trait]
pub trait SkillProvider: Send + Sync {
    /// A stable name for this catalog, unique in the registry.
    fn name(&self) -> &str;

    /// Who holds its skills.
    fn authority(&self) -> Authority {
        Authority::Custom
    }

    /// Whether it is used at all. A disabled catalog is never asked for.
    fn is_enabled(&self, context: &ExtensionContext) -> bool {
        let _ = context;
        true
    }

    /// Its enabled skills. Give the same `Arc` while nothing has changed, so that work can be reused.
    async fn catalog(&self, context: &ExtensionContext) -> Result<Arc<[Skill]>, Diagnostic>;

    /// A skill's instructions, or a supporting file by its path relative to the skill's folder.
    ///
    /// The default reads the skill's `body`, or from its package.
    async fn read(
        &self,
        context: &ExtensionContext,
        skill: &Skill,
        resource: Option<&str>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let _ = context;
        skill
            .read_from_package(resource)
            .await
            .map_err(|error| error.at(resource.unwrap_or(&skill.locator)))
    }
}

/// What is known of a skill without reading it. Its texts are its author's own, not escaped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Skill {
    /// `<plugin>:<skill>`, or a bare name outside a plugin.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// The absolute path of a [`Host`](Authority::Host) skill's file, else a `skill://` address.
    pub locator: String,
    /// Whether it is a skill proper or a command.
    pub kind: SkillKind,
    /// Whether it is listed for the model. An unlisted skill can still be named.
    pub allows_implicit_use: bool,
    /// Whether a person may ask for it by name.
    pub user_invocable: bool,
    /// What to type after its name.
    pub argument_hint: Option<String>,
    /// The rules of its `allowed-tools`. They count only with [`Origin::trusted_parts`].
    pub allowed_tools: Vec<String>,
    /// The subagent that it asks to run in.
    pub fork: Option<SkillFork>,
    /// Its instructions, if they are at hand already.
    pub body: Option<String>,
    /// Its package, and the path of its instructions there.
    pub package: Option<(Arc<Origin>, PackagePath)>,
}

impl Skill {
    /// A listed skill with no package.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        locator: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            locator: locator.into(),
            kind: SkillKind::Skill,
            allows_implicit_use: true,
            user_invocable: true,
            argument_hint: None,
            allowed_tools: Vec::new(),
            fork: None,
            body: None,
            package: None,
        }
    }

    /// The skill that a package declares.
    pub fn declared(
        declaration: &SkillDeclaration,
        origin: &Arc<Origin>,
        locator: impl Into<String>,
    ) -> Self {
        Self {
            kind: declaration.kind,
            allows_implicit_use: declaration.allows_implicit_use,
            user_invocable: declaration.user_invocable,
            argument_hint: declaration.argument_hint.clone(),
            allowed_tools: declaration.allowed_tools.clone(),
            fork: declaration.fork.clone(),
            body: declaration.inline_body.clone(),
            package: Some((origin.clone(), declaration.path.clone())),
            ..Self::new(&declaration.name, &declaration.description, locator)
        }
    }

    async fn read_from_package(&self, resource: Option<&str>) -> Result<Vec<u8>, ReadError> {
        if let (Some(body), None) = (&self.body, resource) {
            return Ok(body.clone().into_bytes());
        }
        let (origin, main) = self.package.as_ref().ok_or(ReadError::NotFound)?;
        match resource {
            None => origin.read(main).await,
            Some(resource) => {
                origin.read(&resolve_resource(main, resource).ok_or(ReadError::OutsideRoot)?).await
            }
        }
    }
}

/// Skills refer to files that they share as `../../references/x.md`, so `..` is allowed inside the package.
fn resolve_resource(main: &PackagePath, resource: &str) -> Option<PackagePath> {
    if resource.starts_with('/') || resource.contains('\\') {
        return None;
    }
    resource.split('/').try_fold(main.parent()?, |path, part| match part {
        "" | "." => Some(path),
        ".." => path.parent(),
        name => path.child(name),
    })
}
