//! `skill_read` and `skill_search`.

use std::sync::Arc;

use plugwright_manifest::text;
use plugwright_registry::{
    Diagnostic, ExtensionContext, Skill, Tool, ToolContributor, ToolOutput, async_trait,
};
use serde::Deserialize;
use serde_json::{Map, json};

use crate::invocation::{self, Invoker};
use crate::library::Library;
use crate::substitution::{self, Arguments};
use crate::{body, codes, locator};

const PAGE_BYTES: usize = 32_000;
const MAX_LOCATOR_BYTES: usize = 4096;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const DEFAULT_LIMIT: usize = 8;
const MAX_LIMIT: usize = 50;

/// The three possible tool lists, built once because the router caches by `Arc` identity.
pub(crate) struct SkillTools {
    none: Arc<[Tool]>,
    read: Arc<[Tool]>,
    both: Arc<[Tool]>,
}

#[derive(Deserialize)]
struct ReadInput {
    #[serde(alias = "name", alias = "locator", alias = "package")]
    skill: String,
    #[serde(alias = "resource")]
    file: Option<String>,
    arguments: Option<String>,
    offset: Option<usize>,
}

#[derive(Deserialize)]
struct SearchInput {
    query: String,
    limit: Option<usize>,
}

impl SkillTools {
    pub(crate) fn new() -> Self {
        let read_schema = json!({
            "type": "object",
            "properties": {
                "skill": { "type": "string", "description": "The skill's name or locator." },
                "file": { "type": "string", "description": "A supporting file, relative to the skill's folder. Omit it for the instructions." },
                "arguments": { "type": "string", "description": "The text for the skill's argument placeholders." },
                "offset": { "type": "integer", "minimum": 0, "description": "Where to go on, as the previous page says." },
            },
            "required": ["skill"],
        });
        let search_schema = json!({
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "The task, or words from a skill's name." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT },
            },
            "required": ["query"],
        });
        let mut skill_read = Tool::new(
            "skill_read",
            "Reads a skill's instructions, or one of its supporting files.",
            read_schema,
            read,
        );
        // A skill may hold commands to run, or ask for a subagent.
        skill_read.may_start_work = true;
        let tools = [
            skill_read,
            Tool::new(
                "skill_search",
                "Finds skills for a task, including those that the catalog leaves out.",
                search_schema,
                search,
            ),
        ];
        let tools = tools.map(|mut tool| {
            let annotations = json!({ "readOnlyHint": true });
            tool.details = Arc::new(Map::from_iter([("annotations".to_owned(), annotations)]));
            tool.direct_only()
        });
        Self { none: Arc::default(), read: tools[..1].into(), both: tools.into() }
    }
}

#[async_trait]
impl ToolContributor for SkillTools {
    async fn tools(&self, context: &ExtensionContext) -> Result<Arc<[Tool]>, Diagnostic> {
        let library = Library::of(context).await;
        let has_skills = !library.ids().is_empty();
        if library.settings.always_search || (has_skills && library.layout().left_out > 0) {
            library.prepare_search(context);
            Ok(self.both.clone())
        } else if has_skills {
            Ok(self.read.clone())
        } else {
            Ok(self.none.clone())
        }
    }
}

async fn search(context: ExtensionContext, input: SearchInput) -> Result<ToolOutput, Diagnostic> {
    let library = Library::of(&context).await;
    let limit = input.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_LIMIT);
    // A query that is a name finds that skill first, and is the only way to an unlisted one.
    let mut found = library.named(input.query.trim().trim_start_matches('$'));
    found.truncate(limit);
    let ranked = library.search(&context, &input.query, limit).into_iter().map(|hit| hit.position);
    let ranked: Vec<_> = ranked.filter(|id| !found.contains(id)).collect();
    let describe = |id| {
        let skill = library.skill(id);
        json!({
            "name": skill.name,
            "description": text::shorten(&skill.description, MAX_DESCRIPTION_CHARS),
            "authority": library.catalog(id).authority,
            "locator": skill.locator,
        })
    };
    let skills: Vec<_> = found.into_iter().chain(ranked).take(limit).map(describe).collect();
    Ok(ToolOutput::json(json!({ "skills": skills })))
}

async fn read(context: ExtensionContext, input: ReadInput) -> Result<ToolOutput, Diagnostic> {
    let library = Library::of(&context).await;
    let mut file = input.file.filter(|file| !file.trim().is_empty());
    let mut found = library.find(&context, &input.skill).await;
    if found.is_empty() && file.is_none() && input.skill.len() <= MAX_LOCATOR_BYTES {
        // The locator may be that of a file in a skill's folder.
        let whole = locator::normalised(&library.expand_alias(input.skill.trim()));
        let mut folders =
            std::iter::successors(locator::parent(&whole), |folder| locator::parent(folder));
        found =
            folders.find_map(|folder| library.at(folder).first()).copied().into_iter().collect();
        file = Some(whole);
    }
    let id = library.require_one(&input.skill, &found)?;
    let skill = library.skill(id);
    let file = file.map(|file| relative_file(&library, skill, file.trim())).transpose()?.flatten();
    let offset = input.offset.unwrap_or(0);
    let arguments = input.arguments.as_deref().map_or(Arguments::Absent, Arguments::Explicit);
    let text = body::read(&context, &library, id, file.as_deref()).await?;
    let text = if file.is_some() {
        text
    } else if offset == 0 {
        invocation::invoke(&context, skill, &text, arguments, Invoker::Model).await?
    } else {
        // A later page continues the first, and runs nothing again.
        invocation::last_result(&context, skill)
            .unwrap_or_else(|| substitution::apply(&context, skill, &text, arguments))
    };
    if offset > text.len() {
        let message = format!("`offset` {offset} is past the end, which is at {}", text.len());
        return Err(Diagnostic::new(plugwright_registry::codes::TOOL_INPUT_INVALID, message));
    }
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(offset + PAGE_BYTES);
    let mut page = String::new();
    if file.is_none() && start == 0 {
        let label = locator::label(library.catalog(id).authority);
        let name = text::printable(&skill.name);
        page = format!("Skill {name} ({label}: {})\n\n", text::printable(&skill.locator));
    }
    page += &text[start..end];
    if end < text.len() {
        page += &format!("\n[There is more. Call `skill_read` again with `offset` {end}.]");
    }
    Ok(ToolOutput::text(page))
}

/// The path of `file` relative to the skill's folder, or `None` for the skill's own text.
///
/// `file` may be relative already, or a full path below the plugin's root, as skills write them.
fn relative_file(
    library: &Library,
    skill: &Skill,
    file: &str,
) -> Result<Option<String>, Diagnostic> {
    let refusal = |cause: &str| {
        Diagnostic::new(codes::UNREADABLE, format!("`{}` {cause}", text::shorten(file, 256)))
    };
    let outside = || refusal(&format!("is outside the package of the skill `{}`", skill.name));
    let folder = locator::normalised(locator::folder(skill));
    let root = locator::root(skill).map_or_else(|| folder.clone(), locator::normalised);
    let expand_alias = library.expand_alias(file);
    let whole = if locator::below(&expand_alias, &root).is_some() {
        expand_alias
    } else if file.contains("://") || std::path::Path::new(file).has_root() {
        file.to_owned()
    } else {
        format!("{folder}/{file}")
    };
    let whole = locator::normalised(&whole);
    if whole == locator::normalised(&locator::main_resource(skill)) {
        return Ok(None);
    }
    let local = skill.package.as_ref().filter(|(origin, _)| origin.is_local());
    let local_root = local.map(|(origin, _)| locator::normalised(&origin.root));
    let inside = locator::below(&whole, &root)
        .or_else(|| locator::below(&whole, local_root.as_ref()?))
        .ok_or_else(outside)?;
    let whole = format!("{root}/{inside}");
    if let Some(own) = locator::below(&whole, &folder) {
        return Ok(Some(own.to_owned()));
    }
    // A neighbour that is switched off must not be read through this skill.
    if locator::package(&whole) != whole && library.at(&whole).is_empty() {
        return Err(refusal("is not an enabled skill"));
    }
    let depth = locator::below(&folder, &root).map_or(0, |below| below.split('/').count());
    Ok(Some("../".repeat(depth) + inside))
}
