//! Writing a new plugin that works as it is.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use plugwright_manifest::{Diagnostic, ServiceContract};

use super::codes;

const MAX_NAME_LENGTH: usize = 58;
/// Makes a service's id of a name that has no dot.
const SERVICE_PREFIX: &str = "local.";

/// A path in the new plugin, and its text, in which `{{name}}` stands for the plugin's name.
type TemplateFile = (&'static str, &'static str);

const SKILL: &[TemplateFile] = &[
    (".claude-plugin/plugin.json", include_str!("templates/manifest.json")),
    ("skills/greet/SKILL.md", include_str!("templates/skill.md")),
];
const MCP: &[TemplateFile] = &[
    (".mcp.json", include_str!("templates/mcp.json")),
    ("server.py", include_str!("templates/mcp_server.py")),
];
const HOOKS: &[TemplateFile] = &[
    ("hooks/hooks.json", include_str!("templates/hooks.json")),
    ("hooks/session_start.py", include_str!("templates/session_start.py")),
];
const SERVICE: &[TemplateFile] = &[
    (ServiceContract::FILE, include_str!("templates/contract.json")),
    ("server.py", include_str!("templates/service.py")),
];

/// What a new plugin holds. The default is one skill. Servers and hooks need `python3`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Template {
    /// Adds an MCP server with one tool.
    pub mcp: bool,
    /// Adds a `SessionStart` hook.
    pub hooks: bool,
    /// Makes a service plugin instead, which has no skill, MCP server or hook.
    pub service: bool,
}

/// What [`create_plugin`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewPlugin {
    /// The name in its manifest, or the id in its contract.
    pub name: String,
    /// Its folder.
    pub folder: PathBuf,
    /// Its files, relative to that.
    pub files: Vec<String>,
}

/// Writes a plugin that is named after `folder`, which must be absent or hold nothing but `.git`.
pub fn create_plugin(folder: &Path, template: &Template) -> Result<NewPlugin, Diagnostic> {
    let name = name_of(folder, template)?;
    check_vacant(folder)?;
    let mut parts = if template.service { SERVICE } else { SKILL }.to_vec();
    if template.mcp && !template.service {
        parts.extend(MCP);
    }
    if template.hooks && !template.service {
        parts.extend(HOOKS);
    }
    let mut created = Vec::new();
    for (path, text) in &parts {
        let file = folder.join(path);
        // Hosts make a tool's name from its server's, and allow no dot there.
        let text = text.replace("{{name}}", &name).replace("{{server}}", &name.replace('.', "-"));
        if let Err(error) = write_new(&file, &text, &mut created) {
            for path in created.iter().rev() {
                let _ = fs::remove_file(path).or_else(|_| fs::remove_dir(path));
            }
            let message = format!("cannot write `{}`: {error}", file.display());
            return Err(Diagnostic::new(codes::FILE_UNWRITABLE, message));
        }
    }
    let files = parts.iter().map(|(path, _)| (*path).to_owned()).collect();
    Ok(NewPlugin { name, folder: folder.to_owned(), files })
}

/// A name that every host takes, with room for the prefix of a service.
fn name_of(folder: &Path, template: &Template) -> Result<String, Diagnostic> {
    let real = dunce::canonicalize(folder).unwrap_or_default();
    let name = folder.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy();
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_valid = |name: &str| {
        name.len() <= MAX_NAME_LENGTH
            && name.split(['.', '-']).all(|word| !word.is_empty() && word.chars().all(is_plain))
    };
    if !is_valid(&name) {
        let lower = name.to_lowercase();
        let words: Vec<_> = lower.split(|c| !is_plain(c)).filter(|word| !word.is_empty()).collect();
        let near = Some(words.join("-")).filter(|near| name.is_ascii() && is_valid(near));
        let example = near.as_deref().unwrap_or("release-notes");
        let hint = format!(
            "use up to {MAX_NAME_LENGTH} of `a-z` and `0-9`, with single `-` or `.` inside, such as `{example}`"
        );
        let message = format!("`{name}` is not a name that every host takes");
        return Err(Diagnostic::new(codes::NOT_CREATED, message).with_hint(hint));
    }
    let prefix = if template.service && !name.contains('.') { SERVICE_PREFIX } else { "" };
    Ok(format!("{prefix}{name}"))
}

fn check_vacant(folder: &Path) -> Result<(), Diagnostic> {
    let is_content =
        |entry: io::Result<fs::DirEntry>| !entry.is_ok_and(|entry| entry.file_name() == ".git");
    let is_empty = fs::read_dir(folder).is_ok_and(|mut entries| !entries.any(is_content));
    if is_empty || folder.symlink_metadata().is_err() {
        return Ok(());
    }
    let message = format!("`{}` already exists, and is not an empty folder", folder.display());
    Err(Diagnostic::new(codes::NOT_CREATED, message).with_hint("choose another name"))
}

/// Adds each folder and file that it makes to `created`.
fn write_new(file: &Path, text: &str, created: &mut Vec<PathBuf>) -> io::Result<()> {
    let is_absent = |folder: &&Path| *folder != Path::new("") && !folder.exists();
    let absent: Vec<_> = file.ancestors().skip(1).take_while(is_absent).collect();
    for folder in absent.into_iter().rev() {
        fs::create_dir_all(folder)?;
        created.push(folder.to_owned());
    }
    let mut output = File::create_new(file)?;
    created.push(file.to_owned());
    output.write_all(text.as_bytes())
}
