//! Fills a plugin's options, its folders and the host's variables into a text.

use plugwright_manifest::variables::{self, OPTION_PREFIX, option_text};

use crate::{Diagnostic, ExtensionContext, Origin, codes};

const PROJECT_FOLDER: &str = "CLAUDE_PROJECT_DIR";

impl ExtensionContext {
    /// The user's value for one of a plugin's `userConfig` options, else its default.
    ///
    /// Values lie under `[plugins."<id>".options]`, and may be `${VAR}` to keep a secret out of there.
    /// A default is the plugin's text, so it may name the plugin's folders but reads no variable.
    pub fn option(&self, origin: &Origin, key: &str) -> Result<Option<String>, Diagnostic> {
        if let Some(set) = self.setting(&["plugins", &origin.plugin, "options", key]) {
            let value = |name: &str, default: Option<&str>| {
                Some(self.required_variable(origin, name, default))
            };
            return substitute(&option_text(&set), value).map(Some);
        }
        let declared = origin.options.iter().find(|option| option.key == key);
        let Some(text) = declared.and_then(|option| option.default.as_ref()) else {
            return Ok(None);
        };
        let folder = |name: &str, default: Option<&str>| {
            if is_folder(name) { Some(self.required_variable(origin, name, default)) } else { None }
        };
        substitute(text, folder).map(Some)
    }

    /// Expands `${VAR}`, `${VAR:-default}`, `${user_config.KEY}` and the plugin's folders, in one pass.
    ///
    /// The result may hold secrets. A variable that is not set is an error that names it.
    pub fn expand(&self, origin: &Origin, text: &str) -> Result<String, Diagnostic> {
        substitute(text, |name, default| {
            Some(match name.strip_prefix(OPTION_PREFIX) {
                Some(key) => self.required_option(origin, key, default),
                None => self.required_variable(origin, name, default),
            })
        })
    }

    /// The variables that tell a plugin's process where its own folders and the project are.
    pub fn folder_variables(&self, origin: &Origin) -> Vec<(&'static str, String)> {
        let roots = variables::ROOT_NAMES.iter().map(|name| (*name, origin.root.clone()));
        let data = variables::DATA_NAMES
            .iter()
            .filter_map(|name| Some((*name, origin.data_root.clone()?)));
        let mut folders: Vec<_> = roots.chain(data).collect();
        if origin.is_local() {
            folders.push((
                PROJECT_FOLDER,
                self.settings().working_folder.to_string_lossy().into_owned(),
            ));
        }
        folders
    }

    fn required_option(
        &self,
        origin: &Origin,
        key: &str,
        default: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let is_optional = origin.options.iter().any(|option| option.key == key && !option.required);
        match (self.option(origin, key)?, default) {
            (Some(value), None) => Ok(value),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value),
            (_, Some(default)) => Ok(default.to_owned()),
            (None, None) if is_optional => Ok(String::new()),
            (None, None) => Err(Diagnostic::new(
                codes::VARIABLE_MISSING,
                format!("`{}` needs a value for its option `{key}`", origin.plugin),
            )
            .with_hint(format!(
                "set `{key}` under `[plugins.\"{}\".options]` in `config.toml`",
                origin.plugin
            ))),
        }
    }

    fn required_variable(
        &self,
        origin: &Origin,
        name: &str,
        default: Option<&str>,
    ) -> Result<String, Diagnostic> {
        let folder = self.folder_variables(origin).into_iter().find(|(known, _)| *known == name);
        // The host may itself run as a plugin, and its folders are not this one's.
        let is_folder = is_folder(name);
        let value = match folder {
            None if is_folder => None,
            None => self.variable(name),
            Some((_, folder)) => Some(folder),
        };
        match (value, default) {
            (Some(value), None) => Ok(value),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value),
            (_, Some(default)) => Ok(default.to_owned()),
            (None, None) if is_folder => Err(Diagnostic::new(
                codes::VARIABLE_MISSING,
                format!(
                    "`{}` needs the folder `{name}`, which it does not have where it lies",
                    origin.plugin
                ),
            )
            .with_hint("install the plugin, or link it with `plugwright add --link`")),
            (None, None) => Err(Diagnostic::new(
                codes::VARIABLE_MISSING,
                format!("`{}` needs the variable `{name}`, which is not set", origin.plugin),
            )
            .with_hint("set it in the environment, or in the file `env` in the Plugwright home")),
        }
    }
}

fn is_folder(name: &str) -> bool {
    name == PROJECT_FOLDER
        || variables::ROOT_NAMES.contains(&name)
        || variables::DATA_NAMES.contains(&name)
}

/// A variable for which `value` has no answer stays as it is written.
fn substitute(
    text: &str,
    value: impl Fn(&str, Option<&str>) -> Option<Result<String, Diagnostic>>,
) -> Result<String, Diagnostic> {
    let mut failure = None;
    let expanded = variables::expand(text, |name, default| {
        Some(value(name, default)?.unwrap_or_else(|missing| {
            failure.get_or_insert(missing);
            String::new()
        }))
    });
    failure.map_or(Ok(expanded), Err)
}
