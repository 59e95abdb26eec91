//! Variables that a user keeps in a file, for servers, hooks and services.

mod syntax;

use std::io::ErrorKind;
use std::path::PathBuf;

use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::syntax::decode_strictly;
use plugwright_registry::{
    Credentials, Diagnostic, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor,
    LifecycleEvent, async_trait,
};

use self::syntax::Parsed;
use crate::codes;

/// Offers the `NAME=value` lines of a file as variables. It is read only when one is needed.
///
/// Values arrive as they are written: nothing in them is expanded.
/// A file that other users can read or write is not used, and each new thread is told so.
pub fn install_env_file(builder: &mut ExtensionRegistryBuilder, path: impl Into<PathBuf>) {
    let file = EnvFile(path.into());
    builder.add_credentials(file.clone()).add_lifecycle(file);
}

#[derive(Clone)]
struct EnvFile(PathBuf);

impl EnvFile {
    fn read(&self) -> Result<Parsed, Diagnostic> {
        let unreadable = |error| self.fault(format!("it cannot be read: {error}"));
        let metadata = match self.0.metadata() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Parsed::default());
            }
            metadata => metadata.map_err(unreadable)?,
        };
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
        let bytes = std::fs::read(&self.0).map_err(unreadable)?;
        let text = decode_strictly(&self.0.to_string_lossy(), &bytes)?.replace("\r\n", "\n");
        Ok(syntax::parse(&text))
    }

    fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(codes::ENV_FILE_IGNORED, message).in_file(self.0.display())
    }
}

impl Credentials for EnvFile {
    fn variable(&self, name: &str) -> Option<String> {
        self.read().ok()?.variables.remove(name)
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
            for diagnostic in self.read()?.diagnostics {
                context.report(diagnostic.in_file(self.0.display()));
            }
        }
        Ok(())
    }
}
