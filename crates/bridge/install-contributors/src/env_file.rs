//! Variables that a user keeps in a file, for servers, hooks and services.

mod syntax;

use std::fs::Permissions;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use plugwright_manifest::limits::DECLARATION_BYTES;
use plugwright_manifest::text::decode_strictly;
use plugwright_registry::{
    Diagnostic, ExtensionContext, ExtensionRegistryBuilder, LifecycleContributor, LifecycleEvent,
    UserVariables, async_trait, unblock,
};

use self::syntax::Parsed;
use crate::codes;

/// Offers the `NAME=value` lines of a file as variables. An edit shows at once.
///
/// Values arrive as they are written: nothing in them is expanded.
/// A file that other users can read or write is not used, and each new thread is told so.
pub fn install_env_file(builder: &mut ExtensionRegistryBuilder, path: impl Into<PathBuf>) {
    let file = EnvFile { path: path.into(), cache: Arc::default() };
    builder.add_user_variables(file.clone()).add_lifecycle(file);
}

/// Looks variables up in the same file, for what runs outside a thread, such as downloads.
pub fn env_file_lookup(path: PathBuf) -> impl Fn(&str) -> Option<String> + Send + Sync + 'static {
    let file = EnvFile { path, cache: Arc::default() };
    move |name| file.variable(name)
}

#[derive(Clone)]
struct EnvFile {
    path: PathBuf,
    cache: Arc<Mutex<Option<Cached>>>,
}

#[derive(Clone)]
struct Cached {
    fingerprint: Option<Fingerprint>,
    content: Result<Arc<Parsed>, Diagnostic>,
}

#[derive(Clone, PartialEq)]
struct Fingerprint {
    length: u64,
    modified: SystemTime,
    permissions: Permissions,
}

impl EnvFile {
    /// The content as the latest step read it, unless the file has been edited since.
    fn content(&self) -> Result<Arc<Parsed>, Diagnostic> {
        let cached = self.cache.lock().clone();
        match cached {
            Some(cached) if cached.fingerprint == self.fingerprint() => cached.content,
            _ => self.refresh(),
        }
    }

    fn refresh(&self) -> Result<Arc<Parsed>, Diagnostic> {
        let fingerprint = self.fingerprint();
        let content = self.read().map(Arc::new);
        *self.cache.lock() = Some(Cached { fingerprint, content: content.clone() });
        content
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        let file = self.path.metadata().ok()?;
        let modified = file.modified().ok()?;
        Some(Fingerprint { length: file.len(), modified, permissions: file.permissions() })
    }

    fn read(&self) -> Result<Parsed, Diagnostic> {
        let unreadable = |error| self.fault(format!("it cannot be read: {error}"));
        let metadata = match self.path.metadata() {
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
            let hint = format!("run `chmod 600 '{}'`", self.path.display());
            return Err(self
                .fault("its variables are not used, because other users have access to it")
                .with_hint(hint));
        }
        let bytes = std::fs::read(&self.path).map_err(unreadable)?;
        let text = decode_strictly(&self.path.to_string_lossy(), &bytes)?.replace("\r\n", "\n");
        Ok(syntax::parse(&text))
    }

    fn fault(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(codes::ENV_FILE_IGNORED, message).in_file(self.path.display())
    }
}

impl UserVariables for EnvFile {
    fn variable(&self, name: &str) -> Option<String> {
        self.content().ok()?.variables.get(name).cloned()
    }
}

#[async_trait]
impl LifecycleContributor for EnvFile {
    async fn prepare_step(&self, _: &ExtensionContext) {
        let file = self.clone();
        unblock(move || file.refresh().ok()).await;
    }

    async fn notify(
        &self,
        context: &ExtensionContext,
        event: &LifecycleEvent,
    ) -> Result<(), Diagnostic> {
        if matches!(event, LifecycleEvent::ThreadStarted | LifecycleEvent::ThreadResumed) {
            for diagnostic in &self.content()?.diagnostics {
                context.report(diagnostic.clone().in_file(self.path.display()));
            }
        }
        Ok(())
    }
}
