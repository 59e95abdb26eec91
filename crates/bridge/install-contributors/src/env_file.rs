//! Variables that a user keeps in a file, for servers, hooks and services.

use std::collections::HashMap;
use std::path::PathBuf;

use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::syntax::decode_strictly;
use plugwright_registry::{
    Credentials, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor,
    LifecycleEvent, async_trait,
};

use crate::codes;

/// Offers the `NAME=value` lines of a dotenv file as variables. It is read only when one is needed.
///
/// A file that other users can read or write is not used, and each new thread is told so.
pub fn install_env_file(builder: &mut ExtensionRegistryBuilder, path: impl Into<PathBuf>) {
    let file = EnvFile(path.into());
    builder.add_credentials(file.clone()).add_lifecycle(file);
}

#[derive(Clone)]
struct EnvFile(PathBuf);

impl EnvFile {
    /// Its variables, and what is wrong with its other lines.
    fn read(&self) -> Result<(HashMap<String, String>, Vec<Diagnostic>), Diagnostic> {
        let (mut variables, mut faults) = (HashMap::new(), Vec::new());
        let Ok(metadata) = self.0.metadata() else { return Ok((variables, faults)) };
        if !metadata.is_file() || metadata.len() > DECLARATION_BYTES {
            return Err(self.fault(format!(
                "it is not a regular file of at most {} MiB",
                DECLARATION_BYTES >> 20
            )));
        }
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
            let hint = format!("run `chmod 600 '{}'`", self.0.display());
            return Err(self
                .fault("its variables are not used, because other users have access to it")
                .with_hint(hint));
        }
        let bytes = std::fs::read(&self.0)
            .map_err(|error| self.fault(format!("it cannot be read: {error}")))?;
        let text = decode_strictly(&self.0.to_string_lossy(), &bytes)?.replace("\r\n", "\n");
        for entry in dotenvy::from_read_iter(text.as_bytes()) {
            match entry {
                Ok((name, value)) => variables.extend([(name, value)]),
                Err(error) => faults.push(self.bad_line(&text, &error)),
            }
        }
        Ok((variables, faults))
    }

    /// The parser's message quotes the line, which holds a secret, so only its number is given.
    fn bad_line(&self, text: &str, error: &dotenvy::Error) -> Diagnostic {
        let quoted = if let dotenvy::Error::LineParse(quoted, _) = error {
            quoted.lines().next()
        } else {
            None
        };
        let index = quoted.and_then(|quoted| text.lines().position(|line| line.contains(quoted)));
        self.fault("a line is not of the form `NAME=value`, and is skipped")
            .at_line(index.and_then(|index| u32::try_from(index + 1).ok()).unwrap_or(0))
            .with_hint("put a value with spaces, quotes or `$` between single quotes")
    }

    fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(codes::ENV_FILE_IGNORED, message).in_file(self.0.display())
    }
}

impl Credentials for EnvFile {
    fn variable(&self, name: &str) -> Option<String> {
        self.read().ok()?.0.remove(name)
    }
}

#[async_trait]
impl LifecycleContributor for EnvFile {
    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        if matches!(event, LifecycleEvent::ThreadStarted | LifecycleEvent::ThreadResumed) {
            self.read()?.1.into_iter().for_each(|fault| context.report(fault));
        }
        Ok(())
    }
}
