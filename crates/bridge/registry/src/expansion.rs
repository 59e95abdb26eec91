//! Fills a plugin's options, its folders and the host's variables into a text.

use plugwright_manifest::variables::{self, ENV_PREFIX, OPTION_PREFIX, option_text};
use plugwright_manifest::{Hint, Remedy};

use crate::{Diagnostic, ExtensionContext, Origin, codes};

const PROJECT_FOLDER: &str = "CLAUDE_PROJECT_DIR";

/// What a name between `${` and `}` stands for.
pub(crate) enum Reference<'a> {
    /// The plugin's option of this key.
    Option(&'a str),
    /// A variable of the user's, or one of the plugin's folders.
    Variable(&'a str),
    /// One of Cursor's own names, with its value. The project has none in another environment.
    Editor(Option<String>),
    /// Text that means nothing in the plugin's format, and stays as it is written.
    Literal,
}

impl ExtensionContext {
    /// The user's value for one of a plugin's `userConfig` options, else its default.
    ///
    /// Values lie under `[plugins."<id>".options]`, where the user's own file may have `${VAR}`
    /// to keep a secret out of there. A value from the host is literal.
    /// A default is the plugin's text, so it may name the plugin's folders but reads no variable.
    pub fn option(&self, origin: &Origin, key: &str) -> Result<Option<String>, Diagnostic> {
        if let Some(set) = self.setting(&["plugins", &origin.plugin, "options", key]) {
            return self.expand_option_value(origin, key, &set).map(Some);
        }
        let declared = origin.options.iter().find(|option| option.key == key);
        let default = declared.and_then(|option| option.default.as_ref());
        default.map(|text| self.expand_option_default(origin, text)).transpose()
    }

    /// The options that have a value, each as a variable, if the plugin's format passes them so.
    pub fn exported_options(&self, origin: &Origin) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut exported = Vec::new();
        if origin.dialect.is_some_and(|dialect| dialect.rules().exports_options) {
            for option in &origin.options {
                if let Some(value) = self.option(origin, &option.key)? {
                    exported.push((option.key.clone(), value));
                }
            }
        }
        Ok(exported)
    }

    /// The arguments that `text` stands for, if it is exactly an option that takes several values.
    pub fn option_arguments(
        &self,
        origin: &Origin,
        text: &str,
    ) -> Option<Result<Vec<String>, Diagnostic>> {
        let key = text.strip_prefix("${")?.strip_suffix('}')?.strip_prefix(OPTION_PREFIX)?;
        let option = origin.options.iter().find(|option| option.key == key)?;
        let defaults = option.default_items.as_ref()?;
        Some(match self.setting(&["plugins", &origin.plugin, "options", key]) {
            Some(serde_json::Value::Array(items)) => {
                items.iter().map(|item| self.expand_option_value(origin, key, item)).collect()
            }
            None if !option.required => {
                defaults.iter().map(|item| self.expand_option_default(origin, item)).collect()
            }
            _ => return None,
        })
    }

    fn expand_option_value(
        &self,
        origin: &Origin,
        key: &str,
        value: &serde_json::Value,
    ) -> Result<String, Diagnostic> {
        if !self.expands_option(&origin.plugin, key) {
            return Ok(option_text(value));
        }
        substitute(&option_text(value), |name, default| {
            let name = name.strip_prefix(ENV_PREFIX).unwrap_or(name);
            if name == "/" { None } else { Some(self.required_variable(origin, name, default)) }
        })
    }

    fn expand_option_default(&self, origin: &Origin, text: &str) -> Result<String, Diagnostic> {
        substitute(text, |name, default| match self.reference(origin, name) {
            Reference::Editor(value) => value.map(Ok),
            _ if is_folder(name) => Some(self.required_variable(origin, name, default)),
            _ => None,
        })
    }

    /// Expands `${VAR}`, `${VAR:-default}`, `${user_config.KEY}` and the plugin's folders, in one pass.
    ///
    /// Cursor's format also has `${env:VAR}`, names such as `${workspaceFolder}`, and `${KEY}` for
    /// an option.
    ///
    /// Call [`load_credentials`](Self::load_credentials) first.
    /// The result may hold secrets. A variable that is not set is an error that names it.
    pub fn expand(&self, origin: &Origin, text: &str) -> Result<String, Diagnostic> {
        substitute(text, |name, default| match self.reference(origin, name) {
            Reference::Option(key) => Some(self.required_option(origin, key, default)),
            Reference::Variable(name) => Some(self.required_variable(origin, name, default)),
            Reference::Editor(value) => {
                let value = value.or(default.map(str::to_owned));
                Some(value.ok_or_else(|| missing_folder(origin, name)))
            }
            Reference::Literal => None,
        })
    }

    /// The value that the user supplies for `${name}`, which may be a secret. Folders and the
    /// plugin's own defaults are not the user's.
    pub fn user_value(&self, origin: &Origin, name: &str) -> Option<String> {
        match self.reference(origin, name) {
            Reference::Option(key) if self.has_option_value(origin, key) => {
                self.option(origin, key).ok()?
            }
            Reference::Variable(name) if !is_folder(name) => self.plugin_variable(origin, name),
            _ => None,
        }
    }

    pub(crate) fn reference<'a>(&self, origin: &Origin, name: &'a str) -> Reference<'a> {
        if let Some(key) = name.strip_prefix(OPTION_PREFIX) {
            return Reference::Option(key);
        }
        if !origin.dialect.is_some_and(|dialect| dialect.rules().has_cursor_variables) {
            let is_cursor_syntax = name.starts_with(ENV_PREFIX) || name == "/";
            return if is_cursor_syntax { Reference::Literal } else { Reference::Variable(name) };
        }
        if let Some(variable) = name.strip_prefix(ENV_PREFIX) {
            return Reference::Variable(variable);
        }
        if variables::EDITOR_NAMES.contains(&name) {
            return Reference::Editor(self.editor_value(origin, name));
        }
        // The user's value for an option comes first, then the environment, then its default.
        let is_option = !is_folder(name) && origin.options.iter().any(|option| option.key == name);
        if is_option
            && (self.has_option_value(origin, name) || self.plugin_variable(origin, name).is_none())
        {
            Reference::Option(name)
        } else {
            Reference::Variable(name)
        }
    }

    fn has_option_value(&self, origin: &Origin, key: &str) -> bool {
        self.setting::<serde_json::Value>(&["plugins", &origin.plugin, "options", key]).is_some()
    }

    fn editor_value(&self, origin: &Origin, name: &str) -> Option<String> {
        if matches!(name, "pathSeparator" | "/") {
            let separator = if origin.is_local() { std::path::MAIN_SEPARATOR_STR } else { "/" };
            return Some(separator.to_owned());
        }
        if !origin.is_local() {
            return None;
        }
        let project = &self.settings().working_folder;
        let path = match name {
            "workspaceFolder" => project.clone(),
            "workspaceFolderBasename" => project.file_name()?.into(),
            _ => self.host_variables().home_folder()?,
        };
        Some(path.to_string_lossy().into_owned())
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
        let declared = origin.options.iter().find(|option| option.key == key);
        let is_optional = declared.is_some_and(|option| !option.required);
        match (self.option(origin, key)?, default) {
            (Some(value), None) => Ok(value),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value),
            (_, Some(default)) => Ok(default.to_owned()),
            (None, None) if is_optional => Ok(String::new()),
            (None, None) => Err(Diagnostic::new(
                codes::VARIABLE_MISSING,
                format!("`{}` needs a value for its option `{key}`", origin.plugin),
            )
            .with_hint(match declared {
                Some(option) => option.how_to_set(&origin.plugin),
                None => format!(
                    "set `{key}` under `[plugins.\"{}\".options]` in `config.toml`",
                    origin.plugin
                )
                .into(),
            })),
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
            None => {
                self.loaded_credentials(origin)?;
                self.plugin_variable(origin, name)
            }
            Some((_, folder)) => Some(folder),
        };
        match (value, default) {
            (Some(value), None) => Ok(value),
            (Some(value), Some(_)) if !value.is_empty() => Ok(value),
            (_, Some(default)) => Ok(default.to_owned()),
            (None, None) if is_folder => Err(missing_folder(origin, name)),
            (None, None) => Err(Diagnostic::new(
                codes::VARIABLE_MISSING,
                format!("`{}` needs the variable `{name}`, which is not set", origin.plugin),
            )
            .with_hint("set it in the environment, or in the file `env` in the Plugwright home")),
        }
    }
}

fn missing_folder(origin: &Origin, name: &str) -> Diagnostic {
    let message = format!(
        "`{}` needs the folder `{name}`, which it does not have where it lies",
        origin.plugin
    );
    Diagnostic::new(codes::VARIABLE_MISSING, message)
        .with_hint(Hint::from("install the plugin, or ") + Remedy::Link.worded("link it with {}"))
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
